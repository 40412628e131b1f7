//! A database of each release's native edition, through the update.

use harness::{Release, Server};

use super::stored::{
    STORED, assert_goes_on, assert_state_is_in_its_schema, empty_server, filled_by, start_empty,
    upgrade,
};
use crate::scripts::installing::{self, Way};
use crate::scripts::signatures::assert_declarations_match;
use crate::support::surface::{assert_same_extension, public_surface};

const UPDATE: &str = "ALTER EXTENSION idgen UPDATE";

#[test]
fn a_database_of_each_release_is_whole_after_a_crash_and_the_update() {
    for release in Release::all() {
        let mut server = filled_by(&release);
        let before = server.db().text(STORED);
        server.crash();
        let mut db = upgrade(&mut server);
        assert_eq!(db.text(STORED), before);
        assert_state_is_in_its_schema(&mut db);
        server.crash();
        server.start();
        assert_eq!(server.db().text(STORED), before);
        assert_goes_on(&server, &release);
    }
}

#[test]
fn before_the_update_a_call_goes_on_above_the_old_ids_or_names_the_update() {
    for release in Release::all() {
        let mut server = filled_by(&release);
        server.install_this_release();
        let mut db = server.db();
        db.run("SET idgen.max_clock_lead = -1").holds(
            "bool_and(shard_id_of(id) = 5 AND idgen_uuidv7() IS NOT NULL) FROM photo
             WHERE timestamp_of(id) > now()",
        );
        db.refuses("SELECT idgen_check()", UPDATE);
        db.refuses("SELECT idgen_health()", UPDATE);
        if *release.version >= *"0.2.0" {
            db.refuses("SELECT _idgen_dump_rows()", UPDATE);
        }
        let calls = [
            ("snowflake_next() > max(id) FROM photo", "0.2.0"),
            ("range_next('orders') > max(number) FROM photo", "0.2.0"),
            (
                "snowflake_nextval('shard7.ids') > max(moved) FROM photo",
                "0.4.0",
            ),
        ];
        for (condition, stored_alike_since) in calls {
            if *release.version >= *stored_alike_since {
                db.holds(condition);
            } else {
                db.refuses(&format!("SELECT {condition}"), UPDATE);
            }
        }
        // The same connection goes on.
        server.db().run(UPDATE);
        for (condition, _) in calls {
            db.holds(condition);
        }
    }
}

#[test]
fn each_update_gives_the_objects_and_privileges_of_a_new_install() {
    for release in Release::all() {
        let mut server = start_empty(Server::builder().release(&release));
        server.db().run("CREATE EXTENSION idgen");
        let released = public_surface(&server, "postgres");
        for kind in ["TABLES", "SEQUENCES", "FUNCTIONS", "SCHEMAS"] {
            server.db().run(&format!(
                "ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO app"
            ));
        }
        server.install_this_release();
        assert_declarations_match(&mut server.db());
        server.db().run(UPDATE);
        drop(server.create_database("fresh", &[]));
        assert_same_extension(&server, "postgres", "fresh");

        let current = public_surface(&server, "postgres");
        assert!(released.len() > 50);
        for object in released {
            // 0.1.0 did not make this grant.
            let is_kept = |now: &String| {
                *now == object || now.replace("REFERENCES to PUBLIC, ", "") == object
                // The changelog lists this change.
                || now.contains("created_between(id uuid") && now.replace("stable", "immutable") == object
            };
            assert!(current.iter().any(is_kept), "{release:?} had {object}");
        }
    }
}

#[test]
fn an_updated_database_dumps_and_restores_with_its_grants_and_as_a_schema_alone() {
    for release in Release::all() {
        let mut old = filled_by(&release);
        for kind in ["SELECT ON ALL TABLES", "EXECUTE ON ALL FUNCTIONS"] {
            old.db()
                .run(&format!("GRANT {kind} IN SCHEMA public TO watcher"));
        }
        let mut db = upgrade(&mut old);
        let new = empty_server();
        new.psql("postgres", &old.dump("postgres", &[]));
        assert_eq!(new.db().text(STORED), db.text(STORED));
        assert_goes_on(&new, &release);
        new.db().holds(
            "has_table_privilege('watcher', 'idgen_status', 'SELECT')
             AND has_function_privilege('watcher', 'range_claim(text, bigint)', 'EXECUTE')",
        );

        let bare = empty_server();
        bare.psql("postgres", &old.dump("postgres", &["-s"]));
        let definitions = "
            SELECT name, shard_id, layout FROM idgen_status WHERE name ~ '^(public|shard7)[.]' ORDER BY 1;
            SELECT namespace, name, min_value, max_value, step FROM idgen_counters ORDER BY 1, 2";
        assert_eq!(bare.db().text(definitions), db.text(definitions));
        db.run("DROP OWNED BY watcher; DROP ROLE watcher");
    }
}

