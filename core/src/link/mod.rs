//! The link between a database and its coordinator.
//!
//! Connections never talk to the coordinator themselves, because a range or a lease serves the
//! whole database and must outlive the transaction that asked for it. A connection leaves a request
//! in the link's [`Mailbox`] and waits, using a [`Waiter`]. The link's [`Worker`] reads the
//! requests, makes one exchange with the coordinator at a time, and writes the outcome to the
//! mailbox.

mod mailbox;
mod waiter;
mod worker;

pub use mailbox::{Contact, Mailbox, Notice, Outcomes, Topic};
pub use waiter::{Client, Failure, RetryPolicy, Waiter};
pub use worker::{Transport, WantedCounter, Worker, WorkerHost};
