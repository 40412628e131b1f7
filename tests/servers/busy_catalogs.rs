//! Monitoring answers during any DDL, in any encoding, and at a cost in step with the schema.

use harness::{Db, Server};

use crate::NEXT;
use crate::tenants::{quick, repeat};

const MONITORING: &str = "SELECT idgen_health(); SELECT * FROM idgen_check(); TABLE idgen_status;
                          TABLE idgen_counters; TABLE idgen_ranges; TABLE idgen_leases";

/// Something of each kind that a finding looks at, in the schema `@`.
const OBJECTS: &str = r#"
    CREATE SCHEMA @; CREATE DOMAIN @.narrow AS int; CREATE DOMAIN @.short AS varchar(5);
    CREATE TYPE @.mood AS ENUM ('a'); CREATE COLLATION @.order FROM "POSIX";
    CREATE SEQUENCE @.s; CREATE SEQUENCE @.unregistered;
    SELECT snowflake_register('@.s', 'js53'), range_create('@'), range_next('@');
    CREATE FUNCTION @.nanoid() RETURNS text RETURN '';
    CREATE TABLE @.t (
        id bigint PRIMARY KEY DEFAULT snowflake_nextval('@.s'), a @.narrow DEFAULT snowflake_next(),
        b @.short UNIQUE DEFAULT nanoid(), c text COLLATE @.order DEFAULT ulid(),
        d text DEFAULT nanoid(8, 'a'::@.mood::text || 'bc'), e int DEFAULT range_next('@'),
        f bigint DEFAULT snowflake_nextval('@.unregistered'), g bigint DEFAULT snowflake_next_as('js53'));
    CREATE TABLE @.p (id bigint PRIMARY KEY DEFAULT snowflake_next()) PARTITION BY RANGE (id);
    CREATE TABLE @.p1 PARTITION OF @.p DEFAULT"#;

#[test]
fn monitoring_answers_while_everything_that_it_looks_at_comes_and_goes() {
    let server = quick(Server::builder().set("idgen.shard_id = 5")).start();
    let changes = [
        OBJECTS,
        "ALTER TABLE @.t RENAME b TO renamed; ALTER TABLE @.t DROP e; ALTER SEQUENCE @.s RESTART",
        "DROP DOMAIN @.narrow CASCADE; DROP COLLATION @.order CASCADE; DROP TYPE @.mood CASCADE",
        "SELECT range_drop('@'); DROP SCHEMA @ CASCADE",
        OBJECTS,
        "SELECT range_drop('@'); DROP SCHEMA @ CASCADE",
    ];
    std::thread::scope(|scope| {
        let changers = ["one", "two"].map(|schema| {
            let mut db = server.db();
            scope.spawn(move || {
                for change in changes.repeat(25) {
                    db.run(&change.replace('@', schema));
                }
            })
        });
        let mut db = server.db();
        for isolation in ["READ COMMITTED", "REPEATABLE READ"].iter().cycle() {
            db.run(&format!(
                "BEGIN ISOLATION LEVEL {isolation}; {MONITORING}; COMMIT"
            ));
            if changers.iter().all(|changer| changer.is_finished()) {
                break;
            }
        }
    });
}

#[test]
fn monitoring_answers_from_a_snapshot_whose_objects_are_gone_and_waits_for_no_lock() {
    let server = Server::shard(5);
    let (mut db, mut changer) = (server.db(), server.db());
    changer.run(&OBJECTS.replace('@', "s"));
    db.run("SET statement_timeout = '30s'; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    changer.run("BEGIN; SELECT range_drop('s'); DROP SCHEMA s CASCADE");
    server
        .db()
        .run("SET statement_timeout = '30s'")
        .run(MONITORING);
    changer.run("COMMIT");
    db.run(MONITORING);
}

#[test]
fn monitoring_answers_in_any_encoding_with_any_names() {
    let server = Server::shard(5);
    // A rival whose name none of the others can spell.
    server
        .create_database("rival", &["idgen.shard_id = 5"])
        .id(NEXT);
    harness::wait_until("its connection to end", || {
        let rename = "ALTER DATABASE rival RENAME TO \"漢😀\"";
        server.db().client.batch_execute(rename).is_ok()
    });
    server.db().run("CREATE ROLE \"漢😀\" LOGIN");
    for (encoding, letters) in [
        ("LATIN1", "äÿ"),
        ("EUC_JP", "あ漢"),
        ("WIN1251", "жя"),
        ("SQL_ASCII", "ä漢"),
    ] {
        server.db().run(&format!(
            "CREATE DATABASE \"{encoding}\" ENCODING '{encoding}' TEMPLATE template0"
        ));
        let mut db = server.connect(encoding, "postgres");
        let name = format!("\"{letters} %s \\ \"\".\"");
        db.run("CREATE EXTENSION idgen")
            .run(&OBJECTS.replace('@', &name))
            .run(
                "DO $$ BEGIN EXECUTE format('GRANT ALL ON _idgen.ceiling TO %I',
                     (SELECT rolname FROM pg_roles ORDER BY oid DESC LIMIT 1)); END $$",
            )
            .run(&format!("SELECT {NEXT}; {MONITORING}"));
        let findings = db.text("SELECT object, finding FROM idgen_check()");
        assert!(findings.contains(&format!("{name}.t.a")), "{findings}");
        assert!(findings.contains("the same shard number"), "{findings}");
    }
    // Bytes that are no UTF-8, which only SQL_ASCII lets into a name.
    server.connect("SQL_ASCII", "postgres").run(
        r"DO $$ BEGIN
              EXECUTE format('CREATE SEQUENCE %1$I; CREATE TABLE t (%1$I int DEFAULT snowflake_next())', E'\xff');
              PERFORM snowflake_register(quote_ident(E'\xff')::regclass), idgen_health(), idgen_check();
          END $$"
    );
    server.db().run(MONITORING);
}

