//! Lets all of a database's named generators share one WAL flush.
//!
//! The horizon is a time that each database stores in a sequence. If a generator's new ceiling is
//! dated no later than a durable horizon, the generator writes the ceiling to its own sequence and
//! does not wait for the WAL to be flushed.
//!
//! Why this is crash-safe: a crash may lose the generator's write, but then the horizon that
//! covered the write survives. Any later change to the horizon follows that write in the WAL, and
//! so is lost with it. The horizon that a restarted server finds is called the *floor*. An empty
//! guard starts above the floor as well as above its own sequence. The horizon is never set below
//! the floor, so a generator that stays idle until after a second crash still starts above its last
//! ID.
//!
//! The generator's own sequence covers all its IDs until a crash, and always covers the IDs in
//! committed rows. A dump of that sequence therefore covers the same IDs.

use super::generator::ORDINARY_LEAD_MS;
use super::{BLOCK_MS, Generator};
use crate::atomic::{AtomicI64, Ordering::*};
use crate::error::Result;
use crate::sequence::{Position, Sequence};

/// How far a flush sets the horizon beyond the ceiling that needed the flush.
const SLACK_MS: i64 = 350;
/// When a new ceiling is closer than this to the horizon, one caller raises and flushes the horizon
/// while the others continue. With `SLACK_MS`, that comes to four flushes a second.
const SPARE_MS: i64 = 100;
/// A ceiling that is further ahead of the clock than this is flushed by itself, and does not raise
/// the horizon. Otherwise one generator could delay all the others after a restart.
const MAX_LEAD_MS: i64 = 2 * BLOCK_MS;

/// A database's horizon in shared memory. All zeroes means that its sequence has not been read yet.
#[derive(Default)]
pub struct Horizon {
    floor_ms: AtomicI64,
    /// The value that we last saw in the sequence or put there.
    known_ms: AtomicI64,
    /// The last value that we flushed, or 0 if a lower one may have been written since.
    durable_ms: AtomicI64,
}

impl Horizon {
    /// Records the value found in the horizon's sequence. The caller must keep the sequence from
    /// changing meanwhile. A value above the last known one, such as the first value read after a
    /// restart, raises the floor.
    pub fn observe(&self, found_ms: i64) {
        if found_ms > self.known_ms.load(Acquire) {
            self.floor_ms.fetch_max(found_ms, AcqRel);
            self.known_ms.store(found_ms, Release);
        }
    }

    /// Returns the floor, or `None` if [`Self::observe`] has not seen the sequence yet.
    pub fn floor_ms(&self) -> Option<i64> {
        match self.known_ms.load(Acquire) {
            0 => None,
            _ => Some(self.floor_ms.load(Acquire)),
        }
    }

    /// Returns whether the durable horizon covers a ceiling, so that the ceiling needs no flush.
    /// `found_ms` is the value of the horizon's sequence, read after the ceiling was written.
    fn covers(&self, found_ms: i64, ceiling_ms: i64, now_ms: i64) -> bool {
        // A horizon that was written while the clock was ahead covers nothing. That gets it
        // rewritten before a restart can make it the floor.
        let highest_ms = self.floor_ms.load(Acquire).max(now_ms + ORDINARY_LEAD_MS);
        let is_ours = found_ms == self.known_ms.load(Acquire) && found_ms <= highest_ms;
        let durable_ms = self.durable_ms.load(Acquire);
        is_ours && durable_ms != 0 && ceiling_ms <= durable_ms
    }

