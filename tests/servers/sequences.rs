//! Whatever is done to the sequence of a generator or a counter, no value repeats.
//!
//! The clock stands still, so only the ceiling can keep snowflakes apart.

use harness::{Db, Server, assert_distinct};

use crate::ranges::VALUE;
use crate::{NEXT, clients, clocked, under_load};

const NAMED: &str = "snowflake_nextval('s')";

/// Each takes a sequence back. `@` is its name.
const RESETS: [&str; 5] = [
    "SELECT setval('@', 1)",
    "SELECT setval('@', 1, false)",
    "SELECT setval('@', last_value - 1) FROM @",
    "ALTER SEQUENCE @ RESTART",
    "ALTER SEQUENCE @ RESTART; SELECT nextval('@')",
];

/// A server with the generator `s` and the counter `c`.
fn server() -> Server {
    let server = clocked()
        .clock("2030-01-01 00:00:00")
        .set("idgen.max_clock_lead = -1")
        .start();
    server.db().run(
        "CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53'), range_create('c', step => 100)",
    );
    server
}

/// The sequence of a database's only counter.
pub fn counter_sequence(db: &mut Db) -> String {
    db.one("SELECT seq::regclass::text FROM _idgen.counters")
}

/// Each call that issues, with the sequence that it rests on.
fn issuers(server: &Server) -> [(&'static str, String); 4] {
    [
        (NEXT, "_idgen.ceiling".into()),
        (NAMED, "s".into()),
        ("snowflake_next_as('twitter')", "_idgen.layout_1".into()),
        (VALUE, counter_sequence(&mut server.db())),
    ]
}

/// Crashes the server, and asserts that each issuer goes on above its last value.
#[track_caller]
fn assert_survives_a_crash(server: &mut Server, last: &[i64], after: &str) {
    // A commit that flushes the WAL, so that the crash cannot undo a reset.
    server
        .db()
        .run("SELECT pg_logical_emit_message(true, '', '')");
    server.crash();
    server.start();
    for ((next, _), last) in issuers(server).iter().zip(last) {
        assert!(server.db().id(next) > *last, "{next} after {after}");
    }
}

#[test]
fn a_setval_and_a_restart_between_two_bursts_repeat_nothing() {
    let mut server = server();
    let mut db = server.db();
    let mut ids = db.ids(NAMED, 300_000);
    db.run("SELECT setval('s', 1)");
    ids.push(db.id(NAMED));
    server.restart();
    ids.extend(server.db().ids(NAMED, 300_000));
    assert_distinct(ids);
}

#[test]
fn a_sequence_that_another_connection_resets_is_repaired_by_the_next_call() {
    let mut server = server();
    for reset in RESETS {
        let mut last: Vec<i64> = Vec::new();
        let mut open: Vec<Db> = Vec::new();
        for (next, sequence) in issuers(&server) {
            // The call after the reset is on the hot path, and its transaction never commits.
            let mut db = server.db();
            let before = db.ids(next, 3)[2];
            server.db().run(&reset.replace('@', &sequence));
            let after = db.run("BEGIN").id(next);
            assert!(after > before, "{next} after {reset}");
            last.push(after);
            open.push(db);
        }
        assert_survives_a_crash(&mut server, &last, reset);
    }
}

#[test]
fn a_reset_in_the_middle_of_a_transaction_is_repaired_before_it_commits() {
    let mut server = server();
    for reset in RESETS {
        for is_its_own in [true, false] {
            let mut last: Vec<i64> = Vec::new();
            for (next, sequence) in issuers(&server) {
                let (mut db, mut other) = (server.db(), server.db());
                // Reserved beforehand, so that the transaction has no lock or ledger row of its own.
                db.id(next);
                last.push(db.run("BEGIN").id(next));
                let resetter = if is_its_own { &mut db } else { &mut other };
                resetter.run(&reset.replace('@', &sequence));
                db.run("COMMIT");
            }
            assert_survives_a_crash(&mut server, &last, reset);
        }
    }
}

#[test]
fn a_reset_is_repaired_before_a_transaction_is_prepared() {
    let mut server = server();
    server.append("postgresql.conf", "max_prepared_transactions = 4");
    server.restart();
    let mut last: Vec<i64> = Vec::new();
    for (next, sequence) in issuers(&server) {
        let mut db = server.db();
        last.push(db.run("BEGIN").id(next));
        db.run(&format!(
            "SELECT setval('{sequence}', 1); PREPARE TRANSACTION '{sequence}'"
        ));
    }
    assert_survives_a_crash(&mut server, &last, "PREPARE TRANSACTION");
}

#[test]
fn a_reset_is_noticed_after_the_page_has_left_the_buffer_pool() {
    let mut server = server();
    server.append("postgresql.conf", "shared_buffers = 512kB");
    server.restart();
    let mut db = server.db();
    let mut last: Vec<i64> = Vec::new();
    for (next, sequence) in issuers(&server) {
        db.ids(next, 3);
        server.db().run(&format!(
            "CREATE TEMP TABLE t (); SELECT count(pg_get_viewdef(oid)) FROM pg_class, generate_series(1, 3);
             SELECT setval('{sequence}', 1)"
        ));
        last.push(db.id(next));
    }
    assert_survives_a_crash(&mut server, &last, "a setval");
}

#[test]
fn a_raised_sequence_is_followed_by_the_very_next_call() {
    let server = server();
    for (next, sequence) in issuers(&server) {
        let mut db = server.db();
        db.run("BEGIN").ids(next, 3);
        let raised = server.db().id(&format!(
            "setval('{sequence}', last_value + 1000000000000) FROM {sequence}"
        ));
        assert!(db.id(next) > raised, "{next}");
    }
}

/// As `setval(seq, max(id))` gives, after an import from a server whose clock is a little ahead.
#[test]
fn a_value_between_the_last_id_and_the_ceiling_is_followed_too() {
    let server = server();
    for (next, sequence) in issuers(&server) {
        let mut db = server.db();
        let last = db.id(next);
        let imported = db.id(&format!(
            "setval('{sequence}', {last} + (last_value - {last}) / 2) FROM {sequence}"
        ));
        assert!(last < imported && imported < db.id(next), "{next}");
    }
}

#[test]
fn resets_under_load_repeat_nothing() {
    let server = server();
    for (next, sequence) in issuers(&server) {
        let mut db = server.db();
        let mut values = vec![db.id(next)];
        let others = under_load(clients(&[&server]), next, || {
            for reset in RESETS.repeat(12) {
                db.run("BEGIN").run(&reset.replace('@', &sequence));
                values.extend(db.ids(next, 150));
                db.run(["COMMIT", "ROLLBACK"][values.len() / 150 % 2]);
                db.run(&reset.replace('@', &sequence));
            }
        });
        assert_distinct([values, others].concat());
    }
}

#[test]
fn a_claim_after_a_reset_is_higher() {
    let server = server();
    let mut db = server.db();
    let sequence = counter_sequence(&mut db);
    for reset in RESETS {
        // It rolls back, so the ledger knows nothing of it.
        let last = db.run("BEGIN").id("last_id FROM range_claim('c', 10)");
        db.run("ROLLBACK").run(&reset.replace('@', &sequence));
        assert_eq!(db.id("first_id FROM range_claim('c', 10)"), last + 1);
    }
}

#[test]
fn a_counter_reset_before_a_restart_is_refused_by_its_ledger_until_it_is_advanced() {
    let mut server = server();
    let mut db = server.db();
    let sequence = counter_sequence(&mut db);
    db.run(&format!(
        "SELECT range_claim('c', 10); ALTER SEQUENCE {sequence} RESTART"
    ));
    server.restart();
    let mut db = server.db();
    for call in ["range_claim('c', 10)", VALUE] {
        db.refuses(&format!("SELECT {call}"), "its ledger has values up to 10");
    }
    // Even a value that is too low takes it above the ledger.
    db.run("SELECT range_advance('c', 3)");
    assert_eq!(db.id(VALUE), 11);
}

#[test]
fn a_damaged_page_gives_an_error_and_is_not_written() {
    let mut server = server();
    let mut files: Vec<std::path::PathBuf> = Vec::new();
    for (next, sequence) in issuers(&server) {
        let path: String = server
            .db()
            .run(&format!("SELECT {next}"))
            .one(&format!("SELECT pg_relation_filepath('{sequence}')"));
        files.push(server.data().join(path));
    }
    server.stop();
    for file in &files {
        std::fs::write(file, [0; 8192]).unwrap();
    }
    server.start();
    let mut db = server.db();
    for call in [
        NEXT,
        NAMED,
        VALUE,
        "range_claim('c', 1)",
        "range_advance('c', 1)",
        "snowflake_advance(1)",
        "snowflake_rewind('s')",
    ] {
        let report = db.fails(&format!("SELECT {call}"), "XX001");
        assert!(report.contains("bad magic number in sequence"), "{report}");
    }
    db.holds("idgen_health() ->> 'status' = 'error'");
    db.run("TABLE idgen_status; TABLE idgen_counters");
    server.stop();
    for file in &files {
        assert!(std::fs::read(file).unwrap() == [0; 8192]);
    }
}

#[test]
fn a_transaction_that_has_issued_may_drop_or_unlog_its_generator_and_drop_its_counter() {
    let server = server();
    let mut db = server.db();
    db.run(&format!("SELECT {NAMED}; ALTER SEQUENCE s SET UNLOGGED"))
        .refuses(&format!("SELECT {NAMED}"), "logged");
    db.run("ALTER SEQUENCE s SET LOGGED")
        .run(&format!("SELECT {NAMED}; DROP SEQUENCE s"))
        .run(&format!("SELECT {VALUE}; SELECT range_drop('c')"));
    db.fails(&format!("SELECT {NAMED}"), "42P01");
    db.fails(&format!("SELECT {VALUE}"), "42704");
}
