//! Where the generators of `snowflake_next_as` keep their ceilings.
//!
//! A sequence that was created on first use would go with a rollback, and its IDs would be issued
//! again. So the install script makes a pool of places, and a layout takes the first free one for
//! good. A place is three sequences, which no rollback touches: the ceiling, and the layout's epoch
//! and fields. Anyone can fill the pool, so the layouts after that share one ceiling, as a time.

use pgrx::pg_sys::Oid;

use super::registration::{Kind, Registration};
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::Result;
use crate::ids::sequence::Sequence;
use crate::ids::snowflake::Layout;
use crate::pg::catalog;
use crate::pg::sequence::Open;
use crate::shared::segment;

/// As many as `sql/native/06_more_state.sql` makes.
const PLACES: i32 = 16;

#[derive(Clone, Copy)]
struct Place {
    schema: ExtensionSchema,
    number: i32,
}

impl Place {
    fn all(schema: ExtensionSchema) -> impl Iterator<Item = Self> {
        let count = if schema.is_of_0_1_0() { 0 } else { PLACES };
        (1..=count).map(move |number| Self { schema, number })
    }

    fn sequence(self, suffix: &str) -> Result<Oid> {
        self.schema
            .relation(&format!("layout_{}{suffix}", self.number))
    }

    /// The fields are written last and read first, so a place that is half taken looks free.
    fn layout(self) -> Result<Option<Layout>> {
        let read = |suffix: &str| -> Result<i64> {
            Ok(Open::new(self.sequence(suffix)?)?.read()?.last_value)
        };
        match read("_fields")? {
            0 => Ok(None),
            fields => Ok(Layout::unpack(read("_epoch")?, fields)),
        }
    }

    /// Whether DDL has it locked, so that reading its layout would wait.
    fn is_locked(self) -> Result<bool> {
        Ok(Open::without_waiting(self.sequence("_fields")?)?.is_none()
            || Open::without_waiting(self.sequence("_epoch")?)?.is_none())
    }

    /// No flush is needed: the one before the first ID covers all the WAL that came earlier.
    fn take(self, layout: &Layout, ceiling: i64) -> Result<()> {
        for (suffix, value) in [
            ("", ceiling),
            ("_epoch", layout.epoch_ms()),
            ("_fields", layout.packed_fields()),
        ] {
            let mut sequence = Open::new(self.sequence(suffix)?)?.reserved()?;
            sequence.update(|_| Some(value));
        }
        Ok(())
    }

    fn generator(self, layout: Layout) -> Result<Registration> {
        Ok(Registration {
            kind: Kind::Pooled,
            sequence: self.sequence("")?,
            layout,
            shard: None,
        })
    }
}

/// Holds a time, in Unix milliseconds, that no ID of a layout without a place is dated after.
pub fn overflow_sequence(schema: ExtensionSchema) -> Result<Oid> {
    schema.relation("other_layouts")
}

fn overflow_generator(schema: ExtensionSchema, layout: Layout) -> Result<Registration> {
    Ok(Registration {
        kind: Kind::Overflow,
        sequence: overflow_sequence(schema)?,
        layout,
        shard: None,
    })
}

enum Search {
    Found(Registration),
    Free(Place),
    Full,
}

fn search(schema: ExtensionSchema, layout: &Layout) -> Result<Search> {
    if *layout == Layout::DEFAULT {
        return Ok(Search::Found(Registration::own(schema)?));
    }
    let mut outcome = Search::Full;
    for place in Place::all(schema) {
        match place.layout()? {
            Some(found) if found == *layout => return Ok(Search::Found(place.generator(found)?)),
            None if matches!(outcome, Search::Full) => outcome = Search::Free(place),
            _ => {}
        }
    }
    Ok(outcome)
}

/// The database's generator for a layout. One that has not been used yet is given no place.
pub fn find(schema: ExtensionSchema, layout: &Layout) -> Result<Registration> {
    match search(schema, layout)? {
        Search::Found(generator) => Ok(generator),
        Search::Free(_) | Search::Full => overflow_generator(schema, *layout),
    }
}

/// The same, for issuing from it.
pub fn find_or_add(schema: ExtensionSchema, layout: &Layout) -> Result<Registration> {
    match search(schema, layout)? {
        Search::Found(generator) => return Ok(generator),
        Search::Full => return overflow_generator(schema, *layout),
        Search::Free(_) => {}
    }
    // This lock lets one connection at a time take a place.
    let overflow = Open::new(overflow_sequence(schema)?)?.reserved()?;
    if let Search::Free(place) = search(schema, layout)? {
        // In the database that this one was restored from, the layout may have had no place.
        let ceiling = layout.last_id_at(overflow.open.read()?.last_value);
        place.take(layout, ceiling)?;
    }
    find(schema, layout)
}

/// The layout in a place, counted from 1; `None` if it is free, or there is no such place.
pub fn layout_in(schema: ExtensionSchema, number: i32) -> Result<Option<Layout>> {
    match Place::all(schema).find(|place| place.number == number) {
        Some(place) => place.layout(),
        None => Ok(None),
    }
}

/// The generators that have a place. It passes over one that is locked or damaged, for monitoring.
pub fn in_use(schema: ExtensionSchema) -> Result<Vec<Registration>> {
    let mut generators: Vec<Registration> = Vec::new();
    for place in Place::all(schema) {
        if !place.is_locked()?
            && let Ok(Some(layout)) = place.layout()
        {
            generators.push(place.generator(layout)?);
        }
    }
    Ok(generators)
}

/// The generators without a place that have been used since the server started.
pub fn overflow_in_use(schema: ExtensionSchema) -> Result<Vec<Registration>> {
    let pooled = in_use(schema)?;
    let mut generators: Vec<Registration> = Vec::new();
    if pooled.len() < PLACES as usize {
        return Ok(generators);
    }
    let database = catalog::database();
    for occupant in segment()
        .generators
        .occupants(|key| key.database == database && key.sequence == Oid::INVALID)
    {
        let layout = occupant.key.layout;
        if !pooled.iter().any(|generator| generator.layout == layout) {
            generators.push(overflow_generator(schema, layout)?);
        }
    }
    Ok(generators)
}
