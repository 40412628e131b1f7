//! Internal functions through which the extension's PL/pgSQL reads and changes generators. They
//! serve dumps, `snowflake_revert`, `idgen_catch_up`, `snowflake_settle`, and the dropping of a sequence.

use idgen_core::error::Result;
use idgen_core::snowflake::{Layout, Turns};

use super::admin::advance;
use super::ceiling::CeilingHandle;
use super::registration::{Kind, Registration};
use super::{ceiling, logical_shards, named};
use crate::extension;
use crate::pg::call::{Call, NewText, Regclass, Text, export};
use crate::pg::catalog;
use crate::pg::sequence::OpenSequence;
use crate::pg::transaction::{check_writable, is_on_standby};

export! {
    registration, named_ceiling, mark_generator, generator_dropped, layout_label, ceiling_of,
    advance_layout, fence, overflow_ceiling, uses_logical_shards,
}

/// Returns the layout and the shard of a sequence's generator, or NULLs if it has none.
fn registration(call: &Call, seq: Regclass) -> Result<(Option<NewText<'_>>, Option<i32>)> {
    let Some(found) = named::find(seq.0)? else {
        return Ok((None, None));
    };
    let layout = NewText::new(call, &found.layout.to_string())?;
    Ok((Some(layout), found.shard))
}

fn mark_generator(call: &Call, seq: Regclass) -> Result<()> {
    check_writable(call)?;
    catalog::check_owner(seq.0)?;
    match named::find(seq.0)? {
        Some(found) if found.kind == Kind::Named => named::put_mark(&found),
        _ => Ok(()),
    }
}

fn generator_dropped(call: &Call, seq: Regclass) -> Result<()> {
    catalog::check_superuser(&call.name())?;
    named::forget(seq.0)
}

fn generator_of(layout: Text) -> Result<Registration> {
    extension::check_is_updated()?;
    Registration::of_layout(Layout::parse(&layout.to_str()?)?)
}

/// Returns the call that issues in a layout, as findings write it.
fn layout_label<'a>(call: &'a Call, layout: Text) -> Result<NewText<'a>> {
    NewText::new(call, &generator_of(layout)?.label())
}

/// Returns an ID that none of the database's in a layout is above, or 0 if it has issued none.
fn ceiling_of(_: &Call, layout: Text) -> Result<i64> {
    shared_ceiling(&generator_of(layout)?)
}

fn shared_ceiling(generator: &Registration) -> Result<i64> {
    let key = generator.shared_key()?;
    Ok(generator.id_of_ceiling(&key, ceiling::value(&key)?))
}

/// Returns an ID that none of a sequence's generator is above. If the sequence is not registered,
/// this returns its value.
fn named_ceiling(_: &Call, seq: Regclass) -> Result<i64> {
    OpenSequence::check_is_sequence(seq.0)?;
    if !catalog::may_select(seq.0) {
        catalog::check_usage(seq.0)?;
    }
    let Some(generator) = named::find(seq.0)? else {
        return Ok(OpenSequence::new(seq.0)?.read()?.last_value);
    };
    extension::check_is_updated()?;
    // After a crash, a named generator's own sequence can be behind its last ID.
    let key = generator.ceiling_key()?;
    Ok(shared_ceiling(&generator)?.max(generator.id_of_ceiling(&key, ceiling::value(&key)?)))
}

/// Advances past an ID that this database holds, as after a restore or an import.
fn advance_layout(call: &Call, layout: Text, past: i64) -> Result<()> {
    check_writable(call)?;
    catalog::check_superuser(&call.name())?;
    let generator = generator_of(layout)?;
    if Turns::of(&generator.layout) == Turns::Odd {
        logical_shards::record_use()?;
    }
    advance(&generator, past.min(generator.layout.max_id()))
}

/// A read-only transaction may call this, since it seldom writes, and then only to a ceiling.
fn fence(call: &Call, layout: Text, wanted_ms: i64) -> Result<i64> {
    if is_on_standby() {
        check_writable(call)?;
    }
    let generator = generator_of(layout)?;
    CeilingHandle::open(generator.shared_key()?)?.fence(&generator.layout, wanted_ms)
}

/// Returns the time of the ceiling that all layouts but the presets share, or 0 if none is used.
fn overflow_ceiling(_: &Call) -> Result<i64> {
    extension::check_is_updated()?;
    ceiling::time_ms(&Registration::of_layout(Layout::UNIX_TIME)?.shared_key()?)
}

fn uses_logical_shards(_: &Call) -> Result<bool> {
    Ok(logical_shards::are_used())
}
