//! The slow path, for when the guard cannot issue a tick: waits for the clock or for a lease, or
//! reserves a block of IDs by raising the ceiling.

use super::{Blocked, Cursor, Guard, Layout};
use crate::atomic::Ordering::*;
use crate::error::{Code, Error, Result};
use crate::lease::Permit;
use crate::sequence::Sequence;
use crate::time::{iso, span};

/// How far a reservation raises the ceiling above the ID that needed the reservation.
pub const BLOCK_MS: i64 = 1000;
/// A burst and a restart together can put a guard this far ahead of the clock. A rewind moves only
/// a guard that is further ahead.
pub(super) const ORDINARY_LEAD_MS: i64 = 3000;
/// A call retries only after a wait or a reservation. This many attempts therefore mean that
/// something keeps moving the clock or the sequence.
const MAX_ATTEMPTS: u32 = 1000;

/// The settings `idgen.max_clock_lead` and `idgen.max_clock_wait`.
#[derive(Clone, Copy, Debug)]
pub struct ClockRule {
    /// `i64::MAX` for no limit.
    pub max_lead_ms: i64,
    pub max_wait_ms: i64,
}

/// An event that is counted for monitoring.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Wait,
    Refusal,
    Reservation,
}

/// What a call needs from the server that it runs in.
pub trait Host {
    type Sequence: Sequence;

    fn clock_ms(&self) -> i64;
    fn monotonic_ms(&self) -> i64;
    fn sleep(&mut self, ms: i64);
    /// Locks the generator's sequence. Returns `None` if it is already locked and `wait` is false.
    fn lock(&mut self, wait: bool) -> Result<Option<Self::Sequence>>;
    /// Returns once the call's permit has been renewed as far as `at_ms`.
    fn lease(&mut self, at_ms: i64) -> Result<()>;
    fn count(&mut self, event: Event);
}

#[derive(Clone, Copy)]
pub struct Generator<'a> {
    pub guard: &'a Guard,
    pub layout: &'a Layout,
}

