//! A reference count that keeps a value in shared memory from being evicted while it is in use.

use super::atomic::{AtomicU64, Ordering::*};

const COUNT_BITS: u32 = 32;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;

/// The high half is the generation: how many values the slot has had before this one. The low half
/// counts the pins.
#[derive(Default)]
#[repr(transparent)]
pub struct PinCount(AtomicU64);

impl PinCount {
    pub fn generation(&self) -> u32 {
        (self.0.load(Acquire) >> COUNT_BITS) as u32
    }

    /// Returns the number of pins that all processes together hold.
    pub fn pins(&self) -> u64 {
        self.0.load(Acquire) & COUNT_MASK
    }

    /// Adds a pin. Returns false, and adds none, if the value of that generation has been evicted.
    #[inline]
    pub fn pin(&self, generation: u32) -> bool {
        let add_pin = |state: u64| ((state >> COUNT_BITS) as u32 == generation).then(|| state + 1);
        self.0.fetch_update(AcqRel, Acquire, add_pin).is_ok()
    }

    /// Removes a pin. `Release` lets whoever evicts the value see every write made under the pin.
    #[inline]
    pub fn unpin(&self) {
        self.0.fetch_sub(1, Release);
    }

    /// Starts the next generation, unless the value is pinned. Returns whether it did.
    pub fn invalidate(&self) -> bool {
        let unpinned = self.0.load(Acquire) & !COUNT_MASK;
        let next = unpinned.wrapping_add(1 << COUNT_BITS);
        self.0
            .compare_exchange(unpinned, next, AcqRel, Acquire)
            .is_ok()
    }
}
