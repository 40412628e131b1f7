//! Noticing when PostgreSQL throws a setting's value away as the library loads.
//!
//! Until then a setting is a placeholder, which holds any text from anyone. At the load PostgreSQL
//! applies each text again, and only warns of those that it cannot. The setting then falls back to
//! a value that may not be what anyone meant.

use std::ffi::{CStr, CString, c_char, c_int};

use pgrx::pg_sys::{self, GucContext, GucSource, GucStackState, Oid, config_generic};

use super::events;
use super::local::{Local, Once};
use crate::ids::error::Result;

/// How long a value would have been in force.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// The connection started with it, so even RESET would bring it back.
    Start,
    /// From a SET in an earlier transaction.
    Session,
    /// From a SET in this transaction, which may yet roll back.
    Uncommitted,
    /// From a SET LOCAL, or a function's SET clause.
    Transaction,
}

#[derive(Clone, Copy)]
struct Loss {
    name: &'static CStr,
    scope: Scope,
    /// A value from this source, or a stronger one, was set after the load and replaces the lost
    /// one. `None` where the value that was left has such a source already.
    replaced_from: Option<GucSource::Type>,
}

static LOSSES: Local<Vec<Loss>> = Local::new(Vec::new());

/// A setting that has lost its value, and has not been given another.
#[inline(always)]
pub fn any() -> Option<&'static CStr> {
    #[cold]
    fn unreplaced() -> Option<&'static CStr> {
        for loss in LOSSES.get() {
            match loss.replaced_from {
                Some(source) if sources(loss.name).current >= source => {}
                _ => return Some(loss.name),
            }
        }
        None
    }
    if LOSSES.with(|losses| losses.is_empty()) {
        None
    } else {
        unreplaced()
    }
}

/// Runs `define`, and notes the values that the setting loses by it.
pub(super) fn watch(name: &'static CStr, define: impl FnOnce()) {
    let before = sources(name);
    let session_values = session_values(name);
    define();
    let after = sources(name);
    if !is_for_superusers(name) {
        return;
    }
    let lose = |scope: Scope, source: GucSource::Type| {
        let replaced_from = if after.current < source {
            Some(source)
        } else {
            None
        };
        let replaced_from = if scope == Scope::Start {
            Some(source)
        } else {
            replaced_from
        };
        LOSSES.with(|losses| {
            losses.push(Loss {
                name,
                scope,
                replaced_from,
            })
        });
    };

    // A connection's options replace the database's value, even where the role may not set it.
    if after.start < before.start {
        lose(Scope::Start, before.start);
    }
    // A SET by a role that may not set it is no loss: the administrator's value is still there.
    for value in session_values {
        if value.was_allowed(name) && !can_be_applied(name, &value.text) {
            lose(value.scope, GucSource::PGC_S_SESSION);
            static SUBSCRIBED: Once = Once::new();
            SUBSCRIBED.run(|| {
                events::before_commit(before_commit);
                events::on_transaction_end(forget_those_of_the_transaction);
            });
        }
    }
}

fn before_commit() -> Result<()> {
    let mut losses = LOSSES.get();
    losses
        .retain(|loss| loss.scope != Scope::Session || !is_set_or_reset_in_transaction(loss.name));
    for loss in &mut losses {
        if loss.scope == Scope::Uncommitted {
            loss.scope = Scope::Session;
        }
    }
    LOSSES.replace(losses);
    Ok(())
}

fn forget_those_of_the_transaction() {
    LOSSES.with(|losses| losses.retain(|loss| matches!(loss.scope, Scope::Start | Scope::Session)));
}

/// Runs `read` on PostgreSQL's record of a setting or a placeholder, if it has one.
fn with_record<R>(name: &CStr, read: impl FnOnce(*const config_generic) -> R) -> Option<R> {
    // SAFETY: either way gives null or one of PostgreSQL's records.
    let record: *mut config_generic = unsafe {
        #[cfg(feature = "pg15")]
        let record = {
            let count = pg_sys::GetNumConfigOptions() as usize;
            let all = std::slice::from_raw_parts(pg_sys::get_guc_variables(), count);
            *all.iter()
                .find(|record| libc::strcasecmp((***record).name, name.as_ptr()) == 0)?
        };
        #[cfg(not(feature = "pg15"))]
        let record = pg_sys::find_option(name.as_ptr(), false, true, pg_sys::PGERROR as c_int);
        record
    };
    if record.is_null() {
        None
    } else {
        Some(read(record))
    }
}

