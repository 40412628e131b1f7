//! Converts between the database's encoding and Rust's UTF-8. Neither direction can fail, because
//! names and messages pass through here, and monitoring must answer whatever they contain.
//!
//! A character that Unicode lacks is escaped as one private-use character for each of its bytes, so
//! that it converts back unchanged.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};

use idgen_core::alphabet::Encoding;
use pgrx::pg_sys::{self, Oid, pg_enc};

const UTF8: c_int = pg_enc::PG_UTF8 as c_int;
const SQL_ASCII: c_int = pg_enc::PG_SQL_ASCII as c_int;
/// Byte `n` is escaped as this code point plus `n`.
const ESCAPE_BASE: u32 = 0x10_FF00;

pub struct DatabaseEncoding;

impl Encoding for DatabaseEncoding {
    fn char_len(&self, text: &[u8]) -> usize {
        let Some(first) = text.first() else { return 0 };
        let first = std::ptr::from_ref(first).cast();
        // SAFETY: for a server encoding only the first byte is read.
        unsafe { pg_sys::pg_encoding_mblen(database_encoding(), first) as usize }
    }

    fn show(&self, text: &[u8]) -> String {
        to_utf8(text).into_owned()
    }
}

fn database_encoding() -> c_int {
    // SAFETY: this only reads a global variable.
    unsafe { pg_sys::GetDatabaseEncoding() }
}

pub fn is_utf8() -> bool {
    database_encoding() == UTF8
}

/// Returns how many bytes at the start of `text` are valid in an encoding.
fn valid_len(encoding: c_int, text: &[u8]) -> usize {
    let (start, len) = (text.as_ptr().cast(), text.len() as c_int);
    // SAFETY: the function reads no more than the given length.
    unsafe { pg_sys::pg_encoding_verifymbstr(encoding, start, len) as usize }
}

/// Converts as much of the start of `text` as can be, and returns the rest.
fn convert_start<'a>(text: &'a [u8], from: c_int, to: c_int, out: &mut Vec<u8>) -> &'a [u8] {
    /// Keeps the buffer small. If a chunk ends inside a character, the conversion stops before it.
    const CHUNK: usize = 256;
    if from == to || from == SQL_ASCII || to == SQL_ASCII {
        // SQL_ASCII has no conversions, so its bytes are accepted as far as they are valid UTF-8.
        let (valid, rest) = text.split_at(valid_len(UTF8, text));
        out.extend(valid);
        return rest;
    }
    // SAFETY: this is a catalog lookup, which returns an invalid OID if it finds nothing.
    let conversion = unsafe { pg_sys::FindDefaultConversionProc(from, to) };
    if conversion == Oid::INVALID {
        let (ascii, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii()).count());
        out.extend(ascii);
        return rest;
    }
    let chunk = &text[..text.len().min(CHUNK)];
    let mut buffer = [0_u8; CHUNK * pg_sys::MAX_CONVERSION_GROWTH as usize + 1];
    let (source, len) = (chunk.as_ptr().cast_mut(), chunk.len() as c_int);
    let (target, room) = (buffer.as_mut_ptr(), buffer.len() as c_int);
    // SAFETY: the source is only read, the buffer fits any result, and `noError` is set.
    let converted = unsafe {
        pg_sys::pg_do_encoding_conversion_buf(conversion, from, to, source, len, target, room, true)
    };
    out.extend(buffer.iter().take_while(|byte| **byte != 0));
    &text[converted as usize..]
}

pub fn to_utf8(mut text: &[u8]) -> Cow<'_, str> {
    if text.is_ascii() || is_utf8() {
        return String::from_utf8_lossy(text);
    }
    let mut out = String::new();
    while !text.is_empty() {
        let mut converted: Vec<u8> = Vec::new();
        let rest = convert_start(text, database_encoding(), UTF8, &mut converted);
        out.push_str(&String::from_utf8_lossy(&converted));
        if rest.len() < text.len() {
            text = rest;
            continue;
        }
        let (character, rest) = text.split_at(DatabaseEncoding.char_len(text).min(text.len()));
        if valid_len(database_encoding(), character) == character.len() {
            let escape = |byte: &u8| char::from_u32(ESCAPE_BASE + u32::from(*byte));
            out.extend(character.iter().filter_map(escape));
            text = rest;
        } else {
            // The bytes are invalid here. A name in a shared catalog can be, if it was written from
            // a database with another encoding.
            out.push(char::REPLACEMENT_CHARACTER);
            text = &text[1..];
        }
    }
    out.into()
}

/// Converts to the database's encoding. A character that it lacks is written as `<U+XXXX>`.
pub fn from_utf8(text: &str) -> CString {
    let mut text = text.split('\0').next().unwrap_or_default();
    if text.is_ascii() || is_utf8() {
        return c_string(text.as_bytes());
    }
    let escaped_byte = |it: char| u8::try_from(u32::from(it).checked_sub(ESCAPE_BASE)?).ok();
    let mut out: Vec<u8> = Vec::new();
    while let Some(first) = text.chars().next() {
        let plain = text.split(|it| escaped_byte(it).is_some()).next();
        let plain = plain.unwrap_or_default().as_bytes();
        let converted =
            plain.len() - convert_start(plain, UTF8, database_encoding(), &mut out).len();
        if converted > 0 {
            text = &text[converted..];
            continue;
        }
        let bytes: Vec<u8> = text.chars().map_while(escaped_byte).collect();
        let mut used = valid_len(database_encoding(), &bytes);
        out.extend(&bytes[..used]);
        if used == 0 {
            out.extend(format!("<U+{:04X}>", u32::from(first)).bytes());
            used = 1;
        }
        text = &text[text.chars().take(used).map(char::len_utf8).sum()..];
    }
    c_string(&out)
}

/// Replaces each escape of a character that Unicode lacks with `?`, for text that is only shown.
/// PostgreSQL would refuse to send such a character to a client with another encoding.
pub fn readable(text: &str) -> String {
    text.replace(|character| u32::from(character) >= ESCAPE_BASE, "?")
}

/// Returns `text` as a C string, cut off at its first NUL if it has one.
pub fn c_string(text: &[u8]) -> CString {
    let before_nul = text.split(|byte| *byte == 0).next().unwrap_or_default();
    CString::new(before_nul).unwrap_or_default()
}

/// Copies a C string in the database's encoding into a `String`. Returns `None` for null.
///
/// # Safety
/// `text` is null or ends in a NUL.
pub(super) unsafe fn copy_c_str(text: *const c_char) -> Option<String> {
    if text.is_null() {
        return None;
    }
    // SAFETY: `text` is not null, so the caller guarantees that it ends in a NUL.
    Some(to_utf8(unsafe { CStr::from_ptr(text) }.to_bytes()).into_owned())
}
