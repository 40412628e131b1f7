//! After each fault the clock is a minute behind, so only the ceiling can keep IDs from repeating.

use harness::{Db, PORTABLE_SCRIPT, Server, output, wait_until};

use crate::layouts::JS53;
use crate::{NEXT, clocked, in_background};

/// The next call refuses; and with no limit on the lead, it gives a higher ID.
#[track_caller]
pub fn assert_goes_on_above(server: &Server, next: &str, last: i64) {
    let mut db = server.db();
    db.fails(&format!("SELECT {next}"), "58000");
    assert!(db.run("SET idgen.max_clock_lead = -1").id(next) > last);
}

/// A committed ID, and then one from a new block in a transaction that stays open.
fn commit_one_and_leave_one(server: &Server) -> (i64, Db) {
    let mut db = server.db();
    db.run("CREATE TABLE t (id bigint DEFAULT snowflake_next()); INSERT INTO t DEFAULT VALUES");
    server.set_clock("+10s");
    (
        db.run("BEGIN")
            .one("INSERT INTO t DEFAULT VALUES RETURNING id"),
        db,
    )
}

#[test]
fn a_clock_step_alone_never_repeats() {
    let server = clocked().start();
    let last = server.db().id(NEXT);
    server.set_clock("-60s");
    assert_goes_on_above(&server, NEXT, last);
}

#[test]
fn crash_with_clock_behind_never_repeats() {
    let mut server = clocked().start();
    let last = server
        .db()
        .run("CREATE TABLE t AS SELECT snowflake_next() AS id FROM generate_series(1, 5000)")
        .id("max(id) FROM t");
    server.crash();
    server.set_clock("-60s");
    server.start();
    assert_goes_on_above(&server, NEXT, last);
}

#[test]
fn a_crash_never_repeats_an_uncommitted_id() {
    let mut server = clocked().set("synchronous_commit = off").start();
    let (last, _open) = commit_one_and_leave_one(&server);
    server.crash();
    server.set_clock("-60s");
    server.start();
    assert_goes_on_above(&server, NEXT, last);
}

#[test]
fn a_killed_backend_never_repeats() {
    let server = clocked().start();
    let (last, _open) = commit_one_and_leave_one(&server);
    server.set_clock("-60s");
    server.kill_a_backend();
    assert_goes_on_above(&server, NEXT, last);
}

#[test]
fn a_restart_with_the_right_clock_goes_on_at_once() {
    let mut server = clocked().clock("2030-01-01 00:00:00").start();
    let last = server.db().id(NEXT);
    server.crash();
    // The clock stands still, so a call that had to wait for it could never succeed.
    server.set_clock("2030-01-01 00:00:01");
    server.start();
    let mut db = server.db();
    assert!(db.run("SET idgen.max_clock_wait = 0").id(NEXT) > last);
    db.holds("waits = 0 FROM idgen_status");
}

#[test]
fn crashes_in_the_middle_of_bursts_cost_no_more_than_the_wait_that_is_allowed() {
    let mut server = Server::shard(5);
    let mut last = 0;
    for _ in 0..4 {
        let ids = server.db().ids(NEXT, 1_200_000);
        assert!(ids[0] > last);
        last = ids[ids.len() - 1];
        server.crash();
        server.start();
    }
}

#[test]
fn a_promoted_synchronous_standby_never_repeats_even_an_uncommitted_id() {
    let mut primary = clocked().start();
    let standby = clocked().clock("-60s").synchronous_standby_of(&primary);
    standby.db().fails("SELECT snowflake_next()", "25006");
    standby.db().holds(
        "length(nanoid()) = 21 AND idgen_uuidv7() < idgen_uuidv7() AND current_shard_id() = 5",
    );
    let (last, _open) = commit_one_and_leave_one(&primary);
    primary.crash();
    standby.promote();
    assert_goes_on_above(&standby, NEXT, last);
}

