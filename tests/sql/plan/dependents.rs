//! What uses a key without a foreign key: stored rows, compiled functions, views and publications.

use harness::Db;

use crate::support::plans::{advice, assert_says, run_plan, server, start_over, statements};

const TABLE: &str = "CREATE TABLE t (id serial PRIMARY KEY, n int); INSERT INTO t (n) VALUES (70);";
const OFFLINE: &str = "online => false";
const ONLINE: &str = "online => true";

#[track_caller]
fn assert_left_out(db: &mut Db, mode: &str, cause: &str) {
    assert_says(&advice(db, mode), cause);
    assert_eq!(statements(db, mode), [""; 0]);
}

#[test]
fn a_key_is_left_out_while_another_table_stores_its_whole_rows() {
    let server = server();
    let mut db = server.db();
    for holder in [
        "CREATE TABLE history AS SELECT t AS old_row FROM t",
        "CREATE DOMAIN d AS t; CREATE TYPE change AS (rows d[]); CREATE TABLE history (c change)",
    ] {
        start_over(&mut db, &format!("{TABLE} {holder}"));
        for mode in [OFFLINE, ONLINE] {
            assert_left_out(&mut db, mode, "has the type of s.t");
        }
    }
}

#[test]
fn a_connection_that_has_run_a_function_can_run_it_after_the_plan() {
    let server = server();
    let (mut db, mut application) = (server.db(), server.db());
    for mode in [OFFLINE, ONLINE] {
        start_over(
            &mut db,
            &format!(
                "{TABLE} CREATE TABLE log (x bigint); CREATE VIEW v AS TABLE t;
                 CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql SET work_mem = '5MB'
                     AS 'BEGIN INSERT INTO s.log VALUES (NEW.id); RETURN NEW; END';
                 CREATE TRIGGER note AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION note();
                 CREATE PROCEDURE add() LANGUAGE plpgsql AS 'DECLARE x s.t.id%TYPE;
                     BEGIN INSERT INTO s.t DEFAULT VALUES RETURNING id INTO x; END';
                 CREATE FUNCTION newest() RETURNS bigint LANGUAGE plpgsql AS 'DECLARE r record;
                     BEGIN SELECT * INTO r FROM s.v ORDER BY id DESC; RETURN r.id; END';
                 CREATE FUNCTION key_of(r t) RETURNS bigint LANGUAGE plpgsql
                     AS 'BEGIN RETURN r.id; END'"
            ),
        );
        let work = "CALL s.add(); SELECT s.newest(), s.key_of(t) FROM s.t";
        application.run(work);
        run_plan(&mut db, mode);
        application
            .run(work)
            .holds("max(x) = s.newest() AND max(x) > 2^53 FROM s.log")
            .holds("proconfig = '{work_mem=5MB}' FROM pg_proc WHERE oid = 's.note'::regproc");
    }
}

#[test]
fn what_takes_columns_by_position_is_not_made_anew_over_columns_that_have_moved() {
    let server = server();
    let mut db = server.db();
    let rows = "CREATE FUNCTION rows() RETURNS SETOF t LANGUAGE sql";
    for user in [
        format!("{rows} AS 'TABLE s.t'; CREATE VIEW v AS SELECT id, n FROM rows()"),
        format!("{rows} BEGIN ATOMIC SELECT * FROM t; END"),
        "CREATE VIEW v AS SELECT id, n FROM json_populate_record(NULL::t, '{}')".into(),
        "CREATE VIEW v AS SELECT id, (ROW(1, 2)::t).n FROM t".into(),
        "CREATE VIEW v AS SELECT a FROM (t CROSS JOIN (SELECT) AS u) AS j (a, b)".into(),
        r#"CREATE FUNCTION f() RETURNS bigint RETURN (SELECT max("}") FROM t AS x ("}"))"#.into(),
        "CREATE POLICY p ON t USING (n IN (SELECT a FROM t AS x (a)))".into(),
        "CREATE RULE r AS ON DELETE TO t DO ALSO SELECT a FROM t AS x (a)".into(),
    ] {
        start_over(&mut db, &format!("{TABLE} {user}"));
        assert_left_out(&mut db, ONLINE, "by their position");
        // Offline, the key keeps its place.
        run_plan(&mut db, OFFLINE);
        db.holds("pg_typeof(id) = 'bigint'::regtype FROM t");
    }
    start_over(
        &mut db,
        &format!(
            "{TABLE} ALTER TABLE t ADD g int GENERATED ALWAYS AS (id % 7) STORED, ADD last int;
             {rows} AS 'TABLE s.t'; CREATE VIEW v AS SELECT g, last FROM rows()"
        ),
    );
    assert_left_out(&mut db, OFFLINE, "by their position");
}

