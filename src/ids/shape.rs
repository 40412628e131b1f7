//! The ways that IDs are written, and why a text is none of them.

use super::error::{Code, Error, Result, bad_character, malformed, quoted};
use super::snowflake::Layout;
use super::{base62, pasted, typeid, ulid, uuid};

pub(super) const KSUID_LEN: usize = 27;
pub(super) const OBJECT_ID_LEN: usize = 24;
const UUID_DIGITS: usize = 32;

/// The time in a snowflake of the default layout, a UUID, a ULID or a TypeID, in microseconds since
/// 1970. `None` for a UUID or TypeID of a version that holds no time.
pub fn time_us(text: &str) -> Result<Option<i64>> {
    let id = pasted::trim(text);
    if id.contains('_') {
        Ok(uuid::time_us(typeid::decode(id)?.1))
    } else if id.len() == ulid::LEN && !id.starts_with(['-', '+']) {
        Ok(Some(ulid::time_ms(ulid::decode(text)?) * 1000))
    } else if let Some(id) = uuid_of(id) {
        Ok(uuid::time_us(id))
    } else if is_decimal(id) {
        Ok(Some(Layout::DEFAULT.time_ms_of(snowflake(id)?)? * 1000))
    } else {
        Err(unknown(
            id,
            "Pass a snowflake in decimal, a UUID, a ULID or a TypeID.",
        ))
    }
}

/// A warning for a snowflake that zeros have made as long as a ULID or a UUID, which [`time_us`]
/// then takes it for.
pub fn doubt(text: &str) -> Option<Error> {
    // A smaller number is more likely a ULID or a UUID that was made up for a test.
    const LEAST_LIKELY_SNOWFLAKE: i64 = 1_000_000_000;
    let id = pasted::trim(text);
    let format = match id.len() {
        ulid::LEN => "ULID",
        UUID_DIGITS => "UUID",
        _ => return None,
    };
    if !id.starts_with('0') || id.parse::<i64>().ok()? < LEAST_LIKELY_SNOWFLAKE {
        return None;
    }
    let message = format!(
        "{} is read as a {format}, but may be a snowflake with zeros in front",
        quoted(id)
    );
    Some(
        Code::WARNING
            .error(message)
            .hint("Cast a snowflake to bigint."),
    )
}

pub(super) fn is_decimal(id: &str) -> bool {
    let digits = id.strip_prefix(['-', '+']).unwrap_or(id);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn snowflake(id: &str) -> Result<i64> {
    if !is_decimal(id) {
        check_not_rounded(id)?;
        check_characters("snowflake", id, |character| character.is_ascii_digit())?;
        return Err(malformed("snowflake", id, "It has no digits."));
    }
    id.parse().map_err(|_| {
        Code::OUT_OF_RANGE
            .error(format!(
                "snowflake {} is out of range for type bigint",
                quoted(id)
            ))
            .hint("It is too large: no snowflake is above 9223372036854775807.")
    })
}

/// Where a UUID's digits and hyphens are: inside its braces, or after `urn:uuid:`.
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

/// Takes every spelling that PostgreSQL's `uuid` does: a hyphen may follow any four digits.
pub(super) fn uuid_of(id: &str) -> Option<u128> {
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
    if digits == UUID_DIGITS {
        Some(value)
    } else {
        None
    }
}

pub(super) fn not_a_uuid(format: &str, id: &str) -> Error {
    let body = uuid_body(id);
    let is_stray = |character: char| !character.is_ascii_hexdigit() && character != '-';
    // With a comma after the closing brace, the comma is to blame, and not the opening one.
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

/// A KSUID's time, in seconds since 1970.
pub(super) fn ksuid_seconds(id: &str) -> Result<i64> {
    const EPOCH_SECONDS: i64 = 1_400_000_000;
    check_characters("KSUID", id, |character| character.is_ascii_alphanumeric())?;
    check_len("KSUID", id, KSUID_LEN)?;
    // 160 bits, the highest word first. That word is the time.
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

/// The time of a MongoDB ObjectId, in seconds since 1970, and its counter.
pub(super) fn object_id(id: &str) -> Result<(i64, i32)> {
    check_characters("ObjectId", id, |character| character.is_ascii_hexdigit())?;
    check_len("ObjectId", id, OBJECT_ID_LEN)?;
    let bits = u128::from_str_radix(id, 16).expect("it is 24 hexadecimal digits");
    Ok(((bits >> 64) as i64, (bits & 0xff_ffff) as i32))
}

fn check_characters(format: &str, id: &str, is_allowed: impl Fn(char) -> bool) -> Result<()> {
    match id.find(|character| !is_allowed(character)) {
        Some(at) => Err(bad_character(format, id, at)),
        None => Ok(()),
    }
}

fn check_len(format: &str, id: &str, len: usize) -> Result<()> {
    if id.len() == len {
        return Ok(());
    }
    let detail = format!("Expected {len} characters, found {}.", id.len());
    Err(malformed(format, id, detail))
}

/// Refuses a number that a spreadsheet has written as `5.24184E+17`.
fn check_not_rounded(id: &str) -> Result<()> {
    let Some((mantissa, exponent)) = id.split_once(['e', 'E']) else {
        return Ok(());
    };
    // Without a point or a sign, it could as well be part of a hexadecimal ID.
    let is_marked = mantissa.contains(['.', ',']) || exponent.starts_with('+');
    if is_marked && is_decimal(&mantissa.replacen(['.', ','], "", 1)) && is_decimal(exponent) {
        let detail = "It is in scientific notation, so digits were lost.";
        return Err(malformed("ID", id, detail)
            .hint("A spreadsheet keeps 15 digits of a number. Import the column as text."));
    }
    Ok(())
}

/// Why `id` is no ID, by the shape that it comes closest to. `formats` is the hint of last resort.
pub(super) fn unknown(id: &str, formats: &str) -> Error {
    const LONGEST_NUMBER: usize = "9223372036854775807".len();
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
        error.hint(formats)
    } else {
        error
    }
}
