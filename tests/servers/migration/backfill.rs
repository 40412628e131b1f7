//! The backfill of an ordinary owner, beside other sessions.

use harness::{Db, Edition, Server, wait_until};

use super::statements;
use crate::support::load::in_background;

const PLAN: &str = "idgen_migration_plan(online => true)";
const SCHEMA: &str = "
    CREATE TABLE t (id serial PRIMARY KEY, edits int NOT NULL DEFAULT 0, wanted int NOT NULL DEFAULT 0);
    INSERT INTO t SELECT FROM generate_series(1, 30000);
    CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN NEW.edits := NEW.edits + 1; RETURN NEW; END'";
const TRIGGER: &str =
    "CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch()";

/// Runs a plan up to its backfill, and returns the rest.
fn start_plan(db: &mut Db) -> Vec<String> {
    let mut steps = statements(db.run(SCHEMA), PLAN);
    let rest = steps.split_off(
        steps
            .iter()
            .position(|s| s.contains("UPDATE ONLY"))
            .unwrap(),
    );
    for statement in steps {
        db.run(&statement);
    }
    rest
}

#[test]
fn a_trigger_fires_for_every_write_of_the_application_and_for_none_of_the_backfill() {
    let server = Edition::Native.start(Server::builder());
    let (mut db, mut application) = (server.owner(), server.owner());
    let rest = start_plan(&mut db);
    // It is newer than the plan.
    db.run(TRIGGER);

    // A backfill that is killed leaves the trigger enabled.
    application.run("BEGIN; SELECT FROM t WHERE id = 20000 FOR UPDATE");
    let mut doomed = server.owner();
    let pid = doomed.pid();
    let doomed = in_background(doomed, &rest[0]);
    server.wait_for_waiter("transactionid");
    db.run(&format!("SELECT pg_terminate_backend({pid})"));
    assert_ne!(doomed.join().unwrap(), "");
    application.run("COMMIT");

    let backfill = in_background(server.owner(), &rest[0]);
    let mut writes = 0;
    while writes == 0 || !backfill.is_finished() {
        writes += 1;
        application.run(&format!(
            "UPDATE t SET wanted = wanted + 1 WHERE id = {}",
            writes * 7919 % 30000 + 1
        ));
    }
    assert_eq!(backfill.join().unwrap(), "");
    for statement in &rest[1..] {
        db.run(statement);
    }
    db.holds(&format!(
        "bool_and(edits = wanted) AND sum(edits) = {writes} FROM t"
    ));
}

#[test]
fn a_backfill_starts_again_after_its_table_is_rewritten() {
    let server = Edition::Native.start(Server::builder());
    let mut db = server.owner();
    let rest = start_plan(&mut db);
    // A step that finds the backfill incomplete says what to do.
    assert!(db.fails(&rest[1], "23514").contains("Make a new plan"));

    let mut filler = server.owner();
    filler.run("SET idgen_plan.batch_pause = '300ms'");
    let backfill = in_background(filler, &rest[0]);
    wait_until("a batch", || db.id("count(idgen_new_id) FROM t") > 0);
    // This moves the rows that are not filled yet onto the first pages.
    db.run("VACUUM FULL t")
        .holds("count(idgen_new_id) < count(*) FROM t");
    assert_eq!(backfill.join().unwrap(), "");
    for statement in &rest[1..] {
        db.run(statement);
    }
    db.holds("count(id) = 30000 AND pg_typeof(max(id)) = 'bigint'::regtype FROM t");
}
