//! idgen: unique IDs made inside PostgreSQL.
//!
//! Imports point one way: `api` uses `pg` and `ids`, and `pg` uses `ids`. Without a `pg15` to
//! `pg18` feature the crate is `ids` alone, and needs no PostgreSQL to build.
#![deny(unsafe_code)]

#[cfg(feature = "extension")]
mod api;
pub mod ids;
#[cfg(feature = "extension")]
mod pg;

#[cfg(feature = "extension")]
pgrx::pg_module_magic!(name, version = c"0.1.0");

/// This may run in the postmaster, so it touches neither shared memory nor the random generator.
#[cfg(feature = "extension")]
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    pg::report::keep_backtraces_for_bugs();
    pg::settings::define();
}
