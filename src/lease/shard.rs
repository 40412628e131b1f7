//! Which shard a call issues for. This is the one place that decides it.

use super::own_number;
use crate::coordinator::CoordinatorClient;
use crate::extension_schema::ExtensionSchema;
use crate::ids::cluster::Node;
use crate::ids::error::{Code, Error, Result};
use crate::ids::snowflake::Layout;
use crate::pg::catalog;
use crate::{citus, settings};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shard {
    /// An administrator's choice: by a setting, or by granting the overload that takes a shard.
    Given(i64),
    /// The choice of a named generator's owner.
    Registered(i32),
    /// The coordinator's choice, which may be still to make.
    Picked,
    Unset,
}

impl Shard {
    /// A call's argument comes first, then its generator's own number, then the database's.
    #[inline(always)]
    fn among(argument: Option<i64>, registered: Option<i32>, database: Option<i32>) -> Self {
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

    /// For the hot path. It says `Unset` also where [`Self::choose`] has yet to look.
    #[inline(always)]
    pub fn known(argument: Option<i64>, registered: Option<i32>, layout: &Layout) -> Self {
        if settings::lease() {
            Self::among(argument, registered, settings::shard_id())
        } else if layout.max_shard() == 0 {
            Self::among(argument, registered, Some(0))
        } else {
            Self::among(argument, registered, own_number::known())
        }
    }

    pub fn choose(argument: Option<i64>, registered: Option<i32>, layout: &Layout) -> Result<Self> {
        // The hot path issues only from a block that this path has reserved.
        if layout.max_shard() == 0 && citus::node()?.is_some_and(Node::is_worker) {
            return Err(Code::NOT_SET_UP
                .error("a layout with no shard bits cannot be used on a Citus worker")
                .detail("Every node would issue the same IDs.")
                .hint("Use a layout that has room for the shard."));
        }
        match Self::known(argument, registered, layout) {
            Self::Unset => Ok(Self::among(None, None, own_number::find()?)),
            shard => Ok(shard),
        }
    }

    /// The one that `snowflake_next()` issues for.
    pub fn of_database() -> Result<Self> {
        Self::choose(None, None, &Layout::DEFAULT)
    }

    /// `None` where it is unset, or the coordinator's to pick.
    #[inline(always)]
    pub fn fixed_number(self) -> Option<i64> {
        match self {
            Self::Given(shard) => Some(shard),
            Self::Registered(shard) => Some(shard.into()),
            Self::Picked | Self::Unset => None,
        }
    }

    /// Also a picked number, while its lease lasts.
    pub fn number(self) -> Result<Option<i64>> {
        if self != Self::Picked {
            return Ok(self.fixed_number());
        }
        let Some(client) = CoordinatorClient::current()? else {
            return Ok(None);
        };
        match client.link.mailbox.wishes.picked() {
            Some(shard) if super::cache::left_ms(&client, shard).is_some() => {
                Ok(Some(shard.into()))
            }
            _ => Ok(None),
        }
    }
}

pub fn unset_error(schema: ExtensionSchema) -> Error {
    const NUMBER: &str = "a number from 0 to 8191 that no other database uses";
    let hint = if schema.is_of_0_1_0() {
        let database = catalog::quoted_database_name();
        format!(
            "Run ALTER DATABASE {database} SET idgen.shard_id = N, with {NUMBER}, and reconnect."
        )
    } else {
        let schema = schema.quoted_name();
        format!("Run SELECT {schema}.idgen_set_shard(N), with {NUMBER}.")
    };
    Code::NOT_SET_UP
        .error("idgen.shard_id is not set")
        .hint(hint)
}
