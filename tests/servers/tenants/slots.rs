//! More generators, counters or leases than shared memory has slots for.

use harness::{Db, Server, assert_distinct};

use crate::support::bulk::{repeat, without_fsync};
use crate::support::calls::{NEXT, VALUE};
use crate::support::clock::clocked;
use crate::support::roles::tenant;
use crate::support::sharded::{coordinator, leasing, point_at, shard_of};

/// More than the tables in shared memory have room for.
const GENERATORS: usize = 16_500;
const COUNTERS: usize = 2_200;
const LEASES: usize = 33_000;

/// No mark's bounds hold this start, so registering leaves the sequence's file alone, and is quick.
const UNMARKABLE: &str = "START 9223372036854775807 RESTART 1";

/// Rolls back PL/pgSQL that ends well.
fn rolled_back(body: &str) -> String {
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

mod slow {
    use super::*;

    #[test]
    fn more_generators_than_there_are_slots_all_work_and_leave_other_databases_alone() {
        // The clock stands still, so a generator that has lost its slot has only its ceiling.
        let builder = clocked().clock("2030-01-01 00:00:00");
        let server = without_fsync(builder.set("idgen.max_clock_lead = -1")).start();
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
        for db in [&mut db, &mut server.connect("postgres", "tenant")] {
            db.holds(&format!("bool_and(next > id) FROM ({again}) AS a"));
        }
        db.holds("count(DISTINCT id) = count(*) FROM issued");
        assert!((4_000_000..15_000_000).contains(&segment_bytes(&mut db)));

        server.db().holds(&format!(
            "count(*) = {GENERATORS} FROM idgen_status WHERE name ~ '^tenant'"
        ));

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
        let server = without_fsync(Server::builder().set("idgen.shard_id = 5")).start();
        let mut db = tenant(&server);
        db.run(&format!("CREATE SEQUENCE s {UNMARKABLE}"));
        // A sequence takes a slot for each layout that it is used in, which is quicker than making one.
        let use_one =
            "PERFORM snowflake_register('s', 'idgen, epoch=' || 1700000000000 - n * 2000::bigint);
             PERFORM snowflake_nextval('s')";
        repeat(&mut db, GENERATORS, &rolled_back(use_one));
        server.db().id(NEXT);
        server
            .create_database("newcomer", &[])
            .run("SELECT snowflake_next(); CREATE SEQUENCE s; SELECT snowflake_register('s')")
            .id("snowflake_nextval('s')");
    }

    #[test]
    fn more_counters_than_there_are_slots_repeat_nothing_and_cost_other_databases_no_range() {
        let server = without_fsync(Server::builder()).start();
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
        let shard = shard_of(without_fsync(leasing(5, 600)), &[hq.host()]);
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
}
