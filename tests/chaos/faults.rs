//! The faults. Each leaves every server running, with a synchronous standby.

use harness::sleep_ms;
use rand::prelude::*;

use crate::clients::APPLICATION;
use crate::cluster::{CONTESTED_SHARD, Cluster, DATABASES, Number};
use crate::meddling;
use crate::pair::Pair;

/// How far a clock stays off. Whatever it has been ahead, its server must later wait out.
const MAX_OFFSET_MS: i64 = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Crash,
    CleanRestart,
    BackendKilled,
    BackendsTerminated,
    QueriesCancelled,
    Freeze,
    StandbyCrash,
    Promotion,
    PromotionBesideLivePrimary,
    ClockForward,
    ClockBack,
    ClockMinutesBack,
    CoordinatorCrash,
    CoordinatorFreeze,
    CoordinatorPromotion,
    Release,
    Revoke,
    Setval,
    SequenceRestart,
    ParallelFirstLoad,
    SlotsTakenBack,
    ServerRenamed,
}

use Fault::*;

impl Fault {
    pub const DECK: [Self; 25] = [
        Crash,
        Crash,
        CleanRestart,
        BackendKilled,
        BackendsTerminated,
        QueriesCancelled,
        QueriesCancelled,
        Freeze,
        StandbyCrash,
        Promotion,
        PromotionBesideLivePrimary,
        ClockForward,
        ClockBack,
        ClockBack,
        ClockMinutesBack,
        CoordinatorCrash,
        CoordinatorFreeze,
        CoordinatorPromotion,
        Release,
        Revoke,
        Setval,
        SequenceRestart,
        ParallelFirstLoad,
        SlotsTakenBack,
        ServerRenamed,
    ];

    pub fn strike(self, cluster: &mut Cluster, rng: &mut StdRng) {
        let leased = DATABASES
            .iter()
            .filter(|database| !matches!(database.number, Number::Unleased(_)));
        let holder = leased.choose(rng).unwrap();
        // With no watermark, these have only their ceilings.
        let unleased = DATABASES
            .iter()
            .filter(|database| matches!(database.number, Number::Unleased(_)));
        let unleased = unleased.choose(rng).unwrap();
        let any = DATABASES.choose(rng).unwrap();
        let target = match self {
            CoordinatorCrash | CoordinatorFreeze | CoordinatorPromotion | Revoke => 0,
            Release | ServerRenamed => holder.pair,
            Setval | SequenceRestart | SlotsTakenBack => unleased.pair,
            ParallelFirstLoad => any.pair,
            Crash | Freeze | Promotion | PromotionBesideLivePrimary => {
                rng.random_range(1..cluster.pairs.len())
            }
            _ => rng.random_range(0..cluster.pairs.len()),
        };
        let pair = &mut cluster.pairs[target];
        println!("{self:?} on {}", pair.name);
        // Long enough, at times, for a lease to run out.
        let outage_ms = rng.random_range(300..4000);
        // A server that comes back with its clock behind has only its ceiling to keep it from repeating.
        let behind_ms = (pair.clock_ms - rng.random_range(1..MAX_OFFSET_MS)).max(-MAX_OFFSET_MS);
        match self {
            Crash | CoordinatorCrash => {
                pair.primary.crash();
                sleep_ms(if self == Crash { 0 } else { outage_ms });
                pair.set_clock(behind_ms);
                pair.primary.start();
            }
            CleanRestart => pair.primary.restart(),
            BackendKilled => {
                pair.kills += 1;
                pair.primary.kill_a_backend();
            }
            BackendsTerminated => signal_backends(pair, "pg_terminate_backend", 3),
            QueriesCancelled => signal_backends(pair, "pg_cancel_backend", 30),
            Freeze | CoordinatorFreeze => {
                pair.primary.freeze();
                sleep_ms(outage_ms);
                pair.primary.thaw();
            }
            StandbyCrash => {
                pair.standby.crash();
                // Cancelling a wait for the standby must not publish what it was waiting for.
                signal_backends(pair, "pg_cancel_backend", outage_ms / 50);
                pair.standby.start();
            }
            Promotion | CoordinatorPromotion => {
                // The standby goes first, so that the primary has written what it never receives.
                pair.standby.crash();
                signal_backends(pair, "pg_cancel_backend", outage_ms / 50);
                pair.primary.crash();
                pair.standby.start();
                pair.promote(behind_ms);
            }
            PromotionBesideLivePrimary => pair.promote(behind_ms),
            ClockForward => pair.set_clock(
                (pair.clock_ms + rng.random_range(1..2 * MAX_OFFSET_MS)).min(MAX_OFFSET_MS),
            ),
            ClockBack => pair.set_clock(behind_ms),
            ClockMinutesBack => {
                pair.set_clock(-120_000);
                sleep_ms(outage_ms / 2);
                pair.set_clock(0);
            }
            Release => {
                let sql = "SELECT shard_release(coalesce(current_shard_id(), 0))";
                pair.primary.connect(holder.name, "postgres").run(sql);
            }
            Revoke => {
                let shards = if holder.number == Number::Contested {
                    "="
                } else {
                    "<>"
                };
                let sql = format!(
                    "SELECT shard_revoke(shard_id) FROM idgen_leases WHERE shard_id {shards} {CONTESTED_SHARD}"
                );
                pair.primary.db().run(&sql);
            }
            Setval | SequenceRestart => {
                let reset = match self {
                    Setval => "SELECT setval('@', 1)",
                    _ => "ALTER SEQUENCE @ RESTART",
                };
                meddling::reset_sequences(&pair.primary, unleased, reset);
                // Before the next reservation can raise the ceilings in any case.
                pair.primary.crash();
                pair.set_clock(behind_ms);
                pair.primary.start();
            }
            ParallelFirstLoad => meddling::load_in_parallel(&pair.primary, any),
            SlotsTakenBack => {
                // The leased servers stand still, or the filling would get too little of the processor.
                let (busy, leased) = cluster.pairs.split_at_mut(target + 1);
                leased.iter().for_each(|pair| pair.primary.freeze());
                meddling::take_slots_back(&mut busy[target], unleased, behind_ms, rng);
                leased.iter().for_each(|pair| pair.primary.thaw());
            }
            ServerRenamed => meddling::rename_server(&pair.primary, holder),
        }
    }
}

/// Aims at the clients, the workers, and the workers' connections to the coordinator.
fn signal_backends(pair: &Pair, function: &str, rounds: u64) {
    let mut db = pair.primary.db();
    for _ in 0..rounds {
        db.run(&format!(
            "SELECT {function}(pid) FROM pg_stat_activity
             WHERE application_name IN ('{APPLICATION}', 'idgen') OR backend_type = 'idgen worker'"
        ));
        sleep_ms(20);
    }
}
