//! Shared memory, with no preloading.
//!
//! A few bytes come from the slack in PostgreSQL's main segment. They hold the UUID order and the
//! handle of a dynamic segment, made on first use and pinned, which has everything else. After a
//! crash or a restart both are gone, and the ceilings take over.

mod slots;
mod table;
mod text;

use std::ffi::c_int;
use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::*};

use pgrx::pg_sys;

pub use slots::*;
pub use table::Pinned;
pub use text::Short;

use super::local::Local;
use super::lock::with_builtin;
use super::{hooks, random, report};
use crate::ids::error::Code;
use crate::ids::lease::Lease;
use crate::ids::uuid::Order;
use table::Table;

/// `AddinShmemInitLock`, in `lwlocknames.h`.
const ADDIN_SHMEM_INIT_LOCK: usize = 21;

/// Raised whenever a type in shared memory changes, since backends with an old and a new library
/// can run side by side. [`Root`] itself never changes.
const LAYOUT_VERSION: u32 = 1;

/// PostgreSQL aligns this to a cache line, and only `order` is ever busy.
#[repr(C)]
struct Root {
    order: Order,
    instance: u64,
    tranche: c_int,
    segment: AtomicU32,
    layout_version: u32,
}

#[repr(C)]
pub struct Segment {
    pub generators: Table<GeneratorKey, GeneratorSlot, 16_384>,
    pub leases: Table<LeaseKey, Lease, 32_768>,
    pub counters: Table<CounterKey, CounterSlot, 2_048>,
    pub links: Table<LinkKey, LinkSlot, 128>,
    pub links_made: AtomicU32,
    /// The latest position of any guard whose slot has been given to another.
    pub evicted_through_ms: AtomicI64,
}

const _: () = assert!(
    size_of::<Segment>() < 7_500_000,
    "the docs promise under 8 MB"
);

static ROOT: Local<Option<&Root>> = Local::new(None);
static SEGMENT: Local<Option<&Segment>> = Local::new(None);

#[inline(always)]
fn root() -> &'static Root {
    #[cold]
    fn attach() -> &'static Root {
        let instance = random::word();
        // SAFETY: whoever finds the memory missing fills it in, under the lock. It lasts as long as
        // any backend, and the postmaster never looks at it.
        let root = unsafe {
            let root = with_builtin(ADDIN_SHMEM_INIT_LOCK, || {
                let mut found = false;
                let root =
                    pg_sys::ShmemInitStruct(c"idgen".as_ptr(), size_of::<Root>(), &mut found)
                        .cast::<Root>();
                if !found {
                    let tranche = pg_sys::LWLockNewTrancheId();
                    root.write(Root {
                        order: Order::default(),
                        instance,
                        tranche,
                        segment: AtomicU32::new(0),
                        layout_version: LAYOUT_VERSION,
                    });
                }
                &*root
            });
            pg_sys::LWLockRegisterTranche(root.tranche, c"idgen".as_ptr());
            root
        };
        ROOT.with(|cached| *cached.insert(root))
    }
    ROOT.with(|root| *root).unwrap_or_else(attach)
}

#[inline(always)]
pub fn uuid_order() -> &'static Order {
    &root().order
}

/// A random number for this run of the server.
pub fn instance() -> u64 {
    root().instance
}

pub(super) fn tranche() -> c_int {
    root().tranche
}

pub(super) fn segment() -> &'static Segment {
    if let Some(segment) = SEGMENT.with(|segment| *segment) {
        return segment;
    }
    if root().layout_version != LAYOUT_VERSION {
        let error = Code::NOT_SET_UP
            .error("another release of idgen has been in use since the server started");
        report::throw(error.hint("Restart the server."));
    }
    hooks::register();
    let handle = &root().segment;
    // SAFETY: the segment is made once, under the lock, and is ready before its handle is known.
    // All zeroes is an empty `Segment` but for its locks. It and our mapping are pinned for good.
    let segment = with_builtin(ADDIN_SHMEM_INIT_LOCK, || unsafe {
        let is_new = handle.load(Acquire) == 0;
        let mapping = if is_new {
            pg_sys::dsm_create(size_of::<Segment>(), 0)
        } else {
            pg_sys::dsm_attach(handle.load(Acquire))
        };
        assert!(!mapping.is_null(), "a pinned segment cannot go away");
        pg_sys::dsm_pin_mapping(mapping);
        let address = pg_sys::dsm_segment_address(mapping).cast::<Segment>();
        if is_new {
            address.write_bytes(0, 1);
            (*address).generators.initialise();
            (*address).leases.initialise();
            (*address).counters.initialise();
            (*address).links.initialise();
            pg_sys::dsm_pin_segment(mapping);
            handle.store(pg_sys::dsm_segment_handle(mapping), Release);
        }
        &*address
    });
    SEGMENT.with(|cached| *cached.insert(segment))
}
