//! `make bench`: ratios from interleaved rounds of one run, against real servers.
//! An argument keeps the sections whose names contain it.

mod chart;
mod coordinated;
mod every_function;
mod generators;
mod inserts;
mod measure;
mod migration;
mod peers;
mod portable;
mod queries;
mod released;
mod scale;
mod settle;
mod shards;

use harness::{Builder, Server};

/// PostgreSQL's defaults where the tests' differ, and room for the tables.
fn server() -> Builder {
    let settings = "idgen.shard_id = 5\nshared_buffers = 1GB\nmax_wal_size = 8GB\nwal_writer_delay = 200ms\nautovacuum = off";
    Server::builder()
        .set(settings)
        .set("max_parallel_workers_per_gather = 0")
}

fn main() {
    let sections: &[(&str, fn())] = &[
        ("generators", generators::against_yardsticks),
        ("decoders", generators::decoders),
        ("text forms", generators::text_forms),
        ("queries", queries::by_time),
        ("reading new rows", settle::reading),
        ("released", released::compare),
        ("health", released::health),
        ("every native function", every_function::native),
        ("every portable function", every_function::portable),
        ("portable calls", portable::calls),
        ("portable crowds", portable::crowds),
        ("sustained", scale::sustained),
        ("memory", scale::memory),
        ("many", scale::many_generators),
        ("shards", shards::rates),
        ("shards with a standby", shards::flushes),
        ("coordinator", coordinated::ranges_and_leases),
        ("bulk", inserts::bulk),
        ("pgbench", inserts::single_rows),
        ("latency", inserts::first_calls),
        ("migration", migration::stalls),
        ("printing plans", migration::printing),
        ("swap", migration::busy_swap),
        ("peers", peers::compare),
    ];
    let only: String = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
        .unwrap_or_default();
    println!(
        "{}",
        server()
            .start()
            .db()
            .text("SELECT split_part(version(), ' on ', 1)")
    );
    println!("Ratios are medians of rounds, with the lower and upper quartile in brackets.");
    for (name, run) in sections.iter().filter(|(name, _)| name.contains(&only)) {
        println!("\n## {name}\n");
        run();
    }
}
