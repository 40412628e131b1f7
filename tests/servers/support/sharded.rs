//! Setting up shards and their coordinator.

use harness::{Builder, Db, Server, wait_for};

use super::calls::NEXT;

pub const PASSWORD: &str = r"it's a \ secret=1";

/// A coordinator whose shards must log in with a password, as a role with the one grant they need.
pub fn coordinator(builder: Builder) -> Server {
    let server = builder.start();
    let rules = "local all shard scram-sha-256\nlocal all all trust\nlocal replication all trust\n";
    std::fs::write(server.data().join("pg_hba.conf"), rules).unwrap();
    server.db().run(&format!(
        "CREATE ROLE shard LOGIN PASSWORD $${PASSWORD}$$; GRANT EXECUTE ON FUNCTION _idgen_serve(text) TO shard; SELECT pg_reload_conf()"
    ));
    server
}

/// A coordinator with the counter `c`, which its shards reach with a password.
pub fn coordinator_with_counter() -> Server {
    let server = coordinator(Server::builder());
    server.db().run("SELECT range_create('c')");
    server
}

/// Gives a database the foreign server `hq`, at these socket folders.
pub fn point_at(db: &mut Db, hosts: &[&str]) {
    db.run(&format!(
        "CREATE EXTENSION postgres_fdw;
         CREATE SERVER hq FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{}', dbname 'postgres', fetch_size '10');
         CREATE USER MAPPING FOR PUBLIC SERVER hq OPTIONS (user 'shard', password $${PASSWORD}$$)",
        hosts.join(",")
    ));
}

/// A running server whose coordinator is at these socket folders.
pub fn shard_of(builder: Builder, hosts: &[&str]) -> Server {
    let server = builder.set("idgen.coordinator = hq").start();
    point_at(&mut server.db(), hosts);
    server
}

/// A shard under leases of `seconds`. A `shard` of -1 has the coordinator pick.
pub fn leasing(shard: i32, seconds: u32) -> Builder {
    Server::builder().set(&format!(
        "idgen.lease = on\nidgen.shard_id = {shard}\nidgen.lease_duration = {seconds}s"
    ))
}

/// The first snowflake that a server gives, however long it refuses.
#[track_caller]
pub fn first_id(server: &Server) -> i64 {
    let mut db = server.db();
    wait_for("a snowflake", || db.try_id(NEXT).ok())
}

/// The process ID of a server's background worker.
pub fn worker(server: &Server) -> i32 {
    server
        .db()
        .one("SELECT pid FROM pg_stat_activity WHERE backend_type = 'idgen worker'")
}
