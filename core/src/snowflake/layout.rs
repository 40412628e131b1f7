//! The positions of a snowflake's fields, and the arithmetic to build an ID or take it apart.

use crate::error::{Code, Error, Result, within};
use crate::time::iso;

/// How a snowflake's bits are divided.
///
/// Time is counted in *units* since the epoch. A *tick* is an ID without its shard and its node:
/// the unit, with the count below it. For one shard and one node, IDs sort as their ticks do.
///
/// Every layout comes from [`Layout::parse`] or a preset, so its last time fits a `timestamptz`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub(super) epoch_ms: i64,
    pub(super) unit_ms: u16,
    pub(super) time_bits: u8,
    pub(super) shard_bits: u8,
    pub(super) count_bits: u8,
    /// Whether the shard lies below the count.
    pub(super) shard_is_lowest: bool,
    pub(super) node_bits: u8,
    /// The node's bit offset: below, between or above the shard and the count. 0 without a node.
    pub(super) node_shift: u8,
}

impl Layout {
    pub const DEFAULT: Self = Self::plain(1_735_689_600_000, [41, 13, 10]);
    /// The preset `routed`. It has a node, and keeps the default layout's time and shard bits.
    pub const ROUTED: Self = Self {
        count_bits: 5,
        node_bits: 5,
        node_shift: 5,
        ..Self::DEFAULT
    };
    /// The lowest value that is read as a time when no layout is named. Every `serial` value and
    /// every `js53` ID is below it, and no default ID is, since its time passed in January 2025.
    pub const LOWEST_UNNAMED_ID: i64 = 1 << 53;
    /// Unix milliseconds, above 20 bits that absorb a margin. A ceiling for any layout fits it.
    pub const UNIX_TIME: Self = Self::plain(0, [43, 0, 20]);

    /// Returns a layout with a unit of 1 ms, no node, and the shard above the count.
    pub(super) const fn plain(epoch_ms: i64, [time_bits, shard_bits, count_bits]: [u8; 3]) -> Self {
        Self {
            epoch_ms,
            unit_ms: 1,
            time_bits,
            shard_bits,
            count_bits,
            shard_is_lowest: false,
            node_bits: 0,
            node_shift: 0,
        }
    }

    pub fn epoch_ms(&self) -> i64 {
        self.epoch_ms
    }

    #[inline]
    pub fn unit_ms(&self) -> i64 {
        self.unit_ms.into()
    }

    /// Returns the widths in bits of the time, the shard and the count.
    #[inline]
    pub fn bits(&self) -> [u8; 3] {
        [self.time_bits, self.shard_bits, self.count_bits]
    }

    #[inline]
    pub(super) fn low_bits(&self) -> u8 {
        self.shard_bits + self.node_bits + self.count_bits
    }

    /// Returns the bit offsets of the shard and the count.
    #[inline(always)]
    pub(super) const fn shifts(&self) -> (u8, u8) {
        let (mut shard, mut count) = if self.shard_is_lowest {
            (0, self.shard_bits)
        } else {
            (self.count_bits, 0)
        };
        if shard >= self.node_shift {
            shard += self.node_bits;
        }
        if count >= self.node_shift {
            count += self.node_bits;
        }
        (shard, count)
    }

    #[inline]
    pub fn has_node(&self) -> bool {
        self.node_bits > 0
    }

    /// Returns a copy of the layout if it has the usual form: a unit of 1 ms, no node, and the
    /// count lowest. Those fields are constants in the copy, which lets the compiler simplify its
    /// uses.
    #[inline]
    pub fn as_plain(&self) -> Option<Self> {
        let is_plain = !self.has_node() && self.unit_ms == 1 && !self.shard_is_lowest;
        is_plain.then_some(Self::plain(self.epoch_ms, self.bits()))
    }

    #[inline]
    pub fn max_node(&self) -> i64 {
        (1 << self.node_bits) - 1
    }

    /// Returns the highest database number that fits the layout. That number goes into the node if
    /// the layout has one, and otherwise into the shard.
    #[inline]
    pub fn max_number(&self) -> i64 {
        if self.has_node() {
            self.max_node()
        } else {
            self.max_shard()
        }
    }

    #[inline]
    pub fn max_shard(&self) -> i64 {
        (1 << self.shard_bits) - 1
    }

