//! A backend's view of one snowflake generator: a sequence, its layout, and its guard.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use pgrx::pg_sys::Oid;

use super::caller::Caller;
use super::pool;
use super::registration::{Kind, Registration, check_suitable};
use crate::coordinator::CoordinatorClient;
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::{Code, Result};
use crate::ids::lease::{CallLease, Permit};
use crate::ids::snowflake::{Ceiling, Event, Generator, Guard, Layout};
use crate::lease;
use crate::lease::shard::{self, Shard};
use crate::pg::clock;
use crate::pg::sequence::{Open, Reserved, Watch};
use crate::pg::shared_memory::{Pinned, Recent, Unpinned};
use crate::settings;
use crate::shared::{self, GeneratorSlot};
use crate::tally::{self, Issuer, Tally};

static RECENT: Recent<GeneratorSlot> = Recent::new();

pub struct GeneratorHandle {
    slot: Cell<Unpinned<GeneratorSlot>>,
    watch: Cell<Watch>,
    /// Its layout and shard never change, and the hot path has copies of them.
    registration: Cell<Registration>,
    layout: Layout,
    own_shard: Option<i32>,
    has_default_layout: bool,
    spare_units: u64,
    /// The role last found to have USAGE.
    pub allowed: Cell<Oid>,
    is_in_burst: Cell<bool>,
    /// Its sequence may have been altered or dropped, so `watch` may be on a file that it has left.
    is_stale: Cell<bool>,
    /// What to put into the slot's `unleased_shard` if this transaction commits.
    shard_to_publish: Cell<Option<i32>>,
    tally: Tally,
    schema: ExtensionSchema,
}

impl GeneratorHandle {
    pub fn new(
        schema: ExtensionSchema,
        registration: Registration,
        sequence: &Open,
    ) -> Result<Self> {
        let layout = registration.layout;
        check_suitable(sequence, &layout)?;
        let watch = sequence.watch()?;
        let slot = shared::generator_slot(&registration.key(), registration.has_room_kept())?;
        Ok(Self {
            spare_units: Generator {
                guard: &slot.guard,
                layout: &layout,
            }
            .spare_units(),
            slot: Cell::new(slot.into_unpinned()),
            watch: Cell::new(watch),
            registration: Cell::new(registration),
            layout,
            own_shard: registration.shard,
            has_default_layout: layout == Layout::DEFAULT,
            allowed: Cell::new(Oid::INVALID),
            is_in_burst: Cell::new(false),
            is_stale: Cell::new(false),
            shard_to_publish: Cell::new(None),
            tally: Tally::default(),
            schema,
        })
    }

    pub fn sequence(&self) -> Oid {
        self.registration.get().sequence
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline(always)]
    pub fn is_stale(&self) -> bool {
        self.is_stale.get()
    }

    pub fn mark_stale(&self) {
        self.is_stale.set(true);
    }

    /// Finds the guard again, or starts an empty one, if its slot has been taken back.
    fn pin_slot(&self) -> Result<Pinned<GeneratorSlot>> {
        if let Some(slot) = self.slot.get().pin_for_use() {
            return Ok(slot);
        }
        let registration = self.registration.get();
        let slot = shared::generator_slot(&registration.key(), registration.has_room_kept())?;
        self.slot.set(slot.unpinned());
        Ok(slot)
    }

    fn generator<'a>(&'a self, guard: &'a Guard) -> Generator<'a> {
        Generator {
            guard,
            layout: &self.layout,
        }
    }

    fn is_overflow(&self) -> bool {
        self.registration.get().kind == Kind::Overflow
    }

