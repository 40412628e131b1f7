//! Monitoring answers during any DDL, and runs nothing that the DDL puts in its way.

use harness::{Edition, Server};

use crate::support::bulk::without_fsync;
use crate::support::load::in_background;
use crate::support::monitoring::{MONITORING, OBJECTS};

#[test]
fn monitoring_answers_while_everything_that_it_looks_at_comes_and_goes() {
    let server = without_fsync(Server::builder().set("idgen.shard_id = 5")).start();
    let changes = [
        OBJECTS,
        "ALTER TABLE @.t RENAME b TO renamed; ALTER TABLE @.t DROP e; ALTER SEQUENCE @.s RESTART",
        "DROP DOMAIN @.narrow CASCADE; DROP COLLATION @.order CASCADE; DROP TYPE @.mood CASCADE",
        "SELECT range_drop('@'); DROP SCHEMA @ CASCADE",
        OBJECTS,
        "SELECT range_drop('@'); DROP SCHEMA @ CASCADE",
    ];
    std::thread::scope(|scope| {
        let changers = ["one", "two"].map(|schema| {
            let mut db = server.db();
            scope.spawn(move || {
                for change in changes.repeat(25) {
                    db.run(&change.replace('@', schema));
                }
            })
        });
        let mut db = server.db();
        for isolation in ["READ COMMITTED", "REPEATABLE READ"].iter().cycle() {
            db.run(&format!(
                "BEGIN ISOLATION LEVEL {isolation}; {MONITORING}; COMMIT"
            ));
            if changers.iter().all(|changer| changer.is_finished()) {
                break;
            }
        }
    });
}

#[test]
fn monitoring_answers_from_a_snapshot_whose_objects_are_gone_and_waits_for_no_lock() {
    let server = Server::shard(5);
    let (mut db, mut changer) = (server.db(), server.db());
    changer.run(&OBJECTS.replace('@', "s"));
    db.run("SET statement_timeout = '30s'; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    changer.run("BEGIN; SELECT range_drop('s'); DROP SCHEMA s CASCADE");
    server
        .db()
        .run("SET statement_timeout = '30s'")
        .run(MONITORING);
    changer.run("COMMIT");
    db.run(MONITORING);
}

#[test]
fn a_view_that_takes_a_name_while_monitoring_waits_for_it_is_not_read() {
    // The check waits for a tenth of a second only, so the commit must come from inside the server.
    const COMMIT_ONCE_AWAITED: &str = "DO $$ BEGIN
        WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP
            ASSERT clock_timestamp() < now() + interval '1 min';
            PERFORM pg_sleep(0.001);
        END LOOP;
        END $$; COMMIT";
    for edition in [Edition::Native, Edition::Portable] {
        let server = edition.start(Server::builder());
        let mut db = server.db();
        db.run("CREATE ROLE tenant LOGIN; CREATE SCHEMA AUTHORIZATION tenant");
        for (name, call) in [
            ("t_n_seq", "idgen_check()"),
            ("t", "idgen_catch_up(true, '{tenant.t.id}')"),
        ] {
            let mut tenant = server.connect("postgres", "tenant");
            tenant.run(
                "GRANT USAGE ON SCHEMA tenant TO PUBLIC; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC;
                 CREATE TABLE t (id bigint DEFAULT snowflake_next(), n serial);
                 CREATE FUNCTION tell() RETURNS bigint LANGUAGE plpgsql
                     AS $$ BEGIN RAISE WARNING 'run as %', current_user; RETURN 1; END $$",
            );
            tenant.run(&format!(
                "BEGIN; ALTER TABLE {name} RENAME TO aside;
                 CREATE VIEW {name} AS SELECT tell() AS id, tell() AS last_value"
            ));
            let commit = in_background(tenant, COMMIT_ONCE_AWAITED);
            while !commit.is_finished() {
                db.run(&format!("SELECT {call}"));
            }
            assert_eq!(commit.join().unwrap(), "");
            let notices = db.notices();
            assert!(!notices.contains("run as"), "{edition:?} {call}: {notices}");
            db.run("DROP SCHEMA tenant CASCADE; CREATE SCHEMA AUTHORIZATION tenant");
        }
    }
}

#[test]
fn the_check_keeps_no_lock_on_the_tables_and_sequences_that_it_has_read() {
    let server = Server::shard(5);
    server.db().run(
        "CREATE SEQUENCE s; SELECT snowflake_register('s');
         CREATE TABLE t (id bigint DEFAULT snowflake_nextval('s'), n serial);
         INSERT INTO t VALUES (snowflake_min(now() + interval '1 hour'))",
    );
    let held = server.db().run("BEGIN; SELECT idgen_check()").text(
        "SELECT relation::regclass FROM pg_locks
         WHERE pid = pg_backend_pid() AND relation IN ('s'::regclass, 't'::regclass, 't_n_seq'::regclass)",
    );
    assert_eq!(held, "");
}
