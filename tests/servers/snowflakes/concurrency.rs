//! Many connections on one generator.

use harness::{Server, assert_distinct};

use crate::support::load::from_eight;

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
