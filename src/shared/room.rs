//! Finding room in the tables, so that no role or database can use up what others need.
//!
//! A backend pins only the few slots that it used last. When a table is full, unpinned slots are
//! taken back, from the databases that have many before those that have few. Among them go first
//! the slots that hold nothing of worth, and then those that were used longest ago.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering::*};

use super::{
    CounterKey, CounterSlot, GeneratorKey, GeneratorSlot, LeaseKey, LinkKey, LinkSlot, mutex,
    segment,
};
use crate::ids::error::{Code, Error, Result};
use crate::ids::lease::Lease;
use crate::ids::link::Mailbox;
use crate::ids::lock::Lock;
use crate::pg::clock;
use crate::pg::shared_memory::{Key, Occupant, Pinned, Table};

/// The slots that named generators leave to the extension's own.
const KEPT_FOR_OWN_GENERATORS: usize = 1024;
/// Each link can have this many leases, whatever the others hold.
const LEASES_FOR_EACH_LINK: usize = 32;

/// How one table makes room.
struct Policy<'a, K, V> {
    /// Whose slot it is: a database, or a link.
    tenant: &'a dyn Fn(&K) -> u32,
    is_worth_keeping: &'a dyn Fn(&K, &V) -> bool,
    /// Asked under the table's lock, when nobody can reach the value any more.
    may_go: &'a dyn Fn(&K, &V) -> bool,
}

fn find_or_add<K: Key, V, const N: usize>(
    table: &'static Table<K, V, N>,
    key: &K,
    limit: usize,
    make: impl Fn() -> V,
    policy: &Policy<K, V>,
) -> Option<Pinned<V>> {
    // Others may take the room that we have made, but hardly every time.
    for _ in 0..8 {
        if let Some(value) = table.find_or_add(key, limit, &make) {
            return Some(value);
        }
        if make_room(table, limit, policy) == 0 {
            break;
        }
    }
    table.find_or_add(key, limit, &make)
}

/// Evicts a batch, so that the look at the whole table is not paid for by each call. Says how many.
fn make_room<K: Key, V, const N: usize>(
    table: &'static Table<K, V, N>,
    limit: usize,
    policy: &Policy<K, V>,
) -> usize {
    let mut occupants: Vec<Occupant<K, V>> = table.occupants(|_| true);
    let wanted = occupants.len().saturating_sub(limit) + N / 64;
    let mut held: HashMap<u32, usize> = HashMap::new();
    for occupant in &occupants {
        *held.entry((policy.tenant)(&occupant.key)).or_default() += 1;
    }
    occupants.retain(|occupant| !occupant.is_pinned);
    occupants.sort_by_cached_key(|occupant| {
        let is_worth_keeping = match occupant.value.pin() {
            Some(value) => (policy.is_worth_keeping)(&occupant.key, &value),
            None => false,
        };
        let tenant_holds = held[&(policy.tenant)(&occupant.key)];
        let has_few = tenant_holds <= N / 16;
        (
            has_few,
            is_worth_keeping,
            Reverse(tenant_holds),
            Reverse(occupant.age),
        )
    });
    let mut evicted: usize = 0;
    for Occupant { key, .. } in &occupants {
        if evicted < wanted && table.evict(key, |value| (policy.may_go)(key, value)) {
            evicted += 1;
        }
    }
    evicted
}

fn full(what: &str, limit: usize) -> Error {
    Code::LIMIT.error(format!(
        "cannot use more than {limit} {what} at once on one server"
    ))
}

/// A guard can always go, since its successor starts above the ceiling.
pub fn generator_slot(
    key: &GeneratorKey,
    is_the_extensions: bool,
) -> Result<Pinned<GeneratorSlot>> {
    let table = &segment().generators;
    let limit = table.capacity()
        - if is_the_extensions {
            0
        } else {
            KEPT_FOR_OWN_GENERATORS
        };
    let now_ms = clock::now_ms();
    let policy: Policy<GeneratorKey, GeneratorSlot> = Policy {
        tenant: &|key| key.database.to_u32(),
        // Its successor would lead the clock.
        is_worth_keeping: &|key, slot| key.layout.ceiling_ms(slot.guard.ceiling()) >= now_ms,
        may_go: &|_, _| true,
    };
    find_or_add(table, key, limit, GeneratorSlot::default, &policy)
        .ok_or_else(|| full("generators", limit))
}

