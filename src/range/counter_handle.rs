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
use crate::pg::local::{Local, Once};
use crate::pg::sequence::OpenSequence;
use crate::pg::shared_memory::{Pinned, RecentPins, Unpinned};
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
            if sequence.is_none() || sequence == handle.local_sequence() {
                handle.is_current.set(false);
            }
            handle.is_current.get()
        });
    });
}

enum RangeSupplier {
    /// This database is the coordinator.
    Local {
        sequence: Oid,
        watch: Cell<Option<Watch<'static>>>,
    },
    Remote(Rc<CoordinatorClient>),
}

pub struct CounterHandle {
    stock: Cell<Unpinned<CounterSlot>>,
    is_current: Cell<bool>,
    tally: Tally,
    supplier: RangeSupplier,
    name: String,
}

impl CounterHandle {
    pub fn get(name: &str) -> Result<Rc<Self>> {
        if let Some(handle) = BY_NAME.with(|handles| handles.get(name).cloned()) {
            return Ok(handle);
        }
        static SUBSCRIBED: Once = Once::new();
        SUBSCRIBED.run(|| {
            events::on_relation_change(forget);
            coordinator::on_change(|| forget(None));
            events::on_transaction_end(|| RECENT_PINS.release());
            tally::subscribe();
        });
        transaction::check_not_parallel(c"a snowflake or range function");
        counters::check_name(name)?;

        // Keep a local counter open until its handle is cached, so that no invalidation is missed.
        let (supplier, is_current, _open) = match CoordinatorClient::current()? {
            Some(client) => (
                RangeSupplier::Remote(client.clone()),
                client.is_current(),
                None,
            ),
            None => {
                let counter = OpenCounter::new(&settings::namespace(), name)?;
                provenance::check_may_use_own_counters()?;
                (
                    RangeSupplier::Local {
                        sequence: counter.sequence.oid(),
                        watch: Cell::new(None),
                    },
                    true,
                    Some(counter),
                )
            }
        };
        let handle = Rc::new(Self {
            stock: Cell::new(counters::stock(supplier.source(), name)?.into_unpinned()),
            is_current: Cell::new(is_current),
            tally: Tally::default(),
            supplier,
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

    fn local_sequence(&self) -> Option<Oid> {
        match self.supplier {
            RangeSupplier::Local { sequence, .. } => Some(sequence),
            RangeSupplier::Remote(_) => None,
        }
    }

    #[inline(always)]
    pub fn next(self: &Rc<Self>) -> Result<i64> {
        let in_hand = RECENT_PINS.with(
            &self.stock,
            #[inline(always)]
            |stock| {
                if self.is_sequence_unchanged(stock) {
                    stock.cursor.take()
                } else {
                    None
                }
            },
        );
        let value = match in_hand {
            Some(value) => value,
            None => self.next_slowly()?,
        };
        tally::count(self);
        Ok(value)
    }

    /// Returns whether a lock-free read shows that nobody has changed a local counter's sequence.
    #[inline(always)]
    fn is_sequence_unchanged(&self, stock: &CounterSlot) -> bool {
        let RangeSupplier::Local { watch, .. } = &self.supplier else {
            return true;
        };
        match watch.get().and_then(|watch| watch.position()) {
            Some(position) => stock.matches_ceiling(position),
            None => false,
        }
    }

    /// Pins the stock. If its slot was evicted, looks it up again or starts an empty one.
    fn pin_stock(&self) -> Result<Pinned<CounterSlot>> {
        if let Some(stock) = self.stock.get().pin_for_use() {
            return Ok(stock);
        }
        let stock = counters::stock(self.supplier.source(), &self.name)?;
        self.stock.set(stock.unpinned());
        Ok(stock)
    }

    #[cold]
    #[inline(never)]
    fn next_slowly(&self) -> Result<i64> {
        let stock = self.pin_stock()?;
        let result = match &self.supplier {
            RangeSupplier::Remote(client) => stock.next_remote(
                &self.name,
                Topic::Counter(stock.unpinned().identity()),
                &**client,
            ),
            RangeSupplier::Local { .. } => self
                .sync_with_sequence(&stock)
                .and_then(|()| stock.next_local(&self.name, self)),
        };
        if result.is_err() {
            stock.stats.count(Event::Refusal);
            // Drop the handle, so that the next call starts afresh and an unknown name keeps no
            // memory.
            self.is_current.set(false);
            BY_NAME.with(|handles| handles.remove(&self.name));
        }
        result
    }

    /// Moves the stock above a sequence that someone has raised, and restores one that was lowered.
    fn sync_with_sequence(&self, stock: &CounterSlot) -> Result<()> {
        let RangeSupplier::Local { sequence, watch } = &self.supplier else {
            return Ok(());
        };
        if self.is_current() && self.is_sequence_unchanged(stock) {
            return Ok(());
        }
        let open = match OpenSequence::new(*sequence) {
            Ok(open) => open,
            // The counter has been dropped. The next claim reports that.
            Err(_) if !catalog::relation_exists(*sequence) => return Ok(()),
            Err(error) => return Err(error),
        };
        watch.set(Some(open.watch()?));
        // A stock with no ceiling holds no values, and its first claim checks the ledger.
        let is_unchanged = |found: Position| {
            stock
                .ceiling()
                .is_none_or(|ceiling| ceiling == found.used())
        };
        if open.read_with(is_unchanged)? {
            return Ok(());
        }
        let mut locked = open.lock()?;
        let mut guarded = stock.guarded(&mut locked);
        guarded.update(|_| None);
        guarded.make_durable()
    }
}

impl RangeSupplier {
    fn source(&self) -> RangeSource {
        match self {
            Self::Local { sequence, .. } => RangeSource::Sequence(*sequence),
            Self::Remote(client) => RangeSource::Link(client.link.id),
        }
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
        if Some(counter.sequence.oid()) != self.local_sequence() {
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
        match self.stock.get().pin() {
            Some(stock) => self.sync_with_sequence(&stock),
            None => Ok(()),
        }
    }
}
