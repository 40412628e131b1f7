//! The SQL functions for counters and ranges. Creating, altering and dropping a counter is DDL, and
//! is done in PL/pgSQL with the help of the internal functions here.

use std::rc::Rc;

use idgen_core::error::Result;
use idgen_core::lock::Lock;
use idgen_core::range::Size;

use super::counter_handle::CounterHandle;
use crate::coordinator::server::check_is_coordinator;
use crate::coordinator::server::counters::{self, LockedCounter, OpenCounter};
use crate::extension::EXTENSION;
use crate::pg::call::{Call, NewText, Regclass, Text, export};
use crate::pg::catalog;
use crate::pg::transaction::{self, check_writable};
use crate::settings;
use crate::shared::{CounterSlot, RangeSource, segment};

export!(range_next, range_claim, range_advance, next_in_hand);
export!(counter_namespace, counter_used, counter_hold, counter_bind);

#[inline(always)]
fn range_next(call: &Call, name: Text) -> Result<i64> {
    settings::check_may_issue(call)?;
    call.with_cached(
        [name.0],
        move || find(name),
        #[inline(always)]
        move |counter: &mut Rc<CounterHandle>| {
            if !counter.is_current() {
                *counter = find(name)?;
            }
            counter.next()
        },
    )
}

#[cold]
fn find(name: Text) -> Result<Rc<CounterHandle>> {
    CounterHandle::get(&name.to_str()?)
}

fn lock_counter(call: &Call, name: Text) -> Result<LockedCounter> {
    check_writable(call)?;
    let name = name.to_str()?;
    let namespace = check_is_coordinator(&call.name())?;
    OpenCounter::new(&namespace, &name)?.lock()
}

fn range_claim(call: &Call, name: Text, size: i64) -> Result<(i64, i64)> {
    crate::provenance::check_may_use_own_counters()?;
    let mut counter = lock_counter(call, name)?;
    let range = counter.claim(Size::Exactly(size))?.range;
    counter.record(range, None)?;
    Ok((range.first, range.last))
}

fn range_advance(call: &Call, name: Text, past: i64) -> Result<()> {
    let mut counter = lock_counter(call, name)?;
    counter.advance(past)?;
    counter.stock.discard_through(past);
    Ok(())
}

/// Makes the checks that every administrative function starts with, and returns the namespace.
/// `caller` is the function to name in an error.
fn counter_namespace<'a>(call: &'a Call, caller: Text, name: Text) -> Result<NewText<'a>> {
    let caller = caller.to_str()?;
    if transaction::is_read_only() {
        return Err(transaction::read_only_error(&caller));
    }
    let namespace = check_is_coordinator(&caller)?;
    counters::check_name(&name.to_str()?)?;
    NewText::new(call, &namespace)
}

fn counter_used(_: &Call, seq: Regclass) -> Result<Option<i64>> {
    counters::used(seq.0)
}

fn next_in_hand(_: &Call, seq: Regclass, value: i64) -> Result<Option<i64>> {
    let (database, source) = (catalog::database(), RangeSource::Sequence(seq.0));
    let mut stocks = segment()
        .counters
        .each(|it| (it.database, it.source) == (database, source));
    let in_hand = |it: &CounterSlot| {
        it.chain
            .with(|chain| chain.next_if_in_hand(&it.cursor, value))
    };
    Ok(stocks.next().and_then(|(_, stock)| in_hand(&stock)))
}

fn counter_hold(call: &Call, seq: Regclass) -> Result<()> {
    catalog::check_superuser(&call.name())?;
    catalog::lock_and_invalidate(seq.0);
    Ok(())
}

fn counter_bind(call: &Call, seq: Regclass) -> Result<()> {
    catalog::check_superuser(&call.name())?;
    if let Some(extension) = catalog::extension(EXTENSION) {
        catalog::drop_with_extension(seq.0, extension);
    }
    Ok(())
}
