//! A server as Supabase sets one up, and a folder in which tools can work on it.

use std::path::PathBuf;
use std::process::Command;

use harness::{Db, PORTABLE_SCRIPT, Server, assert_passes_the_cases};

use crate::application::node;
use crate::programs::{installed, read};

/// `postgres` owns the database and is no superuser. The API's roles get all that it makes in `public`.
const ROLES: &str = "
    ALTER ROLE postgres RENAME TO supabase_admin; CREATE ROLE postgres LOGIN CREATEDB;
    ALTER DATABASE postgres OWNER TO postgres;
    CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE service_role BYPASSRLS;
    CREATE ROLE authenticator LOGIN NOINHERIT IN ROLE anon, authenticated, service_role;
    ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA public
        GRANT ALL ON FUNCTIONS TO anon, authenticated, service_role;
    ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA public
        GRANT ALL ON TABLES TO anon, authenticated, service_role;
    ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA public
        GRANT ALL ON SEQUENCES TO anon, authenticated, service_role";

pub struct Hosted {
    pub server: Server,
    folder: PathBuf,
}

impl Hosted {
    pub fn start() -> Self {
        let mut server = Server::builder().init();
        server.start();
        server.db().run("CREATE ROLE admin LOGIN SUPERUSER");
        server.connect("postgres", "admin").run(ROLES);
        let folder = PathBuf::from(server.host()).join("project");
        let hosted = Self { server, folder };
        hosted.write("idgen-portable.sql", &PORTABLE_SCRIPT);
        hosted.write("idgen-uninstall.sql", &read("dist/idgen-uninstall.sql"));
        std::os::unix::fs::symlink(
            installed("tools/node_modules"),
            hosted.folder.join("node_modules"),
        )
        .unwrap();
        hosted
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.folder.join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// Has a command work in the folder, as the database's owner, and report to nobody.
    pub fn prepare(&self, mut command: Command) -> Command {
        command.current_dir(&self.folder).envs([
            ("PGUSER", "postgres"),
            ("PGDATABASE", "postgres"),
            ("DO_NOT_TRACK", "1"),
            ("CHECKPOINT_DISABLE", "1"),
            ("SUPABASE_NO_UPDATE_NOTIFIER", "1"),
        ]);
        command
    }

    pub fn node(&self) -> Command {
        self.prepare(node(self.server.host()))
    }

    /// One of the programs in `tools/package.json`.
    pub fn tool(&self, name: &str) -> Command {
        let mut command = self.node();
        command.arg(format!("node_modules/.bin/{name}"));
        command
    }

    pub fn as_anon(&self) -> Db {
        let mut db = self.server.connect("postgres", "authenticator");
        db.run("SET ROLE anon");
        db
    }

    /// It passes the cases, and the API's roles can neither stop it nor change its number.
    #[track_caller]
    pub fn assert_works_in(&self, schema: &str) {
        let mut db = self.server.db();
        db.run(&format!(
            "SET search_path = {schema}; SELECT idgen_set_shard(5)"
        ));
        assert_passes_the_cases(&mut db);
        for call in [
            "snowflake_advance(9e18::bigint)",
            "_idgen_store_shard(6)",
            "snowflake_next(6)",
        ] {
            self.as_anon()
                .fails(&format!("SELECT {schema}.{call}"), "42501");
        }
    }
}
