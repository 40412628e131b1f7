//! Every public function, called with empty, huge and odd arguments.

use harness::{Db, Server};

const KEY: &str = "'0123456789abcdef'";
const UUID: &str = "'017f22e2-79b0-7cc3-98c4-dc0c0c07398f'";
const ULID: &str = "'01FWHE4YDGFK1SHH6W1G60EECF'";
const TYPEID: &str = "'a_01fwhe4ydgfk1shh6w1g60eecf'";
const NOW: &str = "now()";

/// Each public function, with arguments that it accepts. One at a time is replaced by odd ones.
const ORDINARY: &[(&str, &[&str])] = &[
    ("base62_decode(text)", &["'a'"]),
    ("base62_encode(int8, int4)", &["1", "5"]),
    (
        "created_between(int8, timestamptz, timestamptz)",
        &["1", NOW, NOW],
    ),
    (
        "created_between(int8, timestamptz, timestamptz, text)",
        &["1", NOW, NOW, "'js53'"],
    ),
    (
        "created_between(uuid, timestamptz, timestamptz)",
        &[UUID, NOW, NOW],
    ),
    ("current_shard_id()", &[]),
    ("id_alphabet(text)", &["'base62'"]),
    ("id_inspect(int8, text)", &["1", "'js53'"]),
    ("id_inspect(text, text)", &[UUID, "'ulid'"]),
    ("id_is_valid(text, text)", &[UUID, "'uuid'"]),
    ("idgen_abort_plan(_regclass)", &["NULL"]),
    ("idgen_catch_up(bool)", &["false"]),
    ("idgen_catch_up(bool, _text)", &["false", "'{c}'"]),
    ("idgen_check()", &[]),
    ("idgen_health()", &[]),
    (
        "idgen_migration_plan(_regclass, text, bool)",
        &["NULL", "'js53'", "false"],
    ),
    ("idgen_set_shard(int8)", &["1"]),
    ("idgen_uuidv4()", &[]),
    ("idgen_uuidv7()", &[]),
    ("idgen_version()", &[]),
    ("idgen_widening_plan(_regclass, bool)", &["NULL", "false"]),
    (
        "interleave_sequence(regclass, int4, int4, int8)",
        &["'plain'", "1", "2", "0"],
    ),
    ("nanoid(int4, text)", &["8", "'abc'"]),
    (
        "nanoid_collision_probability(float8, int4, text)",
        &["1e6", "8", "'abc'"],
    ),
    (
        "nanoid_length_needed(float8, float8, text)",
        &["1e6", "0.01", "'abc'"],
    ),
    ("node_of(int8)", &["1"]),
    ("node_of(int8, text)", &["1", "'routed'"]),
    ("prefixed_id(text, int8)", &["'a'", "1"]),
    (
        "prefixed_id_decode(text, text)",
        &["'a'", "'a_00000000001'"],
    ),
    ("range_advance(text, int8)", &["'c'", "5"]),
    (
        "range_alter(text, int8, int4, int8)",
        &["'c'", "1000000000", "10", "1000"],
    ),
    ("range_claim(text, int8)", &["'c'", "5"]),
    (
        "range_create(text, int8, int8, int4, int8, int4)",
        &["'new'", "1", "1000", "10", "100", "NULL"],
    ),
    ("range_drop(text)", &["'c'"]),
    ("range_next(text)", &["'c'"]),
    ("sequence_of(int8)", &["1"]),
    ("sequence_of(int8, text)", &["1", "'js53'"]),
    ("shard_id_of(int8)", &["1"]),
    ("shard_id_of(int8, text)", &["1", "'js53'"]),
    ("shard_release(int8)", &["1"]),
    ("shard_revoke(int8)", &["2"]),
    (
        "short_code(int8, bytea, int4, text)",
        &["1", KEY, "20", "'abc'"],
    ),
    (
        "short_code_decode(text, bytea, int4, text)",
        &["'0000000'", KEY, "7", "'0123456789'"],
    ),
    (
        "short_code_decode(text, bytea, text)",
        &["'0000000'", KEY, "'0123456789'"],
    ),
    (
        "snowflake_adopt(regclass, name, text, bool)",
        &["'counting'", "'id'", "'js53'", "false"],
    ),
    ("snowflake_advance(int8)", &["1"]),
    ("snowflake_advance(int8, regclass)", &["1", "'generator'"]),
    ("snowflake_advance_as(text, int8)", &["'js53'", "1"]),
    ("snowflake_layout(text)", &["'js53'"]),
    ("snowflake_make(timestamptz, int8, int8)", &[NOW, "1", "1"]),
    (
        "snowflake_make(timestamptz, int8, int8, text)",
        &[NOW, "1", "1", "'js53'"],
    ),
    ("snowflake_min(timestamptz)", &[NOW]),
    ("snowflake_min(timestamptz, text)", &[NOW, "'js53'"]),
    ("snowflake_next()", &[]),
    ("snowflake_next(int8)", &["1"]),
    ("snowflake_next_as(text)", &["'js53'"]),
    ("snowflake_next_as(text, int8)", &["'js53'", "1"]),
    ("snowflake_next_for(int8)", &["1"]),
    ("snowflake_next_for(int8, text)", &["1", "'routed'"]),
    ("snowflake_nextval(regclass)", &["'generator'"]),
    ("snowflake_nextval(regclass, int8)", &["'generator'", "1"]),
    (
        "snowflake_register(regclass, text, int8)",
        &["'plain'", "'js53'", "1"],
    ),
    (
        "snowflake_revert(regclass, name, bool)",
        &["'adopted'", "'id'", "false"],
    ),
    ("snowflake_rewind()", &[]),
    ("snowflake_rewind(regclass)", &["'generator'"]),
    (
        "snowflake_settle(regclass, name, text, int8)",
        &["'adopted'", "'id'", "'idgen'", "0"],
    ),
    ("timestamp_of(int8)", &["1"]),
    ("timestamp_of(int8, text)", &["1", "'js53'"]),
    ("timestamp_of(text)", &[ULID]),
    ("timestamp_of(uuid)", &[UUID]),
    ("typeid(text)", &["'a'"]),
    ("typeid_decode(text, text)", &["'a'", TYPEID]),
    ("typeid_prefix(text)", &[TYPEID]),
    ("typeid_to_uuid(text)", &[TYPEID]),
    ("ulid()", &[]),
    ("ulid_at(timestamptz)", &[NOW]),
    (
        "ulid_between(text, timestamptz, timestamptz)",
        &[ULID, NOW, NOW],
    ),
    ("ulid_min(timestamptz)", &[NOW]),
    ("ulid_to_uuid(text)", &[ULID]),
    ("uuid_to_typeid(text, uuid)", &["'a'", UUID]),
    ("uuid_to_ulid(uuid)", &[UUID]),
    ("uuidv4()", &[]),
    ("uuidv7()", &[]),
    ("uuidv7_at(timestamptz)", &[NOW]),
    (
        "uuidv7_between(uuid, timestamptz, timestamptz)",
        &[UUID, NOW, NOW],
    ),
    ("uuidv7_min(timestamptz)", &[NOW]),
];

