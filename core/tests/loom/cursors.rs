//! The choice of a cursor, and what is done to cursors that several generators share.

use std::collections::HashMap;
use std::sync::Arc;

use idgen_core::snowflake::cursor::{self, BlockKey, CursorBlock, EvictedBlocks};
use idgen_core::snowflake::{CursorMap, CursorPlace, Generator, TickFormat, Turns};
use loom::sync::Mutex;

use crate::fixture::Fixture;
use crate::{assert_distinct, race};

/// A server's table of blocks. A clone of a block's `Arc` stands for a pin.
struct Server {
    database: Fixture,
    blocks: Mutex<HashMap<BlockKey, loom::sync::Arc<CursorBlock>>>,
    evicted: EvictedBlocks,
}

impl Server {
    fn new() -> Arc<Self> {
        let database = Fixture::running(100).0;
        Arc::new(Self {
            database,
            blocks: Mutex::default(),
            evicted: EvictedBlocks::default(),
        })
    }

    fn take(&self, now_ms: i64) -> i64 {
        let CursorPlace::Block(key, index) = CursorMap::of(&self.database.layout).place(0) else {
            unreachable!("the layout is no preset");
        };
        let new_block = || loom::sync::Arc::new(self.evicted.new_block(&key));
        let block = self
            .blocks
            .lock()
            .unwrap()
            .entry(key)
            .or_insert_with(new_block)
            .clone();
        let generator = self.database.generator(&block[index]);
        self.database.take_from(generator, now_ms).unwrap()
    }

    fn evict(&self, is_recorded: bool) {
        self.blocks.lock().unwrap().retain(|key, block| {
            loom::sync::Arc::get_mut(block)
                .is_none_or(|block| is_recorded && !self.evicted.try_evict(key, block, 1000))
        });
    }
}

#[test]
fn two_callers_that_use_a_layout_first_get_one_cursor() {
    loom::model(|| {
        let twice = |it: &Server| [it.take(200), it.take(200)];
        let (ours, theirs) = race(&Server::new(), twice, twice);
        assert_distinct([ours, theirs].concat());
    });
}

fn take_beside_an_eviction(is_recorded: bool) {
    loom::model(move || {
        let (ours, theirs) = race(
            &Server::new(),
            |it| [it.take(200), it.take(200)],
            move |it| {
                it.evict(is_recorded);
                it.take(200)
            },
        );
        assert_distinct([ours[0], ours[1], theirs]);
    });
}

#[test]
fn a_block_that_is_evicted_and_made_again_repeats_nothing() {
    take_beside_an_eviction(true);
}

#[test]
#[should_panic(expected = "a repeat")]
fn an_eviction_that_is_not_recorded_is_caught() {
    take_beside_an_eviction(false);
}

#[test]
#[should_panic(expected = "a repeat")]
fn a_shard_that_has_two_cursors_is_caught() {
    loom::model(|| {
        let (own, other) = race(
            &Arc::new(Fixture::running(100).0),
            |it| it.take(200, None),
            |it| [200, 200].map(|now_ms| it.take_for_another_shard(now_ms)),
        );
        assert_distinct([own, other[0], other[1]]);
    });
}

#[test]
fn the_first_routed_id_shares_no_millisecond_with_a_call_that_took_no_turns() {
    loom::model(|| {
        let side = |it: &Fixture, turns: Turns, now_ms: i64| {
            let cursor = &it.cursors[usize::from(turns == Turns::Odd)];
            it.time_ms(it.next_from(
                Generator {
                    turns,
                    ..it.generator(cursor)
                },
                now_ms,
            ))
        };
        // The block ends at 1100, so the first routed ID is dated 1101 or later.
        let (even, odd) = race(
            &Arc::new(Fixture::running(100).0),
            move |it| [side(it, Turns::Even, 101), side(it, Turns::Even, 1101)],
            move |it| side(it, Turns::Odd, 101),
        );
        assert_distinct([even[0], odd]);
        assert_distinct([even[1], odd]);
    });
}

fn take_beside_a_rewind(is_protected: bool) {
    loom::model(move || {
        let (fixture, first) = Fixture::running(9000);
        let fixture = Arc::new(fixture);
        let (taken, ()) = race(
            &fixture,
            |it| it.take(100, None),
            move |it| {
                cursor::rewind(
                    TickFormat::of(&it.layout),
                    &it.cursors[..1],
                    (100, 3100),
                    || {
                        if is_protected {
                            it.ceiling().protect_from_rewind(100);
                        }
                    },
                );
            },
        );
        let last = fixture.next(100);
        assert!(
            last > first.max(taken.unwrap_or(0)),
            "the generator went back"
        );
    });
}

#[test]
fn a_generator_goes_on_above_its_ids_when_another_rewinds_its_cursor() {
    take_beside_a_rewind(true);
}

#[test]
#[should_panic(expected = "went back")]
fn a_rewind_that_protects_nobody_is_caught() {
    take_beside_a_rewind(false);
}
