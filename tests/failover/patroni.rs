//! Two servers under Patroni in synchronous mode, with an etcd of their own, all on loopback.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use harness::{Db, Installation, output, signal, wait_for, wait_until};
use postgres::config::TargetSessionAttrs;

const LOOPBACK: &str = "127.0.0.1";

struct Member {
    name: &'static str,
    port: u16,
    patroni: Child,
}

pub struct Cluster {
    /// Removed when it is dropped.
    folder: Box<dyn AsRef<Path>>,
    password: String,
    etcd: Child,
    members: Vec<Member>,
}

fn program(name: &str) -> Command {
    Installation::as_server_user(Installation::home().join("failover").join(name))
}

fn spawn(command: &mut Command, log: PathBuf) -> Child {
    let log = File::create(log).unwrap();
    command.stdout(log.try_clone().unwrap()).stderr(log);
    command.spawn().unwrap()
}

/// Below the range that the system gives to outgoing connections, one of which could otherwise take
/// a port while its server is down.
fn free_ports<const N: usize>() -> [u16; N] {
    let bind = || TcpListener::bind((LOOPBACK, rand::random_range(10_000..30_000))).ok();
    let listeners = [(); N].map(|()| wait_for("a free port", bind));
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

impl Cluster {
    pub fn start() -> Self {
        let folder = Installation::scratch();
        let [client_port, peer_port, port_a, api_a, port_b, api_b] = free_ports();
        let [client, peer] = [client_port, peer_port].map(|it| format!("http://{LOOPBACK}:{it}"));
        let etcd = spawn(
            program("etcd")
                .arg("--data-dir")
                .arg(folder.path().join("etcd"))
                .args([
                    "--name",
                    "only",
                    "--initial-cluster",
                    &format!("only={peer}"),
                ])
                .args([
                    "--listen-client-urls",
                    &client,
                    "--advertise-client-urls",
                    &client,
                ])
                .args([
                    "--listen-peer-urls",
                    &peer,
                    "--initial-advertise-peer-urls",
                    &peer,
                ])
                .arg("--unsafe-no-fsync"),
            folder.path().join("etcd.log"),
        );
        let mut cluster = Self {
            folder: Box::new(folder),
            password: format!("p{:x}", rand::random::<u128>()),
            etcd,
            members: Vec::new(),
        };
        wait_until("etcd", || {
            std::net::TcpStream::connect((LOOPBACK, client_port)).is_ok()
        });
        cluster.add_member("a", port_a, api_a, client_port);
        cluster.primary();
        cluster.add_member("b", port_b, api_b, client_port);
        cluster.wait_for_synchronous_standby();
        cluster
    }

    fn path(&self, name: &str) -> PathBuf {
        (*self.folder).as_ref().join(name)
    }

    /// `ttl` and `loop_wait` are the least that Patroni allows.
    fn add_member(&mut self, name: &'static str, port: u16, api_port: u16, etcd_port: u16) {
        let login = |user: &str| serde_json::json!({"username": user, "password": self.password});
        let (address, api) = (
            format!("{LOOPBACK}:{port}"),
            format!("{LOOPBACK}:{api_port}"),
        );
        let settings = serde_json::json!({
            "scope": "idgen",
            "name": name,
            "restapi": {"listen": api, "connect_address": api},
            "etcd3": {"host": format!("{LOOPBACK}:{etcd_port}")},
            "watchdog": {"mode": "off"},
            "bootstrap": {
                "dcs": {
                    "ttl": 20, "loop_wait": 1, "retry_timeout": 9, "synchronous_mode": true,
                    "postgresql": {"use_pg_rewind": true},
                },
                "initdb": [{"encoding": "UTF8"}, "no-locale", "no-sync", "data-checksums"],
            },
            "postgresql": {
                "listen": address,
                "connect_address": address,
                "data_dir": self.path(name),
                "bin_dir": Installation::current().prefix.join("bin"),
                "pgpass": self.path(&format!("{name}.pgpass")),
                "authentication": {"superuser": login("postgres"), "replication": login("standby")},
                "basebackup": [{"checkpoint": "fast"}, "no-sync"],
                "pg_hba": [
                    format!("host all all {LOOPBACK}/32 password"),
                    format!("host replication all {LOOPBACK}/32 password"),
                ],
                "parameters": {
                    "unix_socket_directories": self.path(""),
                    "shared_buffers": "32MB",
                    // No machine goes down here, and a busy disk would only blur the gaps.
                    "fsync": "off",
                },
            },
        });
        // JSON is YAML.
        let file = self.path(&format!("{name}.yml"));
        fs::write(&file, settings.to_string()).unwrap();
        let patroni = spawn(
            program("patroni/bin/patroni").arg(file),
            self.path(&format!("{name}.log")),
        );
        self.members.push(Member {
            name,
            port,
            patroni,
        });
    }

    /// The options of a foreign server, and of its user mapping, that lead to the primary.
    pub fn foreign_options(&self, database: &str) -> (String, String) {
        let (a, b) = (self.members[0].port, self.members[1].port);
        (
            format!("host '{LOOPBACK},{LOOPBACK}', port '{a},{b}', dbname '{database}'"),
            format!("user 'postgres', password '{}'", self.password),
        )
    }

    /// As an application connects: to whichever member takes writes.
    pub fn config(&self, database: &str) -> postgres::Config {
        let mut config = postgres::Config::new();
        for member in &self.members {
            config.host(LOOPBACK).port(member.port);
        }
        config
            .user("postgres")
            .password(&self.password)
            .dbname(database)
            .target_session_attrs(TargetSessionAttrs::ReadWrite)
            .connect_timeout(Duration::from_secs(10));
        config
    }

    pub fn connect(&self, database: &str) -> Db {
        wait_for("a primary", || Db::connect(&mut self.config(database)).ok())
    }

    fn primary(&self) -> usize {
        let port: i32 = self.connect("postgres").one("SELECT inet_server_port()");
        let is_it = |member: &Member| i32::from(member.port) == port;
        self.members.iter().position(is_it).unwrap()
    }

    fn control(&self) -> Command {
        let mut command = program("patroni/bin/patronictl");
        command.arg("-c").arg(self.path("a.yml"));
        command
    }

    /// Patroni promotes no other.
    pub fn wait_for_synchronous_standby(&self) {
        wait_until("a synchronous standby", || {
            let members = output(self.control().args(["list", "--format", "tsv"]));
            members.contains("Sync Standby\tstreaming") && members.contains("Leader\trunning")
        });
    }

    pub fn switch_over(&self) {
        self.wait_for_synchronous_standby();
        let old = self.primary();
        let (leader, candidate) = (self.members[old].name, self.members[1 - old].name);
        let said = output(self.control().args([
            "switchover",
            "--force",
            "--leader",
            leader,
            "--candidate",
            candidate,
        ]));
        // Patroni stops waiting after two of its loops, and goes on with the switchover.
        wait_until(&format!("the switchover, after: {said}"), || {
            self.primary() != old
        });
    }

    fn stop_postgres_at_once(&self, member: &Member) {
        let file = self.path(member.name).join("postmaster.pid");
        let lines = fs::read_to_string(&file).unwrap_or_default();
        if let Some(Ok(pid @ 1..)) = lines.lines().next().map(str::parse::<i32>) {
            signal("QUIT", &[pid]);
        }
    }

    /// Patroni starts it again in its place.
    pub fn crash_primary(&self) {
        let old = self.primary();
        let mut witness = self.connect("postgres");
        self.stop_postgres_at_once(&self.members[old]);
        wait_until("the crash", || witness.try_id("1::bigint").is_err());
        assert_eq!(self.primary(), old);
    }

    /// Its Patroni goes too, so the standby is promoted once the leader's key has expired.
    pub fn lose_primary(&mut self) {
        self.wait_for_synchronous_standby();
        let old = self.primary();
        let mut witness = self.connect("postgres");
        end(&mut self.members[old].patroni);
        self.stop_postgres_at_once(&self.members[old]);
        wait_until("the crash", || witness.try_id("1::bigint").is_err());
        assert_ne!(self.primary(), old);
    }
}

fn end(process: &mut Child) {
    _ = process.kill();
    _ = process.wait();
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for member in &mut self.members {
            end(&mut member.patroni);
        }
        end(&mut self.etcd);
        for member in &self.members {
            self.stop_postgres_at_once(member);
            if std::thread::panicking() {
                let log = fs::read_to_string(self.path(&format!("{}.log", member.name)));
                let log = log.unwrap_or_default();
                let lines: Vec<&str> = log.lines().collect();
                let tail = lines[lines.len().saturating_sub(60)..].join("\n");
                eprintln!("--- the end of the log of member {}\n{tail}", member.name);
            }
        }
        // The folder can go only once nothing writes to it.
        for _ in 0..100 {
            let is_running = |it: &Member| self.path(it.name).join("postmaster.pid").exists();
            if self.members.iter().any(is_running) {
                harness::sleep_ms(50);
            }
        }
    }
}
