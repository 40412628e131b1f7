//! Lets one sequence hold the ceiling for many generators, each with a different layout.
//!
//! The sequence holds a time in Unix milliseconds. None of those generators has issued an ID that
//! is dated after that time.

use super::Generator;
use crate::error::Result;
use crate::sequence::{Position, Sequence};

impl Generator<'_> {
    /// Converts a shared ceiling to the value that this generator would find in its own sequence.
    ///
    /// An empty guard gets the full value, and so starts above it. Once the guard has a ceiling,
    /// the result is capped at that ceiling. Otherwise each guard would jump above the blocks that
    /// the others had reserved, and together they would run ahead of the clock.
    pub fn view_of_shared(&self, shared_ms: i64) -> i64 {
        let covered = self.layout.last_id_at(shared_ms);
        match self.guard.ceiling() {
            0 => covered,
            own => covered.min(own),
        }
    }
}

/// The sequence that stores a generator's ceiling. It may be shared with other generators.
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
            // Write even an unchanged value: whoever raised it may not have made it durable.
            Some(found.last_value.max(generator.layout.ceiling_ms(ceiling)))
        });
    }

    fn make_durable(&mut self) -> Result<()> {
        self.sequence.make_durable()
    }
}
