//! A number is in one place at a time.

use harness::{Edition, Server, assert_distinct};

use crate::support::calls::NEXT;
use crate::support::load::{clients, under_load};

#[test]
fn the_old_number_is_free_when_idgen_set_shard_returns() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder().clock("+0"));
        // A clock that is put back stands in for a burst, which would need a fast machine.
        server.set_clock("+0.9");
        let last = server.owner().id("snowflake_next_for(3)");
        server.set_clock("+0");
        server
            .owner()
            .run("SELECT idgen_set_shard(6)")
            .holds(&format!("timestamp_of({last}) < clock_timestamp()"));
    }
}

#[test]
fn open_connections_issue_nothing_for_the_old_number_once_it_has_returned() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut open = server.connect("postgres", "app");
        open.id(NEXT);
        let mut freed_at = 0;
        let ids = under_load(clients(&[&server]), NEXT, || {
            harness::sleep_ms(100);
            let mut owner = server.owner();
            owner.run("BEGIN; SELECT idgen_set_shard(6)");
            freed_at = owner.id("snowflake_min(clock_timestamp() + '1 ms')");
            harness::sleep_ms(100);
            owner.run("COMMIT");
            harness::sleep_ms(100);
        });
        open.holds("shard_id_of(snowflake_next()) = 6");
        assert!(
            ids.iter().all(|id| *id < freed_at || id >> 10 & 8191 == 6),
            "{edition:?}"
        );
        assert_distinct(ids);
    }
}

#[test]
fn a_number_that_does_not_fit_a_layout_is_named_as_the_databases() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let report = server
            .owner()
            .run("SELECT idgen_set_shard(100)")
            .fails("SELECT snowflake_next_as('js53')", "22023");
        assert!(report.contains("this database's number, 100,"), "{report}");
    }
}