/// Besides NULL.
fn odd_values(type_name: &str) -> &'static [&'static str] {
    match type_name {
        "bool" => &["true"],
        "int4" => &["0", "-1", "2147483647", "-2147483648"],
        "int8" => &[
            "0",
            "-1",
            "4294967297",
            "9223372036854775807",
            "-9223372036854775808",
        ],
        "float8" => &[
            "0",
            "-1",
            "5e-324",
            "1e308",
            "'NaN'",
            "'Infinity'",
            "'-Infinity'",
        ],
        "text" | "name" => &[
            "''",
            "' '",
            "$$'\"; -- %s %I \\$$",
            "E'\\n\\x01\\uFEFF\\U0010FFFF'",
            "repeat('ä', 13)",
            "'idgen, epoch=-9223372036854775808, time=99999999999999999999'",
            "repeat('9', 131072)",
            "repeat('😀', 32768)",
            "repeat('shard=1,', 16000)",
            "repeat(repeat('x', 1000), 5000)",
        ],
        "bytea" => &["''", "'\\x00'", "repeat(repeat('x', 1000), 5000)::bytea"],
        "uuid" => &[
            "'00000000-0000-0000-0000-000000000000'",
            "'ffffffff-ffff-ffff-ffff-ffffffffffff'",
            "'ffffffff-ffff-7fff-bfff-ffffffffffff'",
            "'ffffffff-ffff-1fff-bfff-ffffffffffff'",
        ],
        "timestamptz" => &[
            "'infinity'",
            "'-infinity'",
            "'4714-11-24 00:00:00+00 BC'",
            "'294276-12-31 23:59:59+00'",
            "'1969-12-31 23:59:59.999999+00'",
        ],
        "regclass" => &[
            "0",
            "4294967295",
            "'pg_class'",
            "'pg_class_oid_index'",
            "'idgen_status'",
            "'counting'",
            "'plain'",
            "'temporary'",
            "'others'",
        ],
        "_text" => &["'{}'", "'{NULL}'", "'{{a},{b}}'"],
        "_regclass" => &[
            "'{}'",
            "'{NULL}'",
            "'{0,4294967295}'",
            "'{{pg_class},{idgen_status}}'",
            "'{counting,counting,plain,others}'",
        ],
        _ => panic!("add odd values of type {type_name}"),
    }
}

const PUBLIC_FUNCTIONS: &str = "
    SELECT format('%s(%s)', proname, array_to_string(ARRAY(
               SELECT typname FROM unnest(proargtypes) WITH ORDINALITY AS a (type, n)
               JOIN pg_type t ON t.oid = type ORDER BY n), ', ')) COLLATE \"C\"
    FROM pg_proc p JOIN pg_depend ON (classid, objid, deptype) = (p.tableoid, p.oid, 'e')
    JOIN pg_extension e ON (e.oid, extnamespace) = (refobjid, pronamespace)
    WHERE extname = 'idgen' AND NOT starts_with(proname, '_idgen_') ORDER BY 1";

