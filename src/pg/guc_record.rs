//! Reads any setting by name: its value, and what PostgreSQL records about that value.

use std::ffi::CStr;

use pgrx::pg_sys::{self, GucContext, GucSource, GucStackState, Oid, config_generic};

use super::encoding;

/// Fields of a setting's `config_generic`. All are zero if it has no definition or placeholder.
#[derive(Default)]
pub struct Record {
    /// Who may change the setting.
    pub context: GucContext::Type,
    /// Where the current value came from.
    pub source: GucSource::Type,
    /// Where the connection's initial value came from.
    pub start_source: GucSource::Type,
    pub set_by: Oid,
    pub set_in_context: GucContext::Type,
    /// How this transaction last changed the setting, if it did.
    pub last_change: Option<GucStackState::Type>,
}

impl Record {
    pub fn of(name: &CStr) -> Self {
        // SAFETY: `find` returns null or a valid record, whose `stack` is null or a valid entry.
        unsafe {
            let Some(record) = find(name).as_ref() else {
                return Self::default();
            };
            Self {
                context: record.context,
                source: record.source,
                start_source: record.reset_source,
                set_by: record.srole,
                set_in_context: record.scontext,
                last_change: record.stack.as_ref().map(|entry| entry.state),
            }
        }
    }
}

/// Returns a setting's value, as SHOW gives it.
pub fn show(name: &CStr) -> String {
    // SAFETY: the name is a C string, and the result is null or a C string.
    unsafe { encoding::copy_c_str(pg_sys::GetConfigOption(name.as_ptr(), true, false)) }
        .unwrap_or_default()
}

#[cfg(not(feature = "pg15"))]
fn find(name: &CStr) -> *mut config_generic {
    // SAFETY: the name is a C string. These arguments ask for no placeholder and no error.
    unsafe { pg_sys::find_option(name.as_ptr(), false, true, pg_sys::PGERROR as _) }
}

/// Searches all the settings, because PostgreSQL 15 does not export `find_option`.
#[cfg(feature = "pg15")]
fn find(name: &CStr) -> *mut config_generic {
    // SAFETY: the array has `count` records, and each has a name.
    unsafe {
        let count = pg_sys::GetNumConfigOptions() as usize;
        for record in std::slice::from_raw_parts(pg_sys::get_guc_variables(), count) {
            if libc::strcasecmp((**record).name, name.as_ptr()) == 0 {
                return *record;
            }
        }
    }
    std::ptr::null_mut()
}
