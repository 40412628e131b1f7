//! One run of the coordinator. As with a shard, a crash makes a new one of what the old had stored.

use std::cell::Cell;
use std::rc::Rc;

use idgen_core::error::{Code, Result};
use idgen_core::lease::{Registry, Reply, Request, State, handover_token};
use idgen_core::range::{Grant, Size};
use idgen_core::sequence::Position;
use idgen_core::wire::{Answer, Ask};

use crate::checker::{Seen, Violation};
use crate::machine::{Clock, Level, NEW_SEQUENCE, Stored};
use crate::world::{Plant, World};

pub struct Coordinator {
    pub clock: Clock,
    pub is_up: Cell<bool>,
    pub unreachable_until_ms: Cell<i64>,
    pub registry: Rc<Stored<Registry>>,
    pub counter: Rc<Stored<Position>>,
}

impl Coordinator {
    pub fn new(plant: Option<Plant>) -> Self {
        let waits_for = if plant == Some(Plant::ClaimNotReplicated) {
            Level::Disk
        } else {
            Level::Standby
        };
        Self {
            clock: Clock::default(),
            is_up: Cell::new(true),
            unreachable_until_ms: Cell::new(0),
            registry: Stored::new(Registry::default(), Level::Standby),
            counter: Stored::new(NEW_SEQUENCE, waits_for),
        }
    }

    pub fn successor(&self, level: Level) -> Self {
        let (registry, counter) = (self.registry.recover(level), self.counter.recover(level));
        Self {
            clock: self.clock.clone(),
            registry,
            counter,
            ..Self::new(None)
        }
    }

    pub fn would_lose_a_write(&self, level: Level) -> bool {
        self.counter.at(level) != self.counter.at(Level::Memory)
            || self.registry.at(level).0 != self.registry.at(Level::Memory).0
    }

    pub fn serve(&self, world: &Rc<World>, ask: &Ask) -> Option<Answer> {
        if world.elapsed_ms() < self.unreachable_until_ms.get() {
            return None;
        }
        match ask {
            Ask::Hello => Some(Answer::Hello),
            Ask::Claim { size, .. } => self
                .outcome(world, self.claim(world, *size))
                .map(Answer::Claim),
            Ask::Lease(request) => self
                .outcome(world, self.lease(world, request))
                .map(Answer::Lease),
        }
    }

    /// What a client hears: nothing, if its statement was cancelled or the coordinator has gone.
    fn outcome<T>(&self, world: &World, result: Result<T>) -> Option<T> {
        match result {
            _ if !self.is_up.get() => None,
            Err(error) if error.code != Code::CANCELLED => {
                world.violate(Violation::UnexpectedError(error.message.clone()));
                None
            }
            result => result.ok(),
        }
    }

    fn claim(&self, world: &Rc<World>, size: Size) -> Result<Grant> {
        world.counter.claim(&mut self.counter.lock(world)?, size)
    }

    pub fn claim_for_an_application(&self, world: &Rc<World>) {
        let size = Size::Exactly(1 + world.dice.below(world.counter.max_claim.min(20)));
        if let Some(Grant { range, .. }) = self.outcome(world, self.claim(world, size)) {
            (range.first..=range.last)
                .for_each(|value| world.checker.borrow_mut().value(false, value));
            world.see(Seen::ApplicationClaim);
        }
    }

    fn lease(&self, world: &Rc<World>, request: &Request) -> Result<Reply> {
        let mut table = self.registry.lock(world)?;
        let reply = table.change(|registry| {
            let others = registry
                .0
                .values()
                .filter(|entry| entry.holder != request.holder);
            let others: Vec<i32> = others.map(|entry| entry.shard_id).collect();
            let before = registry.clone();
            let reply = registry.serve(request, self.clock.wall_ms(world));
            if let Ok(reply) = &reply {
                check_handover(world, &before, request, reply);
            }
            if reply.as_ref().is_ok_and(|reply| {
                reply
                    .granted
                    .iter()
                    .any(|(shard, _)| others.contains(shard))
            }) {
                world.see(Seen::Takeover);
            }
            reply
        })?;
        table.commit()?;
        request
            .release
            .iter()
            .for_each(|shard| world.coordinator().check_watermark(world, *shard));
        Ok(reply)
    }

    /// A watermark below an ID is a repeat that only waits for a takeover, and is far likelier seen.
    pub fn check_watermark(&self, world: &World, shard: i32) {
        let watermark =
            |registry: &Registry| registry.0.get(&shard).map_or(0, |entry| entry.watermark_ms);
        let through_ms = world.checker.borrow().leased_through_ms[shard as usize];
        let by_ms = through_ms - self.registry.read(Level::Standby, watermark);
        if by_ms > 0 {
            world.violate(Violation::AboveWatermark { shard, by_ms });
        }
    }

    /// Says whether the number had ever been leased.
    pub fn revoke(&self, world: &Rc<World>, shard: i32) -> bool {
        let Ok(mut table) = self.registry.lock(world) else {
            return false;
        };
        table.change(|registry| registry.revoke(shard)) && table.commit().is_ok()
    }
}

/// A successor gets what the run that it follows had, on the same terms, unless another has claimed
/// it first.
fn check_handover(world: &World, before: &Registry, request: &Request, reply: &Reply) {
    if reply.refusal.is_some() {
        return;
    }
    let handover_runs = world.handover_runs.borrow();
    let is_successor = request
        .tokens
        .iter()
        .any(|it| handover_runs.contains(&handover_token(*it)));
    for entry in request.keep.iter().filter_map(|shard| before.0.get(shard)) {
        let shard = entry.shard_id;
        if !request.tokens.contains(&handover_token(entry.run)) || entry.state == State::Revoked {
            if is_successor && reply.denied.iter().any(|(denied, _)| *denied == shard) {
                world.see(Seen::LateSuccessorRefused);
            }
        } else if !reply.granted.contains(&(shard, entry.inherited_ms)) {
            world.violate(Violation::SuccessorKeptWaiting { shard });
        } else if entry.holder != request.holder {
            world.see(match entry.state {
                State::Held => Seen::HandoverOfHeldLease,
                _ => Seen::Handover,
            });
        }
    }
}
