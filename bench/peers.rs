//! Other ID extensions, wherever they are installed in the benchmark's PostgreSQL.

use harness::Edition;

use crate::measure::Target::AtLeast;
use crate::measure::{Rounds, per_row};
use crate::server;

/// An extension, its call, and idgen's for the same format.
const PEERS: [(&str, &str, &str); 8] = [
    (
        "snowflake",
        "snowflake.nextval('theirs')",
        "snowflake_nextval('ours')",
    ),
    (
        "pg_snowid",
        "snowid_generate_int(1)",
        "snowflake_nextval('ours')",
    ),
    ("pg_uuidv7", "uuid_generate_v7()", "idgen_uuidv7()"),
    ("pgx_ulid", "gen_ulid()::text", "ulid()"),
    // Its binary form, against ours.
    ("pgx_ulid", "gen_ulid()", "idgen_uuidv7()"),
    ("pg_idkit", "idkit_uuidv7_generate_uuid()", "idgen_uuidv7()"),
    ("pg_idkit", "idkit_ulid_generate()", "ulid()"),
    ("pg_idkit", "idkit_nanoid_generate()", "nanoid()"),
];

pub fn compare() {
    let mut server = server().set("snowflake.node = 1").start();
    let available: Vec<String> = server
        .db()
        .all("SELECT name::text FROM pg_available_extensions");
    if available.iter().any(|name| name == "pg_snowid") {
        server
            .db()
            .run("ALTER SYSTEM SET shared_preload_libraries = pg_snowid");
        server.restart();
    }
    let mut db = server.db();
    db.run(
        "CREATE SEQUENCE theirs; CREATE SEQUENCE ours; SELECT snowflake_register('ours', 'pgedge')",
    );
    for (extension, theirs, ours) in PEERS {
        if available.iter().any(|name| name == extension) {
            db.run(&format!("CREATE EXTENSION IF NOT EXISTS {extension}"));
            Rounds::of_pair(&mut db, [theirs, ours]).ratio(theirs, ours, AtLeast(2.0));
        } else {
            println!("{theirs}: {extension} is not installed");
        }
    }
    match std::env::var_os("NANOID_POSTGRES") {
        Some(path) => compare_nanoids(&std::fs::read_to_string(path).unwrap()),
        None => println!("nanoid-postgres: NANOID_POSTGRES does not name its script"),
    }
}

/// The portable edition against another implementation in plain SQL.
fn compare_nanoids(script: &str) {
    let server = Edition::Portable.start(server());
    let mut db = server.db();
    db.run("CREATE SCHEMA theirs; SET search_path = theirs")
        .run(script);
    for arguments in ["", "12, public.id_alphabet('base36')"] {
        let [theirs, ours] =
            ["theirs", "public"].map(|schema| format!("{schema}.nanoid({arguments})"));
        Rounds::run(21, &[&theirs, &ours], |call| per_row(&mut db, call, 5000)).ratio(
            &theirs,
            &ours,
            AtLeast(1.0),
        );
    }
}
