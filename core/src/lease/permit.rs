//! The part of a lease that the hot path uses.

use crate::atomic::{AtomicI64, Ordering::*};

/// The times that a lease allows in IDs: after `inherited_ms`, which is the previous holder's
/// watermark, and up to `bound_ms`. All zeroes is a closed permit, which allows none.
#[derive(Default)]
#[repr(C)]
pub struct Permit {
    inherited_ms: AtomicI64,
    bound_ms: AtomicI64,
    /// The latest time in any ID issued under this permit. Closing the permit does not clear it.
    issued_through_ms: AtomicI64,
}

impl Permit {
    /// Opens or extends the permit.
    ///
    /// `inherited_ms` is written before `bound_ms` and read after it. So a caller that sees the
    /// permit reopen after another holder had the number also sees that holder's watermark.
    pub fn open(&self, inherited_ms: i64, bound_ms: i64) {
        self.inherited_ms.fetch_max(inherited_ms, AcqRel);
        self.bound_ms.fetch_max(bound_ms, AcqRel);
    }

    pub fn close(&self) {
        self.bound_ms.store(0, Release);
    }

    #[inline]
    pub fn covers(&self, at_ms: i64) -> bool {
        at_ms <= self.bound_ms() && at_ms > self.inherited_ms()
    }

    /// Records the time of an ID that is about to be issued. Returns whether the permit still
    /// covers that time.
    ///
    /// A release closes the permit and then reads the recorded time. So either the release sees
    /// this ID's time, or we see here that the permit has closed.
    #[inline]
    pub fn confirm(&self, at_ms: i64) -> bool {
        // Only the first ID of a time unit has to write.
        if self.issued_through_ms.load(Acquire) < at_ms {
            self.issued_through_ms.fetch_max(at_ms, AcqRel);
        }
        self.covers(at_ms)
    }

    pub fn issued_through_ms(&self) -> i64 {
        // Use a read-modify-write, which is totally ordered with the writes in `confirm`.
        self.issued_through_ms.fetch_add(0, AcqRel)
    }

    #[inline]
    pub fn inherited_ms(&self) -> i64 {
        self.inherited_ms.load(Acquire)
    }

    #[inline]
    pub fn bound_ms(&self) -> i64 {
        self.bound_ms.load(Acquire)
    }
}
