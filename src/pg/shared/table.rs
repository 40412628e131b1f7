//! A fixed hash table whose values stay where they are, so that backends can use them unlocked.

use std::cell::UnsafeCell;
use std::hash::{BuildHasher, Hash};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering::*};

use rustc_hash::FxBuildHasher;

use crate::ids::error::{Code, Result};
use crate::pg::lock::Mutex;

/// `repr(u8)`, so that all zeroes is `Unused`.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq)]
enum Place<K> {
    #[expect(dead_code, reason = "made by zeroing the segment")]
    Unused = 0,
    Evicted,
    Taken(K),
}

#[repr(C)]
pub struct Table<K, V, const N: usize> {
    places: Mutex<[Place<K>; N]>,
    /// How many `Pinned` there are for each value, in all processes. Raised only under the lock.
    pins: [AtomicU32; N],
    values: [UnsafeCell<MaybeUninit<V>>; N],
}

/// A value that will not be evicted while this lasts.
pub struct Pinned<V: 'static> {
    value: &'static V,
    pins: &'static AtomicU32,
    /// Tells this value from the others in its table.
    pub index: usize,
}

impl<V> std::ops::Deref for Pinned<V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        self.value
    }
}

impl<V> Drop for Pinned<V> {
    fn drop(&mut self) {
        self.pins.fetch_sub(1, Release);
    }
}

impl<K: Copy + Eq + Hash, V: Default, const N: usize> Table<K, V, N> {
    pub(super) fn initialise(&self) {
        self.places.initialise();
    }

    /// Only under the lock, for a taken place.
    fn pinned(&'static self, index: usize) -> Pinned<V> {
        self.pins[index].fetch_add(1, Acquire);
        // SAFETY: the value was written when the place was taken, and is not again while pinned.
        let value = unsafe { (*self.values[index].get()).assume_init_ref() };
        Pinned {
            value,
            pins: &self.pins[index],
            index,
        }
    }

    /// Where `key` is, or else the first free place for it, if there is one.
    fn probe(places: &[Place<K>; N], key: &K) -> std::result::Result<usize, Option<usize>> {
        let start = FxBuildHasher.hash_one(key) as usize % N;
        let mut free: Option<usize> = None;
        for index in (start..N).chain(0..start) {
            match &places[index] {
                Place::Taken(found) if found == key => return Ok(index),
                Place::Taken(_) => {}
                Place::Evicted => free = free.or(Some(index)),
                Place::Unused => return Err(free.or(Some(index))),
            }
        }
        Err(free)
    }

    pub fn find(&'static self, key: &K) -> Option<Pinned<V>> {
        self.places.with(|places| {
            Self::probe(places, key)
                .ok()
                .map(|index| self.pinned(index))
        })
    }

    fn find_or_add(&'static self, key: &K) -> Option<Pinned<V>> {
        self.places.with(|places| {
            let index = Self::probe(places, key).or_else(|free| {
                let index = free.ok_or(())?;
                // SAFETY: a free place has no pins, so nobody refers to its value.
                unsafe { (*self.values[index].get()).write(V::default()) };
                places[index] = Place::Taken(*key);
                Ok::<usize, ()>(index)
            });
            index.ok().map(|index| self.pinned(index))
        })
    }

    /// The value for `key`, added if need be. A full table first evicts what `is_dead`, which is
    /// asked once unlocked, and then `may_go`, asked under the lock when nobody has it pinned.
    pub fn get(
        &'static self,
        what: &str,
        key: &K,
        is_dead: impl Fn(&K) -> bool,
        may_go: impl Fn(&K, &V) -> bool,
    ) -> Result<Pinned<V>> {
        if let Some(value) = self.find_or_add(key) {
            return Ok(value);
        }
        let keys: Vec<K> = self.all(|_| true).into_iter().map(|(key, _)| key).collect();
        for key in keys.iter().filter(|key| is_dead(key)) {
            self.places.with(|places| {
                if let Ok(index) = Self::probe(places, key)
                    && self.pins[index].load(Acquire) == 0
                    && may_go(key, &self.pinned(index))
                {
                    places[index] = Place::Evicted;
                }
            });
        }
        self.find_or_add(key).ok_or_else(|| {
            Code::LIMIT.error(format!("cannot use more than {N} {what} on one server")).hint(
                "Drop those that are no longer needed. A restart also frees the places of all that are not used again.",
            )
        })
    }

    pub fn all(&'static self, wanted: impl Fn(&K) -> bool) -> Vec<(K, Pinned<V>)> {
        self.places.with(|places| {
            let taken = places
                .iter()
                .enumerate()
                .filter_map(|(index, place)| match place {
                    Place::Taken(key) if wanted(key) => Some((*key, self.pinned(index))),
                    _ => None,
                });
            taken.collect()
        })
    }
}
