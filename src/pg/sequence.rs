//! Reading and writing a sequence's one row, as `sequence.c` does.
//!
//! `setval` will not do: it cannot compare and write in one step, so it could lower a value that
//! someone has just raised; it changes `currval`; and it takes a transaction ID.

use std::ffi::c_int;

use pgrx::pg_sys::{self, Buffer, Oid, Relation, XLogRecPtr};

use super::catalog::{self, no_relation, relation_name};
use super::lock::Reservation;
use super::wal;
use crate::ids::error::{Code, Result};
use crate::ids::sequence::{Position, Sequence};

#[cfg(not(feature = "pg15"))]
use pg_sys::{RelFileLocator as File, RelFileLocatorSkippingWAL as skips_wal};
#[cfg(feature = "pg15")]
use pg_sys::{RelFileNode as File, RelFileNodeSkippingWAL as skips_wal};

/// The lock that `nextval` takes. It waits for ALTER SEQUENCE, and for nothing that only reads.
const LOCK: c_int = pg_sys::RowExclusiveLock as c_int;

/// `FormData_pg_sequence_data`.
#[repr(C)]
struct Data {
    last_value: i64,
    log_count: i64,
    is_called: bool,
}

/// `FormData_pg_sequence`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Definition {
    relation: Oid,
    pub type_oid: Oid,
    start: i64,
    pub increment: i64,
    pub max_value: i64,
}

/// A sequence, locked against DDL until this is dropped.
pub struct Open(Relation);

impl Open {
    pub fn new(sequence: Oid) -> Result<Self> {
        // SAFETY: any OID can be locked, and is unlocked again if there is no such relation.
        let relation = unsafe { pg_sys::try_relation_open(sequence, LOCK) };
        if relation.is_null() {
            return Err(no_relation(sequence));
        }
        let open = Self(relation);
        if open.class().relkind as u8 != pg_sys::RELKIND_SEQUENCE {
            return Err(
                Code::WRONG_TYPE.error(format!("{} is not a sequence", relation_name(sequence)))
            );
        }
        Ok(open)
    }

    /// `None` if DDL has the sequence locked.
    pub fn without_waiting(sequence: Oid) -> Result<Option<Self>> {
        // SAFETY: any OID can be locked. Locks are counted, so `new` keeps one of its own.
        unsafe {
            if !pg_sys::ConditionalLockRelationOid(sequence, LOCK) {
                return Ok(None);
            }
            let open = Self::new(sequence);
            pg_sys::UnlockRelationOid(sequence, LOCK);
            open.map(Some)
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

    /// One of the `RELPERSISTENCE_*` letters.
    pub fn persistence(&self) -> u8 {
        self.class().relpersistence as u8
    }

    pub fn is_logged(&self) -> bool {
        self.persistence() == pg_sys::RELPERSISTENCE_PERMANENT
    }

    pub fn definition(&self) -> Result<Definition> {
        // SAFETY: that cache holds rows of `pg_sequence`.
        unsafe {
            catalog::cached(
                pg_sys::SysCacheIdentifier::SEQRELID,
                self.oid(),
                |row: &Definition| *row,
            )
        }
        .ok_or_else(|| no_relation(self.oid()))
    }

    /// Only for a logged sequence, since on a standby no other has a page.
    pub fn read(&self) -> Position {
        Page::lock(self.file()).position()
    }

    /// Takes the reservation lock as well. `None` if `wait` is false and someone else has it.
    pub fn reserve(self, wait: bool) -> Result<Option<Reserved>> {
        if !self.is_logged() {
            let name = relation_name(self.oid());
            return Err(Code::NOT_SET_UP
                .error(format!(
                    "sequence {name} is not logged, so a crash would reset it"
                ))
                .hint(format!("Run ALTER SEQUENCE {name} SET LOGGED.")));
        }
        Ok(Reservation::acquire(self.oid(), wait).map(|lock| Reserved {
            _lock: lock,
            open: self,
            logged_to: 0,
        }))
    }

    /// Waits for the reservation lock.
    pub fn reserved(self) -> Result<Reserved> {
        Ok(self
            .reserve(true)?
            .expect("a wait for a lock ends with the lock"))
    }

    fn file(&self) -> File {
        #[cfg(feature = "pg15")]
        return self.relation().rd_node;
        #[cfg(not(feature = "pg15"))]
        return self.relation().rd_locator;
    }

    /// The files that DDL in this transaction has replaced, and that a rollback would bring back.
    fn replaced_files(&self) -> Vec<File> {
        #[cfg(feature = "pg15")]
        let (replaced_in, file) = (self.relation().rd_firstRelfilenodeSubid, |number| File {
            relNode: number,
            ..self.file()
        });
        #[cfg(not(feature = "pg15"))]
        let (replaced_in, file) = (self.relation().rd_firstRelfilelocatorSubid, |number| File {
            relNumber: number,
            ..self.file()
        });
        let mut files: Vec<File> = Vec::new();
        if replaced_in == 0 {
            return files;
        }
        // SAFETY: a scan of `pg_class` by OID, over all versions of the row. Those that this
        // transaction has superseded name the files that it replaced, which last until it ends.
        unsafe {
            let catalog =
                pg_sys::table_open(pg_sys::RelationRelationId, pg_sys::AccessShareLock as c_int);
            let mut key = pg_sys::ScanKeyData::default();
            let (column, equal) = (
                pg_sys::Anum_pg_class_oid as i16,
                pg_sys::BTEqualStrategyNumber as u16,
            );
            pg_sys::ScanKeyInit(
                &mut key,
                column,
                equal,
                pg_sys::F_OIDEQ.into(),
                self.oid().into(),
            );
            let scan = pg_sys::systable_beginscan(
                catalog,
                pg_sys::ClassOidIndexId.into(),
                true,
                &raw mut pg_sys::SnapshotAnyData,
                1,
                &mut key,
            );
            while let Some(tuple) = pg_sys::systable_getnext(scan).as_mut() {
                let (header, class) = (
                    &*tuple.t_data,
                    &*pg_sys::GETSTRUCT(tuple).cast::<pg_sys::FormData_pg_class>(),
                );
                let deleter = match u32::from(header.t_infomask) {
                    flags if flags & pg_sys::HEAP_XMAX_INVALID != 0 => continue,
                    flags if flags & pg_sys::HEAP_XMAX_IS_MULTI != 0 => {
                        pg_sys::HeapTupleGetUpdateXid(tuple.t_data)
                    }
                    _ => header.t_choice.t_heap.t_xmax,
                };
                if pg_sys::TransactionIdIsCurrentTransactionId(deleter)
                    && class.relfilenode != self.class().relfilenode
                    && class.relpersistence as u8 == pg_sys::RELPERSISTENCE_PERMANENT
                {
                    files.push(file(class.relfilenode));
                }
            }
            pg_sys::systable_endscan(scan);
            pg_sys::table_close(catalog, pg_sys::AccessShareLock as c_int);
        }
        files
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: it was opened with this lock. DDL that follows copies what we wrote.
            unsafe { pg_sys::relation_close(self.0, LOCK) };
        }
    }
}

/// A logged sequence under its reservation lock.
pub struct Reserved {
    _lock: Reservation,
    open: Open,
    logged_to: XLogRecPtr,
}

impl Sequence for Reserved {
    /// ALTER SEQUENCE and TRUNCATE give a sequence a new file, which a rollback or a crash takes
    /// away again. The value goes into every file that may be the one to survive, so IDs can be
    /// issued under it whichever way the transaction ends.
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        let page = Page::lock(self.open.file());
        let Some(value) = change(page.position()) else {
            return;
        };
        self.logged_to = self.logged_to.max(page.write(value));
        for file in self.open.replaced_files() {
            let page = Page::lock(file);
            let highest = page.position().used().max(value);
            self.logged_to = self.logged_to.max(page.write(highest));
        }
    }

