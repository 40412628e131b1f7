//! Which cursor a shard issues from, so that each has its layout's full rate.
//!
//! A generator's first shard has the cursor in its guard. Most have no other. For a second shard,
//! the generator takes one of the server's sets of cursors, and keeps it until its slot is evicted.
//! If it gets none, all its shards share the guard's. Neither choice changes while the slot lasts,
//! so no shard ever has two cursors under one guard.

use std::sync::atomic::Ordering::*;

use idgen_core::snowflake::{Cursor, Layout};

use super::{CURSOR_SETS, CURSORS_IN_A_SET, GeneratorKey, GeneratorSlot, segment};
use crate::pg::{catalog, clock};

/// `cursor_set` is one of these, or else the set's index plus one.
const UNDECIDED: u32 = 0;
const NO_SET: u32 = u32::MAX;

/// So that one database leaves some for the others.
const MAX_SETS_PER_DATABASE: usize = CURSOR_SETS / 4;

impl GeneratorSlot {
    /// `None` until [`Self::choose_cursor`] has been asked.
    #[inline(always)]
    pub fn cursor(&self, shard: i64) -> Option<&Cursor> {
        match i64::from(self.first_shard.load(Acquire)) {
            // Another backend may yet give the guard's cursor to this very shard, and then take a
            // set for a second one. Looking in that set would give this shard two cursors.
            0 => return None,
            first if first == shard + 1 => return Some(self.guard.cursor()),
            _ => {}
        }
        match self.cursor_set.load(Acquire) {
            UNDECIDED => None,
            NO_SET => Some(self.guard.cursor()),
            set => Some(&cursor_sets()[set as usize - 1][shard as usize % CURSORS_IN_A_SET]),
        }
    }

    pub fn choose_cursor(&self, shard: i64, may_take_set: bool) -> &Cursor {
        _ = (self.first_shard).compare_exchange(0, shard as u32 + 1, AcqRel, Acquire);
        if let Some(cursor) = self.cursor(shard) {
            return cursor;
        }
        let mut set = NO_SET;
        if may_take_set {
            set = take_set().or_else(take_idle_set).unwrap_or(NO_SET);
        }
        let chosen = (self.cursor_set).compare_exchange(UNDECIDED, set, AcqRel, Acquire);
        if chosen.is_err() {
            free_set(set);
        }
        self.cursor(shard).expect("the set is decided")
    }

    /// Those beside the guard's own.
    pub fn cursors(&self) -> &[Cursor] {
        match self.cursor_set.load(Acquire) {
            UNDECIDED | NO_SET => &[],
            set => &cursor_sets()[set as usize - 1],
        }
    }

    /// The time of the latest tick of any shard.
    pub fn position_ms(&self, layout: &Layout) -> Option<i64> {
        let cursors = self.cursors().iter().chain([self.guard.cursor()]);
        cursors.filter_map(|it| it.position_ms(layout)).max()
    }

    /// A new guard for a generator that is not idle would start ahead of the clock.
    pub(super) fn is_idle(&self, key: &GeneratorKey, now_ms: i64) -> bool {
        key.layout.ceiling_ms(self.guard.ceiling()) < now_ms
    }

    /// For a slot that is being evicted, and that nobody can reach any more.
    pub(super) fn free_cursors(&self) {
        free_set(self.cursor_set.load(Acquire));
    }
}

#[inline(always)]
fn cursor_sets() -> &'static [[Cursor; CURSORS_IN_A_SET]] {
    segment().cursors.as_chunks().0
}

fn free_set(set: u32) {
    if set != UNDECIDED && set != NO_SET {
        segment().cursor_set_owners[set as usize - 1].store(0, Release);
    }
}

fn take_set() -> Option<u32> {
    let (database, owners) = (catalog::database().to_u32(), &segment().cursor_set_owners);
    let held = owners.iter().filter(|it| it.load(Relaxed) == database);
    if held.count() >= MAX_SETS_PER_DATABASE {
        return None;
    }
    for (index, owner) in owners.iter().enumerate() {
        if owner.compare_exchange(0, database, AcqRel, Relaxed).is_ok() {
            cursor_sets()[index].iter().for_each(Cursor::reset);
            return Some(index as u32 + 1);
        }
    }
    None
}

/// Evicts idle generators that have a set, the longest unused first, until we can take one.
fn take_idle_set() -> Option<u32> {
    let (table, now_ms) = (&segment().generators, clock::now_ms());
    let mut entries = table.entries(|_| true);
    entries.retain(|entry| entry.value.pin().is_some_and(|it| !it.cursors().is_empty()));
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.age));
    for entry in entries {
        let evicted = table.evict(&entry.key, |slot| {
            let is_idle = slot.is_idle(&entry.key, now_ms);
            if is_idle {
                slot.free_cursors();
            }
            is_idle
        });
        if evicted && let Some(set) = take_set() {
            return Some(set);
        }
    }
    None
}
