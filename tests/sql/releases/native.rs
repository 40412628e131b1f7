//! The native edition of each release: under this library, through the update, and through a dump.

use std::path::Path;

use harness::{Release, Server, output};

use super::stored::{
    STORED, assert_goes_on, assert_state_is_in_its_schema, empty_server, filled_by, start_empty,
};
use crate::support::surface::assert_same_extension;

#[test]
fn the_library_works_under_the_script_of_each_release() {
    for release in Release::all() {
        let mut server = filled_by(&release);
        server.crash();
        server.start();
        assert_goes_on(&server, &release);
        server.db().holds("idgen_health() ? 'findings'");
    }
}

#[test]
fn a_database_of_each_release_is_whole_after_the_update() {
    for release in Release::all() {
        let mut server = filled_by(&release);
        let mut db = server.db();
        let before = db.text(STORED);
        db.run("ALTER EXTENSION idgen UPDATE");
        assert_eq!(db.text(STORED), before);
        assert_state_is_in_its_schema(&mut db);
        server.crash();
        server.start();
        assert_eq!(server.db().text(STORED), before);
        assert_goes_on(&server, &release);
    }
}

#[test]
fn each_update_gives_the_objects_and_privileges_of_a_new_install() {
    for release in Release::all() {
        let server = empty_server();
        drop(server.create_database("fresh", &[]));
        let mut db = server.db();
        db.run(&release.create_extension());
        for kind in ["TABLES", "SEQUENCES", "FUNCTIONS", "SCHEMAS"] {
            db.run(&format!(
                "ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO app"
            ));
        }
        db.run("ALTER EXTENSION idgen UPDATE");
        assert_same_extension(&server, "postgres", "fresh");
    }
}

#[test]
fn the_recorded_dump_of_each_release_restores_with_psql() {
    for release in Release::all() {
        // Before any of them was made.
        let server = start_empty(Server::builder().clock("2026-01-01 00:00:00"));
        server.psql("postgres", &release.read("dump.sql"));
        assert_eq!(
            server.db().text(STORED),
            filled_by(&release).db().text(STORED)
        );
        assert_goes_on(&server, &release);
    }
}

#[test]
fn a_dump_under_the_script_of_each_release_restores_with_pg_restore() {
    for release in Release::all() {
        let old = filled_by(&release);
        let archive = Path::new(old.host()).join("archive");
        old.dump("postgres", &["-Fc", "-f", archive.to_str().unwrap()]);
        for option in ["--single-transaction", "--jobs=4"] {
            let new = empty_server();
            let mut restore = new.command("pg_restore");
            restore.args(["--exit-on-error", option, "-d", "postgres"]);
            output(restore.arg(&archive));
            assert_eq!(new.db().text(STORED), old.db().text(STORED));
            assert_goes_on(&new, &release);
        }
    }
}

/// This fails for a helper that was taken out, and not listed in `sql/compat/retired.sql`.
#[test]
fn a_dump_of_each_release_that_grants_on_every_object_restores() {
    for release in Release::all() {
        let old = filled_by(&release);
        for kind in ["TABLES", "SEQUENCES", "ROUTINES"] {
            old.db().run(&format!(
                "GRANT ALL ON ALL {kind} IN SCHEMA public TO watcher"
            ));
        }
        let new = empty_server();
        new.psql("postgres", &old.dump("postgres", &[]));
        assert_eq!(new.db().text(STORED), old.db().text(STORED));
        let found = new.db().findings();
        assert!(found.contains("role watcher|it may call"), "{found}");
    }
}

#[test]
fn an_updated_database_dumps_and_restores_with_its_grants_and_as_a_schema_alone() {
    for release in Release::all() {
        let old = filled_by(&release);
        let mut db = old.db();
        db.run("GRANT SELECT ON ALL TABLES IN SCHEMA public TO watcher");
        db.run("ALTER EXTENSION idgen UPDATE");

        let new = empty_server();
        new.psql("postgres", &old.dump("postgres", &[]));
        assert_eq!(new.db().text(STORED), db.text(STORED));
        assert_goes_on(&new, &release);
        new.db()
            .holds("has_table_privilege('watcher', 'idgen_status', 'SELECT')");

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
fn a_call_while_the_update_is_open_goes_on() {
    for release in Release::all() {
        let server = filled_by(&release);
        let (mut updater, mut caller, mut watcher) = (server.db(), server.db(), server.db());
        updater.run("BEGIN; ALTER EXTENSION idgen UPDATE");
        let call = std::thread::spawn(move || caller.id("range_next('untouched')"));
        harness::wait_until("the call to end or to wait", || {
            call.is_finished()
                || watcher.one("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
        });
        updater.run("COMMIT");
        assert_eq!(call.join().unwrap(), 7);
    }
}
