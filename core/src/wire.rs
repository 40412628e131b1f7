//! What a shard and its coordinator say to each other, as JSON. Shards and coordinators of
//! different releases talk, so a field may be added, with a default, but never changed or removed.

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

/// What every reply tells of the coordinator.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct About {
    /// Differs between databases and between runs of a server, so a shard can tell if it is its
    /// own coordinator.
    pub instance: u64,
    pub clock_ms: i64,
    pub fsync: bool,
    /// It has a standby, and no synchronous one.
    pub asynchronous_standby: bool,
}
