//! Ranges: counting numbers that a database takes from a counter in bulk, and issues from memory.

mod cache;
mod functions;
