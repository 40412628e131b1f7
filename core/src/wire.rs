//! The JSON messages between a shard and its coordinator. The two may run different releases, so a
//! field may be added, with a default, but never changed or removed.

use serde::{Deserialize, Serialize};

use super::lease;
use super::range::{Grant, Size};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub namespace: String,
    pub ask: Ask,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    Hello,
    Claim {
        holder: String,
        counter: String,
        size: Size,
    },
    Lease(lease::Request),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub about: About,
    pub answer: Answer,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Hello,
    Claim(Grant),
    Lease(lease::Reply),
}

/// The facts about the coordinator that every reply carries.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct About {
    /// Identifies the coordinator's database and its server's current run. A shard uses it to tell
    /// whether it is its own coordinator.
    pub instance: u64,
    pub clock_ms: i64,
    pub fsync: bool,
    /// Whether the coordinator has standbys, none of which is synchronous.
    pub asynchronous_standby: bool,
}
