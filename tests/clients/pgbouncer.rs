//! A real PgBouncer with the manual's configuration, moved onto a private socket.

use std::path::Path;

use harness::{Db, Installation, Server};

use crate::application::{PASSWORD, ROLE};
use crate::programs::{Daemon, installed, read};

pub struct PgBouncer {
    host: String,
    _daemon: Daemon,
}

fn config(host: &str, database: &str, user: &str) -> postgres::Config {
    let mut config = postgres::Config::new();
    config
        .host_path(host)
        .dbname(database)
        .user(user)
        .password(PASSWORD);
    config
}

impl PgBouncer {
    /// Each database and role gets at most `pool_size` backends.
    pub fn start(server: &Server, pool_size: usize) -> Self {
        let host = format!("{}/pgbouncer", server.host());
        let folder = Path::new(&host);
        harness::output(Installation::as_server_user("mkdir").arg(folder));
        let manual = read("examples/clients/pgbouncer.ini");
        let (upstream, address) = ("/var/run/postgresql", "127.0.0.1");
        assert!(
            manual.contains(upstream) && manual.contains(address),
            "the addresses to replace have changed"
        );
        let settings = manual.replace(upstream, server.host()).replace(address, "")
            + &format!(
                "unix_socket_dir = {host}\nlisten_port = 5432\ndefault_pool_size = {pool_size}\n"
            );
        std::fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
        let users = [ROLE, "postgres"].map(|user| format!("\"{user}\" \"{PASSWORD}\"\n"));
        std::fs::write(folder.join("userlist.txt"), users.concat()).unwrap();

        let mut command = Installation::as_server_user(installed("programs/usr/sbin/pgbouncer"));
        command.arg("pgbouncer.ini").current_dir(folder);
        let is_ready = || Db::connect(&mut config(&host, "pgbouncer", "postgres")).is_ok();
        let daemon = Daemon::start(&mut command, folder.join("log"), is_ready);
        Self {
            host,
            _daemon: daemon,
        }
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Only [`Db::run`], [`Db::text`] and [`Db::holds`] are safe on it: the others prepare a statement in
    /// one transaction and run it in the next.
    pub fn connect(&self, database: &str, user: &str) -> Db {
        Db::connect(&mut config(&self.host, database, user)).unwrap()
    }

    pub fn console(&self) -> Db {
        self.connect("pgbouncer", "postgres")
    }
}
