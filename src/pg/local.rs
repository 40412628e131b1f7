//! State that belongs to one backend.

use std::cell::RefCell;

/// A static that only the backend's one thread uses. Faster than a thread-local, which in a shared
/// library costs a call.
pub struct Local<T>(RefCell<T>);

// SAFETY: PostgreSQL calls this library from one thread, and the library starts no other.
unsafe impl<T> Sync for Local<T> {}

impl<T> Local<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    /// `work` must not call into PostgreSQL, which could call back in through `hooks`.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.borrow_mut())
    }
}