    /// Passes the floor through `change_floor`, sets the horizon to the later of the new floor and
    /// `at_least_ms`, and flushes it. The flush also covers every ceiling written earlier.
    fn write(
        &self,
        mut sequence: impl Sequence,
        at_least_ms: i64,
        change_floor: impl FnOnce(i64) -> i64,
    ) -> Result<()> {
        let mut horizon_ms: i64 = 0;
        sequence.update(|found| {
            self.observe(found.last_value);
            let floor_ms = change_floor(self.floor_ms.load(Acquire));
            horizon_ms = floor_ms.max(at_least_ms);
            if found.last_value.min(horizon_ms) < self.known_ms.load(Acquire) {
                self.durable_ms.store(0, Release);
            }
            self.floor_ms.store(floor_ms, Release);
            self.known_ms.store(horizon_ms, Release);
            Some(horizon_ms)
        });
        sequence.make_durable()?;
        self.durable_ms.store(horizon_ms, Release);
        Ok(())
    }

    /// Raises the floor to `past_ms`, durably.
    pub fn advance(&self, sequence: impl Sequence, past_ms: i64) -> Result<()> {
        self.write(sequence, 1, |floor_ms| floor_ms.max(past_ms))
    }

    /// Lowers the floor to `latest_ms`, durably. IDs dated after that time can then repeat, if a
    /// crash lost their ceiling.
    pub fn rewind(&self, sequence: impl Sequence, latest_ms: i64) -> Result<()> {
        self.write(sequence, 1, |floor_ms| floor_ms.min(latest_ms))
    }
}

/// What a reservation needs from the server to use the horizon. No method waits for a lock.
pub trait HorizonHost {
    type Sequence: Sequence;

    /// Returns the database's horizon, on which [`Horizon::observe`] has already been called.
    fn horizon(&self) -> &Horizon;
    fn clock_ms(&self) -> i64;
    /// Returns the value of the horizon's sequence, or `None` if it cannot be relied on at present.
    fn read(&self) -> Option<i64>;
    /// Locks the horizon's sequence. Returns `None` if it cannot be relied on, or is already
    /// locked.
    fn try_lock(&self) -> Option<Self::Sequence>;
}

/// Wraps a generator's sequence so that the database's horizon can make its ceiling durable. If
/// `host` is `None`, the generator does not use the horizon, and calls pass straight through.
pub struct UnderHorizon<'a, S, H> {
    generator: Generator<'a>,
    sequence: S,
    host: Option<H>,
}

impl<'a, S, H> UnderHorizon<'a, S, H> {
    pub fn new(generator: Generator<'a>, sequence: S, host: Option<H>) -> Self {
        Self {
            generator,
            sequence,
            host,
        }
    }
}

impl<S: Sequence, H: HorizonHost> Sequence for UnderHorizon<'_, S, H> {
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        let mut floor_id: i64 = 0;
        if let Some(host) = &self.host
            && self.generator.guard.ceiling() == 0
        {
            let floor_ms = host.horizon().floor_ms.load(Acquire);
            floor_id = self.generator.layout.last_id_at(floor_ms);
        }
        self.sequence.update(|found| {
            if floor_id == 0 || floor_id <= found.last_value {
                return change(found);
            }
            // Write the floor into the generator's sequence, where the guard will find it later.
            let last_value = floor_id;
            Some(
                change(Position {
                    last_value,
                    ..found
                })
                .unwrap_or(floor_id),
            )
        });
    }

    fn make_durable(&mut self) -> Result<()> {
        let Some(host) = &self.host else {
            return self.sequence.make_durable();
        };
        let Generator { guard, layout } = self.generator;
        let (ceiling_ms, now_ms) = (layout.ceiling_ms(guard.ceiling()), host.clock_ms());
        let found_ms = host.read();
        let covers =
            |ms: i64| found_ms.is_some_and(|found_ms| host.horizon().covers(found_ms, ms, now_ms));
        if !covers(ceiling_ms + SPARE_MS)
            && ceiling_ms - now_ms <= MAX_LEAD_MS
            && let Some(sequence) = host.try_lock()
        {
            let horizon_ms = ceiling_ms.max(now_ms + BLOCK_MS) + SLACK_MS;
            return host
                .horizon()
                .write(sequence, horizon_ms, |floor_ms| floor_ms);
        }
        if covers(ceiling_ms) {
            return Ok(());
        }
        self.sequence.make_durable()
    }
}
