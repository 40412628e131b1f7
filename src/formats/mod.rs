//! The SQL functions for the IDs that need no coordination. Each converts its arguments, and calls
//! `idgen-core`.

mod inspect;
mod text_ids;
mod uuids;
