//! Named generators issue under their database's ceiling, and so share its flushes.

use harness::{Db, Server};

use crate::support::bulk::repeat;
use crate::support::clock::{assert_goes_on_above, clocked};

const NOW: &str = "2030-01-01 00:00:00";
const EARLIER: &str = "2029-12-31 23:00:00";

/// With the generators `g1` to `g50`, and a clock that stands still.
fn server_with_generators() -> Server {
    let server = clocked().clock(NOW).start();
    let body = "EXECUTE 'CREATE SEQUENCE g' || n; PERFORM snowflake_register(('g' || n)::regclass, 'idgen', 100 + n)";
    repeat(&mut server.db(), 50, body);
    server
}

fn next(generator: u32) -> String {
    format!("snowflake_nextval('g{generator}')")
}

/// Takes an ID from `g1`, which flushes, and then one from `g2`, which does not.
fn take_one_unflushed(db: &mut Db) -> i64 {
    db.run("BEGIN").id(&next(1));
    db.id(&next(2))
}

/// Gives the ID of `g2` that its sequence has lost. The clock is then an hour behind.
fn crash_and_lose_a_ceiling(server: &mut Server) -> i64 {
    let mut db = server.db();
    let last = take_one_unflushed(&mut db);
    server.crash();
    server.set_clock(EARLIER);
    server.start();
    server.db().holds(&format!("last_value < {last} FROM g2"));
    last
}

#[test]
fn one_answer_from_the_standby_serves_every_generator_and_a_failover_repeats_nothing() {
    let mut primary = server_with_generators();
    let mut standby = clocked().clock(EARLIER).synchronous_standby_of(&primary);
    let mut db = primary.db();
    db.run("BEGIN; SET LOCAL statement_timeout = '2s'")
        .id(&next(1));
    standby.stop();
    let last: Vec<i64> = (1..=50).map(|generator| db.id(&next(generator))).collect();
    primary.set_clock("2030-01-01 00:00:02");
    db.run("SET LOCAL statement_timeout = '300ms'")
        .fails(&format!("SELECT {}", next(2)), "57014");
    primary.crash();
    standby.start();
    standby.promote();
    for (generator, last) in (1..=50).zip(last) {
        assert_goes_on_above(&standby, &next(generator), last);
    }
}

#[test]
fn a_generator_that_is_idle_from_one_crash_to_the_next_goes_on_above_its_lost_ceiling() {
    let mut server = server_with_generators();
    let last = crash_and_lose_a_ceiling(&mut server);
    server
        .db()
        .run("SET idgen.max_clock_lead = -1")
        .id(&next(3));
    server.crash();
    server.start();
    assert_goes_on_above(&server, &next(2), last);
}

#[test]
fn a_dump_after_a_crash_has_the_lost_ceiling() {
    let mut server = server_with_generators();
    let last = crash_and_lose_a_ceiling(&mut server);
    let whole = server.dump("postgres", &[]);
    // The step that docs/sharding.md gives for a dump without the extension.
    server.db().run("SELECT snowflake_advance(0, 'g2')");
    for dump in [whole, server.dump("postgres", &["-t", "g2"])] {
        let restored = clocked().clock(EARLIER).start();
        restored.psql("postgres", &dump);
        assert_goes_on_above(&restored, &next(2), last);
    }
}

#[test]
fn going_back_to_a_sequence_starts_above_a_ceiling_that_a_crash_or_a_reset_has_lost() {
    let assert_reverts_above = |server: &Server, last: i64| {
        server
            .db()
            .run("CREATE TABLE t (id bigint DEFAULT snowflake_nextval('g2'))")
            .run("SELECT snowflake_revert('t', 'id'); INSERT INTO t DEFAULT VALUES")
            .holds(&format!("id > {last} FROM t"))
            .run("DROP TABLE t");
    };
    let mut server = server_with_generators();
    let last = crash_and_lose_a_ceiling(&mut server);
    assert_reverts_above(&server, last);

    server.set_clock("2031-01-01 00:00:00");
    let last = server.db().id(&next(2));
    server.db().run("SELECT setval('g2', 1)");
    assert_reverts_above(&server, last);
    server
        .db()
        .run("CREATE ROLE other; SET ROLE other")
        .fails("SELECT _idgen_internal._idgen_named_ceiling('g2')", "42501");
}

#[test]
fn a_named_generator_goes_on_above_the_others_in_its_layout_after_a_restart() {
    let mut server = server_with_generators();
    let last = server.db().id("snowflake_next(101)");
    server.set_clock(EARLIER);
    server.restart();
    assert_goes_on_above(&server, &next(1), last);
}

#[test]
fn one_that_is_far_ahead_holds_up_no_other_layout_after_a_restart() {
    let mut server = clocked().clock(NOW).start();
    let last = server
        .db()
        .run(
            "CREATE SEQUENCE g1; SELECT snowflake_register('g1', 'twitter, epoch=2020-01-01');
         SELECT snowflake_advance(snowflake_min('2040-01-01', 'twitter, epoch=2020-01-01'), 'g1')",
        )
        .run("SET idgen.max_clock_lead = -1; BEGIN")
        .id(&next(1));
    server.crash();
    server.start();
    server
        .db()
        .id("snowflake_next_as('twitter, epoch=2021-01-01')");
    assert_goes_on_above(&server, &next(1), last);
}

#[test]
fn after_a_leap_a_refusal_changes_nothing_and_one_rewind_repairs_an_idle_generator() {
    let mut server = server_with_generators();
    server.db().id(&next(2));
    server.set_clock("2030-01-02 00:00:00");
    server.db().id(&next(1));
    server.set_clock("2030-01-01 00:00:05");
    server.restart();
    let mut db = server.db();
    let before = db.id("last_value FROM g2");
    db.fails(&format!("SELECT {}", next(2)), "58000");
    assert_eq!(db.id("last_value FROM g2"), before);
    db.run("SELECT snowflake_rewind()").id(&next(2));
}

#[test]
fn an_empty_guard_reads_the_file_that_a_restart_in_its_transaction_has_replaced() {
    let mut server = server_with_generators();
    let last = server.db().id("snowflake_min(now() + '1 day')");
    server
        .db()
        .run(&format!("SELECT snowflake_advance({last}, 'g1')"));
    server.restart();
    let mut db = server.db();
    db.run("SET idgen.max_clock_lead = -1; BEGIN; ALTER SEQUENCE g1 RESTART");
    assert!(db.id(&next(1)) > last);
}

#[test]
fn a_plain_nextval_on_a_named_generator_fails() {
    let server = server_with_generators();
    let mut db = server.db();
    db.fails("SELECT nextval('g1')", "2200H");
    db.id(&next(1));
    db.fails("SELECT nextval('g1')", "2200H");
}
