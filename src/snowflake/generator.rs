//! A backend's view of one snowflake generator: its layout, its ceilings and its cursors.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use idgen_core::error::{Code, Result};
use idgen_core::lease::{CallLease, Permit};
use idgen_core::snowflake::cursor::CursorBlock;
use idgen_core::snowflake::{
    Cursor, CursorMap, CursorPlace, Event, Generator, Guard, Layout, SPARE_MS, Turns,
};
use pgrx::pg_sys::Oid;
use rustc_hash::FxHashMap;

use super::caller::SlowPathHost;
use super::ceiling::CeilingHandle;
use super::logical_shards;
use super::registration::{Kind, Registration};
use crate::coordinator::CoordinatorClient;
use crate::pg::clock;
use crate::pg::sequence::OpenSequence;
use crate::pg::shared_memory::{Pinned, RecentPins, Unpinned};
use crate::shard::{self, Fields, OwnNumber, Shard, own_number};
use crate::shared::{self, GeneratorSlot, segment};
use crate::tally::{self, Issuer, Tally};
use crate::{lease, settings};

static SHARED_GUARDS: RecentPins<GeneratorSlot> = RecentPins::new();
static OWN_GUARDS: RecentPins<GeneratorSlot> = RecentPins::new();
static BLOCKS: RecentPins<CursorBlock> = RecentPins::new();

/// The most blocks of cursors that a handle remembers. A caller can pass any number of shards.
const MAX_BLOCKS: usize = 1024;

pub fn release_pins() {
    SHARED_GUARDS.release();
    OWN_GUARDS.release();
    BLOCKS.release();
}

/// What the fast path derives from a layout. For a constant layout, it all compiles to constants.
#[derive(Clone, Copy)]
pub struct Bits {
    pub layout: Layout,
    turns: Turns,
    cursors: CursorMap,
}

impl Bits {
    pub const DEFAULT: Self = Self::of(Layout::DEFAULT);
    pub const ROUTED: Self = Self::of(Layout::ROUTED);

    const fn of(layout: Layout) -> Self {
        Self {
            layout,
            turns: Turns::of(&layout),
            cursors: CursorMap::of(&layout),
        }
    }
}

pub struct GeneratorHandle {
    pub registration: Registration,
    bits: Bits,
    shared: CeilingHandle,
    own: Option<CeilingHandle>,
    preset_cursors: &'static [Cursor],
    /// The blocks of cursors that it has used, by their numbers, if its layout is no preset.
    blocks: RefCell<FxHashMap<u64, Cell<Unpinned<CursorBlock>>>>,
    /// The slot that has its totals. A layout that is no preset has none until it has issued.
    totals: Cell<Option<Unpinned<GeneratorSlot>>>,
    /// The role that was last found to have USAGE.
    pub allowed_role: Cell<Oid>,
    is_in_burst: Cell<bool>,
    /// Whether a sequence may have been altered or dropped since the handle was made.
    is_stale: Cell<bool>,
    last_id: Cell<i64>,
    tally: Tally,
}

impl GeneratorHandle {
    /// `sequence` is the one that the registration names, and `shared` that of the database's
    /// ceiling for its layout.
    pub fn new(
        registration: Registration,
        sequence: &OpenSequence,
        shared: &OpenSequence,
    ) -> Result<Self> {
        let is_named = registration.kind == Kind::Named;
        let own = is_named.then(|| CeilingHandle::new(registration.key(), sequence));
        let own = own.transpose()?;
        let handle = Self {
            registration,
            bits: Bits::of(registration.layout),
            shared: CeilingHandle::new(registration.shared_key()?, shared)?,
            own,
            preset_cursors: &segment().preset_cursors,
            blocks: RefCell::default(),
            totals: Cell::new(None),
            allowed_role: Cell::new(Oid::INVALID),
            is_in_burst: Cell::new(false),
            is_stale: Cell::new(false),
            last_id: Cell::new(0),
            tally: Tally::default(),
        };
        if registration.is_preset() || is_named {
            handle.add_totals()?;
        }
        Ok(handle)
    }

    #[inline]
    pub fn is_stale(&self) -> bool {
        self.is_stale.get()
    }

    pub fn mark_stale(&self) {
        self.is_stale.set(true);
    }

    /// Like [`Self::try_next`], for a layout that the caller does not know. `IS_NAMED` says which
    /// kind of generator this is.
    #[inline(always)]
    pub fn try_next_in_its_layout<const IS_NAMED: bool>(
        self: &Rc<Self>,
        argument: Option<i64>,
    ) -> Option<i64> {
        match self.bits.layout.as_plain() {
            Some(layout) if self.bits.turns == Turns::None => {
                let cursors = self.bits.cursors.with_format_of(&layout);
                let turns = Turns::None;
                self.try_next::<IS_NAMED>(
                    &Bits {
                        layout,
                        turns,
                        cursors,
                    },
                    argument,
                )
            }
            // The default layout takes turns with `routed`, so the first arm does not match it.
            Some(Layout::DEFAULT) => self.try_next::<IS_NAMED>(&Bits::DEFAULT, argument),
            _ => self.try_next_in_any_layout::<IS_NAMED>(argument),
        }
    }

