//! Other ID extensions, wherever they are installed in the benchmark's PostgreSQL.

use crate::measure::Rounds;
use crate::measure::Target::AtLeast;
use crate::server;

/// An extension, its call, and idgen's for the same format.
const PEERS: [(&str, &str, &str); 7] = [
    (
        "snowflake",
        "snowflake.nextval('theirs')",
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
    let server = server().set("snowflake.node = 1").start();
    let mut db = server.db();
    db.run(
        "CREATE SEQUENCE theirs; CREATE SEQUENCE ours; SELECT snowflake_register('ours', 'pgedge')",
    );
    let available: Vec<String> = db.all("SELECT name::text FROM pg_available_extensions");
    for (extension, theirs, ours) in PEERS {
        if available.iter().any(|name| name == extension) {
            db.run(&format!("CREATE EXTENSION IF NOT EXISTS {extension}"));
            Rounds::of_pair(&mut db, [theirs, ours]).ratio(theirs, ours, AtLeast(1.0));
        } else {
            println!("{theirs}: {extension} is not installed");
        }
    }
}
