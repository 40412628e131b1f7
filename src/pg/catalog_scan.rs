//! Scans a system catalog, for rows that no system cache provides.

use std::ffi::c_int;

use pgrx::pg_sys::{self, HeapTuple, Oid};

/// Which versions of the rows a scan sees.
#[derive(Clone, Copy)]
pub(super) enum Versions {
    Current,
    /// Every version, including those that have been updated or deleted.
    All,
}

/// The columns that a scan compares, each with the OID that it must hold.
pub(super) type Keys = [(i16, Oid)];

/// Calls `visit` with each row of `catalog` that matches `keys`, for as long as `visit` returns
/// true. The row is valid only during the call.
///
/// # Safety
/// `index` is invalid, or the catalog's index on the keys' columns.
pub(super) unsafe fn for_rows_while(
    catalog: Oid,
    index: Oid,
    keys: &Keys,
    versions: Versions,
    mut visit: impl FnMut(HeapTuple) -> bool,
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
        let (has_index, count) = (index != Oid::INVALID, keys.len() as c_int);
        let keys = scan_keys.as_mut_ptr();
        let scan = pg_sys::systable_beginscan(relation, index, has_index, snapshot, count, keys);
        loop {
            let row = pg_sys::systable_getnext(scan);
            if row.is_null() || !visit(row) {
                break;
            }
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(relation, lock);
    }
}
