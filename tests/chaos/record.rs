//! Every ID that a client was given, and every refusal.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use crate::cluster::{Scope, Service, Source};

#[derive(Default)]
pub struct Record(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    /// A bit for each ID, in words of 64. IDs come in runs, so this takes about a byte for each.
    seen: HashMap<(Source, Scope, i64), u64>,
    ids: BTreeMap<Source, u64>,
    endings: BTreeMap<&'static str, u64>,
    refusals: BTreeMap<String, u64>,
    /// When the latest call that succeeded began.
    served: HashMap<Service, Instant>,
    last_refusals: HashMap<Service, String>,
    failures: Vec<String>,
}

impl Record {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap()
    }

    /// `server_run` identifies the time between two restarts in which the server gave these IDs.
    pub fn given(&self, service: Service, server_run: i64, asked: Instant, ids: &[i64]) {
        for scope in service.scopes(server_run) {
            let repeats = self.add(service.source.pool(), scope, ids);
            if let Some(first) = repeats.first() {
                let count = repeats.len();
                self.fail(format!(
                    "{service:?} repeated {count} IDs within {scope:?}, from {first}"
                ));
            }
        }
        self.served(service, asked, ids.len());
    }

    /// Returns those of the IDs that the scope already had.
    fn add(&self, pool: Source, scope: Scope, ids: &[i64]) -> Vec<i64> {
        let mut contents = self.contents();
        let mut repeats: Vec<i64> = Vec::new();
        for run in ids.chunk_by(|one, other| one >> 6 == other >> 6) {
            let word = contents.seen.entry((pool, scope, run[0] >> 6)).or_default();
            for &id in run {
                let bit = 1 << (id & 63);
                if *word & bit != 0 {
                    repeats.push(id);
                }
                *word |= bit;
            }
        }
        repeats
    }

    pub fn served(&self, service: Service, asked: Instant, count: usize) {
        let mut contents = self.contents();
        *contents.ids.entry(service.source).or_default() += count as u64;
        let served = contents.served.entry(service).or_insert(asked);
        *served = asked.max(*served);
    }

    pub fn ended(&self, how: &'static str) {
        *self.contents().endings.entry(how).or_default() += 1;
    }

    /// Counts an error that the faults explain. Any other, XX000 above all, fails the run.
    pub fn refused(&self, service: Option<Service>, error: &postgres::Error) {
        let text = error
            .as_db_error()
            .map_or_else(|| error.to_string(), ToString::to_string);
        let kind = match error.code().map(|code| code.code()) {
            None | Some("57P01" | "57P02" | "57P03") => "connection lost or refused",
            Some("53000") => "53000 no range in hand",
            Some("55000") if text.contains("not currently accepting") => {
                "connection lost or refused"
            }
            Some("55000") if text.contains("names foreign server") => "55000 server renamed",
            Some("55000") if text.contains("lease") && !text.contains("no valid value") => {
                "55000 no lease"
            }
            Some("57014") => "57014 cancelled",
            Some("58000") => "58000 clock",
            Some(code) => return self.fail(format!("{service:?} failed with {code}: {text}")),
        };
        let mut contents = self.contents();
        *contents.refusals.entry(kind.into()).or_default() += 1;
        contents
            .last_refusals
            .extend(service.map(|service| (service, text)));
    }

    pub fn fail(&self, why: String) {
        self.contents().failures.push(why);
    }

    pub fn failures(&self) -> Vec<String> {
        self.contents().failures.clone()
    }

    pub fn has_served_since(&self, service: &Service, since: Instant) -> bool {
        self.contents()
            .served
            .get(service)
            .is_some_and(|asked| *asked >= since)
    }

    pub fn last_refusal(&self, service: &Service) -> String {
        self.contents()
            .last_refusals
            .get(service)
            .cloned()
            .unwrap_or_default()
    }

    pub fn print(&self) {
        let Contents {
            ids,
            endings,
            refusals,
            ..
        } = &*self.contents();
        println!("{:>12} IDs", ids.values().sum::<u64>());
        ids.iter()
            .for_each(|(source, count)| println!("{count:>12}   {source:?}"));
        println!("{:>12} transactions", endings.values().sum::<u64>());
        endings
            .iter()
            .for_each(|(how, count)| println!("{count:>12}   {how}"));
        println!("{:>12} refusals", refusals.values().sum::<u64>());
        refusals
            .iter()
            .for_each(|(kind, count)| println!("{count:>12}   {kind}"));
    }
}
