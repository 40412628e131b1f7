//! PostgreSQL's locks, released when their guards drop.

use std::cell::UnsafeCell;
use std::ffi::c_int;

use pgrx::pg_sys::{self, LWLock, LWLockMode::LW_EXCLUSIVE, Oid};

use super::transaction;

/// # Safety
/// `lock` is an initialised lock in shared memory.
unsafe fn with_lwlock<R>(lock: *mut LWLock, work: impl FnOnce() -> R) -> R {
    // SAFETY: by the caller's promise. If `work` fails, the abort releases the lock.
    unsafe {
        pg_sys::LWLockAcquire(lock, LW_EXCLUSIVE);
        let result = work();
        pg_sys::LWLockRelease(lock);
        result
    }
}

/// Runs `work` under one of PostgreSQL's own lightweight locks.
pub fn with_builtin<R>(number: usize, work: impl FnOnce() -> R) -> R {
    assert!(number < pg_sys::NUM_INDIVIDUAL_LWLOCKS as usize);
    // SAFETY: the array has that many locks.
    unsafe { with_lwlock(&raw mut (*pg_sys::MainLWLockArray.add(number)).lock, work) }
}

/// Data in shared memory under a lightweight lock. A wait for one cannot be cancelled, so nothing
/// slow happens under it.
#[repr(C)]
pub struct Mutex<T> {
    lock: UnsafeCell<LWLock>,
    data: UnsafeCell<T>,
}

impl<T> Mutex<T> {
    /// Readies the lock, and leaves the data as it is.
    pub fn initialise(&self) {
        // SAFETY: called before anyone else can see the lock.
        unsafe { pg_sys::LWLockInitialize(self.lock.get(), super::shared::tranche()) };
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the lock is initialised, and gives `work` the data alone.
        unsafe { with_lwlock(self.lock.get(), || work(&mut *self.data.get())) }
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        let mutex = Self {
            lock: UnsafeCell::default(),
            data: UnsafeCell::default(),
        };
        mutex.initialise();
        mutex
    }
}

/// The right to change what a relation of ours stands for. It is a heavyweight lock, so a wait for
/// it can be cancelled, and the deadlock detector sees it.
pub struct Reservation(pg_sys::LOCKTAG);

impl Reservation {
    const MODE: c_int = pg_sys::ExclusiveLock as c_int;

    pub fn acquire(relation: Oid, wait: bool) -> Option<Self> {
        transaction::check_not_parallel();
        // PostgreSQL itself locks a relation by another kind of tag, and SQL cannot make this one.
        let tag = pg_sys::LOCKTAG {
            locktag_field1: super::catalog::database().into(),
            locktag_field2: pg_sys::RelationRelationId.into(),
            locktag_field3: relation.into(),
            locktag_field4: 0x1d6e,
            locktag_type: pg_sys::LockTagType::LOCKTAG_OBJECT as u8,
            locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
        };
        // SAFETY: the tag is complete.
        let result = unsafe { pg_sys::LockAcquire(&tag, Self::MODE, false, !wait) };
        (result != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL).then(|| Self(tag))
    }

    pub fn keep_until_commit(self) {
        std::mem::forget(self);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we hold the lock.
            unsafe { pg_sys::LockRelease(&self.0, Self::MODE, false) };
        }
    }
}
