//! The background worker that talks to coordinators. A server has one, for all its links.
//!
//! It is connected to no database, so it holds up no DROP DATABASE, and it blocks on nothing but
//! the disk. It starts on the first request, and exits when no link has had work for a while.

mod dial;
mod link_host;
mod resolver;
mod review;
mod served_link;
mod session;
mod tokens;

use std::collections::BTreeMap;

use idgen_core::error::{Code, Result};
use idgen_core::lock::Lock;
use pgrx::bgworkers::BackgroundWorker;
use served_link::ServedLink;

use super::handover::RunSeed;
use crate::pg::clock::monotonic_ms;
use crate::pg::process::{self, export_worker};
use crate::pg::wait::{self, Latch, Socket, WaitEvent};
use crate::pg::{catalog, events};
use crate::shared::segment;

pub const WAITING_FOR_COORDINATOR: WaitEvent = WaitEvent::Named(c"IdgenCoordinator");
const IDLE: WaitEvent = WaitEvent::Named(c"IdgenIdle");

/// The worker's longest sleep, which is also how late it may close a permit.
const MAX_SLEEP_MS: i64 = 50;
/// The sleep while a host name is being resolved, when there is no socket to wait on.
const RESOLVE_SLEEP_MS: i64 = 5;
const LOOK_FOR_DROPPED_DATABASES_MS: i64 = 1000;
/// A worker that has not started in this time is assumed to have failed.
const LAUNCH_TIMEOUT_MS: i64 = 5000;

export_worker!(idgen_worker_main => run);

/// Wakes the worker to read the mailboxes, and starts it if need be. Never waits.
pub fn wake() -> Result<()> {
    let now_ms = monotonic_ms();
    let (latch, must_launch) = segment().worker.with(|state| {
        let is_starting = |at_ms: i64| now_ms - at_ms <= LAUNCH_TIMEOUT_MS;
        let must_launch = state.latch.is_none() && !state.launched_ms.is_some_and(is_starting);
        if must_launch {
            state.launched_ms = Some(now_ms);
        }
        (state.latch, must_launch)
    });
    if let Some(latch) = latch {
        latch.set();
    }
    if must_launch && !process::launch_worker("idgen worker", "idgen_worker_main", 0) {
        segment().worker.with(|state| state.launched_ms = None);
        return Err(Code::NO_RESOURCES
            .error("could not start the idgen worker: no background worker slot is free")
            .hint("Raise max_worker_processes. idgen needs one for the whole server."));
    }
    Ok(())
}

/// Starts the worker if it is not running, and ignores a failure.
pub fn start_if_stopped() {
    if segment().worker.with(|state| state.latch.is_none()) {
        _ = wake();
    }
}

fn run(_: u32) {
    process::start_worker_without_database();
    if !register_as_worker() {
        return;
    }
    // An earlier worker may have left any link with leases to renew.
    let mut links = Links::default();
    links.start_serving(|_| true);
    while !links.served.is_empty() && !process::is_shutdown_requested() {
        process::reload_settings_if_requested();
        links.stop_links_of_dropped_databases();
        links.review_one();
        links.step_and_sleep();
        links.finish(ServedLink::is_done);
        links.start_serving(|has_requests| has_requests);
    }

    // On a clean exit, release every lease, if that can be done quickly.
    for link in links.served.values_mut() {
        link.stop();
    }
    while links.served.values().any(ServedLink::is_releasing) {
        links.step_and_sleep();
    }
    links.finish(|link| link.is_database_dropped);
    links.write_handovers();
}

/// Records this process's latch in shared memory until it exits. Returns false if another worker
/// has already recorded its own.
fn register_as_worker() -> bool {
    fn is_own(latch: &mut Latch) -> bool {
        *latch == Latch::own()
    }
    events::EXIT.subscribe(|| _ = segment().worker.with(|state| state.latch.take_if(is_own)));
    segment().worker.with(|state| {
        state.launched_ms = None;
        is_own(state.latch.get_or_insert(Latch::own()))
    })
}

#[derive(Default)]
struct Links {
    /// The links that the worker serves, keyed by their IDs.
    served: BTreeMap<u32, ServedLink>,
    databases_seen_ms: i64,
}

impl Links {
    /// Starts to serve the links that `is_wanted` picks, given whether each has requests.
    fn start_serving(&mut self, is_wanted: fn(bool) -> bool) {
        for (key, link) in segment().links.each(|_| true) {
            // A link that a backend is still making has no holder yet.
            if !self.served.contains_key(&link.id)
                && is_wanted(link.mailbox.has_requests())
                && link.state.with(|state| !state.holder.as_str().is_empty())
            {
                let mut served = self.served.values();
                let sibling = served.find(|it| it.host.key.database == key.database);
                let run_seed = sibling.map_or_else(RunSeed::new, |it| it.host.run_seed.clone());
                self.served
                    .insert(link.id, ServedLink::new(key, link, run_seed));
                process::report_activity(&format!("links to coordinators: {}", self.served.len()));
            }
        }
    }

    fn stop_links_of_dropped_databases(&mut self) {
        if monotonic_ms() - self.databases_seen_ms < LOOK_FOR_DROPPED_DATABASES_MS {
            return;
        }
        self.databases_seen_ms = monotonic_ms();
        for link in self.served.values_mut() {
            let database = link.host.key.database;
            if BackgroundWorker::transaction(|| catalog::database_name(database)).is_none() {
                link.stop_for_dropped_database();
            }
        }
    }

    fn review_one(&mut self) {
        let due = self.served.values_mut().filter(|it| it.is_due_for_review());
        if let Some(link) = due.min_by_key(|link| link.reviewed_ms)
            && review::launch(link.host.link.id)
        {
            link.reviewed_ms = monotonic_ms();
        }
    }

    fn step_and_sleep(&mut self) {
        let mut sockets: Vec<Socket> = Vec::new();
        let mut sleep_ms = MAX_SLEEP_MS;
        for link in self.served.values_mut() {
            if link.step() {
                sleep_ms = 0;
            }
            match link.session.awaited_socket() {
                Some(socket) => sockets.push(socket),
                None if link.session.is_busy() => sleep_ms = sleep_ms.min(RESOLVE_SLEEP_MS),
                None => {}
            }
        }
        let event = sockets.first().map_or(IDLE, |_| WAITING_FOR_COORDINATOR);
        wait::for_sockets(event, &sockets, sleep_ms);
    }

    fn finish(&mut self, is_done: fn(&ServedLink) -> bool) {
        for (_, link) in self.served.extract_if(.., |_, link| is_done(link)) {
            link.finish();
        }
    }

    /// Writes each database's run seed into its handover sequence. The seeds are dropped when this
    /// process exits, so no permit is ever opened under one of them again.
    fn write_handovers(self) {
        // A database's links share one seed, so all their permits must close before it is written.
        let links = self.served.into_values();
        let handovers: Vec<_> = links.filter_map(ServedLink::close_for_handover).collect();
        for (sequence, run_seed) in handovers {
            BackgroundWorker::transaction(|| sequence.try_write(run_seed));
        }
    }
}
