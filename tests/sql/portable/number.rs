//! Where its database's number comes from, and changes of it that meet each other or the script.

use harness::{Db, PORTABLE_SCRIPT, Server};

use super::portable;

const SHARDS: &str = "SELECT current_shard_id(), shard_id_of(snowflake_next()),
    shard_id_of(snowflake_next_as('js53'), 'js53'), node_of(snowflake_next_for(9))";

fn with_option(server: &Server, database: &str, user: &str, number: &str) -> Db {
    let mut config = server.config();
    config
        .dbname(database)
        .user(user)
        .options(&format!("-c idgen.shard_id={number}"));
    Db::connect(&mut config).unwrap()
}

#[test]
fn a_copy_of_a_template_takes_its_owners_setting_until_a_number_is_stored() {
    let (server, owner) = portable();
    drop(owner);
    server
        .connect("template1", "postgres")
        .run("CREATE DATABASE test_1 TEMPLATE postgres OWNER owner");
    let mut db = with_option(&server, "test_1", "owner", "6");
    assert_eq!(db.text(SHARDS), "6|6|6|6");
    assert_eq!(db.run("SET idgen.shard_id = 7").text(SHARDS), "7|7|7|7");
    with_option(&server, "test_1", "app", "6").refuses("SELECT snowflake_next()", "is not set");
    for bad in ["8192", "five", "-2"] {
        with_option(&server, "test_1", "owner", bad).fails("SELECT snowflake_next()", "22023");
    }

    db.run("SELECT idgen_set_shard(8)");
    for call in [
        "snowflake_next()",
        "snowflake_next_as('js53')",
        "snowflake_next_for(9)",
    ] {
        db.refuses(
            &format!("SELECT {call}"),
            "is 7, but this database has stored the number 8",
        );
    }
    assert_eq!(
        with_option(&server, "test_1", "app", "6").text(SHARDS),
        "8|8|8|8"
    );
    assert_eq!(db.run("SELECT idgen_set_shard(7)").text(SHARDS), "7|7|7|7");
}

#[test]
fn a_change_takes_effect_though_its_snapshot_is_older_than_another_change() {
    let (server, mut owner) = portable();
    owner.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    server.owner().run("SELECT idgen_set_shard(6)");
    owner.run("SELECT idgen_set_shard(5); COMMIT");
    assert_eq!(server.owner().text(SHARDS), "5|5|5|5");
}

#[test]
fn the_script_and_a_change_wait_for_each_other() {
    let (server, mut owner) = portable();
    for (first, second, shards) in [
        (
            PORTABLE_SCRIPT.as_str(),
            "SELECT idgen_set_shard(6)",
            "6|6|6|6",
        ),
        (
            "SELECT idgen_set_shard(7)",
            PORTABLE_SCRIPT.as_str(),
            "7|7|7|7",
        ),
    ] {
        owner.run("BEGIN").run(first);
        std::thread::scope(|scope| {
            scope.spawn(|| _ = server.owner().run(second));
            server.wait_for_waiter("Lock");
            owner.run("COMMIT");
        });
        assert_eq!(owner.text(SHARDS), shards);
    }
}

#[test]
fn a_change_lets_a_transaction_that_it_waits_for_go_on_to_another_generator() {
    let (server, mut owner) = portable();
    let mut writer = server.owner();
    writer.run("BEGIN; SELECT snowflake_next_as('js53')");
    std::thread::scope(|scope| {
        scope.spawn(|| _ = owner.run("SELECT idgen_set_shard(6)"));
        let changer = server.wait_for_waiter("Lock");
        writer.holds(&format!(
            "count(*) = 0 FROM pg_locks JOIN pg_sequence ON seqrelid = relation
             WHERE pid = {changer} AND granted AND mode = 'AccessExclusiveLock'"
        ));
        assert_eq!(writer.text(SHARDS), "5|5|5|5");
        writer.run("COMMIT");
    });
    assert_eq!(writer.text(SHARDS), "6|6|6|6");
}
