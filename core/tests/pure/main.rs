//! Unit and property tests of the pure layer.

mod cluster;
mod coordination;
mod cursors;
mod formats;
mod nodes;
mod random;
mod snowflakes;

use idgen_core::alphabet::{Alphabet, Utf8};
use idgen_core::error::Result;
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

#[track_caller]
fn sqlstate<T>(result: Result<T>) -> String {
    format!("{:?}", result.err().expect("an error").code)
}

fn alphabet(text: &str) -> Alphabet {
    Alphabet::new(text.as_bytes(), &Utf8).unwrap()
}
