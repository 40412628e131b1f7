//! The online migration plan under an application's writes, through cancels and crashes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use harness::{Db, Server, assert_distinct, sleep_ms, wait_until};

const SCHEMA: &str = "
    CREATE TABLE parent (id serial PRIMARY KEY, visits int NOT NULL DEFAULT 0);
    CREATE TABLE child (parent_id int NOT NULL REFERENCES parent);
    CREATE INDEX ON child (parent_id);
    CREATE VIEW family AS SELECT id FROM parent JOIN child ON parent_id = id;
    CREATE TABLE failure (what text);
    INSERT INTO parent SELECT FROM generate_series(1, 20000);
    INSERT INTO child SELECT id FROM parent;
    CREATE FUNCTION vet() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN ASSERT NEW.id > 0; RETURN NEW; END';
    CREATE TRIGGER vet BEFORE INSERT ON parent FOR EACH ROW EXECUTE FUNCTION vet();
    CREATE FUNCTION work() RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE
        added bigint;
        old constant int := 1 + floor(random() * 20000);
    BEGIN
        PERFORM FROM family WHERE id = old;
        INSERT INTO parent DEFAULT VALUES RETURNING id INTO added;
        INSERT INTO child (parent_id) VALUES (added);
        UPDATE parent SET visits = visits + 1 WHERE id = old;
        RETURN added;
    EXCEPTION WHEN OTHERS THEN
        INSERT INTO failure VALUES (SQLERRM);
        RETURN 0;

    END $$";

fn plan(db: &mut Db) -> Vec<String> {
    super::statements(db, "idgen_migration_plan(online => true)")
}

/// Each call of `work()` that committed has left a parent, its child, and a visit.
fn assert_moved_with_no_write_lost(db: &mut Db) {
    assert_eq!(db.text("TABLE failure"), "");
    assert_eq!(plan(db), [""; 0]);
    db.holds("work() > 2^53")
        .holds("count(*) = 20000 + sum(visits) AND count(*) FILTER (WHERE id <= 20000) = 20000 FROM parent")
        .holds("(SELECT count(DISTINCT id) FROM family) = (SELECT count(*) FROM parent)")
        .holds("convalidated FROM pg_constraint WHERE conname = 'child_parent_id_fkey'")
        .holds("count(*) = 0 FROM pg_class WHERE relname ~ '^idgen_new'");
}

#[test]
fn the_application_writes_throughout_an_online_plan_and_loses_nothing() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(SCHEMA);
    let is_over = AtomicBool::new(false);
    let client = || {
        let (mut db, mut ids) = (server.db(), Vec::new());
        // The limit only ends a test that has failed.
        while !is_over.load(Relaxed) && ids.len() < 50_000 {
            ids.push(db.id("work()"));
            sleep_ms(2);
        }
        ids
    };
    let ids: Vec<i64> = std::thread::scope(|scope| {
        let clients = [scope.spawn(client), scope.spawn(client)];
        for statement in plan(&mut db) {
            let rows = db.id("count(*) FROM parent");
            db.run(&statement);
            wait_until("more writes", || db.id("count(*) FROM parent") > rows + 20);
        }
        wait_until("a snowflake", || db.id("max(id) FROM parent") > 1 << 53);
        is_over.store(true, Relaxed);
        clients.map(|client| client.join().unwrap()).concat()
    });
    assert_eq!(db.text("TABLE failure"), "");
    assert_eq!(db.id("count(*) - 20000 FROM parent"), ids.len() as i64);
    assert_distinct(ids);
    assert_moved_with_no_write_lost(&mut db);
}

#[test]
fn a_reference_that_changes_after_the_backfill_keeps_its_new_value() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(
        "CREATE TABLE parent (id serial PRIMARY KEY);
         CREATE TABLE child (way text, parent_id int REFERENCES parent ON UPDATE CASCADE);
         INSERT INTO parent SELECT FROM generate_series(1, 3);
         INSERT INTO child VALUES ('cascade', 3), ('null', 1), ('replica', 1), ('trigger', 1);
         CREATE FUNCTION redirect() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN NEW.parent_id := 2; RETURN NEW; END';
         CREATE TRIGGER zzz BEFORE UPDATE OF way ON child FOR EACH ROW EXECUTE FUNCTION redirect()",
    );
    for statement in plan(&mut db) {
        if statement.contains("RENAME") {
            db.run(
                "UPDATE parent SET id = 30 WHERE id = 3;
                 UPDATE child SET parent_id = NULL WHERE way = 'null';
                 UPDATE child SET way = way WHERE way = 'trigger';
                 SET session_replication_role = replica;
                 UPDATE child SET parent_id = 2 WHERE way = 'replica';
                 RESET session_replication_role",
            );
        }
        db.run(&statement);
    }
    db.holds("array_agg(parent_id ORDER BY way) = '{30,NULL,2,2}'::bigint[] FROM child");
}

