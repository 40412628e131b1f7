//! The worker's side of a link: renewing leases and fetching ranges, one exchange at a time.
//!
//! Nothing here blocks. So one process can serve many links, and a coordinator that is silent
//! keeps no permit from closing on time.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Deref;
use std::task::Poll;

use super::{Contact, Mailbox, Notice, Outcomes, Topic};
use crate::ids::atomic::Ordering::SeqCst;
use crate::ids::error::{Code, Error, Result};
use crate::ids::lease::{Holder, Pending, Site, Subject, WARN_SKEW_MS};
use crate::ids::lock::Lock;
use crate::ids::range::{Chain, Stock};
use crate::ids::wire::{Answer, Ask, Reply};

/// The pause after a failed exchange: the first, and the longest that doubling leads to.
const MIN_RETRY_MS: i64 = 50;
const MAX_RETRY_MS: i64 = 500;

/// The server, as a link's worker sees it.
pub trait WorkerSite: Site {
    type OutcomesLock: Lock<Outcomes>;
    type ChainLock: Lock<Chain>;
    type Stock: Deref<Target = Stock<Self::ChainLock>>;

    fn mailbox(&self) -> &Mailbox<Self::OutcomesLock>;
    /// Every number that the link's connections have asked for, held or not.
    fn leases(&self) -> BTreeMap<i32, Self::Lease>;
    /// The counters whose [`Stock::is_wanted`].
    fn wanted_counters(&self) -> VecDeque<WantedCounter<Self::Stock>>;
    fn log(&mut self, trouble: &Error);
}

pub struct WantedCounter<S> {
    pub name: String,
    pub topic: Topic,
    pub stock: S,
}

/// The way to the coordinator. A method that is pending is called again, and must end by itself.
pub trait Transport {
    fn connect(&mut self) -> Poll<Result<()>>;
    /// Sends `ask` on the first call. A reply to any earlier request must not be given for it.
    fn exchange(&mut self, ask: &Ask) -> Poll<Result<Reply>>;
}

enum Errand<S> {
    Leases,
    Range(WantedCounter<S>),
    Hello,
}

struct Exchange<S> {
    number: u32,
    errand: Errand<S>,
    /// `None` while connecting.
    ask: Option<Ask>,
    lease_request: Option<Pending>,
}

impl<S> Exchange<S> {
    fn topic(&self) -> Topic {
        match &self.errand {
            Errand::Leases => Topic::Lease(Subject::All),
            Errand::Range(counter) => counter.topic,
            Errand::Hello => Topic::Hello,
        }
    }
}

pub struct Worker<S: WorkerSite> {
    name: String,
    holder: Holder<S>,
    exchange: Option<Exchange<S::Stock>>,
    /// The counters still to fetch a range of in this round.
    counters: VecDeque<WantedCounter<S::Stock>>,
    /// Leases take turns with the rest, so that neither can keep the other waiting.
    did_leases_last: bool,
    last_exchange_ms: i64,
    retry_ms: i64,
}

impl<S: WorkerSite> Worker<S> {
    /// `tokens` are those last saved for the holder with this `name`.
    pub fn new(site: &S, name: String, tokens: Vec<i64>) -> Self {
        // An earlier worker may have left leases open.
        site.mailbox().leases_wanted.store(true, SeqCst);
        Self {
            holder: Holder::new(name.clone(), tokens),
            name,
            exchange: None,
            counters: VecDeque::new(),
            did_leases_last: false,
            last_exchange_ms: site.monotonic_ms(),
            retry_ms: 0,
        }
    }

    /// The numbers that it holds or asks for.
    pub fn leases(&self) -> impl Iterator<Item = &S::Lease> {
        self.holder.leases.values()
    }

    /// Since when it has had nothing to do; `None` if it has something.
    pub fn idle_since_ms(&self) -> Option<i64> {
        if self.exchange.is_none() && self.counters.is_empty() && self.holder.leases.is_empty() {
            Some(self.last_exchange_ms)
        } else {
            None
        }
    }

