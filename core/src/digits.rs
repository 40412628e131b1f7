//! Tables that give the value of each byte as a digit.

/// What a table of [`digit_values`] has for a byte that is no digit. No digit has its highest bit.
pub const NO_DIGIT: u8 = 0xff;

/// The value of each byte as a digit of an ASCII alphabet.
pub const fn digit_values(digits: &str) -> [u8; 256] {
    let mut values = [NO_DIGIT; 256];
    let mut value = 0;
    while value < digits.len() {
        values[digits.as_bytes()[value] as usize] = value as u8;
        value += 1;
    }
    values
}
