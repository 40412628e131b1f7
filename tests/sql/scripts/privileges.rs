use harness::Server;

const PASSWORD: &str = "correct-horse";

/// A server that leases from itself, with a generator, a counter and a lease that are not the
/// ordinary role's.
fn server() -> Server {
    let server = Server::builder()
        .set("idgen.shard_id = 5\nidgen.lease = on\nidgen.coordinator = hq")
        .start();
    server.db().run(&format!(
        "CREATE EXTENSION dblink;
         CREATE SERVER hq FOREIGN DATA WRAPPER dblink_fdw OPTIONS (host '{}', dbname 'postgres');
         CREATE USER MAPPING FOR PUBLIC SERVER hq OPTIONS (user 'postgres', password '{PASSWORD}');
         CREATE ROLE ordinary LOGIN; CREATE SCHEMA AUTHORIZATION ordinary;
         CREATE SEQUENCE theirs; CREATE TABLE t (id bigserial)",
        server.host()
    ));
    server.db().run(
        "SELECT snowflake_register('theirs'), snowflake_nextval('theirs'), snowflake_next(), range_create('orders')",
    );
    server
}

#[test]
fn an_ordinary_role_can_change_nothing_and_read_no_secret_through_any_function() {
    const STATE: &str = "SELECT (SELECT last_value FROM theirs), (SELECT array_agg(g::text) FROM _idgen.generators g),
        (SELECT array_agg(c::text) FROM idgen_counters c), (SELECT array_agg((shard_id, state)::text) FROM idgen_leases),
        (SELECT array_agg(pg_get_expr(adbin, adrelid)) FROM pg_attrdef), (SELECT array_agg(s::text) FROM pg_sequence s)";
    // Each function with every mix of arguments that would do harm if it were let through.
    const CALLS: &str = r#"
        WITH RECURSIVE sample (type, value) AS (VALUES
            ('regclass'::regtype, '''theirs'''), ('regclass', '_idgen.ceiling'::regclass::oid::text), ('regclass', '''t'''), ('regclass', '999999'),
            ('regclass', (SELECT quote_literal(seq) FROM _idgen.counters)), ('oid', '''theirs''::regclass'),
            ('text', '''orders'''), ('text', '''idgen'''), ('name', '''id'''), ('int8', '5'), ('int8', '7'), ('int4', '1'), ('bool', 'false'),
            ('text', '''{"namespace": "default", "ask": {"claim": {"holder": "x", "counter": "orders", "size": {"exactly": 5}}}}''')
        ), call (oid, arguments) AS (
            SELECT objid, '{}'::text[] FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
            WHERE extname = 'idgen' AND classid = 'pg_proc'::regclass AND deptype = 'e'
            UNION ALL
            SELECT oid, arguments || format('%s::%s', coalesce(value, 'NULL'), proargtypes[cardinality(arguments)]::regtype)
            FROM call JOIN pg_proc USING (oid) LEFT JOIN sample ON type = proargtypes[cardinality(arguments)]
            WHERE cardinality(arguments) < pronargs)
        SELECT format('%s %s.%I(%s)', CASE prokind WHEN 'p' THEN 'CALL' ELSE 'SELECT' END, pronamespace::regnamespace, proname, array_to_string(arguments, ', '))
        FROM call JOIN pg_proc USING (oid) WHERE cardinality(arguments) = pronargs"#;

    let server = server();
    let (mut admin, mut ordinary) = (server.db(), server.connect("postgres", "ordinary"));
    let (before, ceiling) = (
        admin.text(STATE),
        admin.id("last_value FROM _idgen.ceiling"),
    );
    let mut attempts: Vec<String> = admin.all(CALLS);
    assert!(attempts.len() > 300);
    for relation in admin.all::<String>(
        "SELECT oid::regclass::text FROM pg_class
         WHERE oid::regclass::text ~ '^_?idgen[_.]' AND relkind NOT IN ('i', 'c')",
    ) {
        let statements = [
            "TABLE @",
            "DELETE FROM @",
            "TRUNCATE @",
            "SELECT setval('@', 1)",
            "SELECT nextval('@')",
            "ALTER SEQUENCE @ RESTART",
        ];
        attempts.extend(statements.map(|statement| statement.replace('@', &relation)));
    }
    attempts.extend(
        [
            "TABLE pg_user_mappings",
            "SHOW ALL",
            "TABLE pg_stat_activity",
        ]
        .map(String::from),
    );
    for attempt in attempts {
        let result = ordinary.client.simple_query(&attempt);
        assert_ne!(
            result
                .as_ref()
                .err()
                .and_then(|error| error.code())
                .map(|code| code.code()),
            Some("XX000"),
            "{attempt}"
        );
        let rows = if result.is_ok() {
            ordinary.text(&attempt)
        } else {
            format!("{result:?}")
        };
        assert!(!rows.contains(PASSWORD), "{attempt}");
    }
    assert_eq!(admin.text(STATE), before);
    assert!(admin.id("last_value FROM _idgen.ceiling") >= ceiling);
}

#[test]
fn an_ordinary_role_can_lease_no_number_of_its_choosing() {
    let server = server();
    let mut ordinary = server.connect("postgres", "ordinary");
    ordinary.run("CREATE SEQUENCE mine; SELECT snowflake_register('mine', shard_id => 7)");
    for attempt in [
        "SELECT snowflake_nextval('mine')",
        "SELECT snowflake_nextval('mine', 7)",
        "SELECT snowflake_next(7)",
        "SET idgen.shard_id = 7",
    ] {
        ordinary.fails(attempt, "42501");
    }
    assert_eq!(server.db().text("SELECT shard_id FROM idgen_leases"), "5");
    server
        .db()
        .run("GRANT EXECUTE ON FUNCTION snowflake_nextval(regclass, bigint) TO ordinary");
    ordinary.holds("shard_id_of(snowflake_nextval('mine')) = 7");
}

#[test]
fn usage_on_a_generator_is_checked_again_when_it_may_have_changed() {
    let server = Server::shard(1);
    let mut admin = server.db();
    admin
        .run("CREATE ROLE team; CREATE ROLE app LOGIN IN ROLE team; CREATE SEQUENCE s; SELECT snowflake_register('s')");
    let mut app = server.connect("postgres", "app");
    for (grant, revoke) in [
        ("GRANT USAGE ON s TO app", "REVOKE USAGE ON s FROM app"),
        ("GRANT USAGE ON s TO team", "REVOKE team FROM app"),
    ] {
        admin.run(grant);
        app.id("snowflake_nextval('s')");
        admin.run(revoke);
        app.fails("SELECT snowflake_nextval('s')", "42501");
    }
    admin.id("snowflake_nextval('s')");
    admin.fails("SET ROLE app; SELECT snowflake_nextval('s')", "42501");
}

#[test]
fn monitoring_is_for_pg_monitor() {
    let server = server();
    server
        .db()
        .run("CREATE ROLE watcher LOGIN IN ROLE pg_monitor");
    for query in [
        "TABLE idgen_status",
        "TABLE idgen_counters",
        "TABLE idgen_ranges",
        "TABLE idgen_leases",
        "SELECT idgen_check()",
        "SELECT idgen_health()",
    ] {
        server.connect("postgres", "ordinary").fails(query, "42501");
        assert!(
            !server
                .connect("postgres", "watcher")
                .text(query)
                .contains(PASSWORD)
        );
    }
}

#[test]
fn a_databases_owner_cannot_put_a_schema_of_their_own_in_ours_place() {
    let server = Server::shard(1);
    server
        .db()
        .run("CREATE ROLE owner LOGIN; ALTER DATABASE postgres OWNER TO owner");
    let mut owner = server.connect("postgres", "owner");
    owner.run("CREATE SCHEMA theirs; ALTER SCHEMA theirs RENAME TO renamed");
    owner.fails("ALTER SCHEMA public RENAME TO moved", "0A000");
}
