//! Chooses a node's shard number in a Citus cluster, where one statement runs on many nodes.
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
    /// The node's Citus group, which a primary shares with its standbys. The coordinator's is 0.
    pub group: i32,
    /// Whether `pg_dist_node` has any row. If Citus is installed but unused, the table is empty and
    /// `group` is 0.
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

    /// Returns whether this node asks Citus's coordinator for ranges and leases, when
    /// `idgen.coordinator` is not set. The coordinator reads its own counters directly, but
    /// requests a lease as any other node does.
    pub fn asks_the_coordinator(self, is_leasing: bool) -> bool {
        self.is_worker() || (is_leasing && self.has_peers)
    }
}

/// Where the value of `idgen.shard_id` came from.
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
    /// Use the number only if [`vet`] finds that no other node has it.
    UseIfVetted(i32),
    /// Use the node's group number, unless another node has been given that number by hand.
    UseIfFree(i32),
    /// Do not use the number, because other nodes have been given it too.
    Copied(i32),
    Unset,
}

/// Decides which shard number a database uses when it has no lease.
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

/// How many nodes have a given shard number in their catalogs. Only peers that answered are
/// counted.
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

/// Decides whether a shard number that is stored in the catalog belongs to this node alone.
///
/// Citus copies a setting to every node, so one peer that lacks it proves that it was not copied.
/// `was_own` is true if an earlier check, since the server started, gave [`Verdict::Own`].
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
