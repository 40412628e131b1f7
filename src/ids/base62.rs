//! Numbers in `0-9A-Za-z`.
//!
//! ```
//! use idgen::ids::base62;
//!
//! assert_eq!(base62::encode(125, 4).unwrap(), b"0021");
//! assert_eq!(base62::decode("0021"), Ok(125));
//! ```

use super::alphabet::BASE62;
use super::error::{Code, Result, bad_character, malformed, quoted, within};
use super::nanoid::MAX_LEN;
use super::pasted;

/// A `width` of 0 means as long as it takes.
pub fn encode(n: i64, width: i32) -> Result<Vec<u8>> {
    let mut rest = within("n", n, 0, i64::MAX)?;
    let width = within("width", width.into(), 0, MAX_LEN)? as usize;
    let len = n.checked_ilog(62).unwrap_or(0) as usize + 1;
    if width != 0 && len > width {
        return Err(Code::OUT_OF_RANGE.error(format!(
            "{n} takes {len} characters of base 62, but width is {width}"
        )));
    }
    let mut code = vec![b'0'; len.max(width)];
    for place in code.iter_mut().rev().take(len) {
        *place = BASE62.as_bytes()[(rest % 62) as usize];
        rest /= 62;
    }
    Ok(code)
}

pub(super) fn digit(byte: u8) -> Option<u8> {
    match byte {
        b'0'..=b'9' => Some(byte - b'0'),
        b'A'..=b'Z' => Some(byte - b'A' + 10),
        b'a'..=b'z' => Some(byte - b'a' + 36),
        _ => None,
    }
}

/// Takes [padding](pasted::is_padding) around the code.
pub fn decode(code: &str) -> Result<i64> {
    const FORMAT: &str = "base 62 code";
    let places = pasted::unpadded(code);
    if places.is_empty() {
        return Err(malformed(FORMAT, code, "It has no characters."));
    }
    let mut n: Option<i64> = Some(0);
    for at in places {
        let Some(digit) = digit(code.as_bytes()[at]) else {
            return Err(bad_character(FORMAT, code, at));
        };
        n = n.and_then(|n| n.checked_mul(62)?.checked_add(digit.into()));
    }
    n.ok_or_else(|| {
        Code::OUT_OF_RANGE
            .error(format!(
                "{FORMAT} {} is out of range for type bigint",
                quoted(code)
            ))
            .detail("The highest is \"AzL8n0Y58m7\".")
    })
}
