//! A database with the portable edition, on one of the servers that the faults strike.
//!
//! That edition answers only for the IDs that committed rows hold, so here a primary key is the
//! judge: its error fails the run, as does an ID that is not above every row that was there.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use harness::{Edition, Server, sleep_ms};

use crate::clients::APPLICATION;
use crate::cluster::PORTABLE;
use crate::record::Record;

/// Its place in the cluster's pairs.
pub const PAIR: usize = 1;
const BATCH: usize = 100;

pub fn set_up(server: &Server) {
    server
        .db()
        .run("CREATE ROLE owner LOGIN")
        .run("CREATE DATABASE portable OWNER owner");
    Edition::Portable.install(server, "portable");
    server.connect("portable", "owner").run(
        "SELECT idgen_set_shard(1002); CREATE TABLE kept (id bigint PRIMARY KEY,
                  preset bigint UNIQUE DEFAULT snowflake_next_as('discord'),
                  other bigint UNIQUE DEFAULT snowflake_next_as('twitter, epoch=2020-01-01'))",
    );
}

pub fn write(host: &str, record: &Record, must_stop: &AtomicBool) {
    let mut config = postgres::Config::new();
    config
        .host_path(host)
        .dbname("portable")
        .user("owner")
        .application_name(APPLICATION);
    let sql = format!(
        "WITH added AS (INSERT INTO kept SELECT {} FROM generate_series(1, {BATCH}) RETURNING *)
         SELECT min(id) > (SELECT coalesce(max(id), 0) FROM kept)
            AND min(preset) > (SELECT coalesce(max(preset), 0) FROM kept)
            AND min(other) > (SELECT coalesce(max(other), 0) FROM kept) FROM added",
        PORTABLE.source.call()
    );
    let session = || -> Result<(), postgres::Error> {
        let mut connection = config.connect(postgres::NoTls)?;
        while !must_stop.load(Relaxed) {
            let asked = Instant::now();
            if !connection.query_one(&sql, &[])?.get::<_, bool>(0) {
                record.fail("the portable edition went back under a committed row".into());
            }
            record.served(PORTABLE, asked, BATCH);
            sleep_ms(10);
        }
        Ok(())
    };
    while !must_stop.load(Relaxed) {
        if let Err(error) = session() {
            record.refused(Some(PORTABLE), &error);
            sleep_ms(50);
        }
    }
}
