//! The order of UUIDv7s.

use harness::Server;

use crate::support::clock::clocked;
use crate::support::load::from_eight;

#[test]
fn uuids_keep_their_order_over_a_small_step_and_follow_a_large_one() {
    let server = clocked().start();
    let before = server.db().text("SELECT idgen_uuidv7()");
    server.set_clock("-50s");
    assert!(server.db().text("SELECT idgen_uuidv7()") > before);
    server.set_clock("-600s");
    server
        .db()
        .holds("timestamp_of(idgen_uuidv7()) <= clock_timestamp()");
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
