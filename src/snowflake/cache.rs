//! The generators that this backend has used, and the entry points that issue from each.

use std::rc::Rc;

use pgrx::pg_sys::Oid;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::generator::{self, GeneratorHandle};
use super::registration::Registration;
use super::{named, pool};
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::Result;
use crate::ids::snowflake::Layout;
use crate::pg::call::Call;
use crate::pg::local::{Local, Once};
use crate::pg::sequence::Open;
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
pub fn next_own(call: &Call, shard: Option<i64>) -> Result<i64> {
    #[cold]
    fn slowly(call: &Call, shard: Option<i64>) -> Result<i64> {
        let generator = match OWN.get() {
            Some(generator) => generator,
            None => attach(call, None)?,
        };
        generator.next(shard)
    }
    let id = OWN.with(
        #[inline(always)]
        |own| own.as_ref()?.try_next(&Layout::DEFAULT, None, shard),
    );
    match id {
        Some(id) => Ok(id),
        None => slowly(call, shard),
    }
}

/// The same in the layout `routed`.
#[inline(always)]
pub fn next_routed(call: &Call, shard: i64) -> Result<i64> {
    #[cold]
    fn slowly(call: &Call, shard: i64) -> Result<i64> {
        let generator = of_layout(call, &Layout::ROUTED)?;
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
        None => slowly(call, shard),
    }
}

/// The same for a named generator, whose own shard comes before the database's.
#[inline(always)]
pub fn next_named(call: &Call, sequence: Oid, shard: Option<i64>) -> Result<i64> {
    #[cold]
    fn slowly(call: &Call, sequence: Oid, shard: Option<i64>) -> Result<i64> {
        catalog::check_usage(sequence)?;
        let generator = match NAMED.with(|named| named.get(&sequence).cloned()) {
            Some(generator) => generator,
            None => attach(call, Some(sequence))?,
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
        None => slowly(call, sequence, shard),
    }
}

/// The database's generator for a layout.
pub fn of_layout(call: &Call, layout: &Layout) -> Result<Rc<GeneratorHandle>> {
    match BY_LAYOUT.with(|generators| generators.get(layout).cloned()) {
        Some(generator) if !generator.is_stale() => Ok(generator),
        _ => attach_layout(call, layout),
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
fn attach_layout(call: &Call, layout: &Layout) -> Result<Rc<GeneratorHandle>> {
    prepare_to_attach();
    let schema = ExtensionSchema::of(call);
    let registration = pool::find_or_add(schema, layout)?;
    // It stays open until the generator is cached, so that no invalidation of it is missed.
    let open = Open::new(registration.sequence)?;
    let generator = Rc::new(GeneratorHandle::new(schema, registration, &open)?);
    BY_LAYOUT.with(|generators| generators.insert(*layout, generator.clone()));
    Ok(generator)
}

/// Looks a generator up afresh: by its sequence, or else the one behind `snowflake_next()`.
#[cold]
pub fn attach(call: &Call, sequence: Option<Oid>) -> Result<Rc<GeneratorHandle>> {
    prepare_to_attach();
    let schema = ExtensionSchema::of(call);
    // As above.
    let open = match sequence {
        Some(sequence) => Open::new(sequence)?,
        None => Open::new(schema.own_sequence()?)?,
    };
    let registration = match sequence {
        Some(sequence) => {
            named::find(schema, sequence)?.ok_or_else(|| named::unregistered(sequence))?
        }
        None => Registration::own(schema)?,
    };
    let generator = Rc::new(GeneratorHandle::new(schema, registration, &open)?);
    let replaced = match sequence {
        Some(sequence) => NAMED.with(|named| named.insert(sequence, generator.clone())),
        None => OWN.replace(Some(generator.clone())),
    };
    if let Some(replaced) = replaced {
        replaced.mark_stale();
    }
    Ok(generator)
}
