//! Issuing snowflakes, and looking after generators.

use std::rc::Rc;

use crate::ids::error::{Code, Result};
use crate::ids::snowflake::{BLOCK_MS, Layout};
use crate::ids::time::{iso, span};
use crate::pg::call::{Call, Timestamp, export};
use crate::pg::catalog::{self, relation_name};
use crate::pg::generator::{self, Generator, Registration};
use crate::pg::sequence::Open;
use crate::pg::transaction::check_writable;
use crate::pg::{clock, report, settings};

export!(
    snowflake_next,
    snowflake_nextval,
    snowflake_register,
    snowflake_advance,
    snowflake_rewind
);

#[inline(always)]
fn snowflake_next(call: &Call) -> Result<i64> {
    check_writable(call)?;
    settings::check_trusted()?;
    generator::next_own(call, call.optional(0, Call::bigint))
}

#[inline(always)]
fn snowflake_nextval(call: &Call) -> Result<i64> {
    check_writable(call)?;
    settings::check_trusted()?;
    generator::next_named(call, call.oid(0), call.optional(1, Call::bigint))
}

fn snowflake_register(call: &Call) -> Result<()> {
    const STORE: &str =
        "INSERT INTO @home@._idgen_generators VALUES ($1::oid, $2, nullif($3, '')::int)
                         ON CONFLICT (seq) DO UPDATE SET shard_id = excluded.shard_id";
    check_writable(call)?;
    let (Some(sequence), Some(layout)) =
        (call.optional(0, Call::oid), call.optional(1, Call::text))
    else {
        return Err(Code::INVALID_ARGUMENT.error("seq and layout must not be null"));
    };
    let (home, layout) = (call.home(), Layout::parse(&layout)?);
    let shard = call
        .optional(2, Call::bigint)
        .map(|shard| layout.check_shard(shard))
        .transpose()?;
    drop(Open::new(sequence)?);
    catalog::check_owner(sequence)?;
    if sequence == home.own_sequence()? {
        return Err(
            Code::INVALID_ARGUMENT.error("cannot register the sequence behind snowflake_next()")
        );
    }
    catalog::hold_and_invalidate(sequence);
    generator::check_suitable(&Open::new(sequence)?, &layout)?;
    if let Some(old) = Registration::load(home, Some(sequence))?
        .pop()
        .filter(|old| old.layout != layout)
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
    let shard = shard.map(|shard| shard.to_string()).unwrap_or_default();
    home.execute(
        STORE,
        &[
            &u32::from(sequence).to_string(),
            &layout.to_string(),
            &shard,
        ],
    )
}

/// The generator in argument `n`, for its owner; with no such argument, the extension's own.
fn owned(call: &Call, n: usize) -> Result<Rc<Generator>> {
    check_writable(call)?;
    let sequence = call.optional(n, Call::oid);
    sequence.map(catalog::check_owner).transpose()?;
    Generator::attach(call, sequence)
}

fn snowflake_advance(call: &Call) -> Result<()> {
    let (generator, past) = (owned(call, 1)?, call.bigint(0));
    generator.rules().advance(generator.lock()?, past)?;
    let (rule, lead_ms) = (
        settings::clock_rule(),
        generator.rules().layout.time_ms_of(past)? - clock::now_ms(),
    );
    if lead_ms - rule.max_wait_ms > rule.max_lead_ms {
        let warning = Code::WARNING.error(format!(
            "snowflake {past} is {} ahead of the clock",
            span(lead_ms)
        ));
        report::warn(
            warning
                .hint("Calls will fail until the clock has caught up, unless idgen.max_clock_lead allows that much."),
        );
    }
    Ok(())
}

fn snowflake_rewind(call: &Call) -> Result<Timestamp> {
    let generator = owned(call, 0)?;
    let (sequence, now_ms) = (generator.lock()?, clock::now_ms());
    let old_ms = generator.rules().rewind(sequence, now_ms)?;
    report::warn(
        Code::WARNING
            .error(format!("the ceiling was at {}, and is now at most {} ahead of the clock", iso(old_ms), span(4 * BLOCK_MS)))
            .detail("IDs that were issued while the clock was ahead can be issued again when it reaches their times.")
            .hint("This is safe only if the clock is right now, and every ID dated after now is out of use, here and elsewhere, before its time comes."),
    );
    Ok(Timestamp::from_ms(old_ms))
}