    /// Closes every permit and drops all other work, so that the next exchange hands the numbers
    /// back. The transport must drop the exchange under way too.
    pub fn release_all(&mut self, site: &S) {
        self.holder.leases = site.leases();
        self.holder.expire(site.monotonic_ms());
        for lease in self.holder.leases.values() {
            lease.release();
        }
        self.exchange = None;
        self.counters.clear();
        self.did_leases_last = false;
        self.retry_ms = 0;
        site.mailbox().leases_wanted.store(true, SeqCst);
        site.mailbox().ranges_wanted.store(false, SeqCst);
        site.mailbox().hello_wanted.store(false, SeqCst);
    }

    /// See [`Holder::has_asked`].
    pub fn has_asked_for_leases(&self) -> bool {
        self.holder.has_asked()
    }

    /// See [`Holder::retire`].
    pub fn retire(mut self, site: &S) {
        self.holder.leases = site.leases();
        self.holder.retire();
    }

    /// Does what can be done without waiting. Says whether it ended an exchange, and so may have
    /// more to do at once.
    pub fn step(&mut self, site: &mut S, transport: &mut impl Transport) -> bool {
        self.holder.expire(site.monotonic_ms());
        let mut exchange = match self.exchange.take() {
            Some(exchange) => exchange,
            None => match self.begin(site) {
                Some(exchange) => exchange,
                None => return false,
            },
        };
        let Poll::Ready(outcome) = self.advance(site, transport, &mut exchange) else {
            self.exchange = Some(exchange);
            return false;
        };
        self.last_exchange_ms = site.monotonic_ms();
        match outcome {
            Ok(reply) => self.answered(site, exchange, reply),
            Err(error) => self.failed(site, exchange, &error),
        }
        true
    }

    fn begin(&mut self, site: &S) -> Option<Exchange<S::Stock>> {
        if site.monotonic_ms() < self.last_exchange_ms + self.retry_ms {
            return None;
        }
        let errand = if self.did_leases_last {
            self.other_errand(site)
                .or_else(|| self.lease_errand(site))?
        } else {
            self.lease_errand(site)
                .or_else(|| self.other_errand(site))?
        };
        let number = site
            .mailbox()
            .exchanges
            .fetch_add(1, SeqCst)
            .wrapping_add(1);
        self.did_leases_last = matches!(errand, Errand::Leases);
        Some(Exchange {
            number,
            errand,
            ask: None,
            lease_request: None,
        })
    }

    fn lease_errand(&mut self, site: &S) -> Option<Errand<S::Stock>> {
        let now_ms = site.monotonic_ms();
        let is_due = self
            .holder
            .renew_at_ms()
            .is_some_and(|at_ms| at_ms <= now_ms);
        if !site.mailbox().leases_wanted.swap(false, SeqCst) && !is_due {
            return None;
        }
        self.gather_leases(site);
        if self.holder.leases.is_empty() && site.wishes().pick_up_to().is_none() {
            return None;
        }
        Some(Errand::Leases)
    }

    fn gather_leases(&mut self, site: &S) {
        self.holder.leases = site.leases();
        self.holder.expire(site.monotonic_ms());
    }

    fn other_errand(&mut self, site: &S) -> Option<Errand<S::Stock>> {
        let mailbox = site.mailbox();
        if mailbox.hello_wanted.swap(false, SeqCst) {
            return Some(Errand::Hello);
        }
        if self.counters.is_empty() && mailbox.ranges_wanted.swap(false, SeqCst) {
            self.counters = site.wanted_counters();
        }
        while let Some(counter) = self.counters.pop_front() {
            if counter.stock.is_still_wanted() {
                return Some(Errand::Range(counter));
            }
        }
        None
    }

