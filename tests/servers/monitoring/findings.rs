//! Each finding of `idgen_check()` is provoked, and found where it should be.

use harness::{Db, Mode, Proxy, Server, wait_until};

use crate::support::calls::NEXT;
use crate::support::clock::clocked;
use crate::support::sharded::{coordinator, first_id, leasing, shard_of};

/// As [`Db::finds`], and `idgen_health()` has the status of the first.
#[track_caller]
fn assert_findings(db: &mut Db, expected: &[&str]) {
    db.finds(expected);
    let status = expected
        .first()
        .map_or("ok", |first| first.split('|').next().unwrap());
    assert_eq!(db.text("SELECT idgen_health() ->> 'status'"), status);
}

#[track_caller]
fn wait_for_finding(db: &mut Db, part: &str) {
    wait_until(part, || db.findings().contains(part));
}

#[test]
fn a_sound_database_has_no_findings_and_its_status_counts() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(
        r#"SELECT range_create('c'); CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53', 3);
           CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next(), js float8 DEFAULT snowflake_nextval('s'), n int DEFAULT range_next('c'),
               code varchar(21) UNIQUE DEFAULT nanoid(), part char(8) DEFAULT left(nanoid(), 8), u text COLLATE "C" DEFAULT ulid(),
               digit int DEFAULT snowflake_next() % 10, shard int GENERATED ALWAYS AS (shard_id_of(id)) STORED);
           INSERT INTO t SELECT FROM generate_series(1, 100)"#,
    );
    assert_findings(&mut db, &[]);
    assert_eq!(
        db.text("SELECT kind, name, shard_id, layout, issued, refusals, reservations > 0, values_in_hand, lease_left FROM idgen_status"),
        "generator|snowflake_next()|5|idgen|200|0|t||\ngenerator|_idgen.js53|5|js53|0|0|f||\ngenerator|public.s|3|js53|100|0|t||\ncounter|c|||100|0|t|900|"
    );
    db.holds("jsonb_typeof(idgen_health() #> '{in_use,0,ceiling}') = 'string'");
}

#[test]
fn defaults_that_cannot_work_are_found() {
    let server = Server::builder().start();
    let mut db = server.db();
    db.run(
        "CREATE SEQUENCE own; CREATE SEQUENCE follows; CREATE SEQUENCE bare; CREATE SEQUENCE unlogged;
         SELECT snowflake_register('own', shard_id => 1), snowflake_register('follows'), snowflake_register('unlogged');
         ALTER SEQUENCE unlogged SET UNLOGGED;
         CREATE TABLE t (a bigint DEFAULT snowflake_next(), b bigint DEFAULT snowflake_nextval('follows'),
                         c bigint DEFAULT snowflake_nextval('bare'), d bigint DEFAULT snowflake_nextval('own'))",
    );
    let no_shard = |column: &str| {
        format!("error|public.t.{column}|its default is a snowflake, but idgen.shard_id is not set")
    };
    let unregistered =
        "error|public.t.c|its default uses sequence public.bare, which is not registered";
    assert_findings(
        &mut db,
        &[
            &no_shard("a"),
            &no_shard("b"),
            unregistered,
            "error|public.unlogged|sequence public.unlogged is unlogged",
        ],
    );
    db.run("DROP TABLE t; DROP SEQUENCE unlogged; SET idgen.lease = on");
    assert_findings(&mut db, &["error|settings|leases need idgen.coordinator"]);
}

#[test]
fn columns_too_narrow_too_short_or_missorted_are_found() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(
        r#"SELECT range_create('c', 32000), range_next('c'); CREATE DOMAIN tiny AS varchar(10);
           CREATE TABLE t (a int DEFAULT snowflake_next(), b numeric(15) DEFAULT snowflake_next(), c varchar(20) DEFAULT nanoid(),
               d tiny DEFAULT nanoid(len => 12), e char(30) DEFAULT typeid('user'), f smallint DEFAULT range_next('c'),
               g text COLLATE "cs-x-icu" DEFAULT ulid(), h text COLLATE "da-x-icu" DEFAULT typeid('x'),
               i text COLLATE "en-x-icu" DEFAULT base62_encode(snowflake_next(), 11), j text COLLATE "en-x-icu" DEFAULT ulid());
           CREATE TABLE u (k text UNIQUE DEFAULT nanoid(4, id_alphabet('base36')), l text DEFAULT nanoid(2), m text UNIQUE DEFAULT nanoid(12, 'abcdef'));
           INSERT INTO u SELECT FROM generate_series(1, 1000) ON CONFLICT DO NOTHING; ANALYZE u"#,
    );
    // Monitoring waits for no table's lock.
    let mut locker = server.db();
    locker.run("BEGIN; LOCK t, u; SELECT range_alter('c', step => 5)");
    assert_findings(
        db.run("SET lock_timeout = '5s'"),
        &[
            "error|public.t.a|type integer is too narrow",
            "error|public.t.b|type numeric(15,0) is too narrow",
            "error|public.t.c|type character varying(20) is too short for its default, which has up to 21",
            "error|public.t.d|type character varying(10) is too short for its default, which has up to 12",
            "error|public.t.e|type character(30) is too short for its default, which has up to 31",
            "error|public.t.f|type smallint is too narrow for counter",
            "warning|public.t.g|collation \"cs-x-icu\" does not sort",
            "warning|public.t.h|collation \"da-x-icu\" does not sort",
            "warning|public.t.i|collation \"en-x-icu\" does not sort",
            "warning|public.u.k|4 characters are too short",
        ],
    );
}

