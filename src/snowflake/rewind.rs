//! Moving generators back to the clock, after it has leapt forward and been put right.

use std::sync::atomic::Ordering::Relaxed;

use idgen_core::error::Result;
use idgen_core::snowflake::{Ceiling, CursorMap, Layout, ORDINARY_LEAD_MS, cursor};

use super::ceiling::CeilingHandle;
use crate::pg::clock;
use crate::shared::{GeneratorKey, SlotContents, segment};

/// Rewinds a ceiling, and returns its old time. For a ceiling of the database's, this also rewinds
/// the server's cursors for its layouts. A named generator's owner has no right to do that.
pub fn rewind(key: GeneratorKey) -> Result<i64> {
    let (handle, now_ms) = (CeilingHandle::open(key)?, clock::now_ms());
    let slot = handle.pin()?;
    let cursors = || match key.holds {
        SlotContents::Guard => rewind_cursors(&key, now_ms),
        _ => now_ms,
    };
    let old_ms = handle
        .with(&slot.guard)
        .rewind(handle.lock(&slot.guard)?, now_ms, cursors)?;
    let is_under_it =
        |it: &GeneratorKey| (it.database, it.sequence) == (key.database, key.sequence);
    let lowered = |ms: i64| (ms > now_ms + ORDINARY_LEAD_MS).then_some(now_ms);
    for (_, totals) in segment().generators.each(is_under_it) {
        _ = totals.latest_ms.fetch_update(Relaxed, Relaxed, lowered);
    }
    Ok(old_ms)
}

/// Returns the latest time that the cursors stand at afterwards.
fn rewind_cursors(key: &GeneratorKey, now_ms: i64) -> i64 {
    let segment = segment();
    let protect_others = || {
        pgrx::check_for_interrupts!();
        for (other, slot) in segment.generators.each(|it| it != key) {
            let (guard, layout) = (&slot.guard, &other.layout);
            Ceiling { guard, layout }.protect_from_rewind(now_ms);
        }
    };
    let latest_ms = now_ms + ORDINARY_LEAD_MS;
    let mut position_ms = now_ms;
    let mut rewind = |format, cursors: &[_]| {
        cursor::rewind(format, cursors, (now_ms, latest_ms), protect_others);
        position_ms = position_ms.max(cursor::position_ms(format, cursors).unwrap_or(0));
    };
    if key.layout == Layout::UNIX_TIME {
        protect_others();
        segment.evicted_blocks.rewind(latest_ms, now_ms);
        for (block_key, block) in segment.cursor_blocks.each(|_| true) {
            rewind(block_key.format, &*block);
        }
    }
    let twin = (key.layout == Layout::DEFAULT).then_some(Layout::ROUTED);
    for map in twin.iter().chain([&key.layout]).map(CursorMap::of) {
        rewind(map.format, &segment.preset_cursors[map.preset_places()]);
    }
    position_ms
}
