//! A backend's view of one ceiling: its sequence, and its guard in shared memory.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use idgen_core::error::Result;
use idgen_core::snowflake::{Ceiling, Guard, Layout};
use idgen_core::watch::Watch;

use super::registration::check_suitable;
use crate::extension;
use crate::pg::clock;
use crate::pg::sequence::{LockedSequence, OpenSequence};
use crate::pg::shared_memory::{Pinned, Unpinned, pin_or_find};
use crate::settings::{self, DEFAULT_LEAD_MS};
use crate::shared::{self, GeneratorKey, GeneratorSlot, segment};

pub struct CeilingHandle {
    pub slot: Cell<Unpinned<GeneratorSlot>>,
    watch: Cell<Watch<'static>>,
    pub key: GeneratorKey,
}

impl CeilingHandle {
    pub fn new(key: GeneratorKey, sequence: &OpenSequence) -> Result<Self> {
        check_suitable(sequence, &key.layout)?;
        Ok(Self {
            watch: Cell::new(sequence.watch()?),
            slot: Cell::new(shared::generator_slot(&key)?.unpinned()),
            key,
        })
    }

    pub fn open(key: GeneratorKey) -> Result<Self> {
        Self::new(key, &OpenSequence::new(key.sequence)?)
    }

    /// Pins the guard. If its slot was evicted, this finds it again or starts an empty one.
    pub fn pin(&self) -> Result<Pinned<GeneratorSlot>> {
        pin_or_find(&self.slot, || shared::generator_slot(&self.key))
    }

    #[inline(always)]
    pub fn with<'a>(&'a self, guard: &'a Guard) -> Ceiling<'a> {
        let layout = &self.key.layout;
        Ceiling { guard, layout }
    }

    /// Returns whether a lock-free read shows that the sequence still holds the guard's ceiling.
    #[inline(always)]
    pub fn is_unchanged(&self, guard: &Guard) -> bool {
        self.watch
            .get()
            .position()
            .is_some_and(|found| found.last_value == guard.ceiling())
    }

    /// Locks the sequence. Returns `None` if that would wait, and `wait` is false.
    pub fn try_lock(&self, guard: &Guard, wait: bool) -> Result<Option<LockedSequence>> {
        let open = if wait {
            Some(OpenSequence::new(self.key.sequence)?)
        } else {
            OpenSequence::without_waiting(self.key.sequence)?
        };
        let Some(open) = open else { return Ok(None) };
        check_suitable(&open, &self.key.layout)?;
        let Some(locked) = open.try_lock(wait)? else {
            return Ok(None);
        };
        if guard.ceiling() == 0 {
            // This transaction may have restarted the sequence. The old file then has the ceiling.
            self.with(guard).observe(locked.open.highest_value()?);
        }
        Ok(Some(locked))
    }

    pub fn lock(&self, guard: &Guard) -> Result<LockedSequence> {
        let locked = self.try_lock(guard, true)?;
        Ok(locked.expect("a wait for a lock ends with the lock"))
    }

    /// Follows a sequence that someone has raised, and repairs one that someone has lowered. That
    /// also covers a new database that has a dropped one's OID. `is_stale` says that the sequence
    /// may have a new file.
    pub fn sync(&self, guard: &Guard, is_stale: bool) -> Result<()> {
        if guard.ceiling() != 0 {
            if !is_stale && self.is_unchanged(guard) {
                return Ok(());
            }
            let open = OpenSequence::new(self.key.sequence)?;
            self.watch.set(open.watch()?);
            if open.read_with(|found| found.last_value == guard.ceiling())? {
                return Ok(());
            }
        }
        self.with(guard).restore(self.lock(guard)?)
    }

    /// Keeps a guard that has not reserved yet from issuing what the server, or its primary, may
    /// have issued just before it started. No sequence has to know of those IDs, so this covers a
    /// reset and an asynchronous standby, as long as the clock is right.
    pub fn skip_the_lead_after_the_start(&self, guard: &Guard) -> Result<()> {
        if !guard.has_a_block() {
            // A larger lead would misdate IDs, and hold up the connections that have the default.
            let lead_ms = settings::clock_rule().max_lead_ms.min(DEFAULT_LEAD_MS);
            guard.raise_floor(writable_since_ms()?.min(clock::now_ms()) + lead_ms);
        }
        Ok(())
    }

    /// Makes every later ID higher than `past`, which is an ID of the ceiling's layout.
    pub fn advance(&self, past: i64) -> Result<()> {
        let slot = self.pin()?;
        self.with(&slot.guard)
            .advance(self.lock(&slot.guard)?, past)
    }

    /// Makes sure that no later ID is dated before `wanted_ms`, and returns that time. It lowers a
    /// time that is after both the floor and the start of the current time unit of `layout`.
    pub fn fence(&self, layout: &Layout, wanted_ms: i64) -> Result<i64> {
        let slot = self.pin()?;
        let guard = &slot.guard;
        self.sync(guard, false)?;
        let now_ms = layout.unit_start_ms(clock::now_ms()).unwrap_or(0);
        let fence_ms = wanted_ms.min(now_ms.max(guard.floor_ms()));
        self.with(guard).fence(fence_ms, || self.lock(guard))?;
        Ok(fence_ms)
    }
}

/// Returns the value of a ceiling. Its guard has that if the sequence has been lowered.
pub fn value(key: &GeneratorKey) -> Result<i64> {
    let stored = OpenSequence::new(key.sequence)?.highest_value()?;
    let slot = segment().generators.find(key);
    Ok(stored.max(slot.map_or(0, |slot| slot.guard.ceiling())))
}

/// Returns the time of a ceiling.
pub fn time_ms(key: &GeneratorKey) -> Result<i64> {
    Ok(key.layout.ceiling_ms(value(key)?))
}

/// Returns when the server started, recovered from a crash, or was promoted. PostgreSQL starts its
/// WAL writer at each of those.
fn writable_since_ms() -> Result<i64> {
    const STARTED: &str = "SELECT ceil(date_part('epoch', backend_start) * 1000)::bigint AS unix_ms
                           FROM pg_stat_activity WHERE backend_type = 'walwriter'";
    let known = &segment().writable_since_ms;
    if known.load(Relaxed) == 0 {
        let started_ms: Option<i64> = extension::column(c"unix_ms", STARTED, &[])?.pop().flatten();
        known.store(started_ms.unwrap_or_else(clock::now_ms), Relaxed);
    }
    Ok(known.load(Relaxed))
}
