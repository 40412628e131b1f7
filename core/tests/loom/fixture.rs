//! A generator with its sequence, on a server whose clock each call sets for itself.

use idgen_core::error::{Code, Result};
use idgen_core::lease::Permit;
use idgen_core::sequence::{Position, Sequence};
use idgen_core::snowflake::{
    Ceiling, ClockRule, Cursor, Event, Generator, Guard, Host, Layout, Turns, Which,
};
use loom::sync::atomic::{AtomicI64, Ordering::Relaxed};
use loom::sync::{Mutex, MutexGuard};

/// A database with one layout, and a named generator in that layout.
pub struct Fixture {
    pub layout: Layout,
    pub guard: Guard,
    named_guard: Guard,
    /// Those of two shards.
    pub cursors: [Cursor; 2],
    sequence: Mutex<i64>,
    named_sequence: Mutex<i64>,
    /// Relaxed, so that the only ordering between it and an ID is the product's own.
    durable: AtomicI64,
}

impl Fixture {
    /// An empty guard over a sequence that holds `ceiling`. The counter wraps after two IDs.
    pub fn restarted(ceiling: i64) -> Self {
        Self {
            layout: Layout::parse("epoch=0, time=40, shard=0, sequence=1").unwrap(),
            guard: Guard::default(),
            named_guard: Guard::default(),
            cursors: Default::default(),
            sequence: Mutex::new(ceiling),
            named_sequence: Mutex::new(0),
            durable: AtomicI64::new(ceiling),
        }
    }

    /// One that has issued an ID at `now_ms`, which it returns, and so has a block.
    pub fn running(now_ms: i64) -> (Self, i64) {
        let fixture = Self::restarted(0);
        let id = fixture.next(now_ms);
        (fixture, id)
    }

    pub fn ceiling(&self) -> Ceiling<'_> {
        Ceiling {
            guard: &self.guard,
            layout: &self.layout,
        }
    }

    pub fn generator<'a>(&'a self, cursor: &'a Cursor) -> Generator<'a> {
        Generator {
            layout: &self.layout,
            turns: Turns::None,
            origin: 0,
            cursor,
            shared: self.ceiling(),
            own: None,
        }
    }

    pub fn named(&self) -> Generator<'_> {
        let own = Some(Ceiling {
            guard: &self.named_guard,
            layout: &self.layout,
        });
        Generator {
            own,
            ..self.generator(&self.cursors[0])
        }
    }

    pub fn lock(&self) -> Locked<'_> {
        Locked {
            value: self.sequence.lock().unwrap(),
            durable: Some(&self.durable),
        }
    }

    pub fn time_ms(&self, id: i64) -> i64 {
        self.layout.time_ms_of(id).unwrap()
    }

    /// The fast path alone.
    pub fn take(&self, now_ms: i64, permit: Option<&Permit>) -> Option<i64> {
        let id = self
            .generator(&self.cursors[0])
            .take(now_ms, i64::MAX, 0, permit);
        Some(self.checked(id.ok()?))
    }

    pub fn take_from(&self, generator: Generator, now_ms: i64) -> Option<i64> {
        Some(self.checked(generator.take(now_ms, i64::MAX, 0, None).ok()?))
    }

    pub fn take_for_another_shard(&self, now_ms: i64) -> Option<i64> {
        self.take_from(self.generator(&self.cursors[1]), now_ms)
    }

    /// The slow path, which reserves if it must.
    pub fn next(&self, now_ms: i64) -> i64 {
        self.next_from(self.generator(&self.cursors[0]), now_ms)
    }

    pub fn next_from(&self, generator: Generator, now_ms: i64) -> i64 {
        let rule = ClockRule {
            max_lead_ms: i64::MAX,
            max_wait_ms: 0,
        };
        self.checked(
            generator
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

    fn checked(&self, id: i64) -> i64 {
        assert!(
            id <= self.durable.load(Relaxed),
            "{id} was issued above the durable ceiling"
        );
        id
    }
}

pub struct Locked<'a> {
    value: MutexGuard<'a, i64>,
    durable: Option<&'a AtomicI64>,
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
        let durable = self
            .durable
            .expect("a named generator needs no flush of its own");
        durable.store(*self.value, Relaxed);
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

    fn lock(&mut self, which: Which, _: bool) -> Result<Option<Locked<'a>>> {
        Ok(Some(match which {
            Which::Shared => self.fixture.lock(),
            Which::Own => Locked {
                value: self.fixture.named_sequence.lock().unwrap(),
                durable: None,
            },
        }))
    }

    fn lease(&mut self, _: i64) -> Result<()> {
        Err(Code::NOT_SET_UP.error("there is no coordinator"))
    }

    fn count(&mut self, _: Event) {}
}
