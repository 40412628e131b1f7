//! No role or database can use up what others need.

mod idle;
mod leftovers;
mod locks;
mod slots;
