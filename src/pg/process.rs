//! Facts about this server, and the steps to launch and run a background worker.

use std::ffi::c_int;
use std::net::{IpAddr, ToSocketAddrs};
use std::thread::JoinHandle;

use pgrx::bgworkers::{BackgroundWorker, BackgroundWorkerBuilder};
use pgrx::pg_sys::{self, Oid};

use super::encoding::{c_string, copy_c_str};

pub fn host_name() -> String {
    let mut name = [0; 256];
    // SAFETY: the buffer's last byte stays a NUL.
    unsafe {
        libc::gethostname(name.as_mut_ptr(), name.len() - 1);
        copy_c_str(name.as_ptr()).unwrap_or_default()
    }
}

pub fn port() -> i32 {
    // SAFETY: this only reads a global variable.
    unsafe { pg_sys::PostPortNumber }
}

pub fn data_directory() -> String {
    // SAFETY: `DataDir` is a C string from start-up on.
    unsafe { copy_c_str(pg_sys::DataDir) }.unwrap_or_default()
}

/// Gives a `fn(u32)` a C symbol that [`launch_worker`] can start it by.
macro_rules! export_worker {
    ($symbol:ident => $function:ident) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        #[pgrx::pg_guard]
        extern "C-unwind" fn $symbol(argument: pgrx::pg_sys::Datum) {
            $function(argument.value() as u32);
        }
    };
}
pub(crate) use export_worker;

/// Asks the postmaster for a worker. Returns false if no slot is free. Call it in a transaction.
pub fn launch_worker(name: &str, symbol: &str, argument: u32) -> bool {
    BackgroundWorkerBuilder::new(name)
        .set_library(env!("CARGO_PKG_NAME"))
        .set_function(symbol)
        .set_argument(Some(argument.into()))
        // Even with no database, the worker can then read shared catalogs and show in
        // `pg_stat_activity`.
        .enable_spi_access()
        .load_dynamic()
        .is_ok()
}

// These are declared here because a signal handler must be the bare function. pgrx's wrappers
// change PostgreSQL's error stack and may allocate, and pgrx's own handlers use such a wrapper too.
// The handlers' arguments differ between versions. We never call one, so they are left out.
unsafe extern "C" {
    fn SignalHandlerForShutdownRequest();
    fn SignalHandlerForConfigReload();
    fn die();
    #[cfg_attr(any(feature = "pg18", feature = "pg19"), link_name = "pqsignal_be")]
    fn pqsignal(signal: c_int, handler: unsafe extern "C" fn());
}

/// Starts a worker that is connected to no database. It must poll [`is_shutdown_requested`].
pub fn start_worker_without_database() {
    // SAFETY: the handlers are PostgreSQL's own, and are set before signals are unblocked.
    unsafe {
        pqsignal(libc::SIGTERM, SignalHandlerForShutdownRequest);
        pqsignal(libc::SIGHUP, SignalHandlerForConfigReload);
        pg_sys::BackgroundWorkerUnblockSignals();
    }
    BackgroundWorker::connect_worker_to_spi(None, None);
}

/// Starts a worker that exits at once on SIGTERM. It has no database yet.
pub fn start_short_lived_worker() {
    // SAFETY: `die` is PostgreSQL's own handler, and is set before signals are unblocked.
    unsafe {
        pqsignal(libc::SIGTERM, die);
        pg_sys::BackgroundWorkerUnblockSignals();
    }
}

/// Connects a worker as the bootstrap superuser, even to a database that allows no connections. The
/// worker exits if it waits a second for a lock, whatever the database's settings say, so that a
/// database that someone keeps locked cannot tie up a worker slot.
pub fn connect_worker(database: Oid) {
    use pg_sys::{BGWORKER_BYPASS_ALLOWCONN, BackgroundWorkerInitializeConnectionByOid as connect};
    let source = pg_sys::GucSource::PGC_S_OVERRIDE;
    super::guc::set(c"lock_timeout", "1s", source, true, pg_sys::PGERROR);
    // SAFETY: any OID can be passed. If the database is gone, the process exits.
    unsafe { connect(database, Oid::INVALID, BGWORKER_BYPASS_ALLOWCONN) };
}

pub fn is_shutdown_requested() -> bool {
    // SAFETY: a signal handler writes the flag, hence the volatile read.
    unsafe { (&raw const pg_sys::ShutdownRequestPending).read_volatile() != 0 }
}

pub fn reload_settings_if_requested() {
    // SAFETY: a signal handler writes the flag, hence the volatile accesses. The worker calls this
    // between transactions, when a reload is allowed.
    unsafe {
        if (&raw const pg_sys::ConfigReloadPending).read_volatile() != 0 {
            (&raw mut pg_sys::ConfigReloadPending).write_volatile(0);
            pg_sys::ProcessConfigFile(pg_sys::GucContext::PGC_SIGHUP);
        }
    }
}

/// Sets the text that `pg_stat_activity` shows as this worker's query.
pub fn report_activity(activity: &str) {
    let activity = c_string(activity.as_bytes());
    // SAFETY: the string is copied.
    unsafe { pg_sys::pgstat_report_activity(pg_sys::BackendState::STATE_IDLE, activity.as_ptr()) };
}

/// Looks a host up on a thread of its own, since the system's resolver cannot be interrupted.
pub fn resolve(host: &str) -> std::io::Result<JoinHandle<std::io::Result<Vec<IpAddr>>>> {
    let host = host.to_owned();
    let look_up = move || {
        let addresses = (host.as_str(), 0).to_socket_addrs()?;
        Ok(addresses.map(|address| address.ip()).collect())
    };
    // SAFETY: both sets are filled before they are read. The thread inherits a mask that blocks
    // every signal, so PostgreSQL's handlers run on the main thread alone.
    unsafe {
        let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        #[allow(clippy::disallowed_methods)]
        let thread = std::thread::Builder::new().spawn(look_up);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        thread
    }
}
