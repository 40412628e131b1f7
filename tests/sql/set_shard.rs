//! `idgen_set_shard`.

use harness::{Db, Server};

const SHARD: &str = "SELECT current_shard_id()";

fn owned(settings: &str) -> (Server, Db) {
    let server = Server::builder().set(settings).start();
    server.db().run(
        "CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN; ALTER DATABASE postgres OWNER TO owner",
    );
    let owner = server.connect("postgres", "owner");
    (server, owner)
}

#[test]
fn it_reaches_this_connection_at_once_and_all_later_ones() {
    let (server, mut owner) = owned("");
    owner
        .run("BEGIN; SELECT idgen_set_shard(5)")
        .holds("shard_id_of(snowflake_next()) = 5");
    assert_eq!(server.db().text(SHARD), "");
    owner.run("COMMIT");
    assert_eq!(server.connect("postgres", "app").text(SHARD), "5");
    // As a pooler does between two clients.
    assert_eq!(owner.run("DISCARD ALL").text(SHARD), "5");

    owner.run("SELECT idgen_set_shard(NULL)");
    owner.refuses("SELECT snowflake_next()", "idgen.shard_id is not set");
    assert_eq!(owner.run("RESET ALL").text(SHARD), "");
    server
        .db()
        .holds("current_shard_id() IS NULL AND NOT EXISTS (SELECT FROM pg_db_role_setting)");
}

#[test]
fn it_rolls_back_with_its_transaction_or_savepoint() {
    let (server, mut owner) = owned("");
    owner
        .run("SELECT idgen_set_shard(1)")
        .run("BEGIN; SELECT idgen_set_shard(2); ROLLBACK");
    assert_eq!(
        [
            owner.text(SHARD),
            owner.run("RESET ALL").text(SHARD),
            server.db().text(SHARD)
        ],
        ["1"; 3]
    );
    owner.run("BEGIN; SELECT idgen_set_shard(3); SAVEPOINT s; SELECT idgen_set_shard(4); ROLLBACK TO s; COMMIT");
    assert_eq!(
        [
            owner.text(SHARD),
            owner.run("RESET ALL").text(SHARD),
            server.db().text(SHARD)
        ],
        ["3"; 3]
    );
}

#[test]
fn null_unsets_it_also_where_the_server_has_a_number() {
    let (server, mut owner) = owned("idgen.shard_id = 9");
    owner.run("SELECT idgen_set_shard(NULL)");
    assert_eq!([owner.text(SHARD), server.db().text(SHARD)], [""; 2]);
}

#[test]
fn it_cures_a_database_whose_number_is_invalid() {
    let (server, _) = owned("");
    server
        .db()
        .run("ALTER DATABASE postgres SET idgen.shard_id = 8192");
    let mut db = server.db();
    db.refuses("SELECT snowflake_next()", "no valid value");
    db.run("SELECT idgen_set_shard(7)")
        .holds("shard_id_of(snowflake_next()) = 7");
}

#[test]
fn it_is_for_the_owner_and_under_leases_takes_the_right_to_set_it() {
    let (server, mut owner) = owned("");
    server
        .connect("postgres", "app")
        .fails("SELECT idgen_set_shard(5)", "42501");
    for bad in [-1, 8192] {
        owner.fails(&format!("SELECT idgen_set_shard({bad})"), "22023");
    }
    owner.fails("BEGIN READ ONLY; SELECT idgen_set_shard(5)", "25006");

    server
        .db()
        .run("ALTER DATABASE postgres SET idgen.lease = on");
    server
        .connect("postgres", "owner")
        .fails("SELECT idgen_set_shard(5)", "42501");
    let mut sly = Db::connect(server.config().user("owner").options("-c idgen.lease=off")).unwrap();
    sly.fails("SELECT idgen_set_shard(5)", "42501");
    server
        .db()
        .run("GRANT SET ON PARAMETER idgen.shard_id TO owner");
    server
        .connect("postgres", "owner")
        .run("SELECT idgen_set_shard(5)");
    assert_eq!(server.db().text(SHARD), "5");
}

#[test]
fn a_databases_name_stays_text() {
    let server = Server::builder().start();
    let name = "it's \"@extschema@\"; --";
    server.db().run(&format!(
        "CREATE DATABASE \"{}\"",
        name.replace('"', "\"\"")
    ));
    server
        .connect(name, "postgres")
        .run("CREATE EXTENSION idgen; SELECT idgen_set_shard(5)");
    assert_eq!(server.connect(name, "postgres").text(SHARD), "5");
}

#[test]
fn two_at_once_take_turns() {
    let (server, mut owner) = owned("");
    owner
        .run("SELECT idgen_set_shard(1)")
        .run("BEGIN; SELECT idgen_set_shard(2)");
    let mut other = server.db();
    let second = std::thread::spawn(move || _ = other.run("SELECT idgen_set_shard(3)"));
    server.wait_for_waiter("Lock");
    owner.run("COMMIT");
    second.join().unwrap();
    assert_eq!(server.db().text(SHARD), "3");
}

#[test]
fn a_transaction_that_has_called_it_cannot_be_prepared() {
    let (server, mut owner) = owned("max_prepared_transactions = 1");
    owner.run("SELECT idgen_set_shard(5)");
    owner
        .run("BEGIN; SELECT idgen_set_shard(9)")
        .fails("PREPARE TRANSACTION 't'", "0A000");
    assert_eq!([owner.text(SHARD), server.db().text(SHARD)], ["5"; 2]);
    owner
        .run("BEGIN; SAVEPOINT s; SELECT idgen_set_shard(9); ROLLBACK TO s")
        .run("PREPARE TRANSACTION 't'")
        .run("COMMIT PREPARED 't'");
    assert_eq!(owner.text(SHARD), "5");
}

#[test]
fn a_connection_with_no_number_takes_the_databases_once_that_is_committed() {
    let (server, mut owner) = owned("");
    let [mut fresh, mut refused] = [0; 2].map(|_| server.connect("postgres", "app"));
    owner.run("BEGIN; SELECT idgen_set_shard(5)");
    refused.refuses("SELECT snowflake_next()", "is not set");
    owner.run("COMMIT");
    for app in [&mut fresh, &mut refused] {
        app.run("BEGIN")
            .holds("shard_id_of(snowflake_next()) = 5")
            .run("ROLLBACK");
        assert_eq!(app.run("DISCARD ALL").text("SHOW idgen.shard_id"), "5");
    }
}

#[test]
fn a_connection_takes_no_number_that_its_own_transaction_may_roll_back() {
    let (server, _) = owned("");
    let mut db = server.db();
    db.run("BEGIN; ALTER DATABASE postgres SET idgen.shard_id = 9");
    assert_eq!(db.text(SHARD), "");
    assert_eq!(db.run("ROLLBACK").text(SHARD), "");
}

#[test]
fn a_connection_takes_a_number_together_with_the_need_for_a_lease() {
    let (server, _) = owned("");
    let mut app = server.connect("postgres", "app");
    server
        .db()
        .run("SELECT idgen_set_shard(5); ALTER DATABASE postgres SET idgen.lease = on");
    app.refuses("SELECT snowflake_next()", "leases need idgen.coordinator");
}
