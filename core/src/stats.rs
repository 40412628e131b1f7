//! The statistics that monitoring shows for each generator and counter.

use serde::Serialize;

use super::atomic::{AtomicU64, Ordering::Relaxed};
use super::snowflake::Event;

#[derive(Default)]
pub struct Stats {
    issued: AtomicU64,
    waits: AtomicU64,
    refusals: AtomicU64,
    reservations: AtomicU64,
}

/// A snapshot of [`Stats`].
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub issued: u64,
    pub waits: u64,
    pub refusals: u64,
    pub reservations: u64,
}

impl Stats {
    pub fn add_issued(&self, ids: u64) {
        self.issued.fetch_add(ids, Relaxed);
    }

    pub fn count(&self, event: Event) {
        let total = match event {
            Event::Wait => &self.waits,
            Event::Refusal => &self.refusals,
            Event::Reservation => &self.reservations,
        };
        total.fetch_add(1, Relaxed);
    }

    pub fn counts(&self) -> Counts {
        Counts {
            issued: self.issued.load(Relaxed),
            waits: self.waits.load(Relaxed),
            refusals: self.refusals.load(Relaxed),
            reservations: self.reservations.load(Relaxed),
        }
    }
}
