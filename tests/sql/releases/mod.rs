//! What users stored with each release opens in this one. Each release's own library fills the
//! databases, so only `make test-upgrades` runs these.

mod changed_results;
mod dumps;
mod native;
mod plans;
mod portable;
mod steps;
mod stored;
