//! Writing `_idgen.ledger`, the table of each counter's latest ranges.
//!
//! Nothing here may open a subtransaction: a claim can come in the middle of a COPY that Citus is
//! sending to its workers, and thousands of them in one transaction slow every other connection.

use std::collections::BTreeSet;

use idgen_core::error::Result;
use idgen_core::range::Range;
use pgrx::pg_sys::Oid;

use crate::extension;
use crate::pg::local::Local;
use crate::pg::lock::ReservationLock;
use crate::pg::sequence::OpenSequence;
use crate::pg::{events, transaction};
use crate::random;

/// Reading the ledger can cause a serialization failure, so only one serializable transaction in
/// this many trims it.
const SERIALIZABLE_ODDS: u64 = 64;

/// The sequences of the counters that this transaction has claimed from.
static TO_TRIM: Local<BTreeSet<u32>> = Local::new(BTreeSet::new());

/// Adds a range to the ledger. With no `holder`, the row names this connection's client.
pub fn add(sequence: Oid, range: Range, holder: Option<&str>) -> Result<()> {
    events::BEFORE_COMMIT.subscribe(trim);
    events::TRANSACTION_END.subscribe(|| TO_TRIM.with(BTreeSet::clear));
    TO_TRIM.with(|counters| counters.insert(sequence.to_u32()));
    let (first, last, holder) = (range.first, range.last, holder.unwrap_or_default());
    let parameters = [sequence.into(), first.into(), last.into(), holder.into()];
    extension::execute(include_str!("add_to_ledger.sql"), &parameters)
}

/// Deletes all but the latest ranges of the counters in `TO_TRIM`. It never waits: what it has to
/// skip is left to the next transaction that claims.
fn trim() -> Result<()> {
    for sequence in TO_TRIM.replace(BTreeSet::new()) {
        if transaction::is_read_only()
            || transaction::is_serializable()
                && !random::word_from_the_system().is_multiple_of(SERIALIZABLE_ODDS)
        {
            continue;
        }
        // This transaction may have dropped the counter, or the extension.
        let sequence = Oid::from(sequence);
        let open = OpenSequence::without_waiting(sequence);
        let (Ok(Some(_)), Ok(ledger)) = (&open, extension::state_relation("ledger")) else {
            continue;
        };
        // Let one transaction trim at a time. Under REPEATABLE READ, it is an error to meet a row
        // that another has just deleted.
        if ReservationLock::hold(ledger, false) {
            extension::execute(include_str!("trim_ledger.sql"), &[sequence.into()])?;
        }
    }
    Ok(())
}
