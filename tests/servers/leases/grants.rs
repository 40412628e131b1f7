//! Leases when nothing is broken.

use harness::{Server, wait_until};

use crate::support::calls::NEXT;
use crate::support::roles::with_options;
use crate::support::sharded::{coordinator, first_id, leasing, point_at, shard_of};

#[test]
fn a_number_that_is_taken_is_refused_naming_its_holder() {
    let hq = coordinator(Server::builder());
    let shard = shard_of(leasing(5, 600), &[hq.host()]);
    shard.db().id(NEXT);
    let mut second = shard.create_database("second", &[]);
    point_at(&mut second, &[hq.host()]);
    let report = second.refuses("SELECT snowflake_next()", "shard 5 is leased to");
    assert!(
        report.contains(shard.host())
            && report.contains(" postgres ")
            && report.contains("for another"),
        "{report}"
    );
    second.holds("shard_id_of(snowflake_next(6)) = 6");
    second
        .run("SET idgen.namespace = other")
        .holds("shard_id_of(snowflake_next()) = 5");
    assert_eq!(
        hq.db()
            .text("SELECT namespace, shard_id, state FROM idgen_leases ORDER BY 1, 2"),
        "default|5|held\ndefault|6|held\nother|5|held"
    );
}

#[test]
fn picked_numbers_are_low_come_back_and_can_run_out() {
    let hq = coordinator(Server::builder());
    let mut shards = [0; 3].map(|_| shard_of(leasing(-1, 600), &[hq.host()]));
    let tiny = "snowflake_nextval('tiny')";
    for shard in &shards {
        shard
            .db()
            .run("CREATE SEQUENCE tiny; SELECT snowflake_register('tiny', 'js53, shard=1, sequence=8')")
            .holds("current_shard_id() IS NULL");
    }
    for (n, shard) in shards[..2].iter().enumerate() {
        shard.db().holds(&format!(
            "shard_id_of({tiny}, 'js53, shard=1, sequence=8') = {n} AND current_shard_id() = {n}"
        ));
    }
    shards[2]
        .db()
        .refuses(&format!("SELECT {tiny}"), "no shard number is free");

    shards[0].stop();
    shards[1].restart();
    shards[1].db().holds("shard_id_of(snowflake_next()) = 1");
    shards[2].db().holds("shard_id_of(snowflake_next()) = 0");
}

#[test]
fn expired_numbers_are_used_again() {
    let hq = coordinator(Server::builder());
    for _ in 0..3 {
        // The layout has 8,192 numbers, so nothing forces the coordinator to give this one.
        let mut shard = shard_of(leasing(-1, 2), &[hq.host()]);
        shard
            .db()
            .holds(&format!("shard_id_of({}) = 0", first_id(&shard)));
        shard.crash();
        wait_until("the lease and its watermark to pass", || {
            hq.db()
                .one("SELECT greatest(expires_at, watermark) < now() FROM idgen_leases")
        });
    }
}

#[test]
fn the_same_server_gets_its_number_back_at_once_after_a_crash_or_a_restart() {
    let hq = coordinator(Server::builder());
    let mut shard = shard_of(leasing(5, 600), &[hq.host()]);
    let mut ids = vec![shard.db().id(NEXT)];
    for end in [Server::crash, Server::stop, Server::crash] {
        end(&mut shard);
        shard.start();
        ids.push(shard.db().id(NEXT));
    }
    shard.kill_a_backend();
    ids.push(shard.db().id(NEXT));
    assert!(ids.is_sorted_by(|a, b| a < b));
}

#[test]
fn a_release_or_a_clean_shutdown_hands_a_number_over_above_all_its_ids() {
    let hq = coordinator(Server::builder());
    let mut shards = [0; 2].map(|_| {
        shard_of(
            leasing(5, 600).set("idgen.max_clock_lead = 1min"),
            &[hq.host()],
        )
    });
    let leap = "SELECT snowflake_advance(snowflake_min(now() + interval '20 s'), 's')";
    shards[0]
        .db()
        .run("CREATE SEQUENCE s; SELECT snowflake_register('s')")
        .run(leap);
    let highest = shards[0].db().id("snowflake_nextval('s')");
    shards[0]
        .db()
        .run("DROP SEQUENCE s; SELECT shard_release(5)");

    let inherited = shards[1].db().id(NEXT);
    assert!(inherited > highest);
    shards[1].stop();
    hq.db()
        .holds("state = 'released' AND watermark < now() + interval '25 s' FROM idgen_leases");
    assert!(shards[0].db().id(NEXT) > inherited);
}

