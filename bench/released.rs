//! Each call against the same call in the latest release.

use std::process::Command;

use harness::{Release, Server, output};

use crate::measure::Target::AtMost;
use crate::measure::{BURST, Rounds, per_row, seconds};
use crate::server;

const CALLS: [&str; 20] = [
    "snowflake_next()",
    "snowflake_next(7)",
    "snowflake_next_as('twitter')",
    // A shard under 32 has half of 0.3.0's IDs in each block, and so flushes twice as often.
    "snowflake_next_for(77)",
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
    "shard_id_of(id)",
    "shard_id_of(id, 'twitter')",
    "sequence_of(id, 'sonyflake')",
    "timestamp_of(id)",
    "timestamp_of(id, 'twitter')",
];

/// A new backend for each burst, since one can be lucky or not in where its memory lies. All run on
/// one core, since the cores of a shared machine differ in speed from moment to moment.
fn burst(server: &Server, call: &str) -> f64 {
    let rows = if call.starts_with("short_code") {
        BURST / 100
    } else {
        BURST / 3
    };
    let mut db = server.db();
    output(Command::new("taskset").args(["-pc", "0", &db.pid().to_string()]));
    per_row(db.run("SET idgen.max_clock_lead = -1"), call, rows / 10);
    per_row(&mut db, call, rows)
}

pub fn compare() {
    let release = Release::latest();
    // Two servers with one build can differ by a twentieth, so the rounds go through several.
    let new = [(); 5].map(|()| server().start());
    let old = [(); 5].map(|()| server().release(&release).start());
    for server in new.iter().chain(&old) {
        server.db().run(
            "CREATE SEQUENCE named; CREATE SEQUENCE twitter; SELECT range_create('c');
             SELECT snowflake_register('named'), snowflake_register('twitter', 'twitter')",
        );
    }
    let (mut new, mut old) = (new.iter().cycle(), old.iter().cycle());
    println!("Nanoseconds a row:");
    for call in CALLS {
        let rounds = Rounds::run(101, &[call, &release.version], |name| {
            let servers = if name == call { &mut new } else { &mut old };
            burst(servers.next().unwrap(), call)
        });
        rounds.ratio(call, &release.version, AtMost(1.1));
    }
}

/// A new connection's `idgen_health()`, as a monitor calls it.
pub fn health() {
    let release = Release::latest();
    let (new, old) = (server().start(), server().release(&release).start());
    for server in [&new, &old] {
        let mut db = server.db();
        db.run("CREATE TABLE t0 (id bigint PRIMARY KEY)").run(
            "DO $$ BEGIN FOR n IN 1..2000 LOOP
                 EXECUTE format('CREATE TABLE t%1$s (id bigint PRIMARY KEY DEFAULT snowflake_next(),
                                                     parent bigint REFERENCES t%2$s);
                                 INSERT INTO t%1$s SELECT FROM generate_series(1, 10)', n, n / 10);
                 COMMIT;
             END LOOP; END $$",
        );
        db.run("ANALYZE");
    }
    println!("Milliseconds for 2,000 tables:");
    Rounds::run(5, &["idgen_health()", &release.version], |name| {
        let is_old = name == release.version;
        let mut db = if is_old { &old } else { &new }.db();
        seconds(|| _ = db.holds("idgen_health() ->> 'status' = 'ok'")) * 1000.0
    })
    .ratio("idgen_health()", &release.version, AtMost(1.1));
}
