//! One flush for all of a database's named generators.
//!
//! The horizon is a time in a sequence of the database's. A generator whose new ceiling is dated no
//! later than a durable horizon writes its own sequence, and does not wait for the WAL.
//!
//! The crash argument: a crash may lose that write, but then the horizon that it was covered by
//! survives. For a later change to the horizon comes after the write in the WAL, and so cannot
//! outlive it. The horizon that a restarted server finds is its *floor*, and an empty guard starts
//! above the floor as well as above its own sequence. The horizon is never written below the floor,
//! so a generator that is idle until after the next crash still starts above its last ID.
//!
//! Until a crash, and for each ID that a committed row holds, the generator's own sequence is
//! enough. So a dump of it is, too.

use super::generator::ORDINARY_LEAD_MS;
use super::{BLOCK_MS, Generator};
use crate::atomic::{AtomicI64, Ordering::*};
use crate::error::Result;
use crate::sequence::{Position, Sequence};

/// How far a flush puts the horizon beyond the ceiling that asked for it.
const SLACK_MS: i64 = 350;
/// With less than this left, one caller flushes while the others go on. That makes four a second.
const SPARE_MS: i64 = 100;
/// A ceiling that is further ahead of the clock has a flush of its own. Otherwise one generator
/// could hold up all the others after a restart.
const MAX_LEAD_MS: i64 = 2 * BLOCK_MS;

/// What a database's connections share of its horizon. All zeroes is one that has not been read.
#[derive(Default)]
pub struct Horizon {
    floor_ms: AtomicI64,
    /// The value that we last saw in the sequence or put there.
    known_ms: AtomicI64,
    /// The last value that we flushed, or 0 if a lower one may have been written since.
    durable_ms: AtomicI64,
}

impl Horizon {
    /// Call this with the sequence's value, while nobody can change it. A value that is not ours,
    /// as the first after a restart, becomes the floor.
    pub fn observe(&self, found_ms: i64) {
        if found_ms > self.known_ms.load(Acquire) {
            self.floor_ms.fetch_max(found_ms, AcqRel);
            self.known_ms.store(found_ms, Release);
        }
    }

    /// `None` until the sequence has been observed.
    pub fn floor_ms(&self) -> Option<i64> {
        match self.known_ms.load(Acquire) {
            0 => None,
            _ => Some(self.floor_ms.load(Acquire)),
        }
    }

    /// Whether a ceiling needs no flush. `found_ms` is the sequence's value, read after the ceiling
    /// was written.
    fn covers(&self, found_ms: i64, ceiling_ms: i64, now_ms: i64) -> bool {
        // A horizon from a clock that was ahead is written anew, before a restart can inherit it.
        let highest_ms = self.floor_ms.load(Acquire).max(now_ms + ORDINARY_LEAD_MS);
        let is_ours = found_ms == self.known_ms.load(Acquire) && found_ms <= highest_ms;
        let durable_ms = self.durable_ms.load(Acquire);
        is_ours && durable_ms != 0 && ceiling_ms <= durable_ms
    }

    /// Sets the floor to what `change` makes of it, and the horizon to `at_least_ms` or the floor.
    /// The flush also covers every ceiling that was written before.
    fn write(
        &self,
        mut sequence: impl Sequence,
        at_least_ms: i64,
        change: impl FnOnce(i64) -> i64,
    ) -> Result<()> {
        let mut horizon_ms: i64 = 0;
        sequence.update(|found| {
            self.observe(found.last_value);
            let floor_ms = change(self.floor_ms.load(Acquire));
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

    /// Lowers the floor to `latest_ms`, durably. IDs that a crash left after that time can repeat.
    pub fn rewind(&self, sequence: impl Sequence, latest_ms: i64) -> Result<()> {
        self.write(sequence, 1, |floor_ms| floor_ms.min(latest_ms))
    }
}

/// What a reservation needs from the server to use the horizon. None of it waits for a lock.
pub trait HorizonHost {
    type Sequence: Sequence;

    /// It has been observed.
    fn horizon(&self) -> &Horizon;
    fn clock_ms(&self) -> i64;
    /// The sequence's value; `None` if it cannot be relied on now.
    fn read(&self) -> Option<i64>;
    /// `None` also if someone else has it.
    fn try_lock(&self) -> Option<Self::Sequence>;
}

/// A generator's sequence, with the database's horizon if the generator uses that.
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
        let mut floor: i64 = 0;
        if let Some(host) = &self.host
            && self.generator.guard.ceiling() == 0
        {
            let floor_ms = host.horizon().floor_ms.load(Acquire);
            floor = self.generator.layout.last_id_at(floor_ms);
        }
        self.sequence.update(|found| {
            if floor == 0 || floor <= found.last_value {
                return change(found);
            }
            // The sequence takes over the floor, so that the guard finds it there from now on.
            let last_value = floor;
            Some(
                change(Position {
                    last_value,
                    ..found
                })
                .unwrap_or(floor),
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
        let covers = |ms: i64| found_ms.is_some_and(|it| host.horizon().covers(it, ms, now_ms));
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
