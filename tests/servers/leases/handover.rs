//! A lease passes to the standby of a server that was shut down, and to no other.
//!
//! Leases last an hour here, so an ID from the new primary shows that it waited for none.

use harness::{Builder, Mode, Proxy, Server, wait_until};

use crate::support::calls::{FIRST_ID, NEXT};
use crate::support::sharded::{coordinator, leasing, point_at, shard_of, worker};

const HANDOVER: &str = "_idgen.handover";

fn holder() -> Builder {
    leasing(5, 3600).set("idgen.max_clock_lead = 5min\nwal_keep_size = 1GB")
}

fn wait_until_streaming(primary: &Server, standbys: usize) {
    let sql =
        format!("SELECT count(*) = {standbys} FROM pg_stat_replication WHERE state = 'streaming'");
    wait_until("the standbys", || primary.db().one(&sql));
}

/// Its clock is behind, so that only the ceilings can keep it above the primary's IDs.
fn standby_of(primary: &Server) -> Server {
    Server::builder().clock("-60s").copy_of(primary, &["-R"])
}

/// Shuts a server down while its coordinator is out of reach, so that it releases nothing.
fn stop_without_releasing(server: &mut Server, network: &Proxy) {
    network.set(Mode::Cut);
    server.stop();
    network.set(Mode::Delay(0));
}

fn end_worker(server: &Server) {
    let pid = worker(server);
    server
        .db()
        .holds(&format!("pg_terminate_backend({pid}, 60000)"));
}

#[test]
fn a_switchover_hands_the_lease_over_when_the_coordinator_is_in_the_same_cluster() {
    let mut primary = coordinator(holder().set("idgen.coordinator = hq"));
    let standby = standby_of(&primary);
    point_at(&mut primary.db(), &[primary.host(), standby.host()]);
    let last = primary.db().id(NEXT);
    wait_until_streaming(&primary, 1);
    primary.stop();
    standby.promote();
    assert!(standby.db().id(NEXT) > last);
    standby.db().holds(&format!(
        "state = 'held' AND holder LIKE '%{}%' FROM idgen_leases",
        standby.host()
    ));
}

#[test]
fn a_switchover_soon_after_a_crash_hands_over_every_number_in_every_namespace() {
    let hq = coordinator(Server::builder());
    let mut primary = shard_of(holder(), &[hq.host()]);
    let standby = standby_of(&primary);
    let other = "SET idgen.namespace = other";
    let unused_since = primary.db().id("snowflake_next(6)");
    primary.db().run(other).id(NEXT);
    primary.crash();
    primary.start();
    primary.db().id(NEXT);
    let last = primary.db().run(other).id(NEXT);
    wait_until_streaming(&primary, 1);
    primary.stop();
    hq.db()
        .holds("count(*) >= 2 FROM idgen_leases WHERE watermark > now() + '30 min'");

    standby.promote();
    assert!(standby.db().id(NEXT) > last);
    assert!(standby.db().run(other).id(NEXT) > last);
    // It has the numbers that it has not asked for yet, too.
    hq.db().holds(&format!(
        "bool_and(holder LIKE '%{}%') FROM idgen_leases",
        standby.host()
    ));
    assert!(standby.db().id("snowflake_next(6)") > unused_since);
}

#[test]
fn of_two_promoted_standbys_and_their_old_primary_only_the_first_to_ask_gets_the_lease() {
    let hq = coordinator(Server::builder());
    let network = Proxy::to(&hq);
    let mut primary = shard_of(holder(), &[network.host()]);
    let standbys = [standby_of(&primary), standby_of(&primary)];
    let last = primary.db().id(NEXT);
    wait_until_streaming(&primary, 2);
    stop_without_releasing(&mut primary, &network);
    standbys.iter().for_each(Server::promote);
    primary.start();

    assert!(standbys[0].db().id(NEXT) > last);
    for late in [&standbys[1], &primary] {
        late.db().refuses(FIRST_ID, standbys[0].host());
    }
}

