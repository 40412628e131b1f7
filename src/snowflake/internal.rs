//! Internal functions through which the extension's PL/pgSQL reads and changes generators. They
//! serve dumps, `snowflake_revert`, `idgen_catch_up`, and the dropping of a sequence.

use std::sync::atomic::Ordering::Relaxed;

use idgen_core::error::Result;
use idgen_core::sequence::Sequence;
use idgen_core::snowflake::Layout;

use super::registration::{Kind, Registration};
use super::{horizon, lookup, named, pool};
use crate::pg::call::{Call, NewText, Regclass, Text, export};
use crate::pg::catalog;
use crate::pg::sequence::OpenSequence;
use crate::pg::transaction::check_writable;
use crate::shared::segment;

export!(
    registration,
    named_ceiling,
    mark_generator,
    generator_dropped
);
export!(pooled_layout, layout_label, ceiling_of, advance_layout);
export!(
    overflow_ceiling,
    advance_overflow,
    horizon_floor,
    advance_horizon
);

/// Returns the layout and the shard of a sequence's generator, or NULLs if it has none.
fn registration(call: &Call, seq: Regclass) -> Result<(Option<NewText<'_>>, Option<i32>)> {
    match named::find(seq.0)? {
        Some(found) => Ok((
            Some(NewText::new(call, &found.layout.to_string())?),
            found.shard,
        )),
        None => Ok((None, None)),
    }
}

fn mark_generator(call: &Call, seq: Regclass) -> Result<()> {
    check_writable(call)?;
    catalog::check_owner(seq.0)?;
    match named::find(seq.0)? {
        Some(found) if found.kind.is_user_owned() => named::put_mark(&found),
        _ => Ok(()),
    }
}

fn generator_dropped(call: &Call, seq: Regclass) -> Result<()> {
    catalog::check_superuser(&call.name())?;
    named::forget(seq.0)?;
    // Stop reporting the generator as a conflict to other databases. Its guard stays, since the
    // drop may yet roll back.
    let database = catalog::database();
    for (_, slot) in segment()
        .generators
        .each(|key| key.database == database && key.guard_key == seq.0)
    {
        slot.unleased_shard.store(0, Relaxed);
    }
    Ok(())
}

fn pooled_layout(call: &Call, place: i32) -> Result<Option<NewText<'_>>> {
    match pool::layout_in(place)? {
        Some(layout) => Ok(Some(NewText::new(call, &layout.to_string())?)),
        None => Ok(None),
    }
}

/// Returns the call that issues in a layout, as findings write it.
fn layout_label<'a>(call: &'a Call, layout: Text) -> Result<NewText<'a>> {
    let layout = Layout::parse(&layout.to_str()?)?;
    NewText::new(call, &pool::find(&layout)?.label())
}

/// Returns the ceiling of the database's generator for a layout, or 0 if it has issued no ID.
fn ceiling_of(_: &Call, layout: Text) -> Result<i64> {
    let layout = Layout::parse(&layout.to_str()?)?;
    ceiling(&pool::find(&layout)?)
}

/// Returns the ceiling of a sequence's generator, or the sequence's value if it is not registered.
fn named_ceiling(_: &Call, seq: Regclass) -> Result<i64> {
    OpenSequence::check_is_sequence(seq.0)?;
    if !catalog::may_select(seq.0) {
        catalog::check_usage(seq.0)?;
    }
    match named::find(seq.0)? {
        Some(generator) => ceiling(&generator),
        None => Ok(OpenSequence::new(seq.0)?.read()?.last_value),
    }
}

fn ceiling(generator: &Registration) -> Result<i64> {
    let stored = if generator.kind.has_shared_ceiling() {
        pool::overflow_ms()?
    } else {
        OpenSequence::new(generator.sequence)?.read()?.last_value
    };
    let mut stored = generator.ceiling_in(stored);
    // After a crash, an idle named generator's sequence can be behind its last ID.
    if generator.kind == Kind::Named {
        stored = stored.max(generator.layout.last_id_at(horizon::floor_ms()?));
    }
    // The guard's ceiling is higher if the sequence has been lowered since the last call.
    match segment().generators.find(&generator.key()) {
        Some(slot) => Ok(stored.max(slot.guard.ceiling())),
        None => Ok(stored),
    }
}

fn advance_layout(call: &Call, layout: Text, past: i64) -> Result<()> {
    check_writable(call)?;
    catalog::check_superuser(&call.name())?;
    advance(&Layout::parse(&layout.to_str()?)?, past)
}

fn advance(layout: &Layout, past: i64) -> Result<()> {
    let past = past.min(layout.max_id());
    lookup::of_layout(layout)?.advance(past)
}

fn overflow_ceiling(_: &Call) -> Result<i64> {
    pool::overflow_ms()
}

/// Advances every generator of `snowflake_next_as` past a time. A dump does not record which
/// layouts had no place in the pool, so all of them are advanced.
fn advance_overflow(call: &Call, past_ms: i64) -> Result<()> {
    check_writable(call)?;
    catalog::check_superuser(&call.name())?;
    let mut overflow = pool::reserve_overflow()?;
    overflow.update(|found| Some(found.last_value.max(past_ms)));
    overflow.make_durable()?;
    drop(overflow);
    for generator in pool::in_use()? {
        advance(&generator.layout, generator.layout.last_id_at(past_ms))?;
    }
    Ok(())
}

fn horizon_floor(_: &Call) -> Result<i64> {
    horizon::floor_ms()
}

fn advance_horizon(call: &Call, past_ms: i64) -> Result<()> {
    check_writable(call)?;
    catalog::check_superuser(&call.name())?;
    horizon::advance(past_ms)
}