    #[inline(never)]
    fn try_next_in_any_layout<const IS_NAMED: bool>(
        self: &Rc<Self>,
        argument: Option<i64>,
    ) -> Option<i64> {
        self.try_next::<IS_NAMED>(&self.bits, argument)
    }

    /// The fast path. Returns `None` if the call needs the slow one. `bits` are this generator's.
    #[inline(always)]
    pub fn try_next<const IS_NAMED: bool>(
        self: &Rc<Self>,
        bits: &Bits,
        argument: Option<i64>,
    ) -> Option<i64> {
        let layout = &bits.layout;
        let registered = self.registration.shard.filter(|_| IS_NAMED);
        let own = own_number::known()?;
        if shard::is_unsafe_on_citus(&own, argument, layout) {
            return None;
        }
        let number = Shard::of(argument, registered, layout, own.number).fixed_number();
        let fields = |number: i64| Fields::of(layout, argument, registered, number);
        let id = if settings::lease() {
            lease::held::with_cached(
                number.map(i32::try_from).transpose().ok()?,
                #[inline(always)]
                |number, permit| self.take::<IS_NAMED>(bits, fields(number.into()), Some(permit)),
            )?
        } else {
            self.take::<IS_NAMED>(bits, fields(number?), None)?
        };
        self.keep(id, &own)
    }

    /// Returns the ID, unless the database's number has changed meanwhile.
    #[inline(always)]
    fn keep(self: &Rc<Self>, id: i64, own: &OwnNumber) -> Option<i64> {
        if !own.is_current() {
            return None;
        }
        self.last_id.set(id);
        tally::count(self);
        Some(id)
    }

    #[inline(always)]
    fn take<const IS_NAMED: bool>(
        &self,
        bits: &Bits,
        fields: Fields,
        permit: Option<&Permit>,
    ) -> Option<i64> {
        if !fields.fit(&bits.layout) {
            return None;
        }
        let origin = bits.layout.origin(fields.shard, fields.node);
        match bits.cursors.place(origin) {
            CursorPlace::Preset(index) => {
                self.take_from::<IS_NAMED>(bits, origin, self.preset_cursors.get(index)?, permit)
            }
            CursorPlace::Block(key, index) => BLOCKS.with(
                self.blocks.borrow().get(&key.number)?,
                #[inline(always)]
                |block| self.take_from::<IS_NAMED>(bits, origin, &block[index], permit),
            ),
        }
    }

    #[inline(always)]
    fn take_from<const IS_NAMED: bool>(
        &self,
        bits: &Bits,
        origin: i64,
        cursor: &Cursor,
        permit: Option<&Permit>,
    ) -> Option<i64> {
        SHARED_GUARDS.with(
            &self.shared.slot,
            #[inline(always)]
            |shared| {
                let generator = self.generator(bits, origin, cursor, &shared.guard);
                if !IS_NAMED {
                    return self.take_if(
                        self.shared.is_unchanged(&shared.guard),
                        generator,
                        permit,
                    );
                }
                let own = self.own.as_ref()?;
                OWN_GUARDS.with(
                    &own.slot,
                    #[inline(always)]
                    |slot| {
                        let generator = generator.with_own(Some(own.with(&slot.guard)));
                        self.take_if(own.is_unchanged(&slot.guard), generator, permit)
                    },
                )
            },
        )
    }

    #[inline(always)]
    fn take_if(&self, is_unchanged: bool, from: Generator, permit: Option<&Permit>) -> Option<i64> {
        if !is_unchanged {
            return None;
        }
        let now_ms = self.read_clock(from.cursor.next_ms(from.layout));
        let max_lead_ms = settings::clock_rule().max_lead_ms;
        from.take(now_ms, max_lead_ms, SPARE_MS, permit).ok()
    }

