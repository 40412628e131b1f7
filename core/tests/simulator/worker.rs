//! The process around a server's worker: its host, and its connection to the coordinator.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::task::Poll;

use idgen_core::error::{Code, Error, Result};
use idgen_core::lease::{Lease, LeaseDemand, LeaseHost};
use idgen_core::link::{Mailbox, Outcomes, Topic, Transport, WantedCounter, Worker, WorkerHost};
use idgen_core::range::{Chain, Stock};
use idgen_core::wire::{About, Answer, Ask, Reply};

use crate::checker::{Seen, Violation};
use crate::machine::Level;
use crate::server::Server;
use crate::world::{Plant, World};

pub const TIMEOUT_MS: i64 = 400;
/// A server has one counter.
pub const COUNTER: Topic = Topic::Counter(0);

/// The request that is on its way, and its reply once that has come.
struct InFlight {
    number: u64,
    gives_up_ms: i64,
    answer: Option<Answer>,
}

#[derive(Default)]
pub struct Process {
    /// `None` until it first runs.
    worker: Option<Worker<Link>>,
    /// Drawn as it first runs.
    run: Option<i64>,
    in_flight: Option<InFlight>,
    /// Until then it closes no permit, and reads no reply.
    pub frozen_until_ms: i64,
}

/// The process, unless it is frozen, or in the middle of something further up the stack.
fn runnable<'a>(world: &World, server: &'a Server) -> Option<RefMut<'a, Process>> {
    let process = server.process.try_borrow_mut().ok()?;
    if process.frozen_until_ms <= world.elapsed_ms() {
        Some(process)
    } else {
        None
    }
}

fn with_worker(
    world: &Rc<World>,
    server: &Rc<Server>,
    work: impl FnOnce(&mut Worker<Link>, &mut Link, &mut Connection),
) {
    let Some(mut process) = runnable(world, server).filter(|_| server.is_up.get()) else {
        return;
    };
    let Process {
        worker,
        run,
        in_flight,
        ..
    } = &mut *process;
    let mut host = Link {
        world: world.clone(),
        server: server.clone(),
        run: *run.get_or_insert_with(|| world.dice.word() as i64),
    };
    let start = || {
        Worker::new(
            &host,
            server.name.clone(),
            server.saved_tokens.borrow().clone(),
        )
    };
    work(
        worker.get_or_insert_with(start),
        &mut host,
        &mut Connection {
            world,
            server,
            in_flight,
        },
    );
}

/// Runs the worker until it has to wait.
pub fn work(world: &Rc<World>, server: &Rc<Server>) {
    with_worker(
        world,
        server,
        |worker, host, connection| while worker.step(host, connection) {},
    );
}

/// What the worker does first when it is told to stop.
pub fn release_all(world: &Rc<World>, server: &Rc<Server>) {
    with_worker(world, server, |worker, host, connection| {
        *connection.in_flight = None;
        worker.release_all(host);
        worker.step(host, connection);
    });
}

/// What it does last. Connections may still be at work, and start another worker.
pub fn close_for_handover(world: &Rc<World>, server: &Rc<Server>) {
    let Some(mut process) = runnable(world, server).filter(|_| server.is_up.get()) else {
        return;
    };
    let Process {
        worker: Some(worker),
        run: Some(run),
        ..
    } = std::mem::take(&mut *process)
    else {
        return;
    };
    let host = Link {
        world: world.clone(),
        server: server.clone(),
        run,
    };
    let has_asked = worker.has_asked_for_leases();
    if world.plant != Some(Plant::HandoverWithOpenPermits) {
        worker.close_for_handover(&host);
    }
    world.interleave();
    if has_asked {
        server.handover_run.set(Some(run));
        world.handover_runs.borrow_mut().push(run);
    }
    if world.plant == Some(Plant::RunReusedAfterHandover) {
        process.run = Some(run);
    }
}

/// Hands the worker a reply. False if it cannot read one yet.
pub fn receive(world: &Rc<World>, server: &Rc<Server>, number: u64, answer: &Answer) -> bool {
    let Some(mut process) = runnable(world, server) else {
        return false;
    };
    match (&mut process.in_flight, answer) {
        (Some(in_flight), _) if in_flight.number == number && in_flight.answer.is_none() => {
            in_flight.answer = Some(answer.clone());
        }
        // No real connection gives a stale or a second copy of a grant, but it should be refused.
        (_, Answer::Claim(grant)) => {
            let mut chain = server.stock.chain.borrow_mut();
            if chain
                .latest()
                .is_some_and(|latest| grant.range.first <= latest.range.last)
            {
                _ = chain.accept(&world.counter.name, *grant);
            }
        }
        _ => {}
    }
    true
}

