//! Short codes: numbers enciphered with FF1 (NIST SP 800-38G) into text of a fixed length. No error
//! message in this module may include a key.
//!
//! ```
//! use idgen_core::alphabet::{Alphabet, BASE62, Utf8};
//! use idgen_core::short_code::Cipher;
//!
//! let key: [u8; 16] = rand::random();
//! let cipher = Cipher::new(&key, Alphabet::new(BASE62.as_bytes(), &Utf8).unwrap()).unwrap();
//! let code = cipher.encode(42, 7).unwrap();
//! assert_eq!(cipher.decode(&code, 7, &Utf8), Ok(Some(42)));
//! ```

use aes::{Aes128, Aes192, Aes256};
use fpe::ff1::{FF1, FlexibleNumeralString};

use super::alphabet::{Alphabet, Encoding};
use super::error::{Code, Error, Result, malformed, quoted, within};
use super::pasted;

/// The length is limited because FF1 takes quadratic time, and cannot be interrupted.
const MAX_LEN: usize = 256;
/// The smallest number of possible codes that the standard allows.
const MIN_CODES: u128 = 1_000_000;
const FORMAT: &str = "short code";

enum Key {
    Aes128(FF1<Aes128>),
    Aes192(FF1<Aes192>),
    Aes256(FF1<Aes256>),
}

pub struct Cipher {
    key: Box<Key>,
    alphabet: Alphabet,
}

impl Cipher {
    pub fn new(key: &[u8], alphabet: Alphabet) -> Result<Self> {
        let radix = alphabet.radix() as u32;
        let key = match key.len() {
            16 => FF1::new(key, radix).map(Key::Aes128),
            24 => FF1::new(key, radix).map(Key::Aes192),
            32 => FF1::new(key, radix).map(Key::Aes256),
            len => {
                return Err(Code::INVALID_ARGUMENT
                    .error(format!("key must be 16, 24 or 32 bytes long, not {len}"))
                    .hint("Write a key in hexadecimal as decode('...', 'hex')."));
            }
        };
        let key = Box::new(key.map_err(cipher_error)?);
        Ok(Self { key, alphabet })
    }

    /// Returns how many codes have `len` characters. It saturates at a value above any `bigint`.
    fn possible_codes(&self, len: usize) -> u128 {
        (self.alphabet.radix() as u128).saturating_pow(len as u32)
    }

    fn check_len(&self, len: i32) -> Result<usize> {
        let len = within("len", len.into(), 1, MAX_LEN as i64)? as usize;
        let codes = self.possible_codes(len);
        if codes < MIN_CODES {
            let least = (MIN_CODES - 1).ilog(self.alphabet.radix() as u128) + 1;
            let message =
                format!("len {len} gives {codes} possible codes, and {MIN_CODES} is the least");
            let hint = format!("With this alphabet, use a len of {least} or more.");
            return Err(Code::INVALID_ARGUMENT.error(message).hint(hint));
        }
        Ok(len)
    }

    pub fn encode(&self, number: i64, len: i32) -> Result<Vec<u8>> {
        let mut rest = within("n", number, 0, i64::MAX)? as u64;
        let len = self.check_len(len)?;
        let highest = self.possible_codes(len) - 1;
        if u128::from(rest) > highest {
            let message = format!(
                "{number} does not fit a code of {len} characters, which holds up to {highest}"
            );
            return Err(Code::OUT_OF_RANGE.error(message).hint("Use a larger len."));
        }
        let radix = self.alphabet.radix() as u64;
        let mut digits: Vec<u16> = vec![0; len];
        for place in digits.iter_mut().rev() {
            *place = (rest % radix) as u16;
            rest /= radix;
        }
        let plain = FlexibleNumeralString::from(digits);
        let code = match &*self.key {
            Key::Aes128(ff1) => ff1.encrypt(&[], &plain),
            Key::Aes192(ff1) => ff1.encrypt(&[], &plain),
            Key::Aes256(ff1) => ff1.encrypt(&[], &plain),
        };
        let digits: Vec<u16> = code.map_err(cipher_error)?.into();
        Ok(self.alphabet.encode(&digits))
    }

    /// Returns the number that a code stands for, or `None` if that is too large for a `bigint`.
    /// Fails unless the code has `len` characters, since one that has lost or gained a character
    /// would decode to another number.
    pub fn decode(&self, code: &[u8], len: i32, encoding: &impl Encoding) -> Result<Option<i64>> {
        let len = self.check_len(len)?;
        let digits = self.digits(code, encoding)?;
        if digits.len() != len {
            let detail = format!("Expected {len} characters, found {}.", digits.len());
            return Err(malformed(FORMAT, &encoding.show(code), detail));
        }
        self.decipher(digits)
    }

    /// Converts a code to digits. Skips padding around the code, unless it is in the alphabet.
    fn digits(&self, code: &[u8], encoding: &impl Encoding) -> Result<Vec<u16>> {
        let is_part_of_code = |character: &&[u8]| {
            self.alphabet.digit(character).is_some()
                || !pasted::trim(&encoding.show(character)).is_empty()
        };
        let characters: Vec<&[u8]> = encoding.characters(code).collect();
        let first = characters.iter().position(is_part_of_code).unwrap_or(0);
        let end = characters
            .iter()
            .rposition(is_part_of_code)
            .map_or(0, |last| last + 1);
        let mut digits: Vec<u16> = Vec::new();
        for (at, character) in characters[..end].iter().enumerate().skip(first) {
            let Some(digit) = self.alphabet.digit(character) else {
                let (shown, place) = (quoted(&encoding.show(character)), at + 1);
                let detail =
                    format!("Character {shown} at position {place} is not in the alphabet.");
                return Err(malformed(FORMAT, &encoding.show(code), detail));
            };
            digits.push(digit);
        }
        Ok(digits)
    }

    fn decipher(&self, digits: Vec<u16>) -> Result<Option<i64>> {
        let code = FlexibleNumeralString::from(digits);
        let plain = match &*self.key {
            Key::Aes128(ff1) => ff1.decrypt(&[], &code),
            Key::Aes192(ff1) => ff1.decrypt(&[], &code),
            Key::Aes256(ff1) => ff1.decrypt(&[], &code),
        };
        let radix = self.alphabet.radix() as i64;
        let digits: Vec<u16> = plain.map_err(cipher_error)?.into();
        Ok(digits.into_iter().try_fold(0_i64, |number, digit| {
            number.checked_mul(radix)?.checked_add(digit.into())
        }))
    }
}

fn cipher_error(error: impl std::error::Error) -> Error {
    Code::INVALID_ARGUMENT.error(error.to_string())
}
