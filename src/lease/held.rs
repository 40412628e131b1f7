//! A backend's view of the leases that its database holds.

use std::rc::Rc;

use idgen_core::error::{Code, Error, Result};
use idgen_core::lease::{self, CallLease, Lease, Permit};
use idgen_core::lock::Lock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::coordinator::{self, CoordinatorClient, handover};
use crate::pg::local::{Local, Once};
use crate::pg::shared_memory::Pinned;
use crate::pg::{catalog, clock};
use crate::shared::{LeaseKey, segment};

/// The lease on a shard number that this backend has issued for.
struct LeaseHandle {
    lease: Pinned<Lease>,
    shard: i32,
    client: Rc<CoordinatorClient>,
}

struct Cache {
    /// The handle that the slow path used last, which saves most calls the hash lookup.
    recent: Option<Rc<LeaseHandle>>,
    by_shard: FxHashMap<i32, Rc<LeaseHandle>>,
}

impl Cache {
    const EMPTY: Self = Self {
        recent: None,
        by_shard: FxHashMap::with_hasher(FxBuildHasher),
    };
}

static CACHE: Local<Cache> = Local::new(Cache::EMPTY);

/// Runs `work` with the permit for `shard`, or for the picked number if `shard` is `None`. Returns
/// `None` if this backend has not cached that lease.
#[inline(always)]
pub fn with_cached<T>(
    shard: Option<i32>,
    work: impl FnOnce(i32, &Permit) -> Option<T>,
) -> Option<T> {
    CACHE.with(
        #[inline(always)]
        |cache| {
            let mut handle = cache.recent.as_deref()?;
            let shard = match shard {
                Some(shard) => shard,
                None => handle.client.link.mailbox.lease_demand.picked()?,
            };
            if handle.shard != shard {
                handle = cache.by_shard.get(&shard)?;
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
            Err(_) => _ = CACHE.with(|cache| cache.by_shard.remove(&lease.shard)),
        }
        result
    })
}

fn remember(client: &Rc<CoordinatorClient>, shard: i32) {
    static SUBSCRIBED: Once = Once::new();
    SUBSCRIBED.run(|| coordinator::on_change(|| _ = CACHE.replace(Cache::EMPTY)));
    if let Some(lease) = find(client, shard)
        && client.is_current()
    {
        let handle = Rc::new(LeaseHandle {
            lease,
            shard,
            client: client.clone(),
        });
        CACHE.with(|cache| {
            cache.by_shard.insert(shard, handle.clone());
            cache.recent = Some(handle);
        });
    }
}

fn find(client: &CoordinatorClient, shard: i32) -> Option<Pinned<Lease>> {
    segment().leases.find(&LeaseKey {
        link: client.link.id,
        shard,
    })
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
    if let Ok(client) = client()
        && left_ms(&client, shard).is_some()
        && let Some(warning) = lease::release(&*client, shard)?
    {
        crate::pg::report::warn(warning);
    }
    Ok(())
}
