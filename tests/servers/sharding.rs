//! The recipes of `docs/sharding.md` that need several servers.

use harness::{Server, assert_distinct, wait_for};

use crate::support::clock::{assert_goes_on_above, clocked};
use crate::support::load::under_load;
use crate::support::sharded::{coordinator, leasing, shard_of};

const NEXT: &str = "snowflake_nextval('shard7.ids')";

/// The statements in a step of the page, found by how they start.
fn step(start: &str) -> &'static str {
    let page = include_str!("../../docs/sharding.md");
    page[page.find(start).unwrap()..]
        .split("```")
        .next()
        .unwrap()
}

/// Moves shard 7 while two connections insert, and returns the last ID of the old server.
fn move_under_writes(old: &Server, new: &Server, is_leased: bool) -> i64 {
    for server in [old, new] {
        server.db().run("CREATE ROLE app LOGIN");
    }
    let mut db = old.db();
    db.run(
        "CREATE SCHEMA shard7; CREATE SEQUENCE shard7.ids; SELECT snowflake_register('shard7.ids', shard_id => 7);
         CREATE TABLE shard7.photo (id bigint PRIMARY KEY DEFAULT snowflake_nextval('shard7.ids'));
         CREATE FUNCTION upload() RETURNS bigint BEGIN ATOMIC INSERT INTO shard7.photo DEFAULT VALUES RETURNING id; END;
         GRANT USAGE ON SCHEMA shard7 TO app; GRANT ALL ON shard7.photo, shard7.ids TO app",
    );
    wait_for("an ID", || db.try_id("upload()").ok());
    let writers = vec![old.connect("postgres", "app"), old.db()];
    let acknowledged = under_load(writers, "upload()", || {
        wait_for("writes", || {
            db.one::<Option<i64>>("SELECT max(id) FROM shard7.photo HAVING count(*) > 1000 UNION ALL SELECT NULL LIMIT 1")
        });
        old.psql("postgres", step("CREATE FUNCTION shard7.refuse()"));
        if is_leased {
            db.run("SELECT shard_release(7)");
        }
        new.psql("postgres", &old.dump("postgres", &["-n", "shard7"]));
        new.psql("postgres", step("DROP FUNCTION shard7.refuse()"));
    });
    let moved: Vec<i64> = new.db().all("SELECT id FROM shard7.photo ORDER BY id");
    assert!(
        acknowledged
            .iter()
            .all(|id| moved.binary_search(id).is_ok())
    );
    db.fails("SELECT upload()", "P0001");
    old.connect("postgres", "app")
        .fails(&format!("SELECT {NEXT}"), "42501");
    db.id("max(id) FROM shard7.photo")
}

#[test]
fn a_named_generator_moves_under_writes_to_a_server_whose_clock_is_behind() {
    let (old, new) = (clocked().start(), clocked().clock("-60s").start());
    let last = move_under_writes(&old, &new, false);
    assert_goes_on_above(&new, NEXT, last);
    new.db()
        .holds("shard_id = 7 FROM idgen_status WHERE name = 'shard7.ids'");
}

#[test]
fn a_late_writer_does_not_take_back_the_lease_of_a_named_generator_that_has_moved() {
    let hq = coordinator(Server::builder());
    let [old, new] = [1, 2].map(|number| shard_of(leasing(number, 60), &[hq.host()]));
    let last = move_under_writes(&old, &new, true);
    hq.db()
        .holds("state = 'released' FROM idgen_leases WHERE shard_id = 7");
    assert!(new.connect("postgres", "app").id(NEXT) > last);
}

#[test]
fn ticket_servers_outlive_a_crash_and_make_room_for_a_third() {
    let mut servers = [0; 3].map(|_| Server::builder().start());
    let take = |server: &Server, count: usize| server.db().ids("nextval('ticket')", count);
    for (n, server) in servers.iter().enumerate() {
        server.db().run("CREATE SEQUENCE ticket").run(&format!(
            "SELECT interleave_sequence('ticket', {}, 2) WHERE {n} < 2",
            n + 1
        ));
    }
    let (odd, even) = (take(&servers[0], 100), take(&servers[1], 30));
    assert!(odd.iter().all(|id| id % 2 == 1) && even.iter().all(|id| id % 2 == 0));
    servers[1].crash();
    let mut ids = [odd, even, take(&servers[0], 500)].concat();
    servers[1].start();
    ids.extend(take(&servers[1], 30));

    // Each moves above a mark that none of them reaches before all have moved.
    for n in 0..3 {
        servers[n].db().run(&format!(
            "SELECT interleave_sequence('ticket', {}, 3, above => 10000)",
            n + 1
        ));
        ids.extend(
            servers[..2.max(n + 1)]
                .iter()
                .flat_map(|server| take(server, 300)),
        );
    }
    assert_distinct(ids);
}
