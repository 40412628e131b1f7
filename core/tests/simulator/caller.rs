//! What a connection does: take a snowflake or a value, or move a generator or a counter on.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use idgen_core::error::{Code, Result};
use idgen_core::lease::{self, CallLease, Lease, LeaseClient};
use idgen_core::link::{Client, Mailbox, Outcomes};
use idgen_core::range::{Grant, LocalCounter, Size};
use idgen_core::sequence::Position;
use idgen_core::snowflake::{Event, Generator, Host, Layout, Turns, Which};

use crate::checker::{Seen, Violation};
use crate::machine::{Level, Locked};
use crate::server::{
    GENERATORS, MAX_PICKED_SHARD, NAMED, Role, Server, StoredCeiling, UNLEASED_SHARDS,
};
use crate::worker::{self, COUNTER};
use crate::world::{Plant, World};

/// `idgen.coordinator_timeout`. It is short, since the world takes steps while a caller waits.
const TIMEOUT_MS: i64 = 30;

#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub world: &'a Rc<World>,
    pub server: &'a Rc<Server>,
}

impl<'a> Caller<'a> {
    /// Takes a snowflake for one of the server's shards, and says whether it got one.
    pub fn snowflake(&self, generator: usize) -> bool {
        let shard = match self.server.role {
            Role::Unleased => Some(self.world.dice.pick(&UNLEASED_SHARDS)),
            Role::Fixed(shards) => Some(self.world.dice.pick(shards)),
            Role::Picked => None,
        };
        self.succeeded(self.issue(generator, shard))
    }

    /// With no `shard`, the coordinator picks.
    pub fn issue(&self, generator: usize, shard: Option<i32>) -> Result<()> {
        match (self.server.role, shard) {
            (Role::Unleased, Some(shard)) => self.issue_under(generator, shard, None),
            _ => lease::with_lease(self, shard, MAX_PICKED_SHARD.into(), |lease| {
                self.issue_under(generator, lease.shard, Some(lease))
            }),
        }
    }

    fn issue_under(
        &self,
        generator: usize,
        number: i32,
        lease: Option<&CallLease<Self>>,
    ) -> Result<()> {
        let Self { world, server } = *self;
        let slot = &server.generators[generator];
        let (mut shard, mut node) = (number as usize, 0);
        if slot.layout.has_node() {
            (shard, node) = (world.dice.index(3), number as usize);
            if server.role == Role::Unleased && Turns::of(&slot.layout) == Turns::Odd {
                shard = world.dice.pick(&UNLEASED_SHARDS) as usize;
            }
            world.see(Seen::RoutedSnowflake);
        }
        if world.plant == Some(Plant::NodeLeftOut) {
            node = 0;
        }
        let origin = slot.layout.origin(shard as i64, node as i64);
        let has_own_cursors = world.plant == Some(Plant::CursorsNotShared) && generator == NAMED;
        let shared = self.ceiling(generator, Which::Shared);
        let mut host = Backend {
            caller: *self,
            generator,
            lease,
            read_ms: Cell::new(0),
        };
        let permit = lease.map(|it| &it.lease.permit);
        let id =
            server.cursors[usize::from(has_own_cursors)].with(&slot.layout, origin, |cursor| {
                let generator = Generator {
                    layout: &slot.layout,
                    turns: match world.plant {
                        Some(Plant::NoTurns) => Turns::None,
                        _ => Turns::of(&slot.layout),
                    },
                    origin,
                    cursor,
                    shared: shared.rules(),
                    own: (generator == NAMED).then(|| self.ceiling(generator, Which::Own).rules()),
                };
                generator.next(&mut host, server.rule, permit)
            })?;
        if !server.is_up.get() {
            return Err(Code::CONNECTION.error("the server has gone"));
        }

        world.trace(format_args!(
            "{} issues {id} from generator {generator} for shard {shard}",
            server.name
        ));
        let shared_layout = shared.rules().layout;
        let stands_alone = generator == NAMED
            && *shared_layout == Layout::UNIX_TIME
            && slot.layout.time_ms_of(id)?
                > shared_layout.ceiling_ms(shared.sequence.at(Level::Standby).last_value);
        world
            .checker
            .borrow_mut()
            .snowflake(generator, &slot.layout, id, stands_alone);
        let after = std::mem::replace(&mut slot.must_exceed.borrow_mut()[node][shard], id);
        if id <= after {
            world.violate(Violation::NotIncreasing { id, after });
        }
        if generator == NAMED
            && id
                > self
                    .ceiling(generator, Which::Own)
                    .sequence
                    .at(Level::Disk)
                    .last_value
        {
            world.see(Seen::SnowflakeAboveFlushedCeiling);
        }
        let at_ms = world.note_time(slot.layout.time_ms_of(id)?);
        if lease.is_some() {
            let through_ms = at_ms.max(world.checker.borrow().leased_through_ms[number as usize]);
            world.checker.borrow_mut().leased_through_ms[number as usize] = through_ms;
            world.coordinator().check_watermark(world, number);
        }
        let lead_ms = at_ms - host.read_ms.get();
        if lead_ms
            > server
                .rule
                .max_lead_ms
                .max((Turns::of(&slot.layout) != Turns::None).into())
        {
            world.violate(Violation::TooFarAhead { id, lead_ms });
        }
        world.see(match server.role {
            Role::Unleased => Seen::Snowflake,
            Role::Fixed(_) => Seen::LeasedSnowflake,
            Role::Picked => Seen::PickedSnowflake,
        });
        if shared.sequence.is_locked() {
            world.see(Seen::SnowflakeDuringReservation);
        }
        Ok(())
    }

