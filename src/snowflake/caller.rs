//! Gives `idgen-core` what it needs from the server while a call waits, reserves or leases.

use idgen_core::error::{Code, Result};
use idgen_core::lease::CallLease;
use idgen_core::snowflake::{Event, Generator, Host};
use idgen_core::stats::Stats;
use pgrx::pg_sys::Oid;

use super::registration::{LockedCeiling, Registration, check_suitable};
use crate::coordinator::CoordinatorClient;
use crate::extension;
use crate::pg::catalog::{self, relation_name};
use crate::pg::clock;
use crate::pg::sequence::OpenSequence;
use crate::pg::wait::{self, WaitEvent};
use crate::shard::Shard;

/// The [`Host`] for one call on the slow path.
pub struct SlowPathHost<'a> {
    pub registration: Registration,
    pub generator: Generator<'a>,
    pub stats: &'a Stats,
    pub lease: Option<&'a CallLease<'a, CoordinatorClient>>,
    pub shard: Shard,
}

impl<'a> Host for SlowPathHost<'a> {
    type Sequence = LockedCeiling<'a>;

    fn clock_ms(&self) -> i64 {
        clock::now_ms()
    }

    fn monotonic_ms(&self) -> i64 {
        clock::monotonic_ms()
    }

    fn sleep(&mut self, ms: i64) {
        // Sleep in short steps, so that the wait ends soon if the clock is corrected.
        const MAX_SLEEP_MS: i64 = 100;
        wait::sleep(WaitEvent::Named(c"IdgenClock"), ms.min(MAX_SLEEP_MS));
    }

    fn lock(&mut self, wait: bool) -> Result<Option<Self::Sequence>> {
        let sequence = self.registration.sequence;
        let open = if wait {
            Some(OpenSequence::new(sequence)?)
        } else {
            OpenSequence::without_waiting(sequence)?
        };
        let Some(open) = open else { return Ok(None) };
        check_suitable(&open, self.generator.layout)?;
        match open.try_lock(wait)? {
            Some(sequence) => Ok(Some(self.registration.ceiling(self.generator, sequence)?)),
            None => Ok(None),
        }
    }

    fn lease(&mut self, at_ms: i64) -> Result<()> {
        if let Shard::Registered(_) = self.shard {
            check_owner_may_lease(self.registration.sequence)?;
        }
        self.count(Event::Wait);
        match self.lease {
            Some(lease) => lease.renew(at_ms),
            None => Ok(()),
        }
    }

    fn count(&mut self, event: Event) {
        self.stats.count(event);
    }
}

/// Fails unless the sequence's owner may choose a shard in `snowflake_nextval`. Any role can
/// register its own sequence for any shard, and that alone must not let it take the shard's lease.
fn check_owner_may_lease(sequence: Oid) -> Result<()> {
    let owner = catalog::relation_owner(sequence)?;
    if extension::may_call(owner, "snowflake_nextval(regclass, bigint)")? {
        return Ok(());
    }
    Err(Code::PERMISSION
        .error(format!("permission denied to lease the shard of generator {}", relation_name(sequence)))
        .hint("Run GRANT EXECUTE ON FUNCTION snowflake_nextval(regclass, bigint) TO the sequence's owner."))
}
