//! Moving tables onto snowflakes, and shards and writes from one server to another.

use harness::{Server, assert_distinct, wait_until};

use crate::durability::assert_goes_on_above;
use crate::{clients, clocked, under_load};

#[test]
fn a_logical_shard_moves_to_a_server_whose_clock_is_behind() {
    let (old, new) = (clocked().start(), clocked().clock("-60s").start());
    let register = "SELECT snowflake_register('shard7.ids', 'instagram', 7)";
    let mut db = old.db();
    db.run("CREATE SCHEMA shard7; CREATE SEQUENCE shard7.ids")
        .run(register);
    db.run(
        "CREATE TABLE shard7.photo (id bigint PRIMARY KEY DEFAULT snowflake_nextval('shard7.ids'))",
    );
    db.run("INSERT INTO shard7.photo SELECT FROM generate_series(1, 5000)");
    let last = db.id("snowflake_nextval('shard7.ids')");

    new.psql("postgres", &old.dump("postgres", &["-n", "shard7"]));
    assert_goes_on_above(&new, "snowflake_nextval('shard7.ids')", last);
    new.db()
        .holds("layout = 'instagram' AND shard_id = 7 FROM idgen_status");
}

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

#[test]
fn a_table_is_adopted_and_reverted_under_concurrent_inserts() {
    for (column, layout) in [
        ("bigserial", "NULL"),
        ("bigint GENERATED ALWAYS AS IDENTITY", "'twitter'"),
    ] {
        let server = Server::shard(5);
        let mut db = server.db();
        db.run(&format!("CREATE TABLE t (id {column} PRIMARY KEY, at bigserial); CREATE TABLE failure (what text)"));
        db.run(
            "CREATE FUNCTION add() RETURNS bigint LANGUAGE plpgsql AS $$
             DECLARE added bigint;
             BEGIN INSERT INTO t DEFAULT VALUES RETURNING id INTO added; RETURN added;
             EXCEPTION WHEN OTHERS THEN INSERT INTO failure VALUES (SQLERRM); RETURN 0; END $$",
        );
        let ids = under_load(clients(&[&server]), "add()", || {
            for step in [
                &format!("snowflake_adopt('t', 'id', {layout})"),
                "snowflake_revert('t', 'id')",
                "1",
            ] {
                let rows = db.id("count(*) FROM t");
                wait_until("more inserts", || db.id("count(*) FROM t") > rows + 1000);
                db.run(&format!("SELECT {step}"));
            }
        });
        assert_eq!(db.text("TABLE failure"), "");
        assert!(ids.iter().any(|id| *id < 1 << 32) && ids.iter().any(|id| *id > 1 << 32));
        assert_distinct(ids);
    }
}

#[test]
fn adopted_tables_dump_and_restore() {
    let old = Server::shard(5);
    old.db().run(
        r#"CREATE TABLE a (id bigserial); CREATE TABLE "B b" ("I d" bigint GENERATED ALWAYS AS IDENTITY);
           CREATE TABLE c (id bigint DEFAULT nextval('a_id_seq'));
           CREATE TABLE p (id bigserial) PARTITION BY HASH (id); CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 1, REMAINDER 0);
           SELECT snowflake_adopt('a', 'id'), snowflake_adopt('"B b"', 'I d', 'js53'), snowflake_adopt('p', 'id', 'twitter')"#,
    );
    let mut new = Server::builder().set("idgen.shard_id = 6").init();
    new.start();
    new.psql("postgres", &old.dump("postgres", &[]));
    let shards = [
        ("a", "shard_id_of(id)"),
        ("\"B b\"", "shard_id_of(\"I d\", 'js53')"),
        ("p0", "shard_id_of(id, 'twitter')"),
        ("c", "id"),
    ]
    .map(|(table, result)| {
        new.db().text(&format!(
            "INSERT INTO {table} DEFAULT VALUES RETURNING {result}"
        ))
    });
    assert_eq!(shards, ["6", "6", "6", "1"]);
}

#[test]
fn ticket_servers_outlive_a_crash_and_make_room_for_a_third() {
    let mut servers = [0; 3].map(|_| Server::builder().start());
    let take = |server: &Server, count: usize| server.db().ids("nextval('ticket')", count);
    for (n, server) in servers.iter().enumerate() {
        server.db().run("CREATE SEQUENCE ticket").run(&format!(
            "SELECT interleave_sequence('ticket', {}, 2) WHERE {n} < 2",
            n + 1
        ));
    }
    let (odd, even) = (take(&servers[0], 100), take(&servers[1], 30));
    assert!(odd.iter().all(|id| id % 2 == 1) && even.iter().all(|id| id % 2 == 0));
    servers[1].crash();
    let mut ids = [odd, even, take(&servers[0], 500)].concat();
    servers[1].start();
    ids.extend(take(&servers[1], 30));

    // Each moves above a mark that none of them reaches before all have moved.
    for n in 0..3 {
        servers[n].db().run(&format!(
            "SELECT interleave_sequence('ticket', {}, 3, above => 10000)",
            n + 1
        ));
        ids.extend(
            servers[..2.max(n + 1)]
                .iter()
                .flat_map(|server| take(server, 300)),
        );
    }
    assert_distinct(ids);
}
