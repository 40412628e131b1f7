//! Settings and shared memory, however the library comes to be loaded.

use harness::{Db, Server};

use crate::NEXT;
use crate::ranges::VALUE;

const LOST_SHARD: &str = "no valid value for idgen.shard_id";

/// Loads the library in the middle of a parallel query. The planner sees only the wrapper.
fn load_in_parallel_mode(db: &mut Db, takes_part: &str) {
    db.run(&format!(
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
         SET parallel_leader_participation = {takes_part}"
    ));
    let loaded = "EXISTS (SELECT FROM pg_settings WHERE name = 'idgen.lease_duration')";
    db.holds(&format!("NOT {loaded}"));
    let plan = db.text("EXPLAIN ANALYZE SELECT made(min(id)), max(made(id)) FROM t");
    assert!(plan.contains("Gather"), "{plan}");
    db.holds(loaded);
}

#[test]
fn a_first_load_in_a_parallel_query_keeps_every_setting() {
    let server = Server::shard(1);
    server.db().run(
        "CREATE TABLE t WITH (parallel_workers = 2) AS SELECT generate_series(1, 2000)::bigint AS id;
         CREATE FUNCTION made(id bigint) RETURNS timestamptz LANGUAGE plpgsql PARALLEL SAFE
             AS 'BEGIN RETURN timestamp_of(id); END';
         ALTER DATABASE postgres SET idgen.shard_id = 5;
         ALTER ROLE postgres SET idgen.max_clock_lead = '7s';
         SELECT range_create('c'); SET idgen.namespace = other; SELECT range_create('c', 5000)",
    );
    for takes_part in ["on", "off"] {
        let mut db = server.db();
        db.run("SET idgen.namespace = other; BEGIN; SET LOCAL idgen.max_clock_wait = '9s'");
        load_in_parallel_mode(&mut db, takes_part);
        assert_eq!(db.notices(), "");
        assert_eq!(
            db.text("SHOW idgen.max_clock_lead; SHOW idgen.max_clock_wait; COMMIT"),
            "7s\n9s"
        );
        db.holds(&format!("shard_id_of({NEXT}) = 5 AND {VALUE} >= 5000"));
    }
}

#[test]
fn an_invalid_value_that_was_set_before_the_load_stops_snowflakes_and_ranges() {
    let server = Server::shard(1);
    server.db().run("SELECT range_create('c')");
    for (name, value) in [
        ("shard_id", "8192".into()),
        ("shard_id", "seven".into()),
        ("lease", "maybe".into()),
        ("max_clock_lead", "-2".into()),
        ("namespace", "n".repeat(64)),
        ("coordinator", "c".repeat(64)),
    ] {
        let mut db = server.db();
        db.run(&format!("SET idgen.{name} = '{value}'"));
        for call in [NEXT, "snowflake_next(3)", VALUE, "range_claim('c', 1)"] {
            let cause = format!("no valid value for idgen.{name}");
            db.refuses(&format!("SELECT {call}"), &cause);
        }
        db.holds("length(nanoid()) = 21");
        db.run(&format!("RESET idgen.{name}"))
            .holds(&format!("shard_id_of({NEXT}) = 1 AND {VALUE} > 0"));
    }
}

#[test]
fn a_lost_value_stops_snowflakes_for_as_long_as_it_would_have_been_in_force() {
    let server = Server::shard(1);
    // BAD and GOOD are values for the shard. `None` is a refusal.
    let cases: [(&str, Option<i32>); 14] = [
        ("BEGIN; SET LOCAL BAD; LOAD", None),
        ("BEGIN; SET LOCAL BAD; LOAD; COMMIT", Some(1)),
        ("BEGIN; SET BAD; LOAD; COMMIT", None),
        ("BEGIN; SET BAD; LOAD; ROLLBACK", Some(1)),
        ("SET BAD; LOAD; SET GOOD", Some(2)),
        ("SET BAD; LOAD; COMMIT; BEGIN; SET GOOD; ROLLBACK", None),
        ("SET BAD; COMMIT; BEGIN; SET LOCAL GOOD; LOAD; COMMIT", None),
        ("SET BAD; COMMIT; BEGIN; SET GOOD; LOAD; COMMIT", Some(2)),
        ("SET BAD; COMMIT; BEGIN; SET GOOD; LOAD; ROLLBACK", None),
        (
            "SET BAD; BEGIN; SAVEPOINT p; SET GOOD; LOAD; ROLLBACK TO p",
            None,
        ),
        ("SET GOOD; COMMIT; BEGIN; SET LOCAL BAD; LOAD", None),
        (
            "SET GOOD; COMMIT; BEGIN; SET LOCAL BAD; LOAD; COMMIT",
            Some(2),
        ),
        ("SET GOOD; COMMIT; BEGIN; SET BAD; LOAD; COMMIT", None),
        ("SET GOOD; COMMIT; BEGIN; SET BAD; LOAD; ROLLBACK", Some(2)),
    ];
    for (steps, shard) in cases {
        println!("{steps}");
        let steps = steps
            .replace("BAD", "idgen.shard_id = 8192")
            .replace("GOOD", "idgen.shard_id = 2")
            .replace("LOAD", "LOAD 'idgen'");
        let mut db = server.db();
        db.run(&steps);
        match shard {
            Some(shard) => _ = db.holds(&format!("shard_id_of({NEXT}) = {shard}")),
            None => _ = db.refuses("SELECT snowflake_next()", LOST_SHARD),
        }
    }
}

#[test]
fn an_invalid_value_in_the_configuration_file_stops_snowflakes_preloaded_or_not() {
    for preload in ["", "shared_preload_libraries = idgen"] {
        let mut server = Server::shard(1);
        server.append(
            "postgresql.conf",
            &format!("idgen.lease = maybe\n{preload}"),
        );
        server.restart();
        server
            .db()
            .refuses("SELECT snowflake_next()", "no valid value for idgen.lease");
    }
}

#[test]
fn with_no_spare_shared_memory_there_is_a_hint_and_preloading_cures_it() {
    let mut server = Server::shard(1);
    let module = server.installation.prefix.join("no_spare_memory.so");
    let use_it_up = format!("LOAD '{}'", module.display());
    server.restart();
    let mut db = server.db();
    db.run(&use_it_up);
    for call in ["idgen_uuidv7()", NEXT, "idgen_uuidv7()"] {
        let report = db.fails(&format!("SELECT {call}"), "53200");
        assert!(report.contains("shared_preload_libraries"), "{report}");
    }

    server.append("postgresql.conf", "shared_preload_libraries = idgen");
    server.restart();
    for _ in 0..2 {
        server.db().run(&use_it_up).holds(&format!(
            "idgen_uuidv7() < idgen_uuidv7() AND {NEXT} < {NEXT}"
        ));
        // The postmaster makes shared memory anew.
        server.kill_a_backend();
    }
}
