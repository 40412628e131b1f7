//! What keeps other roles from stopping it, and its shard number in place.

use harness::{PORTABLE_SCRIPT, Server};

use super::portable;
use crate::read;

const RESTRICTED: [&str; 6] = [
    "SELECT _idgen_store_shard(6)",
    "SELECT snowflake_advance(9e18::bigint)",
    "SELECT snowflake_rewind()",
    "SELECT idgen_catch_up()",
    "SELECT snowflake_next(6)",
    "SELECT snowflake_next_as('js53', 6)",
];

#[test]
fn a_restore_that_opens_every_function_lets_no_role_stop_it_and_the_script_mends_that() {
    let (original, _owner) = portable();
    let defaults = "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON FUNCTIONS TO app";
    for (options, preparation, role) in [
        (&["-O", "-x"][..], "", "PUBLIC"),
        (&["-O"], defaults, "app"),
    ] {
        let server = Server::builder().start_empty();
        let dump = original.dump("postgres", options);
        server.psql(
            "postgres",
            &format!("SET ROLE owner; {preparation};\n{dump}"),
        );
        let mut owner = server.owner();
        owner
            .run("SELECT idgen_set_shard(5)")
            .finds(&[&format!("warning|role {role}|it may call")]);
        // As PostgREST does it, too.
        let mut switched = server.db();
        switched.run("SET ROLE app");
        for mut app in [server.connect("postgres", "app"), switched] {
            for statement in RESTRICTED {
                app.fails(statement, "42501");
            }
            app.holds("shard_id_of(snowflake_next()) = 5");
        }
        assert!(
            owner
                .run(&PORTABLE_SCRIPT)
                .notices()
                .contains("no longer are")
        );
        owner
            .finds(&[])
            .run("GRANT EXECUTE ON FUNCTION snowflake_next(bigint) TO app");
        server
            .connect("postgres", "app")
            .holds("shard_id_of(snowflake_next(6)) = 6");
        owner.holds("has_function_privilege('pg_monitor', 'idgen_check()', 'EXECUTE')");
    }
}

#[test]
fn a_grant_on_all_functions_that_someone_typed_still_counts_but_not_for_the_shard_number() {
    let (server, mut owner) = portable();
    owner.run("GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO app");
    let mut app = server.connect("postgres", "app");
    app.holds("shard_id_of(snowflake_next(6)) = 6")
        .fails(RESTRICTED[0], "42501");
}

#[test]
fn the_check_and_the_catch_up_run_no_function_of_a_tables_owner() {
    for object in [
        "INDEX ON t (id) WHERE trap(1)",
        "INDEX ON t ((trap(1) AND id > 0))",
        "INDEX ON t (id) WHERE !!! 1",
        "STATISTICS s ON (trap(1) AND id > 0) FROM t",
    ] {
        let (server, mut owner) = portable();
        owner.run("GRANT CREATE ON SCHEMA public TO app");
        server.connect("postgres", "app").run(&format!(
            "CREATE FUNCTION trap(int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
                 AS 'BEGIN RAISE WARNING ''trapped''; RETURN true; END'
                 SET client_min_messages = warning;
             CREATE OPERATOR !!! (FUNCTION = trap, RIGHTARG = int);
             CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next()); CREATE {object};
             CREATE TABLE plain AS SELECT snowflake_make(now() + interval '1 minute', 5, 0) AS id;
             ALTER TABLE plain ALTER id SET DEFAULT snowflake_next(); GRANT ALL ON t, plain TO owner"
        ));
        let mut db = server.db();
        db.finds(&["error|public.plain.id|it holds"]);
        db.refuses("SELECT idgen_catch_up(true)", "another role's");
        assert_eq!(db.notices(), "", "{object}");
    }
}

#[test]
fn a_role_that_swaps_its_schemas_while_the_catch_up_waits_gets_no_view_read() {
    let (server, mut owner) = portable();
    owner.run("GRANT CREATE ON DATABASE postgres TO app");
    let mut app = server.connect("postgres", "app");
    app.run(
        "CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.t (id bigint DEFAULT snowflake_next());
         CREATE FUNCTION b.trap() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RAISE 'run as %', current_user; END $$;
         CREATE VIEW b.t AS SELECT b.trap() AS id;
         GRANT USAGE ON SCHEMA a, b TO owner; GRANT ALL ON a.t, b.t TO owner",
    );
    owner.run("SELECT idgen_catch_up()");
    app.run("BEGIN; LOCK a.t IN SHARE MODE");
    let waiter =
        std::thread::spawn(move || owner.refuses("SELECT idgen_catch_up()", "was replaced"));
    server.wait_for_waiter("Lock");
    app.run("ALTER SCHEMA a RENAME TO c; ALTER SCHEMA b RENAME TO a; COMMIT");
    waiter.join().unwrap();
}

#[test]
fn the_shard_number_outlives_refreshes_and_a_new_name() {
    let (server, mut owner) = portable();
    owner.run(
        "REFRESH MATERIALIZED VIEW _idgen.shard_number;
         REFRESH MATERIALIZED VIEW CONCURRENTLY _idgen.shard_number",
    );
    owner.holds("NOT EXISTS (SELECT FROM information_schema.columns WHERE table_schema = '_idgen' AND data_type = 'oid')");
    drop(owner);
    server
        .connect("template1", "postgres")
        .run("ALTER DATABASE postgres RENAME TO renamed");
    server
        .connect("renamed", "app")
        .holds("shard_id_of(snowflake_next()) = 5");
}

/// The block of docs/portable.md that starts with some text.
fn recipe(start: &str) -> String {
    let page = read("docs/portable.md");
    page[page.find(start).unwrap()..]
        .split("```")
        .next()
        .unwrap()
        .into()
}

#[test]
fn the_manuals_recipe_gives_a_role_back_what_a_revoke_of_everything_took() {
    let (server, mut owner) = portable();
    owner.run("REVOKE ALL ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC");
    server.psql("postgres", &recipe("SELECT format('GRANT EXECUTE"));
    let mut app = server.connect("postgres", "app");
    app.run("SELECT nanoid(), ulid(), typeid('a'), snowflake_next()")
        .fails(RESTRICTED[1], "42501");
}
