//! Reading and writing a sequence's one row, as `sequence.c` does.
//!
//! `setval` is unsuitable. It cannot compare and write in one step, so it could lower a value that
//! someone has just raised. It also changes `currval`, and takes a transaction ID.

mod location;
mod page;

use std::ffi::c_int;

use idgen_core::error::{Code, Result};
use idgen_core::sequence::{Position, Sequence};
use idgen_core::watch::Watch;
pub use location::Location;
use page::Page;
#[cfg(not(feature = "pg15"))]
use pg_sys::RelFileLocator as File;
#[cfg(feature = "pg15")]
use pg_sys::RelFileNode as File;
use pgrx::pg_sys::{self, Oid, Relation, XLogRecPtr};

use super::catalog::{self, no_relation, relation_name};
use super::catalog_scan::{Versions, for_rows_while};
use super::lock::ReservationLock;
use super::report;
use super::wal::StandbyWait;

/// The lock that `nextval` takes. It waits for ALTER SEQUENCE, and for nothing that only reads.
const LOCK: c_int = pg_sys::RowExclusiveLock as c_int;

/// The start of a row of `pg_sequence`, laid out as `FormData_pg_sequence`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Definition {
    relation: Oid,
    pub type_oid: Oid,
    pub start: i64,
    pub increment: i64,
    pub max_value: i64,
    pub min_value: i64,
}

impl Definition {
    /// Reads a sequence's definition from the system cache, without locking the sequence.
    pub fn of(sequence: Oid) -> Result<Self> {
        let cache = pg_sys::SysCacheIdentifier::SEQRELID;
        // SAFETY: that cache holds rows of `pg_sequence`.
        unsafe { catalog::with_syscache_row(cache, sequence, |row: &Self| *row) }
            .ok_or_else(|| no_relation(sequence))
    }
}

/// A sequence, locked against DDL until this is dropped.
pub struct OpenSequence(Relation);

impl OpenSequence {
    pub fn new(sequence: Oid) -> Result<Self> {
        // SAFETY: any OID can be locked, and is unlocked again if there is no such relation.
        let relation = unsafe { pg_sys::try_relation_open(sequence, LOCK) };
        if relation.is_null() {
            return Err(no_relation(sequence));
        }
        let open = Self(relation);
        Self::check_is_sequence(sequence).map(|()| open)
    }

    /// Fails unless the relation exists and is a sequence. Takes no lock.
    pub fn check_is_sequence(relation: Oid) -> Result<()> {
        // SAFETY: any OID can be looked up.
        match unsafe { pg_sys::get_rel_relkind(relation) } as u8 {
            pg_sys::RELKIND_SEQUENCE => Ok(()),
            0 => Err(no_relation(relation)),
            _ => {
                Err(Code::WRONG_TYPE
                    .error(format!("{} is not a sequence", relation_name(relation))))
            }
        }
    }

    /// Opens the sequence, or returns `None` if DDL has it locked.
    pub fn without_waiting(sequence: Oid) -> Result<Option<Self>> {
        // SAFETY: any OID can be locked. Locks are counted, so `new` keeps one of its own.
        unsafe {
            if !pg_sys::ConditionalLockRelationOid(sequence, LOCK) {
                return Ok(None);
            }
            let open = Self::new(sequence);
            pg_sys::UnlockRelationOid(sequence, LOCK);
            Ok(Some(open?))
        }
    }

    fn relation(&self) -> &pg_sys::RelationData {
        // SAFETY: an open relation stays in the cache.
        unsafe { &*self.0 }
    }

    fn class(&self) -> &pg_sys::FormData_pg_class {
        // SAFETY: an open relation has its `pg_class` row.
        unsafe { &*self.relation().rd_rel }
    }

    pub fn oid(&self) -> Oid {
        self.relation().rd_id
    }

    /// Returns one of the `RELPERSISTENCE_*` letters.
    pub fn persistence(&self) -> u8 {
        self.class().relpersistence as u8
    }

    pub fn definition(&self) -> Result<Definition> {
        Definition::of(self.oid())
    }

    /// Fails unless the sequence is logged. A crash would reset any other kind, and a standby has
    /// no page for it.
    fn check_logged(&self) -> Result<()> {
        if self.persistence() == pg_sys::RELPERSISTENCE_PERMANENT {
            return Ok(());
        }
        let name = relation_name(self.oid());
        let message = format!("sequence {name} is not logged, so a crash would reset it");
        let hint = format!("Run ALTER SEQUENCE {name} SET LOGGED.");
        Err(Code::NOT_SET_UP.error(message).hint(hint))
    }

    /// Locks the page of `file`, which is the sequence's current file or in its `replaced_files`.
    fn page(&self, file: File) -> Result<Page> {
        self.check_logged()?;
        // SAFETY: the sequence is logged, and we have it locked.
        unsafe { Page::lock(file) }.ok_or_else(|| {
            Code::DAMAGED
                .error(format!("bad magic number in sequence {}", relation_name(self.oid())))
                .detail("Its page is damaged, so nothing says how far it had come.")
                .hint("Restore it from a backup, or make it anew and advance it past the highest value in use.")
        })
    }

