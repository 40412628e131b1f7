//! This database as a coordinator.

pub mod counters;
pub mod registry;

use super::catalog::{self, Home};
use super::link::{Failure, Link};
use super::{clock, settings, shared, wal};
use crate::ids::error::{Code, Result, quoted};
use crate::ids::wire::{About, Answer, Ask, Reply, Request};
use counters::OpenCounter;

fn instance() -> u64 {
    shared::instance() ^ u64::from(u32::from(catalog::database()))
}

/// Whether the database at the other end of a link is this one.
pub(super) fn is_this_database(about: &About) -> bool {
    about.instance == instance()
}

/// Refuses `function` on a shard whose coordinator is another database, and gives the namespace.
pub fn check_is_coordinator(function: &str) -> Result<String> {
    /// How long the coordinator's word on who it is can be trusted.
    const MAX_AGE_MS: i64 = 1000;
    settings::check_trusted()?;
    let Some(server) = settings::coordinator() else {
        return Ok(settings::namespace());
    };
    let detail = match Link::current()
        .map_err(Failure::Refused)
        .and_then(|link| link.map(|link| link.contact(MAX_AGE_MS)).transpose())
    {
        Ok(Some(contact)) if is_this_database(&contact.about) => return Ok(settings::namespace()),
        Ok(_) => String::new(),
        Err(Failure::Refused(error)) => error.message.clone(),
        Err(Failure::Silent(why)) => why,
    };
    Err(Code::NOT_SET_UP
        .error(format!(
            "cannot run {function}() on a shard: its coordinator is foreign server {}",
            quoted(&server)
        ))
        .detail(detail)
        .hint("Connect to the coordinator, and run it there."))
}

pub(super) fn about(home: Home) -> Result<About> {
    // A standby that is down has no row in `pg_stat_replication`, but may have a slot.
    const HAS_STANDBY: &str = "SELECT to_json(
        EXISTS (SELECT FROM pg_stat_replication r WHERE state <> 'backup'
                   AND NOT EXISTS (SELECT FROM pg_replication_slots s WHERE s.active_pid = r.pid AND slot_type = 'logical'))
        OR EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'physical' AND NOT temporary))";
    let asynchronous_standby =
        wal::confirmed().is_none() && home.query(HAS_STANDBY, &[])?.unwrap_or(false);
    Ok(About {
        instance: instance(),
        fsync: wal::is_fsync_on(),
        asynchronous_standby,
        clock_ms: clock::now_ms(),
    })
}

/// Answers a shard. The reply may leave only after the transaction has committed durably.
pub fn serve(home: Home, request: Request) -> Result<Reply> {
    let answer = match request.ask {
        Ask::Hello => Answer::Hello,
        Ask::Claim {
            holder,
            counter,
            size,
        } => {
            // A shard's other counters and its leases wait behind this request.
            home.execute("SELECT FROM set_config('lock_timeout', '200ms', true)", &[])?;
            let mut counter = OpenCounter::new(home, &request.namespace, &counter)?.reserve()?;
            let grant = counter.claim(size)?;
            counter.record(grant.range, Some(&holder))?;
            Answer::Claim(grant)
        }
        Ask::Lease(lease) => Answer::Lease(registry::serve(home, &request.namespace, &lease)?),
    };
    Ok(Reply {
        answer,
        about: about(home)?,
    })
}
