//! idgen: unique IDs made inside PostgreSQL.
//!
//! A module imports only from those that are listed after it. The rules about IDs are in the crate
//! `idgen-core`, and this crate connects them to PostgreSQL.

#![deny(unsafe_code, clippy::disallowed_methods)]

include!(concat!(env!("OUT_DIR"), "/install_script.rs"));

mod monitoring;

mod formats;
mod range;
mod snowflake;

mod shard;

mod lease;

mod coordinator;

mod citus;
mod provenance;

mod backup_label;
mod extension;

mod shared;
mod tally;

mod random;
mod settings;

mod pg;

pgrx::pg_module_magic!(name, version);

/// Runs when the library is loaded. That may be in the postmaster, so this function touches neither
/// shared memory nor the random generator.
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    pg::report::keep_backtraces_for_bugs();
    settings::define();
    shared::reserve_if_preloading();
}

/// The hooks that `cargo pgrx test` requires.
#[cfg(all(test, feature = "pg_test"))]
pub mod pg_test {
    pub fn setup(_options: Vec<&str>) {}

    pub fn postgresql_conf_options() -> Vec<&'static str> {
        Vec::new()
    }
}
