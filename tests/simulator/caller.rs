//! What a connection does: take a snowflake or a value, or move a generator or a counter on.

use std::cell::Cell;
use std::rc::Rc;

use idgen::ids::error::{Code, Error, Result};
use idgen::ids::lease::Lease;
use idgen::ids::sequence::Position;
use idgen::ids::snowflake::{Event, Host};

use crate::checker::{Seen, Violation};
use crate::machine::{Level, Locked};
use crate::server::{MAX_PICKED_SHARD, Role, Server, Slot, UNLEASED_SHARDS};
use crate::worker;
use crate::world::World;

/// How many turns the worker and the network get before a caller gives up on them.
const PATIENCE: u32 = 6;

#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub world: &'a Rc<World>,
    pub server: &'a Rc<Server>,
}

impl Caller<'_> {
    /// Says whether `ready`, which also states the wish, came true before a refusal or a timeout.
    fn wait(&self, ready: impl Fn() -> bool) -> bool {
        let refusals = self.server.refusals.get();
        for _ in 0..PATIENCE {
            if ready() || self.server.refusals.get() != refusals {
                break;
            }
            worker::work(self.world, self.server);
            self.world.pass(self.world.dice.below(10));
            self.world.deliver_due();
            self.world.interleave();
        }
        ready()
    }

    fn picked(&self) -> Result<i32> {
        let Server {
            wishes,
            wants_leases,
            ..
        } = &**self.server;
        self.wait(|| {
            if wishes.picked().is_none() {
                wishes.want_any_up_to(MAX_PICKED_SHARD);
                wants_leases.set(true);
            }
            wishes.picked().is_some()
        });
        wishes.picked().ok_or_else(no_lease)
    }

    /// Takes a snowflake for one of the server's shards, and says whether it got one.
    pub fn snowflake(&self, generator: usize) -> bool {
        let shard = match self.server.role {
            Role::Unleased => Ok(self.world.dice.pick(&UNLEASED_SHARDS)),
            Role::Fixed(shards) => Ok(self.world.dice.pick(shards)),
            Role::Picked => self.picked(),
        };
        self.succeeded(shard.and_then(|shard| self.issue(generator, shard)))
    }

    pub fn issue(&self, generator: usize, shard: i32) -> Result<()> {
        let Self { world, server } = *self;
        let slot = &server.generators[generator];
        let lease = (server.role != Role::Unleased).then(|| server.lease(shard));
        let mut host = Backend {
            caller: *self,
            slot,
            shard,
            lease: lease.as_deref(),
            read_ms: Cell::new(0),
        };
        let tick = slot.rules().next(
            &mut host,
            server.rule,
            lease.as_deref().map(|lease| &lease.permit),
        )?;
        if !server.is_up.get() {
            return Err(Code::CONNECTION.error("the server has gone"));
        }

        let id = slot.layout.id(tick, shard.into());
        world.trace(format_args!(
            "{} issues {id} from generator {generator} for shard {shard}",
            server.name
        ));
        world.checker.borrow_mut().snowflake(generator, id);
        let after = std::mem::replace(&mut slot.must_exceed.borrow_mut()[shard as usize], id);
        if id <= after {
            world.violate(Violation::NotIncreasing { id, after });
        }
        let at_ms = world.note_time(slot.layout.time_ms_of(id)?);
        if lease.is_some() {
            let through_ms = at_ms.max(world.checker.borrow().leased_through_ms[shard as usize]);
            world.checker.borrow_mut().leased_through_ms[shard as usize] = through_ms;
            world.coordinator().check_watermark(world, shard);
        }
        let lead_ms = at_ms - host.read_ms.get();
        if lead_ms > server.rule.max_lead_ms {
            world.violate(Violation::TooFarAhead { id, lead_ms });
        }
        world.see(match server.role {
            Role::Unleased => Seen::Snowflake,
            Role::Fixed(_) => Seen::LeasedSnowflake,
            Role::Picked => Seen::PickedSnowflake,
        });
        if slot.ceiling.is_locked() {
            world.see(Seen::SnowflakeDuringReservation);
        }
        Ok(())
    }

    pub fn advance_generator(&self, generator: usize) {
        let Self { world, server } = *self;
        let slot = &server.generators[generator];
        let past = slot
            .layout
            .min_id(world.note_time(server.clock.wall_ms(world) + world.dice.below(4000) - 2000));
        if self.succeeded(
            slot.ceiling
                .lock(world)
                .and_then(|sequence| slot.rules().advance(sequence, past)),
        ) {
            slot.must_exceed
                .borrow_mut()
                .iter_mut()
                .for_each(|id| *id = past.max(*id));
            world.see(Seen::Advance);
        }
    }

    pub fn advance_counter(&self) {
        let Self { world, server } = *self;
        let past = server.counter.at(Level::Memory).used() + world.dice.below(40) - 30;
        if self.succeeded(
            server
                .counter
                .lock(world)
                .and_then(|mut sequence| world.counter.advance(&mut sequence, past)),
        ) {
            server
                .chain
                .borrow_mut()
                .discard_through(&server.cursor, past);
        }
    }

    /// Takes a value of the server's counter, and says whether it got one.
    pub fn value(&self) -> bool {
        let Self { world, server } = *self;
        let is_local = server.role == Role::Unleased;
        let refill = || {
            let mut chain = server.chain.borrow_mut();
            let has_values = chain.refill(&server.cursor, server.clock.monotonic_ms(world));
            server.wants_ranges.set(!is_local && chain.is_low());
            has_values
        };
        let value = server.cursor.take().or_else(|| {
            let has_values = if is_local {
                refill() || self.succeeded(self.claim()) && refill()
            } else {
                self.wait(refill)
            };
            has_values.then(|| server.cursor.take())?
        });
        let Some(value) = value.filter(|_| server.is_up.get()) else {
            world.see(Seen::NoRangeInHand);
            return false;
        };
        world.checker.borrow_mut().value(is_local, value);
        world.see(if is_local {
            Seen::LocalValue
        } else {
            Seen::RemoteValue
        });
        true
    }

    fn claim(&self) -> Result<()> {
        let mut sequence = self.server.counter.lock(self.world)?;
        let size = self.server.chain.borrow().next_claim();
        let grant = self.world.counter.claim(&mut sequence, size)?;
        self.server
            .chain
            .borrow_mut()
            .accept(&self.world.counter.name, grant)
    }

    fn succeeded(&self, result: Result<()>) -> bool {
        match &result {
            Ok(()) => {}
            Err(error) if error.message.starts_with("the clock is") => {
                self.world.see(Seen::ClockRefusal)
            }
            Err(error) if *error == no_lease() => self.world.see(Seen::LeaseRefusal),
            Err(error) if [Code::CANCELLED, Code::CONNECTION].contains(&error.code) => {}
            Err(error) => self
                .world
                .violate(Violation::UnexpectedError(error.message.clone())),
        }
        result.is_ok()
    }
}

