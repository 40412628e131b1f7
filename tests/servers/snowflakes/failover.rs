//! A failover to an asynchronous standby, which has not heard of the last IDs.

use harness::{Edition, Server, in_repository};

use crate::support::clock::clocked;

const CALLS: [&str; 5] = [
    "snowflake_next()",
    "snowflake_next_for(3)",
    "snowflake_next_for(4000)",
    "snowflake_next_as('js53')",
    "snowflake_next_as('twitter, epoch=2020-01-01')",
];

#[test]
fn with_a_right_clock_it_needs_no_step() {
    let mut primary = clocked().start();
    let mut standby = clocked().copy_of(&primary, &["-R"]);
    standby.stop();
    // A clock that is ahead stands in for a burst, which would need a fast machine.
    primary.set_clock("+0.99");
    let mut db = primary.db();
    let last = [CALLS[0], CALLS[3], CALLS[4]].map(|next| (next, db.id(next)));
    primary.crash();
    standby.start();
    standby.promote();
    for (next, last) in last {
        assert!(standby.db().id(next) > last, "{next}");
    }
}

#[test]
fn with_a_clock_that_is_behind_the_manuals_step_covers_every_generator() {
    let manual = std::fs::read_to_string(in_repository("docs/operations.md")).unwrap();
    let step = manual
        .split("```sql\n")
        .find(|block| block.starts_with("SELECT snowflake_advance_as"));
    let step = step.unwrap().split("```").next().unwrap();
    for edition in Edition::BOTH {
        let mut primary = edition.start(Server::builder().clock("2030-01-01 12:00:00"));
        let mut calls = CALLS.to_vec();
        if edition == Edition::Native {
            primary
                .db()
                .run("CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53', 9)");
            calls.push("snowflake_nextval('s')");
        }
        let mut standby = Server::builder()
            .clock("2030-01-01 11:59:58")
            .copy_of(&primary, &["-R"]);
        standby.stop();
        let mut db = primary.db();
        db.run("SET idgen.max_clock_lead = -1");
        let last: Vec<i64> = calls.iter().map(|next| db.ids(next, 2000)[1999]).collect();
        primary.crash();
        standby.start();
        standby.promote();
        let mut db = standby.db();
        db.run(step).run("SET idgen.max_clock_lead = -1");
        for (next, last) in calls.iter().zip(last) {
            assert!(db.id(next) > last, "{edition:?}: {next}");
        }
    }
}

#[test]
fn snowflake_advance_covers_idgen_and_routed_and_snowflake_advance_as_needs_a_grant() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.owner();
        let past = db.id("snowflake_min(now() + '1 hour')");
        db.run(&format!(
            "SELECT snowflake_advance({past}); SET idgen.max_clock_lead = -1"
        ));
        assert!(CALLS[..3].iter().all(|next| db.id(next) > past));
        db.fails(
            "SELECT snowflake_advance_as('js53', 1::bigint << 53)",
            "22003",
        );
        server
            .connect("postgres", "app")
            .fails("SELECT snowflake_advance_as('js53', 1)", "42501");
    }
}
