//! The database that the walk works on, and the last ID of each of its generators.

use std::collections::HashSet;

use harness::{Builder, Db, Edition, PORTABLE_SCRIPT, Release, Server};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::support::replication::{MARK, logical};

pub const NAME: &str = "shop";

pub struct Database {
    pub edition: Edition,
    pub server: Server,
    /// Where restores go. It is left running, so its shared memory has an earlier state.
    pub spare: Server,
    pub rng: StdRng,
    /// Each call that issues, and the last ID that it gave.
    last_ids: Vec<(String, i64)>,
    /// Every ID of this release's, whichever generator gave it.
    pooled: HashSet<(String, i64)>,
    /// Whether an earlier release runs it, whose generators could give the same IDs.
    pub is_released: bool,
    seconds_ahead: u32,
}

pub fn builder() -> Builder {
    logical(Server::builder())
        .clock("+0")
        .set("idgen.max_clock_lead = -1\nmax_prepared_transactions = 2")
}

/// Returns one name for all the calls whose IDs must differ.
fn family(call: &str) -> String {
    match call {
        "snowflake_next_for(5)" => "snowflake_next()",
        "snowflake_next_as('twitter, time=40')" | "snowflake_nextval('named')" => {
            "snowflake_next_as('twitter')"
        }
        "snowflake_nextval('second')" => "snowflake_next_as('js53')",
        other => other,
    }
    .into()
}

impl Database {
    pub fn new(edition: Edition, release: Option<&Release>, seed: u64) -> Self {
        let mut calls: Vec<String> = vec!["snowflake_next()".into()];
        for preset in ["js53", "twitter", "sonyflake"] {
            calls.push(format!("snowflake_next_as('{preset}')"));
        }
        calls.extend(
            [
                "snowflake_next_for(5)",
                "snowflake_next_as('twitter, time=40')",
            ]
            .map(String::from),
        );
        if edition == Edition::Native {
            calls.extend([3, 4].map(|shard| format!("snowflake_next_as('routed', {shard})")));
        }
        // More than earlier releases had places for, of several rates.
        for n in 0..16 {
            let (unit, bits) = ([1, 10, 250][n % 3], 6 + n % 5);
            calls.push(format!(
                "snowflake_next_as('js53, epoch={}-01-01, unit={unit}ms, time=42, sequence={bits}')",
                2000 + n
            ));
        }
        let start = || match release {
            Some(release) => builder().release(release).start_empty(),
            None => builder().start_empty(),
        };
        let server = start();
        server.db().run(&format!("CREATE DATABASE {NAME}"));
        let mut db = server.connect(NAME, "postgres");
        if edition == Edition::Native {
            db.run("CREATE EXTENSION idgen").run(
                "CREATE SEQUENCE named; SELECT snowflake_register('named', 'twitter', 7), range_create('c');
                 CREATE SEQUENCE second; SELECT snowflake_register('second', 'js53')",
            );
            calls.extend(
                [
                    "snowflake_nextval('named')",
                    "snowflake_nextval('second')",
                    "range_next('c')",
                ]
                .map(String::from),
            );
        } else {
            db.run(&release.map_or(PORTABLE_SCRIPT.clone(), Release::portable_script));
        }
        db.run(MARK).run("SELECT idgen_set_shard(5)");
        let spare = start();
        spare.db().run(&format!("CREATE DATABASE {NAME}"));
        spare.psql(NAME, &server.dump(NAME, &[]));
        Self {
            edition,
            server,
            spare,
            rng: StdRng::seed_from_u64(seed),
            last_ids: calls.into_iter().map(|call| (call, -1)).collect(),
            pooled: HashSet::new(),
            is_released: release.is_some(),
            seconds_ahead: 0,
        }
    }

    pub fn db(&self) -> Db {
        self.server.connect(NAME, "postgres")
    }

    /// Takes IDs from the first `count` generators, in a new order.
    #[track_caller]
    pub fn issue(&mut self, db: &mut Db, count: usize) {
        self.last_ids.shuffle(&mut self.rng);
        for (call, last) in self.last_ids.iter_mut().take(count) {
            let ids = db.ids(call, 3);
            assert!(ids[0] > *last, "{call} gave {} after {last}", ids[0]);
            *last = ids[2];
            for id in ids.into_iter().filter(|_| !self.is_released) {
                assert!(
                    self.pooled.insert((family(call), id)),
                    "{call} gave {id}, as another generator has"
                );
            }
        }
    }

    /// The portable edition's promise is for IDs that a committed write has followed.
    #[track_caller]
    fn issue_and_commit(&mut self, count: usize) {
        let mut db = self.db();
        self.issue(db.run("BEGIN"), count);
        db.run("DELETE FROM mark; INSERT INTO mark VALUES (gen_random_uuid()); COMMIT");
    }

    #[track_caller]
    pub fn use_all(&mut self) {
        self.issue_and_commit(usize::MAX);
    }

    /// So each generator has come to a time of its own, and none can go by the clock afterwards.
    pub fn use_some_with_the_clock_ahead(&mut self) {
        for _ in 0..2 {
            self.seconds_ahead += 100;
            // It stands still, so that any two generators that could meet do.
            let (minutes, seconds) = (self.seconds_ahead / 60, self.seconds_ahead % 60);
            let time = format!(
                "2030-01-01 {:02}:{:02}:{seconds:02}",
                minutes / 60,
                minutes % 60
            );
            self.server.set_clock(&time);
            let count = self.rng.random_range(4..self.last_ids.len());
            self.issue_and_commit(count);
        }
        self.server.set_clock("+0");
    }

    /// For a step after which docs/guarantees.md or docs/portable.md promises nothing.
    pub fn forget_ids(&mut self) {
        self.pooled.clear();
        for (_, last) in &mut self.last_ids {
            *last = -1;
        }
    }
}
