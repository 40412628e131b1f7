//! Whatever is done to the sequence of a generator or a counter, no value repeats.
//!
//! The clock stands still or is behind, so only the ceiling can keep snowflakes apart.

mod damage;
mod ddl;
mod privileges;
mod raises;
mod resets;
mod tools;
