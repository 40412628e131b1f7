//! Writes move from a publisher to its subscriber.

use harness::{Server, assert_distinct, output, wait_until};

use crate::support::clock::{assert_goes_on_above, clocked};
use crate::support::load::under_load;
use crate::support::replication::{MARK, SCHEMA, logical, subscribe, wait_for_changes};

#[test]
fn writes_move_over_after_logical_replication_and_an_advance() {
    let table = "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next())";
    // Both clocks stand still at one time, so without the advance both would make the same IDs.
    let still = || {
        clocked()
            .clock("2030-01-01 00:00:00")
            .set("wal_level = logical")
            .start()
    };
    let (old, mut new) = (still(), still());
    old.db().run(table).run(
        "INSERT INTO t SELECT FROM generate_series(1, 5000); CREATE PUBLICATION p FOR TABLE t",
    );
    [&old, &new]
        .iter()
        .for_each(|server| server.set_clock("+0"));
    new.db().run(table).run(&format!(
        "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres' PUBLICATION p",
        old.host()
    ));
    wait_until("the rows to arrive", || {
        new.db().id("count(*) FROM t") == 5000
    });
    new.db().run("DROP SUBSCRIPTION s");

    new.set_clock("2030-01-01 00:00:00");
    new.db().fails("INSERT INTO t DEFAULT VALUES", "23505");
    new.db()
        .run("SELECT snowflake_advance(max(id)) FROM t")
        .run("INSERT INTO t SELECT FROM generate_series(1, 5000)");
    let far = new.db().id("snowflake_min('2031-01-01')");
    let mut db = new.db();
    assert!(
        db.run(&format!(
            "SELECT snowflake_advance({far}), snowflake_advance(1)"
        ))
        .notices()
        .contains("ahead of the clock")
    );
    new.crash();
    new.start();
    assert_goes_on_above(&new, "snowflake_next()", far);
}

mod fixed_versions_slow {
    use super::*;

    /// The steps of docs/clusters.md, with the new server's clock two seconds behind.
    #[test]
    fn a_blue_green_upgrade_from_15_to_18_under_writes_repeats_nothing() {
        let blue = logical(clocked().major(15)).start();
        blue.db().run(SCHEMA).run(MARK).run(
            "CREATE FUNCTION add() RETURNS bigint BEGIN ATOMIC INSERT INTO t DEFAULT VALUES RETURNING id; END",
        );
        let mut green = Server::builder().major(18).clock("-2s").init();
        green.start();
        let mut ids = under_load(vec![blue.db()], "add()", || {
            wait_until("some rows", || blue.db().id("count(*) FROM t") > 500);
            green.psql("postgres", &blue.dump("postgres", &["--schema-only"]));
            green.db().run("SELECT idgen_set_shard(5)");
            subscribe(&green, &blue, "copy_data = true");
        });
        wait_for_changes(&green, &blue);
        let mut db = green.db();
        db.run("DROP SUBSCRIPTION s");

        // However long that took, the last rows are still ahead of the clock.
        green.set_clock(&db.text(
            "SELECT to_char(timestamp_of(max(id)) - interval '1 s', 'YYYY-MM-DD HH24:MI:SS') FROM t",
        ));
        db.finds(&[
            "error|public.t.id|it holds",
            "error|public.t.js|it holds",
            "error|public.t.n|it holds",
            "error|public.t.named|it holds",
        ]);
        assert_eq!(
            db.text("SELECT object FROM idgen_catch_up() ORDER BY 1"),
            "c\npublic.g\nsnowflake_next()\nsnowflake_next_as('js53')"
        );
        db.run("SET idgen.max_clock_lead = '5s'").finds(&[]);
        let first = db.id("add()");
        assert!(ids.iter().all(|id| *id < first));
        ids.extend(db.ids("add()", 2000));
        assert_distinct(ids);
    }

    #[test]
    fn a_standby_that_pg_createsubscriber_converts_goes_on_and_is_caught_up() {
        let primary = logical(Server::builder().major(18))
            .set("idgen.shard_id = 5")
            .start();
        primary
            .db()
            .run(SCHEMA)
            .run(MARK)
            .run("INSERT INTO t DEFAULT VALUES");
        let mut subscriber = Server::builder().major(18).copy_of(&primary, &["-R"]);
        subscriber.stop();
        let source = format!("host={} user=postgres", primary.host());
        let mut convert = subscriber.command("pg_createsubscriber");
        output(
            convert
                .args([
                    "-d",
                    "postgres",
                    "-P",
                    &source,
                    "-s",
                    subscriber.host(),
                    "-D",
                ])
                .arg(subscriber.data()),
        );
        subscriber.start();

        primary
            .db()
            .run("SELECT range_create('new'); INSERT INTO t SELECT FROM generate_series(1, 500)");
        wait_for_changes(&subscriber, &primary);
        let mut db = subscriber.db();
        assert!(db.findings().contains("error|public.t.n|it holds 501"));
        db.run("SELECT idgen_catch_up()")
            .finds(&[])
            .run("INSERT INTO t DEFAULT VALUES");
    }
}
