//! Leases on shard numbers.

use crate::ids::error::{Result, within};
use crate::pg::call::{Call, export};
use crate::pg::coordinator::{check_is_coordinator, registry};
use crate::pg::transaction::check_writable;
use crate::pg::{leases, settings};

export!(current_shard_id, shard_release, shard_revoke);

fn current_shard_id(_: &Call) -> Result<Option<i32>> {
    settings::check_trusted()?;
    let shard = match settings::shard_id() {
        None if settings::lease() => leases::picked()?,
        shard => shard,
    };
    Ok(shard.map(|shard| shard as i32))
}

fn shard(call: &Call) -> Result<i32> {
    check_writable(call)?;
    settings::check_trusted()?;
    Ok(within("shard_id", call.bigint(0), 0, i32::MAX.into())? as i32)
}

fn shard_release(call: &Call) -> Result<()> {
    leases::release(shard(call)?)
}

fn shard_revoke(call: &Call) -> Result<()> {
    let shard = shard(call)?;
    registry::revoke(call.home(), &check_is_coordinator(&call.name())?, shard)
}
