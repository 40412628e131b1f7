//! Cursors, which keep any two calls on a server from getting the same ID.
//!
//! An ID consists of a *tick* (its time and its count) and an *origin* (its shard and its node). A
//! cursor holds the next tick for one origin. It belongs to the server, so every function,
//! generator and database that can write those bits takes its ticks from the same word.
//!
//! Which word that is depends on the bits alone. Those of the presets have fixed places in one
//! array. Other layouts can be any number, so their cursors come in blocks that can be evicted.

use super::Layout;
use super::spec::PRESETS;
use crate::atomic::{AtomicI64, AtomicU64, Ordering::*};

/// Where a layout has its time and its count. Layouts that agree in this write the same IDs for the
/// same ticks, even if they differ in the width of the time, or in how they divide the origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TickFormat {
    epoch_ms: i64,
    unit_ms: u16,
    count_bits: u8,
    count_shift: u8,
    origin_bits: u8,
}

impl TickFormat {
    #[inline(always)]
    pub const fn of(layout: &Layout) -> Self {
        Self {
            epoch_ms: layout.epoch_ms,
            unit_ms: layout.unit_ms,
            count_bits: layout.count_bits,
            count_shift: match layout.count_bits {
                0 => 0,
                _ => layout.shifts().1,
            },
            origin_bits: layout.shard_bits + layout.node_bits,
        }
    }

    pub(super) const fn equals(self, other: Self) -> bool {
        self.epoch_ms == other.epoch_ms
            && self.unit_ms == other.unit_ms
            && self.count_bits == other.count_bits
            && self.count_shift == other.count_shift
            && self.origin_bits == other.origin_bits
    }

    /// Returns the number of fixed places that a preset of this format takes. A narrow origin gets
    /// more than it needs, so that its cursors can lie in different cache lines.
    const fn places(self) -> usize {
        let bits = self.origin_bits;
        1 << if bits < 10 { 10 } else { bits }
    }

    /// Returns the time of the last tick that a cursor with this value has issued or skipped.
    fn position_ms(self, next: u64) -> Option<i64> {
        let unit = next.checked_sub(1)? >> self.count_bits;
        Some(self.epoch_ms + unit as i64 * i64::from(self.unit_ms))
    }

    /// Returns the first tick that is dated after a time.
    fn first_tick_after(self, unix_ms: i64) -> u64 {
        match u64::try_from(unix_ms - self.epoch_ms) {
            Ok(elapsed_ms) => {
                let unit = elapsed_ms / u64::from(self.unit_ms) + 1;
                unit.min(1 << (63 - self.count_bits)) << self.count_bits
            }
            Err(_) => 0,
        }
    }
}

/// The lowest tick that has not been issued for one origin.
#[derive(Default)]
pub struct Cursor(pub(super) AtomicU64);

impl Cursor {
    /// Returns the earliest time that the next tick can have.
    #[inline]
    pub fn next_ms(&self, layout: &Layout) -> i64 {
        layout.start_ms(self.0.load(Acquire) >> layout.count_bits)
    }
}

/// The length of the array that has the presets' cursors.
pub const PRESET_CURSORS: usize = first_place(PRESETS.len());

/// Returns where the cursors of a preset start.
const fn first_place(preset: usize) -> usize {
    let (mut start, mut earlier) = (0, 0);
    while earlier < preset {
        start += TickFormat::of(&PRESETS[earlier].1).places();
        earlier += 1;
    }
    start
}

/// Finds the cursors of one layout.
#[derive(Clone, Copy)]
pub struct CursorMap {
    pub format: TickFormat,
    /// Where its cursors start in the presets' array, if it has the format of a preset.
    first_place: Option<usize>,
}

/// Where one cursor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CursorPlace {
    /// An index into the presets' array.
    Preset(usize),
    /// A block, and an index into it.
    Block(BlockKey, usize),
}

impl CursorMap {
    pub const fn of(layout: &Layout) -> Self {
        Self {
            format: TickFormat::of(layout),
            first_place: match layout.preset_index() {
                Some(preset) => Some(first_place(preset)),
                None => None,
            },
        }
    }

    /// Returns the same map, given its own layout again. The compiler then sees whatever is constant
    /// in that layout as constant here.
    #[inline(always)]
    pub fn with_format_of(self, layout: &Layout) -> Self {
        let format = TickFormat::of(layout);
        Self { format, ..self }
    }

