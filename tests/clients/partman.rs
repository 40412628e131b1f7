//! The recipes of `docs/partitions.md`, on each version of pg_partman that the page tells apart.

use harness::{Db, Edition, Server};

use crate::programs::read;

/// The versions of pg_partman from one up to, but not including, another.
type Versions = [&'static str; 2];

const V4: Versions = ["4", "5"];
const V5_2: Versions = ["5.2", "5.3"];
const V5_3_OR_LATER: Versions = ["5.3", "6"];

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
        .set("timezone = 'America/New_York'\nfsync = off")
        .clock("2030-03-01 02:00:00");
    edition.start(builder)
}

/// Such a server with one of these versions of pg_partman. Panics if it has none of them.
fn start_with_partman(edition: Edition, [from, below]: Versions) -> Server {
    let server = start(edition);
    let numbers = |version: &str| format!("string_to_array({version}, '.')::int[]");
    let version = server.db().text(&format!(
        "SELECT version FROM pg_available_extension_versions
         WHERE CASE WHEN name = 'pg_partman' THEN {0} >= {1} AND {0} < {2} END
         ORDER BY {0} DESC LIMIT 1",
        numbers("version"),
        numbers(&format!("'{from}'")),
        numbers(&format!("'{below}'")),
    ));
    assert!(
        !version.is_empty(),
        "there is no pg_partman from {from} and below {below}: run scripts/dev/test-clients"
    );
    println!("pg_partman {version}");
    let create = "CREATE EXTENSION pg_partman";
    server.psql(
        "postgres",
        &block(create).replace(create, &format!("{create} VERSION '{version}'")),
    );
    server
}

fn has_partman_4(server: &Server) -> bool {
    server
        .db()
        .one("SELECT extversion LIKE '4.%' FROM pg_extension WHERE extname = 'pg_partman'")
}

fn in_utc(server: &Server) -> Db {
    let mut db = server.db();
    db.run("SET timezone = UTC");
    db
}

impl Recipe {
    fn setup(&self, server: &Server) -> String {
        let setup = block(&format!("CREATE TABLE {} ", self.table));
        if !has_partman_4(server) {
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
        if self.table == SNOWFLAKES.table {
            server
                .db()
                .run("CREATE TABLE comment (click bigint REFERENCES click)");
        }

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

    /// Goes on from [`Self::follows_the_clock`] until a row lands in the default partition, and
    /// returns the page's SQL that moves it out.
    fn stop_the_job(&self, server: &Server) -> String {
        server.set_clock("2030-04-10 02:00:00");
        assert_eq!(
            self.insert(server, "late"),
            format!("{}_default", self.table)
        );
        block(self.repair).replace("visit", self.table)
    }

    fn recovers_from_a_stopped_job(&self, server: &Server) {
        server.psql("postgres", &self.stop_the_job(server));
        self.run_job_at(server, "2030-04-10 03:00:00");
        self.has_days(server, "2030-03-11", "2030-04-17");
        assert_eq!(self.bodies(server), "late");
        server
            .db()
            .holds(&format!("NOT EXISTS (SELECT FROM {}_default)", self.table));
    }
}

#[test]
fn snowflake_partitions_are_made_and_retired_by_the_clock() {
    for versions in [V4, V5_2, V5_3_OR_LATER] {
        let server = start_with_partman(Edition::Native, versions);
        SNOWFLAKES.follows_the_clock(&server, "2030-03-01");
        SNOWFLAKES.recovers_from_a_stopped_job(&server);
    }
}

#[test]
fn snowflake_partitions_are_made_and_retired_in_the_portable_edition_too() {
    for versions in [V4, V5_3_OR_LATER] {
        let server = start_with_partman(Edition::Portable, versions);
        SNOWFLAKES.follows_the_clock(&server, "2030-03-01");
    }
}

#[test]
fn the_uuid_and_ulid_recipes_are_refused_by_partman_4() {
    let server = start_with_partman(Edition::Native, V4);
    for recipe in [UUIDS, ULIDS] {
        let report = server.db().fails(&recipe.setup(&server), "42883");
        assert!(report.contains("p_time_encoder"), "{report}");
    }
}

#[test]
fn uuid_and_ulid_partitions_follow_the_clock_on_partman_5_2_which_cannot_repair_them() {
    // A server for each, since the job serves both tables.
    for recipe in [UUIDS, ULIDS] {
        let server = start_with_partman(Edition::Native, V5_2);
        recipe.follows_the_clock(&server, "2030-02-22");
        let report = server.db().fails(&recipe.stop_the_job(&server), "P0001");
        assert!(
            report.contains("without time based control column"),
            "{report}"
        );
    }
}

#[test]
fn uuid_and_ulid_partitions_follow_the_clock_and_can_be_repaired_from_partman_5_3() {
    for recipe in [UUIDS, ULIDS] {
        let server = start_with_partman(Edition::Native, V5_3_OR_LATER);
        recipe.follows_the_clock(&server, "2030-02-22");
        recipe.recovers_from_a_stopped_job(&server);
    }
}

#[test]
fn the_table_of_ulids_as_text_refuses_one_in_lower_case() {
    let server = start_with_partman(Edition::Native, V5_3_OR_LATER);
    server.psql("postgres", &ULIDS.setup(&server));
    let lower_case = "INSERT INTO message VALUES (lower(ulid()))";
    server.db().fails(lower_case, "23514");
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
