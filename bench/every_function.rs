//! Every public function, in bulk and in one unprepared statement. `calls.txt` has the calls.
//! `settle.rs` times the one procedure.

use harness::{Db, Edition, Release, Server, sleep_ms};

use crate::measure::Target::{self, AtMost};
use crate::measure::{BURST, Rounds, per_row, seconds};
use crate::portable::{RECIPE, USUAL_RECIPE};
use crate::server;

const ROWS: usize = 4000;
const STATEMENTS: usize = 40;

/// The rows that the calls read, and the tables that they change.
const TABLES: &str = "
    CREATE TABLE sample AS
    SELECT n, at, id, id::text AS digits, base62_encode(id) AS code, prefixed_id('user', id) AS prefixed,
           snowflake_make(at, 5, n % 99, 'twitter, epoch=2020-01-01') AS other,
           uuid, uuid::text AS hex, uuid_to_ulid(uuid) AS ulid, uuid_to_typeid('user', uuid) AS typeid
    FROM generate_series(1, 4000) AS n, timestamptz_mi_interval(now(), n * interval '1234.567 s') AS at,
         snowflake_make(at, n, n % 1024) AS id, uuidv7_at(at) AS uuid;
    ALTER TABLE sample ADD PRIMARY KEY (n); ANALYZE sample;
    CREATE TABLE narrow (id serial PRIMARY KEY); CREATE TABLE wide (id bigserial PRIMARY KEY);
    CREATE TABLE moved (id bigint PRIMARY KEY DEFAULT snowflake_next())";
const NATIVE_OBJECTS: &str = "
    CREATE SEQUENCE plain; CREATE SEQUENCE named; SELECT snowflake_register('named'), range_create('c');
    CREATE TABLE counted (n bigint PRIMARY KEY DEFAULT range_next('c'));
    INSERT INTO _idgen.leases (namespace, shard_id, holder, token, run, state, picked,
                               expires_ms, inherited_ms, settled_ms, watermark_ms)
    VALUES ('default', 9, 'a holder to revoke', 1, 1, 'held', false, 0, 0, 0, 0)";

struct Call {
    signature: &'static str,
    /// The portable edition's target in bulk, or `None` for a call that nobody makes in bulk.
    most: Option<f64>,
    text: &'static str,
}

/// The calls of the functions that a database has. Each of those must have one.
fn calls_for(db: &mut Db) -> Vec<Call> {
    let listed: Vec<Call> = include_str!("calls.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| {
            let columns: Vec<&str> = line.split('|').map(str::trim).collect();
            Call {
                signature: columns[0],
                most: columns[1].parse().ok(),
                text: columns[2],
            }
        })
        .collect();
    let functions: Vec<u32> = db.all(
        "SELECT oid FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND prokind = 'f'
         AND proname !~ '^(_idgen_|usual_recipe)'",
    );
    let mut untimed = functions.clone();
    let mut calls = Vec::new();
    for call in listed {
        let oid: Option<u32> = db.one(&format!(
            "SELECT to_regprocedure('public.{}')::oid",
            call.signature
        ));
        if oid.is_some_and(|oid| functions.contains(&oid)) {
            untimed.retain(|other| Some(*other) != oid);
            calls.push(call);
        }
    }
    let names = db.text(&format!(
        "SELECT unnest(ARRAY{untimed:?}::oid[])::regprocedure"
    ));
    assert_eq!(names, "", "bench/calls.txt has no call of these");
    calls
}

fn nanoseconds_a_row(db: &mut Db, call: &str) -> f64 {
    // This lets the clock catch up with a burst in a slow layout.
    if call.starts_with("snowflake_next") {
        sleep_ms(260);
        // A core that has just woken is slow.
        per_row(db, "n", BURST);
    }
    seconds(|| _ = db.run(&format!("SELECT count({call}) FROM sample"))) * 1e9 / ROWS as f64
}

