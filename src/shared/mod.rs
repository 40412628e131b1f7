//! All that idgen keeps in shared memory.
//!
//! A few bytes lie in PostgreSQL's main segment. They hold the UUID order and the handle of a
//! dynamic segment, made on first use, which has everything else. After a crash or a restart both
//! are gone, and generators and counters start again from their ceilings.

mod eviction;
mod slots;

use std::sync::atomic::{AtomicI64, AtomicU32};

pub use eviction::{counter_slot, cursor_block, generator_slot, lease_slot, link_slot};
use idgen_core::error::Code;
use idgen_core::lease::Lease;
use idgen_core::snowflake::Cursor;
use idgen_core::snowflake::cursor::{BlockKey, CursorBlock, EvictedBlocks, PRESET_CURSORS};
use idgen_core::uuid::Order;
pub use slots::*;

use crate::pg::local::Local;
use crate::pg::lock::{Mutex, Tranche};
use crate::pg::report;
use crate::pg::shared_memory::{self, DynamicSegment, Table, in_place, name_in_shared_memory};
use crate::random;

/// Identifies this build of the library. `build.rs` says what goes into it.
const BUILD: u32 = include!(concat!(env!("OUT_DIR"), "/build_id.rs"));

const _: () = assert!(size_of::<Segment>() < 14_500_000, "the docs say 14 MB");
const _: () = assert!(
    !std::mem::needs_drop::<Segment>(),
    "shared memory cannot hold a Box, a Vec or a String, which point into one process"
);

/// The part that lies in the main segment. The first build to use shared memory since the server
/// started writes its [`BUILD`] here, and any other build then refuses to use the dynamic segment.
/// Every release looks for that number at the same offset, so this struct must never change.
/// PostgreSQL aligns it to a cache line, and only `order` is written often.
#[repr(C)]
struct Root {
    order: Order,
    instance: u64,
    tranche: Tranche,
    segment: DynamicSegment<Segment>,
    build: u32,
}

name_in_shared_memory!(Root, c"idgen");

pub struct Segment {
    pub generators: Table<GeneratorKey, GeneratorSlot, 16_384>,
    pub preset_cursors: [Cursor; PRESET_CURSORS],
    pub cursor_blocks: Table<BlockKey, CursorBlock, 8_192>,
    pub evicted_blocks: EvictedBlocks,
    /// When the server began to accept writes, or 0 if nobody has looked that up yet.
    pub writable_since_ms: AtomicI64,
    /// How often `idgen_set_shard` has changed a number. Databases share these by their OIDs.
    pub number_changes: [AtomicU32; 1024],
    pub leases: Table<LeaseKey, Lease, 32_768>,
    pub counters: Table<CounterKey, CounterSlot, 2_048>,
    pub links: Table<LinkKey, LinkSlot, 128>,
    /// When each shard number was last checked against the other nodes, on the monotonic clock.
    pub vetted_shards: Table<VettedKey, AtomicI64, 256>,
    pub worker: Mutex<WorkerState>,
    links_made: AtomicU32,
}

in_place!(Segment {
    generators, preset_cursors, cursor_blocks, number_changes, leases, counters, links,
    vetted_shards, worker; evicted_blocks, writable_since_ms, links_made
});

static ROOT: Local<Option<&Root>> = Local::new(None);
static SEGMENT: Local<Option<&Segment>> = Local::new(None);

/// Reserves memory for the root if the library is preloaded, so that it needs no spare space.
pub fn reserve_if_preloading() {
    shared_memory::reserve_if_preloading::<Root>(|| _ = attach_root());
}

fn attach_root() -> &'static Root {
    shared_memory::attach(|| Root {
        order: Order::default(),
        instance: random::word_from_the_system(),
        tranche: Tranche::allocate(c"idgen"),
        segment: DynamicSegment::new(),
        build: BUILD,
    })
}

#[inline]
fn root() -> &'static Root {
    #[cold]
    fn first_use() -> &'static Root {
        let root = attach_root();
        ROOT.replace(Some(root));
        root
    }
    ROOT.get().unwrap_or_else(first_use)
}

#[inline]
pub fn uuid_order() -> &'static Order {
    &root().order
}

/// Returns a random number that stays the same until the server restarts or crashes.
pub fn instance() -> u64 {
    root().instance
}

#[inline]
pub fn segment() -> &'static Segment {
    SEGMENT.get().unwrap_or_else(attach_segment)
}

#[cold]
fn attach_segment() -> &'static Segment {
    let root = root();
    if root.build != BUILD {
        let error = Code::NOT_SET_UP
            .error("another build of idgen has been in use since the server started");
        report::throw(error.hint("Restart the server."));
    }
    root.tranche.set_name(c"idgen");
    let segment = root.segment.attach(root.tranche);
    SEGMENT.replace(Some(segment));
    segment
}

fn mutex<T: Default>() -> Mutex<T> {
    Mutex::new(T::default(), root().tranche)
}
