//! The backend's cryptographic generator.

use super::local::Local;
use crate::ids::keystream::Pool;

static POOL: Local<Pool> = Local::new(Pool::EMPTY);

/// `rand` seeds itself from the operating system on first use, but not again after a fork. So
/// nothing that runs in the postmaster (`_PG_init`, a setting's hook) may call this.
#[inline(always)]
pub fn word() -> u64 {
    POOL.with(|pool| pool.word(rand::random))
}

#[inline(always)]
pub fn double_word() -> u128 {
    u128::from(word()) << 64 | u128::from(word())
}
