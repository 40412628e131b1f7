//! What several files of tests share.

pub mod bulk;
pub mod calls;
pub mod clock;
pub mod editions;
pub mod issuers;
pub mod load;
pub mod monitoring;
pub mod replication;
pub mod roles;
pub mod sharded;
