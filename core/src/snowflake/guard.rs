//! The lock-free step that issues a tick.

use super::Layout;
use crate::atomic::{AtomicI64, AtomicU64, Ordering::*};
use crate::lease::Permit;

/// What all connections share for one generator. All zeroes is an empty guard, which can issue
/// nothing until a reservation has read the ceiling.
#[derive(Default)]
#[repr(C)]
pub struct Guard {
    /// For the shards that have no cursor of their own.
    pub(super) next: Cursor,
    /// No cursor issues in a unit below this one.
    pub(super) floor: AtomicU64,
    /// Units below this one are under a durable ceiling.
    pub(super) limit: AtomicU64,
    /// The value that we last saw in the sequence or put there, durable or not. A higher one was
    /// put there by someone else. Changed only under the reservation lock.
    pub(super) ceiling: AtomicI64,
}

/// The lowest tick that has not been issued, for one shard or for several. A shard must keep to one
/// cursor for as long as its guard lasts.
#[derive(Default)]
#[repr(C)]
pub struct Cursor(pub(super) AtomicU64);

impl Cursor {
    /// For a guard that is new.
    pub fn reset(&self) {
        self.0.store(0, Release);
    }

    /// The earliest time that the next tick can have.
    #[inline]
    pub fn next_ms(&self, layout: &Layout) -> i64 {
        layout.start_ms(self.unit(layout))
    }

    /// The time of the last tick that was issued or skipped, if there is one.
    pub fn position_ms(&self, layout: &Layout) -> Option<i64> {
        // A read-modify-write, so that it is ordered with the compare-and-swap in `take_from`.
        let last = self.0.fetch_add(0, AcqRel).checked_sub(1)?;
        Some(layout.start_ms(last >> layout.sequence_bits))
    }

    #[inline]
    pub(super) fn unit(&self, layout: &Layout) -> u64 {
        self.0.load(Acquire) >> layout.sequence_bits
    }
}

/// Why no tick was issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocked {
    BeforeEpoch,
    Ended,
    /// The tick's time would be too far ahead of the clock.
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
    /// The cursor that the guard comes with.
    #[inline]
    pub fn cursor(&self) -> &Cursor {
        &self.next
    }

    /// [`Self::take_from`] the guard's own cursor.
    pub fn take(
        &self,
        layout: &Layout,
        now_ms: i64,
        max_lead_ms: i64,
        spare_units: u64,
        permit: Option<&Permit>,
    ) -> Result<u64, Blocked> {
        self.take_from(&self.next, layout, now_ms, max_lead_ms, spare_units, permit)
    }

    /// Takes a cursor's next tick, if it stays `spare_units` short of the end of the block.
    ///
    /// Time and counter move in one compare-and-swap, so no two callers get the same tick. The
    /// counter runs on from one unit to the next, and carries into the time when it wraps.
    #[inline(always)]
    pub fn take_from(
        &self,
        cursor: &Cursor,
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
        let mut next = cursor.0.load(Acquire);
        // A retry means that another caller got a tick. The block is finite, so the loop ends.
        loop {
            // The floor is written before the limit and read after it. So whoever sees an empty
            // guard's first limit also sees the floor that lies above the old ceiling.
            let limit = self.limit.load(Acquire);
            let floor = self.floor.load(Acquire);
            let unit = lowest.max(floor).max(next >> layout.sequence_bits);
            // No block reaches past the layout's end, so a tick well inside one needs no check for
            // it.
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
            if let Err(current) = cursor.0.compare_exchange(next, tick + 1, AcqRel, Acquire) {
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
    #[inline]
    pub fn ceiling(&self) -> i64 {
        self.ceiling.load(Acquire)
    }

    /// The earliest time that the next tick of the guard's own cursor can have.
    pub fn next_ms(&self, layout: &Layout) -> i64 {
        self.next.next_ms(layout)
    }

    /// The position of the guard's own cursor; `None` for an empty guard.
    pub fn position_ms(&self, layout: &Layout) -> Option<i64> {
        self.next.position_ms(layout)
    }

    /// Moves every cursor above `value`. They never move back.
    pub(super) fn move_above(&self, layout: &Layout, value: i64) {
        let unit = layout.unit_above(value);
        self.floor.fetch_max(unit, AcqRel);
        self.next.0.fetch_max(unit << layout.sequence_bits, AcqRel);
    }
}
