//! Reading an ID in text, whatever its kind.

use crate::ids::error::Result;
use crate::ids::inspect::{Format, inspect};
use crate::ids::shape;
use crate::pg::call::{Call, NewText, Text, Timestamp, Uuid, export};
use crate::pg::report;
use crate::snowflake::warn_of_doubtful_layout;

export!(timestamp_of_text, id_inspect);

fn timestamp_of_text(_: &Call, id: Text) -> Result<Option<Timestamp>> {
    let id = id.str_to_parse()?;
    if let Some(doubt) = shape::doubt(&id) {
        report::warn_once_a_statement(doubt);
    }
    Ok(shape::time_us(&id)?.map(Timestamp::from_unix_us))
}

type ContentsRow = (
    Option<NewText>,
    Option<Timestamp>,
    Option<i32>,
    Option<i32>,
    Option<Uuid>,
    Option<NewText>,
);

fn id_inspect(call: &Call, id: Option<Text>, format: Option<Text>) -> Result<ContentsRow> {
    let Some(id) = id else {
        return Ok((None, None, None, None, None, None));
    };
    let format = match format {
        Some(name) => {
            Some(call.with_cached([name.0], || parse_format(name), |format| Ok(*format))?)
        }
        None => None,
    };
    let found = inspect(&id.str_to_parse()?, format)?;
    let prefix = match found.prefix {
        Some(prefix) => Some(NewText::new(&prefix)?),
        None => None,
    };
    Ok((
        Some(NewText::new(&found.format)?),
        found.time_us.map(Timestamp::from_unix_us),
        found.shard,
        found.sequence,
        found.uuid.map(Uuid),
        prefix,
    ))
}

fn parse_format(name: Text) -> Result<Format> {
    let name = name.to_str()?;
    let format = Format::parse(&name)?;
    warn_of_doubtful_layout(&name);
    Ok(format)
}
