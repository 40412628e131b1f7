//! Snowflakes: 64-bit IDs made of a time, a shard, an optional node, and a count.
//!
//! ```
//! use idgen_core::snowflake::Layout;
//!
//! let layout = Layout::parse("discord").unwrap();
//! assert_eq!(layout.time_ms_of(175_928_847_299_117_063), Ok(1_462_015_105_796));
//! assert_eq!(layout.make(1_462_015_105_796, 32, 7), Ok(175_928_847_299_117_063));
//! ```

mod generator;
mod guard;
mod horizon;
mod layout;
mod packed;
mod shared_ceiling;
mod spec;
mod stored;

pub use generator::{BLOCK_MS, ClockRule, Event, Generator, Host};
pub use guard::{Blocked, Cursor, Guard};
pub use horizon::{Horizon, HorizonHost, UnderHorizon};
pub use layout::Layout;
pub use packed::Mark;
pub use shared_ceiling::Ceiling;
pub use stored::{Encoding, Label, pooled_time_ms};
