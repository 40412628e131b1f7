//! The rules for a node's shard number in a Citus cluster, which runs one statement on many nodes.
//!
//! ```
//! use idgen_core::cluster::{Decision, Node, decide};
//!
//! let worker = Node { group: 3, is_listed: true, has_peers: true };
//! assert_eq!(decide(Some(worker), None), Decision::UseIfFree(3));
//! assert_eq!(decide(None, None), Decision::Unset);
//! ```

/// A database that has Citus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    /// A primary and its standbys are one group. The coordinator's is 0.
    pub group: i32,
    /// Whether `pg_dist_node` has any row. Where Citus is installed but unused it has none, and the
    /// group is 0.
    pub is_listed: bool,
    /// Whether `pg_dist_node` has a node of another group.
    pub has_peers: bool,
}

impl Node {
    pub fn is_worker(self) -> bool {
        self.group > 0
    }

    pub fn is_one_of_several(self) -> bool {
        self.is_worker() || self.has_peers
    }

    /// Whether it gets its ranges and leases from Citus's coordinator, when `idgen.coordinator` is
    /// not set. The coordinator reads its own counters directly, but requests a lease as any other
    /// node does.
    pub fn asks_the_coordinator(self, is_leasing: bool) -> bool {
        self.is_worker() || (is_leasing && self.has_peers)
    }
}

/// Where `idgen.shard_id` has its value from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingOrigin {
    /// The server's files or command line, which Citus never copies.
    Server,
    /// ALTER DATABASE or ALTER ROLE, which Citus copies unless it is told not to.
    Catalog,
    /// A client of this node, for its own connection.
    Client,
    /// Another node, which passes a SET on to all the nodes that a statement reaches.
    OtherNode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Use(i32),
    /// Use it only if [`vet`] finds that no other node has it.
    UseIfVetted(i32),
    /// A group's number, unless another node has been given that one by hand.
    UseIfFree(i32),
    /// Other nodes have been given it too.
    Copied(i32),
    Unset,
}

/// The number that a database issues for without a lease.
pub fn decide(node: Option<Node>, setting: Option<(i32, SettingOrigin)>) -> Decision {
    match (node, setting) {
        (Some(node), Some((shard, origin))) if node.is_one_of_several() => match origin {
            SettingOrigin::Server | SettingOrigin::Client => Decision::Use(shard),
            SettingOrigin::Catalog => Decision::UseIfVetted(shard),
            SettingOrigin::OtherNode => Decision::Copied(shard),
        },
        (_, Some((shard, _))) => Decision::Use(shard),
        // Unset never means 0, or every server that nobody configured would be shard 0.
        (Some(node), None) if node.is_one_of_several() => Decision::UseIfFree(node.group),
        (Some(node), None) if node.is_listed => Decision::Use(node.group),
        (_, None) => Decision::Unset,
    }
}

/// Which nodes have a shard number stored in their catalogs, counting only those that answered.
#[derive(Clone, Copy, Debug)]
pub struct NodeCounts {
    pub is_stored_here: bool,
    pub peers_answered: i64,
    pub peers_with_it: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Own,
    Copied,
    /// The number was removed from the catalog after this connection started. Other nodes'
    /// connections from that time may still have it too.
    Outdated,
    Unknown,
}

/// Citus copies a setting to every node, so one peer that lacks it proves that it was not copied.
/// `was_own` says that an earlier check, since the server started, gave [`Verdict::Own`].
pub fn vet(counts: NodeCounts, was_own: bool) -> Verdict {
    if counts.peers_with_it > 0 {
        Verdict::Copied
    } else if !counts.is_stored_here {
        Verdict::Outdated
    } else if counts.peers_answered > 0 || was_own {
        Verdict::Own
    } else {
        Verdict::Unknown
    }
}
