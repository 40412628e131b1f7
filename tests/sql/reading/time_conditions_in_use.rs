//! Statements of every shape give the same with the planner's rewrite of `timestamp_of` as without.

use harness::{Db, Server};

/// `opaque` is the C function of `timestamp_of`, under a name that the planner knows nothing of.
const SET_UP: &str = "
    CREATE FUNCTION opaque(bigint) RETURNS timestamptz LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
        AS '$libdir/idgen', 'idgen_timestamp_of_bigint';
    CREATE TABLE t (id bigint PRIMARY KEY, at timestamptz, n int);
    INSERT INTO t SELECT snowflake_min(at), at, n
    FROM generate_series(0, 99) AS n, LATERAL (SELECT timestamptz '2026-03-07 00:00Z' + n * interval '1 hour') AS a (at);
    CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM t WHERE n % 2 = 0;
    ANALYZE t";

fn with_table() -> (Server, Db) {
    let server = Server::shard(1);
    let mut db = server.db();
    db.run(SET_UP);
    (server, db)
}

/// `@` stands for each of the two functions, and `SOON` for a stable time amid the rows.
#[track_caller]
fn assert_same(db: &mut Db, statements: &str) {
    let [found, expected] = ["timestamp_of", "opaque"].map(|function| {
        let statements = statements
            .replace('@', function)
            .replace("SOON", "(now() + ('2026-03-09 00:00Z' - now()))");
        db.text(&format!("BEGIN; {statements}; ROLLBACK"))
    });
    assert!(!expected.is_empty(), "{statements}");
    assert_eq!(found, expected, "{statements}");
}

