//! Adds slots to the tables and evicts them, so that no role or database can crowd out the others.
//!
//! A transaction pins only the few slots that it used last. When a table is full, unpinned slots
//! are evicted, from the databases that have many before those that have few. Within each of those
//! two groups, slots that cost nothing to lose go first. After that, the database with the most
//! slots goes first, and loses its least recently used.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicI64, Ordering::*};

use idgen_core::error::{Code, Result};
use idgen_core::lease::Lease;
use idgen_core::link::Mailbox;
use idgen_core::lock::Lock;
use idgen_core::snowflake::PRESETS;
use idgen_core::snowflake::cursor::{BlockKey, CursorBlock, position_ms};

use super::{
    CounterKey, CounterSlot, GeneratorKey, GeneratorSlot, LeaseKey, LinkKey, LinkSlot,
    SlotContents, mutex, segment,
};
use crate::pg::clock;
use crate::pg::shared_memory::{Pinned, Table, TableEntry};
use crate::settings::DEFAULT_LEAD_MS;

/// How many generators' slots only the presets and the databases' ceilings may use.
const RESERVED_SLOTS: usize = 1024;
/// Each link can have this many leases, whatever the others hold.
const RESERVED_LEASES_PER_LINK: usize = 32;

/// How one table chooses what to evict.
struct Policy<'a, K, V> {
    /// What the table holds, for the error if it is full.
    contents: &'a str,
    limit: usize,
    /// Returns the database or the link that a slot belongs to.
    tenant: fn(&K) -> u32,
    is_worth_keeping: &'a dyn Fn(&K, &V) -> bool,
    /// Called under the table's lock, when nobody can reach the value any more.
    can_evict: &'a dyn Fn(&K, &V) -> bool,
}

impl<K: Copy + Eq + Hash, V> Policy<'_, K, V> {
    fn find_or_add<const N: usize>(
        &self,
        table: &'static Table<K, V, N>,
        key: &K,
        make: impl Fn() -> V,
    ) -> Result<Pinned<V>> {
        let (contents, limit) = (self.contents, self.limit);
        // Other backends may take the slots that we have freed, so try a few times.
        for _ in 0..8 {
            if let Some(value) = table.find_or_add(key, limit, &make) {
                return Ok(value);
            }
            if self.evict_batch(table) == 0 {
                break;
            }
        }
        let full = format!("cannot use more than {limit} {contents} at once on one server");
        table
            .find_or_add(key, limit, &make)
            .ok_or_else(|| Code::LIMIT.error(full))
    }

    /// Evicts a batch of slots, so that not every call scans the whole table. Returns how many.
    fn evict_batch<const N: usize>(&self, table: &'static Table<K, V, N>) -> usize {
        let mut entries: Vec<TableEntry<K, V>> = table.entries(|_| true);
        let wanted = entries.len().saturating_sub(self.limit) + N / 64;
        let mut held: HashMap<u32, usize> = HashMap::new();
        for entry in &entries {
            *held.entry((self.tenant)(&entry.key)).or_default() += 1;
        }
        entries.retain(|entry| !entry.is_pinned);
        entries.sort_by_cached_key(|it| {
            let is_kept = it
                .value
                .pin()
                .is_some_and(|value| (self.is_worth_keeping)(&it.key, &value));
            let holds = held[&(self.tenant)(&it.key)];
            (holds <= N / 16, is_kept, Reverse(holds), Reverse(it.age))
        });
        let evict = |key: &K| table.evict(key, |value| (self.can_evict)(key, value));
        entries
            .iter()
            .map(|it| it.key)
            .filter(evict)
            .take(wanted)
            .count()
    }
}

/// Finds or adds a generator's slot. One can always be evicted, since a new guard starts above the
/// ceiling. Anyone can make any number of generators, so the last slots are kept for the presets.
pub fn generator_slot(key: &GeneratorKey) -> Result<Pinned<GeneratorSlot>> {
    let table = &segment().generators;
    let is_reserved = |key: &GeneratorKey| match key.holds {
        SlotContents::Guard => true,
        SlotContents::Totals => PRESETS.iter().any(|(_, preset)| *preset == key.layout),
        SlotContents::Both => false,
    };
    let kept_free = if is_reserved(key) { 0 } else { RESERVED_SLOTS };
    let now_ms = clock::now_ms();
    let policy: Policy<GeneratorKey, GeneratorSlot> = Policy {
        contents: "generators",
        limit: table.capacity() - kept_free,
        tenant: |key| key.database.to_u32(),
        // A new guard in the place of one that is in use would start ahead of the clock.
        is_worth_keeping: &|key, slot| {
            is_reserved(key) || key.layout.ceiling_ms(slot.guard.ceiling()) >= now_ms
        },
        can_evict: &|_, _| true,
    };
    policy.find_or_add(table, key, GeneratorSlot::default)
}

