//! The two editions side by side, and moving from one to the other.

use harness::{Db, Edition, PORTABLE_SCRIPT, Server, assert_passes_the_cases};
use rand::prelude::*;

use super::generated_calls::Maker;
use crate::support::surface::surface;
use crate::{assert_same_text, read};

/// One server with a database of each edition.
fn side_by_side() -> (Server, [Db; 2]) {
    let server = Edition::Native.start(Server::builder());
    server.db().run("CREATE DATABASE portable OWNER owner");
    Edition::Portable.install(&server, "portable");
    let databases = [server.owner(), server.connect("portable", "owner")];
    (server, databases)
}

#[test]
fn the_native_edition_passes_the_cases() {
    assert_passes_the_cases(&mut Edition::Native.start(Server::builder()).owner());
}

#[test]
fn each_portable_function_is_declared_as_the_native_one() {
    const FUNCTIONS: &str = "
        SELECT concat_ws(' ', proname, pg_get_function_arguments(oid), pg_get_function_result(oid), provolatile, proparallel,
                         has_function_privilege('app', oid, 'EXECUTE'), obj_description(oid, 'pg_proc'))
        FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND proname !~ '^_idgen_'";
    let (_server, [mut native, mut portable]) = side_by_side();
    let (native, portable): (Vec<String>, Vec<String>) =
        (native.all(FUNCTIONS), portable.all(FUNCTIONS));
    assert_eq!(
        portable.iter().find(|function| !native.contains(function)),
        None
    );
    let native_only = [
        "range_",
        "shard_re",
        "short_code",
        "snowflake_nextval",
        "snowflake_register",
        "idgen_health",
        "interleave_",
        "snowflake_advance past bigint, seq",
        "snowflake_rewind seq",
    ];
    for function in native
        .iter()
        .filter(|function| !portable.contains(function))
    {
        assert!(
            native_only.iter().any(|start| function.starts_with(start)),
            "{function}"
        );
    }
}

const APPLICATION: &str = "
    CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next(), js bigint DEFAULT snowflake_next_as('js53'),
        own bigint DEFAULT snowflake_next_as('sonyflake, epoch=2020-01-01'), code text DEFAULT nanoid(), u uuid DEFAULT idgen_uuidv7());
    CREATE INDEX by_time ON t (timestamp_of(id));
    CREATE VIEW recent AS SELECT id FROM t WHERE created_between(u, '2025-01-01', 'infinity');
    SET idgen.max_clock_lead = -1;
    INSERT INTO t (id, js, own) SELECT snowflake_min(at), snowflake_min(at, 'js53'), snowflake_min(at, 'sonyflake, epoch=2020-01-01')
    FROM timestamptz_pl_interval(now(), '1 hour') AS at;
    SELECT idgen_catch_up(); INSERT INTO t DEFAULT VALUES";

#[track_caller]
fn assert_goes_on(db: &mut Db) {
    db.run("SET idgen.max_clock_lead = -1");
    let is_above: bool = db.one(
        "INSERT INTO t DEFAULT VALUES
         RETURNING id > (SELECT max(id) FROM t) AND js > (SELECT max(js) FROM t) AND own > (SELECT max(own) FROM t)",
    );
    assert!(is_above);
    db.holds("count(*) = 3 AND shard_id_of(max(id)) = 5 FROM recent");
}

#[test]
fn a_portable_database_becomes_a_native_one_in_place() {
    const OBJECTS: &str = "SELECT oid, pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 't'::regclass ORDER BY 1;
        SELECT pg_relation_filenode('by_time'), 'recent'::regclass::oid, pg_get_viewdef('recent')";
    let server = Edition::Portable.start(Server::builder());
    server.owner().run(APPLICATION);
    let mut db = server.db();
    let before = db.text(OBJECTS);
    db.run("CREATE EXTENSION idgen");
    assert_eq!(db.text(OBJECTS), before);
    assert_goes_on(&mut server.db());

    drop(server.create_database("fresh", &[]));
    assert_same_text(&surface(&server, "postgres"), &surface(&server, "fresh"));
    let definitions = read("tests/sql/definitions.sql");
    let without_grants = |database: &str| -> String {
        let text = server.psql(database, &definitions);
        text.lines()
            .filter(|line| !line.starts_with('{'))
            .collect::<Vec<&str>>()
            .join("\n")
    };
    assert_same_text(&without_grants("postgres"), &without_grants("fresh"));
    db.holds("to_regnamespace('_idgen_portable') IS NULL");

    let script = |server: &Server| server.owner().run(&PORTABLE_SCRIPT).notices();
    assert!(script(&server).contains("nothing is changed"));
    assert_same_text(&surface(&server, "postgres"), &surface(&server, "fresh"));
    db.run("UPDATE pg_extension SET extversion = '0.3.0' WHERE extname = 'idgen'");
    assert!(
        server
            .owner()
            .fails(&PORTABLE_SCRIPT, "42710")
            .contains("Upgrade that")
    );
}

