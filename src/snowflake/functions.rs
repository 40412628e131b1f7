//! The SQL functions that issue snowflakes, and look after generators.

use std::rc::Rc;

use idgen_core::error::{Code, Result};
use idgen_core::snowflake::{BLOCK_MS, Layout, Mark};
use idgen_core::time::{iso, span};

use super::generator::GeneratorHandle;
use super::reading::parse_layout;
use super::registration::Kind;
use super::{horizon, lookup, named, pool};
use crate::extension;
use crate::pg::call::{Call, Regclass, Text, Timestamp, export};
use crate::pg::transaction::check_writable;
use crate::pg::{catalog, clock, report};
use crate::settings;

export!(
    snowflake_next,
    snowflake_next_as,
    snowflake_next_for,
    snowflake_nextval
);
export!(snowflake_register, snowflake_advance, snowflake_rewind);

/// How far ahead of the clock a ceiling may be after a rewind.
const REWOUND_LEAD_MS: i64 = 4 * BLOCK_MS;

#[inline(always)]
fn snowflake_next(call: &Call, shard_id: Option<i64>) -> Result<i64> {
    check_writable(call)?;
    settings::fail_if_a_setting_was_rejected()?;
    lookup::next_default(shard_id)
}

#[inline(always)]
fn snowflake_next_as(call: &Call, layout: Text, shard_id: Option<i64>) -> Result<i64> {
    check_writable(call)?;
    settings::fail_if_a_setting_was_rejected()?;
    next_in_layout(call, layout, shard_id, |_| Ok(()))
}

#[inline(always)]
fn snowflake_next_for(call: &Call, shard_id: i64, layout: Option<Text>) -> Result<i64> {
    check_writable(call)?;
    settings::fail_if_a_setting_was_rejected()?;
    match layout {
        Some(layout) => next_in_layout(call, layout, Some(shard_id), Layout::check_has_node),
        None => lookup::next_routed(shard_id),
    }
}

/// Returns the next ID in a layout given as text. `check` can refuse the parsed layout.
#[inline(always)]
fn next_in_layout(
    call: &Call,
    layout: Text,
    shard_id: Option<i64>,
    check: fn(&Layout) -> Result<()>,
) -> Result<i64> {
    #[cold]
    fn find(text: Text, check: fn(&Layout) -> Result<()>) -> Result<Rc<GeneratorHandle>> {
        let layout = parse_layout(&text.to_str()?)?;
        check(&layout)?;
        lookup::of_layout(&layout)
    }
    call.with_cached(
        [layout.0],
        move || find(layout, check),
        #[inline(always)]
        move |generator: &mut Rc<GeneratorHandle>| {
            if generator.is_stale() {
                *generator = find(layout, check)?;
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
    settings::fail_if_a_setting_was_rejected()?;
    lookup::next_named(seq.0, shard_id)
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
    named::register(sequence, Mark { layout, shard })
}

/// Returns the generator to advance or rewind: that of `seq`, or the default one. Fails unless the
/// user owns `seq`. For a pooled generator it is enough that the user may call `overload`, the form
/// of the SQL function that acts on the default generator.
fn generator_to_change(
    call: &Call,
    seq: Option<Regclass>,
    overload: &str,
) -> Result<Rc<GeneratorHandle>> {
    check_writable(call)?;
    let Some(Regclass(sequence)) = seq else {
        return lookup::attach(None);
    };
    if let Err(refusal) = catalog::check_owner(sequence) {
        let found = named::find(sequence)?;
        let is_pooled = found.is_some_and(|generator| generator.kind == Kind::Pooled);
        if !is_pooled || !extension::may_call(catalog::user(), overload)? {
            return Err(refusal);
        }
    }
    lookup::attach(Some(sequence))
}

fn snowflake_advance(call: &Call, past: i64, seq: Option<Regclass>) -> Result<()> {
    let handle = generator_to_change(call, seq, "snowflake_advance(bigint)")?;
    handle.advance(past)?;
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

/// Rewinds the generators of `snowflake_next_as`, which a forward jump of the clock also affects.
fn rewind_layouts() -> Result<()> {
    for generator in pool::in_use()? {
        // A layout whose epoch is still in the future cannot be rewound to now.
        if generator.layout.epoch_ms() <= clock::now_ms() {
            lookup::of_layout(&generator.layout)?.rewind()?;
        }
    }
    pool::rewind_overflow(clock::now_ms() + REWOUND_LEAD_MS)
}

fn snowflake_rewind(call: &Call, seq: Option<Regclass>) -> Result<Timestamp> {
    let old_ms = generator_to_change(call, seq, "snowflake_rewind()")?.rewind()?;
    if seq.is_none() {
        rewind_layouts()?;
        horizon::rewind(clock::now_ms())?;
    } else if horizon::floor_ms()? > clock::now_ms() + REWOUND_LEAD_MS {
        report::warn(
            Code::WARNING
                .error("after a restart, named generators will be ahead of the clock again")
                .detail(
                    "The server has restarted since they were used with a clock that was ahead.",
                )
                .hint("Call snowflake_rewind() with no argument, too."),
        );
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
