//! The portable edition, alone and beside the native one.

mod concurrency;
mod durability;
mod portable_mending;
mod portable_ticks;
mod settle;
mod to_native;
