//! The status view, the checklist and the health document.

use serde::Serialize;

use super::findings::{self, Finding, Severity};
use crate::ids::error::Result;
use crate::ids::time::iso;
use crate::pg::call::{Call, Jsonb, export};
use crate::pg::snapshot::{Counts, Snapshot};

export!(status, check, health);

/// A row of `idgen_status`. IDs are strings, which JavaScript cannot round.
#[derive(Default, Serialize)]
struct Status {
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
struct Coordinator {
    server: String,
    /// `None` until it has been tried.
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
    coordinator: Option<Coordinator>,
    in_use: Vec<Status>,
}

fn rows(snapshot: Snapshot) -> Vec<Status> {
    let generators = snapshot.generators.into_iter().map(|generator| Status {
        kind: "generator",
        name: generator.name,
        shard_id: generator.shard,
        layout: Some(generator.layout.name()),
        clock_lead_ms: Some(
            generator
                .position_ms
                .map_or(0, |at_ms| (at_ms - snapshot.now_ms).max(0)),
        ),
        ceiling: generator.ceiling.map(|ceiling| ceiling.to_string()),
        counts: generator.counts,
        lease_left_ms: generator.lease_left_ms,
        ..Status::default()
    });
    let counters = snapshot.counters.into_iter().map(|counter| Status {
        kind: "counter",
        name: counter.name,
        ceiling: counter.reached.map(|(reached, _)| reached.to_string()),
        counts: counter.counts,
        values_in_hand: Some(counter.in_hand),
        ..Status::default()
    });
    generators.chain(counters).collect()
}

fn status(call: &Call) -> Result<Jsonb<Vec<Status>>> {
    Ok(Jsonb(rows(Snapshot::take(call.home())?)))
}

fn check(call: &Call) -> Result<Jsonb<Vec<Finding>>> {
    findings::all(call.home(), &Snapshot::take(call.home())?).map(Jsonb)
}

fn health(call: &Call) -> Result<Jsonb<Health>> {
    let snapshot = Snapshot::take(call.home())?;
    let findings = findings::all(call.home(), &snapshot)?;
    let status = match findings.first().map(|finding| finding.severity) {
        None => "ok",
        Some(Severity::Warning) => "warning",
        Some(Severity::Error) => "error",
    };
    let coordinator = snapshot
        .coordinator
        .as_ref()
        .map(|coordinator| Coordinator {
            server: coordinator.server.clone(),
            reachable: coordinator
                .failure
                .as_ref()
                .map(|_| false)
                .or(coordinator.contact.map(|_| true)),
            clock_skew_ms: coordinator.contact.map(|(_, skew_ms)| skew_ms),
            leases_held: coordinator
                .leases
                .iter()
                .filter(|(_, left_ms)| left_ms.is_some())
                .count(),
        });
    Ok(Jsonb(Health {
        status,
        checked_at: iso(snapshot.now_ms),
        standby: snapshot.is_standby,
        findings,
        coordinator,
        in_use: rows(snapshot),
    }))
}
