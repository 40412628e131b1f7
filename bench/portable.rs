//! The portable edition, against what people write in PL/pgSQL and what PostgreSQL has built in.

use harness::{Db, Edition, Server};

use crate::measure::Target::{self, AtMost};
use crate::measure::{Rounds, per_row, seconds};
use crate::server;

const SNOWFLAKE: &str = "snowflake_next()";
const RECIPE: &str = "usual_recipe()";
const RANDOM: &str = "gen_random_uuid()";
const ROWS: usize = 50_000;

/// The time, a shard, and a sequence modulo 1,024. It repeats IDs, and is here only for its cost.
const USUAL_RECIPE: &str = "
    CREATE SEQUENCE recipe_counter;
    CREATE FUNCTION usual_recipe(OUT id bigint) LANGUAGE plpgsql AS $$
    DECLARE
        counter bigint;
        unix_ms bigint;
    BEGIN
        counter := nextval('recipe_counter') % 1024;
        unix_ms := floor(extract(epoch FROM clock_timestamp()) * 1000);
        id := (unix_ms - 1735689600000) << 23 | 5120 | counter;
    END $$";

fn after_a_pause(db: &mut Db, call: &str) -> f64 {
    let sql = format!(
        "SELECT avg(extract(epoch FROM took))::float8 * 1e6 FROM (
             SELECT CASE WHEN pg_sleep(0.003)::text = '' THEN clock_timestamp() END AS start
             FROM generate_series(1, 30) OFFSET 0) AS pauses,
         LATERAL (SELECT CASE WHEN {call} > 0 THEN clock_timestamp() - start END AS took) AS calls"
    );
    db.one(&sql)
}

fn from_eight(server: &Server, call: &str) -> f64 {
    let connections: Vec<Db> = (0..8).map(|_| server.owner()).collect();
    let took = seconds(|| {
        std::thread::scope(|scope| {
            for mut db in connections {
                scope.spawn(move || per_row(&mut db, call, ROWS / 2));
            }
        });
    });
    took * 1e9 / (4 * ROWS) as f64
}

pub fn compare() {
    let server = Edition::Portable.start(server());
    let mut db = server.owner();
    db.run(USUAL_RECIPE);
    println!("Nanoseconds a row:");
    for (call, yardstick, target) in [
        (SNOWFLAKE, RECIPE, AtMost(2.0)),
        ("snowflake_next_as('js53')", RECIPE, Target::None),
        ("idgen_uuidv7()", RANDOM, AtMost(2.5)),
        ("nanoid()", RANDOM, AtMost(3.5)),
        ("nanoid(12, id_alphabet('base36'))", RANDOM, Target::None),
        ("ulid()", RANDOM, Target::None),
    ] {
        let rows = if matches!(target, Target::None) {
            ROWS / 10
        } else {
            ROWS
        };
        Rounds::run(15, &[call, yardstick], |name| per_row(&mut db, name, rows))
            .ratio(call, yardstick, target);
    }
    println!("Microseconds a call, after a pause of 3 ms:");
    Rounds::run(9, &[SNOWFLAKE, RECIPE], |name| after_a_pause(&mut db, name)).ratio(
        SNOWFLAKE,
        RECIPE,
        Target::None,
    );
    println!("Nanoseconds a row, from eight connections at once:");
    Rounds::run(7, &[SNOWFLAKE, RECIPE], |name| from_eight(&server, name)).ratio(
        SNOWFLAKE,
        RECIPE,
        Target::None,
    );
}
