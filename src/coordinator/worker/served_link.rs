//! One link in the worker's care, from its first wish until it has no more work, or no reason.

use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use super::link_site::LinkSite;
use super::session::Session;
use super::tokens;
use crate::coordinator::handover::Tenure;
use crate::ids::link::Worker;
use crate::ids::lock::Lock;
use crate::pg::clock::monotonic_ms;
use crate::pg::sequence::Location;
use crate::pg::shared_memory::Pinned;
use crate::shared::{LinkKey, LinkSlot, Verdict, segment};

/// With no lease to renew and no wish for this long, a link is let go.
const IDLE_MS: i64 = 10_000;
/// How often a link that still has work is checked against its database's catalogs and settings.
const REVIEW_EVERY_MS: i64 = 10_000;
/// How long handing the numbers back may take.
const FAREWELL_MS: i64 = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Serving,
    Leaving { since_ms: i64 },
    Left,
}

pub struct ServedLink {
    site: LinkSite,
    worker: Worker<LinkSite>,
    pub session: Session,
    stage: Stage,
    pub reviewed_ms: i64,
    is_database_dropped: bool,
}

impl ServedLink {
    pub fn new(key: LinkKey, link: Pinned<LinkSlot>, tenure: Rc<Tenure>) -> Self {
        let holder = link.state.with(|state| {
            state.verdict.clear();
            state.holder.as_str().to_owned()
        });
        let site = LinkSite::new(key, link, tenure);
        Self {
            worker: Worker::new(&site, holder, site.tokens.load()),
            session: Session::new(site.link.clone(), key.namespace.as_str()),
            site,
            stage: Stage::Serving,
            reviewed_ms: monotonic_ms(),
            is_database_dropped: false,
        }
    }

    pub fn key(&self) -> &LinkKey {
        &self.site.key
    }

    pub fn id(&self) -> u32 {
        self.site.link.id
    }

    pub fn tenure(&self) -> &Rc<Tenure> {
        &self.site.tenure
    }

    pub fn is_due_for_review(&self) -> bool {
        let has_work = self.worker.idle_since_ms().is_none() || self.site.link.mailbox.has_wishes();
        self.stage == Stage::Serving
            && has_work
            && monotonic_ms() - self.reviewed_ms >= REVIEW_EVERY_MS
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self.stage, Stage::Leaving { .. })
    }

    /// Says whether there may be more to do at once.
    pub fn step(&mut self) -> bool {
        if self.stage == Stage::Left {
            return false;
        }
        if self.stage == Stage::Serving && self.has_lost_its_reason() {
            self.leave();
        }
        let has_ended_exchange = self.worker.step(&mut self.site, &mut self.session);
        self.session.close_if_stale();
        if let Stage::Leaving { since_ms } = self.stage {
            let is_in_exchange = self.session.is_busy() && !has_ended_exchange;
            if !is_in_exchange || monotonic_ms() - since_ms > FAREWELL_MS {
                self.stage = Stage::Left;
                return true;
            }
        }
        has_ended_exchange
    }

    /// Acts on a review. A connection may have settings of its own, so what one has in use stays.
    fn has_lost_its_reason(&self) -> bool {
        let Some(verdict) = self
            .site
            .link
            .state
            .with(|state| std::mem::take(&mut state.verdict).get())
        else {
            return false;
        };
        let has_leases = self.worker.leases().next().is_some();
        let is_in_use = if has_leases {
            self.worker.leases().any(|lease| lease.pins() > 1)
        } else {
            // The site and the session have a pin each.
            self.site.link.pins() > 2
        };
        match verdict {
            Verdict::Gone => true,
            Verdict::NotConfigured => !is_in_use,
            Verdict::RangesOnly => has_leases && !is_in_use,
            Verdict::Configured => false,
        }
    }

    /// Closes the permits, and makes one attempt to hand the numbers back.
    pub fn leave(&mut self) {
        if self.stage == Stage::Serving {
            self.session.abandon_exchange();
            self.worker.release_all(&self.site);
            self.stage = Stage::Leaving {
                since_ms: monotonic_ms(),
            };
        }
    }

    pub fn leave_dropped_database(&mut self) {
        self.is_database_dropped = true;
        self.leave();
    }

    pub fn is_over(&self) -> bool {
        match (self.stage, self.worker.idle_since_ms()) {
            (Stage::Left, _) => true,
            (Stage::Serving, Some(since_ms)) => {
                monotonic_ms() - since_ms > IDLE_MS && !self.site.link.mailbox.has_wishes()
            }
            _ => false,
        }
    }

    /// Lets the link go, while the worker goes on.
    pub fn finish(self) {
        // Its slot may now be taken back, and with it all that is known of the IDs issued under it.
        // The coordinator must take whatever comes next for another run.
        if self.worker.has_asked_for_leases() {
            self.site.tenure.begin_anew();
        }
        if self.stage == Stage::Left {
            self.withdraw_wishes();
        }
        let (key, is_database_dropped) = (self.site.key, self.is_database_dropped);
        drop(self);
        if is_database_dropped {
            tokens::remove_all(key.database);
            segment().links.evict(&key, |_| true);
        }
    }

    pub fn is_database_dropped(&self) -> bool {
        self.is_database_dropped
    }

    /// Ends the link's run as the worker ends. Gives the sequence and the tenure to write into it,
    /// if the run has anything to hand over.
    pub fn retire(self) -> Option<(Location, i64)> {
        self.withdraw_wishes();
        let has_asked = self.worker.has_asked_for_leases();
        self.worker.retire(&self.site);
        let handover = self.site.link.state.with(|state| state.handover.get());
        // Otherwise an earlier tenure is the one that the coordinator knows, and it stays there.
        if !has_asked {
            return None;
        }
        Some((handover?.sequence, self.site.tenure.number()))
    }

    /// A release that failed is not tried again: the lease runs out. But a connection may have been
    /// granted a number anew, and then the link is adopted again.
    fn withdraw_wishes(&self) {
        let is_wanted_again = self.worker.leases().any(|lease| lease.is_wanted());
        let mailbox = &self.site.link.mailbox;
        mailbox.leases_wanted.store(is_wanted_again, SeqCst);
    }
}
