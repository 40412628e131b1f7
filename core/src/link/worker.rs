//! The worker's side of a link: renewing leases and fetching ranges, one exchange at a time.
//!
//! Nothing here blocks. So one process can serve many links, and permits close on time even if a
//! coordinator does not answer.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Deref;
use std::task::Poll;

use super::{Contact, Mailbox, Notice, Outcomes, Topic};
use crate::atomic::Ordering::SeqCst;
use crate::error::{Code, Error, Result};
use crate::lease::{Holder, LeaseHost, Pending, Subject, WARN_SKEW_MS};
use crate::lock::Lock;
use crate::range::{Chain, Stock};
use crate::wire::{Answer, Ask, Reply};

/// The pause after a failed exchange starts at the minimum, and doubles up to the maximum.
const MIN_RETRY_MS: i64 = 50;
const MAX_RETRY_MS: i64 = 500;

/// What a link's [`Worker`] needs from the server that it runs in.
pub trait WorkerHost: LeaseHost {
    type OutcomesLock: Lock<Outcomes>;
    type ChainLock: Lock<Chain>;
    type Stock: Deref<Target = Stock<Self::ChainLock>>;

    fn mailbox(&self) -> &Mailbox<Self::OutcomesLock>;
    /// Returns the lease on every shard number that the connections have asked for, held or not.
    fn leases(&self) -> BTreeMap<i32, Self::Lease>;
    /// Returns the counters for which [`Stock::is_wanted`] is true.
    fn wanted_counters(&self) -> VecDeque<WantedCounter<Self::Stock>>;
    fn log(&mut self, problem: &Error);
}

pub struct WantedCounter<S> {
    pub name: String,
    pub topic: Topic,
    pub stock: S,
}

/// The connection to the coordinator. A method that returns `Poll::Pending` is called again, and
/// must enforce its own timeout.
pub trait Transport {
    fn connect(&mut self) -> Poll<Result<()>>;
    /// Sends `ask` on the first call, and polls for its reply on later calls. Must never return the
    /// reply to an earlier request.
    fn exchange(&mut self, ask: &Ask) -> Poll<Result<Reply>>;
}

enum Task<S> {
    Leases,
    Range(WantedCounter<S>),
    Hello,
}

struct Exchange<S> {
    number: u32,
    task: Task<S>,
    /// The request, or `None` while the transport is still connecting.
    ask: Option<Ask>,
    lease_request: Option<Pending>,
}

impl<S> Exchange<S> {
    fn topic(&self) -> Topic {
        match &self.task {
            Task::Leases => Topic::Lease(Subject::All),
            Task::Range(counter) => counter.topic,
            Task::Hello => Topic::Hello,
        }
    }
}

pub struct Worker<H: WorkerHost> {
    name: String,
    holder: Holder<H>,
    exchange: Option<Exchange<H::Stock>>,
    /// The counters that still need a range in this round.
    counters: VecDeque<WantedCounter<H::Stock>>,
    /// Lease exchanges alternate with the others, so that neither kind can starve the other.
    did_leases_last: bool,
    last_exchange_ms: i64,
    retry_ms: i64,
}

impl<H: WorkerHost> Worker<H> {
    /// Creates a worker. `tokens` are the tokens that were last saved for the holder called `name`.
    pub fn new(host: &H, name: String, tokens: Vec<i64>) -> Self {
        // An earlier worker may have left leases open.
        host.mailbox().leases_wanted.store(true, SeqCst);
        Self {
            holder: Holder::new(name.clone(), tokens),
            name,
            exchange: None,
            counters: VecDeque::new(),
            did_leases_last: false,
            last_exchange_ms: host.monotonic_ms(),
            retry_ms: 0,
        }
    }

    /// Returns the leases that the worker holds, is asking for or is releasing.
    pub fn leases(&self) -> impl Iterator<Item = &H::Lease> {
        self.holder.leases.values()
    }

    /// Returns when the worker became idle, or `None` if it has work.
    pub fn idle_since_ms(&self) -> Option<i64> {
        let has_task = self.exchange.is_some() || !self.counters.is_empty();
        (!has_task && self.holder.leases.is_empty()).then_some(self.last_exchange_ms)
    }

