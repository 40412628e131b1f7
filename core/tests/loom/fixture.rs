//! A generator with its sequence, on a server whose clock each call sets for itself.

use idgen_core::error::{Code, Result};
use idgen_core::lease::Permit;
use idgen_core::sequence::{Position, Sequence};
use idgen_core::snowflake::{ClockRule, Cursor, Event, Generator, Guard, Host, Layout};
use loom::sync::atomic::{AtomicI64, Ordering::Relaxed};
use loom::sync::{Mutex, MutexGuard};

pub struct Fixture {
    pub guard: Guard,
    pub layout: Layout,
    /// That of a second shard.
    cursor: Cursor,
    sequence: Mutex<i64>,
    /// Relaxed, so that the only ordering between it and an ID is the product's own.
    durable: AtomicI64,
}

impl Fixture {
    /// An empty guard over a sequence that holds `ceiling`. The counter wraps after two IDs.
    pub fn restarted(ceiling: i64) -> Self {
        let layout = Layout::parse("epoch=0, time=40, shard=0, sequence=1").unwrap();
        Self {
            guard: Guard::default(),
            layout,
            cursor: Cursor::default(),
            sequence: Mutex::new(ceiling),
            durable: AtomicI64::new(ceiling),
        }
    }

    /// One that has issued an ID at `now_ms`, which it returns, and so has a block.
    pub fn running(now_ms: i64) -> (Self, i64) {
        let fixture = Self::restarted(0);
        let id = fixture.next(now_ms);
        (fixture, id)
    }

    pub fn rules(&self) -> Generator<'_> {
        Generator {
            guard: &self.guard,
            layout: &self.layout,
        }
    }

    pub fn lock(&self) -> Locked<'_> {
        Locked {
            value: self.sequence.lock().unwrap(),
            durable: &self.durable,
        }
    }

    pub fn time_ms(&self, id: i64) -> i64 {
        self.layout.time_ms_of(id).unwrap()
    }

    /// The fast path alone.
    pub fn take(&self, now_ms: i64, permit: Option<&Permit>) -> Option<i64> {
        self.guard
            .take(&self.layout, now_ms, i64::MAX, 0, permit)
            .ok()
            .map(|tick| self.issue(tick))
    }

    /// The fast path for a shard with a cursor of its own.
    pub fn take_for_another_shard(&self, now_ms: i64) -> Option<i64> {
        let tick = self
            .guard
            .take_from(&self.cursor, &self.layout, now_ms, i64::MAX, 0, None);
        Some(self.issue(tick.ok()?))
    }

    /// The slow path, which reserves if it must.
    pub fn next(&self, now_ms: i64) -> i64 {
        let rule = ClockRule {
            max_lead_ms: i64::MAX,
            max_wait_ms: 0,
        };
        self.issue(
            self.rules()
                .next(
                    &mut Call {
                        fixture: self,
                        now_ms,
                    },
                    rule,
                    None,
                )
                .unwrap(),
        )
    }

    fn issue(&self, tick: u64) -> i64 {
        let id = self.layout.id(tick, 0);
        assert!(
            id <= self.durable.load(Relaxed),
            "{id} was issued above the durable ceiling"
        );
        id
    }
}

pub struct Locked<'a> {
    value: MutexGuard<'a, i64>,
    durable: &'a AtomicI64,
}

impl Sequence for Locked<'_> {
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        *self.value = change(Position {
            last_value: *self.value,
            is_called: true,
        })
        .unwrap_or(*self.value);
    }

    fn make_durable(&mut self) -> Result<()> {
        self.durable.store(*self.value, Relaxed);
        Ok(())
    }
}

struct Call<'a> {
    fixture: &'a Fixture,
    now_ms: i64,
}

impl<'a> Host for Call<'a> {
    type Sequence = Locked<'a>;

    fn clock_ms(&self) -> i64 {
        self.now_ms
    }

    fn monotonic_ms(&self) -> i64 {
        0
    }

    fn sleep(&mut self, _: i64) {
        unreachable!("no lead is too long");
    }

    fn lock(&mut self, _: bool) -> Result<Option<Locked<'a>>> {
        Ok(Some(self.fixture.lock()))
    }

    fn lease(&mut self, _: i64) -> Result<()> {
        Err(Code::NOT_SET_UP.error("there is no coordinator"))
    }

    fn count(&mut self, _: Event) {}
}
