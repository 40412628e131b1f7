//! The SQL functions that read snowflakes, and build them from their fields.

use idgen_core::error::Result;
use idgen_core::snowflake::{Layout, time_ms_of_unnamed};
use pgrx::datum::Interval;

use crate::pg::call::{Call, NewText, Text, Timestamp, export};
use crate::provenance;

export! {
    shard_id_of, node_of, sequence_of, timestamp_of_bigint, timestamp_of_unnamed,
    snowflake_make, snowflake_min, snowflake_layout,
}

/// Fails if a layout looks like a mistake, unless this database stored it before that was refused.
pub fn check_is_no_mistake(text: &str) -> Result<()> {
    match Layout::likely_mistake(text) {
        Some(error) if !provenance::accepts_layout(text) => Err(error),
        _ => Ok(()),
    }
}

/// Parses a layout that a user wrote.
pub(super) fn parse_layout(text: &str) -> Result<Layout> {
    Layout::parse(text).and_then(|layout| check_is_no_mistake(text).map(|()| layout))
}

/// Runs `work` with a layout argument, or with the default where the overload has none.
#[inline(always)]
pub(super) fn with_layout<R>(
    call: &Call,
    layout: Option<Text>,
    work: impl Fn(&Layout) -> Result<R>,
) -> Result<R> {
    match layout {
        None => work(&Layout::DEFAULT),
        Some(text) => call.with_cached(
            [text.0],
            || parse_layout(&text.to_str()?),
            |layout| work(layout),
        ),
    }
}

#[inline(always)]
fn shard_id_of(call: &Call, id: i64, layout: Option<Text>) -> Result<i32> {
    with_layout(call, layout, |layout| layout.shard_of(id))
}

#[inline(always)]
fn node_of(call: &Call, id: i64, layout: Option<Text>) -> Result<i32> {
    match layout {
        None => Layout::ROUTED.node_of(id),
        Some(_) => with_layout(call, layout, |layout| layout.node_of(id)),
    }
}

#[inline(always)]
fn sequence_of(call: &Call, id: i64, layout: Option<Text>) -> Result<i32> {
    with_layout(call, layout, |layout| layout.sequence_of(id))
}

#[inline(always)]
fn timestamp_of_bigint(call: &Call, id: i64, layout: Option<Text>) -> Result<Timestamp> {
    let unix_ms = with_layout(call, layout, |layout| layout.time_ms_of(id))?;
    Ok(Timestamp::from_unix_ms(unix_ms))
}

#[inline(always)]
fn timestamp_of_unnamed(_: &Call, id: i64) -> Result<Option<Timestamp>> {
    Ok(time_ms_of_unnamed(id)?.map(Timestamp::from_unix_ms))
}

fn snowflake_make(
    call: &Call,
    ts: Timestamp,
    shard_id: i64,
    sequence: i64,
    layout: Option<Text>,
) -> Result<i64> {
    with_layout(call, layout, |layout| {
        layout.make(ts.unix_ms(), shard_id, sequence)
    })
}

fn snowflake_min(call: &Call, ts: Timestamp, layout: Option<Text>) -> Result<i64> {
    with_layout(call, layout, |layout| Ok(layout.min_id(ts.unix_ms())))
}

type LayoutRow<'a> = (
    NewText<'a>,
    Timestamp,
    Interval,
    i32,
    i32,
    i32,
    i64,
    Timestamp,
    bool,
);

fn snowflake_layout<'a>(call: &'a Call, layout: Text) -> Result<LayoutRow<'a>> {
    let layout = parse_layout(&layout.to_str()?)?;
    let [time_bits, shard_bits, sequence_bits] = layout.bits().map(i32::from);
    Ok((
        NewText::new(call, &layout.to_string())?,
        Timestamp::from_unix_ms(layout.epoch_ms()),
        Interval::from_micros(layout.unit_ms() * 1000),
        time_bits,
        shard_bits,
        sequence_bits,
        layout.ids_per_second(),
        Timestamp::from_unix_ms(layout.ends_at_ms()),
        layout.is_javascript_safe(),
    ))
}
