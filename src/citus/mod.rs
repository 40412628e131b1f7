//! Reads this node's state from Citus's catalogs, if any. idgen does not link to Citus.

use idgen_core::cluster::{Node, NodeCounts};
use idgen_core::error::Result;
use pgrx::pg_sys::{self, Oid};

use crate::pg::events::Event;
use crate::pg::foreign_server::Options;
use crate::pg::local::Local;
use crate::pg::spi::{self, Parameter, Row};
use crate::pg::{catalog, events, guc, guc_record, libpq};

/// Citus sends a relcache invalidation for these tables whenever their rows change.
const WATCHED_TABLES: [&str; 3] = ["pg_dist_local_group", "pg_dist_node", "pg_dist_authinfo"];

/// The OIDs of `WATCHED_TABLES`, if the database had them at the last query.
static WATCHED: Local<Vec<Oid>> = Local::new(Vec::new());
static CHANGE: Event<fn()> = Event::new();

/// Calls `subscriber` when what [`node`] or [`coordinator_options`] gave may have changed.
pub fn on_change(subscriber: fn()) {
    events::RELATION_CHANGE.subscribe(|changed| {
        if WATCHED.with(|all| {
            all.iter()
                .any(|table| changed.is_none_or(|oid| oid == *table))
        }) {
            CHANGE.notify();
        }
    });
    CHANGE.subscribe(subscriber);
}

/// Looks up a table of Citus's. It can be trusted, since only a superuser can add to `pg_catalog`.
fn table(name: &str) -> Option<Oid> {
    catalog::relation(pg_sys::PG_CATALOG_NAMESPACE.into(), name)
}

pub fn is_installed() -> bool {
    table(WATCHED_TABLES[0]).is_some()
}

/// Runs a statement as the owner of Citus's tables, the role that Citus's own background work uses.
fn query<T>(
    sql: &str,
    parameters: &[Parameter],
    read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    let tables: Vec<Oid> = WATCHED_TABLES.into_iter().filter_map(table).collect();
    WATCHED.replace(tables.clone());
    let Some(first) = tables.first() else {
        return Ok(Vec::new());
    };
    let owner = catalog::relation_owner(*first)?;
    spi::run_as(owner, sql, parameters, read)
}

/// Describes this node. Returns `None` without Citus, and while `pg_upgrade` has its tables empty.
pub fn node() -> Result<Option<Node>> {
    let mut nodes = query(include_str!("node.sql"), &[], |row| {
        Ok(Node {
            group: row.get(c"groupid"),
            is_listed: row.get(c"is_listed"),
            has_peers: row.get(c"has_peers"),
        })
    })?;
    Ok(nodes.pop())
}

/// Returns whether this connection was made by another node.
pub fn is_called_by_another_node() -> bool {
    guc_record::show(c"application_name").starts_with("citus_")
}

/// Runs a query of one value on each other node. A node that cannot be reached gives no answer.
fn ask_peers(sql: &str) -> Result<Vec<String>> {
    let read = |row: &Row| Ok(row.get(c"result"));
    let ask = || query(include_str!("peers.sql"), &[sql.into()], read);
    guc::with_value(c"citus.node_connection_timeout", c"5s", ask)
}

/// Asks every node whether ALTER DATABASE or ALTER ROLE has given it a shard number.
pub fn count_nodes_with_shard(shard: i32) -> Result<NodeCounts> {
    let sql = include_str!("is_stored.sql").replace("@shard@", &shard.to_string());
    let answers = ask_peers(&sql)?;
    Ok(NodeCounts {
        is_stored_here: query(&sql, &[], |row| Ok(row.get(c"is_stored")))?.contains(&true),
        peers_answered: answers.len() as i64,
        peers_with_it: answers.iter().filter(|answer| *answer == "t").count() as i64,
    })
}

/// Returns whether `idgen.shard_id` is `shard` on another node, however it was set there.
pub fn is_set_on_a_peer(shard: i32) -> Result<bool> {
    let answers = ask_peers("SELECT pg_catalog.current_setting('idgen.shard_id', true)")?;
    Ok(answers.contains(&shard.to_string()))
}

/// Returns libpq's options for connecting to the coordinator, as Citus would build them. Returns
/// `None` if the coordinator is not in `pg_dist_node`.
pub fn coordinator_options() -> Result<Option<Options>> {
    let mut ways = query(include_str!("coordinator.sql"), &[], |row| {
        let mut options = libpq::parse_options(&row.get::<String>(c"conninfo"))?;
        // If `host` is set, it names the certificate's host, and the node's name is the address.
        let has_host = options.iter().any(|(keyword, _)| keyword == "host");
        let host_keyword = if has_host { "hostaddr" } else { "host" };
        options.push((host_keyword.into(), row.get(c"nodename")));
        options.push(("port".into(), row.get::<i32>(c"nodeport").to_string()));
        options.push(("dbname".into(), row.get(c"database")));
        options.push(("user".into(), row.get(c"role")));
        options.extend(libpq::parse_options(&row.get::<String>(c"authinfo"))?);
        Ok(options)
    })?;
    Ok(ways.pop())
}

/// Runs DDL on this node alone.
pub fn on_this_node_only<R>(work: impl FnOnce() -> R) -> R {
    if is_installed() {
        guc::with_value(c"citus.enable_ddl_propagation", c"off", work)
    } else {
        work()
    }
}
