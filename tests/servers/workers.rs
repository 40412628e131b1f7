//! The one worker of a server: what it serves, what it never holds up, and when it ends.

use harness::{Db, Mode, Proxy, Server, TwoAddresses, assert_distinct, wait_until};

use crate::ranges::VALUE;
use crate::sequences::counter_sequence;
use crate::sharded::{PASSWORD, coordinator, leasing, point_at, shard_of};
use crate::{NEXT, in_background};

const WORKERS: &str = "count(*) FROM pg_stat_activity WHERE backend_type = 'idgen worker'";

/// A coordinator with the counter `c`, which its shards reach with a password.
fn hq() -> Server {
    let server = coordinator(Server::builder());
    server.db().run("SELECT range_create('c')");
    server
}

/// A shard whose coordinator is `hq.test`, a name that does not resolve until the test says so.
fn shard_by_name(port: u16) -> Server {
    let mut shard = Server::builder()
        .set("idgen.coordinator = hq\nidgen.coordinator_timeout = 1h")
        .init();
    shard.take_over_names();
    shard.start();
    let mut db = shard.db();
    point_at(db.run("CREATE EXTENSION idgen"), &["hq.test"]);
    db.run(&format!(
        "ALTER SERVER hq OPTIONS (ADD port '{port}', ADD gssencmode 'disable')"
    ));
    shard
}

#[test]
fn twenty_monitored_databases_get_ranges_and_leases_from_one_worker() {
    let hq = hq();
    let shard = shard_of(leasing(-1, 600).set("fsync = off"), &[hq.host()]);
    let mut databases: Vec<Db> = Vec::new();
    for n in 0..20 {
        shard.connect("template1", "postgres").run(&format!(
            "CREATE DATABASE d{n} TEMPLATE postgres STRATEGY file_copy"
        ));
        let mut db = shard.connect(&format!("d{n}"), "postgres");
        db.run("SET idgen.coordinator_timeout = '30s'; SELECT idgen_health()");
        databases.push(db);
    }
    assert_distinct(databases.iter_mut().map(|db| db.id(VALUE)).collect());
    let shard_id = "shard_id_of(snowflake_next())::bigint";
    assert_distinct(databases.iter_mut().map(|db| db.id(shard_id)).collect());
    assert_eq!(shard.db().id(WORKERS), 1);
    shard
        .db()
        .holds("setting = boot_val FROM pg_settings WHERE name = 'max_worker_processes'");
}

#[test]
fn a_silent_coordinator_of_one_database_holds_up_no_other() {
    let hq = hq();
    let silent = Proxy::to(&hq);
    silent.set(Mode::Silent);
    let builder = Server::builder().set("idgen.coordinator_timeout = 1h");
    let shard = shard_of(builder, &[silent.host()]);
    let _stuck = in_background(shard.db(), "SELECT range_next('c')");
    shard.wait_for_waiter("Extension");
    let mut other = shard.create_database("other", &[]);
    point_at(&mut other, &[hq.host()]);
    assert_eq!(other.run("SET statement_timeout = '30s'").id(VALUE), 1);
}

#[test]
fn a_name_that_never_resolves_holds_up_no_other_database_no_drop_and_no_shutdown() {
    let hq = hq();
    let addresses = TwoAddresses::to(&hq);
    let mut shard = shard_by_name(addresses.port());
    let stuck = in_background(shard.db(), "SELECT range_next('c')");
    wait_until("the look-up", || shard.has_looked_up("hq.test"));

    let mut other = shard.create_database("other", &[]);
    point_at(&mut other, &[hq.host()]);
    assert_eq!(other.run("SET statement_timeout = '30s'").id(VALUE), 1);
    drop(other);
    shard
        .db()
        .run("SET statement_timeout = '30s'")
        .run("DROP DATABASE other");
    assert!(!stuck.is_finished());
    shard.stop();
    assert_ne!(stuck.join().unwrap(), "");
}

#[test]
fn a_silent_first_address_is_left_after_connect_timeout_or_its_share_of_the_time() {
    let hq = hq();
    let addresses = TwoAddresses::to(&hq);
    for set_up in [
        "ALTER SERVER hq OPTIONS (ADD connect_timeout '2')",
        "SET idgen.coordinator_timeout = '6s'",
    ] {
        let shard = shard_by_name(addresses.port());
        shard.resolve("hq.test", "1 2");
        let mut db = shard.db();
        db.run(set_up).run("SET statement_timeout = '30s'");
        assert!(db.id(VALUE) > 0);
    }
}

