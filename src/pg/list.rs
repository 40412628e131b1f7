//! Reading PostgreSQL's `List`.

use pgrx::pg_sys::{List, Node};

/// # Safety
/// `list` is null, or a list of nodes that is not changed or freed while the iterator lasts.
pub(super) unsafe fn nodes(list: *mut List) -> impl Iterator<Item = *mut Node> {
    // SAFETY: the caller guarantees that the list stays valid, and that its cells hold pointers.
    unsafe {
        let len = list.as_ref().map_or(0, |list| list.length as usize);
        (0..len).map(move |at| (*(*list).elements.add(at)).ptr_value.cast())
    }
}
