//! A server's background worker, which has one exchange with the coordinator under way at a time.

use std::rc::Rc;

use idgen::ids::error::Result;
use idgen::ids::lease::{Holder, Lease, Pending, Site, Subject, Wishes};
use idgen::ids::wire::{Answer, Ask};

use crate::checker::{Seen, Violation};
use crate::server::Server;
use crate::world::{Plant, World};

pub const TIMEOUT_MS: i64 = 400;

struct Exchange {
    number: u64,
    gives_up_ms: i64,
    /// `None` for a claim.
    pending: Option<Pending>,
}

pub struct Worker {
    holder: Holder<Link>,
    exchange: Option<Exchange>,
    /// Until then it closes no permit, and reads no reply.
    pub frozen_until_ms: i64,
}

impl Worker {
    pub fn new(name: String, tokens: Vec<i64>) -> Self {
        Self {
            holder: Holder::new(name, tokens),
            exchange: None,
            frozen_until_ms: 0,
        }
    }
}

/// The worker, unless it is frozen, or in the middle of something further up the stack.
fn runnable<'a>(world: &World, server: &'a Server) -> Option<std::cell::RefMut<'a, Worker>> {
    server
        .worker
        .try_borrow_mut()
        .ok()
        .filter(|worker| worker.frozen_until_ms <= world.elapsed_ms())
}

/// One turn of the worker's loop.
pub fn work(world: &Rc<World>, server: &Rc<Server>) {
    let Some(mut worker) = runnable(world, server).filter(|_| server.is_up.get()) else {
        return;
    };
    let now_ms = server.clock.monotonic_ms(world);
    worker.holder.leases = server.leases.borrow().clone();
    worker.holder.expire(now_ms);
    if worker
        .exchange
        .as_ref()
        .is_some_and(|exchange| now_ms < exchange.gives_up_ms)
    {
        return;
    }
    let (ask, pending) = if server.wants_leases.get()
        || worker
            .holder
            .renew_at_ms()
            .is_some_and(|at_ms| at_ms <= now_ms)
    {
        let pending = worker
            .holder
            .ask(&mut Link::new(world, server))
            .expect("tokens can always be saved");
        (Ask::Lease(pending.request.clone()), Some(pending))
    } else if server.wants_ranges.get() {
        let size = server.chain.borrow().next_claim();
        (
            Ask::Claim {
                holder: server.name.clone(),
                counter: world.counter.name.clone(),
                size,
            },
            None,
        )
    } else {
        return;
    };
    let number = world.dice.word();
    worker.exchange = Some(Exchange {
        number,
        gives_up_ms: now_ms + TIMEOUT_MS,
        pending,
    });
    if server.is_up.get() {
        world.send_request(server, number, ask);
    }
}

/// Hands the worker a reply. False if it cannot read one yet.
pub fn receive(world: &Rc<World>, server: &Rc<Server>, number: u64, answer: &Answer) -> bool {
    let Some(mut worker) = runnable(world, server) else {
        return false;
    };
    let exchange = worker
        .exchange
        .take_if(|exchange| exchange.number == number);
    match (answer.clone(), exchange) {
        // Even a stale or a second copy of a grant is offered, since the chain should refuse it.
        (Answer::Claim(grant), _) => {
            let mut chain = server.chain.borrow_mut();
            let is_stale = chain
                .latest()
                .is_some_and(|latest| grant.range.first <= latest.range.last);
            if let (Err(error), false) = (chain.accept(&world.counter.name, grant), is_stale) {
                world.violate(Violation::UnexpectedError(error.message.clone()));
            }
            server.wants_ranges.set(chain.is_low());
        }
        (
            Answer::Lease(mut reply),
            Some(Exchange {
                pending: Some(pending),
                ..
            }),
        ) => {
            if world.plant == Some(Plant::WatermarkIgnored) {
                reply
                    .granted
                    .iter_mut()
                    .for_each(|(_, watermark_ms)| *watermark_ms = 0);
            }
            if pending.request.only_adds() {
                world.see(Seen::AddedUnderOldToken);
            }
            let refused = worker
                .holder
                .accept(&mut Link::new(world, server), pending, reply);
            if refused.iter().any(|(subject, _)| *subject == Subject::All) {
                world.see(Seen::SkewRefusal);
            }
            server
                .refusals
                .update(|refusals| refusals + u32::from(!refused.is_empty()));
            server.wants_leases.set(false);
        }
        _ => {}
    }
    true
}

struct Link {
    world: Rc<World>,
    server: Rc<Server>,
}

impl Link {
    fn new(world: &Rc<World>, server: &Rc<Server>) -> Self {
        Self {
            world: world.clone(),
            server: server.clone(),
        }
    }
}

impl Site for Link {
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

    fn wishes(&self) -> &Wishes {
        &self.server.wishes
    }

    fn lease(&mut self, shard: i32) -> Result<Rc<Lease>> {
        self.world.interleave();
        Ok(self.server.lease(shard))
    }

    fn run(&self) -> i64 {
        self.server.run
    }

    fn issued_through_ms(&self) -> i64 {
        let positions = self.server.generators.iter().filter_map(|slot| {
            let position_ms = slot.guard.position_ms(&slot.layout);
            self.world.interleave();
            position_ms
        });
        positions.fold(0, i64::max)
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