    /// Closes every permit and drops all other work, so that the next exchange releases the leases.
    /// The transport must drop the exchange under way too.
    pub fn release_all(&mut self, host: &H) {
        self.reload_leases(host);
        for lease in self.holder.leases.values() {
            lease.release();
        }
        self.exchange = None;
        self.counters.clear();
        self.did_leases_last = false;
        self.retry_ms = 0;
        host.mailbox().leases_wanted.store(true, SeqCst);
        host.mailbox().ranges_wanted.store(false, SeqCst);
        host.mailbox().hello_wanted.store(false, SeqCst);
    }

    /// See [`Holder::has_asked`].
    pub fn has_asked_for_leases(&self) -> bool {
        self.holder.has_asked()
    }

    /// See [`Holder::close_for_handover`].
    pub fn close_for_handover(mut self, host: &H) {
        self.holder.leases = host.leases();
        self.holder.close_for_handover();
    }

    /// Does whatever work is possible without waiting. Returns true if it finished an exchange, in
    /// which case it may have more to do at once.
    pub fn step(&mut self, host: &mut H, transport: &mut impl Transport) -> bool {
        self.holder.expire(host.monotonic_ms());
        let Some(mut exchange) = self.exchange.take().or_else(|| self.begin_exchange(host)) else {
            return false;
        };
        let Poll::Ready(outcome) = self.poll_exchange(host, transport, &mut exchange) else {
            self.exchange = Some(exchange);
            return false;
        };
        self.last_exchange_ms = host.monotonic_ms();
        match outcome {
            Ok(reply) => self.handle_reply(host, exchange, reply),
            Err(error) => self.handle_failure(host, exchange, &error),
        }
        true
    }

    fn begin_exchange(&mut self, host: &H) -> Option<Exchange<H::Stock>> {
        if host.monotonic_ms() < self.last_exchange_ms + self.retry_ms {
            return None;
        }
        let task = if self.did_leases_last {
            self.other_task(host).or_else(|| self.lease_task(host))?
        } else {
            self.lease_task(host).or_else(|| self.other_task(host))?
        };
        let earlier = host.mailbox().exchanges.fetch_add(1, SeqCst);
        self.did_leases_last = matches!(task, Task::Leases);
        Some(Exchange {
            number: earlier.wrapping_add(1),
            task,
            ask: None,
            lease_request: None,
        })
    }

    fn lease_task(&mut self, host: &H) -> Option<Task<H::Stock>> {
        let now_ms = host.monotonic_ms();
        let is_due = self.holder.renew_at_ms().is_some_and(|ms| ms <= now_ms);
        if !host.mailbox().leases_wanted.swap(false, SeqCst) && !is_due {
            return None;
        }
        self.reload_leases(host);
        let needs_a_pick = host.lease_demand().pick_up_to().is_some();
        (needs_a_pick || !self.holder.leases.is_empty()).then_some(Task::Leases)
    }

    fn reload_leases(&mut self, host: &H) {
        self.holder.leases = host.leases();
        self.holder.expire(host.monotonic_ms());
    }

    fn other_task(&mut self, host: &H) -> Option<Task<H::Stock>> {
        let mailbox = host.mailbox();
        if mailbox.hello_wanted.swap(false, SeqCst) {
            return Some(Task::Hello);
        }
        if self.counters.is_empty() && mailbox.ranges_wanted.swap(false, SeqCst) {
            self.counters = host.wanted_counters();
        }
        let mut waiting = std::iter::from_fn(|| self.counters.pop_front());
        waiting
            .find(|counter| counter.stock.is_still_wanted())
            .map(Task::Range)
    }

