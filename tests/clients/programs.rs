//! Where the unpacked programs are, and a way to keep one running.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command};

use harness::{Installation, in_repository, wait_until};

pub fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// Something that `scripts/dev/test-clients` has set up.
pub fn installed(path: &str) -> PathBuf {
    let path = Installation::home().join("clients").join(path);
    assert!(
        path.exists(),
        "{} is missing: run scripts/dev/test-clients",
        path.display()
    );
    path
}

/// A program that runs until it is dropped.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn start(command: &mut Command, log: PathBuf, mut is_ready: impl FnMut() -> bool) -> Self {
        let file = File::create(&log).unwrap();
        let child = command
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .unwrap();
        let mut daemon = Self { child, log };
        wait_until("the program to listen", || {
            assert!(
                daemon.child.try_wait().unwrap().is_none(),
                "{command:?} has ended"
            );
            is_ready()
        });
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            eprintln!(
                "--- {}\n{}",
                self.log.display(),
                std::fs::read_to_string(&self.log).unwrap_or_default()
            );
        }
    }
}
