//! A backend's view of one snowflake generator: a sequence, its layout, and its guard.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use pgrx::pg_sys::Oid;

use super::registration::{Registration, check_suitable};
use crate::coordinator::CoordinatorClient;
use crate::extension_schema::ExtensionSchema;
use crate::ids::error::{Code, Result};
use crate::ids::lease::{CallLease, Permit};
use crate::ids::snowflake::{Event, Generator, Guard, Host, Layout};
use crate::lease;
use crate::lease::shard::{self, Shard};
use crate::pg::catalog::{self, relation_name};
use crate::pg::clock;
use crate::pg::sequence::{Open, Reserved, Watch};
use crate::pg::shared_memory::{Pinned, Recent, Unpinned};
use crate::pg::wait::{self, WaitEvent};
use crate::settings;
use crate::shared::{self, GeneratorSlot};
use crate::tally::{self, Issuer, Tally};

static RECENT: Recent<GeneratorSlot> = Recent::new();

pub struct GeneratorHandle {
    slot: Cell<Unpinned<GeneratorSlot>>,
    watch: Cell<Watch>,
    registration: Registration,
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
        let slot = shared::generator_slot(&registration.key(), registration.is_the_extensions)?;
        Ok(Self {
            spare_units: Generator {
                guard: &slot.guard,
                layout: &layout,
            }
            .spare_units(),
            slot: Cell::new(slot.into_unpinned()),
            watch: Cell::new(watch),
            registration,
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
        self.registration.sequence
    }

    pub fn layout(&self) -> &Layout {
        &self.registration.layout
    }

    pub fn mark_stale(&self) {
        self.is_stale.set(true);
    }

    /// Finds the guard again, or starts an empty one, if its slot has been taken back.
    fn pin_slot(&self) -> Result<Pinned<GeneratorSlot>> {
        if let Some(slot) = self.slot.get().pin_for_use() {
            return Ok(slot);
        }
        let slot = shared::generator_slot(
            &self.registration.key(),
            self.registration.is_the_extensions,
        )?;
        self.slot.set(slot.unpinned());
        Ok(slot)
    }

    /// Runs `work` under the reservation lock.
    pub fn with_lock<R>(&self, work: impl FnOnce(Generator, Reserved) -> Result<R>) -> Result<R> {
        let slot = self.pin_slot()?;
        work(
            Generator {
                guard: &slot.guard,
                layout: self.layout(),
            },
            Open::new(self.sequence())?.reserved()?,
        )
    }

    #[inline(always)]
    pub fn try_next_in_its_layout(self: &Rc<Self>, argument: Option<i64>) -> Option<i64> {
        if self.has_default_layout {
            self.try_next(&Layout::DEFAULT, self.registration.shard, argument)
        } else {
            self.try_next(self.layout(), self.registration.shard, argument)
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
        let shard = Shard::choose(argument, registered).fixed_number();
        let id = if settings::lease() {
            let shard = match shard {
                Some(shard) => Some(i32::try_from(shard).ok()?),
                None => None,
            };
            lease::cache::with_cached(
                shard,
                #[inline(always)]
                |shard, permit| self.take(layout, shard.into(), Some(permit)),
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
            Some(position) => position.last_value == guard.ceiling(),
            None => false,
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
        let shard = Shard::choose(argument, self.registration.shard);
        let number = match shard.fixed_number() {
            Some(number) => Some(self.layout().check_shard(number)? as i32),
            None => None,
        };
        let slot = self.pin_slot()?;
        let issue = |number: i32, lease: Option<&CallLease<CoordinatorClient>>| -> Result<i64> {
            self.catch_up(&slot.guard)?;
            let mut caller = Caller {
                handle: self,
                slot: &slot,
                lease,
                shard,
            };
            let generator = Generator {
                guard: &slot.guard,
                layout: self.layout(),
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
            Ok(self.layout().id(tick, number.into()))
        };
        let result = match number {
            _ if settings::lease() => {
                lease::cache::with_lease(number, self.layout().max_shard(), |lease| {
                    issue(lease.shard, Some(lease))
                })
            }
            Some(number) => issue(number, None),
            None => Err(shard::unset_error()),
        };
        match result {
            Ok(_) => tally::count(self),
            Err(_) => slot.stats.count(Event::Refusal),
        }
        result
    }

    /// Lets other databases' monitoring see the shard. A named generator may yet be rolled back.
    fn note_shard(&self, slot: &GeneratorSlot, unleased_shard: i32) {
        if self.registration.is_the_extensions {
            slot.unleased_shard.store(unleased_shard, Relaxed);
        } else {
            self.shard_to_publish.set(Some(unleased_shard));
        }
    }

    /// Follows a sequence that someone has raised, and repairs one that someone has lowered. That
    /// also covers a database that is made anew with a dropped one's OID.
    fn catch_up(&self, guard: &Guard) -> Result<()> {
        if !self.is_stale.get() && self.is_seen_to_rest(guard) {
            return Ok(());
        }
        let open = Open::new(self.sequence())?;
        self.watch.set(open.watch()?);
        let generator = Generator {
            guard,
            layout: self.layout(),
        };
        if open.read_with(|found| generator.rests_on(found.last_value))? {
            return Ok(());
        }
        generator.restore(open.reserved()?)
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
        if let Some(unleased_shard) = self.shard_to_publish.take() {
            slot.unleased_shard.store(unleased_shard, Relaxed);
        }
        Ok(())
    }
}

/// The server, as one slow call sees it.
struct Caller<'a> {
    handle: &'a GeneratorHandle,
    slot: &'a GeneratorSlot,
    lease: Option<&'a CallLease<'a, CoordinatorClient>>,
    shard: Shard,
}

impl Host for Caller<'_> {
    type Sequence = Reserved;

    fn clock_ms(&self) -> i64 {
        clock::now_ms()
    }

    fn monotonic_ms(&self) -> i64 {
        clock::monotonic_ms()
    }

    fn sleep(&mut self, ms: i64) {
        // No longer at a time, so that a clock that is put right ends the wait.
        const MAX_SLEEP_MS: i64 = 100;
        wait::sleep(WaitEvent::Named(c"IdgenClock"), ms.min(MAX_SLEEP_MS));
    }

    fn lock(&mut self, wait: bool) -> Result<Option<Reserved>> {
        let sequence = self.handle.sequence();
        let open = if wait {
            Some(Open::new(sequence)?)
        } else {
            Open::without_waiting(sequence)?
        };
        let Some(open) = open else { return Ok(None) };
        check_suitable(&open, self.handle.layout())?;
        open.reserve(wait)
    }

    fn lease(&mut self, at_ms: i64) -> Result<()> {
        if let Shard::Registered(_) = self.shard {
            check_owner_may_lease(self.handle.schema, self.handle.sequence())?;
        }
        self.count(Event::Wait);
        match self.lease {
            Some(lease) => lease.renew(at_ms),
            None => Ok(()),
        }
    }

    fn count(&mut self, event: Event) {
        self.slot.stats.count(event);
    }
}

/// Anyone can own a sequence and register it for any shard, but may not thereby take a lease.
fn check_owner_may_lease(schema: ExtensionSchema, sequence: Oid) -> Result<()> {
    let function = format!(
        "{}.snowflake_nextval(regclass, bigint)",
        schema.quoted_name()
    );
    let parameters = [
        catalog::relation_owner(sequence)?.into(),
        function.as_str().into(),
    ];
    if schema.finds(
        "SELECT WHERE has_function_privilege($1, $2, 'EXECUTE')",
        &parameters,
    )? {
        return Ok(());
    }
    Err(Code::PERMISSION
        .error(format!("permission denied to lease the shard of generator {}", relation_name(sequence)))
        .hint("Run GRANT EXECUTE ON FUNCTION snowflake_nextval(regclass, bigint) TO the sequence's owner."))
}
