//! What a running 0.1.0 leaves behind for this release: token files, and shared memory.

use harness::{Installation, Server, output};

use crate::NEXT;
use crate::sharded::{coordinator, leasing, shard_of};

#[test]
fn a_token_file_of_0_1_0_still_holds_its_lease() {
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
                'holder', '{holder}', 'run', 1, 'tokens', '[]'::json, 'new_token', 6980593096674472707,
                'clock_ms', (extract(epoch FROM now()) * 1000)::bigint, 'need_ms', 0,
                'duration_ms', 600000, 'keep', '[5]'::json, 'release', '[]'::json,
                'issued_through_ms', 0)))::text)"
    ));

    // The name and the contents are as 0.1.0 wrote them for this database, server and namespace.
    let write = "mkdir idgen && printf %s \"$0\" >idgen/5-ce25e5efbac179bb.json";
    let tokens = "[7173891644136707292,6980593096674472707]";
    output(
        Installation::as_server_user("sh")
            .current_dir(shard.data())
            .args(["-c", write, tokens]),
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
