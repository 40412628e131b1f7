//! A backend's view of one snowflake generator: a sequence, its layout, and its guard.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use idgen_core::error::{Code, Result};
use idgen_core::lease::{CallLease, Permit};
use idgen_core::snowflake::{Event, Generator, Guard, Layout};
use idgen_core::watch::Watch;
use pgrx::pg_sys::Oid;

use super::caller::SlowPathHost;
use super::pool;
use super::registration::{LockedCeiling, Registration, check_suitable};
use crate::coordinator::CoordinatorClient;
use crate::lease;
use crate::pg::clock;
use crate::pg::sequence::OpenSequence;
use crate::pg::shared_memory::{Pinned, RecentPins, Unpinned};
use crate::settings;
use crate::shard::{self, Fields, Shard};
use crate::shared::GeneratorSlot;
use crate::tally::{self, Issuer, Tally};

static RECENT_PINS: RecentPins<GeneratorSlot> = RecentPins::new();

pub fn release_pins() {
    RECENT_PINS.release();
}

pub struct GeneratorHandle {
    slot: Cell<Unpinned<GeneratorSlot>>,
    watch: Cell<Watch<'static>>,
    /// The sequence's value and the guard's ceiling, when they were last found to match. This saves
    /// the hot path from decoding the value.
    last_match: Cell<(i64, i64)>,
    /// The registration's layout and shard never change, so the next fields copy them for speed.
    registration: Cell<Registration>,
    layout: Layout,
    own_shard: Option<i32>,
    has_default_layout: bool,
    spare_units: u64,
    /// The role that was last found to have USAGE on the sequence.
    pub allowed_role: Cell<Oid>,
    is_in_burst: Cell<bool>,
    /// Set if the sequence may have been altered or dropped, so that `watch` may read an old file.
    is_stale: Cell<bool>,
    /// What to put into the slot's `unleased_shard` if this transaction commits.
    shard_to_publish: Cell<Option<i32>>,
    tally: Tally,
}

impl GeneratorHandle {
    pub fn new(registration: Registration, sequence: &OpenSequence) -> Result<Self> {
        let layout = registration.layout;
        check_suitable(sequence, &layout)?;
        let watch = sequence.watch()?;
        let slot = registration.slot()?;
        Ok(Self {
            spare_units: Generator {
                guard: &slot.guard,
                layout: &layout,
            }
            .spare_units(),
            slot: Cell::new(slot.into_unpinned()),
            watch: Cell::new(watch),
            last_match: Cell::new((0, 0)),
            registration: Cell::new(registration),
            layout,
            own_shard: registration.shard,
            has_default_layout: layout == Layout::DEFAULT,
            allowed_role: Cell::new(Oid::INVALID),
            is_in_burst: Cell::new(false),
            is_stale: Cell::new(false),
            shard_to_publish: Cell::new(None),
            tally: Tally::default(),
        })
    }

    pub fn sequence(&self) -> Oid {
        self.registration.get().sequence
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline]
    pub fn is_stale(&self) -> bool {
        self.is_stale.get()
    }

    pub fn mark_stale(&self) {
        self.is_stale.set(true);
    }

    /// Pins the guard. If its slot was evicted, looks it up again or starts an empty one.
    fn pin_slot(&self) -> Result<Pinned<GeneratorSlot>> {
        if let Some(slot) = self.slot.get().pin_for_use() {
            return Ok(slot);
        }
        let slot = self.registration.get().slot()?;
        self.slot.set(slot.unpinned());
        Ok(slot)
    }

    fn generator<'a>(&'a self, guard: &'a Guard) -> Generator<'a> {
        Generator {
            guard,
            layout: &self.layout,
        }
    }

