use harness::Server;

use crate::{assert_same_text, in_repository, is_updating};

const MEMBERS: &str = "
    CREATE TEMP VIEW member AS
    SELECT classid, objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
    WHERE refclassid = 'pg_extension'::regclass AND extname = 'idgen' AND deptype = 'e'";

const SURFACE: &str = r#"
    WITH grants (object, grants) AS (
        SELECT oid, string_agg(privilege_type || ' to ' || coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), ', ' ORDER BY grantee, privilege_type)
        FROM (SELECT oid, proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
              UNION ALL SELECT oid, relowner, relacl FROM pg_class) AS o (oid, owner, acl), aclexplode(acl)
        WHERE grantee <> owner GROUP BY oid)
    SELECT line FROM (
        SELECT format(E'%s %s(%s) -> %s\n    %s', CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END, proname,
                      pg_get_function_arguments(oid), pg_get_function_result(oid), concat_ws('; ',
                      CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END,
                      CASE WHEN proisstrict THEN 'strict' END, CASE proparallel WHEN 's' THEN 'parallel safe' ELSE 'parallel unsafe' END,
                      CASE WHEN prosecdef THEN 'security definer' END, grants))
        FROM member JOIN pg_proc ON (classid, objid) = (tableoid, oid) LEFT JOIN grants ON object = oid
        UNION ALL
        SELECT format(E'%s (%s)\n    %s', pg_describe_object(classid, objid, 0),
                      (SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
                       FROM pg_attribute WHERE attrelid = oid AND attnum > 0),
                      concat_ws('; ', grants, CASE WHEN oid IN (SELECT unnest(extconfig) FROM pg_extension) THEN 'dumped' END))
        FROM member JOIN pg_class ON (classid, objid) = (tableoid, oid) LEFT JOIN grants ON object = oid
        UNION ALL
        SELECT pg_describe_object(classid, objid, 0) FROM member
        WHERE classid NOT IN ('pg_proc'::regclass, 'pg_class'::regclass, 'pg_type'::regclass)
        UNION ALL
        SELECT format(E'setting %s\n    %s', name, concat_ws('; ', vartype, context, 'default ' || quote_literal(boot_val),
                      min_val || ' to ' || max_val, unit))
        FROM pg_settings WHERE name LIKE 'idgen.%'
    ) AS lines (line) ORDER BY line COLLATE "C""#;

pub fn surface(server: &Server, database: &str) -> String {
    server
        .connect(database, "postgres")
        .run("LOAD 'idgen'")
        .run(MEMBERS)
        .text(SURFACE)
        + "\n"
}

#[test]
fn the_public_surface_is_the_pinned_one() {
    let (file, found) = (
        in_repository("tests/sql/surface.txt"),
        surface(&Server::shard(1), "postgres"),
    );
    if is_updating() {
        std::fs::write(&file, &found).unwrap();
    }
    assert_same_text(&found, &std::fs::read_to_string(file).unwrap());
}

#[test]
fn default_privileges_add_nothing_to_the_surface() {
    let server = Server::shard(1);
    server
        .db()
        .run("CREATE ROLE app")
        .run("CREATE DATABASE lavish");
    let mut db = server.connect("lavish", "postgres");
    for kind in ["TABLES", "SEQUENCES", "FUNCTIONS"] {
        db.run(&format!(
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO app"
        ));
    }
    db.run("CREATE EXTENSION idgen; SELECT range_create('orders')");
    assert_eq!(surface(&server, "lavish"), surface(&server, "postgres"));
    db.holds("NOT has_sequence_privilege('app', seq, 'USAGE, UPDATE') FROM _idgen.counters");
}

#[test]
fn every_public_object_has_a_comment_and_every_definer_a_search_path() {
    let server = Server::shard(1);
    let mut db = server.db();
    db.run(MEMBERS);
    let uncommented = "SELECT pg_describe_object(classid, objid, 0) FROM member
        WHERE classid <> 'pg_type'::regclass AND pg_describe_object(classid, objid, 0) !~ '_idgen'
          AND obj_description(objid, classid::regclass::name) IS NULL";
    assert_eq!(db.text(uncommented), "");
    db.holds("bool_and(coalesce('search_path=pg_catalog, pg_temp' = ANY (proconfig), false)) FROM pg_proc JOIN member ON objid = oid WHERE prosecdef");
}

#[test]
fn installation_refuses_a_schema_with_any_of_our_names() {
    let server = Server::shard(1);
    let mut db = server.db();
    let names: Vec<String> = db
        .run(MEMBERS)
        .all("SELECT DISTINCT proname::text FROM pg_proc JOIN member ON objid = oid");
    db.run("DROP EXTENSION idgen");
    for name in names {
        let report = db.fails(
            &format!(
                "CREATE FUNCTION public.{name}(point) RETURNS int RETURN 1; CREATE EXTENSION idgen"
            ),
            "42723",
        );
        assert!(report.contains("SCHEMA"), "{report}");
    }
}

#[test]
fn it_works_in_its_own_schema_with_an_empty_search_path_and_leaves_nothing_behind() {
    let server = Server::shard(1);
    let mut db = server.db();
    db.run(
        r#"DROP EXTENSION idgen; CREATE SCHEMA "My ids"; CREATE EXTENSION idgen SCHEMA "My ids"; SET search_path = ''"#,
    );
    db.run(
        r#"CREATE TABLE public.a (id bigserial); CREATE TABLE public.b (id bigint GENERATED ALWAYS AS IDENTITY);
        SELECT "My ids".snowflake_adopt('public.a', 'id'), "My ids".snowflake_adopt('public.b', 'id', 'js53');
        INSERT INTO public.a DEFAULT VALUES; INSERT INTO public.b DEFAULT VALUES;
        SELECT "My ids".range_create('c'), "My ids".range_next('c'), "My ids".range_alter('c', step => 5)"#,
    );
    db.holds(
        r#""My ids".created_between(id, now() - interval '1 minute', 'infinity') FROM public.a"#,
    );
    db.holds(r#""My ids".idgen_health() ->> 'status' = 'ok' AND (SELECT count(*) = 3 FROM "My ids".idgen_status)"#);
    db.run(r#"SELECT "My ids".snowflake_revert('public.a', 'id'), "My ids".snowflake_revert('public.b', 'id')"#);
    db.run(r#"DROP EXTENSION idgen; DROP SCHEMA "My ids""#);
}

#[test]
fn the_version_is_the_same_everywhere() {
    let version = env!("CARGO_PKG_VERSION");
    assert_eq!(
        Server::shard(1)
            .db()
            .text("SELECT extversion FROM pg_extension WHERE extname = 'idgen'"),
        version
    );
    assert!(
        std::fs::read_to_string(in_repository("src/lib.rs"))
            .unwrap()
            .contains(&format!("c\"{version}\""))
    );
}
