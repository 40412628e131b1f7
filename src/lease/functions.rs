//! The SQL functions that release and revoke a lease.

use super::cache;
use crate::coordinator::server::{check_is_coordinator, leases};
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::{Result, within};
use crate::ids::lease;
use crate::pg::call::{Call, export};
use crate::pg::report;
use crate::pg::transaction::check_writable;
use crate::settings;

export!(shard_release, shard_revoke);

fn checked_shard(call: &Call, shard_id: i64) -> Result<i32> {
    check_writable(call)?;
    settings::check_trusted()?;
    Ok(within("shard_id", shard_id, 0, i32::MAX.into())? as i32)
}

fn shard_release(call: &Call, shard_id: i64) -> Result<()> {
    let shard = checked_shard(call, shard_id)?;
    if let Some(warning) = lease::release(&*cache::client()?, shard)? {
        report::warn(warning);
    }
    Ok(())
}

fn shard_revoke(call: &Call, shard_id: i64) -> Result<()> {
    let shard = checked_shard(call, shard_id)?;
    let namespace = check_is_coordinator(&call.name())?;
    leases::revoke(ExtensionSchema::of(call), &namespace, shard)
}
