//! No role or database can use up what others need.

use harness::{Builder, Db, Server, assert_distinct};

use crate::ranges::VALUE;
use crate::sharded::{coordinator, leasing, point_at, shard_of};
use crate::{NEXT, clocked};

/// More than the tables in shared memory have room for.
const GENERATORS: usize = 16_500;
const COUNTERS: usize = 2_200;
const LEASES: usize = 33_000;

/// No mark's bounds hold this start, so registering leaves the sequence's file alone, and is quick.
const UNMARKABLE: &str = "START 9223372036854775807 RESTART 1";

pub fn quick(builder: Builder) -> Builder {
    builder.set("fsync = off\nautovacuum = off\nlog_min_messages = fatal")
}

/// Connects as a role that has `CREATE` on one schema, and nothing else.
fn tenant(server: &Server) -> Db {
    server
        .db()
        .run("CREATE ROLE tenant LOGIN; CREATE SCHEMA AUTHORIZATION tenant");
    server.connect("postgres", "tenant")
}

/// Runs PL/pgSQL for each `n` from 1 to `count`. Now and then it commits, to give up its locks.
pub fn repeat(db: &mut Db, count: usize, body: &str) {
    db.run(&format!(
        "DO $$ BEGIN FOR n IN 1..{count} LOOP {body}; IF n % 100 = 0 THEN COMMIT; END IF; END LOOP; END $$"
    ));
}

/// Rolls back PL/pgSQL that ends well.
fn undone(body: &str) -> String {
    format!("BEGIN {body}; RAISE 'undo'; EXCEPTION WHEN raise_exception THEN END")
}

/// The size of the largest dynamic segment that a backend has mapped, which is idgen's.
fn segment_bytes(db: &mut Db) -> u64 {
    let maps = std::fs::read_to_string(format!("/proc/{}/maps", db.pid())).unwrap();
    let size = |line: &str| -> u64 {
        let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
        u64::from_str_radix(end, 16).unwrap() - u64::from_str_radix(start, 16).unwrap()
    };
    let segments = maps.lines().filter(|line| line.contains("/PostgreSQL."));
    segments.map(size).max().unwrap()
}

#[test]
fn more_generators_than_there_are_slots_all_work_and_leave_other_databases_alone() {
    // The clock stands still, so a generator that has lost its slot has only its ceiling.
    let builder = clocked().clock("2030-01-01 00:00:00");
    let server = quick(builder.set("idgen.max_clock_lead = -1")).start();
    let mut neighbour = server.create_database("neighbour", &["idgen.shard_id = 6"]);
    neighbour.ids(NEXT, 7);
    drop(neighbour);

    let mut db = tenant(&server);
    db.run("CREATE TABLE issued (seq regclass, id bigint)");
    repeat(
        &mut db,
        GENERATORS,
        &format!(
            "EXECUTE 'CREATE SEQUENCE s' || n || ' {UNMARKABLE}';
         PERFORM snowflake_register(('s' || n)::regclass);
         INSERT INTO issued VALUES (('s' || n)::regclass, snowflake_nextval(('s' || n)::regclass))"
        ),
    );
    // The first have lost their slots, and the last have not. Both go on, in either connection.
    let again = "SELECT seq, id, snowflake_nextval(seq) AS next FROM
        ((SELECT * FROM issued ORDER BY seq LIMIT 300) UNION (SELECT * FROM issued ORDER BY seq DESC LIMIT 300)) AS ends";
    let jumps = "count(*) FILTER (WHERE timestamp_of(next) > timestamp_of(id)) BETWEEN 1 AND 599";
    for db in [&mut db, &mut server.connect("postgres", "tenant")] {
        db.holds(&format!(
            "bool_and(next > id) AND {jumps} FROM ({again}) AS a"
        ));
    }
    assert!((4_000_000..8_000_000).contains(&segment_bytes(&mut db)));

    server
        .db()
        .holds(&format!("count(*) = {GENERATORS} FROM idgen_status"));

    server
        .connect("neighbour", "postgres")
        .holds("issued = 7 FROM idgen_status");
    server
        .create_database("newcomer", &[])
        .run("SELECT snowflake_next(); CREATE SEQUENCE s; SELECT snowflake_register('s')")
        .id("snowflake_nextval('s')");
}

#[test]
fn generators_that_roll_back_leave_room_for_others() {
    let server = quick(Server::builder().set("idgen.shard_id = 5")).start();
    let mut db = tenant(&server);
    db.run(&format!("CREATE SEQUENCE s {UNMARKABLE}"));
    // A sequence takes a slot for each layout that it is used in, which is quicker than making one.
    let use_one =
        "PERFORM snowflake_register('s', 'idgen, epoch=' || 1700000000000 - n * 2000::bigint);
         PERFORM snowflake_nextval('s')";
    repeat(&mut db, GENERATORS, &undone(use_one));
    server.db().id(NEXT);
    server
        .create_database("newcomer", &[])
        .run("SELECT snowflake_next(); CREATE SEQUENCE s; SELECT snowflake_register('s')")
        .id("snowflake_nextval('s')");
}

