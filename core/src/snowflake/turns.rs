//! How the layouts `idgen` and `routed` stay apart.
//!
//! They have the time and the shard in the same bits. `idgen` counts in the ten bits below those,
//! where `routed` has its node and its count, so for one shard and millisecond they would meet.
//! Where that can happen they take turns: `idgen` has the even milliseconds, and `routed` the odd
//! ones. This needs no word between servers.
//!
//! A database that has never used logical shards takes no turns, and keeps its full rate. One that
//! has used them has a number that fits a node, so other shards of `routed` keep their full rate
//! too, unless the database issues for such a shard in `idgen`.

use super::{Layout, TickFormat};

/// Which side a layout takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turns {
    None,
    Even,
    Odd,
}

impl Turns {
    /// A database announces this before its first ID in `routed`, and on Citus.
    pub const LOGICAL_SHARDS: u8 = 1;
    /// A database announces this before its first ID in `idgen` for a shard that fits no node.
    const HIGH_SHARDS: u8 = 2;

    pub const fn of(layout: &Layout) -> Self {
        if TickFormat::of(layout).equals(TickFormat::of(&Layout::DEFAULT)) {
            Self::Even
        } else if TickFormat::of(layout).equals(TickFormat::of(&Layout::ROUTED)) {
            Self::Odd
        } else {
            Self::None
        }
    }

    #[inline(always)]
    fn is_high(origin: i64) -> bool {
        origin >> Layout::DEFAULT.count_bits > Layout::ROUTED.max_node()
    }

    /// Returns the bits that a database must have announced to issue for this origin.
    #[inline(always)]
    pub fn must_announce(self, origin: i64) -> u8 {
        match self {
            Self::Odd => Self::LOGICAL_SHARDS,
            Self::Even if Self::is_high(origin) => Self::HIGH_SHARDS,
            _ => 0,
        }
    }

    /// Returns the lowest bit of the milliseconds that this side must keep to, if it must.
    #[inline(always)]
    pub(super) fn parity(self, origin: i64, announced: u8) -> Option<u64> {
        match self {
            Self::Even if announced & Self::LOGICAL_SHARDS != 0 => Some(0),
            Self::Odd if !Self::is_high(origin) || announced & Self::HIGH_SHARDS != 0 => Some(1),
            _ => None,
        }
    }
}
