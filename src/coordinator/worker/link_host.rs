//! Gives the worker logic of `idgen-core` what it needs from this server to serve one link.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::{Acquire, SeqCst};

use idgen_core::error::{Code, Error, Result, quoted};
use idgen_core::lease::{Lease, LeaseDemand, LeaseHost};
use idgen_core::link::{Mailbox, Outcomes, Topic, WantedCounter, WorkerHost};
use idgen_core::lock::Lock;
use idgen_core::range::Chain;

use super::tokens::TokenFile;
use crate::coordinator::handover::{RunSeed, run_of};
use crate::pg::lock::Mutex;
use crate::pg::shared_memory::Pinned;
use crate::pg::{clock, report};
use crate::random;
use crate::shared::{self, CounterSlot, LinkKey, LinkSlot, RangeSource, segment};

/// A problem that persists is logged again after this long.
const LOG_EVERY_MS: i64 = 60_000;

pub struct LinkHost {
    pub key: LinkKey,
    pub link: Pinned<LinkSlot>,
    pub run_seed: RunSeed,
    pub tokens: TokenFile,
    /// The SQLSTATEs that have been logged lately, and when.
    logged: Vec<(Code, i64)>,
}

impl LinkHost {
    pub fn new(key: LinkKey, link: Pinned<LinkSlot>, run_seed: RunSeed) -> Self {
        Self {
            key,
            link,
            run_seed,
            tokens: TokenFile::of(&key),
            logged: Vec::new(),
        }
    }
}

impl LeaseHost for LinkHost {
    type Lease = Pinned<Lease>;

    fn clock_ms(&self) -> i64 {
        clock::now_ms()
    }

    fn monotonic_ms(&self) -> i64 {
        clock::monotonic_ms()
    }

    fn duration_ms(&self) -> i64 {
        self.link.state.with(|state| state.lease_duration_ms)
    }

    fn lease_demand(&self) -> &LeaseDemand {
        &self.link.mailbox.lease_demand
    }

    fn lease(&mut self, shard: i32) -> Result<Pinned<Lease>> {
        shared::lease_slot(&self.link, shard)
    }

    fn run(&self) -> i64 {
        run_of(self.run_seed.number(), &self.key)
    }

    fn handover_run(&self) -> Option<i64> {
        let handover = self.link.state.with(|state| state.handover)?;
        Some(run_of(handover.run_seed?, &self.key))
    }

    fn issued_through_ms(&self) -> i64 {
        self.link.evicted_through_ms.load(Acquire)
    }

    fn new_token(&mut self) -> i64 {
        random::word() as i64
    }

    fn save_tokens(&mut self, tokens: &[i64]) -> Result<()> {
        self.tokens.save(tokens)
    }
}

impl WorkerHost for LinkHost {
    type OutcomesLock = Mutex<Outcomes>;
    type ChainLock = Mutex<Chain>;
    type Stock = Pinned<CounterSlot>;

    fn mailbox(&self) -> &Mailbox<Mutex<Outcomes>> {
        &self.link.mailbox
    }

    fn leases(&self) -> BTreeMap<i32, Pinned<Lease>> {
        let leases = segment().leases.each(|key| key.link == self.link.id);
        leases.map(|(key, lease)| (key.shard, lease)).collect()
    }

    fn wanted_counters(&self) -> VecDeque<WantedCounter<Pinned<CounterSlot>>> {
        /// The most counters to return. Each stays pinned until its range is fetched, so without a
        /// limit a coordinator that does not answer could pin the whole table.
        const MAX_AT_ONCE: usize = 8;
        let source = RangeSource::Link(self.link.id);
        let stocks = segment().counters.each(|key| key.source == source);
        let mut wanted = VecDeque::new();
        for (key, stock) in stocks.filter(|(_, stock)| stock.is_wanted()) {
            let name = key.name.as_str().into();
            let topic = Topic::Counter(stock.unpinned().identity());
            wanted.push_back(WantedCounter { name, topic, stock });
        }
        if wanted.len() > MAX_AT_ONCE {
            // Start at random, so that counters which keep failing cannot starve the rest.
            wanted.rotate_left(random::word() as usize % wanted.len());
            wanted.truncate(MAX_AT_ONCE);
            self.link.mailbox.ranges_wanted.store(true, SeqCst);
        }
        wanted
    }

    fn log(&mut self, problem: &Error) {
        let now_ms = clock::monotonic_ms();
        self.logged
            .retain(|(_, at_ms)| now_ms - at_ms < LOG_EVERY_MS);
        if self.logged.iter().any(|(code, _)| *code == problem.code) {
            return;
        }
        self.logged.push((problem.code, now_ms));
        let name = quoted(self.link.state.with(|it| it.route.server_name).as_str());
        let database = self.key.database.to_u32();
        let message = format!("idgen coordinator {name} of database {database}: {problem}");
        let warning = Code::WARNING.error(message).detail(&*problem.detail);
        report::warn(warning.hint(&*problem.hint));
    }
}
