//! Works out the format of an ID that is given as text, and extracts its fields.
//!
//! ```
//! use idgen_core::inspect::{Format, inspect};
//!
//! let found = inspect("017f22e2-79b0-7cc3-98c4-dc0c0c07398f", None).unwrap();
//! assert_eq!((&*found.format, found.time_us), ("uuidv7", Some(1_645_557_742_000_000)));
//! let discord = Format::parse("discord").unwrap();
//! assert_eq!(inspect("175928847299117063", Some(discord)).unwrap().shard, Some(32));
//! ```

use super::error::{Code, Result, malformed, quoted};
use super::snowflake::Layout;
use super::{crockford, decimal, pasted, prefixed, quoted_id, shape, typeid, ulid, uuid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Uuid,
    Ulid,
    TypeId,
    Ksuid,
    ObjectId,
    Snowflake(Layout),
    /// A UUID of one particular version, from the eight that RFC 9562 defines.
    UuidOfVersion(usize),
}

impl Format {
    pub fn parse(name: &str) -> Result<Self> {
        let lower_case = pasted::trim(name).to_ascii_lowercase();
        match lower_case.as_bytes() {
            b"uuid" => Ok(Self::Uuid),
            [b'u', b'u', b'i', b'd', b'v', digit @ b'1'..=b'8'] => {
                Ok(Self::UuidOfVersion(usize::from(digit - b'0')))
            }
            b"ulid" => Ok(Self::Ulid),
            b"typeid" => Ok(Self::TypeId),
            b"ksuid" => Ok(Self::Ksuid),
            b"objectid" => Ok(Self::ObjectId),
            _ => match Layout::parse(name) {
                Ok(layout) => Ok(Self::Snowflake(layout)),
                Err(error) if name.contains([',', '=']) => Err(error),
                Err(error) => Err(error.hint(
                    "A format is uuid, uuidv1 to uuidv8, ulid, typeid, ksuid, objectid, or a snowflake's layout.",
                )),
            },
        }
    }
}

/// The fields of an ID. A field is `None` if IDs of this format lack it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub format: String,
    /// Microseconds since 1970.
    pub time_us: Option<i64>,
    pub shard: Option<i32>,
    pub sequence: Option<i32>,
    pub uuid: Option<u128>,
    pub prefix: Option<String>,
}

/// Extracts the fields of an ID. If `format` is `None`, infers the format from the text.
pub fn inspect(text: &str, format: Option<Format>) -> Result<Contents> {
    let id = quoted_id::unwrapped(text);
    if let Some(format) = format {
        return read(id, format);
    }
    let format = format_of(id)?;
    let mut found = read(id, format)?;
    if let Format::Snowflake(layout) = format {
        let earliest_us = layout.time_ms_of(Layout::LOWEST_UNNAMED_ID)? * 1000;
        found.time_us = found.time_us.filter(|time_us| *time_us >= earliest_us);
    }
    Ok(found)
}

/// Fails if an ID whose format was inferred is dated so far ahead that it must have another.
pub fn check_guess(text: &str, found: &Contents, now_ms: i64) -> Result<()> {
    const YEAR_MS: i64 = 365 * 24 * 60 * 60 * 1000;
    if found.time_us <= Some((now_ms + YEAR_MS) * 1000) {
        return Ok(());
    }
    let format = &found.format;
    let detail = format!("As {format}, it would be dated over a year from now.");
    Err(malformed("ID", quoted_id::unwrapped(text), detail)
        .hint("Pass its format, or a snowflake's layout, such as format => 'twitter'."))
}

