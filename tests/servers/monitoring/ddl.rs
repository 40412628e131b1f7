//! Monitoring answers during any DDL.

use harness::Server;

use crate::support::bulk::without_fsync;
use crate::support::monitoring::{MONITORING, OBJECTS};

#[test]
fn monitoring_answers_while_everything_that_it_looks_at_comes_and_goes() {
    let server = without_fsync(Server::builder().set("idgen.shard_id = 5")).start();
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
