//! The lock-free step that issues a tick.

use super::Layout;
use crate::ids::atomic::{AtomicI64, AtomicU64, Ordering::*};
use crate::ids::lease::Permit;

/// What all connections share for one generator. All zeroes is an empty guard, which can issue
/// nothing until a reservation has read the ceiling.
#[derive(Default)]
#[repr(C)]
pub struct Guard {
    /// The lowest tick that has not been issued.
    pub(super) next: AtomicU64,
    /// Units below this one are under a durable ceiling.
    pub(super) limit: AtomicU64,
    /// The value that we last saw in the sequence or put there, durable or not. A higher one was
    /// put there by someone else. Changed only under the reservation lock.
    pub(super) ceiling: AtomicI64,
}

/// Why no tick was issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocked {
    BeforeEpoch,
    Ended,
    /// The tick's time would lead the clock by too much.
    Ahead {
        at_ms: i64,
    },
    /// The lease does not cover the tick's time.
    Unleased {
        at_ms: i64,
    },
    /// The tick is not far enough below the durable ceiling.
    Unreserved {
        unit: u64,
    },
}

impl Guard {
    /// Takes the next tick, if it stays `spare_units` short of the end of the block.
    ///
    /// Time and counter move in one compare-and-swap, so no two callers get the same tick. The
    /// counter runs on from one unit to the next, and carries into the time when it wraps.
    #[inline(always)]
    pub fn take(
        &self,
        layout: &Layout,
        now_ms: i64,
        max_lead_ms: i64,
        spare_units: u64,
        permit: Option<&Permit>,
    ) -> Result<u64, Blocked> {
        let mut lowest = layout.unit_at(now_ms).ok_or(Blocked::BeforeEpoch)?;
        if let Some(permit) = permit
            && let Some(inherited) = layout.unit_at(permit.floor_ms())
        {
            lowest = lowest.max(inherited + 1);
        }
        let mut next = self.next.load(Acquire);
        // Each turn means that another caller got a tick, and the block has only so many.
        loop {
            let unit = lowest.max(next >> layout.sequence_bits);
            let limit = self.limit.load(Acquire);
            // No block reaches past the layout's end, so well inside one there is no need to look.
            let is_well_inside = unit + spare_units < limit;
            if !is_well_inside && unit > layout.max_unit() {
                return Err(Blocked::Ended);
            }
            let at_ms = layout.start_ms(unit);
            if at_ms - now_ms > max_lead_ms {
                return Err(Blocked::Ahead { at_ms });
            }
            if let Some(permit) = permit
                && !permit.covers(at_ms)
            {
                return Err(Blocked::Unleased { at_ms });
            }
            // The last block of a layout cannot be renewed, so none of it is kept spare.
            if !is_well_inside && layout.max_unit() >= limit {
                return Err(Blocked::Unreserved { unit });
            }
            let tick = unit << layout.sequence_bits | next & layout.max_sequence();
            if let Err(current) = self.next.compare_exchange(next, tick + 1, AcqRel, Acquire) {
                next = current;
                continue;
            }
            // If the number has been released meanwhile, the tick becomes a gap.
            return match permit {
                Some(permit) if !permit.confirm(at_ms) => Err(Blocked::Unleased { at_ms }),
                _ => Ok(tick),
            };
        }
    }

    /// The value that the sequence should hold. 0 for an empty guard.
    #[inline(always)]
    pub fn ceiling(&self) -> i64 {
        self.ceiling.load(Acquire)
    }

    /// The earliest time that the next tick can have.
    #[inline(always)]
    pub fn next_ms(&self, layout: &Layout) -> i64 {
        layout.start_ms(self.unit(layout))
    }

    /// The time of the last tick that was issued or skipped; `None` for an empty guard.
    pub fn position_ms(&self, layout: &Layout) -> Option<i64> {
        // A read-modify-write, to fall into one order with the compare-and-swap in `take`.
        let last = self.next.fetch_add(0, AcqRel).checked_sub(1)?;
        Some(layout.start_ms(last >> layout.sequence_bits))
    }

    /// Moves the guard above `value`. It never moves back.
    pub(super) fn pass(&self, layout: &Layout, value: i64) {
        self.next
            .fetch_max(layout.unit_above(value) << layout.sequence_bits, AcqRel);
    }

    #[inline(always)]
    pub(super) fn unit(&self, layout: &Layout) -> u64 {
        self.next.load(Acquire) >> layout.sequence_bits
    }
}
