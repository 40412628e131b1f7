//! The order of UUIDv7s across connections.

use std::sync::Arc;

use idgen_core::uuid::{Order, Stamp};
use loom::sync::atomic::{AtomicI64, Ordering::Relaxed};

use crate::{assert_distinct, race};

#[test]
fn racing_callers_get_distinct_rising_stamps_from_a_clock_that_stalls_or_steps_back() {
    loom::model(|| {
        let at = |order: &Order, now_s: i64| order.next(|| Stamp::at(now_s, 0));
        let (ours, theirs) = race(
            &Arc::default(),
            move |order| at(order, 1000),
            |order| [at(order, 1000), at(order, 990)],
        );
        assert!(theirs[0] < theirs[1]);
        assert_distinct([ours, theirs[0], theirs[1]]);
    });
}

#[test]
fn a_caller_that_was_paused_for_minutes_does_not_take_the_order_back() {
    fn next((order, clock_s): &(Order, AtomicI64)) -> Stamp {
        order.next(|| Stamp::at(clock_s.load(Relaxed), 0))
    }
    loom::model(|| {
        let server = Arc::new((Order::default(), AtomicI64::new(1000)));
        let pass_time = |server: &(Order, AtomicI64)| {
            server.1.store(2000, Relaxed);
            next(server)
        };
        let (later, paused) = race(&server, pass_time, next);
        assert!(paused != later && next(&server) > paused.max(later));
    });
}