/// A server that is its own coordinator, and a connection as a role that owns a few objects.
fn set_up(role_options: &str) -> (Server, Db) {
    let server = Server::builder()
        .set("idgen.shard_id = 1\nidgen.max_clock_wait = 0\nidgen.max_clock_lead = 1min")
        .start();
    server.db().run(&format!(
        "CREATE ROLE caller LOGIN {role_options}; CREATE SCHEMA AUTHORIZATION caller;
         CREATE SEQUENCE others; SELECT range_create('c'); CREATE EXTENSION postgres_fdw;
         CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{}', dbname 'postgres');
         CREATE USER MAPPING FOR PUBLIC SERVER itself OPTIONS (user 'postgres');
         ALTER DATABASE postgres SET idgen.coordinator = itself",
        server.host()
    ));
    server
        .db()
        .run("SET idgen.lease = on; SELECT snowflake_next(2)");
    let mut db = server.connect("postgres", "caller");
    db.run(
        "CREATE SEQUENCE plain; CREATE SEQUENCE generator; CREATE TEMP SEQUENCE temporary;
         CREATE TABLE counting (id bigserial); CREATE TABLE adopted (id bigserial);
         SELECT snowflake_register('generator'), snowflake_adopt('adopted', 'id');
         SET statement_timeout = '30s'",
    );
    (server, db)
}

fn name_and_types(signature: &str) -> (&str, Vec<&str>) {
    let (name, types) = signature.trim_end_matches(')').split_once('(').unwrap();
    (name, types.split_terminator(", ").collect())
}

/// Calls a function and rolls back. Gives the SQLSTATE, which is a sound one, or an empty string.
fn call(db: &mut Db, signature: &str, arguments: &[&str]) -> String {
    let (name, types) = name_and_types(signature);
    assert_eq!(types.len(), arguments.len(), "{signature}");
    let typed: Vec<String> = std::iter::zip(arguments, types)
        .map(|(argument, type_name)| format!("({argument})::{type_name}"))
        .collect();
    let verb = if name == "snowflake_settle" {
        "CALL"
    } else {
        "SELECT"
    };
    let sql = format!("{verb} public.{name}({})", typed.join(", "));
    let result = db.run("BEGIN").client.batch_execute(&sql);
    let mut sqlstate = String::new();
    if let Err(error) = result {
        let Some(error) = error.as_db_error() else {
            panic!("{sql} ended the connection");
        };
        sqlstate = error.code().code().into();
        let report = error.to_string();
        assert!(
            report.len() < 2000,
            "{sql} gave a report of {} bytes",
            report.len()
        );
        // Not an internal error, a time-out, a lack of memory, or a mistake in SQL of ours.
        let is_sound = [
            "22", "42501", "42P01", "42703", "42704", "42710", "42809", "0A000", "55000", "58000",
        ]
        .iter()
        .any(|start| sqlstate.starts_with(start));
        assert!(is_sound, "{sql} gave {sqlstate}: {report}");
    }
    db.run("ROLLBACK");
    sqlstate
}

fn call_with_odd_arguments(db: &mut Db) {
    for (signature, ordinary) in ORDINARY {
        let (_, types) = name_and_types(signature);
        for (at, type_name) in types.iter().enumerate() {
            for odd in odd_values(type_name).iter().chain(&["NULL"]) {
                let mut arguments = ordinary.to_vec();
                arguments[at] = odd;
                call(db, signature, &arguments);
            }
        }
        for n in 0..10 {
            let nth = |values: &[&'static str]| values[n % values.len()];
            let all_odd: Vec<&str> = types.iter().map(|it| nth(odd_values(it))).collect();
            call(db, signature, &all_odd);
        }
    }
}

#[test]
fn every_public_function_answers_odd_arguments_from_a_role_with_no_grants() {
    let (_server, mut db) = set_up("");
    let listed: Vec<&str> = ORDINARY.iter().map(|(signature, _)| *signature).collect();
    assert_eq!(
        db.all::<String>(PUBLIC_FUNCTIONS),
        listed,
        "add it to ORDINARY"
    );
    for (signature, ordinary) in ORDINARY {
        let is_granted: bool = db.one(&format!(
            "SELECT has_function_privilege('public.{signature}', 'EXECUTE')"
        ));
        // One of these checks for the database's owner, and one calls a function that needs a grant.
        let is_granted = is_granted
            && !["idgen_set_shard(int8)", "idgen_catch_up(bool, _text)"].contains(signature);
        let expected = if is_granted { "" } else { "42501" };
        assert_eq!(call(&mut db, signature, ordinary), expected, "{signature}");
    }
    call_with_odd_arguments(&mut db);
}

mod slow {
    use super::*;

    /// So that the functions which are closed to other roles see such arguments too.
    #[test]
    fn every_public_function_answers_odd_arguments_from_a_superuser() {
        let (_server, mut db) = set_up("SUPERUSER");
        for (signature, ordinary) in ORDINARY {
            assert_eq!(call(&mut db, signature, ordinary), "", "{signature}");
        }
        call_with_odd_arguments(&mut db);
    }
}
