//! Counters and their ranges.

mod ledger;
mod local;
mod remote;
