//! One link that the worker serves, from its first request until it is idle or no longer needed.

use std::sync::atomic::Ordering::SeqCst;

use idgen_core::link::Worker;
use idgen_core::lock::Lock;

use super::link_host::LinkHost;
use super::session::Session;
use super::tokens;
use crate::coordinator::handover::RunSeed;
use crate::pg::clock::monotonic_ms;
use crate::pg::sequence::Location;
use crate::pg::shared_memory::Pinned;
use crate::shared::{LinkKey, LinkSlot, ReviewResult, segment};

/// After this long with no lease to renew and no request, the worker stops serving a link.
const IDLE_MS: i64 = 10_000;
/// How often a link that still has work is checked against its database's catalogs and settings.
const REVIEW_EVERY_MS: i64 = 10_000;
/// How long a link that is stopping waits for its leases to be released.
const RELEASE_TIMEOUT_MS: i64 = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Serving,
    Releasing { since_ms: i64 },
    Stopped,
}

pub struct ServedLink {
    pub host: LinkHost,
    worker: Worker<LinkHost>,
    pub session: Session,
    stage: Stage,
    pub reviewed_ms: i64,
    pub is_database_dropped: bool,
}

impl ServedLink {
    pub fn new(key: LinkKey, link: Pinned<LinkSlot>, run_seed: RunSeed) -> Self {
        let holder = link.state.with(|state| {
            state.review_result = None;
            state.holder.as_str().to_owned()
        });
        let host = LinkHost::new(key, link, run_seed);
        Self {
            worker: Worker::new(&host, holder, host.tokens.load()),
            session: Session::new(host.link.clone(), key.namespace.as_str()),
            host,
            stage: Stage::Serving,
            reviewed_ms: monotonic_ms(),
            is_database_dropped: false,
        }
    }

    pub fn is_due_for_review(&self) -> bool {
        let has_work =
            self.worker.idle_since_ms().is_none() || self.host.link.mailbox.has_requests();
        self.stage == Stage::Serving
            && has_work
            && monotonic_ms() - self.reviewed_ms >= REVIEW_EVERY_MS
    }

    pub fn is_releasing(&self) -> bool {
        matches!(self.stage, Stage::Releasing { .. })
    }

    /// Does the link's work that needs no waiting. Returns whether there may be more to do at once.
    pub fn step(&mut self) -> bool {
        if self.stage == Stage::Stopped {
            return false;
        }
        if self.stage == Stage::Serving && self.is_no_longer_needed() {
            self.stop();
        }
        let has_ended_exchange = self.worker.step(&mut self.host, &mut self.session);
        self.session.close_if_stale();
        if let Stage::Releasing { since_ms } = self.stage {
            let is_in_exchange = self.session.is_busy() && !has_ended_exchange;
            if !is_in_exchange || monotonic_ms() - since_ms > RELEASE_TIMEOUT_MS {
                self.stage = Stage::Stopped;
                return true;
            }
        }
        has_ended_exchange
    }

    /// Returns whether the latest review shows that the link can stop. A review cannot see a
    /// connection's own settings, so settings alone never stop a link or a lease that is in use.
    fn is_no_longer_needed(&self) -> bool {
        let link = &self.host.link;
        let Some(review_result) = link.state.with(|state| state.review_result.take()) else {
            return false;
        };
        let has_leases = self.worker.leases().next().is_some();
        let is_in_use = if has_leases {
            self.worker.leases().any(|lease| lease.pins() > 1)
        } else {
            // The host and the session have a pin each.
            link.pins() > 2
        };
        match review_result {
            ReviewResult::Gone => true,
            ReviewResult::NotConfigured => !is_in_use,
            ReviewResult::RangesOnly => has_leases && !is_in_use,
            ReviewResult::Configured => false,
        }
    }

    /// Closes the permits, and makes one attempt to release the leases.
    pub fn stop(&mut self) {
        if self.stage == Stage::Serving {
            self.session.abandon_exchange();
            self.worker.release_all(&self.host);
            let since_ms = monotonic_ms();
            self.stage = Stage::Releasing { since_ms };
        }
    }

    pub fn stop_for_dropped_database(&mut self) {
        self.is_database_dropped = true;
        self.stop();
    }

    pub fn is_done(&self) -> bool {
        match (self.stage, self.worker.idle_since_ms()) {
            (Stage::Stopped, _) => true,
            (Stage::Serving, Some(since_ms)) => {
                monotonic_ms() - since_ms > IDLE_MS && !self.host.link.mailbox.has_requests()
            }
            _ => false,
        }
    }

    /// Stops serving the link, while the worker keeps running.
    pub fn finish(self) {
        // The link's slot may be evicted from here on, and with it the record of the IDs issued
        // under it. So the coordinator must see any later request as a new run.
        if self.worker.has_asked_for_leases() {
            self.host.run_seed.regenerate();
        }
        if self.stage == Stage::Stopped {
            self.cancel_lease_request();
        }
        let (key, is_database_dropped) = (self.host.key, self.is_database_dropped);
        drop(self);
        if is_database_dropped {
            tokens::remove_all(key.database);
            segment().links.evict(&key, |_| true);
        }
    }

    /// Ends the link's run as the worker exits. Returns the handover sequence and the run seed to
    /// write into it, if the run has anything to hand over.
    pub fn close_for_handover(self) -> Option<(Location, i64)> {
        self.cancel_lease_request();
        let has_asked = self.worker.has_asked_for_leases();
        self.worker.close_for_handover(&self.host);
        let handover = self.host.link.state.with(|state| state.handover);
        // If this run never asked for a lease, the coordinator knows only an earlier one, whose
        // seed must stay in the sequence.
        Some((
            handover.filter(|_| has_asked)?.sequence,
            self.host.run_seed.number(),
        ))
    }

    /// Clears the mailbox's request for leases, so that a failed release is not tried again and the
    /// lease expires. The request stays if a connection has been granted a number again meanwhile,
    /// so that the link is served again.
    fn cancel_lease_request(&self) {
        let is_wanted_again = self.worker.leases().any(|lease| lease.is_wanted());
        let mailbox = &self.host.link.mailbox;
        mailbox.leases_wanted.store(is_wanted_again, SeqCst);
    }
}
