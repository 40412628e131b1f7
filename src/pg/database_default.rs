//! Applies a database's default for a setting to this connection. ALTER DATABASE by itself affects
//! only later connections.
//!
//! A SET alone would last only until RESET ALL, which poolers run. A change to the default cannot
//! be rolled back, so it is applied at the commit.

use std::ffi::{CStr, CString, c_int};

use idgen_core::error::{Code, Result};
use pgrx::pg_sys::{self, TransactionId};

use super::encoding::from_utf8;
use super::guc_record::Record;
use super::local::{Local, Once};
use super::{catalog, events, spi};

#[derive(Clone)]
struct Change {
    name: &'static CStr,
    value: CString,
    /// The transaction or subtransaction that made the change.
    made_in: TransactionId,
}

static CHANGES: Local<Vec<Change>> = Local::new(Vec::new());

pub fn set_at_commit(name: &'static CStr, value: i64) {
    static SUBSCRIBED: Once = Once::new();
    SUBSCRIBED.run(|| {
        events::before_commit(forget_rolled_back_changes);
        events::before_prepare(refuse_to_prepare);
        events::on_commit(apply);
        events::on_transaction_end(|| _ = CHANGES.replace(Vec::new()));
    });
    let change = Change {
        name,
        value: from_utf8(&value.to_string()),
        // SAFETY: we are in a transaction that has written already.
        made_in: unsafe { pg_sys::GetCurrentTransactionId() },
    };
    CHANGES.with(|changes| changes.push(change));
}

fn forget_rolled_back_changes() -> Result<()> {
    let mut changes = CHANGES.get();
    // SAFETY: the function accepts any transaction ID.
    changes.retain(|change| unsafe { pg_sys::TransactionIdIsCurrentTransactionId(change.made_in) });
    CHANGES.replace(changes);
    Ok(())
}

/// Fails if a change is pending, because this connection would not learn whether the prepared
/// transaction commits.
fn refuse_to_prepare() -> Result<()> {
    match CHANGES.get().first() {
        None => Ok(()),
        Some(change) => Err(Code::NOT_SUPPORTED
            .error(format!(
                "cannot PREPARE a transaction that has changed the database's {}",
                change.name.to_string_lossy()
            ))
            .hint("Call idgen_set_shard() in a transaction of its own, and COMMIT that.")),
    }
}

fn apply() {
    for change in CHANGES.get() {
        // Report a failure as a WARNING, because an error after the commit would be a PANIC.
        set_default(change.name, &change.value, pg_sys::WARNING as c_int);
    }
}

fn set_default(name: &CStr, value: &CStr, error_level: c_int) {
    // SAFETY: the name and the value are C strings. With `PGC_SUSET` the call reads no catalog.
    unsafe {
        pg_sys::set_config_option(
            name.as_ptr(),
            value.as_ptr(),
            pg_sys::GucContext::PGC_SUSET,
            pg_sys::GucSource::PGC_S_DATABASE,
            pg_sys::GucAction::GUC_ACTION_SET,
            true,
            error_level,
            false,
        );
    }
}

/// Brings an integer setting in line with the database's committed default, which may have changed
/// since this connection began. `current` is the setting's value now.
///
/// If the default has changed, this takes all the database's defaults whose names have the same
/// prefix, as a new connection would. If the default is gone, the setting becomes `unset`.
pub fn follow(name: &CStr, current: i64, unset: i64) -> Result<()> {
    // SAFETY: it reads a global.
    if unsafe { pg_sys::IsInParallelMode() } {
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
    let is_overridden = Record::of(name).source > pg_sys::GucSource::PGC_S_DATABASE;
    let error = if is_overridden {
        pg_sys::DEBUG1
    } else {
        pg_sys::PGERROR
    } as c_int;
    // SAFETY: PostgreSQL accepts any transaction ID here.
    let is_ours = |xid: u32| unsafe { pg_sys::TransactionIdIsCurrentTransactionId(xid.into()) };
    match defaults.last() {
        None if Record::of(name).source == pg_sys::GucSource::PGC_S_DATABASE => {
            set_default(name, &from_utf8(&unset.to_string()), error);
        }
        Some((_, value, made_in)) if *value != current.to_string() && !is_ours(*made_in) => {
            for (name, value, _) in &defaults {
                set_default(&from_utf8(name), &from_utf8(value), error);
            }
        }
        _ => {}
    }
    Ok(())
}