    fn ceiling(&self, generator: usize, which: Which) -> &'a StoredCeiling {
        match which {
            Which::Own if generator == NAMED => &self.server.ceilings[GENERATORS],
            _ => &self.server.ceilings[self.server.generators[generator].shared],
        }
    }

    pub fn release(&self, shard: i32) {
        self.succeeded(lease::release(self, shard).map(drop));
    }

    pub fn advance_generator(&self, generator: usize) {
        let Self { world, server } = *self;
        let slot = &server.generators[generator];
        let past = slot
            .layout
            .min_id(world.note_time(server.clock.wall_ms(world) + world.dice.below(4000) - 2000));
        let ceiling = self.ceiling(generator, Which::Own);
        let stored = ceiling
            .rules()
            .layout
            .last_id_at(slot.layout.ceiling_ms(past));
        let locked = ceiling.sequence.lock(world);
        if self.succeeded(locked.and_then(|sequence| ceiling.rules().advance(sequence, stored))) {
            slot.must_exceed
                .borrow_mut()
                .iter_mut()
                .flatten()
                .for_each(|id| *id = past.max(*id));
            world.see(Seen::Advance);
        }
    }

    pub fn advance_counter(&self) {
        let Self { world, server } = *self;
        let past = server.counter.at(Level::Memory).used() + world.dice.below(40) - 30;
        let advance = |mut sequence| {
            world
                .counter
                .advance(&mut server.stock.guarded(&mut sequence), past)
        };
        if self.succeeded(self.lock().and_then(advance)) {
            server.stock.discard_through(past);
        }
    }

    /// Takes a value of the server's counter, and says whether it got one.
    pub fn value(&self) -> bool {
        let Self { world, server } = *self;
        let is_local = server.role == Role::Unleased;
        let value = match server.stock.cursor.take() {
            Some(value) => Ok(value),
            None if is_local => server.stock.next_local(&world.counter.name, self),
            None => server.stock.next_remote(&world.counter.name, COUNTER, self),
        };
        match value {
            Ok(value) if server.is_up.get() => {
                world.checker.borrow_mut().value(is_local, value);
                world.see(if is_local {
                    Seen::LocalValue
                } else {
                    Seen::RemoteValue
                });
                true
            }
            Ok(_) => false,
            Err(error) => self.succeeded(Err(error)),
        }
    }

    fn succeeded(&self, result: Result<()>) -> bool {
        let Err(error) = result else { return true };
        match error.code {
            Code::CLOCK if error.message.contains("the coordinator's") => {
                self.world.see(Seen::SkewRefusal)
            }
            Code::CLOCK if !error.message.contains("attempts") => {
                self.world.see(Seen::ClockRefusal)
            }
            Code::NOT_SET_UP if error.message.contains("lease") => {
                self.world.see(Seen::LeaseRefusal)
            }
            Code::NO_RESOURCES => self.world.see(Seen::NoRangeInHand),
            Code::CANCELLED | Code::CONNECTION => {}
            _ => self
                .world
                .violate(Violation::UnexpectedError(error.message.clone())),
        }
        false
    }
}

