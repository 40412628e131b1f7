//! The shared memory through which a database's connections and its worker communicate.

use crate::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use crate::error::{Code, Error};
use crate::inline::InlineStr;
use crate::lease::{LeaseDemand, Subject};
use crate::time::span;
use crate::wire::About;

/// One link's requests and their outcomes. `L` is a [`Lock`](crate::lock::Lock) around
/// [`Outcomes`].
pub struct Mailbox<L> {
    /// What the connections need from the link's leases.
    pub lease_demand: LeaseDemand,
    /// Each flag tells the worker that it has a request of that kind to send.
    pub leases_wanted: AtomicBool,
    pub ranges_wanted: AtomicBool,
    pub hello_wanted: AtomicBool,
    /// How many exchanges the worker has begun. It increments this before it builds the request.
    pub exchanges: AtomicU32,
    pub outcomes: L,
}

impl<L> Mailbox<L> {
    pub fn new(outcomes: L) -> Self {
        Self {
            lease_demand: LeaseDemand::default(),
            leases_wanted: AtomicBool::default(),
            ranges_wanted: AtomicBool::default(),
            hello_wanted: AtomicBool::default(),
            exchanges: AtomicU32::default(),
            outcomes,
        }
    }

    pub fn has_requests(&self) -> bool {
        self.leases_wanted.load(SeqCst)
            || self.ranges_wanted.load(SeqCst)
            || self.hello_wanted.load(SeqCst)
    }
}

/// How the latest exchanges ended.
#[derive(Default)]
pub struct Outcomes {
    pub contact: Option<Contact>,
    /// Why the latest exchange failed, or `None` if the coordinator answered.
    pub failure: Option<Notice>,
    /// A ring buffer of the latest refusals. A waiter whose refusal was overwritten asks again.
    refusals: [Option<Notice>; 8],
    refusals_made: usize,
}

impl Outcomes {
    pub fn add_refusal(&mut self, refusal: Notice) {
        self.refusals[self.refusals_made % self.refusals.len()] = Some(refusal);
        self.refusals_made += 1;
    }

    /// Drops the refusals that a later answer has overtaken.
    pub fn drop_refusals(&mut self, is_overtaken: impl Fn(Topic) -> bool) {
        for refusal in &mut self.refusals {
            refusal.take_if(|notice| is_overtaken(notice.topic));
        }
    }

    /// Returns the latest refusal for which `is_wanted` returns true.
    pub fn refusal(&self, is_wanted: impl Fn(&Notice) -> bool) -> Option<Error> {
        let oldest = self.refusals_made.saturating_sub(self.refusals.len());
        let numbers = (oldest..self.refusals_made).rev();
        let mut notices = numbers.flat_map(|number| &self.refusals[number % self.refusals.len()]);
        notices.find(|notice| is_wanted(notice)).map(Notice::error)
    }
}

/// The latest answer from the coordinator.
#[derive(Clone, Copy)]
pub struct Contact {
    pub about: About,
    /// How far our clock is ahead of the coordinator's.
    pub skew_ms: i64,
    pub monotonic_ms: i64,
}

impl Contact {
    pub fn describe_skew(&self) -> String {
        let side = if self.skew_ms > 0 {
            "ahead of"
        } else {
            "behind"
        };
        let skew = span(self.skew_ms.abs());
        format!("this server's clock is {skew} {side} the coordinator's")
    }
}

/// What an exchange is about, and what a connection waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Hello,
    /// The number identifies the counter among those of the link.
    Counter(usize),
    Lease(Subject),
}

impl Topic {
    /// Returns whether a refusal on this topic applies to a connection that waits for `awaited`.
    pub fn covers(self, awaited: Self) -> bool {
        self == awaited || matches!((self, awaited), (Self::Lease(Subject::All), Self::Lease(_)))
    }
}

/// An error, and the exchange that it came from.
#[derive(Clone, Copy)]
pub struct Notice {
    exchange: u32,
    pub topic: Topic,
    code: Code,
    message: InlineStr<640>,
    detail: InlineStr<256>,
    hint: InlineStr<256>,
}

impl Notice {
    pub fn new(exchange: u32, topic: Topic, error: &Error) -> Self {
        Self {
            exchange,
            topic,
            code: error.code,
            message: InlineStr::truncated(&error.message),
            detail: InlineStr::truncated(&error.detail),
            hint: InlineStr::truncated(&error.hint),
        }
    }

    /// Returns whether the notice comes from an exchange after `exchange`, allowing for wraparound.
    pub fn is_after(&self, exchange: u32) -> bool {
        self.exchange.wrapping_sub(exchange) as i32 > 0
    }

    pub fn error(&self) -> Error {
        let error = self.code.error(self.message.as_str());
        error.detail(self.detail.as_str()).hint(self.hint.as_str())
    }
}
