//! What claims cost a transaction.

use harness::Server;

#[test]
fn thousands_of_claims_take_one_transaction_id_and_trim_the_ledger_once() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run("SELECT range_create('c', step => 1)");
    let next_xid = "pg_current_xact_id()::text::bigint";
    let before = db.id(next_xid);
    db.run("BEGIN; SELECT range_claim('c', 1) FROM generate_series(1, 1500)")
        .holds("pg_stat_get_xact_tuples_returned('_idgen.ledger_order'::regclass) < 1500")
        .run("COMMIT");
    assert!(db.id(next_xid) - before < 10);
    db.holds("count(*) = 1000 AND max(last_id) = 1500 FROM idgen_ranges");
}

#[test]
fn a_transaction_can_drop_what_it_has_claimed_from() {
    let server = Server::shard(5);
    for drop in ["SELECT range_drop('c')", "DROP EXTENSION idgen"] {
        server.db().run("SELECT range_create('c')");
        server
            .db()
            .run(&format!("BEGIN; SELECT range_next('c'); {drop}; COMMIT"));
    }
}
