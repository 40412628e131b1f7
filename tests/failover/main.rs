//! How long inserts stop when real Patroni moves the primary.
//!
//! Each way of making keys has a database in one cluster, so all go through the very same event as
//! `bigserial` does.

mod patroni;
mod writer;

use std::time::{Duration, Instant};

use harness::{Server, sleep_ms, wait_until};

use patroni::Cluster;
use writer::Writer;

/// A lease that had to be waited for would stop inserts for most of this.
const LONG_LEASE: &str = "30min";
const DEFAULT_LEASE: &str = "60s";
/// How much longer than `bigserial` a busy machine may make a gap.
const ALLOWANCE: Duration = Duration::from_secs(20);

const FIXED: i32 = 5;
const PICKED: i32 = -1;

#[derive(Clone, Copy, Debug)]
enum Coordinator {
    Outside,
    InTheCluster,
}

struct LeaseHost {
    cluster: Cluster,
    outside: Server,
    databases: usize,
}

impl LeaseHost {
    fn start() -> Self {
        let cluster = Cluster::start();
        cluster.connect("postgres").run("CREATE EXTENSION idgen");
        Self {
            cluster,
            outside: Server::builder().start(),
            databases: 0,
        }
    }

    /// Makes a database, with a namespace of its own, and starts to insert there.
    fn writer(&mut self, name: &str, key: &str, set_up: &str) -> Writer {
        self.databases += 1;
        let database = format!("app{}", self.databases);
        self.cluster
            .connect("postgres")
            .run(&format!("CREATE DATABASE {database}"));
        self.cluster.connect(&database).run(&format!(
            "CREATE EXTENSION idgen;
             CREATE TABLE event (id {key} PRIMARY KEY);
             ALTER DATABASE {database} SET idgen.namespace = {database};
             {}",
            set_up.replace(
                "SET idgen.",
                &format!("ALTER DATABASE {database} SET idgen.")
            )
        ));
        let writer = Writer::start(name, self.cluster.config(&database));
        wait_for_inserts([&writer]);
        writer
    }

    fn bigserial(&mut self) -> Writer {
        self.writer("bigserial", "bigserial", "")
    }

    fn snowflakes(&mut self, name: &str, set_up: &str) -> Writer {
        self.writer(name, "bigint DEFAULT snowflake_next()", set_up)
    }

    fn unleased(&mut self) -> Writer {
        self.snowflakes("no leases", "SET idgen.shard_id = 5")
    }

    fn leased(&mut self, shard: i32, coordinator: Coordinator, duration: &str) -> Writer {
        let (server, mapping) = match coordinator {
            Coordinator::InTheCluster => self.cluster.foreign_options("postgres"),
            Coordinator::Outside => (
                format!(
                    "host '{}', port '5432', dbname 'postgres'",
                    self.outside.host()
                ),
                "user 'postgres'".into(),
            ),
        };
        let number = if shard == PICKED { "picked" } else { "fixed" };
        self.snowflakes(
            &format!("{number} number, {duration} lease, coordinator {coordinator:?}"),
            &format!(
                "CREATE EXTENSION postgres_fdw;
                 CREATE SERVER ids FOREIGN DATA WRAPPER postgres_fdw OPTIONS ({server});
                 CREATE USER MAPPING FOR PUBLIC SERVER ids OPTIONS ({mapping});
                 SET idgen.coordinator = ids;
                 SET idgen.lease = on;
                 SET idgen.lease_duration = '{duration}';
                 SET idgen.shard_id = {shard}"
            ),
        )
    }
}

fn wait_for_inserts<'a>(writers: impl IntoIterator<Item = &'a Writer>) {
    let now = Instant::now();
    for writer in writers {
        wait_until(&format!("inserts with {}", writer.name), || {
            writer.has_inserted_since(now)
        });
    }
}

fn print_gap(writer: &Writer, start: Instant) {
    let seconds = writer.gap_since(start).as_secs_f64();
    println!("{seconds:6.1} s  {}", writer.name);
}

/// The first of the writers has `bigserial`.
fn assert_gaps_as_with_bigserial(event: &str, writers: &[Writer], start: Instant) {
    wait_for_inserts(writers);
    println!("\n{event}:");
    for writer in writers {
        print_gap(writer, start);
        assert!(writer.gap_since(start) < writers[0].gap_since(start) + ALLOWANCE);
        for refusal in ["is leased to", "previous holder"] {
            assert_eq!(writer.error_since(start, refusal), None);
        }
        writer.assert_no_repeat();
    }
}

#[test]
fn a_switchover_under_leases_stops_inserts_as_briefly_as_with_bigserial_also_after_a_crash() {
    let mut site = LeaseHost::start();
    let mut writers = vec![site.bigserial(), site.unleased()];
    for shard in [FIXED, PICKED] {
        for coordinator in [Coordinator::Outside, Coordinator::InTheCluster] {
            writers.push(site.leased(shard, coordinator, LONG_LEASE));
        }
    }

    let start = Instant::now();
    site.cluster.switch_over();
    assert_gaps_as_with_bigserial("A switchover", &writers, start);

    site.cluster.wait_for_synchronous_standby();
    let start = Instant::now();
    site.cluster.crash_primary();
    assert_gaps_as_with_bigserial("A crash, and a restart in place", &writers, start);

    let start = Instant::now();
    site.cluster.switch_over();
    assert_gaps_as_with_bigserial("A switchover soon after that", &writers, start);
}

#[test]
fn after_a_failover_only_a_fixed_leased_number_waits_for_the_old_lease() {
    let mut site = LeaseHost::start();
    let mut prompt = vec![site.bigserial(), site.unleased()];
    let (mut waiting, mut kept_out) = (Vec::new(), Vec::new());
    for coordinator in [Coordinator::Outside, Coordinator::InTheCluster] {
        prompt.push(site.leased(PICKED, coordinator, LONG_LEASE));
        kept_out.push(site.leased(FIXED, coordinator, LONG_LEASE));
        waiting.push(site.leased(FIXED, coordinator, DEFAULT_LEASE));
    }

    let start = Instant::now();
    site.cluster.lose_primary();
    let promoted = Instant::now();
    assert_gaps_as_with_bigserial("A failover", &prompt, start);

    // So that what is left of the lease is well within the time that a wait may take.
    sleep_ms(
        Duration::from_secs(45)
            .saturating_sub(start.elapsed())
            .as_millis() as u64,
    );
    wait_for_inserts(&waiting);
    for writer in &waiting {
        print_gap(writer, start);
        writer.assert_no_repeat();
    }
    for writer in &kept_out {
        assert!(writer.error_since(promoted, "is leased to").is_some());
        assert!(!writer.has_inserted_since(promoted));
    }
}
