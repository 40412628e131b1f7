//! The keys and values of the tables in shared memory.

use std::sync::atomic::{AtomicI32, AtomicI64};

use pgrx::pg_sys::Oid;

use crate::ids::inline::{InlineOption, InlineStr};
use crate::ids::link::{Mailbox, Outcomes};
use crate::ids::range::{Chain, Stock};
use crate::ids::snowflake::{Guard, Layout};
use crate::ids::stats::Stats;
use crate::pg::guc::MAX_NAME_LEN;
use crate::pg::lock::Mutex;
use crate::pg::sequence::Location;
use crate::pg::shared_memory::{Key, StableHasher};
use crate::pg::wait::Latch;

pub const MAX_COUNTER_NAME_LEN: usize = 127;
/// A name from a database of any encoding, in UTF-8.
pub type Name = InlineStr<{ 4 * MAX_NAME_LEN }>;

/// With the layout in the key, a sequence that gets a dropped one's OID never reads its ticks in
/// another layout. A generator of `snowflake_next_as` has no sequence here: its layout names it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct GeneratorKey {
    pub database: Oid,
    pub sequence: Oid,
    pub layout: Layout,
}

impl Key for GeneratorKey {
    fn hash(&self) -> StableHasher {
        StableHasher::new()
            .number(self.database.to_u32())
            .number(self.sequence.to_u32())
            .bytes(&self.layout.epoch_ms().to_le_bytes())
            .bytes(&self.layout.packed_fields().to_le_bytes())
    }
}

/// Beside the guard, nothing in it changes more than once a transaction.
#[derive(Default)]
#[repr(C)]
pub struct GeneratorSlot {
    pub guard: Guard,
    pub stats: Stats,
    /// The shard that it last issued for without a lease, plus one.
    pub unleased_shard: AtomicI32,
    /// With the table's own word, a slot is two cache lines, so no guard shares one with another.
    padding: [u64; 7],
}

const _: () = assert!(size_of::<GeneratorSlot>() + 8 == 128);

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct LeaseKey {
    pub link: u32,
    pub shard: i32,
}

impl Key for LeaseKey {
    fn hash(&self) -> StableHasher {
        StableHasher::new()
            .number(self.link)
            .number(self.shard as u32)
    }
}

/// A shard number that the other nodes of a Citus cluster have been found not to have.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct VettedKey {
    pub database: Oid,
    pub shard: i32,
    /// Whether it is the node's group's, and not its setting's.
    pub is_group: bool,
}

impl Key for VettedKey {
    fn hash(&self) -> StableHasher {
        StableHasher::new().number(self.database.to_u32())
    }
}

/// Where a database gets the ranges of a counter.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub enum Source {
    /// From a counter of its own.
    Sequence(Oid),
    Link(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct CounterKey {
    pub database: Oid,
    pub source: Source,
    pub name: InlineStr<MAX_COUNTER_NAME_LEN>,
}

impl Key for CounterKey {
    fn hash(&self) -> StableHasher {
        StableHasher::new()
            .number(self.database.to_u32())
            .bytes(self.name.as_str().as_bytes())
    }
}

pub type CounterSlot = Stock<Mutex<Chain>>;

/// The worker sees no connection's settings, so they key what it works on. The server is keyed by
/// its OID, so that a link outlasts a renaming. The link to Citus's coordinator has none.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct LinkKey {
    pub database: Oid,
    pub server: Oid,
    pub namespace: Name,
}

impl Key for LinkKey {
    fn hash(&self) -> StableHasher {
        StableHasher::new()
            .number(self.server.to_u32())
            .bytes(self.namespace.as_str().as_bytes())
    }
}

/// One database's way to its coordinator: where its backends and the worker meet.
#[repr(C)]
pub struct LinkSlot {
    /// Never used again for another link.
    pub id: u32,
    /// The latest time in an ID issued under any of its leases whose slot has been taken back.
    pub evicted_through_ms: AtomicI64,
    pub mailbox: Mailbox<Mutex<Outcomes>>,
    pub state: Mutex<LinkState>,
}

/// How to reach a coordinator.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Route {
    pub server_name: Name,
    /// libpq's keywords and values, as a JSON array of pairs. They may hold a password.
    pub options: InlineStr<4096>,
    /// The foreign server is an ordinary role's, so the coordinator must ask for that password.
    pub needs_password: bool,
}

#[derive(Default)]
#[repr(C)]
pub struct LinkState {
    pub route: Route,
    pub holder: InlineStr<512>,
    pub timeout_ms: i64,
    pub lease_duration_ms: i64,
    /// Looked up before the link's first lease, and again at each review.
    pub handover: InlineOption<Handover>,
    /// What the latest review of the link found, until the worker has acted on it.
    pub verdict: InlineOption<Verdict>,
}

/// The sequence that a database's leases are handed over through.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Handover {
    pub sequence: Location,
    /// The tenure that it names.
    pub retired: InlineOption<i64>,
}

/// Whether a link's database still has a reason for it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Verdict {
    /// The extension, the foreign server or its user mapping is gone.
    Gone,
    /// No new connection would be set to this server and namespace.
    NotConfigured,
    /// None would be set to lease.
    RangesOnly,
    Configured,
}

/// The server has one worker, for all its links.
#[derive(Default)]
#[repr(C)]
pub struct WorkerState {
    pub latch: InlineOption<Latch>,
    /// When a worker that is not running yet was asked for.
    pub launched_ms: InlineOption<i64>,
    /// When the review that is under way was asked for.
    pub review_launched_ms: InlineOption<i64>,
}
