//! Each call against the same call in release 0.1.0.

use std::process::Command;

use harness::{Server, output};

use crate::measure::Target::AtMost;
use crate::measure::{BURST, Rounds, per_row};
use crate::server;

const CALLS: [&str; 17] = [
    "snowflake_next()",
    "snowflake_nextval('named')",
    "snowflake_nextval('twitter')",
    "range_next('c')",
    "idgen_uuidv7()",
    "idgen_uuidv4()",
    "nanoid()",
    "nanoid(12, id_alphabet('base36'))",
    "ulid()",
    "typeid('user')",
    "short_code(n, decode(repeat('ab', 16), 'hex'))",
    "base62_encode(n)",
    "shard_id_of(n)",
    "shard_id_of(n, 'twitter')",
    "sequence_of(n, 'sonyflake')",
    "timestamp_of(n)",
    "timestamp_of(n, 'twitter')",
];

/// Two releases cannot share a server, so the old one has its own, with its own script.
fn server_of_0_1_0() -> Server {
    let mut server = server().init();
    server.start();
    server.db().run(
        "CREATE EXTENSION idgen VERSION '0.1.0';
         UPDATE pg_proc SET probin = '$libdir/idgen-0.1.0' WHERE probin = '$libdir/idgen'",
    );
    server.restart();
    server
}

/// A new backend for each burst, since one can be lucky or not in where its memory lies. All run on
/// one core, since the cores of a shared machine differ in speed from moment to moment.
fn burst(server: &Server, call: &str) -> f64 {
    let rows = if call.starts_with("short_code") {
        BURST / 20
    } else {
        BURST
    };
    let mut db = server.db();
    output(Command::new("taskset").args(["-pc", "0", &db.pid().to_string()]));
    per_row(db.run("SET idgen.max_clock_lead = -1"), call, rows / 10);
    per_row(&mut db, call, rows)
}

pub fn compare() {
    let (new, old) = (server().start(), server_of_0_1_0());
    for server in [&new, &old] {
        server.db().run(
            "CREATE SEQUENCE named; CREATE SEQUENCE twitter; SELECT range_create('c');
             SELECT snowflake_register('named'), snowflake_register('twitter', 'twitter')",
        );
    }
    println!("Nanoseconds a row:");
    for call in CALLS {
        let rounds = Rounds::run(41, &[call, "0.1.0"], |name| {
            burst(if name == call { &new } else { &old }, call)
        });
        rounds.ratio(call, "0.1.0", AtMost(1.1));
    }
}
