//! The findings of the production checklist that depend on the running server. Those that depend on
//! tables and their defaults are made in SQL, under `sql/`.

use std::collections::HashSet;

use idgen_core::error::{Error, Result};
use idgen_core::lease::{MAX_SKEW_MS, WARN_SKEW_MS};
use idgen_core::snowflake::BLOCK_MS;
use idgen_core::time::{iso, span};
use idgen_core::wire::About;
use serde::Serialize;

use super::snapshot::{CoordinatorStatus, CounterStatus, GeneratorStatus, Snapshot};
use crate::extension;
use crate::pg::catalog::database_name;
use crate::pg::spi::Row;
use crate::pg::{allocator, encoding, guc_record};
use crate::snowflake::Kind;
use crate::{citus, settings};

/// How long before a layout ends the warning starts. Two years is enough to move to another.
const WARN_LAYOUT_END_MS: i64 = 2 * 365 * 86_400_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub severity: Severity,
    object: String,
    finding: String,
    hint: String,
}

struct Findings(Vec<Finding>);

/// Returns every finding, with the errors before the warnings.
pub fn all(snapshot: &Snapshot) -> Result<Vec<Finding>> {
    let mut findings = Findings(schema_findings(snapshot)?);
    findings.server(snapshot);
    findings.other_databases(snapshot);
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
    }
    if citus::is_installed() {
        findings.other_nodes()?;
    }
    // The name of a role or a database may have been written in another encoding than ours.
    for finding in &mut findings.0 {
        for text in [&mut finding.object, &mut finding.finding, &mut finding.hint] {
            *text = encoding::readable(text);
        }
    }
    findings.0.sort();
    Ok(findings.0)
}

fn schema_findings(snapshot: &Snapshot) -> Result<Vec<Finding>> {
    let no_shard_hint: Option<&str> = snapshot.no_shard.as_ref().map(|error| error.hint.as_str());
    let (mut counters, mut reached): (Vec<&str>, Vec<i64>) = (Vec::new(), Vec::new());
    for counter in &snapshot.counters {
        if let Some((highest, _)) = counter.reached {
            counters.push(&counter.name);
            reached.push(highest);
        }
    }
    let parameters = [
        no_shard_hint.into(),
        counters.into(),
        reached.into(),
        guc_record::show(c"search_path").as_str().into(),
    ];
    let sql = include_str!("schema_findings.sql");
    extension::query(sql, &parameters, |row| Ok(read_finding(row)))
}

fn read_finding(row: &Row) -> Finding {
    Finding {
        severity: error_if(row.get::<String>(c"severity") == "error"),
        object: row.get::<Option<String>>(c"object").unwrap_or_default(),
        finding: row.get::<Option<String>>(c"finding").unwrap_or_default(),
        hint: row.get::<Option<String>>(c"hint").unwrap_or_default(),
    }
}

fn error_if(is_error: bool) -> Severity {
    if is_error {
        Severity::Error
    } else {
        Severity::Warning
    }
}

impl Findings {
    fn add(&mut self, severity: Severity, object: &str, finding: impl Into<String>, hint: &str) {
        self.0.push(Finding {
            severity,
            object: object.into(),
            finding: finding.into(),
            hint: hint.into(),
        });
    }

    /// Adds a finding for an error that a call would get.
    fn add_error(&mut self, object: &str, error: &Error) {
        self.add(Severity::Error, object, &*error.message, &error.hint);
    }

    fn server(&mut self, snapshot: &Snapshot) {
        if let Some(error) = &snapshot.misconfiguration {
            self.add_error("settings", error);
        }
        if !snapshot.is_fsync_on {
            self.add(
                Severity::Warning,
                "fsync",
                "fsync is off, so a power failure can lose a ceiling and repeat IDs",
                "Set fsync = on.",
            );
        }
        if let Some(about) = &snapshot.serving {
            self.standby("this coordinator", about);
        }
    }

    /// The server keeps such databases' IDs apart only while they are both on it.
    fn other_databases(&mut self, snapshot: &Snapshot) {
        for name in snapshot
            .same_shard
            .iter()
            .copied()
            .filter_map(database_name)
        {
            self.add(
                Severity::Warning,
                "idgen.shard_id",
                format!("database \"{name}\" on this server is set to the same shard number"),
                OWN_NUMBER_HINT,
            );
        }
    }

    /// Adds the problems between Citus nodes, and those findings of the workers that this node does
    /// not have itself. Only Citus's coordinator gets any.
    fn other_nodes(&mut self) -> Result<()> {
        let found_here: HashSet<(String, String)> = (self.0.iter())
            .map(|it| (it.object.clone(), it.finding.clone()))
            .collect();
        let sql = "SELECT * FROM _idgen_internal._idgen_cluster_findings()";
        let read = |row: &Row| Ok((row.get::<Option<String>>(c"node"), read_finding(row)));
        for (node, mut finding) in extension::query(sql, &[], read)? {
            if found_here.contains(&(finding.object.clone(), finding.finding.clone())) {
                continue;
            }
            if let Some(node) = node {
                finding.object = format!("{} on node {node}", finding.object);
            }
            self.0.push(finding);
        }
        Ok(())
    }

    fn standby(&mut self, object: &str, about: &About) {
        if about.asynchronous_standby {
            let finding = "the coordinator's standby is asynchronous, so a failover can hand out ranges and leases again";
            self.add(
                Severity::Warning,
                object,
                finding,
                "Set synchronous_standby_names on the coordinator.",
            );
        }
    }

