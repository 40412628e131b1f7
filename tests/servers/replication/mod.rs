//! Logical replication.

mod cutover;
mod publications;
mod sequences;
