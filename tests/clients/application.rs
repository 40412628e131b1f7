//! The manual's application: its database, and its programs run as an ordinary role.

use std::process::Command;

use harness::{Db, Server};

use crate::programs::{installed, read, repository};

pub const ROLE: &str = "app";
pub const PASSWORD: &str = "only for tests";

/// A server with the role, and the database `photos` on shard 5.
pub fn server() -> Server {
    let server = Server::builder().set("log_statement = all").start();
    server.db().run(&format!("CREATE ROLE {ROLE} LOGIN"));
    add_database(&server, "photos", &["idgen.shard_id = 5"]);
    server
}

/// A database with the manual's tables, which the role owns.
pub fn add_database(server: &Server, name: &str, settings: &[&str]) -> Db {
    let mut db = server.create_database(name, settings);
    db.run(&format!("GRANT CREATE ON SCHEMA public TO {ROLE}"));
    server
        .connect(name, ROLE)
        .run(&read("examples/clients/schema.sql"));
    db
}

/// `host` is the folder of a server's socket, or of PgBouncer's.
fn client(program: &str, host: &str) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .current_dir(repository("examples/clients"));
    command.envs([
        ("PGHOST", host),
        ("PGDATABASE", "photos"),
        ("PGUSER", ROLE),
        ("PGPASSWORD", PASSWORD),
    ]);
    command
}

pub fn node(host: &str) -> Command {
    let mut command = client("node", host);
    // A version manager's node may be a script that looks under HOME.
    command
        .envs(std::env::var_os("HOME").map(|home| ("HOME", home)))
        .env("NODE_PATH", installed("node/node_modules"));
    command
}

/// The system's Python, or the one in `IDGEN_PYTHON`, for trying another SQLAlchemy.
pub fn python(host: &str) -> Command {
    let mut command = client(
        &std::env::var("IDGEN_PYTHON").unwrap_or("/usr/bin/python3".into()),
        host,
    );
    command.args(["-I", "-W", "error::DeprecationWarning:__main__"]);
    command
}
