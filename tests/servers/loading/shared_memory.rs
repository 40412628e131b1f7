//! A library that is loaded when shared memory is used up, or is another build's.

use harness::Server;

use crate::support::calls::NEXT;

#[test]
fn with_no_spare_shared_memory_there_is_a_hint_and_preloading_cures_it() {
    let mut server = Server::shard(1);
    let module = server.installation.prefix.join("no_spare_memory.so");
    let use_it_up = format!("LOAD '{}'", module.display());
    server.restart();
    let mut db = server.db();
    db.run(&use_it_up);
    for call in ["idgen_uuidv7()", NEXT, "idgen_uuidv7()"] {
        let report = db.fails(&format!("SELECT {call}"), "53200");
        assert!(report.contains("shared_preload_libraries"), "{report}");
    }

    server.append("postgresql.conf", "shared_preload_libraries = idgen");
    server.restart();
    for _ in 0..2 {
        server.db().run(&use_it_up).holds(&format!(
            "idgen_uuidv7() < idgen_uuidv7() AND {NEXT} < {NEXT}"
        ));
        // The postmaster makes shared memory anew.
        server.kill_a_backend();
    }
}

#[test]
fn shared_memory_of_another_build_is_refused_until_a_restart() {
    let mut server = Server::shard(5);
    let other = server.installation.prefix.join("other_release.so");
    server.restart();
    server.db().run(&format!("LOAD '{}'", other.display()));

    let mut db = server.db();
    db.refuses("SELECT snowflake_next()", "another build of idgen");
    // A database that also awaits its update is told of the restart, which must come first.
    // Its queries by time work meanwhile.
    db.run("CREATE TABLE event (id bigint PRIMARY KEY)");
    db.run("BEGIN; UPDATE pg_extension SET extversion = '0.3.0' WHERE extname = 'idgen'")
        .holds("count(*) = 0 FROM event WHERE timestamp_of(id) > now()")
        .refuses("SELECT snowflake_next_as('js53')", "another build of idgen");
    db.run("ROLLBACK");
    db.holds("idgen_uuidv7() < idgen_uuidv7() AND shard_id_of(0) = 0");
    db.run("CREATE TABLE t (id serial); DROP TABLE t");
    server.restart();
    server.db().id(NEXT);
}
