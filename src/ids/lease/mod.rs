//! Leases on shard numbers.
//!
//! A lease grants a number and a bound on the times that its holder may put into IDs. The next
//! holder starts above that bound, so uniqueness rests on no clock at all. Clocks only decide how
//! soon a number changes hands.

mod caller;
mod holder;
mod permit;
mod registry;

use serde::{Deserialize, Serialize};

pub use caller::{CallLease, LeaseClient, release, with_lease};
pub use holder::{Holder, Lease, Pending, Site, Subject, Wishes};
pub use permit::Permit;
pub use registry::{Entry, Registry, State};

use super::error::{Error, Result};

/// A holder whose clock is this far ahead of the coordinator's gets no lease.
pub const MAX_SKEW_MS: i64 = 60_000;
/// A clock this far off, either way, is worth a warning.
pub const WARN_SKEW_MS: i64 = 5_000;

/// All that one holder wants, in one exchange.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub holder: String,
    /// Differs after each restart of the holder's server.
    pub run: i64,
    /// The token last confirmed, and those sent since whose replies were lost.
    pub tokens: Vec<i64>,
    /// Replaces them. It is new in each attempt to renew or release, so a request that arrives
    /// late changes nothing that a later one has touched.
    pub new_token: i64,
    pub clock_ms: i64,
    /// The latest time that a caller wants to put into an ID, where that leads the clock.
    pub need_ms: i64,
    pub duration_ms: i64,
    /// Numbers to take or renew.
    pub keep: Vec<i32>,
    /// Asks the coordinator to choose a number, no higher than this.
    pub pick_up_to: Option<i32>,
    /// Numbers to hand back. No ID that this run issued for them is dated after
    /// `issued_through_ms`.
    pub release: Vec<i32>,
    pub issued_through_ms: i64,
}

impl Request {
    /// It keeps its token, and so concerns none of the holder's other numbers.
    pub fn only_adds(&self) -> bool {
        self.tokens == [self.new_token]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The latest time that IDs may have under the granted numbers.
    pub bound_ms: i64,
    /// Each number, with the watermark that its IDs must stay above.
    pub granted: Vec<(i32, i64)>,
    pub denied: Vec<(i32, Error)>,
    pub picked: Option<Result<i32>>,
    /// Why nothing could be granted or renewed.
    pub refusal: Option<Error>,
}
