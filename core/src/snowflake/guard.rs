//! Issues ticks from shared memory without taking a lock. [`Layout`] defines ticks and units.

use super::Layout;
use crate::atomic::{AtomicI64, AtomicU64, Ordering::*};
use crate::lease::Permit;

/// A generator's state in shared memory. All zeroes is an *empty* guard, which issues nothing until
/// a reservation has read the ceiling from the generator's sequence.
#[derive(Default)]
#[repr(C)]
pub struct Guard {
    /// The cursor for the shards that do not have their own.
    cursor: Cursor,
    /// The lowest unit in which any cursor may issue a tick.
    pub(super) floor: AtomicU64,
    /// The first unit that no durable ceiling covers. Ticks are issued only in lower units.
    pub(super) limit: AtomicU64,
    /// The value that we last read from the sequence or wrote to it, durable or not. If the
    /// sequence is higher, someone else has raised it. Changed only under the reservation lock.
    pub(super) ceiling: AtomicI64,
}

/// The lowest tick that has not been issued yet, for one shard or for several. A shard must use the
/// same cursor for as long as the guard exists.
#[derive(Default)]
#[repr(C)]
pub struct Cursor(pub(super) AtomicU64);

impl Cursor {
    /// Clears the cursor, so that a new guard can use it.
    pub fn reset(&self) {
        self.0.store(0, Release);
    }

    /// Returns the earliest time that the next tick can have.
    #[inline]
    pub fn next_ms(&self, layout: &Layout) -> i64 {
        layout.start_ms(self.unit(layout))
    }

    /// Returns the time of the last tick that was issued or skipped, or `None` if there is none.
    pub fn position_ms(&self, layout: &Layout) -> Option<i64> {
        // Use a read-modify-write, which is ordered with the compare-and-swap in `take_from`.
        let last = self.0.fetch_add(0, AcqRel).checked_sub(1)?;
        Some(layout.start_ms(last >> layout.count_bits))
    }

    #[inline]
    pub(super) fn unit(&self, layout: &Layout) -> u64 {
        self.0.load(Acquire) >> layout.count_bits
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
    /// Returns the guard's built-in cursor.
    #[inline]
    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    /// Calls [`Self::take_from`] with the guard's built-in cursor.
    pub fn take(
        &self,
        layout: &Layout,
        now_ms: i64,
        max_lead_ms: i64,
        spare_units: u64,
        permit: Option<&Permit>,
    ) -> Result<u64, Blocked> {
        self.take_from(
            &self.cursor,
            layout,
            now_ms,
            max_lead_ms,
            spare_units,
            permit,
        )
    }

    /// Takes a cursor's next tick, provided that at least `spare_units` of the reserved block
    /// remain after the tick's unit.
    ///
    /// The time and the count advance in one compare-and-swap, so no two callers get the same tick.
    /// The count is not reset when the unit changes, and it carries into the time when it wraps.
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
        let mut lowest_unit = layout.unit_at(now_ms).ok_or(Blocked::BeforeEpoch)?;
        if let Some(permit) = permit
            && let Some(inherited) = layout.unit_at(permit.inherited_ms())
        {
            lowest_unit = lowest_unit.max(inherited + 1);
        }
        let mut next = cursor.0.load(Acquire);
        // A retry means that another caller got a tick. The block is finite, so the loop ends.
        loop {
            // A reservation writes the floor before the limit, and we read them in the opposite
            // order. So if we see an empty guard's first limit, we also see the floor that the
            // reservation put above the old ceiling.
            let limit = self.limit.load(Acquire);
            let floor = self.floor.load(Acquire);
            let unit = lowest_unit.max(floor).max(next >> layout.count_bits);
            // No block extends past the end of the layout, so a tick that is well inside a block
            // needs no check against that end.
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
            let tick = unit << layout.count_bits | next & layout.max_count();
            if let Err(current) = cursor.0.compare_exchange(next, tick + 1, AcqRel, Acquire) {
                next = current;
                continue;
            }
            // If the lease has been released meanwhile, discard the tick, which leaves a gap.
            return match permit {
                Some(permit) if !permit.confirm(at_ms) => Err(Blocked::Unleased { at_ms }),
                _ => Ok(tick),
            };
        }
    }

    /// Returns the value that the generator's sequence should hold, or 0 for an empty guard.
    #[inline]
    pub fn ceiling(&self) -> i64 {
        self.ceiling.load(Acquire)
    }

    /// Returns [`Cursor::position_ms`] of the built-in cursor, which is `None` for an empty guard.
    pub fn position_ms(&self, layout: &Layout) -> Option<i64> {
        self.cursor.position_ms(layout)
    }

    /// Makes every cursor issue only IDs above `value`. It never moves a cursor back.
    pub(super) fn move_above(&self, layout: &Layout, value: i64) {
        let unit = layout.unit_above(value);
        self.floor.fetch_max(unit, AcqRel);
        self.cursor.0.fetch_max(unit << layout.count_bits, AcqRel);
    }
}
