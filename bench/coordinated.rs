//! Ranges and leases from another server.

use harness::{Db, Mode, Proxy};

use crate::measure::Target::{AtLeast, AtMost};
use crate::measure::{BURST, Rounds, per_row, settle};
use crate::server;

const VALUE: &str = "range_next('c')";

pub fn ranges_and_leases() {
    let (hq, shard) = (server().start(), server().start());
    let network = Proxy::to(&hq);
    hq.db().run("SELECT range_create('c', step => 100)");
    let connect = |name: &str, host: &str, settings: &[&str]| {
        let mut db = shard.create_database(name, &[settings, &["idgen.coordinator = hq"]].concat());
        db.run(&format!(
            "CREATE SEQUENCE plain; CREATE EXTENSION dblink;
             CREATE SERVER hq FOREIGN DATA WRAPPER dblink_fdw OPTIONS (host '{host}', dbname 'postgres');
             CREATE USER MAPPING FOR PUBLIC SERVER hq OPTIONS (user 'postgres')"
        ));
        db
    };
    let (mut near, mut far) = (
        connect("near", hq.host(), &[]),
        connect("far", network.host(), &[]),
    );

    println!("Nanoseconds a row:");
    Rounds::of_pair(&mut near, ["nextval('plain')", VALUE]).ratio(
        "nextval('plain')",
        VALUE,
        AtLeast(3.0),
    );

    network.set(Mode::Delay(50));
    let counts = |db: &mut Db| {
        ["issued", "reservations", "waits"]
            .map(|count| db.id(&format!("{count} FROM idgen_status")))
    };
    per_row(&mut far, VALUE, 50_000_000);
    let before = counts(&mut far);
    let rounds = Rounds::run(31, &["no delay", "50 ms delay"], |name| {
        per_row(
            if name == "no delay" {
                &mut near
            } else {
                &mut far
            },
            VALUE,
            30_000_000,
        )
    });
    rounds.ratio("no delay", "50 ms delay", AtLeast(0.9));
    let after = counts(&mut far);
    let [issued, claims, waits] = [0, 1, 2].map(|n| after[n] - before[n]);
    let per_claim = (issued / claims.max(1)) as f64;
    println!(
        "With the delay: {per_claim} IDs a claim, and {waits} calls waited  {}",
        AtLeast(100_000.0).verdict(per_claim)
    );

    // One connection does both, so that both run on the same core and in the same memory.
    let mut db = connect("leased", hq.host(), &["idgen.lease_duration = '6s'"]);
    let rounds = Rounds::run(21, &["lease on", "lease off"], |name| {
        settle(db.run(&name.replace("lease", "SET idgen.lease =")));
        per_row(&mut db, "snowflake_next()", BURST)
    });
    rounds.ratio("lease on", "lease off", AtMost(1.1));
    println!(
        "Over those rounds and their renewals, {} call waited, the first included.",
        db.id("waits FROM idgen_status")
    );
}
