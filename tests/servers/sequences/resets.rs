//! A sequence that someone lowers gets its ceiling back.

use harness::{Db, Server, assert_distinct};

use crate::support::calls::{JS53, NEXT, VALUE};
use crate::support::clock::{assert_goes_on_above, clocked};
use crate::support::issuers::{NAMED, counter_sequence, issuers, server_with_issuers};
use crate::support::load::{clients, under_load};

/// Each takes a sequence back. `@` is its name.
const RESETS: [&str; 5] = [
    "SELECT setval('@', 1)",
    "SELECT setval('@', 1, false)",
    "SELECT setval('@', last_value - 1) FROM @",
    "ALTER SEQUENCE @ RESTART",
    "ALTER SEQUENCE @ RESTART; SELECT nextval('@')",
];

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
fn a_sequence_that_another_connection_resets_is_repaired_by_the_next_call() {
    let mut server = server_with_issuers();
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
    let mut server = server_with_issuers();
    for reset in RESETS {
        for is_its_own in [true, false] {
            let mut last: Vec<i64> = Vec::new();
            for (next, sequence) in issuers(&server) {
                let (mut db, mut other) = (server.db(), server.db());
                // LockedSequence beforehand, so that the transaction has no lock or ledger row of its own.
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
    let mut server = server_with_issuers();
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
    let mut server = server_with_issuers();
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
fn resets_under_load_repeat_nothing() {
    let server = server_with_issuers();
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
    let server = server_with_issuers();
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
    let mut server = server_with_issuers();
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
fn an_id_from_a_transaction_that_rewrote_its_sequence_outlives_a_crash() {
    for (wal, script) in [
        ("", "BEGIN; ALTER SEQUENCE s RESTART"),
        ("", "BEGIN; TRUNCATE t RESTART IDENTITY"),
        (
            "",
            "BEGIN; ALTER SEQUENCE s RESTART; SAVEPOINT p; ALTER SEQUENCE s RESTART; @; ROLLBACK TO p; COMMIT",
        ),
        (
            "wal_level = minimal\nmax_wal_senders = 0",
            "BEGIN; ALTER SEQUENCE s RESTART; @; COMMIT",
        ),
    ] {
        let mut server = clocked().set(wal).start();
        let mut db = server.db();
        db.run("CREATE TABLE t (id bigint); CREATE SEQUENCE s OWNED BY t.id; SELECT snowflake_register('s')");
        let (before, after) = script.split_once('@').unwrap_or((script, ""));
        let last = db.run(before).id("snowflake_nextval('s')");
        db.run(after);
        server.crash();
        server.set_clock("-60s");
        server.start();
        assert_goes_on_above(&server, "snowflake_nextval('s')", last);
    }
}

#[test]
fn a_reset_of_every_sequence_in_the_database_repeats_nothing() {
    for reset in ["ALTER SEQUENCE %s RESTART", "SELECT setval(%L, 1)"] {
        let mut server = clocked().clock("2030-01-01 00:00:00").start();
        let mut db = server.db();
        db.id("snowflake_next_as('twitter')");
        let first = [NEXT, JS53].map(|next| db.id(next));
        let mut other = server.db();
        for statement in other.all::<String>(&format!(
            "SELECT format('{reset}', seqrelid::regclass) FROM pg_sequence"
        )) {
            other.run(&statement);
        }
        let last = [NEXT, JS53].map(|next| db.id(next));
        assert!(last[0] > first[0] && last[1] > first[1]);
        server.crash();
        server.set_clock("2029-12-31 23:59:00");
        server.start();
        assert_goes_on_above(&server, NEXT, last[0]);
        assert_goes_on_above(&server, JS53, last[1]);
    }
}

mod slow {
    use super::*;

    #[test]
    fn a_setval_and_a_restart_between_two_bursts_repeat_nothing() {
        let mut server = server_with_issuers();
        let mut db = server.db();
        let mut ids = db.ids(NAMED, 300_000);
        db.run("SELECT setval('s', 1)");
        ids.push(db.id(NAMED));
        server.restart();
        ids.extend(server.db().ids(NAMED, 300_000));
        assert_distinct(ids);
    }
}
