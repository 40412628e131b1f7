//! An application that inserts a row twenty times a second, and reconnects as soon as it can.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use harness::{Db, assert_distinct, sleep_ms};

const PAUSE_MS: u64 = 50;

#[derive(Default)]
struct Record {
    inserts: Vec<(Instant, i64)>,
    /// When, and the SQLSTATE with the message.
    errors: Vec<(Instant, String)>,
}

pub struct Writer {
    pub name: String,
    record: Arc<Mutex<Record>>,
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(name: &str, config: postgres::Config) -> Self {
        let (record, is_over) = (
            Arc::<Mutex<Record>>::default(),
            Arc::<AtomicBool>::default(),
        );
        let shared = (record.clone(), is_over.clone());
        Self {
            name: name.into(),
            record,
            is_over,
            thread: Some(std::thread::spawn(move || {
                write(config, &shared.0, &shared.1)
            })),
        }
    }

    pub fn has_inserted_since(&self, start: Instant) -> bool {
        let record = self.record.lock().unwrap();
        // Two, since the first may have been on its way from a server that has gone since.
        record.inserts.iter().filter(|(at, _)| *at > start).count() > 1
    }

    /// The longest time between two inserts, the second of which came after `start`.
    pub fn gap_since(&self, start: Instant) -> Duration {
        let record = self.record.lock().unwrap();
        let pairs = record.inserts.windows(2).filter(|pair| pair[1].0 > start);
        pairs.map(|pair| pair[1].0 - pair[0].0).max().unwrap()
    }

    /// An error since `start` that has this text.
    pub fn error_since(&self, start: Instant, text: &str) -> Option<String> {
        let record = self.record.lock().unwrap();
        let found = record
            .errors
            .iter()
            .find(|(at, error)| *at > start && error.contains(text));
        found.map(|(_, error)| error.clone())
    }

    pub fn assert_no_repeat(&self) {
        let record = self.record.lock().unwrap();
        let repeat = record
            .errors
            .iter()
            .find(|(_, error)| error.starts_with("23505"));
        assert_eq!(repeat, None, "{}", self.name);
        assert_distinct(record.inserts.iter().map(|(_, id)| *id).collect());
    }
}

fn write(config: postgres::Config, record: &Mutex<Record>, is_over: &AtomicBool) {
    let mut connection: Option<Db> = None;
    while !is_over.load(Relaxed) {
        sleep_ms(PAUSE_MS);
        let Some(db) = &mut connection else {
            connection = Db::connect(&mut config.clone()).ok();
            continue;
        };
        let result = db.try_all::<i64>("INSERT INTO event DEFAULT VALUES RETURNING id");
        let mut record = record.lock().unwrap();
        match result {
            Ok(ids) => record.inserts.push((Instant::now(), ids[0])),
            Err(error) => match error.as_db_error() {
                Some(error) => {
                    let text = format!("{} {}", error.code().code(), error.message());
                    record.errors.push((Instant::now(), text));
                }
                None => connection = None,
            },
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.is_over.store(true, Relaxed);
        // After a failure an insert may be stuck until its server is stopped.
        if let Some(thread) = self.thread.take()
            && !std::thread::panicking()
        {
            thread.join().unwrap();
        }
    }
}
