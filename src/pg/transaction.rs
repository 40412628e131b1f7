//! The state of the current transaction.

use std::ffi::CStr;

use idgen_core::error::{Code, Error, Result};
use pgrx::pg_sys;

use super::call::Call;

/// Returns whether the transaction is read-only, as every transaction on a standby is.
#[inline]
pub fn is_read_only() -> bool {
    // SAFETY: this only reads a global variable.
    unsafe { pg_sys::XactReadOnly }
}

#[inline(always)]
pub fn check_writable(call: &Call) -> Result<()> {
    if is_read_only() {
        Err(read_only_error(&call.name()))
    } else {
        Ok(())
    }
}

#[cold]
pub fn read_only_error(function: &str) -> Error {
    let message = format!("cannot execute {function}() in a read-only transaction");
    Code::READ_ONLY.error(message)
}

pub fn is_serializable() -> bool {
    // SAFETY: this only reads a global variable.
    unsafe { pg_sys::XactIsoLevel == pg_sys::XACT_SERIALIZABLE as i32 }
}

pub(super) fn is_parallel() -> bool {
    // SAFETY: this only reads a global variable.
    unsafe { pg_sys::IsInParallelMode() }
}

pub fn is_on_standby() -> bool {
    // SAFETY: this only reads shared memory.
    unsafe { pg_sys::RecoveryInProgress() }
}

/// Fails in parallel mode. The processes of one parallel query share their heavyweight locks, so
/// those do not exclude each other. A function wrongly marked PARALLEL SAFE could bring them to
/// code that relies on such a lock.
pub fn check_not_parallel(what: &CStr) {
    // SAFETY: `what` is a C string, which is only read.
    unsafe { pg_sys::PreventCommandIfParallelMode(what.as_ptr()) };
}

/// Returns whether the session has the two settings that every dump starts by turning off.
pub fn is_restoring() -> bool {
    // SAFETY: it reads two settings.
    unsafe { !pg_sys::check_function_bodies && !pg_sys::row_security }
}
