//! Readers that poll a table for new rows, in each edition, while its writers commit out of order.
//!
//! The one that calls `snowflake_settle` must see each committed row exactly once. The one that
//! only asks for higher IDs must miss some, or the run has not tested anything.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use harness::sleep_ms;
use postgres::{Client, Config, Error, NoTls};
use rand::prelude::*;

use crate::clients::APPLICATION;
use crate::record::Record;

/// Databases of `portable::PAIR`, whose numbers are not leased.
pub const DATABASES: [&str; 2] = ["postgres", "portable"];
const TABLE: &str = "CREATE TABLE IF NOT EXISTS event (id bigint PRIMARY KEY)";
const LAYOUT: &str = "routed, shard=2, node=10, sequence=11";

#[derive(Default)]
struct Seen {
    settled: Vec<i64>,
    below: i64,
    plain: Vec<i64>,
}

fn read(client: &mut Client, seen: &mut Seen) -> Result<(), Error> {
    let ids = |client: &mut Client, condition: String| -> Result<Vec<i64>, Error> {
        let rows = client.query(
            &format!("SELECT id FROM event WHERE {condition} ORDER BY id"),
            &[],
        )?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    };
    let last = seen.plain.last().copied().unwrap_or(0);
    seen.plain.extend(ids(client, format!("id > {last}"))?);
    // A simple query's result comes only once its transaction has committed.
    let call = client.simple_query(&format!("CALL snowflake_settle('event', 'id', '{LAYOUT}')"))?;
    let below: Option<i64> = call.iter().find_map(|message| match message {
        postgres::SimpleQueryMessage::Row(row) => row.get(0)?.parse().ok(),
        _ => None,
    });
    let below = below.unwrap();
    seen.settled.extend(ids(
        client,
        format!("id >= {} AND id < {below}", seen.below),
    )?);
    seen.below = below;
    Ok(())
}

/// Repeats `step` on a connection, through any errors, until it returns false.
fn repeat(
    config: &Config,
    mut step: impl FnMut(&mut Client) -> Result<bool, Error>,
    may_retry: impl Fn() -> bool,
) {
    while may_retry() {
        let mut session = || -> Result<(), Error> {
            let mut client = config.connect(NoTls)?;
            while step(&mut client)? {}
            Ok(())
        };
        if session().is_ok() {
            return;
        }
        sleep_ms(50);
    }
}

pub fn run(host: &str, database: &str, seed: u64, record: &Record, must_stop: &AtomicBool) {
    let mut config = Config::new();
    config
        .host_path(host)
        .dbname(database)
        .user("postgres")
        .application_name(APPLICATION);
    let (config, goes_on, seen) = (
        &config,
        || !must_stop.load(Relaxed),
        Mutex::new(Seen::default()),
    );
    config.connect(NoTls).unwrap().batch_execute(TABLE).unwrap();
    std::thread::scope(|scope| {
        for writer in 0..3 {
            let mut rng = StdRng::seed_from_u64(seed + writer);
            let write = move |client: &mut Client| {
                let shard: u8 = rng.random_range(0..4);
                client.batch_execute(&format!(
                    "BEGIN; INSERT INTO event VALUES (snowflake_next_for({shard}, '{LAYOUT}'))"
                ))?;
                sleep_ms(rng.random_range(0..60));
                client.batch_execute("COMMIT").map(|()| goes_on())
            };
            scope.spawn(move || repeat(config, write, goes_on));
        }
        let poll = |client: &mut Client| {
            sleep_ms(40);
            read(client, &mut seen.lock().unwrap()).map(|()| goes_on())
        };
        repeat(config, poll, goes_on);
    });

    let (mut client, mut seen) = (config.connect(NoTls).unwrap(), seen.into_inner().unwrap());
    let rows = client
        .query("SELECT id FROM event ORDER BY id", &[])
        .unwrap();
    let committed: Vec<i64> = rows.iter().map(|row| row.get(0)).collect();
    harness::wait_until("the reader to pass the last row", || {
        read(&mut client, &mut seen).is_ok() && Some(&seen.below) > committed.last()
    });
    // A commit whose wait for the standby is cancelled can be read, and then lost in a failover.
    let read = seen.settled.len();
    for ids in [&mut seen.settled, &mut seen.plain] {
        ids.retain(|id| committed.binary_search(id).is_ok());
    }
    let (all, kept) = (committed.len(), seen.settled.len());
    let missed = all - seen.plain.len();
    println!(
        "in {database}, the plain reader missed {missed} of {all} rows, and the other saw {kept}, \
         and {} more that a failover then lost",
        read - kept
    );
    if seen.settled != committed || missed == 0 {
        record.fail(format!(
            "the readers in {database} did not see what they should"
        ));
    }
}
