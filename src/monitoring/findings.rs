//! The findings of the production checklist that depend on the running server. Those that depend on
//! tables and their defaults are made in SQL, under `sql/`.

use std::collections::{HashMap, HashSet};

use idgen_core::error::{Error, Result};
use idgen_core::lease::{MAX_SKEW_MS, WARN_SKEW_MS};
use idgen_core::snowflake::BLOCK_MS;
use idgen_core::time::{iso, span};
use idgen_core::wire::About;
use serde::{Deserialize, Serialize};

use super::snapshot::{CoordinatorStatus, CounterStatus, GeneratorStatus, Snapshot};
use crate::pg::catalog::database_name;
use crate::pg::{allocator, encoding, guc_record};
use crate::snowflake::Kind;
use crate::{citus, extension, settings};
use Severity::Warning;

/// How long before a layout ends the warning starts. Two years is enough to move to another.
const WARN_LAYOUT_END_MS: i64 = 2 * 365 * 86_400_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A finding. One from SQL can have a NULL for a text, if its object was dropped meanwhile.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    object: Option<String>,
    finding: Option<String>,
    hint: Option<String>,
    /// The Citus worker that reported it, if any.
    #[serde(skip_serializing)]
    node: Option<String>,
}

struct Findings(Vec<Finding>);

/// Returns every finding, with the errors before the warnings.
pub fn all(snapshot: &Snapshot) -> Result<Vec<Finding>> {
    let mut findings = Findings(schema_findings(snapshot)?);
    findings.server(snapshot);
    for generator in &snapshot.generators {
        allocator::check_reserve()?;
        findings.generator(generator, snapshot.now_ms);
    }
    for counter in &snapshot.counters {
        allocator::check_reserve()?;
        findings.counter(counter);
    }
    if let Some(coordinator) = &snapshot.coordinator {
        findings.coordinator(coordinator, snapshot);
        findings.leases(coordinator);
    }
    if citus::is_installed() {
        findings.other_nodes()?;
    }
    // The name of a role or a database may have been written in another encoding than ours.
    for finding in &mut findings.0 {
        for text in [&mut finding.object, &mut finding.finding, &mut finding.hint] {
            *text = Some(encoding::readable(text.as_deref().unwrap_or_default()));
        }
    }
    findings.0.sort();
    Ok(findings.0)
}

fn schema_findings(snapshot: &Snapshot) -> Result<Vec<Finding>> {
    let no_shard_hint: Option<&str> = snapshot.no_shard.as_ref().map(|error| error.hint.as_str());
    let highest = |counter: &CounterStatus| Some((counter.name.clone(), counter.reached?.0));
    let reached: HashMap<String, i64> = snapshot.counters.iter().filter_map(highest).collect();
    let reached = serde_json::json!(reached).to_string();
    let path = guc_record::show(c"search_path");
    let parameters = [no_shard_hint.into(), (&*reached).into(), (&*path).into()];
    extension::records(include_str!("schema_findings.sql"), &parameters)
}

fn error_if(is_error: bool) -> Severity {
    if is_error { Severity::Error } else { Warning }
}

impl Findings {
    fn add(&mut self, severity: Severity, object: &str, finding: &str, hint: &str) {
        self.0.push(Finding {
            severity,
            object: Some(object.into()),
            finding: Some(finding.into()),
            hint: Some(hint.into()),
            node: None,
        });
    }

    /// Adds a finding for an error that a call would get, if there is one.
    fn add_error(&mut self, object: &str, error: &Option<Error>) {
        if let Some(error) = error {
            self.add(Severity::Error, object, &error.message, &error.hint);
        }
    }

    fn server(&mut self, snapshot: &Snapshot) {
        self.add_error("settings", &snapshot.misconfiguration);
        if !snapshot.is_fsync_on {
            let finding = "fsync is off, so a power failure can lose a ceiling and repeat IDs";
            self.add(Warning, "fsync", finding, "Set fsync = on.");
        }
        if let Some(about) = &snapshot.serving {
            self.standby("this coordinator", about);
        }
        // The server keeps such databases' IDs apart only while they are both on it.
        for name in snapshot
            .same_shard
            .iter()
            .filter_map(|oid| database_name(*oid))
        {
            let finding =
                format!("database \"{name}\" on this server is set to the same shard number");
            let hint = "Give each database a number of its own, or set idgen.lease = on.";
            self.add(Warning, "idgen.shard_id", &finding, hint);
        }
    }

    /// Adds the problems between Citus nodes, and those findings of the workers that this node does
    /// not have itself. Only Citus's coordinator gets any.
    fn other_nodes(&mut self) -> Result<()> {
        let subject = |it: &Finding| (it.object.clone(), it.finding.clone());
        let found_here: HashSet<_> = self.0.iter().map(subject).collect();
        let sql =
            "SELECT row_to_json(f)::text AS json FROM _idgen_internal._idgen_cluster_findings() f";
        let mut findings: Vec<Finding> = extension::records(sql, &[])?;
        findings.retain(|finding| !found_here.contains(&subject(finding)));
        for mut finding in findings {
            if let (Some(object), Some(node)) = (&mut finding.object, &finding.node) {
                *object = format!("{object} on node {node}");
            }
            self.0.push(finding);
        }
        Ok(())
    }

    fn standby(&mut self, object: &str, about: &About) {
        if about.asynchronous_standby {
            let finding = "the coordinator's standby is asynchronous, so a failover can hand out ranges and leases again";
            let hint = "Set synchronous_standby_names on the coordinator.";
            self.add(Warning, object, finding, hint);
        }
    }

