//! Inserts under a primary key.

use std::path::Path;

use harness::{Server, output, sleep_ms};

use crate::measure::Target::{self, AtLeast, AtMost};
use crate::measure::{Rounds, quantile, seconds, settle};
use crate::server;

/// A name, and a key column.
const KEYS: [(&str, &str); 8] = [
    ("bigserial", "bigserial"),
    ("snowflake", "bigint DEFAULT snowflake_next()"),
    ("range", "bigint DEFAULT range_next('c')"),
    ("uuidv7", "uuid DEFAULT idgen_uuidv7()"),
    ("uuidv4", "uuid DEFAULT idgen_uuidv4()"),
    ("ulid", "text COLLATE \"C\" DEFAULT ulid()"),
    ("typeid", "text COLLATE \"C\" DEFAULT typeid('user')"),
    ("nanoid", "text COLLATE \"C\" DEFAULT nanoid()"),
];

fn create(name: &str) -> String {
    let column = KEYS.iter().find(|(known, _)| *known == name).unwrap().1;
    format!("DROP TABLE IF EXISTS t_{name}; CREATE TABLE t_{name} (id {column} PRIMARY KEY, n int)")
}

pub fn bulk() {
    let server = server().start();
    let mut db = server.db();
    db.run("SELECT range_create('c')");
    let names = KEYS.map(|(name, _)| name);
    let rounds = Rounds::run(5, &names, |name| {
        settle(db.run(&create(name)).run("CHECKPOINT"));
        seconds(|| {
            _ = db.run(&format!(
                "INSERT INTO t_{name} (n) SELECT generate_series(1, 1000000)"
            ))
        }) * 1e3
    });
    println!("Milliseconds for a million rows:");
    for name in &names[1..] {
        rounds.ratio(
            name,
            "bigserial",
            if *name == "snowflake" {
                AtMost(1.0)
            } else {
                Target::None
            },
        );
    }
    for name in names {
        println!(
            "{name}: index of {:.1} MB",
            db.id(&format!("pg_relation_size('t_{name}_pkey')")) as f64 / 1e6
        );
    }
}

/// Reads and deletes the log that `pgbench -l` has left in a folder.
pub fn take_pgbench_log(folder: &Path) -> String {
    let log = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(|path| path.to_string_lossy().contains("pgbench_log"))
        .unwrap();
    let text = std::fs::read_to_string(&log).unwrap();
    std::fs::remove_file(log).unwrap();
    text
}

/// Transactions a second, and the 99th percentile of their latency in microseconds.
pub fn pgbench(server: &Server, script: &str, clients: usize) -> (f64, f64) {
    let folder = Path::new(server.host());
    std::fs::write(folder.join("insert.sql"), script).unwrap();
    let mut command = server.command("pgbench");
    output(
        command
            .args(["-n", "-M", "prepared", "-T", "3", "-l", "-f", "insert.sql"])
            .args(["-c", &clients.to_string()]),
    );
    // Each line ends with a transaction's latency, its script, and when it ended, in s and µs.
    let transactions: Vec<(f64, f64)> = take_pgbench_log(folder)
        .lines()
        .map(|line| {
            let fields: Vec<f64> = line.split(' ').map(|n| n.parse().unwrap()).collect();
            (fields[4] + fields[5] / 1e6, fields[2])
        })
        .collect();

    // Pools keep their connections, so a connection's first statement is measured apart.
    let measured_seconds = 1.5;
    let end = transactions.last().unwrap().0;
    let latencies: Vec<f64> = transactions
        .iter()
        .filter(|(ended, _)| *ended > end - measured_seconds)
        .map(|(_, latency)| *latency)
        .collect();
    let rate = latencies.len() as f64 / measured_seconds;
    (rate, quantile(&latencies, 0.99))
}

pub fn single_rows() {
    let server = server().start();
    for clients in [1, 2, 8, 64] {
        let mut slowest = Rounds::default();
        let rates = Rounds::run(7, &["snowflake", "bigserial"], |name| {
            server.db().run(&create(name));
            let (rate, p99_us) = pgbench(
                &server,
                &format!("INSERT INTO t_{name} (n) VALUES (1)"),
                clients,
            );
            slowest.add(name, p99_us);
            rate
        });
        println!("{clients} clients: inserts a second, then the 99th percentile in µs");
        rates.ratio("snowflake", "bigserial", AtLeast(0.95));
        slowest.ratio("snowflake", "bigserial", AtMost(1.15));
    }
}

pub fn first_calls() {
    let server = server().start();
    let names = ["snowflake", "bigserial"];
    let mut db = server.db();
    names.iter().for_each(|name| _ = db.run(&create(name)));
    let insert = |db: &mut harness::Db, name: &str| {
        seconds(|| _ = db.run(&format!("INSERT INTO t_{name} (n) VALUES (1)"))) * 1e6
    };

    println!("Microseconds for an insert and its commit, after 1.2 s of quiet:");
    Rounds::run(9, &names, |name| (sleep_ms(1200), insert(&mut db, name)).1).ratio(
        "snowflake",
        "bigserial",
        Target::None,
    );
    println!("As a new connection's first statement, on a busy server:");
    Rounds::run(51, &names, |name| insert(&mut server.db(), name)).ratio(
        "snowflake",
        "bigserial",
        Target::None,
    );
}
