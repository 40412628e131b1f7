//! The database of docs/growing.md, its application, and the steps that both endings share.
//! The tests for Citus use this file too.

use std::collections::HashSet;
use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, RwLock};

use harness::{Db, Server, in_repository, sleep_ms, wait_for, wait_until};
use rand::prelude::*;

const PAGE: &str = include_str!("../../../docs/growing.md");
pub const TABLES: [&str; 4] = ["account", "photo", "comment", "visit"];
const OLD_ROWS: &str = "
    SELECT idgen_set_shard(5);
    INSERT INTO plan (name) VALUES ('free'), ('paid');
    INSERT INTO account (plan_id) SELECT n % 2 + 1 FROM generate_series(1, 1000) AS n;
    INSERT INTO photo (account_id, path) SELECT id, n FROM account, generate_series(1, 3) AS n;
    INSERT INTO comment (photo_id) SELECT id FROM photo;
    INSERT INTO visit (account_id, day) SELECT id, day FROM account, unnest('{2026-06-01, 2027-06-01}'::date[]) AS day";

/// The blocks of code in one language under a heading, up to the next heading.
pub fn blocks(heading: &str, language: &str) -> Vec<&'static str> {
    let section = PAGE
        .split("\n#")
        .find(|it| it.trim_start_matches(['#', ' ']).starts_with(heading));
    let blocks = section.unwrap().split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// Runs a block as the page says: with its settings, and again after a lock timeout.
#[track_caller]
pub fn follow(server: &Server, block: &str) -> String {
    let settings = PAGE
        .split("```pgsql\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    wait_for("a block to get its locks", || {
        let mut psql = server.command("psql");
        psql.args(["-XAtq", "postgres"]).current_dir(server.host());
        let piped = psql
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut script = format!("{settings}{block}");
        for file in ["route.sql", "fence.sql"] {
            let text = std::fs::read_to_string(in_repository("examples/shards").join(file));
            script = script.replace(&format!("\\i {file}"), &text.unwrap());
        }
        child
            .stdin
            .take()
            .unwrap()
            .write_all(script.as_bytes())
            .unwrap();
        let result = child.wait_with_output().unwrap();
        let errors = String::from_utf8_lossy(&result.stderr);
        assert!(
            result.status.success() || errors.contains("lock timeout"),
            "{block}\n{errors}"
        );
        result
            .status
            .success()
            .then(|| String::from_utf8(result.stdout).unwrap())
    })
}

