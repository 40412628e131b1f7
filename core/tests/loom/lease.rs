//! `Generator::take` against a lease that is handed back, and against one that comes back.

use std::sync::Arc;

use idgen_core::error::Result;
use idgen_core::lease::{Holder, Lease, LeaseDemand, LeaseHost, Reply};
use idgen_core::sequence::Sequence;

use crate::fixture::Fixture;
use crate::race;

const SHARD: i32 = 0;
const BOUND_MS: i64 = 1000;
/// How far another holder was allowed to go while the number was away.
const THEIR_WATERMARK_MS: i64 = 500;

struct Database {
    fixture: Fixture,
    lease: Lease,
    lease_demand: LeaseDemand,
}

impl Database {
    fn holding_a_lease() -> Arc<Self> {
        let database = Self {
            fixture: Fixture::running(100).0,
            lease: Lease::default(),
            lease_demand: LeaseDemand::default(),
        };
        database.lease.want();
        database.exchange(Some(0));
        Arc::new(database)
    }

    /// The time of an ID, if one could be issued.
    fn take_ms(&self) -> Option<i64> {
        self.fixture
            .take(200, Some(&self.lease.permit))
            .map(|id| self.fixture.time_ms(id))
    }

    /// One exchange of the worker's, granted above `inherited_ms` if at all. Returns the watermark
    /// that it reports for the numbers that it hands back.
    fn exchange(mut self: &Self, inherited_ms: Option<i64>) -> i64 {
        let mut holder = Holder::new(String::new(), Vec::new());
        holder.leases.insert(SHARD, &self.lease);
        let pending = holder.ask(&mut self).unwrap();
        let issued_through_ms = pending.request.issued_through_ms;
        let granted = inherited_ms
            .map(|inherited_ms| (SHARD, inherited_ms))
            .into_iter()
            .collect();
        holder.accept(
            &mut self,
            pending,
            Reply {
                bound_ms: BOUND_MS,
                granted,
                ..Reply::default()
            },
        );
        issued_through_ms
    }

    fn release(&self) -> i64 {
        self.lease.release();
        self.exchange(None)
    }

    fn reacquire(&self) {
        self.lease.want();
        self.exchange(Some(THEIR_WATERMARK_MS));
    }
}

impl<'a> LeaseHost for &'a Database {
    type Lease = &'a Lease;

    fn clock_ms(&self) -> i64 {
        0
    }

    fn monotonic_ms(&self) -> i64 {
        0
    }

    fn duration_ms(&self) -> i64 {
        BOUND_MS
    }

    fn lease_demand(&self) -> &LeaseDemand {
        &self.lease_demand
    }

    fn lease(&mut self, _: i32) -> Result<&'a Lease> {
        Ok(&self.lease)
    }

    fn handover_run(&self) -> Option<i64> {
        None
    }

    fn run(&self) -> i64 {
        1
    }

    fn issued_through_ms(&self) -> i64 {
        0
    }

    fn new_token(&mut self) -> i64 {
        1
    }

    fn save_tokens(&mut self, _: &[i64]) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_release_reports_a_watermark_above_every_id_that_races_it() {
    loom::model(|| {
        let (taken_ms, watermark_ms) = race(
            &Database::holding_a_lease(),
            Database::take_ms,
            Database::release,
        );
        assert!(
            taken_ms <= Some(watermark_ms),
            "issued at {taken_ms:?}, and reported {watermark_ms}"
        );
    });
}

#[test]
fn a_caller_that_sleeps_through_another_holders_term_issues_nothing_in_it() {
    // Two whole exchanges are too long to try every schedule of. The bug to fear takes two switches.
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let database = Database::holding_a_lease();
        let (taken_ms, watermark_ms) = race(&database, Database::take_ms, |database| {
            let watermark_ms = database.release();
            database.reacquire();
            watermark_ms
        });
        assert!(
            taken_ms.is_none_or(|at_ms| at_ms <= watermark_ms || at_ms > THEIR_WATERMARK_MS),
            "{taken_ms:?}"
        );
        assert!(database.take_ms() > Some(THEIR_WATERMARK_MS));
    });
}

#[test]
fn a_permit_is_never_seen_open_without_its_new_floor() {
    loom::model(|| {
        let database = Database::holding_a_lease();
        database.release();
        let (taken_ms, ()) = race(&database, Database::take_ms, Database::reacquire);
        assert!(
            taken_ms.is_none_or(|at_ms| at_ms > THEIR_WATERMARK_MS),
            "{taken_ms:?}"
        );
    });
}

#[test]
fn a_grant_that_races_a_release_does_not_outlast_the_handing_back() {
    loom::model(|| {
        let database = Database::holding_a_lease();
        race(
            &database,
            |database| database.lease.release(),
            |database| database.exchange(Some(0)),
        );
        let mut holder = Holder::new(String::new(), Vec::new());
        holder.leases.insert(SHARD, &database.lease);
        assert_eq!(holder.ask(&mut &*database).unwrap().request.keep, [0; 0]);
        assert_eq!(database.take_ms(), None);
    });
}

#[test]
fn the_ceiling_that_precedes_a_handover_covers_every_id_that_races_it() {
    loom::model(|| {
        let database = Database {
            fixture: Fixture::restarted(0),
            lease: Lease::default(),
            lease_demand: LeaseDemand::default(),
        };
        database.lease.want();
        database.exchange(Some(0));
        let issue = |database: &Database| {
            // For the block that it reserves.
            database.fixture.next(200);
            database.take_ms()
        };
        let close_for_handover = |database: &Database| {
            let mut holder: Holder<&Database> = Holder::new(String::new(), Vec::new());
            holder.leases.insert(SHARD, &database.lease);
            holder.close_for_handover();
            // The sequence's lock stands for the order of the WAL.
            let mut ceiling: i64 = 0;
            database.fixture.lock().update(|found| {
                ceiling = found.last_value;
                None
            });
            database.fixture.time_ms(ceiling)
        };
        let (taken_ms, ceiling_ms) = race(&Arc::new(database), issue, close_for_handover);
        assert!(
            taken_ms <= Some(ceiling_ms),
            "{taken_ms:?} is above {ceiling_ms}"
        );
    });
}
