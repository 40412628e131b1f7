//! Where the fields of a snowflake lie, and the arithmetic on them.

use crate::error::{Code, Error, Result, within};
use crate::time::iso;

/// Time is counted in *units* since the epoch. A *tick* is an ID without its shard and its node: the
/// unit, with the counter below it. For one shard and one node, IDs sort as their ticks do.
///
/// Every layout comes from [`Layout::parse`] or a preset, so its last time fits a `timestamptz`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub(super) epoch_ms: i64,
    pub(super) unit_ms: u16,
    pub(super) time_bits: u8,
    pub(super) shard_bits: u8,
    pub(super) sequence_bits: u8,
    /// Whether the shard lies below the counter.
    pub(super) shard_is_lowest: bool,
    pub(super) node_bits: u8,
    /// The node lies below, between or above the shard and the counter. 0 if it has no bits.
    pub(super) node_shift: u8,
}

impl Layout {
    pub const DEFAULT: Self = Self::of(1_735_689_600_000, 41, 13, 10);
    /// Its time and its shard lie where the default layout has them.
    pub const ROUTED: Self = Self {
        sequence_bits: 5,
        node_bits: 5,
        node_shift: 5,
        ..Self::DEFAULT
    };

    /// A layout in milliseconds, with the shard above the counter.
    pub(super) const fn of(
        epoch_ms: i64,
        time_bits: u8,
        shard_bits: u8,
        sequence_bits: u8,
    ) -> Self {
        Self {
            epoch_ms,
            unit_ms: 1,
            time_bits,
            shard_bits,
            sequence_bits,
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

    /// The widths of the time, the shard and the counter.
    pub fn bits(&self) -> [u8; 3] {
        [self.time_bits, self.shard_bits, self.sequence_bits]
    }

    #[inline]
    pub(super) fn low_bits(&self) -> u8 {
        self.shard_bits + self.node_bits + self.sequence_bits
    }

    /// The bit offsets of the shard and the counter.
    #[inline(always)]
    pub(super) fn shifts(&self) -> (u8, u8) {
        let around_node = |shift: u8| {
            if shift >= self.node_shift {
                shift + self.node_bits
            } else {
                shift
            }
        };
        if self.shard_is_lowest {
            (around_node(0), around_node(self.shard_bits))
        } else {
            (around_node(self.sequence_bits), around_node(0))
        }
    }

    #[inline]
    pub fn has_node(&self) -> bool {
        self.node_bits > 0
    }

    /// The same layout if it is like most: in milliseconds, with no node, and with the counter
    /// lowest. The compiler sees those as constants in the result.
    #[inline]
    pub fn as_plain(&self) -> Option<Self> {
        if self.has_node() || self.unit_ms != 1 || self.shard_is_lowest {
            return None;
        }
        Some(Self::of(
            self.epoch_ms,
            self.time_bits,
            self.shard_bits,
            self.sequence_bits,
        ))
    }

    #[inline]
    pub fn max_node(&self) -> i64 {
        (1 << self.node_bits) - 1
    }

    /// The highest number that a database may have to issue for itself. It goes into the node if
    /// there is one, and else into the shard.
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
    pub(super) fn max_sequence(&self) -> u64 {
        (1 << self.sequence_bits) - 1
    }

    /// No ID is negative, so a 64-bit layout ends where the sign bit would be set.
    #[inline]
    pub fn max_id(&self) -> i64 {
        i64::MAX >> 63_u8.saturating_sub(self.time_bits + self.low_bits())
    }

    #[inline]
    pub(super) fn max_unit(&self) -> u64 {
        self.max_id() as u64 >> self.low_bits()
    }

    /// The first time that the layout cannot hold.
    pub fn ends_at_ms(&self) -> i64 {
        self.start_ms(self.max_unit() + 1)
    }

    pub fn ids_per_second(&self) -> i64 {
        (1000 << self.sequence_bits) / self.unit_ms()
    }

    pub fn is_javascript_safe(&self) -> bool {
        self.max_id() < 1 << 53
    }

    #[inline]
    pub(super) fn start_ms(&self, unit: u64) -> i64 {
        self.epoch_ms + unit as i64 * self.unit_ms()
    }

    /// The unit that holds a time, even past the layout's end. `None` before the epoch.
    #[inline]
    pub(super) fn unit_at(&self, unix_ms: i64) -> Option<u64> {
        let elapsed_ms = u64::try_from(unix_ms.saturating_sub(self.epoch_ms)).ok()?;
        // Tested with `<` so that the compiler keeps the common case free of a division.
        Some(if self.unit_ms < 2 {
            elapsed_ms
        } else {
            elapsed_ms / u64::from(self.unit_ms)
        })
    }

    /// The first unit whose IDs are all above `value`, or the one past the end.
    pub(super) fn unit_above(&self, value: i64) -> u64 {
        if value < 0 {
            0
        } else {
            (value as u64 >> self.low_bits()).min(self.max_unit()) + 1
        }
    }

    /// The highest ID of a unit, or of the layout if the unit is past its end.
    pub(super) fn last_id_of(&self, unit: u64) -> i64 {
        ((unit.min(self.max_unit()) << self.low_bits()) | ((1 << self.low_bits()) - 1)) as i64
    }

    /// Puts a checked shard into a tick.
    #[inline(always)]
    pub fn id(&self, tick: u64, shard: i64) -> i64 {
        let (shard_shift, sequence_shift) = self.shifts();
        let time = (tick >> self.sequence_bits) << self.low_bits();
        (time | (tick & self.max_sequence()) << sequence_shift) as i64 | shard << shard_shift
    }

    /// The same with a checked node.
    #[inline(always)]
    pub fn id_on_node(&self, tick: u64, shard: i64, node: i64) -> i64 {
        self.id(tick, shard) | node << self.node_shift
    }

    /// For a database's number, which is its own and no argument.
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
        if self.has_node() {
            Ok(())
        } else {
            Err(self.no_node())
        }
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
        if id as u64 <= self.max_id() as u64 {
            Ok(id as u64)
        } else {
            Err(self.not_an_id(id))
        }
    }

    #[cold]
    fn not_an_id(&self, id: i64) -> Error {
        if id < 0 {
            return Code::INVALID_ARGUMENT.error(format!("snowflake must be 0 or more, not {id}"));
        }
        Code::OUT_OF_RANGE
            .error(format!(
                "snowflake {id} is above the layout's highest ID, {}",
                self.max_id()
            ))
            .hint("Pass the layout that the ID was made with.")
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
        Ok((self.check_id(id)? >> self.shifts().1 & self.max_sequence()) as i32)
    }

    #[inline]
    pub fn time_ms_of(&self, id: i64) -> Result<i64> {
        Ok(self.start_ms(self.check_id(id)? >> self.low_bits()))
    }

    /// The time of any value that a sequence may hold, clamped to the layout's ends.
    pub fn ceiling_ms(&self, value: i64) -> i64 {
        self.start_ms(self.unit_above(value).saturating_sub(1))
    }

    pub fn make(&self, unix_ms: i64, shard: i64, sequence: i64) -> Result<i64> {
        let shard = self.check_shard(shard)?;
        let sequence = within("sequence", sequence, 0, self.max_sequence() as i64)?;
        match self.unit_at(unix_ms) {
            Some(unit) if unit <= self.max_unit() => {
                Ok(self.id(unit << self.sequence_bits | sequence as u64, shard))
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

    /// The highest ID that is dated no later than a time; 0 before the epoch.
    pub fn last_id_at(&self, unix_ms: i64) -> i64 {
        match self.unit_at(unix_ms) {
            Some(unit) => self.last_id_of(unit),
            None => 0,
        }
    }

    /// The lowest ID that is dated no earlier than a time in microseconds, if any is.
    pub fn first_id_from(&self, unix_us: i64) -> Option<i64> {
        let last_earlier_ms = unix_us.saturating_sub(1).div_euclid(1000);
        match self.unit_at(last_earlier_ms) {
            None => Some(0),
            Some(unit) if unit >= self.max_unit() => None,
            Some(unit) => Some(self.last_id_of(unit) + 1),
        }
    }

    /// The highest ID that is dated no later than a time in microseconds, if any is.
    pub fn last_id_until(&self, unix_us: i64) -> Option<i64> {
        let unit = self.unit_at(unix_us.div_euclid(1000))?;
        Some(self.last_id_of(unit))
    }

    /// The lowest ID of the unit that holds a time, clamped to the layout's ends.
    pub fn min_id(&self, unix_ms: i64) -> i64 {
        match self.unit_at(unix_ms) {
            None => 0,
            Some(unit) if unit > self.max_unit() => self.max_id(),
            Some(unit) => (unit << self.low_bits()) as i64,
        }
    }
}