#[test]
fn a_clock_behind_is_found_also_after_a_restart_and_on_a_standby() {
    let mut server = clocked().start();
    server.db().id(NEXT);
    let standby = clocked().clock("-60s").copy_of(&server, &["-R"]);
    server.set_clock("-60s");
    let behind = ["error|snowflake_next()|the clock is"];
    assert_findings(&mut server.db(), &behind);
    server.db().holds("clock_lead > '30 s' FROM idgen_status");
    assert_findings(&mut standby.db(), &behind);
    standby.db().holds("(idgen_health() -> 'standby')::boolean");
    server.restart();
    assert_findings(&mut server.db(), &behind);
}

#[test]
fn two_databases_with_one_shard_number_are_found() {
    let server = Server::shard(5);
    server.create_database("idle", &["idgen.shard_id = 5"]);
    server
        .create_database("apart", &["idgen.shard_id = 6"])
        .id(NEXT);
    server.db().id(NEXT);
    assert_findings(
        &mut server.db(),
        &["warning|idgen.shard_id|database \"idle\""],
    );
}

#[test]
fn a_layout_or_a_counter_near_its_end_is_found() {
    let hq = coordinator(clocked().clock("2059-01-01 00:00:00"));
    let mut db = hq.db();
    db.run("SELECT snowflake_next(), range_create('a', 1, 100), range_claim('a', 95), range_create('b', 1, 100), range_claim('b', 100)");
    let ending = "warning|snowflake_next()|its layout ends at 2059-11-04";
    assert_findings(
        &mut db,
        &[
            "error|b|the counter is near its end: 0",
            "warning|a|the counter is near its end: 5",
            ending,
        ],
    );

    let shard = shard_of(Server::builder(), &[hq.host()]);
    shard.db().id("range_next('a')");
    assert_findings(
        &mut shard.db(),
        &[
            "warning|a|the counter is at 100, near its end",
            "warning|coordinator hq|this server's clock is",
        ],
    );
}

#[test]
fn a_number_held_by_another_is_found() {
    let hq = coordinator(Server::builder());
    let shards = [0; 2].map(|_| shard_of(leasing(5, 600), &[hq.host()]));
    first_id(&shards[0]);
    shards[1]
        .db()
        .refuses("SELECT snowflake_next()", "shard 5 is leased to");
    assert_findings(&mut shards[1].db(), &["error|lease|shard 5 is leased to"]);
}

#[test]
fn fsync_off_and_an_asynchronous_standby_are_found_on_coordinator_and_shard() {
    let hq = coordinator(Server::builder().set("fsync = off"));
    hq.db().run("SELECT range_create('c')");
    let _standby = Server::builder().copy_of(&hq, &["-R"]);
    wait_for_finding(&mut hq.db(), "asynchronous");
    assert_findings(
        &mut hq.db(),
        &[
            "warning|fsync|fsync is off",
            "warning|this coordinator|the coordinator's standby is asynchronous",
        ],
    );
    let shard = shard_of(Server::builder(), &[hq.host()]);
    wait_for_finding(&mut shard.db(), "asynchronous");
    assert_findings(
        &mut shard.db(),
        &[
            "warning|coordinator hq|fsync is off",
            "warning|coordinator hq|the coordinator's standby",
        ],
    );
    hq.configure("synchronous_standby_names", "*");
    wait_until("the finding to clear", || {
        !hq.db().findings().contains("asynchronous")
    });
}

mod slow {
    use super::*;

    #[test]
    fn a_coordinator_out_of_reach_and_a_lease_near_expiry_are_found_without_waiting() {
        let hq = coordinator(Server::builder());
        let network = Proxy::to(&hq);
        let shard = shard_of(
            leasing(5, 9).set("idgen.coordinator_timeout = 1h"),
            &[network.host()],
        );
        let mut db = shard.db();
        first_id(&shard);
        assert_findings(&mut db, &[]);
        db.holds("lease_left > '0 s' FROM idgen_status");
        network.set(Mode::Silent);
        wait_for_finding(
            db.run("SET statement_timeout = '20s'"),
            "warning|lease|the lease on shard 5 expires in",
        );
        wait_for_finding(&mut db, "error|lease|the lease on shard 5 has expired");

        let other = shard_of(leasing(5, 60), &[network.host()]);
        network.set(Mode::Cut);
        wait_for_finding(
            &mut other.db(),
            "coordinator hq|the coordinator is out of reach",
        );
        network.set(Mode::Delay(0));
        wait_until("the finding to clear", || other.db().findings().is_empty());
    }
}