#[test]
fn nobody_gets_an_id_from_a_block_that_the_standby_lacks() {
    let primary = clocked().start();
    let mut standby = clocked().synchronous_standby_of(&primary);
    standby.stop();
    let impatient =
        "SET synchronous_commit = local; SET statement_timeout = '300ms'; SELECT snowflake_next()";
    let waiter = in_background(
        primary.db(),
        "SET synchronous_commit = off; SELECT snowflake_next()",
    );
    let pid = primary.wait_for_waiter("SyncRep");
    primary.db().fails(impatient, "57014");
    primary.db().holds(&format!("pg_cancel_backend({pid})"));
    assert_eq!(waiter.join().unwrap(), "57014");
    for _ in 0..3 {
        primary.db().fails(impatient, "57014");
    }
    standby.start();
    // The attempts that failed have not pushed the generator ahead.
    primary
        .db()
        .holds("timestamp_of(snowflake_next()) <= clock_timestamp()");
}

#[test]
fn giving_up_the_standby_ends_the_wait_for_it() {
    let primary = Server::shard(5);
    primary.configure("synchronous_standby_names", "absent");
    wait_until("the checkpointer to notice", || {
        primary
            .db()
            .client
            .batch_execute("SET statement_timeout = '200ms'; SELECT snowflake_advance(1)")
            .is_err()
    });
    let waiter = in_background(primary.db(), "SELECT snowflake_next()");
    primary.wait_for_waiter("SyncRep");
    primary.configure("synchronous_standby_names", "");
    assert_eq!(waiter.join().unwrap(), "");
}

#[test]
fn a_dump_by_the_owner_and_a_restore_never_repeat() {
    let old = clocked().start();
    old.db().run("CREATE ROLE owner LOGIN; ALTER DATABASE postgres OWNER TO owner; CREATE ROLE inserter LOGIN; SELECT range_create('c')");
    let mut owner = old.connect("postgres", "owner");
    owner.run("CREATE TABLE t (id bigint DEFAULT snowflake_next()); GRANT INSERT ON t TO inserter");
    owner.run("CREATE SEQUENCE s; CREATE SEQUENCE gone; SELECT snowflake_register('s', 'twitter'), snowflake_register('gone'); DROP SEQUENCE gone");
    let mut inserter = old.connect("postgres", "inserter");
    inserter.run("INSERT INTO t DEFAULT VALUES");
    for db in [&mut owner, &mut inserter] {
        for attempt in [
            "setval('_idgen.ceiling', 1)",
            "nextval('_idgen.ceiling')",
            "snowflake_advance(1)",
            "snowflake_rewind()",
        ] {
            db.fails(&format!("SELECT {attempt}"), "42501");
        }
    }
    let (last, last_named) = (owner.id(NEXT), owner.id("snowflake_nextval('s')"));

    let mut new = clocked().clock("-60s").init();
    new.start();
    new.db().run("CREATE ROLE owner; CREATE ROLE inserter");
    new.psql("postgres", &old.dump("postgres", &["-U", "owner"]));
    assert_goes_on_above(&new, NEXT, last);
    assert_goes_on_above(&new, "snowflake_nextval('s')", last_named);
}

#[test]
fn pg_upgrade_from_15_to_18_never_repeats() {
    let mut old = clocked().major(15).start();
    let mut db = old.db();
    db.run("CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53'), range_create('c')");
    let [last, last_named, last_value] =
        [NEXT, "snowflake_nextval('s')", "range_next('c')"].map(|next| db.id(next));
    let last_js53 = db.id(JS53);
    db.run(
        "CREATE TABLE by_shard (id bigint PRIMARY KEY DEFAULT snowflake_next(7)) PARTITION BY HASH (id snowflake_shard_ops);
         CREATE TABLE odd PARTITION OF by_shard FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         INSERT INTO by_shard DEFAULT VALUES",
    );
    old.db().run("CREATE DATABASE portable");
    let mut portable = old.connect("portable", "postgres");
    let last_portable = portable
        .run(&PORTABLE_SCRIPT)
        .run("SELECT idgen_set_shard(6)")
        .id(NEXT);
    drop(portable);

    let mut new = clocked().major(18).clock("-60s").init();
    new.start();
    // PostgreSQL 15.20 gives every column a version, and an 18 from before then can restore no such table.
    if new
        .db()
        .one("SELECT to_regproc('binary_upgrade_set_next_attribute_versions') IS NULL")
    {
        for database in ["postgres", "portable"] {
            old.connect(database, "postgres").run(
                "UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text LIKE '%pg_attver%'",
            );
        }
    }
    new.stop();
    old.stop();
    let mut upgrade = new.command("pg_upgrade");
    upgrade
        .arg("-b")
        .arg(old.installation.prefix.join("bin"))
        .arg("-d")
        .arg(old.data())
        .arg("-D")
        .arg(new.data());
    output(upgrade.args(["--no-sync", "--link"]));
    new.start();
    assert_goes_on_above(&new, NEXT, last);
    assert_goes_on_above(&new, "snowflake_nextval('s')", last_named);
    assert_goes_on_above(&new, JS53, last_js53);
    assert!(new.db().id("range_next('c')") > last_value);
    new.db()
        .holds("count(*) = 1 FROM by_shard WHERE id = (SELECT id FROM odd) AND timestamp_of(id) > '2025-01-01'")
        .run("DROP TABLE by_shard; DROP EXTENSION idgen")
        .holds("array_agg(sequencename::text) = '{s}' FROM pg_sequences");
    let mut portable = new.connect("portable", "postgres");
    assert!(portable.run("SET idgen.max_clock_lead = -1").id(NEXT) > last_portable);
    portable.holds("current_shard_id() = 6");
}

