//! A machine's clocks, and its storage with a synchronous standby behind it.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use idgen_core::error::{Code, Result};
use idgen_core::sequence::{Position, Sequence};

use crate::checker::Seen;
use crate::world::World;

#[derive(Clone, Default)]
pub struct Clock {
    offset_ms: Cell<i64>,
    /// Parts per thousand, which the monotonic clock gains or loses too.
    drift: Cell<i64>,
    drifted_ms: Cell<i64>,
    drifting_since_ms: Cell<i64>,
}

impl Clock {
    pub fn monotonic_ms(&self, world: &World) -> i64 {
        let elapsed_ms = world.elapsed_ms();
        elapsed_ms
            + self.drifted_ms.get()
            + (elapsed_ms - self.drifting_since_ms.get()) * self.drift.get() / 1000
    }

    pub fn wall_ms(&self, world: &World) -> i64 {
        world.note_time(World::START_MS + self.monotonic_ms(world) + self.offset_ms.get())
    }

    pub fn step(&self, by_ms: i64) {
        self.offset_ms.update(|offset_ms| offset_ms + by_ms);
    }

    pub fn drift(&self, world: &World, drift: i64) {
        self.drifted_ms
            .set(self.monotonic_ms(world) - world.elapsed_ms());
        self.drifting_since_ms.set(world.elapsed_ms());
        self.drift.set(drift);
    }

    pub fn set_right(&self, world: &World) {
        self.drift(world, 0);
        self.offset_ms.set(-self.drifted_ms.get());
    }
}

/// How far a write has got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Memory,
    Disk,
    Standby,
}

/// A value under a lock, as each [`Level`] has it.
pub struct Stored<T> {
    copies: RefCell<[T; 3]>,
    is_locked: Cell<bool>,
    /// How far a write gets before it is called durable. Short of the standby, it is a planted bug.
    waits_for: Level,
    /// Those that share its WAL, so that a flush takes their writes too.
    flushed_with: RefCell<Vec<Weak<Self>>>,
}

impl<T: Clone> Stored<T> {
    pub fn new(value: T, waits_for: Level) -> Rc<Self> {
        let copies = RefCell::new([value.clone(), value.clone(), value]);
        Rc::new(Self {
            copies,
            is_locked: Cell::new(false),
            waits_for,
            flushed_with: RefCell::default(),
        })
    }

    pub fn share_wal(values: &[&Rc<Self>]) {
        for value in values {
            value
                .flushed_with
                .replace(values.iter().map(|it| Rc::downgrade(it)).collect());
        }
    }

    pub fn at(&self, level: Level) -> T {
        self.copies.borrow()[level as usize].clone()
    }

    pub fn read<R>(&self, level: Level, read: impl FnOnce(&T) -> R) -> R {
        read(&self.copies.borrow()[level as usize])
    }

    /// A write that waits for nothing.
    pub fn set(&self, value: T) {
        self.copies.borrow_mut()[Level::Memory as usize] = value;
    }

    /// What a server finds that starts from `level`. Its standby is no further than before.
    pub fn recover(&self, level: Level) -> Rc<Self> {
        let recovered = Self::new(self.at(level), self.waits_for);
        recovered.copies.borrow_mut()[Level::Standby as usize] = self.at(Level::Standby);
        recovered
    }

    /// Copies the value to `level` from the one before it.
    fn pass_to(&self, level: Level) {
        let mut copies = self.copies.borrow_mut();
        copies[level as usize] = copies[level as usize - 1].clone();
    }

    /// What the WAL writer and the WAL sender do in their own time.
    pub fn catch_up(&self) {
        self.pass_to(Level::Disk);
        self.pass_to(Level::Standby);
    }

    pub fn is_locked(&self) -> bool {
        self.is_locked.get()
    }

    /// Whoever has the lock is further up this thread's stack, so a wait for it can only time out.
    pub fn lock(self: &Rc<Self>, world: &Rc<World>) -> Result<Locked<T>> {
        if self.is_locked.replace(true) {
            world.see(Seen::LockContended);
            return Err(Code::CANCELLED.error("lock timeout"));
        }
        Ok(Locked {
            stored: self.clone(),
            world: world.clone(),
        })
    }
}

pub struct Locked<T> {
    stored: Rc<Stored<T>>,
    world: Rc<World>,
}

impl<T: Clone> Locked<T> {
    pub fn change<R>(&mut self, change: impl FnOnce(&mut T) -> R) -> R {
        self.world.interleave();
        change(&mut self.stored.copies.borrow_mut()[Level::Memory as usize])
    }

    pub fn commit(&mut self) -> Result<()> {
        for level in [Level::Disk, Level::Standby]
            .into_iter()
            .take(self.stored.waits_for as usize)
        {
            self.world.interleave();
            if self.world.mishap(Seen::FlushCancelled, 40) {
                return Err(Code::CANCELLED.error("cancelled while waiting for a write"));
            }
            self.stored.pass_to(level);
            for other in self
                .stored
                .flushed_with
                .borrow()
                .iter()
                .filter_map(Weak::upgrade)
            {
                other.pass_to(level);
            }
        }
        self.world.interleave();
        Ok(())
    }
}

impl<T> Drop for Locked<T> {
    fn drop(&mut self) {
        self.stored.is_locked.set(false);
    }
}

pub const NEW_SEQUENCE: Position = Position {
    last_value: 1,
    is_called: false,
};

impl Sequence for Locked<Position> {
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        self.change(|position| {
            if let Some(last_value) = change(*position) {
                *position = Position {
                    last_value,
                    is_called: true,
                };
            }
        });
    }

    fn make_durable(&mut self) -> Result<()> {
        self.commit()
    }
}