    fn reserve<'a>(&self, generator: Generator<'a>, open: Open) -> Result<Ceiling<'a, Reserved>> {
        Ok(Ceiling {
            generator,
            sequence: open.reserved()?,
            is_shared: self.is_overflow(),
        })
    }

    /// Runs `work` under the reservation lock.
    pub fn with_lock<R>(
        &self,
        work: impl FnOnce(Generator, Ceiling<Reserved>) -> Result<R>,
    ) -> Result<R> {
        let slot = self.pin_slot()?;
        let generator = self.generator(&slot.guard);
        work(
            generator,
            self.reserve(generator, Open::new(self.sequence())?)?,
        )
    }

    #[inline(always)]
    pub fn try_next_in_its_layout(self: &Rc<Self>, argument: Option<i64>) -> Option<i64> {
        if self.has_default_layout {
            self.try_next(&Layout::DEFAULT, self.own_shard, argument)
        } else {
            self.try_next(self.layout(), self.own_shard, argument)
        }
    }

    /// The hot path: `None` if anything stands in the way. `layout` and `registered` are this
    /// generator's own, passed so that constant ones compile to constants.
    #[inline(always)]
    pub fn try_next(
        self: &Rc<Self>,
        layout: &Layout,
        registered: Option<i32>,
        argument: Option<i64>,
    ) -> Option<i64> {
        let shard = Shard::known(argument, registered, layout).fixed_number();
        let id = if settings::lease() {
            let shard = match shard {
                Some(shard) => Some(i32::try_from(shard).ok()?),
                None => None,
            };
            lease::cache::with_cached(
                shard,
                #[inline(always)]
                |shard, permit| self.take(layout, in_id(layout, argument, shard), Some(permit)),
            )?
        } else {
            self.take(layout, shard?, None)?
        };
        tally::count(self);
        Some(id)
    }

    #[inline(always)]
    fn take(&self, layout: &Layout, shard: i64, permit: Option<&Permit>) -> Option<i64> {
        if shard as u64 > layout.max_shard() as u64 {
            return None;
        }
        RECENT.with(
            &self.slot,
            #[inline(always)]
            |slot| {
                if !self.is_seen_to_rest(&slot.guard) {
                    return None;
                }
                let now_ms = self.read_clock(slot.guard.next_ms(layout));
                let max_lead_ms = settings::clock_rule().max_lead_ms;
                let tick = slot
                    .guard
                    .take(layout, now_ms, max_lead_ms, self.spare_units, permit)
                    .ok()?;
                Some(layout.id(tick, shard))
            },
        )
    }

    /// Whether a glance shows that the sequence still holds the ceiling.
    #[inline(always)]
    fn is_seen_to_rest(&self, guard: &Guard) -> bool {
        match self.watch.get().position() {
            Some(position) => self.rests_on(guard, position.last_value),
            None => false,
        }
    }

    #[inline(always)]
    fn rests_on(&self, guard: &Guard, found: i64) -> bool {
        if self.is_overflow() {
            self.generator(guard).view_of_shared(found) == guard.ceiling()
        } else {
            found == guard.ceiling()
        }
    }

    /// While a burst keeps the guard well ahead, the clock has no say in the ID, and only limits
    /// the lead. A reading that is a little old does that as well, erring on the safe side.
    #[inline(always)]
    fn read_clock(&self, next_ms: i64) -> i64 {
        if self.is_in_burst.get() {
            let coarse_ms = clock::coarse_ms();
            if next_ms - coarse_ms > clock::COARSE_LAG_MS {
                return coarse_ms;
            }
        }
        let now_ms = clock::now_ms();
        self.is_in_burst
            .set(next_ms - now_ms > clock::COARSE_LAG_MS);
        now_ms
    }

    /// Does whatever it takes: checks, waits, reserves, leases.
    #[cold]
    pub fn next(self: &Rc<Self>, argument: Option<i64>) -> Result<i64> {
        let shard = Shard::choose(argument, self.own_shard, &self.layout)?;
        let number = match shard.fixed_number() {
            Some(number) if argument.is_none() && self.layout.max_shard() == 0 => {
                Some(number as i32)
            }
            Some(number) => Some(self.layout.check_shard(number)? as i32),
            None => None,
        };
        let slot = self.pin_slot()?;
        let issue = |number: i32, lease: Option<&CallLease<CoordinatorClient>>| -> Result<i64> {
            self.check_place()?;
            self.catch_up(&slot.guard)?;
            let generator = self.generator(&slot.guard);
            let mut caller = Caller {
                schema: self.schema,
                registration: self.registration.get(),
                generator,
                stats: &slot.stats,
                lease,
                shard,
            };
            let tick = generator.next(
                &mut caller,
                settings::clock_rule(),
                lease.map(|it| &it.lease.permit),
            )?;
            self.note_shard(
                &slot,
                if lease.is_some() {
                    0
                } else {
                    number.wrapping_add(1)
                },
            );
            Ok(self.layout.id(tick, in_id(&self.layout, argument, number)))
        };
        let result = match number {
            _ if settings::lease() => {
                lease::cache::with_lease(number, self.layout().max_shard(), |lease| {
                    issue(lease.shard, Some(lease))
                })
            }
            Some(number) => issue(number, None),
            None => Err(shard::unset_error(self.schema)),
        };
        match result {
            Ok(_) => tally::count(self),
            Err(_) => slot.stats.count(Event::Refusal),
        }
        result
    }

    /// Lets other databases' monitoring see the shard. A named generator may yet be rolled back.
    fn note_shard(&self, slot: &GeneratorSlot, unleased_shard: i32) {
        if self.registration.get().kind == Kind::Named {
            self.shard_to_publish.set(Some(unleased_shard));
        } else {
            slot.unleased_shard.store(unleased_shard, Relaxed);
        }
    }

    /// Takes a place in the pool anew if a reset of its sequences has lost the old one. The guard
    /// then puts its ceiling there.
    fn check_place(&self) -> Result<()> {
        if matches!(self.registration.get().kind, Kind::Pooled | Kind::Overflow) {
            let current = pool::find_or_add(self.schema, &self.layout)?;
            if current.sequence != self.registration.replace(current).sequence {
                self.mark_stale();
            }
        }
        Ok(())
    }

    /// Follows a sequence that someone has raised, and repairs one that someone has lowered. That
    /// also covers a database that is made anew with a dropped one's OID.
    fn catch_up(&self, guard: &Guard) -> Result<()> {
        if !self.is_stale.get() && self.is_seen_to_rest(guard) {
            return Ok(());
        }
        self.check_place()?;
        let open = Open::new(self.sequence())?;
        self.watch.set(open.watch()?);
        if open.read_with(|found| self.rests_on(guard, found.last_value))? {
            return Ok(());
        }
        let generator = self.generator(guard);
        generator.restore(self.reserve(generator, open)?)
    }
}

