//! State that belongs to one backend.

use std::cell::RefCell;

/// A static that only the backend's main thread uses. Faster than a thread-local, which in a
/// shared library costs a call.
pub struct Local<T>(RefCell<T>);

// SAFETY: PostgreSQL calls this library from one thread, and clippy.toml forbids starting another.
// The one exception is `process::resolve`, whose thread uses no `Local`.
unsafe impl<T> Sync for Local<T> {}

impl<T> Local<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    /// Runs `work` on the value. `work` must not call into PostgreSQL, which could call back
    /// through `events` while the value is borrowed.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.borrow_mut())
    }

    #[inline(always)]
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.0.borrow().clone()
    }

    /// Returns the old value, so that it is dropped only after the borrow has ended.
    pub fn replace(&self, value: T) -> T {
        self.0.replace(value)
    }
}
