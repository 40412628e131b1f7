//! PostgreSQL's calls back into us, which keep a backend's caches true.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::rc::Rc;

use pgrx::pg_sys::{self, Datum, Oid, SysCacheIdentifier::*};

use super::local::Local;
use super::{generator, leases, link, supply};

static REGISTERED: Local<bool> = Local::new(false);
static UNREPORTED: Local<Vec<Rc<dyn Tallied>>> = Local::new(Vec::new());

/// Something that counts the IDs it issues in the backend, which costs a call nothing, and adds
/// them to shared memory when the transaction ends.
pub trait Tallied: 'static {
    fn unreported(&self) -> &Cell<u64>;
    fn report(&self, issued: u64);
}

#[inline(always)]
pub fn tally<T: Tallied>(issuer: &Rc<T>) {
    #[cold]
    fn first(issuer: Rc<dyn Tallied>) {
        UNREPORTED.with(|issuers| issuers.push(issuer));
    }
    if issuer.unreported().replace(issuer.unreported().get() + 1) == 0 {
        first(issuer.clone());
    }
}

pub fn report_tallies() {
    UNREPORTED.with(|issuers| {
        issuers
            .drain(..)
            .for_each(|issuer| issuer.report(issuer.unreported().take()))
    });
}

/// The coordinator, or the way to it, may have changed.
pub fn forget_coordinator() {
    link::forget();
    leases::forget();
    supply::forget(None);
}

/// `None` is every relation.
fn forget_relation(relation: Option<Oid>) {
    generator::forget(relation);
    supply::forget(relation);
}

/// Comes before the first use of shared memory, and so before anything is cached.
pub fn register() {
    unsafe extern "C-unwind" fn on_relation(_: Datum, relation: Oid) {
        forget_relation(Some(relation).filter(|relation| *relation != Oid::INVALID));
    }
    unsafe extern "C-unwind" fn on_role(_: Datum, _: c_int, _: u32) {
        generator::forget_privileges();
    }
    unsafe extern "C-unwind" fn on_server(_: Datum, _: c_int, _: u32) {
        forget_coordinator();
    }
    unsafe extern "C-unwind" fn on_transaction(_: pg_sys::XactEvent::Type, _: *mut c_void) {
        report_tallies();
    }
    unsafe extern "C-unwind" fn on_exit(_: c_int, _: Datum) {
        report_tallies();
        forget_relation(None);
        forget_coordinator();
    }

    if REGISTERED.with(|registered| std::mem::replace(registered, true)) {
        return;
    }
    // SAFETY: the callbacks have the right types, raise no error, and live as long as the process.
    unsafe {
        pg_sys::CacheRegisterRelcacheCallback(Some(on_relation), Datum::null());
        for cache in [AUTHOID, AUTHMEMROLEMEM, DATABASEOID] {
            pg_sys::CacheRegisterSyscacheCallback(cache as c_int, Some(on_role), Datum::null());
        }
        for cache in [FOREIGNSERVEROID, USERMAPPINGOID] {
            pg_sys::CacheRegisterSyscacheCallback(cache as c_int, Some(on_server), Datum::null());
        }
        pg_sys::RegisterXactCallback(Some(on_transaction), std::ptr::null_mut());
        pg_sys::before_shmem_exit(Some(on_exit), Datum::null());
    }
}
