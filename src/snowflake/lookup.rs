//! The generators that this backend has used, and the entry points that issue from each.

use std::collections::BTreeSet;
use std::rc::Rc;

use idgen_core::error::Result;
use idgen_core::snowflake::Layout;
use pgrx::pg_sys::Oid;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::generator::{self, Bits, GeneratorHandle};
use super::named;
use super::registration::{Kind, Registration};
use crate::extension;
use crate::pg::local::Local;
use crate::pg::sequence::OpenSequence;
use crate::pg::{catalog, events, transaction};
use crate::tally;

/// The handles of the named generators, and of the database's generator for each layout.
static NAMED: Local<FxHashMap<Oid, Rc<GeneratorHandle>>> =
    Local::new(FxHashMap::with_hasher(FxBuildHasher));
static BY_LAYOUT: Local<FxHashMap<Layout, Rc<GeneratorHandle>>> =
    Local::new(FxHashMap::with_hasher(FxBuildHasher));
/// The `idgen` and `routed` entries of `BY_LAYOUT`, and the entry of `NAMED` that was last used.
/// Each is cached to save a hash lookup.
static DEFAULT_GENERATOR: Cached = Local::new(None);
static ROUTED: Cached = Local::new(None);
static LAST_NAMED: Cached = Local::new(None);
type Cached = Local<Option<Rc<GeneratorHandle>>>;

/// The sequences of the database's ceilings that the handles use.
static SHARED_SEQUENCES: Local<BTreeSet<u32>> = Local::new(BTreeSet::new());

/// The most entries that `BY_LAYOUT` has. A caller can pass any number of layouts.
const MAX_LAYOUTS: usize = 1024;

/// Forgets the named generator with this sequence. If the sequence is `None`, or has a ceiling that
/// generators share, this forgets every generator.
fn forget(sequence: Option<Oid>) {
    // It may be a handle that is removed below.
    LAST_NAMED.replace(None);
    if let Some(sequence) = sequence
        && !SHARED_SEQUENCES.with(|shared| shared.contains(&sequence.to_u32()))
    {
        if let Some(generator) = NAMED.with(|named| named.remove(&sequence)) {
            generator.mark_stale();
        }
        return;
    }
    for generator in NAMED.with(std::mem::take).values() {
        generator.mark_stale();
    }
    forget_layouts();
}

fn forget_layouts() {
    DEFAULT_GENERATOR.replace(None);
    ROUTED.replace(None);
    for generator in BY_LAYOUT.with(std::mem::take).values() {
        generator.mark_stale();
    }
}

fn forget_privileges() {
    NAMED.with(|named| {
        named
            .values()
            .for_each(|it| it.allowed_role.set(Oid::INVALID))
    });
}

/// Returns the default generator's next ID, for `shard` or else for the database's number.
#[inline(always)]
pub fn next_default(shard: Option<i64>) -> Result<i64> {
    next_cached(&DEFAULT_GENERATOR, &Bits::DEFAULT, shard)
}

/// Returns the next ID for `shard` in the layout `routed`.
#[inline(always)]
pub fn next_routed(shard: i64) -> Result<i64> {
    next_cached(&ROUTED, &Bits::ROUTED, Some(shard))
}

#[inline(always)]
fn next_cached(cached: &Cached, bits: &Bits, shard: Option<i64>) -> Result<i64> {
    #[cold]
    fn slow_path(cached: &Cached, layout: &Layout, shard: Option<i64>) -> Result<i64> {
        let generator = of_layout(layout)?;
        cached.replace(Some(generator.clone()).filter(|generator| !generator.is_stale()));
        generator.next(shard)
    }
    let id = cached.with(
        #[inline(always)]
        |handle| handle.as_ref()?.try_next::<false>(bits, shard),
    );
    id.map_or_else(|| slow_path(cached, &bits.layout, shard), Ok)
}

/// Returns a named generator's next ID. With no `shard`, it uses the shard that the generator is
/// registered with, or else the database's number.
#[inline(always)]
pub fn next_named(sequence: Oid, shard: Option<i64>) -> Result<i64> {
    #[cold]
    fn slow_path(sequence: Oid, shard: Option<i64>) -> Result<i64> {
        catalog::check_usage(sequence)?;
        let known = NAMED.with(|named| named.get(&sequence).cloned());
        let generator = known.map_or_else(|| attach_by_sequence(sequence), Ok)?;
        named::check_is_not_copied(&generator.registration)?;
        // Check again, since a REVOKE may have committed while we waited for the sequence.
        catalog::check_usage(sequence)?;
        if generator.registration.kind == Kind::Named {
            generator.allowed_role.set(catalog::user());
        }
        generator.next(shard)
    }
    let user = catalog::user();
    let id = LAST_NAMED.with(
        #[inline(always)]
        |last| {
            if last.as_ref().map(|it| it.registration.sequence) != Some(sequence) {
                *last = NAMED.with(|named| named.get(&sequence).cloned());
            }
            let generator = last.as_ref().filter(|it| it.allowed_role.get() == user)?;
            generator.try_next_in_its_layout::<true>(shard)
        },
    );
    id.map_or_else(|| slow_path(sequence, shard), Ok)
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
    events::RELATION_CHANGE.subscribe(forget);
    events::ROLE_CHANGE.subscribe(forget_privileges);
    events::TRANSACTION_END.subscribe(generator::release_pins);
    tally::subscribe();
    transaction::check_not_parallel(c"a snowflake or range function");
    if registration.kind != Kind::Default {
        extension::check_is_updated()?;
    }
    let shared = OpenSequence::new(registration.shared_key()?.sequence)?;
    let sequence = OpenSequence::new(registration.sequence)?;
    SHARED_SEQUENCES.with(|known| known.insert(shared.oid().to_u32()));
    let handle = Rc::new(GeneratorHandle::new(registration, &sequence, &shared)?);
    remember(handle.clone());
    Ok(handle)
}
