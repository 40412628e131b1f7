//! The coordinator's side: answers the requests of shards for ranges and leases.

pub mod counters;
pub mod leases;
mod ledger;

use counters::OpenCounter;
use idgen_core::cluster::Node;
use idgen_core::error::{Code, Result, quoted};
use idgen_core::link::{Failure, Waiter};
use idgen_core::wire::{About, Answer, Ask, Reply, Request};

use super::CoordinatorClient;
use crate::extension;
use crate::pg::call::{Call, NewText, Text, export};
use crate::pg::transaction::check_writable;
use crate::pg::wal::{self, StandbyWait};
use crate::pg::{catalog, clock};
use crate::{citus, settings, shared};

/// The longest request. It has room for all the leases that a server can hold.
const MAX_REQUEST_BYTES: usize = 512 * 1024;

export!(serve, confirm, has_own_counters);

/// Answers a shard's request. The reply must not be sent until the transaction commits durably.
fn serve<'a>(call: &'a Call, request: Text) -> Result<NewText<'a>> {
    check_writable(call)?;
    let request = request.to_str_within(MAX_REQUEST_BYTES)?;
    let request: Request = serde_json::from_str(&request).map_err(|error| {
        let error = Code::INVALID_ARGUMENT.error(format!("invalid request from a shard: {error}"));
        error.hint("Upgrade the coordinator before its shards.")
    })?;
    let answer = match request.ask {
        Ask::Hello => Answer::Hello,
        Ask::Claim {
            holder,
            counter,
            size,
        } => {
            // Keep lock waits short, since the shard's other counters and its leases wait behind.
            extension::execute("SELECT set_config('lock_timeout', '200ms', true)", &[])?;
            let mut counter = OpenCounter::new(&request.namespace, &counter)?.lock()?;
            let grant = counter.claim(size)?;
            counter.record(grant.range, Some(&holder))?;
            Answer::Claim(grant)
        }
        Ask::Lease(lease) => Answer::Lease(leases::serve(&request.namespace, &lease)?),
    };
    let about = about()?;
    let reply = serde_json::json!(Reply { answer, about });
    NewText::new(call, &reply.to_string())
}

fn confirm(call: &Call) -> Result<()> {
    check_writable(call)?;
    StandbyWait::start().confirm_flushed()
}

fn instance() -> u64 {
    shared::instance() ^ u64::from(catalog::database().to_u32())
}

pub fn about() -> Result<About> {
    let asynchronous_standby =
        !wal::waits_for_standbys() && extension::has_rows(include_str!("standbys.sql"), &[])?;
    Ok(About {
        instance: instance(),
        fsync: wal::is_fsync_on(),
        asynchronous_standby,
        clock_ms: clock::now_ms(),
    })
}

/// Returns whether this database has counters or leases to hand out.
pub fn is_serving() -> Result<bool> {
    extension::has_rows(include_str!("is_serving.sql"), &[])
}

/// Returns the namespace. Fails, naming `function`, if this database's coordinator is another one.
pub fn check_is_coordinator(function: &str) -> Result<String> {
    settings::fail_if_a_setting_was_rejected()?;
    let (place, detail) = match settings::coordinator() {
        None if is_citus_worker()? => ("a Citus worker".into(), String::new()),
        None => return Ok(settings::namespace()),
        Some(server) => {
            let detail = match is_own_coordinator() {
                Ok(true) => return Ok(settings::namespace()),
                Ok(false) => String::new(),
                Err(failure) => failure.reason(),
            };
            let place = format!(
                "a shard: its coordinator is foreign server {}",
                quoted(&server)
            );
            (place, detail)
        }
    };
    let error = Code::NOT_SET_UP.error(format!("cannot run {function}() on {place}"));
    let hint = "Connect to the coordinator, and run it there.";
    Err(error.detail(detail).hint(hint))
}

fn is_citus_worker() -> Result<bool> {
    Ok(citus::node()?.is_some_and(Node::is_worker))
}

/// Returns whether `range_next` takes from this database's own counters, without a link.
fn has_own_counters(_: &Call) -> Result<bool> {
    Ok(settings::coordinator().is_none() && !is_citus_worker()?)
}

fn is_own_coordinator() -> std::result::Result<bool, Failure> {
    /// How long the coordinator's last answer about its identity is reused.
    const MAX_AGE_MS: i64 = 1000;
    match CoordinatorClient::current().map_err(Failure::Refused)? {
        Some(client) => Ok(Waiter::new(&*client).contact(MAX_AGE_MS)?.about.instance == instance()),
        None => Ok(true),
    }
}
