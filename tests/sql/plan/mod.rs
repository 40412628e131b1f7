//! Moving keys onto snowflakes.

mod awkward;
mod cases;
mod control;
mod damage;
mod dependents;
mod random;
mod warnings;