#[test]
fn a_standby_gets_no_lease_once_its_primary_has_resumed_issuing() {
    let hq = coordinator(Server::builder());
    let network = Proxy::to(&hq);
    let primary = shard_of(holder(), &[network.host()]);
    let standby = standby_of(&primary);
    primary.db().id(NEXT);
    network.set(Mode::Cut);
    end_worker(&primary);
    // Until the coordinator has heard of its new run, the standby could yet take the lease.
    primary.db().refuses(FIRST_ID, "could not get a lease");
    network.set(Mode::Delay(0));
    primary.db().run("CHECKPOINT").id(NEXT);
    wait_until("the standby to have the handover", || {
        standby
            .db()
            .one(&format!("SELECT is_called FROM {HANDOVER}"))
    });
    standby.promote();
    standby.db().refuses(FIRST_ID, primary.host());
    primary.db().id(NEXT);
}

#[test]
fn a_standby_that_missed_the_shutdown_gets_no_lease() {
    let hq = coordinator(Server::builder());
    let network = Proxy::to(&hq);
    let mut primary = shard_of(holder(), &[network.host()]);
    let mut standby = standby_of(&primary);
    standby.stop();
    primary.db().id(NEXT);
    stop_without_releasing(&mut primary, &network);
    standby.start();
    standby.promote();
    standby.db().refuses(FIRST_ID, primary.host());
}

#[test]
fn a_handover_outlasts_a_primary_that_makes_no_use_of_it() {
    let hq = coordinator(Server::builder());
    let network = Proxy::to(&hq);
    let mut primary = shard_of(holder(), &[network.host()]);
    let last = primary.db().id(NEXT);
    stop_without_releasing(&mut primary, &network);
    primary.start();
    let standby = standby_of(&primary);
    network.set(Mode::Cut);
    primary.db().refuses(FIRST_ID, "could not get a lease");
    wait_until_streaming(&primary, 1);
    stop_without_releasing(&mut primary, &network);
    standby.promote();
    assert!(standby.db().id(NEXT) > last);
}

#[test]
fn a_copy_of_the_database_cannot_use_its_handover() {
    let hq = coordinator(Server::builder());
    let network = Proxy::to(&hq);
    let mut server = shard_of(holder(), &[network.host()]);
    server.db().id(NEXT);
    stop_without_releasing(&mut server, &network);
    server.start();
    server
        .connect("template1", "postgres")
        .run("CREATE DATABASE copy TEMPLATE postgres");
    server
        .connect("copy", "postgres")
        .holds(&format!("is_called FROM {HANDOVER}"))
        .refuses(FIRST_ID, "is leased to");
    server.db().id(NEXT);
}

#[test]
fn a_handover_sequence_that_is_locked_rewritten_or_dropped_is_left_alone() {
    let hq = coordinator(Server::builder());
    let mut server = shard_of(holder(), &[hq.host()]);
    let mut ddl = server.db();
    let restart = format!("ALTER SEQUENCE {HANDOVER} RESTART");
    for change in [
        &format!("BEGIN; {restart}"),
        &restart,
        "DROP EXTENSION idgen",
    ] {
        server.db().id(NEXT);
        ddl.run(change);
        // The worker may have exited already, if it found that the lease is no longer needed.
        server.db().run(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE backend_type = 'idgen worker'",
        );
        if change.starts_with("BEGIN") {
            ddl.run("ROLLBACK")
                .holds(&format!("NOT is_called FROM {HANDOVER}"));
        }
    }
    server.stop();
    let log = server.log();
    assert!(
        !log.contains("ERROR") && log.contains("database system is shut down"),
        "{log}"
    );
}

mod slow {
    use super::*;

    /// Its slot may have been taken back meanwhile, and its release would then cover too few IDs.
    #[test]
    fn a_link_that_was_closed_when_idle_comes_back_as_another_run() {
        let hq = coordinator(Server::builder());
        let server = shard_of(holder(), &[hq.host()]);
        // This lease keeps the worker running, and serving this database.
        server.db().id(NEXT);
        let mut db = server.db();
        db.run("SET idgen.namespace = other");
        let mut run_of_a_lease = || {
            db.run(FIRST_ID).run("SELECT shard_release(5)");
            hq.db()
                .id("run FROM _idgen.leases WHERE namespace = 'other'")
        };
        let first = run_of_a_lease();
        wait_until("another run", || {
            // Longer than the worker keeps an idle link.
            harness::sleep_ms(11_000);
            run_of_a_lease() != first
        });
    }
}
