//! Extracts the time from an ID that is given as text, for `timestamp_of(text)`.

use super::decimal::{check_not_rounded, is_decimal};
use super::error::{Code, Error, Result, malformed, quoted};
use super::inspect::inspect;
use super::quoted_id::unwrapped;
use super::shape::{
    KSUID_LEN, OBJECT_ID_LEN, UUID_DIGITS, check_not_nanoid, not_an_id, parse_snowflake, parse_uuid,
};
use super::snowflake::time_ms_of_unnamed;
use super::{ulid, uuid};

/// Returns the time in a snowflake of the default layout, a UUID, a ULID, a TypeID or a prefixed
/// ID, in microseconds since 1970. Returns `None` for one that holds no time.
pub fn time_us(text: &str) -> Result<Option<i64>> {
    let id = unwrapped(text);
    if id.contains('_') {
        Ok(inspect(text, None)?.time_us)
    } else if id.len() == ulid::LEN && !id.starts_with(['-', '+']) {
        check_not_rounded(id)?;
        Ok(Some(ulid::time_ms(ulid::decode(id)?) * 1000))
    } else if let Some(id) = parse_uuid(id) {
        Ok(uuid::time_us(id))
    } else if is_decimal(id) {
        Ok(time_ms_of_unnamed(parse_snowflake(id)?)?.map(|unix_ms| unix_ms * 1000))
    } else if [OBJECT_ID_LEN, KSUID_LEN].contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
    {
        // Refuse these: a ULID with an extra character would pass for a KSUID with the wrong time.
        let detail = "It has the length of an ObjectId or a KSUID.";
        Err(malformed("ID", id, detail).hint("Read those with id_inspect()."))
    } else {
        check_not_nanoid(id)?;
        Err(not_an_id(id))
    }
}

/// Returns an error if the text looks like a snowflake that is padded with zeros to the length of
/// a ULID or a UUID. [`time_us`] would read such text as that ULID or UUID.
pub fn likely_mistake(text: &str) -> Option<Error> {
    // A smaller number is more likely a ULID or a UUID that was made up for a test.
    const LEAST_LIKELY_SNOWFLAKE: i64 = 1_000_000_000;
    let id = unwrapped(text);
    let format = match id.len() {
        ulid::LEN => "ULID",
        UUID_DIGITS => "UUID",
        _ => return None,
    };
    if !id.starts_with('0') || id.parse::<i64>().ok()? < LEAST_LIKELY_SNOWFLAKE {
        return None;
    }
    let id = quoted(id);
    let message = format!(
        "{id} has the length of a {format}, but looks like a snowflake with zeros in front"
    );
    let hint =
        "Cast a snowflake to bigint. Read anything else with id_inspect(), and pass its format.";
    Some(Code::INVALID_ARGUMENT.error(message).hint(hint))
}
