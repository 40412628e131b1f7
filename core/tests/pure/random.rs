use idgen_core::collision::{length_needed, probability};
use idgen_core::nanoid::Sampler;
use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::{alphabet, seeded};

#[test]
fn every_pair_of_neighbours_is_equally_likely_at_every_place() {
    const IDS: usize = 49_000;
    let (sampler, mut rng) = (Sampler::new(alphabet("abcdefg")), StdRng::seed_from_u64(1));
    // One word gives 22 of these characters, so 30 cross from one word to the next.
    let mut counts = [[0_u32; 49]; 29];
    for _ in 0..IDS {
        for (at, pair) in sampler.draw(30, || rng.next_u64()).windows(2).enumerate() {
            counts[at][usize::from(pair[0] - b'a') * 7 + usize::from(pair[1] - b'a')] += 1;
        }
    }
    for place in counts {
        let chi_squared: f64 = place
            .iter()
            .map(|&count| (f64::from(count) - 1000.0).powi(2) / 1000.0)
            .sum();
        assert!(
            chi_squared < 100.0,
            "{chi_squared} with 48 degrees of freedom"
        );
    }
}

#[test]
fn a_word_that_would_bias_the_result_is_rejected() {
    let mut words = vec![u64::MAX, 0];
    assert_eq!(
        Sampler::new(alphabet("abc")).draw(3, || words.pop().unwrap()),
        b"ccc"
    );
}

#[test]
fn the_birthday_bound_is_accurate_when_tiny() {
    let is_near = |value: f64, expected: f64| (value / expected - 1.0).abs() < 0.005;
    assert!(is_near(
        probability(1000.0 * 24.0 * 365.25 * 35.0, 12, 36).unwrap(),
        0.0099
    ));
    assert!(is_near(probability(1e9, 21, 64).unwrap(), 5.88e-21));
    assert!(is_near(probability(1e200, 300, 64).unwrap(), 7.0e-143));
    assert_eq!(
        [probability(1.0, 1, 2), probability(3.0, 1, 2)],
        [Ok(0.0), Ok(1.0)]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_length_needed_is_the_shortest(ids in 2.0..1e15, exponent in -30.0..-0.1, radix in 2_usize..4096) {
        let budget = 10_f64.powf(exponent);
        let len = length_needed(ids, budget, radix).unwrap() as usize;
        prop_assert!(probability(ids, len, radix).unwrap() <= budget);
        prop_assert!(len == 1 || probability(ids, len - 1, radix).unwrap() > budget);
    }
}

#[test]
fn an_alphabet_of_a_power_of_two_is_uniform_at_every_place_and_length() {
    let (sampler, mut rng) = (Sampler::new(alphabet("abcd")), StdRng::seed_from_u64(1));
    for len in 1..=25 {
        let mut counts = vec![[0_u32; 4]; len];
        for _ in 0..4000 {
            let mut id = vec![0; len];
            sampler.fill(&mut id, || rng.next_u64());
            id.iter()
                .zip(&mut counts)
                .for_each(|(byte, place)| place[usize::from(byte - b'a')] += 1);
        }
        assert!(
            counts
                .as_flattened()
                .iter()
                .all(|count| count.abs_diff(1000) < 140),
            "{len}: {counts:?}"
        );
    }
}
