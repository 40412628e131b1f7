//! Ceilings, which keep IDs from repeating after the cursors have been lost.
//!
//! A ceiling is a value in a sequence that no issued ID is above. A database has one for each
//! preset, and one for all other layouts. Every generator issues under the database's ceiling for
//! its layout. A named generator also keeps a ceiling in its own sequence, so that it can be dumped
//! and moved by itself.
//!
//! The crash argument:
//!
//! 1. No call issues an ID that is dated at or after the `limit` of the database's guard.
//! 2. That limit rises only in [`Ceiling::reserve`], once a ceiling that covers it is durable.
//! 3. An empty guard raises its `floor` above the ceiling that it finds, before it has a limit.
//! 4. No call issues an ID that is dated before that floor.
//!
//! So after a crash or a failover, every generator of the database starts above all that any of
//! them has issued in its layout, whether that was committed or not.
//!
//! A named generator's own ceiling therefore needs no flush, and any number of them cost one flush
//! between them. The commit of a row flushes the ceiling that covers its ID.
//!
//! The exception is a named generator that was moved far ahead of the clock, in a layout that is no
//! preset. After a restart it would hold up all the other layouts that have the same ceiling. So it
//! flushes its own ceiling instead, and the argument holds for its own IDs.

use super::{Layout, PRESETS, Turns};
use crate::atomic::{AtomicI64, AtomicU8, Ordering::*};
use crate::error::Result;
use crate::sequence::Sequence;

/// How far a reservation raises the ceiling above the ID that needed the reservation.
pub const BLOCK_MS: i64 = 1000;
/// A burst and a restart together can put a generator this far ahead of the clock.
pub const ORDINARY_LEAD_MS: i64 = 3000;
/// Stands for a time after the end of every layout.
const FOREVER_MS: i64 = i64::MAX / 4;

impl Layout {
    /// Returns the name of the database's sequence that has this layout's ceiling, and the layout in
    /// which it holds that. Layouts that write a preset's bits have that preset's ceiling, and
    /// `routed` has the ceiling of `idgen`, whose times it shares.
    pub fn shared_ceiling(&self) -> (&'static str, Self) {
        match self.preset_index().map(|index| PRESETS[index]) {
            _ if Turns::of(self) != Turns::None => ("ceiling", Self::DEFAULT),
            Some((name, preset)) => (name, preset.widest()),
            None => ("other_layouts", Self::UNIX_TIME),
        }
    }
}

/// What all connections know of one ceiling. All zeroes is an empty guard, which allows no ID.
#[derive(Default)]
pub struct Guard {
    /// No ID is dated before this time.
    pub(super) floor_ms: AtomicI64,
    /// The ceiling covers the IDs that are dated before this time.
    pub(super) limit_ms: AtomicI64,
    /// For a named generator, the highest limit for which it has flushed its own ceiling.
    pub(super) flushed_limit_ms: AtomicI64,
    /// The value that we last saw in the sequence or put there, durable or not. Any other value was
    /// put there by someone else. This changes only under the reservation lock.
    ceiling: AtomicI64,
    /// The bits of the [`Turns`] that the database has announced.
    pub(super) announced: AtomicU8,
}

impl Guard {
    /// Returns the value that the sequence should hold, which is 0 for an empty guard.
    #[inline]
    pub fn ceiling(&self) -> i64 {
        self.ceiling.load(Acquire)
    }

    pub fn floor_ms(&self) -> i64 {
        self.floor_ms.load(Acquire)
    }

    pub fn raise_floor(&self, floor_ms: i64) {
        self.floor_ms.fetch_max(floor_ms, AcqRel);
    }

    pub fn has_a_block(&self) -> bool {
        self.limit_ms.load(Acquire) != 0
    }

    pub fn has_announced(&self, bits: u8) -> bool {
        self.announced.load(Acquire) & bits == bits
    }

    /// Allows no ID until the next reservation.
    fn cancel_block(&self) {
        self.limit_ms.store(0, Release);
        self.flushed_limit_ms.store(0, Release);
    }
}

/// A guard, and the layout in which its sequence holds the ceiling as an ID.
#[derive(Clone, Copy)]
pub struct Ceiling<'a> {
    pub guard: &'a Guard,
    pub layout: &'a Layout,
}

