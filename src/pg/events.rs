//! Callbacks from PostgreSQL. Each cache subscribes to the events that can make it stale.
//!
//! A subscription lasts as long as the backend. Only the subscribers that run before a commit or a
//! PREPARE may read the catalogs.

use std::ffi::{c_int, c_void};

use idgen_core::error::Result;
use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, Oid, SysCacheIdentifier, XactEvent};

use super::local::{Local, Once};
use super::{allocator, report};

struct Subscribers<F>(Local<Vec<F>>);

impl<F: Copy> Subscribers<F> {
    const fn new() -> Self {
        Self(Local::new(Vec::new()))
    }

    fn add(&self, subscriber: F) {
        self.0.with(|subscribers| subscribers.push(subscriber));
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

static RELATION: Subscribers<fn(Option<Oid>)> = Subscribers::new();
static ROLE: Subscribers<fn()> = Subscribers::new();
static FOREIGN_SERVER: Subscribers<fn()> = Subscribers::new();
static SETTING: Subscribers<fn()> = Subscribers::new();
static BEFORE_COMMIT: Subscribers<fn() -> Result<()>> = Subscribers::new();
static BEFORE_PREPARE: Subscribers<fn() -> Result<()>> = Subscribers::new();
static COMMIT: Subscribers<fn()> = Subscribers::new();
static TRANSACTION_END: Subscribers<fn()> = Subscribers::new();
static EXIT: Subscribers<fn()> = Subscribers::new();

/// Calls `subscriber` when a relation's definition or privileges may have changed. An argument of
/// `None` means every relation.
pub fn on_relation_change(subscriber: fn(Option<Oid>)) {
    register();
    RELATION.add(subscriber);
}

/// Calls `subscriber` when a role's attributes or memberships may have changed its privileges.
pub fn on_role_change(subscriber: fn()) {
    register();
    ROLE.add(subscriber);
}

/// Calls `subscriber` when a foreign server or a user mapping may have changed.
pub fn on_foreign_server_change(subscriber: fn()) {
    register();
    FOREIGN_SERVER.add(subscriber);
}

/// Calls `subscriber` just before one of our own settings changes.
pub fn on_setting_change(subscriber: fn()) {
    SETTING.add(subscriber);
}

pub(super) fn notify_setting_change() {
    SETTING.each(|subscriber| subscriber());
}

/// Calls `subscriber` just before a commit or a PREPARE. An error rolls the transaction back.
pub fn before_commit(subscriber: fn() -> Result<()>) {
    register();
    BEFORE_COMMIT.add(subscriber);
}

/// Calls `subscriber` just before PREPARE TRANSACTION, after the subscribers of [`before_commit`].
pub fn before_prepare(subscriber: fn() -> Result<()>) {
    register();
    BEFORE_PREPARE.add(subscriber);
}

/// Calls `subscriber` once a commit can no longer fail, before those of [`on_transaction_end`].
pub fn on_commit(subscriber: fn()) {
    register();
    COMMIT.add(subscriber);
}

pub fn on_transaction_end(subscriber: fn()) {
    register();
    TRANSACTION_END.add(subscriber);
}

/// Calls `subscriber` when the process exits, while it still has its shared memory. Nothing on the
/// process's stack will be dropped.
pub fn on_exit(subscriber: fn()) {
    register();
    EXIT.add(subscriber);
}

fn register() {
    use SysCacheIdentifier::*;
    static REGISTERED: Once = Once::new();
    // SAFETY: the callbacks have the right types, and live as long as the process.
    REGISTERED.run(|| unsafe {
        pg_sys::CacheRegisterRelcacheCallback(Some(relation_changed), Datum::null());
        for cache in [AUTHOID, AUTHMEMROLEMEM, DATABASEOID] {
            pg_sys::CacheRegisterSyscacheCallback(
                cache as c_int,
                Some(role_changed),
                Datum::null(),
            );
        }
        for cache in [FOREIGNSERVEROID, USERMAPPINGOID] {
            pg_sys::CacheRegisterSyscacheCallback(
                cache as c_int,
                Some(server_changed),
                Datum::null(),
            );
        }
        pg_sys::RegisterXactCallback(Some(transaction_event), std::ptr::null_mut());
        pg_sys::before_shmem_exit(Some(exiting), Datum::null());
    });
}

#[pg_guard]
extern "C-unwind" fn relation_changed(_argument: Datum, relation: Oid) {
    let relation = if relation == Oid::INVALID {
        None
    } else {
        Some(relation)
    };
    RELATION.each(|subscriber| subscriber(relation));
}

#[pg_guard]
extern "C-unwind" fn role_changed(_argument: Datum, _cache: c_int, _hash: u32) {
    ROLE.each(|subscriber| subscriber());
}

#[pg_guard]
extern "C-unwind" fn server_changed(_argument: Datum, _cache: c_int, _hash: u32) {
    FOREIGN_SERVER.each(|subscriber| subscriber());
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
            COMMIT.each(|subscriber| subscriber());
            TRANSACTION_END.each(|subscriber| subscriber());
        }
        _ => TRANSACTION_END.each(|subscriber| subscriber()),
    }
}

fn call_or_throw(subscribers: &Subscribers<fn() -> Result<()>>) {
    allocator::with_reserve(|| {
        subscribers.each(|subscriber| {
            if let Err(error) = subscriber() {
                report::throw(error);
            }
        });
    });
}

#[pg_guard]
extern "C-unwind" fn exiting(_code: c_int, _argument: Datum) {
    // SAFETY: after a FATAL error we may still hold locks that a subscriber takes. The abort that
    // follows would release them too.
    unsafe { pg_sys::LWLockReleaseAll() };
    EXIT.each(|subscriber| subscriber());
}
