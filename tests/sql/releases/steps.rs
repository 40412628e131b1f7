//! The steps of the changelog's table "What breaks", each taken in a database that 0.3.0 made.
//! The other files here have the steps for old dumps, for plans, and for the update itself.

use harness::{Db, Edition, PORTABLE_SCRIPT, Server, output};

use super::stored::of_0_3_0;
use crate::support::plans::{advice, assert_says, run_plan, statements};

/// Returns a superuser's connection to the upgraded database.
fn upgraded(edition: Edition, server: &mut Server) -> Db {
    server.install_this_release();
    match edition {
        Edition::Native => server.db().run("ALTER EXTENSION idgen UPDATE"),
        Edition::Portable => server.owner().run(&PORTABLE_SCRIPT),
    };
    server.db()
}

/// A condition that held in 0.3.0, its outcome now, and a condition that takes the step.
const CHANGED_CALLS: &[[&str; 3]] = &[
    [
        "timestamp_of(42) = '2025-01-01 00:00Z'",
        "NULL",
        "timestamp_of(42, 'idgen') = '2025-01-01 00:00Z'",
    ],
    [
        "created_between(42, '2025-01-01 00:00Z', now())",
        "NULL",
        "created_between(42, '2025-01-01 00:00Z', now(), 'idgen')",
    ],
    [
        "(snowflake_layout('twitter, epoch=1420070400')).epoch < '1971-01-01'",
        "22023",
        "(snowflake_layout('twitter, epoch=2015-01-01')).epoch = '2015-01-01 00:00Z'",
    ],
    [
        "nanoid(12, 'a-z') ~ '^[az-]+$'",
        "22023",
        "nanoid(12, id_alphabet('base36')) ~ '^[0-9a-z]{12}$'",
    ],
    [
        "(id_inspect('9000000000000000000')).created_at > '2050-01-01'",
        "22P02",
        "(id_inspect('9000000000000000000', 'idgen')).created_at > '2050-01-01'",
    ],
    [
        "created_between('919108f7-52d1-4320-9bac-f847db4148a8'::uuid, now(), 'infinity')",
        "false",
        "uuidv7_between(idgen_uuidv7(), now() - interval '1 min', 'infinity')",
    ],
    [
        "prefixed_id_decode('user', prefixed_id('user', 42) || ' ') IS NULL",
        "false",
        "prefixed_id('user', prefixed_id_decode('user', prefixed_id('user', 42) || ' '))
         <> prefixed_id('user', 42) || ' '",
    ],
];

#[test]
fn each_call_whose_result_has_changed_has_a_form_that_gives_what_was_meant() {
    const LONG_CODE: &str = "short_code(42, '0123456789abcdef', 9), '0123456789abcdef'";
    for edition in Edition::BOTH {
        let mut server = of_0_3_0(edition, "");
        for [before, ..] in CHANGED_CALLS {
            server.db().holds(before);
        }
        let decoded = format!("short_code_decode({LONG_CODE}) = 42");
        if edition == Edition::Native {
            server.db().holds(&decoded);
        }
        let mut db = upgraded(edition, &mut server);
        for [before, now, step] in CHANGED_CALLS {
            assert_eq!(db.outcome(before), *now, "{edition:?}: {before}");
            db.holds(step);
        }
        if edition == Edition::Native {
            assert_eq!(db.outcome(&decoded), "22P02");
            db.holds(&format!("short_code_decode({LONG_CODE}, 9) = 42"));
        }
    }
}

#[test]
fn a_default_with_a_mistaken_alphabet_is_found_and_corrected() {
    for edition in Edition::BOTH {
        let mut server = of_0_3_0(
            edition,
            "CREATE TABLE t (code text DEFAULT nanoid(30, 'a-z'))",
        );
        upgraded(edition, &mut server)
            .finds(&["error|public.t.code|"])
            .run("ALTER TABLE t ALTER code SET DEFAULT nanoid(30, id_alphabet('base36'))")
            .run("INSERT INTO t DEFAULT VALUES")
            .finds(&[]);
    }
}

