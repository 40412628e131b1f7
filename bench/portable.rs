//! The portable edition, against what people write in PL/pgSQL and what PostgreSQL has built in.

use harness::{Db, Edition, Server, sleep_ms};

use crate::inserts::pgbench;
use crate::measure::Target::{self, AtLeast, AtMost};
use crate::measure::{Rounds, per_row, seconds};
use crate::server;

pub const RECIPE: &str = "usual_recipe()";
const ROWS: usize = 10_000;
/// The recipe, the call that has constants, and calls of the function for any layout.
const CALLS: [&str; 4] = [
    RECIPE,
    "snowflake_next()",
    "snowflake_next_as('js53')",
    "snowflake_next_as('twitter, epoch=2020-01-01')",
];

/// The time, a shard, and a sequence modulo 1,024. It repeats IDs, and is here only for its cost.
pub const USUAL_RECIPE: &str = "
    CREATE SEQUENCE recipe_counter;
    CREATE FUNCTION usual_recipe(OUT id bigint) LANGUAGE plpgsql AS $$
    DECLARE
        counter bigint;
        unix_ms bigint;
    BEGIN
        counter := nextval('recipe_counter') % 1024;
        unix_ms := floor(extract(epoch FROM clock_timestamp()) * 1000);
        id := (unix_ms - 1735689600000) << 23 | 5120 | counter;
    END $$";

fn start() -> (Server, Db) {
    let server = Edition::Portable
        .start(server().set("max_connections = 150\nmax_locks_per_transaction = 256"));
    let mut db = server.owner();
    db.run(USUAL_RECIPE)
        .run("CREATE TABLE t (id bigint PRIMARY KEY)");
    (server, db)
}

pub fn calls() {
    let (server, mut db) = start();
    println!("Microseconds for an insert and its commit, after a pause:");
    let rounds = Rounds::run(201, &CALLS, |call| {
        db.run("DELETE FROM t");
        sleep_ms(15);
        seconds(|| _ = db.run(&format!("INSERT INTO t VALUES ({call})"))) * 1e6
    });
    for call in &CALLS[1..] {
        rounds.ratio(call, RECIPE, Target::None);
    }

    println!("Nanoseconds a row for snowflake_next():");
    let mut crowded = server.owner();
    crowded.run(
        "BEGIN; DO $$ BEGIN FOR n IN 1..9000 LOOP EXECUTE format('CREATE TABLE t%s ()', n); END LOOP; END $$",
    );
    let transactions = ["in a transaction that has made 9,000 tables", "in another"];
    Rounds::run(31, &transactions, |name| {
        if name == transactions[0] {
            per_row(&mut crowded, CALLS[1], ROWS)
        } else {
            per_row(&mut db, CALLS[1], ROWS)
        }
    })
    .ratio(transactions[0], transactions[1], AtMost(1.25));
    crowded.run("ROLLBACK");

    println!("Microseconds for a connection's first call:");
    Rounds::run(21, &CALLS[..2], |call| {
        let mut db = server.owner();
        seconds(|| _ = db.run(&format!("SELECT {call}"))) * 1e6
    })
    .ratio(CALLS[1], RECIPE, Target::None);
}

pub fn crowds() {
    let (server, mut db) = start();
    for waits in ["off", "on"] {
        db.run(&format!(
            "ALTER DATABASE postgres SET synchronous_commit = {waits}"
        ));
        for clients in [4, 32, 128] {
            println!(
                "Single-row inserts a second, from {clients} connections, with synchronous_commit {waits}:"
            );
            let rounds = Rounds::run(5, &CALLS[..3], |call| {
                db.run("TRUNCATE t");
                // The recipe can repeat an ID.
                let script = format!("INSERT INTO t VALUES ({call}) ON CONFLICT DO NOTHING");
                pgbench(&server, &script, clients).0
            });
            rounds.ratio(CALLS[1], RECIPE, AtLeast(0.5));
            rounds.ratio(CALLS[2], RECIPE, Target::None);
        }
    }
}