#[test]
fn a_holder_that_issues_nothing_does_not_lower_the_watermark() {
    let hq = coordinator(Server::builder());
    let shards = [0; 2].map(|_| shard_of(leasing(5, 600), &[hq.host()]));
    shards[0].db().id(NEXT);
    hq.db().run("SELECT shard_revoke(5)");
    let watermark = hq.db().text("SELECT watermark FROM idgen_leases");
    let mut successor = shards[1].db();
    assert!(
        successor
            .fails("SELECT snowflake_next()", "58000")
            .contains("previous holder")
    );
    // The watermark belongs to that number, and stops no other.
    successor
        .holds("timestamp_of(snowflake_next(6)) <= clock_timestamp() + '1 s'")
        .run("SELECT shard_release(5)");
    hq.db().holds(&format!(
        "state = 'released' AND watermark >= '{watermark}' FROM idgen_leases WHERE shard_id = 5"
    ));
}

#[test]
fn a_revoked_holder_stops_and_the_next_starts_above_it() {
    let hq = coordinator(Server::builder());
    let shards = [0; 2].map(|_| shard_of(leasing(5, 3), &[hq.host()]));
    let mut old = shards[0].db();
    let mut last = old.id(NEXT);
    hq.db().run("SELECT shard_revoke(5)");
    wait_until("the old holder to stop", || {
        old.try_id(NEXT).inspect(|id| last = *id).is_err()
    });
    old.refuses("SELECT snowflake_next()", "was revoked");
    assert!(first_id(&shards[1]) > last);
}

#[test]
fn a_refusal_is_no_longer_reported_once_the_lease_has_been_granted() {
    let mut hq = coordinator(Server::builder());
    let shard = shard_of(leasing(5, 1), &[hq.host()]);
    let mut db = shard.db();
    db.id(NEXT);
    hq.db().run("SELECT shard_revoke(5)");
    wait_until("the holder to stop", || db.try_id(NEXT).is_err());
    assert!(db.findings().contains("was revoked"));
    db.run("SELECT shard_release(5)");
    wait_until("a new lease", || db.try_id(NEXT).is_ok());
    hq.stop();
    wait_until("it to expire", || db.findings().contains("has expired"));
    assert!(!db.findings().contains("was revoked"));
}

#[test]
fn a_coordinator_can_be_its_own_shard() {
    let server = coordinator(leasing(5, 60).set("idgen.coordinator = hq"));
    point_at(&mut server.db(), &[server.host()]);
    server
        .db()
        .run("SELECT range_create('c')")
        .holds("range_next('c') = 1 AND shard_id_of(snowflake_next()) = 5");
    server
        .db()
        .run("SELECT shard_revoke(5)")
        .holds("state = 'revoked' FROM idgen_leases");
}

#[test]
fn an_ordinary_role_gets_no_id_by_turning_the_lease_off() {
    let server = Server::shard(5);
    server
        .db()
        .run("CREATE ROLE app LOGIN; ALTER DATABASE postgres SET idgen.lease = on");
    with_options(&server, "app", "-c idgen.lease=off")
        .refuses("SELECT snowflake_next()", "no valid value for idgen.lease");
    server
        .connect("postgres", "app")
        .run("SET idgen.lease = off")
        .refuses("SELECT snowflake_next()", "leases need idgen.coordinator");
}

#[test]
fn dropping_a_database_hands_its_numbers_back() {
    let hq = coordinator(Server::builder());
    let shard = leasing(5, 600).set("idgen.coordinator = hq").start();
    let mut doomed = shard.create_database("doomed", &[]);
    point_at(&mut doomed, &[hq.host()]);
    doomed.id(NEXT);
    drop(doomed);
    shard.db().run("DROP DATABASE doomed");
    wait_until("the release", || {
        hq.db().text("SELECT state FROM idgen_leases") == "released"
    });
}

#[test]
fn a_release_after_a_crash_covers_the_ids_from_before_it() {
    let hq = coordinator(Server::builder());
    let mut shard = shard_of(leasing(5, 600), &[hq.host()]);
    let last = shard
        .db()
        .run("CREATE SEQUENCE s; SELECT snowflake_register('s')")
        .id("snowflake_nextval('s')");
    shard.db().run("DROP SEQUENCE s");
    shard.crash();
    shard.start();
    shard.db().run("SELECT shard_release(5)");
    hq.db().holds(&format!(
        "state = 'released' AND watermark >= timestamp_of({last}) FROM idgen_leases"
    ));
}

mod slow {
    use super::*;

    #[test]
    fn thousands_of_numbers_are_renewed_together() {
        let hq = coordinator(Server::builder().set("fsync = off"));
        let shard = shard_of(leasing(5, 9), &[hq.host()]);
        let mut db = shard.db();
        db.holds(
            "count(DISTINCT shard_id_of(snowflake_next(n))) = 2000 FROM generate_series(1, 2000) AS n",
        );
        let expiry = hq.db().text("SELECT max(expires_at) FROM idgen_leases");
        wait_until("a renewal", || {
            hq.db().one(&format!(
                "SELECT count(*) = 2000 AND count(DISTINCT expires_at) = 1 FROM idgen_leases WHERE expires_at > '{expiry}'"
            ))
        });
    }
}
