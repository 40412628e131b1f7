//! Snowflakes: issuing them, looking after their generators, and reading them.
//!
//! A call goes from `functions` to `lookup`, which finds its `GeneratorHandle`. The handle's
//! `try_next` is a clock read and a compare-and-swap. When that cannot issue, its `next` waits for
//! the clock, reserves a block or takes a lease.

mod admin;
mod caller;
mod ceiling;
mod functions;
mod generator;
mod internal;
mod logical_shards;
mod lookup;
pub mod named;
mod reading;
mod registration;
mod rewind;
mod shard_ops;
mod time_conditions;

pub use reading::check_is_no_mistake;
pub use registration::{Kind, Registration, check_suitable};