impl Generator<'_> {
    fn block_units(&self) -> u64 {
        (BLOCK_MS / self.layout.unit_ms()) as u64
    }

    /// Returns half a block, in units. When less than that is left, the next caller renews it.
    pub fn spare_units(&self) -> u64 {
        self.block_units().div_ceil(2)
    }

    /// Calls [`Self::next_from`] with the guard's built-in cursor.
    pub fn next(
        &self,
        host: &mut impl Host,
        rule: ClockRule,
        permit: Option<&Permit>,
    ) -> Result<u64> {
        self.next_from(self.guard.cursor(), host, rule, permit)
    }

    /// Issues a tick from `cursor`, waiting or reserving as needed. A refused call changes nothing.
    pub fn next_from(
        &self,
        cursor: &Cursor,
        host: &mut impl Host,
        rule: ClockRule,
        permit: Option<&Permit>,
    ) -> Result<u64> {
        let mut spare_units = self.spare_units();
        let mut wait_until_ms: Option<i64> = None;
        let mut attempts: u32 = 0;
        while attempts < MAX_ATTEMPTS {
            let now_ms = host.clock_ms();
            match self.guard.take_from(
                cursor,
                self.layout,
                now_ms,
                rule.max_lead_ms,
                spare_units,
                permit,
            ) {
                Ok(tick) => return Ok(tick),
                Err(Blocked::BeforeEpoch) => return Err(self.before_epoch(now_ms)),
                Err(Blocked::Ended) => return Err(self.ended()),
                Err(Blocked::Unleased { at_ms }) => host.lease(at_ms)?,
                Err(Blocked::Unreserved { unit }) => {
                    // Wait for the lock only if the block is used up. Until then, leave the renewal
                    // to whoever has the lock.
                    let must_wait = unit >= self.guard.limit.load(Acquire);
                    if let Some(sequence) = host.lock(must_wait)?
                        && self.reserve(sequence, unit)?
                    {
                        host.count(Event::Reservation);
                    }
                    spare_units = 0;
                }
                Err(Blocked::Ahead { at_ms }) => {
                    // Read the clock again: others may have moved the guard while we were not
                    // running.
                    let now_ms = host.clock_ms();
                    let sleep_ms = at_ms - now_ms - rule.max_lead_ms;
                    if sleep_ms > 0 {
                        let monotonic_ms = host.monotonic_ms();
                        let until_ms = wait_until_ms.unwrap_or(monotonic_ms + rule.max_wait_ms);
                        if monotonic_ms + sleep_ms > until_ms {
                            return Err(too_far_behind(at_ms, now_ms, rule, permit));
                        }
                        if wait_until_ms.is_none() {
                            host.count(Event::Wait);
                            wait_until_ms = Some(until_ms);
                        }
                        host.sleep(sleep_ms);
                        continue;
                    }
                }
            }
            attempts += 1;
        }
        Err(Code::CLOCK
            .error(format!(
                "could not issue a snowflake in {MAX_ATTEMPTS} attempts"
            ))
            .detail("The clock or the generator's sequence moved each time."))
    }

    /// Raises the ceiling to one block above `unit`, durably. Returns false if it wrote nothing,
    /// because the block was already reserved or the guard has jumped past `unit`.
    ///
    /// Why this is crash-safe: no cursor issues a tick at or above `limit`. `limit` rises only
    /// here, after the ceiling that covers it is durable. Before an empty guard gets a `limit`, it
    /// puts the floor of all its cursors above the ceiling that it finds. So every ID that was
    /// issued, for any shard, committed or not, is at or below the ceiling that a restarted server
    /// or a promoted standby starts above. A named generator's ceiling can be made durable by the
    /// database's [`Horizon`](super::Horizon) instead, and that module explains why that is safe.
    fn reserve(&self, mut sequence: impl Sequence, unit: u64) -> Result<bool> {
        let (guard, layout) = (self.guard, self.layout);
        if (unit + self.spare_units()).min(layout.max_unit()) < guard.limit.load(Acquire) {
            return Ok(false);
        }
        let mut raised: Option<i64> = None;
        sequence.update(|found| {
            // If the guard has jumped, the clock rule must see the new tick before anything is
            // written, or each refusal would push the ceiling further.
            if !self.observe_sequence(found.last_value) || guard.floor.load(Acquire) <= unit {
                raised = Some(self.raise_ceiling(layout.last_id_of(unit + self.block_units())));
            }
            raised
        });
        let Some(ceiling) = raised else {
            return Ok(false);
        };
        sequence.make_durable()?;
        guard.limit.store(layout.unit_above(ceiling), Release);
        Ok(true)
    }

    /// Updates the guard from the sequence's value. Returns whether someone else has raised it.
    ///
    /// The guard moves above any value that someone else has stored. Even a value below the ceiling
    /// may be an imported ID that the guard has not reached. A lowered value also cancels the
    /// reserved block, so that the ceiling is restored durably before anything more is issued.
    fn observe_sequence(&self, found: i64) -> bool {
        let ceiling = self.guard.ceiling();
        if found > ceiling {
            self.guard.move_above(self.layout, found);
            self.guard.ceiling.store(found, Release);
        } else if found < ceiling {
            self.guard.move_above(self.layout, found);
            self.guard.limit.store(0, Release);
        }
        found > ceiling
    }

    fn raise_ceiling(&self, value: i64) -> i64 {
        self.guard.ceiling.fetch_max(value, AcqRel).max(value)
    }

    /// Updates the guard from a sequence that someone else has changed. If the sequence was
    /// lowered, writes the ceiling back durably, so that the IDs already issued cannot repeat.
    pub fn restore(&self, mut sequence: impl Sequence) -> Result<()> {
        let mut repair: Option<i64> = None;
        sequence.update(|found| {
            self.observe_sequence(found.last_value);
            let ceiling = self.guard.ceiling();
            // An empty guard has no ceiling to put back.
            if found.last_value < ceiling && ceiling > 0 {
                repair = Some(ceiling);
            }
            repair
        });
        match repair {
            Some(_) => sequence.make_durable(),
            None => Ok(()),
        }
    }

    /// Makes every later ID higher than `past`, durably.
    pub fn advance(&self, mut sequence: impl Sequence, past: i64) -> Result<()> {
        self.layout.check_id(past)?;
        sequence.update(|found| {
            self.observe_sequence(found.last_value);
            self.guard.move_above(self.layout, past);
            Some(self.raise_ceiling(past))
        });
        sequence.make_durable()
    }

    /// Calls [`Self::rewind_with`] for a guard that has only its built-in cursor.
    pub fn rewind(&self, sequence: impl Sequence, now_ms: i64) -> Result<i64> {
        self.rewind_with(&[], sequence, now_ms)
    }

    /// Moves the guard, its shards' `cursors` and the ceiling back to the clock, if they are far
    /// ahead of it. Returns the old ceiling's time. Only a rewind can make IDs repeat.
    pub fn rewind_with(
        &self,
        cursors: &[Cursor],
        mut sequence: impl Sequence,
        now_ms: i64,
    ) -> Result<i64> {
        let (guard, layout) = (self.guard, self.layout);
        let now_unit = layout
            .unit_at(now_ms)
            .ok_or_else(|| self.before_epoch(now_ms))?
            .min(layout.max_unit());
        let mut old_ceiling: i64 = 0;
        sequence.update(|found| {
            self.observe_sequence(found.last_value);
            guard.limit.store(0, Release);
            let is_far_ahead = |unit: u64| layout.start_ms(unit) - now_ms > ORDINARY_LEAD_MS;
            if is_far_ahead(guard.floor.load(Acquire)) {
                guard.floor.store(now_unit + 1, Release);
            }
            let mut highest_unit = now_unit;
            for cursor in cursors.iter().chain([guard.cursor()]) {
                if is_far_ahead(cursor.unit(layout)) {
                    cursor.0.store((now_unit + 1) << layout.count_bits, Release);
                }
                highest_unit = highest_unit.max(cursor.unit(layout));
            }
            old_ceiling = guard.ceiling.load(Acquire);
            let ceiling = old_ceiling.min(layout.last_id_of(highest_unit + self.block_units()));
            guard.ceiling.store(ceiling, Release);
            Some(ceiling)
        });
        sequence.make_durable()?;
        Ok(layout.ceiling_ms(old_ceiling))
    }

    fn before_epoch(&self, now_ms: i64) -> Error {
        Code::CLOCK
            .error(format!(
                "the clock is before the layout's epoch, {}",
                iso(self.layout.epoch_ms)
            ))
            .detail(format!("The clock reads {}.", iso(now_ms)))
            .hint("Set the server's clock.")
    }

    fn ended(&self) -> Error {
        Code::USED_UP.error(format!("the layout has no IDs left: it ends at {}", iso(self.layout.ends_at_ms()))).hint(
            "Check the server's clock and the sequence's value. If both are right, move to a layout that lasts longer.",
        )
    }
}

fn too_far_behind(at_ms: i64, now_ms: i64, rule: ClockRule, permit: Option<&Permit>) -> Error {
    // Blame the previous holder if the tick is within a second of its watermark. The first tick
    // above a watermark is in the next unit, and no unit is longer than a second.
    let is_inherited = permit.is_some_and(|permit| at_ms - permit.inherited_ms() <= 1000);
    let (behind, hint) = if is_inherited {
        (
            "the shard's previous holder",
            "Wait until the clock has caught up, or raise idgen.max_clock_lead.",
        )
    } else {
        (
            "the last snowflake",
            "If the clock is wrong, set it. If it was ahead and is right now, either call snowflake_rewind(), \
             or set idgen.max_clock_lead to -1 to go on from the last ID.",
        )
    };
    Code::CLOCK
        .error(format!("the clock is {} behind {behind}", span(at_ms - now_ms)))
        .detail(format!(
            "The next ID would be dated {}, and the clock reads {}. idgen.max_clock_lead is {} and idgen.max_clock_wait is {}.",
            iso(at_ms),
            iso(now_ms),
            span(rule.max_lead_ms),
            span(rule.max_wait_ms)
        ))
        .hint(hint)
}
