//! Logical replication, and catching up with the rows that it has brought.

use harness::{Builder, Db, Server, assert_distinct, output, wait_until};

use crate::{clocked, in_background, under_load};

const SCHEMA: &str = "
    SELECT range_create('c', step => 100); CREATE SEQUENCE g; SELECT snowflake_register('g', 'twitter');
    CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_next(), js bigint UNIQUE DEFAULT snowflake_next_as('js53'),
                    named bigint UNIQUE DEFAULT snowflake_nextval('g'), n int UNIQUE DEFAULT range_next('c'))";

fn logical(builder: Builder) -> Builder {
    builder.set("wal_level = logical\nmax_logical_replication_workers = 6")
}

fn subscribe(subscriber: &Server, publisher: &Server, options: &str) {
    publisher
        .db()
        .run("CREATE PUBLICATION everything FOR ALL TABLES");
    subscriber.db().run(&format!(
        "CREATE SUBSCRIPTION s CONNECTION 'host={} user=postgres' PUBLICATION everything WITH ({options})",
        publisher.host()
    ));
    wait_until("the first copy", || {
        subscriber
            .db()
            .one("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
    });
}

/// Waits until all that the publisher has committed has been applied.
fn wait_for_changes(subscriber: &Server, publisher: &Server) {
    let mark = publisher
        .db()
        .text("INSERT INTO mark VALUES (gen_random_uuid()) RETURNING id");
    wait_until("the changes to arrive", || {
        subscriber.db().one(&format!(
            "SELECT EXISTS (SELECT FROM mark WHERE id = '{mark}')"
        ))
    });
}

const MARK: &str = "CREATE TABLE mark (id uuid PRIMARY KEY)";

#[test]
fn a_publication_for_all_tables_brings_none_of_our_rows_and_never_stops() {
    const LEASE: &str = r#"SELECT _idgen_serve(json_build_object('namespace', 'default', 'ask', json_build_object('lease',
        json_build_object('holder', 'h', 'run', 1, 'tokens', '[]'::json, 'new_token', 1, 'clock_ms', 1, 'need_ms', 0,
        'duration_ms', 1000, 'keep', '[8]'::json, 'release', '[]'::json, 'issued_through_ms', 0)))::text)"#;
    const STATE: &str =
        "TABLE _idgen.generators; TABLE _idgen.counters; TABLE _idgen.ledger; TABLE _idgen.leases";
    let [publisher, subscriber] = [1, 2].map(|shard| {
        let server = logical(Server::builder())
            .set(&format!("idgen.shard_id = {shard}"))
            .start();
        server
            .db()
            .run(SCHEMA)
            .run(MARK)
            .run(LEASE)
            .run("SELECT range_next('c')");
        server
    });
    let before = subscriber.db().text(STATE);
    subscribe(&subscriber, &publisher, "copy_data = true");
    publisher.db().run(
        "SELECT range_create('new'), range_claim('new', 5), range_alter('c', step => 7), shard_revoke(8);
         CREATE SEQUENCE only_here; SELECT snowflake_register('only_here'), snowflake_register('g', 'twitter', 9);
         SELECT range_drop('c'); DROP SEQUENCE g CASCADE",
    );
    publisher.psql(
        "postgres",
        &publisher.dump("postgres", &["-a", "--disable-triggers", "-T", "mark"]),
    );
    wait_for_changes(&subscriber, &publisher);
    assert_eq!(subscriber.db().text(STATE), before);
    assert!(!subscriber.log().contains("ERROR"), "{}", subscriber.log());
}

#[test]
fn two_primaries_that_subscribe_to_all_of_each_other_keep_their_own_shards() {
    // Before 16 there is no `origin`, and every change would go round for ever.
    let servers = [0; 2].map(|_| logical(Server::builder().major(18)).start());
    for server in &servers {
        server.db().run(MARK).run("CREATE SEQUENCE g; CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval('g'))");
    }
    let pairs = [(&servers[0], &servers[1]), (&servers[1], &servers[0])];
    for (subscriber, publisher) in pairs {
        subscribe(subscriber, publisher, "copy_data = false, origin = none");
    }
    for (shard, (here, there)) in pairs.into_iter().enumerate() {
        here.db()
            .run(&format!("SELECT snowflake_register('g', 'idgen', {shard})"));
        wait_for_changes(there, here);
    }
    for (here, there) in pairs {
        here.db()
            .run("INSERT INTO t SELECT FROM generate_series(1, 1000)");
        wait_for_changes(there, here);
    }
    for server in &servers {
        assert_eq!(
            server
                .db()
                .text("SELECT shard_id_of(id), count(*) FROM t GROUP BY 1 ORDER BY 1"),
            "0|1000\n1|1000"
        );
        server.db().finds(&[]);
    }
}

