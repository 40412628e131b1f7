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

/// The generator behind `snowflake_next()`, the named ones, and those of `snowflake_next_as`.
static OWN: Local<Option<Rc<GeneratorHandle>>> = Local::new(None);
static NAMED: Local<FxHashMap<Oid, Rc<GeneratorHandle>>> =
    Local::new(FxHashMap::with_hasher(FxBuildHasher));
static BY_LAYOUT: Local<FxHashMap<Layout, Rc<GeneratorHandle>>> =
    Local::new(FxHashMap::with_hasher(FxBuildHasher));
/// The one of those that `snowflake_next_for` uses, at hand. It may be stale.
static ROUTED: Local<Option<Rc<GeneratorHandle>>> = Local::new(None);

/// Bounds what is kept between transactions, since a caller can pass any number of layouts.
const MAX_LAYOUTS: usize = 256;

/// Forgets the generator with this sequence, or every generator.
fn forget(sequence: Option<Oid>) {
    let mut forgotten: Vec<Rc<GeneratorHandle>> = Vec::new();
    forgotten.extend(
        OWN.with(|own| own.take_if(|own| sequence.is_none() || sequence == Some(own.sequence()))),
    );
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
            generator.allowed.set(Oid::INVALID);
        }
    });
}

/// The next ID of the extension's own generator, for `shard` or else the database's.
#[inline(always)]
pub fn next_own(shard: Option<i64>) -> Result<i64> {
    #[cold]
    fn slowly(shard: Option<i64>) -> Result<i64> {
        let generator = match OWN.get() {
            Some(generator) => generator,
            None => attach(None)?,
        };
        generator.next(shard)
    }
    let id = OWN.with(
        #[inline(always)]
        |own| own.as_ref()?.try_next(&Layout::DEFAULT, None, shard),
    );
    match id {
        Some(id) => Ok(id),
        None => slowly(shard),
    }
}

/// The same in the layout `routed`.
#[inline(always)]
pub fn next_routed(shard: i64) -> Result<i64> {
    #[cold]
    fn slowly(shard: i64) -> Result<i64> {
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
        None => slowly(shard),
    }
}

/// The same for a named generator, whose own shard comes before the database's.
#[inline(always)]
pub fn next_named(sequence: Oid, shard: Option<i64>) -> Result<i64> {
    #[cold]
    fn slowly(sequence: Oid, shard: Option<i64>) -> Result<i64> {
        catalog::check_usage(sequence)?;
        let generator = match NAMED.with(|named| named.get(&sequence).cloned()) {
            Some(generator) => generator,
            None => attach(Some(sequence))?,
        };
        // Again, since a REVOKE may have come in while we waited for the sequence.
        catalog::check_usage(sequence)?;
        generator.allowed.set(catalog::user());
        generator.next(shard)
    }
    let user = catalog::user();
    let id = NAMED.with(
        #[inline(always)]
        |named| match named.get(&sequence) {
            Some(generator) if generator.allowed.get() == user => {
                generator.try_next_in_its_layout(shard)
            }
            _ => None,
        },
    );
    match id {
        Some(id) => Ok(id),
        None => slowly(sequence, shard),
    }
}

/// The database's generator for a layout.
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
    // It stays open until the generator is cached, so that no invalidation of it is missed.
    let open = OpenSequence::new(registration.sequence)?;
    let generator = Rc::new(GeneratorHandle::new(registration, &open)?);
    BY_LAYOUT.with(|generators| generators.insert(*layout, generator.clone()));
    Ok(generator)
}

/// Looks a generator up afresh: by its sequence, or else the one behind `snowflake_next()`.
#[cold]
pub fn attach(sequence: Option<Oid>) -> Result<Rc<GeneratorHandle>> {
    prepare_to_attach();
    // As above.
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
        None => OWN.replace(Some(generator.clone())),
    };
    if let Some(replaced) = replaced {
        replaced.mark_stale();
    }
    Ok(generator)
}
