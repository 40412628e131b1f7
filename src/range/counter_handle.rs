//! A backend's view of the ranges that its database holds of one counter.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use idgen_core::error::Result;
use idgen_core::link::Topic;
use idgen_core::range::{Grant, LocalCounter, Size};
use idgen_core::sequence::{Position, Sequence};
use idgen_core::snowflake::Event;
use idgen_core::watch::Watch;
use pgrx::pg_sys::Oid;

use crate::coordinator::server::counters::{self, LockedCounter, OpenCounter};
use crate::coordinator::{self, CoordinatorClient};
use crate::pg::local::Local;
use crate::pg::sequence::OpenSequence;
use crate::pg::shared_memory::{RecentPins, Unpinned, pin_or_find};
use crate::pg::{catalog, clock, events, transaction};
use crate::shared::{CounterSlot, RangeSource};
use crate::tally::{self, Issuer, Tally};
use crate::{provenance, settings};

static BY_NAME: Local<BTreeMap<String, Rc<CounterHandle>>> = Local::new(BTreeMap::new());
static RECENT_PINS: RecentPins<CounterSlot> = RecentPins::new();

/// Forgets the local counter with this sequence, or every counter if it is `None`.
fn forget(sequence: Option<Oid>) {
    BY_NAME.with(|handles| {
        handles.retain(|_, handle| {
            if sequence.is_none_or(|sequence| handle.source == RangeSource::Sequence(sequence)) {
                handle.is_current.set(false);
            }
            handle.is_current.get()
        });
    });
}

pub struct CounterHandle {
    stock: Cell<Unpinned<CounterSlot>>,
    is_current: Cell<bool>,
    tally: Tally,
    source: RangeSource,
    /// The client that fetches the ranges, unless this database is the counter's coordinator.
    client: Option<Rc<CoordinatorClient>>,
    /// The sequence of a counter of this database, once that has been read.
    watch: Cell<Option<Watch<'static>>>,
    name: String,
}

impl CounterHandle {
    pub fn get(name: &str) -> Result<Rc<Self>> {
        if let Some(handle) = BY_NAME.with(|handles| handles.get(name).cloned()) {
            return Ok(handle);
        }
        events::RELATION_CHANGE.subscribe(forget);
        coordinator::on_change(|| forget(None));
        events::TRANSACTION_END.subscribe(|| RECENT_PINS.release());
        tally::subscribe();
        transaction::check_not_parallel(c"a snowflake or range function");
        counters::check_name(name)?;

        // Keep a local counter open until its handle is cached, so that no invalidation is missed.
        let client = CoordinatorClient::current()?;
        let (source, _open) = match &client {
            Some(client) => (RangeSource::Link(client.link.id), None),
            None => {
                let counter = OpenCounter::new(&settings::namespace(), name)?;
                provenance::check_may_use_own_counters()?;
                (RangeSource::Sequence(counter.sequence.oid()), Some(counter))
            }
        };
        let is_current = client.as_ref().is_none_or(|client| client.is_current());
        let handle = Rc::new(Self {
            stock: Cell::new(counters::stock(source, name)?.unpinned()),
            is_current: Cell::new(is_current),
            tally: Tally::default(),
            source,
            client,
            watch: Cell::new(None),
            name: name.into(),
        });
        if is_current {
            BY_NAME.with(|handles| handles.insert(name.into(), handle.clone()));
        }
        Ok(handle)
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        self.is_current.get()
    }

    #[inline(always)]
    pub fn next(self: &Rc<Self>) -> Result<i64> {
        let in_hand = RECENT_PINS.with(
            &self.stock,
            #[inline(always)]
            |stock| {
                let is_unchanged = self.is_sequence_unchanged(stock);
                is_unchanged.then(|| stock.cursor.take()).flatten()
            },
        );
        let value = in_hand.map_or_else(|| self.next_slowly(), Ok)?;
        tally::count(self);
        Ok(value)
    }

    /// Returns whether a lock-free read shows that nobody has changed a local counter's sequence.
    #[inline(always)]
    fn is_sequence_unchanged(&self, stock: &CounterSlot) -> bool {
        let position = self.watch.get().and_then(|watch| watch.position());
        self.client.is_some() || position.is_some_and(|found| stock.matches_ceiling(found))
    }

    #[cold]
    #[inline(never)]
    fn next_slowly(&self) -> Result<i64> {
        let stock = pin_or_find(&self.stock, || counters::stock(self.source, &self.name))?;
        let topic = Topic::Counter(stock.unpinned().identity());
        let result = match &self.client {
            Some(client) => stock.next_remote(&self.name, topic, &**client),
            None => self
                .sync_with_sequence(&stock)
                .and_then(|()| stock.next_local(&self.name, self)),
        };
        if result.is_err() {
            stock.stats.count(Event::Refusal);
            // Drop the handle, so that the next call starts afresh and an unknown name is not kept.
            self.is_current.set(false);
            BY_NAME.with(|handles| handles.remove(&self.name));
        }
        result
    }

    /// Moves the stock above a sequence that someone has raised, and restores one that was lowered.
    fn sync_with_sequence(&self, stock: &CounterSlot) -> Result<()> {
        let RangeSource::Sequence(sequence) = self.source else {
            return Ok(());
        };
        if self.is_current() && self.is_sequence_unchanged(stock) {
            return Ok(());
        }
        let open = match OpenSequence::new(sequence) {
            Ok(open) => open,
            // The counter has been dropped. The next claim reports that.
            Err(_) if !catalog::relation_exists(sequence) => return Ok(()),
            Err(error) => return Err(error),
        };
        self.watch.set(Some(open.watch()?));
        // A stock with no ceiling holds no values, and its first claim checks the ledger.
        let is_unchanged = |found: Position| stock.ceiling().is_none_or(|it| it == found.used());
        if open.read_with(is_unchanged)? {
            return Ok(());
        }
        let mut locked = open.lock()?;
        let mut guarded = stock.guarded(&mut locked);
        guarded.update(|_| None);
        guarded.make_durable()
    }
}

impl LocalCounter for CounterHandle {
    type Locked = LockedCounter;

    fn monotonic_ms(&self) -> i64 {
        clock::monotonic_ms()
    }

    fn lock(&self) -> Result<LockedCounter> {
        let namespace = settings::namespace();
        let counter = OpenCounter::new(&namespace, &self.name)?;
        if self.source != RangeSource::Sequence(counter.sequence.oid()) {
            return Err(counters::dropped(&namespace, &self.name));
        }
        counter.lock()
    }

    fn claim(&self, counter: &mut LockedCounter, size: Size) -> Result<Grant> {
        counter.claim(size)
    }

    fn record(&self, counter: LockedCounter, grant: Grant) -> Result<()> {
        counter.record(grant.range, None)
    }
}

impl Issuer for CounterHandle {
    fn tally(&self) -> &Tally {
        &self.tally
    }

    fn report(&self, issued: u64) {
        if let Some(stock) = self.stock.get().pin() {
            stock.stats.add_issued(issued);
        }
    }

    fn before_commit(&self) -> Result<()> {
        self.stock
            .get()
            .pin()
            .map_or(Ok(()), |stock| self.sync_with_sequence(&stock))
    }
}
