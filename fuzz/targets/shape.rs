//! The time of an ID in text is the one that its own format gives, and anything else is refused.
#![no_main]

use idgen::ids::{error::Code, shape, snowflake::Layout, uuid};
use idgen_fuzz::{base32, check_error, check_position, number, typeid};

/// The digits of a UUID, in any of the ways that it can be written.
fn uuid_of(id: &str) -> Option<u128> {
    let braced = || id.strip_prefix('{')?.strip_suffix('}');
    let urn = || {
        id.get(..9)
            .filter(|start| start.eq_ignore_ascii_case("urn:uuid:"))
            .map(|_| &id[9..])
    };
    let groups: Vec<&str> = braced().or_else(urn).unwrap_or(id).split('-').collect();
    let is_shaped = id.len() == 32 && groups == [id]
        || groups.iter().map(|group| group.len()).eq([8, 4, 4, 4, 12]);
    let digits = groups.concat();
    u128::from_str_radix(&digits, 16)
        .ok()
        .filter(|_| is_shaped && !digits.starts_with('+'))
}

fn expected(id: &str) -> Option<Option<i64>> {
    if id.contains('_') {
        typeid(id).map(|(_, id)| uuid::time_us(id))
    } else if id.len() == 26 && !id.starts_with(['+', '-']) {
        base32(&id.to_ascii_lowercase()).map(|id| Some((id >> 80) as i64 * 1000))
    } else if let Some(id) = uuid_of(id) {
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
    assert_eq!(time.clone().ok(), expected(text.trim_ascii()));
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
                text.trim_ascii()
            },
            &error,
        );
    }
    assert_eq!(
        shape::time_us(&format!("{:032x}", number(text))),
        Ok(uuid::time_us(number(text)))
    );
});
