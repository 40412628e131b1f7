//! Counters: a row of `_idgen.counters`, and a sequence that says how far it has been handed out.

use idgen_core::error::{Code, Error, Result, quoted, within};
use idgen_core::inline::InlineStr;
use idgen_core::range::{Counter, Grant, Range, Size};
use pgrx::pg_sys::Oid;

use super::ledger;
use crate::extension;
use crate::pg::catalog;
use crate::pg::sequence::{LockedSequence, OpenSequence};
use crate::pg::shared_memory::Pinned;
use crate::shared::{self, CounterKey, CounterSlot, MAX_COUNTER_NAME_LEN, Source};

pub fn check_name(name: &str) -> Result<()> {
    within(
        "the length of a counter's name, in bytes,",
        name.len() as i64,
        1,
        MAX_COUNTER_NAME_LEN as i64,
    )?;
    Ok(())
}

pub fn unknown(namespace: &str, name: &str) -> Error {
    Code::UNKNOWN
        .error(format!(
            "counter {} does not exist in namespace {}",
            quoted(name),
            quoted(namespace)
        ))
        .hint("Create it with range_create() on the coordinator.")
}

pub fn dropped(namespace: &str, name: &str) -> Error {
    unknown(namespace, name).detail("It was dropped during this statement.")
}

/// What this database holds of a counter that it gets from `source`.
pub fn stock(source: Source, name: &str) -> Result<Pinned<CounterSlot>> {
    shared::counter_slot(&CounterKey {
        database: catalog::database(),
        source,
        name: InlineStr::truncated(name),
    })
}

/// How far the counter with this sequence has been handed out. `None` if that cannot be read now.
pub fn used(sequence: Oid) -> Result<Option<i64>> {
    if !extension::has_rows(
        "SELECT FROM _idgen.counters WHERE seq = $1",
        &[sequence.into()],
    )? {
        return Ok(None);
    }
    let Ok(Some(open)) = OpenSequence::without_waiting(sequence) else {
        return Ok(None);
    };
    match open.read() {
        Ok(position) => Ok(Some(position.used())),
        Err(_) => Ok(None),
    }
}

/// A counter that cannot be altered or dropped while this lasts.
pub struct OpenCounter {
    counter: Counter,
    /// No range is cut at or below this, whatever the sequence has been set to.
    floor: i64,
    pub sequence: OpenSequence,
}

impl OpenCounter {
    pub fn new(namespace: &str, name: &str) -> Result<Self> {
        let load = || -> Result<(Oid, Counter, i64)> {
            let mut rows = extension::query(
                include_str!("load_counter.sql"),
                &[namespace.into(), name.into()],
                |row| {
                    let counter = Counter {
                        name: name.into(),
                        max_value: row.get(c"max_value"),
                        step: row.get::<i32>(c"step").into(),
                        max_claim: row.get(c"max_claim"),
                    };
                    Ok((row.get(c"seq"), counter, row.get(c"floor")))
                },
            )?;
            rows.pop().ok_or_else(|| unknown(namespace, name))
        };
        let (oid, ..) = load()?;
        let sequence = OpenSequence::new(oid);
        // Load it again under the lock, in case another transaction was changing it.
        let (oid_now, counter, floor) = load()?;
        if oid_now != oid {
            return Err(dropped(namespace, name));
        }
        if !catalog::relation_exists(oid) {
            return Err(Code::NOT_SET_UP
                .error(format!("the sequence of counter {} is gone", quoted(name)))
                .hint("Call range_drop(), and then range_create() with a min_value above every value in use."));
        }
        Ok(Self {
            counter,
            floor,
            sequence: sequence?,
        })
    }

    pub fn reserve(self) -> Result<ReservedCounter> {
        let stock = stock(Source::Sequence(self.sequence.oid()), &self.counter.name)?;
        Ok(ReservedCounter {
            counter: self.counter,
            floor: self.floor,
            stock,
            sequence: self.sequence.lock()?,
        })
    }
}

/// A counter that nobody else can claim from while this lasts.
pub struct ReservedCounter {
    counter: Counter,
    floor: i64,
    pub stock: Pinned<CounterSlot>,
    sequence: LockedSequence,
}

impl ReservedCounter {
    /// The ledger's highest value. `None` also once shared memory has a ceiling for the counter,
    /// since that is at least as high.
    fn highest_recorded(&self) -> Result<Option<i64>> {
        if self.stock.ceiling().is_some() {
            return Ok(None);
        }
        let parameters = [self.sequence.open.oid().into()];
        Ok(
            extension::query(include_str!("highest_recorded.sql"), &parameters, |row| {
                Ok(row.get(c"last_id"))
            })?
            .pop(),
        )
    }

    pub fn claim(&mut self, size: Size) -> Result<Grant> {
        // While a standby is down, each claim that timed out would otherwise waste a range.
        self.sequence.standbys.confirm_flushed()?;
        // A sequence below the floor is raised to it, unless the ledger is above the floor. Then
        // neither says how far the counter had come.
        if self.sequence.open.read()?.used() < self.floor
            && self.highest_recorded()? <= Some(self.floor)
        {
            self.advance(self.floor.min(self.counter.max_value))?;
        }
        if let Some(recorded) = self.highest_recorded()? {
            self.stock.start_from_ledger(
                &self.counter.name,
                self.sequence.open.read()?,
                recorded,
            )?;
        }
        self.counter
            .claim(&mut self.stock.guarded(&mut self.sequence), size)
    }

    /// Unlocks the counter, and writes the ledger. A `holder` of `None` is this connection's
    /// client.
    pub fn record(self, range: Range, holder: Option<&str>) -> Result<()> {
        let oid = self.sequence.open.oid();
        drop(self.sequence);
        ledger::add(oid, range, holder)
    }

    /// Makes every later range start above `past`, and above the ledger.
    pub fn advance(&mut self, past: i64) -> Result<()> {
        let recorded = self
            .highest_recorded()?
            .unwrap_or(past)
            .min(self.counter.max_value);
        self.counter.advance(
            &mut self.stock.guarded(&mut self.sequence),
            past.max(recorded),
        )
    }
}