/// What goes into an ID for a shard number. A layout with no shard bits takes any database's, and
/// leaves it out: under leases the database must still hold its number, which keeps a clone out.
#[inline(always)]
fn in_id(layout: &Layout, argument: Option<i64>, number: i32) -> i64 {
    if argument.is_none() && layout.max_shard() == 0 {
        0
    } else {
        number.into()
    }
}

impl Issuer for GeneratorHandle {
    fn tally(&self) -> &Tally {
        &self.tally
    }

    fn report(&self, issued: u64) {
        if let Some(slot) = self.slot.get().pin() {
            slot.stats.add_issued(issued);
        }
    }

    fn before_commit(&self) -> Result<()> {
        let Some(slot) = self.slot.get().pin() else {
            return Ok(());
        };
        if let Err(error) = self.catch_up(&slot.guard) {
            // The transaction may have dropped the generator, or made it unlogged, and is free to.
            let is_no_generator = error.code == Code::NO_RELATION || error.code == Code::NOT_SET_UP;
            return if is_no_generator { Ok(()) } else { Err(error) };
        }
        // A stale handle's registration may have gone with a savepoint.
        if let Some(unleased_shard) = self.shard_to_publish.take()
            && !self.is_stale()
        {
            slot.unleased_shard.store(unleased_shard, Relaxed);
        }
        Ok(())
    }
}
