//! Counters: small numbers that a coordinator hands out in ranges, and databases issue from memory.

mod chain;
mod counter;
mod stock;

use serde::{Deserialize, Serialize};

pub use chain::{Chain, CurrentRange};
pub use counter::{Counter, Grant, Size};
pub use stock::{Guarded, LocalCounter, Stock};

/// The values `first..=last`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    pub first: i64,
    pub last: i64,
}

impl Range {
    pub fn size(self) -> u64 {
        self.last.abs_diff(self.first).saturating_add(1)
    }
}
