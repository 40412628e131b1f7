//! The database's ceilings, under tools that take every sequence for a counter.

use harness::{Db, Edition, Server};

use crate::support::calls::JS53;
use crate::support::clock::{assert_goes_on_above, clocked};
use crate::support::editions::{GENERATORS, assert_goes_on_above_its_rows, with_rows};

const TWITTER: &str = "snowflake_next_as('twitter')";
const STATUS: &str = "SELECT name, layout FROM idgen_status ORDER BY name";
const RESTART_ALL: &str =
    "DO $$ DECLARE s regclass; BEGIN FOR s IN SELECT seqrelid FROM pg_sequence LOOP
    EXECUTE format('ALTER SEQUENCE %s RESTART', s);
END LOOP; END $$";

fn add_margin(db: &mut Db) {
    db.run(
        "DO $$ DECLARE s regclass; BEGIN FOR s IN SELECT seqrelid FROM pg_sequence LOOP
             EXECUTE format('SELECT setval(%L, last_value + 1000) FROM %1$s', s);
         END LOOP; END $$",
    );
}

#[test]
fn a_clean_restore_over_a_live_database_goes_on_above_the_dump() {
    let [source, target] = ["+0", "-60s"].map(|clock| clocked().clock(clock).start());
    target.db().id(JS53);
    let last = source.db().id(JS53);
    target.psql("postgres", &source.dump("postgres", &["--clean"]));
    assert_goes_on_above(&target, JS53, last);
}

#[test]
fn a_restart_of_every_sequence_that_rolls_back_loses_no_ceiling() {
    let mut server = clocked().start();
    let mut db = server.db();
    db.run(&format!("SELECT {JS53}, {TWITTER}"));
    let status = db.text(STATUS);
    db.run("BEGIN").run(RESTART_ALL);
    server.set_clock("+10s");
    let last = [TWITTER, JS53].map(|next| (next, db.id(next)));
    db.run("ROLLBACK");
    server.set_clock("-60s");
    server.restart();
    assert_eq!(server.db().text(STATUS), status);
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
fn with_a_right_clock_a_reset_of_every_sequence_repeats_nothing() {
    for edition in Edition::BOTH {
        let mut server = edition.start(Server::builder().clock("+0"));
        // A clock that is put back stands in for a burst, which would need a fast machine.
        server.set_clock("+0.9");
        let last = GENERATORS.map(|next| server.owner().id(next));
        server.set_clock("+0");
        server.db().run(RESTART_ALL);
        server.stop();
        server.start_now();
        for (next, last) in GENERATORS.into_iter().zip(last) {
            let mut db = server.owner();
            assert!(db.id(next) > last, "{edition:?}: {next}");
        }
    }
}

#[test]
fn a_new_database_has_at_most_fifteen_sequences() {
    Server::shard(5)
        .db()
        .holds("count(*) <= 15 FROM pg_sequence");
}