#[test]
fn more_counters_than_there_are_slots_repeat_nothing_and_cost_other_databases_no_range() {
    let server = quick(Server::builder()).start();
    server
        .create_database("neighbour", &[])
        .run("SELECT range_create('c'), range_next('c')");
    let mut db = server.db();
    db.run("SELECT range_create('c')");
    let mut values = db.ids(VALUE, 5);
    repeat(
        &mut db,
        COUNTERS,
        "PERFORM range_create('c' || n), range_next('c' || n);
         IF n % 2 = 0 THEN PERFORM range_drop('c' || n); END IF",
    );
    // What it had in hand went with its slot.
    values.extend(db.ids(VALUE, 5));
    assert!(values[5] > 6);
    assert_distinct(values);
    assert_eq!(server.connect("neighbour", "postgres").id(VALUE), 2);
    server
        .create_database("newcomer", &[])
        .run("SELECT range_create('c')")
        .holds("range_next('c') = 1");
}

#[test]
fn a_role_that_may_lease_nothing_takes_no_room_from_those_that_may() {
    let hq = coordinator(Server::builder());
    let shard = shard_of(quick(leasing(5, 600)), &[hq.host()]);
    shard.db().id("snowflake_next(7)");
    let mut db = tenant(&shard);
    db.run(&format!("CREATE SEQUENCE s {UNMARKABLE}"));
    repeat(
        &mut db,
        LEASES,
        "BEGIN PERFORM snowflake_register('s', 'idgen, shard=16, sequence=7', n + 100);
               PERFORM snowflake_nextval('s'); RAISE 'it got a lease';
         EXCEPTION WHEN insufficient_privilege THEN END",
    );
    let mut newcomer = shard.create_database("newcomer", &["idgen.shard_id = 6"]);
    point_at(&mut newcomer, &[hq.host()]);
    newcomer.id(NEXT);
    shard.db().run("SELECT snowflake_next(), snowflake_next(7)");
    assert_eq!(
        hq.db()
            .text("SELECT shard_id, state FROM idgen_leases ORDER BY 1"),
        "5|held\n6|held\n7|held"
    );
}

#[test]
fn a_generator_that_was_advanced_and_dropped_does_not_hold_up_the_next_holder() {
    let hq = coordinator(Server::builder());
    let shards = [0; 2].map(|_| shard_of(leasing(5, 600), &[hq.host()]));
    let last = shards[0].db().id(NEXT);
    tenant(&shards[0]).run(
        "CREATE SEQUENCE s; SELECT snowflake_register('s');
         SELECT snowflake_advance(snowflake_min('2050-01-01'), 's'); DROP SEQUENCE s",
    );
    shards[0].db().run("SELECT shard_release(5)");
    let mut heir = shards[1].db();
    assert!(heir.run("SET idgen.max_clock_wait = 0").id(NEXT) > last);
}

#[test]
fn a_generator_that_rolled_back_is_no_rival_of_another_database() {
    let server = Server::shard(5);
    let mut neighbour = server.create_database("neighbour", &["idgen.shard_id = 6"]);
    neighbour.id(NEXT);
    let mut db = tenant(&server);
    db.run("CREATE SEQUENCE old");
    let issue = |name: &str| {
        format!(
            "SELECT snowflake_register('{name}', 'idgen', 6); SELECT snowflake_nextval('{name}')"
        )
    };
    for script in [
        format!("BEGIN; CREATE SEQUENCE s; {}; ROLLBACK", issue("s")),
        format!(
            "BEGIN; SAVEPOINT p; CREATE SEQUENCE s; {}; ROLLBACK TO p; COMMIT",
            issue("s")
        ),
        format!("BEGIN; {}; ROLLBACK", issue("old")),
        format!(
            "BEGIN; SAVEPOINT p; {}; ROLLBACK TO p; COMMIT",
            issue("old")
        ),
    ] {
        db.run(&script);
        let status = neighbour.text("SELECT idgen_health() ->> 'status'");
        assert_eq!(status, "ok", "{script}");
    }
    db.run(&issue("old"));
    neighbour.holds("idgen_health() ->> 'status' = 'error'");
}

/// CREATE RULE queues for its lock before it checks who asks, and all later callers queue behind it.
#[test]
fn a_role_cannot_queue_for_a_lock_on_what_ids_rest_on() {
    let server = Server::shard(5);
    let mut db = tenant(&server);
    let mut holder = server.db();
    let relations: Vec<String> = holder.run("SELECT range_create('c')").all(
        "SELECT oid::regclass::text FROM pg_class
         WHERE relkind IN ('r', 'S') AND oid IN (
             SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid WHERE extname = 'idgen'
             UNION SELECT seq FROM _idgen.counters) AND relnamespace = '_idgen'::regnamespace",
    );
    assert!(relations.iter().any(|name| name == "_idgen.ceiling"));
    holder.run("BEGIN");
    db.run("SET lock_timeout = '10s'");
    for name in relations {
        holder.run(&format!("TABLE {name}"));
        let rule = format!("CREATE RULE r AS ON INSERT TO {name} DO INSTEAD NOTHING");
        db.fails(&rule, "42501");
    }

    // What a role can name, it can lock, and nothing there is needed for an ID.
    let mut locker = server.db();
    let visible: Vec<String> = locker
        .all("SELECT relname::text FROM pg_class WHERE relkind = 'S' AND relname ~ '^_idgen_'");
    locker.run("BEGIN");
    for name in visible {
        locker.run(&format!("ALTER SEQUENCE {name} OWNER TO tenant"));
    }
    server
        .db()
        .run("SET lock_timeout = '10s'")
        .run("SELECT snowflake_next(), snowflake_next_as('js53'), range_next('c')");
}
