//! The worker's loop: renew leases, fetch ranges, and leave when there is no more to do.

use std::sync::atomic::Ordering::*;

use super::session::{Session, Settings};
use super::site::Server;
use crate::ids::error::{Code, Error, Result, quoted};
use crate::ids::lease::{Holder, Subject, WARN_SKEW_MS};
use crate::ids::snowflake::Event;
use crate::ids::time::span;
use crate::ids::wire::{Answer, Ask, Request};
use crate::pg::clock::{self, monotonic_ms};
use crate::pg::report;
use crate::pg::shared::{
    Contact, CounterSlot, LinkKey, LinkSlot, Notice, Pinned, Source, Topic, segment,
};
use crate::pg::wait::{self, Reason};

/// The longest sleep, and so how late a permit may close or a dropped database be noticed.
const TICK_MS: i64 = 100;
/// With no lease to renew and no call for this long, the worker gives its slot back.
const IDLE_EXIT_MS: i64 = 60_000;
/// The pause after a failed exchange: the first, and the longest that doubling leads to.
const MIN_RETRY_MS: i64 = 50;
const MAX_RETRY_MS: i64 = 500;
/// How long a shutdown waits to hand the leases back.
const FAREWELL_MS: i64 = 1000;
/// A trouble that lasts is logged again after this long.
const LOG_EVERY_MS: i64 = 60_000;

pub struct Worker {
    server: Server,
    holder: Holder<Server>,
    session: Session,
    /// The number of the exchange under way.
    exchange: u32,
    is_leaving: bool,
    last_exchange_ms: i64,
    retry_ms: i64,
    logged: Vec<(Code, i64)>,
}

impl Worker {
    pub fn new(key: LinkKey, link: Pinned<LinkSlot>) -> Self {
        let name = link.state.with(|state| state.holder.as_str().to_owned());
        let server = Server { key, link };
        // An earlier worker may have left leases open.
        server.link.leases_wanted.store(true, SeqCst);
        let holder = Holder::new(name, server.saved_tokens());
        let (session, last_exchange_ms) = (Session::default(), monotonic_ms());
        Self {
            server,
            holder,
            session,
            exchange: 0,
            is_leaving: false,
            last_exchange_ms,
            retry_ms: 0,
            logged: Vec::new(),
        }
    }

    fn link(&self) -> &LinkSlot {
        &self.server.link
    }

    pub fn run(mut self) {
        let mut database_seen_ms: i64 = monotonic_ms();
        while !super::is_told_to_stop() {
            super::reload_if_told();
            let now_ms = monotonic_ms();
            self.holder.expire(now_ms);
            if now_ms - database_seen_ms >= 10 * TICK_MS {
                if !super::database_exists(self.server.key.database) {
                    self.leave();
                    return self.server.remove_tokens();
                }
                database_seen_ms = now_ms;
            }
            let retry_in_ms = self.last_exchange_ms + self.retry_ms - now_ms;
            if retry_in_ms <= 0 {
                self.work();
            }
            if self.holder.renew_at_ms().is_none()
                && monotonic_ms() - self.last_exchange_ms > IDLE_EXIT_MS
            {
                return;
            }
            self.session.close_if_stale();
            wait::sleep(
                Reason::Idle,
                if retry_in_ms > 0 {
                    retry_in_ms.min(TICK_MS)
                } else {
                    TICK_MS / 2
                },
            );
        }
        self.leave();
    }

    fn work(&mut self) {
        self.tend_leases();
        if self.link().ranges_wanted.swap(false, SeqCst) {
            let source = Source::Link(self.link().id);
            for (key, slot) in segment().counters.all(|key| key.source == source) {
                if slot.wanted.load(SeqCst) && !self.fetch_range(key.name.as_str(), &slot) {
                    return self.link().ranges_wanted.store(true, SeqCst);
                }
                // However many counters there are, the leases do not wait for them all.
                self.tend_leases();
            }
        }
        if self.link().hello_wanted.swap(false, SeqCst) {
            self.begin();
            self.ask(Topic::Hello, Ask::Hello).ok();
        }
    }

    fn begin(&mut self) {
        self.exchange = self.link().exchanges.fetch_add(1, SeqCst).wrapping_add(1);
    }

    fn gather_leases(&mut self) {
        let link = self.link().id;
        self.holder.leases = segment()
            .leases
            .all(|key| key.link == link)
            .into_iter()
            .map(|(key, lease)| (key.shard, lease))
            .collect();
        self.holder.expire(monotonic_ms());
    }

    fn tend_leases(&mut self) {
        let is_due = self
            .holder
            .renew_at_ms()
            .is_some_and(|at_ms| at_ms <= monotonic_ms());
        if !is_due && !self.link().leases_wanted.load(SeqCst) {
            return;
        }
        self.begin();
        self.gather_leases();
        let is_settled = self.holder.leases.is_empty() && self.link().wishes.pick_up_to().is_none()
            || self.exchange_leases();
        // Only now, since those who wait ask again and again until they have their answer.
        self.link().leases_wanted.store(!is_settled, SeqCst);
    }

    /// Says whether the coordinator decided the request.
    fn exchange_leases(&mut self) -> bool {
        let all = Topic::Lease(Subject::All);
        // Connect first, so that the lease is not counted from before a slow start, and so that
        // attempts that never reach the coordinator use up no tokens.
        let pending = self
            .converse(all, |session, settings, tick| {
                session.connect(settings, tick)
            })
            .and_then(|()| {
                self.holder
                    .ask(&mut self.server)
                    .inspect_err(|error| self.fail(all, error))
            });
        let Ok(pending) = pending else { return false };
        let Ok(Answer::Lease(reply)) = self.ask(all, Ask::Lease(pending.request.clone())) else {
            return false;
        };
        for (subject, error) in self.holder.accept(&mut self.server, pending, reply) {
            self.refuse(Topic::Lease(subject), &error);
        }
        true
    }

