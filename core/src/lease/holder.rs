//! The holder's side of leases: requesting, renewing and releasing them.

use std::collections::BTreeMap;
use std::ops::Deref;

use super::{Permit, Reply, Request, handover_token};
use crate::atomic::{AtomicI32, AtomicI64, AtomicU8, Ordering::*};
use crate::error::{Error, Result};

/// The most tokens that a holder remembers. If more replies than this are lost in a row, the holder
/// may forget the token that the coordinator has, and must then wait for its own lease to expire.
const MAX_TOKENS: usize = 64;

const UNWANTED: u8 = 0;
const WANTED: u8 = 1;
const RELEASING: u8 = 2;

/// The lease on one shard number, in shared memory. Connections mark it as wanted or as being
/// released. Only the [`Holder`] opens its permit.
#[derive(Default)]
#[repr(C)]
pub struct Lease {
    pub permit: Permit,
    intent: AtomicU8,
    /// When the permit closes unless renewed, on the monotonic clock.
    deadline_ms: AtomicI64,
}

impl Lease {
    /// Marks the lease as wanted. Does nothing while the lease is being released.
    pub fn want(&self) {
        _ = self
            .intent
            .compare_exchange(UNWANTED, WANTED, AcqRel, Acquire);
    }

    pub fn release(&self) {
        self.intent.store(RELEASING, Release);
        self.permit.close();
    }

    pub fn is_wanted(&self) -> bool {
        self.intent.load(Acquire) == WANTED
    }

    pub fn is_releasing(&self) -> bool {
        self.intent.load(Acquire) == RELEASING
    }

    /// Returns the time left until the deadline, or `None` if the lease is not held.
    pub fn left_ms(&self, monotonic_ms: i64) -> Option<i64> {
        let left_ms = self.deadline_ms.load(Acquire) - monotonic_ms;
        (left_ms > 0 && self.permit.bound_ms() > 0).then_some(left_ms)
    }

    /// Returns whether the lease was held and its deadline has passed.
    pub fn has_lapsed(&self, monotonic_ms: i64) -> bool {
        (1..=monotonic_ms).contains(&self.deadline_ms.load(Acquire))
    }

    /// Closes a permit whose deadline has passed. Any process may call this; closing is always
    /// safe.
    pub fn expire(&self, monotonic_ms: i64) {
        if self.permit.bound_ms() > 0 && self.left_ms(monotonic_ms).is_none() {
            self.permit.close();
        }
    }

    /// Closes the permit, and marks the lease as unwanted if its intent is still `intent`.
    fn reset(&self, intent: u8) {
        self.permit.close();
        self.deadline_ms.store(0, Release);
        _ = self
            .intent
            .compare_exchange(intent, UNWANTED, AcqRel, Acquire);
    }
}

/// The lease requests of a database's connections that name no shard number, and the number that
/// the coordinator picked. Shard numbers are stored plus one, so that zero means none.
#[derive(Default)]
pub struct LeaseDemand {
    picked: AtomicI32,
    pick_up_to: AtomicI32,
    need_ms: AtomicI64,
}

impl LeaseDemand {
    /// Returns the shard number that the coordinator picked, if any.
    #[inline]
    pub fn picked(&self) -> Option<i32> {
        Some(self.picked.load(Acquire) - 1).filter(|shard| *shard >= 0)
    }

    pub fn want_any_up_to(&self, max_shard: i32) {
        self.pick_up_to.store(max_shard + 1, Release);
    }

    /// Returns the highest number that the coordinator may pick, or `None` if no pick is needed.
    pub fn pick_up_to(&self) -> Option<i32> {
        Some(self.pick_up_to.load(Acquire) - 1).filter(|it| *it >= 0 && self.picked().is_none())
    }

    /// Asks that the next bound be counted from `at_ms`, if that is ahead of the clock.
    pub fn need(&self, at_ms: i64) {
        self.need_ms.fetch_max(at_ms, AcqRel);
    }

