//! Dumps, restores and major upgrades.

mod restores;
mod upgrades;
