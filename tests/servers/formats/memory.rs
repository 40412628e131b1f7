//! Under a real cap on a backend's memory, no input ends it.

use harness::Server;

use crate::support::bulk::{repeat, without_fsync};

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

mod slow {
    use super::*;

    /// Each call whose memory grows with the database, or with the layouts that it is given.
    const GROWING: [&str; 10] = [
        "TABLE idgen_status",
        "SELECT idgen_health()",
        "SELECT * FROM idgen_check()",
        "TABLE idgen_counters; TABLE idgen_ranges; TABLE idgen_leases",
        "SELECT * FROM idgen_catch_up(true)",
        "SELECT count(snowflake_nextval(seq::regclass)) FROM _idgen.generators WHERE seq::int % 4 = 0",
        "SELECT count(range_next(name)) FROM idgen_counters",
        "SELECT snowflake_rewind(), idgen_set_shard(1)",
        "SELECT count(snowflake_next_as('twitter, epoch=' || 1400000000000 + n)) FROM generate_series(1, 20000) AS n",
        "DO $$ BEGIN FOR n IN 1..20000 LOOP BEGIN PERFORM snowflake_next_as('twitter, epoch=' || 4000000000000 + n);
         EXCEPTION WHEN system_error THEN END; END LOOP; END $$",
    ];

    #[test]
    fn no_cap_makes_any_call_restart_a_server_that_is_at_its_limits() {
        let builder = Server::builder()
            .set("idgen.shard_id = 1\nmax_locks_per_transaction = 1000\njit = off");
        let server = without_fsync(builder).start();
        let mut db = server.db();
        repeat(
            &mut db,
            16_000,
            "EXECUTE 'CREATE SEQUENCE s' || n || ' START 9223372036854775807 RESTART 1';
             PERFORM snowflake_register(('s' || n)::regclass)",
        );
        repeat(
            &mut db,
            2000,
            "PERFORM range_create('c' || n), range_next('c' || n)",
        );
        let cases = include_str!("../../sql/cases.txt")
            .lines()
            .filter_map(|line| line.split_once(" => "));
        let cases: Vec<String> = cases
            .filter(|(call, _)| !call.starts_with('#'))
            .map(|(call, _)| format!("SELECT {call}"))
            .collect();

        let mut refusals: u32 = 0;
        for spare_kb in [
            0, 300, 1000, 2500, 4000, 6500, 10_000, 16_000, 25_000, 40_000, 65_000, 100_000,
        ] {
            let growing = GROWING.iter().map(|sql| vec![sql.to_string()]);
            for statements in growing.chain([cases.clone()]) {
                let mut capped = server.db();
                capped.id("snowflake_next()");
                capped.cap_memory(spare_kb);
                for sql in statements {
                    let code = capped
                        .client
                        .batch_execute(&sql)
                        .err()
                        .map(|error| error.code().cloned());
                    assert_ne!(
                        code,
                        Some(None),
                        "{sql} ended the backend, with {spare_kb} kB to spare"
                    );
                    refusals +=
                        u32::from(code.flatten().is_some_and(|code| code.code() == "53200"));
                }
            }
            // A restart would have ended this connection.
            db.run("SELECT");
        }
        // Monitoring allocates the most, and each of its allocations fails under few of the caps.
        for spare_kb in (0..30_000).step_by(400) {
            let mut capped = server.db();
            capped.id("snowflake_next()");
            capped.cap_memory(spare_kb);
            if let Err(error) = capped
                .client
                .batch_execute("SELECT count(*) FROM idgen_status")
            {
                let code = error.code().map(|code| code.code());
                assert_eq!(
                    code,
                    Some("53200"),
                    "with {spare_kb} kB to spare: {error:?}"
                );
            }
        }
        assert!(refusals > 30, "{refusals}");
    }
}
