//! ULIDs: 48 bits of time and 80 more, in upper-case base 32.
//!
//! ```
//! use idgen_core::ulid;
//!
//! let id = ulid::decode("01aryz6s41tsv4rrffq69g5fav").unwrap();
//! assert_eq!(ulid::time_ms(id), 1_469_918_176_385);
//! let mut text = [0; ulid::LEN];
//! ulid::encode(id, &mut text);
//! assert_eq!(&text, b"01ARYZ6S41TSV4RRFFQ69G5FAV");
//! ```

use super::error::Result;
use super::{crockford, pasted};

pub const LEN: usize = crockford::LEN;

/// Writes the ULID into `out`, which must be [`LEN`] bytes long.
#[inline]
pub fn encode(id: u128, out: &mut [u8]) {
    crockford::UPPER.encode(id, out);
}

/// Decodes a ULID in either case, ignoring any [padding](pasted::trim) around it.
pub fn decode(text: &str) -> Result<u128> {
    crockford::EITHER_CASE.decode("ULID", pasted::trim(text), 0)
}

pub fn time_ms(id: u128) -> i64 {
    (id >> 80) as i64
}
