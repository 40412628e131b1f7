//! Base 62 agrees with arithmetic in 128 bits, and survives a round trip at any width.
#![no_main]

use idgen_core::{base62, error::Code, pasted::trim};
use idgen_fuzz::{check_error, check_position, number};

fn value(text: &str) -> Result<i64, Code> {
    if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Err(Code::MALFORMED);
    }
    let digit = |c: char| c.to_digit(36).unwrap() + if c.is_ascii_lowercase() { 26 } else { 0 };
    let sum = text.chars().fold(0_u128, |sum, c| {
        sum.saturating_mul(62).saturating_add(digit(c).into())
    });
    sum.try_into().map_err(|_| Code::OUT_OF_RANGE)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let decoded = base62::decode(text);
    assert_eq!(
        decoded.clone().map_err(|error| error.code),
        value(trim(text))
    );
    match decoded {
        Ok(n) => assert_eq!(
            base62::encode(n, trim(text).len() as i32).unwrap(),
            trim(text).as_bytes()
        ),
        Err(error) => {
            check_error(text, &error, &[Code::MALFORMED, Code::OUT_OF_RANGE]);
            check_position(trim(text), &error);
        }
    }

    let (n, width) = (number(text) as i64, text.len() as i32 % 16 - 1);
    match base62::encode(n, width) {
        Ok(code) => {
            assert!(width == 0 || code.len() == width as usize);
            assert_eq!(base62::decode(str::from_utf8(&code).unwrap()), Ok(n));
        }
        Err(error) if n < 0 || width < 0 => check_error(text, &error, &[Code::INVALID_ARGUMENT]),
        Err(error) => {
            assert!(width > 0 && i128::from(n) >= 62_i128.pow(width as u32));
            check_error(text, &error, &[Code::OUT_OF_RANGE]);
        }
    }
});