/// Writers that note each row that was acknowledged, and each error.
pub struct Application {
    /// Where it connects, and whether it names the shard.
    deployed: RwLock<(postgres::Config, bool)>,
    acknowledged: Mutex<Vec<(&'static str, i64)>>,
    pub errors: Mutex<Vec<String>>,
    rounds: AtomicUsize,
    must_stop: AtomicBool,
}

impl Application {
    /// Fills `west`, prepares it, and runs `finish`, all under writes.
    pub fn grow(west: &Server, finish: impl FnOnce(&Self)) -> Self {
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Relaxed);
            }
        }
        follow(west, blocks("The example", "pgsql")[0]);
        west.db().run(OLD_ROWS);
        let old = TABLES.iter().flat_map(|&table| {
            let ids: Vec<i64> = west.db().all(&format!("SELECT id::bigint FROM {table}"));
            ids.into_iter().map(move |id| (table, id))
        });
        let application = Self {
            deployed: RwLock::new((west.config(), false)),
            acknowledged: Mutex::new(old.collect()),
            errors: Mutex::default(),
            rounds: AtomicUsize::new(0),
            must_stop: AtomicBool::new(false),
        };
        std::thread::scope(|scope| {
            let (application, _stop) = (&application, Stop(&application.must_stop));
            for seed in 0..2 {
                scope.spawn(move || application.write(StdRng::seed_from_u64(seed)));
            }
            application.prepare(west);
            finish(application);
            application.await_writes();
        });
        application
    }

    fn prepare(&self, west: &Server) {
        let mut db = west.db();
        for step in ["1.", "2.", "3.", "4.", "5."] {
            for block in blocks(step, "pgsql") {
                self.await_writes();
                follow(west, block);
                if step != "1." {
                    db.fails(
                        "UPDATE photo SET account_id = 2, path = 'moved' WHERE account_id = 1",
                        "23514",
                    );
                    db.fails("INSERT INTO comment (photo_id) VALUES (0)", "23503");
                }
            }
        }
        self.deploy(west, true);
        follow(west, blocks("6.", "pgsql")[2]);
        // Account 1 is on shard 167.
        let insert = "INSERT INTO photo (account_id, path, shard, id) VALUES (1, 'wrong'";
        db.fails(&format!("{insert}, 167, snowflake_next())"), "23514");
        db.fails(&format!("{insert}, 2, snowflake_next_for(2))"), "23503");
    }

    /// Returns once no writer runs the earlier version.
    pub fn deploy(&self, server: &Server, names_shard: bool) {
        *self.deployed.write().unwrap() = (server.config(), names_shard);
        self.await_writes();
    }

    pub fn await_writes(&self) {
        let before = self.rounds.load(Relaxed);
        wait_until("more writes", || self.rounds.load(Relaxed) > before + 8);
    }

    fn write(&self, mut rng: StdRng) {
        let mut connection: Option<(postgres::Config, Db)> = None;
        while !self.must_stop.load(Relaxed) {
            sleep_ms(5);
            let deployed = self.deployed.read().unwrap();
            let (config, names_shard) = &*deployed;
            if connection
                .as_ref()
                .is_none_or(|(old, _)| old.get_hosts() != config.get_hosts())
            {
                connection = Some((config.clone(), Db::connect(&mut config.clone()).unwrap()));
            }
            if let Err(error) =
                self.round(&mut connection.as_mut().unwrap().1, *names_shard, &mut rng)
            {
                let message = error
                    .as_db_error()
                    .map_or(error.to_string(), |it| it.message().into());
                self.errors.lock().unwrap().push(message);
            }
            self.rounds.fetch_add(1, Relaxed);
        }
    }

    /// Adds a photo, a comment and a visit, for an old account or for a new one.
    fn round(
        &self,
        db: &mut Db,
        names_shard: bool,
        rng: &mut StdRng,
    ) -> Result<(), postgres::Error> {
        let mut account: i64 = rng.random_range(1..=1000);
        let shard = account * 167 % 256;
        let mut insert = |table: &'static str, columns: &str, values: String| {
            let (key, made) = match names_shard {
                true => (
                    "shard, id, ",
                    format!("{shard}, snowflake_next_for({shard}), "),
                ),
                false => ("", String::new()),
            };
            let sql = format!(
                "INSERT INTO {table} ({key}{columns}) VALUES ({made}{values}) RETURNING id::bigint"
            );
            let id: i64 = db.client.query_typed(&sql, &[])?[0].get(0);
            self.acknowledged.lock().unwrap().push((table, id));
            Ok::<i64, postgres::Error>(id)
        };
        if rng.random() {
            account = insert("account", "plan_id", "1".into())?;
        }
        let photo = insert(
            "photo",
            "account_id, path",
            format!("{account}, '{}'", rng.random::<u64>()),
        )?;
        insert("comment", "photo_id", photo.to_string())?;
        insert(
            "visit",
            "account_id, day",
            format!("{account}, '{}-03-01'", rng.random_range(2026..=2027)),
        )?;
        Ok(())
    }

    /// `entry` is where the application connects. `servers_asked` counts them in a query's plan.
    #[track_caller]
    pub fn assert_all_is_in_place(&self, entry: &Server, servers_asked: impl Fn(&str) -> usize) {
        let mut db = entry.db();
        let acknowledged = self.acknowledged.lock().unwrap();
        for table in TABLES {
            let stored: Vec<i64> = db.all(&format!("SELECT id FROM {table}"));
            let expected: HashSet<i64> = acknowledged
                .iter()
                .filter(|it| it.0 == table)
                .map(|it| it.1)
                .collect();
            assert_eq!(stored.len(), expected.len(), "{table}");
            assert!(stored.iter().all(|id| expected.contains(id)), "{table}");
        }
        for (child, key, owner) in [
            ("photo", "account_id", "account"),
            ("visit", "account_id", "account"),
            ("comment", "photo_id", "photo"),
        ] {
            let all = db.id(&format!("count(*) FROM {child}"));
            db.holds(&format!("count(*) = {all} FROM {child} c JOIN {owner} o ON o.id = c.{key} AND o.shard = c.shard"
            ));
        }
        let samples = [
            (0, "SELECT min(id) FROM account"),
            (0, "SELECT max(id) FROM account"),
            (1, "SELECT 1000::bigint"),
            (2, "SELECT max(id) FROM photo"),
        ];
        let look_ups: Vec<&str> = blocks("6.", "pgsql")[1].lines().collect();
        for (look_up, sample) in samples {
            let query = look_ups[look_up].replace("$1", &db.text(sample));
            assert_ne!(db.text(&query), "", "{query}");
            assert_eq!(
                servers_asked(&db.text(&format!("EXPLAIN {query}"))),
                1,
                "{query}"
            );
        }
        assert_statements_need_no_parameter_types(&mut db);
    }
}

/// Prepares step 6's statements as a driver does that sends no types, and runs its inserts.
fn assert_statements_need_no_parameter_types(db: &mut Db) {
    let statements = blocks("6.", "pgsql")[..2].concat();
    for (n, statement) in statements.lines().enumerate() {
        db.run(&format!("PREPARE statement_{n} AS {statement}"));
    }
    let account = db.run("BEGIN").text("EXECUTE statement_0(200, 1)");
    let photo = db.text(&format!("EXECUTE statement_1(200, {account}, 'a.jpg')"));
    db.holds(&format!("shard_id_of({photo}) = 200"))
        .run("ROLLBACK");
}

/// `counts` are each server's old rows of one table.
#[track_caller]
pub fn assert_spread(counts: &[i64]) {
    let total: i64 = counts.iter().sum();
    assert!(
        total >= 1000 && counts.iter().all(|count| count * 10 <= total * 4),
        "{counts:?}"
    );
}
