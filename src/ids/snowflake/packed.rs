//! Layouts as numbers, for keeping them in sequences. Users' databases and dumps hold these, so
//! neither form may ever change.

use super::Layout;
use super::spec::EPOCHS_MS;

/// The unit, the three widths and their order.
const FIELDS_BITS: u32 = 27;
/// A shard plus one, or zero for none.
const SHARD_BITS: u32 = 32;

impl Layout {
    /// All of the layout but its epoch.
    pub fn packed_fields(&self) -> i64 {
        i64::from(self.unit_ms) << 17
            | i64::from(self.time_bits) << 11
            | i64::from(self.shard_bits) << 6
            | i64::from(self.sequence_bits) << 1
            | i64::from(self.shard_is_lowest)
    }

    /// `None` for numbers that no layout gives.
    pub fn unpack(epoch_ms: i64, fields: i64) -> Option<Self> {
        let layout = Self {
            epoch_ms,
            unit_ms: (fields >> 17 & 0x3ff) as u16,
            time_bits: (fields >> 11 & 0x3f) as u8,
            shard_bits: (fields >> 6 & 0x1f) as u8,
            sequence_bits: (fields >> 1 & 0x1f) as u8,
            shard_is_lowest: fields & 1 == 1,
        };
        // The parser has the rules for what a layout may be.
        if layout.packed_fields() == fields && Self::parse(&layout.to_string()) == Ok(layout) {
            Some(layout)
        } else {
            None
        }
    }
}

/// A named generator's layout and shard, written as its sequence's MINVALUE and MAXVALUE.
///
/// Every dump that has a sequence has its bounds, and a generator has no other use for them. The
/// minimum is below zero, and the maximum within 2^49 of the highest `bigint`.
///
/// ```
/// use idgen::ids::snowflake::{Layout, Mark};
///
/// let mark = Mark { layout: Layout::parse("js53").unwrap(), shard: Some(3) };
/// let (min_value, max_value) = mark.bounds();
/// assert_eq!(Mark::from_bounds(min_value, max_value), Some(mark));
/// assert_eq!(Mark::from_bounds(1, i64::MAX), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub layout: Layout,
    pub shard: Option<i32>,
}

impl Mark {
    /// No mark has a lower MAXVALUE.
    pub const LOWEST_MAX_VALUE: i64 = i64::MAX - (EPOCHS_MS.end - EPOCHS_MS.start);

    pub fn bounds(&self) -> (i64, i64) {
        let shard: i64 = match self.shard {
            Some(shard) => i64::from(shard) + 1,
            None => 0,
        };
        let content = shard << FIELDS_BITS | self.layout.packed_fields();
        // It stays below the default, so that a sequence that was left alone is never a mark.
        let max_value = i64::MAX - 1 - (self.layout.epoch_ms - EPOCHS_MS.start);
        let checksum = (content ^ max_value) % 13 + 1;
        (
            -(checksum << (FIELDS_BITS + SHARD_BITS) | content),
            max_value,
        )
    }

    pub fn from_bounds(min_value: i64, max_value: i64) -> Option<Self> {
        if min_value >= 0 || max_value < Self::LOWEST_MAX_VALUE {
            return None;
        }
        let word = min_value.checked_neg()?;
        let epoch_ms = EPOCHS_MS.start + (i64::MAX - 1 - max_value);
        let layout = Layout::unpack(epoch_ms, word & ((1 << FIELDS_BITS) - 1))?;
        let shard = match word >> FIELDS_BITS & ((1 << SHARD_BITS) - 1) {
            0 => None,
            stored => Some(layout.check_shard(stored - 1).ok()? as i32),
        };
        let mark = Self { layout, shard };
        if mark.bounds() == (min_value, max_value) {
            Some(mark)
        } else {
            None
        }
    }
}
