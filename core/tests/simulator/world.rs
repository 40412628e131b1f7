//! One run: a storm of calls and faults, then a calm in which every server must serve again.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use idgen_core::lease::{MAX_SKEW_MS, State};
use idgen_core::range::Counter;
use idgen_core::snowflake::Layout;

use crate::caller::Caller;
use crate::checker::{Checker, Seen, Violation};
use crate::coordinator::Coordinator;
use crate::dice::Dice;
use crate::machine::Level;
use crate::network::Message;
use crate::server::{GENERATORS, Role, Server};
use crate::worker;

const STEPS: u32 = 600;
/// How many steps may be under way inside each other.
const MAX_DEPTH: u32 = 3;
/// Those with few IDs to a unit are the sharp ones: any overlap in time soon becomes a repeat.
const LAYOUTS: [&str; 9] = [
    "idgen",
    "routed",
    "epoch=2025-01-01, unit=100ms, time=38, node=4, sequence=1, shard=4",
    "twitter",
    "sonyflake",
    "js53",
    "epoch=2025-01-01, unit=1s, time=32, shard=4, sequence=3",
    "epoch=2025-01-01, unit=300ms, time=35, sequence=2, shard=4",
    "epoch=2025-01-01T00:00:00.007, unit=50ms, time=38, shard=4, sequence=0",
];

/// A bug in the surroundings of the production logic, which the checker should notice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plant {
    BlockNotDurable,
    WatermarkIgnored,
    ClaimNotReplicated,
    BackupHasTokens,
    HandoverWithOpenPermits,
    RunReusedAfterHandover,
    CeilingNotShared,
    CursorsNotShared,
    EvictionNotRecorded,
    NoTurns,
    NodeLeftOut,
}

pub struct World {
    pub dice: Dice,
    pub plant: Option<Plant>,
    pub counter: Counter,
    pub lease_duration_ms: i64,
    pub network_odds: i64,
    fault_odds: i64,
    pub checker: RefCell<Checker>,
    pub servers: RefCell<Vec<Rc<Server>>>,
    pub coordinator: RefCell<Rc<Coordinator>>,
    pub in_flight: RefCell<Vec<Message>>,
    pub handover_runs: RefCell<Vec<i64>>,
    elapsed_ms: Cell<i64>,
    /// The latest time that any clock has shown or any ID has had.
    latest_ms: Cell<i64>,
    names: Cell<u32>,
    depth: Cell<u32>,
    steps: Cell<u32>,
    is_calm: Cell<bool>,
    is_traced: bool,
}

impl World {
    /// The start of 2027.
    pub const START_MS: i64 = 1_798_761_600_000;

    pub fn run(seed: u64, plant: Option<Plant>, is_traced: bool) -> Checker {
        let dice = Dice::new(seed);
        let (step, max_claim) = dice.pick(&[(1, 1), (1, 50), (7, 30), (10, 1000)]);
        let world = Rc::new(Self {
            plant,
            counter: Counter {
                name: "orders".into(),
                max_value: i64::MAX,
                step,
                max_claim,
            },
            lease_duration_ms: dice.pick(&[1000, 3000, 10_000]),
            network_odds: dice.pick(&[5, 15, 50]),
            fault_odds: dice.pick(&[5, 12, 30]),
            dice,
            checker: RefCell::new(Checker::new()),
            servers: RefCell::default(),
            coordinator: RefCell::new(Rc::new(Coordinator::new(plant))),
            in_flight: RefCell::default(),
            handover_runs: RefCell::default(),
            elapsed_ms: Cell::new(0),
            latest_ms: Cell::new(0),
            names: Cell::new(0),
            depth: Cell::new(0),
            steps: Cell::new(0),
            is_calm: Cell::new(false),
            is_traced,
        });
        let first = world.dice.pick(&LAYOUTS);
        let last = match first {
            "idgen" => "routed",
            _ => world.dice.pick(&LAYOUTS),
        };
        let layouts = [first, first, last].map(|text| Layout::parse(text).unwrap());
        for role in [
            Role::Unleased,
            Role::Fixed(&[1]),
            Role::Fixed(&[1, 2, 3]),
            Role::Picked,
        ] {
            world
                .servers
                .borrow_mut()
                .push(Rc::new(Server::new(&world, role, layouts)));
        }
        while world.steps.get() < STEPS {
            world.step();
        }
        world.calm_down();
        world.check_service();
        world.checker.replace(Checker::new())
    }

    fn step(self: &Rc<Self>) {
        self.steps.update(|steps| steps + 1);
        if self.dice.one_in(self.fault_odds) {
            return self.fault();
        }
        let server = self.any_server();
        let caller = Caller {
            world: self,
            server: &server,
        };
        let (generator, burst) = (self.dice.index(GENERATORS), self.dice.pick(&[1, 1, 3, 12]));
        match self.dice.below(40) {
            0..=15 => _ = (0..burst).all(|_| caller.snowflake(generator)),
            16..=21 => _ = (0..burst).all(|_| caller.value()),
            22..=28 => self.run_workers(),
            29..=35 => self.pass(self.dice.below(self.dice.pick(&[2, 20, 200, 1000]))),
            36 => server.catch_up(),
            37 => self.coordinator().claim_for_an_application(self),
            38 if self.dice.one_in(3) => caller.advance_generator(generator),
            39 if server.role == Role::Unleased => caller.advance_counter(),
            _ => {}
        }
    }

