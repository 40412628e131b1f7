//! Leaving a database's leases to whichever server goes on from its WAL.
//!
//! At a switchover a release is not enough. A coordinator in the same cluster is shutting down too,
//! and soon after a crash the watermark cannot be lowered. So the worker's last act is to write its
//! tenure into a sequence, which the standbys replay after every ceiling that it issued under. A
//! server that finds it there is the heir that `ids::lease` speaks of.

use std::cell::Cell;

use crate::extension_schema::ExtensionSchema;
use crate::ids::error::Result;
use crate::ids::inline::InlineOption;
use crate::ids::lock::Lock;
use crate::pg::sequence::Open;
use crate::pg::shared_memory::Key;
use crate::pg::transaction;
use crate::random;
use crate::shared::{Handover, LinkKey, LinkSlot};

/// A random number for one worker's care of one database. The runs of all the database's links
/// come from it, so that a single value in the sequence stands for them all.
pub(super) struct Tenure(Cell<i64>);

impl Tenure {
    pub fn new() -> Self {
        // Not negative, to lie within the sequence's bounds.
        Self(Cell::new((random::word() >> 1) as i64))
    }

    pub fn number(&self) -> i64 {
        self.0.get()
    }

    pub fn begin_anew(&self) {
        self.0.set(Self::new().number());
    }
}

/// With the database's OID in it, a copy made by CREATE DATABASE is no heir.
pub(super) fn run_of(tenure: i64, link: &LinkKey) -> i64 {
    tenure ^ link.hash().number(link.database.to_u32()).finish() as i64
}

/// Tells the worker where this database's sequence is and what it holds.
pub fn publish(link: &LinkSlot) {
    // There the value that matters is still to come.
    if transaction::is_on_standby() {
        return;
    }
    // Without the sequence, as under the script of 0.1.0, leases are only released or run out.
    if let Ok(Some(handover)) = look_up() {
        link.state.with(|state| state.handover.set(handover));
    }
}

fn look_up() -> Result<Option<Handover>> {
    let Some(sequence) = ExtensionSchema::newer_relation("handover") else {
        return Ok(None);
    };
    let Some(sequence) = Open::without_waiting(sequence)? else {
        return Ok(None);
    };
    let position = sequence.read()?;
    let mut retired: InlineOption<i64> = InlineOption::None;
    if position.is_called {
        retired.set(position.last_value);
    }
    Ok(Some(Handover {
        sequence: sequence.location()?,
        retired,
    }))
}
