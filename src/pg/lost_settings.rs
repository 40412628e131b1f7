//! Detects when PostgreSQL discards a setting's value as the library loads.
//!
//! Before the load, a setting is a placeholder, which accepts any text from any role. At the load
//! PostgreSQL applies each text again, and only warns if it cannot. The setting then falls back to
//! a value that may not be what anyone meant. We check both the value that the connection started
//! with and the current one.

use std::ffi::CStr;

use idgen_core::error::Result;
use pgrx::pg_sys::{self, GucContext, GucSource, GucStackState};

use super::guc_record::{Record, show};
use super::local::Local;
use super::{catalog, events, guc, transaction};

/// How long a lost value would have been in force.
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
    /// The loss ends once the setting has a value from this source or one of higher priority.
    /// `None` if the value that it fell back to has such a source already, so that the source
    /// proves nothing.
    replaced_from: Option<GucSource::Type>,
}

static LOSSES: Local<Vec<Loss>> = Local::new(Vec::new());

/// Returns the name of a setting that has lost its value and not been given another, if any.
#[inline(always)]
pub fn first_lost() -> Option<&'static CStr> {
    #[cold]
    fn unreplaced() -> Option<&'static CStr> {
        let is_replaced = |it: &Loss| {
            it.replaced_from
                .is_some_and(|from| Record::of(it.name).source >= from)
        };
        Some(LOSSES.get().into_iter().find(|it| !is_replaced(it))?.name)
    }
    LOSSES
        .with(|all| !all.is_empty())
        .then(unreplaced)
        .flatten()
}

/// Runs `define`, and records any value that the placeholder had and the defined setting lacks.
pub(super) fn record_losses(name: &'static CStr, define: impl FnOnce()) {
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

    // A connection's options replace the database's value in a placeholder, even if the role may
    // not change the setting. The load then rejects the option, and both values are lost.
    if after.start_source < before.start_source {
        lose(Scope::Start, Some(before.start_source));
    }
    // A SET by a role without the privilege loses nothing: the administrator's value stays.
    let session = GucSource::PGC_S_SESSION;
    if before.source == session && was_allowed(name, &before) && !can_be_applied(name, &text) {
        let scope = match before.last_change {
            None => Scope::Session,
            Some(GucStackState::GUC_SET) => Scope::Uncommitted,
            Some(_) => Scope::Transaction,
        };
        lose(scope, Some(session).filter(|_| after.source < session));
        events::BEFORE_COMMIT.subscribe(before_commit);
        events::TRANSACTION_END.subscribe(forget_transaction_losses);
    }
}

/// Updates the losses at a commit. A committed SET or RESET ends a loss from an earlier
/// transaction, and a loss from this transaction's SET now lasts for the session.
fn before_commit() -> Result<()> {
    use GucStackState::{GUC_SET, GUC_SET_LOCAL};
    let is_set = |name| matches!(Record::of(name).last_change, Some(GUC_SET | GUC_SET_LOCAL));
    let mut losses = LOSSES.get();
    losses.retain(|loss| loss.scope != Scope::Session || !is_set(loss.name));
    for loss in losses
        .iter_mut()
        .filter(|it| it.scope == Scope::Uncommitted)
    {
        loss.scope = Scope::Session;
    }
    LOSSES.replace(losses);
    Ok(())
}

fn forget_transaction_losses() {
    LOSSES.with(|losses| losses.retain(|loss| matches!(loss.scope, Scope::Start | Scope::Session)));
}

/// Returns whether the role that set a placeholder may change a superuser setting of that name.
fn was_allowed(name: &CStr, placeholder: &Record) -> bool {
    if placeholder.set_in_context == GucContext::PGC_SUSET {
        return true;
    }
    let privilege = pg_sys::AclMode::from(pg_sys::ACL_SET);
    // SAFETY: the name is a C string, and any role can be looked up.
    let verdict =
        unsafe { pg_sys::pg_parameter_aclcheck(name.as_ptr(), placeholder.set_by, privilege) };
    verdict == pg_sys::AclResult::ACLCHECK_OK
}

/// Returns whether the load could apply a value. It tries the value, but changes nothing.
fn can_be_applied(name: &CStr, text: &str) -> bool {
    // Parallel mode does not stop this trial, but it does stop the load from applying the value on
    // a server that lacks `GUC_ALLOW_IN_PARALLEL`. So that case is checked separately.
    let allows_parallel = !matches!(catalog::server_version(), ..150_008 | 160_000..160_004);
    guc::set(name, text, GucSource::PGC_S_SESSION, false, pg_sys::DEBUG5)
        && (allows_parallel || !transaction::is_parallel())
}
