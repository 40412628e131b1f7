//! Under a real cap on a backend's memory, no input ends it.

use harness::Server;

/// `@` is the long argument.
const CALLS: [(&str, &str); 12] = [
    ("nanoid(8, @)", "22023"),
    ("nanoid_length_needed(1e6, 0.01, @)", "22023"),
    ("id_alphabet(@)", "22023"),
    ("short_code(1, '0123456789abcdef', 7, @)", "22023"),
    ("timestamp_of(1::bigint, @)", "22023"),
    ("snowflake_layout(@)", "22023"),
    ("typeid(@)", "22023"),
    ("uuid_to_typeid(@, gen_random_uuid())", "22023"),
    ("timestamp_of(@)", "22P02"),
    ("base62_decode(@)", "22P02"),
    ("ulid_to_uuid(@)", "22P02"),
    ("typeid_to_uuid(@)", "22P02"),
];

/// Its database `latin` makes idgen copy every text, to convert it.
fn server() -> Server {
    let server = Server::shard(1);
    server
        .db()
        .run("CREATE ROLE nobody LOGIN")
        .run("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    server
        .connect("latin", "postgres")
        .run("CREATE EXTENSION idgen");
    server
}

#[test]
fn a_huge_argument_is_refused_before_it_is_copied_or_unpacked() {
    let server = server();
    let mut db = server.connect("latin", "nobody");
    db.run("CREATE TEMP TABLE packed AS SELECT repeat(repeat('ä', 1000), 200000) AS huge")
        .run("SELECT nanoid()");
    // Far too little for the stored value, and enough for the other once, but not twice.
    db.cap_memory(60_000);
    for (call, sqlstate) in CALLS {
        for argument in [
            "huge",
            "repeat(repeat('ä', 1000), 40000 + 0 * pg_backend_pid())",
        ] {
            let sql = format!("SELECT {} FROM packed", call.replace('@', argument));
            let report = db.fails(&sql, sqlstate);
            assert!(report.contains("131072 is the most"), "{report}");
        }
    }
}

#[test]
fn running_out_of_memory_inside_a_call_is_an_error_and_no_crash() {
    let server = server();
    let mut refused_by_idgen: u32 = 0;
    for spare_kb in (0..1500).step_by(100) {
        let mut db = server.connect("latin", "nobody");
        db.run("SELECT nanoid()");
        db.cap_memory(spare_kb);
        for (call, sqlstate) in CALLS {
            let sql = format!("SELECT {}", call.replace('@', "repeat('ä', 131072)"));
            let error = db.client.batch_execute(&sql).unwrap_err();
            let Some(error) = error.as_db_error() else {
                panic!("{sql} ended the backend, with {spare_kb} kB to spare");
            };
            assert!(
                [sqlstate, "53200"].contains(&error.code().code()),
                "{error}"
            );
            // PostgreSQL's own has a DETAIL.
            if error.code().code() == "53200" && error.detail().is_none() {
                refused_by_idgen += 1;
            }
        }
        db.cap_memory(100_000);
        db.holds("length(nanoid()) = 21");
    }
    assert!(refused_by_idgen > 0, "no allocation of idgen's failed");
}

#[test]
fn postgresql_running_out_of_memory_under_idgen_is_an_error_and_no_crash() {
    let server = server();
    let comparisons = ["timestamp_of(id) > now()"; 100].join(" AND ");
    let statements = [
        format!("SELECT FROM t WHERE {comparisons}"),
        format!("SELECT ARRAY[{}]", ["nanoid(1000)"; 300].join(", ")),
    ];
    let mut refusals: u32 = 0;
    for statement in &statements {
        for spare_kb in (0..2000).step_by(50) {
            let mut db = server.connect("latin", "nobody");
            db.run("CREATE TEMP TABLE t (id bigint); SELECT nanoid() FROM t WHERE timestamp_of(id) > now()");
            db.cap_memory(spare_kb);
            if let Err(error) = db.client.batch_execute(statement) {
                let code = error.code().map(|code| code.code());
                assert_eq!(code, Some("53200"), "with {spare_kb} kB: {error:?}");
                refusals += 1;
            }
        }
    }
    assert!(refusals > 0 && !server.log().contains("PANIC"));
}
