//! Random words from `rand`'s standard cryptographic generator.

use rand::rngs::{StdRng, SysRng};
use rand::{Rng, RngExt, SeedableRng};

use crate::pg::local::Local;

const BATCH: usize = 256;

static WORDS: Local<Words> = Local::new(Words {
    generator: None,
    batch: [0; BATCH],
    left: 0,
});

/// Words are generated in batches, which saves a call for each.
pub struct Words {
    generator: Option<StdRng>,
    batch: [u64; BATCH],
    left: usize,
}

impl Words {
    #[inline]
    pub fn take(&mut self) -> u64 {
        if self.left == 0 {
            self.refill();
        }
        self.left -= 1;
        self.batch[self.left % BATCH]
    }

    #[cold]
    fn refill(&mut self) {
        self.generator
            .get_or_insert_with(seeded)
            .fill(&mut self.batch);
        self.left = BATCH;
    }
}

/// Runs `work` with this process's random words. The generator is seeded from the operating system
/// on first use, but not again after a fork. So nothing that runs in the postmaster (`_PG_init`, a
/// hook) may call this.
#[inline(always)]
pub fn with_words<R>(work: impl FnOnce(&mut Words) -> R) -> R {
    WORDS.with(work)
}

#[inline]
pub fn word() -> u64 {
    with_words(Words::take)
}

#[inline]
pub fn double_word() -> u128 {
    with_words(|words| u128::from(words.take()) << 64 | u128::from(words.take()))
}

/// Returns a word from a newly seeded generator, and so is safe to call in the postmaster.
pub fn word_from_the_system() -> u64 {
    seeded().next_u64()
}

fn seeded() -> StdRng {
    StdRng::try_from_rng(&mut SysRng).expect("the system has a source of randomness")
}
