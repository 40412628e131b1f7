//! Running out of memory with an error, and not with a crash.
//!
//! When an allocation fails, Rust aborts the process, and PostgreSQL then restarts the whole
//! server. So a backend holds a reserve, which it never touches, and gives up when an allocation
//! fails. That carries the call under way to its end. The next one fails with 53200, unless the
//! reserve can be had again.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicPtr, Ordering::*};

use crate::ids::error::{Code, Result};

/// More than one call allocates, given the limit on the size of an argument.
const RESERVE_BYTES: usize = 2 << 20;

static RESERVE: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

struct WithReserve;

// SAFETY: every block comes from the system's allocator, and goes back to it.
unsafe impl GlobalAlloc for WithReserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        with_second_try(|| unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the same; a failure leaves the block as it was.
        with_second_try(|| unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

fn with_second_try(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if !block.is_null() {
        return block;
    }
    let reserve = RESERVE.swap(std::ptr::null_mut(), AcqRel);
    if !reserve.is_null() {
        // SAFETY: it is the mapping from `take_reserve`, and the swap gave it to us alone.
        unsafe { libc::munmap(reserve, RESERVE_BYTES) };
    }
    allocate()
}

#[inline(always)]
pub fn check_reserve() -> Result<()> {
    if RESERVE.load(Relaxed).is_null() {
        take_reserve()
    } else {
        Ok(())
    }
}

#[cold]
fn take_reserve() -> Result<()> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: it asks for new memory, at any address.
    let reserve = unsafe { libc::mmap(std::ptr::null_mut(), RESERVE_BYTES, access, kind, -1, 0) };
    if reserve == libc::MAP_FAILED {
        return Err(Code::OUT_OF_MEMORY.error("out of memory"));
    }
    RESERVE.store(reserve, Release);
    Ok(())
}
