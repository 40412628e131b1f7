//! Snowflakes: issuing them, looking after their generators, and reading them.
//!
//! A call goes from `functions` to `lookup`, which finds its `GeneratorHandle`. The handle's
//! `try_next` is a clock read and a compare-and-swap. When that cannot issue, its `next` waits for
//! the clock, reserves a block or takes a lease.

mod caller;
mod encoded_sequence;
mod functions;
mod generator;
mod horizon;
mod internal;
mod lookup;
pub mod named;
mod place;
pub mod pool;
mod reading;
mod registration;
mod shard_ops;
mod time_conditions;

pub use reading::warn_of_layout_mistake;
pub use registration::{Kind, Registration, check_suitable};
