//! The faults that both editions must stand, with each kind of generator that needs no set-up, as a
//! role that is no superuser. The promise here is the portable edition's: for committed rows.

use harness::{Edition, Server};

use crate::support::editions::{GENERATORS, assert_goes_on_above_its_rows, with_rows};

#[test]
fn a_clock_step_a_killed_backend_and_a_crash_never_repeat() {
    for edition in Edition::BOTH {
        let mut server = with_rows(edition);
        server.set_clock("-60s");
        assert_goes_on_above_its_rows(&server);
        let more =
            "SET idgen.max_clock_lead = -1; INSERT INTO t SELECT FROM generate_series(1, 300)";
        server.owner().run(more);
        server.kill_a_backend();
        assert_goes_on_above_its_rows(&server);
        server.owner().run(more);
        server.crash();
        server.start();
        assert_goes_on_above_its_rows(&server);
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
        let standby = Server::builder()
            .clock("-60s")
            .synchronous_standby_of(&primary);
        standby.owner().fails("SELECT snowflake_next()", "25006");
        standby
            .owner()
            .holds("length(nanoid()) = 21 AND current_shard_id() = 5");
        primary.set_clock("+10s");
        primary.owner().run("INSERT INTO t DEFAULT VALUES");
        primary.crash();
        standby.promote();
        assert_goes_on_above_its_rows(&standby);
    }
}

#[test]
fn a_dump_and_a_restore_never_repeat() {
    for edition in Edition::BOTH {
        let old = with_rows(edition);
        let new = Server::builder().clock("-60s").start_empty();
        new.psql("postgres", &old.dump("postgres", &["-U", "owner"]));
        if edition == Edition::Native {
            new.db()
                .run("GRANT SET ON PARAMETER idgen.max_clock_lead TO owner");
        }
        new.owner().run("SELECT idgen_set_shard(5)");
        assert_goes_on_above_its_rows(&new);
    }
}

#[test]
fn a_rewind_returns_the_time_of_the_generator_that_was_furthest_ahead() {
    for edition in Edition::BOTH {
        let server = edition.start(Server::builder());
        let mut db = server.db();
        db.holds("snowflake_rewind() = timestamp_of(0, 'idgen')");
        for layout in ["idgen", "js53", "twitter, epoch=2021-01-01"] {
            db.run(&format!(
                "SELECT snowflake_advance_as('{layout}', snowflake_min(now() + '5 h', '{layout}'))"
            ));
            db.holds("snowflake_rewind() - now() BETWEEN '4 h 59 min' AND '5 h 1 min'");
            db.holds("snowflake_rewind() < now() + '1 min'");
        }
    }
}
