//! Applies a database's default for a setting to this connection. ALTER DATABASE by itself affects
//! only later connections.
//!
//! A SET alone would last only until RESET ALL, which poolers run. A change to the default cannot
//! be rolled back, so it is applied at the commit.

use std::ffi::CStr;

use idgen_core::error::{Code, Result};
use pgrx::pg_sys::{self, GucSource::PGC_S_DATABASE, TransactionId};

use super::encoding::from_utf8;
use super::guc_record::Record;
use super::local::Local;
use super::{catalog, events, guc, spi, transaction};

#[derive(Clone)]
struct Change {
    name: &'static CStr,
    value: i64,
    /// The transaction or subtransaction that made the change.
    made_in: TransactionId,
}

static CHANGES: Local<Vec<Change>> = Local::new(Vec::new());

pub fn set_at_commit(name: &'static CStr, value: i64) {
    events::BEFORE_COMMIT.subscribe(forget_rolled_back_changes);
    events::BEFORE_PREPARE.subscribe(refuse_to_prepare);
    events::COMMIT.subscribe(apply);
    events::TRANSACTION_END.subscribe(|| _ = CHANGES.replace(Vec::new()));
    let change = Change {
        name,
        value,
        // SAFETY: we are in a transaction that has written already.
        made_in: unsafe { pg_sys::GetCurrentTransactionId() },
    };
    CHANGES.with(|changes| changes.push(change));
}

fn forget_rolled_back_changes() -> Result<()> {
    let mut changes = CHANGES.get();
    changes.retain(|change| is_ours(change.made_in));
    CHANGES.replace(changes);
    Ok(())
}

/// Fails if a change is pending, because this connection would not learn whether the prepared
/// transaction commits.
fn refuse_to_prepare() -> Result<()> {
    let Some(change) = CHANGES.get().pop() else {
        return Ok(());
    };
    let name = change.name.to_string_lossy();
    let message = format!("cannot PREPARE a transaction that has changed the database's {name}");
    let hint = "Call idgen_set_shard() in a transaction of its own, and COMMIT that.";
    Err(Code::NOT_SUPPORTED.error(message).hint(hint))
}

fn apply() {
    for change in CHANGES.get() {
        // Report a failure as a WARNING, because an error after the commit would be a PANIC.
        set_default(change.name, &change.value.to_string(), pg_sys::WARNING);
    }
}

fn set_default(name: &CStr, value: &str, error_level: u32) {
    guc::set(name, value, PGC_S_DATABASE, true, error_level);
}

/// Returns whether a transaction is this one, or one of its subtransactions that has not failed.
fn is_ours(transaction: TransactionId) -> bool {
    // SAFETY: PostgreSQL accepts any transaction ID here.
    unsafe { pg_sys::TransactionIdIsCurrentTransactionId(transaction) }
}

/// Brings an integer setting in line with the database's committed default, which may have changed
/// since this connection began. `current` is the setting's value now.
///
/// If the default has changed, this takes all the database's defaults whose names have the same
/// prefix, as a new connection would. If the default is gone, the setting becomes `unset`.
pub fn follow(name: &CStr, current: i64, unset: i64) -> Result<()> {
    if transaction::is_parallel() {
        return Ok(());
    }
    let parameters = [
        catalog::database().into(),
        (&*name.to_string_lossy()).into(),
    ];
    let sql = include_str!("database_defaults.sql");
    let defaults = spi::run_as(catalog::user(), sql, &parameters, |row| {
        let (name, value): (String, String) = (row.get(c"name"), row.get(c"value"));
        Ok((name, value, row.get::<i64>(c"made_in") as u32))
    })?;
    // An invalid default is no error for a connection that has a value of its own.
    let source = Record::of(name).source;
    let error = if source > PGC_S_DATABASE {
        pg_sys::DEBUG1
    } else {
        pg_sys::PGERROR
    };
    match defaults.last() {
        None if source == PGC_S_DATABASE => set_default(name, &unset.to_string(), error),
        Some((_, value, xid)) if *value != current.to_string() && !is_ours((*xid).into()) => {
            for (name, value, _) in &defaults {
                set_default(&from_utf8(name), value, error);
            }
        }
        _ => {}
    }
    Ok(())
}
