//! `idgen_catch_up()` and `idgen_check()` pass over no default in silence.

use harness::{Edition, Server};

const SNOWFLAKES: &str = "
    CREATE FUNCTION inner_id() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN SNOWFLAKE_NEXT (); END';
    CREATE FUNCTION outer_id() RETURNS bigint RETURN inner_id();
    CREATE DOMAIN wrapped_id AS bigint DEFAULT outer_id();
    CREATE TABLE t (
        plain bigint DEFAULT snowflake_next(), random text DEFAULT nanoid(),
        part text DEFAULT base62_encode(snowflake_next()), as_text text DEFAULT snowflake_next(),
        varying bigint DEFAULT snowflake_next_as(current_setting('app.layout')),
        failing bigint DEFAULT snowflake_next_as('nope'),
        wrapped bigint DEFAULT outer_id(), by_domain wrapped_id);
    CREATE VIEW v AS SELECT plain FROM t; ALTER VIEW v ALTER plain SET DEFAULT snowflake_next()";

fn named_columns(notices: &str) -> Vec<&str> {
    let lines = notices
        .lines()
        .filter(|line| line.contains("was not caught up"));
    lines
        .map(|line| line.split("column public.").nth(1).unwrap())
        .map(|rest| rest.split(' ').next().unwrap())
        .collect()
}

#[test]
fn catching_up_names_each_snowflake_default_that_it_cannot_follow() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.owner();
        db.run(SNOWFLAKES)
            .run("SELECT idgen_catch_up(dry_run => true)");
        assert_eq!(
            named_columns(&db.notices()).join(" "),
            "t.as_text t.by_domain t.failing t.part t.varying t.wrapped v.plain"
        );
        let findings = db.run("SELECT idgen_set_shard(NULL)").findings();
        assert!(
            findings.contains("t.wrapped|its default calls snowflake_next() through outer_id()")
        );
    }
}

#[test]
fn catching_up_names_each_counter_default_that_it_cannot_follow() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(
        "SELECT range_create('c'); CREATE SEQUENCE s;
         CREATE FOREIGN DATA WRAPPER w; CREATE SERVER elsewhere FOREIGN DATA WRAPPER w;
         CREATE FOREIGN TABLE f (n bigint DEFAULT range_next('c')) SERVER elsewhere;
         CREATE TABLE t (code text DEFAULT base62_encode(range_next('c')), n bigint DEFAULT range_next('c'),
                         varying bigint DEFAULT range_next(current_user), unregistered bigint DEFAULT snowflake_nextval('s'));
         SELECT idgen_catch_up()",
    );
    assert_eq!(
        named_columns(&db.notices()).join(" "),
        "f.n t.code t.unregistered t.varying"
    );
}

#[test]
fn a_default_that_only_a_partition_has_is_checked_and_caught_up_with() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder().clock("2030-01-01 00:00:00"));
        let mut db = server.owner();
        db.run(
            "CREATE TABLE t (k int, id bigint DEFAULT snowflake_next()) PARTITION BY LIST (k);
             CREATE TABLE same PARTITION OF t FOR VALUES IN (1);
             CREATE TABLE own PARTITION OF t (id DEFAULT snowflake_next_as('js53')) FOR VALUES IN (2);
             INSERT INTO t VALUES (2, snowflake_make(now() + '500 ms', 5, 0, 'js53'))",
        )
        .finds(&["error|public.own.id|it holds"])
        .follow_hints()
        .holds("snowflake_next_as('js53') > max(id) FROM own");
    }
}
