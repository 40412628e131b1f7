//! Waits that can be cancelled, and that show in `pg_stat_activity`.

use std::ffi::c_int;

use pgrx::pg_sys;

#[derive(Clone, Copy)]
pub enum Reason {
    Clock,
    Coordinator,
    Standby,
    /// The worker has nothing to do.
    Idle,
}

impl Reason {
    /// An extension can name its wait events from PostgreSQL 17 on.
    fn event(self) -> u32 {
        let _name = match self {
            Self::Standby => return pg_sys::WaitEventIPC::WAIT_EVENT_SYNC_REP,
            Self::Clock => c"IdgenClock",
            Self::Coordinator => c"IdgenCoordinator",
            Self::Idle => c"IdgenIdle",
        };
        #[cfg(any(feature = "pg15", feature = "pg16"))]
        return pg_sys::PG_WAIT_EXTENSION;
        // SAFETY: the string is static, and a known name gives the same number again.
        #[cfg(not(any(feature = "pg15", feature = "pg16")))]
        return unsafe { pg_sys::WaitEventExtensionNew(_name.as_ptr()) };
    }
}

/// A socket, and the `WL_SOCKET_*` events to wait for.
pub type Socket = (c_int, u32);

/// Sleeps until the latch is set, the socket is ready or `ms` have passed, and serves interrupts.
/// Says whether the socket is ready.
pub fn for_socket(reason: Reason, socket: Option<Socket>, ms: i64) -> bool {
    let (descriptor, socket_events) = socket.unwrap_or((-1, 0));
    let events =
        pg_sys::WL_LATCH_SET | pg_sys::WL_TIMEOUT | pg_sys::WL_EXIT_ON_PM_DEATH | socket_events;
    let ms = ms.clamp(0, c_int::MAX.into());
    pg_sys::check_for_interrupts!();
    // SAFETY: the latch is this process's own.
    let happened = unsafe {
        let happened = pg_sys::WaitLatchOrSocket(
            pg_sys::MyLatch,
            events as c_int,
            descriptor,
            ms,
            reason.event(),
        );
        pg_sys::ResetLatch(pg_sys::MyLatch);
        happened
    };
    pg_sys::check_for_interrupts!();
    happened as u32 & socket_events != 0
}

pub fn sleep(reason: Reason, ms: i64) {
    for_socket(reason, None, ms);
}

/// Sleeps between two looks at something that will not wake us: briefly at first, since most
/// waits are short, and longer as `waited_ms` grows.
pub fn poll(reason: Reason, waited_ms: i64) {
    sleep(reason, (waited_ms / 16).clamp(1, 20));
}
