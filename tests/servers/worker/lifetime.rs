//! What the one worker serves, and when it lets go of a lease or ends.

use harness::{Db, Server, assert_distinct, wait_until};

use crate::support::calls::{NEXT, VALUE};
use crate::support::sharded::{coordinator_with_counter, leasing, point_at, shard_of};

const WORKERS: &str = "count(*) FROM pg_stat_activity WHERE backend_type = 'idgen worker'";

#[test]
fn twenty_monitored_databases_get_ranges_and_leases_from_one_worker() {
    let hq = coordinator_with_counter();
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
fn a_renamed_server_goes_on_issuing_under_the_same_lease() {
    let hq = coordinator_with_counter();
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

mod slow {
    use super::*;

    #[test]
    fn a_lease_is_released_and_the_worker_exits_when_no_longer_needed() {
        let hq = coordinator_with_counter();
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
            let mut db =
                shard.create_database(&name, &["idgen.coordinator = hq", "idgen.lease = on"]);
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
        let hq = coordinator_with_counter();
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
}
