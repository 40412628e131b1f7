//! Handing errors and warnings to PostgreSQL. pgrx's own way is a panic, which would put a
//! backtrace into DETAIL and UTF-8 into a database of any encoding.

use std::ffi::{CString, c_char, c_int};

use idgen_core::error::{Code, Error};
use pgrx::pg_sys::{self, ffi::pg_guard_ffi_boundary};

use super::encoding::from_utf8;
use super::local::Local;

const ERROR: c_int = pg_sys::PGERROR as c_int;

unsafe extern "C-unwind" {
    fn errstart(level: c_int, domain: *const c_char) -> bool;
    fn errcode(code: c_int) -> c_int;
    fn errmsg_internal(format: *const c_char, ...) -> c_int;
    fn errdetail_internal(format: *const c_char, ...) -> c_int;
    fn errhint(format: *const c_char, ...) -> c_int;
    fn errfinish(file: *const c_char, line: c_int, function: *const c_char);
}

/// A report in PostgreSQL's memory, with nothing to drop.
#[derive(Clone, Copy)]
pub(super) struct Prepared {
    code: Code,
    texts: [*const c_char; 3],
}

impl Prepared {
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
        // As `MAKE_SQLSTATE`: six bits for each letter, the first lowest.
        let mut code: c_int = 0;
        for letter in self.code.0.into_iter().rev() {
            code = code << 6 | (c_int::from(letter) - c_int::from(b'0')) & 0x3f;
        }
        let [message, detail, hint] = self.texts;
        // SAFETY: the calls that `ereport` makes, in its order, with the texts as arguments only.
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
    /// No caller up to PostgreSQL may have anything left to drop.
    pub unsafe fn raise(self) -> ! {
        // SAFETY: by the caller's promise.
        unsafe { self.emit(ERROR) };
        unreachable!("an ERROR does not return")
    }
}

/// Sends `warning` to the client and the log, as a WARNING.
pub fn warn(warning: Error) {
    let prepared = Prepared::new(warning);
    // SAFETY: a warning returns, unless an interrupt is served in it, which the boundary catches.
    // The texts were allocated for this report alone.
    unsafe {
        pg_guard_ffi_boundary(|| prepared.emit(pg_sys::WARNING as c_int));
        for text in prepared.texts {
            pg_sys::pfree(text.cast_mut().cast());
        }
    }
}

/// As [`warn`], for a warning that a function would otherwise give for every row. A statement gets
/// one warning of each kind. The hint identifies the kind, and so must not quote a value.
pub fn warn_once_a_statement(warning: Error) {
    type Statement = (pg_sys::TimestampTz, Vec<u8>);
    static WARNED: Local<(Statement, Vec<String>)> = Local::new(((0, Vec::new()), Vec::new()));
    const COMPARED_BYTES: usize = 4096;
    // A statement is known by its transaction and its text. Its start time would not do, since
    // planning and running it are two messages from most drivers, each with a time of its own.
    // SAFETY: it reads globals. The text is null, or a string that lasts for the statement.
    let statement: Statement = unsafe {
        if pg_sys::ParallelWorkerNumber >= 0 {
            // The leader warns.
            return;
        }
        let mut start: &[u8] = &[];
        let text = pg_sys::debug_query_string;
        if !text.is_null() {
            start = std::slice::from_raw_parts(text.cast(), libc::strnlen(text, COMPARED_BYTES));
        }
        (
            pg_sys::GetCurrentTransactionStartTimestamp(),
            start.to_vec(),
        )
    };
    let is_first = WARNED.with(|(last, kinds)| {
        if *last != statement {
            *last = statement;
            kinds.clear();
        }
        if kinds.contains(&warning.hint) {
            return false;
        }
        kinds.push(warning.hint.clone());
        true
    });
    if is_first {
        warn(warning);
    }
}

/// Raises an error from where no `Result` can be returned.
pub fn throw(error: Error) -> ! {
    let prepared = Prepared::new(error);
    // SAFETY: the boundary turns the jump into a panic, which drops what the callers hold.
    unsafe { pg_guard_ffi_boundary(|| prepared.emit(ERROR)) };
    unreachable!("an ERROR does not return")
}

/// PostgreSQL's own errors pass through our frames as panics. Under `RUST_BACKTRACE`, pgrx's hook
/// would add a backtrace to each one's DETAIL.
pub fn keep_backtraces_for_bugs() {
    let capture = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.payload().is::<pg_sys::panic::CaughtError>() {
            capture(panic);
        }
    }));
}
