//! Model-checks the lock-free paths: loom runs each test again and again, under the interleavings
//! and the stale reads that its atomics allow.

mod cursors;
mod fixture;
mod guard;
mod lease;
mod order;
mod range;
mod unlocked;

use std::sync::Arc;

/// Runs two things at once on `shared`.
fn race<S: 'static, A: 'static, B>(
    shared: &Arc<S>,
    one: impl FnOnce(&S) -> A + 'static,
    other: impl FnOnce(&S) -> B,
) -> (A, B) {
    let theirs = shared.clone();
    let thread = loom::thread::spawn(move || one(&theirs));
    let ours = other(shared);
    (thread.join().unwrap(), ours)
}

#[track_caller]
fn assert_distinct<T: Ord + std::fmt::Debug>(values: impl IntoIterator<Item = T>) {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();
    assert!(
        values.windows(2).all(|pair| pair[0] < pair[1]),
        "a repeat in {values:?}"
    );
}
