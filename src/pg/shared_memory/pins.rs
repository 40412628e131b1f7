//! References to a table's values. A value stays where it is while any process has it pinned.

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

use crate::pg::events;
use crate::pg::local::{Local, Once};

const COUNT_BITS: u32 = 32;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;

fn generation(state: u64) -> u32 {
    (state >> COUNT_BITS) as u32
}

/// The place of one value. Its first word shares a cache line with the value's.
#[repr(C)]
pub(super) struct Slot<V> {
    /// How many values the slot has had before this one, and below that, how many pins it has.
    state: AtomicU64,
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
        // SAFETY: by the caller's promise.
        unsafe { (*self.value.get()).assume_init_ref() }
    }

    pub(super) fn is_pinned(&self) -> bool {
        self.state.load(Acquire) & COUNT_MASK != 0
    }

    /// Cuts off every reference to the value, unless one is pinned. Says whether it did.
    pub(super) fn retire(&self) -> bool {
        let unpinned = self.state.load(Acquire) & !COUNT_MASK;
        let next = unpinned.wrapping_add(1 << COUNT_BITS);
        self.state
            .compare_exchange(unpinned, next, AcqRel, Acquire)
            .is_ok()
    }
}

/// A reference that keeps nothing alive, so a backend may remember any number of them.
pub struct Unpinned<V: 'static> {
    slot: &'static Slot<V>,
    /// The slot's state with the slot's number in place of the pins.
    identity: usize,
    last_used: &'static AtomicU32,
    /// The table's clock.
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
        let identity = (slot.state.load(Acquire) & !COUNT_MASK | u64::from(number)) as usize;
        Self {
            slot,
            identity,
            last_used,
            now,
        }
    }

    /// Tells the value from all the others that its table has, or has lately had.
    #[inline(always)]
    pub fn identity(&self) -> usize {
        self.identity
    }

    /// `None` if the value has been evicted.
    pub fn pin(&self) -> Option<Pinned<V>> {
        let add_pin = |state: u64| {
            if generation(state) == generation(self.identity as u64) {
                Some(state + 1)
            } else {
                None
            }
        };
        self.slot
            .state
            .fetch_update(AcqRel, Acquire, add_pin)
            .ok()?;
        Some(Pinned {
            reference: *self,
            ticket: HELD.with(|held| held.add(&self.slot.state)),
        })
    }

    /// As [`Self::pin`], and counts as a use of the value, which makes it the last to be evicted.
    #[inline]
    pub fn pin_for_use(&self) -> Option<Pinned<V>> {
        let pinned = self.pin()?;
        self.last_used.store(self.now.load(Relaxed), Relaxed);
        Some(pinned)
    }
}

/// A value that will not be evicted while this lasts.
pub struct Pinned<V: 'static> {
    reference: Unpinned<V>,
    ticket: usize,
}

impl<V> Pinned<V> {
    pub fn unpinned(&self) -> Unpinned<V> {
        self.reference
    }

    pub fn into_unpinned(self) -> Unpinned<V> {
        self.reference
    }

    /// How many pins the value has, in all processes.
    pub fn pins(&self) -> u64 {
        self.reference.slot.state.load(Acquire) & COUNT_MASK
    }
}

impl<V> Clone for Pinned<V> {
    fn clone(&self) -> Self {
        self.reference.pin().expect("a pinned value is not evicted")
    }
}

impl<V> std::ops::Deref for Pinned<V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        // SAFETY: the value was written when the slot was taken, and is not again while pinned.
        unsafe { self.reference.slot.value() }
    }
}

impl<V> Drop for Pinned<V> {
    #[inline]
    fn drop(&mut self) {
        HELD.with(|held| held.release(self.ticket));
    }
}

/// Keeps the few values pinned that a backend used last. So using one again costs nothing, and yet
/// no backend can pin a whole table.
pub struct Recent<V: 'static>(Local<[Option<Pinned<V>>; RECENT]>);

const RECENT: usize = 8;

impl<V> Recent<V> {
    pub const fn new() -> Self {
        Self(Local::new([const { None }; RECENT]))
    }

    /// `None` also if the value has been evicted. `work` must not call into PostgreSQL.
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
                let value: &V = match &mut pins[identity % RECENT] {
                    Some(pinned) if pinned.reference.identity == identity => pinned,
                    place => repin(place, reference)?,
                };
                work(value)
            },
        )
    }
}

/// This process's pins. One that ends on a FATAL error drops nothing, and would leave them for good.
struct Held {
    pins: Vec<Option<&'static AtomicU64>>,
    free_tickets: Vec<usize>,
}

static HELD: Local<Held> = Local::new(Held {
    pins: Vec::new(),
    free_tickets: Vec::new(),
});

impl Held {
    #[inline]
    fn add(&mut self, state: &'static AtomicU64) -> usize {
        if let Some(ticket) = self.free_tickets.pop() {
            self.pins[ticket] = Some(state);
            return ticket;
        }
        self.pins.push(Some(state));
        self.pins.len() - 1
    }

    #[inline]
    fn release(&mut self, ticket: usize) {
        if let Some(state) = self.pins[ticket].take() {
            state.fetch_sub(1, Release);
            self.free_tickets.push(ticket);
        }
    }
}

/// Comes before a process's first pin.
pub(super) fn release_all_at_exit() {
    static SUBSCRIBED: Once = Once::new();
    SUBSCRIBED.run(|| {
        events::on_exit(|| {
            HELD.with(|held| {
                for state in held.pins.iter_mut().filter_map(Option::take) {
                    state.fetch_sub(1, Release);
                }
            });
        });
    });
}