    /// A point at which the running call may lose the processor.
    pub fn interleave(self: &Rc<Self>) {
        if self.is_calm.get() || self.depth.get() == MAX_DEPTH {
            return;
        }
        self.depth.update(|depth| depth + 1);
        if self.dice.one_in(4 * i64::from(self.depth.get())) {
            (0..self.dice.pick(&[1, 1, 2, 8])).for_each(|_| self.step());
        }
        self.depth.update(|depth| depth - 1);
    }

    fn run_workers(self: &Rc<Self>) {
        let servers = self.servers.borrow().clone();
        servers.iter().for_each(|server| worker::work(self, server));
        self.deliver_due();
        servers.iter().for_each(|server| worker::work(self, server));
    }

    /// Ends the faults, and lets as much time pass as the clock rule and a watermark can ask for.
    fn calm_down(self: &Rc<Self>) {
        self.is_calm.set(true);
        self.trace(format_args!("calm"));
        self.coordinator().clock.set_right(self);
        self.servers
            .borrow()
            .iter()
            .for_each(|server| server.clock.set_right(self));
        let lead_ms = (self.latest_ms.get() - Self::START_MS - self.elapsed_ms()).max(0);
        self.pass(lead_ms + MAX_SKEW_MS + 3 * self.lease_duration_ms);
        self.run_workers();

        // A revoked holder stays refused until its administrator hands the number back.
        let registry = self.coordinator().registry.at(Level::Memory);
        for entry in registry
            .0
            .values()
            .filter(|entry| entry.state == State::Revoked)
        {
            let servers = self.servers.borrow();
            let holders = servers
                .iter()
                .filter(|server| server.name == entry.holder && server.role != Role::Picked);
            holders.for_each(|server| {
                Caller {
                    world: self,
                    server,
                }
                .release(entry.shard_id)
            });
        }
        // Late requests have just arrived, and may have taken numbers for holders that are gone.
        for _ in 0..8 {
            self.pass(self.lease_duration_ms / 4 + worker::TIMEOUT_MS);
            self.run_workers();
        }
    }

    /// Several servers want each fixed number, and it is enough that one of them can use it.
    fn check_service(self: &Rc<Self>) {
        let servers = self.servers.borrow().clone();
        let callers: Vec<Caller> = servers
            .iter()
            .map(|server| Caller {
                world: self,
                server,
            })
            .collect();
        let expect = |what: String, call: &dyn Fn() -> bool| {
            let attempt = |_| {
                self.pass(self.lease_duration_ms / 4);
                self.run_workers();
                call()
            };
            // A number that changes hands is of use only once the clock has passed its watermark.
            if !(0..16).any(attempt) {
                self.violate(Violation::NotResumed(what));
            }
        };
        for caller in &callers {
            let Server { name, role, .. } = &**caller.server;
            expect(format!("values on {name}"), &|| caller.value());
            for generator in 0..GENERATORS {
                let Role::Fixed(shards) = role else {
                    expect(format!("snowflakes on {name}"), &|| {
                        caller.snowflake(generator)
                    });
                    continue;
                };
                for &shard in *shards {
                    let wants = |other: &&Caller| match other.server.role {
                        Role::Fixed(shards) => shards.contains(&shard),
                        _ => other.server.mailbox.lease_demand.picked() == Some(shard),
                    };
                    let by_any = || {
                        callers.iter().filter(wants).any(|other| {
                            other
                                .issue(generator, other.server.role.fixed(shard))
                                .is_ok()
                        })
                    };
                    expect(format!("snowflakes for shard {shard}"), &by_any);
                }
            }
        }
    }

    pub fn any_server(&self) -> Rc<Server> {
        self.dice.pick(&self.servers.borrow())
    }

    pub fn coordinator(&self) -> Rc<Coordinator> {
        self.coordinator.borrow().clone()
    }

    pub fn new_name(&self) -> String {
        self.names.update(|names| names + 1);
        format!("server {}", self.names.get())
    }

    pub fn elapsed_ms(&self) -> i64 {
        self.elapsed_ms.get()
    }

    pub fn pass(&self, ms: i64) {
        self.elapsed_ms.update(|elapsed_ms| elapsed_ms + ms);
    }

    pub fn note_time(&self, at_ms: i64) -> i64 {
        self.latest_ms.update(|latest_ms| latest_ms.max(at_ms));
        at_ms
    }

    /// Whether a small fault happens here.
    pub fn mishap(&self, seen: Seen, odds: i64) -> bool {
        let happens = !self.is_calm.get() && self.dice.one_in(odds);
        if happens {
            self.see(seen);
        }
        happens
    }

    pub fn see(&self, seen: Seen) {
        self.trace(format_args!("{seen:?}"));
        self.checker.borrow_mut().seen[seen as usize] += 1;
    }

    pub fn violate(&self, violation: Violation) {
        self.trace(format_args!("{violation:?}"));
        self.checker.borrow_mut().violations.push(violation);
    }

    pub fn trace(&self, event: std::fmt::Arguments) {
        if self.is_traced {
            println!(
                "{:>7} ms {}{event}",
                self.elapsed_ms(),
                "| ".repeat(self.depth.get() as usize)
            );
        }
    }
}
