//! The generators that this backend has used, and the way to the next ID of each.

use std::rc::Rc;

use pgrx::pg_sys::Oid;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::generator::GeneratorHandle;
use super::registration::{Registration, unregistered};
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::Result;
use crate::ids::snowflake::Layout;
use crate::pg::call::Call;
use crate::pg::local::{Local, Once};
use crate::pg::sequence::Open;
use crate::pg::{catalog, events, transaction};
use crate::tally;

/// The generator behind `snowflake_next()`, and the named ones by their sequences.
static OWN: Local<Option<Rc<GeneratorHandle>>> = Local::new(None);
static NAMED: Local<FxHashMap<Oid, Rc<GeneratorHandle>>> =
    Local::new(FxHashMap::with_hasher(FxBuildHasher));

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
    for generator in forgotten {
        generator.mark_stale();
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

/// Looks a generator up afresh: a named one, or else the extension's own.
#[cold]
pub fn attach(call: &Call, named: Option<Oid>) -> Result<Rc<GeneratorHandle>> {
    static SUBSCRIBED: Once = Once::new();
    SUBSCRIBED.run(|| {
        events::on_relation_change(forget);
        events::on_role_change(forget_privileges);
        tally::subscribe();
    });
    transaction::check_not_parallel(c"a snowflake or range function");

    let schema = ExtensionSchema::of(call);
    let sequence = match named {
        Some(sequence) => sequence,
        None => schema.own_sequence()?,
    };
    // It stays open until the generator is cached, so that no change to it goes unheard.
    let open = Open::new(sequence)?;
    let registration =
        Registration::find(schema, sequence)?.ok_or_else(|| unregistered(sequence))?;
    let generator = Rc::new(GeneratorHandle::new(schema, registration, &open)?);
    let replaced = match named {
        Some(_) => NAMED.with(|named| named.insert(sequence, generator.clone())),
        None => OWN.replace(Some(generator.clone())),
    };
    if let Some(replaced) = replaced {
        replaced.mark_stale();
    }
    Ok(generator)
}
