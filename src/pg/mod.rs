//! Thin wrappers of PostgreSQL. This is the only place for `unsafe`.
//!
//! A backend runs our code on one thread, so reading or writing one of its globals is safe. An
//! error that PostgreSQL raises under us arrives as a panic; the abort that follows frees its locks
//! and pins, which is why the `Drop`s here do nothing while panicking.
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