impl Ceiling<'_> {
    /// Returns the time of the ceiling.
    pub fn time_ms(&self) -> i64 {
        self.layout.ceiling_ms(self.guard.ceiling())
    }

    /// Returns the first time whose IDs are all above `value`.
    fn time_above(&self, value: i64) -> i64 {
        match self.layout.unit_above(value) {
            unit if unit > self.layout.max_unit() => FOREVER_MS,
            unit => self.layout.start_ms(unit),
        }
    }

    fn time_above_ceiling(&self) -> i64 {
        self.time_above(self.guard.ceiling())
    }

    /// Follows the sequence's value, and leaves that as it is.
    pub(super) fn read(&self, sequence: &mut impl Sequence) {
        sequence.update(|found| {
            self.observe(found.last_value);
            None
        });
    }

    /// Updates the guard from the sequence's value. Call it under the reservation lock.
    ///
    /// The floor moves above any value that someone else has put there, since even one below the
    /// ceiling may be an imported ID. A lowered value also cancels the block, so that the ceiling
    /// is stored again before anything more is issued.
    pub fn observe(&self, found: i64) {
        let ceiling = self.guard.ceiling();
        if found != ceiling {
            self.guard.raise_floor(self.time_above(found));
        }
        if found > ceiling {
            self.guard.ceiling.store(found, Release);
        } else if found < ceiling {
            self.guard.cancel_block();
        }
    }

    fn raise(&self, value: i64) -> i64 {
        self.guard.ceiling.fetch_max(value, AcqRel).max(value)
    }

    /// Raises the ceiling a block above `at_ms`, and returns whether it did. It does not if it
    /// finds that the floor is past `at_ms`: the clock rule must then see the new time before
    /// anything is written, or each refusal would push the ceiling further.
    pub(super) fn reserve(
        &self,
        mut sequence: impl Sequence,
        at_ms: i64,
        is_flushed: bool,
    ) -> Result<bool> {
        let mut raised: Option<i64> = None;
        sequence.update(|found| {
            self.observe(found.last_value);
            if self.guard.floor_ms() <= at_ms {
                raised = Some(self.raise(self.layout.last_id_at(at_ms + BLOCK_MS)));
            }
            raised
        });
        let Some(ceiling) = raised else {
            return Ok(false);
        };
        if is_flushed {
            sequence.make_durable()?;
            self.guard
                .flushed_limit_ms
                .store(self.time_above(ceiling), Release);
        }
        self.guard.limit_ms.store(self.time_above(ceiling), Release);
        Ok(true)
    }

    /// Follows a sequence that someone else has changed. If it was lowered, this puts the ceiling
    /// back at once, durably, so that the IDs already issued under it cannot repeat.
    pub fn restore(&self, mut sequence: impl Sequence) -> Result<()> {
        let mut repair: Option<i64> = None;
        sequence.update(|found| {
            self.observe(found.last_value);
            // An empty guard has no ceiling to put back.
            repair = Some(self.guard.ceiling()).filter(|it| *it > found.last_value.max(0));
            repair
        });
        repair.map_or(Ok(()), |_| sequence.make_durable())
    }

    /// Makes every later ID higher than `past`, durably.
    pub fn advance(&self, mut sequence: impl Sequence, past: i64) -> Result<()> {
        sequence.update(|found| {
            self.observe(found.last_value);
            self.guard.raise_floor(self.time_above(past));
            Some(self.raise(past))
        });
        sequence.make_durable()
    }

    /// Makes sure, durably, that no later ID is dated before `fence_ms`. After a crash the floor is
    /// above the ceiling, so this writes nothing if a ceiling already covers that time.
    pub fn fence<S: Sequence>(
        &self,
        fence_ms: i64,
        lock: impl FnOnce() -> Result<S>,
    ) -> Result<()> {
        if fence_ms > self.guard.limit_ms.load(Acquire) {
            // Whoever is raising the ceiling keeps this lock until the ceiling is durable.
            let sequence = lock()?;
            if fence_ms > self.time_above_ceiling() {
                self.advance(sequence, self.layout.last_id_at(fence_ms - 1))?;
            }
        }
        self.guard.raise_floor(fence_ms);
        Ok(())
    }

    /// Adds bits to those that the database has announced. Call it under the reservation lock.
    ///
    /// If that makes two layouts take turns, the floor moves above the ceiling first. A call that
    /// has not seen the new bits has not seen a later limit either, and so issues below that floor.
    pub fn announce(&self, bits: u8) {
        let before = self.guard.announced.load(Acquire);
        if before | bits != before && (before | bits) & Turns::LOGICAL_SHARDS != 0 {
            self.guard.raise_floor(self.time_above_ceiling());
        }
        self.guard.announced.fetch_or(bits, AcqRel);
    }

    /// Makes later IDs start above the ceiling, if that is far ahead of the clock. They then do not
    /// depend on the cursors, which someone else is about to rewind.
    pub fn protect_from_rewind(&self, now_ms: i64) {
        if self.time_ms() > now_ms + ORDINARY_LEAD_MS {
            self.guard.raise_floor(self.time_above_ceiling());
        }
    }

    /// Moves a floor and a ceiling that are far ahead back to the clock, and returns the old
    /// ceiling's time. This is the one step that can make IDs repeat.
    ///
    /// `rewind_cursors` runs while the guard allows no ID. It returns the time that the cursors
    /// then stand at, which the new ceiling still covers.
    pub fn rewind(
        &self,
        mut sequence: impl Sequence,
        now_ms: i64,
        rewind_cursors: impl FnOnce() -> i64,
    ) -> Result<i64> {
        let latest_ms = now_ms + ORDINARY_LEAD_MS;
        self.read(&mut sequence);
        self.guard.cancel_block();
        let mut position_ms = rewind_cursors().clamp(now_ms, latest_ms);
        let old_ms = self.time_ms();
        match self.guard.floor_ms() {
            floor_ms if floor_ms > latest_ms => self.guard.floor_ms.store(now_ms + 1, Release),
            floor_ms => position_ms = position_ms.max(floor_ms - 1),
        }
        let highest = self.layout.last_id_at(position_ms + BLOCK_MS);
        let ceiling = self.guard.ceiling.fetch_min(highest, AcqRel).min(highest);
        sequence.update(|_| Some(ceiling));
        sequence.make_durable()?;
        Ok(old_ms)
    }
}
