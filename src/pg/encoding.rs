//! Between the database's encoding and Rust's UTF-8.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};

use pgrx::pg_sys::{self, pg_enc};

use crate::ids::alphabet::Encoding;

const UTF8: c_int = pg_enc::PG_UTF8 as c_int;

/// This database's encoding.
pub struct Database;

fn current() -> c_int {
    // SAFETY: it reads a global.
    unsafe { pg_sys::GetDatabaseEncoding() }
}

/// SQL_ASCII has no conversions, so its bytes pass for UTF-8.
fn needs_no_conversion(text: &[u8]) -> bool {
    text.is_ascii() || [UTF8, pg_enc::PG_SQL_ASCII as c_int].contains(&current())
}

impl Encoding for Database {
    fn char_len(&self, text: &[u8]) -> usize {
        // SAFETY: `text` is not empty, and for a server encoding only the first byte is read.
        unsafe { pg_sys::pg_encoding_mblen(current(), text.as_ptr().cast()) as usize }
    }

    fn show(&self, text: &[u8]) -> String {
        to_utf8(text).into_owned()
    }
}

fn convert(text: &[u8], convert: unsafe fn(*const c_char, c_int, c_int) -> *mut c_char) -> CString {
    let text = c_string(text);
    // SAFETY: both conversions take a string with its length, and return it or a new one, with a NUL.
    unsafe { CStr::from_ptr(convert(text.as_ptr(), text.count_bytes() as c_int, UTF8)).to_owned() }
}

/// `text` up to its first NUL, if it has one.
pub fn c_string(text: &[u8]) -> CString {
    CString::new(text.split(|byte| *byte == 0).next().unwrap_or_default()).unwrap_or_default()
}

pub fn to_utf8(text: &[u8]) -> Cow<'_, str> {
    if needs_no_conversion(text) {
        return String::from_utf8_lossy(text);
    }
    convert(text, pg_sys::pg_server_to_any)
        .to_string_lossy()
        .into_owned()
        .into()
}

pub fn from_utf8(text: &str) -> CString {
    if needs_no_conversion(text.as_bytes()) {
        return c_string(text.as_bytes());
    }
    convert(text.as_bytes(), pg_sys::pg_any_to_server)
}

/// Copies a string of PostgreSQL's.
///
/// # Safety
/// `text` is null or ends in a NUL.
pub unsafe fn copy(text: *const c_char) -> Option<String> {
    // SAFETY: by the caller's promise.
    (!text.is_null()).then(|| to_utf8(unsafe { CStr::from_ptr(text) }.to_bytes()).into_owned())
}
