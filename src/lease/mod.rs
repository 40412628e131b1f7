//! Shard numbers: which one a call issues for, and the leases on them.

pub mod cache;
mod functions;
mod own_number;
mod set_shard;
pub mod shard;
