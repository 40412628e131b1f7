//! Handing a database's leases over to whichever server continues from its WAL.
//!
//! At a switchover, releasing the leases is not enough. A coordinator in the same cluster is
//! shutting down too, and soon after a crash the watermark cannot be lowered. So just before it
//! exits, the worker writes its [`RunSeed`] into a sequence. Standbys replay that write after every
//! ceiling that covers IDs of those runs. A server that finds the seed there is the successor that
//! `idgen_core::lease` describes.

use std::cell::Cell;
use std::rc::Rc;

use idgen_core::lock::Lock;

use crate::extension;
use crate::pg::sequence::OpenSequence;
use crate::pg::{transaction, wal};
use crate::random;
use crate::shared::{Handover, LinkKey, LinkSlot};

/// A random number that the worker draws for each database that it serves. The runs of all the
/// database's links are derived from it, so one value in the sequence identifies them all.
#[derive(Clone)]
pub(super) struct RunSeed(Rc<Cell<i64>>);

impl RunSeed {
    pub fn new() -> Self {
        // Keep the seed non-negative, so that it lies within the sequence's bounds.
        Self(Rc::new(Cell::new((random::word() >> 1) as i64)))
    }

    pub fn number(&self) -> i64 {
        self.0.get()
    }

    pub fn regenerate(&self) {
        self.0.set(Self::new().number());
    }
}

/// Derives a link's run from a seed. The run depends on the database's OID, so that a copy made by
/// CREATE DATABASE is not a successor.
///
/// From PostgreSQL 19 on, logical replication can copy the sequence too. There the run also depends
/// on the system identifier, which only physical copies share. Earlier versions leave it out, so
/// that they can read the handovers of idgen 0.2.0.
pub(super) fn run_of(run_seed: i64, link: &LinkKey) -> i64 {
    let mut place = link.database.to_u32().to_le_bytes().to_vec();
    if cfg!(feature = "pg19") {
        place.extend(wal::system_identifier().to_le_bytes());
    }
    run_seed ^ link.stable_hash(&place) as i64
}

/// Tells the worker where this database's handover sequence is, and what it holds.
pub fn publish(link: &LinkSlot) {
    // A standby may not have replayed the handover yet, so it is read only after promotion.
    // If the sequence cannot be read, leases are not handed over, and are released or expire.
    if !transaction::is_on_standby()
        && let Some(handover) = look_up()
    {
        link.state.with(|state| state.handover = Some(handover));
    }
}

fn look_up() -> Option<Handover> {
    let sequence = extension::state_relation("handover").ok()?;
    let sequence = OpenSequence::without_waiting(sequence).ok()??;
    let position = sequence.read().ok()?;
    Some(Handover {
        sequence: sequence.location().ok()?,
        run_seed: position.is_called.then_some(position.last_value),
    })
}
