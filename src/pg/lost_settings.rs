//! Noticing when PostgreSQL throws a setting's value away as the library loads.
//!
//! Until then a setting is a placeholder, which holds any text from anyone. At the load PostgreSQL
//! applies each text again, and only warns of those that it cannot. The setting then falls back to
//! a value that may not be what anyone meant. We check the value that the connection started with,
//! and the current one.

use std::ffi::{CStr, c_int};

use idgen_core::error::Result;
use pgrx::pg_sys::{self, GucContext, GucSource, GucStackState};

use super::guc_record::{Record, show};
use super::local::{Local, Once};
use super::{encoding, events};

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
                Some(source) if Record::of(loss.name).source >= source => {}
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
    let (before, text) = (Record::of(name), show(name));
    define();
    let after = Record::of(name);
    if after.context != GucContext::PGC_SUSET {
        return;
    }
    let lose = |scope: Scope, replaced_from: Option<GucSource::Type>| {
        let loss = Loss {
            name,
            scope,
            replaced_from,
        };
        LOSSES.with(|losses| losses.push(loss));
    };

    // A connection's options replace the database's value, even where the role may not set it.
    if after.start_source < before.start_source {
        lose(Scope::Start, Some(before.start_source));
    }
    // A SET by a role that may not set it is no loss: the administrator's value is still there.
    let session = GucSource::PGC_S_SESSION;
    if before.source == session && was_allowed(name, &before) && !can_be_applied(name, &text) {
        let scope = match before.last_change {
            None => Scope::Session,
            Some(GucStackState::GUC_SET) => Scope::Uncommitted,
            Some(_) => Scope::Transaction,
        };
        lose(scope, Some(session).filter(|_| after.source < session));
        static SUBSCRIBED: Once = Once::new();
        SUBSCRIBED.run(|| {
            events::before_commit(before_commit);
            events::on_transaction_end(forget_those_of_the_transaction);
        });
    }
}

/// A SET or a RESET that commits ends an earlier loss, and makes one of this transaction last.
fn before_commit() -> Result<()> {
    let is_set_or_reset = |name: &CStr| {
        matches!(
            Record::of(name).last_change,
            Some(GucStackState::GUC_SET | GucStackState::GUC_SET_LOCAL)
        )
    };
    let mut losses = LOSSES.get();
    losses.retain(|loss| loss.scope != Scope::Session || !is_set_or_reset(loss.name));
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

/// Whether the role that gave a placeholder its value may set a superuser's setting of that name.
fn was_allowed(name: &CStr, placeholder: &Record) -> bool {
    if placeholder.set_in_context == GucContext::PGC_SUSET {
        return true;
    }
    let privilege = pg_sys::AclMode::from(pg_sys::ACL_SET);
    // SAFETY: the name is a string, and any role can be looked up.
    let verdict =
        unsafe { pg_sys::pg_parameter_aclcheck(name.as_ptr(), placeholder.set_by, privilege) };
    verdict == pg_sys::AclResult::ACLCHECK_OK
}

/// Tries a value as the load did, but changes nothing.
fn can_be_applied(name: &CStr, text: &str) -> bool {
    let text = encoding::from_utf8(text);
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
