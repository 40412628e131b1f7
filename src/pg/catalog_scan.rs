//! Scans a system catalog, for rows that no system cache provides.

use std::ffi::c_int;
use std::ops::ControlFlow;

use pgrx::pg_sys::{self, HeapTuple, Oid};

/// Which versions of the rows a scan sees.
#[derive(Clone, Copy)]
pub(super) enum Versions {
    Current,
    /// Every version, including those that have been updated or deleted.
    All,
}

/// Calls `visit` with each row of `catalog` that matches `keys`, each a column and an OID, until
/// `visit` returns `Break`. The row is valid only during the call.
///
/// # Safety
/// `index` is invalid, or the catalog's index on the keys' columns.
pub(super) unsafe fn for_rows_until(
    catalog: Oid,
    index: Oid,
    keys: &[(i16, Oid)],
    versions: Versions,
    mut visit: impl FnMut(HeapTuple) -> ControlFlow<()>,
) {
    let lock = pg_sys::AccessShareLock as pg_sys::LOCKMODE;
    let mut scan_keys = vec![pg_sys::ScanKeyData::default(); keys.len()];
    // SAFETY: the caller guarantees that the index fits the keys. The keys outlive the scan.
    unsafe {
        for (key, (column, value)) in scan_keys.iter_mut().zip(keys) {
            let equal = pg_sys::BTEqualStrategyNumber as pg_sys::StrategyNumber;
            pg_sys::ScanKeyInit(key, *column, equal, pg_sys::F_OIDEQ.into(), (*value).into());
        }
        let snapshot = match versions {
            Versions::Current => std::ptr::null_mut(),
            Versions::All => &raw mut pg_sys::SnapshotAnyData,
        };
        let relation = pg_sys::table_open(catalog, lock);
        let scan = pg_sys::systable_beginscan(
            relation,
            index,
            index != Oid::INVALID,
            snapshot,
            keys.len() as c_int,
            scan_keys.as_mut_ptr(),
        );
        loop {
            let row = pg_sys::systable_getnext(scan);
            if row.is_null() || visit(row).is_break() {
                break;
            }
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(relation, lock);
    }
}
