//! What a database holds of one counter, and how a call gets more when its values run out.

use super::counter::{gone_back_under_ledger, is_gone_back};
use super::{Chain, CurrentRange, Grant, Size};
use crate::atomic::{AtomicBool, AtomicI64, Ordering::*};
use crate::error::{Code, Result, quoted};
use crate::link::{Client, Failure, Mailbox, RetryPolicy, Topic, Waiter};
use crate::lock::Lock;
use crate::sequence::{Position, Sequence};
use crate::snowflake::Event;
use crate::stats::Stats;

/// One counter's values in hand, in shared memory. `L` is a [`Lock`] around the [`Chain`].
#[repr(C)]
pub struct Stock<L> {
    pub cursor: CurrentRange,
    /// The highest value that has been handed out, if this database is the counter's coordinator.
    /// We change it whenever we change the sequence, so a difference means that someone else did.
    ceiling: AtomicI64,
    has_ceiling: AtomicBool,
    /// Set to ask the worker for a range.
    is_wanted: AtomicBool,
    /// Whether the coordinator's last answer was that the counter has gone back.
    has_gone_back: AtomicBool,
    pub stats: Stats,
    pub chain: L,
}

/// What a call needs from the server to claim from a counter that is defined in this database.
pub trait LocalCounter {
    /// A lock on the counter. Nobody else can claim from the counter while it is held.
    type Locked;

    fn monotonic_ms(&self) -> i64;
    fn lock(&self) -> Result<Self::Locked>;
    fn claim(&self, locked: &mut Self::Locked, size: Size) -> Result<Grant>;
    /// Unlocks the counter, and writes the ledger.
    fn record(&self, locked: Self::Locked, grant: Grant) -> Result<()>;
}

impl<L: Lock<Chain>> Stock<L> {
    pub fn new(chain: L) -> Self {
        Self {
            cursor: CurrentRange::default(),
            ceiling: AtomicI64::default(),
            has_ceiling: AtomicBool::default(),
            is_wanted: AtomicBool::default(),
            has_gone_back: AtomicBool::default(),
            stats: Stats::default(),
            chain,
        }
    }

    /// Takes a value from the ranges in hand, under the chain's lock. Other callers take from the
    /// cursor without that lock, so this opens further portions until it gets a value or runs out.
    fn take(&self, monotonic_ms: i64) -> Option<i64> {
        self.chain.with(|chain| {
            while chain.refill(&self.cursor, monotonic_ms) {
                if let Some(value) = self.cursor.take() {
                    return Some(value);
                }
            }
            None
        })
    }

    /// Returns the next value of a counter of this database, claiming a range if none is in hand.
    pub fn next_local(&self, name: &str, counter: &impl LocalCounter) -> Result<i64> {
        // A retry means that others have used up a whole range since we claimed it.
        loop {
            if let Some(value) = self.take(counter.monotonic_ms()) {
                return Ok(value);
            }
            let mut locked = counter.lock()?;
            // Whoever had the lock before us may have claimed already.
            if let Some(value) = self.take(counter.monotonic_ms()) {
                return Ok(value);
            }
            let grant = counter.claim(&mut locked, self.next_claim());
            self.receive(name, grant.clone())?;
            counter.record(locked, grant?)?;
        }
    }

    /// Returns the next value of a coordinator's counter, waiting for a range if none is in hand.
    pub fn next_remote(&self, name: &str, topic: Topic, client: &impl Client) -> Result<i64> {
        let take = || -> Option<i64> {
            let value = self.take(client.monotonic_ms());
            if self.want_more(client.mailbox()) {
                // If the worker cannot start, the call that runs out of values reports that.
                _ = client.wake_worker();
            }
            value
        };
        if let Some(value) = take() {
            return Ok(value);
        }
        self.stats.count(Event::Wait);
        match Waiter::new(client).wait(topic, RetryPolicy::UntilTimeout, take) {
            Ok(value) => Ok(value),
            Err(Failure::Refused(error)) => Err(error),
            Err(Failure::Silent(why)) => {
                let name = quoted(name);
                let message = format!(
                    "could not get a range of counter {name} within idgen.coordinator_timeout"
                );
                let hint =
                    "No value is left in hand. Calls succeed again once the coordinator answers.";
                Err(Code::NO_RESOURCES.error(message).detail(why).hint(hint))
            }
        }
    }

