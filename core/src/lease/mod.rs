//! Leases on shard numbers.
//!
//! A lease grants a number and a bound on the times that its holder may put into IDs. The next
//! holder starts above that bound, so uniqueness does not depend on any clock. Clocks only decide
//! how soon another holder can have a number.
//!
//! A database need not wait for the bound if its ceilings cover every ID that was issued under the
//! lease. There are two such cases:
//!
//! - The holder itself, after a crash. It proves who it is with its token.
//! - A *successor*, after a *handover*. A run that ends cleanly closes its permits permanently, and
//!   then writes its run number into the database's WAL. A server that has replayed that far has
//!   all the run's ceilings, and proves it with that number.
//!
//! The first to present either proof gets the lease, under a new token and a new run. That
//! invalidates every other claim: a second successor's, and the old server's if it restarts.

mod caller;
mod holder;
mod permit;
mod registry;

use serde::{Deserialize, Serialize};

pub use caller::{CallLease, LeaseClient, release, with_lease};
pub use holder::{Holder, Lease, LeaseDemand, LeaseHost, Pending, Subject};
pub use permit::Permit;
pub use registry::{Entry, Registry, State};

use super::error::{Error, Result};

/// A holder whose clock is this far ahead of the coordinator's gets no lease.
pub const MAX_SKEW_MS: i64 = 60_000;
/// A clock this far off, either way, is worth a warning.
pub const WARN_SKEW_MS: i64 = 5_000;

/// The token with which a successor of `run` claims its leases. The function is its own inverse, so
/// it also gives the run of such a token.
pub fn handover_token(run: i64) -> i64 {
    // So that a host which counts both its runs and its tokens from 1 makes no claim by accident.
    run ^ 0x5d3a_91c4_7be2_068f
}

/// All that one holder wants, in one exchange.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub holder: String,
    /// Differs after each restart of the holder's server, and may at other times.
    pub run: i64,
    /// The token last confirmed, and those sent since whose replies were lost. A successor adds its
    /// [`handover_token`], which a coordinator of 0.1.0 ignores as it does any unknown token.
    pub tokens: Vec<i64>,
    /// Replaces `tokens`. It is new in each attempt to renew or release, so a request that arrives
    /// late changes nothing that a later one has touched.
    pub new_token: i64,
    pub clock_ms: i64,
    /// The latest time that a caller wants to put into an ID, if that is ahead of the clock.
    pub need_ms: i64,
    pub duration_ms: i64,
    /// Numbers to take or renew.
    pub keep: Vec<i32>,
    /// Asks the coordinator to choose a number, no higher than this.
    pub pick_up_to: Option<i32>,
    /// Numbers to release. No ID that this run issued for them is dated after `issued_through_ms`.
    pub release: Vec<i32>,
    pub issued_through_ms: i64,
}

impl Request {
    /// Whether the request only adds numbers. It then keeps the current token, and does not affect
    /// the holder's other numbers.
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
