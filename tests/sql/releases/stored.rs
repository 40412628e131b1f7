//! Databases that a release has filled, and how to tell that they are whole.

use harness::{Builder, Db, Edition, Release, Server};

/// All that the files `database.sql` store, as the public views and functions show it.
pub const STORED: &str = "
    SELECT name, shard_id, layout FROM idgen_status
    WHERE kind = 'generator' AND name !~ '^(_idgen[.]|snowflake_next_as)' ORDER BY name;
    SELECT * FROM idgen_counters ORDER BY namespace, name;
    SELECT namespace, name, first_id, last_id FROM idgen_ranges ORDER BY 1, 2, 3;
    SELECT namespace, shard_id, holder, state = 'revoked' FROM idgen_leases ORDER BY 1, 2;
    SELECT count(*) FROM recent;
    SELECT * FROM dashboard";

/// A server that has the roles of `database.sql`, and no extension yet.
pub fn start_empty(builder: Builder) -> Server {
    let mut server = builder.set("idgen.shard_id = 5").init();
    server.start();
    server
        .db()
        .run("CREATE ROLE app LOGIN; CREATE ROLE watcher LOGIN");
    server
}

pub fn empty_server() -> Server {
    start_empty(Server::builder())
}

/// A server that runs the release. Its IDs are an hour ahead, where no clock can stand in for a
/// ceiling.
pub fn filled_by(release: &Release) -> Server {
    println!("{release:?}");
    let server = start_empty(Server::builder().release(release).clock("+1h"));
    server.assert_runs_its_release(server.db().run("CREATE EXTENSION idgen"));
    server.psql("postgres", &release.read_with_earlier("database.sql"));
    server.set_clock("+0");
    server
}

/// A server whose database has an edition of 0.3.0, and what `owner` has made by these statements.
pub fn of_0_3_0(edition: Edition, schema: &str) -> Server {
    let release = Release::of("0.3.0");
    let server = Server::builder().release(&release).start_empty();
    match edition {
        Edition::Native => server.db().run("CREATE EXTENSION idgen"),
        Edition::Portable => server.owner().run(&release.portable_script()),
    };
    server.db().run("GRANT pg_monitor TO owner");
    server.owner().run("SELECT idgen_set_shard(5)").run(schema);
    server
}

/// Takes a server through the steps to upgrade.
pub fn upgrade(server: &mut Server) -> Db {
    server.install_this_release();
    let mut db = server.db();
    db.run("ALTER EXTENSION idgen UPDATE");
    db
}

/// Each default that makes snowflakes gives one above all those in its column.
#[track_caller]
pub fn assert_snowflakes_go_on(db: &mut Db) {
    let conditions: Vec<String> = db.all(
        "SELECT format('%s > max(%I) FROM %s', expression, attname, adrelid::regclass)
         FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum),
              pg_get_expr(adbin, adrelid) AS expression
         WHERE expression ~ '^snowflake_next'",
    );
    assert!(!conditions.is_empty());
    db.run("SET idgen.max_clock_lead = -1");
    for condition in conditions {
        db.holds(&condition);
    }
}

/// All that the release has stored still works.
#[track_caller]
pub fn assert_goes_on(server: &Server, release: &Release) {
    let mut db = server.db();
    assert_snowflakes_go_on(&mut db);
    for assertions in release
        .read_with_earlier("goes_on.sql")
        .split_inclusive("$$;")
    {
        db.run(assertions);
    }
}

/// The application's schema has nothing of ours that a tool would take for its own.
#[track_caller]
pub fn assert_state_is_in_its_schema(db: &mut Db) {
    let ours = "SELECT relname FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relname ~ '^_idgen'";
    assert_eq!(db.text(ours), "");
    db.holds("obj_description(oid) IS NULL FROM pg_extension WHERE extname = 'idgen'");
}
