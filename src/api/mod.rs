//! The SQL functions, one file a feature. Each checks its arguments, calls, and converts.
//! `sql/install/` declares them.

mod decode;
mod findings;
mod leases;
mod monitoring;
mod ranges;
mod snowflakes;
mod text_ids;
mod uuids;
