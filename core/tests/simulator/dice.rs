//! SplitMix64, written out so that no upgrade of a dependency changes what a seed means.

use std::cell::Cell;

pub struct Dice(Cell<u64>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Cell::new(seed))
    }

    pub fn word(&self) -> u64 {
        self.0.set(self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
        let mut word = self.0.get();
        word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ word >> 31
    }

    pub fn below(&self, limit: i64) -> i64 {
        (self.word() % limit as u64) as i64
    }

    pub fn one_in(&self, odds: i64) -> bool {
        self.below(odds) == 0
    }

    pub fn index(&self, len: usize) -> usize {
        self.below(len as i64) as usize
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.index(choices.len())].clone()
    }
}
