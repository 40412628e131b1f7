//! Ranges from another server.

use harness::{Db, Mode, Proxy, Server, assert_distinct, wait_for, wait_until};

use crate::support::calls::VALUE;
use crate::support::issuers::counter_sequence;
use crate::support::load::{clients, in_background, under_load};
use crate::support::sharded::{PASSWORD, coordinator, point_at, shard_of, worker};

/// A coordinator with the counter `c`, whose claims stay small.
fn hq() -> Server {
    let server = coordinator(Server::builder());
    server
        .db()
        .run("SELECT range_create('c', step => 100, max_claim => 2000)");
    server
}

/// Takes values until a call fails with `sqlstate`, and returns them with the report.
#[track_caller]
fn drain(db: &mut Db, sqlstate: &str) -> (Vec<i64>, String) {
    let values: Vec<i64> = (0..10_000).map_while(|_| db.try_id(VALUE).ok()).collect();
    (values, db.fails("SELECT range_next('c')", sqlstate))
}

#[test]
fn shards_and_applications_share_a_counter_and_the_ledger_shows_them() {
    let hq = hq();
    let mut shards = [0; 2].map(|_| shard_of(Server::builder(), &[hq.host()]));
    let mut claimed: Vec<i64> = Vec::new();
    let mut values =
        under_load(clients(&[&shards[0], &shards[1]]), VALUE, || {
            wait_until("many claims", || {
                claimed.extend(hq.db().all::<i64>(
                    "SELECT generate_series(first_id, last_id) FROM range_claim('c', 50)",
                ));
                hq.db()
                    .one("SELECT count(DISTINCT holder) = 3 AND count(*) > 40 FROM idgen_ranges")
            });
        });
    shards[0].crash();
    shards[0].start();
    values.extend(shards[0].db().ids(VALUE, 3000));
    assert_distinct([values, claimed].concat());
    hq.db().holds(&format!(
        "bool_or(holder LIKE '%{}%') FROM idgen_ranges",
        shards[1].host()
    ));
}

#[test]
fn a_shard_refuses_administration_and_passes_on_the_coordinators_errors() {
    let hq = hq();
    let shard = shard_of(Server::builder(), &[hq.host()]);
    let mut db = shard.db();
    for call in [
        "range_create('x')",
        "range_alter('c')",
        "range_claim('c', 1)",
        "range_advance('c', 1)",
        "range_drop('c')",
        "shard_revoke(1)",
    ] {
        db.refuses(
            &format!("SELECT {call}"),
            "its coordinator is foreign server \"hq\"",
        );
    }
    db.fails("SELECT range_next('x''; --')", "42704");
    hq.db()
        .run("SELECT range_create('x''; --', 2147483646, 2147483647)");
    assert_eq!(db.ids("range_next('x''; --')", 2), [2147483646, 2147483647]);
    db.fails("SELECT range_next('x''; --')", "2200H");

    assert_eq!(db.id(VALUE), 1);
    db.run("SET idgen.namespace = other")
        .fails("SELECT range_next('c')", "42704");
    hq.db()
        .run("SET idgen.namespace = other; SELECT range_create('c', 500000)");
    assert_eq!(
        [db.id(VALUE), db.run("RESET idgen.namespace").id(VALUE)],
        [500_000, 2]
    );

    hq.db()
        .run("REVOKE EXECUTE ON FUNCTION _idgen_serve FROM shard");
    assert!(drain(&mut db, "42501").1.contains("GRANT EXECUTE"));
}

#[test]
fn an_outage_fails_calls_only_when_the_ranges_in_hand_run_out() {
    let mut hq = hq();
    let shard = shard_of(Server::builder(), &[hq.host()]);
    let mut db = shard.db();
    db.id(VALUE);
    wait_until("the fetch ahead", || {
        db.one("SELECT values_in_hand >= 199 FROM idgen_status")
    });
    hq.crash();
    let (values, report) = drain(db.run("SET idgen.coordinator_timeout = '300ms'"), "53000");
    assert!(
        values.len() >= 199 && report.contains("out of reach"),
        "{report}"
    );
    hq.start();
    assert!(db.run("RESET idgen.coordinator_timeout").id(VALUE) > values[values.len() - 1]);
}

