//! A library that first loads in a parallel query.

use harness::{Db, Server};

use crate::support::calls::{NEXT, VALUE};

/// Loads the library in the middle of a parallel query. The planner sees only the wrapper.
fn load_in_parallel_mode(db: &mut Db, takes_part: &str) {
    db.run(&format!(
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
         SET parallel_leader_participation = {takes_part}"
    ));
    let loaded = "EXISTS (SELECT FROM pg_settings WHERE name = 'idgen.lease_duration')";
    db.holds(&format!("NOT {loaded}"));
    let plan = db.text("EXPLAIN ANALYZE SELECT made(min(id)), max(made(id)) FROM t");
    assert!(plan.contains("Gather"), "{plan}");
    db.holds(loaded);
}

#[test]
fn a_first_load_in_a_parallel_query_keeps_every_setting() {
    let server = Server::shard(1);
    server.db().run(
        "CREATE TABLE t WITH (parallel_workers = 2) AS SELECT generate_series(1, 2000)::bigint AS id;
         CREATE FUNCTION made(id bigint) RETURNS timestamptz LANGUAGE plpgsql PARALLEL SAFE
             AS 'BEGIN RETURN timestamp_of(id); END';
         ALTER DATABASE postgres SET idgen.shard_id = 5;
         ALTER ROLE postgres SET idgen.max_clock_lead = '7s';
         SELECT range_create('c'); SET idgen.namespace = other; SELECT range_create('c', 5000)",
    );
    for takes_part in ["on", "off"] {
        let mut db = server.db();
        db.run("SET idgen.namespace = other; BEGIN; SET LOCAL idgen.max_clock_wait = '9s'");
        load_in_parallel_mode(&mut db, takes_part);
        assert_eq!(db.notices(), "");
        assert_eq!(
            db.text("SHOW idgen.max_clock_lead; SHOW idgen.max_clock_wait; COMMIT"),
            "7s\n9s"
        );
        db.holds(&format!("shard_id_of({NEXT}) = 5 AND {VALUE} >= 5000"));
    }
}