    fn unpick(&self, shard: i32) {
        // Wrap, because `shard` can be `i32::MAX`. That number can be released but is never picked.
        let stored = shard.wrapping_add(1);
        let _ = self.picked.compare_exchange(stored, 0, AcqRel, Acquire);
    }
}

/// What a [`Holder`] needs from the server that it runs in.
pub trait LeaseHost {
    type Lease: Deref<Target = Lease>;

    fn clock_ms(&self) -> i64;
    fn monotonic_ms(&self) -> i64;
    fn duration_ms(&self) -> i64;
    /// Returns the link's [`Mailbox::lease_demand`](crate::link::Mailbox::lease_demand).
    fn lease_demand(&self) -> &LeaseDemand;
    fn lease(&mut self, shard: i32) -> Result<Self::Lease>;
    /// Returns the number of the current run, which changes whenever the server restarts.
    fn run(&self) -> i64;
    /// Returns the latest run for which this database has a handover record. See
    /// [`Holder::close_for_handover`].
    fn handover_run(&self) -> Option<i64>;
    /// Returns an upper bound on the times of the IDs that this run issued under any [`Lease`] that
    /// the host has since dropped. Each lease that still exists keeps its own bound.
    fn issued_through_ms(&self) -> i64;
    fn new_token(&mut self) -> i64;
    /// Stores the tokens, and returns once they would survive a crash.
    fn save_tokens(&mut self, tokens: &[i64]) -> Result<()>;
}

/// A request that awaits its reply.
pub struct Pending {
    pub request: Request,
    asked_ms: i64,
}

/// Which lease requests a refusal applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Shard(i32),
    Pick,
    All,
}

/// Holds one database's leases from one coordinator. It has one request under way at a time, and
/// the caller must drop a reply that arrives after the next request was made.
pub struct Holder<H: LeaseHost> {
    name: String,
    tokens: Vec<i64>,
    /// Whether the coordinator has answered the latest request that carried a new token.
    is_confirmed: bool,
    has_asked: bool,
    pub leases: BTreeMap<i32, H::Lease>,
    renew_at_ms: i64,
}

impl<H: LeaseHost> Holder<H> {
    /// Creates a holder. `tokens` are the tokens that were last saved under `name`.
    pub fn new(name: String, tokens: Vec<i64>) -> Self {
        Self {
            name,
            tokens,
            is_confirmed: false,
            has_asked: false,
            leases: BTreeMap::new(),
            renew_at_ms: 0,
        }
    }

    /// Closes the permits that have expired, and drops the leases that nobody wants.
    pub fn expire(&mut self, monotonic_ms: i64) {
        self.leases.retain(|_, lease| {
            lease.expire(monotonic_ms);
            lease.is_wanted() || lease.is_releasing()
        });
    }

    /// Returns when the next renewal is due, or `None` if there is no lease to renew.
    pub fn renew_at_ms(&self) -> Option<i64> {
        (!self.leases.is_empty()).then_some(self.renew_at_ms)
    }

    /// Returns whether a request has been built, so that the coordinator may know the host's run.
    pub fn has_asked(&self) -> bool {
        self.has_asked
    }

    /// Closes the permits, and consumes the holder so that nothing can open them again. After this
    /// the host may write a handover record for its run, provided that it never uses that run
    /// again.
    pub fn close_for_handover(self) {
        for lease in self.leases.values() {
            lease.permit.close();
        }
    }

