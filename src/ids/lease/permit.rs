//! The two words of a lease that the hot path reads.

use crate::ids::atomic::{AtomicI64, Ordering::*};

/// IDs may be dated after `floor_ms`, up to `bound_ms`. All zeroes is closed.
#[derive(Default)]
pub struct Permit {
    floor_ms: AtomicI64,
    bound_ms: AtomicI64,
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

    #[inline]
    pub fn floor_ms(&self) -> i64 {
        self.floor_ms.load(Acquire)
    }

    #[inline]
    pub fn bound_ms(&self) -> i64 {
        self.bound_ms.load(Acquire)
    }
}
