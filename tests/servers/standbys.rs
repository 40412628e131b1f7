//! Waits for a synchronous standby.

use std::time::{Duration, Instant};

use harness::{Server, signal, wait_until};

use crate::support::clock::clocked;
use crate::support::load::in_background;

#[test]
fn nobody_gets_an_id_from_a_block_that_the_standby_lacks() {
    let primary = clocked().start();
    let mut standby = clocked().synchronous_standby_of(&primary);
    standby.stop();
    let impatient =
        "SET synchronous_commit = local; SET statement_timeout = '300ms'; SELECT snowflake_next()";
    let waiter = in_background(
        primary.db(),
        "SET synchronous_commit = off; SELECT snowflake_next()",
    );
    let pid = primary.wait_for_waiter("SyncRep");
    primary.db().fails(impatient, "57014");
    primary.db().holds(&format!("pg_cancel_backend({pid})"));
    assert_eq!(waiter.join().unwrap(), "57014");
    for _ in 0..3 {
        primary.db().fails(impatient, "57014");
    }
    standby.start();
    // The attempts that failed have not pushed the generator ahead.
    primary
        .db()
        .holds("timestamp_of(snowflake_next()) <= clock_timestamp()");
}

#[test]
fn giving_up_the_standby_ends_the_wait_for_it() {
    let primary = Server::shard(5);
    primary.configure("synchronous_standby_names", "absent");
    wait_until("the checkpointer to notice", || {
        primary
            .db()
            .client
            .batch_execute("SET statement_timeout = '200ms'; SELECT snowflake_advance(1)")
            .is_err()
    });
    let waiter = in_background(primary.db(), "SELECT snowflake_next()");
    primary.wait_for_waiter("SyncRep");
    primary.configure("synchronous_standby_names", "");
    assert_eq!(waiter.join().unwrap(), "");
}

#[test]
fn claims_that_time_out_for_the_standby_burn_no_ranges() {
    let primary = Server::builder().start();
    primary.db().run("SELECT range_create('c')");
    let mut standby = Server::builder().synchronous_standby_of(&primary);
    standby.stop();
    for _ in 0..4 {
        primary.db().fails(
            "SET synchronous_commit = off; SET statement_timeout = '200ms'; SELECT range_claim('c', 100)",
            "57014",
        );
    }
    standby.start();
    assert!(primary.db().id("first_id FROM range_claim('c', 1)") <= 101);
}

#[test]
fn a_standby_that_has_just_become_synchronous_is_prompted_to_answer() {
    let quiet = "wal_sender_timeout = 0\nwal_receiver_timeout = 0\n\
                 wal_receiver_status_interval = 1h\nautovacuum = off";
    let primary = Server::builder().set(quiet).start();
    let mut db = primary.db();
    db.run("SELECT range_create('c'), range_claim('c', 1)");
    let _standby = Server::builder().copy_of(&primary, &["-R"]);
    // These two would write or flush WAL sooner or later, which prompts the standby too.
    let writers: Vec<i32> = db.all(
        "SELECT pid FROM pg_stat_activity WHERE backend_type IN ('background writer', 'walwriter')",
    );
    wait_until("the writers to idle", || {
        signal("CONT", &writers);
        signal("STOP", &writers);
        db.one(
            "SELECT count(*) = 2 FROM pg_stat_activity
             WHERE backend_type IN ('background writer', 'walwriter') AND wait_event_type = 'Activity'",
        )
    });
    // The WAL writer may have stopped with half of a record flushed, which no standby can replay.
    // A commit flushes the rest.
    db.run("CREATE TABLE flushed ()");
    wait_until("the standby to have everything", || {
        db.one(
            "SELECT EXISTS (SELECT FROM pg_stat_replication WHERE replay_lsn = pg_current_wal_flush_lsn())",
        )
    });
    primary.configure("synchronous_standby_names", "*");
    wait_until("the standby to be synchronous", || {
        db.text("SELECT sync_state FROM pg_stat_replication") == "sync"
    });
    db.run("SET statement_timeout = '30s'")
        .holds("first_id = 2 FROM range_claim('c', 1)");
}

mod slow {
    use super::*;

    #[test]
    fn with_the_standby_down_each_caller_in_a_queue_fails_within_its_own_minute() {
        let primary = Server::shard(5);
        primary.db().run("SELECT range_create('c')");
        Server::builder().synchronous_standby_of(&primary).stop();
        let calls = [
            "snowflake_next()",
            "snowflake_next()",
            "snowflake_advance(1)",
            "range_next('c')",
            "range_claim('c', 1)",
            "range_advance('c', 1)",
        ];
        let start = Instant::now();
        std::thread::scope(|scope| {
            for call in calls.repeat(2) {
                let mut db = primary.db();
                scope.spawn(move || {
                    // A caller whose minute began only when its turn came would need two.
                    db.run("SET statement_timeout = '100s'");
                    let report = db.fails(&format!("SELECT {call}"), "57014");
                    assert!(
                        report.contains("no synchronous standby"),
                        "{call}: {report}"
                    );
                    assert!(start.elapsed() > Duration::from_secs(55));
                });
            }
        });
    }
}
