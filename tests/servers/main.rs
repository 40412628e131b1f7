//! Real servers, through real crashes, failovers and clock steps.
//!
//! A test goes into its file's `mod slow` if it takes over about 15 seconds by design, or needs one
//! particular version of PostgreSQL. `-- slow::` selects those, and `-- --skip slow::` the others.

mod catch_up;
mod dumps;
mod editions;
mod formats;
mod growing;
mod leases;
mod loading;
mod migration;
mod monitoring;
mod planning;
mod ranges;
mod releases;
mod replication;
mod sequences;
mod sharding;
mod snowflakes;
mod standbys;
mod support;
mod tenants;
mod walk;
mod worker;
