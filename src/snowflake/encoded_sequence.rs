//! A locked sequence whose value is stored in one of the forms of [`Encoding`].

use idgen_core::error::Result;
use idgen_core::sequence::{Position, Sequence};
use idgen_core::snowflake::Encoding;

use crate::pg::sequence::LockedSequence;

/// Decodes the value that it reads, and encodes the value that it writes.
pub struct EncodedSequence(pub LockedSequence, pub Encoding);

impl Sequence for EncodedSequence {
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        let Self(sequence, encoding) = self;
        sequence.update_encoded(
            |stored| encoding.decode(stored),
            |value| encoding.encode(value),
            change,
        );
    }

    fn make_durable(&mut self) -> Result<()> {
        self.0.make_durable()
    }
}
