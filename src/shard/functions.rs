//! The SQL function that reads this database's shard number.

use super::Shard;
use crate::ids::error::Result;
use crate::pg::call::{Call, export};
use crate::settings;

export!(current_shard_id);

fn current_shard_id(_: &Call) -> Result<Option<i32>> {
    settings::check_trusted()?;
    Ok(Shard::of_database()?.number()?.map(|shard| shard as i32))
}
