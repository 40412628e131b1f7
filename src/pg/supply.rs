//! A backend's view of the ranges that its database holds of one counter.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::*;

use pgrx::pg_sys::Oid;

use super::catalog::{self, Home};
use super::clock::monotonic_ms;
use super::coordinator::counters::{self, OpenCounter};
use super::hooks::{self, Tallied};
use super::link::{Failure, Link};
use super::local::Local;
use super::shared::{CounterKey, CounterSlot, Pinned, Short, Source, Topic, segment};
use super::{settings, transaction};
use crate::ids::error::{Code, Result, quoted};
use crate::ids::snowflake::Event;

static BY_NAME: Local<BTreeMap<String, Rc<Supply>>> = Local::new(BTreeMap::new());

/// Forgets the local counter with this sequence, or every counter.
pub(super) fn forget(sequence: Option<Oid>) {
    BY_NAME.with(|supplies| {
        supplies.retain(|_, supply| {
            supply
                .is_fresh
                .set(sequence.is_some_and(|sequence| supply.source != Source::Sequence(sequence)));
            supply.is_fresh.get()
        });
    });
}

pub struct Supply {
    slot: Pinned<CounterSlot>,
    is_fresh: Cell<bool>,
    unreported: Cell<u64>,
    name: String,
    source: Source,
    /// `None` where this database is the coordinator.
    link: Option<Rc<Link>>,
    home: Home,
}

impl Tallied for Supply {
    fn unreported(&self) -> &Cell<u64> {
        &self.unreported
    }

    fn report(&self, issued: u64) {
        self.slot.stats.issued.fetch_add(issued, Relaxed);
    }
}

fn key(source: Source, name: &str) -> CounterKey {
    CounterKey {
        database: catalog::database(),
        source,
        name: Short::cut(name),
    }
}

/// Gives up this database's own values of a counter, up to `past`.
pub(super) fn discard_through(sequence: Oid, name: &str, past: i64) {
    if let Some(slot) = segment()
        .counters
        .find(&key(Source::Sequence(sequence), name))
    {
        slot.chain
            .with(|chain| chain.discard_through(&slot.cursor, past));
    }
}

impl Supply {
    pub fn get(home: Home, name: &str) -> Result<Rc<Self>> {
        if let Some(supply) = BY_NAME.with(|supplies| supplies.get(name).cloned()) {
            return Ok(supply);
        }
        transaction::check_not_parallel();
        counters::check_name(name)?;
        let counters = &segment().counters;
        let link = Link::current()?;
        let (source, local) = match &link {
            Some(link) => (Source::Link(link.slot.id), None),
            None => {
                let counter = OpenCounter::new(home, &settings::namespace(), name)?;
                (Source::Sequence(counter.sequence.oid()), Some(counter))
            }
        };
        let is_gone = |key: &CounterKey| match key.source {
            Source::Sequence(sequence) if key.database == catalog::database() => {
                catalog::is_dropped(sequence)
            }
            _ => catalog::database_name(key.database).is_none(),
        };
        // Also one that never had a range: a name that the coordinator did not know.
        let is_unused = |key: &CounterKey| {
            counters
                .find(key)
                .is_some_and(|slot| slot.chain.with(|chain| chain.latest().is_none()))
        };
        let slot = counters.get(
            "counters",
            &key(source, name),
            |key| is_gone(key) || is_unused(key),
            |_, _| true,
        )?;
        if let (Some(counter), Some(latest)) = (&local, slot.chain.with(|chain| chain.latest()))
            && counter.sequence.read().used() < latest.range.last
        {
            // The sequence was set back, and no longer vouches for the values in hand.
            slot.chain
                .with(|chain| chain.discard_through(&slot.cursor, latest.range.last));
        }
        let supply = Rc::new(Self {
            slot,
            is_fresh: Cell::new(true),
            unreported: Cell::new(0),
            name: name.into(),
            source,
            link,
            home,
        });
        BY_NAME.with(|supplies| supplies.insert(name.into(), supply.clone()));
        Ok(supply)
    }

    #[inline(always)]
    pub fn is_fresh(&self) -> bool {
        self.is_fresh.get()
    }

    #[inline(always)]
    pub fn next(self: &Rc<Self>) -> Result<i64> {
        let value = self
            .slot
            .cursor
            .take()
            .map_or_else(|| self.next_slowly(), Ok)?;
        hooks::tally(self);
        Ok(value)
    }

    #[cold]
    #[inline(never)]
    fn next_slowly(&self) -> Result<i64> {
        let result = match &self.link {
            Some(link) => self.fetch(link),
            None => self.claim(),
        };
        if result.is_err() {
            self.slot.stats.count(Event::Refusal);
            // The next call looks everything up again, and an unknown name keeps no place.
            self.is_fresh.set(false);
            BY_NAME.with(|supplies| supplies.remove(&self.name));
        }
        result
    }

    /// A value from the ranges in hand. Under the lock, so that the one who opens a portion gets
    /// a value unless others have emptied it, and then the next portion is tried.
    fn take(&self) -> Option<i64> {
        let (cursor, now_ms) = (&self.slot.cursor, monotonic_ms());
        self.slot.chain.with(|chain| {
            while chain.refill(cursor, now_ms) {
                if let Some(value) = cursor.take() {
                    return Some(value);
                }
            }
            None
        })
    }

    fn fetch(&self, link: &Link) -> Result<i64> {
        let take = || {
            let value = self.take();
            if self.slot.chain.with(|chain| chain.is_low()) {
                self.slot.wanted.store(true, SeqCst);
                link.slot.ranges_wanted.store(true, SeqCst);
                // With no worker to be had, the call that runs dry will say so.
                link.wake().ok();
            }
            value
        };
        if let Some(value) = take() {
            return Ok(value);
        }
        self.slot.stats.count(Event::Wait);
        link.wait(Topic::Counter(self.slot.index), true, take).map_err(|failure| match failure {
            Failure::Refused(error) => error,
            Failure::Silent(why) => Code::NO_RESOURCES
                .error(format!(
                    "could not get a range of counter {} within idgen.coordinator_timeout",
                    quoted(&self.name)
                ))
                .detail(why)
                .hint("No value is left in hand. Calls succeed again once the coordinator answers."),
        })
    }

    fn claim(&self) -> Result<i64> {
        // Each turn means that others have used up a whole range since we claimed it.
        loop {
            if let Some(value) = self.take() {
                return Ok(value);
            }
            let namespace = settings::namespace();
            let counter = OpenCounter::new(self.home, &namespace, &self.name)?;
            if Source::Sequence(counter.sequence.oid()) != self.source {
                return Err(counters::unknown(&namespace, &self.name)
                    .detail("It was dropped during this statement."));
            }
            let mut counter = counter.reserve()?;
            // Whoever had the lock before us may have claimed already.
            if let Some(value) = self.take() {
                return Ok(value);
            }
            let grant = counter.claim(self.slot.chain.with(|chain| chain.next_claim()));
            self.slot.has_gone_back.store(
                grant
                    .as_ref()
                    .is_err_and(|error| error.code == Code::NOT_SET_UP),
                Relaxed,
            );
            let grant = grant?;
            self.slot
                .chain
                .with(|chain| chain.accept(&self.name, grant))?;
            self.slot.stats.count(Event::Reservation);
            counter.record(grant.range, None)?;
        }
    }
}
