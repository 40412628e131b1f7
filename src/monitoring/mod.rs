//! The functions behind `idgen_status`, `idgen_check()` and `idgen_health()`.

mod findings;
mod snapshot;

use findings::{Finding, Severity};
use idgen_core::error::Result;
use idgen_core::stats::Counts;
use idgen_core::time::iso;
use serde::Serialize;
use snapshot::{CoordinatorStatus, Snapshot};

use crate::pg::call::{Call, Json, NewText, Regclass, Text, export};
use crate::pg::{catalog, spi};

export!(status, check, health, version, read_as_owner);

/// A row of `idgen_status`. IDs are strings, so that JavaScript does not round them.
#[derive(Default, Serialize)]
struct StatusRow {
    kind: &'static str,
    name: String,
    shard_id: Option<i64>,
    layout: Option<String>,
    clock_lead_ms: Option<i64>,
    ceiling: Option<String>,
    #[serde(flatten)]
    counts: Counts,
    values_in_hand: Option<u64>,
    lease_left_ms: Option<i64>,
}

#[derive(Serialize)]
struct CoordinatorHealth {
    server: String,
    /// `None` until the worker has tried to reach the coordinator.
    reachable: Option<bool>,
    clock_skew_ms: Option<i64>,
    leases_held: usize,
}

#[derive(Serialize)]
struct Health {
    status: &'static str,
    checked_at: String,
    standby: bool,
    findings: Vec<Finding>,
    coordinator: Option<CoordinatorHealth>,
    in_use: Vec<StatusRow>,
}

fn status_rows(snapshot: Snapshot) -> Vec<StatusRow> {
    let mut rows: Vec<StatusRow> = Vec::new();
    for generator in snapshot.generators {
        let position_ms = generator.position_ms.unwrap_or(snapshot.now_ms);
        rows.push(StatusRow {
            kind: "generator",
            name: generator.name,
            shard_id: generator.shard,
            layout: Some(generator.layout.name()),
            clock_lead_ms: Some((position_ms - snapshot.now_ms).max(0)),
            ceiling: generator.ceiling.map(|ceiling| ceiling.to_string()),
            counts: generator.counts,
            lease_left_ms: generator.lease_left_ms,
            ..StatusRow::default()
        });
    }
    for counter in snapshot.counters {
        rows.push(StatusRow {
            kind: "counter",
            name: counter.name,
            ceiling: counter.reached.map(|(reached, _)| reached.to_string()),
            counts: counter.counts,
            values_in_hand: Some(counter.in_hand),
            ..StatusRow::default()
        });
    }
    rows
}

fn coordinator_health(coordinator: &CoordinatorStatus) -> CoordinatorHealth {
    let has_tried = coordinator.failure.is_some() || coordinator.contact.is_some();
    CoordinatorHealth {
        server: coordinator.server.clone(),
        reachable: has_tried.then_some(coordinator.failure.is_none()),
        clock_skew_ms: coordinator.contact.map(|contact| contact.skew_ms),
        leases_held: coordinator.leases.iter().filter_map(|it| it.1).count(),
    }
}

fn status(_: &Call) -> Result<Json> {
    Ok(Json::of(&status_rows(Snapshot::take()?)))
}

fn check(_: &Call) -> Result<Json> {
    Ok(Json::of(&findings::all(&Snapshot::take()?)?))
}

fn health(_: &Call) -> Result<Json> {
    let snapshot = Snapshot::take()?;
    let findings = findings::all(&snapshot)?;
    Ok(Json::of(&Health {
        status: match findings.first().map(|finding| finding.severity) {
            None => "ok",
            Some(Severity::Warning) => "warning",
            Some(Severity::Error) => "error",
        },
        checked_at: iso(snapshot.now_ms),
        standby: snapshot.is_standby,
        findings,
        coordinator: snapshot.coordinator.as_ref().map(coordinator_health),
        in_use: status_rows(snapshot),
    }))
}

fn version(call: &Call) -> Result<NewText<'_>> {
    NewText::new(call, env!("CARGO_PKG_VERSION"))
}

/// Runs a query on a user's table as its owner, and returns the column `value`. The checks that
/// call this run as a superuser, and must not run the owner's code with those rights.
fn read_as_owner(call: &Call, relation: Regclass, query: Text) -> Result<Option<i64>> {
    catalog::check_superuser(&call.name())?;
    let mut values = spi::read_as_owner(relation.0, &query.to_str()?)?;
    Ok(values.pop().flatten())
}
