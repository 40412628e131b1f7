//! The generators that this backend has used, and the entry points that issue from each.

use std::rc::Rc;

use idgen_core::error::Result;
use idgen_core::snowflake::Layout;
use pgrx::pg_sys::Oid;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::generator::{self, Bits, GeneratorHandle};
use super::named;
use super::registration::{Kind, Registration};
use crate::extension;
use crate::pg::local::{Local, Once};
use crate::pg::sequence::OpenSequence;
use crate::pg::{catalog, events, transaction};
use crate::tally;

/// The handles of `snowflake_next()`, of the named generators, and of `snowflake_next_as`.
static DEFAULT_GENERATOR: Local<Option<Rc<GeneratorHandle>>> = Local::new(None);
static NAMED: Local<FxHashMap<Oid, Rc<GeneratorHandle>>> =
    Local::new(FxHashMap::with_hasher(FxBuildHasher));
static BY_LAYOUT: Local<FxHashMap<Layout, Rc<GeneratorHandle>>> =
    Local::new(FxHashMap::with_hasher(FxBuildHasher));
/// The `routed` entry of `BY_LAYOUT`, cached to save a hash lookup. It may be stale.
static ROUTED: Local<Option<Rc<GeneratorHandle>>> = Local::new(None);

/// The sequences of the database's ceilings that the handles use.
static SHARED_SEQUENCES: Local<Vec<Oid>> = Local::new(Vec::new());

/// The most entries that `BY_LAYOUT` has. A caller can pass any number of layouts.
const MAX_LAYOUTS: usize = 1024;

/// Forgets the named generator with this sequence. If the sequence is `None`, or has a ceiling that
/// generators share, this forgets every generator.
fn forget(sequence: Option<Oid>) {
    if let Some(sequence) = sequence
        && !SHARED_SEQUENCES.with(|shared| shared.contains(&sequence))
    {
        if let Some(generator) = NAMED.with(|named| named.remove(&sequence)) {
            generator.mark_stale();
        }
        return;
    }
    let named = NAMED.with(std::mem::take).into_values();
    named
        .chain(DEFAULT_GENERATOR.replace(None))
        .for_each(|it| it.mark_stale());
    forget_layouts();
}

fn forget_layouts() {
    BY_LAYOUT
        .with(std::mem::take)
        .into_values()
        .for_each(|it| it.mark_stale());
}

fn forget_privileges() {
    NAMED.with(|named| {
        for generator in named.values() {
            generator.allowed_role.set(Oid::INVALID);
        }
    });
}

/// Returns the default generator's next ID, for `shard` or else for the database's number.
#[inline(always)]
pub fn next_default(shard: Option<i64>) -> Result<i64> {
    #[cold]
    fn slow_path(shard: Option<i64>) -> Result<i64> {
        let generator = match DEFAULT_GENERATOR.get() {
            Some(generator) => generator,
            None => attach(Registration::of_layout(Layout::DEFAULT)?, |handle| {
                DEFAULT_GENERATOR.replace(Some(handle));
            })?,
        };
        generator.next(shard)
    }
    let id = DEFAULT_GENERATOR.with(
        #[inline(always)]
        |handle| handle.as_ref()?.try_next::<false>(&Bits::DEFAULT, shard),
    );
    match id {
        Some(id) => Ok(id),
        None => slow_path(shard),
    }
}

/// Returns the next ID for `shard` in the layout `routed`.
#[inline(always)]
pub fn next_routed(shard: i64) -> Result<i64> {
    #[cold]
    fn slow_path(shard: i64) -> Result<i64> {
        let generator = of_layout(&Layout::ROUTED)?;
        ROUTED.replace(Some(generator.clone()));
        generator.next(Some(shard))
    }
    let id = ROUTED.with(
        #[inline(always)]
        |routed| match routed {
            Some(generator) if !generator.is_stale() => {
                generator.try_next::<false>(&Bits::ROUTED, Some(shard))
            }
            _ => None,
        },
    );
    match id {
        Some(id) => Ok(id),
        None => slow_path(shard),
    }
}

/// Returns a named generator's next ID. With no `shard`, it uses the shard that the generator is
/// registered with, or else the database's number.
#[inline(always)]
pub fn next_named(sequence: Oid, shard: Option<i64>) -> Result<i64> {
    #[cold]
    fn slow_path(sequence: Oid, shard: Option<i64>) -> Result<i64> {
        catalog::check_usage(sequence)?;
        let generator = match NAMED.with(|named| named.get(&sequence).cloned()) {
            Some(generator) => generator,
            None => attach_by_sequence(sequence)?,
        };
        named::check_is_not_copied(&generator.registration)?;
        // Check again, since a REVOKE may have committed while we waited for the sequence.
        catalog::check_usage(sequence)?;
        if generator.registration.kind == Kind::Named {
            generator.allowed_role.set(catalog::user());
        }
        generator.next(shard)
    }
    let user = catalog::user();
    let id = NAMED.with(
        #[inline(always)]
        |named| match named.get(&sequence) {
            Some(generator) if generator.allowed_role.get() == user => {
                generator.try_next_in_its_layout::<true>(shard)
            }
            _ => None,
        },
    );
    match id {
        Some(id) => Ok(id),
        None => slow_path(sequence, shard),
    }
}

/// Returns the database's generator for a layout.
pub fn of_layout(layout: &Layout) -> Result<Rc<GeneratorHandle>> {
    match BY_LAYOUT.with(|generators| generators.get(layout).cloned()) {
        Some(generator) if !generator.is_stale() => Ok(generator),
        _ => attach(Registration::of_layout(*layout)?, |handle| {
            if BY_LAYOUT.with(|generators| generators.len()) >= MAX_LAYOUTS {
                forget_layouts();
            }
            BY_LAYOUT.with(|generators| generators.insert(*layout, handle));
        }),
    }
}

fn attach_by_sequence(sequence: Oid) -> Result<Rc<GeneratorHandle>> {
    // Open it before reading its registration, so that nobody changes that meanwhile.
    let _open = OpenSequence::new(sequence)?;
    attach(named::get(sequence)?, |handle| {
        _ = NAMED.with(|named| named.insert(sequence, handle))
    })
}

/// Makes a handle, and passes it to `remember` while its sequences are open. No invalidation of
/// them can then be missed.
#[cold]
fn attach(
    registration: Registration,
    remember: impl FnOnce(Rc<GeneratorHandle>),
) -> Result<Rc<GeneratorHandle>> {
    static SUBSCRIBED: Once = Once::new();
    SUBSCRIBED.run(|| {
        events::on_relation_change(forget);
        events::on_role_change(forget_privileges);
        events::on_transaction_end(generator::release_pins);
        tally::subscribe();
    });
    transaction::check_not_parallel(c"a snowflake or range function");
    if registration.kind != Kind::Default {
        extension::check_is_updated()?;
    }
    let shared = OpenSequence::new(registration.shared_key()?.sequence)?;
    let sequence = OpenSequence::new(registration.sequence)?;
    SHARED_SEQUENCES.with(|known| {
        if !known.contains(&shared.oid()) {
            known.push(shared.oid());
        }
    });
    let handle = Rc::new(GeneratorHandle::new(registration, &sequence, &shared)?);
    remember(handle.clone());
    Ok(handle)
}
