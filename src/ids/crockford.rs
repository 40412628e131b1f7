//! 128 bits as 26 characters of Crockford's base 32, for ULIDs and TypeIDs.

use super::error::{Result, bad_character, malformed};

pub const LEN: usize = 26;
pub const DIGITS: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// Every pair of digits, so that encoding takes 13 look-ups.
pub struct Pairs([[u8; 2]; 1024]);

pub static UPPER: Pairs = Pairs::new(0);
pub static LOWER: Pairs = Pairs::new(0x20);

impl Pairs {
    /// `case` is the bit that makes a letter lower-case; decimal digits have it already.
    const fn new(case: u8) -> Self {
        let digits = DIGITS.as_bytes();
        let mut pairs = [[0; 2]; 1024];
        let mut i = 0;
        while i < pairs.len() {
            pairs[i] = [digits[i >> 5] | case, digits[i & 31] | case];
            i += 1;
        }
        Self(pairs)
    }

    /// Fills the first 26 bytes of `out`.
    #[inline]
    pub fn encode(&self, id: u128, out: &mut [u8]) {
        let out = &mut out[..LEN];
        for i in 0..LEN / 2 {
            out[2 * i..][..2].copy_from_slice(&self.0[(id >> (120 - 10 * i)) as usize & 1023]);
        }
    }
}

/// Reads the bytes `part` of `text`, which should be a `format`.
pub fn decode(
    format: &str,
    text: &str,
    part: std::ops::Range<usize>,
    lower_only: bool,
) -> Result<u128> {
    let mut id: u128 = 0;
    for at in part.clone() {
        let byte = text.as_bytes()[at];
        let digit = DIGITS
            .bytes()
            .position(|digit| digit == byte.to_ascii_uppercase());
        let digit = digit.filter(|_| !(lower_only && byte.is_ascii_uppercase()));
        id = id << 5 | digit.ok_or_else(|| bad_character(format, text, at))? as u128;
    }
    if part.len() != LEN {
        return Err(malformed(
            format,
            text,
            format!(
                "Expected {LEN} characters of base 32, found {}.",
                part.len()
            ),
        ));
    }
    if text.as_bytes()[part.start] > b'7' {
        return Err(bad_character(format, text, part.start)
            .hint("The first digit is at most 7, since 128 bits hold no more."));
    }
    Ok(id)
}
