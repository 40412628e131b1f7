//! What users stored with each release opens in this one. `tests/released/` has the recordings.

mod messages;
mod native;
mod of_0_1_0;
mod plans;
mod portable;
mod stored;