#[test]
fn the_change_carries_over_a_late_layout_and_a_generator_that_has_run_out() {
    const LATE: &str = "snowflake_next_as('js53, unit=1s')";
    let server = Edition::Portable.start(Server::builder());
    let mut owner = server.owner();
    owner.run("SELECT snowflake_next_as('twitter, epoch=' || 1400000000000 + n) FROM generate_series(1, 8) n");
    let last = owner.run("SET idgen.max_clock_lead = -1").ids(LATE, 600)[599];
    owner
        .run("SELECT snowflake_advance(9223372036854775807)")
        .fails("SELECT snowflake_next()", "2200H");
    server.db().run("CREATE EXTENSION idgen");
    let mut db = server.db();
    assert!(db.run("SET idgen.max_clock_lead = -1").id(LATE) > last);
    db.fails("SELECT snowflake_next()", "2200H");
}

#[test]
fn the_change_keeps_grants_and_adopts_no_function_that_it_does_not_replace() {
    let server = Edition::Portable.start(Server::builder());
    let mut owner = server.owner();
    owner.run("GRANT EXECUTE ON FUNCTION snowflake_next(bigint) TO app");
    owner.run(
        r#"CREATE FUNCTION nanoid(size bigint) RETURNS text SECURITY DEFINER RETURN current_user;
           DO $$ BEGIN EXECUTE format('CREATE OR REPLACE FUNCTION _idgen_installed() RETURNS jsonb LANGUAGE sql AS %L',
               format('SELECT %L::jsonb', _idgen_installed() || '{"nanoid(int8)": {}}')); END $$"#,
    );
    assert!(
        server
            .db()
            .fails("CREATE EXTENSION idgen", "42723")
            .contains("nanoid(bigint)")
    );
    owner.run("DROP FUNCTION nanoid(bigint)");
    server.db().run("CREATE EXTENSION idgen");
    assert!(
        server
            .dump("postgres", &[])
            .contains("snowflake_next(shard_id bigint) TO app")
    );
}

#[test]
fn a_native_database_becomes_a_portable_one_by_dump_and_restore() {
    let native = Edition::Native.start(Server::builder());
    native.owner().run(APPLICATION);
    let portable = Edition::Portable.start(Server::builder());
    portable.psql(
        "postgres",
        &native.dump(
            "postgres",
            &["--extension=plpgsql", "--exclude-schema=_idgen"],
        ),
    );
    let mut db = portable.owner();
    db.run("SET idgen.max_clock_lead = -1; SELECT idgen_catch_up()");
    assert_goes_on(&mut db);
}

mod slow {
    use super::*;

    /// A row, or a refusal's SQLSTATE and hint. Malformed text has the same message and detail too.
    fn answer(db: &mut Db, row: &str) -> String {
        let error = match db.try_all::<String>(&format!("SELECT {row}::text")) {
            Ok(mut rows) => return rows.remove(0),
            Err(error) => error,
        };
        let error = error.as_db_error().unwrap();
        match error.code().code() {
            "22P02" => error.to_string(),
            code => format!("{code} {:?}", error.hint()),
        }
    }

    #[test]
    fn the_editions_agree_on_generated_input() {
        let (_server, [mut native, mut portable]) = side_by_side();
        let mut maker = Maker(StdRng::seed_from_u64(15));
        let mut differences: Vec<String> = Vec::new();
        let mut refusals = 0;
        for _ in 0..8000 {
            let call = format!("ROW({})", maker.call());
            let (expected, found) = (answer(&mut native, &call), answer(&mut portable, &call));
            refusals += usize::from(!expected.starts_with('('));
            if found != expected {
                differences.push(format!("{call}: native {expected}, portable {found}"));
            }
        }
        assert!(
            differences.is_empty(),
            "{} differ:\n{}",
            differences.len(),
            differences[..differences.len().min(25)].join("\n")
        );
        assert!((2000..6000).contains(&refusals), "{refusals}");
    }
}
