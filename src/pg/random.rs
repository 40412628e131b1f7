//! The backend's cryptographic generator.

use once_cell::unsync::Lazy;
use rand::Rng;
use rand::rngs::ThreadRng;

use super::local::Local;

/// Seeded by the operating system on first use, and again after each 64 kB. It is not seeded again
/// on a fork, so nothing that runs in the postmaster (`_PG_init`, a setting's hook) may use it.
static GENERATOR: Local<Lazy<ThreadRng>> = Local::new(Lazy::new(rand::rng));

#[inline(always)]
pub fn word() -> u64 {
    GENERATOR.with(|generator| generator.next_u64())
}

#[inline(always)]
pub fn double_word() -> u128 {
    GENERATOR.with(|generator| u128::from(generator.next_u64()) << 64 | u128::from(generator.next_u64()))
}
