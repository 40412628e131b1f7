//! `CurrentRange::take` against the one caller that holds the chain's lock.

use std::sync::Arc;

use idgen_core::range::{Chain, CurrentRange, Grant, Range};

use crate::race;

/// A chain of `ranges`, with the first of them open.
fn stock(ranges: &[(i64, i64)]) -> (Chain, Arc<CurrentRange>) {
    let (mut chain, cursor) = (Chain::default(), CurrentRange::default());
    for &(first, last) in ranges {
        let grant = Grant {
            range: Range { first, last },
            step: 100,
            max_claim: 100,
            max_value: i64::MAX,
        };
        chain.accept("orders", grant).unwrap();
    }
    assert!(chain.refill(&cursor, 0));
    (chain, Arc::new(cursor))
}

fn take_twice(cursor: &CurrentRange) -> Vec<i64> {
    [cursor.take(), cursor.take()]
        .into_iter()
        .flatten()
        .collect()
}

/// What a caller does that finds the cursor empty.
fn refill_and_take(chain: &mut Chain, cursor: &CurrentRange) -> Option<i64> {
    chain.refill(cursor, 0);
    cursor.take()
}

fn drain(chain: &mut Chain, cursor: &CurrentRange) -> Vec<i64> {
    let mut values = Vec::new();
    while chain.refill(cursor, 0) {
        values.extend(cursor.take());
    }
    values
}

#[test]
fn each_value_in_hand_is_issued_once_and_none_from_between_two_ranges() {
    // With a last value to race for, and with none, so that the race is with the opening.
    for taken_before in [0, 1] {
        loom::model(move || {
            let (mut chain, cursor) = stock(&[(-1, -1), (10, 11), (20, 20)]);
            let mut all: Vec<i64> = (0..taken_before).filter_map(|_| cursor.take()).collect();
            let (taken, refilled) = race(&cursor, take_twice, |cursor| {
                refill_and_take(&mut chain, cursor)
            });
            assert!(taken.is_sorted());
            all.extend(
                taken
                    .into_iter()
                    .chain(refilled)
                    .chain(drain(&mut chain, &cursor)),
            );
            all.sort_unstable();
            assert_eq!(all, [-1, 10, 11, 20]);
        });
    }
}

#[test]
fn a_discard_gives_up_what_it_is_told_to_and_brings_nothing_back() {
    const IN_HAND: [i64; 5] = [1, 2, 3, 10, 11];
    // Inside the open portion, between the ranges, and inside the one behind.
    for past in [1, 5, 10] {
        loom::model(move || {
            let (mut chain, cursor) = stock(&[(1, 3), (10, 11)]);
            let (taken, ()) = race(&cursor, take_twice, |cursor| {
                chain.discard_through(cursor, past)
            });
            let drained = drain(&mut chain, &cursor);
            assert!(drained.iter().all(|value| *value > past), "{drained:?}");
            let mut all = [taken, drained].concat();
            all.sort_unstable();
            let expected: Vec<i64> = IN_HAND
                .into_iter()
                .filter(|value| *value > past || all.contains(value))
                .collect();
            assert_eq!(all, expected);
        });
    }
}