#[test]
fn a_silent_coordinator_holds_up_no_cancel_no_drop_and_no_shutdown() {
    let hq = hq();
    let network = Proxy::to(&hq);
    network.set(Mode::Silent);
    let mut shard = shard_of(
        Server::builder().set("idgen.coordinator_timeout = 1h"),
        &[network.host()],
    );
    shard.db().fails(
        "SET idgen.coordinator_timeout = '300ms'; SELECT range_next('c')",
        "53000",
    );
    network.set(Mode::Delay(0));
    wait_for("a value", || {
        shard
            .db()
            .run("SET idgen.coordinator_timeout = '300ms'")
            .try_id(VALUE)
            .ok()
    });
    network.set(Mode::Silent);
    drain(shard.db().run("SET statement_timeout = '300ms'"), "57014");

    let mut doomed = shard.create_database("doomed", &[]);
    point_at(&mut doomed, &[network.host()]);
    doomed.fails(
        "SET statement_timeout = '300ms'; SELECT range_next('c')",
        "57014",
    );
    drop(doomed);
    shard.db().run("DROP DATABASE doomed");

    let waiter = in_background(shard.db(), "SELECT range_next('c')");
    shard.wait_for_waiter(if shard.installation.major >= 17 {
        "IdgenCoordinator"
    } else {
        "Extension"
    });
    shard.stop();
    assert_ne!(waiter.join().unwrap(), "");
}

#[test]
fn a_shard_holds_up_no_smart_shutdown_of_its_coordinator() {
    let mut hq = hq();
    let shard = shard_of(
        Server::builder().set("idgen.coordinator_timeout = 300ms"),
        &[hq.host()],
    );
    let values = under_load(clients(&[&shard]), VALUE, || {
        wait_until("a few claims", || {
            hq.db().id("count(*) FROM idgen_ranges") > 3
        });
        hq.stop_with("TERM");
    });
    assert_distinct(values);
}

#[test]
fn a_coordinator_failover_under_load_repeats_no_value() {
    let mut primary = hq();
    let standby = Server::builder().synchronous_standby_of(&primary);
    let shards = [0; 2].map(|_| shard_of(Server::builder(), &[primary.host(), standby.host()]));
    let claims = |server: &Server| server.db().id("count(*) FROM idgen_ranges");
    let values = under_load(clients(&[&shards[0], &shards[1]]), VALUE, || {
        wait_until("claims on the primary", || claims(&primary) > 20);
        primary.crash();
        standby.promote();
        let before = claims(&standby);
        wait_until("claims on the standby", || claims(&standby) > before + 20);
    });
    assert_distinct(values);
}

#[test]
fn a_silent_first_host_is_passed_over() {
    let hq = hq();
    let silent = Proxy::to(&hq);
    silent.set(Mode::Silent);
    let shard = shard_of(
        Server::builder().set("idgen.coordinator_timeout = 2s"),
        &[silent.host(), hq.host()],
    );
    assert_eq!(wait_for("a value", || shard.db().try_id(VALUE).ok()), 1);
}

#[test]
fn a_counter_that_has_gone_back_is_refused_until_it_is_advanced() {
    let mut hq = hq();
    let mut restored = Server::builder().copy_of(&hq, &[]);
    restored.stop();
    let shard = shard_of(Server::builder(), &[hq.host(), restored.host()]);
    let mut db = shard.db();
    let mut values = db.ids(VALUE, 5000);
    let handed_out = |server: &Server| server.db().id("next_value - 1 FROM idgen_counters");
    hq.stop();
    restored.start();

    values.extend((0..10_000).map_while(|_| db.try_id(VALUE).ok()));
    let report = db.refuses("SELECT range_next('c')", "has gone back");
    assert!(report.contains("range_advance"), "{report}");
    assert_eq!(handed_out(&restored), 0);
    assert!(
        db.text("SELECT finding FROM idgen_check()")
            .contains("gone back")
    );
    restored.db().run("SELECT range_advance('c', 1000000)");
    values.extend(db.ids(VALUE, 5000));
    assert_distinct(values);
}

