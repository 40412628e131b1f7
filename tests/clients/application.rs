//! The manual's application: its database, and its programs run as an ordinary role.

use std::ffi::OsStr;
use std::process::Command;

use harness::{Db, Server, in_repository};

use crate::programs::{installed, read};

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
pub fn client(program: impl AsRef<OsStr>, host: &str) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .current_dir(in_repository("examples/clients"));
    command.envs([
        ("PGHOST", host),
        ("PGDATABASE", "photos"),
        ("PGUSER", ROLE),
        ("PGPASSWORD", PASSWORD),
        ("PYTHONDONTWRITEBYTECODE", "1"),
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

/// With the packages of `requirements.txt`.
pub fn python(host: &str) -> Command {
    client(installed("python/bin/python"), host)
}

/// With the distribution's SQLAlchemy, which is older.
pub fn system_python(host: &str) -> Command {
    let mut command = client("/usr/bin/python3", host);
    command.arg("-s");
    command
}

/// Checks what an example's `insert` program printed: the ID and the text of one photo and 300
/// more, and then the same of tags, exactly as they are stored, and all made just now on shard 5.
#[track_caller]
pub fn assert_read_back(printed: &str, db: &mut Db, [photos, tags]: [&str; 2]) {
    let mut stored = Vec::new();
    for table in [photos, tags] {
        let layout = db.text(&format!(
            "SELECT coalesce(substring(pg_get_expr(adbin, adrelid), 'js53'), 'idgen')
             FROM pg_attrdef WHERE adrelid = '{table}'::regclass"
        ));
        db.holds(&format!(
            "count(*) = 301 FROM {table} WHERE shard_id_of(id, '{layout}') = 5
             AND timestamp_of(id, '{layout}') BETWEEN now() - interval '1 hour' AND now() + interval '1 hour'"
        ));
        stored.push(db.text(&format!("SELECT * FROM {table} ORDER BY id")));
    }
    assert_eq!(printed.trim_end(), stored.join("\n"));
}
