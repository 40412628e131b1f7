//! What a run has given out, what it did wrong, and what it went through.

use std::collections::{HashMap, HashSet};

use idgen_core::snowflake::{Layout, TickFormat, Turns};

#[derive(Debug, PartialEq)]
pub enum Violation {
    SnowflakeRepeated { generator: usize, id: i64 },
    TurnShared { id: i64 },
    ValueRepeated { is_local: bool, value: i64 },
    NotIncreasing { id: i64, after: i64 },
    TooFarAhead { id: i64, lead_ms: i64 },
    AboveWatermark { shard: i32, by_ms: i64 },
    SuccessorKeptWaiting { shard: i32 },
    UnexpectedError(String),
    NotResumed(String),
}

macro_rules! seen {
    ($($name:ident),* $(,)?) => {
        /// What the campaign must be shown to reach, or its silence would prove nothing.
        #[derive(Clone, Copy, Debug)]
        pub enum Seen { $($name),* }

        impl Seen {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

seen! {
    Snowflake, LeasedSnowflake, PickedSnowflake, LocalValue, RemoteValue, ApplicationClaim,
    ClockWait, ClockRefusal, LeaseRefusal, SkewRefusal, NoRangeInHand, Reservation, Advance, Takeover, AddedUnderOldToken,
    RoutedSnowflake, BlockEvicted, SnowflakeAboveFlushedCeiling, SnowflakeDuringReservation, LockContended, FlushCancelled,
    ClockForward, ClockBack, ClockDrift,
    Crash, CrashBeforeFlush, Failover, FailoverBeforeReplication, SplitBrain, BaseBackup, Snapshot, CleanRestart,
    Switchover, Handover, HandoverOfHeldLease, LateSuccessorRefused,
    WorkerStopped, WorkerKilled, WorkerFrozen, Release, Revoke,
    CoordinatorCrash, CoordinatorFailover, CoordinatorLostWrite, CoordinatorOutage,
    RequestLost, RequestLate, RequestDuplicated, ReplyLost, ReplyLate, ReplyDuplicated,
}

#[derive(Debug, PartialEq)]
pub struct Checker {
    pub violations: Vec<Violation>,
    pub seen: [u64; Seen::ALL.len()],
    /// For each shard, the latest time in an ID that was issued under a lease.
    pub leased_through_ms: [i64; 16],
    by_generator: HashSet<(usize, i64)>,
    by_layout: HashSet<(TickFormat, i64)>,
    /// For each millisecond and shard, which of `idgen` and `routed` has issued in it.
    turns: HashMap<i64, Turns>,
    values: HashSet<(bool, i64)>,
}

impl Checker {
    pub fn new() -> Self {
        Self {
            violations: Vec::new(),
            seen: [0; Seen::ALL.len()],
            leased_through_ms: [0; 16],
            by_generator: HashSet::new(),
            by_layout: HashSet::new(),
            turns: HashMap::new(),
            values: HashSet::new(),
        }
    }

    /// `stands_alone` says that the database's ceiling does not cover the ID. It is then promised
    /// to differ only from those of its own generator.
    pub fn snowflake(&mut self, generator: usize, layout: &Layout, id: i64, stands_alone: bool) {
        if !self.by_generator.insert((generator, id))
            || !stands_alone && !self.by_layout.insert((TickFormat::of(layout), id))
        {
            self.violations
                .push(Violation::SnowflakeRepeated { generator, id });
        }
        let side = Turns::of(layout);
        if side != Turns::None && *self.turns.entry(id >> 10).or_insert(side) != side {
            self.violations.push(Violation::TurnShared { id });
        }
    }

    pub fn value(&mut self, is_local: bool, value: i64) {
        if !self.values.insert((is_local, value)) {
            self.violations
                .push(Violation::ValueRepeated { is_local, value });
        }
    }
}
