//! The `idgen.*` settings.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};

use pgrx::pg_sys::{self, GucContext::*, GucSource};

use super::local::Local;
use super::{encoding, hooks};
use crate::ids::error::{Code, Result};
use crate::ids::snowflake::{ClockRule, Layout};

/// The most bytes in a namespace or a foreign server's name.
pub const MAX_NAME_LEN: usize = 63;
const DAY_MS: c_int = 86_400_000;

/// A variable that PostgreSQL writes.
struct Setting<T>(Cell<T>);

// SAFETY: a backend has one thread.
unsafe impl<T> Sync for Setting<T> {}

static SHARD_ID: Setting<c_int> = Setting(Cell::new(-1));
static MAX_CLOCK_LEAD_MS: Setting<c_int> = Setting(Cell::new(1000));
static MAX_CLOCK_WAIT_MS: Setting<c_int> = Setting(Cell::new(2000));
static COORDINATOR: Setting<*mut c_char> = Setting(Cell::new(std::ptr::null_mut()));
static COORDINATOR_TIMEOUT_MS: Setting<c_int> = Setting(Cell::new(5000));
static NAMESPACE: Setting<*mut c_char> = Setting(Cell::new(std::ptr::null_mut()));
static LEASE: Setting<bool> = Setting(Cell::new(false));
static LEASE_DURATION_MS: Setting<c_int> = Setting(Cell::new(60_000));

/// The settings whose value PostgreSQL threw away when the library was loaded, and where from.
static DROPPED: Local<Vec<(&CStr, GucSource::Type)>> = Local::new(Vec::new());

#[inline(always)]
pub fn shard_id() -> Option<i64> {
    Some(i64::from(SHARD_ID.0.get())).filter(|shard| *shard >= 0)
}

#[inline(always)]
pub fn clock_rule() -> ClockRule {
    let max_lead_ms = i64::from(MAX_CLOCK_LEAD_MS.0.get());
    ClockRule {
        max_lead_ms: if max_lead_ms < 0 {
            i64::MAX
        } else {
            max_lead_ms
        },
        max_wait_ms: MAX_CLOCK_WAIT_MS.0.get().into(),
    }
}

/// The foreign server's name, or `None` if this database is its own coordinator.
pub fn coordinator() -> Option<String> {
    // SAFETY: PostgreSQL keeps the variable null or pointing at a string.
    unsafe { encoding::copy(COORDINATOR.0.get()) }.filter(|name| !name.is_empty())
}

pub fn coordinator_timeout_ms() -> i64 {
    COORDINATOR_TIMEOUT_MS.0.get().into()
}

pub fn namespace() -> String {
    // SAFETY: as above.
    unsafe { encoding::copy(NAMESPACE.0.get()) }.unwrap_or_default()
}

#[inline(always)]
pub fn lease() -> bool {
    LEASE.0.get()
}

pub fn lease_duration_ms() -> i64 {
    LEASE_DURATION_MS.0.get().into()
}

/// Refuses to go on with a built-in default where the administrator may have set something else.
///
/// Until the library is loaded anyone can set anything, and a connection's options replace the
/// database's value. At load PostgreSQL drops what was not allowed, and the old value is gone.
#[inline(always)]
pub fn check_trusted() -> Result<()> {
    if DROPPED.with(|dropped| dropped.is_empty()) {
        Ok(())
    } else {
        check_dropped()
    }
}

#[cold]
fn check_dropped() -> Result<()> {
    let dropped = DROPPED.with(|dropped| dropped.clone());
    match dropped
        .into_iter()
        .find(|(name, source)| sources(name).is_none_or(|(now, _)| now < *source))
    {
        None => Ok(()),
        Some((name, _)) => Err(Code::NOT_SET_UP
            .error(format!(
                "this connection has no valid value for {}",
                name.to_string_lossy()
            ))
            .detail("It started with a value that is invalid, or that its role may not set.")
            .hint("Correct the value, or take it out of the connection's options, and reconnect.")),
    }
}

/// Where a setting's current value and its starting value came from.
fn sources(name: &CStr) -> Option<(GucSource::Type, GucSource::Type)> {
    // SAFETY: both ways give a pointer to one of PostgreSQL's settings, or none.
    unsafe {
        #[cfg(feature = "pg15")]
        let setting = std::slice::from_raw_parts(
            pg_sys::get_guc_variables(),
            pg_sys::GetNumConfigOptions() as usize,
        )
        .iter()
        .map(|setting| &**setting)
        .find(|setting| libc::strcasecmp(setting.name, name.as_ptr()) == 0);
        #[cfg(not(feature = "pg15"))]
        let setting =
            pg_sys::find_option(name.as_ptr(), false, true, pg_sys::PGERROR as c_int).as_ref();
        setting.map(|setting| (setting.source, setting.reset_source))
    }
}

