//! The recipes of `docs/partitions.md`, with the distribution's pg_partman on the PostgreSQL that
//! it is packaged for.

use harness::{Db, Edition, Installation, Server};

use crate::programs::{installed, read};

/// A table of the page, words that find its blocks, and the SQL for its keys at the time `t`.
struct Recipe {
    table: &'static str,
    job: &'static str,
    repair: &'static str,
    lowest_id: &'static str,
    highest_id: &'static str,
}

const SNOWFLAKES: Recipe = Recipe {
    table: "click",
    job: "CALL maintain_by_day",
    repair: "partition_data_id",
    lowest_id: "snowflake_make(t, 0, 0)",
    highest_id: "snowflake_make(t, 8191, 1023)",
};

// Another library's ULID has no version bits, so it can lie below or above every UUIDv7 of its
// millisecond.
const UUIDS: Recipe = Recipe {
    table: "visit",
    job: "run_maintenance",
    repair: "partition_data_time",
    lowest_id: "ulid_to_uuid(rpad(left(ulid_at(t), 10), 26, '0'))",
    highest_id: "ulid_to_uuid(rpad(left(ulid_at(t), 10), 26, 'Z'))",
};

const ULIDS: Recipe = Recipe {
    table: "message",
    job: "run_maintenance",
    repair: "partition_data_time",
    lowest_id: "rpad(left(ulid_at(t), 10), 26, '0')",
    highest_id: "rpad(left(ulid_at(t), 10), 26, 'Z')",
};

/// The page's one block of code that has this text.
fn block(text: &str) -> String {
    let page = read("docs/partitions.md");
    let blocks = page.split("```").skip(1).step_by(2);
    let found: Vec<&str> = blocks.filter(|block| block.contains(text)).collect();
    assert_eq!(found.len(), 1, "blocks with {text}");
    found[0].split_once('\n').unwrap().1.into()
}

/// A server in a zone where it is still February, and where summer time starts on March 10.
fn start(edition: Edition) -> Server {
    let builder = Server::builder()
        .major(Installation::at(installed("partman")).major)
        .set("timezone = 'America/New_York'\nfsync = off")
        .clock("2030-03-01 02:00:00");
    let server = edition.start(builder);
    server.psql("postgres", &block("CREATE EXTENSION pg_partman"));
    server
}

fn partman_is_at_least(server: &Server, version: &str) -> bool {
    server.db().one(&format!(
        "SELECT string_to_array(extversion, '.')::int[] >= string_to_array('{version}', '.')::int[]
         FROM pg_extension WHERE extname = 'pg_partman'"
    ))
}

fn in_utc(server: &Server) -> Db {
    let mut db = server.db();
    db.run("SET timezone = UTC");
    db
}

impl Recipe {
    fn setup(&self, server: &Server) -> String {
        let setup = block(&format!("CREATE TABLE {} ", self.table));
        if partman_is_at_least(server, "5") {
            return setup;
        }
        setup.replace("'range',  -- on version 4: 'native'", "'native',")
    }

    fn run_job_at(&self, server: &Server, time: &str) {
        server.set_clock(time);
        server.psql("postgres", &block(self.job));
    }

    /// Asserts that the partitions are these UTC days to the last ID, and that there are no others.
    #[track_caller]
    fn has_days(&self, server: &Server, first: &str, last: &str) {
        let (table, lowest, highest) = (self.table, self.lowest_id, self.highest_id);
        let days = format!("generate_series(timestamptz '{first}', '{last}', '1 day') AS day");
        let mut db = in_utc(server);
        db.run(&format!(
            "BEGIN; CREATE TEMP TABLE landed (partition regclass, day text);
             WITH new AS (
                 INSERT INTO {table} (id, body)
                 SELECT {lowest}, day::date FROM {days}, LATERAL (SELECT day AS t) AS starts
                 UNION ALL
                 SELECT {highest}, day::date FROM {days},
                     LATERAL (SELECT day + interval '23:59:59.999' AS t) AS ends
                 RETURNING tableoid, body)
             INSERT INTO landed SELECT * FROM new"
        ));
        let wrong = db.text(&format!(
            "SELECT relid, array_agg(day) FROM pg_partition_tree('{table}')
             LEFT JOIN landed ON partition = relid
             WHERE isleaf GROUP BY relid
             HAVING CASE WHEN relid = '{table}_default'::regclass THEN count(day) > 0
                         ELSE count(day) <> 2 OR count(DISTINCT day) <> 1 END"
        ));
        assert_eq!(wrong, "", "{table} from {first} to {last}");
        db.run("ROLLBACK");
    }

    fn insert(&self, server: &Server, body: &str) -> String {
        server.db().text(&format!(
            "INSERT INTO {} (body) VALUES ('{body}') RETURNING tableoid::regclass",
            self.table
        ))
    }

    fn bodies(&self, server: &Server) -> String {
        server
            .db()
            .text(&format!("SELECT body FROM {} ORDER BY id", self.table))
    }

