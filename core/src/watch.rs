//! Reading a sequence's row where it lies in the buffer pool, with no lock and no pin.
//!
//! PostgreSQL has no hook for `setval`, so the only way to notice one is to read the row. This is
//! cheap enough to do on every call. The buffer may be reused for another page at any time, so use
//! the result only to confirm a value that you expect, and never to learn a new one.

use super::atomic::{AtomicI64, AtomicU8, AtomicU32, Ordering::*};
use super::sequence::Position;

/// The start of PostgreSQL's `BufferTag`, which says what page a buffer holds.
#[derive(Default)]
#[repr(C)]
pub struct BufferTag {
    pub tablespace: AtomicU32,
    pub database: AtomicU32,
    pub file: AtomicU32,
}

/// PostgreSQL's `FormData_pg_sequence_data`.
#[derive(Default)]
#[repr(C)]
pub struct SequenceRow {
    pub last_value: AtomicI64,
    pub log_count: AtomicI64,
    pub is_called: AtomicU8,
}

#[derive(Clone, Copy)]
pub struct Watch<'a> {
    tag: &'a BufferTag,
    database: u32,
    file: u32,
    row: &'a SequenceRow,
}

impl<'a> Watch<'a> {
    /// Starts watching a row. The buffer must be pinned during this call.
    pub fn new(tag: &'a BufferTag, row: &'a SequenceRow) -> Self {
        Self {
            tag,
            database: tag.database.load(Relaxed),
            file: tag.file.load(Relaxed),
            row,
        }
    }

    /// Returns the sequence's position, or `None` if the buffer no longer holds its page.
    ///
    /// PostgreSQL changes a buffer's tag before it reads another page into it, and we read in the
    /// opposite order. Without `Acquire`, an arm64 processor could read the tag first, and we would
    /// take the other page's bytes for our row.
    #[inline]
    pub fn position(&self) -> Option<Position> {
        let position = Position {
            last_value: self.row.last_value.load(Acquire),
            is_called: self.row.is_called.load(Acquire) != 0,
        };
        let is_there = self.tag.file.load(Relaxed) == self.file
            && self.tag.database.load(Relaxed) == self.database;
        if is_there { Some(position) } else { None }
    }
}
