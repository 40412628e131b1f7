//! The SQL functions for the IDs that need no coordination. Each converts, and calls the pure layer.

mod inspect;
mod text_ids;
mod uuids;
