//! The install and update scripts, in places and sessions that are not of our making.

use std::process::Command;

use harness::{Db, Release, Server, output};

use crate::support::surface::assert_same_extension;
use crate::{files, in_repository, read};

/// The ways to this release: what comes first, and the step under test. `@` is the schema.
fn ways() -> Vec<(String, &'static str)> {
    let mut ways = vec![(String::new(), "CREATE EXTENSION idgen SCHEMA @")];
    for release in Release::all() {
        let first = release.create_extension() + " SCHEMA @";
        ways.push((first, "ALTER EXTENSION idgen UPDATE"));
    }
    ways
}

/// Reaches each part that finds the schema by its name.
const USE_IT: &str = "
    CREATE TABLE public.a (id bigserial); CREATE SEQUENCE public.s;
    SELECT @.snowflake_adopt('public.a', 'id', 'js53'); INSERT INTO public.a DEFAULT VALUES;
    SELECT @.snowflake_revert('public.a', 'id'), @.interleave_sequence('public.s', 1, 2);
    SELECT @.snowflake_next(), @.range_create('c'), @.range_next('c'), @.range_claim('c', 1);
    SELECT @.range_alter('c', step => 5), @.idgen_health(), @.idgen_check();
    SELECT FROM @.idgen_status, @.idgen_counters, @.idgen_ranges;
    SELECT @.range_drop('c'); DROP TABLE public.a; DROP SEQUENCE public.s";

fn empty_database(server: &Server, name: &str) -> Db {
    server.db().run(&format!("CREATE DATABASE {name}"));
    server.connect(name, "postgres")
}

#[test]
fn the_scripts_make_the_same_objects_whatever_the_sessions_settings() {
    let server = Server::shard(1);
    server
        .db()
        // PostgreSQL itself then quotes the schema that it puts into a script, which is harmless.
        .run("DROP EXTENSION idgen; SET quote_all_identifiers = on; CREATE EXTENSION idgen")
        .run("SET allow_in_place_tablespaces = on")
        .run("CREATE TABLESPACE elsewhere LOCATION ''");
    let odd = "
        CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
        CREATE TEMP TABLE pg_extension (); CREATE TEMP TABLE pg_proc (); CREATE TEMP TABLE text ();
        SET search_path = pg_temp; SET default_tablespace = elsewhere;
        SET default_table_access_method = other;
        SET backslash_quote = off; SET transform_null_equals = on; SET array_nulls = off;
        SET quote_all_identifiers = on; SET session_replication_role = replica;
        SET DateStyle = 'German, DMY'; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kathmandu';
        SET extra_float_digits = -15; SET bytea_output = escape; SET row_security = off;
        SET check_function_bodies = on; SET default_transaction_isolation = serializable;
        LOAD 'plpgsql'; SET plpgsql.variable_conflict = use_column; SET plpgsql.extra_errors = 'all'";
    for (n, (first, step)) in ways().iter().enumerate() {
        let name = format!("odd{n}");
        let mut db = empty_database(&server, &name);
        let settings = "SELECT name, setting FROM pg_catalog.pg_settings WHERE source = 'session'";
        let before = db
            .run("SET quote_all_identifiers = on")
            .run(&first.replace('@', "public"))
            .use_old_string_syntax()
            .run(odd)
            .text(settings);
        db.run("BEGIN").run(&step.replace('@', "public"));
        assert_eq!(db.text(settings), before);
        db.run("COMMIT; DROP ACCESS METHOD other");
        let findings = "SELECT finding FROM idgen_check() WHERE finding !~ 'shard number'";
        assert_eq!(server.connect(&name, "postgres").text(findings), "");
        assert_same_extension(&server, &name, "postgres");
    }
    server.db().run("DROP TABLESPACE elsewhere");
}

mod slow {
    use super::*;

    #[test]
    fn the_scripts_and_what_they_make_call_nothing_that_another_role_has_planted() {
        let server = Server::shard(1);
        server.db().run("CREATE ROLE planter LOGIN");
        let scripts = output(Command::new(in_repository("scripts/join-sql")).arg("install"))
            + &files("sql", "sql")
                .iter()
                .map(|file| std::fs::read_to_string(file).unwrap())
                .collect::<String>();
        for (n, (first, step)) in ways().iter().enumerate() {
            let name = format!("planted{n}");
            let mut db = empty_database(&server, &name);
            db.run("GRANT CREATE ON SCHEMA public TO planter")
                .run(&first.replace('@', "public"));
            let mut planter = server.connect(&name, "planter");
            // A function with one of our own names makes the script refuse, which another test shows.
            let words = r"CREATE TEMP TABLE words AS
                      SELECT DISTINCT (regexp_matches($1, '(\w+)\(', 'g'))[1] EXCEPT VALUES ('uuidv7'), ('uuidv4')";
            planter.client.execute(words, &[&scripts]).unwrap();
            planter
                .run("SET search_path = pg_catalog")
                .run(&read("tests/sql/scripts/plant.sql"))
                .holds("count(*) > 500 FROM pg_proc WHERE proowner = 'planter'::regrole");

            db.run("SET search_path = public, pg_catalog")
                .run(&step.replace('@', "public"))
                .run(&USE_IT.replace('@', "public"));
            planter.holds("NOT is_called FROM public.tripwire");
            // Without CASCADE, this fails if a view or a function of ours has been bound to one of them.
            server
                .connect(&name, "postgres")
                .run("DROP OWNED BY planter");
            assert_same_extension(&server, &name, "postgres");
        }
    }

    #[test]
    fn the_scripts_work_in_a_schema_of_any_name_that_postgresql_allows_an_extension() {
        let server = Server::shard(1);
        let mut db = server.db();
        db.run("DROP EXTENSION idgen");
        let long = "ü".repeat(31);
        let mut names = vec!["select", "a.b, c", "%s %I %", "x;", "(1", &long];
        // These could start or end a comment in a script, so newer minor releases refuse them.
        for name in ["x; -- /*", "a\nb"] {
            let attempt = db.client.batch_execute(&format!(
                "BEGIN; CREATE SCHEMA \"{name}\"; CREATE EXTENSION idgen SCHEMA \"{name}\""
            ));
            db.run("ROLLBACK");
            match attempt {
                Ok(()) => names.push(name),
                Err(error) => {
                    let message = error.as_db_error().unwrap().message();
                    assert!(
                        message.starts_with("invalid string in extension \"idgen\" schema"),
                        "{name}: {message}"
                    );
                }
            }
        }
        for name in names {
            let schema = format!("\"{name}\"");
            db.run(&format!("CREATE SCHEMA {schema}"));
            for (first, step) in ways() {
                for sql in [&first, step, USE_IT, "DROP EXTENSION idgen"] {
                    db.run(&sql.replace('@', &schema));
                }
            }
            db.run(&format!("DROP SCHEMA {schema}"));
        }
        // PostgreSQL refuses these for every extension whose script names its schema.
        for name in ["a'b", "a\"\"b", "a$b", "a\\b"] {
            db.fails(
                &format!("CREATE SCHEMA \"{name}\"; CREATE EXTENSION idgen SCHEMA \"{name}\""),
                "22P02",
            );
        }
    }
}
