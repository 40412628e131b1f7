//! The background worker that talks to a coordinator, one for each link.
//!
//! It is connected to no database, so it holds up no DROP DATABASE, and it never blocks for long
//! without looking for a shutdown.

mod duties;
mod libpq;
mod session;
mod site;

use std::ffi::{c_char, c_int};

use pgrx::pg_sys::{self, Datum, Oid, panic::pgrx_extern_c_guard};

use super::catalog;
use super::shared::{LinkSlot, Pinned, segment};
use duties::Worker;

type Handler = unsafe extern "C" fn(c_int);

// Declared here since pgrx wraps them, and a signal handler must be the bare function.
unsafe extern "C" {
    fn SignalHandlerForShutdownRequest(signal: c_int);
    fn SignalHandlerForConfigReload(signal: c_int);
    #[cfg_attr(feature = "pg18", link_name = "pqsignal_be")]
    fn pqsignal(signal: c_int, handler: Handler);
}

/// Asks the postmaster for a worker. False if no slot is free.
pub(super) fn launch(link: u32) -> bool {
    fn set(field: &mut [c_char], text: &str) {
        field
            .iter_mut()
            .zip(text.bytes())
            .for_each(|(place, byte)| *place = byte as c_char);
    }
    let mut worker = pg_sys::BackgroundWorker {
        // The second flag lets it read the shared catalogs, and shows it in `pg_stat_activity`.
        bgw_flags: (pg_sys::BGWORKER_SHMEM_ACCESS | pg_sys::BGWORKER_BACKEND_DATABASE_CONNECTION)
            as c_int,
        bgw_start_time: pg_sys::BgWorkerStartTime::BgWorkerStart_RecoveryFinished,
        bgw_restart_time: pg_sys::BGW_NEVER_RESTART,
        bgw_main_arg: link.into(),
        ..Default::default()
    };
    set(&mut worker.bgw_name, "idgen worker");
    set(&mut worker.bgw_type, "idgen worker");
    set(&mut worker.bgw_library_name, "idgen");
    set(&mut worker.bgw_function_name, "idgen_worker_main");
    // SAFETY: the record is complete and is copied; we want no handle.
    unsafe { pg_sys::RegisterDynamicBackgroundWorker(&mut worker, std::ptr::null_mut()) }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn idgen_worker_main(link: Datum) {
    // SAFETY: the postmaster calls this, with nothing to drop; an error ends the process.
    unsafe { pgrx_extern_c_guard(|| run(link.value() as u32)) }
}

fn run(link: u32) {
    unsafe extern "C-unwind" fn resign(_: c_int, slot: Datum) {
        // SAFETY: the slot was pinned for this call. After an error we may still hold its lock.
        unsafe {
            pg_sys::LWLockReleaseAll();
            Box::from_raw(slot.cast_mut_ptr::<Pinned<LinkSlot>>())
                .state
                .with(|state| state.worker = None);
        }
    }

    // SAFETY: the usual start of a worker, with PostgreSQL's own handlers.
    let latch = unsafe {
        pqsignal(libc::SIGTERM, SignalHandlerForShutdownRequest);
        pqsignal(libc::SIGHUP, SignalHandlerForConfigReload);
        pg_sys::BackgroundWorkerUnblockSignals();
        pg_sys::BackgroundWorkerInitializeConnection(std::ptr::null(), std::ptr::null(), 0);
        pg_sys::MyLatch
    };
    let links = &segment().links;
    let Some((key, slot)) = links
        .all(|_| true)
        .into_iter()
        .find(|(_, slot)| slot.id == link)
    else {
        return;
    };
    let Some(until_exit) = links.find(&key) else {
        return;
    };
    let is_ours = slot.state.with(|state| {
        state.launched_ms = None;
        *state.worker.get_or_insert(latch) == latch
    });
    if !is_ours {
        return;
    }
    let activity = super::encoding::c_string(
        format!(
            "coordinator {} for database {}",
            key.server.as_str(),
            u32::from(key.database)
        )
        .as_bytes(),
    );
    // SAFETY: `resign` takes the box back, once. The activity is copied.
    unsafe {
        pg_sys::before_shmem_exit(Some(resign), Box::into_raw(Box::new(until_exit)).into());
        pg_sys::pgstat_report_activity(pg_sys::BackendState::STATE_IDLE, activity.as_ptr());
    }
    Worker::new(key, slot).run();
}

fn is_told_to_stop() -> bool {
    // SAFETY: a signal handler writes the flag, hence the volatile read.
    unsafe { (&raw const pg_sys::ShutdownRequestPending).read_volatile() != 0 }
}

fn reload_if_told() {
    // SAFETY: as above; the worker is between transactions.
    unsafe {
        if (&raw const pg_sys::ConfigReloadPending).read_volatile() != 0 {
            (&raw mut pg_sys::ConfigReloadPending).write_volatile(0);
            pg_sys::ProcessConfigFile(pg_sys::GucContext::PGC_SIGHUP);
        }
    }
}

fn database_exists(database: Oid) -> bool {
    // SAFETY: the worker is between transactions.
    unsafe { pg_sys::StartTransactionCommand() };
    let exists = catalog::database_name(database).is_some();
    // SAFETY: it ends the one begun above.
    unsafe { pg_sys::CommitTransactionCommand() };
    exists
}
