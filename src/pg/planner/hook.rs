//! The planner's hook that runs once for each table of a query.

#[cfg(feature = "pg19")]
use pg_sys::{build_simple_rel_hook as HOOK, build_simple_rel_hook_type as Hook};
#[cfg(not(feature = "pg19"))]
use pg_sys::{get_relation_info_hook as HOOK, get_relation_info_hook_type as Hook};
use pgrx::pg_guard;
use pgrx::pg_sys::{self, PlannerInfo, RelOptInfo, ffi::pg_guard_ffi_boundary};

use super::rewrite_for_table;
use crate::pg::local::Local;

/// The hook that another extension had installed before ours. Ours calls it first.
static PREVIOUS_HOOK: Local<Hook> = Local::new(None);

/// Sets the hook for the rest of this connection.
pub(super) fn install() {
    static IS_INSTALLED: Local<bool> = Local::new(false);
    if !IS_INSTALLED.replace(true) {
        // SAFETY: the function has the hook's type, and the library is never unloaded.
        unsafe { PREVIOUS_HOOK.replace((&raw mut HOOK).replace(Some(table_hook))) };
    }
}

#[cfg(not(feature = "pg19"))]
#[pg_guard]
unsafe extern "C-unwind" fn table_hook(
    root: *mut PlannerInfo,
    oid: pg_sys::Oid,
    is_parent: bool,
    info: *mut RelOptInfo,
) {
    // SAFETY: only the planner calls this, directly or through another hook.
    unsafe {
        if let Some(previous) = PREVIOUS_HOOK.get() {
            pg_guard_ffi_boundary(|| previous(root, oid, is_parent, info));
        }
        rewrite_for_table(root, oid, is_parent, info);
    }
}

#[cfg(feature = "pg19")]
#[pg_guard]
unsafe extern "C-unwind" fn table_hook(
    root: *mut PlannerInfo,
    info: *mut RelOptInfo,
    entry: *mut pg_sys::RangeTblEntry,
) {
    // SAFETY: only the planner calls this, directly or through another hook.
    unsafe {
        if let Some(previous) = PREVIOUS_HOOK.get() {
            pg_guard_ffi_boundary(|| previous(root, info, entry));
        }
        // This hook also runs for subqueries, functions and VALUES.
        if (*entry).rtekind == pg_sys::RTEKind::RTE_RELATION {
            rewrite_for_table(root, (*entry).relid, (*entry).inh, info);
        }
    }
}