fn no_lease() -> Error {
    Code::NOT_SET_UP.error("could not get a lease")
}

struct Backend<'a> {
    caller: Caller<'a>,
    slot: &'a Slot,
    shard: i32,
    lease: Option<&'a Lease>,
    /// The call's latest reading of the clock.
    read_ms: Cell<i64>,
}

impl Host for Backend<'_> {
    type Sequence = Locked<Position>;

    /// The reading may be stale by the time that it is used.
    fn clock_ms(&self) -> i64 {
        self.read_ms
            .set(self.caller.server.clock.wall_ms(self.caller.world));
        if self.caller.world.dice.one_in(8) {
            self.caller.world.interleave();
        }
        self.read_ms.get()
    }

    fn monotonic_ms(&self) -> i64 {
        self.caller.server.clock.monotonic_ms(self.caller.world)
    }

    fn sleep(&mut self, ms: i64) {
        self.caller.world.pass(ms);
        self.caller.world.interleave();
    }

    fn lock(&mut self, wait: bool) -> Result<Option<Self::Sequence>> {
        self.caller.world.interleave();
        let sequence = self.slot.ceiling.lock(self.caller.world);
        if wait {
            sequence.map(Some)
        } else {
            Ok(sequence.ok())
        }
    }

    fn lease(&mut self, at_ms: i64) -> Result<()> {
        let (server, lease) = (
            self.caller.server,
            self.lease
                .expect("only a call with a permit asks for a lease"),
        );
        let is_picked = server.role == Role::Picked;
        let is_covered = || lease.permit.bound_ms() >= at_ms;
        self.caller.wait(|| {
            if is_covered() || is_picked && server.wishes.picked() != Some(self.shard) {
                return true;
            }
            // Wanting a picked number that has been taken away would keep it beside the next one.
            if !is_picked {
                lease.want();
            }
            server.wishes.need(at_ms);
            server.wants_leases.set(true);
            false
        });
        if is_covered() {
            Ok(())
        } else {
            Err(no_lease())
        }
    }

    fn count(&mut self, event: Event) {
        match event {
            Event::Wait => self.caller.world.see(Seen::ClockWait),
            Event::Reservation => self.caller.world.see(Seen::Reservation),
            Event::Refusal => {}
        }
    }
}
