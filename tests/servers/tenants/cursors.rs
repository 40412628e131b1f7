//! Generators share the server's cursors, and still no role can stop another's.

use harness::{Server, assert_distinct};

use crate::support::calls::{JS53, NEXT};
use crate::support::clock::clocked;
use crate::support::load::under_load;
use crate::support::roles::tenant;

#[test]
fn a_named_generator_that_is_advanced_stops_only_itself() {
    let mut server = clocked().start();
    let mut db = tenant(&server);
    db.run(
        "CREATE SEQUENCE s; CREATE SEQUENCE t; SELECT snowflake_register('s'), snowflake_register('t');
         SELECT snowflake_advance(snowflake_min('2050-01-01'), 's'), setval('t', snowflake_min('2050-01-01'))",
    );
    for sequence in ["s", "t"] {
        db.fails(&format!("SELECT snowflake_nextval('{sequence}')"), "58000");
    }
    db.fails("SET idgen.max_clock_lead = -1", "42501");
    let is_on_time = "timestamp_of(snowflake_next()) <= clock_timestamp() + '1 s'";
    server.db().holds(is_on_time);
    server.restart();
    server.db().holds(is_on_time);
}

#[test]
fn a_tenant_that_takes_another_databases_number_repeats_nothing_and_stops_nobody() {
    let server = Server::shard(6);
    let mut victim = server.create_database("victim", &["idgen.shard_id = 5"]);
    tenant(&server).run("CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53', 5)");
    let tenants = [0; 2].map(|_| server.connect("postgres", "tenant"));
    let mut ids: Vec<i64> = Vec::new();
    // Each row takes the IDs of two milliseconds, so the tenant stays at the limit of the lead.
    let burst = "(SELECT max(snowflake_nextval('s')) FROM generate_series(1, 512) AS n WHERE generate_series > 0)";
    let others = under_load(tenants.into(), burst, || {
        for _ in 0..100 {
            let id = victim.id(JS53);
            victim.holds(&format!(
                "timestamp_of({id}, 'js53') <= clock_timestamp() + '1 s'"
            ));
            ids.push(id);
            harness::sleep_ms(10);
        }
    });
    assert!(!others.is_empty());
    assert_distinct([ids, others].concat());
}

#[test]
fn a_rewind_makes_no_other_databases_generator_go_back() {
    let server = clocked().set("idgen.max_clock_lead = -1").start();
    let mut other = server.create_database("other", &[]);
    server.set_clock("+1d");
    let last = other.id(NEXT);
    server.set_clock("+0");
    let mut db = tenant(&server);
    db.run("CREATE SEQUENCE s; SELECT snowflake_register('s')")
        .id("snowflake_nextval('s')");
    db.fails("SELECT snowflake_rewind('s')", "42501");
    server
        .db()
        .run("SELECT snowflake_rewind()")
        .holds(&format!("{NEXT} < {last}"));
    assert!(other.id(NEXT) > last);
}

#[test]
fn more_layouts_than_there_are_cursors_for_repeat_nothing() {
    let server = clocked().clock("2030-01-01 00:00:00").start();
    let next = "snowflake_next_as('twitter, epoch=2020-01-01')";
    let mut ids = server.db().ids(next, 10);
    tenant(&server).run(
        "SELECT count(snowflake_next_as('twitter, epoch=' || 1400000000000 + n)) FROM generate_series(1, 20000) AS n",
    );
    ids.extend(server.db().ids(next, 10));
    assert!(ids[10] - ids[9] > 1, "its cursor was not evicted");
    assert_distinct(ids);
}
