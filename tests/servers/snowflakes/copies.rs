//! A copy that idgen can recognise issues nothing until it has been given a number.

use harness::{Db, Server, in_repository};

use crate::support::calls::{FIRST_ID, NEXT, VALUE};
use crate::support::sharded::{coordinator_with_counter, point_at};

const WITH_NAMED: &str = "CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53', 7)";
const NAMED: &str = "SELECT snowflake_nextval('s')";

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
    let original = with_shop();
    shop(&original).run(WITH_NAMED);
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
fn a_restored_generator_with_its_own_shard_waits_for_the_originals_number_or_a_new_shard() {
    for number in ["5", "NULL"] {
        let original = Server::builder().start();
        original
            .create_database("shop", &[])
            .run(&format!("SELECT idgen_set_shard({number})"))
            .run(WITH_NAMED);
        let dump = original.dump("shop", &[]);
        let [mut heir, mut copy] = ["heir", "copy"].map(|name| {
            let mut db = original.create_database(name, &[]);
            db.run("CREATE SEQUENCE mine; SELECT snowflake_register('mine', 'js53', 9)");
            original.psql(name, &dump);
            db.run("SELECT snowflake_nextval('mine')")
                .refuses(NAMED, "generator public.s is a copy");
            db
        });
        heir.run(&format!("SELECT idgen_set_shard({number})"))
            .run(NAMED);
        copy.run("SELECT idgen_set_shard(6)")
            .refuses(NAMED, "generator public.s is a copy");
        copy.run("SELECT snowflake_register('s', 'js53', 8)")
            .run(NAMED);
    }
}

#[test]
fn the_manuals_steps_for_staging_leave_a_generator_with_its_own_shard_refused() {
    let manual = std::fs::read_to_string(in_repository("docs/operations.md")).unwrap();
    let section = manual.split("## Restoring into staging").nth(1).unwrap();
    let steps = section.split("```").nth(1).unwrap()["sql".len()..].replace("photos", "shop");
    for settings in [
        &["idgen.lease = on", "idgen.shard_id = 5"][..],
        &["idgen.lease = on"],
        &[],
    ] {
        let production = Server::builder().start();
        production.create_database("shop", settings).run(WITH_NAMED);
        let staging = Server::builder().copy_of(&production, &[]);
        staging.psql("shop", &steps);
        let mut db = shop(&staging);
        db.id(NEXT);
        db.refuses(NAMED, "generator public.s is a copy");
    }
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
