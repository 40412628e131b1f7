//! TypeID 0.3: a prefix, an underscore, and a UUID in lower-case base 32.
//!
//! ```
//! use idgen_core::typeid;
//!
//! let (prefix, id) = typeid::decode("user_01fwhe4ydgfk1shh6w1g60eecf").unwrap();
//! assert_eq!((prefix, id), ("user", 0x017f22e2_79b0_7cc3_98c4_dc0c0c07398f));
//! ```

use super::crockford;
use super::error::{Code, Result, bad_character, malformed, quoted};

const MAX_PREFIX_LEN: usize = 63;

/// A valid prefix, followed by an underscore unless the prefix is empty.
pub struct Prefix(String);

impl Prefix {
    pub fn new(prefix: &str) -> Result<Self> {
        match check_prefix("TypeID", prefix, prefix) {
            Ok(()) if prefix.is_empty() => Ok(Self(String::new())),
            Ok(()) => Ok(Self(format!("{prefix}_"))),
            Err(error) => Err(Code::INVALID_ARGUMENT
                .error(format!("invalid TypeID prefix: {}", quoted(prefix)))
                .detail(&*error.detail)
                .hint("A prefix is up to 63 of the letters a to z, with underscores only between them.")),
        }
    }

    /// Returns the length of a TypeID with this prefix.
    #[inline]
    pub fn id_len(&self) -> usize {
        self.0.len() + crockford::LEN
    }

    /// Writes the TypeID into `out`, which must be [`Self::id_len`] bytes long.
    #[inline]
    pub fn encode(&self, id: u128, out: &mut [u8]) {
        let (prefix, suffix) = out.split_at_mut(self.0.len());
        prefix.copy_from_slice(self.0.as_bytes());
        crockford::LOWER.encode(id, suffix);
    }

    /// Returns the UUID in `text`, or `None` if [`Self::encode`] could not have written `text`.
    #[inline]
    pub fn decode(&self, text: &[u8]) -> Option<u128> {
        crockford::LOWER_CASE.value(text.strip_prefix(self.0.as_bytes())?)
    }
}

/// Parses a TypeID into its prefix and its UUID.
pub fn decode(text: &str) -> Result<(&str, u128)> {
    let (prefix, start) = split_prefix("TypeID", text)?;
    Ok((prefix, crockford::LOWER_CASE.decode("TypeID", text, start)?))
}

/// Returns the prefix of `text`, which may be empty, and the offset at which the rest starts. Fails
/// if the prefix is invalid. `format` names the kind of ID in the error.
pub(super) fn split_prefix<'a>(format: &str, text: &'a str) -> Result<(&'a str, usize)> {
    let (prefix, start) = match text.rfind('_') {
        Some(0) => return Err(bad_character(format, text, 0)),
        Some(at) => (&text[..at], at + 1),
        None => ("", 0),
    };
    check_prefix(format, prefix, text)?;
    Ok((prefix, start))
}

/// Returns the offset of the first byte that is not allowed at its position in a prefix.
#[inline]
fn stray_byte(prefix: &[u8]) -> Option<usize> {
    (0..prefix.len()).find(|&at| {
        let is_inner = at > 0 && at + 1 < prefix.len();
        !(prefix[at].is_ascii_lowercase() || prefix[at] == b'_' && is_inner)
    })
}

/// Returns whether these bytes are a valid prefix, and not empty.
#[inline]
pub(super) fn is_prefix(prefix: &[u8]) -> bool {
    (1..=MAX_PREFIX_LEN).contains(&prefix.len()) && stray_byte(prefix).is_none()
}

fn check_prefix(format: &str, prefix: &str, text: &str) -> Result<()> {
    if let Some(at) = stray_byte(prefix.as_bytes()) {
        return Err(bad_character(format, text, at));
    }
    if prefix.len() > MAX_PREFIX_LEN {
        let len = prefix.len();
        let detail = format!("The prefix has {len} characters, and {MAX_PREFIX_LEN} is the most.");
        return Err(malformed(format, text, detail));
    }
    Ok(())
}
