//! A plan loses no change on a subscriber, and shows no reader a wrong row.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use harness::{Db, Server, sleep_ms, wait_until};

use super::statements;
use crate::support::load::in_background;
use crate::support::replication::{MARK, logical, wait_for_changes};

const SCHEMA: &str = "
    CREATE TABLE parent (id serial PRIMARY KEY, visits int NOT NULL DEFAULT 0, secret text);
    CREATE TABLE child (parent_id int REFERENCES parent ON DELETE CASCADE, n serial PRIMARY KEY)";
const ROWS: &str = "INSERT INTO parent SELECT FROM generate_series(1, 300);
                    INSERT INTO child SELECT id FROM parent";
const WRITES: &str = "
    WITH n AS (INSERT INTO parent DEFAULT VALUES RETURNING id) INSERT INTO child (parent_id) TABLE n;
    UPDATE parent SET visits = visits + 1 WHERE id = (SELECT max(id) FROM parent) OR id = 300;
    DELETE FROM parent WHERE id = (SELECT min(id) FROM parent)";

fn run(db: &mut Db, plan: &str) {
    for statement in statements(db, plan) {
        db.run(&statement);
    }
}

fn notes(db: &mut Db, plan: &str) -> String {
    db.text(&format!("SELECT note FROM {plan} WHERE statement IS NULL"))
}

/// A publisher and its subscriber, which has had the first copy.
fn pair(schema: &str, published: &str) -> (Server, Server) {
    let [publisher, subscriber] = [1, 2]
        .map(|shard| logical(Server::builder().set(&format!("idgen.shard_id = {shard}"))).start());
    for server in [&publisher, &subscriber] {
        server.db().run(MARK).run(schema);
    }
    if !published.contains("parent") {
        subscriber.db().run("DROP TABLE parent CASCADE");
    }
    publisher
        .db()
        .run(ROWS)
        .run(&format!("CREATE PUBLICATION p FOR TABLE mark, {published}"));
    subscriber.db().run(&format!(
        "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres' PUBLICATION p",
        publisher.host()
    ));
    wait_until("the first copy", || {
        subscriber
            .db()
            .one("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
    });
    (publisher, subscriber)
}

/// Does what the publisher's notes say, and runs its plan, all under writes.
fn follow_the_plan(publisher: &Server, subscriber: &Server, online: bool) {
    let plan = format!("idgen_migration_plan('{{parent}}', online => {online})");
    let (mut db, mut downstream) = (publisher.db(), subscriber.db());
    let said = notes(&mut db, &plan);
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut writer = publisher.db();
            // The limit only ends a test that has failed.
            for _ in 0..5000 {
                writer.run(WRITES);
                sleep_ms(3);
                if is_over.load(Relaxed) {
                    return;
                }
            }
        });
        assert!(
            said.contains("run idgen_widening_plan() on each subscriber"),
            "{said}"
        );
        run(&mut downstream, "idgen_widening_plan()");
        for note in said.split("run there: ").skip(1) {
            downstream.run(note.split(". Drop").next().unwrap());
        }
        for statement in statements(&mut db, &plan) {
            db.run(&statement);
        }
        wait_until("a snowflake", || {
            db.id("max(id)::bigint FROM parent") > 1 << 53
        });
        wait_for_changes(subscriber, publisher);
        downstream.run(
            "ALTER TABLE parent DROP IF EXISTS idgen_new_id; ALTER TABLE child DROP IF EXISTS idgen_new_parent_id",
        );
        is_over.store(true, Relaxed);
    });
    db.run(WRITES);
    wait_for_changes(subscriber, publisher);
    for rows in [
        "SELECT id, visits FROM parent WHERE id > 5 ORDER BY 1",
        "SELECT n, parent_id FROM child ORDER BY 1",
    ] {
        assert_eq!(downstream.text(rows), db.text(rows));
    }
}

#[test]
fn a_subscriber_that_follows_the_notes_gets_every_change() {
    let (publisher, subscriber) = pair(SCHEMA, "parent, child");
    follow_the_plan(&publisher, &subscriber, true);

    // The manual's last step, before the subscriber takes writes.
    let mut downstream = subscriber.db();
    run(&mut downstream, "idgen_migration_plan()");
    downstream
        .run(WRITES)
        .holds("shard_id_of(max(parent_id)) = 2 AND shard_id_of(max(n)) = 2 FROM child")
        .finds(&[]);
}

#[test]
fn a_subscription_in_binary_is_left_out_until_it_is_in_text() {
    let (publisher, subscriber) = pair(SCHEMA, "parent, child");
    let mut downstream = subscriber.db();
    downstream.run("ALTER SUBSCRIPTION s SET (binary = true)");
    let plan = "idgen_widening_plan()";
    assert_eq!(statements(&mut downstream, plan), [""; 0]);
    let said = notes(&mut downstream, plan);
    let (_, way_on) = said.split_once("First run ").expect(&said);
    downstream.run(way_on.split('.').next().unwrap());
    follow_the_plan(&publisher, &subscriber, false);
    run(&mut publisher.db(), "idgen_widening_plan()");
    wait_for_changes(&subscriber, &publisher);
    downstream.run("ALTER SUBSCRIPTION s SET (binary = true)");
    publisher.db().run(WRITES);
    wait_for_changes(&subscriber, &publisher);
}