#[test]
fn statements_of_every_shape_give_the_same_rows() {
    let (_server, mut db) = with_table();
    for statements in [
        "MERGE INTO t USING t AS s ON t.n = s.n AND @(t.id) < SOON AND @(s.id) > '2026-03-08'
         WHEN MATCHED THEN UPDATE SET n = -1 WHEN NOT MATCHED THEN INSERT VALUES (s.id + 1, s.at, 7);
         SELECT count(*), sum(n) FROM t",
        "UPDATE t SET n = 0 FROM t AS s WHERE s.n = t.n + 1 AND @(s.id) <= SOON AND @(t.id) > date '2026-03-08';
         SELECT sum(n) FROM t",
        "UPDATE barred SET n = 0 WHERE @(id) < SOON; SELECT sum(n) FROM barred WHERE @(id) > '2026-03-08'",
        "SELECT sum(b.n) FROM t AS a, LATERAL (SELECT n FROM t WHERE @(id) > a.at ORDER BY id LIMIT 2) AS b",
        "SELECT sum(b.n) FROM t AS a LEFT JOIN LATERAL (SELECT n FROM t WHERE @(id) = a.at) AS b ON @(a.id) < SOON",
        "SELECT sum((SELECT max(id) - min(id) FROM t WHERE @(id) < a.at)) FROM t AS a",
        "SELECT min(id), max(id) FROM t WHERE @(id) BETWEEN SYMMETRIC SOON AND '2026-03-08'",
        "SELECT (SELECT count(*) FROM t WHERE @(id) < max(a.at)) FROM t AS a GROUP BY a.n / 10 ORDER BY 1",
        "WITH c AS MATERIALIZED (SELECT * FROM t WHERE @(id) < SOON), d AS (DELETE FROM t WHERE @(id) > '2026-03-08' RETURNING id)
         SELECT count(*) FROM c JOIN d USING (id) WHERE @(c.id) > '2026-03-08 12:00'",
        "WITH RECURSIVE r (at) AS (SELECT SOON UNION ALL SELECT (SELECT min(at) FROM t WHERE @(id) > r.at) FROM r WHERE at IS NOT NULL)
         SELECT count(*) FROM r",
        "SELECT id, count(*) FROM t GROUP BY id HAVING @(id) > SOON ORDER BY 1",
        "SELECT id, n, count(*) FROM t GROUP BY GROUPING SETS ((id), (id, n), ()) HAVING @(id) < SOON ORDER BY 1, 2",
        "SELECT count(*) FROM (TABLE t UNION ALL SELECT * FROM t WHERE n > 5 AND @(id) > '2026-03-08') AS u WHERE @(id) < SOON",
        "SELECT count(*) FROM t AS a JOIN t AS b USING (id) WHERE @(a.id) < SOON AND @(b.id) > '2026-03-08'",
        "SELECT count(*) FROM t AS a FULL JOIN t AS b USING (id) WHERE @(id) < SOON",
        "SELECT count(*) FROM t AS a LEFT JOIN t AS b ON a.id = b.id AND @(b.id) < SOON",
        "SELECT count(*) FROM t AS a LEFT JOIN (SELECT n, SOON AS soon FROM t WHERE n > 9) AS b USING (n) WHERE @(a.id) < coalesce(soon, a.at)",
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
         SET min_parallel_index_scan_size = 0; SET parallel_leader_participation = off;
         SELECT sum(n) FROM t WHERE @(id) < SOON::date",
        "DO $$ DECLARE since date; BEGIN FOR day IN 1..12 LOOP
             since := date '2026-03-01' + day; UPDATE t SET n = n + 1 WHERE @(id) < since;
         END LOOP; END $$; SELECT sum(n) FROM t",
        "DECLARE c CURSOR FOR SELECT n FROM t WHERE @(id) > SOON ORDER BY id FOR UPDATE; FETCH 2 FROM c;
         DELETE FROM t WHERE CURRENT OF c RETURNING n",
        "DECLARE c SCROLL CURSOR FOR SELECT n FROM t WHERE @(id) < SOON ORDER BY id; FETCH LAST FROM c; FETCH PRIOR FROM c",
        // One plan, in two zones. In the second, the clocks skip that time.
        "DEALLOCATE ALL; PREPARE q AS SELECT count(*) FROM t WHERE @(id) <= timestamp '2026-03-08 02:30'; EXECUTE q;
         SET timezone = 'America/New_York'; EXECUTE q",
        "SELECT count(*) FROM t WHERE @(id) < SOON; CREATE INDEX late ON t (n) WHERE @(id) > '2026-03-08 00:00Z';
         CLUSTER t USING t_pkey; REINDEX TABLE t; SELECT count(*) FROM t WHERE @(id) > '2026-03-09 00:00Z'",
    ] {
        assert_same(&mut db, statements);
    }
}

#[test]
fn a_time_that_may_differ_between_rows_is_left_alone() {
    let (_server, mut db) = with_table();
    db.run("CREATE SEQUENCE calls");
    for time in [
        "at",
        "clock_timestamp()",
        // The planner does not look into a subquery for volatile functions.
        "CASE WHEN now() IN (SELECT clock_timestamp() FROM t) THEN now() END",
    ] {
        let query = format!("SELECT FROM t WHERE timestamp_of(id) = {time}");
        let plan = db.text(&format!("EXPLAIN {query}"));
        assert!(!plan.contains("_idgen_"), "{plan}");
    }
    assert_same(
        &mut db,
        "SELECT setval('calls', 1, false);
         SELECT count(*) FROM t WHERE @(id) = timestamptz '2026-03-06 23:00Z' + nextval('calls') * interval '1 hour'",
    );
}

#[test]
fn a_condition_that_kept_other_numbers_from_the_function_still_does() {
    let (_server, mut db) = with_table();
    db.run("INSERT INTO t VALUES (-1, NULL, -1)");
    // PostgreSQL tests the cheapest condition first, and equal ones in their order.
    for condition in [
        "@(id) < '2026-03-09' AND id <> -1",
        "@(id) < SOON AND abs(n) <= n",
        "abs(n) <= n AND @(id) < '2026-03-09'",
    ] {
        assert_same(
            &mut db,
            &format!("SELECT count(*) FROM t WHERE {condition}"),
        );
    }
}

