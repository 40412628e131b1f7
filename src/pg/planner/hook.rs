//! Setting `get_relation_info_hook` only for the queries that need it. Left in place, it would add
//! over 1% to the planning of a simple query.

use std::ffi::c_void;

use pgrx::pg_guard;
use pgrx::pg_sys::{self, MemoryContext, Oid, PlannerInfo, RelOptInfo, ffi::pg_guard_ffi_boundary};

use super::{Table, table_is_read};
use crate::pg::local::Local;

type Hook = unsafe extern "C-unwind" fn(*mut PlannerInfo, Oid, bool, *mut RelOptInfo);

static IS_SET: Local<bool> = Local::new(false);
/// Another extension's hook, which ours has taken the place of.
static EARLIER: Local<Option<Hook>> = Local::new(None);
/// The calls of `keep_set_during` whose memory is still there. One planning can be inside another.
static USERS: Local<usize> = Local::new(0);

/// Sets the hook at least until the planner's memory is freed, which it also is after an error.
///
/// # Safety
/// `memory` is a live context.
pub(super) unsafe fn keep_set_during(memory: MemoryContext) {
    // SAFETY: the callback is allocated in the context that it is registered with. Both functions
    // have the right types, and the library is never unloaded.
    unsafe {
        let size = size_of::<pg_sys::MemoryContextCallback>();
        let callback: *mut pg_sys::MemoryContextCallback =
            pg_sys::MemoryContextAllocZero(memory, size).cast();
        (*callback).func = Some(memory_is_freed);
        pg_sys::MemoryContextRegisterResetCallback(memory, callback);
        USERS.with(|users| *users += 1);
        if !IS_SET.replace(true) {
            EARLIER.replace(pg_sys::get_relation_info_hook);
            pg_sys::get_relation_info_hook = Some(ours);
        }
    }
}

#[pg_guard]
extern "C-unwind" fn memory_is_freed(_argument: *mut c_void) {
    USERS.with(|users| *users -= 1);
    // SAFETY: it reads and writes a global.
    unsafe {
        // An extension that was loaded meanwhile has put its hook before ours, and goes on calling it.
        let first: Option<Hook> = pg_sys::get_relation_info_hook;
        let is_first = first.is_some_and(|first| std::ptr::fn_addr_eq(first, ours as Hook));
        if USERS.get() == 0 && is_first {
            pg_sys::get_relation_info_hook = EARLIER.get();
            IS_SET.replace(false);
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn ours(
    root: *mut PlannerInfo,
    oid: Oid,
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
