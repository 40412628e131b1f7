//! A connection's side of a link: leaving a request, and waiting for its outcome.

use std::cell::Cell;

use super::{Contact, Mailbox, Notice, Outcomes, Topic};
use crate::atomic::Ordering::SeqCst;
use crate::error::{Error, Result, quoted};
use crate::lock::Lock;
use crate::time::span;

/// What a connection needs from the server to use a link.
pub trait Client {
    type Lock: Lock<Outcomes>;

    fn mailbox(&self) -> &Mailbox<Self::Lock>;
    /// Returns the coordinator's name, for messages.
    fn coordinator_name(&self) -> &str;
    /// Returns the longest that one call may wait in total.
    fn timeout_ms(&self) -> i64;
    fn monotonic_ms(&self) -> i64;
    /// Tells the worker how this connection would reach the coordinator.
    fn publish_route(&self);
    /// Wakes the worker to read the mailbox, and starts it if need be. Never waits.
    fn wake_worker(&self) -> Result<()>;
    /// Sleeps between two polls of the mailbox. It may sleep longer as `waited_ms` grows.
    fn pause(&self, waited_ms: i64);
}

/// Why a wait for the coordinator failed.
pub enum Failure {
    /// The coordinator refused the request, or the worker could not be started.
    Refused(Error),
    /// The coordinator did not answer. The text is a sentence that says why.
    Silent(String),
}

impl Failure {
    pub fn reason(self) -> String {
        match self {
            Self::Refused(error) => error.message.clone(),
            Self::Silent(why) => why,
        }
    }
}

/// When to give up on a coordinator that cannot be reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RetryPolicy {
    OneAttempt,
    UntilTimeout,
}

/// Waits for the coordinator on behalf of one call. All the call's waits share one timeout.
pub struct Waiter<'a, C> {
    pub client: &'a C,
    waited_ms: Cell<i64>,
}

impl<'a, C: Client> Waiter<'a, C> {
    pub fn new(client: &'a C) -> Self {
        Self {
            client,
            waited_ms: Cell::new(0),
        }
    }

    /// Polls `ready` until it returns a value. Whenever `ready` returns `None`, it must also set
    /// the request flag again, since the worker may have cleared the flag for an earlier exchange.
    pub fn wait<T>(
        &self,
        topic: Topic,
        retry: RetryPolicy,
        mut ready: impl FnMut() -> Option<T>,
    ) -> std::result::Result<T, Failure> {
        let client = self.client;
        let mailbox = client.mailbox();
        let start_ms = client.monotonic_ms() - self.waited_ms.get();
        client.publish_route();
        // Only an exchange that begins from here on can answer our request.
        let last_exchange = mailbox.exchanges.load(SeqCst);
        loop {
            // Read the outcomes before calling `ready`. If one reply both grants our request and
            // carries a refusal, we then see the grant.
            let (refusal, has_failed) = mailbox.outcomes.with(|outcomes| {
                let is_new = |notice: &Notice| notice.is_after(last_exchange);
                let refusal = outcomes.refusal(|it| it.topic.covers(topic) && is_new(it));
                (refusal, outcomes.failure.as_ref().is_some_and(is_new))
            });
            let waited_ms = client.monotonic_ms() - start_ms;
            self.waited_ms.set(waited_ms);
            if let Some(value) = ready() {
                return Ok(value);
            }
            if let Some(error) = refusal {
                return Err(Failure::Refused(error));
            }
            // A failure to start the worker is retried: parallel queries take worker slots too, and
            // soon give them back.
            let woken = client.wake_worker();
            let left_ms = client.timeout_ms() - waited_ms;
            if left_ms <= 0 || (has_failed && retry == RetryPolicy::OneAttempt) {
                return Err(woken.map_or_else(Failure::Refused, |()| self.no_answer()));
            }
            client.pause(waited_ms.min(left_ms));
        }
    }

    fn no_answer(&self) -> Failure {
        let why = match self.client.mailbox().outcomes.with(|it| it.failure) {
            Some(failure) => failure.error().message.clone(),
            None => format!("no answer in {}", span(self.client.timeout_ms())),
        };
        let name = quoted(self.client.coordinator_name());
        Failure::Silent(format!("Coordinator {name} is out of reach: {why}"))
    }

    /// Returns the coordinator's latest answer, asking again if that is older than `max_age_ms`.
    pub fn contact(&self, max_age_ms: i64) -> std::result::Result<Contact, Failure> {
        let mailbox = self.client.mailbox();
        let oldest_ms = self.client.monotonic_ms() - max_age_ms;
        self.wait(Topic::Hello, RetryPolicy::OneAttempt, || {
            let contact = mailbox.outcomes.with(|outcomes| outcomes.contact);
            let recent = contact.filter(|contact| contact.monotonic_ms >= oldest_ms);
            if recent.is_none() {
                mailbox.hello_wanted.store(true, SeqCst);
            }
            recent
        })
    }
}
