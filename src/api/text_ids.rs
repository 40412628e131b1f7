//! NanoIDs, base 62 and short codes.

use crate::ids::alphabet::{self, Alphabet};
use crate::ids::error::Result;
use crate::ids::nanoid::{Sampler, check_len};
use crate::ids::short_code::Cipher;
use crate::ids::{base62, collision};
use crate::pg::call::{Call, Text, export};
use crate::pg::encoding::Database;
use crate::pg::random;

export!(
    nanoid,
    id_alphabet,
    nanoid_collision_probability,
    nanoid_length_needed
);
export!(base62_encode, base62_decode, short_code, short_code_decode);

fn alphabet(call: &Call, n: usize) -> Result<Alphabet> {
    Alphabet::new(call.bytes(n), &Database)
}

#[inline(always)]
fn nanoid(call: &Call) -> Result<Text> {
    let len = check_len(call.int(0))?;
    call.with_cached(
        [1],
        |_| true,
        || alphabet(call, 1).map(Sampler::new),
        |sampler| {
            if sampler.is_narrow() {
                Text::filled(len, |out| sampler.fill(out, random::word))
            } else {
                Text::from_bytes(&sampler.draw(len, random::word))
            }
        },
    )
}

fn id_alphabet(call: &Call) -> Result<Text> {
    Text::new(alphabet::named(&call.text(0))?)
}

fn nanoid_collision_probability(call: &Call) -> Result<f64> {
    collision::probability(
        call.float(0),
        check_len(call.int(1))?,
        alphabet(call, 2)?.radix(),
    )
}

fn nanoid_length_needed(call: &Call) -> Result<i32> {
    collision::length_needed(call.float(0), call.float(1), alphabet(call, 2)?.radix())
}

fn base62_encode(call: &Call) -> Result<Text> {
    Text::from_bytes(&base62::encode(call.bigint(0), call.int(1))?)
}

fn base62_decode(call: &Call) -> Result<i64> {
    base62::decode(&call.text(0))
}

/// With the key in the second argument, and the alphabet in argument `n`.
fn with_cipher<R>(call: &Call, n: usize, work: impl FnOnce(&Cipher) -> Result<R>) -> Result<R> {
    call.with_cached(
        [1, n],
        |_| true,
        || Cipher::new(call.bytes(1), alphabet(call, n)?),
        work,
    )
}

fn short_code(call: &Call) -> Result<Text> {
    with_cipher(call, 3, |cipher| {
        Text::from_bytes(&cipher.encode(call.bigint(0), call.int(2))?)
    })
}

fn short_code_decode(call: &Call) -> Result<Option<i64>> {
    with_cipher(call, 2, |cipher| cipher.decode(call.bytes(0), &Database))
}
