//! Ranges: counting numbers that a database takes from a counter in bulk, and issues from memory.

mod counter_handle;
mod functions;
