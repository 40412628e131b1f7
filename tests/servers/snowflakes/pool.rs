//! The pool of `snowflake_next_as`, under tools that take its sequences for counters.

use harness::{Db, Edition};

use super::layouts::fill_the_pool;
use crate::support::calls::JS53;
use crate::support::clock::{assert_goes_on_above, clocked};
use crate::support::editions::{assert_goes_on_above_its_rows, with_rows};

const TWITTER: &str = "snowflake_next_as('twitter')";
const PLACES: &str = "SELECT name, layout FROM idgen_status ORDER BY name";

fn add_margin(db: &mut Db) {
    db.run(
        "DO $$ DECLARE s regclass; BEGIN FOR s IN SELECT seqrelid FROM pg_sequence LOOP
             EXECUTE format('SELECT setval(%L, last_value + 1000) FROM %1$s', s);
         END LOOP; END $$",
    );
}

#[test]
fn a_clean_restore_over_a_live_database_goes_on_above_the_dump() {
    let [source, target] = ["+0", "-60s"].map(|clock| {
        let server = clocked().clock(clock).start();
        fill_the_pool(&mut server.db());
        server
    });
    target.db().id(JS53);
    let last = source.db().id(JS53);
    target.psql("postgres", &source.dump("postgres", &["--clean"]));
    fill_the_pool(target.db().run("SET idgen.max_clock_lead = -1"));
    assert_goes_on_above(&target, JS53, last);
}

#[test]
fn a_restart_of_every_sequence_that_rolls_back_leaves_the_places_as_they_were() {
    let mut server = clocked().start();
    let mut db = server.db();
    db.run(&format!("SELECT {JS53}, {TWITTER}"));
    let places = db.text(PLACES);
    db.run(
        "BEGIN; DO $$ DECLARE s regclass; BEGIN FOR s IN SELECT seqrelid FROM pg_sequence LOOP
             EXECUTE format('ALTER SEQUENCE %s RESTART', s);
         END LOOP; END $$",
    );
    server.set_clock("+10s");
    let last = [TWITTER, JS53].map(|next| (next, db.id(next)));
    db.run("ROLLBACK");
    server.set_clock("-60s");
    server.restart();
    assert_eq!(server.db().text(PLACES), places);
    for (next, last) in last {
        assert_goes_on_above(&server, next, last);
    }
}

#[test]
fn a_margin_on_every_sequence_is_harmless_in_both_editions_and_between_them() {
    for edition in Edition::BOTH {
        let mut server = with_rows(edition);
        add_margin(&mut server.db());
        server.set_clock("-60s");
        server.restart();
        assert_goes_on_above_its_rows(&server);

        // A layout keeps its rate: one ID a millisecond would put these five seconds ahead.
        server.set_clock("+60s");
        server.owner().run("SET idgen.max_clock_lead = -1").holds(
            "timestamp_of(max(snowflake_next_as('twitter, epoch=2021-01-01')), 'twitter, epoch=2021-01-01')
             < clock_timestamp() + '1 s' FROM generate_series(1, 5000)",
        );
        add_margin(&mut server.db());
        server.db().run(
            "CREATE EXTENSION IF NOT EXISTS idgen; GRANT SET ON PARAMETER idgen.max_clock_lead TO owner",
        );
        server.set_clock("-60s");
        assert_goes_on_above_its_rows(&server);
    }
}

#[test]
fn a_place_with_a_spoilt_label_gives_its_time_to_whichever_layout_comes() {
    let mut server = clocked().start();
    let last = server.db().id(JS53);
    server
        .db()
        .run("ALTER SEQUENCE _idgen.layout_1_fields RESTART");
    server.set_clock("-60s");
    server.restart();
    server.db().fails(&format!("SELECT {TWITTER}"), "58000");
    assert_goes_on_above(&server, JS53, last);
    server.db().run("SELECT snowflake_rewind()").id(TWITTER);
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
    assert!(lookups(50) < 10 * lookups(1));
}