#[test]
fn catching_up_goes_through_once_its_hint_is_followed() {
    for edition in Edition::BOTH {
        let mut server = of_0_3_0(edition, "CREATE TABLE t (id text DEFAULT snowflake_next())");
        server.db().run("SELECT idgen_catch_up()");
        let mut db = upgraded(edition, &mut server);
        db.run("GRANT EXECUTE ON FUNCTION idgen_catch_up(boolean) TO owner");
        let mut owner = server.owner();
        let report = owner.refuses("SELECT idgen_catch_up()", "public.t.id");
        let call = report.rsplit("idgen_catch_up(").next().unwrap();
        let arguments = call.split(')').next().unwrap();
        owner.run(&format!("SELECT idgen_catch_up({arguments})"));
    }
}

#[test]
fn a_key_that_a_plan_would_have_damaged_moves_once_the_cause_is_gone() {
    for edition in Edition::BOTH {
        let mut server = of_0_3_0(
            edition,
            "CREATE TABLE t (id serial PRIMARY KEY, label text);
             CREATE FUNCTION label() RETURNS trigger LANGUAGE plpgsql
                 AS 'BEGIN NEW.label := lpad(NEW.id::text, 8, ''0''); RETURN NEW; END';
             CREATE TRIGGER label BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION label()",
        );
        assert!(!statements(&mut server.owner(), "").is_empty());
        upgraded(edition, &mut server);
        let mut db = server.owner();
        assert!(statements(&mut db, "").is_empty());
        assert_says(&advice(&mut db, ""), "label");
        db.run(
            "CREATE OR REPLACE FUNCTION label() RETURNS trigger LANGUAGE plpgsql
                 AS 'BEGIN NEW.label := NEW.id::text; RETURN NEW; END'",
        );
        run_plan(&mut db, "");
        db.run("INSERT INTO t DEFAULT VALUES")
            .holds("label::bigint = id AND id > 2^53 FROM t");
    }
}

#[test]
fn a_moved_key_loses_its_sequence_and_one_that_0_3_0_moved_can() {
    for edition in Edition::BOTH {
        let mut server = of_0_3_0(
            edition,
            "CREATE TABLE earlier (id serial PRIMARY KEY); CREATE TABLE later (id serial PRIMARY KEY)",
        );
        run_plan(&mut server.owner(), "'{earlier}'");
        upgraded(edition, &mut server);
        let mut db = server.owner();
        run_plan(db.run("DROP SEQUENCE earlier_id_seq"), "");
        for table in ["earlier", "later"] {
            db.fails(&format!("SELECT nextval('{table}_id_seq')"), "42P01");
            let insert = format!("INSERT INTO {table} DEFAULT VALUES RETURNING id");
            assert!(db.one::<i64>(&insert) > 1 << 53);
        }
    }
}

#[test]
fn a_portable_database_issues_again_once_a_setting_that_disagrees_is_removed() {
    let mut server = of_0_3_0(Edition::Portable, "");
    server.db().run("ALTER ROLE owner SET idgen.shard_id = 6");
    server.owner().holds("shard_id_of(snowflake_next()) = 5");
    let mut db = upgraded(Edition::Portable, &mut server);
    server.owner().fails("SELECT snowflake_next()", "55000");
    db.run("ALTER ROLE owner RESET idgen.shard_id");
    server.owner().holds("shard_id_of(snowflake_next()) = 5");
}

#[test]
fn a_copy_of_an_upgraded_database_issues_once_it_has_a_number() {
    let mut server = of_0_3_0(Edition::Native, "SELECT snowflake_next()");
    upgraded(Edition::Native, &mut server);
    let backup = Server::builder().copy_of(&server, &[]);
    let restored = Server::builder().with_own_identifier().start_empty();
    let dump = server.dump("postgres", &["--create", "--clean"]);
    restored.psql("template1", &dump);
    for copy in [backup, restored] {
        let mut db = copy.db();
        db.refuses("SELECT snowflake_next()", "is a copy");
        db.run("SELECT idgen_set_shard(6)")
            .holds("shard_id_of(snowflake_next()) = 6");
    }
}

#[test]
fn a_wider_count_makes_up_for_the_half_of_the_rate_that_routed_has_lost() {
    let rate = |db: &mut Db, layout: &str| {
        db.id(&format!(
            "max(count) FROM (SELECT count(*) FROM (
                 SELECT snowflake_next_for(7, '{layout}') AS id FROM generate_series(1, 3000)) AS ids
             GROUP BY date_bin('2 ms', timestamp_of(id, '{layout}'), '2025-01-01')) AS in_two_milliseconds"
        ))
    };
    let mut server = of_0_3_0(Edition::Native, "");
    assert_eq!(rate(&mut server.db(), "routed"), 64);
    let mut db = upgraded(Edition::Native, &mut server);
    assert_eq!(rate(&mut db, "routed"), 32);
    assert!(rate(&mut db, "routed, shard=8, sequence=10") > 64);
}

