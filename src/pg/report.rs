//! Reports errors and warnings through PostgreSQL. pgrx reports an error by panicking, which would
//! put a backtrace into DETAIL, and would send UTF-8 whatever the database's encoding.

use std::ffi::{CString, c_char, c_int};

use idgen_core::error::{Code, Error};
use pgrx::pg_sys::{self, ffi::pg_guard_ffi_boundary};

use super::encoding::from_utf8;

const ERROR: c_int = pg_sys::PGERROR as c_int;

unsafe extern "C-unwind" {
    fn errstart(level: c_int, domain: *const c_char) -> bool;
    fn errcode(code: c_int) -> c_int;
    fn errmsg_internal(format: *const c_char, ...) -> c_int;
    fn errdetail_internal(format: *const c_char, ...) -> c_int;
    fn errhint(format: *const c_char, ...) -> c_int;
    fn errfinish(file: *const c_char, line: c_int, function: *const c_char);
}

/// A report whose texts are in PostgreSQL's memory, so that an ERROR can jump over it safely.
#[derive(Clone, Copy)]
pub(super) struct PreparedReport {
    code: Code,
    texts: [*const c_char; 3],
}

impl PreparedReport {
    pub fn new(error: Error) -> Self {
        // SAFETY: `pstrdup` copies a string that ends in a NUL.
        let copy = |text: CString| unsafe { pg_sys::pstrdup(text.as_ptr()) }.cast_const();
        Self {
            code: error.code,
            texts: [&error.message, &error.detail, &error.hint].map(|text| copy(from_utf8(text))),
        }
    }

    /// # Safety
    /// At ERROR this jumps over the callers, none of which may have anything left to drop.
    unsafe fn emit(self, level: c_int) {
        // Encode the code as `MAKE_SQLSTATE` does: six bits for each character, the first lowest.
        let mut code: c_int = 0;
        for letter in self.code.0.into_iter().rev() {
            code = code << 6 | (c_int::from(letter) - c_int::from(b'0')) & 0x3f;
        }
        let [message, detail, hint] = self.texts;
        // SAFETY: these are the calls that `ereport` makes, in order. No text is used as a format.
        unsafe {
            if errstart(level, std::ptr::null()) {
                errcode(code);
                errmsg_internal(c"%s".as_ptr(), message);
                if *detail != 0 {
                    errdetail_internal(c"%s".as_ptr(), detail);
                }
                if *hint != 0 {
                    errhint(c"%s".as_ptr(), hint);
                }
                errfinish(c"idgen".as_ptr(), 0, std::ptr::null());
            }
        }
    }

    /// # Safety
    /// No Rust frame between this one and PostgreSQL has anything to drop: the error skips them.
    pub unsafe fn raise(self) -> ! {
        // SAFETY: the caller guarantees that the frames that the error skips have nothing to drop.
        unsafe { self.emit(ERROR) };
        unreachable!("an ERROR does not return")
    }
}

/// Sends `warning` to the client and the log, as a WARNING.
pub fn warn(warning: Error) {
    let prepared = PreparedReport::new(warning);
    // SAFETY: a warning returns, unless an interrupt is served in it, which the boundary catches.
    // The texts were allocated for this report alone.
    unsafe {
        pg_guard_ffi_boundary(|| prepared.emit(pg_sys::WARNING as c_int));
        for text in prepared.texts {
            pg_sys::pfree(text.cast_mut().cast());
        }
    }
}

/// Raises an error in code that cannot return a `Result`.
pub fn throw(error: Error) -> ! {
    let prepared = PreparedReport::new(error);
    // SAFETY: the boundary turns the jump into a panic, which drops what the callers hold.
    unsafe { pg_guard_ffi_boundary(|| prepared.emit(ERROR)) };
    unreachable!("an ERROR does not return")
}

/// Skips pgrx's panic hook for PostgreSQL's own errors, which pass through our frames as panics.
/// Under `RUST_BACKTRACE`, the hook would add a backtrace to each one's DETAIL.
pub fn keep_backtraces_for_bugs() {
    let capture = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.payload().is::<pg_sys::panic::CaughtError>() {
            capture(panic);
        }
    }));
}