    fn poll_exchange(
        &mut self,
        host: &mut H,
        transport: &mut impl Transport,
        exchange: &mut Exchange<H::Stock>,
    ) -> Poll<Result<Reply>> {
        if let Some(ask) = &exchange.ask {
            return transport.exchange(ask);
        }
        // Connect before building the request. Then a slow connection does not shorten the lease,
        // and an attempt that never reaches the coordinator uses up no token.
        std::task::ready!(transport.connect())?;
        let ask = match &exchange.task {
            Task::Leases => {
                // Reload, to include what was requested while we connected: those callers may take
                // this exchange as their answer.
                self.reload_leases(host);
                let pending = exchange.lease_request.insert(self.holder.ask(host)?);
                Ask::Lease(pending.request.clone())
            }
            Task::Range(counter) => Ask::Claim {
                holder: self.name.clone(),
                counter: counter.name.clone(),
                size: counter.stock.next_claim(),
            },
            Task::Hello => Ask::Hello,
        };
        transport.exchange(exchange.ask.insert(ask))
    }

    fn handle_reply(&mut self, host: &mut H, exchange: Exchange<H::Stock>, reply: Reply) {
        let contact = Contact {
            about: reply.about,
            skew_ms: host.clock_ms() - reply.about.clock_ms,
            monotonic_ms: host.monotonic_ms(),
        };
        host.mailbox()
            .outcomes
            .with(|it| (it.contact, it.failure) = (Some(contact), None));
        self.retry_ms = 0;
        if contact.skew_ms.abs() > WARN_SKEW_MS {
            host.log(&Code::WARNING.error(contact.describe_skew()));
        }

        match (reply.answer, exchange.task, exchange.lease_request) {
            (Answer::Lease(reply), Task::Leases, Some(pending)) => {
                // Clear the flag: waiters set it on each poll, mostly for what this reply grants.
                host.mailbox().leases_wanted.store(false, SeqCst);
                let is_granted = |topic| {
                    reply
                        .granted
                        .iter()
                        .any(|it| topic == Topic::Lease(Subject::Shard(it.0)))
                };
                host.mailbox()
                    .outcomes
                    .with(|outcomes| outcomes.drop_refusals(is_granted));
                for (subject, error) in self.holder.accept(host, pending, reply) {
                    record_refusal(host, exchange.number, Topic::Lease(subject), &error);
                }
            }
            (Answer::Claim(grant), Task::Range(counter), _) => {
                match counter.stock.receive(&counter.name, Ok(grant)) {
                    Ok(()) => _ = counter.stock.want_more(host.mailbox()),
                    Err(error) => record_refusal(host, exchange.number, counter.topic, &error),
                }
            }
            _ => {}
        }
    }

    fn handle_failure(&mut self, host: &mut H, exchange: Exchange<H::Stock>, error: &Error) {
        self.retry_ms = (2 * self.retry_ms).clamp(MIN_RETRY_MS, MAX_RETRY_MS);
        let (number, topic) = (exchange.number, exchange.topic());
        match exchange.task {
            Task::Leases => host.mailbox().leases_wanted.store(true, SeqCst),
            Task::Range(counter) if is_refusal(error) => {
                _ = counter.stock.receive(&counter.name, Err(error.clone()));
                // A refusal for one counter does not apply to the others, so they do not back off.
                if !self.counters.is_empty() {
                    self.retry_ms = 0;
                }
            }
            Task::Range(_) => host.mailbox().ranges_wanted.store(true, SeqCst),
            Task::Hello => {}
        }
        let failure = (!is_refusal(error)).then(|| Notice::new(number, topic, error));
        host.mailbox().outcomes.with(|it| it.failure = failure);
        match failure {
            None => record_refusal(host, number, topic, error),
            Some(_) => host.log(error),
        }
    }
}

fn record_refusal(host: &mut impl WorkerHost, exchange: u32, topic: Topic, error: &Error) {
    let refusal = Notice::new(exchange, topic, error);
    host.mailbox().outcomes.with(|it| it.add_refusal(refusal));
    host.log(error);
}

/// Returns whether a retry would fail in the same way until somebody changes something. That covers
/// bad data, a missing object, a lack of permission or of a password, and an unwritable file.
fn is_refusal(error: &Error) -> bool {
    matches!(
        &error.code.0,
        [b'2', b'2', ..] | [b'4', b'2', ..] | b"2F003" | b"55000" | b"58030"
    )
}