    /// Returns the indexes of its cursors in the presets' array, which may be none.
    pub fn preset_places(&self) -> std::ops::Range<usize> {
        self.first_place
            .map_or(0..0, |first| first..first + self.format.places())
    }

    /// Returns the place of the cursor for an origin, which is an ID whose tick is zero.
    #[inline(always)]
    pub fn place(&self, origin: i64) -> CursorPlace {
        let format = self.format;
        let (shift, origin_bits) = (format.count_shift, format.origin_bits);
        let below_count = origin as u64 & ((1 << shift) - 1);
        let number = origin as u64 >> (shift + format.count_bits) << shift | below_count;
        let Some(first_place) = self.first_place else {
            let index = number as usize % CURSORS_IN_A_BLOCK;
            let number = number / CURSORS_IN_A_BLOCK as u64;
            return CursorPlace::Block(BlockKey { format, number }, index);
        };
        // Rotating the bits gives neighbouring shards a cache line each, so that databases do not
        // slow each other down. For `routed` it puts a node's shards side by side instead.
        let places = self.format.places();
        let turn = if origin_bits > 16 { origin_bits - 5 } else { 3 };
        let shifted = (number as usize) << turn;
        CursorPlace::Preset(first_place + ((shifted | shifted >> places.ilog2()) & (places - 1)))
    }
}

const CURSORS_IN_A_BLOCK: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockKey {
    pub format: TickFormat,
    pub number: u64,
}

pub type CursorBlock = [Cursor; CURSORS_IN_A_BLOCK];

/// The latest time that any evicted block has issued. A new block starts after it, and so repeats
/// nothing of an earlier block with its key. Use it under the lock of the table of blocks.
#[derive(Default)]
pub struct EvictedBlocks(AtomicI64);

impl EvictedBlocks {
    pub fn new_block(&self, key: &BlockKey) -> CursorBlock {
        let next = match self.0.load(Acquire) {
            0 => 0,
            through_ms => key.format.first_tick_after(through_ms),
        };
        std::array::from_fn(|_| Cursor(AtomicU64::new(next)))
    }

    /// Records a block that nobody can reach any more, and returns true. Returns false if it is
    /// dated after `latest_ms`, since it would then push all new blocks that far ahead.
    pub fn try_evict(&self, key: &BlockKey, block: &CursorBlock, latest_ms: i64) -> bool {
        let position_ms = position_ms(key.format, block).unwrap_or(0);
        if position_ms <= latest_ms {
            self.0.fetch_max(position_ms, AcqRel);
        }
        position_ms <= latest_ms
    }

    /// Lowers the record to `now_ms`, if it is after `latest_ms`.
    pub fn rewind(&self, latest_ms: i64, now_ms: i64) {
        _ = self
            .0
            .fetch_update(AcqRel, Acquire, |ms| (ms > latest_ms).then_some(now_ms));
    }
}

/// Returns the time of the latest tick that any of these cursors has issued or skipped.
pub fn position_ms(format: TickFormat, cursors: &[Cursor]) -> Option<i64> {
    format.position_ms(cursors.iter().map(|it| it.0.load(Acquire)).max()?)
}

/// Moves the cursors that are dated after `latest_ms` back to `now_ms`.
///
/// Other generators use these cursors too, and have not asked to repeat IDs. `protect_others` must
/// make each of them go on above its own ceiling. We call it after reading a cursor, and move the
/// cursor only if it has not changed since. So those ceilings cover all that it has issued.
pub fn rewind(
    format: TickFormat,
    cursors: &[Cursor],
    (now_ms, latest_ms): (i64, i64),
    protect_others: impl Fn(),
) {
    // A call that was already under way can move a cursor once more.
    const ATTEMPTS: usize = 3;
    let is_ahead = |next: u64| format.position_ms(next) > Some(latest_ms);
    for part in cursors.chunks(4096) {
        for _ in 0..ATTEMPTS {
            let values: Vec<u64> = part.iter().map(|it| it.0.load(Acquire)).collect();
            if !values.iter().copied().any(is_ahead) {
                break;
            }
            protect_others();
            for (cursor, next) in part.iter().zip(values).filter(|(_, next)| is_ahead(*next)) {
                let rewound = format.first_tick_after(now_ms);
                _ = cursor.0.compare_exchange(next, rewound, AcqRel, Acquire);
            }
        }
    }
}
