//! The shard and the node, which together with a tick make an ID.

use idgen_core::error::Result;
use idgen_core::snowflake::Layout;

#[derive(Clone, Copy)]
pub struct Fields {
    pub shard: i64,
    pub node: i64,
}

impl Fields {
    /// Chooses the fields for a call. `number` comes from the call's [`Shard`](super::Shard).
    ///
    /// A layout with no shard bits accepts any database's number, and leaves it out of the ID.
    /// Under leases the database must still hold that number, so that a clone cannot issue.
    #[inline]
    pub fn of(
        layout: &Layout,
        argument: Option<i64>,
        registered: Option<i32>,
        number: i64,
    ) -> Self {
        let shard = match (argument, registered) {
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

    /// Fails if the node or the shard does not fit the layout, and says which.
    pub fn check(self, layout: &Layout) -> Result<()> {
        layout.check_node(self.node)?;
        layout.check_shard(self.shard)?;
        Ok(())
    }
}
