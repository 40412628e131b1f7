//! Leases as rows of `_idgen_leases`.

use serde_json::json;

use crate::ids::error::{Code, Result, quoted};
use crate::ids::lease::{Entry, Registry, Reply, Request};
use crate::pg::catalog::Home;
use crate::pg::clock;
use crate::pg::lock::Reservation;

/// Runs `change` on the entries of `holder` and of `shards`, or on all if that is `None`, and
/// stores what it changed. One transaction at a time gets this far.
fn update<T>(
    home: Home,
    namespace: &str,
    holder: &str,
    shards: Option<Vec<i32>>,
    change: impl FnOnce(&mut Registry) -> Result<T>,
) -> Result<T> {
    const LOAD: &str = "SELECT json_agg(l) FROM @home@._idgen_leases l
        WHERE namespace = $1 AND (holder = $2 OR $3 = 'null' OR shard_id = ANY (translate(nullif($3, 'null'), '[]', '{}')::int[]))";
    const STORE: &str = "INSERT INTO @home@._idgen_leases
        SELECT $1, shard_id, holder, token, run, state, picked, expires_ms, inherited_ms, settled_ms, watermark_ms
        FROM json_populate_recordset(NULL::@home@._idgen_leases, $2::json)
        ON CONFLICT (namespace, shard_id) DO UPDATE
        SET (holder, token, run, state, picked, expires_ms, inherited_ms, settled_ms, watermark_ms)
          = (excluded.holder, excluded.token, excluded.run, excluded.state, excluded.picked,
             excluded.expires_ms, excluded.inherited_ms, excluded.settled_ms, excluded.watermark_ms)";

    if let Some(lock) = Reservation::acquire(home.relation(c"_idgen_leases")?, true) {
        lock.keep_until_commit();
    }
    let entries: Vec<Entry> = home
        .query(LOAD, &[namespace, holder, &json!(shards).to_string()])?
        .unwrap_or_default();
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
    home.execute(STORE, &[namespace, &json!(changed).to_string()])?;
    Ok(result)
}

pub(super) fn serve(home: Home, namespace: &str, request: &Request) -> Result<Reply> {
    let shards = request.pick_up_to.is_none().then(|| request.keep.clone());
    let holder = if request.only_adds() {
        ""
    } else {
        &request.holder
    };
    update(home, namespace, holder, shards, |registry| {
        registry.serve(request, clock::now_ms())
    })
}

pub fn revoke(home: Home, namespace: &str, shard: i32) -> Result<()> {
    update(home, namespace, "", Some(vec![shard]), |registry| {
        registry.revoke(shard).then_some(()).ok_or_else(|| {
            Code::NOT_SET_UP
                .error(format!(
                    "shard {shard} has never been leased in namespace {}",
                    quoted(namespace)
                ))
                .hint("The view idgen_leases lists the numbers that have.")
        })
    })
}
