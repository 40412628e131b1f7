//! Random words from AES-256 in counter mode, which stretches a fresh key into a pool of them.
//!
//! The extension takes its randomness from `rand`. This stays for the programs that use it.

use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};

const BLOCKS: usize = 256;
const WORDS: usize = 2 * BLOCKS;

pub struct Pool {
    blocks: [[u8; 16]; BLOCKS],
    left: usize,
}

impl Pool {
    pub const EMPTY: Self = Self {
        blocks: [[0; 16]; BLOCKS],
        left: 0,
    };

    /// Returns a random word. Once every 512 words it calls `new_key`, which must be a
    /// cryptographically secure generator.
    #[inline(always)]
    pub fn word(&mut self, new_key: impl FnOnce() -> [u8; 32]) -> u64 {
        if self.left == 0 {
            self.refill(new_key);
        }
        self.left -= 1;
        u64::from_le_bytes(self.blocks.as_flattened().as_chunks().0[self.left % WORDS])
    }

    #[cold]
    #[inline(never)]
    fn refill(&mut self, new_key: impl FnOnce() -> [u8; 32]) {
        for (block, counter) in self.blocks.iter_mut().zip(0_u128..) {
            *block = counter.to_le_bytes();
        }
        aes::Aes256Enc::new(&new_key().into())
            .encrypt_blocks(Array::cast_slice_from_core_mut(&mut self.blocks));
        self.left = WORDS;
    }
}
