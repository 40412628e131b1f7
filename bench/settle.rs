//! What `snowflake_settle` costs a reader and the server.

use harness::{Db, Edition, sleep_ms};

use crate::measure::Target::AtMost;
use crate::measure::{Rounds, seconds};
use crate::server;

const CALL: &str = "CALL snowflake_settle('event')";
const ADD: &str = "INSERT INTO event DEFAULT VALUES";

/// Counts the commits and reservations that wait for a flush, each of which takes a transaction ID.
fn flushes_a_second(db: &mut Db, is_written: bool, polls: bool) -> f64 {
    let before = db.id("pg_current_xact_id()::text::bigint");
    for _ in 0..30 {
        if is_written {
            db.run(ADD);
        }
        if polls {
            db.run(CALL);
        }
        sleep_ms(100);
    }
    (db.id("pg_current_xact_id()::text::bigint") - before - 1) as f64 / 3.0
}

pub fn reading() {
    for edition in Edition::BOTH {
        let server = edition.start(server());
        let mut db = server.owner();
        db.run(
            "CREATE TABLE event (id bigint PRIMARY KEY DEFAULT snowflake_next());
                INSERT INTO event SELECT FROM generate_series(1, 100000)",
        );
        println!("{edition:?}: microseconds for a call with no writer open:");
        Rounds::run(31, &[CALL, "a millisecond"], |name| match name {
            CALL => seconds(|| (0..50).for_each(|_| _ = db.run(CALL))) * 1e6 / 50.0,
            _ => 1000.0,
        })
        .ratio(CALL, "a millisecond", AtMost(1.0));
        for (is_written, table) in [
            (false, "an idle table"),
            (true, "a table that gets a row before each"),
        ] {
            let [without, with] =
                [false, true].map(|polls| flushes_a_second(&mut db, is_written, polls));
            println!(
                "Ten polls a second of {table} add {:.1} flushes a second.",
                with - without
            );
        }
    }
}
