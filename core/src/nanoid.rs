//! NanoIDs: text whose characters are drawn uniformly at random from an alphabet.
//!
//! ```
//! use idgen_core::alphabet::{Alphabet, Utf8};
//! use idgen_core::nanoid::Sampler;
//!
//! let sampler = Sampler::new(Alphabet::new(b"abc", &Utf8).unwrap());
//! let id = sampler.draw(12, rand::random);
//! assert!(id.len() == 12 && id.iter().all(|byte| b"abc".contains(byte)));
//! ```

use super::alphabet::Alphabet;
use super::error::{Result, within};

pub const MAX_LEN: i64 = 65_536;

#[inline]
pub fn check_len(len: i32) -> Result<usize> {
    Ok(within("len", len.into(), 1, MAX_LEN)? as usize)
}

/// Draws several characters from each 64 random bits.
///
/// Multiplying a random word by the radix leaves a digit in the high half and a new word in the
/// low half. After `k` steps the digits spell `word * radix^k >> 64`, which is exactly uniform
/// once words that leave a low half under `2^64 mod radix^k` are rejected (Lemire's method).
pub struct Sampler {
    alphabet: Alphabet,
    radix: u64,
    digits_per_word: usize,
    /// `radix^digits_per_word`.
    span: u64,
    reject_below: u64,
}

impl Sampler {
    pub fn new(alphabet: Alphabet) -> Self {
        let radix = alphabet.radix() as u64;
        // Leaving a bit spare keeps rejections under one in two, and for most alphabets rare.
        let digits_per_word = (1_u64 << 63).ilog(radix);
        let span = radix.pow(digits_per_word);
        Self {
            alphabet,
            radix,
            digits_per_word: digits_per_word as usize,
            span,
            reject_below: span.wrapping_neg() % span,
        }
    }

    /// Returns whether every character is one byte, which [`Self::fill`] requires.
    #[inline]
    pub fn is_narrow(&self) -> bool {
        matches!(self.alphabet, Alphabet::Narrow { .. })
    }

    #[inline(always)]
    pub fn fill(&self, out: &mut [u8], mut random: impl FnMut() -> u64) {
        let Alphabet::Narrow { table, radix } = &self.alphabet else {
            unreachable!("the caller asks `is_narrow`")
        };
        if !radix.is_power_of_two() {
            return self.fill_with(out, random, |digit| table[usize::from(digit as u8)]);
        }
        // The radix is a power of two, so a random byte's low bits are a uniform digit as they are.
        let mask = u64::from_ne_bytes([(radix - 1) as u8; 8]);
        let mut fill_from_one_word = |places: &mut [u8]| {
            let digits = (random() & mask).to_le_bytes();
            for (place, digit) in places.iter_mut().zip(digits) {
                *place = table[usize::from(digit)];
            }
        };
        // Fill eight bytes at a time, so that the compiler can unroll the loop above.
        let (eights, rest) = out.as_chunks_mut::<8>();
        for eight in eights {
            fill_from_one_word(eight);
        }
        if !rest.is_empty() {
            fill_from_one_word(rest);
        }
    }

    /// Fills `out` with random digits, each passed through `convert`.
    #[inline(always)]
    fn fill_with<T>(
        &self,
        out: &mut [T],
        mut random: impl FnMut() -> u64,
        convert: impl Fn(u64) -> T,
    ) {
        for chunk in out.chunks_mut(self.digits_per_word) {
            let mut word = random();
            while word.wrapping_mul(self.span) < self.reject_below {
                word = random();
            }
            for place in chunk {
                let product = u128::from(word) * u128::from(self.radix);
                *place = convert((product >> 64) as u64);
                word = product as u64;
            }
        }
    }

    /// Returns `len` random characters. Unlike [`Self::fill`], it also handles multibyte alphabets.
    pub fn draw(&self, len: usize, random: impl FnMut() -> u64) -> Vec<u8> {
        let mut digits: Vec<u16> = vec![0; len];
        self.fill_with(&mut digits, random, |digit| digit as u16);
        self.alphabet.encode(&digits)
    }
}
