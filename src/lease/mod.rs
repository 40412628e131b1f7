//! Leases on shard numbers: what a backend caches of them, and their SQL functions.

pub mod cache;
mod functions;
