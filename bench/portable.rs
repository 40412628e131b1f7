//! The portable edition, against what people write in PL/pgSQL and what PostgreSQL has built in.

use harness::{Db, Edition, Server, sleep_ms};

use crate::inserts::pgbench;
use crate::measure::Target::{self, AtLeast, AtMost};
use crate::measure::{Rounds, per_row, seconds};
use crate::server;

const RECIPE: &str = "usual_recipe()";
const RANDOM: &str = "gen_random_uuid()";
const ROWS: usize = 10_000;
/// The recipe, and a call for each preset.
const CALLS: [&str; 11] = [
    RECIPE,
    "snowflake_next()",
    "snowflake_next_for(7)",
    "snowflake_next_as('instagram')",
    "snowflake_next_as('twitter')",
    "snowflake_next_as('discord')",
    "snowflake_next_as('pgedge')",
    "snowflake_next_as('mastodon')",
    "snowflake_next_as('sonyflake_v1')",
    "snowflake_next_as('sonyflake')",
    "snowflake_next_as('js53')",
];

/// The time, a shard, and a sequence modulo 1,024. It repeats IDs, and is here only for its cost.
const USUAL_RECIPE: &str = "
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

/// The most IDs a second that a call's layout allows.
fn rate_of(db: &mut Db, call: &str) -> f64 {
    let layout = match call.split('\'').nth(1) {
        Some(layout) => layout,
        None if call.starts_with("snowflake_next_for") => "routed",
        None => "idgen",
    };
    db.id(&format!("ids_per_second FROM snowflake_layout('{layout}')")) as f64
}

/// A ratio rounded for a target.
fn hundredths(ratio: f64) -> f64 {
    (ratio * 100.0).round() / 100.0
}

pub fn calls() {
    let (server, mut db) = start();
    println!("Nanoseconds a row:");
    for call in &CALLS[1..] {
        let rate = rate_of(&mut db, call);
        let rounds = Rounds::run(101, &[call, RECIPE], |name| {
            // A slow layout's burst puts it ahead of the clock, and this lets the clock catch up.
            sleep_ms((ROWS as f64 * 500.0 / rate) as u64);
            per_row(&mut db, name, ROWS)
        });
        // No call need be faster than its layout can go on.
        let at_its_rate = 1e9 / rate / rounds.median(RECIPE);
        rounds.ratio(call, RECIPE, AtMost(hundredths(at_its_rate.max(2.5))));
    }
    for (call, yardstick, target) in [
        (
            "snowflake_next_as('twitter, epoch=2020-01-01')",
            RECIPE,
            Target::None,
        ),
        ("idgen_uuidv7()", RANDOM, AtMost(2.5)),
        ("nanoid()", RANDOM, AtMost(3.5)),
        ("nanoid(12, id_alphabet('base36'))", RANDOM, Target::None),
        ("ulid()", RANDOM, Target::None),
    ] {
        Rounds::run(15, &[call, yardstick], |name| {
            per_row(&mut db, name, ROWS / 3)
        })
        .ratio(call, yardstick, target);
    }

    println!("Microseconds for an insert and its commit, after a pause:");
    let rounds = Rounds::run(201, &CALLS, |call| {
        db.run("DELETE FROM t");
        sleep_ms(15);
        seconds(|| _ = db.run(&format!("INSERT INTO t VALUES ({call})"))) * 1e6
    });
    for call in &CALLS[1..] {
        rounds.ratio(call, RECIPE, AtMost(1.25));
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
    for clients in [4, 32, 128] {
        println!("Single-row inserts a second, from {clients} connections:");
        let rounds = Rounds::run(7, &CALLS, |call| {
            db.run("TRUNCATE t");
            // The recipe can repeat an ID.
            let script = format!("INSERT INTO t VALUES ({call}) ON CONFLICT DO NOTHING");
            pgbench(&server, &script, clients).0
        });
        for call in &CALLS[1..] {
            let at_its_rate = rate_of(&mut db, call) / rounds.median(RECIPE);
            rounds.ratio(
                call,
                RECIPE,
                AtLeast(hundredths(0.75 * at_its_rate.min(1.0))),
            );
        }
    }
}
