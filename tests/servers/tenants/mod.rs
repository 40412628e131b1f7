//! No role or database can use up what others need.

mod cursors;
mod idle;
mod leftovers;
mod locks;
mod slots;
