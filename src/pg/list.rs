//! Reading PostgreSQL's `List`.

use pgrx::pg_sys::{List, ListCell, Node};

/// # Safety
/// `list` is null, which is the empty list, or a list that is not changed or freed during `'a`.
pub(super) unsafe fn cells<'a>(list: *mut List) -> &'a [ListCell] {
    // SAFETY: the caller guarantees that the list is null, or valid for `'a`.
    unsafe {
        match list.as_ref() {
            Some(list) => std::slice::from_raw_parts(list.elements, list.length as usize),
            None => &[],
        }
    }
}

/// # Safety
/// `list` is null, or a list of nodes that is not changed or freed while the iterator lasts.
pub(super) unsafe fn nodes(list: *mut List) -> impl Iterator<Item = *mut Node> {
    // SAFETY: the caller guarantees that the list stays valid, and that its cells hold pointers.
    unsafe { cells(list).iter().map(|cell| cell.ptr_value.cast()) }
}
