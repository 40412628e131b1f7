//! The manual's recipes for node-postgres and SQLAlchemy, each run directly and through PgBouncer.

use harness::{Db, Edition, Server, output};
use serde_json::{Value, json};

use crate::application::{self, ROLE, assert_read_back, node, python, system_python};
use crate::browser::assert_ids_survive_in;
use crate::pgbouncer::PgBouncer;
use crate::programs::{installed, read};
use crate::project::Project;

/// Gives `test` the host to connect to, and a direct connection for checking.
fn directly_and_pooled(test: impl Fn(&str, &mut Db, &Server)) {
    for is_pooled in [false, true] {
        let server = application::server();
        let pool = is_pooled.then(|| PgBouncer::start(&server, 2));
        test(
            pool.as_ref().map_or(server.host(), PgBouncer::host),
            &mut server.connect("photos", ROLE),
            &server,
        );
    }
}

fn run_node(host: &str, arguments: &[&str]) -> Value {
    serde_json::from_str(&output(node(host).args(arguments))).unwrap()
}

/// The first row that node-postgres gets, or the SQLSTATE.
fn query_with_node(server: &Server, sql: &str, parameter: Value) -> Value {
    const SCRIPT: &str = "
        const pool = new (require('pg').Pool)();
        pool.query(process.argv[1], JSON.parse(process.argv[2]))
            .then((result) => result.rows[0], (error) => error.code)
            .then((answer) => console.log(JSON.stringify(answer)))
            .finally(() => pool.end());";
    run_node(
        server.host(),
        &["-e", SCRIPT, sql, &json!([parameter]).to_string()],
    )
}

const KNOWN_ID: &str = "396089939999989777";
const KNOWN_TIME: &str = "2026-07-01T12:00:00.345Z";

#[test]
fn node_postgres_carries_an_id_as_an_exact_string() {
    directly_and_pooled(|host, db, _| {
        let printed = run_node(host, &["photos.js"]);
        let id = db.text("SELECT id FROM photo WHERE shard_id_of(id) = 5");
        let created = db.text(
            r#"SELECT to_char(timestamp_of(id), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') FROM photo"#,
        );
        assert_eq!(
            printed,
            json!({"id": id, "created": created, "caption": "sunset"})
        );
    });
}

#[test]
fn ids_survive_json_that_the_database_builds_for_node_postgres() {
    let project = Project::with(Edition::Native, "drivers");
    std::os::unix::fs::symlink(installed("node/node_modules"), project.path("node_modules"))
        .unwrap();
    project
        .db()
        .run(&read("examples/clients/drivers/schema.sql"));
    let api = || {
        let mut command = node(project.server.host());
        command.arg(project.path("api.mjs"));
        command
    };
    assert_ids_survive_in(api, &mut project.db());
}

#[test]
fn a_js53_id_is_an_exact_javascript_number() {
    directly_and_pooled(|host, db, _| {
        let printed = run_node(host, &["tags.js"]);
        assert_eq!(
            printed,
            json!({"id": db.one::<i64>("SELECT id FROM tag"), "shard": 5})
        );
    });
}

#[test]
fn a_javascript_number_holds_the_last_js53_id_but_rounds_a_default_one() {
    let server = application::server();
    let last = server.db().text(
        "SELECT snowflake_make(ends_at - unit, 31, 255, 'js53') FROM snowflake_layout('js53')",
    );
    let survives = |id: &str| {
        let number: i64 = id.parse().unwrap();
        query_with_node(&server, "SELECT $1::bigint AS id", json!(number)) == json!({"id": id})
    };
    assert!(survives(&last), "{last}");
    assert!(!survives(KNOWN_ID));
}

#[test]
fn an_untyped_parameter_used_twice_needs_a_cast() {
    let server = application::server();
    server
        .connect("photos", ROLE)
        .run(&format!("INSERT INTO photo VALUES ({KNOWN_ID}, 'known')"));
    let ask = |sql| query_with_node(&server, sql, json!(KNOWN_ID));
    let found = json!({"timestamp_of": KNOWN_TIME});
    assert_eq!(ask("SELECT timestamp_of($1)"), found);
    assert_eq!(
        ask("SELECT timestamp_of($1) FROM photo WHERE id = $1"),
        "42883"
    );
    assert_eq!(
        ask("SELECT timestamp_of($1::bigint) FROM photo WHERE id = $1::bigint"),
        found
    );
}

#[test]
fn sqlalchemy_reads_the_servers_default_back_with_returning() {
    directly_and_pooled(|host, db, server| {
        for mut python in [python(host), system_python(host)] {
            db.run("TRUNCATE photo, tag CASCADE");
            let before = server.log().len();
            let printed = output(python.arg("sqlalchemy/insert.py"));
            let statements = &server.log()[before..];
            assert!(statements.contains("RETURNING photo.id"), "{statements}");
            assert!(
                !statements.contains("SELECT snowflake_next"),
                "the ID was fetched ahead of the insert:\n{statements}"
            );
            assert_read_back(&printed, db, ["photo", "tag"]);
        }
    });
}

#[test]
fn sqlalchemy_creates_the_table_with_the_default_and_no_serial() {
    let server = application::server();
    let mut db = server.connect("photos", ROLE);
    for mut python in [python(server.host()), system_python(server.host())] {
        db.run("DROP TABLE IF EXISTS comment, photo, tag");
        output(python.arg("sqlalchemy/insert.py"));
        let column = "SELECT data_type, column_default FROM information_schema.columns
            WHERE table_name = 'photo' AND column_name = 'id'";
        assert_eq!(db.text(column), "bigint|snowflake_next_as('js53'::text)");
        db.holds("pg_get_serial_sequence('photo', 'id') IS NULL");
    }
}
