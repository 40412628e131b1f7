//! All that idgen keeps in shared memory.
//!
//! A few bytes lie in PostgreSQL's main segment. They hold the UUID order and the handle of a
//! dynamic segment, made on first use, which has everything else. After a crash or a restart both
//! are gone, and generators and counters start again from their ceilings.

mod cursors;
mod eviction;
mod slots;

use std::sync::atomic::{AtomicI64, AtomicU32};

pub use eviction::{counter_slot, generator_slot, horizon_slot, lease_slot, link_slot};
pub use slots::*;

use crate::ids::error::Code;
use crate::ids::lease::Lease;
use crate::ids::snowflake::{Cursor, Horizon};
use crate::ids::uuid::Order;
use crate::pg::local::Local;
use crate::pg::lock::{Mutex, Tranche};
use crate::pg::report;
use crate::pg::shared_memory::{self, Dynamic, Table, in_place, name_in_shared_memory};
use crate::random;

/// Changes whenever a type in [`Segment`] does, since backends with an old and a new library can
/// run side by side. If only the meaning of a field changes, rename the field.
const LAYOUT_VERSION: u32 = 3245032620;

const _: () = assert!(
    matches!(
        u32::from_str_radix(env!("SHARED_LAYOUT"), 10),
        Ok(LAYOUT_VERSION)
    ),
    concat!(
        "shared memory has changed: set LAYOUT_VERSION to ",
        env!("SHARED_LAYOUT")
    )
);

const _: () = assert!(size_of::<Segment>() < 12_500_000, "the docs say 12 MB");

/// Never called. It fails to compile if a type in shared memory, however deep, lacks `repr(C)`, and
/// so could be laid out otherwise by another compiler.
#[deny(improper_ctypes_definitions)]
extern "C" fn _every_type_has_a_fixed_layout(_: Root, _: Segment) {}

/// This struct must never change. PostgreSQL aligns it to a cache line, and only `order` is written
/// often.
#[repr(C)]
struct Root {
    order: Order,
    instance: u64,
    tranche: Tranche,
    segment: Dynamic<Segment>,
    layout_version: u32,
}

name_in_shared_memory!(Root, c"idgen");

#[repr(C)]
pub struct Segment {
    pub generators: Table<GeneratorKey, GeneratorSlot, 16_384>,
    cursor_sets: [[Cursor; CURSORS_IN_A_SET]; CURSOR_SETS],
    /// For each set, the OID of the database whose generator has it, or 0.
    cursor_set_owners: [AtomicU32; CURSOR_SETS],
    pub horizons: Table<HorizonKey, Horizon, 1_024>,
    pub leases: Table<LeaseKey, Lease, 32_768>,
    pub counters: Table<CounterKey, CounterSlot, 2_048>,
    pub links: Table<LinkKey, LinkSlot, 128>,
    /// When each number was last checked, on the monotonic clock.
    pub vetted_shards: Table<VettedKey, AtomicI64, 256>,
    pub worker: Mutex<WorkerState>,
    links_made: AtomicU32,
}

in_place!(Segment {
    generators,
    cursor_sets,
    cursor_set_owners,
    horizons,
    leases,
    counters,
    links,
    vetted_shards,
    worker,
    links_made
});

static ROOT: Local<Option<&Root>> = Local::new(None);
static SEGMENT: Local<Option<&Segment>> = Local::new(None);

/// With preloading, the root has memory reserved for it, and does not depend on the server's spare.
pub fn reserve_if_preloading() {
    shared_memory::reserve_if_preloading::<Root>(|| _ = attach_root());
}

fn attach_root() -> &'static Root {
    shared_memory::attach(|| Root {
        order: Order::default(),
        instance: random::word_from_the_system(),
        tranche: Tranche::allocate(c"idgen"),
        segment: Dynamic::new(),
        layout_version: LAYOUT_VERSION,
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

/// A random number for this run of the server.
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
    if root.layout_version != LAYOUT_VERSION {
        let error = Code::NOT_SET_UP
            .error("another release of idgen has been in use since the server started");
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
