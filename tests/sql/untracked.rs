//! `idgen_catch_up()` and `idgen_check()` pass over no default in silence.

use harness::{Db, Edition, Server};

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

/// Returns the objects that catching up fails for, and then runs the call in its hint.
#[track_caller]
pub fn unhandled(db: &mut Db, dry_run: bool) -> String {
    let report = db.refuses(&format!("SELECT idgen_catch_up({dry_run})"), "everything");
    let call = report.rsplit_once("then run ").unwrap().1;
    db.run(call.trim_end_matches('.'));
    let objects = call.split(['{', '}']).nth(1).unwrap();
    objects.replace("public.", "").replace(',', " ")
}

#[test]
fn catching_up_names_each_snowflake_default_that_it_cannot_follow() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.owner();
        db.run(SNOWFLAKES);
        assert_eq!(
            unhandled(&mut db, true),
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
                         varying bigint DEFAULT range_next(current_user), unregistered bigint DEFAULT snowflake_nextval('s'))",
    );
    assert_eq!(
        unhandled(&mut db, true),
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

#[test]
fn it_advances_what_it_can_before_it_fails_and_only_the_named_objects_are_handled() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.owner();
        db.run(
            "CREATE TABLE t (id bigint DEFAULT snowflake_next(), a text DEFAULT snowflake_next(), b text DEFAULT snowflake_next());
             INSERT INTO t VALUES (snowflake_make(now() + interval '1 min', 5, 0))",
        );
        let report = db.refuses(
            "SELECT idgen_catch_up(false, '{public.t.a}')",
            "public.t.b: its type is text",
        );
        assert!(
            !report.contains("public.t.a:") && report.contains("{public.t.a,public.t.b}"),
            "{report}"
        );
        db.fails("SELECT snowflake_next()", "58000");
        assert!(
            db.findings()
                .contains("error|snowflake_next()|the clock is")
        );
        db.run("BEGIN; SELECT idgen_catch_up(false, '{public.t.a, public.t.b}')")
            .refuses("SELECT idgen_catch_up()", "public.t.a");
        server
            .connect("postgres", "app")
            .fails("SELECT idgen_catch_up(true, '{}')", "42501");
    }
}

#[test]
fn a_counter_that_no_default_shows_is_named_and_one_that_a_role_may_not_use_stays() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run("SELECT range_create('c'), range_create('by_trigger'); CREATE ROLE tenant LOGIN; CREATE SCHEMA AUTHORIZATION tenant");
    server.connect("postgres", "tenant").run(
        "CREATE TABLE t (n bigint DEFAULT range_next('c')); INSERT INTO t VALUES (9999999999)",
    );
    db.run(
        "SELECT range_next('by_trigger'), range_create('both'); CREATE TABLE u (n bigint DEFAULT range_next('both'));
         CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.n := range_next('both'); RETURN NEW; END $$",
    );
    assert_eq!(unhandled(&mut db, false), "both by_trigger tenant.t.n");
    assert_eq!(db.id("range_next('c')"), 1);
}

#[test]
fn a_sequence_that_picks_the_shard_is_not_taken_for_the_generator() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(
        "CREATE SEQUENCE rr; CREATE SEQUENCE g; SELECT snowflake_register('g');
         CREATE TABLE t (a bigint DEFAULT snowflake_next_for(nextval('rr') % 256), b bigint DEFAULT snowflake_nextval('g', nextval('rr') % 4));
         INSERT INTO t DEFAULT VALUES; SELECT idgen_catch_up()",
    ).finds(&[]);
    let last = db.text("DELETE FROM t RETURNING greatest(a, b)");
    db.run("SELECT snowflake_revert('t', 'a'), snowflake_revert('t', 'b'); INSERT INTO t DEFAULT VALUES")
        .holds(&format!("least(a, b) > {last} FROM t"));
}

#[test]
fn the_check_finds_a_key_that_ignores_case_and_a_domains_overload_and_passes_a_hypertable() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        server.db().run("CREATE EXTENSION citext");
        server.owner().run(
            "CREATE TABLE events (id bigint DEFAULT snowflake_next());
             CREATE TABLE _hyper_1_1_chunk (CHECK (id < 1000)) INHERITS (events)",
        )
        .finds(&[])
        .run(
            "CREATE TABLE link (id citext PRIMARY KEY DEFAULT prefixed_id('link', snowflake_next()));
             CREATE DOMAIN tag_id AS bigint DEFAULT snowflake_next_as('js53');
             CREATE FUNCTION timestamp_of(id tag_id) RETURNS timestamptz RETURN timestamp_of(id, 'js53')",
        )
        .finds(&["error|public.link.id|its type or collation can ignore case", "warning|public.timestamp_of|another function"]);
    }
}
