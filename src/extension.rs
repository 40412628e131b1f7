//! Finding the extension's own objects in a database, and running statements on them.

use std::ffi::CStr;

use idgen_core::error::{Code, Error, Result};
use pgrx::pg_sys::{NamespaceRelationId, Oid, RelationRelationId};
use serde::de::DeserializeOwned;

use crate::pg::catalog;
use crate::pg::spi::{self, Column, Parameter, Row};

pub const EXTENSION: &CStr = c"idgen";
/// Holds the extension's tables and sequences, out of the way of tools that walk a user's schema.
const STATE_SCHEMA: &CStr = c"_idgen";

/// Returns the schema `_idgen`, if it is a member of the extension.
pub fn state_schema() -> Option<Oid> {
    catalog::schema(STATE_SCHEMA)
        .filter(|schema| catalog::is_in_extension(NamespaceRelationId, *schema, EXTENSION))
}

/// Returns one of our tables or sequences in the schema `_idgen`. The database's owner can create
/// objects there too, so only a member of the extension counts.
pub fn state_relation(name: &str) -> Result<Oid> {
    let relation = state_schema()
        .and_then(|schema| catalog::relation(schema, name))
        .filter(|relation| catalog::is_in_extension(RelationRelationId, *relation, EXTENSION));
    relation.ok_or_else(|| missing(name))
}

#[cold]
fn missing(name: &str) -> Error {
    if let Err(error) = check_is_updated() {
        return error;
    }
    Code::NOT_SET_UP
        .error(format!("relation \"{name}\" of extension idgen is missing"))
        .hint("If it was renamed or moved, put it back.")
}

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Returns the extension's version in this database, if that differs from the library's.
pub fn other_version() -> Option<String> {
    catalog::extension_version(EXTENSION).filter(|it| it != RELEASE)
}

/// Fails if the database has an [`other_version`].
pub fn check_is_updated() -> Result<()> {
    let Some(installed) = other_version() else {
        return Ok(());
    };
    // The update needs a restart first if the old library is still in use, and this then says so.
    crate::shared::segment();
    let database = catalog::quoted_database_name();
    let message = format!("this call needs ALTER EXTENSION idgen UPDATE in database {database}");
    let detail = format!(
        "The database has version {installed} of the extension, and the library is {RELEASE}."
    );
    let hint = "Run ALTER EXTENSION idgen UPDATE as a superuser.";
    Err(Code::NOT_SET_UP.error(message).detail(detail).hint(hint))
}

/// Runs one statement as the superuser who installed the extension, on the latest committed state.
pub fn query<T>(
    sql: &str,
    parameters: &[Parameter],
    read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    let owner = catalog::relation_owner(state_relation("generators")?)?;
    spi::run_as(owner, sql, parameters, read)
}

/// Runs a statement through [`query`], and discards its rows.
pub fn execute(sql: &str, parameters: &[Parameter]) -> Result<()> {
    has_rows(sql, parameters).map(drop)
}

/// Runs a statement through [`query`], and returns one column of its rows.
pub fn column<T: Column>(name: &CStr, sql: &str, parameters: &[Parameter]) -> Result<Vec<T>> {
    query(sql, parameters, |row| Ok(row.get(name)))
}

/// Like [`query`], for a statement that gives each row as JSON, in its column `json`.
pub fn records<T: DeserializeOwned>(sql: &str, parameters: &[Parameter]) -> Result<Vec<T>> {
    let parse = |json: String| serde_json::from_str(&json).expect("the columns match the fields");
    query(sql, parameters, |row| Ok(parse(row.get(c"json"))))
}

/// Runs a statement through [`query`], and returns whether it gave a row.
pub fn has_rows(sql: &str, parameters: &[Parameter]) -> Result<bool> {
    Ok(!query(sql, parameters, |_| Ok(()))?.is_empty())
}

/// Returns the name of the schema that has the public functions, quoted for use in SQL.
pub fn quoted_schema_name() -> String {
    let name = catalog::extension_schema(EXTENSION).and_then(catalog::schema_name);
    catalog::quote(&name.unwrap_or_default())
}

/// Returns whether a role may call a public function, given as its name and argument types.
pub fn may_call(role: Oid, signature: &str) -> Result<bool> {
    let function = format!("{}.{signature}", quoted_schema_name());
    let sql = "SELECT WHERE has_function_privilege($1, $2, 'EXECUTE')";
    has_rows(sql, &[role.into(), function.as_str().into()])
}
