//! The characters that a NanoID or a short code is made of.

use std::collections::HashMap;

use super::error::{Code, Error, Result, quoted, within};
use super::{crockford, pasted};

const MAX_CHARACTERS: usize = 4096;
pub const BASE62: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

const BASE58: &str = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
const URL: &str = "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";

/// The named alphabets. Each is in ASCII order, so that codes of equal length sort in numeric order
/// under `COLLATE "C"`.
const NAMED: [(&str, &str); 7] = [
    ("url", URL),
    ("base62", BASE62),
    ("base58", BASE58),
    ("base36", "0123456789abcdefghijklmnopqrstuvwxyz"),
    ("crockford32", crockford::DIGITS),
    ("hex", "0123456789abcdef"),
    ("digits", "0123456789"),
];

fn find_named(name: &[u8]) -> Option<(&'static str, &'static str)> {
    NAMED
        .into_iter()
        .find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name))
}

pub fn named(name: &str) -> Result<&'static str> {
    if let Some((_, characters)) = find_named(name.as_bytes()) {
        return Ok(characters);
    }
    let names = NAMED.map(|(name, _)| name).join(", ");
    let error = Code::INVALID_ARGUMENT.error(format!("unknown alphabet {}", quoted(name)));
    Err(error.hint(format!("The alphabets are {names}.")))
}

const NO_RANGES: &str = "An alphabet has no ranges. List each character, or use id_alphabet().";

/// Returns an error if an alphabet would work, but is probably not the one that was meant.
pub fn likely_mistake(alphabet: &str) -> Option<Error> {
    let kinds = [b'0'..=b'9', b'a'..=b'z', b'A'..=b'Z'];
    for three in alphabet.as_bytes().windows(3) {
        let &[low, b'-', high] = three else { continue };
        // A shuffled alphabet may have such a hyphen by chance, but then also has the characters
        // between the two ends.
        let is_range = kinds
            .iter()
            .any(|it| it.contains(&low) && it.contains(&high))
            && low + 1 < high
            && !alphabet.bytes().any(|byte| low < byte && byte < high);
        if is_range {
            let range = quoted(&String::from_utf8_lossy(three));
            let message = format!("{range} in an alphabet is three characters, not a range");
            return Some(Code::INVALID_ARGUMENT.error(message).hint(NO_RANGES));
        }
    }
    let invisible = alphabet.chars().find(|found| pasted::is_invisible(*found));
    let stray = pasted::code_point(invisible.or(alphabet.ends_with(' ').then_some(' '))?);
    let message = format!("alphabet has the invisible character {stray}, and so would the IDs");
    let hint = "Take out a line end or a space that came with the alphabet by mistake.";
    Some(Code::INVALID_ARGUMENT.error(message).hint(hint))
}

/// A database's encoding. Every server encoding is a superset of ASCII.
pub trait Encoding {
    /// Returns the length in bytes of the first character of `text`, which must not be empty.
    fn char_len(&self, text: &[u8]) -> usize;
    /// Converts `text` to UTF-8, for use in a message.
    fn show(&self, text: &[u8]) -> String;

    fn characters<'a>(&self, mut text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        std::iter::from_fn(move || {
            let len = if text.first()?.is_ascii() {
                1
            } else {
                self.char_len(text).clamp(1, text.len())
            };
            text.split_off(..len)
        })
    }
}

/// The encoding of Rust's own strings.
pub struct Utf8;

impl Encoding for Utf8 {
    fn char_len(&self, text: &[u8]) -> usize {
        text[0].leading_ones().max(1) as usize
    }

    fn show(&self, text: &[u8]) -> String {
        String::from_utf8_lossy(text).into_owned()
    }
}

/// A list of distinct characters. A character's index is its value as a digit.
pub enum Alphabet {
    /// Every character is one byte. The table is padded, so that any byte can index it.
    Narrow { table: Box<[u8; 256]>, radix: usize },
    Wide {
        table: Vec<Vec<u8>>,
        digits: HashMap<Vec<u8>, u16>,
    },
}

impl Alphabet {
    pub fn new(text: &[u8], encoding: &impl Encoding) -> Result<Self> {
        if let Some((name, _)) = find_named(text) {
            let message =
                format!("alphabet \"{name}\" is the name of an alphabet, not its characters");
            let hint = format!("Write id_alphabet('{name}').");
            return Err(Code::INVALID_ARGUMENT.error(message).hint(hint));
        }
        let radix = encoding.characters(text).count();
        let what = "the number of characters in an alphabet";
        within(what, radix as i64, 2, MAX_CHARACTERS as i64)?;
        let repeated = |at: usize, character: &[u8]| {
            let shown = quoted(&encoding.show(character));
            let message = format!("alphabet has the character {shown} more than once");
            let detail = format!("It comes again at position {}.", at + 1);
            Code::INVALID_ARGUMENT
                .error(message)
                .detail(detail)
                .hint(match character {
                    b"-" => NO_RANGES,
                    _ => "List each character once.",
                })
        };
        if radix == text.len() {
            let mut seen = [false; 256];
            let was_seen = |byte: &u8| std::mem::replace(&mut seen[usize::from(*byte)], true);
            if let Some(at) = text.iter().position(was_seen) {
                return Err(repeated(at, &text[at..=at]));
            }
            let mut table = Box::new([0; 256]);
            table[..radix].copy_from_slice(text);
            return Ok(Self::Narrow { table, radix });
        }
        let table: Vec<Vec<u8>> = encoding.characters(text).map(<[u8]>::to_vec).collect();
        let mut digits: HashMap<Vec<u8>, u16> = HashMap::new();
        for (at, character) in table.iter().enumerate() {
            if digits.insert(character.clone(), at as u16).is_some() {
                return Err(repeated(at, character));
            }
        }
        Ok(Self::Wide { table, digits })
    }

    pub fn radix(&self) -> usize {
        match self {
            Self::Narrow { radix, .. } => *radix,
            Self::Wide { table, .. } => table.len(),
        }
    }

    pub fn encode(&self, digits: &[u16]) -> Vec<u8> {
        let places = digits.iter().map(|&digit| usize::from(digit));
        match self {
            Self::Narrow { table, .. } => places.map(|at| table[at]).collect(),
            Self::Wide { table, .. } => places.flat_map(|at| &table[at]).copied().collect(),
        }
    }

    pub fn digit(&self, character: &[u8]) -> Option<u16> {
        match self {
            Self::Narrow { table, radix } => table[..*radix]
                .iter()
                .position(|&byte| [byte] == character)
                .map(|at| at as u16),
            Self::Wide { digits, .. } => digits.get(character).copied(),
        }
    }
}