#[test]
fn a_connection_in_the_replica_role_still_writes_our_rows() {
    let server = Server::shard(5);
    let mut db = server.db();
    db.run("SET session_replication_role = replica")
        .run(SCHEMA)
        .run("INSERT INTO t DEFAULT VALUES");
    db.holds(
        "(SELECT count(*) FROM _idgen.generators) = 1 AND (SELECT count(*) FROM idgen_ranges) = 1",
    );
    db.run("DROP TABLE t; DROP EXTENSION idgen");
}

/// The steps of docs/clusters.md, with the new server's clock two seconds behind.
#[test]
fn a_blue_green_upgrade_from_15_to_18_under_writes_repeats_nothing() {
    let blue = logical(clocked().major(15)).start();
    blue.db().run(SCHEMA).run(MARK).run(
        "CREATE FUNCTION add() RETURNS bigint BEGIN ATOMIC INSERT INTO t DEFAULT VALUES RETURNING id; END",
    );
    let mut green = Server::builder().major(18).clock("-2s").init();
    green.start();
    let mut ids = under_load(vec![blue.db()], "add()", || {
        wait_until("some rows", || blue.db().id("count(*) FROM t") > 500);
        green.psql("postgres", &blue.dump("postgres", &["--schema-only"]));
        green.db().run("SELECT idgen_set_shard(5)");
        subscribe(&green, &blue, "copy_data = true");
    });
    wait_for_changes(&green, &blue);
    let mut db = green.db();
    db.run("DROP SUBSCRIPTION s");

    // However long that took, the last rows are still ahead of the clock.
    green.set_clock(&db.text(
        "SELECT to_char(timestamp_of(max(id)) - interval '1 s', 'YYYY-MM-DD HH24:MI:SS') FROM t",
    ));
    db.finds(&[
        "error|public.t.id|it holds",
        "error|public.t.js|it holds",
        "error|public.t.n|it holds",
        "error|public.t.named|it holds",
    ]);
    assert_eq!(
        db.text("SELECT object FROM idgen_catch_up() ORDER BY 1"),
        "c\npublic.g\nsnowflake_next()\nsnowflake_next_as('js53')"
    );
    db.run("SET idgen.max_clock_lead = '5s'").finds(&[]);
    let first = db.id("add()");
    assert!(ids.iter().all(|id| *id < first));
    ids.extend(db.ids("add()", 2000));
    assert_distinct(ids);
}

#[test]
fn a_standby_that_pg_createsubscriber_converts_goes_on_and_is_caught_up() {
    let primary = logical(Server::builder().major(18))
        .set("idgen.shard_id = 5")
        .start();
    primary
        .db()
        .run(SCHEMA)
        .run(MARK)
        .run("INSERT INTO t DEFAULT VALUES");
    let mut subscriber = Server::builder().major(18).copy_of(&primary, &["-R"]);
    subscriber.stop();
    let source = format!("host={} user=postgres", primary.host());
    let mut convert = subscriber.command("pg_createsubscriber");
    output(
        convert
            .args([
                "-d",
                "postgres",
                "-P",
                &source,
                "-s",
                subscriber.host(),
                "-D",
            ])
            .arg(subscriber.data()),
    );
    subscriber.start();

    primary
        .db()
        .run("SELECT range_create('new'); INSERT INTO t SELECT FROM generate_series(1, 500)");
    wait_for_changes(&subscriber, &primary);
    let mut db = subscriber.db();
    assert!(db.findings().contains("error|public.t.n|it holds 501"));
    db.run("SELECT idgen_catch_up()")
        .finds(&[])
        .run("INSERT INTO t DEFAULT VALUES");
}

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
fn a_value_that_would_stop_a_generator_is_left_alone_with_a_warning() {
    let (_server, mut db) = with_rows(
        "SELECT range_alter('c', max_value => 9000);
         INSERT INTO t (id, n) VALUES (snowflake_make('2030-01-01 00:00:00', 5, 0, 'instagram'), 9000),
                                      (snowflake_make('2030-01-01 00:00:02', 5, 0), 700)",
    );
    assert!(
        db.findings().contains("warning|public.t.id|it holds")
            && db.findings().contains("layout seems to have changed")
    );
    assert_eq!(
        db.text("SELECT object, advanced_to FROM idgen_catch_up()"),
        format!(
            "snowflake_next()|{}\nc|700",
            db.text("SELECT snowflake_make('2030-01-01 00:00:02', 5, 0)")
        )
    );
    let warnings = db.notices();
    assert!(
        warnings.contains("too far ahead") && warnings.contains("would use up counter"),
        "{warnings}"
    );
}

#[test]
fn a_row_at_the_end_of_its_type_or_layout_ends_no_generator() {
    let (_server, mut db) =
        with_rows("INSERT INTO t (id, n) VALUES (9223372036854775000, 2147483647)");
    db.run("SET idgen.max_clock_lead = -1; SELECT idgen_catch_up(); INSERT INTO t DEFAULT VALUES");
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
        "SELECT _idgen_read_as_owner('u', 'SELECT id AS value FROM public.t')",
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
