//! Finding rows by their time.

use harness::Db;

use crate::measure::Target::{self, AtMost};
use crate::measure::{Rounds, seconds};
use crate::server;

const BETWEEN: &str = "created_between(id, now() - interval '2 days', 'infinity')";
const SINCE: &str = "timestamp_of(id) >= now() - interval '2 days'";
const BOTH_ENDS: &str = "timestamp_of(id) BETWEEN now() - interval '2 days' AND now()";
const OLDEST: &str = "created_between(id, '-infinity', now() - interval '98 days')";
const BEFORE: &str = "timestamp_of(id) < now() - interval '98 days'";
/// The planner leaves a comparison under an OR alone.
const UNHELPED: &str = "timestamp_of(id) >= now() - interval '2 days' OR id IS NULL";

pub fn by_time() {
    let server = server().start();
    let mut db = server.db();
    db.run(
        "CREATE TABLE t (id bigint PRIMARY KEY, body text);
         INSERT INTO t SELECT snowflake_min(now() - n * interval '8.64 s'), 'a row' FROM generate_series(1000000, 1, -1) AS n;
         CREATE FUNCTION plan_often() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
             FOR n IN 1..500 LOOP EXECUTE 'SELECT body FROM t WHERE id = 1 AND length(body) > 1'; END LOOP;
         END $$",
    );
    db.run("VACUUM ANALYZE t");
    println!("Microseconds to read 20,000 rows of a million:");
    for (over, under, target) in [
        (SINCE, BETWEEN, AtMost(1.2)),
        (BOTH_ENDS, BETWEEN, AtMost(1.2)),
        (BEFORE, OLDEST, AtMost(1.3)),
        (UNHELPED, BETWEEN, Target::None),
    ] {
        Rounds::run(31, &[over, under], |condition| {
            let sql = format!("SELECT count(body) FROM t WHERE {condition}");
            seconds(|| assert!(db.one::<i64>(&sql) > 19_000)) * 1e6
        })
        .ratio(over, under, target);
    }

    // Two backends differ by more than the hook costs, so each is measured against itself, before
    // and after a query that sets the hook or one that does not.
    println!("Time to plan and run another query, in percent of the connection's time before:");
    Rounds::run(1201, &["after timestamp_of", "after shard_id_of"], |name| {
        let mut db = server.db();
        let measure = |db: &mut Db| {
            db.run("SELECT plan_often()");
            seconds(|| _ = db.run("SELECT plan_often()"))
        };
        let before = measure(db.run("SELECT sequence_of(id) FROM t LIMIT 1"));
        let function = name.trim_start_matches("after ");
        let after = measure(db.run(&format!("SELECT {function}(id) FROM t LIMIT 1")));
        after / before * 100.0
    })
    .ratio("after timestamp_of", "after shard_id_of", AtMost(1.03));
}
