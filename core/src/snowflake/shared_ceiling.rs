//! One sequence as the ceiling of many generators, each in a layout of its own.
//!
//! The sequence holds a time, in Unix milliseconds, that no ID of any of them is dated after.

use super::Generator;
use crate::error::Result;
use crate::sequence::{Position, Sequence};

impl Generator<'_> {
    /// A shared ceiling, as the value that this generator would find in a sequence of its own.
    ///
    /// An empty guard sees the whole shared value, and so starts above it. After that the view is
    /// capped at the guard's own ceiling. Otherwise each guard would jump above the others' blocks,
    /// and together they would run ahead of the clock.
    pub fn view_of_shared(&self, shared_ms: i64) -> i64 {
        let covered = self.layout.last_id_at(shared_ms);
        match self.guard.ceiling() {
            0 => covered,
            own => covered.min(own),
        }
    }
}

/// A generator's sequence, which it may have to itself or share.
pub struct Ceiling<'a, S> {
    pub generator: Generator<'a>,
    pub sequence: S,
    pub is_shared: bool,
}

impl<S: Sequence> Sequence for Ceiling<'_, S> {
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        if !self.is_shared {
            return self.sequence.update(change);
        }
        let generator = self.generator;
        self.sequence.update(|found| {
            let ceiling = change(Position {
                last_value: generator.view_of_shared(found.last_value),
                is_called: true,
            })?;
            // Written even if it is no higher, since whoever raised it may not have made it durable.
            Some(found.last_value.max(generator.layout.ceiling_ms(ceiling)))
        });
    }

    fn make_durable(&mut self) -> Result<()> {
        self.sequence.make_durable()
    }
}
