//! Tables that give the value of each byte as a digit.

/// The entry in a [`digit_values`] table for a byte that is not a digit. All its bits are set,
/// while every real digit is below 128.
pub const NO_DIGIT: u8 = 0xff;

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
