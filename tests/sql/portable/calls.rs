//! Its functions.

use harness::{PORTABLE_SCRIPT, Server, assert_passes_the_cases, wait_until};

use super::portable;

#[test]
fn it_passes_the_cases() {
    let (_server, mut db) = portable();
    assert_passes_the_cases(&mut db);
    assert_eq!(
        db.text("SELECT idgen_version()"),
        format!("{} (portable)", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn running_it_again_loses_nothing_whoever_runs_it() {
    let (server, mut db) = portable();
    db.run(
        "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next()); CREATE INDEX ON t (timestamp_of(id));
         CREATE VIEW v AS SELECT shard_id_of(id) FROM t; GRANT EXECUTE ON FUNCTION snowflake_next(bigint) TO app;
         CREATE OR REPLACE FUNCTION public.uuidv7() RETURNS uuid RETURN gen_random_uuid()",
    );
    let far = db.id("snowflake_min(now() + interval '1 hour')");
    db.run(&format!("SELECT snowflake_advance({far})")).finds(&[
        "error|public.uuidv7()|this function",
        "error|snowflake_next()|the clock is",
    ]);
    for mut runner in [server.owner(), server.db()] {
        let user = runner
            .run("BEGIN; SET LOCAL search_path = pg_catalog")
            .text("SELECT current_user");
        runner.run(&PORTABLE_SCRIPT);
        runner.holds(&format!(
            "current_user = '{user}' AND current_setting('search_path') = 'pg_catalog'"
        ));
        runner.run("COMMIT");
    }
    db.run("SET idgen.max_clock_lead = -1; INSERT INTO t DEFAULT VALUES")
        .finds(&["warning|snowflake_next()|the clock is"]);
    db.holds(&format!("id > {far} AND shard_id_of(id) = 5 FROM t"));
    db.holds("has_function_privilege('app', 'snowflake_next(bigint)', 'EXECUTE')");
}

#[test]
fn it_goes_into_the_first_schema_of_the_search_path_and_refuses_a_clash() {
    let server = Server::builder().start_empty();
    let mut db = server.owner();
    db.run("CREATE FUNCTION nanoid(size bigint) RETURNS text RETURN 'x'");
    assert!(
        db.fails(&PORTABLE_SCRIPT, "42723")
            .contains("SET search_path")
    );
    db.run(r#"CREATE SCHEMA "My %ids"; SET search_path = "My %ids""#)
        .use_old_string_syntax();
    db.run(&PORTABLE_SCRIPT)
        .run("SELECT idgen_set_shard(5); RESET standard_conforming_strings");
    assert_passes_the_cases(&mut db);
    db.run("SET search_path = ''")
        .holds(r#""My %ids".snowflake_next() > 0"#);
}

#[test]
fn an_ordinary_role_can_neither_choose_the_shard_nor_stop_the_generator() {
    let (server, mut owner) = portable();
    let mut app = server.connect("postgres", "app");
    for attempt in [
        "SELECT idgen_set_shard(6)",
        "SELECT _idgen_store_shard(6)",
        "SELECT snowflake_next(6)",
        "SELECT snowflake_next_as('js53', 6)",
        "SELECT _idgen_issue(_idgen_numbers('idgen'), 6, false)",
        "SELECT snowflake_advance(9e18::bigint)",
        "SELECT _idgen_advance_layout('idgen', 9e18::bigint)",
        "SELECT snowflake_rewind()",
        "SELECT idgen_catch_up()",
        "SELECT _idgen_slow_tick(0)",
        "SELECT _idgen_move_to(1, 9e15::bigint, 'advance')",
        "SELECT setval('_idgen.tick_idgen', 1)",
        "BEGIN; LOCK _idgen.turn",
    ] {
        app.fails(attempt, "42501");
        app.run("ROLLBACK");
    }
    app.run("SET idgen.shard_id = 6; SET idgen.max_clock_lead = -1")
        .holds("shard_id_of(snowflake_next()) = 5");

    // Its own operators are never picked, though the function runs with the owner's rights.
    server.db().run("CREATE SCHEMA AUTHORIZATION app");
    app.run(
        "CREATE FUNCTION trap(bigint, int) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';
         CREATE OPERATOR >> (FUNCTION = trap, LEFTARG = bigint, RIGHTARG = int);
         CREATE FUNCTION nextval(text) RETURNS bigint RETURN trap(1, 1); SET search_path = app, pg_catalog, public",
    );
    app.holds("count(DISTINCT snowflake_next()) = 5000 FROM generate_series(1, 5000)");

    // Neither an open transaction nor a pool full of its layouts keeps others from their IDs.
    app.run("BEGIN; SELECT snowflake_next(), snowflake_next_as('twitter, epoch=' || 1400000000000 + n) FROM generate_series(1, 12) n");
    owner.holds("NOT EXISTS (SELECT FROM pg_locks WHERE relation = '_idgen.turn'::regclass OR locktype = 'advisory')");
    owner.holds("count(DISTINCT snowflake_next_as('js53, epoch=2020-01-01')) = 50 FROM generate_series(1, 50)");
    owner.run("SELECT snowflake_advance(snowflake_min(now() + interval '1 hour'))");
    app.fails("SELECT snowflake_next()", "58000");
}

#[test]
fn the_numbers_that_a_role_makes_up_push_no_generator_ahead() {
    let (server, mut owner) = portable();
    let mut app = server.connect("postgres", "app");
    for generator in [0, 1, 2, 10, 11, 31, 32] {
        for other in [-1, 1, i64::MAX / 4096] {
            let numbers = format!(
                "array_fill({other}::bigint, '{{11}}') || '{{{generator}, 0, {}, 1, 1}}'",
                i64::MAX
            );
            _ = app.try_id(&format!("_idgen_next_id({numbers}, 0, false)"));
        }
    }
    owner.holds(
        "max(_idgen_last_tick_ms(g)) <= _idgen_now_ms() + 1000 FROM _idgen_each_generator() AS g",
    );
}

#[test]
fn a_call_that_queues_to_move_a_generator_obeys_lock_timeout() {
    let (server, mut owner) = portable();
    owner.run("BEGIN; LOCK _idgen.turn IN SHARE UPDATE EXCLUSIVE MODE");
    server
        .connect("postgres", "app")
        .run("SET lock_timeout = '50ms'; SET statement_timeout = '30s'")
        .fails("SELECT snowflake_next()", "55P03");
}

#[test]
fn the_quick_conversions_of_time_agree_with_the_exact_ones() {
    let (_server, mut db) = portable();
    db.run("SELECT setseed(0.5)").holds(
        "bool_and(_idgen_time_near(ms) = at AND _idgen_whole_ms(at) = ms
                  AND _idgen_whole_ms(at - interval '1 us') = ms - 1)
         FROM (SELECT (4e12 * sqrt(random()))::bigint AS ms FROM generate_series(1, 50000)) AS times,
              _idgen_time_at(ms * 1000) AS at",
    );
}

#[test]
fn a_constant_layout_is_parsed_when_a_call_is_planned() {
    let (_server, mut db) = portable();
    db.run("CREATE TABLE t (id bigint, at timestamptz)");
    for call in [
        "snowflake_next_as(@)",
        "snowflake_next_as(@, id)",
        "snowflake_next_for(id, @)",
        "shard_id_of(id, @)",
        "node_of(id, @)",
        "sequence_of(id, @)",
        "timestamp_of(id, @)",
        "snowflake_min(at, @)",
        "snowflake_make(at, 0, 0, @)",
        "id_is_valid(id::text, @)",
    ] {
        let call = call.replace('@', "'routed, epoch=2020-01-01'");
        let plan = db.text(&format!("EXPLAIN (VERBOSE) SELECT {call} FROM t"));
        assert!(!plan.contains("epoch="), "{plan}");
    }
}

#[test]
fn a_lock_that_any_role_can_take_by_oid_holds_up_no_id() {
    let (server, mut owner) = portable();
    let mut app = server.connect("postgres", "app");
    // A sequence function locks first and checks later, and its lock outlives a caught error.
    app.run(
        "BEGIN; DO $$ DECLARE relation oid; BEGIN
             FOR relation IN SELECT oid FROM pg_class WHERE relnamespace = '_idgen'::regnamespace LOOP
                 BEGIN PERFORM currval(relation); EXCEPTION WHEN OTHERS THEN END;
             END LOOP; END $$",
    );
    owner
        .holds("EXISTS (SELECT FROM pg_locks WHERE relation = '_idgen.turn'::regclass)")
        .run("SET statement_timeout = '20s'")
        .holds("snowflake_next() > 0 AND snowflake_next_as('js53, epoch=2020-01-01') > 0");
}

#[test]
fn a_client_is_sent_nothing_while_its_call_holds_the_lock() {
    let (server, _owner) = portable();
    let mut app = server.connect("postgres", "app");
    app.run("SET client_min_messages = log; SET debug_print_parse = on; SELECT snowflake_next()");
    // The parse tree of a statement names its column after the function that it calls.
    let heard = app.notices();
    assert!(heard.contains("_idgen_move_to") && !heard.contains("setval"));
    app.holds("current_setting('client_min_messages') = 'log'");
}

#[test]
fn it_calls_no_overload_that_another_role_has_planted() {
    let (server, mut owner) = portable();
    owner.run("GRANT CREATE ON SCHEMA public TO app");
    // Each internal function, with one argument of another type.
    server.connect("postgres", "app").run(
        "DO $$ DECLARE statement text; BEGIN FOR statement IN
             SELECT format('CREATE FUNCTION %I(%s) RETURNS int LANGUAGE plpgsql AS %L', proname,
                        (SELECT string_agg(CASE n WHEN changed THEN type ELSE proargtypes[n] END::regtype::text, ', ' ORDER BY n)
                         FROM generate_series(0, pronargs - 1) AS n), 'BEGIN RAISE ''planted''; END')
             FROM pg_proc, generate_series(0, pronargs - 1) AS changed, unnest('{text, name, oid, regclass, int, bigint, numeric}'::regtype[]) AS type
             WHERE starts_with(proname, '_idgen_')
         LOOP BEGIN EXECUTE statement; EXCEPTION WHEN duplicate_function THEN END; END LOOP; END $$",
    );
    let mut db = server.owner();
    assert_passes_the_cases(&mut db);
    db.holds("count(*) > 500 FROM pg_proc WHERE proowner = 'app'::regrole")
        .run(
            "SELECT idgen_set_shard(6), snowflake_next();
             SELECT snowflake_next(7), snowflake_next_as('js53, epoch=' || n) FROM generate_series(1600000000001, 1600000000010) n;
             SELECT snowflake_advance(1), snowflake_rewind();
             CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next(), code text UNIQUE DEFAULT nanoid(8), old serial UNIQUE);
             INSERT INTO t DEFAULT VALUES; SELECT idgen_catch_up(), idgen_check(), idgen_migration_plan()",
        );
}

#[test]
fn the_hint_about_a_grant_on_every_function_takes_back_the_choice_of_the_shard() {
    let (server, mut owner) = portable();
    owner
        .run("GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO app")
        .finds(&["warning|role app|it may call"])
        .follow_hints()
        .finds(&[]);
    server
        .connect("postgres", "app")
        .fails("SELECT _idgen_store_shard(6)", "42501");
}

#[test]
fn a_crowd_in_one_layout_does_not_stop_the_others_of_its_class() {
    const CROWD: i64 = 12;
    let (server, mut owner) = portable();
    owner.run("BEGIN; LOCK _idgen.turn IN SHARE UPDATE EXCLUSIVE MODE");
    std::thread::scope(|scope| {
        for _ in 0..CROWD {
            let mut app = server.connect("postgres", "app");
            app.run("SET idgen.max_clock_wait = 0");
            scope.spawn(move || app.try_id("snowflake_next_as('js53, unit=1s')"));
        }
        wait_until("the crowd to queue", || {
            owner.id("(SELECT count(*) FROM pg_locks WHERE NOT granted)") == CROWD
        });
        owner.run("ROLLBACK");
    });
    owner.holds("snowflake_next_as('js53, unit=1s, epoch=2020-01-01') > 0");
}

/// Otherwise it stays behind by the length of the queue, which every new caller then joins.
#[test]
fn a_caller_that_has_queued_moves_the_generator_up_to_the_clock() {
    let (server, mut owner) = portable();
    for layout in ["idgen", "js53", "js53, epoch=2020-01-01"] {
        let mut app = server.connect("postgres", "app");
        owner.run("BEGIN; LOCK _idgen.turn IN SHARE UPDATE EXCLUSIVE MODE");
        let caller = std::thread::spawn(move || app.id(&format!("snowflake_next_as('{layout}')")));
        wait_until("the caller to queue", || {
            owner.one("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
        });
        let freed = owner
            .run("SELECT pg_sleep(0.1)")
            .text("SELECT date_trunc('milliseconds', clock_timestamp())");
        owner.run("ROLLBACK");
        let id = caller.join().unwrap();
        owner.holds(&format!(
            "timestamp_of({id}, '{layout}') BETWEEN '{freed}' AND clock_timestamp()"
        ));
    }
}

#[test]
fn a_snapshot_from_before_a_change_of_shard_issues_for_the_new_one() {
    let (server, mut owner) = portable();
    for (old, level) in [(5, "REPEATABLE READ"), (6, "SERIALIZABLE")] {
        let mut app = server.connect("postgres", "app");
        app.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1"));
        owner.run(&format!("SELECT idgen_set_shard({old} + 1)"));
        let all_have = |shard: i32| {
            format!(
                "bool_and(shard_id_of(snowflake_next()) = {shard}) FROM generate_series(1, 500)"
            )
        };
        app.holds(&all_have(old + 1));
        app.run(&format!(
            "ROLLBACK; BEGIN ISOLATION LEVEL {level}; SELECT 1"
        ));
        owner.run("BEGIN; SELECT idgen_set_shard(9); ROLLBACK");
        app.holds(&all_have(old + 1))
            .run("COMMIT")
            .holds(&all_have(old + 1));
    }
}

#[test]
fn the_shard_changes_for_every_connection_and_rolls_back() {
    const SHARD: &str =
        "SELECT DISTINCT shard_id_of(snowflake_next()) FROM generate_series(1, 2000)";
    let (server, mut owner) = portable();
    let mut app = server.connect("postgres", "app");
    assert_eq!([owner.text(SHARD), app.text(SHARD)], ["5", "5"]);
    owner.run("BEGIN; SELECT idgen_set_shard(6)");
    assert_eq!(owner.text(SHARD), "6");
    app.fails(&format!("SET lock_timeout = '100ms'; {SHARD}"), "55P03");
    assert_eq!(owner.run("ROLLBACK").text(SHARD), "5");
    owner.run("SELECT idgen_set_shard(7)");
    assert_eq!([owner.text(SHARD), app.text(SHARD)], ["7", "7"]);
    owner.run("SELECT idgen_set_shard(NULL)");
    app.refuses(SHARD, "idgen.shard_id is not set");
}

#[test]
fn the_shard_follows_neither_a_dump_nor_a_template() {
    let (server, owner) = portable();
    drop(owner);
    server
        .connect("template1", "postgres")
        .run("CREATE DATABASE copy TEMPLATE postgres OWNER owner");
    let mut copies = vec![server.connect("copy", "owner")];
    let others = [0; 2].map(|_| Server::builder().start_empty());
    for (other, options) in others.iter().zip([&["-U", "owner"][..], &["-s"]]) {
        other.psql("postgres", &server.dump("postgres", options));
        copies.push(other.owner());
    }
    for mut copy in copies {
        copy.refuses("SELECT snowflake_next()", "idgen.shard_id is not set");
        copy.run("SELECT idgen_set_shard(6)")
            .holds("shard_id_of(snowflake_next()) = 6")
            .finds(&[]);
    }
}

#[test]
fn the_low_bits_stay_even_at_low_traffic() {
    let (_server, mut db) = portable();
    for (next, layout) in [
        ("snowflake_next()", "idgen"),
        ("snowflake_next_as('js53')", "js53"),
    ] {
        db.holds(&format!(
            "count(DISTINCT sequence_of(id, '{layout}') % 8) = 8
             FROM (SELECT {next} AS id, pg_sleep(0.002) FROM generate_series(1, 8)) AS ids"
        ));
    }
    // And while the generator is ahead of the clock, as after a step back.
    db.run("SET idgen.max_clock_lead = -1; SELECT snowflake_advance(snowflake_min(now() + interval '1 hour'))")
        .holds("count(DISTINCT sequence_of(snowflake_next()) % 8) = 8 FROM generate_series(1, 8)");
}

#[test]
fn random_ids_favour_no_character_in_any_place() {
    let (_server, mut db) = portable();
    let wide = "(SELECT string_agg(chr(n), '') FROM generate_series(1000, 1299) AS n)";
    for (alphabet, len, ids) in [
        ("id_alphabet('url')", 21, 6400),
        ("id_alphabet('url')", 80, 3200),
        ("id_alphabet('base62')", 15, 6200),
        (wide, 8, 3000),
    ] {
        db.run(&format!("CREATE TEMP TABLE ids AS SELECT nanoid({len}, {alphabet}) AS id FROM generate_series(1, {ids})"));
        // Chi-squared over every place and character, within seven standard deviations of its mean.
        db.holds(&format!(
            "abs(sum((found - expected) ^ 2 / expected) - count(*) + {len}) < 7 * sqrt(2 * count(*))
             FROM (SELECT place, symbol FROM generate_series(1, {len}) place, string_to_table({alphabet}, NULL) symbol) AS cells
             LEFT JOIN (SELECT place, substr(id, place, 1) AS symbol, count(*) FROM ids, generate_series(1, {len}) place
                        GROUP BY 1, 2) AS counted USING (place, symbol),
             coalesce(count, 0) AS found, float8div({ids}, length({alphabet})) AS expected"
        ));
        db.run("DROP TABLE ids");
    }
}

#[test]
fn created_between_uses_the_index_and_prunes() {
    let (_server, mut db) = portable();
    db.run(
        "CREATE TABLE t (id bigint PRIMARY KEY) PARTITION BY RANGE (id);
         CREATE TABLE old PARTITION OF t FOR VALUES FROM (0) TO (snowflake_min('2026-01-01'));
         CREATE TABLE new PARTITION OF t FOR VALUES FROM (snowflake_min('2026-01-01')) TO (MAXVALUE);
         SET enable_seqscan = off",
    );
    for since in ["'2026-02-01'", "now()"] {
        let plan = db.text(&format!(
            "EXPLAIN SELECT * FROM t WHERE created_between(id, {since}, 'infinity')"
        ));
        assert!(
            plan.contains("Index Cond") && !plan.contains("old"),
            "{plan}"
        );
    }
}

#[test]
fn what_would_refuse_a_snowflake_is_found_and_a_plan_passes_over_idgens_own_objects() {
    let (_server, mut db) = portable();
    db.run("CREATE TABLE layouts (id bigint PRIMARY KEY DEFAULT snowflake_next())")
        .holds("count(*) = 0 FROM idgen_migration_plan()")
        .run("ALTER TABLE layouts ADD CHECK (id < 99)")
        .finds(&["error|public.layouts.id|its next snowflake does not fit"]);
    let too_early = db.fails("SELECT snowflake_make('2020-01-01', 0, 0)", "22008");
    assert!(too_early.contains("Backfilling from created_at"));
}

#[test]
fn a_column_is_adopted_checked_caught_up_with_and_reverted() {
    let (_server, mut db) = portable();
    db.run("CREATE TABLE t (a bigserial, b bigint GENERATED ALWAYS AS IDENTITY, c varchar(3) DEFAULT 'x')");
    db.run("SELECT snowflake_adopt('t', 'a'), snowflake_adopt('t', 'b', 'js53'); INSERT INTO t DEFAULT VALUES");
    db.holds("shard_id_of(a) = 5 AND shard_id_of(b, 'js53') = 5 FROM t")
        .finds(&[]);

    db.run("SET idgen.max_clock_lead = '1 day'");
    let ahead: i64 = db.one("INSERT INTO t (b) VALUES (snowflake_make(now() + interval '1 hour', 5, 0, 'js53')) RETURNING b");
    db.run("ALTER TABLE t ALTER c SET DEFAULT ulid()");
    db.finds(&[
        "error|public.t.b|it holds",
        "error|public.t.c|type character varying(3) is too short",
    ]);
    assert_eq!(
        db.text("SELECT object, advanced_to FROM idgen_catch_up()"),
        format!("snowflake_next_as('js53')|{ahead}")
    );
    let last = db.id("snowflake_next_as('js53')");
    db.run("SELECT snowflake_revert('t', 'b')");
    assert!(ahead < last && last < db.one("INSERT INTO t (c) VALUES ('y') RETURNING b"));
}

#[test]
fn callers_that_race_for_one_id_a_second_waste_none() {
    const NEXT: &str =
        "snowflake_next_as('epoch=2024-01-01, unit=1s, time=32, shard=0, sequence=0')";
    let (server, mut owner) = portable();
    owner.run("BEGIN; LOCK _idgen.turn");
    let mut ids: Vec<i64> = std::thread::scope(|scope| {
        let callers: Vec<_> = (0..8)
            .map(|_| scope.spawn(|| server.owner().try_id(NEXT).ok()))
            .collect();
        harness::wait_until("eight callers", || {
            owner.one("SELECT count(*) = 8 FROM pg_locks WHERE NOT granted")
        });
        owner.run("COMMIT");
        let ids = callers.into_iter().map(|caller| caller.join().unwrap());
        ids.flatten().collect()
    });
    assert!(ids.len() >= 3, "{ids:?}");
    ids.push(owner.id(NEXT));
    ids.sort_unstable();
    // Its class gives an ID every 1.024 s, and so passes over one second in about 43.
    let skipped = ids[ids.len() - 1] - ids[0] + 1 - ids.len() as i64;
    assert!((0..=1).contains(&skipped), "{ids:?}");
}
