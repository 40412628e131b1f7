//! Each process has random numbers of its own.

use harness::Server;

use crate::support::calls::NEXT;

#[test]
fn a_preloaded_library_seeds_each_connection_anew() {
    let server = Server::builder()
        .set("shared_preload_libraries = idgen\nidgen.shard_id = 5")
        .start();
    let values: std::collections::HashSet<String> = (0..200)
        .map(|_| server.db().text("SELECT nanoid()"))
        .collect();
    assert_eq!(values.len(), 200);
    let before = server.db().id(NEXT);
    server.kill_a_backend();
    assert!(server.db().id(NEXT) > before);
}

#[test]
fn parallel_workers_make_distinct_random_ids_and_no_snowflakes() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run("CREATE TABLE t WITH (parallel_workers = 2) AS SELECT generate_series(1, 50000) AS n; ANALYZE t");
    db.run("SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET parallel_leader_participation = off");
    let query = "SELECT nanoid(), idgen_uuidv7(), ulid(), idgen_uuidv4() FROM t";
    assert!(
        db.text(&format!("EXPLAIN ANALYZE {query}"))
            .contains("Workers Launched: 2")
    );
    let values = db.text(query);
    assert_eq!(
        values
            .split(['|', '\n'])
            .collect::<std::collections::HashSet<&str>>()
            .len(),
        200_000
    );

    db.run("CREATE FUNCTION mislabelled() RETURNS bigint LANGUAGE plpgsql PARALLEL SAFE AS 'BEGIN RETURN snowflake_next(); END'");
    db.fails("SELECT mislabelled() FROM t", "25000");
}
