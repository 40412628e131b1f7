//! The pure layer: every rule about IDs, with no PostgreSQL in it. Clocks, randomness, storage
//! and the network come in as arguments, so the simulator and the model checker run this very code.
#![forbid(unsafe_code)]

pub mod alphabet;
pub mod base62;
pub mod cluster;
pub mod collision;
mod crockford;
pub mod error;
pub mod inline;
pub mod inspect;
pub mod keystream;
pub mod lease;
pub mod link;
pub mod lock;
pub mod nanoid;
pub mod pasted;
// Public only for the model checker.
#[doc(hidden)]
pub mod pin_count;
pub mod prefixed;
mod printed;
pub mod range;
pub mod sequence;
pub mod shape;
pub mod short_code;
pub mod snowflake;
pub mod stats;
pub mod time;
pub mod typeid;
pub mod ulid;
pub mod uuid;
pub mod validity;
// Public only for the model checker.
#[doc(hidden)]
pub mod watch;
pub mod wire;

/// The atomics of the lock-free paths, which the model checker swaps for its own.
mod atomic {
    #[cfg(feature = "loom")]
    pub use loom::sync::atomic::*;
    #[cfg(not(feature = "loom"))]
    pub use std::sync::atomic::*;
}