/// Finds or adds a block of cursors for a layout that is no preset.
pub fn cursor_block(key: &BlockKey) -> Result<Pinned<CursorBlock>> {
    let (table, evicted) = (&segment().cursor_blocks, &segment().evicted_blocks);
    let policy: Policy<BlockKey, CursorBlock> = Policy {
        contents: "layouts",
        limit: table.capacity(),
        tenant: |_| 0,
        is_worth_keeping: &|key, block| position_ms(key.format, block) > Some(clock::coarse_ms()),
        can_evict: &|key, block| evicted.try_evict(key, block, clock::now_ms() + DEFAULT_LEAD_MS),
    };
    policy.find_or_add(table, key, || evicted.new_block(key))
}

/// Finds or adds a counter's slot. Evicting one is safe: its unused values become a gap.
pub fn counter_slot(key: &CounterKey) -> Result<Pinned<CounterSlot>> {
    let table = &segment().counters;
    let policy: Policy<CounterKey, CounterSlot> = Policy {
        contents: "counters",
        limit: table.capacity(),
        tenant: |key| key.database.to_u32(),
        // A slot with no ceiling and no range is for a name that the coordinator did not know.
        is_worth_keeping: &|_, stock| {
            stock.ceiling().is_some() || stock.chain.with(|chain| chain.latest().is_some())
        },
        can_evict: &|_, _| true,
    };
    policy.find_or_add(table, key, || CounterSlot::new(mutex()))
}

/// Finds or adds a link's slot. A link can be evicted when neither a backend nor the worker has it
/// pinned. If it is made again, it starts a new run.
pub fn link_slot(key: &LinkKey) -> Result<Pinned<LinkSlot>> {
    let segment = segment();
    let make = || LinkSlot {
        id: segment.links_made.fetch_add(1, Relaxed),
        evicted_through_ms: AtomicI64::default(),
        mailbox: Mailbox::new(mutex()),
        state: mutex(),
    };
    let policy: Policy<LinkKey, LinkSlot> = Policy {
        contents: "links to coordinators",
        limit: segment.links.capacity(),
        tenant: |key| key.database.to_u32(),
        is_worth_keeping: &|_, _| false,
        can_evict: &|_, _| true,
    };
    policy.find_or_add(&segment.links, key, make)
}

/// Finds or adds a lease's slot. A lease is never evicted while it is wanted, so the last slots are
/// reserved for the links that have few leases.
pub fn lease_slot(link: &LinkSlot, shard: i32) -> Result<Pinned<Lease>> {
    let (table, links) = (&segment().leases, &segment().links);
    let key = LeaseKey {
        link: link.id,
        shard,
    };
    let all_slots = table.capacity();
    let unreserved = all_slots - links.capacity() * RESERVED_LEASES_PER_LINK;
    if let Some(lease) = table.find_or_add(&key, unreserved, Lease::default) {
        return Ok(lease);
    }

    let each_link = links.each(|_| true).map(|(_, link)| (link.id, link));
    let live_links: HashMap<u32, Pinned<LinkSlot>> = each_link.collect();
    let is_in_use = |key: &LeaseKey, lease: &Lease| {
        live_links.contains_key(&key.link) && (lease.is_wanted() || lease.is_releasing())
    };
    // A link that was made after the scan above is live too.
    let newest_link = live_links.keys().copied().max().unwrap_or(link.id);
    let can_evict = |key: &LeaseKey, lease: &Lease| {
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
    let has_few = table.entries(|key| key.link == link.id).len() < RESERVED_LEASES_PER_LINK;
    let policy: Policy<LeaseKey, Lease> = Policy {
        contents: "leased shard numbers",
        limit: if has_few { all_slots } else { unreserved },
        tenant: |key| key.link,
        is_worth_keeping: &is_in_use,
        can_evict: &can_evict,
    };
    let hint = "Hand back those that are no longer needed, with shard_release().";
    policy
        .find_or_add(table, &key, Lease::default)
        .map_err(|full| full.hint(hint))
}
