//! Gives the calling connection the default that ALTER DATABASE has just given all later ones.
//!
//! A SET alone would last only until RESET ALL, which poolers run. The default is not
//! transactional, so it changes at the commit.

use std::ffi::{CStr, CString, c_int};

use pgrx::pg_sys::{self, TransactionId};

use super::events;
use super::local::{Local, Once};
use crate::ids::error::Result;

#[derive(Clone)]
struct Change {
    name: &'static CStr,
    value: CString,
    /// The transaction or savepoint that made it.
    made_in: TransactionId,
}

static CHANGES: Local<Vec<Change>> = Local::new(Vec::new());

pub fn set_at_commit(name: &'static CStr, value: i64) {
    static SUBSCRIBED: Once = Once::new();
    SUBSCRIBED.run(|| {
        events::before_commit(forget_those_rolled_back);
        events::on_commit(apply);
        events::on_transaction_end(|| _ = CHANGES.replace(Vec::new()));
    });
    let change = Change {
        name,
        value: super::encoding::from_utf8(&value.to_string()),
        // SAFETY: we are in a transaction that has written already.
        made_in: unsafe { pg_sys::GetCurrentTransactionId() },
    };
    CHANGES.with(|changes| changes.push(change));
}

fn forget_those_rolled_back() -> Result<()> {
    let mut changes = CHANGES.get();
    // SAFETY: any ID can be asked about.
    changes.retain(|change| unsafe { pg_sys::TransactionIdIsCurrentTransactionId(change.made_in) });
    CHANGES.replace(changes);
    Ok(())
}

fn apply() {
    for change in CHANGES.get() {
        // SAFETY: both are strings. In this context it reads no catalog, and raises no error.
        unsafe {
            pg_sys::set_config_option(
                change.name.as_ptr(),
                change.value.as_ptr(),
                pg_sys::GucContext::PGC_SUSET,
                pg_sys::GucSource::PGC_S_DATABASE,
                pg_sys::GucAction::GUC_ACTION_SET,
                true,
                pg_sys::WARNING as c_int,
                false,
            );
        }
    }
}
