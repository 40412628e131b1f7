//! What an installation has, as text to compare.

use harness::Server;

use crate::{assert_same_text, read};

pub const MEMBERS: &str = "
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

/// Internal names that users' grants and other servers hold.
const PROMISED_HELPERS: [&str; 2] = ["_idgen_serve(", "_idgen_exchange("];

/// The objects of [`surface`] that every later release must keep.
pub fn public_surface(server: &Server, database: &str) -> Vec<String> {
    let mut objects: Vec<String> = Vec::new();
    for object in surface(server, database).replace("\n    ", "\t").lines() {
        let is_internal = object.contains(" _idgen");
        if !is_internal || PROMISED_HELPERS.iter().any(|name| object.contains(name)) {
            objects.push(object.replace('\t', "\n    ") + "\n");
        }
    }
    objects
}

/// Two databases have the same native edition, with the same privileges.
#[track_caller]
pub fn assert_same_extension(server: &Server, found: &str, expected: &str) {
    assert_same_text(&surface(server, found), &surface(server, expected));
    let definitions = read("tests/sql/definitions.sql");
    assert_same_text(
        &server.psql(found, &definitions),
        &server.psql(expected, &definitions),
    );
}
