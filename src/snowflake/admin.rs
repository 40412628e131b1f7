//! The SQL functions that advance generators, rewind them, and change the database's number.

use idgen_core::error::{Code, Result};
use idgen_core::snowflake::{BLOCK_MS, Layout, ORDINARY_LEAD_MS};
use idgen_core::time::{iso, span};

use super::ceiling::{self, CeilingHandle};
use super::named;
use super::reading::parse_layout;
use super::registration::{Kind, Registration};
use super::rewind::rewind;
use crate::pg::call::{Call, Regclass, Text, Timestamp, export};
use crate::pg::transaction::check_writable;
use crate::pg::wait::{self, WaitEvent};
use crate::pg::{catalog, clock, report};
use crate::shared::segment;
use crate::{extension, provenance, settings, shard, tally};

export! { snowflake_advance, snowflake_advance_as, snowflake_rewind, set_shard }

/// How far ahead of the clock a ceiling can be in ordinary use.
const CEILING_LEAD_MS: i64 = ORDINARY_LEAD_MS + BLOCK_MS;

/// Returns the default generator, or the one with a sequence if the caller owns that. A preset's is
/// also allowed to whoever may call `overload`, the form of this function that takes no sequence.
fn owned(call: &Call, seq: Option<Regclass>, overload: &str) -> Result<Registration> {
    check_writable(call)?;
    let Some(Regclass(sequence)) = seq else {
        return Registration::of_layout(Layout::DEFAULT);
    };
    if let Err(refusal) = catalog::check_owner(sequence) {
        let is_preset = named::find(sequence)?.is_some_and(|it| it.kind == Kind::OfLayout);
        if !is_preset || !extension::may_call(catalog::user(), overload)? {
            return Err(refusal);
        }
    }
    named::get(sequence)
}

/// Makes every later ID of a generator higher than `past`. Unless it is a named one, that holds for
/// all the database's generators in its layout.
pub(super) fn advance(generator: &Registration, past: i64) -> Result<()> {
    let past_ms = generator.layout.time_ms_of(past)?;
    let key = generator.ceiling_key()?;
    if key.layout == Layout::UNIX_TIME && generator.kind != Kind::Named {
        extension::check_is_updated()?;
        // This fails for a time that the ceiling cannot hold.
        Layout::UNIX_TIME.make(past_ms.max(0), 0, 0)?;
        return CeilingHandle::open(key)?.advance(key.layout.last_id_at(past_ms));
    }
    let handle = CeilingHandle::open(key)?;
    if generator.kind == Kind::Named && !handle.pin()?.guard.has_a_block() {
        // After a crash, its sequence can be behind its last ID. This makes it fit to dump alone.
        let shared = generator.shared_key()?;
        let floor_ms = match segment().generators.find(&shared) {
            Some(slot) if slot.guard.has_a_block() => slot.guard.floor_ms() - 1,
            _ => ceiling::time_ms(&shared)?,
        };
        return handle.advance(past.max(generator.layout.last_id_at(floor_ms)));
    }
    handle.advance(past)
}

fn advance_and_warn(generator: &Registration, past: i64) -> Result<()> {
    advance(generator, past)?;
    let rule = settings::clock_rule();
    let lead_ms = generator.layout.time_ms_of(past)? - clock::now_ms();
    if lead_ms - rule.max_wait_ms > rule.max_lead_ms {
        let message = format!("snowflake {past} is {} ahead of the clock", span(lead_ms));
        let hint = "Calls will fail until the clock has caught up, unless idgen.max_clock_lead allows that much.";
        report::warn(Code::WARNING.error(message).hint(hint));
    }
    Ok(())
}

fn snowflake_advance(call: &Call, past: i64, seq: Option<Regclass>) -> Result<()> {
    advance_and_warn(&owned(call, seq, "snowflake_advance(bigint)")?, past)
}

fn snowflake_advance_as(call: &Call, layout: Text, past: i64) -> Result<()> {
    check_writable(call)?;
    let layout = parse_layout(&layout.to_str()?)?;
    advance_and_warn(&Registration::of_layout(layout)?, past)
}

fn snowflake_rewind(call: &Call, seq: Option<Regclass>) -> Result<Timestamp> {
    const ALL: &str = "snowflake_rewind()";
    let generator = owned(call, seq, ALL)?;
    extension::check_is_updated()?;
    tally::report();
    let mut old_ms = rewind(generator.ceiling_key()?)?;
    if seq.is_none() {
        for other in Registration::for_each_ceiling()? {
            old_ms = old_ms.max(rewind(other.shared_key()?)?);
        }
    } else if generator.kind == Kind::Named {
        // What it has issued has also moved the cursor and the ceiling that it shares with others.
        let shared = generator.shared_key()?;
        if extension::may_call(catalog::user(), ALL)? {
            rewind(shared)?;
        } else if ceiling::time_ms(&shared)? > clock::now_ms() + CEILING_LEAD_MS {
            return Err(Code::PERMISSION
                .error("the other generators in this layout are ahead of the clock too")
                .hint("A superuser must call snowflake_rewind() first."));
        }
    }
    let (old, lead) = (iso(old_ms), span(CEILING_LEAD_MS));
    let message = format!("the ceiling was at {old}, and is now at most {lead} ahead of the clock");
    let detail = "IDs that were issued while the clock was ahead can be issued again when it reaches their times.";
    let hint = "This is safe only if the clock is right now, and every ID dated after now is out of use, \
                here and elsewhere, before its time comes.";
    report::warn(Code::WARNING.error(message).detail(detail).hint(hint));
    Ok(Timestamp::from_unix_ms(old_ms))
}

/// If the database had another number, this returns once the clock has passed every ID that it has
/// issued. Another database can then take that number.
fn set_shard(call: &Call, shard_id: Option<i64>) -> Result<()> {
    extension::check_is_updated()?;
    // A copy under leases counts too, since it may be about to turn them off.
    let is_copy = provenance::check_is_no_copy().is_err();
    let gets_its_first_number = settings::shard_id().is_none() && shard_id.is_some();
    let frees_a_number = shard::set_shard::set(call, shard_id)?;
    if is_copy && (frees_a_number || gets_its_first_number) {
        // It takes another number than the original's, so the original goes on issuing.
        let named = named::all()?.into_iter();
        let with_own_shards = named.filter(|it| it.shard.is_some() && !it.layout.has_node());
        provenance::note_copied_generators(with_own_shards.map(|it| it.sequence))?;
    }
    if !frees_a_number {
        return Ok(());
    }
    let now_ms = clock::now_ms();
    let mut wait_ms: i64 = 0;
    for generator in Registration::for_each_ceiling()? {
        let ceiling_ms = ceiling::time_ms(&generator.shared_key()?)?;
        if ceiling_ms <= now_ms + CEILING_LEAD_MS {
            wait_ms = wait_ms.max(ceiling_ms + 1 - now_ms);
        } else {
            let message = format!("the old shard number is not free until {}", iso(ceiling_ms));
            let detail = "This database may have issued IDs that are dated up to that time.";
            report::warn(Code::WARNING.error(message).detail(detail));
        }
    }
    let until_ms = clock::monotonic_ms() + wait_ms;
    while let left_ms @ 1.. = until_ms - clock::monotonic_ms() {
        wait::sleep(WaitEvent::Named(c"IdgenClock"), left_ms);
    }
    Ok(())
}
