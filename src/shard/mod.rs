//! Decides which shard a call issues for. No other module does.

mod fields;
mod functions;
mod own_number;
mod set_shard;

pub use fields::Fields;
use idgen_core::cluster::Node;
use idgen_core::error::{Code, Error, Result};
use idgen_core::snowflake::Layout;

use crate::coordinator::CoordinatorClient;
use crate::extension;
use crate::pg::local::Once;
use crate::pg::{database_default, report};
use crate::{citus, lease, settings};

/// The number that keeps a call's IDs apart from other databases', and who chose it. A lease is
/// taken on this number. In a layout with a node field it is always the database's own number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shard {
    /// An administrator chose it, by a setting or by granting the overload that takes a shard.
    Given(i64),
    /// The owner of a named generator chose it.
    Registered(i32),
    /// The coordinator chooses it, and may not have done so yet.
    Picked,
    Unset,
}

impl Shard {
    /// Takes the call's argument, or else the generator's own number, or else the database's.
    #[inline(always)]
    fn by_precedence(
        argument: Option<i64>,
        registered: Option<i32>,
        database: Option<i32>,
    ) -> Self {
        if let Some(shard) = argument {
            return Self::Given(shard);
        }
        match (registered, database) {
            (Some(own), database) if Some(own) != database => Self::Registered(own),
            (_, Some(database)) => Self::Given(database.into()),
            _ if settings::lease() => Self::Picked,
            _ => Self::Unset,
        }
    }

    /// Returns the shard from cached state alone, for the hot path. The result is also `Unset` if
    /// [`Self::choose`] has not looked the number up yet.
    #[inline(always)]
    pub fn known(argument: Option<i64>, registered: Option<i32>, layout: &Layout) -> Self {
        let (argument, registered) = if layout.has_node() {
            (None, None)
        } else {
            (argument, registered)
        };
        if settings::lease() {
            Self::by_precedence(argument, registered, settings::shard_id())
        } else if layout.max_number() == 0 {
            Self::by_precedence(argument, registered, Some(0))
        } else {
            Self::by_precedence(argument, registered, own_number::known())
        }
    }

    pub fn choose(argument: Option<i64>, registered: Option<i32>, layout: &Layout) -> Result<Self> {
        // Checking here is enough: the hot path issues only from a block that this path has
        // reserved.
        if layout.max_number() == 0 && citus::node()?.is_some_and(Node::is_worker) {
            return Err(Code::NOT_SET_UP
                .error("a layout with no shard bits cannot be used on a Citus worker")
                .detail("Every node would issue the same IDs.")
                .hint("Use a layout that has room for the shard."));
        }
        if argument.is_some() && !layout.has_node() {
            warn_if_nodes_can_share_a_shard()?;
        }
        let find = || -> Result<Self> {
            match Self::known(argument, registered, layout) {
                Self::Unset => Ok(Self::by_precedence(None, None, own_number::find()?)),
                shard => Ok(shard),
            }
        };
        let shard = find()?;
        if shard != Self::Unset {
            return Ok(shard);
        }
        // The database may have been given a number since this connection began. The other
        // settings come with it, since the number may be meant for use under a lease.
        database_default::apply_defaults_if_set("idgen.shard_id")?;
        find()
    }

    /// Returns the shard that `snowflake_next()` issues for.
    pub fn of_database() -> Result<Self> {
        Self::choose(None, None, &Layout::DEFAULT)
    }

    /// Returns the number, or `None` if it is unset or left for the coordinator to pick.
    #[inline]
    pub fn fixed_number(self) -> Option<i64> {
        match self {
            Self::Given(shard) => Some(shard),
            Self::Registered(shard) => Some(shard.into()),
            Self::Picked | Self::Unset => None,
        }
    }

    /// Returns the fixed number, or the one that the coordinator picked while its lease lasts.
    pub fn number(self) -> Result<Option<i64>> {
        if self != Self::Picked {
            return Ok(self.fixed_number());
        }
        let Some(client) = CoordinatorClient::current()? else {
            return Ok(None);
        };
        match client.link.mailbox.lease_demand.picked() {
            Some(shard) if lease::held::left_ms(&client, shard).is_some() => Ok(Some(shard.into())),
            _ => Ok(None),
        }
    }
}

/// Warns, once a connection, if other Citus nodes could issue the same IDs for a shard argument.
fn warn_if_nodes_can_share_a_shard() -> Result<()> {
    static WARNED: Once = Once::new();
    if !settings::lease() && citus::node()?.is_some_and(Node::is_one_of_several) {
        WARNED.run(|| {
            report::warn(
                Code::WARNING
                    .error(
                        "other nodes of this Citus cluster can issue the same IDs for this shard",
                    )
                    .hint("Call snowflake_next_for(shard_id), which is safe on every node."),
            );
        });
    }
    Ok(())
}

pub fn unset_error() -> Error {
    let hint = format!(
        "Run SELECT {}.idgen_set_shard(N), with a number from 0 to 8191 that no other database uses.",
        extension::quoted_schema_name()
    );
    Code::NOT_SET_UP
        .error("idgen.shard_id is not set")
        .hint(hint)
}
