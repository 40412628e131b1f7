//! Comparisons on `timestamp_of(id)`, which the planner turns into bounds on the ID.

use harness::{Db, Server};
use rand::prelude::*;

/// A row for each hour of the first quarter of 2026: in one table, and in a partition for each month.
const TABLES: &str = "
    CREATE TABLE t (id bigint PRIMARY KEY, js53 bigint UNIQUE);
    INSERT INTO t SELECT snowflake_min(at), snowflake_min(at, 'js53')
    FROM generate_series(timestamptz '2026-01-01', '2026-03-31 23:00', '1 hour') AS at;
    CREATE TABLE by_month (id bigint) PARTITION BY RANGE (id);
    CREATE TABLE jan PARTITION OF by_month FOR VALUES FROM (snowflake_min('2026-01-01')) TO (snowflake_min('2026-02-01'));
    CREATE TABLE feb PARTITION OF by_month FOR VALUES FROM (snowflake_min('2026-02-01')) TO (snowflake_min('2026-03-01'));
    CREATE TABLE mar PARTITION OF by_month FOR VALUES FROM (snowflake_min('2026-03-01')) TO (snowflake_min('2026-04-01'));
    INSERT INTO by_month SELECT id FROM t; ANALYZE";
const FEBRUARY: &str = "timestamp_of(id) >= '2026-02-01' AND timestamp_of(id) < '2026-03-01'";

fn with_tables() -> Server {
    let server = Server::shard(1);
    server.db().run(TABLES);
    server
}

fn plan(db: &mut Db, statement: &str) -> String {
    db.text(&format!("EXPLAIN {statement}"))
}

fn months(plan: &str) -> Vec<&'static str> {
    let all = ["jan", "feb", "mar"].into_iter();
    all.filter(|month| plan.contains(&format!(" on {month} ")))
        .collect()
}

#[test]
fn each_form_uses_the_key_in_the_first_query_of_a_connection() {
    let server = with_tables();
    for condition in [
        "timestamp_of(id) < '2026-01-02'",
        "timestamp_of(id) <= '2026-01-02'",
        "timestamp_of(id) = '2026-01-02'",
        "timestamp_of(id) >= '2026-03-31'",
        "'2026-03-31' < timestamp_of(id)",
        "timestamp_of(id) BETWEEN '2026-01-02' AND '2026-01-03'",
        "timestamp_of(id) < now() - interval '100 years'",
        "timestamp_of(id) >= date '2026-03-31'",
        "timestamp_of(id) = localtimestamp",
        "timestamp_of(id) = (SELECT now())",
        "timestamp_of(js53, 'js53') > '2026-03-31'",
    ] {
        for statement in ["SELECT * FROM t", "DELETE FROM t"] {
            let plan = plan(&mut server.db(), &format!("{statement} WHERE {condition}"));
            assert!(plan.contains("Index Cond"), "{condition}\n{plan}");
        }
    }
}

#[test]
fn partitions_are_pruned_exactly_and_rows_are_estimated_as_for_bounds_on_the_id() {
    let server = with_tables();
    let mut db = server.db();
    let found = plan(&mut db, &format!("SELECT FROM by_month WHERE {FEBRUARY}"));
    assert!(
        months(&found) == ["feb"] && found.contains("rows=672 "),
        "{found}"
    );
    let found = plan(
        &mut db,
        "SELECT FROM by_month WHERE timestamp_of(id) < '2026-02-01'",
    );
    assert!(
        months(&found) == ["jan"] && found.contains("rows=744 "),
        "{found}"
    );
    db.run(
        "SET plan_cache_mode = force_generic_plan;
         PREPARE since AS SELECT FROM by_month WHERE timestamp_of(id) >= $1",
    );
    assert_eq!(
        months(&plan(&mut db, "EXECUTE since('2026-03-01')")),
        ["mar"]
    );
    assert_eq!(months(&plan(&mut db, "EXECUTE since('infinity')")), [""; 0]);
}

