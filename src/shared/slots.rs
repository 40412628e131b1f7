//! The keys and values of the tables in shared memory.

use std::hash::Hasher;
use std::sync::atomic::AtomicI64;

use idgen_core::inline::InlineStr;
use idgen_core::link::{Mailbox, Outcomes};
use idgen_core::range::{Chain, Stock};
use idgen_core::snowflake::{Guard, Layout};
use idgen_core::stats::Stats;
use pgrx::pg_sys::Oid;

use crate::pg::guc::MAX_NAME_LEN;
use crate::pg::lock::Mutex;
use crate::pg::sequence::Location;
use crate::pg::wait::Latch;

pub const MAX_COUNTER_NAME_LEN: usize = 127;
/// A name from a database of any encoding, in UTF-8.
pub type Name = InlineStr<{ 4 * MAX_NAME_LEN }>;

/// With the layout in the key, a sequence that gets a dropped one's OID never has its ceiling read
/// in another layout.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GeneratorKey {
    pub database: Oid,
    pub sequence: Oid,
    pub layout: Layout,
    pub holds: SlotContents,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SlotContents {
    /// The guard of a database's ceiling, which several generators share.
    Guard,
    /// The totals of a generator that has no ceiling of its own.
    Totals,
    /// A named generator's guard and its totals.
    Both,
}

#[derive(Default)]
pub struct GeneratorSlot {
    pub guard: Guard,
    pub stats: Stats,
    /// The time of the latest ID of any transaction that has ended.
    pub latest_ms: AtomicI64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LeaseKey {
    pub link: u32,
    pub shard: i32,
}

/// A shard number that the other nodes of a Citus cluster have been found not to have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VettedKey {
    pub database: Oid,
    pub shard: i32,
    /// Whether the number is the node's group ID, and not a value of `idgen.shard_id`.
    pub is_group: bool,
}

/// Where a database gets the ranges of a counter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RangeSource {
    /// From its own counter, which has this sequence.
    Sequence(Oid),
    Link(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CounterKey {
    pub database: Oid,
    pub source: RangeSource,
    pub name: InlineStr<MAX_COUNTER_NAME_LEN>,
}

pub type CounterSlot = Stock<Mutex<Chain>>;

/// Identifies a link. The worker cannot see a connection's settings, so they are part of the key.
/// `server` is the foreign server's OID, so that a link survives a rename. For Citus's coordinator
/// it is the invalid OID.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LinkKey {
    pub database: Oid,
    pub server: Oid,
    pub namespace: Name,
}

impl LinkKey {
    /// Hashes the foreign server, the namespace and `more`. The names of token files and the runs
    /// in a handover come from this and outlast an upgrade, so it must never change.
    pub fn stable_hash(&self, more: &[u8]) -> u64 {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(&self.server.to_u32().to_le_bytes());
        hasher.write(self.namespace.as_str().as_bytes());
        hasher.write(more);
        hasher.finish()
    }
}

/// What a database's backends and the worker share about its link to a coordinator.
pub struct LinkSlot {
    /// Identifies the link. No other link ever gets the same number.
    pub id: u32,
    /// The latest time in any ID that was issued under a lease of this link whose slot was evicted.
    pub evicted_through_ms: AtomicI64,
    pub mailbox: Mailbox<Mutex<Outcomes>>,
    pub state: Mutex<LinkState>,
}

/// How to reach a coordinator.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Route {
    pub server_name: Name,
    /// libpq's keywords and values, as a JSON array of pairs. They may hold a password.
    pub options: InlineStr<4096>,
    /// Whether the coordinator must ask for a password, because a non-superuser owns the server.
    pub needs_password: bool,
}

#[derive(Default)]
pub struct LinkState {
    pub route: Route,
    pub holder: InlineStr<512>,
    pub timeout_ms: i64,
    pub lease_duration_ms: i64,
    /// The handover sequence, looked up before the link's first lease and again at each review.
    pub handover: Option<Handover>,
    /// What the latest review of the link found, until the worker has acted on it.
    pub review_result: Option<ReviewResult>,
}

/// The sequence that a database's leases are handed over through.
#[derive(Clone, Copy)]
pub struct Handover {
    pub sequence: Location,
    /// The run seed that the sequence holds, if a handover has been written.
    pub run_seed: Option<i64>,
}

/// Whether a link's database still needs it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReviewResult {
    /// The extension, the foreign server or its user mapping is gone.
    Gone,
    /// No new connection would be set to this server and namespace.
    NotConfigured,
    /// A new connection could use this link, but none would have `idgen.lease` on.
    RangesOnly,
    Configured,
}

/// The state of the background worker. A server has one worker for all its links.
#[derive(Default)]
pub struct WorkerState {
    pub latch: Option<Latch>,
    /// When the postmaster was asked for a worker that has not started yet.
    pub launched_ms: Option<i64>,
    /// When the postmaster was asked for the review that is under way.
    pub review_launched_ms: Option<i64>,
}
