//! Converts between 128 bits and 26 characters of Crockford's base 32, for ULIDs and TypeIDs.

use super::digits::{NO_DIGIT, check_digits, digit_values};
use super::error::{Result, bad_character};

pub const LEN: usize = 26;
pub const DIGITS: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// A table of every pair of digits, so that encoding an ID takes only 13 look-ups.
pub struct Pairs([[u8; 2]; 1024]);

pub static UPPER: Pairs = Pairs::new(0);
pub static LOWER: Pairs = Pairs::new(0x20);

impl Pairs {
    /// Builds the table. `case_bit` is 0x20 for lower case, a bit that `0` to `9` already have.
    const fn new(case_bit: u8) -> Self {
        let digits = DIGITS.as_bytes();
        let mut pairs = [[0; 2]; 1024];
        let mut pair = 0;
        while pair < pairs.len() {
            pairs[pair] = [digits[pair >> 5] | case_bit, digits[pair & 31] | case_bit];
            pair += 1;
        }
        Self(pairs)
    }

    /// Writes `id` into the first 26 bytes of `out`.
    #[inline]
    pub fn encode(&self, id: u128, out: &mut [u8]) {
        let out = &mut out[..LEN];
        for pair in 0..LEN / 2 {
            out[2 * pair..][..2]
                .copy_from_slice(&self.0[(id >> (120 - 10 * pair)) as usize & 1023]);
        }
    }
}

/// A table from each byte to its value as a digit.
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

    /// Returns the value of `text`, or `None` unless it is 26 digits that fit 128 bits.
    #[inline]
    pub fn value(&self, text: &[u8]) -> Option<u128> {
        let text: &[u8; LEN] = text.try_into().ok()?;
        // For speed, decode three runs that each fit a `u64`, and check all the digits at the end.
        // A byte that is not a digit sets every bit of `all_digits`.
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
        (all_digits != NO_DIGIT && text[0] <= b'7').then_some(id)
    }

    /// Decodes `text` from byte offset `start` on. `format` names the kind of ID in any error.
    pub fn decode(&self, format: &str, text: &str, start: usize) -> Result<u128> {
        if let Some(id) = self.value(&text.as_bytes()[start..]) {
            return Ok(id);
        }
        let is_digit = |byte: u8| self.0[usize::from(byte)] != NO_DIGIT;
        check_digits(format, text, start, is_digit, (LEN, " of base 32"))?;
        Err(bad_character(format, text, start)
            .hint("The first digit is at most 7, since 128 bits hold no more."))
    }
}
