//! A `bigint` key as a prefix, an underscore, and 11 digits of base 62.
//!
//! ```
//! use idgen_core::prefixed::Prefix;
//!
//! let user = Prefix::new("usr").unwrap();
//! assert_eq!(user.decode(b"usr_00000000021"), Some(125));
//! assert_eq!(user.decode(b"org_00000000021"), None);
//! ```

use super::digits::check_digits;
use super::error::{Code, Result, malformed, quoted, within};
use super::{base62, typeid};

/// The number of base 62 digits in the highest `bigint`.
const DIGITS: usize = 11;

/// A valid prefix, followed by an underscore.
pub struct Prefix(String);

impl Prefix {
    pub fn new(prefix: &str) -> Result<Self> {
        if typeid::is_prefix(prefix.as_bytes()) {
            return Ok(Self(format!("{prefix}_")));
        }
        Err(Code::INVALID_ARGUMENT
            .error(format!("invalid prefix: {}", quoted(prefix)))
            .hint("A prefix is 1 to 63 of the letters a to z, with underscores only between them."))
    }

    /// Returns the length of an ID with this prefix.
    #[inline]
    pub fn id_len(&self) -> usize {
        self.0.len() + DIGITS
    }

    /// Writes the ID into `out`, which must be [`Self::id_len`] bytes. `id` comes from
    /// [`check_id`].
    #[inline]
    pub fn encode(&self, id: u64, out: &mut [u8]) {
        let (prefix, digits) = out.split_at_mut(self.0.len());
        prefix.copy_from_slice(self.0.as_bytes());
        base62::fill(id, digits);
    }

    /// Returns the number in `text`, or `None` if [`Self::encode`] could not have written `text`.
    #[inline]
    pub fn decode(&self, text: &[u8]) -> Option<i64> {
        parse_digits(text.strip_prefix(self.0.as_bytes())?)
    }
}

#[inline]
pub fn check_id(id: i64) -> Result<u64> {
    Ok(within("id", id, 0, i64::MAX)? as u64)
}

#[inline]
fn parse_digits(digits: &[u8]) -> Option<i64> {
    let digits: &[u8; DIGITS] = digits.try_into().ok()?;
    let mut id: i64 = 0;
    for byte in digits {
        id = id.checked_mul(62)?;
        id = id.checked_add(base62::digit(*byte)?.into())?;
    }
    Some(id)
}

/// Parses a prefixed ID into its prefix and its number. `text` must contain an underscore.
pub(super) fn split(text: &str) -> Result<(&str, i64)> {
    const FORMAT: &str = "prefixed ID";
    let (prefix, start) = typeid::split_prefix(FORMAT, text)?;
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric();
    check_digits(FORMAT, text, start, is_digit, (DIGITS, " of base 62"))?;
    let too_large = || malformed(FORMAT, text, "It is too large for a bigint.");
    let id = parse_digits(&text.as_bytes()[start..]).ok_or_else(too_large)?;
    Ok((prefix, id))
}
