//! The portable edition of each release, under this one's script and into the native edition.

use harness::{Db, PORTABLE_SCRIPT, Release, Server, assert_passes_the_cases};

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
