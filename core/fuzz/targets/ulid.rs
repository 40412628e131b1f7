//! A text is a ULID exactly when the plain reading says so, and ULIDs survive a round trip.
#![no_main]

use idgen_core::{error::Code, pasted::trim, ulid};
use idgen_fuzz::{base32, check_error, check_position, number};

fn encode(id: u128) -> String {
    let mut out = vec![0; ulid::LEN];
    ulid::encode(id, &mut out);
    String::from_utf8(out).unwrap()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let decoded = ulid::decode(text);
    assert_eq!(
        decoded.clone().ok(),
        base32(&trim(text).to_ascii_lowercase())
    );
    match decoded {
        Ok(id) => assert_eq!(encode(id), trim(text).to_ascii_uppercase()),
        Err(error) => {
            check_error(text, &error, &[Code::MALFORMED]);
            check_position(trim(text), &error);
        }
    }
    assert_eq!(ulid::decode(&encode(number(text))), Ok(number(text)));
});