/// Runs `define` for a superuser's setting, and notes if its value was lost on the way.
fn watch(name: &'static CStr, define: impl FnOnce(&'static CStr)) {
    let before = sources(name).map(|(_, start)| start);
    define(name);
    if let Some(source) =
        before.filter(|before| sources(name).is_some_and(|(_, start)| start < *before))
    {
        DROPPED.with(|dropped| dropped.push((name, source)));
    }
}

fn define_int(
    name: &'static CStr,
    about: &'static CStr,
    setting: &'static Setting<c_int>,
    min: c_int,
    max: c_int,
    flags: u32,
    context: Type,
) {
    unsafe extern "C-unwind" fn assign(_: c_int, _: *mut c_void) {
        hooks::forget_coordinator();
    }
    let assign = std::ptr::eq(setting, &LEASE_DURATION_MS).then_some(assign as _);
    // SAFETY: the strings and the variable are static, and the variable holds the default.
    unsafe {
        let (variable, default) = (setting.0.as_ptr(), setting.0.get());
        pg_sys::DefineCustomIntVariable(
            name.as_ptr(),
            about.as_ptr(),
            std::ptr::null(),
            variable,
            default,
            min,
            max,
            context,
            flags as c_int,
            None,
            assign,
            None,
        );
    }
}

fn define_name(
    name: &'static CStr,
    about: &'static CStr,
    setting: &'static Setting<*mut c_char>,
    default: &'static CStr,
) {
    unsafe extern "C-unwind" fn check(
        value: *mut *mut c_char,
        _: *mut *mut c_void,
        _: GucSource::Type,
    ) -> bool {
        // SAFETY: PostgreSQL passes the new value, and copies the detail before it reports it.
        unsafe {
            pg_sys::GUC_check_errdetail_string =
                c"It can be at most 63 bytes long.".as_ptr().cast_mut();
            (*value).is_null() || CStr::from_ptr(*value).count_bytes() <= MAX_NAME_LEN
        }
    }
    unsafe extern "C-unwind" fn assign(_: *const c_char, _: *mut c_void) {
        hooks::forget_coordinator();
    }
    // SAFETY: the strings and the variable are static.
    unsafe {
        let variable = setting.0.as_ptr();
        pg_sys::DefineCustomStringVariable(
            name.as_ptr(),
            about.as_ptr(),
            std::ptr::null(),
            variable,
            default.as_ptr(),
            PGC_SUSET,
            0,
            Some(check),
            Some(assign),
            None,
        );
    }
}

pub fn define() {
    const MS: u32 = pg_sys::GUC_UNIT_MS;
    watch(c"idgen.shard_id", |name| {
        let about = c"This database's logical shard; -1 is unset.";
        define_int(
            name,
            about,
            &SHARD_ID,
            -1,
            Layout::DEFAULT.max_shard() as c_int,
            0,
            PGC_SUSET,
        );
    });
    watch(c"idgen.max_clock_lead", |name| {
        let about = c"How far a snowflake's time may be ahead of the clock; -1 is no limit.";
        define_int(
            name,
            about,
            &MAX_CLOCK_LEAD_MS,
            -1,
            c_int::MAX,
            MS,
            PGC_SUSET,
        );
    });
    let about = c"How long a call may sleep for the clock.";
    define_int(
        c"idgen.max_clock_wait",
        about,
        &MAX_CLOCK_WAIT_MS,
        0,
        c_int::MAX,
        MS,
        PGC_USERSET,
    );
    watch(c"idgen.coordinator", |name| {
        define_name(
            name,
            c"The foreign server that hands out ranges and leases; empty for this database.",
            &COORDINATOR,
            c"",
        );
    });
    watch(c"idgen.coordinator_timeout", |name| {
        define_int(
            name,
            c"How long a call waits for the coordinator.",
            &COORDINATOR_TIMEOUT_MS,
            1,
            DAY_MS,
            MS,
            PGC_SUSET,
        );
    });
    watch(c"idgen.namespace", |name| {
        define_name(
            name,
            c"Keeps applications that share a coordinator apart.",
            &NAMESPACE,
            c"default",
        );
    });
    watch(c"idgen.lease", |name| {
        let about = c"Issue snowflakes only under a lease on the shard number.";
        // SAFETY: the strings and the variable are static.
        unsafe {
            pg_sys::DefineCustomBoolVariable(
                name.as_ptr(),
                about.as_ptr(),
                std::ptr::null(),
                LEASE.0.as_ptr(),
                false,
                PGC_SUSET,
                0,
                None,
                None,
                None,
            );
        }
    });
    watch(c"idgen.lease_duration", |name| {
        define_int(
            name,
            c"How long a lease lasts unless it is renewed.",
            &LEASE_DURATION_MS,
            1000,
            DAY_MS,
            MS,
            PGC_SUSET,
        );
    });
    // SAFETY: the string is static.
    unsafe { pg_sys::MarkGUCPrefixReserved(c"idgen".as_ptr()) };
}
