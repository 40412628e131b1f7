//! `snowflake_settle`, in both editions.

use harness::{Db, Edition, Server, sleep_ms};

use crate::support::clock::clocked;
use crate::support::load::in_background;

const EVENT: &str = "CREATE TABLE event (id bigint PRIMARY KEY DEFAULT snowflake_next(), body text DEFAULT lower('A'))";
const ADD: &str = "INSERT INTO event DEFAULT VALUES RETURNING id";

fn settle(db: &mut Db, arguments: &str) -> i64 {
    db.one(&format!("CALL snowflake_settle({arguments})"))
}

#[test]
fn it_waits_for_each_kind_of_writer_and_for_nobody_else() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder().set("max_prepared_transactions = 2"));
        let (mut db, mut writer, mut other) = (server.owner(), server.owner(), server.owner());
        db.run(&format!(
            "{EVENT} PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF event FOR VALUES FROM (0) TO (MAXVALUE);
             CREATE TABLE late (LIKE event INCLUDING ALL); CREATE TABLE unrelated (id bigint DEFAULT snowflake_next());
             SET lock_timeout = '50ms'"
        ));
        // This waits out the lead that IDs have in a server's first second, and after its first routed ID.
        db.run("SELECT snowflake_next_for(0)");
        settle(db.run(ADD), "'event'");
        other.run("BEGIN; INSERT INTO unrelated DEFAULT VALUES; SELECT FROM event");
        let process = format!("process {}", writer.pid());
        for (table, write, end) in [
            ("'event'", ADD, "COMMIT"),
            ("'event'", "INSERT INTO part DEFAULT VALUES", "COMMIT"),
            ("'part'", ADD, "COMMIT"),
            (
                "'event'",
                "SAVEPOINT s; INSERT INTO event DEFAULT VALUES; RELEASE s",
                "COMMIT",
            ),
            (
                "'event'",
                "INSERT INTO event DEFAULT VALUES; PREPARE TRANSACTION 'p'",
                "COMMIT PREPARED 'p'",
            ),
            (
                "'event'",
                "ALTER TABLE event ATTACH PARTITION late FOR VALUES FROM (MINVALUE) TO (0)",
                "ROLLBACK",
            ),
        ] {
            writer.run("BEGIN").run(write);
            let refusal = db.fails(&format!("CALL snowflake_settle({table})"), "55P03");
            let named = if write.contains("PREPARE") {
                "pg_prepared_xacts"
            } else {
                &process
            };
            assert!(refusal.contains(named), "{refusal}");
            let below = std::thread::scope(|scope| {
                let reader = scope.spawn(|| settle(&mut server.owner(), table));
                server.wait_for_waiter("PgSleep");
                writer.run(end);
                reader.join().unwrap()
            });
            db.holds(&format!("max(id) < {below} FROM event"));
            assert!(db.id("snowflake_next_for(0)") >= below);
        }

        db.run("BEGIN; SELECT pg_advisory_xact_lock(1)");
        let stuck = in_background(
            server.owner(),
            &format!("{ADD}; SELECT pg_advisory_xact_lock(1)"),
        );
        server.wait_for_waiter("advisory");
        db.fails("CALL snowflake_settle('event')", "40P01");
        db.run("ROLLBACK");
        assert_eq!(stuck.join().unwrap(), "");

        writer.run("BEGIN").run(ADD);
        let waiting = in_background(server.owner(), "CALL snowflake_settle('event')");
        harness::wait_until("the cancel", || {
            db.run(
                "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
            );
            waiting.is_finished()
        });
        assert_eq!(waiting.join().unwrap(), "57014");
    }
}

#[test]
fn no_later_id_is_below_it_in_any_shard_after_a_clock_step_a_crash_or_a_failover() {
    const CUSTOM: &str = "epoch=2020-01-01, unit=10ms, time=35, shard=8, node=5, sequence=8";
    for edition in Edition::BOTH {
        let mut server = edition.start(clocked());
        let standby = clocked().clock("-60s").synchronous_standby_of(&server);
        let mut db = server.owner();
        // Shard 0 has issued nothing, and the rows were not made by these generators.
        let calls = [
            "snowflake_next_for(0)".into(),
            "snowflake_next_as('js53', 0)".into(),
            format!("snowflake_next_for(0, '{CUSTOM}')"),
        ];
        let mut fences = Vec::new();
        for (call, layout) in calls.iter().zip(["idgen", "js53", CUSTOM]) {
            db.run(&format!(
                "SET synchronous_commit = off; DROP TABLE IF EXISTS t; CREATE TABLE t (id bigint DEFAULT {call});
                 INSERT INTO t VALUES (snowflake_make(now(), 9, 0, '{layout}'))"
            ));
            fences.push(settle(&mut db, "'t'"));
            db.holds(&format!("id < {} FROM t", fences.last().unwrap()));
        }
        let assert_above = |server: &Server| {
            let mut db = server.db();
            db.run("SET idgen.max_clock_lead = -1; SET synchronous_commit = local");
            for (call, below) in calls.iter().zip(&fences) {
                assert!(db.id(call) >= *below, "{edition:?}: {call}");
            }
        };
        standby
            .db()
            .fails("CALL snowflake_settle('pg_class')", "25006");
        server.crash();
        standby.promote();
        standby.configure("synchronous_standby_names", "");
        assert_above(&standby);
        server.set_clock("-60s");
        server.start();
        server.configure("synchronous_standby_names", "");
        assert_above(&server);
    }
}

