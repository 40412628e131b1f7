//! The SQL function that reads this database's shard number.

use idgen_core::error::Result;

use super::Shard;
use crate::pg::call::{Call, export};
use crate::settings;

export!(current_shard_id);

fn current_shard_id(_: &Call) -> Result<Option<i32>> {
    settings::fail_if_a_setting_was_rejected()?;
    Ok(Shard::of_database()?.number()?.map(|shard| shard as i32))
}
