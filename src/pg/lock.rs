//! PostgreSQL's locks, released when their guards drop.

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_int};

use idgen_core::lock::Lock;
use pgrx::pg_sys::{self, LWLock, LWLockMode::LW_EXCLUSIVE, Oid};

use super::{catalog, transaction};

/// # Safety
/// `lock` is an initialised lock in shared memory.
unsafe fn with_lwlock<R>(lock: *mut LWLock, work: impl FnOnce() -> R) -> R {
    // SAFETY: the caller guarantees a valid lock. If `work` fails, the abort releases it.
    unsafe {
        pg_sys::LWLockAcquire(lock, LW_EXCLUSIVE);
        let result = work();
        pg_sys::LWLockRelease(lock);
        result
    }
}

/// Runs `work` under one of PostgreSQL's own lightweight locks.
pub(super) fn with_builtin_lwlock<R>(number: usize, work: impl FnOnce() -> R) -> R {
    assert!(number < pg_sys::NUM_INDIVIDUAL_LWLOCKS as usize);
    // SAFETY: `number` was just checked to be within `MainLWLockArray`.
    unsafe { with_lwlock(&raw mut (*pg_sys::MainLWLockArray.add(number)).lock, work) }
}

/// Names a group of lightweight locks in `pg_stat_activity`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Tranche(c_int);

impl Tranche {
    pub fn allocate(_name: &'static CStr) -> Self {
        // SAFETY: this increments a number in shared memory, and from 19 on copies the name there.
        unsafe {
            #[cfg(not(feature = "pg19"))]
            return Self(pg_sys::LWLockNewTrancheId());
            #[cfg(feature = "pg19")]
            return Self(pg_sys::LWLockNewTrancheId(_name.as_ptr()));
        }
    }

    /// Registers the tranche's name. Before PostgreSQL 19, each process has to do that itself.
    pub fn set_name(self, _name: &'static CStr) {
        #[cfg(not(feature = "pg19"))]
        // SAFETY: the string is static.
        unsafe {
            pg_sys::LWLockRegisterTranche(self.0, _name.as_ptr());
        }
    }
}

/// Data in shared memory, protected by a lightweight lock. A wait for such a lock cannot be
/// cancelled, so nothing slow may happen while it is held.
#[repr(C)]
pub struct Mutex<T> {
    lock: UnsafeCell<LWLock>,
    data: UnsafeCell<T>,
}

impl<T> Mutex<T> {
    pub fn new(data: T, tranche: Tranche) -> Self {
        let mutex = Self {
            lock: UnsafeCell::default(),
            data: UnsafeCell::new(data),
        };
        mutex.initialise(tranche);
        mutex
    }

    /// Initialises the lock, and leaves the data as it is. No other process may see the lock yet.
    pub(super) fn initialise(&self, tranche: Tranche) {
        // SAFETY: no process holds the lock yet.
        unsafe { pg_sys::LWLockInitialize(self.lock.get(), tranche.0) };
    }
}

impl<T> Lock<T> for Mutex<T> {
    fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the lock is initialised, and gives `work` the data alone.
        unsafe { with_lwlock(self.lock.get(), || work(&mut *self.data.get())) }
    }
}

/// Builds the tag that identifies a heavyweight lock.
pub(super) fn tag(kind: pg_sys::LockTagType::Type, ids: [Oid; 3], part: u16) -> pg_sys::LOCKTAG {
    pg_sys::LOCKTAG {
        locktag_field1: ids[0].into(),
        locktag_field2: ids[1].into(),
        locktag_field3: ids[2].into(),
        locktag_field4: part,
        locktag_type: kind as u8,
        locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
    }
}

/// Takes a heavyweight lock for this transaction, and returns whether it did.
pub(super) fn acquire(tag: &pg_sys::LOCKTAG, mode: c_int, wait: bool) -> bool {
    // SAFETY: any tag can be locked.
    let result = unsafe { pg_sys::LockAcquire(tag, mode, false, !wait) };
    result != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
}

/// An exclusive lock on one of our relations, held while changing the ceiling or leases in it. It
/// is a heavyweight lock, so a wait for it can be cancelled, and the deadlock detector sees it.
pub struct ReservationLock(pg_sys::LOCKTAG, c_int);

impl ReservationLock {
    pub fn acquire(relation: Oid, wait: bool) -> Option<Self> {
        Self::in_mode(pg_sys::ExclusiveLock as c_int, relation, wait)
    }

    /// Takes the lock in a mode that waits only for [`Self::acquire`].
    pub fn share(relation: Oid, wait: bool) -> Option<Self> {
        Self::in_mode(pg_sys::RowShareLock as c_int, relation, wait)
    }

    fn in_mode(mode: c_int, relation: Oid, wait: bool) -> Option<Self> {
        transaction::check_not_parallel(c"a reservation");
        // This tag conflicts with no other lock: PostgreSQL locks relations with another kind of
        // tag, and SQL cannot make this one.
        let ids = [catalog::database(), pg_sys::RelationRelationId, relation];
        let tag = tag(pg_sys::LockTagType::LOCKTAG_OBJECT, ids, 0x1d6e);
        acquire(&tag, mode, wait).then(|| Self(tag, mode))
    }

    /// Takes the lock until the transaction ends, and returns whether it did.
    pub fn hold(relation: Oid, wait: bool) -> bool {
        Self::acquire(relation, wait)
            .map(std::mem::forget)
            .is_some()
    }
}

impl Drop for ReservationLock {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we hold the lock.
            unsafe { pg_sys::LockRelease(&self.0, self.1, false) };
        }
    }
}
