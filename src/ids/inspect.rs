//! What an ID in text is, and what it holds.
//!
//! ```
//! use idgen::ids::inspect::{Format, inspect};
//!
//! let found = inspect("017f22e2-79b0-7cc3-98c4-dc0c0c07398f", None).unwrap();
//! assert_eq!((&*found.format, found.time_us), ("uuidv7", Some(1_645_557_742_000_000)));
//! let discord = Format::parse("discord").unwrap();
//! assert_eq!(inspect("175928847299117063", Some(discord)).unwrap().shard, Some(32));
//! ```

use super::error::{Code, Result, quoted};
use super::snowflake::Layout;
use super::{pasted, shape, typeid, ulid, uuid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Uuid,
    Ulid,
    TypeId,
    Ksuid,
    ObjectId,
    Snowflake(Layout),
}

impl Format {
    pub fn parse(name: &str) -> Result<Self> {
        match pasted::trim(name).to_ascii_lowercase().as_str() {
            "uuid" => Ok(Self::Uuid),
            "ulid" => Ok(Self::Ulid),
            "typeid" => Ok(Self::TypeId),
            "ksuid" => Ok(Self::Ksuid),
            "objectid" => Ok(Self::ObjectId),
            _ => match Layout::parse(name) {
                Ok(layout) => Ok(Self::Snowflake(layout)),
                Err(error) => Err(error.hint(
                    "A format is uuid, ulid, typeid, ksuid, objectid, or a snowflake's layout.",
                )),
            },
        }
    }
}

/// `None` is what an ID of this format lacks.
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

/// With no format, the shape of the text tells which it is.
pub fn inspect(text: &str, format: Option<Format>) -> Result<Contents> {
    let id = pasted::trim(text);
    match format {
        Some(format) => read(id, format),
        None => read(id, format_of(id)?),
    }
}

fn format_of(id: &str) -> Result<Format> {
    let is_alphanumeric = id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let (format, name) = match id.len() {
        _ if id.contains('_') => (Format::TypeId, "typeid"),
        _ if shape::uuid_of(id).is_some() => (Format::Uuid, "uuid"),
        ulid::LEN if is_alphanumeric => (Format::Ulid, "ulid"),
        shape::KSUID_LEN if is_alphanumeric => (Format::Ksuid, "ksuid"),
        shape::OBJECT_ID_LEN if is_alphanumeric => (Format::ObjectId, "objectid"),
        _ if shape::is_decimal(id) => return Ok(Format::Snowflake(Layout::DEFAULT)),
        _ => {
            let formats =
                "Pass a snowflake in decimal, a UUID, a ULID, a TypeID, a KSUID or an ObjectId.";
            return Err(shape::unknown(id, formats));
        }
    };
    if id.parse::<i64>().is_ok() {
        return Err(Code::MALFORMED
            .error(format!(
                "ID {} fits two formats: {name} and snowflake",
                quoted(id)
            ))
            .detail("It may be a snowflake with zeros in front.")
            .hint(format!(
                "Pass format => '{name}', or the snowflake's layout, such as format => 'idgen'."
            )));
    }
    Ok(format)
}

fn read(id: &str, format: Format) -> Result<Contents> {
    let mut found = Contents::default();
    match format {
        Format::Uuid => {
            let Some(value) = shape::uuid_of(id) else {
                return Err(shape::not_a_uuid("UUID", id));
            };
            found.format = match uuid::version(value) {
                Some(version) => format!("uuidv{version}"),
                None => "uuid".into(),
            };
            found.time_us = uuid::time_us(value);
            found.uuid = Some(value);
        }
        Format::Ulid => {
            let value = match shape::uuid_of(id) {
                Some(value) => value,
                None if id.contains('-') => return Err(shape::not_a_uuid("ULID", id)),
                None => ulid::decode(id)?,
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
            let (seconds, counter) = shape::object_id(id)?;
            found.format = "objectid".into();
            found.time_us = Some(seconds * 1_000_000);
            found.sequence = Some(counter);
        }
        Format::Snowflake(layout) => {
            let value = shape::snowflake(id)?;
            let [_, shard_bits, sequence_bits] = layout.bits();
            found.format = layout.name();
            found.time_us = Some(layout.time_ms_of(value)? * 1000);
            if shard_bits > 0 {
                found.shard = Some(layout.shard_of(value)?);
            }
            if sequence_bits > 0 {
                found.sequence = Some(layout.sequence_of(value)?);
            }
        }
    }
    Ok(found)
}
