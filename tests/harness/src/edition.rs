//! Either edition of idgen, in a database that an ordinary role owns.

use std::process::Command;
use std::sync::LazyLock;

use crate::{Builder, Db, Server, in_repository, output};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edition {
    Native,
    Portable,
}

/// What `make portable` writes to `dist/idgen-portable.sql`.
pub static PORTABLE_SCRIPT: LazyLock<String> =
    LazyLock::new(|| output(Command::new(in_repository("scripts/join-sql")).arg("portable")));

impl Edition {
    pub const BOTH: [Self; 2] = [Self::Native, Self::Portable];

    /// A running server whose database `postgres` has this edition and shard 5.
    pub fn start(self, builder: Builder) -> Server {
        let server = builder.start_empty();
        self.install(&server, "postgres");
        server.owner().run("SELECT idgen_set_shard(5)");
        server
    }

    /// Into a database of the role `owner`, who may then advance and rewind, and sees the findings.
    pub fn install(self, server: &Server, database: &str) {
        match self {
            Self::Native => server.connect(database, "postgres").run(
                "CREATE EXTENSION idgen;
                 GRANT EXECUTE ON FUNCTION snowflake_advance(bigint), snowflake_advance_as, snowflake_rewind(), idgen_catch_up(boolean),
                     snowflake_next(bigint), snowflake_next_as(text, bigint) TO owner;
                 GRANT pg_monitor TO owner; GRANT SET ON PARAMETER idgen.max_clock_lead TO owner",
            ),
            Self::Portable => server.connect(database, "owner").run(&PORTABLE_SCRIPT),
        };
    }
}

impl Builder {
    /// A running server with no idgen, and the ordinary roles `app` and `owner`, who owns `postgres`.
    pub fn start_empty(self) -> Server {
        let mut server = self.init();
        server.start();
        server.db().run(
            "CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN; ALTER DATABASE postgres OWNER TO owner",
        );
        server
    }
}

impl Server {
    #[track_caller]
    pub fn owner(&self) -> Db {
        self.connect("postgres", "owner")
    }
}
