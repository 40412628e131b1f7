//! The native edition's snowflakes on one shard.

mod clock;
mod concurrency;
mod copies;
mod durability;
mod failover;
mod layouts;
mod meetings;
mod named;
mod numbers;
mod routed;
mod shard_rates;
