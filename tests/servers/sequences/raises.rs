//! A sequence that someone raises is followed.

use crate::support::issuers::{issuers, server_with_issuers};

#[test]
fn a_raised_sequence_is_followed_by_the_very_next_call() {
    // At the later time, a generator's block has run out too.
    for time in ["2030-01-01 00:00:00", "2030-01-01 00:00:05"] {
        let server = server_with_issuers();
        for (next, sequence) in issuers(&server) {
            server.set_clock("2030-01-01 00:00:00");
            let mut db = server.db();
            db.run("BEGIN").ids(next, 3);
            let raised = server.db().id(&format!(
                "setval('{sequence}', last_value + 1000000000000) FROM {sequence}"
            ));
            server.set_clock(time);
            assert!(db.id(next) > raised, "{next} at {time}");
        }
    }
}

/// As `setval(seq, max(id))` gives, after an import from a server whose clock is a little ahead.
#[test]
fn a_value_between_the_last_id_and_the_ceiling_is_followed_too() {
    let server = server_with_issuers();
    for (next, sequence) in issuers(&server) {
        let mut db = server.db();
        let last = db.id(next);
        let imported = db.id(&format!(
            "setval('{sequence}', {last} + (last_value - {last}) / 2) FROM {sequence}"
        ));
        assert!(last < imported && imported < db.id(next), "{next}");
    }
}
