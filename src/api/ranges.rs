//! Counters and ranges, and the coordinator's end of a link. Creating, altering and dropping a
//! counter is DDL, and is done in PL/pgSQL with the help of the internal functions here.

use std::rc::Rc;

use crate::ids::error::{Code, Result};
use crate::ids::range::Size;
use crate::pg::call::{Call, Output, Row, Text, export};
use crate::pg::coordinator::counters::{self, OpenCounter, ReservedCounter};
use crate::pg::coordinator::{self, check_is_coordinator};
use crate::pg::supply::Supply;
use crate::pg::transaction::{check_writable, check_writable_for};
use crate::pg::{catalog, settings, wal};

export!(range_next, range_claim, range_advance);
export!(
    counter_namespace,
    counter_used,
    counter_hold,
    counter_bind,
    serve,
    confirm
);

#[inline(always)]
fn range_next(call: &Call) -> Result<i64> {
    check_writable(call)?;
    settings::check_trusted()?;
    let find = || Supply::get(call.home(), &call.text(0));
    call.with_cached(
        [0],
        |supply: &Rc<Supply>| supply.is_fresh(),
        find,
        |supply| supply.next(),
    )
}

/// The counter named by the first argument.
fn reserve(call: &Call) -> Result<ReservedCounter> {
    check_writable(call)?;
    let namespace = check_is_coordinator(&call.name())?;
    OpenCounter::new(call.home(), &namespace, &call.text(0))?.reserve()
}

fn range_claim(call: &Call) -> Result<Row<2>> {
    let mut counter = reserve(call)?;
    let range = counter.claim(Size::Exactly(call.bigint(1)))?.range;
    counter.record(range, None)?;
    Ok(Row([
        range.first.into_datum(call)?,
        range.last.into_datum(call)?,
    ]))
}

fn range_advance(call: &Call) -> Result<()> {
    reserve(call)?.advance(call.bigint(1))
}

/// The checks that every administrative function starts with, for the one named first and the
/// counter named second.
fn counter_namespace(call: &Call) -> Result<Text> {
    let function = call.text(0);
    check_writable_for(|| function.to_string())?;
    let namespace = check_is_coordinator(&function)?;
    counters::check_name(&call.text(1))?;
    Text::new(&namespace)
}

fn counter_used(call: &Call) -> Result<Option<i64>> {
    counters::used(call.home(), call.oid(0))
}

fn counter_hold(call: &Call) -> Result<()> {
    catalog::hold_and_invalidate(call.oid(0));
    Ok(())
}

fn counter_bind(call: &Call) -> Result<()> {
    catalog::drop_with_extension(call.oid(0));
    Ok(())
}

fn serve(call: &Call) -> Result<Text> {
    check_writable(call)?;
    let request = serde_json::from_str(&call.text(0)).map_err(|error| {
        Code::INVALID_ARGUMENT
            .error(format!("invalid request from a shard: {error}"))
            .hint("Upgrade the coordinator before its shards.")
    })?;
    Text::new(&serde_json::json!(coordinator::serve(call.home(), request)?).to_string())
}

fn confirm(call: &Call) -> Result<()> {
    check_writable(call)?;
    wal::confirm_flushed()
}
