//! The faults that both editions must stand, with each kind of generator that needs no set-up, as a
//! role that is no superuser. The promise here is the portable edition's: for committed rows.

use std::thread::JoinHandle;

use harness::{Builder, Db, Edition, Server, assert_distinct, wait_until};

use crate::under_load;

const COLUMNS: [&str; 3] = ["a", "b", "c"];
const TABLE: &str = "CREATE TABLE t (a bigint PRIMARY KEY DEFAULT snowflake_next(), b bigint UNIQUE DEFAULT snowflake_next_as('js53'),
    c bigint UNIQUE DEFAULT snowflake_next_as('twitter, epoch=2020-01-01'))";
const GENERATORS: [&str; 3] = [
    "snowflake_next()",
    "snowflake_next_as('js53')",
    "snowflake_next_as('twitter, epoch=2020-01-01')",
];

fn clocked(clock: &str) -> Builder {
    Server::builder().clock(clock)
}

fn with_rows(edition: Edition) -> Server {
    let server = edition.start(clocked("+0"));
    server
        .owner()
        .run(TABLE)
        .run("INSERT INTO t SELECT FROM generate_series(1, 300)");
    server
}

/// With the clock a minute behind, each generator refuses; and with no limit, goes on above the rows.
#[track_caller]
fn assert_goes_on_above(server: &Server) {
    for (next, column) in GENERATORS.into_iter().zip(COLUMNS) {
        let mut db = server.owner();
        db.fails(&format!("SELECT {next}"), "58000");
        db.run("SET idgen.max_clock_lead = -1")
            .holds(&format!("{next} > max({column}) FROM t"));
    }
}

#[test]
fn a_clock_step_a_killed_backend_and_a_crash_never_repeat() {
    for edition in Edition::BOTH {
        let mut server = with_rows(edition);
        server.set_clock("-60s");
        assert_goes_on_above(&server);
        let more =
            "SET idgen.max_clock_lead = -1; INSERT INTO t SELECT FROM generate_series(1, 300)";
        server.owner().run(more);
        server.kill_a_backend();
        assert_goes_on_above(&server);
        server.owner().run(more);
        server.crash();
        server.start();
        assert_goes_on_above(&server);
    }
}

#[test]
fn a_small_step_is_slept_out_and_a_leap_can_be_rewound() {
    for edition in Edition::BOTH {
        let server = with_rows(edition);
        let mut db = server.owner();
        server.set_clock("-2.5s");
        db.run("SET idgen.max_clock_wait = '1min'; INSERT INTO t DEFAULT VALUES");
        db.holds("timestamp_of(max(a)) <= clock_timestamp() + interval '1 s' FROM t");
        server.set_clock("+1d");
        let all = format!("SELECT {}", GENERATORS.join(", "));
        db.run(&all);
        server.set_clock("+0");
        db.fails(&all, "58000");
        db.fails(
            &format!("SET idgen.max_clock_wait = '2d'; SET statement_timeout = '50ms'; {all}"),
            "57014",
        );
        db.run("SELECT snowflake_rewind(); INSERT INTO t DEFAULT VALUES");
    }
}

#[test]
fn a_promoted_synchronous_standby_never_repeats() {
    for edition in Edition::BOTH {
        let mut primary = with_rows(edition);
        let standby = clocked("-60s").synchronous_standby_of(&primary);
        standby.owner().fails("SELECT snowflake_next()", "25006");
        standby
            .owner()
            .holds("length(nanoid()) = 21 AND current_shard_id() = 5");
        primary.set_clock("+10s");
        primary.owner().run("INSERT INTO t DEFAULT VALUES");
        primary.crash();
        standby.promote();
        assert_goes_on_above(&standby);
    }
}

#[test]
fn a_dump_and_a_restore_never_repeat() {
    for edition in Edition::BOTH {
        let old = with_rows(edition);
        let new = clocked("-60s").start_empty();
        new.psql("postgres", &old.dump("postgres", &["-U", "owner"]));
        if edition == Edition::Native {
            new.db()
                .run("GRANT SET ON PARAMETER idgen.max_clock_lead TO owner");
        }
        new.owner().run("SELECT idgen_set_shard(5)");
        assert_goes_on_above(&new);
    }
}