#[test]
fn an_online_plan_is_not_misled_by_columns_that_are_named_like_its_own_words() {
    let server = server();
    let mut db = server.db();
    start_over(
        &mut db,
        &format!(
            "{TABLE} CREATE TABLE c (zone int REFERENCES t, deadline timestamptz, attempt int);
             CREATE INDEX i ON c (zone) WHERE deadline > '2020-01-01';
             CREATE MATERIALIZED VIEW m AS TABLE c WITH NO DATA;
             INSERT INTO c VALUES (1, now(), 7)"
        ),
    );
    let index = db.text("SELECT pg_get_indexdef('i'::regclass)");
    run_plan(&mut db, ONLINE);
    assert_eq!(db.text("SELECT pg_get_indexdef('i'::regclass)"), index);
    db.run("REFRESH MATERIALIZED VIEW m")
        .holds("pg_typeof(zone) = 'bigint'::regtype AND attempt = 7 FROM m");
}

#[test]
fn a_partitioned_table_with_no_partitions_keeps_its_foreign_key_online() {
    const KEYS: &str = "SELECT conrelid::regclass::text, conname, convalidated, conparentid <> 0
                        FROM pg_constraint WHERE confrelid = 't'::regclass ORDER BY 1";
    let server = server();
    let mut db = server.db();
    let empty = "CREATE TABLE empty PARTITION OF p FOR VALUES IN (1) PARTITION BY LIST (day);";
    let leaf = "CREATE TABLE leaf PARTITION OF p DEFAULT;";
    for partitions in ["", empty, &format!("{empty} {leaf}")] {
        start_over(
            &mut db,
            &format!(
                "{TABLE} CREATE TABLE p (t_id int REFERENCES t, day int) PARTITION BY LIST (day);
                 {partitions}"
            ),
        );
        let before = db.text(KEYS);
        run_plan(&mut db, ONLINE);
        assert_eq!(db.text(KEYS), before);
        db.holds("pg_typeof((NULL::p).t_id) = 'bigint'::regtype");
    }
}

#[test]
fn a_published_table_that_cannot_be_updated_is_named_before_the_backfill() {
    let server = server();
    let mut db = server.db();
    start_over(
        &mut db,
        &format!(
            "{TABLE} CREATE TABLE c (t_id int REFERENCES t); INSERT INTO c VALUES (1);
             CREATE PUBLICATION feed FOR ALL TABLES"
        ),
    );
    assert_left_out(&mut db, ONLINE, "Use the offline plan");
    run_plan(&mut db, "");
    db.holds("pg_typeof(t_id) = 'bigint'::regtype FROM c");
}

#[test]
fn a_plan_names_the_functions_and_triggers_that_it_cannot_see_to() {
    let server = server();
    server.db().run(
        "CREATE FUNCTION theirs() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
    );
    let mut db = server.connect("postgres", "owner");
    db.run(TABLE).run(
        "ALTER TABLE t ADD g int GENERATED ALWAYS AS (n + 1) STORED;
         CREATE TRIGGER on_g AFTER UPDATE OF g ON t FOR EACH ROW EXECUTE FUNCTION theirs();
         CREATE TRIGGER on_n AFTER UPDATE OF n ON t FOR EACH ROW EXECUTE FUNCTION theirs();
         CREATE FUNCTION listed() RETURNS SETOF t LANGUAGE sql AS 'SELECT * FROM t'",
    );
    let said = db.text("SELECT note FROM idgen_migration_plan(online => true)");
    for words in [
        "public.theirs() has another owner",
        "disables trigger on_g",
        "public.listed() returns rows of a table",
    ] {
        assert_says(&said, words);
    }
    assert!(!said.contains("on_n"), "{said}");
    run_plan(&mut db, ONLINE);
}

#[test]
fn a_cascade_that_came_before_a_check_still_does() {
    let server = server();
    let mut db = server.db();
    for arguments in [OFFLINE, ONLINE] {
        start_over(
            &mut db,
            "CREATE TABLE t (id serial PRIMARY KEY);
             CREATE TABLE z (id int PRIMARY KEY, sender int REFERENCES t ON DELETE CASCADE, editor int REFERENCES t);
             CREATE TABLE a (t_id int REFERENCES t);
             CREATE FUNCTION clear() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM a; RETURN OLD; END';
             CREATE TRIGGER clear BEFORE DELETE ON z FOR EACH ROW EXECUTE FUNCTION clear();
             INSERT INTO t DEFAULT VALUES; INSERT INTO z VALUES (1, 1, 1); INSERT INTO a VALUES (1)",
        );
        run_plan(&mut db, arguments);
        db.run("DELETE FROM t").holds("count(*) = 0 FROM z");
    }
}
