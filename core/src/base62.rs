//! Converts numbers to and from base 62, whose digits are `0-9A-Za-z`.
//!
//! ```
//! use idgen_core::base62;
//!
//! assert_eq!(base62::encode(125, 4).unwrap(), b"0021");
//! assert_eq!(base62::decode("0021"), Ok(125));
//! ```

use super::alphabet::BASE62;
use super::digits::{NO_DIGIT, digit_values};
use super::error::{Code, Result, bad_character, beyond_bigint, malformed, within};
use super::nanoid::MAX_LEN;
use super::pasted;

/// Encodes `number`, padded with zeros to `width` characters. A `width` of 0 means no padding.
pub fn encode(number: i64, width: i32) -> Result<Vec<u8>> {
    let number = within("n", number, 0, i64::MAX)?;
    let width = within("width", width.into(), 0, MAX_LEN)? as usize;
    let len = number.checked_ilog(62).unwrap_or(0) as usize + 1;
    if width != 0 && len > width {
        let message = format!("{number} takes {len} characters of base 62, but width is {width}");
        return Err(Code::OUT_OF_RANGE.error(message));
    }
    let mut code = vec![b'0'; len.max(width)];
    let padding = code.len() - len;
    fill(number as u64, &mut code[padding..]);
    Ok(code)
}

/// Writes as many of the lowest digits of `number` as fit in `out`.
#[inline]
pub(super) fn fill(mut number: u64, out: &mut [u8]) {
    for place in out.iter_mut().rev() {
        *place = BASE62.as_bytes()[(number % 62) as usize];
        number /= 62;
    }
}

#[inline]
pub(super) fn digit(byte: u8) -> Option<u8> {
    static VALUES: [u8; 256] = digit_values(BASE62);
    Some(VALUES[usize::from(byte)]).filter(|value| *value != NO_DIGIT)
}

/// Decodes a code, ignoring any [padding](pasted::trim) around it.
pub fn decode(code: &str) -> Result<i64> {
    const FORMAT: &str = "base 62 code";
    let code = pasted::trim(code);
    if code.is_empty() {
        return Err(malformed(FORMAT, code, "It has no characters."));
    }
    let mut number: Option<i64> = Some(0);
    for (at, byte) in code.bytes().enumerate() {
        let digit = digit(byte).ok_or_else(|| bad_character(FORMAT, code, at))?;
        number = number.and_then(|number| number.checked_mul(62)?.checked_add(digit.into()));
    }
    number.ok_or_else(|| beyond_bigint(FORMAT, code).detail("The highest is \"AzL8n0Y58m7\"."))
}
