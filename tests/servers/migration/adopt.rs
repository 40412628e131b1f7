//! Moving a column onto snowflakes, and back.

use harness::{Edition, Server, assert_distinct, wait_until};

use crate::support::load::{clients, under_load};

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
fn a_revert_starts_above_deleted_ids_or_refuses_if_it_cannot_tell_their_generator() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.owner();
        db.run("CREATE TABLE t (id bigint); SET app.layout = 'twitter'");
        let set_default = |call: &str| format!("ALTER TABLE t ALTER id SET DEFAULT {call}");
        let insert = "INSERT INTO t DEFAULT VALUES RETURNING id";

        for call in [
            "snowflake_next_as(current_setting('app.layout'))",
            "snowflake_next_for(3, current_setting('app.layout'))",
        ] {
            db.run(&set_default(call));
            let report = db.fails("SELECT snowflake_revert('t', 'id')", "55000");
            assert!(report.contains("does not name its generator"), "{report}");
        }
        for call in [
            "snowflake_next(3)",
            "snowflake_next_as('twitter')",
            "snowflake_next_as(layout => 'discord'::varchar)",
            "snowflake_next_for(3)",
            "snowflake_next_for(3, 'routed, epoch=2020-01-01')",
        ] {
            let deleted: i64 = db.run(&set_default(call)).one(insert);
            db.run("DELETE FROM t; SELECT snowflake_revert('t', 'id')");
            assert!(db.one::<i64>(insert) > deleted, "{call}");
            db.run("DELETE FROM t");
        }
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