    fn generator(&mut self, generator: &GeneratorStatus, now_ms: i64) {
        let (name, layout) = (&generator.label, &generator.layout);
        if let Some(call) = &generator.call_to_mark {
            let finding = "its sequence's bounds do not say its layout, so a dump of the schema would lose it";
            self.add(Warning, name, finding, &format!("Run SELECT {call}."));
        }
        self.add_error(name, &generator.defect);

        let rule = settings::clock_rule();
        // A ceiling is a block ahead of the last ID. A large lead gets a warning under any limit.
        let lead_ms = match generator.position_ms {
            Some(at_ms) if generator.is_live => at_ms - now_ms,
            Some(at_ms) => at_ms - now_ms - BLOCK_MS,
            None => 0,
        };
        if lead_ms > rule.max_lead_ms.min(WARN_SKEW_MS) + layout.unit_ms() {
            let severity = error_if(lead_ms - rule.max_wait_ms > rule.max_lead_ms);
            let finding = format!("the clock is {} behind the last ID", span(lead_ms));
            let hint = "If the clock is wrong, set it. Otherwise wait, or raise idgen.max_clock_lead. Only if the clock once leapt ahead, see snowflake_rewind().";
            self.add(severity, name, &finding, hint);
        }
        // Anyone can make a generator for a layout, and nobody can drop one. So the findings below
        // are reported for the column defaults that use it, and not for the generator.
        if generator.kind == Kind::OfLayout {
            return;
        }

        let highest = layout.max_shard();
        if let Some(shard) = generator.shard.filter(|it| highest > 0 && *it > highest) {
            let finding =
                format!("shard {shard} does not fit its layout, whose highest is {highest}");
            let hint = "Give it a shard of its own with snowflake_register().";
            self.add(Severity::Error, name, &finding, hint);
        }
        if let Some(node) = generator.number.filter(|_| layout.has_node()) {
            self.add_error(name, &layout.check_node(node).err());
        }
        let left_ms = layout.ends_at_ms() - generator.position_ms.unwrap_or(now_ms).max(now_ms);
        if now_ms < layout.epoch_ms() {
            let epoch = iso(layout.epoch_ms());
            let finding = format!("the clock is before its layout's epoch, {epoch}");
            let hint = "Set the clock, or use a layout with an earlier epoch.";
            self.add(Severity::Error, name, &finding, hint);
        } else if left_ms < WARN_LAYOUT_END_MS {
            let finding = format!("its layout ends at {}", iso(layout.ends_at_ms()));
            let hint = "Move to a new generator with a layout that lasts longer.";
            self.add(error_if(left_ms <= layout.unit_ms()), name, &finding, hint);
        }
    }

    fn counter(&mut self, counter: &CounterStatus) {
        if counter.has_gone_back {
            let finding = "the counter has gone back to values that this database has had";
            let hint =
                "Pass the highest value that anyone has had to range_advance() on the coordinator.";
            self.add(Severity::Error, &counter.name, finding, hint);
        }
        // A coordinator checks its own counters in SQL, where their `min_value` is known. Here the
        // counter is taken to start with its data centre's block, which has 2^56 values.
        if let Some((reached, max_value)) = counter.reached
            && counter.is_remote
            && max_value.abs_diff(reached) <= (max_value.unsigned_abs() % (1 << 56)) / 10
        {
            let severity = error_if(reached == max_value && counter.in_hand == 0);
            let finding = format!("the counter is at {reached}, near its end at {max_value}");
            let hint = "Widen the columns that use it if need be, and raise max_value with range_alter() on the coordinator.";
            self.add(severity, &counter.name, &finding, hint);
        }
    }

    fn coordinator(&mut self, coordinator: &CoordinatorStatus, snapshot: &Snapshot) {
        let object = &format!("coordinator {}", coordinator.server);
        if let Some(error) = &coordinator.failure {
            let has_empty_counter = snapshot.counters.iter().any(|counter| counter.in_hand == 0);
            let finding = format!("the coordinator is out of reach: {error}");
            let hint = match error.hint.as_str() {
                "" => "Check the coordinator, the network and the foreign server's options.",
                hint => hint,
            };
            self.add(error_if(has_empty_counter), object, &finding, hint);
        }
        if let Some(contact) = &coordinator.contact {
            if contact.skew_ms.abs() > WARN_SKEW_MS {
                let severity = error_if(settings::lease() && contact.skew_ms > MAX_SKEW_MS);
                let hint = "Set whichever clock is wrong.";
                self.add(severity, object, &contact.describe_skew(), hint);
            }
            if !contact.about.fsync {
                let finding = "fsync is off on the coordinator";
                self.add(Warning, object, finding, "Set fsync = on there.");
            }
            self.standby(object, &contact.about);
        }
    }

    fn leases(&mut self, coordinator: &CoordinatorStatus) {
        self.add_error("lease", &coordinator.denial);
        let (severity, finding) = match coordinator.leases.iter().min_by_key(|lease| lease.1) {
            // A lease is renewed with two thirds of it left, so by now two renewals have failed.
            Some((shard, Some(left_ms))) if *left_ms < coordinator.lease_duration_ms / 3 => {
                (Warning, format!("{shard} expires in {}", span(*left_ms)))
            }
            Some((shard, None)) => (Severity::Error, format!("{shard} has expired")),
            _ => return,
        };
        let finding = format!("the lease on shard {finding}");
        let hint = "The lease is renewed as soon as the coordinator grants it; the server's log says why it has not.";
        self.add(severity, "lease", &finding, hint);
    }
}
