//! Tables that give the value of each byte as a digit, and the errors for text that has others.

use super::error::{Result, bad_character, malformed};

/// The entry in a [`digit_values`] table for a byte that is not a digit. All its bits are set,
/// while every real digit is below 128.
pub const NO_DIGIT: u8 = 0xff;

/// Fails unless `text` has exactly `len` digits from the byte offset `start` on. `format` names the
/// kind of ID in the error, and `base` is a text such as " of base 32".
pub fn check_digits(
    format: &str,
    text: &str,
    start: usize,
    is_digit: impl Fn(u8) -> bool,
    (len, base): (usize, &str),
) -> Result<()> {
    if let Some(at) = text[start..].bytes().position(|byte| !is_digit(byte)) {
        return Err(bad_character(format, text, start + at));
    }
    let found = text.len() - start;
    let detail = || format!("Expected {len} characters{base}, found {found}.");
    ((found == len).then_some(())).ok_or_else(|| malformed(format, text, detail()))
}

/// Builds a table from each byte to its value as a digit of the ASCII alphabet `digits`.
pub const fn digit_values(digits: &str) -> [u8; 256] {
    let mut values = [NO_DIGIT; 256];
    let mut value = 0;
    while value < digits.len() {
        values[digits.as_bytes()[value] as usize] = value as u8;
        value += 1;
    }
    values
}
