//! The part of a lease that the hot path uses.

use crate::atomic::{AtomicI64, Ordering::*};

/// IDs may be dated after `floor_ms`, up to `bound_ms`. All zeroes is closed.
#[derive(Default)]
#[repr(C)]
pub struct Permit {
    floor_ms: AtomicI64,
    bound_ms: AtomicI64,
    /// The latest time that an ID has had under this permit, open or since closed.
    issued_through_ms: AtomicI64,
}

impl Permit {
    /// The floor is written first and read last. So whoever sees a permit open again after
    /// another holder has had the number also sees that holder's watermark.
    pub fn open(&self, floor_ms: i64, bound_ms: i64) {
        self.floor_ms.fetch_max(floor_ms, AcqRel);
        self.bound_ms.fetch_max(bound_ms, AcqRel);
    }

    pub fn close(&self) {
        self.bound_ms.store(0, Release);
    }

    #[inline]
    pub fn covers(&self, at_ms: i64) -> bool {
        at_ms <= self.bound_ms() && at_ms > self.floor_ms()
    }

    /// Records the time of an ID that is about to be issued, and says whether the permit still
    /// covers it.
    ///
    /// A release closes the permit and then reads the recorded time. So either it counts this ID,
    /// or we see here that the permit has closed.
    #[inline]
    pub fn confirm(&self, at_ms: i64) -> bool {
        // Only the first ID of a time unit has to write.
        if self.issued_through_ms.load(Acquire) < at_ms {
            self.issued_through_ms.fetch_max(at_ms, AcqRel);
        }
        self.covers(at_ms)
    }

    pub fn issued_through_ms(&self) -> i64 {
        // A read-modify-write, so that it is totally ordered with those in `confirm`.
        self.issued_through_ms.fetch_add(0, AcqRel)
    }

    #[inline]
    pub fn floor_ms(&self) -> i64 {
        self.floor_ms.load(Acquire)
    }

    #[inline]
    pub fn bound_ms(&self) -> i64 {
        self.bound_ms.load(Acquire)
    }
}
