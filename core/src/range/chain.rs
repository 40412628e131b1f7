//! A shard's side of a counter: the ranges that it has in hand, and how far ahead it fetches.
//!
//! Callers take values without a lock from the counter's cursor, a [`CurrentRange`]. The cursor
//! covers one *portion* of a range. The caller that finds the cursor empty locks the [`Chain`] and
//! opens the next portion. The chain estimates the load from how often that happens.

use super::counter::gone_back;
use super::{Grant, Range, Size};
use crate::atomic::{AtomicU64, Ordering::*};
use crate::error::Result;

/// A shard aims to prefetch enough values to last this long.
const PREFETCH_MS: u64 = 10_000;
/// A shard prefetches at most this many times what it has just used, so that a short burst leaves
/// only a small gap.
const MAX_GROWTH: u64 = 4;
const MAX_RANGES: usize = 8;

/// XOR with this maps `i64` to `u64` in order, so that a zeroed cursor is below every value.
const BIAS: u64 = 1 << 63;

/// The values that callers may take: those above `last`, up to `stop`. Neither field ever
/// decreases.
#[derive(Default)]
#[repr(C)]
pub struct CurrentRange {
    last: AtomicU64,
    stop: AtomicU64,
}

impl CurrentRange {
    #[inline]
    pub fn take(&self) -> Option<i64> {
        let mut last = self.last.load(Acquire);
        // A retry means that another caller got a value. The portion is finite, so the loop ends.
        while last < self.stop.load(Acquire) {
            match self.last.compare_exchange(last, last + 1, AcqRel, Acquire) {
                Ok(_) => return Some(((last + 1) ^ BIAS) as i64),
                Err(current) => last = current,
            }
        }
        None
    }

    fn left(&self) -> u64 {
        self.stop
            .load(Acquire)
            .saturating_sub(self.last.load(Acquire))
    }

    /// Makes a portion available. `last` is written before `stop`, so a caller that reads the old
    /// `last` and the new `stop` loses its compare-and-swap, and cannot take a value from between
    /// two ranges.
    fn open(&self, portion: Range) {
        self.last
            .fetch_max((portion.first as u64 ^ BIAS) - 1, AcqRel);
        self.stop.fetch_max(portion.last as u64 ^ BIAS, AcqRel);
    }
}

/// The ranges that are queued for the cursor. It has no atomics, and must be used under a lock.
#[derive(Clone, Copy, Debug, Default)]
pub struct Chain {
    ranges: [Range; MAX_RANGES],
    len: usize,
    /// The latest grant, whose range is the highest that we have received.
    latest: Option<Grant>,
    /// How many values to keep queued. It stays between the counter's `step` and `max_claim`.
    prefetch: u64,
    /// How many values have been moved to the cursor since `prefetch` was last adjusted. `since_ms`
    /// is when the first of them was moved.
    opened: u64,
    since_ms: i64,
}

impl Chain {
    /// Opens the next portion if the cursor is empty. Returns false if no values are in hand.
    pub fn refill(&mut self, cursor: &CurrentRange, monotonic_ms: i64) -> bool {
        if cursor.left() > 0 {
            return true;
        }
        self.adjust_prefetch(monotonic_ms);
        if self.len == 0 {
            return false;
        }
        let range = self.ranges[0];
        let size = range.size().min(self.prefetch.div_ceil(2));
        let portion = Range {
            first: range.first,
            last: range.first.saturating_add_unsigned(size - 1),
        };
        self.drop_through(portion.last);
        if self.opened == 0 {
            self.since_ms = monotonic_ms;
        }
        self.opened += size;
        cursor.open(portion);
        true
    }

    fn adjust_prefetch(&mut self, monotonic_ms: i64) {
        let Some(latest) = self.latest() else { return };
        // Wait until enough values have been used to estimate the rate.
        if self.opened < self.prefetch.div_ceil(2) {
            return;
        }
        let elapsed_ms = monotonic_ms.abs_diff(self.since_ms).max(1);
        let at_this_rate = self.opened.saturating_mul(PREFETCH_MS) / elapsed_ms;
        self.prefetch = at_this_rate
            .min(self.opened.saturating_mul(MAX_GROWTH))
            .clamp(latest.step, latest.max_claim);
        self.opened = 0;
    }

    fn drop_through(&mut self, value: i64) {
        let gone = self.ranges[..self.len].partition_point(|range| range.last <= value);
        self.ranges.copy_within(gone.., 0);
        self.len -= gone;
        if self.len > 0 {
            self.ranges[0].first = self.ranges[0].first.max(value + 1);
        }
    }

    /// Gives up the values in hand that are at or below `past`.
    pub fn discard_through(&mut self, cursor: &CurrentRange, past: i64) {
        self.drop_through(past);
        let last = (past as u64 ^ BIAS).min(cursor.stop.load(Acquire));
        cursor.last.fetch_max(last, AcqRel);
    }

    fn queued(&self) -> u64 {
        let sizes = self.ranges[..self.len].iter().map(|range| range.size());
        sizes.fold(0, u64::saturating_add)
    }

    pub fn in_hand(&self, cursor: &CurrentRange) -> u64 {
        self.queued().saturating_add(cursor.left())
    }

    /// Returns the lowest value in hand if `value` is in hand, and otherwise `None`.
    pub fn next_if_in_hand(&self, cursor: &CurrentRange, value: i64) -> Option<i64> {
        let (last, stop) = (cursor.last.load(Acquire), cursor.stop.load(Acquire));
        let open = (last < stop).then(|| ((last + 1) ^ BIAS) as i64..=(stop ^ BIAS) as i64);
        let queued = self.ranges[..self.len].iter().map(|it| it.first..=it.last);
        let mut ranges = open.into_iter().chain(queued).peekable();
        let lowest = *ranges.peek()?.start();
        ranges.any(|range| range.contains(&value)).then_some(lowest)
    }

    pub fn latest(&self) -> Option<Grant> {
        self.latest
    }

    fn highest_received(&self) -> Option<i64> {
        Some(self.latest()?.range.last)
    }

    /// Returns whether so few values are queued that it is time to fetch another range.
    pub fn is_low(&self) -> bool {
        self.len < MAX_RANGES && self.queued() < self.prefetch.max(1)
    }

    /// Returns the size of the next claim to send to the coordinator.
    pub fn next_claim(&self) -> Size {
        Size::About {
            values: self.prefetch,
            above: self.highest_received(),
        }
    }

    /// Queues a granted range. Fails unless it is above every range received so far. If the queue
    /// is full, the range is dropped, and its values become a gap.
    pub fn accept(&mut self, name: &str, grant: Grant) -> Result<()> {
        if let Some(received) = self.highest_received()
            && grant.range.first <= received
        {
            return Err(gone_back(name, grant.range.first, received));
        }
        match self.ranges[..self.len].last_mut() {
            Some(newest) if newest.last + 1 == grant.range.first => newest.last = grant.range.last,
            _ if self.len == MAX_RANGES => {}
            _ => {
                self.ranges[self.len] = grant.range;
                self.len += 1;
            }
        }
        self.prefetch = self.prefetch.clamp(grant.step, grant.max_claim);
        self.latest = Some(grant);
        Ok(())
    }
}
