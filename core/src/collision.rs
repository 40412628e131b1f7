//! The birthday bound for random IDs.

use super::error::{Code, Result};
use super::nanoid::MAX_LEN;

/// Returns the chance that any two of `ids` random codes are equal: `1 - exp(-pairs / codes)`. It
/// works in logarithms, so that a huge number of codes cannot overflow, nor a tiny chance be lost.
pub fn probability(ids: f64, len: usize, radix: usize) -> Result<f64> {
    if !(ids >= 0.0 && ids.is_finite()) {
        return Err(Code::INVALID_ARGUMENT
            .error(format!("ids must be a finite number, 0 or more, not {ids}")));
    }
    if ids <= 1.0 {
        return Ok(0.0);
    }
    if ids > (radix as f64).powi(len as i32) {
        return Ok(1.0);
    }
    let ln_pairs = ids.ln() + ((ids - 1.0) / 2.0).ln();
    let ln_codes = len as f64 * (radix as f64).ln();
    Ok(-(-(ln_pairs - ln_codes).exp()).exp_m1())
}

/// Returns the shortest length whose [`probability`] is at most `budget`.
pub fn length_needed(ids: f64, budget: f64, radix: usize) -> Result<i32> {
    if !(budget > 0.0 && budget < 1.0) {
        let message = format!("probability must be above 0 and below 1, not {budget}");
        return Err(Code::INVALID_ARGUMENT.error(message));
    }
    // The loop is short: no `float8` input needs more than about 3,200 digits, even in base 2.
    let mut len: usize = 1;
    while len < MAX_LEN as usize && probability(ids, len, radix)? > budget {
        len += 1;
    }
    Ok(len as i32)
}
