//! Callbacks from PostgreSQL. Each cache subscribes to the events that can make it stale.
//!
//! A subscription lasts as long as the backend. Only the subscribers that run before a commit or a
//! PREPARE may read the catalogs.

use std::ffi::{c_int, c_void};

use idgen_core::error::Result;
use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, Oid, SysCacheIdentifier, XactEvent};

use super::local::Local;
use super::{allocator, catalog, report};

/// An event, and the functions that are called when it happens.
pub struct Event<F>(Local<Vec<F>>);

impl<F: Copy + PartialEq> Event<F> {
    pub const fn new() -> Self {
        Self(Local::new(Vec::new()))
    }

    /// Adds a subscriber, unless the event has it already. A subscriber must be safe to call twice,
    /// since Rust can give one function two addresses.
    pub fn subscribe(&self, subscriber: F) {
        register();
        if !self.0.with(|all| all.contains(&subscriber)) {
            self.0.with(|all| all.push(subscriber));
        }
    }

    /// Calls each subscriber without keeping the list borrowed, since a call may add to the list.
    fn each(&self, mut call: impl FnMut(F)) {
        let mut at: usize = 0;
        while let Some(subscriber) = self.0.with(|subscribers| subscribers.get(at).copied()) {
            call(subscriber);
            at += 1;
        }
    }
}

impl Event<fn()> {
    pub fn notify(&self) {
        self.each(|subscriber| subscriber());
    }
}

/// A relation's definition or privileges may have changed. `None` means every relation.
pub static RELATION_CHANGE: Event<fn(Option<Oid>)> = Event::new();
/// A role's attributes or memberships may have changed its privileges.
pub static ROLE_CHANGE: Event<fn()> = Event::new();
/// A foreign server or a user mapping may have changed.
pub static FOREIGN_SERVER_CHANGE: Event<fn()> = Event::new();
/// One of our own settings is about to change.
pub static SETTING_CHANGE: Event<fn()> = Event::new();
/// The transaction is about to commit or to be prepared. An error rolls it back.
pub static BEFORE_COMMIT: Event<fn() -> Result<()>> = Event::new();
/// The transaction is about to be prepared. This follows [`BEFORE_COMMIT`].
pub static BEFORE_PREPARE: Event<fn() -> Result<()>> = Event::new();
/// The commit can no longer fail. This precedes [`TRANSACTION_END`].
pub static COMMIT: Event<fn()> = Event::new();
pub static TRANSACTION_END: Event<fn()> = Event::new();
/// The process is exiting, and still has its shared memory. Nothing on its stack will be dropped.
pub static EXIT: Event<fn()> = Event::new();

fn register() {
    use SysCacheIdentifier::*;
    use pg_sys::CacheRegisterSyscacheCallback as register_for_cache;
    static IS_REGISTERED: Local<bool> = Local::new(false);
    if IS_REGISTERED.replace(true) {
        return;
    }
    // SAFETY: the callbacks have the right types, and live as long as the process.
    unsafe {
        pg_sys::CacheRegisterRelcacheCallback(Some(relation_changed), Datum::null());
        for cache in [AUTHOID, AUTHMEMROLEMEM, DATABASEOID] {
            register_for_cache(cache as c_int, Some(role_changed), Datum::null());
        }
        for cache in [FOREIGNSERVEROID, USERMAPPINGOID] {
            register_for_cache(cache as c_int, Some(server_changed), Datum::null());
        }
        pg_sys::RegisterXactCallback(Some(transaction_event), std::ptr::null_mut());
        pg_sys::before_shmem_exit(Some(exiting), Datum::null());
    }
}

#[pg_guard]
extern "C-unwind" fn relation_changed(_argument: Datum, relation: Oid) {
    RELATION_CHANGE.each(|subscriber| subscriber(catalog::if_valid(relation)));
}

#[pg_guard]
extern "C-unwind" fn role_changed(_argument: Datum, _cache: c_int, _hash: u32) {
    ROLE_CHANGE.notify();
}

#[pg_guard]
extern "C-unwind" fn server_changed(_argument: Datum, _cache: c_int, _hash: u32) {
    FOREIGN_SERVER_CHANGE.notify();
}

#[pg_guard]
extern "C-unwind" fn transaction_event(event: XactEvent::Type, _argument: *mut c_void) {
    match event {
        XactEvent::XACT_EVENT_PRE_COMMIT => call_or_throw(&BEFORE_COMMIT),
        XactEvent::XACT_EVENT_PRE_PREPARE => {
            call_or_throw(&BEFORE_COMMIT);
            call_or_throw(&BEFORE_PREPARE);
        }
        XactEvent::XACT_EVENT_PARALLEL_PRE_COMMIT => {}
        XactEvent::XACT_EVENT_COMMIT => {
            COMMIT.notify();
            TRANSACTION_END.notify();
        }
        _ => TRANSACTION_END.notify(),
    }
}

fn call_or_throw(event: &Event<fn() -> Result<()>>) {
    let call = |subscriber: fn() -> Result<()>| subscriber().unwrap_or_else(|it| report::throw(it));
    allocator::with_reserve(|| event.each(call));
}

#[pg_guard]
extern "C-unwind" fn exiting(_code: c_int, _argument: Datum) {
    // SAFETY: after a FATAL error we may still hold locks that a subscriber takes. The abort that
    // follows would release them too.
    unsafe { pg_sys::LWLockReleaseAll() };
    EXIT.notify();
}
