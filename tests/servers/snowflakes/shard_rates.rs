//! Each logical shard has a cursor of its own.

use harness::{Db, Server, assert_distinct};

use crate::support::clock::clocked;
use crate::support::load::from_eight;

/// Its clock stands still, and no ID may lead it, so each shard has one time unit's IDs.
fn frozen() -> Server {
    let rule = "idgen.max_clock_lead = 0\nidgen.max_clock_wait = 0";
    clocked().clock("2030-01-01 00:00:00").set(rule).start()
}

#[test]
fn every_shard_has_its_layouts_full_rate_and_no_more() {
    for (call, shards, rate) in [
        ("snowflake_next_for(@)", 8192, 32),
        ("snowflake_next(@)", 64, 1024),
        ("snowflake_next_as('js53', @)", 32, 256),
    ] {
        let server = frozen();
        // An odd millisecond, which is the turn of `routed`.
        server.set_clock("2030-01-01 00:00:00.0015");
        let sql = format!(
            "SELECT array_agg({}) FROM generate_series(1, {shards} * {rate} / 8) AS n",
            call.replace('@', &format!("n % {shards}"))
        );
        assert_distinct(from_eight::<Vec<i64>>(&server, &sql).concat());
        for shard in ["0", "5"] {
            server
                .db()
                .fails(&format!("SELECT {}", call.replace('@', shard)), "58000");
        }
    }
}

#[test]
fn the_shards_of_a_wide_layout_repeat_nothing() {
    let server = Server::shard(5);
    assert_distinct(server.db().all(
        "SELECT snowflake_next_as('sonyflake', n % 8 * 8192) FROM generate_series(1, 5000) AS n",
    ));
}

#[test]
fn an_advance_a_setval_and_a_rewind_reach_every_shard() {
    let server = frozen();
    let mut db = server.db();
    db.run("SET idgen.max_clock_lead = -1; SELECT snowflake_next(1), snowflake_next(2)");
    for (step, ahead) in [
        ("snowflake_advance(@)", "0.3 s"),
        ("setval('_idgen.ceiling', @)", "1 day"),
    ] {
        let past = db.id(&format!("snowflake_min(now() + '{ahead}')"));
        db.run(&format!("SELECT {}", step.replace('@', &past.to_string())));
        db.holds(&format!(
            "min(snowflake_next(n)) > {past} FROM generate_series(1, 3) AS n"
        ));
    }
    db.run("SELECT snowflake_rewind(); RESET idgen.max_clock_lead");
    server.set_clock("2030-01-01 00:00:01");
    db.holds("bool_and(timestamp_of(snowflake_next(n)) = now()) FROM generate_series(1, 4) AS n");
}

#[test]
fn monitoring_shows_the_shard_that_is_furthest_ahead() {
    let server = frozen();
    let mut db = server.db();
    db.run("SET idgen.max_clock_lead = -1; SELECT snowflake_next_for(41)")
        .ids("snowflake_next_for(42)", 32 * 500 + 1);
    db.holds("clock_lead = '0.5 s' FROM idgen_status WHERE layout = 'routed'");
}

/// Whether two shards of a new layout each get its one ID of this millisecond.
fn has_a_cursor_for_each_shard(db: &mut Db, year: u32) -> bool {
    let layout = format!("epoch={year}-01-01, time=45, shard=4, sequence=0");
    let ids: Vec<i64> = db.run("SET idgen.max_clock_lead = -1").all(&format!(
        "SELECT snowflake_next_as('{layout}', n % 2) FROM generate_series(0, 99) AS n"
    ));
    let is_same_time = ids[0] >> 4 == ids[1] >> 4;
    assert_distinct(ids);
    is_same_time
}

#[test]
fn any_number_of_layouts_have_a_cursor_for_each_shard_and_leave_other_databases_alone() {
    let server = frozen();
    let (mut db, mut other) = (server.db(), server.create_database("other", &[]));
    other.ids("snowflake_next()", 7);
    assert!((1980..2025).all(|year| has_a_cursor_for_each_shard(&mut db, year)));
    other.holds("issued = 7 FROM idgen_status");
}

#[test]
fn only_a_database_that_uses_logical_shards_halves_its_rate() {
    let server = frozen();
    let mut db = server.db();
    db.run("SET idgen.max_clock_lead = -1");
    let span_ms = |db: &mut Db, call: &str, per_ms: usize| {
        let ids = db.ids(call, 100 * per_ms);
        (ids[ids.len() - 1] >> 23) - (ids[0] >> 23)
    };
    assert_eq!(span_ms(&mut db, "snowflake_next()", 1024), 99);
    assert_eq!(span_ms(&mut db, "snowflake_next_for(32)", 32), 99);
    assert_eq!(span_ms(&mut db, "snowflake_next_for(5)", 32), 198);
    assert_eq!(span_ms(&mut db, "snowflake_next()", 1024), 198);
}
