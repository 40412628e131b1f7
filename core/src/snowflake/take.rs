//! The fast path: the lock-free step that issues an ID.

use super::{Ceiling, Cursor, Layout, Turns};
use crate::atomic::Ordering::*;
use crate::lease::Permit;

/// All that one call issues from.
#[derive(Clone, Copy)]
pub struct Generator<'a> {
    pub layout: &'a Layout,
    pub turns: Turns,
    /// The call's shard and node, as an ID whose tick is zero.
    pub origin: i64,
    /// The server's cursor for that origin.
    pub cursor: &'a Cursor,
    /// The database's ceiling for the layout.
    pub shared: Ceiling<'a>,
    /// A named generator's own ceiling.
    pub own: Option<Ceiling<'a>>,
}

/// Why no ID was issued. `at_ms` is the time that it would have had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocked {
    /// The clock is before the layout's epoch.
    BeforeEpoch,
    /// The layout has no IDs left.
    Ended,
    /// That time is too far ahead of the clock.
    Ahead { at_ms: i64 },
    /// The lease does not cover that time.
    Unleased { at_ms: i64 },
    /// That time is not far enough below a ceiling.
    Unreserved { at_ms: i64 },
    /// The database has not announced what [`Turns`] demands.
    Unannounced,
}

impl<'a> Generator<'a> {
    #[inline(always)]
    pub fn with_own(self, own: Option<Ceiling<'a>>) -> Self {
        Self { own, ..self }
    }
    /// Returns the time before which a flushed ceiling covers this generator's IDs.
    #[inline(always)]
    pub(super) fn durable_limit_ms(&self) -> i64 {
        let limit_ms = self.shared.guard.limit_ms.load(Acquire);
        match self.own {
            Some(own) => limit_ms.max(own.guard.flushed_limit_ms.load(Acquire)),
            None => limit_ms,
        }
    }

    /// Takes the next ID, if it stays `spare_ms` short of the end of the reserved block.
    ///
    /// The time and the count move in one compare-and-swap, so no two callers get the same tick.
    /// The count runs on from one time unit to the next, and carries into the time when it wraps.
    #[inline(always)]
    pub fn take(
        &self,
        now_ms: i64,
        max_lead_ms: i64,
        spare_ms: i64,
        permit: Option<&Permit>,
    ) -> Result<i64, Blocked> {
        let (layout, cursor, origin) = (self.layout, self.cursor, self.origin);
        let now = layout.unit_at(now_ms).ok_or(Blocked::BeforeEpoch)?;
        let mut next = cursor.0.load(Acquire);
        // A retry means that another caller got a tick. The block is finite, so the loop ends.
        loop {
            // A floor is written before a limit or an announcement, and read after them. So whoever
            // sees an empty guard's first limit also sees the floor that lies above the old ceiling.
            let mut limit_ms = self.durable_limit_ms();
            let announced = self.shared.guard.announced.load(Acquire);
            let mut floor_ms = self.shared.guard.floor_ms();
            if let Some(own) = self.own {
                limit_ms = limit_ms.min(own.guard.limit_ms.load(Acquire));
                floor_ms = floor_ms.max(own.guard.floor_ms());
            }
            if let Some(permit) = permit {
                floor_ms = floor_ms.max(permit.inherited_ms() + 1);
            }

            let mut unit = now.max(next >> layout.count_bits);
            if layout.start_ms(unit) < floor_ms {
                unit = layout.unit_at(floor_ms - 1).map_or(unit, |last| last + 1);
            }
            let mut max_lead_ms = max_lead_ms;
            if let Some(parity) = self.turns.parity(origin, announced) {
                unit += (unit ^ parity) & 1;
                // Otherwise a strict clock rule would hold up every other call.
                max_lead_ms = max_lead_ms.max(1);
            }
            if unit > layout.max_unit() {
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
            if self.turns.must_announce(origin) & !announced != 0 {
                return Err(Blocked::Unannounced);
            }
            if at_ms + spare_ms >= limit_ms {
                return Err(Blocked::Unreserved { at_ms });
            }
            let tick = unit << layout.count_bits | next & layout.max_count();
            if let Err(current) = cursor.0.compare_exchange(next, tick + 1, AcqRel, Acquire) {
                next = current;
                continue;
            }
            // If the number has been released meanwhile, the tick becomes a gap.
            return match permit {
                Some(permit) if !permit.confirm(at_ms) => Err(Blocked::Unleased { at_ms }),
                _ => Ok(layout.id(tick, 0) | origin),
            };
        }
    }
}
