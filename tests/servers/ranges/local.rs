//! A database that is its own coordinator.

use harness::{Server, assert_distinct, wait_until};

use crate::support::calls::VALUE;
use crate::support::load::{clients, in_background, under_load};

#[test]
fn a_claim_outlives_a_rollback_and_a_crash() {
    let mut server = Server::builder().start();
    let mut db = server.db();
    db.run("SELECT range_create('c')");
    let mut last = 0;
    for take in ["last_id FROM range_claim('c', 10)", VALUE] {
        let rolled_back = db.run("BEGIN").id(take);
        let uncommitted = db.run("ROLLBACK; BEGIN").id(take);
        server.crash();
        server.start();
        db = server.db();
        let first = db.id("first_id FROM range_claim('c', 10)");
        assert!(last < rolled_back && rolled_back < uncommitted && uncommitted < first);
        last = first + 9;
    }
}

#[test]
fn values_are_dense_and_distinct_across_connections_and_need_no_worker() {
    let server = Server::builder().set("max_worker_processes = 0").start();
    server
        .db()
        .run("SELECT range_create('c', step => 10, max_claim => 500)");
    let mut values = under_load(clients(&[&server, &server]), VALUE, || {
        wait_until("many claims", || {
            server.db().id("count(*) FROM idgen_ranges") > 100
        });
    });
    values.sort_unstable();
    assert!(values.iter().copied().eq(1..=values.len() as i64));
}

#[test]
fn an_open_transaction_holds_up_no_other_claim() {
    let server = Server::builder().start();
    let (mut first, mut second) = (server.db(), server.db());
    first
        .run("SELECT range_create('c')")
        .run("SELECT count(*) FROM generate_series(1, 1005) n, range_claim('c', 1 + 0 * n)");
    second.run("SET lock_timeout = '5s'; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    let mut values = vec![
        first.id("first_id FROM range_claim('c', 1)"),
        first.run("BEGIN").id("first_id FROM range_claim('c', 1)"),
    ];
    values.push(second.id("first_id FROM range_claim('c', 1)"));
    assert_distinct(values);
}

#[test]
fn a_claim_sees_a_limit_that_was_lowered_while_it_waited() {
    let server = Server::builder().start();
    let mut admin = server.db();
    admin
        .run("SELECT range_create('c'), range_claim('c', 10)")
        .run("BEGIN; SELECT range_alter('c', max_value => 10)");
    let claimer = in_background(server.db(), "SELECT range_claim('c', 10)");
    server.wait_for_waiter("Lock");
    admin.run("COMMIT");
    assert_eq!(claimer.join().unwrap(), "2200H");
}

#[test]
fn counters_and_their_ledger_survive_dump_and_restore() {
    let old = Server::builder().start();
    let mut db = old.db();
    db.run("SELECT range_create('c'), range_create('untouched', 7), range_create('dropped'), range_claim('dropped', 1), range_drop('dropped')");
    let last = db.id("last_id FROM range_claim('c', 12345)");
    let mut new = Server::builder().init();
    new.start();
    new.psql("postgres", &old.dump("postgres", &[]));
    assert_eq!(
        new.db().text("TABLE idgen_ranges"),
        db.text("TABLE idgen_ranges")
    );
    assert_eq!(
        [new.db().id(VALUE), new.db().id("range_next('untouched')")],
        [last + 1, 7]
    );
    new.db()
        .run("DROP EXTENSION idgen")
        .holds("NOT EXISTS (SELECT FROM pg_sequences)");
}

#[test]
fn data_centres_that_never_talk_never_meet() {
    let values = [0, 1].map(|datacenter| {
        let server = Server::builder().start();
        server
            .db()
            .run(&format!(
                "SELECT range_create('c', datacenter => {datacenter})"
            ))
            .ids(VALUE, 2000)
    });
    assert_eq!([values[0][0], values[1][0]], [1, (1 << 56) + 1]);
    assert_distinct(values.concat());
}

#[test]
fn claims_rarely_fail_a_serializable_transaction() {
    let server = Server::builder().start();
    let mut pair = [server.db(), server.db()];
    pair[0].run("SELECT range_create('c')");
    let failures = (0..20).filter(|_| {
        pair.iter_mut().for_each(|db| {
            _ = db.run("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT range_claim('c', 1)")
        });
        pair.iter_mut()
            .filter_map(|db| db.client.batch_execute("COMMIT").err())
            .count()
            > 0
    });
    assert!(failures.count() <= 2);
}
