//! The scripts in `dist/`.

use std::process::Command;

use harness::{Db, PORTABLE_SCRIPT, Server, assert_passes_the_cases, output};

use super::portable;
use crate::{assert_same_text, in_repository, read};

fn script(name: &str) -> String {
    read(&format!("dist/idgen-{name}.sql"))
}

#[test]
fn the_committed_scripts_are_current_and_have_no_placeholder() {
    let server = Server::builder().start_empty();
    for name in ["portable", "core", "tle", "uninstall"] {
        let text = output(Command::new(in_repository("scripts/join-sql")).arg(name));
        assert!(text.is_ascii());
        // The script for pg_tle is not committed.
        assert!(name == "tle" || text == script(name), "run make portable");
        let placeholder =
            "SELECT substring($1, '([?]|[^:]:[[:alnum:]_]+[^=]|[$][0-9{]|%[(]|[{][{])')";
        let found = server.db().client.query_one(placeholder, &[&text]).unwrap();
        assert_eq!(found.get::<_, Option<String>>(0), None, "{name}");
    }
}

#[test]
fn a_script_whose_text_was_changed_is_refused_but_not_for_its_line_ends() {
    let server = Server::builder().start_empty();
    let mut db = server.owner();
    db.fails(
        &PORTABLE_SCRIPT.replacen("1735689600000", "1735689600001", 1),
        "XX001",
    );
    db.run(&PORTABLE_SCRIPT.replace('\n', "\r\n"))
        .run("SELECT idgen_set_shard(5)");
    assert_passes_the_cases(&mut db);
}

#[test]
fn an_earlier_script_is_refused_over_a_later_installation() {
    let (_server, mut db) = portable();
    for mark in [
        "COMMENT ON SCHEMA _idgen IS 'The state of idgen 0.10.0'",
        "CREATE OR REPLACE FUNCTION idgen_version() RETURNS text RETURN '0.10.0 (portable)'",
    ] {
        for name in ["portable", "uninstall"] {
            db.run("BEGIN")
                .run(mark)
                .refuses(&script(name), "has idgen 0.10.0");
            db.run("ROLLBACK");
        }
    }
}

#[test]
fn the_core_has_the_generators_and_decoders_and_the_whole_installs_over_it() {
    let server = Server::builder().start_empty();
    let mut db = server.owner();
    db.run(&script("core"))
        .run(&script("core"))
        .run("SELECT idgen_set_shard(5)");
    assert_passes_the_cases(&mut db);
    db.holds(
        "NOT EXISTS (SELECT FROM pg_proc WHERE proname ~ 'idgen_check$|adopt|_plan$|catch_up')",
    );
    let last = db.run("SELECT snowflake_rewind()").id("snowflake_next()");
    assert!(db.run(&PORTABLE_SCRIPT).finds(&[]).id("snowflake_next()") > last);
    db.refuses(&script("core"), "whole portable edition");

    let definitions = read("tests/sql/portable_definitions.sql");
    let whole = portable().0.psql("postgres", &definitions);
    assert_same_text(&server.psql("postgres", &definitions), &whole);
}

fn count_objects(db: &mut Db) -> i64 {
    db.id("(SELECT count(*) FROM pg_proc) + (SELECT count(*) FROM pg_class) + (SELECT count(*) FROM pg_namespace)")
}

pub fn assert_uninstalls(installed: &str) {
    let server = Server::builder().start_empty();
    let mut db = server.owner();
    db.run("CREATE FUNCTION mine() RETURNS int RETURN 1");
    let before = count_objects(&mut db);
    db.run(installed)
        .run("CREATE TABLE t (id bigint DEFAULT snowflake_next())");
    assert!(
        db.fails(&script("uninstall"), "2BP01")
            .contains("column id of table public.t")
    );
    db.run("DROP TABLE t")
        .run(&script("uninstall"))
        .run(&script("uninstall"));
    assert_eq!(count_objects(&mut db), before);
    db.run("CREATE FUNCTION ulid() RETURNS text RETURN 'mine'")
        .run(&script("uninstall"))
        .holds("ulid() = 'mine'");
}

#[test]
fn the_uninstall_script_removes_all_of_each_script_but_not_while_it_is_in_use() {
    assert_uninstalls(&script("portable"));
    assert_uninstalls(&script("core"));
}
