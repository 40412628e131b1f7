//! Writing to a sequence from a process that is connected to no database.

use idgen_core::error::Result;
use pgrx::pg_sys::{self, ForkNumber::MAIN_FORKNUM, LockTagType, Oid};

use super::page::Page;
use super::{File, LOCK, OpenSequence};
use crate::pg::{catalog, lock};

/// Where a logged sequence was stored when it was last looked up.
#[derive(Clone, Copy)]
pub struct Location {
    database: Oid,
    sequence: Oid,
    file: File,
}

impl OpenSequence {
    pub fn location(&self) -> Result<Location> {
        self.check_logged()?;
        Ok(Location {
            database: catalog::database(),
            sequence: self.oid(),
            file: self.file(),
        })
    }
}

impl Location {
    /// Sets the sequence's value, and does not flush the WAL. Call it in a transaction on a
    /// primary. It does nothing if DDL has the sequence or its database locked, or has removed the
    /// file.
    pub fn try_write(self, value: i64) {
        let database = [Oid::INVALID, pg_sys::DatabaseRelationId, self.database];
        let sequence = [self.database, self.sequence, Oid::INVALID];
        // This mode is what a new connection takes on its database, and `nextval` on its sequence.
        let try_lock = |kind, ids| lock::acquire(&lock::tag(kind, ids, 0), LOCK, false);
        if !try_lock(LockTagType::LOCKTAG_OBJECT, database)
            || !try_lock(LockTagType::LOCKTAG_RELATION, sequence)
            || !self.has_its_page()
        {
            return;
        }
        // SAFETY: the file belonged to a logged sequence, it still exists, and our locks keep it.
        // If the sequence was dropped an instant ago, its file stays until the next checkpoint.
        if let Some(page) = unsafe { Page::lock(self.file) } {
            page.write(value);
        }
    }

    /// Returns whether the file still has its page. After a relation is dropped or rewritten, its
    /// old file is first truncated and later removed.
    fn has_its_page(self) -> bool {
        /// The backend number that `smgropen` takes for a relation that is not temporary.
        const SHARED: i32 = -1;
        // SAFETY: any file can be opened, and its size is asked only if it exists.
        unsafe {
            let storage = pg_sys::smgropen(self.file, SHARED);
            pg_sys::smgrexists(storage, MAIN_FORKNUM)
                && pg_sys::smgrnblocks(storage, MAIN_FORKNUM) == 1
        }
    }
}
