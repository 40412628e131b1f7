//! What users stored with a release opens in this one. `tests/released/` has the recordings.

use std::path::Path;

use harness::{Db, Server, output};
use serde_json::Value;

use crate::surface::surface;
use crate::{assert_same_text, read};

const ROLES: &str = "CREATE ROLE app LOGIN; CREATE ROLE watcher LOGIN";

/// All that `database.sql` stores, as the public views and functions show it.
const STORED: &str = "
    SELECT name, shard_id, layout FROM idgen_status WHERE kind = 'generator' ORDER BY name;
    SELECT * FROM idgen_counters ORDER BY namespace, name;
    SELECT namespace, name, first_id, last_id FROM idgen_ranges ORDER BY 1, 2, 3;
    SELECT namespace, shard_id, holder, state = 'revoked' FROM idgen_leases ORDER BY 1, 2;
    SELECT count(*) FROM recent;
    SELECT * FROM dashboard";

/// A server that has the roles of `database.sql`, and no extension yet.
fn empty_server() -> Server {
    let mut server = Server::builder().set("idgen.shard_id = 5").init();
    server.start();
    server.db().run(ROLES);
    server
}

fn server_of_0_1_0() -> Server {
    let server = empty_server();
    server.db().run("CREATE EXTENSION idgen VERSION '0.1.0'");
    server.psql("postgres", &read("tests/released/0.1.0/database.sql"));
    server
}

/// Each generator goes on above its ceiling, and the grants are as `database.sql` left them.
#[track_caller]
fn assert_goes_on(server: &Server, ceilings: &[i64]) {
    let mut db = server.db();
    db.run("SET idgen.max_clock_lead = -1");
    let ids: Vec<i64> = db.one(
        r#"SELECT ARRAY[snowflake_next(), snowflake_nextval('"Odd one"'),
                        snowflake_nextval('tag_id_snowflake'), snowflake_nextval('shard7.ids')]"#,
    );
    assert_eq!(ids.len(), ceilings.len());
    for (id, ceiling) in ids.iter().zip(ceilings) {
        assert!(id > ceiling, "{id} is not above {ceiling}");
    }
    db.holds(&format!("shard_id_of({}, 'instagram') = 7", ids[3]));
    db.holds("first_id = 613 FROM range_claim('orders', 1)");
    db.holds("range_next('untouched') = 7");

    db.run("SET ROLE app; INSERT INTO photo DEFAULT VALUES; SELECT snowflake_next(9)");
    db.fails(
        "SELECT short_code(1, decode(repeat('ab', 16), 'hex'))",
        "42501",
    );
    db.run("SET ROLE watcher")
        .holds("count(*) = 2 FROM idgen_leases");
}

/// The application's schema has nothing of ours that a tool would take for its own.
#[track_caller]
fn assert_is_put_away(db: &mut Db) {
    let ours = "SELECT relname FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relname ~ 'idgen' AND relkind <> 'v'";
    assert_eq!(db.text(ours), "");
    db.holds("obj_description(oid) IS NULL FROM pg_extension WHERE extname = 'idgen'");
}

/// Moves every ceiling an hour ahead, where no clock can stand in for it, and returns them.
fn advance_ceilings(db: &mut Db) -> Vec<i64> {
    const LATER: &str = "snowflake_min(now() + interval '1 hour', layout)";
    db.run(&format!(
        "SELECT snowflake_advance({LATER}) FROM idgen_status WHERE name = 'snowflake_next()';
         SELECT snowflake_advance({LATER}, name::regclass) FROM idgen_status WHERE name ~ '[.]'"
    ));
    db.all(
        "SELECT ceiling FROM idgen_status WHERE kind = 'generator'
         ORDER BY name <> 'snowflake_next()', name",
    )
}

#[test]
fn a_database_of_0_1_0_is_whole_after_the_update() {
    let mut server = server_of_0_1_0();
    let mut db = server.db();
    let ceilings = advance_ceilings(&mut db);
    let before = db.text(STORED);
    db.run("ALTER EXTENSION idgen UPDATE");
    assert_eq!(db.text(STORED), before);
    assert_is_put_away(&mut db);
    server.crash();
    server.start();
    assert_eq!(server.db().text(STORED), before);
    assert_goes_on(&server, &ceilings);
}

#[test]
fn the_update_gives_the_objects_and_privileges_of_a_new_install() {
    let server = empty_server();
    drop(server.create_database("fresh", &[]));
    let mut db = server.db();
    db.run("CREATE EXTENSION idgen VERSION '0.1.0'");
    for kind in ["TABLES", "SEQUENCES", "FUNCTIONS", "SCHEMAS"] {
        db.run(&format!(
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO app"
        ));
    }
    db.run("ALTER EXTENSION idgen UPDATE");
    assert_same_text(&surface(&server, "postgres"), &surface(&server, "fresh"));
    let definitions = read("tests/sql/definitions.sql");
    assert_same_text(
        &server.psql("postgres", &definitions),
        &server.psql("fresh", &definitions),
    );
}

