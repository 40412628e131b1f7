//! The rules for making and reading idgen's IDs. This crate does not depend on PostgreSQL.
//!
//! The caller passes in clocks, randomness, storage and the network. That lets the simulator and
//! the model checker run the same code as the extension does.

#![forbid(unsafe_code, clippy::disallowed_methods)]

pub mod alphabet;
pub mod base62;
pub mod cluster;
pub mod collision;
mod crockford;
mod decimal;
mod digits;
pub mod error;
pub mod inline;
pub mod inspect;
pub mod lease;
pub mod link;
pub mod lock;
pub mod nanoid;
pub mod pasted;
pub mod pin_count;
pub mod prefixed;
mod quoted_id;
pub mod range;
pub mod sequence;
mod shape;
pub mod short_code;
pub mod snowflake;
pub mod stats;
pub mod text_time;
pub mod time;
pub mod typeid;
pub mod ulid;
pub mod uuid;
pub mod validity;
pub mod watch;
pub mod wire;

/// The atomic types that the lock-free code uses. The feature `loom` substitutes the model
/// checker's.
mod atomic {
    #[cfg(feature = "loom")]
    pub use loom::sync::atomic::*;
    #[cfg(not(feature = "loom"))]
    pub use std::sync::atomic::*;
}