/// A counter's values in hand can always go, and become a gap.
pub fn counter_slot(key: &CounterKey) -> Result<Pinned<CounterSlot>> {
    let table = &segment().counters;
    let policy: Policy<CounterKey, CounterSlot> = Policy {
        tenant: &|key| key.database.to_u32(),
        // The others are names that the coordinator did not know.
        is_worth_keeping: &|_, stock| {
            stock.ceiling().is_some() || stock.chain.with(|chain| chain.latest().is_some())
        },
        may_go: &|_, _| true,
    };
    find_or_add(
        table,
        key,
        table.capacity(),
        || CounterSlot::new(mutex()),
        &policy,
    )
    .ok_or_else(|| full("counters", table.capacity()))
}

/// A link can go when neither a backend nor the worker has it. Its successor is a new run.
pub fn link_slot(key: &LinkKey) -> Result<Pinned<LinkSlot>> {
    let segment = segment();
    let make = || LinkSlot {
        id: segment.links_made.fetch_add(1, Relaxed),
        evicted_through_ms: AtomicI64::default(),
        mailbox: Mailbox::new(mutex()),
        state: mutex(),
    };
    let policy: Policy<LinkKey, LinkSlot> = Policy {
        tenant: &|key| key.database.to_u32(),
        is_worth_keeping: &|_, _| false,
        may_go: &|_, _| true,
    };
    let limit = segment.links.capacity();
    find_or_add(&segment.links, key, limit, make, &policy)
        .ok_or_else(|| full("links to coordinators", limit))
}

/// A lease stays while it is wanted. So the last slots are kept for the links that have few.
pub fn lease_slot(link: &LinkSlot, shard: i32) -> Result<Pinned<Lease>> {
    let (table, links) = (&segment().leases, &segment().links);
    let key = LeaseKey {
        link: link.id,
        shard,
    };
    let open_to_all = table.capacity() - links.capacity() * LEASES_FOR_EACH_LINK;
    if let Some(lease) = table.find_or_add(&key, open_to_all, Lease::default) {
        return Ok(lease);
    }

    let live_links: HashMap<u32, Pinned<LinkSlot>> = links
        .each(|_| true)
        .map(|(_, link)| (link.id, link))
        .collect();
    let is_in_use = |key: &LeaseKey, lease: &Lease| {
        live_links.contains_key(&key.link) && (lease.is_wanted() || lease.is_releasing())
    };
    // A link that was made after our look at them is live too.
    let newest_link = live_links.keys().copied().max().unwrap_or(link.id);
    let may_go = |key: &LeaseKey, lease: &Lease| {
        if is_in_use(key, lease) || key.link > newest_link {
            return false;
        }
        // A later release of this number must still cover the IDs that were issued for it.
        if let Some(link) = live_links.get(&key.link) {
            link.evicted_through_ms
                .fetch_max(lease.permit.issued_through_ms(), AcqRel);
        }
        true
    };
    let policy: Policy<LeaseKey, Lease> = Policy {
        tenant: &|key| key.link,
        is_worth_keeping: &is_in_use,
        may_go: &may_go,
    };
    let has_few = table.occupants(|key| key.link == link.id).len() < LEASES_FOR_EACH_LINK;
    let limit = if has_few {
        table.capacity()
    } else {
        open_to_all
    };
    find_or_add(table, &key, limit, Lease::default, &policy).ok_or_else(|| {
        full("leased shard numbers", limit)
            .hint("Hand back those that are no longer needed, with shard_release().")
    })
}
