//! `snowflake_next_as`: a generator for each layout, with nothing to set up.

use harness::{Server, assert_distinct};

use crate::support::calls::{JS53, NEXT};
use crate::support::clock::{assert_goes_on_above, clocked};
use crate::support::load::{clients, under_load};
use crate::support::sharded::{coordinator, leasing, shard_of};

const CUSTOM: &str = "snowflake_next_as('twitter, epoch=2020-02-02')";

#[test]
fn a_layout_has_one_generator_however_it_is_spelt_and_needs_no_grant() {
    let server = clocked().clock("2030-01-01 00:00:00").start();
    server.db().run("CREATE ROLE app LOGIN");
    let mut app = server.connect("postgres", "app");
    for spellings in [
        [
            JS53,
            "snowflake_next_as('EPOCH=2025-01-01, time=40, shard=5, sequence=8')",
        ],
        [NEXT, "snowflake_next_as('idgen')"],
    ] {
        let ids: Vec<i64> = (0..20).map(|n| app.id(spellings[n % 2])).collect();
        assert!(ids.is_sorted_by(|a, b| a < b));
    }
    app.holds(&format!(
        "shard_id_of({JS53}, 'js53') = 5 AND snowflake_next_as(NULL) IS NULL"
    ));
    app.fails("SELECT snowflake_next_as('js53', 6)", "42501");
    app.fails(
        "SELECT snowflake_next_as('js53, shard=2, sequence=8')",
        "22023",
    );
    app.fails("SELECT snowflake_next_as('nope')", "22023");
    app.fails(
        "SELECT snowflake_next_as('js53, epoch=2040-01-01')",
        "58000",
    );
    app.fails("SELECT snowflake_next_as('js53, time=20')", "2200H");
    app.fails("BEGIN READ ONLY; SELECT snowflake_next_as('js53')", "25006");
    let mut admin = server.db();
    admin
        .holds("shard_id_of(snowflake_next_as('js53', 6), 'js53') = 6")
        .finds(&[]);
    assert_eq!(
        admin.text("SELECT issued FROM idgen_status WHERE layout IN ('idgen', 'js53')"),
        "20\n22"
    );
}

#[test]
fn a_first_use_that_never_commits_still_outlives_a_crash() {
    for next in [JS53, CUSTOM] {
        let mut server = clocked().set("synchronous_commit = off").start();
        let mut db = server.db();
        let last = db.run("BEGIN").id(next);
        server.crash();
        server.set_clock("-60s");
        server.start();
        assert_goes_on_above(&server, next, last);
    }
}

#[test]
fn many_connections_that_meet_many_new_layouts_at_once_repeat_nothing() {
    let server = Server::shard(5);
    let sql = "SELECT snowflake_next_as('twitter, epoch=' || 1400000000000 + n / 50) FROM generate_series(0, 1499) AS n";
    let each: Vec<Vec<i64>> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..6)
            .map(|_| scope.spawn(|| server.db().all(sql)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    for layout in 0..30 {
        assert_distinct(
            each.iter()
                .flat_map(|ids| ids[layout * 50..][..50].to_vec())
                .collect(),
        );
    }
    server.db().holds("count(*) = 30 AND count(DISTINCT layout) = 30 AND bool_and(issued = 300) FROM idgen_status");
}

#[test]
fn a_new_layout_neither_waits_nor_starts_ahead_because_of_the_others() {
    let server = clocked()
        .set("idgen.max_clock_lead = 0\nidgen.max_clock_wait = 0")
        .start();
    server.db().holds(
        "bool_and(timestamp_of(snowflake_next_as(layout), layout) <= clock_timestamp())
         FROM generate_series(1, 50) AS n, concat('twitter, epoch=', 1400000000000 + n) AS layout",
    );
}

#[test]
fn a_refused_layout_is_no_row_of_the_status() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.fails(
        "SELECT snowflake_next_as('js53, epoch=2100-01-01')",
        "58000",
    );
    db.holds("count(*) = 0 FROM idgen_status");
}

