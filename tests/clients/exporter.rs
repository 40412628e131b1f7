//! A real postgres_exporter with the shipped queries, connected as a role that has only `pg_monitor`.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;

use harness::{Installation, Server};

use crate::programs::{Daemon, installed, read};

pub struct Exporter {
    address: SocketAddr,
    _daemon: Daemon,
}

impl Exporter {
    /// Watches every database of the server, all of which must have idgen. A standby gets the role from
    /// an exporter that was started on its primary.
    pub fn start(server: &Server) -> Self {
        let mut db = server.db();
        if !db.one::<bool>("SELECT pg_is_in_recovery()") {
            db.run("CREATE ROLE prometheus LOGIN IN ROLE pg_monitor");
        }
        let folder = Path::new(server.host());
        std::fs::write(
            folder.join("queries.yml"),
            read("packaging/prometheus/queries.yml"),
        )
        .unwrap();
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let mut command = Installation::as_server_user(installed(
            "programs/usr/bin/prometheus-postgres-exporter",
        ));
        command
            .current_dir(folder)
            .env(
                "DATA_SOURCE_NAME",
                format!("host={} user=prometheus dbname=postgres", server.host()),
            )
            .args([
                "--extend.query-path=queries.yml",
                "--auto-discover-databases",
            ])
            .arg(format!("--web.listen-address={address}"));
        if server.installation.major > 15 {
            // The built-in queries of Debian 12's exporter predate these versions.
            command.args([
                "--disable-default-metrics",
                "--disable-settings-metrics",
                "--no-collector.bgwriter",
            ]);
        }
        let daemon = Daemon::start(&mut command, folder.join("exporter.log"), || {
            TcpStream::connect(address).is_ok()
        });
        Self {
            address,
            _daemon: daemon,
        }
    }

    /// Asserts that no query failed.
    #[track_caller]
    pub fn scrape(&self) -> Metrics {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with("HTTP/1.0 200"), "{response}");
        assert!(
            body.contains("\npg_exporter_last_scrape_error 0\n"),
            "a query failed:\n{body}"
        );
        let is_ours = |line: &&str| {
            ["idgen_", "# HELP idgen_", "# TYPE idgen_"]
                .iter()
                .any(|it| line.starts_with(it))
        };
        Metrics(body.split_inclusive('\n').filter(is_ours).collect())
    }
}

/// idgen's part of a scrape.
pub struct Metrics(pub String);

impl Metrics {
    /// The values of a metric's series that have all these labels.
    pub fn all(&self, name: &str, labels: &[(&str, &str)]) -> Vec<f64> {
        let has_labels = |line: &&str| {
            labels.iter().all(|(key, value)| {
                ['{', ',']
                    .iter()
                    .any(|at| line.contains(&format!("{at}{key}=\"{value}\"")))
            })
        };
        let series = self
            .0
            .lines()
            .filter(|line| line.starts_with(&format!("{name}{{")))
            .filter(has_labels);
        series
            .map(|line| line.rsplit_once(' ').unwrap().1.parse().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn one(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let values = self.all(name, labels);
        assert_eq!(values.len(), 1, "{name} {labels:?} in:\n{}", self.0);
        values[0]
    }
}
