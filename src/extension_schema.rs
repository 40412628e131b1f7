//! The extension's own objects in a database, and statements on them.
//!
//! The statements are in `.sql` files beside the code that runs them. They must also work under the
//! install script of each earlier release, since a new library is in use before the update has run.

use std::ffi::CStr;

use pgrx::pg_sys::{NamespaceRelationId, Oid, RelationRelationId};

use crate::ids::error::{Code, Result};
use crate::pg::call::Call;
use crate::pg::catalog;
use crate::pg::spi::{self, Parameter, Row};

pub const EXTENSION: &CStr = c"idgen";
/// Holds the extension's tables and sequences, out of the way of tools that walk a user's schema.
const STATE_SCHEMA: &CStr = c"_idgen";

/// Others can create in our schemas, so only a member of the extension counts.
fn member(schema: Oid, name: &str) -> Option<Oid> {
    let relation = catalog::relation(schema, name)?;
    if catalog::is_in_extension(RelationRelationId, relation, EXTENSION) {
        Some(relation)
    } else {
        None
    }
}

/// The schema that the extension was created in.
#[derive(Clone, Copy)]
pub struct ExtensionSchema(Oid);

impl ExtensionSchema {
    pub fn of(call: &Call) -> Self {
        Self(call.schema())
    }

    pub fn quoted_name(self) -> String {
        catalog::quote(&catalog::schema_name(self.0).unwrap_or_default())
    }

    /// `None` under the script of 0.1.0, where anyone may have made a schema of that name.
    pub fn state_schema(self) -> Option<Oid> {
        let schema = catalog::schema(STATE_SCHEMA)?;
        if catalog::is_in_extension(NamespaceRelationId, schema, EXTENSION) {
            Some(schema)
        } else {
            None
        }
    }

    pub fn is_of_0_1_0(self) -> bool {
        self.state_schema().is_none()
    }

    /// One of our tables or sequences: `_idgen.name`, or else `_idgen_name` where 0.1.0 had it.
    pub fn relation(self, name: &str) -> Result<Oid> {
        if let Some(relation) = Self::state_relation(name) {
            return Ok(relation);
        }
        member(self.0, &format!("_idgen_{name}")).ok_or_else(|| {
            Code::NOT_SET_UP
                .error(format!("relation \"{name}\" of extension idgen is missing"))
                .hint("If it was renamed or moved, put it back.")
        })
    }

    /// A relation in the `_idgen` schema, which 0.1.0 did not have. For code that has no [`Call`].
    pub fn state_relation(name: &str) -> Option<Oid> {
        member(catalog::schema(STATE_SCHEMA)?, name)
    }

    /// The sequence behind `snowflake_next()`.
    pub fn own_sequence(self) -> Result<Oid> {
        self.relation("ceiling")
    }

    /// Runs one statement as the superuser who installed the extension, on the latest committed
    /// state. `@extschema@` stands for the schema, and `@state@.name` for one of our tables.
    pub fn query<T>(
        self,
        sql: &str,
        parameters: &[Parameter],
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.is_of_0_1_0() {
            // An update that is under way moves the tables, so we wait for it before naming them.
            catalog::lock_for_reading(self.relation("generators")?);
        }
        let state = if self.is_of_0_1_0() {
            "@extschema@._idgen_"
        } else {
            "_idgen."
        };
        let sql = sql
            .replace("@state@.", state)
            .replace("@extschema@", &self.quoted_name());
        spi::run_as(self.owner()?, &sql, parameters, read)
    }

    /// For a statement with a user's names in it, where nothing may be taken for a placeholder.
    pub fn execute_as_written(self, sql: &str) -> Result<()> {
        spi::run_as(self.owner()?, sql, &[], |_| Ok(()))?;
        Ok(())
    }

    fn owner(self) -> Result<Oid> {
        catalog::relation_owner(self.relation("generators")?)
    }

    /// Whether a role may call one of our functions, given as its name and argument types.
    pub fn may_call(self, role: Oid, signature: &str) -> Result<bool> {
        let function = format!("{}.{signature}", self.quoted_name());
        self.has_rows(
            "SELECT WHERE has_function_privilege($1, $2, 'EXECUTE')",
            &[role.into(), function.as_str().into()],
        )
    }

    pub fn execute(self, sql: &str, parameters: &[Parameter]) -> Result<()> {
        self.query(sql, parameters, |_| Ok(()))?;
        Ok(())
    }

    /// Whether a statement gives a row.
    pub fn has_rows(self, sql: &str, parameters: &[Parameter]) -> Result<bool> {
        Ok(!self.query(sql, parameters, |_| Ok(()))?.is_empty())
    }
}
