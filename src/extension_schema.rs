//! The extension's own objects in a database, and statements on them.
//!
//! The statements are in `.sql` files beside the code that runs them. They must also work under the
//! install script of each earlier release, since a new library is in use before the update has run.

use std::ffi::CStr;

use pgrx::pg_sys::Oid;

use crate::ids::error::{Code, Result};
use crate::pg::call::Call;
use crate::pg::catalog;
use crate::pg::spi::{self, Parameter, Row};

pub const EXTENSION: &CStr = c"idgen";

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

    pub fn relation(self, name: &CStr) -> Result<Oid> {
        catalog::relation(self.0, name).ok_or_else(|| {
            Code::NOT_SET_UP
                .error(format!(
                    "relation \"{}\" of extension idgen is missing",
                    name.to_string_lossy()
                ))
                .hint("If it was renamed or moved, put it back.")
        })
    }

    /// The sequence behind `snowflake_next()`.
    pub fn own_sequence(self) -> Result<Oid> {
        self.relation(c"_idgen_ceiling")
    }

    /// Runs one statement as the superuser who installed the extension, on the latest committed
    /// state. `@extschema@` stands for the schema, outside quotes and comments.
    pub fn query<T>(
        self,
        sql: &str,
        parameters: &[Parameter],
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let owner = catalog::relation_owner(self.own_sequence()?)?;
        spi::run_as(
            owner,
            &sql.replace("@extschema@", &self.quoted_name()),
            parameters,
            read,
        )
    }

    pub fn execute(self, sql: &str, parameters: &[Parameter]) -> Result<()> {
        self.query(sql, parameters, |_| Ok(()))?;
        Ok(())
    }

    /// Whether a statement gives a row.
    pub fn finds(self, sql: &str, parameters: &[Parameter]) -> Result<bool> {
        Ok(!self.query(sql, parameters, |_| Ok(()))?.is_empty())
    }
}