    pub fn read(&self) -> Result<Position> {
        Ok(self.page(self.file())?.position())
    }

    /// Returns the highest of the current value and those that a rollback could bring back.
    pub fn highest_value(&self) -> Result<i64> {
        let mut highest = self.read()?.last_value;
        for file in self.replaced_files() {
            highest = highest.max(self.page(file)?.position().last_value);
        }
        Ok(highest)
    }

    /// Calls `look` with the position while the page is locked, so that nobody can change it.
    pub fn read_with<R>(&self, look: impl FnOnce(Position) -> R) -> Result<R> {
        let page = self.page(self.file())?;
        Ok(look(page.position()))
    }

    pub fn watch(&self) -> Result<Watch<'static>> {
        Ok(self.page(self.file())?.watch())
    }

    /// Takes the reservation lock. Returns `None` if `wait` is false and another backend holds it.
    pub fn try_lock(self, wait: bool) -> Result<Option<LockedSequence>> {
        self.check_logged()?;
        let standbys = StandbyWait::start();
        let lock = ReservationLock::acquire(self.oid(), wait);
        Ok(lock.map(|lock| LockedSequence {
            _lock: lock,
            open: self,
            standbys,
            logged_to: 0,
        }))
    }

    /// Waits for the reservation lock.
    pub fn lock(self) -> Result<LockedSequence> {
        Ok(self.try_lock(true)?.expect("a wait ends with the lock"))
    }

    fn file(&self) -> File {
        #[cfg(feature = "pg15")]
        return self.relation().rd_node;
        #[cfg(not(feature = "pg15"))]
        return self.relation().rd_locator;
    }

    /// Returns the files that DDL in this transaction replaced, which a rollback would bring back.
    fn replaced_files(&self) -> Vec<File> {
        #[cfg(feature = "pg15")]
        let replaced_in = self.relation().rd_firstRelfilenodeSubid;
        #[cfg(not(feature = "pg15"))]
        let replaced_in = self.relation().rd_firstRelfilelocatorSubid;
        let mut files: Vec<File> = Vec::new();
        if replaced_in == 0 {
            return files;
        }
        // SAFETY: the index is the one on `pg_class.oid`. The row versions that this transaction
        // has superseded name the files that it replaced, which exist until it ends.
        unsafe {
            let keys = [(pg_sys::Anum_pg_class_oid as i16, self.oid())];
            let (catalog, index) = (pg_sys::RelationRelationId, pg_sys::ClassOidIndexId.into());
            for_rows_while(catalog, index, &keys, Versions::All, |row| {
                let header = (*row).t_data;
                let class = &*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_class>();
                let flags = u32::from((*header).t_infomask);
                let deleter = || match flags & pg_sys::HEAP_XMAX_IS_MULTI {
                    0 => (*header).t_choice.t_heap.t_xmax,
                    _ => pg_sys::HeapTupleGetUpdateXid(header),
                };
                if flags & pg_sys::HEAP_XMAX_INVALID == 0
                    && pg_sys::TransactionIdIsCurrentTransactionId(deleter())
                    && class.relfilenode != self.class().relfilenode
                    && class.relpersistence as u8 == pg_sys::RELPERSISTENCE_PERMANENT
                {
                    let mut file = self.file();
                    #[cfg(feature = "pg15")]
                    let number = &mut file.relNode;
                    #[cfg(not(feature = "pg15"))]
                    let number = &mut file.relNumber;
                    *number = class.relfilenode;
                    files.push(file);
                }
                true
            });
        }
        files
    }
}

impl Drop for OpenSequence {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: the relation was opened with this lock. The lock need not last until the
            // commit, because later DDL copies the value that we wrote.
            unsafe { pg_sys::relation_close(self.0, LOCK) };
        }
    }
}

/// A logged sequence under its reservation lock.
pub struct LockedSequence {
    _lock: ReservationLock,
    pub open: OpenSequence,
    pub standbys: StandbyWait,
    logged_to: XLogRecPtr,
}

impl Sequence for LockedSequence {
    /// ALTER SEQUENCE and TRUNCATE give a sequence a new file, which a rollback or a crash takes
    /// away again. We write the value into every file that may be the one to survive, so that it
    /// holds whichever way the transaction ends.
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        let page_of = |file| {
            self.open
                .page(file)
                .unwrap_or_else(|error| report::throw(error))
        };
        let page = page_of(self.open.file());
        let Some(value) = change(page.position()) else {
            return;
        };
        self.logged_to = self.logged_to.max(page.write(value));
        for file in self.open.replaced_files() {
            let page = page_of(file);
            let highest = page.position().used().max(value);
            self.logged_to = self.logged_to.max(page.write(highest));
        }
    }

    fn make_durable(&mut self) -> Result<()> {
        self.standbys.make_durable(self.logged_to)
    }
}
