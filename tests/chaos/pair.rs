//! A primary and its synchronous standby, behind addresses that outlast both.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use harness::{Builder, Server, wait_until};

/// Clock steps would trip the replication timeouts, which are not what is under test.
const SETTINGS: &str = "
    wal_sender_timeout = 0
    wal_receiver_timeout = 0
    wal_keep_size = 128MB
    log_line_prefix = '%m %b %e '
    log_min_error_statement = panic
    log_error_verbosity = terse
    idgen.lease_duration = 3s
    idgen.coordinator_timeout = 1s
";

fn builder(clock_ms: i64) -> Builder {
    Server::builder().clock(&offset(clock_ms))
}

fn offset(ms: i64) -> String {
    format!("{:+.3}s", ms as f64 / 1000.0)
}

pub struct Pair {
    pub name: &'static str,
    pub primary: Server,
    pub standby: Server,
    /// How far the primary's clock is off.
    pub clock_ms: i64,
    /// How many of the primary's backends were killed on purpose.
    pub kills: usize,
    links: PathBuf,
    promotions: usize,
}

impl Pair {
    /// `links` is a folder for its addresses. `set_up` runs before there is a standby to wait for.
    pub fn start(name: &'static str, links: &Path, set_up: impl FnOnce(&Server)) -> Self {
        let primary = builder(0).set(SETTINGS).start();
        set_up(&primary);
        // Never lifted, not even after a promotion, so no ID is ever issued without a standby.
        primary.configure("synchronous_standby_names", "walreceiver");
        let standby = standby_of(&primary);
        let pair = Self {
            name,
            primary,
            standby,
            clock_ms: 0,
            kills: 0,
            links: links.into(),
            promotions: 0,
        };
        pair.link("primary", &pair.primary);
        pair.link("0", &pair.primary);
        pair.link("1", &pair.standby);
        pair
    }

    fn address(&self, which: &str) -> String {
        self.links
            .join(format!("{}-{which}", self.name))
            .to_str()
            .unwrap()
            .into()
    }

    /// Where clients find whichever server is the primary.
    pub fn host(&self) -> String {
        self.address("primary")
    }

    /// Both servers, for libpq to choose from. A promotion does not change their order.
    pub fn hosts(&self) -> String {
        format!("{},{}", self.address("0"), self.address("1"))
    }

    fn link(&self, which: &str, server: &Server) {
        let draft = self.address("draft");
        symlink(server.host(), &draft).unwrap();
        std::fs::rename(draft, self.address(which)).unwrap();
    }

    pub fn set_clock(&mut self, ms: i64) {
        self.clock_ms = ms;
        self.primary.set_clock(&offset(ms));
    }

    /// Promotes the standby with its clock off by `clock_ms`, and gives it a standby of its own.
    /// Only then does the old primary go, if it is still running.
    pub fn promote(&mut self, clock_ms: i64) {
        std::mem::swap(&mut self.primary, &mut self.standby);
        // A fault closes the clients' database for a while, and the standby may have replayed only that.
        let mut db = self.primary.connect("template1", "postgres");
        db.run("SELECT pg_promote(false)");
        wait_until("the promotion", || {
            !db.one::<bool>("SELECT pg_is_in_recovery()")
        });
        self.set_clock(clock_ms);
        self.link("primary", &self.primary);
        let old = std::mem::replace(&mut self.standby, standby_of(&self.primary));
        check_log(&old, std::mem::take(&mut self.kills));
        self.link(&(self.promotions % 2).to_string(), &self.standby);
        self.promotions += 1;
    }

    pub fn check_logs(&self) {
        check_log(&self.primary, self.kills);
        check_log(&self.standby, 0);
    }
}

fn standby_of(primary: &Server) -> Server {
    let standby = builder(0).copy_of(primary, &["-R"]);
    let mut db = primary.db();
    wait_until("the standby to be synchronous", || {
        db.one("SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')")
    });
    standby
}

/// Looks for what no client can tell from a planned fault, or sees at all: a process that crashed,
/// and an internal error in the worker or in a call that the worker made.
fn check_log(server: &Server, kills: usize) {
    const KILLED: &str = "was terminated by signal 9";
    let log = server.log();
    let is_bad = |line: &&str| {
        [
            "PANIC:",
            "TRAP:",
            "panicked at",
            "client backend XX000",
            "idgen worker XX000",
        ]
        .iter()
        .any(|it| line.contains(it))
            || line.contains("was terminated by signal") && !line.contains(KILLED)
    };
    let lines: Vec<&str> = log.lines().collect();
    if let Some(at) = lines.iter().position(is_bad) {
        let around = &lines[at.saturating_sub(40)..lines.len().min(at + 3)];
        panic!("in the log of {}:\n{}", server.host(), around.join("\n"));
    }
    let restarts = log
        .matches("all server processes terminated; reinitializing")
        .count();
    assert!(
        restarts <= kills,
        "{} crashed {restarts} times, and only {kills} were planned",
        server.host()
    );
}
