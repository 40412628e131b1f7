//! A dump of each release, restored by the steps of docs/upgrading.md.

use std::path::Path;

use harness::{Release, Server, output};

use super::stored::{
    STORED, assert_goes_on, assert_state_is_in_its_schema, empty_server, filled_by, start_empty,
    upgrade,
};
use crate::read;

fn first() -> Release {
    Release::of("0.1.0")
}

fn between_the_scripts(new: &Server, restore: impl FnOnce()) {
    new.psql("postgres", &read("sql/upgrade/before-0.1.0-dump.sql"));
    restore();
    new.psql("postgres", &read("sql/upgrade/after-0.1.0-dump.sql"));
}

/// Restores into a new server, and checks that nothing is lost.
#[track_caller]
fn restored(old: &Server, release: &Release, restore: impl FnOnce(&Server)) -> Server {
    let new = empty_server();
    if *release == first() {
        between_the_scripts(&new, || restore(&new));
    } else {
        restore(&new);
    }
    assert_is_whole(&new, old, release);
    new
}

#[track_caller]
fn assert_is_whole(new: &Server, old: &Server, release: &Release) {
    assert_eq!(new.db().text(STORED), old.db().text(STORED));
    assert_state_is_in_its_schema(&mut new.db());
    assert_goes_on(new, release);
}

fn archive_of(old: &Server) -> String {
    let archive = Path::new(old.host()).join("archive").display().to_string();
    old.dump("postgres", &["-Fc", "-f", &archive]);
    archive
}

#[test]
fn a_dump_of_each_release_restores_in_the_ways_that_people_run_restores() {
    for release in Release::all() {
        let old = filled_by(&release);
        let replica = "SET session_replication_role = replica;";
        for (before, options) in [
            ("", &[][..]),
            (replica, &[]),
            ("", &["--column-inserts", "--no-comments"]),
        ] {
            let dump = format!("{before}\n{}", old.dump("postgres", options));
            restored(&old, &release, |new| _ = new.psql("postgres", &dump));
        }
        let archive = archive_of(&old);
        for options in [
            &["--single-transaction"][..],
            &["--jobs=4"],
            &["--jobs=4", "--no-comments"],
        ] {
            restored(&old, &release, |new| {
                let mut restore = new.command("pg_restore");
                restore.args(options).args(["-e", "-d", "postgres"]);
                output(restore.arg(&archive));
            });
        }
    }
}

#[test]
fn a_dump_that_grants_on_the_old_helpers_restores_by_the_manuals_commands() {
    let manual = read("docs/upgrading.md");
    let start = manual.find("pg_restore --list").unwrap();
    let commands = manual[start..].split("```").next().unwrap();
    for release in Release::all() {
        let old = filled_by(&release);
        for kind in ["TABLES", "SEQUENCES", "ROUTINES"] {
            old.db().run(&format!(
                "GRANT ALL ON ALL {kind} IN SCHEMA public TO watcher"
            ));
        }
        let commands = commands
            .replace("photos.dump", &archive_of(&old))
            .replace("photos", "postgres");
        let by_list = restored(&old, &release, |new| {
            let path = format!("{}/bin:/usr/bin:/bin", new.installation.prefix.display());
            let mut shell = harness::Installation::as_server_user("sh");
            shell.env("PATH", path).env("PGHOST", new.host());
            output(shell.current_dir(new.host()).args(["-ec", &commands]));
        });
        // psql goes on after an error, unless it is told not to.
        let dump = format!("\\set ON_ERROR_STOP off\n{}", old.dump("postgres", &[]));
        let by_psql = restored(&old, &release, |new| _ = new.psql("postgres", &dump));
        for new in [by_list, by_psql] {
            let mut db = new.db();
            db.holds("has_function_privilege('watcher', '_idgen_serve(text)', 'EXECUTE')");
            let found = db.findings();
            assert!(found.contains("role watcher|it may call"), "{found}");
        }
    }
}

#[test]
fn a_database_that_a_later_release_restored_from_0_1_0_updates_and_restores() {
    let original = filled_by(&first());
    original
        .db()
        .run("GRANT SELECT ON _idgen_ceiling TO watcher");
    for release in Release::with_both_editions() {
        // Its ceiling and its counters' sequences still have the names of 0.1.0.
        let mut old = start_empty(Server::builder().release(&release));
        old.psql("postgres", &original.dump("postgres", &[]));
        old.db().holds("to_regclass('_idgen_ceiling') IS NOT NULL");

        let new = empty_server();
        let dump = old.dump("postgres", &[]);
        between_the_scripts(&new, || _ = new.psql("postgres", &dump));
        assert_is_whole(&new, &original, &first());

        let bare = empty_server();
        let dump = old.dump("postgres", &["--schema-only"]);
        between_the_scripts(&bare, || _ = bare.psql("postgres", &dump));
        bare.db().holds("range_next('orders') = 100");

        upgrade(&mut old);
        assert_is_whole(&old, &original, &first());
    }
}

#[test]
fn the_data_of_each_release_restores_into_a_database_that_this_release_built() {
    const MIGRATION: &str = "
        CREATE SCHEMA ids; CREATE EXTENSION idgen SCHEMA ids; SET search_path = public, ids;
        CREATE SEQUENCE s; SELECT snowflake_register('s', 'js53'), range_create('c');
        CREATE TABLE t (id bigint PRIMARY KEY DEFAULT range_next('c'))";
    for release in Release::all() {
        let old = start_empty(Server::builder().release(&release).clock("+1h"));
        let mut db = old.db();
        db.run(MIGRATION)
            .run("INSERT INTO t SELECT FROM generate_series(1, 5)");
        let calls = ["snowflake_next()", "snowflake_nextval('s')"];
        let last_ids = calls.map(|call| db.id(call));

        let new = empty_server();
        let mut db = new.db();
        db.run(MIGRATION).run("SET idgen.max_clock_lead = -1");
        let restore = || _ = new.psql("postgres", &old.dump("postgres", &["--data-only"]));
        if release == first() {
            between_the_scripts(&new, restore);
        } else {
            restore();
        }
        assert_eq!(db.id("range_next('c')"), 1001);
        for (call, last) in calls.into_iter().zip(last_ids) {
            assert!(db.id(call) > last, "{call}");
        }
    }
}

#[test]
fn more_generators_of_0_1_0_than_there_are_locks_restore() {
    let old = start_empty(Server::builder().release(&first()));
    old.db().run("CREATE EXTENSION idgen").run("DO $$ BEGIN FOR n IN 1..4000 LOOP
        EXECUTE format('CREATE SEQUENCE s%s', n); PERFORM snowflake_register(format('s%s', n)::regclass, 'js53');
        END LOOP; END $$");
    // CREATE EXTENSION takes about 700 locks.
    let settings = "max_connections = 10\nmax_locks_per_transaction = 24\nfsync = off";
    let new = start_empty(Server::builder().set(settings));
    let dump = old.dump("postgres", &[]);
    between_the_scripts(&new, || _ = new.psql("postgres", &dump));
    new.db()
        .holds("count(*) = 4000 FROM idgen_status WHERE layout = 'js53'")
        .fails(
            "SELECT pg_advisory_xact_lock(generate_series(1, 4000))",
            "53200",
        );
}
