//! Leases on shard numbers.
//!
//! A lease grants a shard number, and a *bound* on the times that its holder may put into IDs. The
//! next holder starts above that bound, so uniqueness does not depend on any clock. Clocks only
//! decide how soon another holder can have the number.
//!
//! A database need not wait for its clock to pass the bound if its own ceilings cover every ID that
//! was issued under the lease. That is true in two cases:
//!
//! - The holder itself, after a crash. It proves who it is with its token.
//! - A *successor*, after a *handover*. A run that ends cleanly closes its permits permanently, and
//!   then writes its run number into the database's WAL. A server that has replayed that far has
//!   all the run's ceilings, and proves it with that number.
//!
//! The first server to present either proof gets the lease, under a new token and a new run. That
//! invalidates any other claim, whether from a second successor or from the restarted old server.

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

/// A holder gets no lease if its clock is more than this far ahead of the coordinator's.
pub const MAX_SKEW_MS: i64 = 60_000;
/// A clock that differs from the coordinator's by more than this, either way, causes a warning.
pub const WARN_SKEW_MS: i64 = 5_000;

/// Returns the token with which a successor claims the leases of `run`. The function is its own
/// inverse, so it also converts such a token back to its run.
pub fn handover_token(run: i64) -> i64 {
    // The constant stops a host that numbers both runs and tokens from 1 from claiming by accident.
    run ^ 0x5d3a_91c4_7be2_068f
}

/// Everything that a holder asks of the coordinator in one exchange.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub holder: String,
    /// Identifies the holder's run. It changes when the server restarts, and may at other times.
    pub run: i64,
    /// The last token that the coordinator confirmed, and any sent since whose replies were lost. A
    /// successor adds its [`handover_token`]. A 0.1.0 coordinator ignores that as an unknown token.
    pub tokens: Vec<i64>,
    /// The token that replaces `tokens`. Each attempt to renew or release has a new one, so a
    /// request that arrives late cannot change a lease that a later request has touched.
    pub new_token: i64,
    pub clock_ms: i64,
    /// The latest time that a caller wants to put into an ID, if that is ahead of the clock.
    pub need_ms: i64,
    pub duration_ms: i64,
    /// The shard numbers to take or renew.
    pub keep: Vec<i32>,
    /// Asks the coordinator to choose a number, no higher than this.
    pub pick_up_to: Option<i32>,
    /// The shard numbers to release. This run issued no ID for them after `issued_through_ms`.
    pub release: Vec<i32>,
    pub issued_through_ms: i64,
}

impl Request {
    /// Returns whether the request only adds shard numbers. Such a request keeps the current token,
    /// and does not affect the holder's other numbers.
    pub fn only_adds(&self) -> bool {
        self.tokens == [self.new_token]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The latest time that IDs may have under the granted numbers.
    pub bound_ms: i64,
    /// Each granted shard number, with the watermark that its IDs must be dated after.
    pub granted: Vec<(i32, i64)>,
    pub denied: Vec<(i32, Error)>,
    pub picked: Option<Result<i32>>,
    /// Why nothing could be granted or renewed.
    pub refusal: Option<Error>,
}
