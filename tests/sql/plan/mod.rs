//! Moving keys onto snowflakes.

mod awkward;
mod cases;
mod control;
mod dependents;
mod warnings;
