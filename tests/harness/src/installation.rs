//! The private PostgreSQL installations that `scripts/prepare` makes.

use std::ffi::OsStr;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::output;

/// Who runs the servers when the tests run as root.
const NOBODY: u32 = 65_534;

fn is_root() -> bool {
    std::fs::metadata("/proc/self").unwrap().uid() == 0
}

fn variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set: run this through make, or scripts/test"))
}

#[derive(Clone)]
pub struct Installation {
    pub major: u32,
    pub prefix: PathBuf,
}

impl Installation {
    /// The version under test.
    pub fn current() -> Self {
        Self::named(&variable("IDGEN_MAJOR"))
    }

    /// `name` is a major version, or `cassert`.
    pub fn named(name: &str) -> Self {
        let prefix = Self::home().join(name);
        assert!(
            prefix.join("bin/idgen.sources").exists(),
            "idgen is not installed: run scripts/prepare {name}"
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
            .tempdir_in("/tmp")
            .unwrap();
        if is_root() {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        std::fs::set_permissions(folder.path(), std::fs::Permissions::from_mode(0o700)).unwrap();
        folder
    }

    /// Makes a data directory, as a copy of one that `initdb` made once.
    pub(crate) fn init(&self, data: &Path) {
        static MAKING: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let template = self.prefix.with_extension("template");
        let copy = |from: &Path, to: &Path| output(Command::new("cp").arg("-a").args([from, to]));
        let making = MAKING.lock().unwrap();
        if !template.exists() {
            let scratch = Self::scratch();
            let (fresh, draft) = (
                scratch.path().join("data"),
                template.with_added_extension(std::process::id().to_string()),
            );
            let options = [
                "-U",
                "postgres",
                "-A",
                "trust",
                "-E",
                "UTF8",
                "--no-locale",
                "--no-sync",
                "--data-checksums",
            ];
            output(self.command("initdb").args(options).arg(&fresh));
            copy(&fresh, &draft);
            std::fs::rename(draft, &template).ok();
        }
        drop(making);
        copy(&template, data);
    }
}
