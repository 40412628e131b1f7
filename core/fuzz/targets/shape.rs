//! The time of an ID in text is the one that its own format gives, and anything else is refused.
#![no_main]

use idgen_core::{error::Code, pasted::trim, snowflake::Layout, text_time, uuid};
use idgen_fuzz::{
    base32, check_error, check_position, may_be_wrapped, number, prefixed, typeid, ulid,
};

fn expected(id: &str) -> Option<Option<i64>> {
    let time_of_snowflake =
        |id: i64| (id >= 1 << 53).then(|| (Layout::DEFAULT.epoch_ms() + (id >> 23)) * 1000);
    if let Some((_, id)) = prefixed(id) {
        Some(time_of_snowflake(id))
    } else if id.contains('_') {
        match typeid(id) {
            Some((_, id)) => Some(uuid::time_us(id)),
            None => ulid(id).map(|id| Some((id >> 80) as i64 * 1000)),
        }
    } else if id.len() == 26 && !id.starts_with(['+', '-']) {
        base32(&id.to_ascii_lowercase()).map(|id| Some((id >> 80) as i64 * 1000))
    } else if let Some(id) = idgen_fuzz::uuid(id) {
        Some(uuid::time_us(id))
    } else {
        id.parse::<i64>()
            .ok()
            .filter(|id| *id >= 0)
            .map(time_of_snowflake)
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let time = text_time::time_us(text);
    assert!(text_time::likely_mistake(text).is_none() || time.is_ok());
    if may_be_wrapped(trim(text)) {
        return;
    }
    assert_eq!(time.clone().ok(), expected(trim(text)));
    if let Err(error) = time {
        check_error(
            text,
            &error,
            &[Code::MALFORMED, Code::OUT_OF_RANGE, Code::INVALID_ARGUMENT],
        );
        check_position(trim(text), &error);
    }
    assert_eq!(
        text_time::time_us(&format!("{:032x}", number(text))),
        Ok(uuid::time_us(number(text)))
    );
});
