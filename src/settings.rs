//! The `idgen.*` settings.

use std::ffi::CString;

use idgen_core::error::{Code, Result};
use idgen_core::snowflake::{ClockRule, Layout};
use pgrx::guc::{GucContext, GucFlags, GucSetting};

use crate::pg::call::Call;
use crate::pg::{guc, lost_settings, transaction};

/// The default of `idgen.max_clock_lead`.
pub const DEFAULT_LEAD_MS: i64 = 1000;
const DAY_MS: i32 = 86_400_000;

static SHARD_ID: GucSetting<i32> = GucSetting::<i32>::new(-1);
static MAX_CLOCK_LEAD_MS: GucSetting<i32> = GucSetting::<i32>::new(DEFAULT_LEAD_MS as i32);
static MAX_CLOCK_WAIT_MS: GucSetting<i32> = GucSetting::<i32>::new(2000);
static COORDINATOR: GucSetting<Option<CString>> = GucSetting::<Option<CString>>::new(Some(c""));
static COORDINATOR_TIMEOUT_MS: GucSetting<i32> = GucSetting::<i32>::new(5000);
static NAMESPACE: GucSetting<Option<CString>> =
    GucSetting::<Option<CString>>::new(Some(c"default"));
static LEASE: GucSetting<bool> = GucSetting::<bool>::new(false);
static LEASE_DURATION_MS: GucSetting<i32> = GucSetting::<i32>::new(60_000);
static HOLDER_NAME: GucSetting<Option<CString>> = GucSetting::<Option<CString>>::new(Some(c""));

pub fn define() {
    use GucContext::{Suset, Userset};
    const MS: GucFlags = GucFlags::UNIT_MS;

    let about = c"This database's logical shard; -1 is unset.";
    let (shards, no_unit) = (-1..=Layout::DEFAULT.max_shard() as i32, GucFlags::empty());
    guc::define_int(c"idgen.shard_id", about, &SHARD_ID, shards, Suset, no_unit);

    let about = c"How far a snowflake's time may be ahead of the clock; -1 is no limit.";
    let (name, range) = (c"idgen.max_clock_lead", -1..=i32::MAX);
    guc::define_int(name, about, &MAX_CLOCK_LEAD_MS, range, Suset, MS);

    let about = c"How long a call may sleep for the clock.";
    let (name, range) = (c"idgen.max_clock_wait", 0..=i32::MAX);
    guc::define_int(name, about, &MAX_CLOCK_WAIT_MS, range, Userset, MS);

    let about = c"The foreign server that hands out ranges and leases; empty for this database.";
    guc::define_name(c"idgen.coordinator", about, &COORDINATOR);

    let about = c"How long a call waits for the coordinator.";
    let (name, range) = (c"idgen.coordinator_timeout", 1..=DAY_MS);
    guc::define_int(name, about, &COORDINATOR_TIMEOUT_MS, range, Suset, MS);

    let about = c"Keeps applications that share a coordinator apart.";
    guc::define_name(c"idgen.namespace", about, &NAMESPACE);

    let about = c"Issue snowflakes only under a lease on the shard number.";
    guc::define_bool(c"idgen.lease", about, &LEASE);

    let about = c"How long a lease lasts unless it is renewed.";
    let (name, range) = (c"idgen.lease_duration", 1000..=DAY_MS);
    guc::define_int(name, about, &LEASE_DURATION_MS, range, Suset, MS);

    let about = c"Stands for the host name and port in a lease holder's identity.";
    guc::define_name(c"idgen.holder_name", about, &HOLDER_NAME);

    guc::reserve_prefix(c"idgen");
}

/// Makes the checks that every call starts with if it issues IDs from shared memory.
#[inline(always)]
pub fn check_may_issue(call: &Call) -> Result<()> {
    transaction::check_writable(call)?;
    fail_if_a_setting_was_rejected()
}

/// Fails if PostgreSQL dropped the value given for one of our settings, so that no ID is issued
/// under a default that nobody chose.
#[inline(always)]
pub fn fail_if_a_setting_was_rejected() -> Result<()> {
    #[cold]
    fn lost(name: &std::ffi::CStr) -> Result<()> {
        Err(Code::NOT_SET_UP
            .error(format!("this connection has no valid value for {}", name.to_string_lossy()))
            .detail("Before idgen was loaded it was given a value that is invalid, or that its role may not set.")
            .hint("Correct the value, or take it out of the connection's options, and reconnect."))
    }
    lost_settings::first_lost().map_or(Ok(()), lost)
}

#[inline]
pub fn shard_id() -> Option<i32> {
    Some(guc::int(&SHARD_ID)).filter(|shard| *shard >= 0)
}

#[inline]
pub fn clock_rule() -> ClockRule {
    let max_lead_ms = match guc::int(&MAX_CLOCK_LEAD_MS) {
        ..0 => i64::MAX,
        ms => ms.into(),
    };
    ClockRule {
        max_lead_ms,
        max_wait_ms: guc::int(&MAX_CLOCK_WAIT_MS).into(),
    }
}

/// Returns the foreign server's name, or `None` if `idgen.coordinator` is empty.
pub fn coordinator() -> Option<String> {
    guc::name(&COORDINATOR)
}

pub fn coordinator_timeout_ms() -> i64 {
    COORDINATOR_TIMEOUT_MS.get().into()
}

pub fn namespace() -> String {
    guc::name(&NAMESPACE).unwrap_or_default()
}

#[inline]
pub fn lease() -> bool {
    guc::bool(&LEASE)
}

pub fn lease_duration_ms() -> i64 {
    LEASE_DURATION_MS.get().into()
}

pub fn holder_name() -> Option<String> {
    guc::name(&HOLDER_NAME)
}