    fn generator(&mut self, generator: &GeneratorStatus, now_ms: i64) {
        let (name, layout) = (&generator.label, &generator.layout);
        if let Some(call) = &generator.call_to_mark {
            self.add(
                Severity::Warning,
                name,
                "its sequence's bounds do not say its layout, so a dump of the schema would lose it",
                &format!("Run SELECT {call}."),
            );
        }
        if let Some(error) = &generator.defect {
            self.add_error(name, error);
        }
        // Anyone can make a generator for a layout, and nobody can drop one. So some findings are
        // reported for the column defaults that use it, and not for the generator.
        let is_keyed_by_layout = generator.kind == Kind::OfLayout;
        if let Some(shard) = generator.shard
            && shard > layout.max_shard()
            && layout.max_shard() > 0
            && !is_keyed_by_layout
        {
            let finding = format!(
                "shard {shard} does not fit its layout, whose highest is {}",
                layout.max_shard()
            );
            self.add(
                Severity::Error,
                name,
                finding,
                "Give it a shard of its own with snowflake_register().",
            );
        }

        if let Some(node) = generator.number
            && layout.has_node()
            && !is_keyed_by_layout
            && let Err(error) = layout.check_node(node)
        {
            self.add_error(name, &error);
        }

        let rule = settings::clock_rule();
        // A ceiling is a block ahead of the last ID. A large lead gets a warning even with no limit
        // set.
        let lead_ms = match generator.position_ms {
            Some(at_ms) if generator.is_live => at_ms - now_ms,
            Some(at_ms) => at_ms - now_ms - BLOCK_MS,
            None => 0,
        };
        if lead_ms > rule.max_lead_ms.min(WARN_SKEW_MS) + layout.unit_ms() {
            self.add(
                error_if(lead_ms - rule.max_wait_ms > rule.max_lead_ms),
                name,
                format!("the clock is {} behind the last ID", span(lead_ms)),
                "If the clock is wrong, set it. Otherwise wait, or raise idgen.max_clock_lead. Only if the clock once leapt ahead, see snowflake_rewind().",
            );
        }
        if is_keyed_by_layout {
            return;
        }
        let left_ms = layout.ends_at_ms() - generator.position_ms.unwrap_or(now_ms).max(now_ms);
        if now_ms < layout.epoch_ms() {
            let finding = format!(
                "the clock is before its layout's epoch, {}",
                iso(layout.epoch_ms())
            );
            self.add(
                Severity::Error,
                name,
                finding,
                "Set the clock, or use a layout with an earlier epoch.",
            );
        } else if left_ms < WARN_LAYOUT_END_MS {
            let finding = format!("its layout ends at {}", iso(layout.ends_at_ms()));
            self.add(
                error_if(left_ms <= layout.unit_ms()),
                name,
                finding,
                "Move to a new generator with a layout that lasts longer.",
            );
        }
    }

    fn counter(&mut self, counter: &CounterStatus) {
        if counter.has_gone_back {
            let hint =
                "Pass the highest value that anyone has had to range_advance() on the coordinator.";
            self.add(
                Severity::Error,
                &counter.name,
                "the counter has gone back to values that this database has had",
                hint,
            );
        }
        // A coordinator checks its own counters in SQL, where their `min_value` is known. Here the
        // counter is taken to start with its data centre's block, which has 2^56 values.
        if let Some((reached, max_value)) = counter.reached
            && counter.is_remote
            && max_value.abs_diff(reached) <= (max_value.unsigned_abs() % (1 << 56)) / 10
        {
            let finding = format!("the counter is at {reached}, near its end at {max_value}");
            let hint = "Widen the columns that use it if need be, and raise max_value with range_alter() on the coordinator.";
            self.add(
                error_if(reached == max_value && counter.in_hand == 0),
                &counter.name,
                finding,
                hint,
            );
        }
    }

    fn coordinator(&mut self, coordinator: &CoordinatorStatus, snapshot: &Snapshot) {
        let object = &format!("coordinator {}", coordinator.server);
        if let Some(error) = &coordinator.failure {
            let has_empty_counter = snapshot.counters.iter().any(|counter| counter.in_hand == 0);
            let hint = if error.hint.is_empty() {
                "Check the coordinator, the network and the foreign server's options."
            } else {
                &error.hint
            };
            self.add(
                error_if(has_empty_counter),
                object,
                format!("the coordinator is out of reach: {}", error.message),
                hint,
            );
        }
        if let Some(contact) = &coordinator.contact {
            let about = &contact.about;
            if contact.skew_ms.abs() > WARN_SKEW_MS {
                let severity = error_if(settings::lease() && contact.skew_ms > MAX_SKEW_MS);
                self.add(
                    severity,
                    object,
                    contact.describe_skew(),
                    "Set whichever clock is wrong.",
                );
            }
            if !about.fsync {
                self.add(
                    Severity::Warning,
                    object,
                    "fsync is off on the coordinator",
                    "Set fsync = on there.",
                );
            }
            self.standby(object, about);
        }
        if let Some(error) = &coordinator.denial {
            self.add_error("lease", error);
        }
        // A lease is renewed with two thirds of it left, so by now two renewals have failed.
        let first_to_expire = coordinator
            .leases
            .iter()
            .min_by_key(|(_, left_ms)| *left_ms);
        let hint = "The lease is renewed as soon as the coordinator grants it; the server's log says why it has not.";
        match first_to_expire {
            Some((shard, Some(left_ms))) if *left_ms < coordinator.lease_duration_ms / 3 => {
                self.add(
                    Severity::Warning,
                    "lease",
                    format!("the lease on shard {shard} expires in {}", span(*left_ms)),
                    hint,
                );
            }
            Some((shard, None)) => self.add(
                Severity::Error,
                "lease",
                format!("the lease on shard {shard} has expired"),
                hint,
            ),
            _ => {}
        }
    }
}

const OWN_NUMBER_HINT: &str = "Give each database a number of its own, or set idgen.lease = on.";
