//! The SQL functions that release and revoke a lease.

use idgen_core::error::{Result, within};

use super::held;
use crate::coordinator::server::{check_is_coordinator, leases};
use crate::pg::call::{Call, export};
use crate::settings;

export!(shard_release, shard_revoke);

fn checked_shard(call: &Call, shard_id: i64) -> Result<i32> {
    settings::check_may_issue(call)?;
    Ok(within("shard_id", shard_id, 0, i32::MAX.into())? as i32)
}

fn shard_release(call: &Call, shard_id: i64) -> Result<()> {
    let shard = checked_shard(call, shard_id)?;
    held::release(&*held::client()?, shard)
}

fn shard_revoke(call: &Call, shard_id: i64) -> Result<()> {
    let shard = checked_shard(call, shard_id)?;
    let namespace = check_is_coordinator(&call.name())?;
    leases::revoke(&namespace, shard)
}
