//! What a running server of an earlier release leaves behind: token files, and shared memory.

use std::process::Command;

use harness::{Installation, Release, Server, output};

use crate::support::calls::NEXT;
use crate::support::sharded::{coordinator, leasing, shard_of};

#[test]
fn a_token_file_of_each_release_still_holds_its_lease() {
    Release::all().iter().for_each(assert_holds_its_lease);
}

fn assert_holds_its_lease(release: &Release) {
    let mut list = Command::new("find");
    let file = output(
        list.arg(release.path("tokens"))
            .args(["-type", "f", "-printf", "%P"]),
    );
    let contents = release.read(&format!("tokens/{file}"));
    let tokens: Vec<i64> = serde_json::from_str(&contents).unwrap();
    let last_token = tokens.last().unwrap();

    let hq = coordinator(Server::builder());
    let shard = shard_of(leasing(5, 600), &[hq.host()]);
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let holder = format!(
        "{}:5432 postgres (OID 5) in {}",
        host.trim(),
        shard.data().display()
    );
    hq.db().run(&format!(
        "SELECT _idgen_serve(json_build_object('namespace', 'default', 'ask', json_build_object(
            'lease', json_build_object(
                'holder', '{holder}', 'run', 1, 'tokens', '[]'::json, 'new_token', {last_token},
                'clock_ms', (extract(epoch FROM now()) * 1000)::bigint, 'need_ms', 0,
                'duration_ms', 600000, 'keep', '[5]'::json, 'release', '[]'::json,
                'issued_through_ms', 0)))::text)"
    ));

    let write = "mkdir -p \"$(dirname \"$0\")\" && printf %s \"$1\" >\"$0\"";
    output(
        Installation::as_server_user("sh")
            .current_dir(shard.data())
            .args(["-c", write, &file, &contents]),
    );
    shard.db().holds(&format!("shard_id_of({NEXT}) = 5"));
}

#[test]
fn shared_memory_of_another_layout_is_refused_until_a_restart() {
    let mut server = Server::shard(5);
    let other = server.installation.prefix.join("other_release.so");
    server.restart();
    server.db().run(&format!("LOAD '{}'", other.display()));

    let mut db = server.db();
    db.refuses("SELECT snowflake_next()", "another release of idgen");
    db.holds("idgen_uuidv7() < idgen_uuidv7() AND shard_id_of(0) = 0");
    server.restart();
    server.db().id(NEXT);
}
