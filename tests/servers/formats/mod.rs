//! UUIDs, text IDs and short codes.

mod encodings;
mod memory;
mod randomness;
mod short_codes;
mod uuids;
