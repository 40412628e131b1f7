//! `Generator::take` against itself, a reservation and an advance. The fixture checks every ID against
//! the durable ceiling.

use std::sync::Arc;

use crate::fixture::Fixture;
use crate::{assert_distinct, race};

#[test]
fn racing_callers_get_distinct_rising_ids_across_a_carry_and_a_new_millisecond() {
    loom::model(|| {
        let (fixture, first) = Fixture::running(100);
        let twice = |times_ms: [i64; 2]| {
            move |it: &Fixture| times_ms.map(|now_ms| it.take(now_ms, None).unwrap())
        };
        let (ours, theirs) = race(&Arc::new(fixture), twice([100, 100]), twice([101, 99]));
        assert!(
            [ours, theirs]
                .iter()
                .all(|ids| first < ids[0] && ids[0] < ids[1])
        );
        assert_distinct([ours, theirs].concat());
    });
}

#[test]
fn nobody_issues_from_a_block_before_it_is_durable() {
    loom::model(|| {
        let (fixture, first) = Fixture::running(100);
        let (taken, reserved) = race(
            &Arc::new(fixture),
            |it| it.take(5000, None),
            |it| it.next(5000),
        );
        assert_distinct(taken.into_iter().chain([first, reserved]));
    });
}

#[test]
fn an_empty_guard_issues_nothing_below_the_ceiling_that_another_caller_is_reading() {
    const CEILING: i64 = 9001;
    loom::model(|| {
        let (taken, reserved) = race(
            &Arc::new(Fixture::restarted(CEILING)),
            |it| it.take(100, None),
            |it| it.next(100),
        );
        assert!(
            reserved > CEILING && taken.is_none_or(|id| id > CEILING && id != reserved),
            "{taken:?}, {reserved}"
        );
    });
}

#[test]
fn racing_reservations_never_lower_the_ceiling() {
    loom::model(|| {
        let fixture = Arc::new(Fixture::running(100).0);
        let (early, late) = race(&fixture, |it| it.next(2000), |it| it.next(9000));
        let last = fixture.next(100);
        assert!(early != late && last > early.max(late));
    });
}

#[test]
fn a_take_that_races_an_advance_cannot_undo_it() {
    // Inside the block, and beyond it.
    for past in [401, 9001] {
        loom::model(move || {
            let fixture = Arc::new(Fixture::running(100).0);
            let (taken, after) = race(
                &fixture,
                |it| [it.take(100, None), it.take(300, None)],
                |it| {
                    it.ceiling().advance(it.lock(), past).unwrap();
                    it.next(100)
                },
            );
            let last = fixture.next(100);
            assert!(after > past && last > after && taken.iter().all(|id| *id < Some(last)));
            assert_distinct(taken.into_iter().flatten().chain([after]));
        });
    }
}

#[test]
fn another_shard_issues_nothing_below_the_ceiling_that_an_empty_guard_is_reading() {
    const CEILING: i64 = 9001;
    loom::model(|| {
        let (taken, _) = race(
            &Arc::new(Fixture::restarted(CEILING)),
            |it| it.take_for_another_shard(100),
            |it| it.next(100),
        );
        assert!(taken.is_none_or(|id| id > CEILING), "{taken:?}");
    });
}

#[test]
fn another_shard_repeats_nothing_across_an_advance_and_goes_on_above_it() {
    loom::model(|| {
        let (taken, after) = race(
            &Arc::new(Fixture::running(100).0),
            |it| [100, 100].map(|now_ms| it.take_for_another_shard(now_ms).unwrap()),
            |it| {
                it.ceiling().advance(it.lock(), 401).unwrap();
                it.take_for_another_shard(100).unwrap()
            },
        );
        assert!(after > 401);
        assert_distinct([taken[0], taken[1], after]);
    });
}

#[test]
fn a_named_generator_issues_nothing_under_the_ceiling_that_another_is_reading() {
    const CEILING: i64 = 9001;
    loom::model(|| {
        let (named, other) = race(
            &Arc::new(Fixture::restarted(CEILING)),
            |it| it.next_from(it.named(), 100),
            |it| it.next(100),
        );
        assert!(named.min(other) > CEILING && named != other);
    });
}