#[test]
fn it_does_not_go_back_with_the_clock_nor_push_a_generator_ahead() {
    for edition in Edition::BOTH {
        let server = edition.start(clocked());
        let (mut db, mut app) = (server.owner(), server.connect("postgres", "app"));
        db.run(EVENT).run(ADD);
        app.fails("CALL snowflake_settle('event')", "42501");
        db.run("GRANT SELECT (id) ON event TO app");
        let below = settle(&mut app, "'event'");
        server.set_clock("-60s");
        assert_eq!(settle(&mut server.owner(), "'event'"), below);
        assert!(
            db.run("SET idgen.max_clock_lead = -1")
                .id("snowflake_next_for(0)")
                >= below
        );
        server.set_clock("+10s");

        db.run("INSERT INTO event VALUES (9e18); RESET idgen.max_clock_lead");
        (0..50).for_each(|_| _ = settle(&mut app, "'event'"));
        db.holds("timestamp_of(snowflake_next()) < clock_timestamp() + interval '20 ms'");
    }
}

#[test]
fn an_idle_reader_writes_no_wal() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder().set("autovacuum = off"));
        let mut db = server.owner();
        db.run(EVENT).run(ADD);
        settle(&mut db, "'event'");
        let before = db.id("pg_current_xact_id()::text::bigint");
        for _ in 0..20 {
            settle(&mut db, "'event'");
            sleep_ms(3);
        }
        assert_eq!(db.id("pg_current_xact_id()::text::bigint"), before + 1);
    }
}

#[test]
fn it_finds_the_column_and_refuses_where_it_could_not_keep_its_promise() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.db();
        db.run(EVENT).run(
            "CREATE DOMAIN key AS bigint DEFAULT snowflake_next_as('js53');
             CREATE TABLE two (a key, b bigint DEFAULT snowflake_next()); CREATE TABLE plain (id bigint);
             CREATE TABLE counted (id bigserial); CREATE TABLE mixed (id bigint DEFAULT snowflake_next());
             CREATE TABLE child (id bigint DEFAULT snowflake_next_as('js53')) INHERITS (mixed);
             CREATE VIEW recent AS TABLE event;
             CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER far FOREIGN DATA WRAPPER nothing;
             CREATE TABLE spread (LIKE event INCLUDING DEFAULTS) PARTITION BY RANGE (id);
             CREATE FOREIGN TABLE remote PARTITION OF spread DEFAULT SERVER far;
             INSERT INTO two DEFAULT VALUES",
        );
        let below = settle(&mut db, "'two', 'a'");
        db.holds(&format!("a < {below} AND {below} < 2 ^ 53 FROM two"));
        assert!(
            settle(&mut db, "'plain', 'id', 'twitter'") <= db.id("snowflake_next_as('twitter')")
        );
        for (arguments, sqlstate) in [
            ("NULL", "42P01"),
            ("'two'", "22023"),
            ("'plain'", "22023"),
            ("'plain', 'id'", "22023"),
            ("'plain', 'id', 'nonsense'", "22023"),
            ("'event', layout => 'js53'", "22023"),
            ("'event', 'missing', 'idgen'", "22023"),
            ("'event', 'body', 'idgen'", "22023"),
            ("'counted', 'id', 'idgen'", "22023"),
            ("'mixed'", "22023"),
            ("'recent'", "55000"),
            ("'spread'", "55000"),
        ] {
            db.fails(&format!("CALL snowflake_settle({arguments})"), sqlstate);
        }
        for start in [
            "BEGIN ISOLATION LEVEL REPEATABLE READ",
            "BEGIN; DELETE FROM event",
        ] {
            db.run(start)
                .fails("CALL snowflake_settle('event')", "25000");
            db.run("ROLLBACK");
        }
        if edition == Edition::Native {
            db.run("CREATE SEQUENCE s; SELECT snowflake_register('s', 'twitter', 9);
                    ALTER TABLE plain ALTER id SET DEFAULT snowflake_nextval('s'); INSERT INTO plain DEFAULT VALUES");
            let below = settle(&mut db, "'plain'");
            db.holds(&format!(
                "id < {below} AND snowflake_nextval('s', 0) >= {below} FROM plain"
            ));
        }

        let publisher = Server::builder().set("wal_level = logical").start_empty();
        publisher.db().run(
            "CREATE TABLE event (id bigint PRIMARY KEY); CREATE PUBLICATION p FOR TABLE event",
        );
        db.run(&format!(
            "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres' PUBLICATION p",
            publisher.host()
        ));
        db.refuses("CALL snowflake_settle('event')", "is subscribed");
    }
}