#[test]
fn what_is_built_on_the_function_itself_is_still_used() {
    let server = with_tables();
    let mut db = server.db();
    db.run(
        "SET enable_seqscan = off; CREATE INDEX by_time ON t (timestamp_of(id)); CREATE INDEX of_feb ON feb (timestamp_of(id));
         CREATE TABLE partial AS TABLE t; CREATE INDEX of_late ON partial (js53) WHERE timestamp_of(id) >= '2026-02-01';
         CREATE TABLE on_time (id bigint) PARTITION BY RANGE (timestamp_of(id));
         CREATE TABLE early PARTITION OF on_time FOR VALUES FROM (MINVALUE) TO ('2026-02-01');
         CREATE TABLE late PARTITION OF on_time DEFAULT;
         CREATE TABLE parent (id bigint); CREATE TABLE child (CHECK (timestamp_of(id) < '2026-01-01')) INHERITS (parent)",
    );
    for (table, wanted, unwanted) in [
        ("t", "by_time", "t_pkey"),
        ("by_month", "of_feb", "jan"),
        ("partial", "of_late", "Seq Scan"),
        ("on_time", "late", "early"),
        ("parent", "parent", "child"),
    ] {
        let plan = plan(&mut db, &format!("SELECT * FROM {table} WHERE {FEBRUARY}"));
        assert!(plan.contains(wanted) && !plan.contains(unwanted), "{plan}");
    }
    // Bounds on the ID would add nothing to this index but a wrong estimate.
    let found = plan(&mut db, &format!("SELECT FROM t WHERE {FEBRUARY}"));
    assert!(!found.contains("::bigint"), "{found}");
}

#[test]
fn a_foreign_server_is_sent_what_it_was_before_and_no_function_that_it_may_lack() {
    let server = with_tables();
    let mut db = server.db();
    db.run(&format!(
        "CREATE EXTENSION postgres_fdw;
         CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{}', dbname 'postgres', extensions 'idgen');
         CREATE USER MAPPING FOR PUBLIC SERVER s;
         CREATE FOREIGN TABLE far (id bigint) SERVER s OPTIONS (table_name 't')",
        server.host()
    ));
    let query = "FROM far WHERE timestamp_of(id) >= (SELECT timestamptz '2026-03-31')";
    let plan = plan(&mut db, &format!("(VERBOSE) SELECT {query}"));
    let remote = plan
        .lines()
        .find(|line| line.contains("Remote SQL"))
        .unwrap();
    assert!(
        remote.contains("timestamp_of") && !remote.contains("_idgen"),
        "{plan}"
    );
    db.holds(&format!("count(*) = 24 {query}"));
}

#[test]
fn a_number_that_is_no_id_never_passes_for_one() {
    let server = with_tables();
    let mut db = server.db();
    db.run("INSERT INTO t VALUES (-1, 9007199254740992)");
    db.fails(
        "SELECT FROM t WHERE timestamp_of(id) < '2026-01-02'",
        "22023",
    );
    db.fails(
        "SELECT FROM t WHERE timestamp_of(js53, 'js53') > '2026-03-31'",
        "22003",
    );
    db.fails(
        "SELECT FROM t WHERE timestamp_of(id, 'nope') > now()",
        "22023",
    );
    db.holds("count(*) = 2160 FROM t WHERE timestamp_of(js53, 'js53') BETWEEN '-infinity' AND 'infinity'");
    db.holds("count(*) = 2160 FROM t WHERE timestamp_of(id) >= '-infinity'");
}

#[test]
fn privileges_are_as_without_the_rewrite_and_row_security_lets_the_index_be_used() {
    const QUERY: &str =
        "count(*) = 12 FROM t WHERE timestamp_of(id) >= now() - (now() - '2026-03-31')";
    let server = with_tables();
    server.db().run(
        "CREATE ROLE app LOGIN; GRANT SELECT ON t TO app; INSERT INTO t VALUES (-1, 1);
         ALTER TABLE t ENABLE ROW LEVEL SECURITY;
         CREATE POLICY even_hours ON t USING (js53 / 8192 % 7200000 = 0 AND id >= 0)",
    );
    let mut app = server.connect("postgres", "app");
    assert!(plan(&mut app, &format!("SELECT {QUERY}")).contains("Index Cond"));
    app.holds("count(*) = 12 FROM t WHERE timestamp_of(id) < '2026-01-02'");
    app.run(&format!("PREPARE q AS SELECT {QUERY}; EXECUTE q"));
    server
        .db()
        .run("REVOKE ALL ON FUNCTION _idgen_internal._idgen_first_id FROM PUBLIC");
    assert_eq!(app.text("EXECUTE q"), "t");
    app.run(&format!(
        "PREPARE february AS SELECT FROM t WHERE {FEBRUARY}; EXECUTE february"
    ));
    server
        .db()
        .run("REVOKE ALL ON FUNCTION timestamp_of(bigint) FROM PUBLIC");
    app.fails("EXECUTE february", "42501");
}

