//! Loads counters and claims ranges from them. A counter is a row of `_idgen.counters`, and a
//! sequence that holds the highest value handed out.

use idgen_core::error::{Code, Error, Result, quoted, within};
use idgen_core::inline::InlineStr;
use idgen_core::range::{Counter, Grant, Range, Size};
use idgen_core::sequence::Position;
use pgrx::pg_sys::Oid;

use super::ledger;
use crate::extension;
use crate::pg::catalog;
use crate::pg::sequence::{LockedSequence, OpenSequence};
use crate::pg::shared_memory::Pinned;
use crate::shared::{self, CounterKey, CounterSlot, MAX_COUNTER_NAME_LEN, RangeSource};

pub fn check_name(name: &str) -> Result<()> {
    let what = "the length of a counter's name, in bytes,";
    within(what, name.len() as i64, 1, MAX_COUNTER_NAME_LEN as i64).map(drop)
}

pub fn unknown(namespace: &str, name: &str) -> Error {
    let (name, namespace) = (quoted(name), quoted(namespace));
    let message = format!("counter {name} does not exist in namespace {namespace}");
    let hint = "Create it with range_create() on the coordinator.";
    Code::UNKNOWN.error(message).hint(hint)
}

pub fn dropped(namespace: &str, name: &str) -> Error {
    unknown(namespace, name).detail("It was dropped during this statement.")
}

/// Finds or adds the stock of a counter whose ranges this database gets from `source`.
pub fn stock(source: RangeSource, name: &str) -> Result<Pinned<CounterSlot>> {
    shared::counter_slot(&CounterKey {
        database: catalog::database(),
        source,
        name: InlineStr::truncated(name),
    })
}

/// Returns the highest value that the counter with this sequence has handed out. Returns `None` if
/// no counter has the sequence, or if it cannot be read now.
pub fn used(sequence: Oid) -> Result<Option<i64>> {
    let sql = "SELECT FROM _idgen.counters WHERE seq = $1";
    let read = || OpenSequence::without_waiting(sequence).ok()??.read().ok();
    let is_counter = extension::has_rows(sql, &[sequence.into()])?;
    Ok(is_counter.then(read).flatten().map(Position::used))
}

/// A counter that cannot be altered or dropped while this lasts.
pub struct OpenCounter {
    counter: Counter,
    /// Every range starts above this, whatever the sequence has been set to. It is the column
    /// `floor`, or `min_value - 1` if that is higher.
    start_above: i64,
    pub sequence: OpenSequence,
}

impl OpenCounter {
    pub fn new(namespace: &str, name: &str) -> Result<Self> {
        let load = || -> Result<(Oid, Counter, i64)> {
            let parameters = [namespace.into(), name.into()];
            let mut rows =
                extension::query(include_str!("load_counter.sql"), &parameters, |row| {
                    let counter = Counter {
                        name: name.into(),
                        max_value: row.get(c"max_value"),
                        step: row.get::<i32>(c"step").into(),
                        max_claim: row.get(c"max_claim"),
                    };
                    Ok((row.get(c"seq"), counter, row.get(c"floor")))
                })?;
            rows.pop().ok_or_else(|| unknown(namespace, name))
        };
        let (oid, ..) = load()?;
        let sequence = OpenSequence::new(oid);
        // Load the row again under the lock, in case another transaction was changing it.
        let (oid_now, counter, start_above) = load()?;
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
            start_above,
            sequence: sequence?,
        })
    }

    pub fn lock(self) -> Result<LockedCounter> {
        let source = RangeSource::Sequence(self.sequence.oid());
        Ok(LockedCounter {
            stock: stock(source, &self.counter.name)?,
            counter: self.counter,
            start_above: self.start_above,
            sequence: self.sequence.lock()?,
        })
    }
}

/// A counter that nobody else can claim from while this lasts.
pub struct LockedCounter {
    counter: Counter,
    start_above: i64,
    pub stock: Pinned<CounterSlot>,
    sequence: LockedSequence,
}

impl LockedCounter {
    /// Returns the ledger's highest value for the counter, if any. Skips the query and returns
    /// `None` once shared memory has a ceiling for the counter, since that is at least as high.
    fn highest_recorded(&self) -> Result<Option<i64>> {
        if self.stock.ceiling().is_some() {
            return Ok(None);
        }
        let sql = include_str!("highest_recorded.sql");
        Ok(extension::column(c"last_id", sql, &[self.sequence.open.oid().into()])?.pop())
    }

    pub fn claim(&mut self, size: Size) -> Result<Grant> {
        // Wait for the standbys first. Otherwise, while one is down, each claim that timed out
        // would waste a range.
        self.sequence.standbys.confirm_flushed()?;
        // Raise a sequence that is below `start_above`, unless the ledger is above that value. Then
        // neither of them says how far the counter had come, and the check below refuses the claim.
        if self.sequence.open.read()?.used() < self.start_above
            && self.highest_recorded()? <= Some(self.start_above)
        {
            self.advance(self.start_above.min(self.counter.max_value))?;
        }
        if let Some(recorded) = self.highest_recorded()? {
            let (name, found) = (&self.counter.name, self.sequence.open.read()?);
            self.stock.start_from_ledger(name, found, recorded)?;
        }
        self.counter
            .claim(&mut self.stock.guarded(&mut self.sequence), size)
    }

    /// Unlocks the counter, and adds the range to the ledger. With no `holder`, the ledger names
    /// this connection's client.
    pub fn record(self, range: Range, holder: Option<&str>) -> Result<()> {
        let oid = self.sequence.open.oid();
        drop(self.sequence);
        ledger::add(oid, range, holder)
    }

    /// Makes every later range start above `past`, and above the ledger.
    pub fn advance(&mut self, past: i64) -> Result<()> {
        let recorded = self.highest_recorded()?.unwrap_or(past);
        let past = past.max(recorded.min(self.counter.max_value));
        let sequence = &mut self.stock.guarded(&mut self.sequence);
        self.counter.advance(sequence, past)
    }
}
