//! Where the generators of `snowflake_next_as` keep their ceilings.
//!
//! A sequence that was created on first use would be dropped by a rollback, and its IDs would be
//! issued again. So the install script makes a pool of places, and a layout takes the first free
//! one. Anyone can fill the pool, so the layouts after that share one ceiling, the overflow.
//!
//! A reset or a margin can spoil a place's label. The place is then free again, but its ceiling is
//! a time, and still counts: a layout that has no place starts above the overflow and above every
//! free place. So it starts above its own last ID, whichever of them held that.

use pgrx::pg_sys::Oid;

use super::place::Place;
use super::registration::{Kind, Registration};
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::Result;
use crate::ids::sequence::Sequence;
use crate::ids::snowflake::{Encoding, Layout};
use crate::pg::catalog;
use crate::pg::sequence::{Open, Reserved};
use crate::shared::segment;

fn overflow_sequence(schema: ExtensionSchema) -> Result<Oid> {
    schema.relation("other_layouts")
}

/// The overflow, in Unix milliseconds. Its lock also lets one connection at a time take a place.
pub fn reserve_overflow(schema: ExtensionSchema) -> Result<Reserved> {
    let sequence = Open::new(overflow_sequence(schema)?)?.reserved()?;
    Ok(sequence.encoded(Encoding::Time))
}

/// No ID of a layout without a place is dated after this.
pub fn overflow_ms(schema: ExtensionSchema) -> Result<i64> {
    let mut latest_ms: i64 = 0;
    // The places come first, since a time moves from a place to the overflow, and never back.
    for place in free_places(schema)? {
        latest_ms = latest_ms.max(place.time_ms()?);
    }
    for stored in Open::new(overflow_sequence(schema)?)?.read_every_version()? {
        latest_ms = latest_ms.max(Encoding::Time.decode(stored));
    }
    Ok(latest_ms)
}

fn free_places(schema: ExtensionSchema) -> Result<Vec<Place>> {
    let mut places: Vec<Place> = Vec::new();
    for place in Place::all(schema) {
        if place.layout()?.is_none() {
            places.push(place);
        }
    }
    Ok(places)
}

/// Lowers the times that [`overflow_ms`] goes by to `latest_ms`, durably.
pub fn rewind_overflow(schema: ExtensionSchema, latest_ms: i64) -> Result<()> {
    let mut overflow = reserve_overflow(schema)?;
    let rewound_ms = overflow_ms(schema)?.min(latest_ms);
    overflow.update(|_| Some(rewound_ms));
    for place in free_places(schema)? {
        if place.time_ms()? > rewound_ms {
            let sequence = Open::new(place.ceiling_sequence()?)?;
            sequence.reserved()?.overwrite(0)?;
        }
    }
    overflow.make_durable()
}

fn generator(
    schema: ExtensionSchema,
    layout: Layout,
    place: Option<Place>,
) -> Result<Registration> {
    let overflow = overflow_sequence(schema)?;
    let (kind, sequence) = match place {
        Some(place) => (Kind::Pooled, place.ceiling_sequence()?),
        None => (Kind::Overflow, overflow),
    };
    Ok(Registration {
        kind,
        sequence,
        // The guard follows its layout from place to place, and does not outlive DROP EXTENSION.
        guard_key: overflow,
        layout,
        shard: None,
    })
}

enum Search {
    Found(Place),
    Free(Place),
    Full,
}

fn search(schema: ExtensionSchema, layout: &Layout) -> Result<Search> {
    let mut outcome = Search::Full;
    for place in Place::all(schema) {
        match place.layout()? {
            Some(found) if found == *layout => return Ok(Search::Found(place)),
            None if matches!(outcome, Search::Full) => outcome = Search::Free(place),
            _ => {}
        }
    }
    Ok(outcome)
}

/// The database's generator for a layout. One that has not been used yet is given no place.
pub fn find(schema: ExtensionSchema, layout: &Layout) -> Result<Registration> {
    if *layout == Layout::DEFAULT {
        return Registration::own(schema);
    }
    match search(schema, layout)? {
        Search::Found(place) => generator(schema, *layout, Some(place)),
        Search::Free(_) | Search::Full => generator(schema, *layout, None),
    }
}

/// As [`find`], but takes a free place if the layout has none. Used before issuing.
pub fn find_or_add(schema: ExtensionSchema, layout: &Layout) -> Result<Registration> {
    if *layout == Layout::DEFAULT {
        return Registration::own(schema);
    }
    match search(schema, layout)? {
        Search::Found(place) if place.is_labelled(layout)? => {
            return generator(schema, *layout, Some(place));
        }
        Search::Full => return generator(schema, *layout, None),
        Search::Found(_) | Search::Free(_) => {}
    }
    let mut overflow = reserve_overflow(schema)?;
    match search(schema, layout)? {
        // Its label is as 0.2.0 wrote it, or this transaction has restarted it.
        Search::Found(place) => place.assign(layout, place.ceiling(layout)?)?,
        Search::Free(place) => {
            // The place's time may be another layout's, so the overflow takes it over first.
            let latest_ms = overflow_ms(schema)?;
            overflow.update(|_| Some(latest_ms));
            place.assign(layout, layout.last_id_at(latest_ms))?;
        }
        Search::Full => {}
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

/// The generators that have a place. It skips one that is locked or damaged, for monitoring.
pub fn with_places(schema: ExtensionSchema) -> Result<Vec<Registration>> {
    let mut generators: Vec<Registration> = Vec::new();
    for place in Place::all(schema) {
        if !place.is_locked()?
            && let Ok(Some(layout)) = place.layout()
        {
            generators.push(generator(schema, layout, Some(place))?);
        }
    }
    Ok(generators)
}

/// Those, and the ones without a place that have been used since the server started.
pub fn in_use(schema: ExtensionSchema) -> Result<Vec<Registration>> {
    if schema.is_of_0_1_0() {
        return Ok(Vec::new());
    }
    let mut generators = with_places(schema)?;
    let placed: Vec<Layout> = generators.iter().map(|it| it.layout).collect();
    let (database, overflow) = (catalog::database(), overflow_sequence(schema)?);
    for entry in segment()
        .generators
        .entries(|key| key.database == database && key.guard_key == overflow)
    {
        if !placed.contains(&entry.key.layout) {
            generators.push(generator(schema, entry.key.layout, None)?);
        }
    }
    Ok(generators)
}
