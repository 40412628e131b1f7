//! The faults that users and their tools cause through SQL.

use harness::{Db, Server, sleep_ms};
use rand::prelude::*;

use crate::clients::APPLICATION;
use crate::cluster::{Database, Source};
use crate::pair::Pair;

/// What each database needs for these faults.
pub const SET_UP: &str = "
    CREATE SEQUENCE filler START 9223372036854775807 RESTART 1;
    CREATE TABLE spread WITH (parallel_workers = 1) AS SELECT generate_series(1, 1000)::bigint AS id;
    CREATE FUNCTION made(id bigint) RETURNS timestamptz LANGUAGE plpgsql STRICT PARALLEL SAFE
        AS 'BEGIN RETURN timestamp_of(id); END'";

/// A client starts with these. While `chaos.parallel` is on, they load idgen in a parallel query.
pub const FIRST_STATEMENTS: &str = "
    SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
    SELECT made(min(id)) FROM spread WHERE current_setting('chaos.parallel', true) = 'on'";

fn disconnect_clients(db: &mut Db) {
    db.run(&format!(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE application_name = '{APPLICATION}' AND datname = current_database()"
    ));
}

/// Runs `reset`, in which `@` is the name, on each sequence that the database's IDs rest on. A
/// transaction that has taken an ID is open meanwhile, so the ceilings are back once it commits.
pub fn reset_sequences(server: &Server, database: &Database, reset: &str) {
    let mut taker = server.connect(database.name, "postgres");
    let mut resetter = server.connect(database.name, "postgres");
    let mut sequences: Vec<(Source, String)> = vec![
        (Source::DefaultGenerator, "_idgen.ceiling".into()),
        (Source::NamedGenerator, "tweets".into()),
        (Source::SecondNamedGenerator, "posts".into()),
    ];
    if database.is_own_coordinator {
        let sequence = resetter.one("SELECT seq::regclass::text FROM _idgen.counters");
        sequences.push((Source::LocalCounter, sequence));
    }
    taker.run("SET idgen.max_clock_lead = -1; BEGIN");
    for (source, sequence) in sequences {
        taker.id(source.call());
        resetter.run(&reset.replace('@', &sequence));
    }
    taker.run("COMMIT");
}

pub fn load_in_parallel(server: &Server, database: &Database) {
    let (mut db, name) = (server.connect(database.name, "postgres"), database.name);
    db.run(&format!("ALTER DATABASE {name} SET chaos.parallel = on"));
    disconnect_clients(&mut db);
    sleep_ms(700);
    db.run(&format!("ALTER DATABASE {name} RESET chaos.parallel"));
}

/// Fills the table of generators until the database's named ones have lost their slots, and then steps
/// the clock. Its clients are kept out meanwhile, since a slot that is in use stays.
pub fn take_slots_back(pair: &mut Pair, database: &Database, clock_ms: i64, rng: &mut StdRng) {
    let mut db = pair.primary.connect(database.name, "postgres");
    let mut outside = pair.primary.connect("template1", "postgres");
    let allow = format!("ALTER DATABASE {} ALLOW_CONNECTIONS", database.name);
    outside.run(&format!("{allow} false"));
    let mut epoch_ms: i64 = rng.random_range(1_000_000_000_000..1_700_000_000_000);
    let mut rounds: u32 = 0;
    while db
        .one("SELECT EXISTS (SELECT FROM idgen_status WHERE name ~ 'tweets|posts' AND issued > 0)")
    {
        rounds += 1;
        assert!(rounds < 20, "the slots were not taken back");
        disconnect_clients(&mut db);
        // Each layout takes a slot. No shard is -1, so nothing waits for the standby.
        db.run(&format!(
            "DO $$ BEGIN FOR n IN 1..4000 LOOP BEGIN
                 PERFORM snowflake_register('filler', 'idgen, epoch=' || {epoch_ms} + n);
                 PERFORM snowflake_nextval('filler', -1);
             EXCEPTION WHEN invalid_parameter_value THEN END; END LOOP; END $$"
        ));
        epoch_ms += 4000;
    }
    pair.set_clock(clock_ms);
    outside.run(&format!("{allow} true"));
}

/// Renames the foreign server, and the setting to match. Older connections keep the old setting.
pub fn rename_server(server: &Server, database: &Database) {
    let mut db = server.connect(database.name, "postgres");
    let old = db.text("SELECT srvname FROM pg_foreign_server");
    let new = if old == "hub" { "hq" } else { "hub" };
    db.run(&format!(
        "ALTER SERVER {old} RENAME TO {new}; ALTER DATABASE {} SET idgen.coordinator = {new}",
        database.name
    ));
    sleep_ms(300);
    disconnect_clients(&mut db);
}
