//! The planner's rewrite of `timestamp_of` fails no query, and does not grow with the database.

use harness::{Db, Server};

use crate::support::bulk::{repeat, without_fsync};
use crate::support::load::in_background;

const TREE: &str = "
    CREATE TABLE t (id bigint, k int, j int) PARTITION BY LIST (k);
    CREATE TABLE read PARTITION OF t FOR VALUES IN (1);
    CREATE TABLE changing PARTITION OF t FOR VALUES IN (2) PARTITION BY LIST (j);
    CREATE TABLE other (id bigint); CREATE INDEX ON other (timestamp_of(id))";
const QUERY: &str = "SELECT count(*) FROM t WHERE k = 1 AND timestamp_of(id) > '2026-01-01Z'";

#[test]
fn a_comparison_by_time_answers_while_other_partitions_come_and_go() {
    let server = without_fsync(Server::builder()).start();
    let mut db = server.db();
    db.run(TREE);
    let ddl = in_background(
        server.db(),
        "DO $$ BEGIN FOR n IN 1..300 LOOP
             CREATE TABLE leaf PARTITION OF changing FOR VALUES IN (1); CREATE INDEX ON leaf (timestamp_of(id)); COMMIT;
             DROP TABLE leaf; COMMIT;
         END LOOP; END $$",
    );
    while !ddl.is_finished() {
        db.run(QUERY);
    }
    assert_eq!(ddl.join().unwrap(), "");
}

#[test]
fn planning_reads_no_more_of_the_catalog_as_the_database_grows() {
    let server = without_fsync(Server::builder()).start();
    let mut db = server.db();
    let rows_read = |db: &mut Db| -> i64 {
        let read = "sum(pg_stat_get_xact_tuples_returned(oid))::bigint
                    FROM unnest('{pg_depend_reference_index, pg_inherits_relid_seqno_index, pg_inherits_parent_index}'::regclass[]) AS oid";
        let before = db.run("BEGIN").run(QUERY).id(read);
        let after = db.run(QUERY).id(read);
        db.run("COMMIT");
        after - before
    };
    db.run(TREE);
    let index = "CREATE INDEX ON other (timestamp_of(id))";
    repeat(&mut db, 110, index);
    let before = rows_read(&mut db);
    repeat(&mut db, 110, index);
    assert_eq!(rows_read(&mut db), before);
}

#[test]
fn of_thousands_of_comparisons_only_a_few_are_rewritten() {
    let server = Server::shard(1);
    let mut db = server.db();
    db.run("CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t VALUES (snowflake_min('2026-01-01Z'))");
    let conditions: Vec<String> = (0..20_000)
        .map(|n| format!("timestamp_of(id) < '{}-01-01Z'", 22_025 - n))
        .collect();
    let query = format!("SELECT count(*) FROM t WHERE {}", conditions.join(" AND "));
    assert_eq!(db.text(&query), "0");
    let plan = db.text(&format!("EXPLAIN {query}"));
    assert_eq!(plan.matches("(id <= ").count(), 16);
}
