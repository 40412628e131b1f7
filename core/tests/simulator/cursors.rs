//! A server's cursors, each made when it is first used.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use idgen_core::snowflake::cursor::{BlockKey, CursorBlock, EvictedBlocks};
use idgen_core::snowflake::{Cursor, CursorMap, CursorPlace, Layout};

#[derive(Default)]
pub struct Cursors {
    presets: RefCell<BTreeMap<usize, Rc<Cursor>>>,
    /// A clone of a block's `Rc` stands for a pin.
    blocks: RefCell<HashMap<BlockKey, Rc<CursorBlock>>>,
    evicted: EvictedBlocks,
}

impl Cursors {
    pub fn with<T>(&self, layout: &Layout, origin: i64, issue: impl FnOnce(&Cursor) -> T) -> T {
        match CursorMap::of(layout).place(origin) {
            CursorPlace::Preset(index) => {
                let cursor = self.presets.borrow_mut().entry(index).or_default().clone();
                issue(&cursor)
            }
            CursorPlace::Block(key, index) => {
                let new_block = || Rc::new(self.evicted.new_block(&key));
                let block = self
                    .blocks
                    .borrow_mut()
                    .entry(key)
                    .or_insert_with(new_block)
                    .clone();
                issue(&block[index])
            }
        }
    }

    /// Evicts every block that it may, and returns whether there was one.
    pub fn evict(&self, latest_ms: i64, is_recorded: bool) -> bool {
        let mut blocks = self.blocks.borrow_mut();
        let before = blocks.len();
        blocks.retain(|key, block| {
            Rc::strong_count(block) > 1
                || is_recorded && !self.evicted.try_evict(key, block, latest_ms)
        });
        blocks.len() < before
    }
}
