//! The SQL functions that issue snowflakes, and look after generators.

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use super::cache;
use super::generator::GeneratorHandle;
use super::registration::{Registration, check_suitable};
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::{Code, Result};
use crate::ids::snowflake::{BLOCK_MS, Layout};
use crate::ids::time::{iso, span};
use crate::pg::call::{Call, Regclass, Text, Timestamp, export};
use crate::pg::catalog::{self, relation_name};
use crate::pg::sequence::Open;
use crate::pg::transaction::check_writable;
use crate::pg::{clock, report};
use crate::settings;
use crate::shared::{GeneratorKey, segment};

export!(
    snowflake_next,
    snowflake_nextval,
    snowflake_register,
    snowflake_advance,
    snowflake_rewind
);
export!(generator_dropped);

#[inline(always)]
fn snowflake_next(call: &Call, shard_id: Option<i64>) -> Result<i64> {
    check_writable(call)?;
    settings::check_trusted()?;
    cache::next_own(call, shard_id)
}

#[inline(always)]
fn snowflake_nextval(call: &Call, seq: Regclass, shard_id: Option<i64>) -> Result<i64> {
    check_writable(call)?;
    settings::check_trusted()?;
    cache::next_named(call, seq.0, shard_id)
}

fn snowflake_register(
    call: &Call,
    seq: Option<Regclass>,
    layout: Option<Text>,
    shard_id: Option<i64>,
) -> Result<()> {
    check_writable(call)?;
    let (Some(Regclass(sequence)), Some(layout)) = (seq, layout) else {
        return Err(Code::INVALID_ARGUMENT.error("seq and layout must not be null"));
    };
    let layout = Layout::parse(&layout.to_str()?)?;
    let shard = match shard_id {
        Some(shard) => Some(layout.check_shard(shard)? as i32),
        None => None,
    };
    let schema = ExtensionSchema::of(call);
    // Before the lock, which only the owner may queue for.
    Open::check_is_sequence(sequence)?;
    catalog::check_owner(sequence)?;
    catalog::hold_and_invalidate(sequence);
    let old = Registration::find(schema, sequence)?;
    if old.is_some_and(|old| old.is_the_extensions) {
        return Err(
            Code::INVALID_ARGUMENT.error("cannot register the sequence behind snowflake_next()")
        );
    }
    check_suitable(&Open::new(sequence)?, &layout)?;
    if let Some(old) = old
        && old.layout != layout
    {
        return Err(Code::NOT_SET_UP
            .error(format!(
                "cannot change the layout of generator {}",
                relation_name(sequence)
            ))
            .detail(format!(
                "It is \"{}\", and IDs in \"{}\" could equal ones that it has issued.",
                old.layout.name(),
                layout.name()
            ))
            .hint(
                "Register a new sequence, and move it above the old IDs with snowflake_advance().",
            ));
    }
    Registration {
        sequence,
        layout,
        shard,
        is_the_extensions: false,
    }
    .store(schema)
}

/// Keeps a dropped generator from counting as another database's rival.
fn generator_dropped(_: &Call, seq: Regclass, layout: Text) -> Result<()> {
    let layout = Layout::parse(&layout.to_str()?)?;
    let key = GeneratorKey {
        database: catalog::database(),
        sequence: seq.0,
        layout,
    };
    // The guard stays, since the drop may yet roll back.
    if let Some(slot) = segment().generators.find(&key) {
        slot.unleased_shard.store(0, Relaxed);
    }
    Ok(())
}

/// A named generator, for its owner; or else the extension's own.
fn owned(call: &Call, seq: Option<Regclass>) -> Result<Rc<GeneratorHandle>> {
    check_writable(call)?;
    let Some(Regclass(sequence)) = seq else {
        return cache::attach(call, None);
    };
    catalog::check_owner(sequence)?;
    cache::attach(call, Some(sequence))
}

fn snowflake_advance(call: &Call, past: i64, seq: Option<Regclass>) -> Result<()> {
    let handle = owned(call, seq)?;
    handle.with_lock(|generator, sequence| generator.advance(sequence, past))?;
    let rule = settings::clock_rule();
    let lead_ms = handle.layout().time_ms_of(past)? - clock::now_ms();
    if lead_ms - rule.max_wait_ms > rule.max_lead_ms {
        report::warn(
            Code::WARNING
                .error(format!("snowflake {past} is {} ahead of the clock", span(lead_ms)))
                .hint("Calls will fail until the clock has caught up, unless idgen.max_clock_lead allows that much."),
        );
    }
    Ok(())
}

fn snowflake_rewind(call: &Call, seq: Option<Regclass>) -> Result<Timestamp> {
    let old_ms = owned(call, seq)?
        .with_lock(|generator, sequence| generator.rewind(sequence, clock::now_ms()))?;
    report::warn(
        Code::WARNING
            .error(format!(
                "the ceiling was at {}, and is now at most {} ahead of the clock",
                iso(old_ms),
                span(4 * BLOCK_MS)
            ))
            .detail("IDs that were issued while the clock was ahead can be issued again when it reaches their times.")
            .hint(
                "This is safe only if the clock is right now, and every ID dated after now is out of use, \
                 here and elsewhere, before its time comes.",
            ),
    );
    Ok(Timestamp::from_unix_ms(old_ms))
}
