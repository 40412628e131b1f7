//! A copy that idgen can recognise issues nothing until it has been given a number.

use harness::{Db, Server};

use crate::support::calls::{FIRST_ID, NEXT, VALUE};
use crate::support::sharded::{coordinator_with_counter, point_at};

fn with_shop() -> Server {
    let server = Server::builder().start();
    server
        .create_database("shop", &[])
        .run("SELECT idgen_set_shard(5)")
        .id(NEXT);
    server
}

fn shop(server: &Server) -> Db {
    server.connect("shop", "postgres")
}

#[track_caller]
fn assert_needs_a_number(server: &Server) {
    let mut open = shop(server);
    open.refuses("SELECT snowflake_next_as('js53')", "is a copy");
    let report = open.refuses(FIRST_ID, "is a copy");
    assert!(open.findings().contains("is a copy"));
    let statement = report
        .split("Run ")
        .nth(1)
        .unwrap()
        .split(". ")
        .next()
        .unwrap();
    shop(server).run(&statement.replace("(N)", "(5)"));
    open.holds("shard_id_of(snowflake_next()) = 5");
}

#[test]
fn a_base_backup_that_is_started_as_its_own_server() {
    let mut copy = Server::builder().copy_of(&with_shop(), &[]);
    copy.restart();
    assert_needs_a_number(&copy);
    copy.restart();
    shop(&copy).id(NEXT);
    assert_needs_a_number(&Server::builder().copy_of(&copy, &[]));
}

#[test]
fn a_number_that_is_rolled_back_leaves_the_copy_refused() {
    let copy = Server::builder().copy_of(&with_shop(), &[]);
    let mut db = shop(&copy);
    for (start, end) in [
        ("BEGIN", "ROLLBACK"),
        ("BEGIN; SAVEPOINT s", "ROLLBACK TO s"),
    ] {
        db.run(start).run("SELECT idgen_set_shard(5)").ids(NEXT, 3);
        db.run(end).refuses(FIRST_ID, "is a copy");
    }
}

#[test]
fn a_named_generator_with_its_own_shard_is_registered_again_unless_the_copy_takes_over() {
    const NAMED: &str = "SELECT snowflake_nextval('s')";
    let original = with_shop();
    shop(&original).run("CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53', 7)");
    let [heir, copy] = [0; 2].map(|_| Server::builder().copy_of(&original, &[]));
    shop(&heir).run("SELECT idgen_set_shard(5)").run(NAMED);
    let mut db = shop(&copy);
    db.refuses(NAMED, "is a copy");
    let report = db
        .run("SELECT idgen_set_shard(6)")
        .refuses(NAMED, "generator public.s is a copy");
    db.id(NEXT);
    db.refuses(NAMED, "generator public.s is a copy");
    let statement = report
        .split("Run ")
        .nth(1)
        .unwrap()
        .split(". ")
        .next()
        .unwrap();
    db.run(&statement.replace("N)", "8)"))
        .holds("shard_id_of(snowflake_nextval('s'), 'js53') = 8");
}

#[test]
fn a_promoted_standby_needs_no_step() {
    let original = with_shop();
    let mut standby = Server::builder().copy_of(&original, &["-R"]);
    standby.promote();
    shop(&standby).id(NEXT);
    standby.restart();
    shop(&standby).id(NEXT);
}

#[test]
fn a_dump_with_create_and_a_dump_of_that_copy() {
    let [first, second] = [0; 2].map(|_| Server::builder().with_own_identifier().start());
    first.psql("postgres", &with_shop().dump("shop", &["--create"]));
    second.psql("postgres", &first.dump("shop", &["--create"]));
    assert_needs_a_number(&first);
    assert_needs_a_number(&second);
}

#[test]
fn a_restore_in_place_or_under_the_servers_number_needs_no_step() {
    let original = with_shop();
    original.psql("shop", &original.dump("shop", &["--clean"]));
    shop(&original).id(NEXT);
    let other = Server::shard(5);
    other.psql("postgres", &original.dump("shop", &[]));
    other.db().id(NEXT);
}

#[test]
fn a_shard_whose_restore_has_lost_its_coordinator_does_not_use_its_own_counter() {
    let hq = coordinator_with_counter();
    let server = Server::builder().start();
    let mut db = server.create_database("shop", &[]);
    point_at(db.run("SELECT range_create('c')"), &[hq.host()]);
    db.run("ALTER DATABASE shop SET idgen.coordinator = hq");
    let first = shop(&server).id(VALUE);
    server.psql("postgres", &server.dump("shop", &[]));
    for call in [VALUE, "range_claim('c', 1)"] {
        server
            .db()
            .refuses(&format!("SELECT {call}"), "idgen.coordinator is not set");
    }
    server
        .db()
        .run("ALTER DATABASE postgres SET idgen.coordinator = hq");
    assert!(server.db().id(VALUE) > first);
    server
        .db()
        .run("ALTER DATABASE postgres SET idgen.coordinator = ''");
    server.db().id("first_id FROM range_claim('c', 1)");
}
