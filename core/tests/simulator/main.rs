//! Drives the production logic for snowflakes, ranges and leases through seeded faults.
//!
//! Only what lies around that logic is simulated: clocks, disks, standbys, the network, and the
//! scheduler. One thread does it all. Wherever the logic calls out, the world may take other steps
//! before the call returns, which is how callers overlap and how a crash falls inside an operation.
//!
//! `IDGEN_SEED=n cargo test --test simulator` replays one seed, and prints its events.

mod caller;
mod checker;
mod coordinator;
mod cursors;
mod dice;
mod faults;
mod machine;
mod network;
mod server;
mod worker;
mod world;

use checker::{Seen, Violation};
use world::{Plant, World};

const SEEDS: u64 = 1000;

#[test]
fn no_id_repeats_and_service_resumes_under_every_kind_of_fault() {
    let replay: Option<u64> = std::env::var("IDGEN_SEED")
        .ok()
        .map(|seed| seed.parse().expect("IDGEN_SEED is a number"));
    let mut totals = [0; Seen::ALL.len()];
    for seed in replay.map_or(0..SEEDS, |seed| seed..seed + 1) {
        let failed = format!("seed {seed} failed; replay it with IDGEN_SEED={seed}");
        let outcome =
            std::panic::catch_unwind(|| World::run(seed, None, replay.is_some())).expect(&failed);
        assert_eq!(outcome.violations.first(), None, "{failed}");
        totals
            .iter_mut()
            .zip(outcome.seen)
            .for_each(|(total, seen)| *total += seen);
    }
    for (seen, total) in Seen::ALL.iter().zip(totals) {
        println!("{total:>9} {seen:?}");
        assert!(
            replay.is_some() || total >= SEEDS / 20,
            "{seen:?} happened only {total} times in {SEEDS} seeds"
        );
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    assert_eq!(World::run(7, None, false), World::run(7, None, false));
    assert_ne!(World::run(7, None, false), World::run(8, None, false));
}

fn is_snowflake_repeated(violation: &Violation) -> bool {
    matches!(violation, Violation::SnowflakeRepeated { .. })
}

/// Not one lucky seed but several, so that the campaign is known to have room to spare.
#[track_caller]
fn assert_caught(plant: Plant, is_repeat: fn(&Violation) -> bool) {
    let catches = (0..SEEDS).filter(|seed| {
        World::run(*seed, Some(plant), false)
            .violations
            .iter()
            .any(is_repeat)
    });
    let seeds: Vec<u64> = catches.take(5).collect();
    println!("{plant:?} repeats an ID in seeds {seeds:?}");
    assert_eq!(seeds.len(), 5);
}

#[test]
fn a_block_published_before_it_is_durable_is_caught() {
    assert_caught(Plant::BlockNotDurable, is_snowflake_repeated);
}

#[test]
fn a_generator_that_does_not_share_its_layouts_ceiling_is_caught() {
    assert_caught(Plant::CeilingNotShared, is_snowflake_repeated);
}

#[test]
fn a_generator_that_has_cursors_of_its_own_is_caught() {
    assert_caught(Plant::CursorsNotShared, is_snowflake_repeated);
}

#[test]
fn an_eviction_that_is_not_recorded_is_caught() {
    assert_caught(Plant::EvictionNotRecorded, is_snowflake_repeated);
}

#[test]
fn layouts_that_overlap_and_take_no_turns_are_caught() {
    assert_caught(Plant::NoTurns, |violation| {
        matches!(violation, Violation::TurnShared { .. })
    });
}

#[test]
fn an_id_that_leaves_out_its_node_is_caught() {
    assert_caught(Plant::NodeLeftOut, is_snowflake_repeated);
}

#[test]
fn a_takeover_that_ignores_the_watermark_is_caught() {
    assert_caught(Plant::WatermarkIgnored, is_snowflake_repeated);
}

#[test]
fn a_base_backup_that_has_the_tokens_is_caught() {
    assert_caught(Plant::BackupHasTokens, is_snowflake_repeated);
}

#[test]
fn a_handover_written_while_permits_are_open_is_caught() {
    assert_caught(Plant::HandoverWithOpenPermits, is_snowflake_repeated);
}

#[test]
fn a_run_that_is_used_again_after_its_handover_is_caught() {
    assert_caught(Plant::RunReusedAfterHandover, is_snowflake_repeated);
}

#[test]
fn a_range_granted_before_the_standby_has_it_is_caught() {
    assert_caught(Plant::ClaimNotReplicated, |violation| {
        matches!(violation, Violation::ValueRepeated { .. })
    });
}
