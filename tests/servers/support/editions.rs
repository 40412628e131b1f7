//! A table with IDs in either edition.

use harness::{Edition, Server};

const COLUMNS: [&str; 3] = ["a", "b", "c"];
const TABLE: &str = "CREATE TABLE t (a bigint PRIMARY KEY DEFAULT snowflake_next(), b bigint UNIQUE DEFAULT snowflake_next_as('js53'),
    c bigint UNIQUE DEFAULT snowflake_next_as('twitter, epoch=2020-01-01'))";
pub const GENERATORS: [&str; 3] = [
    "snowflake_next()",
    "snowflake_next_as('js53')",
    "snowflake_next_as('twitter, epoch=2020-01-01')",
];

/// A server with a clock that the test can step, and 300 rows from each of [`GENERATORS`] in `t`.
pub fn with_rows(edition: Edition) -> Server {
    let server = edition.start(Server::builder().clock("+0"));
    server
        .owner()
        .run(TABLE)
        .run("INSERT INTO t SELECT FROM generate_series(1, 300)");
    server
}

/// With the clock a minute behind, each generator refuses; and with no limit, goes on above the rows.
#[track_caller]
pub fn assert_goes_on_above_its_rows(server: &Server) {
    for (next, column) in GENERATORS.into_iter().zip(COLUMNS) {
        let mut db = server.owner();
        db.fails(&format!("SELECT {next}"), "58000");
        db.run("SET idgen.max_clock_lead = -1")
            .holds(&format!("{next} > max({column}) FROM t"));
    }
}
