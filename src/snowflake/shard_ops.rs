//! The hash functions of `snowflake_shard_ops`, which put shard `n` in the hash partition whose
//! remainder is `n`.
//!
//! These results decide which partition holds a user's row, so they must never change.

use idgen_core::error::Result;
use idgen_core::snowflake::Layout;

use crate::pg::call::{Call, export};

export!(shard_hash_bigint, shard_hash_int, shard_hash_smallint);

/// PostgreSQL's `hash_combine64` adds this to the hash of a partition key of one column.
const ADDED_BY_POSTGRES: i64 = 0x49a0_f4dd_15e5_a8e3;

/// Ignores the sign bit. No ID is negative, but `WHERE id = -1` must find nothing, and not fail.
fn shard_hash_bigint(_: &Call, id: i64, _seed: i64) -> Result<i64> {
    Ok(i64::from(Layout::DEFAULT.shard_of(id & i64::MAX)?) - ADDED_BY_POSTGRES)
}

fn shard_hash_int(call: &Call, id: i32, seed: i64) -> Result<i64> {
    shard_hash_bigint(call, id.into(), seed)
}

fn shard_hash_smallint(call: &Call, id: i16, seed: i64) -> Result<i64> {
    shard_hash_bigint(call, id.into(), seed)
}
