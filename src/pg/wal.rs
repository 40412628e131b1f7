//! Making WAL outlive a crash and a failover.

use std::ffi::{CStr, c_int};

use pgrx::pg_sys::{self, XLogRecPtr};

use super::clock::monotonic_ms;
use super::lock::with_builtin;
use super::wait::{self, Reason};
use crate::ids::error::{Code, Result};
use crate::ids::time::span;

const MAX_STANDBY_WAIT_MS: i64 = 60_000;
/// `SyncRepLock`, in `lwlocknames.h`.
const SYNC_REP_LOCK: usize = 32;

/// Flushes the WAL up to `position`, and waits until the synchronous standbys have too.
///
/// This does without `SyncRepWaitForLSN`, which obeys the caller's `synchronous_commit`, and
/// returns as if all were well when cancelled. What rests on this WAL serves every connection.
pub fn make_durable(position: XLogRecPtr) -> Result<()> {
    // SAFETY: the position is the end of a record, or one that is flushed already.
    unsafe { pg_sys::XLogFlush(position) };
    let start_ms = monotonic_ms();
    while confirmed().is_some_and(|confirmed| confirmed < position) {
        let waited_ms = monotonic_ms() - start_ms;
        if waited_ms > MAX_STANDBY_WAIT_MS {
            return Err(Code::CANCELLED
                .error(format!(
                    "could not reserve IDs: no synchronous standby answered in {}",
                    span(MAX_STANDBY_WAIT_MS)
                ))
                .hint("Bring the standby back, or change synchronous_standby_names."));
        }
        wait::poll(Reason::Standby, waited_ms);
    }
    Ok(())
}

/// Waits until the synchronous standbys have all that this server has flushed.
pub fn confirm_flushed() -> Result<()> {
    // SAFETY: it reads shared memory; the timeline is optional.
    make_durable(unsafe { pg_sys::GetFlushRecPtr(std::ptr::null_mut()) })
}

/// How far the synchronous standbys have flushed, or `None` if there are to be none.
pub fn confirmed() -> Option<XLogRecPtr> {
    // SAFETY: `WalSndCtl` is read under its lock. The status byte follows `lsn` in every release,
    // under one name or another. The rest are globals.
    unsafe {
        let (position, status) = with_builtin(SYNC_REP_LOCK, || {
            let positions = &raw const (*pg_sys::WalSndCtl).lsn;
            (
                (*positions)[pg_sys::SYNC_REP_WAIT_FLUSH as usize],
                *positions.add(1).cast::<u8>(),
            )
        });
        // A backend sees a reload only between statements, so the checkpointer's view counts.
        let is_named = !pg_sys::SyncRepStandbyNames.is_null() && *pg_sys::SyncRepStandbyNames != 0;
        let is_required = match (status_has_two_bits(), status) {
            (true, 0) => is_named,
            (true, _) => status & 2 != 0,
            (false, _) => status != 0 || is_named,
        };
        (is_required && pg_sys::max_wal_senders > 0).then_some(position)
    }
}

/// The minor releases of May 2025 turned a plain flag into two bits, "known" and "required".
fn status_has_two_bits() -> bool {
    // SAFETY: this setting always exists.
    let version = unsafe {
        CStr::from_ptr(pg_sys::GetConfigOption(
            c"server_version_num".as_ptr(),
            false,
            false,
        ))
    };
    let version: c_int = version.to_string_lossy().parse().unwrap_or_default();
    !matches!(version, ..150_013 | 160_000..160_009 | 170_000..170_005)
}

pub fn is_fsync_on() -> bool {
    // SAFETY: it reads a global.
    unsafe { pg_sys::enableFsync }
}
