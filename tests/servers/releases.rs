//! Running servers of each earlier release, as they are upgraded. Only `make test-upgrades` runs
//! these, since it builds the releases.

use harness::{Edition, PORTABLE_SCRIPT, Release, Server, assert_distinct, wait_until};

use crate::support::calls::{NEXT, VALUE};
use crate::support::clock::{assert_goes_on_above, clocked};
use crate::support::editions::GENERATORS;
use crate::support::load::under_load;
use crate::support::sharded::{coordinator, coordinator_with_counter, leasing, point_at, shard_of};
use crate::walk::walk;

const UPDATE: &str = "ALTER EXTENSION idgen UPDATE";

#[test]
fn a_shard_of_each_release_keeps_its_lease_while_its_coordinator_and_then_it_are_upgraded() {
    for release in Release::all() {
        println!("{release:?}");
        let mut hq = coordinator(Server::builder().release(&release));
        hq.db()
            .run("SELECT range_create('c', step => 1, max_claim => 1)");
        let mut shard = shard_of(leasing(5, 600).release(&release), &[hq.host()]);
        let (first_id, first_value) = (shard.db().id(NEXT), shard.db().id("range_next('c')"));

        hq.install_this_release();
        hq.db().run(UPDATE);
        shard.restart();
        let values = shard.db().ids("range_next('c')", 5);
        let last_id = shard.db().id(NEXT);
        assert!(values[0] > first_value && last_id > first_id);

        // After a crash, only its token file shows that the lease is this server's.
        shard.crash();
        shard.install_this_release();
        let mut db = shard.db();
        db.run(UPDATE);
        assert!(db.id(NEXT) > last_id && db.id("range_next('c')") > values[4]);
    }
}

#[test]
fn an_upgraded_shard_that_is_restored_from_a_plain_dump_goes_on_once_it_has_its_coordinator() {
    let hq = coordinator_with_counter();
    let mut shard = Server::builder().release(&Release::latest()).start();
    point_at(&mut shard.db(), &[hq.host()]);
    let set = "ALTER DATABASE postgres SET idgen.coordinator = hq";
    shard.db().run("SELECT range_create('c')").run(set);
    let first = shard.db().id(VALUE);
    shard.install_this_release();
    shard.db().run(UPDATE);

    let restored = Server::builder().start();
    restored.psql("postgres", &shard.dump("postgres", &[]));
    let call = format!("SELECT {VALUE}");
    restored.db().refuses(&call, "idgen.coordinator is not set");
    restored.db().run(set);
    assert!(restored.db().id(VALUE) > first);
}

#[test]
fn an_id_from_an_update_that_never_commits_outlives_a_crash() {
    let builder = clocked().clock("2030-01-01 00:00:00");
    let mut server = builder.release(&Release::of("0.2.0")).start();
    server.db().run(
        "CREATE SEQUENCE g1; CREATE SEQUENCE g2; SELECT snowflake_register('g1'), snowflake_register('g2')",
    );
    server.install_this_release();
    let mut db = server.db();
    db.run("BEGIN").run(UPDATE).id("snowflake_nextval('g1')");
    let last = db.id("snowflake_nextval('g2')");
    server.crash();
    server.set_clock("2029-12-31 23:59:00");
    server.start();
    server.db().run(UPDATE);
    assert_goes_on_above(&server, "snowflake_nextval('g2')", last);
}

#[test]
fn a_random_walk_from_the_latest_release_repeats_nothing() {
    for edition in Edition::BOTH {
        walk(edition, Some(&Release::latest()));
    }
}

#[test]
fn an_upgrade_of_the_portable_edition_under_writes_repeats_nothing() {
    for release in Release::with_both_editions() {
        for next in GENERATORS {
            let server = Server::builder().clock("2030-01-01 00:00:00").start_empty();
            let mut db = server.owner();
            db.run(&release.portable_script())
                .run("SELECT idgen_set_shard(5)");
            let first = db.id(next);
            let ids = under_load(vec![server.owner(), server.owner()], next, || {
                wait_until("some IDs", || db.id(next) > first + 1000);
                db.run(&PORTABLE_SCRIPT);
                let upgraded = db.id(next);
                wait_until("more IDs", || db.id(next) > upgraded + 1000);
            });
            assert_distinct(ids);
        }
    }
}
