//! What happens when the guard cannot issue: the clock rule, and reserving a block.

use super::{Blocked, Cursor, Guard, Layout};
use crate::atomic::Ordering::*;
use crate::error::{Code, Error, Result};
use crate::lease::Permit;
use crate::sequence::Sequence;
use crate::time::{iso, span};

/// How far a reservation raises the ceiling above the ID that asked for it.
pub const BLOCK_MS: i64 = 1000;
/// A burst and a restart together can put a guard this far ahead of the clock. A rewind moves only
/// a guard that is further ahead.
pub(super) const ORDINARY_LEAD_MS: i64 = 3000;
/// A call retries only after a wait or a reservation, so this many attempts mean that something
/// keeps undoing one of them.
const MAX_ATTEMPTS: u32 = 1000;

#[derive(Clone, Copy, Debug)]
pub struct ClockRule {
    /// `i64::MAX` for no limit.
    pub max_lead_ms: i64,
    pub max_wait_ms: i64,
}

/// What monitoring counts.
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
    /// The generator's sequence. `None` if `wait` is false and someone else has it.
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

    /// Once less than this is left of a block, the next caller renews it.
    pub fn spare_units(&self) -> u64 {
        self.block_units().div_ceil(2)
    }

    /// [`Self::next_from`] the guard's own cursor.
    pub fn next(
        &self,
        host: &mut impl Host,
        rule: ClockRule,
        permit: Option<&Permit>,
    ) -> Result<u64> {
        self.next_from(self.guard.cursor(), host, rule, permit)
    }

    /// Issues a tick, waiting or reserving as needed. A refusal changes nothing.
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
                    let needed = unit >= self.guard.limit.load(Acquire);
                    if let Some(sequence) = host.lock(needed)?
                        && self.reserve(sequence, unit)?
                    {
                        host.count(Event::Reservation);
                    }
                    spare_units = 0;
                }
                Err(Blocked::Ahead { at_ms }) => {
                    // Read the clock again: others may have moved the guard while we were off the CPU.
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

    /// Raises the ceiling a block above `unit`, and says whether it had to.
    ///
    /// The crash argument: no cursor issues a tick at or above `limit`; `limit` rises only here,
    /// after the ceiling that covers it is durable; and an empty guard puts the floor of all its
    /// cursors above the ceiling that it finds before it has a `limit`. So whatever was issued, for
    /// any shard, committed or not, is at or below the ceiling that a restarted server or a promoted
    /// standby starts above. A named generator's ceiling can be durable by way of the database's
    /// [`Horizon`](super::Horizon), which has the rest of the argument.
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

    /// Updates the guard from the sequence's value, and says whether someone else has raised it.
    ///
    /// The guard moves above any value that someone has put there: one below the ceiling may still
    /// be an imported ID that the guard has not reached. A lowered value also cancels the block, so
    /// that the ceiling is durably restored before anything more is issued.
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

    /// Whether the sequence still holds the guard's ceiling.
    pub fn matches_ceiling(&self, found: i64) -> bool {
        found == self.guard.ceiling.load(Acquire)
    }

    /// Updates the guard from a sequence that someone else has changed. If it was lowered, the next
    /// call puts the ceiling back before it issues anything.
    pub fn reconcile(&self, mut sequence: impl Sequence) {
        sequence.update(|found| {
            self.observe_sequence(found.last_value);
            None
        });
    }

    /// As [`Self::reconcile`], but puts a lowered ceiling back at once, durably, so that the IDs
    /// already issued under it cannot repeat.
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

    /// Moves a guard and a ceiling that are far ahead of the clock back to it, and returns the old
    /// ceiling's time. This is the one step that can make IDs repeat.
    pub fn rewind(&self, sequence: impl Sequence, now_ms: i64) -> Result<i64> {
        self.rewind_with(&[], sequence, now_ms)
    }

    /// The same for a guard whose shards have `cursors` of their own.
    pub fn rewind_with(
        &self,
        cursors: &[Cursor],
        mut sequence: impl Sequence,
        now_ms: i64,
    ) -> Result<i64> {
        let (guard, layout) = (self.guard, self.layout);
        let now = layout
            .unit_at(now_ms)
            .ok_or_else(|| self.before_epoch(now_ms))?
            .min(layout.max_unit());
        let mut old: i64 = 0;
        sequence.update(|found| {
            self.observe_sequence(found.last_value);
            guard.limit.store(0, Release);
            let is_far_ahead = |unit: u64| layout.start_ms(unit) - now_ms > ORDINARY_LEAD_MS;
            if is_far_ahead(guard.floor.load(Acquire)) {
                guard.floor.store(now + 1, Release);
            }
            let mut highest = now;
            for cursor in cursors.iter().chain([guard.cursor()]) {
                if is_far_ahead(cursor.unit(layout)) {
                    cursor.0.store((now + 1) << layout.sequence_bits, Release);
                }
                highest = highest.max(cursor.unit(layout));
            }
            old = guard.ceiling.load(Acquire);
            let ceiling = old.min(layout.last_id_of(highest + self.block_units()));
            guard.ceiling.store(ceiling, Release);
            Some(ceiling)
        });
        sequence.make_durable()?;
        Ok(layout.ceiling_ms(old))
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
    // The first tick above a watermark lies in the unit after it, and no unit is over a second.
    let inherited = permit.is_some_and(|permit| at_ms - permit.floor_ms() <= 1000);
    let (behind, hint) = if inherited {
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
