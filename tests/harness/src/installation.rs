//! The private PostgreSQL installations that `scripts/dev/prepare` makes.

use std::ffi::OsStr;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Builder, output};

/// Who runs the servers when the tests run as root.
const NOBODY: u32 = 65_534;

fn is_root() -> bool {
    std::fs::metadata("/proc/self").unwrap().uid() == 0
}

fn variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set: run this through make, or scripts/dev/test"))
}

#[derive(Clone)]
pub struct Installation {
    pub major: u32,
    pub prefix: PathBuf,
}

impl Installation {
    /// The version under test.
    pub fn current() -> Self {
        Self::named(&Self::current_name())
    }

    pub(crate) fn current_name() -> String {
        variable("IDGEN_MAJOR")
    }

    /// `name` is a major version, `cassert` or `arm64`.
    pub fn named(name: &str) -> Self {
        let prefix = Self::home().join(name);
        assert!(
            prefix.join("bin/idgen.sources").exists(),
            "idgen is not installed: run scripts/dev/prepare {name}"
        );
        Self::at(prefix)
    }

    pub fn at(prefix: PathBuf) -> Self {
        let version = output(Command::new(prefix.join("bin/pg_config")).arg("--version"));
        let major = version["PostgreSQL ".len()..][..2].parse().unwrap();
        Self { major, prefix }
    }

    pub fn pg_config(&self, option: &str) -> String {
        output(Command::new(self.prefix.join("bin/pg_config")).arg(option))
            .trim_end()
            .into()
    }

    /// The folder of everything that the scripts have set up.
    pub fn home() -> PathBuf {
        variable("IDGEN_HOME").into()
    }

    /// One of PostgreSQL's programs, run as the servers' user.
    pub fn command(&self, program: &str) -> Command {
        Self::as_server_user(self.prefix.join("bin").join(program))
    }

    /// Any program, run as the servers' user, with none of the caller's PostgreSQL settings.
    pub fn as_server_user(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("TZ", "UTC")
            .env("PGUSER", "postgres")
            .current_dir("/");
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// An empty folder that the servers' user owns.
    pub fn scratch() -> TempDir {
        let folder = tempfile::Builder::new()
            .prefix("idgen-")
            .tempdir_in(std::env::var("IDGEN_SCRATCH").unwrap_or("/tmp".into()))
            .unwrap();
        if is_root() {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        std::fs::set_permissions(folder.path(), std::fs::Permissions::from_mode(0o700)).unwrap();
        folder
    }

    pub(crate) fn run_initdb(&self, data: &Path) {
        let options = "-U postgres -A trust -E UTF8 --no-locale --no-sync --data-checksums";
        output(self.command("initdb").args(options.split(' ')).arg(data));
    }

    /// Makes a data directory, as a copy of one that `initdb` made once.
    pub(crate) fn init(&self, data: &Path) {
        let template = self.prefix.with_extension("template");
        copy_template(&template, data, |fresh| self.run_initdb(fresh));
    }

    /// The same, with idgen in the database `postgres`. `scripts/dev/prepare` removes this template
    /// when it installs.
    pub(crate) fn init_with_idgen(&self, data: &Path) {
        let template = self.prefix.with_extension("idgen-template");
        copy_template(&template, data, |fresh| {
            let mut server = Builder::of(self.clone()).init();
            server.start();
            server.db().run("CREATE EXTENSION idgen");
            server.stop();
            std::fs::rename(server.data(), fresh).unwrap();
        });
    }
}

/// Copies a data directory, which `make` writes if no test has yet.
fn copy_template(template: &Path, data: &Path, make: impl FnOnce(&Path)) {
    let copy = |from: &Path, to: &Path| {
        output(
            Command::new("cp")
                .args(["-a", "--sparse=always"])
                .args([from, to]),
        )
    };
    // A lock on a file, since several test programs run side by side.
    let lock = std::fs::File::create(template.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !template.exists() {
        let scratch = Installation::scratch();
        let (fresh, draft) = (
            scratch.path().join("data"),
            template.with_added_extension("draft"),
        );
        make(&fresh);
        _ = std::fs::remove_dir_all(&draft);
        copy(&fresh, &draft);
        std::fs::rename(draft, template).unwrap();
    }
    drop(lock);
    copy(template, data);
}
