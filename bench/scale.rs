//! Long runs and many generators.

use harness::{Db, sleep_ms};

use crate::measure::Target::{self, AtLeast, AtMost};
use crate::measure::{Rounds, median, per_row, seconds, settle};
use crate::server;

/// IDs a second once the allowed lead is used up, against what the layout can hold.
pub fn sustained() {
    let server = server().start();
    let mut db = server.db();
    db.run("CREATE SEQUENCE s; SELECT snowflake_register('s', 'twitter')");
    for (layout, next) in [
        ("idgen", "snowflake_next()"),
        ("twitter", "snowflake_nextval('s')"),
    ] {
        let limit = db.id(&format!("ids_per_second FROM snowflake_layout('{layout}')")) as usize;
        per_row(&mut db, next, 3 * limit);
        let rate = 1e9 / per_row(&mut db, next, 5 * limit);
        let share = rate / limit as f64;
        println!(
            "{layout}: {rate:.0} IDs a second, of {limit} = {share:.3}  {}",
            AtLeast(0.98).verdict(share)
        );
    }

    println!("Nanoseconds a row, for ten million in a row:");
    let calls = [
        "nextval('plain')",
        "snowflake_next()",
        "snowflake_next_as('twitter')",
    ];
    db.run("CREATE SEQUENCE plain");
    let rounds = Rounds::run(3, &calls, |call| {
        settle(&mut db);
        per_row(&mut db, call, 10_000_000)
    });
    for call in &calls[1..] {
        rounds.ratio(call, calls[0], Target::None);
    }
}

pub fn memory() {
    let server = server().set("idgen.max_clock_lead = -1").start();
    let mut db = server.db();
    let status = format!("/proc/{}/status", db.run("SELECT range_create('c')").pid());
    let private_kb = || -> i64 {
        let status = std::fs::read_to_string(&status).unwrap();
        status
            .split("RssAnon:")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    for expression in [
        "snowflake_next()",
        "idgen_uuidv7()",
        "nanoid()",
        "ulid()",
        "range_next('c')",
    ] {
        // Bursts and single calls, since a call site's state is made and freed with each statement.
        let mut work = |bursts: usize| {
            (0..bursts).for_each(|_| _ = per_row(&mut db, expression, 1_000_000));
            db.run(&format!(
                "DO $$ BEGIN FOR n IN 1..{} LOOP EXECUTE $q$SELECT {expression}$q$; END LOOP; END $$",
                2000 * bursts
            ));
            private_kb()
        };
        let (before, after) = (work(2), work(20));
        println!(
            "{expression}: the backend's own memory went from {before} kB to {after} kB over 20 million IDs"
        );
    }
}

pub fn many_generators() {
    const COUNT: usize = 10_000;
    let server = server().start();
    let mut db = server.db();
    db.run(&format!(
        "DO $$ BEGIN FOR n IN 1..{COUNT} LOOP
            EXECUTE format('CREATE SEQUENCE s%s', n);
            PERFORM snowflake_register(format('s%s', n));
            IF n % 500 = 0 THEN COMMIT; END IF;
         END LOOP; END $$"
    ));
    db.run("CREATE SEQUENCE one; SELECT snowflake_register('one')");
    db.run("CREATE TABLE many AS SELECT seq::regclass FROM _idgen.generators, generate_series(1, 10) WHERE seq <> 'one'::regclass ORDER BY random()");
    db.run("CREATE TABLE single AS SELECT 'one'::regclass AS seq FROM many")
        .run("VACUUM FREEZE many, single");
    // Each sequence is set an hour ahead, where the clock cannot use its block up.
    db.run("SET idgen.max_clock_lead = -1");
    db.run("SELECT count(snowflake_advance(snowflake_min(now() + interval '1 hour'), seq::regclass)) FROM _idgen.generators");
    let rounds = Rounds::run(21, &["many", "single"], |table| {
        seconds(|| _ = db.id(&format!("count(snowflake_nextval(seq)) FROM {table}"))) * 1e9
            / (10 * COUNT) as f64
    });
    println!(
        "Nanoseconds a call within a block, over {COUNT} generators in random order and over one:"
    );
    rounds.ratio("many", "single", AtMost(7.0));
    println!(
        "Shared memory: {:.1} MB",
        shared_bytes(&mut db) as f64 / 1e6
    );

    db.run("CREATE SEQUENCE rare; SELECT snowflake_register('rare'), snowflake_nextval('rare')");
    let mut call_us = |pause_ms: u64| {
        let times: Vec<f64> = (0..9)
            .map(|_| {
                (
                    sleep_ms(pause_ms),
                    seconds(|| _ = db.run("SELECT snowflake_nextval('rare')")),
                )
                    .1
            })
            .collect();
        median(&times) * 1e6
    };
    println!(
        "A statement on a generator used every 1.2 s takes {:.0} µs; every 20 ms, {:.0} µs.",
        call_us(1200),
        call_us(20)
    );
}

/// The largest dynamic segment that the backend has mapped, which is idgen's.
fn shared_bytes(db: &mut Db) -> u64 {
    let maps = std::fs::read_to_string(format!("/proc/{}/maps", db.pid())).unwrap();
    let segments = maps
        .split_whitespace()
        .filter(|word| word.starts_with("/dev/shm/PostgreSQL"));
    segments
        .filter_map(|path| Some(std::fs::metadata(path).ok()?.len()))
        .max()
        .unwrap()
}
