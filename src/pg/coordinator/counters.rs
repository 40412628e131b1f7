//! Counters: a row of `_idgen_counters`, and a sequence that says how far it has been handed out.

use pgrx::pg_sys::Oid;
use serde::Deserialize;

use crate::ids::error::{Code, Error, Result, quoted, within};
use crate::ids::range::{Counter, Grant, Range, Size};
use crate::pg::catalog::Home;
use crate::pg::sequence::{Open, Reserved};
use crate::pg::shared::MAX_COUNTER_NAME_LEN;
use crate::pg::{supply, wal};

pub fn check_name(name: &str) -> Result<()> {
    within(
        "the length of a counter's name, in bytes,",
        name.len() as i64,
        1,
        MAX_COUNTER_NAME_LEN as i64,
    )
    .map(drop)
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

/// How far the counter with this sequence has been handed out. `None` while it is being changed.
pub fn used(home: Home, sequence: Oid) -> Result<Option<i64>> {
    const IS_COUNTER: &str = "SELECT to_json(true) FROM @home@._idgen_counters WHERE seq = $1::oid";
    if home
        .query::<bool>(IS_COUNTER, &[&u32::from(sequence).to_string()])?
        .is_none()
    {
        return Ok(None);
    }
    Ok(Open::without_waiting(sequence)
        .ok()
        .flatten()
        .filter(Open::is_logged)
        .map(|open| open.read().used()))
}

/// A counter that cannot be altered or dropped while this lasts.
pub struct OpenCounter {
    home: Home,
    counter: Counter,
    pub sequence: Open,
}

impl OpenCounter {
    pub fn new(home: Home, namespace: &str, name: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Row(u32, i64, i64, i64);
        const SELECT: &str = "SELECT json_build_array(seq::oid::bigint, max_value, step, max_claim)
                              FROM @home@._idgen_counters WHERE namespace = $1 AND name = $2";

        let row = || {
            home.query::<Row>(SELECT, &[namespace, name])?
                .ok_or_else(|| unknown(namespace, name))
        };
        let Row(oid, ..) = row()?;
        let sequence = Open::new(oid.into());
        // Again, now that whoever was changing it has finished.
        match row()? {
            Row(same, max_value, step, max_claim) if same == oid => Ok(Self {
                home,
                counter: Counter {
                    name: name.into(),
                    max_value,
                    step,
                    max_claim,
                },
                sequence: sequence?,
            }),
            _ => Err(unknown(namespace, name).detail("It was dropped during this statement.")),
        }
    }

    pub fn reserve(self) -> Result<ReservedCounter> {
        let oid = self.sequence.oid();
        Ok(ReservedCounter {
            home: self.home,
            counter: self.counter,
            oid,
            sequence: self.sequence.reserved()?,
        })
    }
}

pub struct ReservedCounter {
    home: Home,
    counter: Counter,
    oid: Oid,
    sequence: Reserved,
}

impl ReservedCounter {
    pub fn claim(&mut self, size: Size) -> Result<Grant> {
        // While a standby is down, each claim that timed out would otherwise burn a range.
        wal::confirm_flushed()?;
        self.counter.claim(&mut self.sequence, size)
    }

    /// Releases the counter, and writes the ledger. No `holder` is this connection's client.
    pub fn record(self, range: Range, holder: Option<&str>) -> Result<()> {
        drop(self.sequence);
        let numbers = [u32::from(self.oid).into(), range.first, range.last]
            .map(|number: i64| number.to_string());
        let sql = "SELECT FROM @home@._idgen_record($1::oid, $2::bigint, $3::bigint, $4)";
        self.home.execute(
            sql,
            &[
                &numbers[0],
                &numbers[1],
                &numbers[2],
                holder.unwrap_or_default(),
            ],
        )
    }

    pub fn advance(mut self, past: i64) -> Result<()> {
        self.counter.advance(&mut self.sequence, past)?;
        supply::discard_through(self.oid, &self.counter.name, past);
        Ok(())
    }
}
