//! The SQL functions that issue snowflakes, and the one that registers a named generator.

use std::rc::Rc;

use idgen_core::error::{Code, Result};
use idgen_core::snowflake::{Layout, Mark};

use super::generator::GeneratorHandle;
use super::reading::parse_layout;
use super::{lookup, named};
use crate::pg::call::{Call, Regclass, Text, export};
use crate::pg::transaction::check_writable;
use crate::settings;

export!(snowflake_next, snowflake_next_as, snowflake_next_for);
export!(snowflake_nextval, snowflake_register);

#[inline(always)]
fn snowflake_next(call: &Call, shard_id: Option<i64>) -> Result<i64> {
    settings::check_may_issue(call)?;
    lookup::next_default(shard_id)
}

#[inline(always)]
fn snowflake_next_as(call: &Call, layout: Text, shard_id: Option<i64>) -> Result<i64> {
    settings::check_may_issue(call)?;
    next_in_layout(call, layout, shard_id, |_| Ok(()))
}

#[inline(always)]
fn snowflake_next_for(call: &Call, shard_id: i64, layout: Option<Text>) -> Result<i64> {
    settings::check_may_issue(call)?;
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
            let id = generator.try_next_in_its_layout::<false>(shard_id);
            id.map_or_else(|| generator.next(shard_id), Ok)
        },
    )
}

#[inline(always)]
fn snowflake_nextval(call: &Call, seq: Regclass, shard_id: Option<i64>) -> Result<i64> {
    settings::check_may_issue(call)?;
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
    let shard = shard_id.map(|shard| layout.check_shard(shard));
    let shard = shard.transpose()?.map(|shard| shard as i32);
    named::register(sequence, Mark { layout, shard })
}
