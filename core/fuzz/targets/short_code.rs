//! In any alphabet, a code survives a round trip with padding around it, and other text is refused.
#![no_main]

use idgen_core::alphabet::{Alphabet, Utf8, likely_mistake};
use idgen_core::{error::Code, short_code::Cipher};
use idgen_fuzz::{check_error, check_position, number};

libfuzzer_sys::fuzz_target!(|input: (&str, &str)| {
    let (characters, text) = input;
    if let Some(error) = likely_mistake(characters) {
        check_error(characters, &error, &[Code::INVALID_ARGUMENT]);
    }
    let cipher = match Alphabet::new(characters.as_bytes(), &Utf8) {
        Ok(alphabet) => Cipher::new(&[7; 16], alphabet).unwrap(),
        Err(error) => return check_error(characters, &error, &[Code::INVALID_ARGUMENT]),
    };
    if let Err(error) = cipher.decode(text.as_bytes(), 20, &Utf8) {
        check_error(text, &error, &[Code::MALFORMED]);
        check_position(text, &error);
    }

    let n = number(text) as i64 & 0xf_ffff;
    let mut code = cipher.encode(n, 20).unwrap();
    if !characters.contains('\n') {
        code.push(b'\n');
    }
    assert_eq!(cipher.decode(&code, 20, &Utf8), Ok(Some(n)));
    assert_eq!(
        cipher.decode(&code, 21, &Utf8).unwrap_err().code,
        Code::MALFORMED
    );
});
