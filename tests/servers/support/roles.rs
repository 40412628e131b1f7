//! Connections of ordinary roles.

use harness::{Db, Server};

/// Connects as a role that has `CREATE` on one schema, and nothing else.
pub fn tenant(server: &Server) -> Db {
    server
        .db()
        .run("CREATE ROLE tenant LOGIN; CREATE SCHEMA AUTHORIZATION tenant");
    server.connect("postgres", "tenant")
}

/// Connects with command-line options, such as `-c name=value`.
pub fn with_options(server: &Server, user: &str, options: &str) -> Db {
    Db::connect(server.config().user(user).options(options)).unwrap()
}