    /// Says whether the coordinator answered.
    fn fetch_range(&mut self, name: &str, slot: &Pinned<CounterSlot>) -> bool {
        self.begin();
        let topic = Topic::Counter(slot.index);
        let Some(size) = slot
            .chain
            .with(|chain| chain.is_low().then(|| chain.next_claim()))
        else {
            slot.wanted.store(false, SeqCst);
            return true;
        };
        let holder = self
            .link()
            .state
            .with(|state| state.holder.as_str().to_owned());
        let result = match self.ask(
            topic,
            Ask::Claim {
                holder,
                counter: name.into(),
                size,
            },
        ) {
            Ok(Answer::Claim(grant)) => slot
                .chain
                .with(|chain| chain.accept(name, grant))
                .inspect_err(|error| self.refuse(topic, error)),
            Err(error) if is_refusal(&error) => Err(error),
            Err(error) if error.code == Code::LOCKED => {
                self.link().ranges_wanted.store(true, SeqCst);
                return true;
            }
            _ => return false,
        };
        slot.has_gone_back.store(
            result
                .as_ref()
                .is_err_and(|error| error.code == Code::NOT_SET_UP),
            Relaxed,
        );
        slot.wanted.store(false, SeqCst);
        if result.is_ok() {
            slot.stats.count(Event::Reservation);
            if slot.chain.with(|chain| chain.is_low()) {
                slot.wanted.store(true, SeqCst);
                self.link().ranges_wanted.store(true, SeqCst);
            }
        }
        true
    }

    /// A clean end hands every number back, if that can be done quickly.
    fn leave(&mut self) {
        self.is_leaving = true;
        self.gather_leases();
        if !self.holder.leases.is_empty() {
            self.holder
                .leases
                .values()
                .for_each(|lease| lease.release());
            self.begin();
            self.exchange_leases();
        }
    }

    fn ask(&mut self, topic: Topic, ask: Ask) -> Result<Answer> {
        let request = Request {
            namespace: self.server.key.namespace.as_str().into(),
            ask,
        };
        let reply = self.converse(topic, |session, settings, tick| {
            session.exchange(settings, &request, tick)
        })?;
        let contact = Contact {
            about: reply.about,
            skew_ms: clock::now_ms() - reply.about.clock_ms,
            monotonic_ms: monotonic_ms(),
        };
        self.link()
            .state
            .with(|state| (state.contact, state.failure) = (Some(contact), None));
        self.retry_ms = 0;
        if contact.skew_ms.abs() > WARN_SKEW_MS {
            let direction = if contact.skew_ms > 0 {
                "ahead of"
            } else {
                "behind"
            };
            self.log(&Code::WARNING.error(format!(
                "this server's clock is {} {direction} the coordinator's",
                span(contact.skew_ms.abs())
            )));
        }
        Ok(reply.answer)
    }

    /// Runs `talk`, closing permits on time while it waits, and tells the backends if it fails.
    fn converse<T>(
        &mut self,
        topic: Topic,
        talk: impl FnOnce(&mut Session, &Settings, &mut dyn FnMut() -> bool) -> Result<T>,
    ) -> Result<T> {
        let (options, timeout_ms) = self
            .link()
            .state
            .with(|state| (state.options.as_str().to_owned(), state.timeout_ms));
        let settings = Settings {
            options,
            timeout_ms: if self.is_leaving {
                timeout_ms.min(FAREWELL_MS / 2)
            } else {
                timeout_ms
            },
        };
        let result = talk(&mut self.session, &settings, &mut || {
            self.holder
                .leases
                .values()
                .for_each(|lease| lease.expire(monotonic_ms()));
            self.is_leaving || !super::is_told_to_stop()
        });
        self.last_exchange_ms = monotonic_ms();
        result.inspect_err(|error| self.fail(topic, error))
    }

    fn fail(&mut self, topic: Topic, error: &Error) {
        self.retry_ms = (2 * self.retry_ms).clamp(MIN_RETRY_MS, MAX_RETRY_MS);
        if is_refusal(error) {
            self.link().state.with(|state| state.failure = None);
            self.refuse(topic, error);
        } else {
            self.link()
                .state
                .with(|state| state.failure = Some(Notice::new(self.exchange, error)));
            self.log(error);
        }
    }

    fn refuse(&mut self, topic: Topic, error: &Error) {
        let notice = Notice::new(self.exchange, error);
        self.link().state.with(|state| {
            state.refusals[state.refusals_made % state.refusals.len()] = Some((topic, notice));
            state.refusals_made += 1;
        });
        self.log(error);
    }

    fn log(&mut self, error: &Error) {
        let now_ms = monotonic_ms();
        self.logged
            .retain(|(_, at_ms)| now_ms - at_ms < LOG_EVERY_MS);
        if self.logged.iter().all(|(code, _)| *code != error.code) {
            self.logged.push((error.code, now_ms));
            let message = format!(
                "idgen coordinator {}: {}",
                quoted(self.server.key.server.as_str()),
                error.message
            );
            report::warn(
                Code::WARNING
                    .error(message)
                    .detail(&*error.detail)
                    .hint(&*error.hint),
            );
        }
    }
}

/// Whether asking again would get the same answer, until somebody changes something.
fn is_refusal(error: &Error) -> bool {
    matches!(
        &error.code.0,
        [b'2', b'2', ..] | [b'4', b'2', ..] | b"55000" | b"58030"
    )
}
