//! Recognising decimal numbers, and those that a spreadsheet or a data frame has rounded.

use super::error::{Result, malformed};

pub(super) const LONGEST_NUMBER: usize = "9223372036854775807".len();

pub(super) fn is_decimal(id: &str) -> bool {
    let digits = id.strip_prefix(['-', '+']).unwrap_or(id);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Fails if the way a number is written shows that it has passed through floating point. Its last
/// digits are then probably wrong, and would identify another row.
pub(super) fn check_not_rounded(id: &str) -> Result<()> {
    const SPREADSHEET: &str =
        "A spreadsheet keeps 15 digits of a number. Import the column as text.";
    if is_scientific(id) {
        let detail = "It is in scientific notation, so digits were lost.";
        return Err(malformed("ID", id, detail).hint(SPREADSHEET));
    }
    if id.strip_suffix(".0").is_some_and(is_decimal) {
        let detail = "It is written as a floating-point number, so digits may have been lost.";
        let hint = "A floating-point number keeps 15 digits. Read the column as text, or as 64-bit integers.";
        return Err(malformed("ID", id, detail).hint(hint));
    }
    if is_grouped(id) {
        let detail = "It has separators of thousands, so digits may have been lost.";
        return Err(malformed("ID", id, detail).hint(SPREADSHEET));
    }
    Ok(())
}

/// Returns whether `id` is in scientific notation, like `5.24184E+17`. A decimal point or a plus
/// sign is required, because `524E17` could be part of a hexadecimal ID.
fn is_scientific(id: &str) -> bool {
    let Some((mantissa, exponent)) = id.split_once(['e', 'E']) else {
        return false;
    };
    match mantissa.split_once(['.', ',']) {
        Some((whole, fraction)) => {
            is_decimal(whole)
                && fraction.bytes().all(|byte| byte.is_ascii_digit())
                && is_decimal(exponent)
        }
        None => is_decimal(mantissa) && exponent.starts_with('+') && is_decimal(exponent),
    }
}

/// Returns whether `id` has thousands separators of any locale, like `396,089,939`.
fn is_grouped(id: &str) -> bool {
    let separators = [',', '.', '\'', '_', ' ', '\u{a0}', '\u{202f}'];
    let groups: Vec<&str> = id.split(separators).collect();
    let is_number = |group: &&str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups.len() > 1
        && groups.iter().all(is_number)
        && (1..=3).contains(&groups[0].len())
        && groups[1..].iter().all(|group| group.len() == 3)
}
