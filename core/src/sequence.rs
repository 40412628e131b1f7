//! The durable number behind every generator and counter.

use super::error::Result;

/// What a sequence holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub last_value: i64,
    pub is_called: bool,
}

impl Position {
    /// The highest value that has been handed out.
    pub fn used(self) -> i64 {
        if self.is_called {
            self.last_value
        } else {
            self.last_value.saturating_sub(1)
        }
    }
}

/// A sequence, while its reservation lock is held. Dropping it releases the lock.
pub trait Sequence {
    /// Passes the position to `change` and stores the value that it returns, if any, atomically
    /// with respect to `nextval` and `setval`. No rollback undoes it, but a crash may.
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>);

    /// Returns once the last update is on disk, here and on any synchronous standby.
    fn make_durable(&mut self) -> Result<()>;
}
