//! The portable edition of each release, under this one's script and into the native edition.

use harness::{Db, PORTABLE_SCRIPT, Release, Server, assert_passes_the_cases, wait_until};

use super::stored::assert_snowflakes_go_on;
use crate::portable::scripts::assert_uninstalls;
use crate::{assert_same_text, read};

/// Its IDs are an hour ahead of the clock.
fn filled_by(release: &Release) -> Server {
    let server = Server::builder().clock("+1h").start_empty();
    server
        .owner()
        .run(&release.portable_script())
        .run("SELECT idgen_set_shard(5)")
        .run(&release.read_with_earlier("portable_database.sql"));
    server.set_clock("+0");
    server
}

#[track_caller]
fn assert_goes_on(db: &mut Db) {
    assert_snowflakes_go_on(db);
    db.run("INSERT INTO photo DEFAULT VALUES")
        .holds("count(*) = 4 AND bool_and(shard_id = 5) FROM recent")
        .holds("has_function_privilege('app', 'snowflake_next(bigint)', 'EXECUTE')")
        .holds("NOT has_function_privilege('app', 'ulid_at(timestamptz)', 'EXECUTE')");
}

#[test]
fn the_portable_edition_of_each_release_upgrades_in_place() {
    for release in Release::with_both_editions() {
        let server = filled_by(&release);
        let mut db = server.owner();
        db.run(&PORTABLE_SCRIPT);
        assert_goes_on(&mut db);
        db.holds("bool_and(finding ~ '^the clock is') FROM idgen_check()");
    }
}

#[test]
fn each_upgrade_gives_the_objects_and_privileges_of_a_new_install() {
    for release in Release::with_both_editions() {
        let server = Server::builder().start_empty();
        server.db().run("CREATE DATABASE fresh OWNER owner");
        server.connect("fresh", "owner").run(&PORTABLE_SCRIPT);
        let mut db = server.owner();
        db.run(&release.portable_script()).run(&PORTABLE_SCRIPT);
        let definitions = read("tests/sql/portable_definitions.sql");
        assert_same_text(
            &server.psql("postgres", &definitions),
            &server.psql("fresh", &definitions),
        );
        assert_passes_the_cases(db.run("SELECT idgen_set_shard(5)"));
    }
}

#[test]
fn the_portable_edition_of_each_release_goes_native() {
    for release in Release::with_both_editions() {
        let server = filled_by(&release);
        server.db().run("CREATE EXTENSION idgen");
        let mut db = server.db();
        assert_goes_on(&mut db);
        db.holds("to_regnamespace('_idgen_portable') IS NULL");
    }
}

#[test]
fn a_dump_of_the_portable_edition_of_each_release_restores_and_upgrades() {
    for release in Release::with_both_editions() {
        let new = Server::builder().start_empty();
        new.psql("postgres", &filled_by(&release).dump("postgres", &[]));
        let mut db = new.owner();
        db.run(&PORTABLE_SCRIPT).run("SELECT idgen_set_shard(5)");
        assert_goes_on(&mut db);
    }
}

/// The manual's way: it goes into a database of its own release, which is then upgraded.
#[test]
fn a_dump_of_the_data_alone_restores_and_upgrades() {
    for release in Release::with_both_editions() {
        let (old, new) = (filled_by(&release), Server::builder().start_empty());
        new.psql("postgres", &old.dump("postgres", &["--schema-only"]));
        new.psql("postgres", &old.dump("postgres", &["--data-only"]));
        let mut db = new.owner();
        db.run(&PORTABLE_SCRIPT).run("SELECT idgen_set_shard(5)");
        assert_goes_on(&mut db);
    }
}

#[test]
fn inserts_wait_for_an_upgrade_and_for_the_move_to_native_and_no_id_repeats() {
    for release in Release::with_both_editions() {
        let server = Server::builder().start_empty();
        let mut db = server.owner();
        db.run(&release.portable_script()).run(
            "SELECT idgen_set_shard(5); CREATE TABLE done ();
             CREATE TABLE t (a bigint PRIMARY KEY DEFAULT snowflake_next(), b bigint UNIQUE DEFAULT snowflake_next_as('js53'),
                             c bigint UNIQUE DEFAULT snowflake_next_as('twitter, epoch=2020-01-01'))",
        );
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    let mut writer = server.owner();
                    // The limit only ends a test that has failed.
                    for _ in 0..20_000 {
                        writer.run("INSERT INTO t SELECT FROM generate_series(1, 20)");
                        if writer.one("SELECT EXISTS (TABLE done) FROM pg_sleep(0.002)") {
                            break;
                        }
                    }
                });
            }
            for step in ["", &PORTABLE_SCRIPT, "CREATE EXTENSION idgen"] {
                let rows = server.db().run(step).id("count(*) FROM t");
                wait_until("more rows", || db.id("count(*) FROM t") > rows + 500);
            }
            db.run("INSERT INTO done DEFAULT VALUES");
        });
    }
}

#[test]
fn after_an_upgrade_routed_keeps_above_what_idgen_has_issued_in_its_milliseconds() {
    let server = filled_by(&Release::of("0.3.0"));
    let mut db = server.owner();
    let last = db
        .run("SET idgen.max_clock_lead = -1")
        .run("SELECT snowflake_advance(snowflake_min(now() + interval '2 hours'))")
        .id("snowflake_next()");
    assert!(db.run(&PORTABLE_SCRIPT).id("snowflake_next_for(0)") > last);
}

#[test]
fn the_script_of_each_release_cannot_downgrade_this_one() {
    let server = Server::builder().start_empty();
    let mut db = server.owner();
    db.run(&PORTABLE_SCRIPT).run("SELECT idgen_set_shard(5)");
    for release in Release::with_both_editions() {
        assert!(db.client.batch_execute(&release.portable_script()).is_err());
        assert_passes_the_cases(&mut db);
    }
}

#[test]
fn the_uninstall_script_removes_each_release() {
    for release in Release::with_both_editions() {
        assert_uninstalls(&release.portable_script());
    }
}
