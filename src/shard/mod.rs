//! Decides which shard a call issues for. No other module does.

mod fields;
pub mod own_number;
pub mod set_shard;

pub use fields::Fields;
use idgen_core::cluster::Node;
use idgen_core::error::{Code, Error, Result};
use idgen_core::snowflake::Layout;
pub use own_number::OwnNumber;

use crate::coordinator::CoordinatorClient;
use crate::extension;
use crate::pg::call::{Call, export};
use crate::{lease, settings};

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
    fn by_precedence(argument: Option<i64>, own: Option<i32>, database: Option<i32>) -> Self {
        if let Some(shard) = argument {
            return Self::Given(shard);
        }
        match (own, database) {
            (Some(own), database) if Some(own) != database => Self::Registered(own),
            (_, Some(database)) => Self::Given(database.into()),
            _ if settings::lease() => Self::Picked,
            _ => Self::Unset,
        }
    }

    /// Returns the shard for a call in a layout.
    #[inline(always)]
    pub fn of(
        argument: Option<i64>,
        registered: Option<i32>,
        layout: &Layout,
        database: Option<i32>,
    ) -> Self {
        if layout.has_node() {
            Self::by_precedence(None, None, database)
        } else if layout.max_number() == 0 && !settings::lease() {
            Self::by_precedence(argument, registered, Some(0))
        } else {
            Self::by_precedence(argument, registered, database)
        }
    }

    /// Returns the shard that `snowflake_next()` issues for. This waits for no change of it.
    pub fn of_database() -> Result<Self> {
        let number = own_number::find_again_if_unset(false)?.number;
        Ok(Self::by_precedence(None, None, number))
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
        let is_held = |shard: &i32| lease::held::left_ms(&client, *shard).is_some();
        let picked = client.link.mailbox.lease_demand.picked();
        Ok(picked.filter(is_held).map(i64::from))
    }
}

export!(current_shard_id);

fn current_shard_id(_: &Call) -> Result<Option<i32>> {
    settings::fail_if_a_setting_was_rejected()?;
    Ok(Shard::of_database()?.number()?.map(|shard| shard as i32))
}

/// Returns whether other nodes of a Citus cluster would issue the same IDs for this call.
#[inline(always)]
pub fn is_unsafe_on_citus(own: &OwnNumber, argument: Option<i64>, layout: &Layout) -> bool {
    own.shares_statements && argument.is_some() && !layout.has_node()
        || layout.max_number() == 0 && own.node.is_some_and(Node::is_worker)
}

pub fn unsafe_on_citus_error(layout: &Layout) -> Error {
    let (message, hint) = match layout.max_number() {
        0 => (
            "a layout with no shard bits cannot be used on a Citus worker",
            "Use a layout that has room for the shard.",
        ),
        _ => (
            "cannot pass a shard on a Citus cluster, unless the layout has a node",
            "Leave the shard out, or call snowflake_next_for(shard_id).",
        ),
    };
    Code::NOT_SET_UP
        .error(message)
        .detail("Every node would issue the same IDs.")
        .hint(hint)
}

pub fn unset_error() -> Error {
    let hint = format!(
        "Run SELECT {}.idgen_set_shard(N), with a number from 0 to 8191 that no other database uses.",
        extension::quoted_schema_name()
    );
    let message = "idgen.shard_id is not set";
    Code::NOT_SET_UP.error(message).hint(hint)
}
