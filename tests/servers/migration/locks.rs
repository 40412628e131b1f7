//! The plans, `snowflake_adopt` and `snowflake_revert` get their locks without a deadlock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;

use harness::{Server, sleep_ms};

use super::statements;

const SCHEMA: &str = "
    CREATE TABLE parent (id serial PRIMARY KEY);
    CREATE TABLE child (parent_id int REFERENCES parent);
    CREATE VIEW family AS TABLE child;
    CREATE TABLE guarded (n int);
    CREATE POLICY known ON guarded USING (n IN (SELECT id FROM parent));
    CREATE TABLE event (parent_id int REFERENCES parent, day int) PARTITION BY LIST (day);
    CREATE TABLE first_day PARTITION OF event FOR VALUES IN (1);
    CREATE SEQUENCE loose AS int;
    CREATE TABLE ticket (id int PRIMARY KEY DEFAULT nextval('loose'))";
const PLAN: &str = "idgen_widening_plan()";
const PARENT: &str = "INSERT INTO parent DEFAULT VALUES";
const CHILD: &str = "INSERT INTO child VALUES (NULL)";

/// Runs statements one by one on another thread, which panics at the first error.
fn start(server: &Server, steps: Vec<String>) -> JoinHandle<()> {
    let mut db = server.db();
    std::thread::spawn(move || steps.iter().for_each(|step| _ = db.run(step)))
}

/// Starts `steps` between the two statements of a transaction. Both must then succeed.
fn meet(server: &Server, steps: Vec<String>, before: &str, after: &str) {
    let mut app = server.db();
    app.run("BEGIN").run(before);
    let migration = start(server, steps);
    server.wait_for_waiter("relation");
    app.run(after).run("COMMIT");
    migration.join().expect(before);
}

#[test]
fn the_offline_plan_lets_a_transaction_finish_in_whatever_order_it_locks() {
    let server = Server::shard(5);
    let mut db = server.db();
    for (before, after) in [
        (PARENT, CHILD),
        (CHILD, PARENT),
        (PARENT, "TABLE family"),
        ("TABLE guarded", PARENT),
        ("TABLE first_day", "TABLE event"),
        ("SELECT nextval('parent_id_seq')", PARENT),
        ("SELECT nextval('loose')", "INSERT INTO ticket VALUES (1)"),
    ] {
        db.run(SCHEMA);
        meet(&server, statements(&mut db, PLAN), before, after);
        assert_eq!(statements(&mut db, PLAN), [""; 0]);
        db.run("DROP TABLE parent, child, guarded, event, ticket CASCADE; DROP SEQUENCE loose");
    }
}

#[test]
fn adopting_and_reverting_let_such_a_transaction_finish_too() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(
        "CREATE TABLE event (id bigserial) PARTITION BY HASH (id);
         CREATE TABLE part PARTITION OF event FOR VALUES WITH (MODULUS 1, REMAINDER 0);
         CREATE TABLE note (id bigserial)",
    );
    for (call, table, before) in [
        ("snowflake_adopt", "event", "TABLE part"),
        ("snowflake_revert", "event", "TABLE part"),
        ("snowflake_adopt", "note", "SELECT nextval('note_id_seq')"),
    ] {
        let steps = vec![format!("SELECT {call}('{table}', 'id')")];
        let insert = format!("INSERT INTO {table} DEFAULT VALUES");
        meet(&server, steps, before, &insert);
    }
    db.holds("count(DISTINCT id) = 2 FROM event");
}

/// Repeats each of `transactions` on a connection of its own until `plan` has run. Neither side
/// may get an error, and the plan must leave nothing to do.
fn run_beside(server: &Server, transactions: &[String], plan: &str) {
    let mut db = server.db();
    let is_over = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        for transaction in transactions {
            let mut app = server.db();
            scope.spawn(move || {
                while !is_over.load(Relaxed) {
                    app.run(transaction);
                }
            });
            sleep_ms(50);
        }
        let result = start(server, statements(&mut db, plan)).join();
        is_over.store(true, Relaxed);
        result.unwrap();
    });
    assert_eq!(statements(&mut db, plan), [""; 0]);
}

/// Some such client always holds the sequence, so the swap has to take that before the table.
#[test]
fn the_online_plan_gets_past_clients_that_ask_the_sequence_before_they_insert() {
    let server = Server::shard(5);
    server.db().run(SCHEMA);
    let inserts = [("parent", "parent_id_seq"), ("ticket", "loose")].map(|(table, sequence)| {
        format!(
            "BEGIN; SELECT nextval('{sequence}'), pg_sleep(0.02);
             INSERT INTO {table} (id) VALUES (currval('{sequence}')); COMMIT"
        )
    });
    let clients = [inserts.clone(), inserts.clone(), inserts].concat();
    let plan = "idgen_widening_plan('{parent, ticket}', online => true)";
    run_beside(&server, &clients, plan);
}

#[test]
fn an_online_step_that_changes_no_sequence_waits_for_none() {
    let server = Server::shard(5);
    let (mut db, mut app) = (server.db(), server.db());
    db.run(SCHEMA).run("SET statement_timeout = '20s'");
    let shadows = statements(&mut db, "idgen_widening_plan('{parent}', true)");
    app.run("BEGIN; SELECT nextval('parent_id_seq')");
    for step in shadows
        .iter()
        .take_while(|step| step.contains("ADD COLUMN"))
    {
        db.run(step);
    }
    let abort = statements(&mut db, "idgen_abort_plan()");
    assert_eq!(abort.len(), 3);
    abort.iter().for_each(|step| _ = db.run(step));
}

#[test]
fn the_offline_plan_obeys_lock_timeout_and_leaves_it_as_it_was() {
    let server = Server::shard(5);
    let (mut db, mut app) = (server.db(), server.db());
    db.run(SCHEMA).run("SET lock_timeout = '70ms'");
    let steps = statements(&mut db, PLAN);
    let locking = steps.iter().find(|s| s.contains("LOCK TABLE")).unwrap();
    app.run("BEGIN").run(PARENT);
    db.run("SET statement_timeout = '4s'");
    assert!(db.fails(locking, "55P03").contains("still in use"));
    app.run("COMMIT");
    db.run("BEGIN")
        .run(locking)
        .holds("current_setting('lock_timeout') = '70ms'");
}

mod slow {
    use super::*;

    /// Neither table is ever free for the short wait, so the plan has to queue for both.
    #[test]
    fn the_offline_plan_gets_past_long_transactions_on_each_table() {
        let server = Server::builder()
            .set("idgen.shard_id = 5\ndeadlock_timeout = 10ms")
            .start();
        server.db().run(SCHEMA);
        let reads = ["parent", "child"]
            .map(|table| format!("SELECT pg_sleep(0.3), (SELECT count(*) FROM {table})"));
        run_beside(
            &server,
            &[reads.clone(), reads.clone(), reads].concat(),
            PLAN,
        );
    }
}