    #[inline(always)]
    fn generator<'a>(
        &'a self,
        bits: &'a Bits,
        origin: i64,
        cursor: &'a Cursor,
        shared: &'a Guard,
    ) -> Generator<'a> {
        Generator {
            layout: &bits.layout,
            turns: bits.turns,
            origin,
            cursor,
            shared: self.shared.with(shared),
            own: None,
        }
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

    /// The slow path, which checks, waits, reserves and leases as needed.
    #[cold]
    pub fn next(self: &Rc<Self>, argument: Option<i64>) -> Result<i64> {
        loop {
            let (id, own) = self.next_under_the_current_number(argument)?;
            // If it is not kept, `idgen_set_shard` has been called, and the next round waits for that.
            if let Some(id) = self.keep(id, &own) {
                self.add_totals()?;
                return Ok(id);
            }
        }
    }

    fn next_under_the_current_number(&self, argument: Option<i64>) -> Result<(i64, OwnNumber)> {
        let (layout, registered) = (&self.bits.layout, self.registration.shard);
        if let Some(shard) = argument {
            layout.check_shard(shard)?;
        }
        let mut own = own_number::find(true)?;
        if Shard::of(argument, registered, layout, own.number) == Shard::Unset {
            own = own_number::find_again_if_unset(true)?;
        }
        if shard::is_unsafe_on_citus(&own, argument, layout) {
            return Err(shard::unsafe_on_citus_error(layout));
        }
        let shard = Shard::of(argument, registered, layout, own.number);
        let origin = |number: i64| -> Result<i64> {
            let fields = Fields::of(layout, argument, registered, number);
            fields.check(layout, argument.is_none() && registered.is_none())?;
            Ok(layout.origin(fields.shard, fields.node))
        };
        let number = shard.fixed_number().map(|it| origin(it).map(|_| it as i32));
        let number = number.transpose()?;
        let is_on_citus = own.node.is_some_and(|node| node.is_listed);
        let result = match number {
            _ if settings::lease() => {
                lease::held::with_lease(number, layout.max_number(), |lease| {
                    self.issue(origin(lease.shard.into())?, shard, is_on_citus, Some(lease))
                })
            }
            Some(number) => self.issue(origin(number.into())?, shard, is_on_citus, None),
            None => Err(shard::unset_error()),
        };
        Ok((result.inspect_err(|_| self.count(Event::Refusal))?, own))
    }

    fn issue(
        &self,
        origin: i64,
        shard: Shard,
        is_on_citus: bool,
        lease: Option<&CallLease<CoordinatorClient>>,
    ) -> Result<i64> {
        let shared = self.shared.pin()?;
        let own_slot = self.own.as_ref().map(CeilingHandle::pin).transpose()?;
        let own = self
            .own
            .as_ref()
            .zip(own_slot.as_ref().map(|slot| &slot.guard));
        for (ceiling, guard) in own.into_iter().chain([(&self.shared, &shared.guard)]) {
            ceiling.sync(guard, self.is_stale())?;
        }
        self.shared.skip_the_lead_after_the_start(&shared.guard)?;
        let takes_turns = shared.guard.has_announced(Turns::LOGICAL_SHARDS);
        if self.bits.turns == Turns::Odd || takes_turns && !is_on_citus {
            // This also puts the record back after a reset.
            logical_shards::record_use()?;
        } else if self.bits.turns == Turns::Even
            && !takes_turns
            && (is_on_citus || logical_shards::are_used())
        {
            let _lock = self.shared.lock(&shared.guard)?;
            self.shared
                .with(&shared.guard)
                .announce(Turns::LOGICAL_SHARDS);
        }

        let block: Pinned<CursorBlock>;
        let cursor = match self.bits.cursors.place(origin) {
            CursorPlace::Preset(index) => &self.preset_cursors[index],
            CursorPlace::Block(key, index) => {
                block = shared::cursor_block(&key)?;
                let mut blocks = self.blocks.borrow_mut();
                if blocks.len() >= MAX_BLOCKS {
                    blocks.clear();
                }
                blocks.insert(key.number, Cell::new(block.unpinned()));
                &block[index]
            }
        };
        let generator = self.generator(&self.bits, origin, cursor, &shared.guard);
        let generator = generator.with_own(own.map(|(ceiling, guard)| ceiling.with(guard)));
        let mut host = SlowPathHost {
            handle: self,
            shared: (&self.shared, &shared.guard),
            own,
            lease,
            shard,
            standbys: None,
        };
        let permit = lease.map(|it| &it.lease.permit);
        generator.next(&mut host, settings::clock_rule(), permit)
    }

    fn totals(&self) -> Option<Pinned<GeneratorSlot>> {
        self.totals.get()?.pin_for_use()
    }

    /// Finds or adds the slot that has the generator's totals.
    fn add_totals(&self) -> Result<()> {
        if self.totals().is_none() {
            let slot = shared::generator_slot(&self.registration.key())?;
            self.totals.set(Some(slot.unpinned()));
        }
        Ok(())
    }

    pub(super) fn count(&self, event: Event) {
        let find = || segment().generators.find(&self.registration.key());
        if let Some(slot) = self.totals().or_else(find) {
            slot.stats.count(event);
        }
    }
}

impl Issuer for GeneratorHandle {
    fn tally(&self) -> &Tally {
        &self.tally
    }

    fn report(&self, issued: u64) {
        if let Some(slot) = self.totals().filter(|_| issued > 0) {
            slot.stats.add_issued(issued);
            slot.latest_ms
                .fetch_max(self.bits.layout.ceiling_ms(self.last_id.get()), Relaxed);
        }
    }

    fn before_commit(&self) -> Result<()> {
        let ceiling = self.own.as_ref().unwrap_or(&self.shared);
        let Some(slot) = ceiling.slot.get().pin() else {
            return Ok(());
        };
        match ceiling.sync(&slot.guard, self.is_stale()) {
            // The transaction may have dropped the generator, or made it unlogged. Both are allowed.
            Err(error) if [Code::NO_RELATION, Code::NOT_SET_UP].contains(&error.code) => Ok(()),
            result => result,
        }
    }
}
