//! Reading PostgreSQL's `List`.

use pgrx::pg_sys::{List, ListCell, Node};

/// # Safety
/// `list` is null, which is the empty list, or a list that is not changed or freed during `'a`.
pub(super) unsafe fn cells<'a>(list: *mut List) -> &'a [ListCell] {
    // SAFETY: by the caller's promise.
    unsafe {
        match list.as_ref() {
            Some(list) => std::slice::from_raw_parts(list.elements, list.length as usize),
            None => &[],
        }
    }
}

/// # Safety
/// As for [`cells`], and the list holds nodes.
pub(super) unsafe fn nodes(list: *mut List) -> impl Iterator<Item = *mut Node> {
    // SAFETY: by the caller's promise.
    unsafe { cells(list).iter().map(|cell| cell.ptr_value.cast()) }
}
