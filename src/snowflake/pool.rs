//! Where the generators of `snowflake_next_as` keep their ceilings.
//!
//! A sequence that was created on first use would be dropped by a rollback, and its IDs would be
//! issued again. So the install script makes a pool of places, and a layout takes the first free
//! one. Anyone can fill the pool, so the layouts after that share one ceiling, the overflow.
//!
//! A reset or a margin can spoil a place's label. The place is then free again, but its ceiling is
//! a time, and still counts: a layout that has no place starts above the overflow and above every
//! free place. So it starts above its own last ID, whichever of them held that.

use idgen_core::error::Result;
use idgen_core::sequence::Sequence;
use idgen_core::snowflake::{Encoding, Layout};
use pgrx::pg_sys::Oid;

use super::encoded_sequence::EncodedSequence;
use super::place::Place;
use super::registration::{Kind, Registration};
use crate::extension;
use crate::pg::catalog;
use crate::pg::sequence::OpenSequence;
use crate::shared::segment;

fn overflow_sequence() -> Result<Oid> {
    extension::state_relation("other_layouts")
}

/// The overflow, in Unix milliseconds. Its lock also lets one connection at a time take a place.
pub fn reserve_overflow() -> Result<EncodedSequence> {
    let sequence = OpenSequence::new(overflow_sequence()?)?.lock()?;
    Ok(EncodedSequence(sequence, Encoding::Time))
}

/// No ID of a layout without a place is dated after this.
pub fn overflow_ms() -> Result<i64> {
    let mut latest_ms: i64 = 0;
    // The places come first, since a time moves from a place to the overflow, and never back.
    for place in free_places()? {
        latest_ms = latest_ms.max(place.time_ms()?);
    }
    for stored in OpenSequence::new(overflow_sequence()?)?.read_every_version()? {
        latest_ms = latest_ms.max(Encoding::Time.decode(stored));
    }
    Ok(latest_ms)
}

fn free_places() -> Result<Vec<Place>> {
    let mut places: Vec<Place> = Vec::new();
    for place in Place::all() {
        if place.layout()?.is_none() {
            places.push(place);
        }
    }
    Ok(places)
}

/// Lowers the times that [`overflow_ms`] goes by to `latest_ms`, durably.
pub fn rewind_overflow(latest_ms: i64) -> Result<()> {
    let mut overflow = reserve_overflow()?;
    let rewound_ms = overflow_ms()?.min(latest_ms);
    overflow.update(|_| Some(rewound_ms));
    for place in free_places()? {
        if place.time_ms()? > rewound_ms {
            let sequence = OpenSequence::new(place.ceiling_sequence()?)?;
            sequence.lock()?.overwrite(0)?;
        }
    }
    overflow.make_durable()
}

fn generator(layout: Layout, place: Option<Place>) -> Result<Registration> {
    let overflow = overflow_sequence()?;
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

fn search(layout: &Layout) -> Result<Search> {
    let mut outcome = Search::Full;
    for place in Place::all() {
        match place.layout()? {
            Some(found) if found == *layout => return Ok(Search::Found(place)),
            None if matches!(outcome, Search::Full) => outcome = Search::Free(place),
            _ => {}
        }
    }
    Ok(outcome)
}

/// The database's generator for a layout. One that has not been used yet is given no place.
pub fn find(layout: &Layout) -> Result<Registration> {
    if *layout == Layout::DEFAULT {
        return Registration::own();
    }
    match search(layout)? {
        Search::Found(place) => generator(*layout, Some(place)),
        Search::Free(_) | Search::Full => generator(*layout, None),
    }
}

/// As [`find`], but takes a free place if the layout has none. Used before issuing.
pub fn find_or_add(layout: &Layout) -> Result<Registration> {
    if *layout == Layout::DEFAULT {
        return Registration::own();
    }
    match search(layout)? {
        Search::Found(place) if place.is_labelled(layout)? => {
            return generator(*layout, Some(place));
        }
        Search::Full => return generator(*layout, None),
        Search::Found(_) | Search::Free(_) => {}
    }
    let mut overflow = reserve_overflow()?;
    match search(layout)? {
        // Its label is as 0.2.0 wrote it, or this transaction has restarted it.
        Search::Found(place) => place.assign(layout, place.ceiling(layout)?)?,
        Search::Free(place) => {
            // The place's time may be another layout's, so the overflow takes it over first.
            let latest_ms = overflow_ms()?;
            overflow.update(|_| Some(latest_ms));
            place.assign(layout, layout.last_id_at(latest_ms))?;
        }
        Search::Full => {}
    }
    find(layout)
}

/// The layout in a place, counted from 1; `None` if it is free, or there is no such place.
pub fn layout_in(number: i32) -> Result<Option<Layout>> {
    match Place::all().find(|place| place.number == number) {
        Some(place) => place.layout(),
        None => Ok(None),
    }
}

/// The generators that have a place. It skips one that is locked or damaged, for monitoring.
pub fn with_places() -> Result<Vec<Registration>> {
    let mut generators: Vec<Registration> = Vec::new();
    for place in Place::all() {
        if !place.is_locked()?
            && let Ok(Some(layout)) = place.layout()
        {
            generators.push(generator(layout, Some(place))?);
        }
    }
    Ok(generators)
}

/// Those, and the ones without a place that have been used since the server started.
pub fn in_use() -> Result<Vec<Registration>> {
    let mut generators = with_places()?;
    let placed: Vec<Layout> = generators.iter().map(|it| it.layout).collect();
    let (database, overflow) = (catalog::database(), overflow_sequence()?);
    for entry in segment()
        .generators
        .entries(|key| key.database == database && key.guard_key == overflow)
    {
        if !placed.contains(&entry.key.layout) {
            generators.push(generator(entry.key.layout, None)?);
        }
    }
    Ok(generators)
}
