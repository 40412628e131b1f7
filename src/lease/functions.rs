//! The SQL functions that release and revoke a lease.

use idgen_core::error::{Result, within};
use idgen_core::lease;

use super::held;
use crate::coordinator::server::{check_is_coordinator, leases};
use crate::pg::call::{Call, export};
use crate::pg::report;
use crate::pg::transaction::check_writable;
use crate::settings;

export!(shard_release, shard_revoke);

fn checked_shard(call: &Call, shard_id: i64) -> Result<i32> {
    check_writable(call)?;
    settings::fail_if_a_setting_was_rejected()?;
    Ok(within("shard_id", shard_id, 0, i32::MAX.into())? as i32)
}

fn shard_release(call: &Call, shard_id: i64) -> Result<()> {
    let shard = checked_shard(call, shard_id)?;
    if let Some(warning) = lease::release(&*held::client()?, shard)? {
        report::warn(warning);
    }
    Ok(())
}

fn shard_revoke(call: &Call, shard_id: i64) -> Result<()> {
    let shard = checked_shard(call, shard_id)?;
    let namespace = check_is_coordinator(&call.name())?;
    leases::revoke(&namespace, shard)
}