impl Client for Caller<'_> {
    type Lock = RefCell<Outcomes>;

    fn mailbox(&self) -> &Mailbox<Self::Lock> {
        &self.server.mailbox
    }

    fn coordinator_name(&self) -> &str {
        "coordinator"
    }

    fn timeout_ms(&self) -> i64 {
        TIMEOUT_MS
    }

    fn monotonic_ms(&self) -> i64 {
        self.server.clock.monotonic_ms(self.world)
    }

    fn publish_route(&self) {}

    fn wake_worker(&self) -> Result<()> {
        Ok(())
    }

    fn pause(&self, _: i64) {
        worker::work(self.world, self.server);
        self.world.pass(1 + self.world.dice.below(10));
        self.world.deliver_due();
        worker::work(self.world, self.server);
        self.world.interleave();
    }
}

impl LeaseClient for Caller<'_> {
    type Lease = Rc<Lease>;

    fn clock_ms(&self) -> i64 {
        self.server.clock.wall_ms(self.world)
    }

    fn duration_ms(&self) -> i64 {
        self.world.lease_duration_ms
    }

    fn lease(&self, shard: i32) -> Result<Rc<Lease>> {
        Ok(self.server.lease(shard))
    }
}

impl LocalCounter for Caller<'_> {
    type Locked = Locked<Position>;

    fn monotonic_ms(&self) -> i64 {
        Client::monotonic_ms(self)
    }

    fn lock(&self) -> Result<Self::Locked> {
        self.server.counter.lock(self.world)
    }

    fn claim(&self, sequence: &mut Self::Locked, size: Size) -> Result<Grant> {
        self.world
            .counter
            .claim(&mut self.server.stock.guarded(sequence), size)
    }

    fn record(&self, sequence: Self::Locked, _: Grant) -> Result<()> {
        drop(sequence);
        self.world.interleave();
        Ok(())
    }
}

struct Backend<'a, 'b> {
    caller: Caller<'b>,
    generator: usize,
    lease: Option<&'a CallLease<'a, Caller<'b>>>,
    /// The call's latest reading of the clock.
    read_ms: Cell<i64>,
}

impl Host for Backend<'_, '_> {
    type Sequence = Locked<Position>;

    /// The reading may be stale by the time that it is used.
    fn clock_ms(&self) -> i64 {
        self.read_ms.set(LeaseClient::clock_ms(&self.caller));
        if self.caller.world.dice.one_in(8) {
            self.caller.world.interleave();
        }
        self.read_ms.get()
    }

    fn monotonic_ms(&self) -> i64 {
        Client::monotonic_ms(&self.caller)
    }

    fn sleep(&mut self, ms: i64) {
        self.caller.world.pass(ms);
        self.caller.world.interleave();
    }

    fn lock(&mut self, which: Which, wait: bool) -> Result<Option<Self::Sequence>> {
        self.caller.world.interleave();
        let sequence = self
            .caller
            .ceiling(self.generator, which)
            .sequence
            .lock(self.caller.world);
        if wait {
            sequence.map(Some)
        } else {
            Ok(sequence.ok())
        }
    }

    fn lease(&mut self, at_ms: i64) -> Result<()> {
        self.lease
            .expect("only a call with a permit asks for a lease")
            .renew(at_ms)
    }

    fn count(&mut self, event: Event) {
        match event {
            Event::Wait => self.caller.world.see(Seen::ClockWait),
            Event::Reservation => self.caller.world.see(Seen::Reservation),
            Event::Refusal => {}
        }
    }
}
