//! What the tables in shared memory hold. Nothing here points into a backend's own memory.

use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, Ordering::*};

use pgrx::pg_sys::{self, Oid};

use super::{Short, segment};
use crate::ids::error::{Code, Error};
use crate::ids::lease::{Subject, Wishes};
use crate::ids::range::{Chain, Cursor};
use crate::ids::snowflake::{Event, Guard, Layout};
use crate::ids::wire::About;
use crate::pg::lock::Mutex;
use crate::pg::settings::MAX_NAME_LEN;

pub const MAX_COUNTER_NAME_LEN: usize = 127;
/// A name from a database of any encoding, in UTF-8.
pub type Name = Short<{ 3 * MAX_NAME_LEN }>;
/// libpq's keywords and values, as a JSON array of pairs. They may hold a password.
pub type Options = Short<4096>;

#[derive(Default)]
pub struct Stats {
    pub issued: AtomicU64,
    pub waits: AtomicU64,
    pub refusals: AtomicU64,
    pub reservations: AtomicU64,
}

impl Stats {
    pub fn count(&self, event: Event) {
        let total = match event {
            Event::Wait => &self.waits,
            Event::Refusal => &self.refusals,
            Event::Reservation => &self.reservations,
        };
        total.fetch_add(1, Relaxed);
    }
}

/// With the layout in the key, a sequence that gets a dropped one's OID never reads its ticks in
/// another layout.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GeneratorKey {
    pub database: Oid,
    pub sequence: Oid,
    pub layout: Layout,
}

/// One cache line. Beside the guard, nothing in it changes more than once a transaction.
#[derive(Default)]
#[repr(C, align(64))]
pub struct GeneratorSlot {
    pub guard: Guard,
    pub stats: Stats,
    /// The shard of the latest reservation that was made without a lease, plus one.
    pub unleased_shard: AtomicI32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LeaseKey {
    pub link: u32,
    pub shard: i32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// A counter of this database.
    Sequence(Oid),
    Link(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CounterKey {
    pub database: Oid,
    pub source: Source,
    pub name: Short<MAX_COUNTER_NAME_LEN>,
}

#[derive(Default)]
#[repr(C, align(64))]
pub struct CounterSlot {
    pub cursor: Cursor,
    pub stats: Stats,
    /// Asks the worker for a range.
    pub wanted: AtomicBool,
    /// The coordinator's last answer was that the counter has gone back.
    pub has_gone_back: AtomicBool,
    pub chain: Mutex<Chain>,
}

/// The worker sees no connection's settings, so they key what it works on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LinkKey {
    pub database: Oid,
    pub server: Name,
    pub namespace: Name,
}

/// One database's way to its coordinator: where its backends and its worker meet.
pub struct LinkSlot {
    /// Never used again for another link.
    pub id: u32,
    pub wishes: Wishes,
    pub leases_wanted: AtomicBool,
    pub ranges_wanted: AtomicBool,
    pub hello_wanted: AtomicBool,
    /// How many exchanges the worker has begun. It reads the wishes after it raises this.
    pub exchanges: AtomicU32,
    pub state: Mutex<LinkState>,
}

impl Default for LinkSlot {
    fn default() -> Self {
        Self {
            id: segment().links_made.fetch_add(1, Relaxed),
            wishes: Wishes::default(),
            leases_wanted: AtomicBool::default(),
            ranges_wanted: AtomicBool::default(),
            hello_wanted: AtomicBool::default(),
            exchanges: AtomicU32::default(),
            state: Mutex::default(),
        }
    }
}

#[derive(Default)]
pub struct LinkState {
    pub options: Options,
    pub holder: Short<512>,
    pub timeout_ms: i64,
    pub lease_duration_ms: i64,
    /// The running worker's latch, which lies in the main segment.
    pub worker: Option<*mut pg_sys::Latch>,
    /// When a worker that is not running yet was asked for.
    pub launched_ms: Option<i64>,
    pub contact: Option<Contact>,
    /// Why the latest exchange came to nothing, unless it was answered.
    pub failure: Option<Notice>,
    /// The latest refusals. A waiter whose own is overwritten asks again.
    pub refusals: [Option<(Topic, Notice)>; 8],
    pub refusals_made: usize,
}

/// The latest answer from the coordinator.
#[derive(Clone, Copy)]
pub struct Contact {
    pub about: About,
    /// How far our clock is ahead of the coordinator's.
    pub skew_ms: i64,
    pub monotonic_ms: i64,
}

/// What a backend waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Hello,
    /// By the index of its slot.
    Counter(usize),
    Lease(Subject),
}

/// An error, and the exchange that it came from.
#[derive(Clone, Copy)]
pub struct Notice {
    pub exchange: u32,
    code: Code,
    message: Short<640>,
    detail: Short<256>,
    hint: Short<256>,
}

impl Notice {
    pub fn new(exchange: u32, error: &Error) -> Self {
        let (message, detail, hint) = (
            Short::cut(&error.message),
            Short::cut(&error.detail),
            Short::cut(&error.hint),
        );
        Self {
            exchange,
            code: error.code,
            message,
            detail,
            hint,
        }
    }

    pub fn error(&self) -> Error {
        self.code
            .error(self.message.as_str())
            .detail(self.detail.as_str())
            .hint(self.hint.as_str())
    }
}
