//! Connections that take IDs all the time, and record them before their transactions end.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Instant;

use harness::sleep_ms;
use rand::prelude::*;

use crate::cluster::{Cluster, DATABASES, Database, Service, Source};
use crate::meddling;
use crate::portable;
use crate::readers;
use crate::record::Record;

pub const APPLICATION: &str = "chaos";
const CLIENTS_PER_DATABASE: usize = 2;

pub struct Clients {
    threads: Vec<JoinHandle<()>>,
    must_stop: Arc<AtomicBool>,
}

impl Clients {
    pub fn start(cluster: &Cluster, record: &Arc<Record>, rng: &mut StdRng) -> Self {
        let must_stop = Arc::new(AtomicBool::new(false));
        let spawn = |database: Database| {
            let mut config = postgres::Config::new();
            config
                .host_path(cluster.pairs[database.pair].host())
                .dbname(database.name);
            config.user("postgres").application_name(APPLICATION);
            let rng = StdRng::seed_from_u64(rng.random());
            let mut client = Client {
                database,
                config,
                record: record.clone(),
                rng,
                latest: HashMap::new(),
            };
            let must_stop = must_stop.clone();
            std::thread::spawn(move || {
                while !must_stop.load(Relaxed) {
                    if let Err(error) = client.session(&must_stop) {
                        client.record.refused(None, &error);
                        sleep_ms(50);
                    }
                }
            })
        };
        let databases = DATABASES.repeat(CLIENTS_PER_DATABASE);
        let mut threads: Vec<JoinHandle<()>> = databases.into_iter().map(spawn).collect();
        for _ in 0..CLIENTS_PER_DATABASE {
            let host = cluster.pairs[portable::PAIR].host();
            let (record, must_stop) = (record.clone(), must_stop.clone());
            threads.push(std::thread::spawn(move || {
                portable::write(&host, &record, &must_stop)
            }));
        }
        for database in readers::DATABASES {
            let (host, seed) = (
                cluster.pairs[portable::PAIR].host(),
                rng.random::<u32>().into(),
            );
            let (record, must_stop) = (record.clone(), must_stop.clone());
            threads.push(std::thread::spawn(move || {
                readers::run(&host, database, seed, &record, &must_stop)
            }));
        }
        Self { threads, must_stop }
    }

    pub fn stop(self) {
        self.must_stop.store(true, Relaxed);
        self.threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    }
}

struct Client {
    database: Database,
    config: postgres::Config,
    record: Arc<Record>,
    rng: StdRng,
    latest: HashMap<(Source, i64), i64>,
}

impl Client {
    /// One connection, which ends with an error or in the middle of a transaction.
    fn session(&mut self, must_stop: &AtomicBool) -> Result<(), postgres::Error> {
        let mut connection = self.config.connect(postgres::NoTls)?;
        // What a caller will settle for must not weaken a block or a claim, which serves everyone.
        let level = ["on", "local", "off"].choose(&mut self.rng).unwrap();
        connection.batch_execute(&format!("SET synchronous_commit = {level}"))?;
        connection.batch_execute(meddling::FIRST_STATEMENTS)?;
        // The checkpointer starts anew whenever shared memory does.
        let checkpointer = "SELECT (extract(epoch FROM backend_start) * 1e6)::bigint
                            FROM pg_stat_activity WHERE backend_type = 'checkpointer'";
        let Some(server_run) = connection.query_opt(checkpointer, &[])? else {
            return Ok(());
        };
        while !must_stop.load(Relaxed) {
            connection.batch_execute("BEGIN")?;
            let service = *self.database.services().choose(&mut self.rng).unwrap();
            let id = self
                .take(&mut connection, server_run.get(0), service)
                .inspect_err(|error| self.record.refused(Some(service), error));
            // Few commit, since each commit flushes the WAL, and so would hide a missing flush.
            match (id, self.rng.random_range(0..50)) {
                (Err(_), _) => {
                    sleep_ms(20);
                    connection.batch_execute("ROLLBACK")?;
                }
                (Ok(_), 0) => {
                    sleep_ms(self.rng.random_range(0..1000));
                    self.record.ended("never finished");
                    break;
                }
                (Ok(id), 1..=3) => {
                    connection.batch_execute(&format!("INSERT INTO kept VALUES ({id}); COMMIT"))?;
                    self.record.ended("committed");
                }
                (Ok(_), _) => {
                    connection.batch_execute("ROLLBACK")?;
                    self.record.ended("rolled back");
                }
            }
            // Leaves the servers' own processes some of the processor.
            sleep_ms(self.rng.random_range(0..20));
        }
        Ok(())
    }

    /// Takes a batch, and returns its last ID.
    fn take(
        &mut self,
        connection: &mut postgres::Client,
        server_run: i64,
        service: Service,
    ) -> Result<i64, postgres::Error> {
        let (count, asked) = (
            *[1, 30, 1000, 5000].choose(&mut self.rng).unwrap(),
            Instant::now(),
        );
        let sql = format!(
            "SELECT string_agg(int8send({}), '') FROM generate_series(1, {count})",
            service.source.call()
        );
        let rows = connection.query_typed(&sql, &[])?;
        let ids: Vec<i64> = rows[0]
            .get::<_, &[u8]>(0)
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(i64::from_be_bytes)
            .collect();
        assert_eq!(ids.len(), count);
        self.record.given(service, server_run, asked, &ids);

        // One database's IDs for one shard only ever rise. That shows a lost ceiling even where the
        // IDs happen to miss the earlier ones.
        let source = service.source;
        if service.unleased_database().is_some() {
            for &id in &ids {
                let before = self.latest.insert((source, source.shard_of(id)), id);
                if before >= Some(id) {
                    self.record
                        .fail(format!("{service:?} went back to {id} after {before:?}"));
                }
            }
        }
        Ok(ids[count - 1])
    }
}
