//! Who counts as a lease's holder: never a copy, whatever its name, and always the server itself.

use harness::{Installation, Server, output};

use crate::support::calls::{FIRST_ID, NEXT};
use crate::support::sharded::{coordinator, leasing, shard_of};

/// Runs a script as the servers' user, in the folder that has the server's `data`.
fn run_shell(server: &Server, script: &str) {
    let mut shell = Installation::as_server_user("sh");
    output(shell.current_dir(server.host()).args(["-ec", script]));
}

fn back_up(server: &Server, options: &[&str]) {
    let mut command = server.command("pg_basebackup");
    output(
        command
            .args(["--checkpoint=fast", "--no-sync", "-D", "copy"])
            .args(options),
    );
}

/// Crashes the server, and starts the data in `copy` under its host name, port and path.
fn swap_with_copy(server: &mut Server) {
    server.crash();
    run_shell(server, "mv data aside; mv copy data; mv aside copy");
    server.start();
}

/// With the copy running: it is refused, and has done the original no harm.
fn assert_copy_is_a_new_holder(server: &mut Server) {
    let report = server.db().refuses(FIRST_ID, "is leased to");
    assert!(report.contains("has that name too"), "{report}");
    swap_with_copy(server);
    server.db().id(NEXT);
}

/// No renewal falls within a test, so the token in a copy would still be the latest.
fn holder(hq: &Server) -> Server {
    let server = shard_of(leasing(5, 3600), &[hq.host()]);
    server.db().id(NEXT);
    server
}

#[test]
fn a_base_backup_under_the_same_name_port_and_path_is_a_new_holder() {
    let hq = coordinator(Server::builder());
    let mut server = holder(&hq);
    back_up(&server, &[]);
    swap_with_copy(&mut server);
    // This takes away the only other sign that it is a copy.
    run_shell(&server, "rm data/backup_label.old");
    assert_copy_is_a_new_holder(&mut server);
}

#[test]
fn a_standby_that_is_promoted_in_its_primarys_place_is_a_new_holder() {
    let hq = coordinator(Server::builder());
    let mut server = holder(&hq);
    back_up(&server, &[]);
    run_shell(&server, "touch copy/standby.signal");
    swap_with_copy(&mut server);
    server.promote();
    assert_copy_is_a_new_holder(&mut server);
}

#[test]
fn a_backup_that_copies_every_file_is_a_new_holder() {
    let hq = coordinator(Server::builder());
    let mut server = holder(&hq);
    let mut db = server.db();
    db.run("SELECT pg_backup_start('snapshot', true)");
    run_shell(&server, "cp -a data copy; rm copy/postmaster.pid");
    let label: String = db.one("SELECT labelfile FROM pg_backup_stop(false)");
    run_shell(&server, &format!("printf %s '{label}' >copy/backup_label"));
    run_shell(
        &server,
        "cp data/pg_wal/0* copy/pg_wal; ls copy/idgen/*/*.json",
    );
    swap_with_copy(&mut server);
    assert_copy_is_a_new_holder(&mut server);
}

#[test]
fn a_server_whose_ceilings_pg_rewind_has_taken_back_is_a_new_holder() {
    let hq = coordinator(Server::builder());
    let mut server = shard_of(leasing(5, 3600).set("wal_keep_size = 1GB"), &[hq.host()]);
    server.db().id(NEXT);
    let source = Server::builder().copy_of(&server, &["-R"]);
    source.promote();
    source.db().run("CHECKPOINT");
    server
        .db()
        .run("CREATE TABLE lost AS SELECT snowflake_next()");
    server.crash();
    let from = format!("host={}", source.host());
    output(
        server
            .command("pg_rewind")
            .args(["-D", "data", "--no-sync", "--source-server", &from]),
    );
    server.start();
    server.db().refuses(FIRST_ID, "has that name too");
}

/// Puts the tokens where 0.1.0 kept them.
const AS_0_1_0: &str = "mv data/idgen/*/5-*.json data/idgen/5-ce25e5efbac179bb.json";

#[test]
fn a_token_file_of_0_1_0_does_not_count_in_a_base_backup() {
    let hq = coordinator(Server::builder());
    let mut server = holder(&hq);
    run_shell(&server, AS_0_1_0);
    back_up(&server, &[]);
    run_shell(&server, "ls copy/idgen/5-*.json");
    swap_with_copy(&mut server);
    assert_copy_is_a_new_holder(&mut server);
}

#[test]
fn a_server_that_once_started_from_a_backup_keeps_its_own_tokens_of_either_release() {
    let hq = coordinator(Server::builder());
    let mut server = Server::builder().copy_of(&shard_of(leasing(5, 3600), &[hq.host()]), &[]);
    server.db().id(NEXT);
    for script in ["true", AS_0_1_0] {
        server.crash();
        run_shell(&server, script);
        server.start();
        server.db().id(NEXT);
    }
}

/// Crashes the server and starts it on another port, with a link that the tests can connect by.
fn come_back_on_port(server: &mut Server, port: u16) {
    server.crash();
    server.append("postgresql.conf", &format!("port = {port}"));
    run_shell(server, &format!("ln -sf .s.PGSQL.{port} .s.PGSQL.5432"));
    server.start();
}

#[test]
fn a_server_that_crashes_and_comes_back_elsewhere_is_the_old_holder_only_by_holder_name() {
    let hq = coordinator(Server::builder());
    let mut named = shard_of(
        leasing(6, 3600).set("idgen.holder_name = 'photos-0'"),
        &[hq.host()],
    );
    let before = named.db().id(NEXT);
    come_back_on_port(&mut named, 6543);
    assert!(named.db().id(NEXT) > before);
    hq.db()
        .holds("holder LIKE 'photos-0 postgres (OID 5) in /%' FROM idgen_leases");

    let mut unnamed = holder(&hq);
    come_back_on_port(&mut unnamed, 6543);
    unnamed.db().refuses(FIRST_ID, "is leased to");
}

#[test]
fn holder_name_is_for_superusers_and_makes_no_backup_the_holder() {
    let hq = coordinator(Server::builder());
    let mut server = shard_of(
        leasing(5, 3600).set("idgen.holder_name = 'photos-0'"),
        &[hq.host()],
    );
    server.db().run("CREATE ROLE app LOGIN").id(NEXT);
    server
        .connect("postgres", "app")
        .run(FIRST_ID)
        .fails("SET idgen.holder_name = other", "42501");
    back_up(&server, &[]);
    swap_with_copy(&mut server);
    assert_copy_is_a_new_holder(&mut server);
}

#[test]
fn a_free_number_whose_watermark_is_ahead_is_not_picked() {
    let hq = coordinator(Server::builder());
    let [mut first, second] = [0; 2].map(|_| shard_of(leasing(-1, 3600), &[hq.host()]));
    first.db().holds("shard_id_of(snowflake_next()) = 0");
    // A release after a crash leaves the watermark at the bound from before it.
    first.crash();
    first.start();
    first.db().run("SELECT shard_release(0)");
    hq.db()
        .holds("state = 'released' AND watermark > now() + '30 min' FROM idgen_leases");
    second.db().holds("shard_id_of(snowflake_next()) = 1");
    // Its latest holder has no need to wait for the watermark.
    first.db().holds("shard_id_of(snowflake_next()) = 0");
}