    fn lock_ceiling<'a>(
        &self,
        generator: Generator<'a>,
        open: OpenSequence,
    ) -> Result<LockedCeiling<'a>> {
        self.registration.get().ceiling(generator, open.lock()?)
    }

    /// Makes every later ID higher than `past`.
    pub fn advance(&self, past: i64) -> Result<()> {
        let slot = self.pin_slot()?;
        let generator = self.generator(&slot.guard);
        generator.advance(
            self.lock_ceiling(generator, OpenSequence::new(self.sequence())?)?,
            past,
        )
    }

    /// Moves the generator back to the clock, and returns the old ceiling's time.
    pub fn rewind(&self) -> Result<i64> {
        let slot = self.pin_slot()?;
        let generator = self.generator(&slot.guard);
        let sequence = self.lock_ceiling(generator, OpenSequence::new(self.sequence())?)?;
        generator.rewind_with(slot.cursors(), sequence, clock::now_ms())
    }

    #[inline(always)]
    pub fn try_next_in_its_layout(self: &Rc<Self>, argument: Option<i64>) -> Option<i64> {
        if self.has_default_layout {
            self.try_next(&Layout::DEFAULT, self.own_shard, argument)
        } else if let Some(layout) = self.layout.as_plain() {
            self.try_next(&layout, self.own_shard, argument)
        } else {
            self.try_next_in_any_layout(argument)
        }
    }

    #[inline(never)]
    fn try_next_in_any_layout(self: &Rc<Self>, argument: Option<i64>) -> Option<i64> {
        self.try_next(self.layout(), self.own_shard, argument)
    }

    /// Issues an ID on the hot path, or returns `None` if the slow path is needed. `layout` and
    /// `registered` are this generator's own layout and shard. They are arguments so that the
    /// compiler can fold them where they are constants.
    #[inline(always)]
    pub fn try_next(
        self: &Rc<Self>,
        layout: &Layout,
        registered: Option<i32>,
        argument: Option<i64>,
    ) -> Option<i64> {
        let number = Shard::known(argument, registered, layout).fixed_number();
        let id = if settings::lease() {
            let number = match number {
                Some(number) => Some(i32::try_from(number).ok()?),
                None => None,
            };
            lease::held::with_cached(
                number,
                #[inline(always)]
                |number, permit| {
                    let fields = Fields::of(layout, argument, registered, number.into());
                    self.take(layout, fields, Some(permit))
                },
            )?
        } else {
            self.take(
                layout,
                Fields::of(layout, argument, registered, number?),
                None,
            )?
        };
        tally::count(self);
        Some(id)
    }

    #[inline(always)]
    fn take(&self, layout: &Layout, fields: Fields, permit: Option<&Permit>) -> Option<i64> {
        if !fields.fit(layout) {
            return None;
        }
        RECENT_PINS.with(
            &self.slot,
            #[inline(always)]
            |slot| {
                if !self.is_sequence_unchanged(&slot.guard) {
                    return None;
                }
                let cursor = slot.cursor(fields.shard)?;
                let now_ms = self.read_clock(cursor.next_ms(layout));
                let max_lead_ms = settings::clock_rule().max_lead_ms;
                let tick = slot
                    .guard
                    .take_from(
                        cursor,
                        layout,
                        now_ms,
                        max_lead_ms,
                        self.spare_units,
                        permit,
                    )
                    .ok()?;
                Some(layout.id_on_node(tick, fields.shard, fields.node))
            },
        )
    }

    /// Returns whether a lock-free read shows that the sequence still holds the ceiling.
    #[inline(always)]
    fn is_sequence_unchanged(&self, guard: &Guard) -> bool {
        match self.watch.get().position() {
            Some(position) => self.matches_ceiling(guard, position.last_value),
            None => false,
        }
    }

    #[inline(always)]
    fn matches_ceiling(&self, guard: &Guard, stored: i64) -> bool {
        (stored, guard.ceiling()) == self.last_match.get() || self.decode_and_match(guard, stored)
    }

    #[cold]
    fn decode_and_match(&self, guard: &Guard, stored: i64) -> bool {
        let (registration, ceiling) = (self.registration.get(), guard.ceiling());
        let mut found = registration.encoding().decode(stored);
        if registration.kind.has_shared_ceiling() {
            found = self.generator(guard).view_of_shared(found);
        }
        if found == ceiling {
            self.last_match.set((stored, ceiling));
        }
        found == ceiling
    }

    /// Returns the time, from the cheaper coarse clock during a burst. While a burst keeps the
    /// guard well ahead, the clock only limits the lead, and does not go into the ID. The coarse
    /// clock is safe for that: it lags, so it overstates the lead.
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

    /// Issues an ID on the slow path, which checks, waits, reserves and leases as needed.
    #[cold]
    pub fn next(self: &Rc<Self>, argument: Option<i64>) -> Result<i64> {
        let layout = &self.layout;
        if let Some(shard) = argument {
            layout.check_shard(shard)?;
        }
        let shard = Shard::choose(argument, self.own_shard, layout)?;
        let fields = |number: i64| Fields::of(layout, argument, self.own_shard, number);
        let mut number: Option<i32> = None;
        if let Some(fixed) = shard.fixed_number() {
            fields(fixed).check(layout)?;
            number = Some(fixed as i32);
        }
        let slot = self.pin_slot()?;
        let issue = |number: i32, lease: Option<&CallLease<CoordinatorClient>>| -> Result<i64> {
            let fields = fields(number.into());
            fields.check(layout)?;
            self.refresh_place()?;
            self.sync_with_sequence(&slot.guard)?;
            let may_take_set = !self.registration.get().kind.is_user_owned();
            let generator = self.generator(&slot.guard);
            let mut host = SlowPathHost {
                registration: self.registration.get(),
                generator,
                stats: &slot.stats,
                lease,
                shard,
            };
            let tick = generator.next_from(
                slot.choose_cursor(fields.shard, may_take_set),
                &mut host,
                settings::clock_rule(),
                lease.map(|it| &it.lease.permit),
            )?;
            self.publish_shard(
                &slot,
                if lease.is_some() {
                    0
                } else {
                    number.wrapping_add(1)
                },
            );
            Ok(layout.id_on_node(tick, fields.shard, fields.node))
        };
        let result = match number {
            _ if settings::lease() => {
                lease::held::with_lease(number, layout.max_number(), |lease| {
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

    /// Records the shard where other databases' monitoring can see it. For a named generator this
    /// is put off until the commit, since its registration may yet be rolled back.
    fn publish_shard(&self, slot: &GeneratorSlot, unleased_shard: i32) {
        if self.registration.get().kind.is_user_owned() {
            self.shard_to_publish.set(Some(unleased_shard));
        } else {
            slot.unleased_shard.store(unleased_shard, Relaxed);
        }
    }

    /// Takes a new place in the pool if a reset of the pool's sequences has lost the old one. The
    /// guard then writes its ceiling to the new place.
    fn refresh_place(&self) -> Result<()> {
        if self.registration.get().kind.is_keyed_by_layout() {
            let current = pool::find_or_add(&self.layout)?;
            if current.sequence != self.registration.replace(current).sequence {
                self.last_match.set((0, 0));
                self.mark_stale();
            }
        }
        Ok(())
    }

    /// Moves the guard above a sequence that someone has raised, and restores a sequence that
    /// someone has lowered. That also handles a new database that reuses a dropped one's OID.
    fn sync_with_sequence(&self, guard: &Guard) -> Result<()> {
        if !self.is_stale.get() && self.is_sequence_unchanged(guard) {
            return Ok(());
        }
        self.refresh_place()?;
        let open = OpenSequence::new(self.sequence())?;
        self.watch.set(open.watch()?);
        if open.read_with(|found| self.matches_ceiling(guard, found.last_value))? {
            return Ok(());
        }
        let generator = self.generator(guard);
        generator.restore(self.lock_ceiling(generator, open)?)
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
        if let Err(error) = self.sync_with_sequence(&slot.guard) {
            // The transaction may have dropped the generator, or made it unlogged. Both are
            // allowed.
            let is_no_generator = error.code == Code::NO_RELATION || error.code == Code::NOT_SET_UP;
            return if is_no_generator { Ok(()) } else { Err(error) };
        }
        // A stale handle's registration may have been rolled back with a savepoint.
        if let Some(unleased_shard) = self.shard_to_publish.take()
            && !self.is_stale()
        {
            slot.unleased_shard.store(unleased_shard, Relaxed);
        }
        Ok(())
    }
}
