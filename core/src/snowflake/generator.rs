//! The slow path, for when a call cannot take an ID at once: waits for the clock or for a lease, or
//! reserves a block of IDs by raising a ceiling.

use super::ceiling::{BLOCK_MS, ORDINARY_LEAD_MS};
use super::{Blocked, Generator, Layout};
use crate::atomic::Ordering::*;
use crate::error::{Code, Error, Result};
use crate::lease::Permit;
use crate::sequence::Sequence;
use crate::time::{iso, span};

/// Once less than this is left of a block, the next caller renews it while the others go on.
pub const SPARE_MS: i64 = BLOCK_MS / 2;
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

/// One of a generator's two ceilings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Which {
    Shared,
    Own,
}

/// What a call needs from the server that it runs in.
pub trait Host {
    type Sequence: Sequence;

    fn clock_ms(&self) -> i64;
    fn monotonic_ms(&self) -> i64;
    fn sleep(&mut self, ms: i64);
    /// Locks a ceiling's sequence. Returns `None` if it is already locked and `wait` is false.
    fn lock(&mut self, which: Which, wait: bool) -> Result<Option<Self::Sequence>>;
    /// Returns once the call's permit has been renewed as far as `at_ms`.
    fn lease(&mut self, at_ms: i64) -> Result<()>;
    fn count(&mut self, event: Event);
}

impl Generator<'_> {
    /// Issues an ID, waiting or reserving as needed. A refusal changes nothing.
    pub fn next(
        &self,
        host: &mut impl Host,
        rule: ClockRule,
        permit: Option<&Permit>,
    ) -> Result<i64> {
        let mut spare_ms = SPARE_MS;
        let mut wait_until_ms: Option<i64> = None;
        let mut attempts: u32 = 0;
        while attempts < MAX_ATTEMPTS {
            let now_ms = host.clock_ms();
            match self.take(now_ms, rule.max_lead_ms, spare_ms, permit) {
                Ok(id) => return Ok(id),
                Err(Blocked::BeforeEpoch) => return Err(self.before_epoch(now_ms)),
                Err(Blocked::Ended) => return Err(self.ended()),
                Err(Blocked::Unleased { at_ms }) => host.lease(at_ms)?,
                Err(Blocked::Unannounced) => {
                    let _lock = host.lock(Which::Shared, true)?;
                    self.shared.announce(self.turns.must_announce(self.origin));
                }
                Err(Blocked::Unreserved { at_ms }) => {
                    self.reserve(host, at_ms, now_ms)?;
                    spare_ms = 0;
                }
                Err(Blocked::Ahead { at_ms }) => {
                    // Read the clock again, since others may have gone on while we were paused.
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
        let message = format!("could not issue a snowflake in {MAX_ATTEMPTS} attempts");
        let detail = "The clock or the generator's sequence moved each time.";
        Err(Code::CLOCK.error(message).detail(detail))
    }

    /// Raises each ceiling that has less than [`SPARE_MS`] left above `at_ms`. It waits for a lock
    /// only if the block is used up. Until then, it leaves the renewal to whoever has the lock.
    fn reserve(&self, host: &mut impl Host, at_ms: i64, now_ms: i64) -> Result<()> {
        let is_due = |limit_ms: i64| at_ms + SPARE_MS >= limit_ms;
        let mut stands_alone = false;
        let mut has_reserved = false;
        if is_due(self.durable_limit_ms())
            && let Some(mut sequence) =
                host.lock(Which::Shared, at_ms >= self.durable_limit_ms())?
            && is_due(self.durable_limit_ms())
        {
            self.shared.read(&mut sequence);
            stands_alone = self.own.is_some()
                && *self.shared.layout == Layout::UNIX_TIME
                && at_ms > now_ms.max(self.shared.time_ms()) + ORDINARY_LEAD_MS;
            has_reserved = !stands_alone && self.shared.reserve(sequence, at_ms, true)?;
        }
        if let Some(own) = self.own
            && self.shared.guard.floor_ms() <= at_ms
        {
            let limit_ms = || {
                if stands_alone {
                    own.guard
                        .limit_ms
                        .load(Acquire)
                        .min(self.durable_limit_ms())
                } else {
                    own.guard.limit_ms.load(Acquire)
                }
            };
            if is_due(limit_ms())
                && let Some(sequence) = host.lock(Which::Own, at_ms >= limit_ms())?
                && is_due(limit_ms())
            {
                has_reserved |= own.reserve(sequence, at_ms, stands_alone)?;
            }
        }
        if has_reserved {
            host.count(Event::Reservation);
        }
        Ok(())
    }

    fn before_epoch(&self, now_ms: i64) -> Error {
        let (epoch, now) = (iso(self.layout.epoch_ms), iso(now_ms));
        let error = Code::CLOCK.error(format!("the clock is before the layout's epoch, {epoch}"));
        error
            .detail(format!("The clock reads {now}."))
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
            "If the clock is wrong, set it. Otherwise wait, or set idgen.max_clock_lead to -1 to go on from the last ID. \
             Only if the clock once leapt ahead, see snowflake_rewind(), after which IDs can repeat.",
        )
    };
    let (at, now) = (iso(at_ms), iso(now_ms));
    let (lead, wait) = (span(rule.max_lead_ms), span(rule.max_wait_ms));
    let message = format!("the clock is {} behind {behind}", span(at_ms - now_ms));
    Code::CLOCK.error(message).hint(hint).detail(format!(
        "The next ID would be dated {at}, and the clock reads {now}. idgen.max_clock_lead is {lead} and idgen.max_clock_wait is {wait}."
    ))
}
