//! Both ends of the link between a database and its coordinator, and the worker between them.

mod client;
pub mod handover;
mod route;
pub mod server;
mod worker;

pub use client::{CoordinatorClient, on_change};
