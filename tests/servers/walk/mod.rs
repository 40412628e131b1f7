//! A seeded random walk of what DBAs and their tools do. After each step, with the clock behind,
//! every generator must go on above all that it has issued, and give no ID that another has.
//!
//! `IDGEN_WALKS=7..9` picks other seeds. A failure prints the steps that led to it.

mod database;
mod steps;

use harness::{Edition, Release};
use rand::seq::SliceRandom;

use database::Database;
use steps::Step;

/// With a release, the walk starts from a database that the release has filled.
pub fn walk(edition: Edition, release: Option<&Release>) {
    let seeds = std::env::var("IDGEN_WALKS").unwrap_or("1..2".into());
    let (first, end) = seeds.split_once("..").expect("a range, such as 7..9");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        println!("seed {seed}");
        let mut database = Database::new(edition, release, seed);
        let mut steps = Step::ALL.to_vec();
        steps.shuffle(&mut database.rng);
        if release.is_some() {
            steps.insert(0, Step::Upgrade);
        }
        steps.push(Step::GoNative);
        for step in steps {
            database.use_some_with_the_clock_ahead();
            println!("{step:?}");
            step.take(&mut database);
            database.use_all();
        }
    }
}

#[test]
fn a_random_walk_repeats_nothing_in_the_native_edition() {
    walk(Edition::Native, None);
}

#[test]
fn a_random_walk_repeats_nothing_in_the_portable_edition() {
    walk(Edition::Portable, None);
}
