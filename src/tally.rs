//! Counts the IDs that a transaction has issued. Calls count in the backend's own memory, which is
//! cheap, and the counts are added to shared memory when the transaction ends.

use std::cell::Cell;
use std::rc::Rc;

use idgen_core::error::Result;

use crate::pg::events;
use crate::pg::local::Local;

/// The generators and counters that have issued in this transaction.
static ISSUERS: Local<Vec<Rc<dyn Issuer>>> = Local::new(Vec::new());

/// A generator or a counter, as this backend sees it.
pub trait Issuer: 'static {
    fn tally(&self) -> &Tally;
    fn report(&self, issued: u64);
    /// Makes sure that the issuer's sequence still covers what it has issued in this transaction.
    fn before_commit(&self) -> Result<()>;
}

/// Counts for the current transaction.
#[derive(Default)]
pub struct Tally {
    issued: Cell<u64>,
    reported: Cell<u64>,
}

#[inline(always)]
pub fn count<T: Issuer>(issuer: &Rc<T>) {
    let issued = &issuer.tally().issued;
    if issued.replace(issued.get() + 1) == 0 {
        register(issuer.clone());
    }
}

#[cold]
fn register(issuer: Rc<dyn Issuer>) {
    ISSUERS.with(|issuers| issuers.push(issuer));
}

/// Registers the transaction callbacks. Call it before a backend's first [`count`].
pub fn subscribe() {
    events::BEFORE_COMMIT.subscribe(before_commit);
    events::TRANSACTION_END.subscribe(|| {
        report();
        for issuer in ISSUERS.replace(Vec::new()) {
            issuer.tally().issued.set(0);
            issuer.tally().reported.set(0);
        }
    });
}

fn before_commit() -> Result<()> {
    ISSUERS.get().iter().try_for_each(|it| it.before_commit())
}

/// Adds to the statistics in shared memory the counts that have not been added yet.
pub fn report() {
    ISSUERS.with(|issuers| {
        for issuer in issuers {
            let Tally { issued, reported } = issuer.tally();
            issuer.report(issued.get() - reported.replace(issued.get()));
        }
    });
}