#[test]
fn what_is_built_on_a_function_of_the_users_that_wraps_it_is_still_used() {
    let (_server, mut db) = with_table();
    db.run(
        "CREATE FUNCTION made(bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE AS 'SELECT public.timestamp_of($1)';
         CREATE TABLE second AS TABLE t; CREATE INDEX ON second (n, made(id));
         CREATE TABLE partial AS TABLE t; CREATE INDEX of_late ON partial (n) WHERE made(id) >= '2026-03-08';
         CREATE TABLE on_time (LIKE t) PARTITION BY RANGE (made(id));
         CREATE TABLE early PARTITION OF on_time FOR VALUES FROM (MINVALUE) TO ('2026-03-08');
         CREATE TABLE late PARTITION OF on_time DEFAULT; SET enable_seqscan = off",
    );
    for (table, wanted) in [
        ("second", "Index Cond: ((n = 50) AND (timestamp_of(id) >="),
        ("partial", "of_late"),
        ("on_time", "late"),
    ] {
        let query = format!("SELECT * FROM {table} WHERE n = 50 AND made(id) >= '2026-03-09'");
        let plan = db.text(&format!("EXPLAIN {query}"));
        assert!(plan.contains(wanted) && !plan.contains("early"), "{plan}");
    }
}

#[test]
fn a_foreign_server_still_does_the_whole_of_a_statement_with_a_parameter() {
    let (server, mut db) = with_table();
    db.run(&format!(
        "CREATE EXTENSION postgres_fdw;
         CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{}', dbname 'postgres', extensions 'idgen');
         CREATE USER MAPPING FOR PUBLIC SERVER s;
         CREATE TABLE router (id bigint) PARTITION BY RANGE (id);
         CREATE FOREIGN TABLE far PARTITION OF router FOR VALUES FROM (0) TO (snowflake_min('2026-04-01'))
             SERVER s OPTIONS (table_name 't');
         CREATE TABLE near PARTITION OF router FOR VALUES FROM (snowflake_min('2026-04-01')) TO (MAXVALUE);
         SET plan_cache_mode = force_generic_plan",
        server.host()
    ));
    for (statement, wanted) in [
        ("SELECT count(*) FROM far", "Remote SQL: SELECT count(*)"),
        ("DELETE FROM far", "Foreign Delete"),
        ("DELETE FROM router", "Foreign Delete"),
    ] {
        let plan = db.text(&format!(
            "DEALLOCATE ALL; PREPARE q AS {statement} WHERE timestamp_of(id) < $1;
             EXPLAIN (VERBOSE) EXECUTE q('2026-03-08')"
        ));
        assert!(plan.contains(wanted), "{plan}");
    }
    for time in ["'2026-05-01'", "now() + ('2026-05-01' - now())"] {
        let query = format!("SELECT FROM router WHERE timestamp_of(id) > {time}");
        let plan = db.text(&format!("EXPLAIN {query}"));
        assert!(!plan.contains("Foreign Scan"), "{plan}");
    }
}

#[test]
fn it_works_after_the_extension_is_made_again_in_a_schema_that_the_reader_cannot_use() {
    let (_server, mut db) = with_table();
    db.holds("count(*) = 24 FROM t WHERE timestamp_of(id) < date '2026-03-08'");
    db.run(
        "DROP EXTENSION idgen; SELECT FROM t WHERE opaque(id) < now();
         CREATE SCHEMA hidden; CREATE EXTENSION idgen SCHEMA hidden;
         CREATE VIEW first_day AS SELECT * FROM t WHERE hidden.timestamp_of(id) < date '2026-03-08';
         CREATE ROLE app; GRANT SELECT ON first_day TO app; SET ROLE app; SET enable_seqscan = off",
    );
    db.holds("count(*) = 24 FROM first_day");
    let plan = db.text("EXPLAIN TABLE first_day");
    assert!(plan.contains("Index Cond"), "{plan}");
}
