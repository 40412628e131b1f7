//! Connections that run beside the test.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use harness::{Db, Server};

/// Two connections to each server.
pub fn clients(servers: &[&Server]) -> Vec<Db> {
    servers
        .iter()
        .flat_map(|server| [server.db(), server.db()])
        .collect()
}

/// Runs `work` while `clients` keep taking IDs, errors or not, and returns every ID that they got.
pub fn under_load(clients: Vec<Db>, expression: &str, work: impl FnOnce()) -> Vec<i64> {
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
pub fn in_background(mut db: Db, sql: &str) -> std::thread::JoinHandle<String> {
    let sql = sql.to_owned();
    std::thread::spawn(move || match db.client.batch_execute(&sql) {
        Ok(()) => String::new(),
        Err(error) => error
            .code()
            .map_or("closed".into(), |code| code.code().into()),
    })
}

/// What each of eight connections gets from one query, run at once.
pub fn from_eight<T: postgres::types::FromSqlOwned + Send>(server: &Server, sql: &str) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8)
            .map(|_| scope.spawn(|| server.db().one(sql)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}
