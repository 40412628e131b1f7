//! The cost of a call.

use crate::measure::Target::{self, AtLeast, AtMost};
use crate::measure::{Rounds, seconds};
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

/// Returns the ratio of each expression that is measured against the clock.
fn compare(setup: &str, pairs: &[(&'static str, &str, Target)]) -> Vec<(&'static str, f64)> {
    let server = server().start();
    let mut db = server.db();
    db.run(setup);
    println!("Nanoseconds a row:");
    let pairs = pairs
        .iter()
        .filter(|(over, ..)| server.installation.major >= 18 || *over != BUILT_IN_V7);
    let ratios = pairs.map(|&(over, under, target)| {
        (
            over,
            under,
            Rounds::of_pair(&mut db, [over, under]).ratio(over, under, target),
        )
    });
    ratios
        .filter(|(_, under, _)| *under == CLOCK)
        .map(|(over, _, ratio)| (over, ratio))
        .collect()
}

pub fn against_yardsticks() {
    let ratios = compare(
        "CREATE SEQUENCE plain; CREATE SEQUENCE named; CREATE SEQUENCE twitter;
         SELECT snowflake_register('named'), snowflake_register('twitter', 'twitter'), range_create('c')",
        &[
            (SNOWFLAKE, CLOCK, AtMost(1.1)),
            (RANGE, CLOCK, AtMost(1.1)),
            (V7, CLOCK, AtMost(1.55)),
            (V4, CLOCK, AtMost(1.4)),
            (NANOID, CLOCK, AtMost(1.4)),
            (ULID, CLOCK, AtMost(1.65)),
            (TYPEID, CLOCK, Target::None),
            (NEXTVAL, CLOCK, Target::None),
            (RANDOM, CLOCK, Target::None),
            ("n", CLOCK, Target::None),
            (NEXTVAL, SNOWFLAKE, AtLeast(3.0)),
            (NEXTVAL, RANGE, AtLeast(3.0)),
            (NAMED, SNOWFLAKE, AtMost(1.2)),
            ("snowflake_nextval('twitter')", SNOWFLAKE, AtMost(1.25)),
            ("snowflake_next_as('twitter')", SNOWFLAKE, AtMost(1.3)),
            ("snowflake_next_as('js53')", SNOWFLAKE, AtMost(1.3)),
            (BUILT_IN_V7, V7, AtLeast(8.0)),
            (RANDOM, NANOID, AtLeast(8.0)),
            (RANDOM, V4, AtLeast(8.0)),
            (RANDOM, ULID, AtLeast(7.0)),
            (RANDOM, TYPEID, AtLeast(7.0)),
            (BASE36, NANOID, AtMost(1.25)),
            (CODE, RANDOM, AtMost(10.0)),
        ],
    );
    let bars = ratios
        .into_iter()
        .filter(|(name, _)| *name != "n")
        .chain([(CLOCK, 1.0)]);
    chart::draw(
        bars.map(|(name, ratio)| (name, ratio, ![CLOCK, NEXTVAL, RANDOM].contains(&name)))
            .collect(),
    );
}

pub fn decoders() {
    const TIME: &str = "timestamptz '2025-01-01 00:00+00' + (id >> 23) * interval '1 ms'";
    compare(
        "",
        &[
            ("shard_id_of(id)", "(id >> 10) & 8191", AtMost(1.5)),
            (
                "shard_id_of(id, 'twitter')",
                "(id >> 10) & 8191",
                AtMost(1.5),
            ),
            (
                "sequence_of(id, 'sonyflake')",
                "(id >> 10) & 8191",
                AtMost(1.5),
            ),
            ("timestamp_of(id)", TIME, AtMost(1.5)),
            ("timestamp_of(id, 'twitter')", TIME, AtMost(1.5)),
        ],
    );
}

/// Each call scans a table of one column, which holds real IDs.
pub fn text_forms() {
    const ROWS: usize = 200_000;
    const YARDSTICK: &str = "base62_encode(snowflake)";
    let server = server().start();
    let mut db = server.db();
    for (name, id) in [
        ("snowflake", SNOWFLAKE),
        ("digits", "snowflake_next()::text"),
        ("prefixed", "prefixed_id('user', snowflake_next())"),
        ("typeid", TYPEID),
        ("ulid", ULID),
        ("uuid", "idgen_uuidv7()::text"),
    ] {
        db.run(&format!(
            "CREATE TABLE {name} AS SELECT {id} AS {name} FROM generate_series(1, {ROWS})"
        ));
    }
    db.run("VACUUM");
    println!("Nanoseconds a row:");
    for (call, table) in [
        ("prefixed_id('user', snowflake)", "snowflake"),
        ("prefixed_id_decode('user', prefixed)", "prefixed"),
        ("typeid_decode('user', typeid)", "typeid"),
        ("id_is_valid(typeid, 'typeid')", "typeid"),
        ("id_is_valid(ulid, 'ulid')", "ulid"),
        ("id_is_valid(uuid, 'uuidv7')", "uuid"),
        ("id_is_valid(digits, 'idgen')", "digits"),
    ] {
        let rounds = Rounds::run(31, &[call, YARDSTICK], |name| {
            let table = if name == call { table } else { "snowflake" };
            let sql = format!("SELECT count({name}) FROM {table}");
            seconds(|| assert_eq!(db.one::<i64>(&sql), ROWS as i64)) * 1e9 / ROWS as f64
        });
        rounds.ratio(call, YARDSTICK, AtMost(1.5));
    }
}
