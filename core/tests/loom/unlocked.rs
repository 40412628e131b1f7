//! What is read or changed with no lock, while another process may take it away.

use std::sync::Arc;

use idgen_core::pin_count::PinCount;
use idgen_core::watch::{BufferTag, SequenceRow, Watch};
use loom::cell::Cell;
use loom::sync::atomic::{Ordering::*, fence};

use crate::race;

#[test]
fn a_watch_never_takes_another_page_for_its_sequence() {
    loom::model(|| {
        let buffer: Arc<(BufferTag, SequenceRow)> = Arc::default();
        let watch = Watch::new(&buffer.0, &buffer.1);
        // As PostgreSQL does: the tag under a lock, and then the page.
        let replace_page = |(tag, row): &(BufferTag, SequenceRow)| {
            tag.file.store(1, Relaxed);
            fence(Release);
            row.last_value.store(7, Relaxed);
        };
        let read = |_: &(BufferTag, SequenceRow)| {
            // So that the other thread may run first.
            loom::thread::yield_now();
            watch.position()
        };
        let (_, seen) = race(&buffer, replace_page, read);
        assert!(seen.is_none_or(|position| position.last_value == 0));
    });
}

/// Loom fails a model in which two threads use a `Cell` with nothing to order them.
#[derive(Default)]
struct Slot {
    state: PinCount,
    value: Cell<i64>,
}

#[test]
fn a_value_is_never_replaced_under_a_pin_and_its_evictor_sees_all_that_was_done_to_it() {
    loom::model(|| {
        let use_it = |slot: &Slot| {
            let is_pinned = slot.state.pin(0);
            if is_pinned {
                assert_eq!(slot.value.replace(1), 0);
                slot.state.unpin();
            }
            is_pinned
        };
        let evict = |slot: &Slot| {
            loom::thread::yield_now();
            slot.state.invalidate().then(|| slot.value.replace(-1))
        };
        #[allow(
            clippy::arc_with_non_send_sync,
            reason = "loom's threads share one real thread"
        )]
        let (was_used, last_value) = race(&Arc::new(Slot::default()), use_it, evict);
        assert!(last_value.is_none_or(|value| value == i64::from(was_used)));
    });
}