/// The subscriber's own plan cannot know that the column holds a key.
#[test]
fn the_notes_name_a_reference_that_has_no_foreign_key_on_the_subscriber() {
    let (publisher, subscriber) = pair(SCHEMA, "child");
    let (mut db, mut downstream) = (publisher.db(), subscriber.db());
    let plan = "idgen_migration_plan('{parent}')";
    let said = notes(&mut db, plan);
    let (_, named) = said.split_once("these are bigint: ").expect(&said);
    run(&mut downstream, "idgen_widening_plan()");
    for column in named.split('.').next().unwrap().split(", ") {
        downstream.run(&format!("ALTER TABLE child ALTER {column} TYPE bigint"));
    }
    run(&mut db, plan);
    db.run(WRITES).holds("max(parent_id) > 2^53 FROM child");
    wait_for_changes(&subscriber, &publisher);
    let rows = "SELECT n, parent_id FROM child ORDER BY 1";
    assert_eq!(downstream.text(rows), db.text(rows));
}

#[test]
fn a_published_table_with_no_key_is_left_to_the_offline_plan() {
    let schema =
        format!("{SCHEMA}; ALTER TABLE child DROP CONSTRAINT child_pkey, REPLICA IDENTITY FULL");
    let (publisher, subscriber) = pair(&schema, "parent, child");
    let online = "idgen_widening_plan('{parent}', true)";
    for server in [&publisher, &subscriber] {
        assert!(notes(&mut server.db(), online).contains("Use the offline plan"));
        assert_eq!(statements(&mut server.db(), online), [""; 0]);
    }
    follow_the_plan(&publisher, &subscriber, false);
}

#[test]
fn a_subscribed_table_that_would_be_made_anew_is_left_out() {
    let schema = format!(
        "{}; CREATE TABLE part PARTITION OF parent DEFAULT",
        SCHEMA.replace("secret text)", "secret text) PARTITION BY RANGE (id)")
    );
    let (_publisher, subscriber) = pair(&schema, "parent, child WITH (publish_via_partition_root)");
    let plan = "idgen_widening_plan('{parent}')";
    assert!(notes(&mut subscriber.db(), plan).contains("get no changes"));
    assert_eq!(statements(&mut subscriber.db(), plan), [""; 0]);
}

/// Runs an online plan up to its swap, after `reader` has taken a snapshot. The swap must wait.
fn assert_the_swap_waits(primary: &Server, mut reader: Db, has_reported: &str) {
    let mut db = primary.db();
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    wait_until("the snapshot to be known", || db.one(has_reported));
    let mut steps = statements(&mut db, "idgen_migration_plan(online => true)");
    let rest = steps.split_off(steps.iter().position(|s| s.contains("RENAME")).unwrap());
    for statement in steps {
        db.run(&statement);
    }
    std::thread::scope(|scope| {
        let mut reader = reader;
        scope.spawn(|| rest.iter().for_each(|statement| _ = db.run(statement)));
        primary.wait_for_waiter("PgSleep");
        reader.holds("count(id) = 3 FROM bare").run("COMMIT");
    });
    db.holds("count(id) = 3 AND pg_typeof(max(id)) = 'bigint'::regtype FROM bare");
}

const BARE: &str =
    "CREATE TABLE bare (id serial); INSERT INTO bare SELECT FROM generate_series(1, 3)";

#[test]
fn a_swap_waits_for_a_snapshot_from_before_the_backfill() {
    let primary = Server::shard(5);
    primary.db().run(BARE);
    assert_the_swap_waits(&primary, primary.db(), "SELECT true");
}

#[test]
fn the_offline_plan_waits_for_a_transaction_to_which_the_table_would_look_empty() {
    let server = Server::shard(5);
    let (mut db, mut reader, mut idle) = (server.db(), server.db(), server.db());
    db.run(BARE);
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    idle.run("BEGIN; SELECT 1");
    std::thread::scope(|scope| {
        let mut reader = reader;
        scope.spawn(|| run(&mut db, "idgen_migration_plan()"));
        server.wait_for_waiter("PgSleep");
        reader.holds("count(id) = 3 FROM bare").run("COMMIT");
    });
    idle.holds("count(id) = 3 AND pg_typeof(max(id)) = 'bigint'::regtype FROM bare");
}

#[test]
fn a_swap_waits_for_such_a_snapshot_on_a_standby() {
    let primary = Server::shard(5);
    primary.db().run(BARE);
    let standby = Server::builder()
        .set("hot_standby_feedback = on\nwal_receiver_status_interval = 1s")
        .copy_of(&primary, &["-R"]);
    let has_reported = "SELECT count(backend_xmin) = 1 FROM pg_stat_replication";
    assert_the_swap_waits(&primary, standby.db(), has_reported);
}

#[test]
fn readers_of_a_view_wait_for_the_offline_plan() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(SCHEMA)
        .run(ROWS)
        .run("CREATE VIEW family AS SELECT id, n FROM parent JOIN child ON parent_id = id");
    let mut steps = statements(&mut db, "idgen_migration_plan()");
    let rest = steps.split_off(
        steps
            .iter()
            .position(|s| s.starts_with("DROP VIEW"))
            .unwrap(),
    );
    for statement in steps {
        db.run(&statement);
    }
    let reader = in_background(server.db(), "SELECT count(*) FROM family");
    server.wait_for_waiter("relation");
    for statement in rest {
        db.run(&statement);
    }
    assert_eq!(reader.join().unwrap(), "");
}

mod slow {
    use super::*;

    #[test]
    fn a_column_list_and_a_row_filter_are_made_anew_with_no_change_lost() {
        for online in [true, false] {
            let (publisher, subscriber) = pair(SCHEMA, "parent (id, visits) WHERE (id > 5), child");
            publisher
                .db()
                .run("ALTER TABLE parent ALTER secret SET DEFAULT 'hidden'");
            follow_the_plan(&publisher, &subscriber, online);
            subscriber.db().holds("count(secret) = 0 FROM parent");
            publisher.db().holds(
                "rowfilter = '(id > 5)' FROM pg_publication_tables WHERE tablename = 'parent'",
            );
        }
    }
}
