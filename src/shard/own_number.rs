//! The number that this database issues for without a lease: `idgen.shard_id`, or under Citus the
//! node's group ID. It is worked out on the slow path, and cached for the hot path.

use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::*};

use idgen_core::cluster::{Decision, Node, SettingOrigin, Verdict, decide, vet};
use idgen_core::error::{Code, Error, Result};
use pgrx::pg_sys::{DatabaseRelationId, GucSource, Oid};

use crate::pg::guc_record::Record;
use crate::pg::local::Local;
use crate::pg::lock::ReservationLock;
use crate::pg::{catalog, clock, database_default, events, transaction};
use crate::shared::{VettedKey, segment};
use crate::{citus, provenance, settings};

/// The value of `idgen.shard_id` that stands for no number.
pub(super) const UNSET: i64 = -1;

/// How long all this server's connections reuse the other nodes' answer about a number.
const VETTED_FOR_MS: i64 = 60_000;

/// The database's lock on its number is filed under this OID, which no relation of ours has.
const LOCK: Oid = DatabaseRelationId;

/// What this connection has found out about the database's number.
#[derive(Clone, Copy)]
pub struct OwnNumber {
    /// `None` if the database has none. Under leases, that leaves the choice to the coordinator.
    pub number: Option<i32>,
    /// This database as a node of Citus, if it has that extension.
    pub node: Option<Node>,
    /// Whether other Citus nodes run this database's statements too, with no lease to stop them.
    pub shares_statements: bool,
    changes: &'static AtomicU32,
    changes_seen: u32,
}

impl OwnNumber {
    /// Returns false once `idgen_set_shard` has begun to change the number. Ask after taking an ID:
    /// either that function then finds a ceiling that covers the ID, or we see its change here.
    #[inline(always)]
    pub fn is_current(&self) -> bool {
        self.changes.load(SeqCst) == self.changes_seen
    }
}

static KNOWN: Local<Option<OwnNumber>> = Local::new(None);
/// The count of changes when this connection last read the database's default.
static FOLLOWED: Local<Option<u32>> = Local::new(None);
/// Counts the calls of `forget`, so that a look-up can tell if one happened while it ran.
static FORGOTTEN: Local<u64> = Local::new(0);
static HAS_CITUS: Local<bool> = Local::new(false);

/// Returns what [`find`] last found, or `None` after anything that may have changed it.
#[inline(always)]
pub fn known() -> Option<OwnNumber> {
    KNOWN.get()
}

fn forget() {
    KNOWN.replace(None);
    FORGOTTEN.with(|count| *count += 1);
}

fn changes() -> &'static AtomicU32 {
    let all = &segment().number_changes;
    &all[catalog::database().to_u32() as usize % all.len()]
}

/// Makes every other connection to this database wait for the end of this transaction before it
/// issues again, and look the number up then.
pub(super) fn begin_change() {
    ReservationLock::hold(LOCK, true);
    changes().fetch_add(1, SeqCst);
}

/// Reads the database's default again if it may have changed, and returns the count of changes. If
/// a change is under way and `wait` is false, this gives the number from before it.
pub(super) fn follow_default(wait: bool) -> Result<Option<u32>> {
    let seen = changes().load(SeqCst);
    if FOLLOWED.get() == Some(seen) && settings::shard_id().is_some() {
        return Ok(Some(seen));
    }
    // A standby hears of no change, so it reads the default each time, and once after promotion.
    let lock = (!transaction::is_on_standby()).then(|| ReservationLock::share(LOCK, wait));
    // The lock must be held until the default has been read.
    let seen = matches!(lock, Some(Some(_))).then(|| changes().load(SeqCst));
    let current = settings::shard_id().map_or(UNSET, i64::from);
    database_default::follow(c"idgen.shard_id", current, UNSET)?;
    FOLLOWED.replace(seen);
    Ok(seen)
}

/// Looks the number up, unless it is known. Fails if this database must not issue.
pub fn find(wait: bool) -> Result<OwnNumber> {
    if let Some(own) = known().filter(OwnNumber::is_current) {
        return Ok(own);
    }
    events::SETTING_CHANGE.subscribe(forget);
    citus::on_change(forget);
    // Any new table may mean that Citus is being installed. We hear of a change to the
    // database's provenance in this way too.
    events::RELATION_CHANGE.subscribe(|_| {
        if !HAS_CITUS.get() {
            forget();
        }
    });
    let changes_seen = follow_default(wait)?;
    let forgotten_before = FORGOTTEN.get();
    let node = citus::node()?;
    HAS_CITUS.replace(node.is_some());
    let is_in_cluster = node.is_some_and(Node::is_one_of_several);
    let mut number = settings::shard_id();
    if !settings::lease() {
        if !is_in_cluster {
            provenance::check_is_no_copy()?;
        }
        number = match decide(node, number.map(|shard| (shard, origin()))) {
            Decision::Unset => None,
            Decision::Copied(shard) => return Err(copied(shard)),
            Decision::Use(shard) => Some(shard),
            Decision::UseIfVetted(shard) => Some(check_stored_number(shard)?),
            Decision::UseIfFree(group) => Some(check_group_number(group)?),
        };
    }
    let own = OwnNumber {
        number,
        node,
        shares_statements: is_in_cluster && !settings::lease(),
        changes: changes(),
        changes_seen: changes_seen.unwrap_or_default(),
    };
    if changes_seen.is_some() && FORGOTTEN.get() == forgotten_before {
        KNOWN.replace(Some(own));
    }
    Ok(own)
}

/// Like [`find`], for a call that needs a number. One may have been set since we found none.
pub fn find_again_if_unset(wait: bool) -> Result<OwnNumber> {
    if known().is_some_and(|own| own.number.is_none()) && !settings::lease() {
        forget();
    }
    find(wait)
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
    let (message, detail, hint) = match verdict {
        Verdict::Own => {
            remember(&key);
            return Ok(shard);
        }
        Verdict::Copied => return Err(copied(shard)),
        Verdict::Outdated => (
            format!(
                "this connection still has idgen.shard_id = {shard}, which has since been changed"
            ),
            "Connections to other nodes of this Citus cluster may still have it too.",
            "Reconnect.",
        ),
        Verdict::Unknown => (
            format!(
                "could not tell whether Citus has copied idgen.shard_id = {shard} to other nodes"
            ),
            "No other node answered.",
            "Set a node's own number with ALTER SYSTEM, which needs no such check.",
        ),
    };
    Err(Code::NOT_SET_UP.error(message).detail(detail).hint(hint))
}

fn copied(shard: i32) -> Error {
    let database = catalog::quoted_database_name();
    let message = format!("Citus has copied idgen.shard_id = {shard} to several nodes");
    Code::NOT_SET_UP
        .error(message)
        .detail("They would issue the same IDs. With no number set, each node takes its group's.")
        .hint(format!(
            "Run ALTER DATABASE {database} RESET idgen.shard_id on the coordinator, and reconnect. \
             If it was set for a role or by SET, take it back there."
        ))
}