#[test]
fn another_extensions_hook_runs_whichever_is_loaded_first() {
    let server = with_tables();
    let load = format!(
        "LOAD '{}'",
        server.installation.prefix.join("other_hook.so").display()
    );
    let query = "SELECT FROM t WHERE timestamp_of(id) = now()";
    server.db().run(&format!(
        "CREATE FUNCTION load_it() RETURNS void LANGUAGE plpgsql AS $$ BEGIN {load}; END $$"
    ));
    // The last loads it while our hook is set.
    let meanwhile = "SELECT load_it() FROM t WHERE timestamp_of(id) = '2026-01-01'";
    for first in ["SELECT", query, meanwhile] {
        let mut db = server.db();
        db.run(first).run(&load);
        for statement in [query, "SELECT FROM t WHERE id = 1", query] {
            assert!(plan(&mut db, statement).contains("Index Cond"));
            assert_eq!(db.notices().matches("the other hook ran").count(), 1);
        }
    }
}

#[test]
fn a_query_that_is_planned_or_fails_inside_the_planning_of_another_leaves_it_the_rewrite() {
    let server = with_tables();
    let mut db = server.db();
    db.run(
        "CREATE FUNCTION inner_query() RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
             PERFORM FROM t WHERE timestamp_of(id) = now();
             PERFORM FROM t WHERE timestamp_of(id) = now() AND 1 / 0 = 1;
         EXCEPTION WHEN division_by_zero THEN RETURN 1; END $$",
    );
    let outer = "SELECT FROM t WHERE timestamp_of(id) = now() AND js53 <> inner_query()";
    assert!(plan(&mut db, outer).contains("Index Cond"));
}

/// `@` is a condition on the table `a`.
const QUERIES: [&str; 8] = [
    "SELECT a.n FROM a WHERE @",
    "SELECT a.n FROM in_parts AS a WHERE @",
    "SELECT a.n FROM a WHERE NOT (@)",
    "SELECT b.n * 1000 + coalesce(a.n, 0) FROM a AS b LEFT JOIN a ON a.n = b.n + 1 AND @",
    "SELECT a.n * 1000 + coalesce(b.n, 0) FROM a LEFT JOIN a AS b ON a.n = b.n + 1 AND @",
    "SELECT coalesce(a.n, 0) * 1000 + coalesce(b.n, 0) FROM a FULL JOIN a AS b ON a.n = b.n + 1 AND @",
    "SELECT b.n FROM a AS b WHERE NOT EXISTS (SELECT FROM a WHERE a.n = b.n AND @)",
    "SELECT b.n FROM a AS b LEFT JOIN a ON a.n = b.n + 1 WHERE (@) IS NOT TRUE OR @",
];

/// A time and its type: at a row's unit or just beside it, or at an edge of the layout or calendar.
fn some_time(dice: &mut StdRng, rows: &[String]) -> (String, &'static str) {
    let sql_type = *["timestamptz", "timestamptz", "timestamp", "date"]
        .choose(dice)
        .unwrap();
    let edges = [
        "NULL",
        "'infinity'",
        "'-infinity'",
        "'4714-11-25 BC'",
        "'294276-12-31'",
        "'1900-01-01'",
    ];
    let time = match dice.random_range(0..12) {
        0 if sql_type == "date" => "'5000000-01-01'".into(),
        0 if sql_type == "timestamp" => "'294276-12-31 23:59'".into(),
        0..=2 => edges.choose(dice).unwrap().to_string(),
        _ => {
            let off_us = [0, 0, 0, 1, -1, 999, 1000, -1000, 7000, -7001]
                .choose(dice)
                .unwrap();
            format!(
                "timestamptz '{}' + interval '{off_us} microseconds'",
                rows.choose(dice).unwrap()
            )
        }
    };
    (format!("({time})::{sql_type}"), sql_type)
}

