use harness::{Server, assert_distinct};

use crate::{NEXT, clients, in_background, under_load};

/// What each of eight connections gets from one query, run at once.
fn from_eight<T: postgres::types::FromSqlOwned + Send>(server: &Server, sql: &str) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8)
            .map(|_| scope.spawn(|| server.db().one(sql)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

#[test]
fn eight_connections_get_distinct_rising_ids_within_the_lead() {
    let server = Server::builder()
        .set("idgen.shard_id = 5\nidgen.max_clock_lead = 200ms\nidgen.max_clock_wait = 1min")
        .start();
    let each: Vec<Vec<i64>> = from_eight(
        &server,
        "SELECT array_agg(CASE WHEN timestamp_of(id) <= clock_timestamp() + interval '200 ms' THEN id ELSE -1 END)
         FROM (SELECT snowflake_next() AS id FROM generate_series(1, 375000) OFFSET 0) AS ids",
    );
    assert!(
        each.iter()
            .all(|ids| ids[0] > 0 && ids.is_sorted_by(|a, b| a < b))
    );
    assert_distinct(each.concat());
    server.db().holds("issued = 3000000 FROM idgen_status");
}

#[test]
fn ids_rise_from_one_connection_to_the_next() {
    let server = Server::shard(5);
    let mut connections = [server.db(), server.db(), server.db()];
    for expression in [
        "snowflake_next()",
        "idgen_uuidv7()",
        "ulid()",
        "typeid('a')",
    ] {
        let ids: Vec<String> = (0..600)
            .map(|n| connections[n % 3].text(&format!("SELECT {expression}")))
            .collect();
        assert!(ids.is_sorted_by(|a, b| a < b), "{expression}");
    }
}

#[test]
fn no_two_uuids_of_a_server_share_their_time_and_counter() {
    // The first 70 bits are all but the random ones.
    let sql = "SELECT array_agg(('x' || encode(uuid_send(idgen_uuidv7()), 'hex'))::bit(70)::text) FROM generate_series(1, 50000)";
    let mut stamps = from_eight::<Vec<String>>(&Server::shard(5), sql).concat();
    stamps.sort_unstable();
    stamps.dedup();
    assert_eq!(stamps.len(), 400_000);
}

#[test]
fn altering_the_sequence_while_another_reserves_never_hangs() {
    let server = Server::shard(5);
    let mut alterer = server.db();
    alterer
        .run("CREATE SEQUENCE s; SELECT snowflake_register('s')")
        .run("BEGIN; ALTER SEQUENCE s CACHE 2");
    let reserver = in_background(server.db(), "SELECT snowflake_nextval('s')");
    server.wait_for_waiter("Lock");
    alterer.run("SELECT snowflake_nextval('s'); COMMIT");
    assert_eq!(reserver.join().unwrap(), "");

    let mut ids: Vec<i64> = Vec::new();
    let others = under_load(clients(&[&server]), "snowflake_nextval('s')", || {
        for end in ["COMMIT", "ROLLBACK"].repeat(40) {
            ids.extend(
                alterer
                    .run("BEGIN; ALTER SEQUENCE s RESTART")
                    .ids("snowflake_nextval('s')", 500),
            );
            alterer.run(end);
        }
    });
    assert_distinct([ids, others].concat());
}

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