/// Runs a plan, of which the step that has `words` meets an open transaction. A write that queues
/// behind that step must get through while the transaction is still open. Returns the notices.
fn write_behind_a_waiting_step(words: &str, hold: &str, lock_type: &str, write: &str) -> String {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(SCHEMA);
    let mut steps = plan(&mut db);
    let rest = steps.split_off(steps.iter().position(|s| s.contains(words)).unwrap());
    for statement in steps {
        db.run(&statement);
    }
    std::thread::scope(|scope| {
        // Made in here, so that a failure ends its transaction and the plan's thread can end too.
        let mut holder = server.db();
        holder.run("BEGIN").run(hold);
        scope.spawn(|| rest.iter().for_each(|statement| _ = db.run(statement)));
        server.wait_for_waiter(lock_type);
        server.db().run("SET statement_timeout = '30s'").run(write);
        holder.run("COMMIT");
    });
    let notices = db.notices();
    assert_moved_with_no_write_lost(&mut db);
    notices
}

#[test]
fn a_swap_gives_way_to_a_long_transaction_and_tries_again() {
    let notices = write_behind_a_waiting_step(
        "RENAME",
        "SELECT count(*) FROM parent",
        "relation",
        "SELECT work()",
    );
    assert!(notices.contains("trying again"));
}

#[test]
fn a_backfill_that_waits_for_a_row_lets_go_of_the_rest_of_its_batch() {
    write_behind_a_waiting_step(
        "UPDATE ONLY public.parent",
        "SELECT FROM parent WHERE id = 100 FOR UPDATE",
        "transactionid",
        "UPDATE parent SET visits = visits WHERE id = 1",
    );
}

/// Brings a step to a halt halfway: a backfill at a row in the middle, the building of an index at
/// its wait for older snapshots, and any other at its lock.
fn blocking_sql(statement: &str) -> &'static str {
    if statement.contains("UPDATE ONLY public.parent") {
        "BEGIN; SELECT FROM parent WHERE id = 15000 FOR UPDATE"
    } else if statement.contains("UPDATE ONLY public.child") {
        "BEGIN; SELECT FROM child WHERE parent_id = 15000 FOR UPDATE"
    } else if statement.contains("CREATE") && statement.contains("CONCURRENTLY") {
        "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"
    } else {
        "BEGIN; LOCK parent, child IN SHARE MODE"
    }
}

mod slow {
    use super::*;

    #[test]
    fn after_a_cancel_or_a_crash_in_any_step_the_application_works_and_a_new_plan_goes_on() {
        let mut server = Server::shard(5);
        let databases =
            |server: &Server, name: &str| [0; 3].map(|_| server.connect(name, "postgres"));
        server.create_database("model", &[]).run(SCHEMA);
        let steps = plan(&mut server.connect("model", "postgres"));
        assert!(steps.len() > 10);

        // The first step touches no table. Each of the others is stopped in a database of its own, by
        // a cancel and then by a crash, which is one for them all.
        let mut halted = Vec::new();
        for (at, statement) in steps.iter().enumerate().skip(1) {
            let name = format!("step_{at}");
            server.db().run(&format!(
                "CREATE DATABASE {name} TEMPLATE model STRATEGY file_copy"
            ));
            let [mut db, mut blocker, mut watcher] = databases(&server, &name);
            for earlier in &steps[..at] {
                db.run(earlier);
            }
            let pid = db.pid();
            let is_waiting = format!("SELECT cardinality(pg_blocking_pids({pid})) > 0");
            blocker.run(blocking_sql(statement));
            std::thread::scope(|scope| {
                scope.spawn(|| db.fails(statement, "57014"));
                wait_until("the step to wait", || watcher.one(&is_waiting));
                watcher.run(&format!("SELECT pg_cancel_backend({pid})"));
            });
            blocker.run("ROLLBACK");
            watcher.holds("work() > 0");

            let again = plan(&mut db);
            let same = statement.clone();
            assert!(again.contains(&same), "{same}\nis not in {again:#?}");
            for leftover in again.iter().filter(|s| s.starts_with("DROP INDEX")) {
                db.run(leftover);
            }
            blocker.run(blocking_sql(statement));
            let running = std::thread::spawn(move || db.client.batch_execute(&same).is_err());
            wait_until("the step to wait", || watcher.one(&is_waiting));
            halted.push((name, blocker, running));
        }
        server.crash();
        server.start();
        for (name, _blocker, running) in halted {
            assert!(running.join().unwrap());
            let mut db = server.connect(&name, "postgres");
            db.holds("work() > 0");
            for statement in plan(&mut db) {
                db.run(&statement);
            }
            assert_moved_with_no_write_lost(&mut db);
        }
    }
}
