//! Leases on shard numbers.

mod faults;
mod grants;
mod handover;
mod holders;
