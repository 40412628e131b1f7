//! `idgen_migration_plan` on awkward schemas. Each is also built with `bigint` keys from the start
//! and adopted, and the plan must leave the same dump as that, and every row as it was.

use harness::{Db, Edition, Server};

use crate::support::plans::{run_plan, statements};
use crate::{assert_same_text, read};

const ODD_TABLE: &str =
    r#""Odd ""One"""."It's 100% a very long name for a table, so long it gets cut off""#;

/// The keys of both schemas, as `snowflake_adopt` takes them.
const KEYS: &str = "
    SELECT attrelid, attname FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attinhcount = 0 AND relowner = 'owner'::regrole AND relnamespace <> '_idgen'::regnamespace
      AND (attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval%')";

fn empty_server() -> Server {
    let server = Server::builder().start_empty();
    server.db().run("CREATE ROLE reader");
    server
}

/// Makes a database from files in `plan/`, and connects to it as the tables' owner.
fn build(server: &Server, edition: Edition, database: &str, files: &[&str]) -> Db {
    let is_wide = database == "wide";
    server
        .db()
        .run(&format!("CREATE DATABASE {database} OWNER owner"));
    edition.install(server, database);
    let shard = if is_wide { 6 } else { 5 };
    server
        .connect(database, "owner")
        .run(&format!("SELECT idgen_set_shard({shard})"));
    let mut script = String::from(match is_wide {
        true => "\\set key bigint\n\\set serial bigserial\n",
        false => "\\set key int\n\\set serial serial\n",
    });
    for file in files {
        script += &read(&format!("tests/sql/plan/{file}.sql"));
    }
    if is_wide {
        script += &format!(
            "SELECT format('SELECT snowflake_adopt(%s, %L)', attrelid, attname)
             FROM ({KEYS}) AS keys \\gexec"
        );
    }
    server.psql(database, &script);
    server.connect(database, "owner")
}

fn rows(db: &mut Db) -> String {
    let queries: Vec<String> = db.all(
        "SELECT format('SELECT %L, md5(string_agg(r, '''' ORDER BY r))
                        FROM %s t, CAST(to_jsonb(t) AS text) r', relname, oid::regclass)
         FROM pg_class WHERE relowner = 'owner'::regrole AND relnamespace <> '_idgen'::regnamespace AND relkind IN ('r', 'm')
           AND relispopulated ORDER BY relname",
    );
    assert!(queries.len() > 10);
    db.text(&queries.join(";"))
}

/// Without the lines that hold a dump's random key.
fn schema(server: &Server, database: &str) -> String {
    let dump = server.dump(database, &["--schema-only"]);
    let lines = dump.lines().filter(|line| !line.starts_with('\\'));
    lines.collect::<Vec<&str>>().join("\n")
}

/// The same, with each table's columns in the order of their names.
fn schema_in_any_column_order(server: &Server, database: &str) -> String {
    let dump = schema(server, database);
    let mut lines: Vec<&str> = dump
        .lines()
        .map(|line| line.trim_end_matches(','))
        .collect();
    for columns in lines.chunk_by_mut(|a, b| a.starts_with("    ") && b.starts_with("    ")) {
        columns.sort_unstable();
    }
    // What belongs to a column, such as its comment, follows the columns' order too.
    let text = lines.join("\n");
    let mut entries: Vec<&str> = text.split(";\n").map(str::trim).collect();
    entries.sort_unstable();
    entries.join("\n")
}

fn assert_takes_snowflakes(server: &Server, database: &str) {
    server.connect(database, "app").run(
        "WITH c AS (INSERT INTO shop.customer (name) VALUES ('new') RETURNING id),
              p AS (INSERT INTO shop.purchase (customer_id) TABLE c RETURNING id, customer_id),
              l AS (INSERT INTO shop.line (purchase_id, customer_id, place) SELECT *, 1 FROM p)
         INSERT INTO shop.event (day, purchase_id, customer_id) SELECT 1, * FROM p",
    );
    let mut db = server.connect(database, "postgres");
    db.run(&format!("INSERT INTO {ODD_TABLE} DEFAULT VALUES"))
        .holds("shard_id_of(max(id)) = 5 AND max(purchase_id) > 2^53 FROM shop.event")
        .finds(&[]);
    for arguments in ["", "online => true"] {
        assert_eq!(statements(&mut db, arguments), [""; 0]);
    }
}

fn check_the_offline_plan(edition: Edition) {
    let (server, files) = (empty_server(), ["awkward", "offline_only"]);
    build(&server, edition, "wide", &files);
    let mut db = build(&server, edition, "narrow", &files);
    let (rows_before, schema_before) = (rows(&mut db), schema(&server, "narrow"));

    db.run("SET default_transaction_read_only = on");
    let plan = statements(&mut db, "");
    db.run("RESET default_transaction_read_only");
    assert_same_text(&schema(&server, "narrow"), &schema_before);

    let mut admin = server.connect("narrow", "postgres");
    admin.run(
        "CREATE TABLE rewrites (name text);
         CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS
             'BEGIN INSERT INTO rewrites SELECT pg_event_trigger_table_rewrite_oid()::regclass; END';
         CREATE EVENT TRIGGER note ON table_rewrite EXECUTE FUNCTION note()",
    );
    for statement in plan {
        db.run(&statement);
    }
    admin.holds("count(*) > 15 FROM rewrites");
    let twice =
        "SELECT name FROM rewrites WHERE name !~ 'idgen_new' GROUP BY 1 HAVING count(*) > 1";
    assert_eq!(admin.text(twice), "");
    admin.run("DROP FUNCTION note CASCADE; DROP TABLE rewrites");

    assert_same_text(&schema(&server, "narrow"), &schema(&server, "wide"));
    assert_same_text(&rows(&mut db), &rows_before);
    assert_takes_snowflakes(&server, "narrow");
    db.run("INSERT INTO shop.coupon DEFAULT VALUES; INSERT INTO shop.reading DEFAULT VALUES");
}

fn check_the_online_plan(edition: Edition) {
    const FILES: &str = "SELECT array_agg(relfilenode ORDER BY oid)::text FROM pg_class
                         WHERE relkind = 'r' AND relowner = 'owner'::regrole AND relnamespace <> '_idgen'::regnamespace";
    let server = empty_server();
    build(&server, edition, "wide", &["awkward"]);
    let mut db = build(&server, edition, "narrow", &["awkward"]);
    let (rows_before, files_before) = (rows(&mut db), db.text(FILES));

    // At this level PostgreSQL tells of each table that it reads to check or to index it.
    for statement in statements(&mut db, "online => true") {
        let takes_exclusive_locks = statement.contains("LOCK TABLE");
        db.run("SET client_min_messages = debug1").run(&statement);
        let told = db.notices();
        let is_scan = |line: &&str| {
            [
                "verifying table",
                "validating foreign key",
                "building index",
            ]
            .iter()
            .any(|words| line.contains(words))
                && !line.contains("unfilled")
                && !line.contains("pg_toast")
        };
        let scan = told.lines().find(is_scan);
        assert!(
            !takes_exclusive_locks || scan.is_none(),
            "{scan:?}\n{statement}"
        );
    }
    assert_same_text(
        &schema_in_any_column_order(&server, "narrow"),
        &schema_in_any_column_order(&server, "wide"),
    );
    assert_same_text(&rows(&mut db), &rows_before);
    assert_eq!(db.text(FILES), files_before);
    assert_takes_snowflakes(&server, "narrow");
}

#[test]
fn the_offline_plan_changes_only_the_keys_and_rewrites_each_table_once() {
    check_the_offline_plan(Edition::Native);
}

#[test]
fn the_online_plan_changes_only_the_keys_and_their_places_and_rewrites_nothing() {
    check_the_online_plan(Edition::Native);
}

/// `make test-portable` runs these too.
mod portable {
    #[test]
    fn the_offline_plan_changes_only_the_keys_and_rewrites_each_table_once() {
        super::check_the_offline_plan(super::Edition::Portable);
    }

    #[test]
    fn the_online_plan_changes_only_the_keys_and_their_places_and_rewrites_nothing() {
        super::check_the_online_plan(super::Edition::Portable);
    }
}

#[test]
fn the_offline_plan_clears_up_after_an_online_one() {
    let (server, edition) = (empty_server(), Edition::Native);
    build(&server, edition, "wide", &["awkward"]);
    let mut db = build(&server, edition, "narrow", &["awkward"]);
    let online = statements(&mut db, "online => true");
    for statement in online.iter().take_while(|s| !s.starts_with("VACUUM")) {
        db.run(statement);
    }
    run_plan(&mut db, "");
    assert_same_text(&schema(&server, "narrow"), &schema(&server, "wide"));
}

mod slow {
    use super::*;

    #[test]
    fn an_online_plan_that_is_made_anew_again_and_again_comes_to_the_same_end() {
        let (server, edition) = (empty_server(), Edition::Native);
        build(&server, edition, "wide", &["awkward"]);
        let mut db = build(&server, edition, "narrow", &["awkward"]);
        let rows_before = rows(&mut db);
        for round in 0.. {
            let plan = statements(&mut db, "online => true");
            if plan.is_empty() {
                break;
            }
            assert!(round < 30, "it makes no headway: {plan:#?}");
            // Some steps leave no trace, such as ANALYZE, so each plan gets further than the last.
            for statement in plan.iter().take(8 + 3 * round) {
                db.run(statement);
            }
        }
        assert_same_text(
            &schema_in_any_column_order(&server, "narrow"),
            &schema_in_any_column_order(&server, "wide"),
        );
        assert_same_text(&rows(&mut db), &rows_before);
    }
}
