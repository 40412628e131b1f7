//! Waits that can be cancelled, and that show in `pg_stat_activity`.

use std::ffi::{CStr, c_int};

use pgrx::pg_sys;

/// What `pg_stat_activity` shows.
#[derive(Clone, Copy)]
pub enum WaitEvent {
    SyncRep,
    /// An event of our own. PostgreSQL 15 and 16 cannot name it, and show `Extension`.
    Named(&'static CStr),
}

impl WaitEvent {
    fn number(self) -> u32 {
        match self {
            Self::SyncRep => pg_sys::WaitEventIPC::WAIT_EVENT_SYNC_REP,
            #[cfg(any(feature = "pg15", feature = "pg16"))]
            Self::Named(_name) => pg_sys::PG_WAIT_EXTENSION,
            // SAFETY: the string is static, and a known name gives the same number again.
            #[cfg(not(any(feature = "pg15", feature = "pg16")))]
            Self::Named(name) => unsafe { pg_sys::WaitEventExtensionNew(name.as_ptr()) },
        }
    }
}

/// A socket, and what to wait for on it.
#[derive(Clone, Copy)]
pub struct Socket {
    pub(super) descriptor: c_int,
    /// A mask of `WL_SOCKET_*` flags.
    pub(super) events: u32,
}

/// Sleeps until the latch is set or `ms` have passed, and serves interrupts.
pub fn sleep(event: WaitEvent, ms: i64) {
    let events = pg_sys::WL_LATCH_SET | pg_sys::WL_TIMEOUT | pg_sys::WL_EXIT_ON_PM_DEATH;
    let ms = ms.clamp(0, c_int::MAX.into());
    pg_sys::check_for_interrupts!();
    // SAFETY: the latch is this process's own.
    unsafe {
        pg_sys::WaitLatch(pg_sys::MyLatch, events as c_int, ms, event.number());
        pg_sys::ResetLatch(pg_sys::MyLatch);
    }
    pg_sys::check_for_interrupts!();
}

/// Sleeps until a socket is ready, the latch is set or `ms` have passed, and serves interrupts.
pub fn for_sockets(event: WaitEvent, sockets: &[Socket], ms: i64) {
    if sockets.is_empty() {
        return sleep(event, ms);
    }
    // PostgreSQL would take a negative time to mean for ever.
    let (ms, no_socket, no_latch) = (ms.max(0), -1, std::ptr::null_mut());
    // SAFETY: the set has room for every event added. An error ends the worker, which frees it.
    unsafe {
        #[cfg(any(feature = "pg15", feature = "pg16"))]
        let owner = pg_sys::CurrentMemoryContext;
        #[cfg(not(any(feature = "pg15", feature = "pg16")))]
        let owner = std::ptr::null_mut();
        let set = pg_sys::CreateWaitEventSet(owner, sockets.len() as c_int + 2);
        let add = |events, socket, latch| {
            pg_sys::AddWaitEventToSet(set, events, socket, latch, std::ptr::null_mut())
        };
        add(pg_sys::WL_LATCH_SET, no_socket, pg_sys::MyLatch);
        add(pg_sys::WL_EXIT_ON_PM_DEATH, no_socket, no_latch);
        for socket in sockets {
            add(socket.events, socket.descriptor, no_latch);
        }
        pg_sys::WaitEventSetWait(set, ms, &mut Default::default(), 1, event.number());
        pg_sys::FreeWaitEventSet(set);
        pg_sys::ResetLatch(pg_sys::MyLatch);
    }
    pg_sys::check_for_interrupts!();
}

/// Sleeps between two polls of something that will not set our latch: briefly at first, since most
/// waits are short, and longer as `waited_ms` grows.
pub fn poll(event: WaitEvent, waited_ms: i64) {
    sleep(event, (waited_ms / 16).clamp(1, 20));
}

/// A process's latch, which other processes set to wake it. It is in the main shared segment.
#[derive(Clone, Copy, PartialEq)]
pub struct Latch(*mut pg_sys::Latch);

impl Latch {
    pub fn own() -> Self {
        // SAFETY: this only reads a global variable.
        Self(unsafe { pg_sys::MyLatch })
    }

    pub fn set(self) {
        // SAFETY: a latch outlives its process, and a spurious wake-up is harmless to its next
        // owner.
        unsafe { pg_sys::SetLatch(self.0) };
    }
}