struct Connection<'a> {
    world: &'a Rc<World>,
    server: &'a Rc<Server>,
    in_flight: &'a mut Option<InFlight>,
}

impl Transport for Connection<'_> {
    fn connect(&mut self) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn exchange(&mut self, ask: &Ask) -> Poll<Result<Reply>> {
        let Self { world, server, .. } = *self;
        let now_ms = server.clock.monotonic_ms(world);
        let Some(in_flight) = self.in_flight.take() else {
            let number = world.dice.word();
            *self.in_flight = Some(InFlight {
                number,
                gives_up_ms: now_ms + TIMEOUT_MS,
                answer: None,
            });
            if server.is_up.get() {
                world.send_request(server, number, ask.clone());
            }
            return Poll::Pending;
        };
        let Some(mut answer) = in_flight.answer.clone() else {
            if now_ms >= in_flight.gives_up_ms {
                return Poll::Ready(Err(Code::CONNECTION.error("no answer")));
            }
            *self.in_flight = Some(in_flight);
            return Poll::Pending;
        };

        if let (Ask::Lease(request), Answer::Lease(reply)) = (ask, &mut answer) {
            if world.plant == Some(Plant::WatermarkIgnored) {
                reply
                    .granted
                    .iter_mut()
                    .for_each(|(_, watermark_ms)| *watermark_ms = 0);
            }
            if request.only_adds() {
                world.see(Seen::AddedUnderOldToken);
            }
        }
        let clock_ms = world.coordinator().clock.wall_ms(world);
        let about = About {
            instance: 0,
            clock_ms,
            fsync: true,
            asynchronous_standby: false,
        };
        Poll::Ready(Ok(Reply { about, answer }))
    }
}

pub struct Link {
    world: Rc<World>,
    server: Rc<Server>,
    run: i64,
}

impl LeaseHost for Link {
    type Lease = Rc<Lease>;

    fn clock_ms(&self) -> i64 {
        self.server.clock.wall_ms(&self.world)
    }

    fn monotonic_ms(&self) -> i64 {
        self.server.clock.monotonic_ms(&self.world)
    }

    fn duration_ms(&self) -> i64 {
        self.world.lease_duration_ms
    }

    fn lease_demand(&self) -> &LeaseDemand {
        &self.server.mailbox.lease_demand
    }

    fn lease(&mut self, shard: i32) -> Result<Rc<Lease>> {
        self.world.interleave();
        Ok(self.server.lease(shard))
    }

    fn run(&self) -> i64 {
        self.run
    }

    fn handover_run(&self) -> Option<i64> {
        self.server.handover_run.at(Level::Memory)
    }

    /// A server keeps every lease for its whole run.
    fn issued_through_ms(&self) -> i64 {
        self.world.interleave();
        0
    }

    fn new_token(&mut self) -> i64 {
        self.world.dice.word() as i64
    }

    fn save_tokens(&mut self, tokens: &[i64]) -> Result<()> {
        self.world.interleave();
        self.server.saved_tokens.replace(tokens.to_vec());
        self.world.interleave();
        Ok(())
    }
}

impl WorkerHost for Link {
    type OutcomesLock = RefCell<Outcomes>;
    type ChainLock = RefCell<Chain>;
    type Stock = Rc<Stock<RefCell<Chain>>>;

    fn mailbox(&self) -> &Mailbox<Self::OutcomesLock> {
        &self.server.mailbox
    }

    fn leases(&self) -> BTreeMap<i32, Rc<Lease>> {
        self.server.leases.borrow().clone()
    }

    fn wanted_counters(&self) -> VecDeque<WantedCounter<Self::Stock>> {
        let stock = self.server.stock.clone();
        if !stock.is_wanted() {
            return VecDeque::new();
        }
        [WantedCounter {
            name: self.world.counter.name.clone(),
            topic: COUNTER,
            stock,
        }]
        .into()
    }

    fn log(&mut self, problem: &Error) {
        if problem.message.contains("gone back") {
            self.world
                .violate(Violation::UnexpectedError(problem.message.clone()));
        }
    }
}
