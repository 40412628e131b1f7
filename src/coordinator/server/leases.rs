//! Loads and stores a coordinator's leases, which are the rows of `_idgen.leases`.

use idgen_core::error::{Code, Result, quoted};
use idgen_core::lease::{Entry, Registry, Reply, Request, handover_token};

use crate::extension;
use crate::pg::clock;
use crate::pg::lock::ReservationLock;

pub(super) fn serve(namespace: &str, request: &Request) -> Result<Reply> {
    // Picking a number needs all the entries.
    let shards = request.pick_up_to.is_none().then(|| request.keep.clone());
    let asker = Some(request).filter(|request| !request.only_adds());
    update(namespace, asker, shards, |registry| {
        registry.serve(request, clock::now_ms())
    })
}

pub fn revoke(namespace: &str, shard: i32) -> Result<()> {
    update(namespace, None, Some(vec![shard]), |registry| {
        if registry.revoke(shard) {
            return Ok(());
        }
        let namespace = quoted(namespace);
        let message = format!("shard {shard} has never been leased in namespace {namespace}");
        let hint = "The view idgen_leases lists the numbers that have.";
        Err(Code::NOT_SET_UP.error(message).hint(hint))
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
    ReservationLock::hold(extension::state_relation("leases")?, true);
    let holder = asker.map(|request| request.holder.as_str());
    // Any of the asker's tokens may be a handover token, so load the runs that those stand for.
    let tokens = asker.iter().flat_map(|request| &request.tokens);
    let runs: Vec<i64> = tokens.copied().map(handover_token).collect();
    let parameters = [namespace.into(), holder.into(), shards.into(), runs.into()];
    let entries: Vec<Entry> = extension::records(include_str!("load_leases.sql"), &parameters)?;
    let before = Registry(entries.into_iter().map(|it| (it.shard_id, it)).collect());
    let mut after = before.clone();
    let result = change(&mut after)?;
    let is_changed = |entry: &&Entry| before.0.get(&entry.shard_id) != Some(entry);
    let changed: Vec<&Entry> = after.0.values().filter(is_changed).collect();
    let changed = serde_json::to_string(&changed).expect("an entry has no map");
    let parameters = [namespace.into(), changed.as_str().into()];
    extension::execute(include_str!("store_leases.sql"), &parameters)?;
    Ok(result)
}
