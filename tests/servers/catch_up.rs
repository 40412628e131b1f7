//! `idgen_catch_up()`, which advances generators and counters past the rows that are there.

use harness::{Db, Server};

use crate::support::clock::clocked;
use crate::support::load::in_background;
use crate::support::replication::SCHEMA;

fn with_rows(rows: &str) -> (Server, Db) {
    let server = clocked().clock("2030-01-01 00:00:00").start();
    let mut db = server.db();
    db.run(SCHEMA).run("INSERT INTO t DEFAULT VALUES").run(rows);
    (server, db)
}

#[test]
fn a_dry_run_changes_nothing_and_no_run_lowers() {
    let (_server, mut db) = with_rows("INSERT INTO t (n) VALUES (5000)");
    assert_eq!(
        db.text("SELECT * FROM idgen_catch_up(dry_run => true)"),
        "c|100|5000"
    );
    db.finds(&["error|public.t.n|it holds 5000, which is above counter"]);
    assert_eq!(db.text("SELECT * FROM idgen_catch_up()"), "c|100|5000");
    assert_eq!(
        db.run("DELETE FROM t WHERE n = 5000")
            .text("SELECT * FROM idgen_catch_up()"),
        ""
    );
    assert_eq!(db.id("range_next('c')"), 5001);
    db.fails("BEGIN READ ONLY; SELECT idgen_catch_up()", "25006");
}

#[test]
fn values_that_a_counter_or_a_generator_still_has_in_hand_are_passed() {
    let (_server, mut db) = with_rows(
        "INSERT INTO t (id, n) VALUES (snowflake_make('2030-01-01 00:00:00.5', 5, 0), 50)",
    );
    db.finds(&["error|public.t.n|it holds 50"]);
    assert_eq!(db.text("SELECT * FROM idgen_catch_up()"), "c|1|50");
    db.finds(&[])
        .holds("range_next('c') = 51 AND snowflake_next() > (SELECT max(id) FROM t)");
}

#[test]
fn a_value_that_would_stop_a_generator_is_left_alone_and_named() {
    let (_server, mut db) = with_rows(
        "SELECT range_alter('c', max_value => 9000);
         INSERT INTO t (id, n) VALUES (snowflake_make('2030-01-01 00:00:00', 5, 0, 'instagram'), 9000),
                                      (snowflake_make('2030-01-01 00:00:02', 5, 0), 700)",
    );
    assert!(
        db.findings().contains("warning|public.t.id|it holds")
            && db.findings().contains("layout seems to have changed")
    );
    let report = db.refuses("SELECT idgen_catch_up()", "over a day ahead");
    assert!(report.contains("would use up its counter"), "{report}");
    assert_eq!(db.id("range_next('c')"), 701);
    db.run("SET idgen.max_clock_lead = -1")
        .holds("timestamp_of(snowflake_next()) = '2030-01-01 00:00:02.001'");
}

#[test]
fn a_row_at_the_end_of_its_type_or_layout_ends_no_generator() {
    let (_server, mut db) =
        with_rows("INSERT INTO t (id, n) VALUES (9223372036854775000, 2147483647)");
    db.run("SET idgen.max_clock_lead = -1; SELECT idgen_catch_up(false, '{public.t.id, public.t.n}'); INSERT INTO t DEFAULT VALUES");
    assert!(!db.findings().contains("error|"));
}

#[test]
fn a_view_that_takes_a_tables_name_meanwhile_is_not_read() {
    let server = Server::builder().start_empty();
    server
        .db()
        .run("CREATE EXTENSION idgen; CREATE TABLE t (id bigint DEFAULT snowflake_next())");
    let mut owner = server.owner();
    owner.run("CREATE FUNCTION tell() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RAISE 'run as %', current_user; END $$");
    owner.run("BEGIN; DROP TABLE t; CREATE VIEW t AS SELECT tell() AS id");
    let catching_up = in_background(server.db(), "SELECT idgen_catch_up(true)");
    server.wait_for_waiter("Lock");
    owner.run("COMMIT");
    assert_eq!(catching_up.join().unwrap(), "");

    server.db().run("CREATE TABLE u (id bigint)");
    let report = server.db().fails(
        "SELECT _idgen_internal._idgen_read_as_owner('u', 'SELECT id AS value FROM public.t')",
        "42P01",
    );
    assert!(report.contains("was replaced"), "{report}");
}

#[test]
fn the_check_scans_no_large_table_and_catching_up_reads_every_row() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run(
        "SELECT range_create('c'); CREATE ROLE tenant; CREATE DOMAIN ticket AS int DEFAULT range_next('c');
         CREATE TABLE large (n ticket, k int) PARTITION BY LIST (k); CREATE TABLE part PARTITION OF large DEFAULT;
         INSERT INTO large SELECT generate_series(1, 100000);
         ALTER TABLE part OWNER TO tenant; ALTER TABLE part ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
    );
    const SCANS: &str = "pg_stat_get_xact_numscans('part'::regclass)";
    let scans = db.run("BEGIN").id(SCANS);
    assert_eq!(db.finds(&[]).id(SCANS), scans);
    assert_eq!(
        db.text("SELECT advanced_to FROM idgen_catch_up(true)"),
        "100000"
    );
    let scans = db.run("CREATE INDEX ON part (n)").id(SCANS);
    assert_eq!(
        db.finds(&["error|public.large.n|it holds 100000"])
            .id(SCANS),
        scans
    );
}

#[test]
fn a_tables_own_functions_never_run_with_the_checks_rights() {
    let server = Server::shard(5);
    server
        .db()
        .run("CREATE ROLE tenant LOGIN; CREATE SCHEMA AUTHORIZATION tenant");
    server.connect("postgres", "tenant").run(
        "CREATE FUNCTION tell() RETURNS bigint IMMUTABLE LANGUAGE plpgsql
             AS $$ BEGIN RAISE WARNING 'run as %', current_user; RETURN 0; END $$;
         CREATE TABLE t (id bigint DEFAULT snowflake_next()); CREATE INDEX ON t (id) WHERE id > tell()",
    );
    let mut db = server.db();
    let heard = db.run("SELECT idgen_catch_up()").notices();
    assert!(
        heard.contains("run as tenant") && !heard.contains("postgres"),
        "{heard}"
    );
}
