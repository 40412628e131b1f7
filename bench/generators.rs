//! The cost of a call.

use crate::measure::Rounds;
use crate::measure::Target::{self, AtLeast, AtMost};
use crate::{chart, server};

const CLOCK: &str = "clock_timestamp()";
const NEXTVAL: &str = "nextval('plain')";
const RANDOM: &str = "gen_random_uuid()";
const SNOWFLAKE: &str = "snowflake_next()";
const NAMED: &str = "snowflake_nextval('named')";
const RANGE: &str = "range_next('c')";
const V7: &str = "idgen_uuidv7()";
const V4: &str = "idgen_uuidv4()";
const BUILT_IN_V7: &str = "pg_catalog.uuidv7()";
const NANOID: &str = "nanoid()";
const BASE36: &str = "nanoid(12, id_alphabet('base36'))";
const ULID: &str = "ulid()";
const TYPEID: &str = "typeid('user')";
const CODE: &str = "short_code(n, decode(repeat('ab', 16), 'hex'))";

fn compare(setup: &str, pairs: &[(&str, &str, Target)]) -> Rounds {
    let server = server().start();
    let has_v7 = server.installation.major >= 18;
    let pairs: Vec<_> = pairs.iter().filter(|(over, ..)| has_v7 || *over != BUILT_IN_V7).collect();
    let mut expressions: Vec<&str> = pairs.iter().flat_map(|(over, under, _)| [*over, *under]).collect();
    expressions.sort_unstable();
    expressions.dedup();
    let rounds = Rounds::of_expressions(server.db().run(setup), &expressions);
    println!("Nanoseconds a row:");
    pairs.iter().for_each(|(over, under, target)| rounds.ratio(over, under, *target));
    rounds
}

pub fn against_yardsticks() {
    let rounds = compare(
        "CREATE SEQUENCE plain; CREATE SEQUENCE named; SELECT snowflake_register('named'), range_create('c')",
        &[
            (SNOWFLAKE, CLOCK, AtMost(1.1)),
            (RANGE, CLOCK, AtMost(1.1)),
            (V7, CLOCK, AtMost(1.4)),
            (V4, CLOCK, AtMost(1.4)),
            (NANOID, CLOCK, AtMost(1.4)),
            (ULID, CLOCK, AtMost(1.5)),
            ("n", CLOCK, Target::None),
            (NEXTVAL, SNOWFLAKE, AtLeast(3.0)),
            (NEXTVAL, RANGE, AtLeast(3.0)),
            (NAMED, SNOWFLAKE, AtMost(1.15)),
            (BUILT_IN_V7, V7, AtLeast(8.0)),
            (RANDOM, NANOID, AtLeast(8.0)),
            (RANDOM, V4, AtLeast(8.0)),
            (RANDOM, ULID, AtLeast(8.0)),
            (RANDOM, TYPEID, AtLeast(8.0)),
            (BASE36, NANOID, AtMost(1.25)),
            (CODE, RANDOM, AtMost(10.0)),
        ],
    );
    let ours = [RANGE, SNOWFLAKE, V4, V7, NANOID, ULID, TYPEID].map(|name| (name, true));
    let bars = ours.into_iter().chain([CLOCK, NEXTVAL, RANDOM].map(|name| (name, false)));
    chart::draw(bars.map(|(name, is_ours)| (name, rounds.median(name) / rounds.median(CLOCK), is_ours)).collect());
}

pub fn decoders() {
    const TIME: &str = "timestamptz '2025-01-01 00:00+00' + (n >> 23) * interval '1 ms'";
    compare(
        "",
        &[
            ("shard_id_of(n)", "(n >> 10) & 8191", AtMost(1.5)),
            ("shard_id_of(n, 'twitter')", "(n >> 10) & 8191", AtMost(1.5)),
            ("sequence_of(n, 'sonyflake')", "(n >> 10) & 8191", AtMost(1.5)),
            ("timestamp_of(n)", TIME, AtMost(1.5)),
            ("timestamp_of(n, 'twitter')", TIME, AtMost(1.5)),
        ],
    );
}
