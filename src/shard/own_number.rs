//! The number that this database issues for without a lease: `idgen.shard_id`, or under Citus the
//! node's group ID. It is worked out on the slow path, and cached for the hot path.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use idgen_core::cluster::{Decision, SettingOrigin, Verdict, decide, vet};
use idgen_core::error::{Code, Error, Result};
use pgrx::pg_sys::GucSource;

use crate::pg::guc_record::Record;
use crate::pg::local::{Local, Once};
use crate::pg::{catalog, clock, events};
use crate::shared::{VettedKey, segment};
use crate::{citus, settings};

/// How long all this server's connections reuse the other nodes' answer about a number.
const VETTED_FOR_MS: i64 = 60_000;

static KNOWN: Local<Option<i32>> = Local::new(None);
/// Counts the calls of `forget`, so that a look-up can tell if one happened while it ran.
static CHANGES: Local<u64> = Local::new(0);
static HAS_CITUS: Local<bool> = Local::new(false);

/// Returns the cached number, or `None` if [`find`] has found none since it may last have changed.
#[inline]
pub fn known() -> Option<i32> {
    KNOWN.get()
}

fn forget() {
    KNOWN.replace(None);
    CHANGES.with(|changes| *changes += 1);
}

/// Works out the database's number, and caches it. Returns `None` if the database has none.
pub fn find() -> Result<Option<i32>> {
    if let Some(shard) = known() {
        return Ok(Some(shard));
    }
    static SUBSCRIBED: Once = Once::new();
    SUBSCRIBED.run(|| {
        events::on_setting_change(forget);
        citus::on_change(forget);
        // Any new table may mean that Citus is being installed.
        events::on_relation_change(|_| {
            if !HAS_CITUS.get() {
                forget();
            }
        });
    });
    let changes_before = CHANGES.get();
    let node = citus::node()?;
    HAS_CITUS.replace(node.is_some());
    let setting = settings::shard_id().map(|shard| (shard, origin()));
    let shard = match decide(node, setting) {
        Decision::Unset => return Ok(None),
        Decision::Copied(shard) => return Err(copied(shard)),
        Decision::Use(shard) => shard,
        Decision::UseIfVetted(shard) => check_stored_number(shard)?,
        Decision::UseIfFree(group) => check_group_number(group)?,
    };
    if CHANGES.get() == changes_before {
        KNOWN.replace(Some(shard));
    }
    Ok(Some(shard))
}

fn origin() -> SettingOrigin {
    match Record::of(c"idgen.shard_id").source {
        ..=GucSource::PGC_S_ARGV => SettingOrigin::Server,
        GucSource::PGC_S_GLOBAL..=GucSource::PGC_S_DATABASE_USER => SettingOrigin::Catalog,
        _ if citus::is_called_by_another_node() => SettingOrigin::OtherNode,
        _ => SettingOrigin::Client,
    }
}

fn key(shard: i32, is_group: bool) -> VettedKey {
    VettedKey {
        database: catalog::database(),
        shard,
        is_group,
    }
}

/// Records in shared memory that a number has just been checked. If the table is full, nothing is
/// recorded, and each new connection asks the other nodes.
fn remember(key: &VettedKey) {
    let table = &segment().vetted_shards;
    if let Some(at_ms) = table.find_or_add(key, table.capacity(), AtomicI64::default) {
        at_ms.store(clock::monotonic_ms(), Relaxed);
    }
}

/// Fails if another node is set to this node's group ID, as can happen when a node joins a cluster
/// that was numbered by hand. The other nodes are asked only once after the server starts, so that
/// in an ordinary cluster issuing IDs does not depend on the network.
fn check_group_number(group: i32) -> Result<i32> {
    let key = key(group, true);
    if segment().vetted_shards.find(&key).is_none() {
        if citus::is_set_on_a_peer(group)? {
            return Err(Code::NOT_SET_UP
                .error(format!("another node is set to shard {group}, the number of this node's Citus group"))
                .hint("Give this node a number of its own with ALTER SYSTEM SET idgen.shard_id, and reload."));
        }
        remember(&key);
    }
    Ok(group)
}

fn check_stored_number(shard: i32) -> Result<i32> {
    let (table, key) = (&segment().vetted_shards, key(shard, false));
    let vetted_ms = table.find(&key).map(|at_ms| at_ms.load(Relaxed));
    if vetted_ms.is_some_and(|at_ms| clock::monotonic_ms() - at_ms < VETTED_FOR_MS) {
        return Ok(shard);
    }
    let verdict = vet(citus::count_nodes_with_shard(shard)?, vetted_ms.is_some());
    if verdict != Verdict::Own {
        table.evict(&key, |_| true);
    }
    match verdict {
        Verdict::Own => {
            remember(&key);
            Ok(shard)
        }
        Verdict::Copied => Err(copied(shard)),
        Verdict::Outdated => Err(Code::NOT_SET_UP
            .error(format!(
                "this connection still has idgen.shard_id = {shard}, which has since been changed"
            ))
            .detail("Connections to other nodes of this Citus cluster may still have it too.")
            .hint("Reconnect.")),
        Verdict::Unknown => Err(Code::NOT_SET_UP
            .error(format!(
                "could not tell whether Citus has copied idgen.shard_id = {shard} to other nodes"
            ))
            .detail("No other node answered.")
            .hint("Set a node's own number with ALTER SYSTEM, which needs no such check.")),
    }
}

fn copied(shard: i32) -> Error {
    let database = catalog::quoted_database_name();
    Code::NOT_SET_UP
        .error(format!(
            "Citus has copied idgen.shard_id = {shard} to several nodes"
        ))
        .detail("They would issue the same IDs. With no number set, each node takes its group's.")
        .hint(format!(
            "Run ALTER DATABASE {database} RESET idgen.shard_id on the coordinator, and reconnect. \
             If it was set for a role or by SET, take it back there."
        ))
}