    fn advance(
        &mut self,
        site: &mut S,
        transport: &mut impl Transport,
        exchange: &mut Exchange<S::Stock>,
    ) -> Poll<Result<Reply>> {
        if let Some(ask) = &exchange.ask {
            return transport.exchange(ask);
        }
        // Connect first, so that a lease is not counted from before a slow start, and so that
        // attempts that never reach the coordinator use up no tokens.
        std::task::ready!(transport.connect())?;
        let ask = match &exchange.errand {
            Errand::Leases => {
                // Again, for those who have come since: this exchange may be their answer.
                self.gather_leases(site);
                let pending = exchange.lease_request.insert(self.holder.ask(site)?);
                Ask::Lease(pending.request.clone())
            }
            Errand::Range(counter) => Ask::Claim {
                holder: self.name.clone(),
                counter: counter.name.clone(),
                size: counter.stock.next_claim(),
            },
            Errand::Hello => Ask::Hello,
        };
        transport.exchange(exchange.ask.insert(ask))
    }

    fn answered(&mut self, site: &mut S, exchange: Exchange<S::Stock>, reply: Reply) {
        let contact = Contact {
            about: reply.about,
            skew_ms: site.clock_ms() - reply.about.clock_ms,
            monotonic_ms: site.monotonic_ms(),
        };
        site.mailbox().outcomes.with(|outcomes| {
            outcomes.contact.set(contact);
            outcomes.failure.clear();
        });
        self.retry_ms = 0;
        if contact.skew_ms.abs() > WARN_SKEW_MS {
            site.log(&Code::WARNING.error(contact.describe_skew()));
        }

        match (reply.answer, exchange.errand, exchange.lease_request) {
            (Answer::Lease(reply), Errand::Leases, Some(pending)) => {
                // Those who wait have asked again and again meanwhile, mostly for what is granted now.
                site.mailbox().leases_wanted.store(false, SeqCst);
                for (subject, error) in self.holder.accept(site, pending, reply) {
                    refuse(site, exchange.number, Topic::Lease(subject), &error);
                }
            }
            (Answer::Claim(grant), Errand::Range(counter), _) => {
                match counter.stock.receive(&counter.name, Ok(grant)) {
                    Ok(()) => _ = counter.stock.want_more(site.mailbox()),
                    Err(error) => refuse(site, exchange.number, counter.topic, &error),
                }
            }
            _ => {}
        }
    }

    fn failed(&mut self, site: &mut S, exchange: Exchange<S::Stock>, error: &Error) {
        self.retry_ms = (2 * self.retry_ms).clamp(MIN_RETRY_MS, MAX_RETRY_MS);
        let (number, topic) = (exchange.number, exchange.topic());
        match exchange.errand {
            Errand::Leases => site.mailbox().leases_wanted.store(true, SeqCst),
            Errand::Range(counter) if is_refusal(error) => {
                _ = counter.stock.receive(&counter.name, Err(error.clone()));
                // One counter's refusal says nothing of the others, which need not pause for it.
                if !self.counters.is_empty() {
                    self.retry_ms = 0;
                }
            }
            Errand::Range(_) => site.mailbox().ranges_wanted.store(true, SeqCst),
            Errand::Hello => {}
        }
        if is_refusal(error) {
            site.mailbox()
                .outcomes
                .with(|outcomes| outcomes.failure.clear());
            refuse(site, number, topic, error);
        } else {
            let failure = Notice::new(number, topic, error);
            site.mailbox()
                .outcomes
                .with(|outcomes| outcomes.failure.set(failure));
            site.log(error);
        }
    }
}

fn refuse(site: &mut impl WorkerSite, exchange: u32, topic: Topic, error: &Error) {
    let refusal = Notice::new(exchange, topic, error);
    site.mailbox()
        .outcomes
        .with(|outcomes| outcomes.add_refusal(refusal));
    site.log(error);
}

/// Whether asking again would get the same answer, until somebody changes something: bad data,
/// a missing object, a lack of permission or of a password, or a file that cannot be written.
fn is_refusal(error: &Error) -> bool {
    matches!(
        &error.code.0,
        [b'2', b'2', ..] | [b'4', b'2', ..] | b"2F003" | b"55000" | b"58030"
    )
}
