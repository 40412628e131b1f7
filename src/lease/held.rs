//! A backend's view of the leases that its database holds.

use std::rc::Rc;

use idgen_core::error::{Code, Error, Result};
use idgen_core::lease::{self, CallLease, Lease, Permit};
use idgen_core::lock::Lock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::coordinator::{self, CoordinatorClient, handover};
use crate::pg::local::Local;
use crate::pg::shared_memory::Pinned;
use crate::pg::{catalog, clock, report};
use crate::shared::{LeaseKey, segment};

/// The lease on a shard number that this backend has issued for.
struct LeaseHandle {
    lease: Pinned<Lease>,
    shard: i32,
    client: Rc<CoordinatorClient>,
}

/// First the handle that the slow path used last, which saves most calls the hash lookup. Then
/// every handle, by its shard number.
type Cache = (Option<Rc<LeaseHandle>>, FxHashMap<i32, Rc<LeaseHandle>>);

static CACHE: Local<Cache> = Local::new((None, FxHashMap::with_hasher(FxBuildHasher)));

/// Runs `work` with the permit for `shard`, or for the picked number if `shard` is `None`. Returns
/// `None` if this backend has not cached that lease.
#[inline(always)]
pub fn with_cached<T>(
    shard: Option<i32>,
    work: impl FnOnce(i32, &Permit) -> Option<T>,
) -> Option<T> {
    CACHE.with(
        #[inline(always)]
        |(recent, by_shard)| {
            let mut handle = recent.as_deref()?;
            let shard = shard.or_else(|| handle.client.link.mailbox.lease_demand.picked())?;
            if handle.shard != shard {
                handle = by_shard.get(&shard)?;
            }
            work(shard, &handle.lease.permit)
        },
    )
}

/// Runs `issue` with the lease on `shard`, or else on a number up to `max_shard` that the
/// coordinator picks.
pub fn with_lease<T>(
    shard: Option<i32>,
    max_shard: i64,
    mut issue: impl FnMut(&CallLease<CoordinatorClient>) -> Result<T>,
) -> Result<T> {
    let client = client()?;
    lease::with_lease(&*client, shard, max_shard, |lease| {
        let result = issue(lease);
        // Only a number that has been issued for stays pinned, so failed requests hold no slots.
        match result {
            Ok(_) => remember(&client, lease.shard),
            Err(_) => _ = CACHE.with(|(_, by_shard)| by_shard.remove(&lease.shard)),
        }
        result
    })
}

fn remember(client: &Rc<CoordinatorClient>, shard: i32) {
    coordinator::on_change(|| _ = CACHE.replace(Cache::default()));
    if let Some(lease) = find(client, shard)
        && client.is_current()
    {
        let handle = Rc::new(LeaseHandle {
            lease,
            shard,
            client: client.clone(),
        });
        CACHE.with(|(recent, by_shard)| by_shard.insert(shard, recent.insert(handle).clone()));
    }
}

fn find(client: &CoordinatorClient, shard: i32) -> Option<Pinned<Lease>> {
    let link = client.link.id;
    segment().leases.find(&LeaseKey { link, shard })
}

/// Returns the time left on a shard's lease, or `None` if the database does not hold it.
pub fn left_ms(client: &CoordinatorClient, shard: i32) -> Option<i64> {
    find(client, shard)?.left_ms(clock::monotonic_ms())
}

/// Returns the client for a call that may write, and is about to request or release a lease. It
/// also tells the worker where the handover sequence is, if the worker does not know yet.
pub(super) fn client() -> Result<Rc<CoordinatorClient>> {
    let client = CoordinatorClient::current()?.ok_or_else(no_coordinator)?;
    if client.link.state.with(|state| state.handover.is_none()) {
        handover::publish(&client.link);
    }
    Ok(client)
}

pub fn no_coordinator() -> Error {
    Code::NOT_SET_UP
        .error("leases need idgen.coordinator, which is not set")
        .detail("A copy of this database would lease from itself.")
        .hint(format!(
            "Run ALTER DATABASE {} SET idgen.coordinator = a foreign server's name. A coordinator may name itself.",
            catalog::quoted_database_name()
        ))
}

/// Hands the lease on a number back, if this database holds it.
pub fn release_if_held(shard: i32) -> Result<()> {
    match client() {
        Ok(client) if left_ms(&client, shard).is_some() => release(&client, shard),
        _ => Ok(()),
    }
}

/// Hands a lease back, and warns if the coordinator could not be told yet.
pub(super) fn release(client: &CoordinatorClient, shard: i32) -> Result<()> {
    lease::release(client, shard).map(|warning| warning.into_iter().for_each(report::warn))
}