#[test]
fn many_connections_under_cancels_and_terminations_get_distinct_rising_ids() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        for next in GENERATORS {
            let clients: Vec<Db> = (0..6).map(|_| server.connect("postgres", "app")).collect();
            let mut admin = server.db();
            let ids = under_load(clients, next, || {
                for round in 0..150 {
                    let signal = if round % 50 == 25 {
                        "pg_terminate_backend"
                    } else {
                        "pg_cancel_backend"
                    };
                    admin.run(&format!(
                        "SELECT {signal}(pid), pg_sleep(0.01)
                         FROM (SELECT pid FROM pg_stat_activity WHERE usename = 'app' ORDER BY random() LIMIT 1) AS one"
                    ));
                }
            });
            // Each statement gave 200.
            assert!(ids.chunks(200).all(|ids| ids.is_sorted()), "{edition:?}");
            assert!(server.owner().id(next) > *ids.iter().max().unwrap());
            assert_distinct(ids);
        }
    }
}

/// Starts a call as `app`, and returns once it has ended or waits for a lock on `relation`.
fn start_call(server: &Server, next: &'static str, relation: &str) -> JoinHandle<i64> {
    let mut caller = server.connect("postgres", "app");
    let call = std::thread::spawn(move || caller.id(next));
    wait_for_call(server, &call, relation);
    call
}

fn wait_for_call(server: &Server, call: &JoinHandle<i64>, relation: &str) {
    let is_waiting = format!(
        "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = '{relation}'::regclass)"
    );
    wait_until("the call to wait or end", || {
        call.is_finished() || server.db().one(&is_waiting)
    });
}

/// How a slow move ends: it writes back the tick that the sequence has now, and evens the version.
fn write_back(mover: &mut Db, sequence: &str) -> String {
    let tick = mover.id(&format!("pg_sequence_last_value('{sequence}')"));
    format!(
        "SELECT setval('{sequence}', {tick});
         SELECT setval('_idgen.version', (last_value | 1) + 1) FROM _idgen.version; ROLLBACK"
    )
}

#[test]
fn a_portable_tick_that_is_taken_during_a_move_is_not_kept() {
    let server = Edition::Portable.start(clocked("2030-01-01 00:00:00"));
    let mut mover = server.owner();
    let sequences = ["_idgen.tick_idgen", "_idgen.tick_js53", "_idgen.tick_1"];
    for (next, sequence) in GENERATORS.into_iter().zip(sequences) {
        let first = mover.id(next);
        let write_back = write_back(&mut mover, sequence);
        mover.run("BEGIN; SELECT _idgen_begin_move()");
        let call = start_call(&server, next, "_idgen.turn");
        mover.run(&write_back);
        assert_distinct([vec![first, call.join().unwrap()], mover.ids(next, 5)].concat());
    }
}

#[test]
fn a_portable_tick_is_not_kept_if_a_move_began_in_the_middle_of_the_call() {
    let server = Edition::Portable.start(clocked("2030-01-01 00:00:00"));
    let (mut mover, mut blocker) = (server.owner(), server.owner());
    let first = mover.id("snowflake_next()");
    let write_back = write_back(&mut mover, "_idgen.tick_idgen");
    // This lock stops the call after it has found that no move is under way.
    blocker.run("BEGIN; ALTER SEQUENCE _idgen.tick_idgen CACHE 1");
    let call = start_call(&server, "snowflake_next()", "_idgen.tick_idgen");
    mover.run("BEGIN; SELECT _idgen_begin_move()");
    blocker.run("ROLLBACK");
    wait_for_call(&server, &call, "_idgen.turn");
    mover.run(&write_back);
    assert_distinct(
        [
            vec![first, call.join().unwrap()],
            mover.ids("snowflake_next()", 5),
        ]
        .concat(),
    );
}

#[test]
fn the_change_to_native_waits_for_a_transaction_that_is_taking_ids() {
    let server = with_rows(Edition::Portable);
    let mut writer = server.owner();
    writer.run("BEGIN; INSERT INTO t DEFAULT VALUES");
    let mut admin = server.db();
    let change = std::thread::spawn(move || {
        admin.run("CREATE EXTENSION idgen");
    });
    wait_until("the change to wait", || {
        server
            .db()
            .one("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
    });
    server.set_clock("+60s");
    writer.run("INSERT INTO t DEFAULT VALUES");
    server.set_clock("+0");
    writer.run("COMMIT");
    change.join().unwrap();
    server
        .db()
        .run("GRANT SET ON PARAMETER idgen.max_clock_lead TO owner");
    assert_goes_on_above(&server);
}
