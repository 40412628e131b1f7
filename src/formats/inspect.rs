//! Reading and checking an ID in text, whatever its kind.

use idgen_core::error::Result;
use idgen_core::inspect::{Format, check_guess, inspect};
use idgen_core::{text_time, validity};

use crate::pg::call::{Call, NewText, Text, Timestamp, Uuid, export};
use crate::pg::clock;
use crate::snowflake::check_is_no_mistake;

export!(timestamp_of_text, id_inspect, id_is_valid);

fn timestamp_of_text(_: &Call, id: Text) -> Result<Option<Timestamp>> {
    let id = id.str_to_parse()?;
    text_time::likely_mistake(&id).map_or(Ok(()), Err)?;
    Ok(text_time::time_us(&id)?.map(Timestamp::from_unix_us))
}

type ContentsRow<'a> = (
    Option<NewText<'a>>,
    Option<Timestamp>,
    Option<i32>,
    Option<i32>,
    Option<Uuid>,
    Option<NewText<'a>>,
);

fn id_inspect<'a>(
    call: &'a Call,
    id: Option<Text>,
    format: Option<Text>,
) -> Result<ContentsRow<'a>> {
    let Some(id) = id else {
        return Ok((None, None, None, None, None, None));
    };
    let parse = |name: Text| call.with_cached([name.0], || parse_format(name), |it| Ok(*it));
    let format = format.map(parse).transpose()?;
    let id = id.str_to_parse()?;
    let found = inspect(&id, format)?;
    if format.is_none() {
        check_guess(&id, &found, clock::coarse_ms())?;
    }
    let prefix = found.prefix.map(|prefix| NewText::new(call, &prefix));
    Ok((
        Some(NewText::new(call, &found.format)?),
        found.time_us.map(Timestamp::from_unix_us),
        found.shard,
        found.sequence,
        found.uuid.map(Uuid),
        prefix.transpose()?,
    ))
}

#[inline(always)]
fn id_is_valid(call: &Call, id: Text, format: Text) -> Result<bool> {
    call.with_cached(
        [format.0],
        move || parse_format(format),
        move |format| Ok(validity::is_valid(id.bytes_to_match(), format)),
    )
}

fn parse_format(name: Text) -> Result<Format> {
    let name = name.to_str()?;
    let format = Format::parse(&name)?;
    check_is_no_mistake(&name)?;
    Ok(format)
}
