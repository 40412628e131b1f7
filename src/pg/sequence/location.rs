//! Writing to a sequence from a process that is connected to no database.

use idgen_core::error::Result;
use pgrx::pg_sys::{self, ForkNumber::MAIN_FORKNUM, LockTagType, Oid};

use super::page::Page;
use super::{File, LOCK, OpenSequence};
use crate::pg::catalog;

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
    /// Sets the sequence, from inside a transaction on a primary, and does not flush the WAL. It
    /// does nothing if DDL has the sequence or its database locked, or has removed the file.
    pub fn try_write(self, value: i64) {
        let database = pg_sys::LOCKTAG {
            locktag_field2: pg_sys::DatabaseRelationId.into(),
            locktag_field3: self.database.into(),
            locktag_type: LockTagType::LOCKTAG_OBJECT as u8,
            ..Default::default()
        };
        let sequence = pg_sys::LOCKTAG {
            locktag_field1: self.database.into(),
            locktag_field2: self.sequence.into(),
            locktag_type: LockTagType::LOCKTAG_RELATION as u8,
            ..Default::default()
        };
        if !try_lock(database) || !try_lock(sequence) || !self.has_its_page() {
            return;
        }
        // SAFETY: the file was a logged sequence's and is still there, and the locks keep it. One
        // that was dropped an instant ago stays on disk until the next checkpoint.
        if let Some(page) = unsafe { Page::lock(self.file) } {
            page.write(value);
        }
    }

    /// The file of a relation that was dropped or rewritten is empty, and later gone.
    fn has_its_page(self) -> bool {
        /// In place of the backend that a temporary relation belongs to.
        const SHARED: i32 = -1;
        // SAFETY: any file can be opened, and its size is asked only if it exists.
        unsafe {
            let storage = pg_sys::smgropen(self.file, SHARED);
            pg_sys::smgrexists(storage, MAIN_FORKNUM)
                && pg_sys::smgrnblocks(storage, MAIN_FORKNUM) == 1
        }
    }
}

/// Takes the lock that a connection takes on its database, and `nextval` on its sequence, until the
/// transaction ends.
fn try_lock(mut tag: pg_sys::LOCKTAG) -> bool {
    tag.locktag_lockmethodid = pg_sys::DEFAULT_LOCKMETHOD as u8;
    // SAFETY: the tag is complete.
    let result = unsafe { pg_sys::LockAcquire(&tag, LOCK, false, true) };
    result != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
}
