//! What `idgen-core` needs from the server while a call waits, reserves or leases.

use idgen_core::error::{Code, Result};
use idgen_core::lease::CallLease;
use idgen_core::snowflake::{Event, Guard, Host, Which};
use pgrx::pg_sys::Oid;

use super::ceiling::CeilingHandle;
use super::generator::GeneratorHandle;
use crate::coordinator::CoordinatorClient;
use crate::extension;
use crate::pg::catalog::{self, relation_name};
use crate::pg::clock;
use crate::pg::sequence::LockedSequence;
use crate::pg::wait::{self, WaitEvent};
use crate::pg::wal::StandbyWait;
use crate::shard::Shard;

/// The server, as one call on the slow path sees it.
pub struct SlowPathHost<'a> {
    pub handle: &'a GeneratorHandle,
    pub shared: (&'a CeilingHandle, &'a Guard),
    pub own: Option<(&'a CeilingHandle, &'a Guard)>,
    pub lease: Option<&'a CallLease<'a, CoordinatorClient>>,
    pub shard: Shard,
    /// The call has one deadline for the standbys, however many ceilings it raises.
    pub standbys: Option<StandbyWait>,
}

impl Host for SlowPathHost<'_> {
    type Sequence = LockedSequence;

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

    fn lock(&mut self, which: Which, wait: bool) -> Result<Option<LockedSequence>> {
        let own = self.own.filter(|_| which == Which::Own);
        let (ceiling, guard) = own.unwrap_or(self.shared);
        let standbys = *self.standbys.get_or_insert_with(StandbyWait::start);
        let mut locked = ceiling.try_lock(guard, wait)?;
        if let Some(locked) = &mut locked {
            locked.standbys = standbys;
        }
        Ok(locked)
    }

    fn lease(&mut self, at_ms: i64) -> Result<()> {
        if let Shard::Registered(_) = self.shard {
            check_owner_may_lease(self.handle.registration.sequence)?;
        }
        self.count(Event::Wait);
        self.lease.map_or(Ok(()), |lease| lease.renew(at_ms))
    }

    fn count(&mut self, event: Event) {
        self.handle.count(event);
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
