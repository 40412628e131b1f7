//! The clock rule, and the ends of a millisecond and of a layout.

use harness::{Server, sleep_ms};

use crate::support::calls::NEXT;
use crate::support::clock::clocked;
use crate::support::load::in_background;

#[test]
fn a_refusal_for_the_clock_changes_nothing() {
    let server = clocked().start();
    let mut db = server.db();
    let mut ids = db.ids(NEXT, 100);
    server.set_clock("-0.3s");
    ids.extend(db.ids(NEXT, 100));
    server.set_clock("-60s");
    let ceiling = db.id("last_value FROM _idgen.ceiling");
    for _ in 0..5 {
        db.fails("SELECT snowflake_next()", "58000");
    }
    assert_eq!(db.id("last_value FROM _idgen.ceiling"), ceiling);
    server.set_clock("+0");
    ids.extend(db.ids(NEXT, 100));
    assert!(ids.is_sorted_by(|a, b| a < b));
}

#[test]
fn a_step_within_the_wait_is_slept_out_and_strict_mode_never_leads() {
    let server = clocked()
        .set("idgen.max_clock_lead = 0\nidgen.max_clock_wait = 30s")
        .start();
    let mut db = server.db();
    let before = db.id(NEXT);
    server.set_clock("-1.5s");
    assert!(db.id(NEXT) > before);
    db.holds("bool_and(timestamp_of(snowflake_next()) <= clock_timestamp()) FROM generate_series(1, 20000)");
    db.holds("waits > 0 FROM idgen_status");
}

#[test]
fn a_wait_for_the_clock_shows_can_be_cancelled_and_holds_nobody_up() {
    let server = clocked()
        .set("idgen.max_clock_lead = 0\nidgen.max_clock_wait = 1h")
        .start();
    server.db().id(NEXT);
    server.set_clock("-600s");
    let report = server.db().fails(
        "SET statement_timeout = '100ms'; SELECT snowflake_next()",
        "57014",
    );
    assert_eq!(
        report,
        "ERROR: canceling statement due to statement timeout"
    );

    let waiter = in_background(server.db(), "SELECT snowflake_next()");
    let pid = server.wait_for_waiter(if server.installation.major >= 17 {
        "IdgenClock"
    } else {
        "Extension"
    });
    server.db().holds(&format!(
        "count(*) = 0 FROM pg_locks WHERE pid = {pid} AND locktype <> 'virtualxid'
         AND coalesce(relation, 16384) >= 16384"
    ));
    server.db().run("SET idgen.max_clock_lead = -1").id(NEXT);
    server.set_clock("+0");
    assert_eq!(waiter.join().unwrap(), "");
}

#[test]
fn a_used_up_millisecond_carries_or_waits_and_never_wraps() {
    let server = clocked()
        .clock("2030-01-01 00:00:00")
        .set("idgen.max_clock_lead = 2ms\nidgen.max_clock_wait = 20ms")
        .start();
    let mut db = server.db();
    assert!(db.ids(NEXT, 3 * 1024).is_sorted_by(|a, b| a < b));
    db.fails("SELECT snowflake_next()", "58000");
}

#[test]
fn the_layout_ends_with_2200h_and_begins_at_its_epoch() {
    let server = clocked().clock("2024-12-31 23:59:59").start();
    let mut db = server.db();
    assert!(
        db.fails("SELECT snowflake_next()", "58000")
            .contains("epoch")
    );
    server.set_clock("2059-11-04 19:53:47.7755");
    let last = db.id("snowflake_next(8191)");
    assert_eq!(
        db.text(&format!("SELECT timestamp_of({last})")),
        "2059-11-04 19:53:47.775+00"
    );
    server.set_clock("2059-11-04 19:53:47.7765");
    db.fails("SELECT snowflake_next()", "2200H");
}

#[test]
fn slow_traffic_spreads_over_the_low_bits() {
    let server = Server::shard(5);
    let mut db = server.db();
    let mut seen = [0; 16];
    for _ in 0..320 {
        seen[db.id(NEXT) as usize % 16] += 1;
        sleep_ms(2);
    }
    assert_eq!(seen, [20; 16]);
}

#[test]
fn after_a_leap_ahead_both_ways_out_work() {
    let mut server = clocked().start();
    server
        .db()
        .run("CREATE SEQUENCE s; SELECT snowflake_register('s')");
    for (next, rewind, later) in [
        (NEXT, "snowflake_rewind()", "+0"),
        ("snowflake_nextval('s')", "snowflake_rewind('s')", "+5s"),
    ] {
        let mut db = server.db();
        let before = db.id(next);
        server.set_clock("+365d");
        let leapt = db.id(next);
        server.set_clock(later);
        let report = db.fails(&format!("SELECT {next}"), "58000");
        assert!(
            ["365.0 days", "snowflake_rewind()", "max_clock_lead to -1"]
                .iter()
                .all(|part| report.contains(part)),
            "{report}"
        );

        assert!(server.db().run("SET idgen.max_clock_lead = -1").id(next) > leapt);
        db.holds(&format!("{rewind} > now() + interval '364 days'"));
        assert!(db.notices().contains("safe only if"));
        let after = db.id(next);
        assert!(before < after && after < leapt);
        server.crash();
        server.start();
        assert!((after + 1..leapt).contains(&server.db().id(next)));
    }
}

mod fixed_versions_slow {
    use crate::support::clock::clocked;

    /// A test of the harness: its libfaketime must be safe in a signal handler.
    #[test]
    fn a_server_with_a_stepped_clock_survives_timeouts() {
        let server = clocked().major(18).clock("-60s").start();
        let mut db = server.db();
        let sql = "SET LOCAL statement_timeout = 1; SELECT count(clock_timestamp()) FROM generate_series(1, 1000) a, generate_series(1, 1000) b";
        for _ in 0..1000 {
            db.fails(sql, "57014");
        }
    }
}
