//! TypeID 0.3: a prefix, an underscore, and a UUID in lower-case base 32.
//!
//! ```
//! use idgen::ids::typeid;
//!
//! let (prefix, id) = typeid::decode("user_01fwhe4ydgfk1shh6w1g60eecf").unwrap();
//! assert_eq!((prefix, id), ("user", 0x017f22e2_79b0_7cc3_98c4_dc0c0c07398f));
//! ```

use super::crockford;
use super::error::{Code, Result, bad_character, malformed, quoted};

const MAX_PREFIX_LEN: usize = 63;

/// A checked prefix, with its underscore unless it is empty.
pub struct Prefix(String);

impl Prefix {
    pub fn new(prefix: &str) -> Result<Self> {
        match check_prefix(prefix, prefix) {
            Ok(()) if prefix.is_empty() => Ok(Self(String::new())),
            Ok(()) => Ok(Self(format!("{prefix}_"))),
            Err(error) => Err(Code::INVALID_ARGUMENT
                .error(format!("invalid TypeID prefix: {}", quoted(prefix)))
                .detail(&*error.detail)
                .hint("A prefix is up to 63 of the letters a to z, with underscores only between them.")),
        }
    }

    /// The length of a TypeID with this prefix.
    #[inline]
    pub fn id_len(&self) -> usize {
        self.0.len() + crockford::LEN
    }

    /// Fills `out`, which is [`Self::id_len`] bytes long.
    #[inline]
    pub fn encode(&self, id: u128, out: &mut [u8]) {
        let (prefix, suffix) = out.split_at_mut(self.0.len());
        prefix.copy_from_slice(self.0.as_bytes());
        crockford::LOWER.encode(id, suffix);
    }
}

/// The prefix and the UUID.
pub fn decode(text: &str) -> Result<(&str, u128)> {
    let (prefix, start) = match text.rfind('_') {
        Some(0) => return Err(bad_character("TypeID", text, 0)),
        Some(at) => (&text[..at], at + 1),
        None => ("", 0),
    };
    check_prefix(prefix, text)?;
    Ok((
        prefix,
        crockford::decode("TypeID", text, start..text.len(), true)?,
    ))
}

fn check_prefix(prefix: &str, text: &str) -> Result<()> {
    for (at, byte) in prefix.bytes().enumerate() {
        let is_inner = at > 0 && at + 1 < prefix.len();
        if !(byte.is_ascii_lowercase() || byte == b'_' && is_inner) {
            return Err(bad_character("TypeID", text, at));
        }
    }
    if prefix.len() > MAX_PREFIX_LEN {
        let detail = format!(
            "The prefix has {} characters, and {MAX_PREFIX_LEN} is the most.",
            prefix.len()
        );
        return Err(malformed("TypeID", text, detail));
    }
    Ok(())
}
