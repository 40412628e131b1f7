//! What the extension's PL/pgSQL needs to know of generators and do to them: for dumps, for
//! `snowflake_revert` and `idgen_catch_up`, and when a sequence is dropped.

use std::sync::atomic::Ordering::Relaxed;

use super::registration::{Kind, Registration};
use super::{cache, horizon, named, pool};
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::Result;
use crate::ids::sequence::Sequence;
use crate::ids::snowflake::Layout;
use crate::pg::call::{Call, NewText, Regclass, Text, export};
use crate::pg::catalog;
use crate::pg::sequence::Open;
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

/// The layout and the shard of the generator that a sequence stands for; NULLs if there is none.
fn registration(call: &Call, seq: Regclass) -> Result<(Option<NewText<'_>>, Option<i32>)> {
    match named::find(ExtensionSchema::of(call), seq.0)? {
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
    match named::find(ExtensionSchema::of(call), seq.0)? {
        Some(found) if found.kind.is_user_owned() => named::put_mark(&found),
        _ => Ok(()),
    }
}

fn generator_dropped(call: &Call, seq: Regclass) -> Result<()> {
    catalog::check_superuser(&call.name())?;
    let schema = ExtensionSchema::of(call);
    named::forget(schema, seq.0)?;
    // Stop reporting it as a conflict to other databases. The guard stays, since the drop may yet
    // roll back.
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
    match pool::layout_in(ExtensionSchema::of(call), place)? {
        Some(layout) => Ok(Some(NewText::new(call, &layout.to_string())?)),
        None => Ok(None),
    }
}

/// The call that issues in a layout, as findings write it.
fn layout_label<'a>(call: &'a Call, layout: Text) -> Result<NewText<'a>> {
    let layout = Layout::parse(&layout.to_str()?)?;
    NewText::new(
        call,
        &pool::find(ExtensionSchema::of(call), &layout)?.label(),
    )
}

/// No ID of the database's generator for a layout is above this. 0 if it has issued none.
fn ceiling_of(call: &Call, layout: Text) -> Result<i64> {
    let layout = Layout::parse(&layout.to_str()?)?;
    let schema = ExtensionSchema::of(call);
    ceiling(schema, &pool::find(schema, &layout)?)
}

/// The same for a sequence's generator. If it is not registered, that is the sequence's value.
fn named_ceiling(call: &Call, seq: Regclass) -> Result<i64> {
    Open::check_is_sequence(seq.0)?;
    if !catalog::may_select(seq.0) {
        catalog::check_usage(seq.0)?;
    }
    let schema = ExtensionSchema::of(call);
    match named::find(schema, seq.0)? {
        Some(generator) => ceiling(schema, &generator),
        None => Ok(Open::new(seq.0)?.read()?.last_value),
    }
}

fn ceiling(schema: ExtensionSchema, generator: &Registration) -> Result<i64> {
    let stored = if generator.kind.has_shared_ceiling() {
        pool::overflow_ms(schema)?
    } else {
        Open::new(generator.sequence)?.read()?.last_value
    };
    let mut stored = generator.ceiling_in(stored);
    // After a crash, an idle named generator's sequence can be behind its last ID.
    if generator.kind == Kind::Named {
        stored = stored.max(generator.layout.last_id_at(horizon::floor_ms(schema)?));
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
    advance(call, &Layout::parse(&layout.to_str()?)?, past)
}

fn advance(call: &Call, layout: &Layout, past: i64) -> Result<()> {
    let past = past.min(layout.max_id());
    cache::of_layout(call, layout)?.advance(past)
}

fn overflow_ceiling(call: &Call) -> Result<i64> {
    pool::overflow_ms(ExtensionSchema::of(call))
}

/// Which layouts had no place in a dumped database is not known, so this is for all of them.
fn advance_overflow(call: &Call, past_ms: i64) -> Result<()> {
    check_writable(call)?;
    catalog::check_superuser(&call.name())?;
    let schema = ExtensionSchema::of(call);
    let mut overflow = pool::reserve_overflow(schema)?;
    overflow.update(|found| Some(found.last_value.max(past_ms)));
    overflow.make_durable()?;
    drop(overflow);
    for generator in pool::in_use(schema)? {
        advance(
            call,
            &generator.layout,
            generator.layout.last_id_at(past_ms),
        )?;
    }
    Ok(())
}

fn horizon_floor(call: &Call) -> Result<i64> {
    horizon::floor_ms(ExtensionSchema::of(call))
}

fn advance_horizon(call: &Call, past_ms: i64) -> Result<()> {
    check_writable(call)?;
    catalog::check_superuser(&call.name())?;
    horizon::advance(past_ms)
}
