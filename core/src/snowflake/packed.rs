//! Packs layouts into numbers, so that they can be stored in sequences. Users' databases and dumps
//! hold these numbers, so neither the packed fields nor the mark may ever change format.

use super::Layout;
use super::spec::EPOCHS_MS;

/// The bits that hold the unit, the widths of the time, shard and count, and the order of the last
/// two. The node's width and position are packed above these bits.
const FIELDS_BITS: u32 = 27;
const FIELDS_MASK: i64 = (1 << FIELDS_BITS) - 1;
const NODE_BITS: u32 = 7;
/// The bits that hold an offset into [`EPOCHS_MS`].
const EPOCH_BITS: u32 = 49;
/// The bits that hold the shard number plus one, or zero if the mark has no shard.
const SHARD_BITS: u32 = 32;

impl Layout {
    /// Packs everything in the layout except its epoch into one number.
    pub fn packed_fields(&self) -> i64 {
        let node_place = self
            .node_shifts()
            .iter()
            .position(|shift| *shift == self.node_shift);
        (i64::from(self.node_bits) << 2 | node_place.unwrap_or(0) as i64) << FIELDS_BITS
            | i64::from(self.unit_ms) << 17
            | i64::from(self.time_bits) << 11
            | i64::from(self.shard_bits) << 6
            | i64::from(self.count_bits) << 1
            | i64::from(self.shard_is_lowest)
    }

    /// Returns the node's possible bit offsets: below, between and above the shard and the count.
    fn node_shifts(&self) -> [u8; 3] {
        let lowest_bits = if self.shard_is_lowest {
            self.shard_bits
        } else {
            self.count_bits
        };
        [0, lowest_bits, self.shard_bits + self.count_bits]
    }

    /// Reverses [`Self::packed_fields`]. Returns `None` if the numbers are not a valid layout.
    pub fn unpack(epoch_ms: i64, fields: i64) -> Option<Self> {
        let node = fields >> FIELDS_BITS;
        let mut layout = Self {
            epoch_ms,
            unit_ms: (fields >> 17 & 0x3ff) as u16,
            time_bits: (fields >> 11 & 0x3f) as u8,
            shard_bits: (fields >> 6 & 0x1f) as u8,
            count_bits: (fields >> 1 & 0x1f) as u8,
            shard_is_lowest: fields & 1 == 1,
            node_bits: (node >> 2 & 0x1f) as u8,
            node_shift: 0,
        };
        layout.node_shift = *layout.node_shifts().get(node as usize & 3)?;
        // A round trip through the parser checks that the layout is valid.
        let is_valid = Self::parse(&layout.to_string()) == Ok(layout);
        (is_valid && layout.packed_fields() == fields).then_some(layout)
    }
}

/// A named generator's layout and shard, written as its sequence's MINVALUE and MAXVALUE.
///
/// The bounds are used because every dump of a sequence includes them, and a generator does not
/// otherwise need them. MINVALUE is negative, and MAXVALUE is within 2^56 of the highest `bigint`.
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
    /// A sequence whose MAXVALUE is below this value cannot hold a mark.
    pub const LOWEST_MAX_VALUE: i64 = i64::MAX - (1 << (EPOCH_BITS + NODE_BITS));

    /// Returns the MINVALUE and MAXVALUE that encode this mark.
    pub fn bounds(&self) -> (i64, i64) {
        let shard: i64 = self.shard.map_or(0, |shard| i64::from(shard) + 1);
        let fields = self.layout.packed_fields();
        let shard_and_fields = shard << FIELDS_BITS | fields & FIELDS_MASK;
        let node_and_epoch =
            (fields >> FIELDS_BITS) << EPOCH_BITS | (self.layout.epoch_ms - EPOCHS_MS.start);
        // Stay below the default MAXVALUE, so that default bounds are never read as a mark.
        let max_value = i64::MAX - 1 - node_and_epoch;
        let checksum = (shard_and_fields ^ max_value) % 13 + 1;
        let min_value = -(checksum << (FIELDS_BITS + SHARD_BITS) | shard_and_fields);
        (min_value, max_value)
    }

    pub fn from_bounds(min_value: i64, max_value: i64) -> Option<Self> {
        if min_value >= 0 || max_value < Self::LOWEST_MAX_VALUE {
            return None;
        }
        let magnitude = min_value.checked_neg()?;
        let node_and_epoch = i64::MAX - 1 - max_value;
        let epoch_ms = EPOCHS_MS.start + (node_and_epoch & ((1 << EPOCH_BITS) - 1));
        let fields = (node_and_epoch >> EPOCH_BITS) << FIELDS_BITS | magnitude & FIELDS_MASK;
        let layout = Layout::unpack(epoch_ms, fields)?;
        let shard = match magnitude >> FIELDS_BITS & ((1 << SHARD_BITS) - 1) {
            0 => None,
            stored => Some(layout.check_shard(stored - 1).ok()? as i32),
        };
        Some(Self { layout, shard }).filter(|mark| mark.bounds() == (min_value, max_value))
    }
}
