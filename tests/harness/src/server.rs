//! One server, and the things that can happen to it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use tempfile::TempDir;

use crate::{Db, Installation, Release, output, signal, wait_for, wait_until};

/// With the WAL writer this slow, no lucky flush can hide a missing one.
const SETTINGS: &str = "
    listen_addresses = ''
    shared_buffers = 32MB
    wal_writer_delay = 10s
    bgwriter_lru_maxpages = 0
    wal_retrieve_retry_interval = 50ms
    recovery_init_sync_method = syncfs
    timezone = UTC
    jit = off
";

const DEFAULT_PORT: u16 = 5432;

pub struct Builder {
    installation: Installation,
    release: Option<Release>,
    settings: String,
    clock: Option<String>,
    port: u16,
    has_own_identifier: bool,
}

impl Builder {
    pub(crate) fn of(installation: Installation) -> Self {
        Self {
            installation,
            release: None,
            settings: SETTINGS.into(),
            clock: None,
            port: DEFAULT_PORT,
            has_own_identifier: false,
        }
    }

    pub fn major(self, major: u32) -> Self {
        Self {
            installation: Installation::named(&major.to_string()),
            ..self
        }
    }

    /// Runs an earlier release's library, until [`Server::install_this_release`].
    pub fn release(self, release: &Release) -> Self {
        Self {
            release: Some(release.clone()),
            ..self
        }
    }

    /// Lines for `postgresql.conf`.
    pub fn set(self, lines: &str) -> Self {
        Self {
            settings: format!("{}{lines}\n", self.settings),
            ..self
        }
    }

    /// Runs the server under libfaketime, starting as in [`Server::set_clock`]. Slows the clock down.
    pub fn clock(self, time: &str) -> Self {
        Self {
            clock: Some(time.into()),
            ..self
        }
    }

    /// Also listens on a free port of 127.0.0.1, for a driver that cannot use a Unix socket. Any
    /// user of the machine can reach that, so it takes a password.
    pub fn on_loopback(self) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        Self { port, ..self }.set(&format!("listen_addresses = '127.0.0.1'\nport = {port}"))
    }

    /// Has [`Self::start`] run `initdb`. Otherwise all servers have their template's system identifier.
    pub fn with_own_identifier(self) -> Self {
        Self {
            has_own_identifier: true,
            ..self
        }
    }

    fn with_data(self, make: impl FnOnce(&Installation, &Path)) -> Server {
        let server = Server {
            installation: self.installation,
            release: self.release,
            folder: Installation::scratch(),
            postmaster: None,
            port: self.port,
        };
        make(&server.installation, &server.data());
        server.append("postgresql.conf", &self.settings);
        if server.port != DEFAULT_PORT {
            let rules = "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n";
            std::fs::write(server.data().join("pg_hba.conf"), rules).unwrap();
        }
        self.clock.inspect(|time| server.write_clock(time));
        server
    }

    /// An empty server that has not been started.
    pub fn init(self) -> Server {
        self.with_data(Installation::init)
    }

    /// A running server with idgen in its database `postgres`.
    pub fn start(self) -> Server {
        if self.has_own_identifier || self.release.is_some() {
            let mut server = self.with_data(Installation::run_initdb);
            server.start();
            server.db().run("CREATE EXTENSION idgen");
            return server;
        }
        let mut server = self.with_data(Installation::init_with_idgen);
        server.start();
        server
    }

    /// A running base backup of `original`; with `options` of `["-R"]`, a standby.
    pub fn copy_of(self, original: &Server, options: &[&str]) -> Server {
        let mut server = self.with_data(|_, data| {
            output(
                original
                    .command("pg_basebackup")
                    .args(["--checkpoint=fast", "--no-sync"])
                    .args(options)
                    .arg("-D")
                    .arg(data),
            );
        });
        server.start();
        server
    }

    /// A standby that `primary` waits for from now on.
    pub fn synchronous_standby_of(self, primary: &Server) -> Server {
        let standby = self.copy_of(primary, &["-R"]);
        primary.configure("synchronous_standby_names", "*");
        wait_until("the standby to be synchronous", || {
            primary
                .db()
                .text("SELECT sync_state FROM pg_stat_replication")
                == "sync"
        });
        standby
    }
}

