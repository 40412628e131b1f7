//! A text that is read by its shape fits that format and no other, with or without padding.
#![no_main]

use idgen_core::inspect::{Format, inspect};
use idgen_core::{error::Code, pasted::trim, snowflake::Layout};
use idgen_fuzz::{check_error, check_position, may_be_wrapped, prefixed, typeid, ulid, uuid};

const CODES: [Code; 3] = [Code::MALFORMED, Code::OUT_OF_RANGE, Code::INVALID_ARGUMENT];

/// Each format, and whether the plain reading takes `id` for it.
fn formats(id: &str) -> [(Format, bool); 6] {
    let is_all =
        |len: usize, digit: fn(&u8) -> bool| id.len() == len && id.as_bytes().iter().all(digit);
    let is_typeid = id.contains('_') && typeid(id).is_some();
    [
        (Format::Uuid, uuid(id).is_some()),
        (Format::Ulid, ulid(id).is_some() && !is_typeid),
        (Format::TypeId, is_typeid),
        (
            Format::Ksuid,
            is_all(27, u8::is_ascii_alphanumeric) && id <= "aWgEPTl1tmebfsQzFP4bxwgy80V",
        ),
        (Format::ObjectId, is_all(24, u8::is_ascii_hexdigit)),
        (
            Format::Snowflake(Layout::DEFAULT),
            id.parse::<i64>().is_ok_and(|id| id >= 0) || prefixed(id).is_some(),
        ),
    ]
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let id = trim(text);
    let found = inspect(text, None);
    assert_eq!(inspect(&format!("\u{feff}{text}\r\n"), None), found);
    if may_be_wrapped(id) {
        if let Err(error) = found {
            check_error(text, &error, &CODES);
        }
        return;
    }
    assert_eq!(inspect(&format!("Id(\"{id}\")"), None), found);
    let mut fitting: Vec<Format> = Vec::new();
    for (format, fits) in formats(id) {
        if let Err(error) = inspect(text, Some(format)) {
            assert!(!fits, "{error:?}");
            check_error(text, &error, &CODES);
            check_position(id, &error);
        }
        if fits {
            fitting.push(format);
        }
    }
    match found {
        Ok(contents) => {
            assert_eq!(fitting.len(), 1);
            let mut named = inspect(text, Some(fitting[0])).unwrap();
            // A number under 2^53 has a time only if its layout is named.
            let number = id.parse::<i64>().ok().or(prefixed(id).map(|it| it.1));
            if named.sequence.is_some() && number.is_some_and(|number| number < 1 << 53) {
                named.time_us = None;
            }
            assert_eq!(named, contents);
        }
        Err(error) => {
            assert_ne!(fitting.len(), 1, "{error:?}");
            check_error(text, &error, &CODES);
            check_position(id, &error);
        }
    }
    if let Err(error) = Format::parse(text) {
        check_error(text, &error, &[Code::INVALID_ARGUMENT]);
    }
});