    #[inline]
    pub(super) fn max_count(&self) -> u64 {
        (1 << self.count_bits) - 1
    }

    /// Returns the highest ID. IDs are never negative, so a 64-bit layout ends at `i64::MAX`.
    #[inline]
    pub fn max_id(&self) -> i64 {
        i64::MAX >> 63_u8.saturating_sub(self.time_bits + self.low_bits())
    }

    #[inline]
    pub(super) fn max_unit(&self) -> u64 {
        self.max_id() as u64 >> self.low_bits()
    }

    /// Returns the first time that is too late for the layout.
    pub fn ends_at_ms(&self) -> i64 {
        self.start_ms(self.max_unit() + 1)
    }

    pub fn ids_per_second(&self) -> i64 {
        (1000 << self.count_bits) / self.unit_ms()
    }

    pub fn is_javascript_safe(&self) -> bool {
        self.max_id() < 1 << 53
    }

    #[inline]
    pub(super) fn start_ms(&self, unit: u64) -> i64 {
        self.epoch_ms + unit as i64 * self.unit_ms()
    }

    /// Returns the unit that contains a time, even past the layout's end. `None` before the epoch.
    #[inline]
    pub(super) fn unit_at(&self, unix_ms: i64) -> Option<u64> {
        let elapsed_ms = u64::try_from(unix_ms.saturating_sub(self.epoch_ms)).ok()?;
        // Testing with `<` makes the compiler keep the common case free of a division.
        Some(if self.unit_ms < 2 {
            elapsed_ms
        } else {
            elapsed_ms / u64::from(self.unit_ms)
        })
    }

    /// Returns the start of the time unit that holds a time, or `None` before the epoch.
    pub fn unit_start_ms(&self, unix_ms: i64) -> Option<i64> {
        Some(self.start_ms(self.unit_at(unix_ms)?))
    }

    /// Returns the first unit whose IDs are all above `value`, or `max_unit() + 1` if there is
    /// none.
    pub(super) fn unit_above(&self, value: i64) -> u64 {
        u64::try_from(value).map_or(0, |it| (it >> self.low_bits()).min(self.max_unit()) + 1)
    }

    /// Returns the highest ID of a unit, or the layout's highest ID if the unit is past its end.
    pub(super) fn last_id_of(&self, unit: u64) -> i64 {
        ((unit.min(self.max_unit()) << self.low_bits()) | ((1 << self.low_bits()) - 1)) as i64
    }

    /// Builds an ID from a tick and a shard. The caller must have checked that the shard fits.
    #[inline(always)]
    pub fn id(&self, tick: u64, shard: i64) -> i64 {
        let (shard_shift, count_shift) = self.shifts();
        let time = (tick >> self.count_bits) << self.low_bits();
        (time | (tick & self.max_count()) << count_shift) as i64 | shard << shard_shift
    }

    /// Returns a shard and a node that have been checked, as an ID whose tick is zero.
    #[inline(always)]
    pub fn origin(&self, shard: i64, node: i64) -> i64 {
        self.id(0, shard) | node << self.node_shift
    }

    /// Fails if the database's number does not fit the node field. The number comes from the
    /// configuration, so the error is not reported as an invalid argument.
    pub fn check_node(&self, node: i64) -> Result<i64> {
        if node <= self.max_node() {
            return Ok(node);
        }
        Err(Code::NOT_SET_UP
            .error(format!(
                "this database's number, {node}, does not fit the layout's node, whose highest is {}",
                self.max_node()
            ))
            .hint("Give the database a lower number, or use a layout with more node bits."))
    }

    #[inline]
    pub fn check_has_node(&self) -> Result<()> {
        self.has_node().then_some(()).ok_or_else(|| self.no_node())
    }

    #[cold]
    fn no_node(&self) -> Error {
        Code::INVALID_ARGUMENT
            .error(format!("layout \"{}\" has no node bits", self.name()))
            .hint("Use routed, or another layout that has the field node.")
    }

    #[inline]
    pub fn check_shard(&self, shard: i64) -> Result<i64> {
        within("shard_id", shard, 0, self.max_shard())
    }

    #[inline]
    pub fn check_id(&self, id: i64) -> Result<u64> {
        let is_an_id = id as u64 <= self.max_id() as u64;
        is_an_id
            .then_some(id as u64)
            .ok_or_else(|| self.not_an_id(id))
    }

