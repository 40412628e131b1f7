//! Checks that text is exactly an ID, in the form that a column should store.
//!
//! The functions that read IDs are lenient, but this check is strict. It allows no padding, braces
//! or sign, and a prefix only in a TypeID.
//!
//! ```
//! use idgen_core::{inspect::Format, validity::is_valid};
//!
//! assert!(is_valid(b"01ARYZ6S41TSV4RRFFQ69G5FAV", &Format::Ulid));
//! assert!(!is_valid(b" 01ARYZ6S41TSV4RRFFQ69G5FAV", &Format::Ulid));
//! ```

use super::inspect::Format;
use super::shape::{KSUID_LEN, OBJECT_ID_LEN};
use super::{crockford, typeid, uuid};

const HIGHEST_KSUID: &[u8] = b"aWgEPTl1tmebfsQzFP4bxwgy80V";

#[inline]
pub fn is_valid(text: &[u8], format: &Format) -> bool {
    match format {
        Format::Uuid => hyphenated_uuid(text).is_some(),
        Format::UuidOfVersion(version) => {
            hyphenated_uuid(text).and_then(uuid::version) == Some(*version)
        }
        Format::Ulid => crockford::EITHER_CASE.value(text).is_some(),
        Format::TypeId => is_typeid(text),
        Format::Ksuid => {
            text.len() == KSUID_LEN
                && are_all(text, u8::is_ascii_alphanumeric)
                && text <= HIGHEST_KSUID
        }
        Format::ObjectId => text.len() == OBJECT_ID_LEN && are_all(text, u8::is_ascii_hexdigit),
        Format::Snowflake(layout) => is_decimal_up_to(text, layout.max_id()),
    }
}

/// Tests every byte. It has no early exit, so that the compiler can test many bytes at once.
#[inline]
fn are_all(text: &[u8], is_digit: impl Fn(&u8) -> bool) -> bool {
    text.iter().fold(true, |all, byte| all & is_digit(byte))
}

#[inline]
fn hyphenated_uuid(text: &[u8]) -> Option<u128> {
    if text.len() != ::uuid::fmt::Hyphenated::LENGTH {
        return None;
    }
    Some(::uuid::Uuid::try_parse_ascii(text).ok()?.as_u128())
}

#[inline]
fn is_typeid(text: &[u8]) -> bool {
    let (start, digits) = text.split_at(text.len().saturating_sub(crockford::LEN));
    let starts_well = match start {
        [] => true,
        [prefix @ .., b'_'] => typeid::is_prefix(prefix),
        _ => false,
    };
    starts_well && crockford::LOWER_CASE.value(digits).is_some()
}

#[inline]
fn is_decimal_up_to(text: &[u8], highest: i64) -> bool {
    // A number of up to 19 digits always fits a `u64`.
    const MAX_DIGITS: usize = 19;
    let has_zeros_in_front = text.len() > 1 && text[0] == b'0';
    if !(1..=MAX_DIGITS).contains(&text.len())
        || has_zeros_in_front
        || !are_all(text, u8::is_ascii_digit)
    {
        return false;
    }
    let mut value: u64 = 0;
    for byte in text {
        value = value * 10 + u64::from(byte - b'0');
    }
    value <= highest as u64
}