#[test]
fn a_recorded_dump_of_0_1_0_restores_with_psql() {
    let server = empty_server();
    server.psql("postgres", &read("tests/released/0.1.0/dump.sql"));
    assert_eq!(
        server.db().text(STORED),
        server_of_0_1_0().db().text(STORED)
    );
    let ceilings = [
        524_319_361_280_770_047,
        135_884_273_558_224_895,
        512_030_626_234_367,
        4_059_862_437_397_004_287,
    ];
    let found = "SELECT ceiling FROM idgen_status ORDER BY name <> 'snowflake_next()', name";
    assert_eq!(server.db().all::<i64>(found), ceilings);
    assert_goes_on(&server, &ceilings);
}

#[test]
fn a_dump_under_the_script_of_0_1_0_restores_with_pg_restore() {
    let old = server_of_0_1_0();
    let ceilings = advance_ceilings(&mut old.db());
    let archive = Path::new(old.host()).join("archive");
    old.dump("postgres", &["-Fc", "-f", archive.to_str().unwrap()]);
    for option in ["--single-transaction", "--jobs=4"] {
        let new = empty_server();
        let mut restore = new.command("pg_restore");
        output(
            restore
                .args(["--exit-on-error", option, "-d", "postgres"])
                .arg(&archive),
        );
        assert_eq!(new.db().text(STORED), old.db().text(STORED));
        assert_goes_on(&new, &ceilings);
    }
}

