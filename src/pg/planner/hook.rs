//! The planner's hook that runs once for each table of a query.

#[cfg(feature = "pg19")]
use pg_sys::{build_simple_rel_hook as HOOK, build_simple_rel_hook_type as Hook};
#[cfg(not(feature = "pg19"))]
use pg_sys::{get_relation_info_hook as HOOK, get_relation_info_hook_type as Hook};
use pgrx::pg_guard;
use pgrx::pg_sys::{self, PlannerInfo, RelOptInfo, ffi::pg_guard_ffi_boundary};

use super::{Table, table_is_read};
use crate::pg::local::{Local, Once};

/// Another extension's hook, which ours has taken the place of.
static EARLIER: Local<Hook> = Local::new(None);

/// Sets the hook for the rest of this connection.
pub(super) fn set() {
    static SET: Once = Once::new();
    // SAFETY: the function has the hook's type, and the library is never unloaded.
    SET.run(|| unsafe {
        EARLIER.replace(HOOK);
        HOOK = Some(ours);
    });
}

#[cfg(not(feature = "pg19"))]
#[pg_guard]
unsafe extern "C-unwind" fn ours(
    root: *mut PlannerInfo,
    oid: pg_sys::Oid,
    is_parent: bool,
    info: *mut RelOptInfo,
) {
    // SAFETY: only the planner calls this, directly or through another hook.
    unsafe {
        if let Some(earlier) = EARLIER.get() {
            pg_guard_ffi_boundary(|| earlier(root, oid, is_parent, info));
        }
        table_is_read(
            root,
            Table {
                oid,
                is_parent,
                info,
            },
        );
    }
}

#[cfg(feature = "pg19")]
#[pg_guard]
unsafe extern "C-unwind" fn ours(
    root: *mut PlannerInfo,
    info: *mut RelOptInfo,
    entry: *mut pg_sys::RangeTblEntry,
) {
    // SAFETY: only the planner calls this, directly or through another hook.
    unsafe {
        if let Some(earlier) = EARLIER.get() {
            pg_guard_ffi_boundary(|| earlier(root, info, entry));
        }
        // This hook also runs for subqueries, functions and VALUES.
        if (*entry).rtekind == pg_sys::RTEKind::RTE_RELATION {
            let (oid, is_parent) = ((*entry).relid, (*entry).inh);
            table_is_read(
                root,
                Table {
                    oid,
                    is_parent,
                    info,
                },
            );
        }
    }
}
