//! Monitoring of large schemas: its cost, and the number of its findings.

use harness::{Db, Server};

use crate::support::bulk::{repeat, without_fsync};

/// The processor time, in ticks, and the peak of private memory, in kB, of a new connection's check.
/// Unlike the time on the clock, neither depends much on what else the machine is doing.
fn cost_of_a_check(server: &Server) -> (u64, u64) {
    let mut db = server.db();
    let process = format!("/proc/{}", db.pid());
    let peak_kb = || -> u64 {
        let status = std::fs::read_to_string(format!("{process}/status")).unwrap();
        let peak = status.split("VmPeak:").nth(1).unwrap();
        peak.split_whitespace().next().unwrap().parse().unwrap()
    };
    let before_kb = peak_kb();
    db.run("SELECT idgen_health()");
    let stat = std::fs::read_to_string(format!("{process}/stat")).unwrap();
    let times = stat
        .rsplit(") ")
        .next()
        .unwrap()
        .split(' ')
        .skip(11)
        .take(2);
    let ticks = times.map(|ticks| ticks.parse::<u64>().unwrap()).sum();
    (ticks, peak_kb() - before_kb)
}

/// Adds `count` each of tables, partitions and generators, numbered on from `after`.
fn grow(db: &mut Db, after: usize, count: usize) {
    repeat(
        db,
        count,
        &format!(
            "EXECUTE format($f$
                 CREATE SEQUENCE s%1$s; SELECT snowflake_register('s%1$s');
                 CREATE TABLE t%1$s (id bigint PRIMARY KEY DEFAULT snowflake_nextval('s%1$s'),
                                     code varchar(21) UNIQUE DEFAULT nanoid());
                 CREATE TABLE p%1$s PARTITION OF parent%2$s FOR VALUES IN (%1$s) $f$,
                 n + {after}, n % 20)"
        ),
    );
}

mod slow {
    use super::*;

    /// `IDGEN_SCHEMA_SIZE=10000` runs it at the full size, which takes minutes to build.
    #[test]
    fn ten_times_the_schema_costs_a_check_about_ten_times_as_much() {
        let size: usize =
            std::env::var("IDGEN_SCHEMA_SIZE").map_or(1000, |size| size.parse().unwrap());
        let server = without_fsync(Server::builder().set("idgen.shard_id = 5")).start();
        let mut db = server.db();
        repeat(
            &mut db,
            20,
            "EXECUTE format('CREATE TABLE parent%s (n int, id bigint DEFAULT snowflake_next()) PARTITION BY LIST (n)', n - 1)",
        );
        grow(&mut db, 0, size / 10);
        let small = cost_of_a_check(&server);
        grow(&mut db, size / 10, size - size / 10);
        let large = cost_of_a_check(&server);
        println!("ticks and kB: {small:?}, and then {large:?}");
        assert!(large.0 < 20 * small.0 && large.1 < 20 * small.1);
    }
}
