//! Crashes and failovers, beyond what `editions/durability.rs` shows of committed rows.
//!
//! After a fault the clock is a minute behind, so only the ceiling can keep IDs from repeating.

use harness::{Db, Server};

use crate::support::calls::NEXT;
use crate::support::clock::{assert_goes_on_above, clocked};

/// A committed ID, and then one from a new block in a transaction that stays open.
fn commit_one_and_leave_one(server: &Server) -> (i64, Db) {
    let mut db = server.db();
    db.run("CREATE TABLE t (id bigint DEFAULT snowflake_next()); INSERT INTO t DEFAULT VALUES");
    server.set_clock("+10s");
    (
        db.run("BEGIN")
            .one("INSERT INTO t DEFAULT VALUES RETURNING id"),
        db,
    )
}

#[test]
fn a_crash_never_repeats_an_uncommitted_id() {
    let mut server = clocked().set("synchronous_commit = off").start();
    let (last, _open) = commit_one_and_leave_one(&server);
    server.crash();
    server.set_clock("-60s");
    server.start();
    assert_goes_on_above(&server, NEXT, last);
}

/// It needs no stepped clock, so `make test-arm64` runs it too.
#[test]
fn a_crash_never_repeats_a_generator_that_is_ahead_of_the_clock() {
    // Each ID takes a millisecond, so 3,000 of them pass through three blocks.
    const SLOW: &str = "snowflake_nextval('s')";
    let mut server = Server::builder()
        .set("idgen.shard_id = 5\nidgen.max_clock_lead = -1")
        .start();
    server.db().run(
        "CREATE SEQUENCE s; SELECT snowflake_register('s', 'idgen, sequence=0');
         SELECT snowflake_advance(snowflake_min(now() + interval '1 hour', 'idgen, sequence=0'), 's');
         CHECKPOINT",
    );
    let mut open = server.db();
    let last = open.run("BEGIN").ids(SLOW, 3000)[2999];
    server.crash();
    server.start();
    assert!(server.db().id(SLOW) > last);
    // A page with a wrong LSN would fail this.
    server.db().run("CHECKPOINT");
}

#[test]
fn a_killed_backend_never_repeats_an_uncommitted_id() {
    let server = clocked().start();
    let (last, _open) = commit_one_and_leave_one(&server);
    server.set_clock("-60s");
    server.kill_a_backend();
    assert_goes_on_above(&server, NEXT, last);
}

#[test]
fn a_restart_with_the_right_clock_goes_on_at_once() {
    let mut server = clocked().clock("2030-01-01 00:00:00").start();
    let last = server.db().id(NEXT);
    server.crash();
    // The clock stands still, so a call that had to wait for it could never succeed.
    server.set_clock("2030-01-01 00:00:01");
    server.start();
    let mut db = server.db();
    assert!(db.run("SET idgen.max_clock_wait = 0").id(NEXT) > last);
    db.holds("waits = 0 FROM idgen_status");
}

#[test]
fn crashes_in_the_middle_of_bursts_cost_no_more_than_the_wait_that_is_allowed() {
    let mut server = Server::shard(5);
    let mut last = 0;
    for _ in 0..4 {
        let mut db = server.db();
        assert!(db.id(NEXT) > last);
        last = db.id(&format!("max({NEXT}) FROM generate_series(1, 1200000)"));
        server.crash();
        server.start();
    }
}

#[test]
fn a_promoted_synchronous_standby_never_repeats_even_an_uncommitted_id() {
    let mut primary = clocked().start();
    let standby = clocked().clock("-60s").synchronous_standby_of(&primary);
    standby.db().fails("SELECT snowflake_next()", "25006");
    standby.db().holds(
        "length(nanoid()) = 21 AND idgen_uuidv7() < idgen_uuidv7() AND current_shard_id() = 5",
    );
    let (last, _open) = commit_one_and_leave_one(&primary);
    primary.crash();
    standby.promote();
    assert_goes_on_above(&standby, NEXT, last);
}

#[test]
fn a_database_that_gets_a_dropped_ones_oid_does_not_get_its_block() {
    let server = clocked().clock("2030-01-01 00:00:00").start();
    drop(server.create_database("model", &[]));
    for _ in 0..2 {
        server
            .db()
            .run("DROP DATABASE IF EXISTS again WITH (FORCE)")
            .run("CREATE DATABASE again TEMPLATE model OID 50000");
        let mut db = server.connect("again", "postgres");
        assert!(db.id(NEXT) <= db.id("last_value FROM _idgen.ceiling"));
    }
}