    /// Builds the next request. If the request carries a new token, saves that token first.
    pub fn ask(&mut self, host: &mut H) -> Result<Pending> {
        let (mut keep, mut release) = (Vec::new(), Vec::new());
        for (&shard, lease) in &self.leases {
            if lease.is_releasing() {
                // Close the permit again, since a reply may have opened it meanwhile.
                lease.permit.close();
                host.lease_demand().unpick(shard);
                release.push(shard);
            } else if lease.is_wanted() {
                keep.push(shard);
            }
        }
        let asked_ms = host.monotonic_ms();
        // Between two renewals, add new numbers under the current token and leave the others alone.
        // That keeps the cost of a number's first use independent of how many are already held.
        let mut unheld = keep.clone();
        unheld.retain(|shard| self.leases[shard].left_ms(asked_ms).is_none());
        let is_between_renewals =
            self.is_confirmed && asked_ms < self.renew_at_ms && unheld.len() < keep.len();
        let only_adds = is_between_renewals && release.is_empty() && !unheld.is_empty();
        let mut tokens = self.tokens.clone();
        if !only_adds {
            tokens.extend(host.handover_run().map(handover_token));
        }
        self.has_asked = true;
        let request = Request {
            holder: self.name.clone(),
            run: host.run(),
            tokens,
            new_token: if only_adds {
                self.tokens[0]
            } else {
                host.new_token()
            },
            clock_ms: host.clock_ms().max(0),
            need_ms: host.lease_demand().need_ms.swap(0, AcqRel),
            duration_ms: host.duration_ms(),
            keep: if only_adds { unheld } else { keep },
            pick_up_to: host.lease_demand().pick_up_to(),
            // This must be read after the permits were closed, above.
            issued_through_ms: self.issued_through_ms(host, &release),
            release,
        };
        if !only_adds {
            if self.tokens.len() == MAX_TOKENS {
                self.tokens.remove(1);
            }
            // Save the token before sending it, so that no crash loses one the coordinator has.
            self.tokens.push(request.new_token);
            self.is_confirmed = false;
            host.save_tokens(&self.tokens)?;
        }
        Ok(Pending { request, asked_ms })
    }

    fn issued_through_ms(&self, host: &H, release: &[i32]) -> i64 {
        let permits = release.iter().map(|shard| &self.leases[shard].permit);
        let latest_ms = permits.map(Permit::issued_through_ms).max();
        latest_ms.map_or(i64::MAX, |ms| ms.max(host.issued_through_ms()))
    }

    /// Applies the coordinator's reply to the leases. Returns each refusal with its subject.
    pub fn accept(
        &mut self,
        host: &mut H,
        pending: Pending,
        reply: Reply,
    ) -> Vec<(Subject, Error)> {
        let Pending { request, asked_ms } = pending;
        let mut refused: Vec<(Subject, Error)> = Vec::new();
        let renew_at_ms = asked_ms + request.duration_ms / 3;
        self.renew_at_ms = if request.only_adds() {
            self.renew_at_ms.min(renew_at_ms)
        } else {
            renew_at_ms
        };
        self.tokens = vec![request.new_token];
        self.is_confirmed = true;
        for lease in request
            .release
            .iter()
            .filter_map(|shard| self.leases.get(shard))
        {
            lease.reset(RELEASING);
        }
        for (shard, error) in reply.denied {
            if let Some(lease) = self.leases.get(&shard) {
                lease.reset(WANTED);
            }
            host.lease_demand().unpick(shard);
            refused.push((Subject::Shard(shard), error));
        }
        let mut picked: Option<i32> = None;
        match reply
            .picked
            .map(|shard| shard.and_then(|it| Ok((it, host.lease(it)?))))
        {
            Some(Ok((shard, lease))) => {
                lease.want();
                self.leases.insert(shard, lease);
                picked = Some(shard);
            }
            Some(Err(error)) => refused.push((Subject::Pick, error)),
            None => {}
        }
        for (shard, inherited_ms) in reply.granted {
            if let Some(lease) = self.leases.get(&shard)
                && lease.is_wanted()
            {
                // Make sure that we stop before the coordinator thinks the lease has expired: count
                // from before the request was sent, and use only nine tenths of the duration.
                let deadline_ms = asked_ms + request.duration_ms / 10 * 9;
                lease.deadline_ms.store(deadline_ms, Release);
                lease.permit.open(inherited_ms, reply.bound_ms);
            }
        }
        if let Some(shard) = picked {
            host.lease_demand().picked.store(shard + 1, Release);
        }
        if request.pick_up_to.is_some() {
            host.lease_demand().pick_up_to.store(0, Release);
        }
        refused.extend(reply.refusal.map(|error| (Subject::All, error)));
        refused
    }
}
