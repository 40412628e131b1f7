//! NanoIDs, base 62, prefixed IDs and short codes.

use idgen_core::alphabet::{self, Alphabet};
use idgen_core::error::Result;
use idgen_core::nanoid::{Sampler, check_len};
use idgen_core::prefixed::{self, Prefix};
use idgen_core::short_code::Cipher;
use idgen_core::{base62, collision};

use crate::pg::call::{Bytea, Call, NewText, Text, export};
use crate::pg::encoding::DatabaseEncoding;
use crate::random;

export! {
    nanoid, id_alphabet, nanoid_collision_probability, nanoid_length_needed,
    base62_encode, base62_decode, prefixed_id, prefixed_id_decode,
    short_code, short_code_decode, short_code_decode_exactly,
}

fn parse(text: Text) -> Result<Alphabet> {
    let parsed = Alphabet::new(text.bytes()?, &DatabaseEncoding)?;
    alphabet::likely_mistake(&text.to_str()?).map_or(Ok(parsed), Err)
}

#[inline(always)]
fn nanoid<'a>(call: &'a Call, len: i32, alphabet: Text) -> Result<NewText<'a>> {
    let len = check_len(len)?;
    call.with_cached(
        [alphabet.0],
        move || Ok(Sampler::new(parse(alphabet)?)),
        #[inline(always)]
        move |sampler| {
            if sampler.is_narrow() {
                NewText::filled(
                    call,
                    len,
                    #[inline(always)]
                    |out| {
                        random::with_words(
                            #[inline(always)]
                            |words| sampler.fill(out, || words.take()),
                        )
                    },
                )
            } else {
                NewText::from_bytes(call, &sampler.draw(len, random::word))
            }
        },
    )
}

fn id_alphabet<'a>(call: &'a Call, name: Text) -> Result<NewText<'a>> {
    NewText::new(call, alphabet::named(&name.to_str()?)?)
}

fn nanoid_collision_probability(_: &Call, ids: f64, len: i32, alphabet: Text) -> Result<f64> {
    collision::probability(ids, check_len(len)?, parse(alphabet)?.radix())
}

fn nanoid_length_needed(_: &Call, ids: f64, probability: f64, alphabet: Text) -> Result<i32> {
    collision::length_needed(ids, probability, parse(alphabet)?.radix())
}

fn base62_encode(call: &Call, n: i64, width: i32) -> Result<NewText<'_>> {
    NewText::from_bytes(call, &base62::encode(n, width)?)
}

fn base62_decode(_: &Call, code: Text) -> Result<i64> {
    base62::decode(&code.str_to_parse()?)
}

#[inline(always)]
fn prefixed_id<'a>(call: &'a Call, prefix: Text, id: i64) -> Result<NewText<'a>> {
    call.with_cached(
        [prefix.0],
        move || Prefix::new(&prefix.to_str()?),
        move |prefix| {
            let id = prefixed::check_id(id)?;
            NewText::filled(call, prefix.id_len(), |out| prefix.encode(id, out))
        },
    )
}

#[inline(always)]
fn prefixed_id_decode(call: &Call, prefix: Text, id: Text) -> Result<Option<i64>> {
    call.with_cached(
        [prefix.0],
        move || Prefix::new(&prefix.to_str()?),
        move |prefix| Ok(id.match_trimmed(|text| prefix.decode(text))),
    )
}

fn with_cipher<R>(
    call: &Call,
    key: Bytea,
    alphabet: Text,
    work: impl FnOnce(&mut Cipher) -> Result<R>,
) -> Result<R> {
    // A likely mistake is allowed here, since stored codes can be read only with their alphabet.
    let characters = || Alphabet::new(alphabet.bytes()?, &DatabaseEncoding);
    let make = || Cipher::new(key.bytes()?, characters()?);
    call.with_cached([key, alphabet.0], make, work)
}

fn short_code<'a>(call: &'a Call, n: i64, key: Bytea, len: i32, set: Text) -> Result<NewText<'a>> {
    let code = with_cipher(call, key, set, |cipher| cipher.encode(n, len))?;
    NewText::from_bytes(call, &code)
}

fn short_code_decode(call: &Call, code: Text, key: Bytea, alphabet: Text) -> Result<Option<i64>> {
    // This is the default of `short_code`.
    short_code_decode_exactly(call, code, key, 7, alphabet)
}

fn short_code_decode_exactly(
    call: &Call,
    code: Text,
    key: Bytea,
    len: i32,
    alphabet: Text,
) -> Result<Option<i64>> {
    with_cipher(call, key, alphabet, |cipher| {
        cipher.decode(code.bytes_to_parse()?, len, &DatabaseEncoding)
    })
}
