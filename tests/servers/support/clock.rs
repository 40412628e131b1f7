//! Servers whose clock is stepped.

use harness::Server;

/// A running server with idgen, shard 5, and a clock that the test can step.
pub fn clocked() -> harness::Builder {
    Server::builder().set("idgen.shard_id = 5").clock("+0")
}

/// The next call refuses; and with no limit on the lead, it gives a higher ID.
#[track_caller]
pub fn assert_goes_on_above(server: &Server, next: &str, last: i64) {
    let mut db = server.db();
    db.fails(&format!("SELECT {next}"), "58000");
    assert!(db.run("SET idgen.max_clock_lead = -1").id(next) > last);
}