#[test]
fn an_inserting_role_needs_no_access_to_the_server_and_never_sees_its_password() {
    let hq = hq();
    let shard = shard_of(
        Server::builder().set("log_min_messages = debug1"),
        &[hq.host()],
    );
    shard.db().run(
        "CREATE ROLE app LOGIN; CREATE TABLE t (id int DEFAULT range_next('c'));
         GRANT INSERT ON t TO app; GRANT EXECUTE ON FUNCTION range_next TO app",
    );
    let mut app = shard.connect("postgres", "app");
    app.run("INSERT INTO t DEFAULT VALUES");
    hq.db().run("ALTER ROLE shard PASSWORD 'changed'; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'shard'");
    shard.configure("idgen.coordinator_timeout", "1s");
    let report = drain(&mut app, "53000").1;
    assert!(
        report.contains("password authentication failed"),
        "{report}"
    );
    let views = shard
        .db()
        .text("SELECT idgen_health(); TABLE idgen_status; TABLE pg_stat_activity");
    for text in [
        report,
        views,
        shard.log(),
        hq.log(),
        hq.db().text("TABLE idgen_ranges"),
    ] {
        assert!(!text.contains(&PASSWORD[8..]));
    }
    shard
        .db()
        .run("ALTER USER MAPPING FOR PUBLIC SERVER hq OPTIONS (SET password 'changed')");
    wait_for("the new password to be used", || app.try_id(VALUE).ok());
}

#[test]
fn the_worker_comes_back_when_killed_and_its_lack_is_reported() {
    let hq = hq();
    let shard = shard_of(Server::builder(), &[hq.host()]);
    let mut values = shard.db().ids(VALUE, 10);
    shard
        .db()
        .holds(&format!("pg_terminate_backend({}, 30000)", worker(&shard)));
    values.extend(shard.db().ids(VALUE, 10_000));
    assert_distinct(values);

    let crowded = shard_of(
        Server::builder().set("max_worker_processes = 0\nidgen.coordinator_timeout = 200ms"),
        &[hq.host()],
    );
    assert!(
        crowded
            .db()
            .fails("SELECT range_next('c')", "53000")
            .contains("max_worker_processes")
    );
}

#[test]
fn a_locked_counter_holds_up_no_other() {
    let hq = hq();
    let shard = shard_of(Server::builder(), &[hq.host()]);
    let mut admin = hq.db();
    admin
        .run("SELECT range_create(n::text) FROM generate_series(1, 8) AS n")
        .run("BEGIN; SELECT range_alter('c')");
    let waiter = in_background(
        shard.db(),
        "SET idgen.coordinator_timeout = '1min'; SELECT range_next('c')",
    );
    hq.wait_for_waiter("Lock");
    shard
        .db()
        .run("SET statement_timeout = '30s'; SET idgen.coordinator_timeout = '1min'")
        .holds("sum(range_next(n::text)) = 8 FROM generate_series(1, 8) AS n");
    admin.run("COMMIT");
    assert_eq!(waiter.join().unwrap(), "");
}

#[test]
fn a_change_of_server_that_is_rolled_back_does_not_last() {
    let hq = hq();
    let shard = shard_of(Server::builder(), &[hq.host()]);
    let mut db = shard.db();
    db.id(VALUE);
    shard.db().run(
        "BEGIN; ALTER SERVER hq OPTIONS (SET dbname 'nope'); SELECT range_next('c'); ROLLBACK",
    );
    assert_distinct(db.ids(VALUE, 10_000));
}

#[test]
fn another_refusal_of_the_coordinator_is_not_taken_for_a_counter_that_has_gone_back() {
    let hq = hq();
    hq.db()
        .run("SELECT range_alter('c', step => 1, max_claim => 1)");
    let shard = shard_of(Server::builder(), &[hq.host()]);
    let mut db = shard.db();
    db.id(VALUE);
    let sequence = counter_sequence(&mut hq.db());
    hq.db()
        .run(&format!("ALTER SEQUENCE {sequence} SET UNLOGGED"));
    db.refuses(
        "SELECT range_next('c') FROM generate_series(1, 100)",
        "is not logged",
    );
    let findings = db.text("SELECT finding FROM idgen_check()");
    assert!(!findings.contains("gone back"), "{findings}");
}