    /// Asks the worker for a range if few values are queued. Returns whether it asked.
    pub fn want_more<M>(&self, mailbox: &Mailbox<M>) -> bool {
        let is_low = self.chain.with(|chain| chain.is_low());
        if is_low {
            self.is_wanted.store(true, SeqCst);
            mailbox.ranges_wanted.store(true, SeqCst);
        }
        is_low
    }

    pub fn is_wanted(&self) -> bool {
        self.is_wanted.load(SeqCst)
    }

    /// Clears the request for a range if enough values are queued. Returns whether it is still set.
    pub fn is_still_wanted(&self) -> bool {
        let is_low = self.chain.with(|chain| chain.is_low());
        self.is_wanted.fetch_and(is_low, SeqCst) && is_low
    }

    pub fn next_claim(&self) -> Size {
        self.chain.with(|chain| chain.next_claim())
    }

    /// Applies the coordinator's answer to a claim.
    pub fn receive(&self, name: &str, answer: Result<Grant>) -> Result<()> {
        let result = answer.and_then(|grant| self.chain.with(|chain| chain.accept(name, grant)));
        match &result {
            Ok(()) => {
                self.has_gone_back.store(false, Relaxed);
                self.stats.count(Event::Reservation);
            }
            Err(error) => self.has_gone_back.store(is_gone_back(name, error), Relaxed),
        }
        self.is_wanted.store(false, SeqCst);
        result
    }

    pub fn has_gone_back(&self) -> bool {
        self.has_gone_back.load(Relaxed)
    }

    /// Gives up the values in hand that are at or below `past`.
    pub fn discard_through(&self, past: i64) {
        self.chain
            .with(|chain| chain.discard_through(&self.cursor, past));
    }

    /// Returns whether the counter's sequence still holds the ceiling. If it does, the values in
    /// hand are valid.
    #[inline]
    pub fn matches_ceiling(&self, found: Position) -> bool {
        found.is_called && found.last_value == self.ceiling.load(Acquire)
    }

    /// Returns the value that the counter's sequence should hold, or `None` until it has been read.
    pub fn ceiling(&self) -> Option<i64> {
        self.has_ceiling
            .load(Acquire)
            .then(|| self.ceiling.load(Acquire))
    }

    /// Sets the first ceiling from the sequence. Fails if the sequence is below `recorded`, the
    /// ledger's highest value. The ledger lacks the claims that rolled back, so it can show that a
    /// counter has gone back, but not how far.
    pub fn start_from_ledger(&self, name: &str, found: Position, recorded: i64) -> Result<()> {
        if found.used() < recorded {
            return Err(gone_back_under_ledger(name, found.used() + 1, recorded));
        }
        self.set_ceiling(found.used());
        Ok(())
    }

    fn set_ceiling(&self, value: i64) {
        self.ceiling.store(value, Release);
        self.has_ceiling.store(true, Release);
    }

    /// Wraps the counter's sequence so that it never goes below what this server has handed out.
    pub fn guarded<'a, S: Sequence>(&'a self, sequence: &'a mut S) -> Guarded<'a, L, S> {
        Guarded(self, sequence)
    }
}

/// See [`Stock::guarded`].
pub struct Guarded<'a, L, S>(&'a Stock<L>, &'a mut S);

impl<L: Lock<Chain>, S: Sequence> Sequence for Guarded<'_, L, S> {
    fn update(&mut self, change: impl FnOnce(Position) -> Option<i64>) {
        let Self(stock, sequence) = self;
        sequence.update(|found| {
            let mut position = found;
            let mut repair: Option<i64> = None;
            if let Some(ceiling) = stock.ceiling()
                && found.used() != ceiling
            {
                // If the sequence was raised, someone else may be using the values in hand. If it
                // was lowered, a crash before the repair is durable could repeat them.
                stock.discard_through(found.used().max(ceiling));
                if found.used() < ceiling {
                    (position.last_value, position.is_called) = (ceiling, true);
                    repair = Some(ceiling);
                }
            }
            let written = change(position).or(repair);
            stock.set_ceiling(written.unwrap_or(position.used()));
            written
        });
    }

    fn make_durable(&mut self) -> Result<()> {
        self.1.make_durable()
    }
}
