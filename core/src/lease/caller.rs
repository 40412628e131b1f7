//! A connection's side of leases: getting a lease before issuing an ID, and releasing a lease.

use std::ops::Deref;

use super::{Lease, MAX_SKEW_MS, Subject};
use crate::atomic::Ordering::SeqCst;
use crate::error::{Code, Error, Result};
use crate::link::{Client, Failure, RetryPolicy, Topic, Waiter};
use crate::lock::Lock;
use crate::snowflake::Layout;
use crate::time::span;

/// What a connection needs from the server to use a link's leases.
pub trait LeaseClient: Client {
    type Lease: Deref<Target = Lease>;

    fn clock_ms(&self) -> i64;
    fn duration_ms(&self) -> i64;
    fn lease(&self, shard: i32) -> Result<Self::Lease>;
}

/// The lease that one call issues under. Its permit may be closed until [`Self::renew`] returns.
pub struct CallLease<'a, C> {
    pub shard: i32,
    pub lease: &'a Lease,
    is_picked: bool,
    waiter: &'a Waiter<'a, C>,
}

/// Runs `issue` with the lease on `shard`. If `shard` is `None`, the coordinator picks a number no
/// higher than `max_shard`.
pub fn with_lease<C: LeaseClient, T>(
    client: &C,
    shard: Option<i32>,
    max_shard: i64,
    mut issue: impl FnMut(&CallLease<C>) -> Result<T>,
) -> Result<T> {
    let waiter = Waiter::new(client);
    let mut attempt = |shard: i32, is_picked: bool| -> Result<T> {
        let lease = client.lease(shard)?;
        // The worker normally closes an expired permit, but it may have died.
        lease.expire(client.monotonic_ms());
        issue(&CallLease {
            shard,
            lease: &lease,
            is_picked,
            waiter: &waiter,
        })
    };
    if let Some(shard) = shard {
        return attempt(shard, false);
    }
    let picked = pick(&waiter, max_shard)?;
    let result = attempt(picked, true);
    if result.is_err() && client.mailbox().lease_demand.picked() != Some(picked) {
        // The number went to another holder while we could not reach the coordinator.
        return attempt(pick(&waiter, max_shard)?, true);
    }
    result
}

fn pick(waiter: &Waiter<impl Client>, max_shard: i64) -> Result<i32> {
    let mailbox = waiter.client.mailbox();
    let waited = waiter.wait(Topic::Lease(Subject::Pick), RetryPolicy::OneAttempt, || {
        let picked = mailbox.lease_demand.picked();
        if picked.is_none() {
            // The whole database will use the number, so it must also fit `idgen.shard_id`.
            let highest = max_shard.min(Layout::DEFAULT.max_shard());
            mailbox.lease_demand.want_any_up_to(highest as i32);
            mailbox.leases_wanted.store(true, SeqCst);
        }
        picked
    });
    match waited {
        Ok(shard) if i64::from(shard) <= max_shard => Ok(shard),
        Ok(shard) => Err(Code::NOT_SET_UP
            .error(format!("the leased shard number {shard} does not fit the layout, whose highest is {max_shard}"))
            .hint(format!(
                "Give the generator a number of its own, or call shard_release({shard}) to have a lower one picked."
            ))),
        Err(failure) => Err(no_lease("a shard number", failure)),
    }
}

impl<C: LeaseClient> CallLease<'_, C> {
    /// Waits until the lease covers IDs dated `at_ms`.
    pub fn renew(&self, at_ms: i64) -> Result<()> {
        self.check_lead(at_ms)?;
        let mailbox = self.waiter.client.mailbox();
        let topic = Topic::Lease(Subject::Shard(self.shard));
        let waited = self.waiter.wait(topic, RetryPolicy::OneAttempt, || {
            if self.lease.permit.bound_ms() >= at_ms {
                return Some(Ok(()));
            }
            if !self.is_picked {
                self.lease.want();
            } else if mailbox.lease_demand.picked() != Some(self.shard) {
                // Asking for it again could leave us with two picked numbers.
                let lost = format!("the lease on shard {} was lost", self.shard);
                return Some(Err(Code::NOT_SET_UP.error(lost)));
            }
            mailbox.lease_demand.need(at_ms);
            mailbox.leases_wanted.store(true, SeqCst);
            None
        });
        waited.map_err(|failure| no_lease(&format!("shard {}", self.shard), failure))?
    }

    /// Fails without asking if `at_ms` is further ahead than the coordinator would ever grant.
    fn check_lead(&self, at_ms: i64) -> Result<()> {
        let client = self.waiter.client;
        // The limit is counted from the coordinator's clock, which may be ahead of ours.
        let contact = client.mailbox().outcomes.with(|outcomes| outcomes.contact);
        let behind_ms = contact.map_or(0, |contact| (-contact.skew_ms).max(0));
        let lead_ms = at_ms - client.clock_ms();
        if lead_ms <= behind_ms + MAX_SKEW_MS + client.duration_ms() {
            return Ok(());
        }
        let lead = span(lead_ms);
        let message = format!(
            "the next snowflake is {lead} ahead of the clock, which is more than a lease can cover"
        );
        let hint = "Wait for the clock, or if it was once ahead, call snowflake_rewind().";
        Err(Code::CLOCK.error(message).hint(hint))
    }
}

/// Stops issuing for a number at once, and waits for the worker to release it at the coordinator.
/// Returns a warning if that could not be done yet.
pub fn release(client: &impl LeaseClient, shard: i32) -> Result<Option<Error>> {
    let lease = client.lease(shard)?;
    lease.release();
    let topic = Topic::Lease(Subject::Shard(shard));
    let waited = Waiter::new(client).wait(topic, RetryPolicy::OneAttempt, || {
        if !lease.is_releasing() {
            return Some(());
        }
        client.mailbox().leases_wanted.store(true, SeqCst);
        None
    });
    let message = format!("shard {shard} is closed here, but could not be handed back yet");
    let hint = "The worker keeps trying. Failing that, the lease runs out.";
    let failure = waited.err().filter(|_| lease.is_releasing());
    Ok(failure.map(|it| Code::WARNING.error(message).detail(it.reason()).hint(hint)))
}

fn no_lease(what: &str, failure: Failure) -> Error {
    match failure {
        Failure::Refused(error) => error,
        Failure::Silent(why) => Code::NOT_SET_UP
            .error(format!("could not get a lease on {what}"))
            .detail(why)
            .hint("Snowflakes resume by themselves once the coordinator answers."),
    }
}
