//! Recognising an ID's format from its text, and the errors for text that fits none.

use super::decimal::{LONGEST_NUMBER, check_not_rounded, is_decimal};
use super::digits::check_digits;
use super::error::{Error, Result, bad_character, beyond_bigint, malformed};
use super::{base62, prefixed};

pub(super) const KSUID_LEN: usize = 27;
pub(super) const OBJECT_ID_LEN: usize = 24;
pub(super) const UUID_DIGITS: usize = 32;

/// Fails if `id` looks like a default NanoID, and is neither a number nor a prefixed ID.
pub(super) fn check_not_nanoid(id: &str) -> Result<()> {
    const NANOID_LEN: usize = 21;
    let is_in_alphabet = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    let has_its_form = id.len() == NANOID_LEN && id.bytes().all(is_in_alphabet);
    if !has_its_form || is_decimal(id) || prefixed::split(id).is_ok() {
        return Ok(());
    }
    let detail = "It may be a NanoID, which holds no time.";
    Err(malformed("ID", id, detail).hint("A NanoID is random. Keep a row's time in a column."))
}

pub(super) fn parse_snowflake(id: &str) -> Result<i64> {
    if !is_decimal(id) {
        check_not_rounded(id)?;
        check_characters("snowflake", id, |character| character.is_ascii_digit())?;
        return Err(malformed("snowflake", id, "It has no digits."));
    }
    let hint = "It is too large: no snowflake is above 9223372036854775807.";
    id.parse()
        .map_err(|_| beyond_bigint("snowflake", id).hint(hint))
}

/// Returns the byte range of a UUID's digits and hyphens, leaving out any braces or `urn:uuid:`.
fn uuid_body(id: &str) -> std::ops::Range<usize> {
    const URN: &str = "urn:uuid:";
    if id.starts_with('{') && id.ends_with('}') {
        return 1..id.len() - 1;
    }
    match id.get(..URN.len()) {
        Some(start) if start.eq_ignore_ascii_case(URN) => URN.len()..id.len(),
        _ => 0..id.len(),
    }
}

/// Parses a UUID in any form that PostgreSQL's `uuid` accepts: a hyphen may follow any four digits.
pub(super) fn parse_uuid(id: &str) -> Option<u128> {
    let mut value: u128 = 0;
    let mut digits: usize = 0;
    for group in id[uuid_body(id)].split('-') {
        if group.is_empty() || group.len() % 4 != 0 {
            return None;
        }
        for character in group.chars() {
            value = value << 4 | u128::from(character.to_digit(16)?);
        }
        digits += group.len();
    }
    (digits == UUID_DIGITS).then_some(value)
}

pub(super) fn not_a_uuid(format: &str, id: &str) -> Error {
    let body = uuid_body(id);
    let is_stray = |character: char| !character.is_ascii_hexdigit() && character != '-';
    // For text after the closing brace, such as a comma, report that and not the opening brace.
    if id.starts_with('{')
        && let Some(brace) = id.find('}')
        && brace + 1 < id.len()
    {
        return bad_character(format, id, brace + 1);
    }
    if id.starts_with('{') && !id.contains('}') {
        return malformed(format, id, "A UUID's braces are a pair.");
    }
    if let Some(at) = id[body.clone()].find(is_stray) {
        return bad_character(format, id, body.start + at);
    }
    let digits = id[body].replace('-', "").len();
    if digits == UUID_DIGITS {
        return malformed(format, id, "A UUID's hyphens follow groups of four digits.");
    }
    let detail = format!("A UUID's length is {UUID_DIGITS} hexadecimal digits, not {digits}.");
    malformed(format, id, detail)
}

/// Returns a KSUID's time, in seconds since 1970.
pub(super) fn ksuid_seconds(id: &str) -> Result<i64> {
    const EPOCH_SECONDS: i64 = 1_400_000_000;
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric();
    check_digits("KSUID", id, 0, is_digit, (KSUID_LEN, ""))?;
    // Decode the 160 bits into five words, highest first. The first word is the time.
    let mut words: [u32; 5] = [0; 5];
    for digit in id.bytes().filter_map(base62::digit) {
        let mut carry = u64::from(digit);
        for word in words.iter_mut().rev() {
            let sum = u64::from(*word) * 62 + carry;
            *word = sum as u32;
            carry = sum >> 32;
        }
        if carry != 0 {
            return Err(malformed("KSUID", id, "It is too large for 160 bits."));
        }
    }
    Ok(EPOCH_SECONDS + i64::from(words[0]))
}

/// Returns the time of a MongoDB ObjectId, in seconds since 1970, and the count in its low 24 bits.
pub(super) fn parse_object_id(id: &str) -> Result<(i64, i32)> {
    let is_digit = |byte: u8| byte.is_ascii_hexdigit();
    check_digits("ObjectId", id, 0, is_digit, (OBJECT_ID_LEN, ""))?;
    let bits = u128::from_str_radix(id, 16).expect("it is 24 hexadecimal digits");
    Ok(((bits >> 64) as i64, (bits & 0xff_ffff) as i32))
}

fn check_characters(format: &str, id: &str, is_allowed: impl Fn(char) -> bool) -> Result<()> {
    let stray = id.find(|character| !is_allowed(character));
    stray.map_or(Ok(()), |at| Err(bad_character(format, id, at)))
}

/// Returns the error for text that is not an ID, based on the format that it most resembles.
pub(super) fn not_an_id(id: &str) -> Error {
    const FORMATS: &str = "Pass a snowflake, UUID, ULID, TypeID or prefixed ID. A NanoID or a short code holds no time.";
    if let Err(error) = check_not_rounded(id) {
        return error;
    }
    let len = id.chars().filter(char::is_ascii_alphanumeric).count();
    let is_allowed = |character: char| {
        character.is_ascii_digit() || len > LONGEST_NUMBER && character.is_ascii_alphabetic()
    };
    let error = if len > KSUID_LEN + 1 || id.matches('-').count() > 2 {
        not_a_uuid("ID", id)
    } else if let Err(error) = check_characters("ID", id, is_allowed) {
        error
    } else {
        malformed("ID", id, format!("No kind of ID is {len} characters long."))
    };
    if error.hint.is_empty() {
        error.hint(FORMATS)
    } else {
        error
    }
}
