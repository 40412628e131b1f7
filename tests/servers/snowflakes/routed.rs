//! Any database can issue for any logical shard.

use harness::{Db, Edition, Server, assert_distinct, wait_for};

use crate::support::clock::{assert_goes_on_above, clocked};
use crate::support::load::{clients, under_load};
use crate::support::sharded::{coordinator, leasing, shard_of};

fn for_shards(db: &mut Db, shards: i64, count: i64) -> Vec<i64> {
    db.all(&format!(
        "SELECT snowflake_next_for(n % {shards}) FROM generate_series(1, {count}) AS n"
    ))
}

#[test]
fn two_servers_issue_for_the_same_shards_at_one_instant_and_repeat_nothing() {
    for edition in Edition::BOTH {
        let mut ids: Vec<i64> = Vec::new();
        for node in [5, 31] {
            let server = edition.start(Server::builder().clock("2030-01-01 00:00:00"));
            server
                .owner()
                .run(&format!("SELECT idgen_set_shard({node})"));
            let issued = for_shards(&mut server.connect("postgres", "app"), 4, 2000);
            for shard in 0..4 {
                assert!(
                    issued
                        .iter()
                        .filter(|id| *id >> 10 & 8191 == shard)
                        .is_sorted()
                );
            }
            assert!(issued.iter().all(|id| id >> 5 & 31 == node));
            ids.extend(issued);
        }
        assert_distinct(ids);
    }
}

#[test]
fn a_database_whose_number_is_unset_or_too_large_is_refused_and_found() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.owner();
        db.run("CREATE TABLE t (id bigint DEFAULT snowflake_next_for(7))")
            .finds(&[]);
        db.run("SELECT idgen_set_shard(32)")
            .refuses("INSERT INTO t DEFAULT VALUES", "highest is 31");
        assert!(db.findings().contains("does not fit the layout's node"));
        db.run("SELECT idgen_set_shard(NULL)")
            .refuses("INSERT INTO t DEFAULT VALUES", "is not set");
        assert!(db.findings().contains("idgen.shard_id is not set"));
    }
}

#[test]
fn every_shard_goes_on_above_its_uncommitted_ids_after_a_crash_and_a_failover() {
    let mut primary = clocked().start();
    let standby = clocked().clock("-60s").synchronous_standby_of(&primary);
    let mut db = primary.db();
    let last = for_shards(db.run("BEGIN"), 3, 30_000)
        .into_iter()
        .max()
        .unwrap();
    primary.crash();
    standby.promote();
    primary.set_clock("-60s");
    primary.append("postgresql.auto.conf", "synchronous_standby_names = ''");
    primary.start();
    for server in [&primary, &standby] {
        for shard in 0..3 {
            assert_goes_on_above(server, &format!("snowflake_next_for({shard})"), last);
        }
    }
}

#[test]
fn under_leases_only_the_node_is_leased_and_a_clone_issues_at_once_under_another() {
    let hq = coordinator(Server::builder());
    let original = shard_of(leasing(-1, 60), &[hq.host()]);
    let mut db = original.db();
    wait_for("a lease", || db.try_id("snowflake_next_for(5000)").ok());
    let clone = leasing(-1, 60).copy_of(&original, &[]);
    let mut ids: Vec<i64> = Vec::new();
    let others = under_load(clients(&[&original]), "snowflake_next_for(5000)", || {
        ids = clone.db().ids("snowflake_next_for(5000)", 5000);
    });
    assert!(ids.iter().all(|id| id >> 5 & 31 == 1));
    assert_distinct([ids, others].concat());
    hq.db()
        .holds("array_agg(shard_id ORDER BY shard_id) = '{0, 1}' FROM idgen_leases");
}

#[test]
fn a_column_changes_from_idgen_to_routed_and_goes_on_above_its_ids() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder().clock("2030-01-01 00:00:00"));
        let mut db = server.db();
        server.owner().run(
            "CREATE TABLE photo (id bigint PRIMARY KEY DEFAULT snowflake_next());
             INSERT INTO photo SELECT FROM generate_series(1, 5000)",
        );
        let last = db
            .run("SET idgen.max_clock_lead = -1")
            .id("max(id) FROM photo");
        db.run(
            "BEGIN; ALTER TABLE photo ALTER id SET DEFAULT snowflake_next_as('routed');
             SELECT * FROM idgen_catch_up(); COMMIT",
        );
        db.run("INSERT INTO photo SELECT FROM generate_series(1, 5000)")
            .finds(&[]);
        assert!(db.id("snowflake_next_for(0)") > last);
        assert_eq!(
            db.id(&format!("count(*) FROM photo WHERE id > {last}")),
            5000
        );
    }
}

#[test]
fn a_catch_up_and_a_revert_follow_a_default_that_picks_its_shard() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder().clock("2030-01-01 00:00:00"));
        let mut db = server.db();
        server.owner().run(
            "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next_for(floor(random() * 4)::int));
             INSERT INTO t VALUES (snowflake_make(now() + interval '0.5 s', 9, 0) + 5 * 32)",
        );
        assert!(db.findings().contains("error|public.t.id|it holds"));
        db.run("SELECT idgen_catch_up()").finds(&[]);
        let last = db
            .holds("snowflake_next_for(0) > max(id) FROM t")
            .id("snowflake_next_for(8191)");
        db.run("SELECT snowflake_revert('t', 'id')");
        assert!(db.one::<i64>("INSERT INTO t DEFAULT VALUES RETURNING id") > last);
    }
}

#[test]
fn a_named_generator_with_a_node_moves_with_its_schema_and_takes_the_new_databases_number() {
    let (old, new) = (Server::shard(5), Server::shard(6));
    old.db().run(
        "CREATE SCHEMA s; CREATE SEQUENCE s.ids; SELECT snowflake_register('s.ids', 'routed', 700)",
    );
    new.psql(
        "postgres",
        &old.dump("postgres", &["-n", "s", "--schema-only"]),
    );
    new.db()
        .holds("shard_id_of(id) = 700 AND node_of(id) = 6 FROM snowflake_nextval('s.ids') AS id");
}
