//! 128-bit IDs: UUIDs, and ULIDs and TypeIDs, which are UUIDs written another way.

use idgen_core::error::Result;
use idgen_core::typeid::{self, Prefix};
use idgen_core::uuid::Stamp;
use idgen_core::{ulid, uuid};

use crate::pg::call::{Call, NewText, Text, Timestamp, Uuid, export};
use crate::pg::clock;
use crate::{random, shared};

export! {
    uuidv7, uuidv4, uuidv7_at, uuidv7_min, uuid_floor, timestamp_of_uuid,
    ulid, ulid_at, ulid_min, ulid_to_uuid, uuid_to_ulid,
    typeid, typeid_to_uuid, typeid_prefix, uuid_to_typeid, typeid_decode,
}

#[inline(always)]
fn uuidv7(_: &Call) -> Result<Uuid> {
    let stamp = shared::uuid_order().next(|| {
        let (seconds, nanos) = clock::now();
        Stamp::at(seconds, nanos)
    });
    Ok(Uuid(uuid::v7(stamp, random::word())))
}

#[inline]
fn uuidv4(_: &Call) -> Result<Uuid> {
    Ok(Uuid(uuid::v4(random::double_word())))
}

fn uuidv7_at(_: &Call, ts: Timestamp) -> Result<Uuid> {
    Ok(Uuid(uuid::v7_at(ts.unix_ms(), random::double_word())?))
}

fn uuidv7_min(_: &Call, ts: Timestamp) -> Result<Uuid> {
    Ok(Uuid(uuid::v7_min(ts.unix_ms())))
}

fn uuid_floor(_: &Call, ts: Timestamp) -> Result<Uuid> {
    Ok(Uuid(uuid::lowest_at(ts.unix_ms())))
}

fn timestamp_of_uuid(_: &Call, id: Uuid) -> Result<Option<Timestamp>> {
    Ok(uuid::time_us(id.0).map(Timestamp::from_unix_us))
}

#[inline(always)]
fn ulid(call: &Call) -> Result<NewText<'_>> {
    uuid_to_ulid(call, uuidv7(call)?)
}

fn ulid_at(call: &Call, ts: Timestamp) -> Result<NewText<'_>> {
    uuid_to_ulid(call, uuidv7_at(call, ts)?)
}

fn ulid_min(call: &Call, ts: Timestamp) -> Result<NewText<'_>> {
    uuid_to_ulid(call, uuid_floor(call, ts)?)
}

fn ulid_to_uuid(_: &Call, ulid: Text) -> Result<Uuid> {
    Ok(Uuid(ulid::decode(&ulid.str_to_parse()?)?))
}

#[inline(always)]
fn uuid_to_ulid(call: &Call, id: Uuid) -> Result<NewText<'_>> {
    NewText::filled(call, ulid::LEN, |out| ulid::encode(id.0, out))
}

#[inline(always)]
fn typeid<'a>(call: &'a Call, prefix: Text) -> Result<NewText<'a>> {
    uuid_to_typeid(call, prefix, uuidv7(call)?)
}

#[inline(always)]
fn uuid_to_typeid<'a>(call: &'a Call, prefix: Text, id: Uuid) -> Result<NewText<'a>> {
    call.with_cached(
        [prefix.0],
        move || Prefix::new(&prefix.to_str()?),
        #[inline(always)]
        move |prefix| NewText::filled(call, prefix.id_len(), |out| prefix.encode(id.0, out)),
    )
}

fn typeid_to_uuid(_: &Call, typeid: Text) -> Result<Uuid> {
    Ok(Uuid(typeid::decode(&typeid.str_to_parse()?)?.1))
}

fn typeid_prefix<'a>(call: &'a Call, typeid: Text) -> Result<NewText<'a>> {
    NewText::new(call, typeid::decode(&typeid.str_to_parse()?)?.0)
}

#[inline(always)]
fn typeid_decode(call: &Call, prefix: Text, id: Text) -> Result<Option<Uuid>> {
    call.with_cached(
        [prefix.0],
        move || Prefix::new(&prefix.to_str()?),
        move |prefix| Ok(id.match_trimmed(|text| prefix.decode(text)).map(Uuid)),
    )
}
