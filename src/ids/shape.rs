//! Reading the time out of an ID in text, whose kind only its shape tells.

use super::error::{Code, Result, bad_character, malformed, quoted};
use super::snowflake::Layout;
use super::{typeid, ulid, uuid};

/// Microseconds since 1970, or `None` for a UUID or TypeID of a version that holds no time.
pub fn time_us(text: &str) -> Result<Option<i64>> {
    let id = text.trim_ascii();
    let digits = id.strip_prefix(['-', '+']).unwrap_or(id);
    let is_decimal = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if id.contains('_') {
        Ok(uuid::time_us(typeid::decode(id)?.1))
    } else if id.len() == ulid::LEN && digits == id {
        Ok(Some(ulid::time_ms(ulid::decode(text)?) * 1000))
    } else if let Ok(id) = ::uuid::Uuid::try_parse(id) {
        Ok(uuid::time_us(id.as_u128()))
    } else if is_decimal {
        let too_big = |_| {
            Code::OUT_OF_RANGE.error(format!(
                "snowflake {} is out of range for type bigint",
                quoted(id)
            ))
        };
        Ok(Some(
            Layout::DEFAULT.time_ms_of(id.parse().map_err(too_big)?)? * 1000,
        ))
    } else {
        // Name the first character that does not fit the shape that the text comes closest to.
        let fits = |(at, byte): &(usize, u8)| match id.len() {
            36 if [8, 13, 18, 23].contains(at) => *byte == b'-',
            32 | 36 => byte.is_ascii_hexdigit(),
            0..=19 => byte.is_ascii_digit(),
            _ => byte.is_ascii_alphanumeric(),
        };
        let error = match id.bytes().enumerate().find(|place| !fits(place)) {
            Some((at, _)) => bad_character("ID", id, at),
            None => malformed(
                "ID",
                id,
                format!("No kind of ID is {} characters long.", id.len()),
            ),
        };
        Err(error.hint("Pass a snowflake in decimal, a UUID, a ULID or a TypeID."))
    }
}