/// The processor time, in ticks, and the peak of private memory, in kB, of a new connection's check.
/// Unlike the time on the clock, neither depends much on what else the machine is doing.
fn cost_of_a_check(server: &Server) -> (u64, u64) {
    let mut db = server.db();
    let process = format!("/proc/{}", db.pid());
    let peak_kb = || -> u64 {
        let status = std::fs::read_to_string(format!("{process}/status")).unwrap();
        let peak = status.split("VmPeak:").nth(1).unwrap();
        peak.split_whitespace().next().unwrap().parse().unwrap()
    };
    let before_kb = peak_kb();
    db.run("SELECT idgen_health()");
    let stat = std::fs::read_to_string(format!("{process}/stat")).unwrap();
    let times = stat
        .rsplit(") ")
        .next()
        .unwrap()
        .split(' ')
        .skip(11)
        .take(2);
    let ticks = times.map(|ticks| ticks.parse::<u64>().unwrap()).sum();
    (ticks, peak_kb() - before_kb)
}

/// Adds `count` each of tables, partitions and generators, numbered on from `after`.
fn grow(db: &mut Db, after: usize, count: usize) {
    repeat(
        db,
        count,
        &format!(
            "EXECUTE format($f$
                 CREATE SEQUENCE s%1$s; SELECT snowflake_register('s%1$s');
                 CREATE TABLE t%1$s (id bigint PRIMARY KEY DEFAULT snowflake_nextval('s%1$s'),
                                     code varchar(21) UNIQUE DEFAULT nanoid());
                 CREATE TABLE p%1$s PARTITION OF parent%2$s FOR VALUES IN (%1$s) $f$,
                 n + {after}, n % 20)"
        ),
    );
}

/// `IDGEN_SCHEMA_SIZE=10000` runs it at the full size, which takes minutes to build.
#[test]
fn ten_times_the_schema_costs_a_check_about_ten_times_as_much() {
    let size: usize = std::env::var("IDGEN_SCHEMA_SIZE").map_or(1000, |size| size.parse().unwrap());
    let server = quick(Server::builder().set("idgen.shard_id = 5")).start();
    let mut db = server.db();
    repeat(
        &mut db,
        20,
        "EXECUTE format('CREATE TABLE parent%s (n int, id bigint DEFAULT snowflake_next()) PARTITION BY LIST (n)', n - 1)",
    );
    grow(&mut db, 0, size / 10);
    let small = cost_of_a_check(&server);
    grow(&mut db, size / 10, size - size / 10);
    let large = cost_of_a_check(&server);
    println!("ticks and kB: {small:?}, and then {large:?}");
    assert!(large.0 < 20 * small.0 && large.1 < 20 * small.1);
}

#[test]
fn two_databases_on_one_shard_are_one_finding_however_many_generators_meet() {
    let server = Server::shard(5);
    let mut databases = [server.db(), server.create_database("other", &[])];
    for db in &mut databases {
        let body =
            "EXECUTE 'CREATE SEQUENCE s' || n; PERFORM snowflake_register(('s' || n)::regclass);
                    PERFORM snowflake_nextval(('s' || n)::regclass)";
        repeat(db, 100, body);
    }
    databases[0].holds("count(*) = 1 AND min(finding) LIKE '%and 99 more' FROM idgen_check()");
}
