//! Data that connections share under a lock.

use std::cell::RefCell;

/// A lock around a `T`. In PostgreSQL it is an LWLock, so `work` must be quick, and must not take
/// the same lock again.
pub trait Lock<T> {
    fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R;
}

/// A `RefCell` serves as the lock in a program with one thread, such as the simulator.
impl<T> Lock<T> for RefCell<T> {
    fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.borrow_mut())
    }
}