fn format_of(id: &str) -> Result<Format> {
    shape::check_not_nanoid(id)?;
    if let Some((_, digits)) = id.rsplit_once('_') {
        return Ok(format_after_prefix(digits));
    }
    let is_alphanumeric = id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let (format, name) = match id.len() {
        _ if shape::parse_uuid(id).is_some() => (Format::Uuid, "uuid"),
        ulid::LEN if is_alphanumeric => (Format::Ulid, "ulid"),
        shape::KSUID_LEN if is_alphanumeric => (Format::Ksuid, "ksuid"),
        shape::OBJECT_ID_LEN if is_alphanumeric => (Format::ObjectId, "objectid"),
        _ if decimal::is_decimal(id) => return Ok(Format::Snowflake(Layout::DEFAULT)),
        _ => return Err(shape::not_an_id(id)),
    };
    if id.parse::<i64>().is_ok() {
        let message = format!("ID {} fits two formats: {name} and snowflake", quoted(id));
        let detail = "It may be a snowflake with zeros in front.";
        let hint = format!(
            "Pass format => '{name}', or the snowflake's layout, such as format => 'idgen'."
        );
        return Err(Code::MALFORMED.error(message).detail(detail).hint(hint));
    }
    Ok(format)
}

/// Guesses the format from the text after a prefix. Lengths need not match exactly, so that a
/// damaged ID gets the error of the format that it most resembles.
fn format_after_prefix(digits: &str) -> Format {
    if digits.len() <= decimal::LONGEST_NUMBER {
        Format::Snowflake(Layout::DEFAULT)
    } else if digits.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Format::Ulid
    } else {
        Format::TypeId
    }
}

fn read(id: &str, format: Format) -> Result<Contents> {
    let mut found = Contents::default();
    match format {
        Format::Uuid => {
            let value = shape::parse_uuid(id).ok_or_else(|| shape::not_a_uuid("UUID", id))?;
            found.format = uuid::version(value).map_or("uuid".into(), |it| format!("uuidv{it}"));
            found.time_us = uuid::time_us(value);
            found.uuid = Some(value);
        }
        Format::UuidOfVersion(version) => {
            found = read(id, Format::Uuid)?;
            if found.uuid.and_then(uuid::version) != Some(version) {
                let detail = format!("Its format is {}.", found.format);
                return Err(malformed(&format!("UUIDv{version}"), id, detail)
                    .hint("The format uuid takes every version."));
            }
        }
        Format::Ulid => {
            let value = match shape::parse_uuid(id) {
                Some(value) => value,
                None if id.contains('-') => return Err(shape::not_a_uuid("ULID", id)),
                None => {
                    let (prefix, start) = typeid::split_prefix("ULID", id)?;
                    found.prefix = (!prefix.is_empty()).then(|| prefix.into());
                    crockford::EITHER_CASE.decode("ULID", id, start)?
                }
            };
            found.format = "ulid".into();
            found.time_us = Some(ulid::time_ms(value) * 1000);
            found.uuid = Some(value);
        }
        Format::TypeId => {
            let (prefix, value) = typeid::decode(id)?;
            found.format = "typeid".into();
            found.time_us = uuid::time_us(value);
            found.uuid = Some(value);
            found.prefix = Some(prefix.into());
        }
        Format::Ksuid => {
            found.format = "ksuid".into();
            found.time_us = Some(shape::ksuid_seconds(id)? * 1_000_000);
        }
        Format::ObjectId => {
            let (seconds, count) = shape::parse_object_id(id)?;
            found.format = "objectid".into();
            found.time_us = Some(seconds * 1_000_000);
            found.sequence = Some(count);
        }
        Format::Snowflake(layout) => {
            let starts_with_letter = id.starts_with(|first: char| first.is_ascii_alphabetic());
            let value = if starts_with_letter && id.contains('_') {
                let (prefix, value) = prefixed::split(id)?;
                found.prefix = Some(prefix.into());
                value
            } else {
                shape::parse_snowflake(id)?
            };
            let [_, shard_bits, count_bits] = layout.bits();
            found.format = layout.name();
            found.time_us = Some(layout.time_ms_of(value)? * 1000);
            found.shard = Some(layout.shard_of(value)?).filter(|_| shard_bits > 0);
            found.sequence = Some(layout.sequence_of(value)?).filter(|_| count_bits > 0);
        }
    }
    Ok(found)
}
