//! Leases on shard numbers: what a backend caches of them, and their SQL functions.

mod functions;
pub mod held;
