//! A fixed-size hash table whose values never move, so that backends can use them without a lock.

use std::hash::{BuildHasher, Hash};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering::*};

use idgen_core::lock::Lock;
use rustc_hash::FxBuildHasher;

use super::InPlace;
use super::pins::{self, Pinned, Slot, Unpinned};
use crate::pg::lock::{Mutex, Tranche};

/// A slot's number plus one, so that zero ends a chain.
type ChainLink = u16;

/// Records which key each slot holds. All zeroes is an empty directory.
struct Directory<K, const N: usize> {
    /// The first slot of each chain of keys with one hash.
    buckets: [ChainLink; N],
    /// The next slot in its chain, or in the chain of freed slots.
    next: [ChainLink; N],
    is_taken: [bool; N],
    keys: [MaybeUninit<K>; N],
    first_freed: ChainLink,
    /// Slots from this one on have never been taken.
    high_water: usize,
    len: usize,
}

impl<K: Copy + Eq + Hash, const N: usize> Directory<K, N> {
    fn bucket(key: &K) -> usize {
        FxBuildHasher.hash_one(key) as usize % N
    }

    fn key(&self, slot: usize) -> Option<&K> {
        // SAFETY: a taken slot's key was written when it was taken.
        self.is_taken[slot].then(|| unsafe { self.keys[slot].assume_init_ref() })
    }

    fn find(&self, key: &K) -> Option<usize> {
        let mut link = self.buckets[Self::bucket(key)];
        while let Some(slot) = usize::from(link).checked_sub(1) {
            if self.key(slot) == Some(key) {
                return Some(slot);
            }
            link = self.next[slot];
        }
        None
    }

    /// Takes a free slot for `key`, and returns its number. The table must not be full.
    fn add(&mut self, key: &K) -> usize {
        let slot = match usize::from(self.first_freed).checked_sub(1) {
            Some(freed) => {
                self.first_freed = self.next[freed];
                freed
            }
            None => {
                self.high_water += 1;
                self.high_water - 1
            }
        };
        self.keys[slot].write(*key);
        self.is_taken[slot] = true;
        self.next[slot] =
            std::mem::replace(&mut self.buckets[Self::bucket(key)], slot as ChainLink + 1);
        self.len += 1;
        slot
    }

    fn remove(&mut self, slot: usize, key: &K) {
        let after = self.next[slot];
        let mut link = &mut self.buckets[Self::bucket(key)];
        while usize::from(*link) != slot + 1 {
            let before = usize::from(*link) - 1;
            link = &mut self.next[before];
        }
        *link = after;
        self.is_taken[slot] = false;
        self.next[slot] = std::mem::replace(&mut self.first_freed, slot as ChainLink + 1);
        self.len -= 1;
    }
}

#[repr(C, align(64))]
pub struct Table<K, V, const N: usize> {
    slots: [Slot<V>; N],
    /// For each slot, the clock when its value was last used.
    last_used: [AtomicU32; N],
    /// Counts the values that have been added.
    clock: AtomicU32,
    directory: Mutex<Directory<K, N>>,
}

// SAFETY: all zeroes is an empty table, whose keys and values are never read. Only the lock needs
// initialising.
unsafe impl<K, V, const N: usize> InPlace for Table<K, V, N> {
    unsafe fn initialise(place: *mut Self, tranche: Tranche) {
        const { assert!(N < ChainLink::MAX as usize) };
        // SAFETY: the caller guarantees that `place` is a zeroed table that is not shared yet.
        unsafe { (*place).directory.initialise(tranche) };
    }
}

/// A copy of an entry's state, which may be out of date by the time that it is used.
pub struct TableEntry<K, V: 'static> {
    pub key: K,
    pub value: Unpinned<V>,
    pub is_pinned: bool,
    /// How many values have been added to the table since this one was last used.
    pub age: u32,
}

impl<K: Copy + Eq + Hash, V, const N: usize> Table<K, V, N> {
    pub fn capacity(&self) -> usize {
        N
    }

    fn locked<R>(&self, work: impl FnOnce(&mut Directory<K, N>) -> R) -> R {
        pins::release_all_at_exit();
        self.directory.with(work)
    }

    fn reference(&'static self, directory: &Directory<K, N>, slot: usize) -> Unpinned<V> {
        assert!(directory.is_taken[slot]);
        let last_used = &self.last_used[slot];
        // SAFETY: a taken slot is filled, and having the directory shows that the table is locked.
        unsafe { Unpinned::new(&self.slots[slot], slot as u32, last_used, &self.clock) }
    }

    /// Pins the value for `key`, if there is one. This does not mark the value as used.
    pub fn find(&'static self, key: &K) -> Option<Pinned<V>> {
        self.locked(|directory| self.reference(directory, directory.find(key)?).pin())
    }

    /// Pins the value for `key`, and adds it if it is missing. Returns `None` if it is missing and
    /// the table already has `limit` values. `make` runs under the table's lock.
    pub fn find_or_add(
        &'static self,
        key: &K,
        limit: usize,
        make: impl FnOnce() -> V,
    ) -> Option<Pinned<V>> {
        self.locked(|directory| {
            if let Some(slot) = directory.find(key) {
                return self.reference(directory, slot).pin_for_use();
            }
            if directory.len >= limit.min(N) {
                return None;
            }
            let value = make();
            let slot = directory.add(key);
            // SAFETY: the slot was free, and the table is locked.
            unsafe { self.slots[slot].fill(value) };
            self.clock.fetch_add(1, Relaxed);
            self.reference(directory, slot).pin_for_use()
        })
    }

    /// Removes a value if nobody has it pinned and `can_evict` returns true. Returns whether it
    /// did. `can_evict` runs under the table's lock.
    pub fn evict(&self, key: &K, can_evict: impl FnOnce(&V) -> bool) -> bool {
        self.locked(|directory| {
            let Some(slot) = directory.find(key) else {
                return false;
            };
            // Invalidate first, so that nobody can pin the value and change it after `can_evict`
            // has read it. If the value stays, holders of unpinned references only have to look it
            // up again.
            let may_go = self.slots[slot].invalidate()
                // SAFETY: the slot is taken, and the table is locked.
                && can_evict(unsafe { self.slots[slot].value() });
            if may_go {
                directory.remove(slot, key);
            }
            may_go
        })
    }

    pub fn entries(&'static self, is_wanted: impl Fn(&K) -> bool) -> Vec<TableEntry<K, V>> {
        self.locked(|directory| {
            let now = self.clock.load(Relaxed);
            let mut entries: Vec<TableEntry<K, V>> = Vec::new();
            for slot in 0..directory.high_water {
                if let Some(key) = directory.key(slot)
                    && is_wanted(key)
                {
                    entries.push(TableEntry {
                        key: *key,
                        value: self.reference(directory, slot),
                        is_pinned: self.slots[slot].is_pinned(),
                        age: now.wrapping_sub(self.last_used[slot].load(Relaxed)),
                    });
                }
            }
            entries
        })
    }

    /// Iterates over the wanted entries. It pins one at a time, so that the rest can be evicted.
    pub fn each(
        &'static self,
        is_wanted: impl Fn(&K) -> bool,
    ) -> impl Iterator<Item = (K, Pinned<V>)> {
        let entries = self.entries(is_wanted).into_iter();
        entries.filter_map(|entry| Some((entry.key, entry.value.pin()?)))
    }
}
