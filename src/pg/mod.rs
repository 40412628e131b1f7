//! Everything that touches PostgreSQL, and the only place for `unsafe`.
//!
//! A backend has one thread, so reading or writing one of its globals is safe. An error that
//! PostgreSQL raises under us arrives as a panic; the abort that follows frees its locks and pins,
//! which is why the `Drop`s here do nothing while panicking.
#![allow(unsafe_code)]

pub mod call;
pub mod catalog;
pub mod clock;
pub mod coordinator;
pub mod encoding;
pub mod generator;
mod hooks;
pub mod leases;
pub mod link;
mod local;
mod lock;
pub mod random;
pub mod report;
pub mod sequence;
pub mod settings;
pub mod shared;
pub mod snapshot;
pub mod spi;
pub mod supply;
pub mod transaction;
mod wait;
pub mod wal;
mod worker;
