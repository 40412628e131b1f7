//! Snowflakes: 64-bit IDs made of a time, a shard, an optional node, and a count.
//!
//! ```
//! use idgen_core::snowflake::Layout;
//!
//! let layout = Layout::parse("discord").unwrap();
//! assert_eq!(layout.time_ms_of(175_928_847_299_117_063), Ok(1_462_015_105_796));
//! assert_eq!(layout.make(1_462_015_105_796, 32, 7), Ok(175_928_847_299_117_063));
//! ```

mod ceiling;
pub mod cursor;
mod generator;
mod layout;
mod packed;
mod spec;
mod take;
mod turns;

pub use ceiling::{BLOCK_MS, Ceiling, Guard, ORDINARY_LEAD_MS};
pub use cursor::{Cursor, CursorMap, CursorPlace, TickFormat};
pub use generator::{ClockRule, Event, Host, SPARE_MS, Which};
pub use layout::{Layout, time_ms_of_unnamed};
pub use packed::Mark;
pub use spec::PRESETS;
pub use take::{Blocked, Generator};
pub use turns::Turns;