    /// `first_day` is the first that the setup makes.
    fn follows_the_clock(&self, server: &Server, first_day: &str) {
        server.psql("postgres", &self.setup(server));
        self.has_days(server, first_day, "2030-03-08");

        // The table has never had a row.
        self.run_job_at(server, "2030-03-02 00:00:00");
        self.has_days(server, first_day, "2030-03-09");
        self.insert(server, "old");
        self.run_job_at(server, "2030-03-03 02:00:00");
        self.insert(server, "new");

        // No more rows arrive. March 2 is kept until 30 days after its end.
        for day in ["03-10", "03-17", "03-24"] {
            self.run_job_at(server, &format!("2030-{day} 02:00:00"));
        }
        self.run_job_at(server, "2030-04-01 23:59:59");
        assert_eq!(self.bodies(server), "old\nnew");
        self.run_job_at(server, "2030-04-02 00:00:01");
        self.has_days(server, "2030-03-03", "2030-04-09");
        assert_eq!(self.bodies(server), "new");
        server.db().holds(&format!(
            "NOT EXISTS (SELECT FROM pg_class WHERE relname ~ '^{}_p[0-9]+$' AND NOT relispartition)",
            self.table
        ));
    }

    /// Goes on from [`Self::follows_the_clock`].
    fn recovers_from_a_stopped_job(&self, server: &Server) {
        let default = format!("{}_default", self.table);
        server.set_clock("2030-04-10 02:00:00");
        assert_eq!(self.insert(server, "late"), default);
        let repair = block(self.repair).replace("visit", self.table);
        server.psql("postgres", &repair);
        self.run_job_at(server, "2030-04-10 03:00:00");
        self.has_days(server, "2030-03-11", "2030-04-17");
        assert_eq!(self.bodies(server), "late");
        server
            .db()
            .holds(&format!("NOT EXISTS (SELECT FROM {default})"));
    }
}

#[test]
fn snowflake_partitions_are_made_and_retired_by_the_clock() {
    let server = start(Edition::Native);
    SNOWFLAKES.follows_the_clock(&server, "2030-03-01");
    SNOWFLAKES.recovers_from_a_stopped_job(&server);
}

#[test]
fn snowflake_partitions_are_made_and_retired_in_the_portable_edition_too() {
    SNOWFLAKES.follows_the_clock(&start(Edition::Portable), "2030-03-01");
}

/// With an older pg_partman, such as Debian 12's, this shows only that the page is right to ask for 5.2.
#[test]
fn the_uuid_and_ulid_recipes_are_refused_before_partman_5_2_and_work_from_then_on() {
    let server = start(Edition::Native);
    if !partman_is_at_least(&server, "5.2") {
        for recipe in [UUIDS, ULIDS] {
            let report = server.db().fails(&recipe.setup(&server), "42883");
            assert!(report.contains("p_time_encoder"), "{report}");
        }
        return;
    }
    // A server for each, since the job serves both tables.
    let other = start(Edition::Native);
    for (recipe, server) in [(UUIDS, &server), (ULIDS, &other)] {
        recipe.follows_the_clock(server, "2030-02-22");
        if partman_is_at_least(server, "5.3") {
            recipe.recovers_from_a_stopped_job(server);
        }
    }
    let lower_case = "INSERT INTO message VALUES (lower(ulid()))";
    other.db().fails(lower_case, "23514");
}

#[test]
fn the_partitions_made_by_hand_are_utc_months_for_each_kind_of_key() {
    let server = start(Edition::Native);
    let page = read("docs/partitions.md");
    for (key, id) in [
        ("Snowflake", SNOWFLAKES.lowest_id),
        ("UUIDv7", "uuidv7_at(t)"),
        ("ULID", UUIDS.lowest_id),
        ("ULID, in upper case", ULIDS.lowest_id),
    ] {
        let row = page
            .lines()
            .find(|line| line.starts_with(&format!("| {key} | `")));
        let cells: Vec<&str> = row.unwrap().split('`').skip(1).step_by(2).collect();
        let [column, default, bound] = cells[..] else {
            panic!("{cells:?}")
        };
        let mut recipe = block("CREATE TABLE event ")
            .replace("bigint", column)
            .replace("snowflake_next()", default);
        for month in ["month", "(month + interval '1 month')"] {
            let time = format!("{month} AT TIME ZONE 'UTC'");
            recipe = recipe.replace(
                &format!("snowflake_min({time})"),
                &bound.replace('…', &time),
            );
        }
        server.psql("postgres", &recipe);
        let mut db = in_utc(&server);
        let landed = db.text(&format!(
            "INSERT INTO event SELECT {id} FROM unnest(ARRAY[
                 '2030-03-31 23:59:59.999', '2030-04-01', '2031-02-28 23:59:59.999']::timestamptz[]) AS t
             RETURNING tableoid::regclass"
        ));
        assert_eq!(landed, "event_2030_03\nevent_2030_04\nevent_2031_02");
        db.run("DROP TABLE event");
    }
}
