//! How long a write stalls while a table's key is widened: by the online plan, and by hand. Also
//! how long a plan takes to print.

use std::path::Path;
use std::process::Stdio;

use harness::{Db, Server, wait_until};

use crate::inserts::take_pgbench_log;
use crate::measure::{Rounds, Target, seconds};
use crate::server;

const ROWS: usize = 10_000_000;
const WRITE: &str = "
    UPDATE parent SET visits = visits + 1 WHERE id = :old;
    INSERT INTO parent DEFAULT VALUES RETURNING id \\gset
    INSERT INTO child (parent_id) VALUES (:id);";
const PLAN: &str =
    "SELECT statement FROM idgen_migration_plan(online => true) WHERE statement <> ''";

fn create_tables(db: &mut Db) {
    db.run(&format!(
        "DROP TABLE IF EXISTS parent, child;
         CREATE TABLE parent (id serial, visits int NOT NULL DEFAULT 0);
         CREATE TABLE child (parent_id int NOT NULL, n int);
         INSERT INTO parent SELECT FROM generate_series(1, {ROWS});
         INSERT INTO child SELECT id FROM parent WHERE id % 2 = 0;
         ALTER TABLE parent ADD PRIMARY KEY (id);
         ALTER TABLE child ADD FOREIGN KEY (parent_id) REFERENCES parent;
         CREATE INDEX ON child (parent_id)"
    ));
    db.run("VACUUM ANALYZE").run("CHECKPOINT");
}

/// Runs statements while pgbench runs a transaction, which must add a row to `parent` and count a
/// visit. Returns the statements' seconds, and those of the slowest transaction.
fn under_pgbench(
    server: &Server,
    clients: usize,
    transaction: &str,
    statements: &[String],
) -> (f64, f64) {
    let (folder, mut db) = (Path::new(server.host()), server.db());
    // pgbench cannot be told to stop, and loses its log if it is killed. So each client ends itself
    // with an error once the table `running` is empty.
    db.run("CREATE TABLE IF NOT EXISTS running (); INSERT INTO running DEFAULT VALUES");
    let rows = db.id("count(*) FROM parent");
    let script = format!(
        "\\set old random(1, {rows})
         SELECT 1 / count(*) FROM running;
         BEGIN;
         {transaction}
         COMMIT;"
    );
    std::fs::write(folder.join("write.sql"), script).unwrap();
    let pgbench = server
        .command("pgbench")
        .args(["-n", "-T", "86400", "-l", "-f", "write.sql"])
        .args(["-c", &clients.to_string()])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let wait_for_writes = |db: &mut Db| {
        let last = db.id("max(id)::bigint FROM parent");
        let count = format!("count(*) FROM parent WHERE id > {last}");
        wait_until("more writes", || db.id(&count) > 100);
    };

    wait_for_writes(&mut db);
    let took = seconds(|| {
        for statement in statements {
            db.run(statement);
        }
    });
    wait_for_writes(&mut db);
    db.run("DELETE FROM running");
    let errors = String::from_utf8(pgbench.wait_with_output().unwrap().stderr).unwrap();
    assert_eq!(
        errors.matches("division by zero").count(),
        clients,
        "{errors}"
    );
    db.holds(&format!("count(*) = {rows} + sum(visits) FROM parent"));

    let slowest_us: u64 = take_pgbench_log(folder)
        .lines()
        .map(|line| line.split(' ').nth(2).unwrap().parse().expect("no failure"))
        .max()
        .unwrap();
    (took, slowest_us as f64 / 1e6)
}

pub fn stalls() {
    // As in production, where it sets to work on the table during the backfill.
    let server = server().set("autovacuum = on").start();
    let mut db = server.db();
    println!("{ROWS} rows, half as many in a child table, and 4 clients that write to both");

    create_tables(&mut db);
    let plan: Vec<String> = db.all(PLAN);
    let (took, stall) = under_pgbench(&server, 4, WRITE, &plan);
    db.holds("max(parent_id) > 2^53 FROM child");
    println!(
        "the online plan:       {took:6.1} s in all; the longest write {stall:6.3} s  {}",
        Target::AtMost(1.0).verdict(stall)
    );

    create_tables(&mut db);
    let by_hand = "ALTER TABLE parent ALTER id TYPE bigint;
                   ALTER TABLE child ALTER parent_id TYPE bigint";
    let (took, stall) = under_pgbench(&server, 4, WRITE, &[by_hand.into()]);
    println!("ALTER COLUMN ... TYPE: {took:6.1} s in all; the longest write {stall:6.3} s");
}

pub fn busy_swap() {
    let server = server().set("autovacuum = on").start();
    let mut db = server.db();
    println!("A key with 25 referring tables, and 16 clients that each hold several for 60 ms");
    db.run(
        "CREATE TABLE parent (id serial PRIMARY KEY, visits int NOT NULL DEFAULT 0);
         INSERT INTO parent SELECT FROM generate_series(1, 20000)",
    );
    for n in 1..=25 {
        db.run(&format!(
            "CREATE TABLE child_{n} (parent_id int NOT NULL REFERENCES parent);
             INSERT INTO child_{n} SELECT id FROM parent; CREATE INDEX ON child_{n} (parent_id)"
        ));
    }
    let read = "\\set n random(1, 25)
                SELECT FROM child_:n WHERE parent_id = :old;
                \\sleep 20 ms
               ";
    let transaction = format!(
        "{}
         UPDATE parent SET visits = visits + 1 WHERE id = :old;
         INSERT INTO parent DEFAULT VALUES RETURNING id \\gset
         INSERT INTO child_:n (parent_id) VALUES (:id);",
        read.repeat(3)
    );
    let plan: Vec<String> = db.all(PLAN);
    let (took, stall) = under_pgbench(&server, 16, &transaction, &plan);
    db.holds("max(id) > 2^53 FROM parent");
    println!(
        "the online plan: {took:6.1} s in all; the longest transaction {stall:6.3} s  {}",
        Target::AtMost(1.0).verdict(stall)
    );
}

/// How long the online plan takes to print, at two sizes of two shapes of schema.
pub fn printing() {
    let server = server().start();
    for (shape, reference, most) in [
        ("that refer to one key", "REFERENCES hub", 200),
        ("that are unrelated", "", 2000),
    ] {
        let sizes = [most, most / 10];
        let names = sizes.map(|tables| format!("{tables} tables {shape}"));
        let mut databases = sizes.map(|tables| {
            let name = format!("plan_{most}_{tables}");
            server.db().run(&format!("CREATE DATABASE {name}"));
            let mut db = server.connect(&name, "postgres");
            db.run("CREATE EXTENSION idgen; CREATE TABLE hub (id serial PRIMARY KEY)");
            for n in 0..tables {
                db.run(&format!(
                    "CREATE TABLE t{n} (id serial PRIMARY KEY, owner int {reference}, name text);
                     CREATE INDEX ON t{n} (owner)"
                ));
            }
            db.run("ANALYZE");
            db
        });
        println!(
            "Milliseconds to print the online plan, which for ten times the tables should be ten times as many"
        );
        Rounds::run(3, &[&names[0], &names[1]], |name| {
            let db = &mut databases[usize::from(name == names[1])];
            1000.0 * seconds(|| assert!(!db.all::<String>(PLAN).is_empty()))
        })
        .ratio(&names[0], &names[1], Target::AtMost(13.0));
    }
}
