//! 128-bit IDs: UUIDs, and ULIDs and TypeIDs, which are UUIDs written another way.

use crate::ids::error::Result;
use crate::ids::typeid::{self, Prefix};
use crate::ids::uuid::Stamp;
use crate::ids::{ulid, uuid};
use crate::pg::call::{Call, Text, Timestamp, Uuid, export};
use crate::pg::{clock, random, shared};

export!(
    uuidv7,
    uuidv4,
    uuidv7_at,
    uuidv7_min,
    uuid_floor,
    timestamp_of_uuid
);
export!(ulid, ulid_at, ulid_min, ulid_to_uuid, uuid_to_ulid);
export!(typeid, typeid_to_uuid, typeid_prefix, uuid_to_typeid);

#[inline(always)]
fn next_v7() -> u128 {
    let stamp = shared::uuid_order().next(|| {
        let (seconds, nanos) = clock::now();
        Stamp::at(seconds, nanos)
    });
    uuid::v7(stamp, random::word())
}

#[inline(always)]
fn uuidv7(_: &Call) -> Result<Uuid> {
    Ok(Uuid(next_v7()))
}

#[inline(always)]
fn uuidv4(_: &Call) -> Result<Uuid> {
    Ok(Uuid(uuid::v4(random::double_word())))
}

fn uuidv7_at(call: &Call) -> Result<Uuid> {
    uuid::v7_at(call.time_ms(0), random::double_word()).map(Uuid)
}

fn uuidv7_min(call: &Call) -> Result<Uuid> {
    Ok(Uuid(uuid::v7_min(call.time_ms(0))))
}

fn uuid_floor(call: &Call) -> Result<Uuid> {
    Ok(Uuid(uuid::floor(call.time_ms(0))))
}

fn timestamp_of_uuid(call: &Call) -> Result<Option<Timestamp>> {
    Ok(uuid::time_us(call.uuid(0)).map(Timestamp))
}

#[inline(always)]
fn as_ulid(id: u128) -> Result<Text> {
    Text::filled(ulid::LEN, |out| ulid::encode(id, out))
}

#[inline(always)]
fn ulid(_: &Call) -> Result<Text> {
    as_ulid(next_v7())
}

fn ulid_at(call: &Call) -> Result<Text> {
    as_ulid(uuidv7_at(call)?.0)
}

fn ulid_min(call: &Call) -> Result<Text> {
    as_ulid(uuid_floor(call)?.0)
}

fn ulid_to_uuid(call: &Call) -> Result<Uuid> {
    ulid::decode(&call.text(0)).map(Uuid)
}

fn uuid_to_ulid(call: &Call) -> Result<Text> {
    as_ulid(call.uuid(0))
}

/// With the prefix in the first argument.
#[inline(always)]
fn as_typeid(call: &Call, id: u128) -> Result<Text> {
    call.with_cached(
        [0],
        |_| true,
        || Prefix::new(&call.text(0)),
        |prefix| Text::filled(prefix.id_len(), |out| prefix.encode(id, out)),
    )
}

#[inline(always)]
fn typeid(call: &Call) -> Result<Text> {
    as_typeid(call, next_v7())
}

fn uuid_to_typeid(call: &Call) -> Result<Text> {
    as_typeid(call, call.uuid(1))
}

fn typeid_to_uuid(call: &Call) -> Result<Uuid> {
    Ok(Uuid(typeid::decode(&call.text(0))?.1))
}

fn typeid_prefix(call: &Call) -> Result<Text> {
    Text::new(typeid::decode(&call.text(0))?.0)
}
