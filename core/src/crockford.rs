//! 128 bits as 26 characters of Crockford's base 32, for ULIDs and TypeIDs.

use super::digits::{NO_DIGIT, digit_values};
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

/// The value of each byte as a digit.
pub struct Digits([u8; 256]);

pub static LOWER_CASE: Digits = Digits::lower_case();
pub static EITHER_CASE: Digits = Digits::either_case();

impl Digits {
    const fn lower_case() -> Self {
        Self(digit_values("0123456789abcdefghjkmnpqrstvwxyz"))
    }

    const fn either_case() -> Self {
        let Self(mut values) = Self::lower_case();
        let mut letter = b'A';
        while letter <= b'Z' {
            values[letter as usize] = values[letter.to_ascii_lowercase() as usize];
            letter += 1;
        }
        Self(values)
    }

    /// `None` unless `text` is 26 digits that fit 128 bits.
    #[inline]
    pub fn value(&self, text: &[u8]) -> Option<u128> {
        let text: &[u8; LEN] = text.try_into().ok()?;
        // Three runs that each fit a word, and one test of all the digits, keep this short.
        let mut all_digits: u8 = 0;
        let mut run = |bytes: &[u8]| {
            let mut value: u64 = 0;
            for byte in bytes {
                let digit = self.0[usize::from(*byte)];
                all_digits |= digit;
                value = value << 5 | u64::from(digit);
            }
            u128::from(value)
        };
        let id = run(&text[..2]) << 120 | run(&text[2..14]) << 60 | run(&text[14..]);
        if all_digits == NO_DIGIT || text[0] > b'7' {
            return None;
        }
        Some(id)
    }

    /// Reads `text` from the byte `start` on. It should be a `format`.
    pub fn decode(&self, format: &str, text: &str, start: usize) -> Result<u128> {
        let digits = &text.as_bytes()[start..];
        if let Some(id) = self.value(digits) {
            return Ok(id);
        }
        let is_stray = |byte: &u8| self.0[usize::from(*byte)] == NO_DIGIT;
        if let Some(at) = digits.iter().position(is_stray) {
            return Err(bad_character(format, text, start + at));
        }
        if digits.len() != LEN {
            let found = digits.len();
            let detail = format!("Expected {LEN} characters of base 32, found {found}.");
            return Err(malformed(format, text, detail));
        }
        Err(bad_character(format, text, start)
            .hint("The first digit is at most 7, since 128 bits hold no more."))
    }
}