    #[cold]
    fn not_an_id(&self, id: i64) -> Error {
        if id < 0 {
            return Code::INVALID_ARGUMENT.error(format!("snowflake must be 0 or more, not {id}"));
        }
        let highest = self.max_id();
        let message = format!("snowflake {id} is above the layout's highest ID, {highest}");
        let hint = "Pass the layout that the ID was made with.";
        Code::OUT_OF_RANGE.error(message).hint(hint)
    }

    #[inline]
    pub fn shard_of(&self, id: i64) -> Result<i32> {
        Ok((self.check_id(id)? >> self.shifts().0 & self.max_shard() as u64) as i32)
    }

    #[inline]
    pub fn node_of(&self, id: i64) -> Result<i32> {
        self.check_has_node()?;
        Ok((self.check_id(id)? >> self.node_shift & self.max_node() as u64) as i32)
    }

    #[inline]
    pub fn sequence_of(&self, id: i64) -> Result<i32> {
        Ok((self.check_id(id)? >> self.shifts().1 & self.max_count()) as i32)
    }

    #[inline]
    pub fn time_ms_of(&self, id: i64) -> Result<i64> {
        Ok(self.start_ms(self.check_id(id)? >> self.low_bits()))
    }

    /// Returns the time of a sequence's value, which need not be a valid ID. It is clamped to the
    /// layout's first and last units.
    pub fn ceiling_ms(&self, value: i64) -> i64 {
        self.start_ms(self.unit_above(value).saturating_sub(1))
    }

    pub fn make(&self, unix_ms: i64, shard: i64, count: i64) -> Result<i64> {
        let shard = self.check_shard(shard)?;
        let count = within("sequence", count, 0, self.max_count() as i64)?;
        match self.unit_at(unix_ms) {
            Some(unit) if unit <= self.max_unit() => {
                Ok(self.id(unit << self.count_bits | count as u64, shard))
            }
            Some(_) => Err(self.time_outside(unix_ms)),
            None => Err(self.time_outside(unix_ms).hint(
                "For older times, pass a layout with an earlier epoch, such as twitter. \
                 \"Backfilling from created_at\" in docs/migrating.md has a recipe.",
            )),
        }
    }

    fn time_outside(&self, unix_ms: i64) -> Error {
        Code::TIME_OUT_OF_RANGE.error(format!(
            "time {} is outside the layout, which runs from {} until {}",
            iso(unix_ms),
            iso(self.epoch_ms),
            iso(self.ends_at_ms())
        ))
    }

    /// Returns the highest ID that is dated no later than `unix_ms`, or 0 before the epoch.
    pub fn last_id_at(&self, unix_ms: i64) -> i64 {
        self.unit_at(unix_ms)
            .map_or(0, |unit| self.last_id_of(unit))
    }

    /// Returns the lowest ID that is dated no earlier than `unix_us`, or `None` if there is none.
    pub fn first_id_from(&self, unix_us: i64) -> Option<i64> {
        let last_earlier_ms = unix_us.saturating_sub(1).div_euclid(1000);
        match self.unit_at(last_earlier_ms) {
            None => Some(0),
            Some(unit) if unit >= self.max_unit() => None,
            Some(unit) => Some(self.last_id_of(unit) + 1),
        }
    }

    /// Returns the highest ID that is dated no later than `unix_us`, or `None` before the epoch.
    pub fn last_id_until(&self, unix_us: i64) -> Option<i64> {
        Some(self.last_id_of(self.unit_at(unix_us.div_euclid(1000))?))
    }

    /// Returns the lowest ID of the unit that contains a time, clamped to the layout's range of
    /// IDs.
    pub fn min_id(&self, unix_ms: i64) -> i64 {
        match self.unit_at(unix_ms) {
            None => 0,
            Some(unit) if unit > self.max_unit() => self.max_id(),
            Some(unit) => (unit << self.low_bits()) as i64,
        }
    }
}

/// Returns the time in a snowflake whose layout was not named, or `None` if it is too small for one.
#[inline(always)]
pub fn time_ms_of_unnamed(id: i64) -> Result<Option<i64>> {
    let unix_ms = Layout::DEFAULT.time_ms_of(id)?;
    Ok((id >= Layout::LOWEST_UNNAMED_ID).then_some(unix_ms))
}
