//! Flushes WAL and waits for the synchronous standbys, so that it survives a crash and a failover.

use idgen_core::error::{Code, Result};
use pgrx::pg_sys::{self, XLogRecPtr};

use super::catalog::server_version;
use super::clock::monotonic_ms;
use super::lock::with_builtin_lwlock;
use super::wait::{self, WaitEvent};

/// One second under a minute, so that the caller has the error within a minute.
const MAX_STANDBY_WAIT_MS: i64 = 59_000;
/// If the standbys have not confirmed after this long, they are pinged.
const PING_AFTER_MS: i64 = 20;
/// `SyncRepLock`, in `lwlocknames.h`.
const SYNC_REP_LOCK: usize = 32;

/// One caller's deadline for all its waits for the synchronous standbys.
#[derive(Clone, Copy)]
pub struct StandbyWait {
    deadline_ms: i64,
}

impl StandbyWait {
    /// Starts the deadline. Call this before queueing for a lock whose holder may be waiting for
    /// the standbys. The backends ahead in the queue started earlier, so they time out first.
    pub fn start() -> Self {
        Self {
            deadline_ms: monotonic_ms() + MAX_STANDBY_WAIT_MS,
        }
    }

    /// Flushes the WAL up to `position`, and waits until the synchronous standbys have too.
    ///
    /// `SyncRepWaitForLSN` is unsuitable: it obeys the caller's `synchronous_commit`, and returns
    /// normally when cancelled. Every connection will issue IDs that depend on this WAL.
    pub(super) fn make_durable(self, position: XLogRecPtr) -> Result<()> {
        // SAFETY: the position is the end of a record, or one that is flushed already.
        unsafe { pg_sys::XLogFlush(position) };
        let start_ms = monotonic_ms();
        let mut ping_at_ms = start_ms + PING_AFTER_MS;
        while let Some(flushed) = standby_flush_lsn()
            && flushed < position
        {
            let now_ms = monotonic_ms();
            if now_ms > self.deadline_ms {
                return Err(Code::CANCELLED
                    .error("could not reserve IDs: no synchronous standby answered in a minute")
                    .hint("Bring the standby back, or change synchronous_standby_names."));
            }
            if now_ms >= ping_at_ms {
                ping_standbys();
                ping_at_ms = now_ms + (now_ms - start_ms).min(1000);
            }
            wait::poll(WaitEvent::SyncRep, now_ms - start_ms);
        }
        Ok(())
    }

    /// Waits until the synchronous standbys have all that this server has flushed.
    pub fn confirm_flushed(self) -> Result<()> {
        // SAFETY: this only reads shared memory, and the timeline argument may be null.
        self.make_durable(unsafe { pg_sys::GetFlushRecPtr(std::ptr::null_mut()) })
    }
}

/// Sends the standbys a no-op WAL record, to make them reply. A standby that became synchronous
/// after it had all our WAL counts only from its next reply, which can otherwise take ten seconds.
fn ping_standbys() {
    let mut filler: u8 = 0;
    // SAFETY: we are on a primary, and the record's one byte outlives the insertion.
    unsafe {
        pg_sys::XLogBeginInsert();
        pg_sys::XLogRegisterData((&raw mut filler).cast(), 1);
        let end = pg_sys::XLogInsert(pg_sys::RmgrIds::RM_XLOG_ID as u8, pg_sys::XLOG_NOOP as u8);
        pg_sys::XLogFlush(end);
    }
}

/// Returns the LSN that the synchronous standbys have flushed, or `None` if none are required.
fn standby_flush_lsn() -> Option<XLogRecPtr> {
    // SAFETY: `WalSndCtl` is read under its lock. The status byte follows `lsn` in every release,
    // though its name varies. The other reads are of global variables.
    unsafe {
        let (position, status) = with_builtin_lwlock(SYNC_REP_LOCK, || {
            let positions = &raw const (*pg_sys::WalSndCtl).lsn;
            let flushed = (*positions)[pg_sys::SYNC_REP_WAIT_FLUSH as usize];
            (flushed, *positions.add(1).cast::<u8>())
        });
        // A backend reloads its configuration only between statements, so go by the status that the
        // checkpointer keeps in shared memory.
        let is_named = !pg_sys::SyncRepStandbyNames.is_null() && *pg_sys::SyncRepStandbyNames != 0;
        let is_required = match (status_has_two_bits(), status) {
            (true, 0) => is_named,
            (true, _) => status & 2 != 0,
            (false, _) => status != 0 || is_named,
        };
        (is_required && pg_sys::max_wal_senders > 0).then_some(position)
    }
}

/// Returns whether the status byte has the two bits "known" and "required". Before the minor
/// releases of May 2025 it was a plain flag.
fn status_has_two_bits() -> bool {
    !matches!(server_version(), ..150_013 | 160_000..160_009 | 170_000..170_005)
}

pub fn waits_for_standbys() -> bool {
    standby_flush_lsn().is_some()
}

pub fn is_fsync_on() -> bool {
    // SAFETY: this only reads a global variable.
    unsafe { pg_sys::enableFsync }
}

/// Returns the system identifier, which only physical standbys and base backups share with us.
pub fn system_identifier() -> u64 {
    // SAFETY: this only reads shared memory.
    unsafe { pg_sys::GetSystemIdentifier() }
}

/// Returns the timeline that a primary writes its WAL on.
pub fn timeline() -> u32 {
    // SAFETY: it reads shared memory.
    unsafe { pg_sys::GetWALInsertionTimeLine() }
}
