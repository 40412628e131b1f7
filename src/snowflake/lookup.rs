//! The generators that this backend has used, and the entry points that issue from each.

use std::rc::Rc;

use idgen_core::error::Result;
use idgen_core::snowflake::Layout;
use pgrx::pg_sys::Oid;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::generator::{self, GeneratorHandle};
use super::registration::Registration;
use super::{named, pool};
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

/// The most entries that `BY_LAYOUT` keeps between transactions. It needs a limit because a caller
/// can pass any number of layouts.
const MAX_LAYOUTS: usize = 256;

/// Forgets the generator with this sequence, or every generator if it is `None`.
fn forget(sequence: Option<Oid>) {
    let mut forgotten: Vec<Rc<GeneratorHandle>> = Vec::new();
    forgotten.extend(DEFAULT_GENERATOR.with(|handle| {
        handle.take_if(|handle| sequence.is_none() || sequence == Some(handle.sequence()))
    }));
    NAMED.with(|named| match sequence {
        Some(sequence) => forgotten.extend(named.remove(&sequence)),
        None => forgotten.extend(std::mem::take(named).into_values()),
    });
    BY_LAYOUT.with(|generators| {
        let changed = generators.extract_if(|_, generator| {
            sequence.is_none() || sequence == Some(generator.sequence())
        });
        forgotten.extend(changed.map(|(_, generator)| generator));
    });
    for generator in forgotten {
        generator.mark_stale();
    }
}

fn trim_layouts() {
    if BY_LAYOUT.with(|generators| generators.len()) > MAX_LAYOUTS {
        for generator in BY_LAYOUT.with(std::mem::take).into_values() {
            generator.mark_stale();
        }
    }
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
            None => attach(None)?,
        };
        generator.next(shard)
    }
    let id = DEFAULT_GENERATOR.with(
        #[inline(always)]
        |handle| handle.as_ref()?.try_next(&Layout::DEFAULT, None, shard),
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
                generator.try_next(&Layout::ROUTED, None, Some(shard))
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
            None => attach(Some(sequence))?,
        };
        // Check again, since a REVOKE may have committed while we waited for the sequence.
        catalog::check_usage(sequence)?;
        generator.allowed_role.set(catalog::user());
        generator.next(shard)
    }
    let user = catalog::user();
    let id = NAMED.with(
        #[inline(always)]
        |named| match named.get(&sequence) {
            Some(generator) if generator.allowed_role.get() == user => {
                generator.try_next_in_its_layout(shard)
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
        _ => attach_layout(layout),
    }
}

fn prepare_to_attach() {
    static SUBSCRIBED: Once = Once::new();
    SUBSCRIBED.run(|| {
        events::on_relation_change(forget);
        events::on_role_change(forget_privileges);
        events::on_transaction_end(trim_layouts);
        events::on_transaction_end(generator::release_pins);
        tally::subscribe();
    });
    transaction::check_not_parallel(c"a snowflake or range function");
}

#[cold]
fn attach_layout(layout: &Layout) -> Result<Rc<GeneratorHandle>> {
    prepare_to_attach();
    let registration = pool::find_or_add(layout)?;
    // Keep the sequence open until the handle is cached, so that no invalidation is missed.
    let open = OpenSequence::new(registration.sequence)?;
    let generator = Rc::new(GeneratorHandle::new(registration, &open)?);
    BY_LAYOUT.with(|generators| generators.insert(*layout, generator.clone()));
    Ok(generator)
}

/// Makes and caches a new handle for a sequence's generator. `None` means the default generator.
#[cold]
pub fn attach(sequence: Option<Oid>) -> Result<Rc<GeneratorHandle>> {
    prepare_to_attach();
    // Keep the sequence open until the handle is cached, so that no invalidation is missed.
    let open = match sequence {
        Some(sequence) => OpenSequence::new(sequence)?,
        None => OpenSequence::new(extension::default_sequence()?)?,
    };
    let registration = match sequence {
        Some(sequence) => named::find(sequence)?.ok_or_else(|| named::unregistered(sequence))?,
        None => Registration::own()?,
    };
    let generator = Rc::new(GeneratorHandle::new(registration, &open)?);
    let replaced = match sequence {
        Some(sequence) => NAMED.with(|named| named.insert(sequence, generator.clone())),
        None => DEFAULT_GENERATOR.replace(Some(generator.clone())),
    };
    if let Some(replaced) = replaced {
        replaced.mark_stale();
    }
    Ok(generator)
}
