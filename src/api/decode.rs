//! Reading snowflakes, and building them from their fields.

use crate::ids::error::Result;
use crate::ids::shape;
use crate::ids::snowflake::Layout;
use crate::pg::call::{Call, Interval, Output, Row, Text, Timestamp, export};

export!(
    shard_id_of,
    sequence_of,
    timestamp_of_bigint,
    timestamp_of_text,
    snowflake_make,
    snowflake_min,
    snowflake_layout
);

/// Runs `work` with the layout in argument `n`, or with the default where the overload has none.
#[inline(always)]
fn with_layout<R>(call: &Call, n: usize, work: impl Fn(&Layout) -> Result<R>) -> Result<R> {
    match call.optional(n, |_, _| ()) {
        None => work(&Layout::DEFAULT),
        Some(()) => call.with_cached([n], |_| true, || Layout::parse(&call.text(n)), work),
    }
}

#[inline(always)]
fn shard_id_of(call: &Call) -> Result<i32> {
    with_layout(call, 1, |layout| layout.shard_of(call.bigint(0)))
}

#[inline(always)]
fn sequence_of(call: &Call) -> Result<i32> {
    with_layout(call, 1, |layout| layout.sequence_of(call.bigint(0)))
}

#[inline(always)]
fn timestamp_of_bigint(call: &Call) -> Result<Timestamp> {
    with_layout(call, 1, |layout| layout.time_ms_of(call.bigint(0))).map(Timestamp::from_ms)
}

fn timestamp_of_text(call: &Call) -> Result<Option<Timestamp>> {
    Ok(shape::time_us(&call.text(0))?.map(Timestamp))
}

fn snowflake_make(call: &Call) -> Result<i64> {
    with_layout(call, 3, |layout| {
        layout.make(call.time_ms(0), call.bigint(1), call.bigint(2))
    })
}

fn snowflake_min(call: &Call) -> Result<i64> {
    with_layout(call, 1, |layout| Ok(layout.min_id(call.time_ms(0))))
}

fn snowflake_layout(call: &Call) -> Result<Row<9>> {
    let layout = Layout::parse(&call.text(0))?;
    let [time_bits, shard_bits, sequence_bits] = layout.bits().map(i32::from);
    Ok(Row([
        Text::new(&layout.to_string())?.into_datum(call)?,
        Timestamp::from_ms(layout.epoch_ms()).into_datum(call)?,
        Interval(layout.unit_ms()).into_datum(call)?,
        time_bits.into_datum(call)?,
        shard_bits.into_datum(call)?,
        sequence_bits.into_datum(call)?,
        layout.ids_per_second().into_datum(call)?,
        Timestamp::from_ms(layout.ends_at_ms()).into_datum(call)?,
        layout.is_javascript_safe().into_datum(call)?,
    ]))
}
