//! The interface to the PostgreSQL sequence that stores a generator's or a counter's state.

use super::error::Result;

/// The state of a sequence, in the columns that PostgreSQL shows for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub last_value: i64,
    pub is_called: bool,
}

impl Position {
    /// Returns the highest value that has been handed out.
    pub fn used(self) -> i64 {
        self.last_value.saturating_sub((!self.is_called).into())
    }
}

/// A sequence whose reservation lock we hold. Dropping the value releases the lock.
pub trait Sequence {
    /// Passes the position to `change` and stores the value that it returns, if any, atomically
    /// with respect to `nextval` and `setval`. No rollback undoes it, but a crash may.
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>);

    /// Returns once the last update is on disk, here and on any synchronous standby.
    fn make_durable(&mut self) -> Result<()>;
}