#[test]
fn a_default_dumped_on_15_still_reaches_idgen_on_18() {
    let old = Server::builder().major(15).start();
    old.db().run("CREATE TABLE t (id uuid DEFAULT uuidv7())");
    let mut new = Server::builder().major(18).init();
    new.start();
    new.psql("postgres", &old.dump("postgres", &[]));
    assert_eq!(
        new.db().run("INSERT INTO t DEFAULT VALUES").text(
            "SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 't'::regclass"
        ),
        "public.uuidv7()"
    );
}

#[test]
fn an_id_from_a_transaction_that_rewrote_its_sequence_outlives_a_crash() {
    for (wal, script) in [
        ("", "BEGIN; ALTER SEQUENCE s RESTART"),
        ("", "BEGIN; TRUNCATE t RESTART IDENTITY"),
        (
            "",
            "BEGIN; ALTER SEQUENCE s RESTART; SAVEPOINT p; ALTER SEQUENCE s RESTART; @; ROLLBACK TO p; COMMIT",
        ),
        (
            "wal_level = minimal\nmax_wal_senders = 0",
            "BEGIN; ALTER SEQUENCE s RESTART; @; COMMIT",
        ),
    ] {
        let mut server = clocked().set(wal).start();
        let mut db = server.db();
        db.run("CREATE TABLE t (id bigint); CREATE SEQUENCE s OWNED BY t.id; SELECT snowflake_register('s')");
        let (before, after) = script.split_once('@').unwrap_or((script, ""));
        let last = db.run(before).id("snowflake_nextval('s')");
        db.run(after);
        server.crash();
        server.set_clock("-60s");
        server.start();
        assert_goes_on_above(&server, "snowflake_nextval('s')", last);
    }
}

#[test]
fn a_sequence_that_is_reset_gets_its_ceiling_back_with_the_next_id() {
    let mut server = clocked().clock("2030-01-01 00:00:00").start();
    let mut db = server.db();
    let first = db.id(NEXT);
    server.db().run("ALTER SEQUENCE _idgen.ceiling RESTART");
    let last = db.id(NEXT);
    assert!(last > first);
    server.crash();
    server.set_clock("2029-12-31 23:59:00");
    server.start();
    assert_goes_on_above(&server, NEXT, last);
}

#[test]
fn a_database_that_gets_a_dropped_ones_oid_does_not_get_its_block() {
    let server = clocked().clock("2030-01-01 00:00:00").start();
    drop(server.create_database("model", &[]));
    for _ in 0..2 {
        server
            .db()
            .run("DROP DATABASE IF EXISTS again WITH (FORCE)")
            .run("CREATE DATABASE again TEMPLATE model OID 50000");
        let mut db = server.connect("again", "postgres");
        assert!(db.id(NEXT) <= db.id("last_value FROM _idgen.ceiling"));
    }
}

#[test]
fn a_value_that_someone_put_into_the_sequence_is_passed() {
    let server = clocked().set("idgen.max_clock_lead = -1").start();
    let mut db = server.db();
    db.id(NEXT);
    let put = db.id("setval('_idgen.ceiling', snowflake_min(now() + interval '1 day'))");
    server.set_clock("+5s");
    assert!(db.id(NEXT) > put);
}
