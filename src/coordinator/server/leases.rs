//! Loads and stores a coordinator's leases, which are the rows of `_idgen.leases`.

use idgen_core::error::{Code, Result, quoted};
use idgen_core::lease::{Entry, Registry, Reply, Request, State, handover_token};

use crate::extension;
use crate::pg::clock;
use crate::pg::lock::ReservationLock;
use crate::pg::spi::{Parameter, Row};

pub(super) fn serve(namespace: &str, request: &Request) -> Result<Reply> {
    // Picking a number needs all the entries.
    let shards = if request.pick_up_to.is_some() {
        None
    } else {
        Some(request.keep.clone())
    };
    let asker = if request.only_adds() {
        None
    } else {
        Some(request)
    };
    update(namespace, asker, shards, |registry| {
        registry.serve(request, clock::now_ms())
    })
}

pub fn revoke(namespace: &str, shard: i32) -> Result<()> {
    update(namespace, None, Some(vec![shard]), |registry| {
        if registry.revoke(shard) {
            return Ok(());
        }
        Err(Code::NOT_SET_UP
            .error(format!(
                "shard {shard} has never been leased in namespace {}",
                quoted(namespace)
            ))
            .hint("The view idgen_leases lists the numbers that have."))
    })
}

/// Loads lease entries, runs `change` on them, and stores those that it changed. It loads the
/// entries of `shards` and any that may belong to `asker`, or every entry if `shards` is `None`. A
/// lock that lasts until the commit lets one transaction at a time do this.
fn update<T>(
    namespace: &str,
    asker: Option<&Request>,
    shards: Option<Vec<i32>>,
    change: impl FnOnce(&mut Registry) -> Result<T>,
) -> Result<T> {
    if let Some(lock) = ReservationLock::acquire(extension::state_relation("leases")?, true) {
        lock.keep_until_commit();
    }
    let holder = asker.map(|request| request.holder.as_str());
    // Any of the asker's tokens may be a handover token, so load the runs that they would stand
    // for.
    let runs: Vec<i64> = match asker {
        Some(request) => request.tokens.iter().copied().map(handover_token).collect(),
        None => Vec::new(),
    };
    let parameters = [namespace.into(), holder.into(), shards.into(), runs.into()];
    let entries = extension::query(include_str!("load_leases.sql"), &parameters, |row| {
        Ok(read_entry(row))
    })?;
    let before = Registry(
        entries
            .into_iter()
            .map(|entry| (entry.shard_id, entry))
            .collect(),
    );
    let mut after = before.clone();
    let result = change(&mut after)?;
    let changed: Vec<&Entry> = after
        .0
        .values()
        .filter(|entry| before.0.get(&entry.shard_id) != Some(entry))
        .collect();
    store(namespace, &changed)?;
    Ok(result)
}

fn read_entry(row: &Row) -> Entry {
    Entry {
        shard_id: row.get(c"shard_id"),
        holder: row.get(c"holder"),
        token: row.get(c"token"),
        run: row.get(c"run"),
        state: match row.get::<String>(c"state").as_str() {
            "released" => State::Released,
            "revoked" => State::Revoked,
            _ => State::Held,
        },
        picked: row.get(c"picked"),
        expires_ms: row.get(c"expires_ms"),
        inherited_ms: row.get(c"inherited_ms"),
        settled_ms: row.get(c"settled_ms"),
        watermark_ms: row.get(c"watermark_ms"),
    }
}

fn store(namespace: &str, entries: &[&Entry]) -> Result<()> {
    fn column<'a, T>(entries: &[&'a Entry], field: impl Fn(&'a Entry) -> T) -> Parameter
    where
        Vec<T>: Into<Parameter>,
    {
        entries
            .iter()
            .map(|entry| field(entry))
            .collect::<Vec<T>>()
            .into()
    }

    let parameters = [
        namespace.into(),
        column(entries, |entry| entry.shard_id),
        column(entries, |entry| entry.holder.as_str()),
        column(entries, |entry| entry.token),
        column(entries, |entry| entry.run),
        column(entries, |entry| match entry.state {
            State::Held => "held",
            State::Released => "released",
            State::Revoked => "revoked",
        }),
        column(entries, |entry| entry.picked),
        column(entries, |entry| entry.expires_ms),
        column(entries, |entry| entry.inherited_ms),
        column(entries, |entry| entry.settled_ms),
        column(entries, |entry| entry.watermark_ms),
    ];
    extension::execute(include_str!("store_leases.sql"), &parameters)
}
