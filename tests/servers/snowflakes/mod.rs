//! The native edition's snowflakes on one shard.

mod clock;
mod concurrency;
mod durability;
mod horizon;
mod layouts;
mod pool;
mod routed;
mod shard_rates;
