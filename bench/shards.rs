//! Many logical shards in one database.

use harness::{Mode, Proxy, Server, wait_until};

use crate::inserts::pgbench;
use crate::measure::Target::{AtLeast, AtMost};
use crate::measure::{Rounds, per_row, seconds, settle};
use crate::server;

const GENERATORS: usize = 1024;

pub fn rates() {
    let server = server().start();
    let mut db = server.db();
    db.run("CREATE SEQUENCE plain");
    let calls = [
        "nextval('plain')",
        "snowflake_next(n & 63)",
        "snowflake_next_for(n & 1023)",
        "snowflake_next_for(n & 8191)",
    ];
    println!("Nanoseconds a row, for ten million in a row:");
    let rounds = Rounds::run(3, &calls, |call| {
        settle(&mut db);
        per_row(&mut db, call, 10_000_000)
    });
    for call in &calls[1..] {
        rounds.ratio(call, calls[0], AtMost(0.5));
    }
    println!("In bursts:");
    let (call, clock) = ("snowflake_next_for(n & 1023)", "clock_timestamp()");
    Rounds::of_pair(&mut db, [call, clock]).ratio(call, clock, AtMost(1.4));
}

/// A synchronous standby whose answers take 3 ms longer.
fn distant_standby_of(primary: &Server, network: &Proxy) -> Server {
    let standby = server().synchronous_standby_of(primary);
    network.set(Mode::Delay(3));
    let sender = || {
        primary
            .db()
            .text("SELECT max(pid) FROM pg_stat_replication WHERE sync_state = 'sync'")
    };
    let direct = sender();
    standby.configure(
        "primary_conninfo",
        &format!("host={} user=postgres", network.host()),
    );
    wait_until("the standby to reconnect", || {
        ![direct.as_str(), "", "NULL"].contains(&sender().as_str())
    });
    standby
}

pub fn flushes() {
    let primary = server().start();
    let mut db = primary.db();
    db.run(&format!(
        "DO $$ BEGIN FOR n IN 1..{GENERATORS} LOOP
            EXECUTE format('CREATE SEQUENCE s%s', n);
            PERFORM snowflake_register(format('s%s', n), 'idgen', n);
         END LOOP; END $$"
    ));
    db.run(
        "CREATE TABLE in_turn AS SELECT seq::regclass FROM generate_series(1, 100) AS n, _idgen.generators ORDER BY n, seq;
         CREATE TABLE t (id bigint PRIMARY KEY); CREATE SEQUENCE plain",
    );
    let network = Proxy::to(&primary);
    let _standby = distant_standby_of(&primary, &network);

    let mut count: i64 = 0;
    let elapsed = seconds(|| {
        for _ in 0..50 {
            count += db.id("count(snowflake_nextval(seq)) FROM in_turn");
        }
    });
    let rate = count as f64 / elapsed;
    println!(
        "{GENERATORS} named generators in turn: {rate:.0} IDs a second  {}",
        AtLeast(100_000.0).verdict(rate)
    );

    let keys = [
        "nextval('plain')",
        "snowflake_next_for(:shard)",
        "snowflake_nextval(('s' || :shard)::regclass)",
    ];
    for clients in [1, 16] {
        println!("Single-row inserts a second over random shards, from {clients} connections:");
        let rounds = Rounds::run(9, &keys, |key| {
            db.run("TRUNCATE t");
            let script =
                format!("\\set shard random(1, {GENERATORS})\nINSERT INTO t VALUES ({key})");
            pgbench(&primary, &script, clients).0
        });
        for key in &keys[1..] {
            rounds.ratio(key, keys[0], AtLeast(0.9));
        }
    }
}
