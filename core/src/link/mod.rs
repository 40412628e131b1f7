//! The link between a database and its coordinator.
//!
//! Connections never talk to the coordinator themselves: what they are granted serves the whole
//! database, and must outlive their transactions. They leave a request in the link's [`Mailbox`]
//! and wait, as a [`Waiter`]. The link's [`Worker`] reads the requests, makes one exchange with the
//! coordinator at a time, and writes the outcome to the mailbox.

mod mailbox;
mod waiter;
mod worker;

pub use mailbox::{Contact, Mailbox, Notice, Outcomes, Topic};
pub use waiter::{Client, Failure, RetryPolicy, Waiter};
pub use worker::{Transport, WantedCounter, Worker, WorkerHost};

// Not a type alias, through which the variants could not be imported.
