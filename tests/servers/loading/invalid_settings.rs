//! Invalid values that were set before the library loaded.

use harness::Server;

use crate::support::calls::{NEXT, VALUE};

const LOST_SHARD: &str = "no valid value for idgen.shard_id";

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
        ("SET BAD; COMMIT; BEGIN; SET GOOD; LOAD; COMMIT", Some(2)),
        // One that another hides at the load is dropped, with PostgreSQL's own warning.
        (
            "SET BAD; COMMIT; BEGIN; SET LOCAL GOOD; LOAD; COMMIT",
            Some(1),
        ),
        ("SET BAD; COMMIT; BEGIN; SET GOOD; LOAD; ROLLBACK", Some(1)),
        (
            "SET BAD; BEGIN; SAVEPOINT p; SET GOOD; LOAD; ROLLBACK TO p",
            Some(1),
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
