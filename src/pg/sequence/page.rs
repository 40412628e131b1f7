//! Reads and writes a sequence's only page, and the only row on it.

use idgen_core::sequence::Position;
use idgen_core::watch::Watch;
#[cfg(not(feature = "pg15"))]
use pg_sys::RelFileLocatorSkippingWAL as skips_wal;
#[cfg(feature = "pg15")]
use pg_sys::RelFileNodeSkippingWAL as skips_wal;
use pgrx::pg_sys::{self, Buffer, XLogRecPtr};

use super::File;

/// `SEQ_MAGIC`, which ends a sequence's page.
const MAGIC: u32 = 0x1717;

/// The row's columns, laid out as `FormData_pg_sequence_data`.
#[repr(C)]
struct Data {
    last_value: i64,
    log_count: i64,
    is_called: bool,
}

/// Where the row lies on its page.
struct Row {
    start: *mut u8,
    len: usize,
    data: *mut Data,
}

/// A logged sequence's page, pinned, locked, and checked to be well-formed.
pub(super) struct Page {
    file: File,
    buffer: LockedBuffer,
    row: Row,
}

struct LockedBuffer(Buffer);

impl Drop for LockedBuffer {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we hold its pin and its lock.
            unsafe { pg_sys::UnlockReleaseBuffer(self.0) };
        }
    }
}

impl Page {
    /// Pins and locks the page. Returns `None` if it is not a valid sequence page. PostgreSQL's
    /// checksum is not enough to tell, because a page of zeroes passes it.
    ///
    /// # Safety
    /// The file belongs to a logged sequence, and a lock on that sequence keeps it from going away.
    pub unsafe fn lock(file: File) -> Option<Self> {
        use pg_sys::{ForkNumber::MAIN_FORKNUM, ReadBufferMode::RBM_NORMAL};
        let (fork, mode) = (MAIN_FORKNUM, RBM_NORMAL);
        // SAFETY: the caller guarantees that the file exists, and belongs to a logged sequence.
        let buffer = unsafe {
            let buffer =
                pg_sys::ReadBufferWithoutRelcache(file, fork, 0, mode, std::ptr::null_mut(), true);
            #[cfg(not(feature = "pg19"))]
            pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_EXCLUSIVE as _);
            #[cfg(feature = "pg19")]
            pg_sys::LockBufferInternal(buffer, pg_sys::BufferLockMode::BUFFER_LOCK_EXCLUSIVE);
            LockedBuffer(buffer)
        };
        let row = find_row(&buffer)?;
        Some(Self { file, buffer, row })
    }

    pub fn position(&self) -> Position {
        let data = self.row.data;
        // SAFETY: the page is locked. The flag is read as a byte, which may hold anything.
        unsafe {
            Position {
                last_value: (*data).last_value,
                is_called: *(&raw const (*data).is_called).cast::<u8>() != 0,
            }
        }
    }

    pub fn watch(&self) -> Watch<'static> {
        // SAFETY: a logged relation's buffer is a shared one. The pool and its descriptors last as
        // long as the process, and a descriptor starts with its tag.
        unsafe {
            let descriptor = pg_sys::BufferDescriptors.add(self.buffer.0 as usize - 1);
            Watch::new(&*descriptor.cast(), &*self.row.data.cast())
        }
    }

    /// Sets the value, and returns the end LSN of the WAL record. Returns 0 if no record is needed:
    /// under `wal_level = minimal`, the commit flushes a file that is new in this transaction.
    pub fn write(mut self, value: i64) -> XLogRecPtr {
        const XLOG_SEQ_LOG: u8 = 0;
        let (buffer, row) = (self.buffer.0, &self.row);
        let mut end: XLogRecPtr = 0;
        // SAFETY: the page is locked, and is changed and logged in one critical section, with the
        // record that `do_setval` writes: the file, then the whole row.
        unsafe {
            let needs_wal = !skips_wal(self.file);
            pg_sys::CritSectionCount += 1;
            (*row.data).last_value = value;
            (*row.data).log_count = 0;
            (*row.data).is_called = true;
            pg_sys::MarkBufferDirty(buffer);
            if needs_wal {
                pg_sys::XLogBeginInsert();
                pg_sys::XLogRegisterBuffer(0, buffer, pg_sys::REGBUF_WILL_INIT as u8);
                pg_sys::XLogRegisterData((&raw mut self.file).cast(), size_of::<File>() as _);
                pg_sys::XLogRegisterData(row.start.cast(), row.len as _);
                end = pg_sys::XLogInsert(pg_sys::RmgrIds::RM_SEQ_ID as u8, XLOG_SEQ_LOG);
                // Set the page's LSN, high half first. PostgreSQL 19 declares the field as one
                // word, but stores the same bytes.
                let header = pg_sys::BufferGetPage(buffer).cast::<pg_sys::PageHeaderData>();
                let halves: [u32; 2] = [(end >> 32) as u32, end as u32];
                (&raw mut (*header).pd_lsn).cast::<[u32; 2]>().write(halves);
            }
            pg_sys::CritSectionCount -= 1;
        }
        end
    }
}

/// Finds the row. Makes the checks of `read_seq_tuple`, and also checks that the row is aligned and
/// lies entirely within the page.
fn find_row(buffer: &LockedBuffer) -> Option<Row> {
    const ALIGN: usize = pg_sys::MAXIMUM_ALIGNOF as usize;
    const SPECIAL: usize = pg_sys::BLCKSZ as usize - ALIGN;
    const DATA_LEN: usize = std::mem::offset_of!(Data, is_called) + 1;
    // SAFETY: the page is locked, and each offset is checked before it is followed.
    unsafe {
        let page = pg_sys::BufferGetPage(buffer.0).cast::<u8>();
        let header = page.cast::<pg_sys::PageHeaderData>();
        if usize::from((*header).pd_special) != SPECIAL || *page.add(SPECIAL).cast::<u32>() != MAGIC
        {
            return None;
        }
        let item = &*(&raw const (*header).pd_linp).cast::<pg_sys::ItemIdData>();
        let (offset, len) = (item.lp_off() as usize, item.lp_len() as usize);
        let is_within_page =
            offset + len <= SPECIAL && len >= size_of::<pg_sys::HeapTupleHeaderData>();
        if item.lp_flags() != pg_sys::LP_NORMAL || !offset.is_multiple_of(ALIGN) || !is_within_page
        {
            return None;
        }
        let start = page.add(offset);
        let header_len = usize::from((*start.cast::<pg_sys::HeapTupleHeaderData>()).t_hoff);
        if !header_len.is_multiple_of(ALIGN) || header_len + DATA_LEN != len {
            return None;
        }
        Some(Row {
            start,
            len,
            data: start.add(header_len).cast(),
        })
    }
}
