//! Real servers, through real crashes, failovers and clock steps.

mod busy_catalogs;
mod clock;
mod concurrency;
mod dumps;
mod durability;
mod editions;
mod handover;
mod holders;
mod layouts;
mod lease_faults;
mod leases;
mod loading;
mod memory;
mod migration;
mod monitoring;
mod online_plan;
mod ranges;
mod released;
mod remote_ranges;
mod replication;
mod sequences;
mod settings;
mod sharded;
mod standbys;
mod tenants;
mod workers;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use harness::{Db, Server};

const NEXT: &str = "snowflake_next()";

/// A running server with idgen, shard 5, and a clock that the test can step.
fn clocked() -> harness::Builder {
    Server::builder().set("idgen.shard_id = 5").clock("+0")
}

/// Two connections to each server.
fn clients(servers: &[&Server]) -> Vec<Db> {
    servers
        .iter()
        .flat_map(|server| [server.db(), server.db()])
        .collect()
}

/// Runs `work` while `clients` keep taking IDs, errors or not, and returns every ID that they got.
fn under_load(clients: Vec<Db>, expression: &str, work: impl FnOnce()) -> Vec<i64> {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let (is_over, sql) = (
        AtomicBool::new(false),
        format!("SELECT {expression} FROM generate_series(1, 200)"),
    );
    std::thread::scope(|scope| {
        let stop = Stop(&is_over);
        let client = |mut db: Db| {
            let mut ids: Vec<i64> = Vec::new();
            while !is_over.load(Relaxed) {
                ids.extend(db.try_all::<i64>(&sql).unwrap_or_default());
                harness::sleep_ms(2);
            }
            ids
        };
        let clients: Vec<_> = clients
            .into_iter()
            .map(|db| scope.spawn(move || client(db)))
            .collect();
        work();
        drop(stop);
        clients
            .into_iter()
            .flat_map(|client| client.join().unwrap())
            .collect()
    })
}

/// Runs statements on another thread, and gives their SQLSTATE, or an empty string, when joined.
fn in_background(mut db: Db, sql: &'static str) -> std::thread::JoinHandle<String> {
    std::thread::spawn(move || match db.client.batch_execute(sql) {
        Ok(()) => String::new(),
        Err(error) => error
            .code()
            .map_or("closed".into(), |code| code.code().into()),
    })
}
