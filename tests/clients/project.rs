//! A framework's example, copied to where its tools may write, and a server that has been prepared
//! for it as the manual says.

use std::path::PathBuf;
use std::process::Command;

use harness::{Db, Edition, PORTABLE_SCRIPT, Server, in_repository, output};

use crate::application::ROLE;
use crate::programs::read;

pub struct Project {
    pub server: Server,
    folder: PathBuf,
}

impl Project {
    /// The role may create databases, and owns `photos`, which has no tables and no shard.
    pub fn new(example: &str) -> Self {
        Self::on(example, &read("examples/clients/template.sql"))
    }

    /// The same on a server for which no superuser has done anything.
    pub fn without_the_extension(example: &str) -> Self {
        Self::on(example, "")
    }

    /// Either edition, in `public`, on shard 5.
    pub fn with(edition: Edition, example: &str) -> Self {
        let project = match edition {
            Edition::Native => Self::new(example),
            Edition::Portable => Self::without_the_extension(example),
        };
        if edition == Edition::Portable {
            project.db().run(&PORTABLE_SCRIPT);
        }
        project.db().run("SELECT idgen_set_shard(5)");
        project
    }

    fn on(example: &str, preparation: &str) -> Self {
        let mut server = Server::builder().init();
        server.start();
        server.psql("postgres", preparation);
        server
            .db()
            .run(&format!("CREATE ROLE {ROLE} LOGIN CREATEDB"));
        server
            .connect("postgres", ROLE)
            .run("CREATE DATABASE photos");

        let folder = PathBuf::from(server.host()).join("project");
        let original = in_repository("examples/clients").join(example);
        output(Command::new("cp").arg("-r").args([&original, &folder]));
        Self { server, folder }
    }

    /// Gives every database that has no shard of its own the shard 0.
    pub fn make_it_a_test_server(&self) {
        self.server
            .psql("postgres", &read("examples/clients/test-server.sql"));
        harness::wait_until("the reload", || {
            self.server
                .db()
                .text("SELECT current_setting('idgen.shard_id', true)")
                == "0"
        });
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    /// Replaces text that the file must have.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{file} has no {old}");
        std::fs::write(self.path(file), text.replace(old, new)).unwrap();
    }

    pub fn db(&self) -> Db {
        self.server.connect("photos", ROLE)
    }

    /// Asserts that the tools have left idgen as it was, with nothing for `idgen_check()` to find.
    #[track_caller]
    pub fn assert_healthy(&self) {
        self.server.connect("photos", "postgres").finds(&[]);
    }
}

/// Runs a command that must fail, and returns all that it printed.
#[track_caller]
pub fn failure(command: &mut Command) -> String {
    let result = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into_owned();
    assert!(
        !result.status.success(),
        "{command:?} succeeded:\n{printed}"
    );
    printed
}
