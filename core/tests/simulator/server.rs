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
use idgen_core::snowflake::{Ceiling, ClockRule, Guard, Layout, Turns};

use crate::cursors::Cursors;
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

/// The first and the last are the database's generators for two layouts. The second is a named
/// one, in the first one's layout.
pub const GENERATORS: usize = 3;
pub const NAMED: usize = 1;

#[derive(Clone)]
pub struct GeneratorState {
    pub layout: Layout,
    /// Which of the server's ceilings is the database's for this layout.
    pub shared: usize,
    /// For each node and shard, what its next ID must be above. The checker's, so it outlives a crash.
    pub must_exceed: RefCell<[[i64; 16]; 16]>,
}

pub struct StoredCeiling {
    layout: Layout,
    guard: Guard,
    pub sequence: Rc<Stored<Position>>,
}

impl StoredCeiling {
    pub fn rules(&self) -> Ceiling<'_> {
        Ceiling {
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
    pub generators: Vec<GeneratorState>,
    /// One for each generator's layout, and last the named generator's own.
    pub ceilings: Vec<StoredCeiling>,
    /// Only a planted bug uses the second.
    pub cursors: [Cursors; 2],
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
        let shared = layouts.map(|layout| layout.shared_ceiling());
        let generators = (0..GENERATORS).map(|index| GeneratorState {
            layout: layouts[index],
            shared: match world.plant {
                Some(Plant::CeilingNotShared) if index == NAMED => NAMED,
                _ => shared.iter().position(|it| *it == shared[index]).unwrap(),
            },
            must_exceed: RefCell::default(),
        });
        let ceilings = (shared
            .iter()
            .map(|(_, layout)| *layout)
            .chain([layouts[NAMED]]))
        .map(|layout| StoredCeiling {
            layout,
            guard: Guard::default(),
            sequence: Stored::new(NEW_SEQUENCE, waits_for),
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
            generators.collect(),
            ceilings.collect(),
            Stored::new(NEW_SEQUENCE, Level::Standby),
            vec![],
        )
    }

    /// A server that starts from this one's storage at `level`, with its tokens.
    pub fn successor(&self, name: String, level: Level) -> Self {
        let recover = |ceiling: &StoredCeiling| StoredCeiling {
            layout: ceiling.layout,
            guard: Guard::default(),
            sequence: ceiling.sequence.recover(level),
        };
        let server = Self::start(
            name,
            self.role,
            self.rule,
            self.generators.clone(),
            self.ceilings.iter().map(recover).collect(),
            self.counter.recover(level),
            self.saved_tokens.borrow().clone(),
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
        generators: Vec<GeneratorState>,
        ceilings: Vec<StoredCeiling>,
        counter: Rc<Stored<Position>>,
        tokens: Vec<i64>,
    ) -> Self {
        Stored::share_wal(&ceilings.iter().map(|it| &it.sequence).collect::<Vec<_>>());
        // The leased servers issue for each other's shards, and take turns from the start, as the
        // nodes of Citus do. The other begins to with its first routed ID.
        for ceiling in ceilings.iter().filter(|_| role != Role::Unleased) {
            ceiling.rules().announce(Turns::LOGICAL_SHARDS);
        }
        Self {
            handover_run: Stored::new(None, Level::Standby),
            process: RefCell::default(),
            saved_tokens: RefCell::new(tokens),
            name,
            role,
            rule,
            generators,
            ceilings,
            cursors: Default::default(),
            counter,
            is_up: Cell::new(true),
            clock: Clock::default(),
            stock: Rc::new(Stock::new(RefCell::default())),
            leases: RefCell::default(),
            mailbox: Mailbox::new(RefCell::default()),
        }
    }

    pub fn sequences(&self) -> impl Iterator<Item = &Rc<Stored<Position>>> {
        self.ceilings
            .iter()
            .map(|it| &it.sequence)
            .chain([&self.counter])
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
