//! One place of the pool: three sequences, for a ceiling and for the two numbers of its [`Label`].

use idgen_core::error::Result;
use idgen_core::sequence::Sequence;
use idgen_core::snowflake::{Encoding, Label, Layout, pooled_time_ms};
use pgrx::pg_sys::Oid;

use super::encoded_sequence::EncodedSequence;
use crate::extension;
use crate::pg::sequence::OpenSequence;

/// As many as `sql/state/native.sql` makes.
const PLACES: i32 = 16;

#[derive(Clone, Copy)]
pub struct Place {
    pub number: i32,
}

impl Place {
    pub fn all() -> impl Iterator<Item = Self> {
        (1..=PLACES).map(move |number| Self { number })
    }

    pub fn ceiling_sequence(self) -> Result<Oid> {
        self.sequence("")
    }

    fn sequence(self, suffix: &str) -> Result<Oid> {
        extension::state_relation(&format!("layout_{}{suffix}", self.number))
    }

    fn open(self, suffix: &str) -> Result<OpenSequence> {
        OpenSequence::new(self.sequence(suffix)?)
    }

    /// `None` if the place is free, or its label has been changed.
    ///
    /// A RESTART in this transaction does not free it, since a rollback would give it back to its
    /// layout. The fields are written last and read first, so a place that is half taken is free.
    pub fn layout(self) -> Result<Option<Layout>> {
        let read = |suffix: &str| -> Result<i64> {
            let versions = self.open(suffix)?.read_every_version()?;
            Ok(versions.into_iter().find(|value| *value != 0).unwrap_or(0))
        };
        let fields = read("_fields")?;
        if fields == 0 {
            return Ok(None);
        }
        let epoch_ms = read("_epoch")?;
        Ok(Label { epoch_ms, fields }.layout())
    }

    /// Whether it has the label that [`Self::assign`] writes, even if this transaction commits.
    pub fn is_labelled(self, layout: &Layout) -> Result<bool> {
        let found = Label {
            fields: self.open("_fields")?.read()?.last_value,
            epoch_ms: self.open("_epoch")?.read()?.last_value,
        };
        Ok(found == Label::of(layout))
    }

    /// Whether DDL has it locked, so that reading its layout would wait.
    pub fn is_locked(self) -> Result<bool> {
        Ok(
            OpenSequence::without_waiting(self.sequence("_fields")?)?.is_none()
                || OpenSequence::without_waiting(self.sequence("_epoch")?)?.is_none(),
        )
    }

    /// The time of its ceiling, whichever layout that belongs to. 0 if it holds none.
    pub fn time_ms(self) -> Result<i64> {
        let versions = self.open("")?.read_every_version()?;
        let times = versions.into_iter().filter_map(pooled_time_ms);
        Ok(times.max().unwrap_or(0))
    }

    /// The highest ceiling that it holds for the layout that owns it.
    pub fn ceiling(self, layout: &Layout) -> Result<i64> {
        let versions = self.open("")?.read_every_version()?;
        let ids = versions
            .into_iter()
            .map(|stored| Encoding::Pooled(*layout).decode(stored));
        Ok(ids.max().unwrap_or(0))
    }

    /// Gives the place to a layout, with a ceiling of at least `ceiling`. No flush is needed: the
    /// one before the next block of IDs covers all the WAL that came earlier.
    pub fn assign(self, layout: &Layout, ceiling: i64) -> Result<()> {
        let mut sequence = self.open("")?.lock()?;
        if self.layout()? != Some(*layout) && sequence.open.read()?.last_value > 0 {
            // An ID that another layout left would stand for some other time in this one.
            sequence.overwrite(0)?;
        }
        let mut sequence = EncodedSequence(sequence, Encoding::Pooled(*layout));
        sequence.update(|found| Some(found.last_value.max(ceiling)));
        let label = Label::of(layout);
        self.open("_epoch")?.lock()?.overwrite(label.epoch_ms)?;
        self.open("_fields")?.lock()?.overwrite(label.fields)
    }
}
