//! Defining and reading settings.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::RangeInclusive;

use pgrx::guc::{GucContext, GucFlags, GucRegistry, GucSetting};
use pgrx::pg_guard;
use pgrx::pg_sys::{self, GucSource};

use super::lost_settings::record_losses;
use super::{encoding, events};

/// The most bytes in a setting that holds a name. It is PostgreSQL's limit for identifiers.
pub const MAX_NAME_LEN: usize = pg_sys::NAMEDATALEN as usize - 1;

/// `GUC_ALLOW_IN_PARALLEL`. Without it, loading the library during a parallel query loses the value
/// of every setting. The minor releases from before August 2024 lack it, and ignore the bit.
const ALLOW_IN_PARALLEL: c_int = if cfg!(feature = "pg15") {
    0x40_0000
} else {
    0x8000
};

/// Reads an integer setting without the thread check of `GucSetting::get`, for the hot path.
#[inline]
pub fn int(setting: &GucSetting<i32>) -> i32 {
    // SAFETY: only this thread writes the variable.
    unsafe { *setting.as_ptr() }
}

/// Reads a boolean setting without the thread check of `GucSetting::get`, for the hot path.
#[inline]
pub fn bool(setting: &GucSetting<bool>) -> bool {
    // SAFETY: only this thread writes the variable.
    unsafe { *setting.as_ptr() }
}

/// Returns a setting's text, or `None` if it is empty.
pub fn name(setting: &GucSetting<Option<CString>>) -> Option<String> {
    let name = setting.get().filter(|name| !name.is_empty())?;
    Some(encoding::to_utf8(name.as_bytes()).into_owned())
}

/// Runs `work` with a setting changed, as a function's SET clause does. After an error, the abort
/// restores the value.
pub fn with_value<R>(name: &CStr, value: &CStr, work: impl FnOnce() -> R) -> R {
    use pg_sys::{GucAction::GUC_ACTION_SAVE, GucContext::PGC_USERSET, set_config_option};
    let (name, value, source) = (name.as_ptr(), value.as_ptr(), GucSource::PGC_S_SESSION);
    let (context, action) = (PGC_USERSET, GUC_ACTION_SAVE);
    // SAFETY: the name and the value are C strings, and we close the nest level that we opened.
    unsafe {
        let level = pg_sys::NewGUCNestLevel();
        set_config_option(name, value, context, source, action, true, 0, false);
        let result = work();
        pg_sys::AtEOXact_GUC(true, level);
        result
    }
}

/// Sets a value as a superuser would, or only tries it unless `apply`. Returns whether it is valid.
/// A failure is reported at `level`.
pub(super) fn set(
    name: &CStr,
    value: &str,
    source: GucSource::Type,
    apply: bool,
    level: u32,
) -> bool {
    use pg_sys::{GucAction::GUC_ACTION_SET, GucContext::PGC_SUSET, set_config_option};
    let (text, context, action) = (encoding::from_utf8(value), PGC_SUSET, GUC_ACTION_SET);
    let (name, value, level) = (name.as_ptr(), text.as_ptr(), level as c_int);
    // SAFETY: the name and the value are C strings. With `PGC_SUSET` the call reads no catalog.
    unsafe { set_config_option(name, value, context, source, action, apply, level, false) != 0 }
}

fn flags(others: GucFlags) -> GucFlags {
    others | GucFlags::from_bits_retain(ALLOW_IN_PARALLEL)
}

pub fn define_int(
    name: &'static CStr,
    about: &'static CStr,
    setting: &'static GucSetting<i32>,
    range: RangeInclusive<i32>,
    context: GucContext,
    unit: GucFlags,
) {
    let (min, max) = range.into_inner();
    // SAFETY: the hook has `#[pg_guard]`, so a panic cannot unwind into PostgreSQL.
    record_losses(name, || unsafe {
        GucRegistry::define_int_guc_with_hooks(
            name,
            about,
            c"",
            setting,
            min,
            max,
            context,
            flags(unit),
            None,
            Some(assign),
            None,
        );
    });
}

pub fn define_bool(name: &'static CStr, about: &'static CStr, setting: &'static GucSetting<bool>) {
    let flags = flags(GucFlags::empty());
    // SAFETY: the hook has `#[pg_guard]`, so a panic cannot unwind into PostgreSQL.
    record_losses(name, || unsafe {
        GucRegistry::define_bool_guc_with_hooks(
            name,
            about,
            c"",
            setting,
            GucContext::Suset,
            flags,
            None,
            Some(assign),
            None,
        );
    });
}

pub fn define_name(
    name: &'static CStr,
    about: &'static CStr,
    setting: &'static GucSetting<Option<CString>>,
) {
    let flags = flags(GucFlags::empty());
    // SAFETY: the hooks have `#[pg_guard]`, so a panic cannot unwind into PostgreSQL.
    record_losses(name, || unsafe {
        GucRegistry::define_string_guc_with_hooks(
            name,
            about,
            c"",
            setting,
            GucContext::Suset,
            flags,
            Some(check_name),
            Some(assign),
            None,
        );
    });
}

/// Makes PostgreSQL refuse any other setting that starts with `prefix` and a dot.
pub fn reserve_prefix(prefix: &CStr) {
    // SAFETY: the string is copied.
    unsafe { pg_sys::MarkGUCPrefixReserved(prefix.as_ptr()) };
}

#[pg_guard]
extern "C-unwind" fn assign<T>(_value: T, _extra: *mut c_void) {
    events::SETTING_CHANGE.notify();
}

#[pg_guard]
unsafe extern "C-unwind" fn check_name(
    value: *mut *mut c_char,
    _extra: *mut *mut c_void,
    _source: GucSource::Type,
) -> bool {
    // SAFETY: PostgreSQL passes the new value, and copies the detail before it reports it.
    unsafe {
        pg_sys::GUC_check_errdetail_string =
            c"It can be at most 63 bytes long.".as_ptr().cast_mut();
        (*value).is_null() || CStr::from_ptr(*value).count_bytes() <= MAX_NAME_LEN
    }
}