pub struct Server {
    pub installation: Installation,
    release: Option<Release>,
    pub port: u16,
    folder: TempDir,
    postmaster: Option<Child>,
}

/// Takes and returns a time as [`Server::set_clock`] does.
fn two_seconds_before(time: &str) -> String {
    if let Ok(instant) = time.parse::<jiff::civil::DateTime>() {
        let earlier = instant - jiff::SignedDuration::from_secs(2);
        return earlier.strftime("%F %T").to_string();
    }
    let (number, unit) = time.split_at(time.find(char::is_alphabetic).unwrap_or(time.len()));
    let unit_seconds = match unit {
        "y" => 365.0 * 86400.0,
        "d" => 86400.0,
        "h" => 3600.0,
        "m" => 60.0,
        _ => 1.0,
    };
    format!("{:+}", number.parse::<f64>().unwrap() * unit_seconds - 2.0)
}

impl Server {
    pub fn builder() -> Builder {
        Builder::of(Installation::current())
    }

    /// A running server with idgen, and `idgen.shard_id` set.
    pub fn shard(shard: u32) -> Self {
        Self::builder()
            .set(&format!("idgen.shard_id = {shard}"))
            .start()
    }

    /// The folder of its socket.
    pub fn host(&self) -> &str {
        self.folder.path().to_str().unwrap()
    }

    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.folder.path().join("log")).unwrap_or_default())
            .into_owned()
    }

    /// Adds lines to a file in the data directory.
    pub fn append(&self, file: &str, lines: &str) {
        writeln!(
            std::fs::File::options()
                .append(true)
                .open(self.data().join(file))
                .unwrap(),
            "{lines}"
        )
        .unwrap();
    }

    /// One of PostgreSQL's programs, aimed at this server.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.installation.command(program);
        command.env("PGHOST", self.host()).current_dir(self.host());
        command.env("PGPORT", self.port.to_string());
        command
    }

    pub fn config(&self) -> postgres::Config {
        let mut config = postgres::Config::new();
        config
            .host_path(self.host())
            .port(self.port)
            .user("postgres")
            .dbname("postgres");
        config
    }

    /// A new connection to `postgres`, as the superuser.
    #[track_caller]
    pub fn db(&self) -> Db {
        self.connect("postgres", "postgres")
    }

    #[track_caller]
    pub fn connect(&self, database: &str, user: &str) -> Db {
        Db::connect(self.config().dbname(database).user(user)).unwrap()
    }

    /// Makes a database with idgen and some `name = value` settings, and connects to it.
    pub fn create_database(&self, name: &str, settings: &[&str]) -> Db {
        let mut db = self.db();
        db.run(&format!("CREATE DATABASE {name} TEMPLATE template0"));
        for setting in settings {
            db.run(&format!("ALTER DATABASE {name} SET {setting}"));
        }
        let mut db = self.connect(name, "postgres");
        db.run("CREATE EXTENSION idgen");
        db
    }

    /// ALTER SYSTEM, and a reload that new connections are sure to see.
    pub fn configure(&self, name: &str, value: &str) {
        self.db()
            .run("LOAD 'idgen'")
            .run(&format!("ALTER SYSTEM SET {name} = '{value}'"))
            .run("SELECT pg_reload_conf()");
        wait_until("the reload", || {
            self.db().text(&format!("SHOW {name}")) == value
        });
    }

    /// Runs a script through `psql`, which must not meet an error, and returns what it printed.
    #[track_caller]
    pub fn psql(&self, database: &str, script: &str) -> String {
        let file = self.folder.path().join("script.sql");
        std::fs::write(&file, script).unwrap();
        output(
            self.command("psql")
                .args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-d", database, "-f"])
                .arg(file),
        )
    }

    #[track_caller]
    pub fn dump(&self, database: &str, options: &[&str]) -> String {
        output(self.command("pg_dump").args(options).arg(database))
    }

    fn clock_file(&self) -> PathBuf {
        self.folder.path().join("clock")
    }

    fn write_clock(&self, time: &str) {
        let draft = self.clock_file().with_extension("new");
        std::fs::write(&draft, time).unwrap();
        std::fs::rename(draft, self.clock_file()).unwrap();
    }

    /// Steps the wall clock, also of a running server: `+0`, `-60s`, `+1y`, or a time to stand still at.
    pub fn set_clock(&self, time: &str) {
        assert!(
            self.clock_file().exists(),
            "this server was built without a clock"
        );
        self.write_clock(time);
    }

    fn names(&self) -> PathBuf {
        self.folder.path().join("names")
    }

    /// From its next start, the server's look-ups of names in `.test` hang until [`Self::resolve`].
    pub fn take_over_names(&self) {
        output(Installation::as_server_user("mkdir").arg(self.names()));
    }

    /// Gives a name its addresses, as the last numbers of 127.0.0.x with spaces between.
    pub fn resolve(&self, name: &str, addresses: &str) {
        let draft = self.names().join("draft");
        std::fs::write(&draft, addresses).unwrap();
        std::fs::rename(draft, self.names().join(name)).unwrap();
    }

    pub fn has_looked_up(&self, name: &str) -> bool {
        self.names().join(format!("{name}.asked")).exists()
    }

    /// In its first second, a server dates its IDs ahead of the clock, and a clock that stands still
    /// would keep it there. So one with a clock of the test's starts two seconds in its past.
    pub fn start(&mut self) {
        let Ok(time) = std::fs::read_to_string(self.clock_file()) else {
            return self.start_now();
        };
        self.write_clock(&two_seconds_before(&time));
        self.start_now();
        // Its WAL writer tells idgen when it started.
        let has_started = "SELECT WHERE pg_is_in_recovery()
            OR EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'walwriter')";
        wait_until("the WAL writer", || {
            self.db()
                .client
                .execute(has_started, &[])
                .is_ok_and(|rows| rows == 1)
        });
        self.write_clock(&time);
    }

    /// Starts the server at the time that its clock shows.
    pub fn start_now(&mut self) {
        let log = std::fs::File::options()
            .create(true)
            .append(true)
            .open(self.folder.path().join("log"))
            .unwrap();
        let mut postgres = self.command("postgres");
        postgres
            .arg("-D")
            .arg(self.data())
            .args(["-k", self.host()])
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        if let Some(release) = &self.release {
            postgres.args(
                release
                    .settings(&self.installation)
                    .map(|it| format!("--{it}")),
            );
        }
        postgres.env("RUST_BACKTRACE", "1");
        if self.names().exists() {
            postgres
                .env("LD_PRELOAD", Installation::home().join("test_names.so"))
                .env("IDGEN_TEST_NAMES", self.names());
        } else if self.clock_file().exists() {
            let library = format!(
                "/usr/lib/{}-linux-gnu/faketime/libfaketime.so.1",
                std::env::consts::ARCH
            );
            assert!(Path::new(&library).exists(), "{library} is missing");
            let preload = format!(
                "{} {library}",
                Installation::home().join("before_faketime.so").display()
            );
            postgres
                .env("LD_PRELOAD", preload)
                .env("FAKETIME_TIMESTAMP_FILE", self.clock_file());
            postgres
                .env("FAKETIME_NO_CACHE", "1")
                .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
                .env("FAKETIME_DISABLE_SHM", "1");
        }
        let mut postmaster = postgres.spawn().unwrap();
        wait_until("the server to start", || {
            postmaster.try_wait().unwrap().is_some() || Db::connect(&mut self.config()).is_ok()
        });
        assert!(
            postmaster.try_wait().unwrap().is_none(),
            "the server did not start:\n{}",
            self.log()
        );
        self.postmaster = Some(postmaster);
    }

    /// The postmaster, and then its children.
    pub fn pids(&self) -> Vec<i32> {
        let pid = self
            .postmaster
            .as_ref()
            .expect("the server is running")
            .id() as i32;
        let is_child = |child: &i32| {
            let status =
                std::fs::read_to_string(format!("/proc/{child}/status")).unwrap_or_default();
            status.contains(&format!("\nPPid:\t{pid}\n"))
        };
        let all = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        [pid].into_iter().chain(all.filter(is_child)).collect()
    }

    /// Sends the postmaster a signal, and waits for it to end.
    pub fn stop_with(&mut self, name: &str) {
        let mut postmaster = self.postmaster.take().expect("the server is running");
        signal(name, &[postmaster.id() as i32]);
        wait_for("the server to stop", || postmaster.try_wait().unwrap());
    }

    /// A fast, clean shutdown.
    pub fn stop(&mut self) {
        self.stop_with("INT");
    }

    /// Ends every process at once, with no checkpoint and no flush. WAL in memory is lost.
    pub fn crash(&mut self) {
        self.stop_with("QUIT");
    }

    pub fn restart(&mut self) {
        self.stop();
        self.start();
    }

    /// Restarts the server with the checkout's library and scripts. It updates no database.
    pub fn install_this_release(&mut self) {
        if self.postmaster.is_some() {
            self.stop();
        }
        self.release = None;
        self.start();
    }

    /// Returns the command that moves the data of `old` into this server. Both must be stopped.
    pub fn pg_upgrade_from(&self, old: &Self) -> Command {
        let mut command = self.command("pg_upgrade");
        command.arg("-b").arg(old.installation.prefix.join("bin"));
        command.arg("-d").arg(old.data()).arg("-D").arg(self.data());
        command.args(["--no-sync", "--link"]);
        command
    }

    /// Asserts that a connection which has used idgen runs the earlier release's library.
    #[track_caller]
    pub fn assert_runs_its_release(&self, db: &mut Db) {
        let mapped = std::fs::read_to_string(format!("/proc/{}/maps", db.pid())).unwrap();
        let files = self.release.as_ref().unwrap().files();
        assert!(mapped.contains(files.to_str().unwrap()));
    }

    /// Kills one backend, and waits until the server has recovered from that.
    pub fn kill_a_backend(&self) {
        let (mut victim, mut witness) = (self.db(), self.db());
        signal("KILL", &[victim.pid()]);
        wait_until("the other backends to end", || {
            witness.try_id("1::bigint").is_err()
        });
        wait_until("the recovery", || Db::connect(&mut self.config()).is_ok());
    }

    /// Stops every process where it is, until [`Self::thaw`].
    pub fn freeze(&self) {
        signal("STOP", &self.pids()[..1]);
        signal("STOP", &self.pids());
    }

    pub fn thaw(&self) {
        signal("CONT", &self.pids());
    }

    /// Makes a standby a primary that waits for no standby of its own.
    pub fn promote(&self) {
        self.configure("synchronous_standby_names", "");
        self.db().run("SELECT pg_promote(false)");
        wait_until("the promotion", || {
            !self.db().one::<bool>("SELECT pg_is_in_recovery()")
        });
    }

    /// Waits until a backend waits for this, by its `wait_event` or `wait_event_type`.
    pub fn wait_for_waiter(&self, event: &str) -> i32 {
        let sql = format!(
            "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND '{event}' IN (wait_event, wait_event_type)"
        );
        let mut db = self.db();
        wait_for(&format!("a backend waiting for {event}"), || {
            db.all(&sql).pop()
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.postmaster.is_some() {
            self.thaw();
            self.crash();
        }
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!(
                "--- the end of the log of {}\n{}",
                self.host(),
                lines[lines.len().saturating_sub(25)..].join("\n")
            );
        }
    }
}
