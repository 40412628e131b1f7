//! The state of the current transaction.

use pgrx::pg_sys;

use super::call::Call;
use crate::ids::error::{Code, Error, Result};

/// On a standby every transaction is read-only.
#[inline(always)]
pub fn check_writable(call: &Call) -> Result<()> {
    check_writable_for(|| call.name())
}

#[inline(always)]
pub fn check_writable_for(function: impl FnOnce() -> String) -> Result<()> {
    #[cold]
    fn read_only(function: impl FnOnce() -> String) -> Error {
        Code::READ_ONLY.error(format!(
            "cannot execute {}() in a read-only transaction",
            function()
        ))
    }
    // SAFETY: it reads a global.
    if unsafe { pg_sys::XactReadOnly } {
        Err(read_only(function))
    } else {
        Ok(())
    }
}

pub fn is_on_standby() -> bool {
    // SAFETY: it reads shared memory.
    unsafe { pg_sys::RecoveryInProgress() }
}

/// The processes of one parallel query share their locks, which then keep none of them apart. A
/// function wrongly marked PARALLEL SAFE could bring them here.
pub(super) fn check_not_parallel() {
    // SAFETY: the string is static.
    unsafe { pg_sys::PreventCommandIfParallelMode(c"a snowflake or range function".as_ptr()) };
}
