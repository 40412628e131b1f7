//! How the pool's sequences hold ceilings and layouts. Users' databases hold these numbers, so
//! every form here must stay readable.
//!
//! Tools treat every sequence as a counter: they restart it, copy it, or add a margin to it. So a
//! ceiling is stored as a time, which means the same in any layout, with low bits that absorb a
//! margin. A layout is stored with a checksum, so that a changed one is not taken for another.

use super::Layout;

/// A margin of a million moves a stored time by less than a millisecond.
const MARGIN_BITS: u32 = 20;
/// Times from here on, in the year 2223, are not scaled. That leaves the negative numbers nearest
/// to zero, which a reset may write, with no meaning.
const SCALED_UNTIL_MS: i64 = 8_000_000_000_000;
/// Every plain time is below this.
const LOWEST_SCALED: i64 = 1 << 54;
const CHECKSUM_SHIFT: u32 = 40;

/// What a sequence's value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// The value itself.
    Plain,
    /// An ID of this layout. A value far below zero is the time of that ID. Any other is the ID
    /// itself, as 0.2.0 or `setval` wrote it.
    Pooled(Layout),
    /// A time in Unix milliseconds, scaled or else plain, as 0.2.0 wrote it.
    Time,
}

impl Encoding {
    pub fn decode(self, stored: i64) -> i64 {
        match self {
            Self::Plain => stored,
            Self::Pooled(layout) => match pooled_time_ms(stored) {
                Some(unix_ms) => layout.last_id_at(unix_ms),
                None => stored,
            },
            Self::Time if stored >= LOWEST_SCALED => stored >> MARGIN_BITS,
            Self::Time => stored,
        }
    }

    /// What decodes to `value`, or to the last ID of its time unit.
    pub fn encode(self, value: i64) -> i64 {
        match self {
            Self::Plain => value,
            Self::Pooled(layout) => {
                let unix_ms = layout.ceiling_ms(value);
                let is_an_id = (1..=layout.max_id()).contains(&value);
                if is_an_id && (0..SCALED_UNTIL_MS).contains(&unix_ms) {
                    i64::MIN + (unix_ms << MARGIN_BITS)
                } else {
                    value
                }
            }
            Self::Time if (LOWEST_SCALED >> MARGIN_BITS..SCALED_UNTIL_MS).contains(&value) => {
                value << MARGIN_BITS
            }
            Self::Time => value,
        }
    }
}

/// The time in a place's ceiling, whichever layout it belongs to. `None` if it holds an ID.
pub fn pooled_time_ms(stored: i64) -> Option<i64> {
    if stored < i64::MIN + (SCALED_UNTIL_MS << MARGIN_BITS) {
        Some((stored - i64::MIN) >> MARGIN_BITS)
    } else {
        None
    }
}

/// The two numbers that say which layout a place belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub epoch_ms: i64,
    pub fields: i64,
}

impl Label {
    pub fn of(layout: &Layout) -> Self {
        // Both factors are odd, so a change to either number reaches the high bits of the sum.
        let mixed = (layout.epoch_ms() as u64)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .wrapping_add((layout.packed_fields() as u64).wrapping_mul(0xc2b2_ae3d_27d4_eb4f));
        // It has 22 bits and is never zero, which leaves room for a margin below the sign bit.
        let checksum = (mixed >> 42 | 1) as i64;
        Self {
            epoch_ms: layout.epoch_ms(),
            fields: checksum << CHECKSUM_SHIFT | layout.packed_fields(),
        }
    }

    /// `None` for a place that is free, or whose numbers someone has changed.
    pub fn layout(self) -> Option<Layout> {
        let layout = Layout::unpack(self.epoch_ms, self.fields & ((1 << CHECKSUM_SHIFT) - 1))?;
        // 0.2.0 wrote no checksum. Two equal numbers are a margin on a place that was free.
        let is_of_0_2_0 = self.fields == layout.packed_fields() && self.fields != self.epoch_ms;
        if is_of_0_2_0 || self == Self::of(&layout) {
            Some(layout)
        } else {
            None
        }
    }
}
