//! Thin wrappers of PostgreSQL. This is the only place for `unsafe`.
//!
//! A backend runs our code on one thread, so reading or writing one of its globals is safe. pgrx
//! turns an error that PostgreSQL raises into a panic. The transaction abort that follows releases
//! locks and buffer pins, so the `Drop` implementations here skip that while panicking.
#![allow(unsafe_code)]

pub mod allocator;
pub mod call;
pub mod catalog;
mod catalog_scan;
pub mod clock;
pub mod database_default;
pub mod encoding;
pub mod events;
pub mod foreign_server;
pub mod guc;
pub mod guc_record;
pub mod libpq;
mod list;
pub mod local;
pub mod lock;
pub mod lost_settings;
pub mod planner;
pub mod process;
pub mod report;
pub mod sequence;
pub mod shared_memory;
pub mod spi;
#[cfg(feature = "pg_test")]
#[allow(
    clippy::module_inception,
    reason = "pgrx looks for its tests in a schema of that name"
)]
mod tests;
pub mod transaction;
pub mod wait;
pub mod wal;
