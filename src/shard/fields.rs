//! The shard and the node, which together with a tick make an ID.

use idgen_core::error::{Code, Result};
use idgen_core::snowflake::Layout;

#[derive(Clone, Copy)]
pub struct Fields {
    pub shard: i64,
    pub node: i64,
}

impl Fields {
    /// Chooses the fields for a call. `own` is the generator's own shard, and `number` comes from
    /// the call's [`Shard`](super::Shard).
    ///
    /// A layout with no shard bits accepts any database's number, and leaves it out of the ID.
    /// Under leases the database must still hold that number, so that a clone cannot issue.
    #[inline]
    pub fn of(layout: &Layout, argument: Option<i64>, own: Option<i32>, number: i64) -> Self {
        let shard = match (argument, own) {
            (Some(shard), _) => shard,
            (None, Some(shard)) => shard.into(),
            (None, None) if layout.max_shard() == 0 => 0,
            (None, None) => number,
        };
        let node = if layout.has_node() { number } else { 0 };
        Self { shard, node }
    }

    #[inline]
    pub fn fit(self, layout: &Layout) -> bool {
        self.shard as u64 <= layout.max_shard() as u64 && self.node <= layout.max_node()
    }

    /// Fails with the cause unless the fields fit. `is_own_number` says that the shard is the
    /// database's number, and not one that the caller passed.
    pub fn check(self, layout: &Layout, is_own_number: bool) -> Result<()> {
        layout.check_node(self.node)?;
        if is_own_number && self.shard > layout.max_shard() {
            return Err(Code::INVALID_ARGUMENT
                .error(format!(
                    "this database's number, {}, does not fit the layout's shard, whose highest is {}",
                    self.shard,
                    layout.max_shard()
                ))
                .hint("Give the database a lower number, or use a layout with more shard bits."));
        }
        layout.check_shard(self.shard).map(drop)
    }
}
