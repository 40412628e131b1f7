//! The install and update scripts, in places and sessions that are not of our making.

use std::process::Command;

use harness::{Release, Server, output};

use crate::support::surface::assert_same_extension;
use crate::{files, in_repository, read};

/// A way to this release.
pub enum Way {
    Install,
    UpdateFrom(Release),
}

impl Way {
    /// Returns a server on which the step under test is due in each database and schema given.
    fn prepare(&self, places: &[(&str, &str)]) -> Server {
        let builder = Server::builder().set("idgen.shard_id = 1");
        let mut server = match self {
            Self::Install => builder.init(),
            Self::UpdateFrom(release) => builder.release(release).init(),
        };
        server.start();
        for (database, schema) in places {
            server.db().run(&format!("CREATE DATABASE {database}"));
            let mut db = server.connect(database, "postgres");
            db.run(&format!("CREATE SCHEMA IF NOT EXISTS {schema}"));
            if let Self::UpdateFrom(_) = self {
                db.run(&Self::Install.step(schema));
            }
        }
        server.install_this_release();
        server
    }

    fn step(&self, schema: &str) -> String {
        match self {
            Self::Install => format!("CREATE EXTENSION idgen SCHEMA {schema}"),
            Self::UpdateFrom(_) => "ALTER EXTENSION idgen UPDATE".into(),
        }
    }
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

pub fn assert_ignores_the_sessions_settings(way: Way) {
    let server = way.prepare(&[("odd", "public")]);
    server
        .db()
        // PostgreSQL itself then quotes the schema that it puts into a script, which is harmless.
        .run("SET quote_all_identifiers = on; CREATE EXTENSION idgen")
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
    let mut db = server.connect("odd", "postgres");
    let settings = "SELECT name, setting FROM pg_catalog.pg_settings WHERE source = 'session'";
    let before = db.use_old_string_syntax().run(odd).text(settings);
    db.run("BEGIN").run(&way.step("public"));
    assert_eq!(db.text(settings), before);
    db.run("COMMIT; DROP ACCESS METHOD other");
    let findings = "SELECT finding FROM idgen_check() WHERE finding !~ 'shard number'";
    assert_eq!(server.connect("odd", "postgres").text(findings), "");
    assert_same_extension(&server, "odd", "postgres");
    server.db().run("DROP TABLESPACE elsewhere");
}

pub fn assert_calls_nothing_planted(way: Way) {
    let server = way.prepare(&[("planted", "public")]);
    server
        .db()
        .run("CREATE ROLE planter LOGIN; CREATE EXTENSION idgen");
    let mut scripts = output(Command::new(in_repository("scripts/join-sql")).arg("install"));
    for file in files("sql/upgrade", "sql") {
        scripts += &std::fs::read_to_string(file).unwrap();
    }
    let mut db = server.connect("planted", "postgres");
    db.run("GRANT CREATE ON SCHEMA public TO planter");
    let mut planter = server.connect("planted", "planter");
    // A function with one of our own names makes the script refuse, which another test shows.
    let words = r"CREATE TEMP TABLE words AS
        SELECT DISTINCT (regexp_matches($1, '(\w+)\(', 'g'))[1] EXCEPT VALUES ('uuidv7'), ('uuidv4')";
    planter.client.execute(words, &[&scripts]).unwrap();
    planter
        .run("SET search_path = pg_catalog")
        .run(&read("tests/sql/scripts/plant.sql"))
        .holds("count(*) > 500 FROM pg_proc WHERE proowner = 'planter'::regrole");

    db.run("SET search_path = public, pg_catalog")
        .run(&way.step("public"))
        .run(&USE_IT.replace('@', "public"));
    planter.holds("NOT is_called FROM public.tripwire");
    // Without CASCADE, this fails if a view or a function of ours has been bound to one of them.
    server
        .connect("planted", "postgres")
        .run("DROP OWNED BY planter");
    assert_same_extension(&server, "planted", "postgres");
}

fn assert_works_in(way: &Way, names: &[&str]) {
    let quoted = names.iter().map(|name| format!("\"{name}\""));
    let owned: Vec<(String, String)> = (0..).map(|n| format!("named{n}")).zip(quoted).collect();
    let places: Vec<(&str, &str)> = owned.iter().map(|(a, b)| (&**a, &**b)).collect();
    let server = way.prepare(&places);
    for (database, schema) in places {
        server
            .connect(database, "postgres")
            .run(&way.step(schema))
            .run(&USE_IT.replace('@', schema))
            .run(&format!("DROP EXTENSION idgen; DROP SCHEMA {schema}"));
    }
}

pub fn assert_works_in_a_schema_of_any_name(way: Way) {
    let long = "ü".repeat(31);
    let mut names = vec!["select", "a.b, c", "%s %I %", "x;", "(1", &long];
    // These could start or end a comment in a script, so newer minor releases refuse them.
    let server = Way::Install.prepare(&[]);
    for name in ["x; -- /*", "a\nb"] {
        let attempt = server.db().client.batch_execute(&format!(
            "BEGIN; CREATE SCHEMA \"{name}\"; CREATE EXTENSION idgen SCHEMA \"{name}\"; ROLLBACK"
        ));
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
    assert_works_in(&way, &names);
}

#[test]
fn the_script_makes_the_same_objects_whatever_the_sessions_settings() {
    assert_ignores_the_sessions_settings(Way::Install);
}

mod slow {
    use super::*;

    #[test]
    fn the_scripts_and_what_they_make_call_nothing_that_another_role_has_planted() {
        assert_calls_nothing_planted(Way::Install);
    }

    #[test]
    fn the_script_works_in_a_schema_of_any_name_that_postgresql_allows_an_extension() {
        assert_works_in_a_schema_of_any_name(Way::Install);
        // PostgreSQL refuses these for every extension whose script names its schema.
        let server = Way::Install.prepare(&[]);
        for name in ["a'b", "a\"\"b", "a$b", "a\\b"] {
            server.db().fails(
                &format!("CREATE SCHEMA \"{name}\"; CREATE EXTENSION idgen SCHEMA \"{name}\""),
                "22P02",
            );
        }
    }
}