#[test]
fn a_renamed_server_goes_on_issuing_under_the_same_lease() {
    let hq = hq();
    let shard = shard_of(leasing(5, 600), &[hq.host()]);
    let mut db = shard.db();
    let before = [db.id(NEXT), db.id(VALUE)];
    db.run("ALTER SERVER hq RENAME TO hub; ALTER DATABASE postgres SET idgen.coordinator = hub");
    db.refuses(
        "SELECT snowflake_next()",
        "foreign server hq, which does not exist",
    );
    let mut db = shard.db();
    assert!(db.id(NEXT) > before[0]);
    assert_eq!(db.id(VALUE), before[1] + 1);

    // Nor does a server that is made anew lock the shard out.
    db.run("DROP EXTENSION postgres_fdw CASCADE; SET idgen.coordinator = hq");
    point_at(&mut db, &[hq.host()]);
    assert!(db.id(NEXT) > before[0]);
}

#[test]
fn a_lease_and_then_the_worker_end_when_their_reason_has_gone() {
    let hq = hq();
    let shard = Server::builder()
        .set("idgen.lease_duration = 10min\nfsync = off")
        .start();
    let changes = [
        // The first keeps its lease. What its owner has planted is never called.
        "CREATE FUNCTION public.unnest(text[]) RETURNS SETOF text LANGUAGE sql AS 'SELECT NULL';
         ALTER DATABASE @ SET search_path = public, pg_catalog",
        "DROP EXTENSION idgen",
        "ALTER SERVER hq RENAME TO hub; DROP EXTENSION idgen",
        "DROP SERVER hq CASCADE",
        "DROP USER MAPPING FOR PUBLIC SERVER hq",
        "ALTER DATABASE @ RESET idgen.coordinator",
        "ALTER DATABASE @ SET idgen.namespace = other",
        "ALTER DATABASE @ SET idgen.lease = off",
    ];
    for (n, change) in changes.iter().enumerate() {
        let name = format!("d{n}");
        let mut db = shard.create_database(&name, &["idgen.coordinator = hq", "idgen.lease = on"]);
        point_at(&mut db, &[hq.host()]);
        db.id(&format!("snowflake_next({n})"));
        db.run(&change.replace('@', &name));
    }
    let held = || {
        hq.db()
            .text("SELECT shard_id FROM idgen_leases WHERE state = 'held'")
    };
    wait_until("all leases but one to be released", || held() == "0");
    assert_eq!(shard.db().id(WORKERS), 1);
    shard.db().run("DROP DATABASE d0 WITH (FORCE)");
    wait_until("the worker to end", || shard.db().id(WORKERS) == 0);
    assert_eq!(held(), "");
}

#[test]
fn a_database_that_is_kept_locked_ties_up_no_worker_slot() {
    let hq = hq();
    let shard = leasing(5, 600).set("idgen.coordinator = hq").start();
    let mut db = shard.create_database("locked", &[]);
    point_at(&mut db, &[hq.host()]);
    db.id(NEXT);
    drop(db);
    let mut owner = shard.db();
    owner.run("BEGIN; ALTER DATABASE locked RENAME TO renamed");
    wait_until("the review to give up", || {
        shard.log().contains("lock timeout")
    });
    owner.run("ROLLBACK");
    hq.db().holds("state = 'held' FROM idgen_leases");
}

#[test]
fn the_server_of_an_ordinary_role_needs_a_password_that_the_coordinator_asks_for() {
    let hq = hq();
    let shard = shard_of(Server::builder(), &[hq.host()]);
    let mut admin = shard.db();
    admin.run(
        "CREATE ROLE owner LOGIN; GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO owner;
         GRANT EXECUTE ON FUNCTION range_next TO owner; ALTER SERVER hq OWNER TO owner",
    );
    let mut owner = shard.connect("postgres", "owner");
    let map = |options: &str| {
        format!(
            "DROP USER MAPPING FOR PUBLIC SERVER hq;
             CREATE USER MAPPING FOR PUBLIC SERVER hq OPTIONS ({options})"
        )
    };
    // The coordinator trusts its role `postgres`.
    for (options, why) in [
        ("user 'postgres'", "has none"),
        ("user 'postgres', password 'any'", "did not ask"),
    ] {
        owner.run(&map(options));
        // Who calls makes no difference, since all callers share the connection.
        for db in [&mut owner, &mut admin] {
            let report = db.fails("SELECT range_next('c')", "2F003");
            assert!(report.contains(why), "{report}");
        }
    }
    let waiver = map("user 'postgres', password_required 'false'");
    owner.fails(&waiver, "42501");
    hq.db().holds("count(*) = 0 FROM idgen_ranges");

    // Each asks for a counter that does not exist, which only the coordinator can say.
    let reaches_it = |db: &mut Db| db.fails("SELECT range_next('unknown')", "42704");
    reaches_it(owner.run(&map(&format!("user 'shard', password $${PASSWORD}$$"))));
    reaches_it(admin.run(&waiver));
    reaches_it(
        admin
            .run(&map("user 'postgres'"))
            .run("ALTER ROLE owner SUPERUSER"),
    );
    admin
        .run("ALTER ROLE owner NOSUPERUSER")
        .fails("SELECT range_next('unknown')", "2F003");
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
