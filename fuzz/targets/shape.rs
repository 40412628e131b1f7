//! The time of an ID in text is the one that its own format gives, and anything else is refused.
#![no_main]

use idgen::ids::{error::Code, pasted::trim, shape, snowflake::Layout, uuid};
use idgen_fuzz::{base32, check_error, check_position, number, typeid};

fn expected(id: &str) -> Option<Option<i64>> {
    if id.contains('_') {
        typeid(id).map(|(_, id)| uuid::time_us(id))
    } else if id.len() == 26 && !id.starts_with(['+', '-']) {
        base32(&id.to_ascii_lowercase()).map(|id| Some((id >> 80) as i64 * 1000))
    } else if let Some(id) = idgen_fuzz::uuid(id) {
        Some(uuid::time_us(id))
    } else {
        id.parse::<i64>()
            .ok()
            .filter(|id| *id >= 0)
            .map(|id| Some((Layout::DEFAULT.epoch_ms() + (id >> 23)) * 1000))
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let time = shape::time_us(text);
    assert!(shape::doubt(text).is_none() || time.is_ok());
    assert_eq!(time.clone().ok(), expected(trim(text)));
    if let Err(error) = time {
        check_error(
            text,
            &error,
            &[Code::MALFORMED, Code::OUT_OF_RANGE, Code::INVALID_ARGUMENT],
        );
        // A position counts in the text that the message quotes.
        check_position(
            if error.message.starts_with("invalid ULID") {
                text
            } else {
                trim(text)
            },
            &error,
        );
    }
    assert_eq!(
        shape::time_us(&format!("{:032x}", number(text))),
        Ok(uuid::time_us(number(text)))
    );
});
