//! Turning `timestamp_of(id) >= time` into `id >= bound`, which can use the key's index and prune
//! partitions. The two are equal for every ID of the layout, since IDs sort by their time.

use std::ffi::CStr;

use idgen_core::error::Result;
use idgen_core::snowflake::Layout;
use pgrx::pg_sys::TIMESTAMPTZOID;

use super::reading::{parse_layout, with_layout};
use crate::extension;
use crate::pg::call::{Call, Internal, Text, Timestamp, export};
use crate::pg::planner::{self, Comparison, Expression, Operator};

export!(timestamp_support, first_id, last_id);

/// The longest layout that is parsed during planning. A comparison with a longer one is left alone.
const MAX_BYTES: usize = 1024;

fn timestamp_support(call: &Call, _request: Internal) -> Result<Internal> {
    planner::register_rewrite(call, rewrite);
    // NULL tells the planner that the call itself is not simplified.
    Ok(Internal::null())
}

/// Which end of a range of IDs a time gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    First,
    Last,
}

impl End {
    fn is_set_by(self, operator: Operator) -> bool {
        match operator {
            Operator::Equal => true,
            Operator::AtLeast | Operator::Greater => self == Self::First,
            Operator::AtMost | Operator::Less => self == Self::Last,
        }
    }

    /// Returns the ID at this end of the range, or `None` if the range is empty. That becomes a
    /// NULL bound, which lets no row through.
    fn id(self, layout: &Layout, time: Timestamp, is_inclusive: bool) -> Option<i64> {
        let step_us: i64 = if is_inclusive { 0 } else { 1 };
        match self {
            Self::First => layout.first_id_from(time.unix_us().saturating_add(step_us)),
            Self::Last => layout.last_id_until(time.unix_us().saturating_sub(step_us)),
        }
    }
}

fn first_id(call: &Call, ts: Timestamp, inclusive: bool, layout: Text) -> Result<Option<i64>> {
    with_layout(
        call,
        Some(layout),
        |it| Ok(End::First.id(it, ts, inclusive)),
    )
}

fn last_id(call: &Call, ts: Timestamp, inclusive: bool, layout: Text) -> Result<Option<i64>> {
    with_layout(call, Some(layout), |it| Ok(End::Last.id(it, ts, inclusive)))
}

fn rewrite<'a>(comparison: &Comparison<'a>, all: &[Comparison<'a>]) -> Option<Vec<Expression<'a>>> {
    let planner = comparison.planner;
    // An index on the call serves the query as it is. And a role that may not call the function
    // must still get its permission error.
    if comparison.has_index_on_call() || !planner.may_call(comparison.function) {
        return None;
    }
    // A comparison with a parameter can be pushed down to a foreign server, but its bound cannot. A
    // condition left to test here would stop the pushdown of a whole aggregate, join or DELETE.
    if comparison.time.constant_time().is_none()
        && comparison.whole.is_immutable()
        && comparison.reads_foreign_table()
    {
        return None;
    }
    let (layout, lowest_id) = match comparison.second_argument {
        Some(text) => (parse_layout(&text.constant_text(MAX_BYTES)?).ok()?, 0),
        // Before the update, the function still reads a time in every value.
        None if extension::other_version().is_some() => return None,
        None => (Layout::DEFAULT, Layout::LOWEST_UNNAMED_ID),
    };
    let mut conditions: Vec<Expression> = Vec::new();
    for end in [End::First, End::Last] {
        if end.is_set_by(comparison.operator) {
            conditions.push(bound(comparison, &layout, end)?);
        }
    }

    if lowest_id > 0 && End::First.is_set_by(comparison.operator) {
        let lowest = planner.constant(Some(lowest_id));
        let is_above_it = |time| End::First.id(&layout, time, true) >= Some(lowest_id);
        if !comparison.time.constant_time().is_some_and(is_above_it) {
            conditions.push(planner.compare(comparison.column, Operator::AtLeast, lowest)?);
        }
    }

    // Keep the comparison only if needed: it costs time for each row, and spoils the row estimate.
    if comparison.may_be_needed_as_written() {
        conditions.push(comparison.whole);
        return Some(conditions);
    }
    // A range that is open at one end may include numbers that are not IDs of the layout. For those
    // the original comparison stays, so that it raises its error, or gives NULL. A bare call would not do:
    // PostgreSQL tests cheaper conditions first, and would run it before an `id <> -1`.
    let same_call = all.iter().filter(|other| other.call == comparison.call);
    let is_closed = |end: End| same_call.clone().any(|it| end.is_set_by(it.operator));
    let (operator, edge) = if !is_closed(End::First) {
        (Operator::AtLeast, lowest_id)
    } else if !is_closed(End::Last) && layout.max_id() < i64::MAX {
        (Operator::AtMost, layout.max_id())
    } else {
        return Some(conditions);
    };
    let is_an_id = planner.compare(comparison.column, operator, planner.constant(Some(edge)))?;
    conditions.push(planner.either(is_an_id, comparison.whole));
    Some(conditions)
}

/// Builds the condition on the ID for one end of its range.
fn bound<'a>(comparison: &Comparison<'a>, layout: &Layout, end: End) -> Option<Expression<'a>> {
    let planner = comparison.planner;
    let is_inclusive = !matches!(comparison.operator, Operator::Less | Operator::Greater);
    let (operator, function): (Operator, &CStr) = match end {
        End::First => (Operator::AtLeast, c"_idgen_first_id"),
        End::Last => (Operator::AtMost, c"_idgen_last_id"),
    };
    let id = match comparison.time.constant_time() {
        Some(time) => planner.constant(end.id(layout, time, is_inclusive)),
        None => {
            let mut time = comparison.time;
            if time.sql_type() != TIMESTAMPTZOID {
                time = planner.call(comparison.support, c"_idgen_as_timestamptz", &[time])?;
            }
            let is_inclusive = planner.constant(Some(is_inclusive));
            let layout = planner.constant(Some(layout.name()));
            planner.call(comparison.support, function, &[time, is_inclusive, layout])?
        }
    };
    planner.compare(comparison.column, operator, id)
}