#[test]
fn an_updated_database_dumps_and_restores_with_its_grants_and_as_a_schema_alone() {
    let old = server_of_0_1_0();
    let mut db = old.db();
    let ceilings = advance_ceilings(&mut db);
    db.run("GRANT SELECT ON ALL TABLES IN SCHEMA public TO watcher");
    db.run("GRANT SELECT ON ALL SEQUENCES IN SCHEMA public TO watcher");
    db.run("ALTER EXTENSION idgen UPDATE");
    old.connect("postgres", "watcher")
        .holds("count(*) > 0 FROM _idgen.dump RIGHT JOIN _idgen_dump_rows() USING (kind)");

    let new = empty_server();
    new.psql("postgres", &old.dump("postgres", &[]));
    assert_eq!(new.db().text(STORED), db.text(STORED));
    assert_goes_on(&new, &ceilings);
    new.db().holds("bool_and(has_table_privilege('watcher', name, 'SELECT')) AND has_schema_privilege('watcher', '_idgen', 'USAGE')
         FROM unnest(ARRAY['_idgen.dump', '_idgen.counters', 'idgen_status']) AS name");

    let bare = empty_server();
    bare.psql("postgres", &old.dump("postgres", &["-s"]));
    let definitions =
        "SELECT name, shard_id, layout FROM idgen_status WHERE name ~ '[.]' ORDER BY 1;
        SELECT namespace, name, min_value, max_value, step FROM idgen_counters ORDER BY 1, 2";
    assert_eq!(bare.db().text(definitions), db.text(definitions));
    db.run("DROP OWNED BY watcher; DROP ROLE watcher");
}

#[test]
fn a_dump_of_0_1_0_restores_in_the_ways_that_people_run_restores() {
    let old = server_of_0_1_0();
    let ceilings = advance_ceilings(&mut old.db());
    let stored = old.db().text(STORED);
    let replica = "SET session_replication_role = replica;";
    for (before, options) in [
        ("", &["--inserts"][..]),
        ("", &["--no-comments"]),
        (replica, &[]),
        (replica, &["--column-inserts", "--no-comments"]),
    ] {
        let new = empty_server();
        let dump = old.dump("postgres", options);
        let role = new.psql(
            "postgres",
            &format!("{before}\n{dump}\nSHOW session_replication_role"),
        );
        assert_eq!(role.trim_end().ends_with("replica"), before == replica);
        let mut db = new.db();
        assert_eq!(db.text(STORED), stored, "{options:?}");

        // Until it is put away, a dump of it restores too.
        let next = empty_server();
        next.psql("postgres", &new.dump("postgres", &[]));
        assert_goes_on(&next, &ceilings);
        db.run("SET idgen.max_clock_lead = -1; SELECT idgen_catch_up()");
        assert_is_put_away(&mut db);
        assert_goes_on(&new, &ceilings);
    }
}

#[test]
fn a_dump_of_0_1_0_that_grants_on_every_object_restores() {
    let old = server_of_0_1_0();
    for kind in ["TABLES", "SEQUENCES", "ROUTINES"] {
        old.db().run(&format!(
            "GRANT ALL ON ALL {kind} IN SCHEMA public TO watcher"
        ));
    }
    let new = empty_server();
    new.psql("postgres", &old.dump("postgres", &[]));
    assert_eq!(new.db().text(STORED), old.db().text(STORED));
    new.db()
        .holds("count(*) = 2 FROM idgen_check() WHERE object = 'role watcher'");
}

#[test]
fn the_data_of_0_1_0_restores_into_a_database_that_this_release_built() {
    const MIGRATION: &str =
        "CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53'), range_create('c');
        CREATE TABLE t (id bigint PRIMARY KEY DEFAULT range_next('c'))";
    let old = empty_server();
    let mut db = old.db();
    db.run("CREATE EXTENSION idgen VERSION '0.1.0'")
        .run(MIGRATION);
    db.run("INSERT INTO t SELECT FROM generate_series(1, 5); SELECT snowflake_next(), snowflake_nextval('s')");
    let ceilings = advance_ceilings(&mut db);

    let new = empty_server();
    let mut db = new.db();
    db.run("CREATE EXTENSION idgen").run(MIGRATION);
    new.psql("postgres", &old.dump("postgres", &["-a"]));
    db.run("SET idgen.max_clock_lead = -1");
    assert_eq!(db.id("range_next('c')"), 1001);
    assert!(
        db.id("snowflake_next()") > ceilings[0] && db.id("snowflake_nextval('s')") > ceilings[1]
    );
}

#[test]
fn a_call_that_waits_behind_the_update_goes_on() {
    let server = server_of_0_1_0();
    let (mut updater, mut caller) = (server.db(), server.db());
    updater.run("BEGIN; ALTER EXTENSION idgen UPDATE");
    let call = std::thread::spawn(move || caller.id("range_next('untouched')"));
    server.wait_for_waiter("Lock");
    updater.run("COMMIT");
    assert_eq!(call.join().unwrap(), 7);
}

#[test]
fn a_schema_called_idgen_means_nothing_under_the_script_of_0_1_0() {
    let server = server_of_0_1_0();
    let mut db = server.db();
    db.run(
        "CREATE SCHEMA _idgen; CREATE SEQUENCE _idgen.ceiling; CREATE TABLE _idgen.generators ()",
    );
    server
        .db()
        .holds("snowflake_next() <= (SELECT last_value FROM _idgen_ceiling)")
        .id("snowflake_nextval('shard7.ids')");
    db.holds("NOT is_called FROM _idgen.ceiling");
    db.fails("ALTER EXTENSION idgen UPDATE", "42P06");
}

/// A later release may add fields to an answer, and reword an error, but nothing else.
#[track_caller]
fn assert_has_all_of(found: &Value, recorded: &Value) {
    match recorded {
        Value::Object(fields) => {
            for (name, value) in fields {
                let found = found
                    .get(name)
                    .unwrap_or_else(|| panic!("{found} lacks {name}"));
                if ["message", "detail", "hint"].contains(&name.as_str()) {
                    assert!(found.is_string());
                } else {
                    assert_has_all_of(found, value);
                }
            }
        }
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "{found}");
            for (at, item) in items.iter().enumerate() {
                assert_has_all_of(&found[at], item);
            }
        }
        _ => assert_eq!(found, recorded),
    }
}

#[test]
fn a_coordinator_answers_the_recorded_messages_of_0_1_0_as_it_did() {
    // The messages carry the time at which they were recorded.
    let mut server = Server::builder().clock("2026-12-25 10:08:58").init();
    server.start();
    server.db().run(ROLES);
    server.psql("postgres", &read("tests/released/0.1.0/dump.sql"));
    let mut shard = server.connect("postgres", "app");
    for line in read("tests/released/0.1.0/messages.jsonl").lines() {
        let recorded: Value = serde_json::from_str(line).unwrap();
        let call = format!(
            "CALL public._idgen_exchange('{}'::text, NULL::text)",
            recorded["request"]
        );
        let reply: Value = serde_json::from_str(&shard.text(&call)).unwrap();
        assert_has_all_of(&reply["answer"], &recorded["answer"]);
        let about = &reply["about"];
        assert!(
            about["instance"].is_u64() && about["clock_ms"].is_i64(),
            "{about}"
        );
        assert!(
            about["fsync"] == true && about["asynchronous_standby"] == false,
            "{about}"
        );
    }
    server.db().holds(
        "state = 'released' AND watermark = '2026-12-25 10:08:58.488' FROM idgen_leases WHERE shard_id = 5",
    );
}
