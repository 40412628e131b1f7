//! Runs real servers through seeded faults under concurrent clients, and looks for a repeated ID.
//!
//! usage: chaos SECONDS [SEED]
//!
//! The seed fixes the faults and the clients' choices, but not how the two fall together.

mod clients;
mod cluster;
mod faults;
mod meddling;
mod pair;
mod portable;
mod readers;
mod record;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use harness::sleep_ms;
use rand::prelude::*;

use clients::Clients;
use cluster::Cluster;
use faults::Fault;
use record::Record;

/// Service is back within seconds. The limit is only there to end a run that has failed.
const RESUME_LIMIT: Duration = Duration::from_secs(90);

fn main() -> ExitCode {
    let arguments: Result<Vec<u64>, _> = std::env::args()
        .skip(1)
        .map(|argument| argument.parse())
        .collect();
    let (seconds, seed) = match arguments.as_deref() {
        Ok(&[seconds]) => (seconds, rand::random::<u32>().into()),
        Ok(&[seconds, seed]) => (seconds, seed),
        _ => {
            eprintln!("usage: chaos SECONDS [SEED]");
            return ExitCode::from(2);
        }
    };
    println!("seed {seed}; replay with: make chaos SECONDS={seconds} SEED={seed}");
    let outcome = std::panic::catch_unwind(|| run(Duration::from_secs(seconds), seed));
    // Said again, since the servers' logs have been printed after it.
    if let Some(why) = outcome
        .as_ref()
        .err()
        .and_then(|panic| panic.downcast_ref::<String>())
    {
        println!("seed {seed} failed: {why}");
    }
    let has_passed = outcome.is_ok();
    println!(
        "{} passed, {} failed",
        u8::from(has_passed),
        u8::from(!has_passed)
    );
    if has_passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn run(length: Duration, seed: u64) {
    let mut rng = StdRng::seed_from_u64(seed);
    let record = Arc::new(Record::default());
    let mut cluster = Cluster::start();
    let clients = Clients::start(&cluster, &record, &mut rng);
    await_service(&record);

    let start = Instant::now();
    let mut faults: BTreeMap<Fault, u32> = BTreeMap::new();
    // Dealt from a deck, so that a short run meets every kind too.
    let mut deck: Vec<Fault> = Vec::new();
    while start.elapsed() < length && record.failures().is_empty() {
        if deck.is_empty() {
            deck = Fault::DECK.to_vec();
            deck.shuffle(&mut rng);
        }
        let fault = deck.pop().unwrap();
        print!("{:7.1} s  ", start.elapsed().as_secs_f64());
        fault.strike(&mut cluster, &mut rng);
        *faults.entry(fault).or_default() += 1;
        sleep_ms(rng.random_range(200..1500));
    }

    cluster.pairs.iter_mut().for_each(|pair| pair.set_clock(0));
    let calm = Instant::now();
    await_service(&record);
    let resumed = calm.elapsed();
    clients.stop();
    cluster.pairs.iter().for_each(pair::Pair::check_logs);

    println!(
        "\n{:>12} faults in {:.0} s",
        faults.values().sum::<u32>(),
        (calm - start).as_secs_f64()
    );
    faults
        .iter()
        .for_each(|(fault, count)| println!("{count:>12}   {fault:?}"));
    record.print();
    let failures = record.failures();
    assert!(
        failures.is_empty(),
        "{}",
        failures[..failures.len().min(10)].join("\n")
    );
    println!(
        "no repeats; every service was back {:.1} s after the last fault",
        resumed.as_secs_f64()
    );
}

/// Waits until every service has answered a call that began after now, or the run has failed.
fn await_service(record: &Record) {
    let start = Instant::now();
    while record.failures().is_empty() {
        let silent: Vec<_> = cluster::services()
            .filter(|service| !record.has_served_since(service, start))
            .collect();
        if silent.is_empty() {
            return;
        }
        if start.elapsed() > RESUME_LIMIT {
            for service in silent {
                record.fail(format!(
                    "{service:?} does not serve: {}",
                    record.last_refusal(&service)
                ));
            }
        }
        sleep_ms(50);
    }
}