/// Where a setting's current value and its starting value came from.
#[derive(Default)]
struct Sources {
    current: GucSource::Type,
    start: GucSource::Type,
}

fn sources(name: &CStr) -> Sources {
    // SAFETY: the record is not null.
    with_record(name, |record| unsafe {
        Sources {
            current: (*record).source,
            start: (*record).reset_source,
        }
    })
    .unwrap_or_default()
}

/// Where a setting has its current value from.
pub fn source(name: &CStr) -> GucSource::Type {
    sources(name).current
}

fn is_for_superusers(name: &CStr) -> bool {
    // SAFETY: the record is not null.
    with_record(name, |record| unsafe { (*record).context }) == Some(GucContext::PGC_SUSET)
}

fn is_set_or_reset_in_transaction(name: &CStr) -> bool {
    // SAFETY: the record is not null, and its stack is null or an entry.
    let state = with_record(name, |record| unsafe {
        Some((*record).stack.as_ref()?.state)
    });
    matches!(
        state,
        Some(Some(GucStackState::GUC_SET | GucStackState::GUC_SET_LOCAL))
    )
}

/// A text that SET has put into a placeholder.
struct SessionValue {
    text: CString,
    scope: Scope,
    context: GucContext::Type,
    role: Oid,
}

impl SessionValue {
    fn was_allowed(&self, name: &CStr) -> bool {
        if self.context == GucContext::PGC_SUSET {
            return true;
        }
        // SAFETY: the name is a string, and any role can be looked up.
        let verdict = unsafe {
            pg_sys::pg_parameter_aclcheck(
                name.as_ptr(),
                self.role,
                pg_sys::AclMode::from(pg_sys::ACL_SET),
            )
        };
        verdict == pg_sys::AclResult::ACLCHECK_OK
    }
}

/// The current value, and those that the end of a transaction or a function would bring back.
fn session_values(name: &CStr) -> Vec<SessionValue> {
    let mut values: Vec<SessionValue> = Vec::new();
    let mut add = |text: *const c_char,
                   source: GucSource::Type,
                   scope: Scope,
                   context: GucContext::Type,
                   role: Oid| {
        if source == GucSource::PGC_S_SESSION && !text.is_null() {
            values.push(SessionValue {
                // SAFETY: it is one of the placeholder's strings.
                text: unsafe { CStr::from_ptr(text) }.to_owned(),
                scope,
                context,
                role,
            });
        }
    };
    // SAFETY: before a setting is defined, its record is a placeholder, which is a string setting.
    // Each entry of its stack says how the value above it was set, and holds the one before.
    with_record(name, |record| unsafe {
        if (*record).flags & pg_sys::GUC_CUSTOM_PLACEHOLDER as c_int == 0 {
            return;
        }
        let mut text: *const c_char = *(*record.cast::<pg_sys::config_string>()).variable;
        let (mut source, mut context, mut role) =
            ((*record).source, (*record).scontext, (*record).srole);
        let mut stack = (*record).stack;
        while let Some(entry) = stack.as_ref() {
            let is_plain_set = entry.state == GucStackState::GUC_SET;
            add(
                text,
                source,
                if is_plain_set {
                    Scope::Uncommitted
                } else {
                    Scope::Transaction
                },
                context,
                role,
            );
            if entry.state == GucStackState::GUC_SET_LOCAL {
                let masked = entry.masked.val.stringval;
                add(
                    masked,
                    GucSource::PGC_S_SESSION,
                    Scope::Uncommitted,
                    entry.masked_scontext,
                    entry.masked_srole,
                );
            }
            text = entry.prior.val.stringval;
            (source, context, role) = (entry.source, entry.scontext, entry.srole);
            stack = entry.prev;
        }
        add(text, source, Scope::Session, context, role);
    });
    values
}

/// Tries a value as the load did, but changes nothing.
fn can_be_applied(name: &CStr, text: &CStr) -> bool {
    // Such a trial is not stopped by parallel mode, so a server that lacks the flag is told apart.
    // SAFETY: both are strings, and below ERROR a failure only gives 0.
    unsafe {
        let is_valid = pg_sys::set_config_option(
            name.as_ptr(),
            text.as_ptr(),
            GucContext::PGC_SUSET,
            GucSource::PGC_S_SESSION,
            pg_sys::GucAction::GUC_ACTION_SET,
            false,
            pg_sys::DEBUG5 as c_int,
            false,
        ) != 0;
        let allows_parallel =
            !matches!(super::catalog::server_version(), ..150_008 | 160_000..160_004);
        is_valid && (allows_parallel || !pg_sys::IsInParallelMode())
    }
}
