//! Snowflakes: issuing them, looking after their generators, and reading them.
//!
//! A call goes from `functions` to `cache`, which finds its `generator`. There `try_next` is a
//! clock read and a compare-and-swap. When that cannot issue, `next` waits, reserves or leases.

mod cache;
mod caller;
mod functions;
mod generator;
mod horizon;
mod internal;
pub mod named;
mod place;
pub mod pool;
mod reading;
mod registration;
mod shard_ops;
mod time_conditions;

pub use reading::warn_of_layout_mistake;
pub use registration::{Kind, Registration, check_suitable};
