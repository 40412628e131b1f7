//! References to a table's values. A value stays where it is while any process has it pinned.

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use idgen_core::error::Result;
use idgen_core::pin_count::PinCount;

use crate::pg::events;
use crate::pg::local::Local;

/// Holds one value. `state` shares a cache line with the value's first word.
#[repr(C)]
pub(super) struct Slot<V> {
    state: PinCount,
    value: UnsafeCell<MaybeUninit<V>>,
}

impl<V> Slot<V> {
    /// # Safety
    /// The slot is free, and its table is locked.
    pub(super) unsafe fn fill(&self, value: V) {
        // SAFETY: a free slot has no pins, so nobody refers to its value.
        unsafe { (*self.value.get()).write(value) };
    }

    /// # Safety
    /// The slot is filled, and stays so while the reference lasts.
    pub(super) unsafe fn value(&self) -> &V {
        // SAFETY: the caller guarantees that the slot is filled, and stays so.
        unsafe { (*self.value.get()).assume_init_ref() }
    }

    pub(super) fn is_pinned(&self) -> bool {
        self.state.pins() != 0
    }

    /// Invalidates every reference to the value, unless it is pinned. Returns whether it did.
    pub(super) fn invalidate(&self) -> bool {
        self.state.invalidate()
    }
}

/// A reference that does not prevent eviction, so a backend may keep any number of them.
pub struct Unpinned<V: 'static> {
    slot: &'static Slot<V>,
    /// The slot's generation in the high half, and its number in the low one.
    identity: usize,
    last_used: &'static AtomicU32,
    /// The table's `clock`, which counts the values that have been added.
    now: &'static AtomicU32,
}

impl<V> Clone for Unpinned<V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for Unpinned<V> {}

impl<V> Unpinned<V> {
    /// # Safety
    /// The slot is filled, and its table is locked.
    pub(super) unsafe fn new(
        slot: &'static Slot<V>,
        number: u32,
        last_used: &'static AtomicU32,
        now: &'static AtomicU32,
    ) -> Self {
        let identity = (slot.state.generation() as usize) << u32::BITS | number as usize;
        Self {
            slot,
            identity,
            last_used,
            now,
        }
    }

    /// Returns a number that no other current or recent value of the table has.
    #[inline]
    pub fn identity(&self) -> usize {
        self.identity
    }

    /// Pins the value. Returns `None` if it has been evicted.
    pub fn pin(&self) -> Option<Pinned<V>> {
        let generation = (self.identity >> u32::BITS) as u32;
        self.slot.state.pin(generation).then(|| Pinned {
            reference: *self,
            held_index: HELD.with(|held| held.add(&self.slot.state)),
        })
    }

    /// Pins the value and marks it as just used, so that it is the last to be evicted.
    #[inline]
    pub fn pin_for_use(&self) -> Option<Pinned<V>> {
        let pinned = self.pin()?;
        self.last_used.store(self.now.load(Relaxed), Relaxed);
        Some(pinned)
    }
}

/// Pins a value for use. If it has been evicted, `find` gives the one that takes its place.
pub fn pin_or_find<V>(
    reference: &Cell<Unpinned<V>>,
    find: impl FnOnce() -> Result<Pinned<V>>,
) -> Result<Pinned<V>> {
    let pinned = reference.get().pin_for_use().map_or_else(find, Ok)?;
    reference.set(pinned.unpinned());
    Ok(pinned)
}

/// A value that will not be evicted while this lasts.
pub struct Pinned<V: 'static> {
    reference: Unpinned<V>,
    held_index: usize,
}

impl<V> Pinned<V> {
    pub fn unpinned(&self) -> Unpinned<V> {
        self.reference
    }

    /// Returns how many pins the value has, in all processes.
    pub fn pins(&self) -> u64 {
        self.reference.slot.state.pins()
    }
}

impl<V> Clone for Pinned<V> {
    fn clone(&self) -> Self {
        self.reference.pin().expect("a pinned value is not evicted")
    }
}

impl<V> std::ops::Deref for Pinned<V> {
    type Target = V;

    #[inline]
    fn deref(&self) -> &V {
        // SAFETY: the value was written when the slot was taken, and the pin prevents its reuse.
        unsafe { self.reference.slot.value() }
    }
}

impl<V> Drop for Pinned<V> {
    #[inline]
    fn drop(&mut self) {
        HELD.with(|held| held.release(self.held_index));
    }
}

/// Keeps the few values that a transaction used last pinned. Using one of them again needs no new
/// pin, and yet no backend can pin a whole table.
pub struct RecentPins<V: 'static>(Local<[Option<Pinned<V>>; MAX_RECENT_PINS]>);

const MAX_RECENT_PINS: usize = 8;

impl<V> RecentPins<V> {
    pub const fn new() -> Self {
        Self(Local::new([const { None }; MAX_RECENT_PINS]))
    }

    /// Releases every pin. Call it when a transaction ends, so that an idle connection pins
    /// nothing.
    pub fn release(&self) {
        self.0.with(|pins| pins.fill_with(|| None));
    }

    /// Runs `work` on the value, or returns `None` if the value has been evicted. `work` must not
    /// call into PostgreSQL.
    #[inline(always)]
    pub fn with<R>(
        &self,
        reference: &Cell<Unpinned<V>>,
        work: impl FnOnce(&V) -> Option<R>,
    ) -> Option<R> {
        #[cold]
        fn repin<'a, V>(
            place: &'a mut Option<Pinned<V>>,
            reference: &Cell<Unpinned<V>>,
        ) -> Option<&'a V> {
            Some(place.insert(reference.get().pin()?))
        }
        let identity = reference.get().identity;
        self.0.with(
            #[inline(always)]
            |pins| {
                let value: &V = match &mut pins[identity % MAX_RECENT_PINS] {
                    Some(pinned) if pinned.reference.identity == identity => pinned,
                    place => repin(place, reference)?,
                };
                work(value)
            },
        )
    }
}

/// This process's pins, to release at exit. A FATAL error runs no destructors, so they would
/// otherwise never be released.
struct HeldPins {
    pins: Vec<Option<&'static PinCount>>,
    free_indexes: Vec<usize>,
}

static HELD: Local<HeldPins> = Local::new(HeldPins {
    pins: Vec::new(),
    free_indexes: Vec::new(),
});

impl HeldPins {
    #[inline]
    fn add(&mut self, state: &'static PinCount) -> usize {
        if let Some(held_index) = self.free_indexes.pop() {
            self.pins[held_index] = Some(state);
            return held_index;
        }
        self.pins.push(Some(state));
        self.pins.len() - 1
    }

    #[inline]
    fn release(&mut self, held_index: usize) {
        if let Some(state) = self.pins[held_index].take() {
            state.unpin();
            self.free_indexes.push(held_index);
        }
    }
}

/// Arranges for this process's pins to be released at exit. Call it before the first pin.
pub(super) fn release_all_at_exit() {
    events::EXIT
        .subscribe(|| HELD.with(|held| (0..held.pins.len()).for_each(|at| held.release(at))));
}
