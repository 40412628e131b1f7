//! One run of a shard's server, from its start to its end.
//!
//! A crash makes a new `Server` of what the old one had stored. Calls still under way in the old one
//! run on, but nobody reads what they write or receives what they return.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use idgen_core::lease::Lease;
use idgen_core::link::{Mailbox, Outcomes};
use idgen_core::range::{Chain, Stock};
use idgen_core::sequence::Position;
use idgen_core::snowflake::{ClockRule, Cursor, Generator, Guard, Horizon, Layout};

use crate::machine::{Clock, Level, NEW_SEQUENCE, Stored};
use crate::worker::Process;
use crate::world::{Plant, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Has the shards in [`UNLEASED_SHARDS`] to itself, and is the coordinator of its own counter.
    Unleased,
    Fixed(&'static [i32]),
    Picked,
}

impl Role {
    /// What a call that is meant for `shard` passes: nothing, where the coordinator picks.
    pub fn fixed(self, shard: i32) -> Option<i32> {
        if self == Self::Picked {
            None
        } else {
            Some(shard)
        }
    }
}

pub const MAX_PICKED_SHARD: i32 = 13;
pub const UNLEASED_SHARDS: [i32; 2] = [14, 15];

/// The first generator has a cursor for each shard. The others are named, and share the horizon.
pub const GENERATORS: usize = 3;

pub struct Slot {
    pub layout: Layout,
    pub guard: Guard,
    pub ceiling: Rc<Stored<Position>>,
    pub cursors: [Cursor; 16],
    /// For each node and shard, what its next ID must be above. The checker's, so it outlives a crash.
    pub must_exceed: RefCell<[[i64; 16]; 16]>,
}

impl Slot {
    pub fn rules(&self) -> Generator<'_> {
        Generator {
            guard: &self.guard,
            layout: &self.layout,
        }
    }
}

pub struct Server {
    pub name: String,
    pub role: Role,
    pub rule: ClockRule,
    pub clock: Clock,
    pub is_up: Cell<bool>,
    pub generators: Vec<Slot>,
    pub horizon: Horizon,
    pub horizon_sequence: Rc<Stored<Position>>,
    pub counter: Rc<Stored<Position>>,
    pub stock: Rc<Stock<RefCell<Chain>>>,
    pub leases: RefCell<BTreeMap<i32, Rc<Lease>>>,
    pub mailbox: Mailbox<RefCell<Outcomes>>,
    /// It lies in the WAL with the ceilings, so it gets no further than they have.
    pub handover_run: Rc<Stored<Option<i64>>>,
    pub saved_tokens: RefCell<Vec<i64>>,
    pub process: RefCell<Process>,
}

impl Server {
    pub fn new(world: &World, role: Role, layouts: [Layout; GENERATORS]) -> Self {
        let waits_for = if world.plant == Some(Plant::BlockNotDurable) {
            Level::Memory
        } else {
            Level::Standby
        };
        let generators = layouts.map(|layout| Slot {
            layout,
            guard: Guard::default(),
            cursors: Default::default(),
            ceiling: Stored::new(NEW_SEQUENCE, waits_for),
            must_exceed: RefCell::default(),
        });
        let max_lead_ms = world.dice.pick(&[0, 1000, 1000, 5000, i64::MAX]);
        let rule = ClockRule {
            max_lead_ms,
            max_wait_ms: world.dice.pick(&[0, 2000, 2000]),
        };
        Self::start(
            world.new_name(),
            role,
            rule,
            generators.into(),
            Stored::new(NEW_SEQUENCE, waits_for),
            Stored::new(NEW_SEQUENCE, Level::Standby),
            vec![],
        )
    }

    /// A server that starts from this one's storage at `level`, with its tokens.
    pub fn successor(&self, name: String, level: Level) -> Self {
        let recover = |slot: &Slot| Slot {
            layout: slot.layout,
            guard: Guard::default(),
            cursors: Default::default(),
            ceiling: slot.ceiling.recover(level),
            must_exceed: slot.must_exceed.clone(),
        };
        let (generators, tokens) = (
            self.generators.iter().map(recover).collect(),
            self.saved_tokens.borrow().clone(),
        );
        let server = Self::start(
            name,
            self.role,
            self.rule,
            generators,
            self.horizon_sequence.recover(level),
            self.counter.recover(level),
            tokens,
        );
        Self {
            clock: self.clock.clone(),
            handover_run: self.handover_run.recover(level),
            ..server
        }
    }

    fn start(
        name: String,
        role: Role,
        rule: ClockRule,
        generators: Vec<Slot>,
        horizon_sequence: Rc<Stored<Position>>,
        counter: Rc<Stored<Position>>,
        tokens: Vec<i64>,
    ) -> Self {
        Stored::share_wal(&[
            &generators[1].ceiling,
            &generators[2].ceiling,
            &horizon_sequence,
        ]);
        Self {
            handover_run: Stored::new(None, Level::Standby),
            process: RefCell::default(),
            saved_tokens: RefCell::new(tokens),
            name,
            role,
            rule,
            generators,
            horizon: Horizon::default(),
            horizon_sequence,
            counter,
            is_up: Cell::new(true),
            clock: Clock::default(),
            stock: Rc::new(Stock::new(RefCell::default())),
            leases: RefCell::default(),
            mailbox: Mailbox::new(RefCell::default()),
        }
    }

    pub fn sequences(&self) -> impl Iterator<Item = &Rc<Stored<Position>>> {
        self.generators
            .iter()
            .map(|slot| &slot.ceiling)
            .chain([&self.horizon_sequence, &self.counter])
    }

    /// The standby gets all the WAL that there is.
    pub fn catch_up(&self) {
        self.sequences().for_each(|stored| stored.catch_up());
        self.handover_run.catch_up();
    }

    pub fn lease(&self, shard: i32) -> Rc<Lease> {
        self.leases.borrow_mut().entry(shard).or_default().clone()
    }
}