#[test]
fn results_are_those_of_a_function_that_the_planner_knows_nothing_of() {
    let server = Server::shard(1);
    let mut db = server.db();
    db.run(
        "CREATE FUNCTION opaque(bigint) RETURNS timestamptz LANGUAGE c IMMUTABLE STRICT
             AS '$libdir/idgen', 'idgen_timestamp_of_unnamed';
         CREATE FUNCTION opaque(bigint, text) RETURNS timestamptz LANGUAGE c IMMUTABLE STRICT
             AS '$libdir/idgen', 'idgen_timestamp_of_bigint';
         CREATE ROLE app; CREATE DOMAIN key AS bigint; SET timezone = 'America/New_York'; SET plan_cache_mode = force_generic_plan",
    );
    let mut dice = StdRng::seed_from_u64(17);
    let (mut rewritten, mut partly_matching) = (0, 0);
    for (layout, low_bits, id_bits) in [
        ("", 23, 63),
        (", 'js53'", 13, 53),
        (", 'sonyflake_v1'", 24, 63),
        (
            ", 'epoch=1969-12-31 23:59:59.5, unit=7ms, time=30, shard=0, sequence=0'",
            0,
            30,
        ),
    ] {
        let highest = i64::MAX >> (63 - id_bits);
        let mut ids = vec![0, highest];
        for _ in 0..20 {
            let start = dice.random_range(1..highest >> low_bits) << low_bits;
            ids.extend([start - 1, start, start + (1 << low_bits) - 1]);
        }
        if layout.is_empty() {
            ids.extend([42, (1 << 53) - 1, 1 << 53]);
        }
        db.run(&format!(
            "RESET ROLE; DROP TABLE IF EXISTS a, in_parts;
             CREATE TABLE a AS SELECT id::key, n FROM unnest(ARRAY{ids:?}::bigint[] || NULL::bigint) WITH ORDINALITY AS u (id, n);
             CREATE TABLE in_parts (id bigint, n bigint) PARTITION BY RANGE (id);
             CREATE TABLE low PARTITION OF in_parts FOR VALUES FROM (0) TO ({}); CREATE TABLE rest PARTITION OF in_parts DEFAULT;
             INSERT INTO in_parts TABLE a; CREATE INDEX ON a (id); CREATE INDEX ON in_parts (id);
             ALTER TABLE a ENABLE ROW LEVEL SECURITY; CREATE POLICY most ON a USING (n % 7 > 0); GRANT SELECT ON a, in_parts TO app",
            ids[3]
        ));
        let rows: Vec<String> = db.all(&format!(
            "SELECT opaque(id{layout})::text FROM a WHERE opaque(id{layout}) IS NOT NULL"
        ));
        for _ in 0..300 {
            let [(first, first_type), (second, second_type)] =
                [(); 2].map(|()| some_time(&mut dice, &rows));
            let operator = ["<", "<=", "=", ">=", ">", "<>"].choose(&mut dice).unwrap();
            let mut condition = match dice.random_range(0..5) {
                0 => format!("$1 {operator} F(a.id{layout})"),
                1 => format!("F(a.id{layout}) BETWEEN $1 AND $2"),
                2 => format!("F(a.id{layout}) {operator} (SELECT $1)"),
                _ => format!("F(a.id{layout}) {operator} $1"),
            };
            if dice.random() {
                condition = condition.replace("$1", &first).replace("$2", &second);
            }
            let query = QUERIES.choose(&mut dice).unwrap().replace('@', &condition);
            db.run(["SET ROLE app", "RESET ROLE"].choose(&mut dice).unwrap());
            db.run(&format!(
                "DEALLOCATE ALL; SET enable_seqscan = {}",
                dice.random::<bool>()
            ));
            let [found, expected] = ["timestamp_of", "opaque"].map(|function| {
                let query = query.replace("F(", &format!("{function}("));
                db.text(&format!(
                    "PREPARE {function} ({first_type}, {second_type}) AS {query} ORDER BY 1; EXECUTE {function} ({first}, {second})"
                ))
            });
            assert_eq!(found, expected, "{query} with {first}, {second}");
            let plan = plan(
                &mut db,
                &format!("EXECUTE timestamp_of ({first}, {second})"),
            );
            rewritten += usize::from(plan.contains("_idgen_") || plan.contains("'::bigint"));
            partly_matching += usize::from((1..50).contains(&found.lines().count()));
        }
    }
    assert!(
        rewritten > 500 && partly_matching > 200,
        "{rewritten}, {partly_matching}"
    );
}
