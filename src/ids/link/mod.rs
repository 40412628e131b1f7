//! The link between a database and its coordinator.
//!
//! Connections never talk to the coordinator themselves: what they are granted serves the whole
//! database, and must outlive their transactions. They leave a wish in the link's [`Mailbox`] and
//! wait, as a [`Waiter`]. The link's [`Worker`] reads the wishes, makes one exchange with the
//! coordinator at a time, and leaves the outcome where the waiters look.

mod mailbox;
mod waiter;
mod worker;

pub use mailbox::{Contact, Mailbox, Notice, Outcomes, Topic};
pub use waiter::{Client, Failure, Patience, Waiter};
pub use worker::{Transport, WantedCounter, Worker, WorkerSite};
