//! Real PostgreSQL servers for tests and benchmarks. Each lives in a temporary folder, listens on a
//! Unix socket there, and stops when it is dropped. Whatever goes wrong here panics.

mod cases;
mod client;
mod edition;
mod findings;
mod installation;
mod proxy;
mod release;
mod server;
mod two_addresses;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use cases::assert_passes_the_cases;
pub use client::Db;
pub use edition::{Edition, PORTABLE_SCRIPT};
pub use installation::Installation;
pub use proxy::{Mode, Proxy};
pub use release::Release;
pub use server::{Builder, Server};
pub use two_addresses::TwoAddresses;

pub fn in_repository(path: &str) -> PathBuf {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    tests.parent().unwrap().join(path)
}

pub fn sleep_ms(ms: u64) {
    std::thread::sleep(Duration::from_millis(ms));
}

/// Waits until `probe` gives a value. The limit is only there to end a test that has failed.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "gave up waiting for {what}"
        );
        sleep_ms(20);
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut probe: impl FnMut() -> bool) {
    wait_for(what, || probe().then_some(()));
}

#[track_caller]
pub fn assert_distinct(mut ids: Vec<i64>) {
    assert!(!ids.is_empty(), "no IDs were gathered");
    ids.sort_unstable();
    if let Some(pair) = ids.windows(2).find(|pair| pair[0] == pair[1]) {
        panic!("{} was issued twice", pair[0]);
    }
}

/// `signal` is a name as `kill` takes it. Says whether all the processes were there.
pub fn signal(signal: &str, pids: &[i32]) -> bool {
    let mut kill = std::process::Command::new("sh");
    kill.args(["-c", "kill -s \"$0\" \"$@\"", signal])
        .args(pids.iter().map(i32::to_string));
    kill.output().unwrap().status.success()
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn output(command: &mut std::process::Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{command:?} failed:\n{stdout}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    stdout
}
