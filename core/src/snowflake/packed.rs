//! Layouts as numbers, for keeping them in sequences. Users' databases and dumps hold these, so
//! neither form may ever change.

use super::Layout;
use super::spec::EPOCHS_MS;

/// The unit, the three widths and their order. The node's width and place lie above these.
const FIELDS_BITS: u32 = 27;
const FIELDS_MASK: i64 = (1 << FIELDS_BITS) - 1;
const NODE_BITS: u32 = 7;
/// Enough for every epoch.
const EPOCH_BITS: u32 = 49;
/// A shard plus one, or zero for none.
const SHARD_BITS: u32 = 32;

impl Layout {
    /// All of the layout but its epoch.
    pub fn packed_fields(&self) -> i64 {
        let node_place = self
            .node_shifts()
            .iter()
            .position(|it| *it == self.node_shift);
        (i64::from(self.node_bits) << 2 | node_place.unwrap_or(0) as i64) << FIELDS_BITS
            | i64::from(self.unit_ms) << 17
            | i64::from(self.time_bits) << 11
            | i64::from(self.shard_bits) << 6
            | i64::from(self.sequence_bits) << 1
            | i64::from(self.shard_is_lowest)
    }

    /// Where a node can lie: below the shard and the counter, between them, or above.
    fn node_shifts(&self) -> [u8; 3] {
        let lowest_bits = if self.shard_is_lowest {
            self.shard_bits
        } else {
            self.sequence_bits
        };
        [0, lowest_bits, self.shard_bits + self.sequence_bits]
    }

    /// `None` for numbers that no layout gives.
    pub fn unpack(epoch_ms: i64, fields: i64) -> Option<Self> {
        let node = fields >> FIELDS_BITS;
        let mut layout = Self {
            epoch_ms,
            unit_ms: (fields >> 17 & 0x3ff) as u16,
            time_bits: (fields >> 11 & 0x3f) as u8,
            shard_bits: (fields >> 6 & 0x1f) as u8,
            sequence_bits: (fields >> 1 & 0x1f) as u8,
            shard_is_lowest: fields & 1 == 1,
            node_bits: (node >> 2 & 0x1f) as u8,
            node_shift: 0,
        };
        layout.node_shift = *layout.node_shifts().get(node as usize & 3)?;
        // A round trip through the parser checks that the layout is valid.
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
/// minimum is below zero, and the maximum within 2^56 of the highest `bigint`.
///
/// ```
/// use idgen_core::snowflake::{Layout, Mark};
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
    pub const LOWEST_MAX_VALUE: i64 = i64::MAX - (1 << (EPOCH_BITS + NODE_BITS));

    pub fn bounds(&self) -> (i64, i64) {
        let shard: i64 = match self.shard {
            Some(shard) => i64::from(shard) + 1,
            None => 0,
        };
        let fields = self.layout.packed_fields();
        let content = shard << FIELDS_BITS | fields & FIELDS_MASK;
        let rest = (fields >> FIELDS_BITS) << EPOCH_BITS | (self.layout.epoch_ms - EPOCHS_MS.start);
        // It is below the default MAXVALUE, so that a sequence with default bounds is never a mark.
        let max_value = i64::MAX - 1 - rest;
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
        let rest = i64::MAX - 1 - max_value;
        let epoch_ms = EPOCHS_MS.start + (rest & ((1 << EPOCH_BITS) - 1));
        let fields = (rest >> EPOCH_BITS) << FIELDS_BITS | word & FIELDS_MASK;
        let layout = Layout::unpack(epoch_ms, fields)?;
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
