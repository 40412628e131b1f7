//! Statements on the extension's own tables.

use std::ffi::c_int;

use pgrx::pg_sys::{self, Datum, Oid};
use serde::de::DeserializeOwned;

use super::catalog::Home;
use super::encoding::{copy, from_utf8};
use crate::ids::error::{Code, Result};

impl Home {
    /// Runs one statement, and reads its first value, if any, as JSON. `@home@` stands for the
    /// schema, outside quotes, and the parameters are `text`.
    ///
    /// It runs as the extension's owner with a safe `search_path`, and sees the latest committed
    /// state at any isolation level, as a look-up in the catalogs would.
    pub fn query<T: DeserializeOwned>(self, sql: &str, parameters: &[&str]) -> Result<Option<T>> {
        let owner = self.owner()?;
        let sql = from_utf8(&sql.replace("@home@", &self.quoted_name()));
        let (mut user, mut context): (Oid, c_int) = (Oid::INVALID, 0);
        // SAFETY: the steps of a SECURITY DEFINER function with a SET clause, around one use of SPI.
        // An error leaves them undone, and the abort puts the user and the settings back.
        let json = unsafe {
            pg_sys::GetUserIdAndSecContext(&mut user, &mut context);
            pg_sys::SetUserIdAndSecContext(
                owner,
                context | pg_sys::SECURITY_LOCAL_USERID_CHANGE as c_int,
            );
            let level = pg_sys::NewGUCNestLevel();
            pg_sys::set_config_option(
                c"search_path".as_ptr(),
                c"pg_catalog, pg_temp".as_ptr(),
                pg_sys::GucContext::PGC_USERSET,
                pg_sys::GucSource::PGC_S_SESSION,
                pg_sys::GucAction::GUC_ACTION_SAVE,
                true,
                0,
                false,
            );
            pg_sys::SPI_connect();
            let mut types: Vec<Oid> = vec![pg_sys::TEXTOID; parameters.len()];
            let mut values: Vec<Datum> = parameters
                .iter()
                .map(|text| pg_sys::cstring_to_text(from_utf8(text).as_ptr()).into())
                .collect();
            let plan = pg_sys::SPI_prepare(sql.as_ptr(), types.len() as c_int, types.as_mut_ptr());
            let (snapshot, none) = (pg_sys::GetLatestSnapshot(), std::ptr::null_mut());
            let status = pg_sys::SPI_execute_snapshot(
                plan,
                values.as_mut_ptr(),
                std::ptr::null(),
                snapshot,
                none,
                false,
                true,
                0,
            );
            assert!(status > 0, "SPI failed with {status}");
            let rows = pg_sys::SPI_tuptable
                .as_ref()
                .filter(|_| pg_sys::SPI_processed > 0);
            let json =
                rows.and_then(|rows| copy(pg_sys::SPI_getvalue(*rows.vals, rows.tupdesc, 1)));
            pg_sys::SPI_finish();
            pg_sys::AtEOXact_GUC(true, level);
            pg_sys::SetUserIdAndSecContext(user, context);
            json
        };
        json.map(|json| serde_json::from_str(&json))
            .transpose()
            .map_err(|error| {
                Code::NOT_SET_UP.error(format!(
                    "a table of extension idgen holds an invalid row: {error}"
                ))
            })
    }

    /// As [`Self::query`], for a statement whose result is of no use.
    pub fn execute(self, sql: &str, parameters: &[&str]) -> Result<()> {
        self.query::<serde::de::IgnoredAny>(sql, parameters)
            .map(|_| ())
    }
}
