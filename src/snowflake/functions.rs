//! The SQL functions that issue snowflakes, and look after generators.

use std::rc::Rc;

use super::generator::GeneratorHandle;
use super::reading::parse_layout;
use super::registration::Kind;
use super::{cache, named, pool};
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::{Code, Result};
use crate::ids::sequence::Sequence;
use crate::ids::snowflake::{BLOCK_MS, Mark};
use crate::ids::time::{iso, span};
use crate::pg::call::{Call, Regclass, Text, Timestamp, export};
use crate::pg::sequence::Open;
use crate::pg::transaction::check_writable;
use crate::pg::{catalog, clock, report};
use crate::settings;

export!(snowflake_next, snowflake_next_as, snowflake_nextval);
export!(snowflake_register, snowflake_advance, snowflake_rewind);

/// How far ahead of the clock a ceiling may be after a rewind.
const REWOUND_LEAD_MS: i64 = 4 * BLOCK_MS;

#[inline(always)]
fn snowflake_next(call: &Call, shard_id: Option<i64>) -> Result<i64> {
    check_writable(call)?;
    settings::check_trusted()?;
    cache::next_own(call, shard_id)
}

#[inline(always)]
fn snowflake_next_as(call: &Call, layout: Text, shard_id: Option<i64>) -> Result<i64> {
    #[cold]
    fn find(call: &Call, layout: Text) -> Result<Rc<GeneratorHandle>> {
        cache::of_layout(call, &parse_layout(&layout.to_str()?)?)
    }
    check_writable(call)?;
    settings::check_trusted()?;
    call.with_cached(
        [layout.0],
        move || find(call, layout),
        #[inline(always)]
        move |generator: &mut Rc<GeneratorHandle>| {
            if generator.is_stale() {
                *generator = find(call, layout)?;
            }
            match generator.try_next_in_its_layout(shard_id) {
                Some(id) => Ok(id),
                None => generator.next(shard_id),
            }
        },
    )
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
    let layout = parse_layout(&layout.to_str()?)?;
    let shard = match shard_id {
        Some(shard) => Some(layout.check_shard(shard)? as i32),
        None => None,
    };
    named::register(ExtensionSchema::of(call), sequence, Mark { layout, shard })
}

/// The generator behind `snowflake_next()`, or the one with a sequence, for its owner. One of
/// `snowflake_next_as` is also for whoever may call `overload`, which is for `snowflake_next()`.
fn owned(call: &Call, seq: Option<Regclass>, overload: &str) -> Result<Rc<GeneratorHandle>> {
    check_writable(call)?;
    let Some(Regclass(sequence)) = seq else {
        return cache::attach(call, None);
    };
    if let Err(refusal) = catalog::check_owner(sequence) {
        let schema = ExtensionSchema::of(call);
        let found = named::find(schema, sequence)?;
        let is_pooled = found.is_some_and(|generator| generator.kind == Kind::Pooled);
        if !is_pooled || !schema.may_call(catalog::user(), overload)? {
            return Err(refusal);
        }
    }
    cache::attach(call, Some(sequence))
}

fn snowflake_advance(call: &Call, past: i64, seq: Option<Regclass>) -> Result<()> {
    let handle = owned(call, seq, "snowflake_advance(bigint)")?;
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

fn rewind(handle: &GeneratorHandle) -> Result<i64> {
    handle.with_lock(|generator, sequence| generator.rewind(sequence, clock::now_ms()))
}

/// A leap of the clock takes all the generators of `snowflake_next_as` with it.
fn rewind_layouts(call: &Call) -> Result<()> {
    let schema = ExtensionSchema::of(call);
    if schema.is_of_0_1_0() {
        return Ok(());
    }
    for generator in [pool::in_use(schema)?, pool::overflow_in_use(schema)?].concat() {
        // One whose time has not begun has issued nothing that could be brought back to now.
        if generator.layout.epoch_ms() <= clock::now_ms() {
            rewind(&*cache::of_layout(call, &generator.layout)?)?;
        }
    }
    let mut overflow = Open::new(pool::overflow_sequence(schema)?)?.reserved()?;
    overflow.update(|found| Some(found.last_value.min(clock::now_ms() + REWOUND_LEAD_MS)));
    overflow.make_durable()
}

fn snowflake_rewind(call: &Call, seq: Option<Regclass>) -> Result<Timestamp> {
    let old_ms = rewind(&*owned(call, seq, "snowflake_rewind()")?)?;
    if seq.is_none() {
        rewind_layouts(call)?;
    }
    report::warn(
        Code::WARNING
            .error(format!(
                "the ceiling was at {}, and is now at most {} ahead of the clock",
                iso(old_ms),
                span(REWOUND_LEAD_MS)
            ))
            .detail("IDs that were issued while the clock was ahead can be issued again when it reaches their times.")
            .hint(
                "This is safe only if the clock is right now, and every ID dated after now is out of use, \
                 here and elsewhere, before its time comes.",
            ),
    );
    Ok(Timestamp::from_unix_ms(old_ms))
}