#[test]
fn a_layout_that_is_no_preset_survives_a_dump() {
    let old = clocked().start();
    let last = old.db().id(CUSTOM);
    for has_been_used in [false, true] {
        let new = clocked().clock("-60s").start();
        if has_been_used {
            new.db().id(CUSTOM);
        }
        new.psql("postgres", &old.dump("postgres", &["-a"]));
        assert_goes_on_above(&new, CUSTOM, last);
    }
}

#[test]
fn three_hundred_layouts_in_a_statement_are_each_looked_up_once() {
    let server = clocked().set("idgen.max_clock_lead = -1").start();
    let mut db = server.db();
    let mut lookups = |rounds: u32| -> i64 {
        db.run("SELECT pg_stat_force_next_flush()").run(&format!(
            "BEGIN; SELECT count(snowflake_next_as('twitter, epoch=' || 1400000000000 + n % 300))
             FROM generate_series(1, 300 * {rounds}) AS n"
        ));
        let scans = db.id("pg_stat_get_xact_numscans('pg_depend_depender_index'::regclass)");
        db.run("COMMIT");
        scans
    };
    lookups(1);
    assert!(lookups(50) <= 10 * lookups(1));
}

#[test]
fn it_is_advanced_and_rewound_by_its_name_in_the_status_or_with_the_rest() {
    let mut server = clocked().start();
    let mut db = server.db();
    db.run("CREATE ROLE dba LOGIN IN ROLE pg_monitor; GRANT USAGE ON SCHEMA _idgen TO dba");
    db.id(JS53);
    let far = db.id("snowflake_min(now() + interval '1 hour', 'js53')");
    let advance = format!(
        "SELECT snowflake_advance({far}, name::regclass) FROM idgen_status WHERE layout = 'js53'"
    );
    server.connect("postgres", "dba").fails(&advance, "42501");
    db.run("GRANT EXECUTE ON FUNCTION snowflake_advance(bigint) TO dba");
    server.connect("postgres", "dba").run(&advance);
    server.crash();
    server.start();
    assert_goes_on_above(&server, JS53, far);
    let mut db = server.db();
    db.finds(&["error|snowflake_next_as('js53')|the clock is"])
        .id(NEXT);
    db.run("SELECT snowflake_rewind(name::regclass) FROM idgen_status WHERE layout = 'js53'");
    assert!(db.id(JS53) < far);

    let all = format!("SELECT {NEXT}, {JS53}, {CUSTOM}");
    server.set_clock("+1d");
    db.run(&all);
    server.set_clock("+0");
    db.fails(&format!("SELECT {CUSTOM}"), "58000");
    db.run("SELECT snowflake_rewind()").run(&all);
    server.restart();
    server
        .db()
        .run("SET idgen.max_clock_lead = '10s'")
        .run(&all);
}

#[test]
fn it_issues_only_under_the_lease_and_above_the_last_holder() {
    let hq = coordinator(Server::builder());
    let start = |clock: &str| {
        shard_of(
            leasing(5, 600)
                .set("idgen.max_clock_lead = -1")
                .clock(clock),
            &[hq.host()],
        )
    };
    let (first, second) = (start("+0"), start("-30s"));
    let last = first.db().id(JS53);
    second
        .db()
        .refuses(&format!("SELECT {JS53}"), "is leased to");
    first.db().run("SELECT shard_release(5)");
    assert!(second.db().id(JS53) > last);
}

#[test]
fn a_column_goes_back_to_a_plain_sequence_above_all_its_ids() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(&format!("CREATE TABLE t (id bigint DEFAULT {JS53})"));
    let ids = under_load(clients(&[&server]), JS53, || harness::sleep_ms(100));
    db.run("SELECT snowflake_revert('t', 'id')");
    let plain: i64 = db.one("INSERT INTO t DEFAULT VALUES RETURNING id");
    assert!(ids.into_iter().all(|id| id < plain));
}
