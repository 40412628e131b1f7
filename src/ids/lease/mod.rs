//! Leases on shard numbers.
//!
//! A lease grants a number and a bound on the times that its holder may put into IDs. The next
//! holder starts above that bound, so uniqueness rests on no clock at all. Clocks only decide how
//! soon a number changes hands.
//!
//! One holder need not wait for the bound: a database whose ceilings cover every ID that was issued
//! under the lease. That is the holder itself after a crash, which shows it by its token, and its
//! *heir*. A run that ends in good order closes its permits for good, and then writes its own number
//! into the database's WAL. Whoever has replayed that far has all the run's ceilings, and shows it
//! by that number. The first to show either gets the lease under a new token and a new run, so every
//! other claim is void from then on: that of a second heir, and that of the old server, started again.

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

/// The token by which an heir of `run` claims its leases. It also turns such a token back into the
/// run.
pub fn heirs_token(run: i64) -> i64 {
    // So that a site which counts both its runs and its tokens from 1 makes no claim by accident.
    run ^ 0x5d3a_91c4_7be2_068f
}

/// All that one holder wants, in one exchange.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub holder: String,
    /// Differs after each restart of the holder's server, and may at other times.
    pub run: i64,
    /// The token last confirmed, and those sent since whose replies were lost. An heir adds its
    /// [`heirs_token`], which to a coordinator of 0.1.0 is just a token that it does not have.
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