fn microseconds_a_statement(db: &mut Db, call: &str) -> f64 {
    let statement = format!("SELECT {call} FROM sample WHERE n = 7");
    seconds(|| (0..STATEMENTS).for_each(|_| _ = db.run(&statement))) * 1e6 / STATEMENTS as f64
}

fn start(edition: Edition) -> (Server, Db) {
    let server = edition.start(server());
    let mut db = match edition {
        Edition::Native => server.db(),
        Edition::Portable => server.owner(),
    };
    db.run(USUAL_RECIPE).run(TABLES);
    (server, db)
}

/// `one_statement` times a call against its yardstick.
fn time_all(db: &mut Db, edition: Edition, mut one_statement: impl FnMut(&mut Db, &str)) {
    let (in_bulk, once): (Vec<Call>, Vec<Call>) = calls_for(db)
        .into_iter()
        .partition(|call| call.most.is_some());
    println!("Nanoseconds a row:");
    for call in &in_bulk {
        let target = match (edition, call.most) {
            (Edition::Portable, Some(most)) => AtMost(most),
            _ => Target::None,
        };
        Rounds::run(15, &[call.text, RECIPE], |name| nanoseconds_a_row(db, name))
            .ratio(call.text, RECIPE, target);
    }
    println!("Microseconds for an unprepared statement that looks up one row:");
    for call in &in_bulk {
        one_statement(db, call.text);
    }
    println!(
        "The same for calls that nobody makes in bulk, each in a transaction that is rolled back:"
    );
    for call in &once {
        Rounds::run(7, &[call.text, "n"], |name| {
            let statement = format!("SELECT {name} FROM sample WHERE n = 7");
            db.run("BEGIN");
            if call.text.starts_with("shard_release") {
                db.run("SET LOCAL idgen.coordinator = hq");
            }
            let took = seconds(|| _ = db.run(&statement));
            db.run("ROLLBACK");
            took * 1e6
        })
        .ratio(call.text, "n", Target::None);
    }
}

pub fn native() {
    let (_server, mut db) = start(Edition::Native);
    let coordinator = server().start();
    db.run(NATIVE_OBJECTS).run(&format!(
        "CREATE SCHEMA dblink; CREATE EXTENSION dblink SCHEMA dblink;
         CREATE SERVER hq FOREIGN DATA WRAPPER dblink_fdw OPTIONS (host '{}', dbname 'postgres');
         CREATE USER MAPPING FOR PUBLIC SERVER hq OPTIONS (user 'postgres')",
        coordinator.host()
    ));
    time_all(&mut db, Edition::Native, |db, call| {
        Rounds::run(31, &[call, "n"], |name| microseconds_a_statement(db, name)).ratio(
            call,
            "n",
            Target::None,
        );
    });
}

pub fn portable() {
    let (server, mut db) = start(Edition::Portable);
    let release = Release::latest();
    server.db().run("CREATE DATABASE released OWNER owner");
    let mut old = server.connect("released", "owner");
    old.run(&release.portable_script())
        .run("SELECT idgen_set_shard(5)")
        .run(TABLES);
    time_all(&mut db, Edition::Portable, |db, call| {
        // That release may lack the function.
        let has_it = old
            .client
            .batch_execute(&format!("SELECT {call} FROM sample LIMIT 0"))
            .is_ok();
        let (yardstick, target) = match has_it {
            // A snowflake costs more than in 0.3.0, since it reads its base again after `nextval`.
            true if call.starts_with("snowflake_next") => (release.version.as_str(), AtMost(1.6)),
            true => (release.version.as_str(), AtMost(1.3)),
            false => ("n", Target::None),
        };
        Rounds::run(31, &[call, yardstick], |name| {
            match name == release.version {
                true => microseconds_a_statement(&mut old, call),
                false => microseconds_a_statement(db, name),
            }
        })
        .ratio(call, yardstick, target);
    });
}
