//! 64-bit IDs made of a time, a shard and a counter.

mod generator;
mod guard;
mod layout;
mod spec;

pub use generator::{BLOCK_MS, ClockRule, Event, Generator, Host};
pub use guard::{Blocked, Guard};
pub use layout::Layout;
