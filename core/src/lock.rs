//! Data that connections share under a lock.

use std::cell::RefCell;

/// In a server this is a lightweight lock, so `work` must be quick, and must not take it again.
pub trait Lock<T> {
    fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R;
}

/// For a program with one thread, such as the simulator.
impl<T> Lock<T> for RefCell<T> {
    fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.borrow_mut())
    }
}
