//! The record that this database has issued an ID in the layout `routed`. From then on, `idgen` and
//! `routed` take turns, as `core/src/snowflake/turns.rs` describes.
//!
//! The record is a value in a sequence, because a rollback must not undo it.

use idgen_core::error::Result;
use idgen_core::sequence::Sequence;
use pgrx::pg_sys::Oid;

use crate::extension;
use crate::pg::sequence::OpenSequence;

/// No margin that a tool adds to every sequence comes near this.
const USED: i64 = 1 << 62;

pub fn sequence() -> Result<Oid> {
    extension::state_relation("routed")
}

/// Returns false also if the sequence cannot be read, or is missing before the update.
pub fn are_used() -> bool {
    let value = || OpenSequence::new(sequence()?)?.highest_value();
    value().is_ok_and(|value| value >= USED)
}

/// Writes the record, unless it is there.
pub fn record_use() -> Result<()> {
    let open = OpenSequence::new(sequence()?)?;
    if open.read()?.last_value < USED {
        // The flush before the next block of IDs covers this too.
        open.lock()?.update(|_| Some(USED));
    }
    Ok(())
}
