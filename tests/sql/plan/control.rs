//! Widening alone, giving up, the settings of a running plan, and the findings that point at plans.

use harness::{Db, Edition, Server};

use crate::assert_same_text;
use crate::support::plans::{run_all, start_over, statements, statements_of};

const SCHEMA: &str = "
    CREATE TABLE a (id int GENERATED ALWAYS AS IDENTITY (START 10 INCREMENT 5) PRIMARY KEY);
    CREATE TABLE b (n int, id serial PRIMARY KEY, a_id int NOT NULL REFERENCES a ON DELETE CASCADE);
    CREATE TABLE c (b_id int REFERENCES b, wide_id bigint REFERENCES a);
    GRANT USAGE ON SEQUENCE a_id_seq TO pg_monitor;
    INSERT INTO a SELECT FROM generate_series(1, 3);
    INSERT INTO b (a_id) TABLE a; INSERT INTO c SELECT id, a_id FROM b";
const ROWS: &str = "SELECT a.id, b.id, b_id, wide_id FROM a JOIN b ON a_id = a.id JOIN c ON b_id = b.id ORDER BY 1";

fn schema_of(server: &Server) -> String {
    let dump = server.dump("postgres", &["--schema-only", "--schema=s"]);
    // The lines \restrict and \unrestrict hold a random key.
    let lines = dump.lines().filter(|line| !line.starts_with('\\'));
    lines.collect::<Vec<_>>().join("\n")
}

fn assert_references_hold(db: &mut Db) {
    db.fails("INSERT INTO b (a_id) VALUES (1)", "23503");
    db.fails("INSERT INTO c (b_id) VALUES (999999)", "23503");
    db.fails("INSERT INTO c (wide_id) VALUES (1)", "23503");
    db.fails("DELETE FROM a", "23503");
}

#[test]
fn widening_needs_no_shard_and_keeps_sequences_and_identities() {
    for edition in [Edition::Native, Edition::Portable] {
        let server = edition.start(Server::builder());
        let mut db = server.db();
        db.run("SELECT idgen_set_shard(NULL)");
        for online in ["online => false", "online => true"] {
            start_over(&mut db, SCHEMA);
            let rows = db.text(ROWS);
            let plan = format!("idgen_widening_plan({online})");
            run_all(&mut db, &plan);
            assert_eq!(db.text(ROWS), rows);
            assert_eq!(statements_of(&mut db, &plan), [""; 0]);

            assert_eq!(db.text("INSERT INTO a DEFAULT VALUES RETURNING id"), "25");
            assert_eq!(
                db.text("INSERT INTO b (a_id) VALUES (25) RETURNING id"),
                "4"
            );
            db.fails("INSERT INTO a VALUES (99)", "428C9");
            db.holds("has_sequence_privilege('pg_monitor', 'a_id_seq', 'USAGE')")
                .run("SELECT setval('a_id_seq', 3e9::bigint), setval('b_id_seq', 3e9::bigint)")
                .run("WITH n AS (INSERT INTO a DEFAULT VALUES RETURNING id) INSERT INTO b (a_id) TABLE n")
                .run("INSERT INTO c (b_id, wide_id) SELECT max(id), max(a_id) FROM b");
        }
    }
}

#[test]
fn a_narrow_key_with_no_default_widens_when_its_table_is_named() {
    let server = Server::shard(5);
    let mut db = server.db();
    start_over(&mut db, "CREATE TABLE t (id int PRIMARY KEY)");
    assert_eq!(statements_of(&mut db, "idgen_widening_plan()"), [""; 0]);
    run_all(&mut db, "idgen_widening_plan('{t}', true)");
    db.run("INSERT INTO t VALUES (2^40)");
}

#[test]
fn after_each_step_references_hold_and_an_abort_takes_away_what_was_added() {
    let server = Server::shard(5);
    let mut db = server.db();
    start_over(&mut db, SCHEMA);
    let (schema, rows) = (schema_of(&server), db.text(ROWS));
    let plan = statements(&mut db, "online => true");
    let first_swap = plan.iter().position(|s| s.contains("RENAME")).unwrap();
    for done in 0..plan.len() {
        start_over(&mut db, SCHEMA);
        for statement in &plan[..done] {
            db.run(statement);
        }
        assert_references_hold(&mut db);
        let has_shadows = schema_of(&server).contains("idgen_new_");
        assert!(!has_shadows || db.findings().contains("half done"));

        run_all(&mut db, "idgen_abort_plan()");
        db.finds(&[]);
        assert_references_hold(&mut db);
        assert_eq!(db.text(ROWS), rows);
        let after = schema_of(&server);
        assert!(
            !after.contains("idgen_") && !after.contains("NOT VALID"),
            "{after}"
        );
        if done <= first_swap {
            assert_same_text(&after, &schema);
        }
    }
}

#[test]
fn a_running_plan_reads_its_settings() {
    let server = Server::shard(5);
    let mut db = server.db();
    start_over(&mut db, SCHEMA);
    let plan = statements(&mut db, "'{b}', online => true");
    let backfill = plan.iter().position(|s| s.contains("UPDATE ONLY")).unwrap();

    db.run("SET idgen_plan.lock_wait = soon")
        .fails(&plan[1], "22023");
    db.run("SET idgen_plan.lock_wait = '1h'; SET statement_timeout = '1s'");
    let mut reader = server.db();
    reader.run("BEGIN; TABLE s.b");
    db.notices();
    db.fails(&plan[1], "57014");
    assert_eq!(db.notices(), "", "it did not give way");
    reader.run("COMMIT");

    db.run("RESET statement_timeout");
    for statement in &plan[..backfill] {
        db.run(statement);
    }
    db.run("SET idgen_plan.batch_pause = -1")
        .fails(&plan[backfill], "22023");
    db.run("SET idgen_plan.batch_pause = '1h'; SET statement_timeout = '300ms'")
        .fails(&plan[backfill], "57014");
    db.run("RESET statement_timeout; SET idgen_plan.batch_pause = 1");
    run_all(&mut db, "idgen_migration_plan('{b}', online => true)");
    db.holds("pg_typeof((NULL::c).b_id) = 'bigint'::regtype");
}

#[test]
fn a_key_that_has_used_three_quarters_of_its_type_is_found_until_it_is_widened() {
    for edition in [Edition::Native, Edition::Portable] {
        let server = edition.start(Server::builder());
        let mut db = server.db();
        start_over(&mut db, SCHEMA);
        db.run("SELECT setval('a_id_seq', 1610612735), setval('b_id_seq', 1610612735)")
            .finds(&[])
            .run("SELECT nextval('a_id_seq'), nextval('b_id_seq')")
            .finds(&["warning|s.a.id|it is at", "warning|s.b.id|it is at"])
            .holds("bool_and(hint LIKE '%idgen_widening_plan()%') FROM idgen_check()");
        run_all(&mut db, "idgen_widening_plan()");
        db.finds(&[]);
    }
}
