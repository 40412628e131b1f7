//! The worker's connections to coordinators: names, addresses, passwords and silence.

use harness::{Db, Mode, Proxy, Server, TwoAddresses, wait_until};

use crate::support::calls::VALUE;
use crate::support::load::in_background;
use crate::support::sharded::{PASSWORD, coordinator_with_counter, point_at, shard_of};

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
fn a_silent_coordinator_of_one_database_holds_up_no_other() {
    let hq = coordinator_with_counter();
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
    let hq = coordinator_with_counter();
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
    let hq = coordinator_with_counter();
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
fn the_server_of_an_ordinary_role_needs_a_password_that_the_coordinator_asks_for() {
    let hq = coordinator_with_counter();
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