#[test]
fn a_layout_that_had_a_sequence_is_advanced_by_its_text() {
    const LAYOUT: &str = "'twitter, epoch=2020-01-01'";
    for edition in Edition::BOTH {
        let mut server = of_0_3_0(edition, &format!("SELECT snowflake_next_as({LAYOUT})"));
        let mut db = upgraded(edition, &mut server);
        let past = db.id(&format!(
            "snowflake_min(now() + interval '1 hour', {LAYOUT})"
        ));
        db.run("SET idgen.max_clock_lead = -1")
            .run(&format!("SELECT snowflake_advance_as({LAYOUT}, {past})"))
            .holds(&format!("snowflake_next_as({LAYOUT}) > {past}"));
    }
}

#[test]
fn a_named_generator_refuses_nextval_and_is_rewound_after_the_others() {
    let mut server = of_0_3_0(
        Edition::Native,
        "CREATE SEQUENCE s; SELECT snowflake_register('s'), snowflake_nextval('s'), nextval('s')",
    );
    let mut db = upgraded(Edition::Native, &mut server);
    let mut owner = server.owner();
    owner.fails("SELECT nextval('s')", "2200H");
    owner.id("snowflake_nextval('s')");

    db.run("SET idgen.max_clock_lead = -1")
        .run("SELECT snowflake_advance(snowflake_min(now() + interval '1 hour'), 's')")
        .id("snowflake_nextval('s')");
    owner.fails("SELECT snowflake_rewind('s')", "42501");
    db.run("SELECT snowflake_rewind()");
    owner
        .run("SELECT snowflake_rewind('s')")
        .holds("timestamp_of(snowflake_nextval('s')) < now() + interval '1 min'");
}

#[test]
fn a_portable_call_with_a_null_gives_null_again_once_its_other_argument_is_corrected() {
    let call = |layout: &str| {
        format!("SELECT shard_id_of(id, '{layout}') FROM unnest('{{NULL}}'::bigint[]) AS id")
    };
    let mut server = of_0_3_0(Edition::Portable, "");
    assert_eq!(server.db().outcome(&call("twiter")), "NULL");
    let mut db = upgraded(Edition::Portable, &mut server);
    assert_eq!(db.outcome(&call("twiter")), "22023");
    assert_eq!(db.outcome(&call("twitter")), "NULL");
}

#[test]
fn the_extension_is_created_once_an_earlier_version_is_left_out() {
    const NAMING: &str = "DROP EXTENSION idgen; CREATE EXTENSION idgen VERSION '0.3.0'";
    let mut server = of_0_3_0(Edition::Native, "");
    server.db().run(NAMING);
    let mut db = upgraded(Edition::Native, &mut server);
    db.fails(NAMING, "22023");
    db.run("DROP EXTENSION idgen; CREATE EXTENSION idgen")
        .holds("extversion = idgen_version() FROM pg_extension WHERE extname = 'idgen'");
}

#[test]
fn pg_upgrade_goes_through_once_idgen_has_been_upgraded() {
    let mut old = of_0_3_0(
        Edition::Native,
        "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next());
         INSERT INTO t DEFAULT VALUES",
    );
    old.stop();
    let refusing = Server::builder().init();
    let refused = refusing.pg_upgrade_from(&old).output().unwrap();
    let printed = String::from_utf8_lossy(&refused.stdout);
    assert!(!refused.status.success());
    let (_, from_path) = printed.split_once("last few lines of \"").expect(&printed);
    let log = std::fs::read_to_string(from_path.split_once('"').unwrap().0).unwrap();
    assert_says(&log, "could not find function");

    upgraded(Edition::Native, &mut old);
    old.stop();
    let mut new = Server::builder().init();
    output(&mut new.pg_upgrade_from(&old));
    new.start();
    new.db()
        .holds("snowflake_next() > id AND shard_id_of(id) = current_shard_id() FROM t");
}
