//! Shard numbers: which one a call issues for, and the leases on them.

pub mod cache;
mod functions;
pub mod shard;
