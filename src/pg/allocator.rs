//! Running out of memory with an error, and not with a crash.
//!
//! When an allocation fails, Rust aborts the process, and PostgreSQL then restarts the whole
//! server. So a backend maps a reserve, which it never touches, and unmaps it when an allocation
//! fails. That lets the code go on to its next [`check_reserve`], which fails with 53200 unless the
//! reserve can be mapped again.
//!
//! Every call starts with that check, and so must each round of a loop that allocates for rows,
//! generators or layouts. The reserve grows with the heap. So between two checks, code may allocate
//! 2 MB, and also double or copy all that it holds.
//!
//! PostgreSQL's allocations need the reserve too. pgrx copies each of PostgreSQL's errors, and
//! tries again whenever that copy runs out of memory, until PostgreSQL panics.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*};

use idgen_core::error::{Code, Result};
use pgrx::pg_sys::{self, errcodes::PgSqlErrorCode};

/// More than a call allocates for its arguments, given the limit on their size.
const BASE_BYTES: usize = 2 << 20;

/// How much is allocated.
static HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);
static RESERVE_BYTES: AtomicUsize = AtomicUsize::new(0);
/// Whether the reserve is mapped, and large enough for the heap.
static IS_READY: AtomicBool = AtomicBool::new(false);

static RESERVE: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

struct WithReserve;

// SAFETY: every block comes from the system's allocator, and goes back to it.
unsafe impl GlobalAlloc for WithReserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: the caller guarantees that the layout's size is not zero.
        retry_without_reserve(|| unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size, layout.size());
        // SAFETY: the caller guarantees that we allocated `block` with `layout`, and that `size` is
        // valid. A failure leaves the block as it was, so the call can be retried.
        retry_without_reserve(|| unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, layout.size());
        // SAFETY: the caller guarantees that we allocated `block` with `layout`.
        unsafe { System.dealloc(block, layout) }
    }
}

/// A backend has one thread, so this needs no atomic addition.
#[inline]
fn count(allocated: usize, freed: usize) {
    let heap_bytes = (HEAP_BYTES.load(Relaxed) + allocated).saturating_sub(freed);
    HEAP_BYTES.store(heap_bytes, Relaxed);
    let (needed, reserved) = (needed_for(heap_bytes), RESERVE_BYTES.load(Relaxed));
    if needed > reserved || needed * 4 < reserved {
        IS_READY.store(false, Relaxed);
    }
}

fn needed_for(heap_bytes: usize) -> usize {
    BASE_BYTES + 3 * heap_bytes
}

fn retry_without_reserve(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if !block.is_null() {
        return block;
    }
    release_reserve();
    allocate()
}

fn release_reserve() {
    IS_READY.store(false, Relaxed);
    let reserve = RESERVE.swap(std::ptr::null_mut(), AcqRel);
    if !reserve.is_null() {
        // SAFETY: `take_reserve` made this mapping, and the swap made us its only owner.
        unsafe { libc::munmap(reserve, RESERVE_BYTES.load(Relaxed)) };
    }
}

/// Runs `work`, and unmaps the reserve if PostgreSQL reports meanwhile that it is out of memory.
#[inline(always)]
pub fn with_reserve<R>(work: impl FnOnce() -> R) -> R {
    unsafe extern "C" {
        fn geterrcode() -> c_int;
    }
    unsafe extern "C-unwind" fn on_report(_: *mut libc::c_void) {
        // SAFETY: PostgreSQL calls this while it builds a report.
        if unsafe { geterrcode() } == PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY as c_int {
            release_reserve();
        }
    }
    struct Installed(pg_sys::ErrorContextCallback);
    impl Drop for Installed {
        #[inline(always)]
        fn drop(&mut self) {
            // SAFETY: this restores the entry that was on top of the stack before ours.
            unsafe { pg_sys::error_context_stack = self.0.previous };
        }
    }
    // SAFETY: the entry is not moved, and its `Drop` takes it off the error context stack.
    unsafe {
        let mut installed = Installed(pg_sys::ErrorContextCallback {
            previous: pg_sys::error_context_stack,
            callback: Some(on_report),
            arg: std::ptr::null_mut(),
        });
        pg_sys::error_context_stack = &raw mut installed.0;
        work()
    }
}

#[inline]
pub fn check_reserve() -> Result<()> {
    if IS_READY.load(Relaxed) {
        Ok(())
    } else {
        take_reserve()
    }
}

#[cold]
fn take_reserve() -> Result<()> {
    release_reserve();
    // A quarter more leaves the heap room to grow before the reserve must be mapped again.
    let bytes = needed_for(HEAP_BYTES.load(Relaxed)) / 4 * 5;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: this asks for new memory, at any address.
    let reserve = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0) };
    if reserve == libc::MAP_FAILED {
        return Err(Code::OUT_OF_MEMORY.error("out of memory"));
    }
    RESERVE.store(reserve, Release);
    RESERVE_BYTES.store(bytes, Relaxed);
    IS_READY.store(true, Relaxed);
    Ok(())
}
