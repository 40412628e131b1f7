//! The portable edition after tools and providers have been at its objects.

use harness::{Db, Edition, PORTABLE_SCRIPT, Server};

use crate::support::editions::{GENERATORS, assert_goes_on_above_its_rows, with_rows};
use crate::support::replication::{MARK, logical, subscribe, wait_for_changes};

/// With rows, and a clock that is a minute behind them.
fn behind_its_rows() -> Server {
    let server = with_rows(Edition::Portable);
    server.set_clock("-60s");
    server
}

#[test]
fn after_a_reset_of_its_schema_the_script_installs_and_ids_go_on() {
    let server = with_rows(Edition::Portable);
    let mut db = server.owner();
    let last = GENERATORS.map(|next| db.id(next));
    server.set_clock("-60s");
    db.run("DROP SCHEMA public CASCADE")
        .fails(&PORTABLE_SCRIPT, "3F000");
    db.run("CREATE SCHEMA public")
        .run(&PORTABLE_SCRIPT)
        .run("SET idgen.max_clock_lead = -1");
    for (next, last) in GENERATORS.into_iter().zip(last) {
        assert!(db.id(next) > last, "{next}");
    }
    db.holds("current_shard_id() = 5");
}

#[test]
fn after_its_state_was_dropped_the_script_mends_it_above_the_rows() {
    let server = behind_its_rows();
    let mut db = server.owner();
    db.run("DROP SCHEMA _idgen CASCADE");
    assert!(
        server
            .db()
            .run(&PORTABLE_SCRIPT)
            .notices()
            .contains("had lost sequences")
    );
    db.refuses("SELECT snowflake_next()", "is not set");
    db.run("SELECT idgen_set_shard(5)");
    assert_goes_on_above_its_rows(&server);
}

#[test]
fn after_every_sequence_was_dropped_the_script_mends_them() {
    let server = behind_its_rows();
    server
        .owner()
        .run(
            "DO $$ BEGIN EXECUTE 'DROP SEQUENCE ' || string_agg(oid::regclass::text, ', ') FROM pg_class
             WHERE relnamespace = '_idgen'::regnamespace AND relkind = 'S'; END $$",
        )
        .run(&PORTABLE_SCRIPT);
    assert_goes_on_above_its_rows(&server);
}

#[test]
fn a_generator_that_lost_a_sequence_goes_on_above_a_burst_that_no_default_shows() {
    for lost in ["counter", "fine", "tick"] {
        // The clock stands still.
        let server = Edition::Portable.start(Server::builder().clock("2030-01-01 00:00:00"));
        let mut db = server.owner();
        let burst = db
            .run("SET idgen.max_clock_lead = -1")
            .ids("snowflake_next_for(7)", 2000);
        db.run(&format!("DROP SEQUENCE _idgen.{lost}_routed"))
            .run(&PORTABLE_SCRIPT);
        assert!(db.notices().contains("a second above the clock"));
        assert!(db.id("snowflake_next_for(7)") > burst[1999], "{lost}");
    }
}

/// A provider may raise the sequences of a copy to the original's when it switches over.
#[test]
fn a_catch_up_after_a_switchover_counts_no_time_twice() {
    let blue = with_rows(Edition::Portable);
    let green = Server::builder().clock("+0").copy_of(&blue, &[]);
    for server in [&blue, &green] {
        server.set_clock("+1h");
    }
    blue.owner()
        .run("TRUNCATE t; INSERT INTO t SELECT FROM generate_series(1, 300)");
    green.psql(
        "postgres",
        &blue.dump(
            "postgres",
            &[
                "--data-only",
                "--table=t",
                "--table=_idgen.(counter|fine|tick|coarse)_*",
            ],
        ),
    );
    green
        .owner()
        .run("SELECT * FROM idgen_catch_up()")
        .run("INSERT INTO t SELECT FROM generate_series(1, 300)")
        .finds(&[]);
}

#[test]
fn a_physical_copy_that_subscribes_to_all_tables_keeps_its_own_number() {
    let publisher = Edition::Portable.start(logical(Server::builder()));
    publisher.db().run(MARK);
    let copy = logical(Server::builder()).copy_of(&publisher, &[]);
    copy.owner()
        .holds("current_shard_id() = 5")
        .run("SELECT idgen_set_shard(6)");
    subscribe(&copy, &publisher, "copy_data = false");
    publisher
        .owner()
        .run("SELECT idgen_set_shard(7); SELECT idgen_set_shard(5)");
    wait_for_changes(&copy, &publisher);
    copy.owner().holds("shard_id_of(snowflake_next()) = 6");
}

fn definitions(db: &mut Db) -> String {
    db.text(include_str!("../../sql/portable_definitions.sql"))
}

mod slow {
    use super::*;

    #[test]
    fn the_script_mends_the_loss_of_any_one_object_and_lowers_nothing() {
        let server = behind_its_rows();
        let mut db = server.owner();
        let whole = definitions(&mut db);
        let drops: Vec<String> = db.all(
            "SELECT format('DROP %s %s CASCADE', type, identity)
             FROM (SELECT tableoid, oid FROM pg_proc WHERE pronamespace IN ('public'::regnamespace, '_idgen'::regnamespace)
                   UNION ALL
                   SELECT tableoid, oid FROM pg_class
                   WHERE relnamespace = '_idgen'::regnamespace) AS objects,
                  pg_identify_object(objects.tableoid, objects.oid, 0)",
        );
        assert!(drops.len() > 300);
        for drop in drops {
            db.run("BEGIN").run(&drop).run(&PORTABLE_SCRIPT);
            assert!(definitions(&mut db) == whole, "{drop}");
            // The number is nowhere else.
            if drop.contains("shard_number") && !drop.contains("INDEX") {
                db.run("SELECT idgen_set_shard(5)");
            }
            db.run("SET LOCAL idgen.max_clock_lead = -1");
            for (next, column) in GENERATORS.into_iter().zip(["a", "b", "c"]) {
                assert!(
                    db.one::<bool>(&format!("SELECT {next} > max({column}) FROM t")),
                    "{drop}"
                );
            }
            db.run("ROLLBACK");
        }
    }
}
