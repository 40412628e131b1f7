//! A sequence that is altered or dropped while it is in use.

use harness::{Server, assert_distinct};

use crate::support::calls::VALUE;
use crate::support::issuers::{NAMED, server_with_issuers};
use crate::support::load::{clients, in_background, under_load};

#[test]
fn a_transaction_that_has_issued_may_drop_or_unlog_its_generator_and_drop_its_counter() {
    let server = server_with_issuers();
    let mut db = server.db();
    db.run(&format!("SELECT {NAMED}; ALTER SEQUENCE s SET UNLOGGED"))
        .refuses(&format!("SELECT {NAMED}"), "logged");
    db.run("ALTER SEQUENCE s SET LOGGED")
        .run(&format!("SELECT {NAMED}; DROP SEQUENCE s"))
        .run(&format!("SELECT {VALUE}; SELECT range_drop('c')"));
    db.fails(&format!("SELECT {NAMED}"), "42P01");
    db.fails(&format!("SELECT {VALUE}"), "42704");
}

#[test]
fn altering_the_sequence_while_another_reserves_never_hangs() {
    let server = Server::shard(5);
    let mut alterer = server.db();
    alterer
        .run("CREATE SEQUENCE s; SELECT snowflake_register('s')")
        .run("BEGIN; ALTER SEQUENCE s CACHE 2");
    let reserver = in_background(server.db(), "SELECT snowflake_nextval('s')");
    server.wait_for_waiter("Lock");
    alterer.run("SELECT snowflake_nextval('s'); COMMIT");
    assert_eq!(reserver.join().unwrap(), "");

    let mut ids: Vec<i64> = Vec::new();
    let others = under_load(clients(&[&server]), "snowflake_nextval('s')", || {
        for end in ["COMMIT", "ROLLBACK"].repeat(40) {
            ids.extend(
                alterer
                    .run("BEGIN; ALTER SEQUENCE s RESTART")
                    .ids("snowflake_nextval('s')", 500),
            );
            alterer.run(end);
        }
    });
    assert_distinct([ids, others].concat());
}