#[test]
fn a_role_that_could_dump_0_1_0_can_after_the_update_and_a_restore() {
    let mut old = filled_by(&Release::of("0.1.0"));
    old.db()
        .run("GRANT SELECT ON ALL TABLES IN SCHEMA public TO watcher")
        .run("GRANT SELECT ON ALL SEQUENCES IN SCHEMA public TO watcher");
    let mut db = upgrade(&mut old);
    let dump = old.dump("postgres", &["-U", "watcher", "-t", "_idgen.dump"]);
    assert!(dump.contains("\nceiling\t"), "{dump}");

    let new = empty_server();
    new.psql("postgres", &old.dump("postgres", &[]));
    new.db().holds("bool_and(has_table_privilege('watcher', name, 'SELECT')) AND has_schema_privilege('watcher', '_idgen', 'USAGE')
         FROM unnest(ARRAY['_idgen.dump', '_idgen.counters', 'idgen_status']) AS name");
    db.run("DROP OWNED BY watcher; DROP ROLE watcher");
}

#[test]
fn a_schema_that_a_user_has_called_idgen_is_not_taken_for_ours() {
    let mut server = filled_by(&Release::of("0.1.0"));
    server.install_this_release();
    let mut db = server.db();
    db.run("CREATE SCHEMA _idgen; CREATE SEQUENCE _idgen.ceiling");
    db.refuses("SELECT snowflake_next()", UPDATE);
    db.fails(UPDATE, "42P06");
}

#[test]
fn calls_go_on_while_the_update_is_open() {
    let mut server = filled_by(&Release::latest());
    server.install_this_release();
    let (mut updater, mut caller) = (server.db(), server.db());
    updater.run("BEGIN").run(UPDATE);
    caller.run("SET lock_timeout = '5s'; SET idgen.max_clock_lead = -1");
    // The update has locked that table, to rebuild an index on the time.
    caller.holds("timestamp_of(snowflake_next()) > now() AND range_next('untouched') = 7");
    updater.run("COMMIT");
    caller.holds("snowflake_next() > max(id) AND range_next('untouched') = 8 FROM photo");
}

#[test]
fn a_layout_that_is_far_ahead_of_the_others_stops_the_update_until_its_hint_is_followed() {
    const FAR: &str = "'twitter, epoch=2021-01-01'";
    const NEAR: &str = "snowflake_next_as('twitter, epoch=2020-01-01')";
    for release in Release::with_both_editions() {
        let mut server = start_empty(Server::builder().release(&release).clock("+1y"));
        let last = server
            .db()
            .run("CREATE EXTENSION idgen")
            .id(&format!("snowflake_next_as({FAR})"));
        server.set_clock("+0");
        server.db().id(NEAR);
        server.install_this_release();
        let mut db = server.db();
        let report = db.refuses(UPDATE, "far ahead");
        let statements = report
            .split("again: ")
            .nth(1)
            .unwrap()
            .split(" Then")
            .next()
            .unwrap();
        db.run(statements).run(UPDATE).id(NEAR);
        assert!(
            db.run("SET idgen.max_clock_lead = -1")
                .id("snowflake_nextval('far_ids')")
                > last
        );
    }
}

fn updates() -> impl Iterator<Item = Way> {
    Release::all().into_iter().map(Way::UpdateFrom)
}

#[test]
fn each_update_makes_the_same_objects_whatever_the_sessions_settings() {
    updates().for_each(installing::assert_ignores_the_sessions_settings);
}

#[test]
fn no_update_calls_anything_that_another_role_has_planted() {
    updates().for_each(installing::assert_calls_nothing_planted);
}

#[test]
fn each_update_works_in_a_schema_of_any_name() {
    updates().for_each(installing::assert_works_in_a_schema_of_any_name);
}
