//! One generator of each kind and a counter, with the sequences that they rest on.

use harness::{Db, Server};

use super::calls::{NEXT, VALUE};
use super::clock::clocked;

pub const NAMED: &str = "snowflake_nextval('s')";

/// A server with the generator `s` and the counter `c`.
pub fn server_with_issuers() -> Server {
    let server = clocked()
        .clock("2030-01-01 00:00:00")
        .set("idgen.max_clock_lead = -1")
        .start();
    server.db().run(
        "CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53'), range_create('c', step => 100)",
    );
    server
}

/// The sequence of a database's only counter.
pub fn counter_sequence(db: &mut Db) -> String {
    db.one("SELECT seq::regclass::text FROM _idgen.counters")
}

/// Each call that issues, with the sequence that it rests on.
pub fn issuers(server: &Server) -> [(&'static str, String); 4] {
    [
        (NEXT, "_idgen.ceiling".into()),
        (NAMED, "s".into()),
        ("snowflake_next_as('twitter')", "_idgen.twitter".into()),
        (VALUE, counter_sequence(&mut server.db())),
    ]
}