    fn make_durable(&mut self) -> Result<()> {
        wal::make_durable(self.logged_to)
    }
}

/// A logged sequence's only page, pinned and locked.
struct Page {
    file: File,
    buffer: Buffer,
}

impl Page {
    fn lock(file: File) -> Self {
        let (fork, mode) = (
            pg_sys::ForkNumber::MAIN_FORKNUM,
            pg_sys::ReadBufferMode::RBM_NORMAL,
        );
        // SAFETY: the file is a logged sequence's, kept by the lock on the sequence.
        unsafe {
            let buffer =
                pg_sys::ReadBufferWithoutRelcache(file, fork, 0, mode, std::ptr::null_mut(), true);
            pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_EXCLUSIVE as c_int);
            Self { file, buffer }
        }
    }

    /// The row with its header, its length, and its columns.
    fn row(&self) -> (*mut u8, u32, *mut Data) {
        // SAFETY: a sequence's page has one row, whose columns are a `Data`.
        unsafe {
            let page = pg_sys::BufferGetPage(self.buffer);
            let item = (&raw const (*page.cast::<pg_sys::PageHeaderData>()).pd_linp)
                .cast::<pg_sys::ItemIdData>();
            let row = page.cast::<u8>().add((*item).lp_off() as usize);
            (
                row,
                (*item).lp_len(),
                row.add((*row.cast::<pg_sys::HeapTupleHeaderData>()).t_hoff.into())
                    .cast(),
            )
        }
    }

    fn position(&self) -> Position {
        let data = self.row().2;
        // SAFETY: the page is locked.
        unsafe {
            Position {
                last_value: (*data).last_value,
                is_called: (*data).is_called,
            }
        }
    }

    /// Returns the end of the WAL record. There is none under `wal_level = minimal` for a file that
    /// is new in this transaction, which the commit will flush.
    fn write(self, value: i64) -> XLogRecPtr {
        const XLOG_SEQ_LOG: u8 = 0;
        let (row, len, data) = self.row();
        let (mut file, mut end): (File, XLogRecPtr) = (self.file, 0);
        // SAFETY: the page is locked, and is changed and logged in one critical section, with the
        // record that `do_setval` writes: the file, then the whole row.
        unsafe {
            let needs_wal = !skips_wal(file);
            pg_sys::CritSectionCount += 1;
            ((*data).last_value, (*data).log_count, (*data).is_called) = (value, 0, true);
            pg_sys::MarkBufferDirty(self.buffer);
            if needs_wal {
                pg_sys::XLogBeginInsert();
                pg_sys::XLogRegisterBuffer(0, self.buffer, pg_sys::REGBUF_WILL_INIT as u8);
                pg_sys::XLogRegisterData((&raw mut file).cast(), size_of::<File>() as _);
                pg_sys::XLogRegisterData(row.cast(), len as _);
                end = pg_sys::XLogInsert(pg_sys::RmgrIds::RM_SEQ_ID as u8, XLOG_SEQ_LOG);
                (*pg_sys::BufferGetPage(self.buffer).cast::<pg_sys::PageHeaderData>()).pd_lsn =
                    pg_sys::PageXLogRecPtr {
                        xlogid: (end >> 32) as u32,
                        xrecoff: end as u32,
                    };
            }
            pg_sys::CritSectionCount -= 1;
        }
        end
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we hold its pin and its lock.
            unsafe { pg_sys::UnlockReleaseBuffer(self.buffer) };
        }
    }
}
