//! A ceiling that is left unflushed, against those who change the horizon.

use std::sync::Arc;

use idgen_core::error::Result;
use idgen_core::sequence::{Position, Sequence};
use idgen_core::snowflake::{Generator, Guard, Horizon, HorizonHost, Layout, UnderHorizon};
use loom::sync::{Mutex, MutexGuard};

use crate::race;

/// The sequences. The generators' are 1 and 2.
const HORIZON: usize = 0;

/// Each write as its sequence and its value. A crash keeps the first `flushed`, or more.
#[derive(Default)]
struct Wal {
    writes: Vec<(usize, i64)>,
    flushed: usize,
}

fn value_after(writes: &[(usize, i64)], sequence: usize) -> i64 {
    writes
        .iter()
        .rfind(|write| write.0 == sequence)
        .map_or(1, |write| write.1)
}

#[derive(Default)]
struct Database {
    wal: Mutex<Wal>,
    horizon: Horizon,
    horizon_lock: Mutex<()>,
    guards: [Guard; 3],
}

struct Locked<'a> {
    database: &'a Database,
    sequence: usize,
    written: usize,
    _lock: Option<MutexGuard<'a, ()>>,
}

impl Sequence for Locked<'_> {
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        let mut wal = self.database.wal.lock().unwrap();
        let last_value = value_after(&wal.writes, self.sequence);
        if let Some(value) = change(Position {
            last_value,
            is_called: true,
        }) {
            wal.writes.push((self.sequence, value));
            self.written = wal.writes.len();
        }
    }

    fn make_durable(&mut self) -> Result<()> {
        let mut wal = self.database.wal.lock().unwrap();
        wal.flushed = wal.flushed.max(self.written);
        Ok(())
    }
}

struct Call<'a> {
    database: &'a Database,
    now_ms: i64,
    /// A planted fault: the horizon as it was before the ceiling was written.
    read_too_early: Option<i64>,
}

impl<'a> HorizonHost for Call<'a> {
    type Sequence = Locked<'a>;

    fn horizon(&self) -> &Horizon {
        &self.database.horizon
    }

    fn clock_ms(&self) -> i64 {
        self.now_ms
    }

    fn read(&self) -> Option<i64> {
        self.read_too_early
            .or_else(|| Some(self.database.value(HORIZON)))
    }

    fn try_lock(&self) -> Option<Locked<'a>> {
        let lock = self.database.horizon_lock.try_lock().ok()?;
        Some(self.database.locked(HORIZON, Some(lock)))
    }
}

impl Database {
    fn value(&self, sequence: usize) -> i64 {
        value_after(&self.wal.lock().unwrap().writes, sequence)
    }

    fn locked<'a>(&'a self, sequence: usize, lock: Option<MutexGuard<'a, ()>>) -> Locked<'a> {
        Locked {
            database: self,
            sequence,
            written: 0,
            _lock: lock,
        }
    }

    /// Raises a generator's ceiling to a second after the clock. In this layout an ID is a time.
    /// Returns the generator, the ceiling, and how much of the WAL was flushed by then.
    fn reserve(&self, sequence: usize, now_ms: i64, is_planted: bool) -> (usize, i64, usize) {
        let layout = Layout::parse("epoch=0, time=40, shard=0, sequence=0").unwrap();
        let generator = Generator {
            guard: &self.guards[sequence],
            layout: &layout,
        };
        let read_too_early = is_planted.then(|| self.value(HORIZON));
        let call = Call {
            database: self,
            now_ms,
            read_too_early,
        };
        let locked = UnderHorizon::new(generator, self.locked(sequence, None), Some(call));
        generator.advance(locked, now_ms + 1000).unwrap();
        (sequence, now_ms + 1000, self.wal.lock().unwrap().flushed)
    }

    fn assert_outlives_every_crash(&self, (sequence, ceiling, flushed): (usize, i64, usize)) {
        let writes = &self.wal.lock().unwrap().writes;
        for kept in flushed..=writes.len() {
            let found = [sequence, HORIZON].map(|it| value_after(&writes[..kept], it));
            assert!(
                found.iter().any(|it| *it >= ceiling),
                "a crash loses {ceiling}: {writes:?}"
            );
        }
    }
}

/// One whose horizon is durable at 11,350.
fn running() -> Arc<Database> {
    let database = Database::default();
    database.reserve(1, 10_000, false);
    Arc::new(database)
}

#[test]
fn nobody_relies_on_a_horizon_that_another_caller_is_raising_or_lowering() {
    // The first raises it, and the second has a clock that has gone back.
    for (ours_ms, theirs_ms) in [(12_000, 12_000), (10_100, 2000)] {
        loom::model(move || {
            let database = running();
            let (theirs, ours) = race(
                &database,
                move |it| it.reserve(1, theirs_ms, false),
                |it| it.reserve(2, ours_ms, false),
            );
            database.assert_outlives_every_crash(theirs);
            database.assert_outlives_every_crash(ours);
        });
    }
}

fn race_a_reset(is_planted: bool) {
    loom::model(move || {
        let database = running();
        let (_, ours) = race(
            &database,
            |it| it.locked(HORIZON, None).update(|_| Some(1)),
            |it| it.reserve(2, 10_100, is_planted),
        );
        database.assert_outlives_every_crash(ours);
    });
}

#[test]
fn a_reset_of_the_horizon_loses_no_ceiling() {
    race_a_reset(false);
}

#[test]
#[should_panic(expected = "a crash loses")]
fn a_horizon_that_is_read_before_the_ceiling_is_written_is_caught() {
    race_a_reset(true);
}
