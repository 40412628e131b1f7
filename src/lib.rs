//! idgen: unique IDs made inside PostgreSQL.
//!
//! A module imports only from those that are listed after it. Without a `pg15` to `pg19` feature
//! the crate is [`ids`] alone, and needs no PostgreSQL to build.
#![deny(unsafe_code, clippy::disallowed_methods)]

#[cfg(feature = "extension")]
include!(concat!(env!("OUT_DIR"), "/install_script.rs"));

#[cfg(feature = "extension")]
mod monitoring;

#[cfg(feature = "extension")]
mod formats;
#[cfg(feature = "extension")]
mod range;
#[cfg(feature = "extension")]
mod snowflake;

#[cfg(feature = "extension")]
mod shard;

#[cfg(feature = "extension")]
mod lease;

#[cfg(feature = "extension")]
mod coordinator;

#[cfg(feature = "extension")]
mod citus;
#[cfg(feature = "extension")]
mod extension_schema;
#[cfg(feature = "extension")]
mod shared;
#[cfg(feature = "extension")]
mod tally;

#[cfg(feature = "extension")]
mod random;
#[cfg(feature = "extension")]
mod settings;

#[cfg(feature = "extension")]
mod pg;

pub mod ids;

#[cfg(feature = "extension")]
pgrx::pg_module_magic!(name, version);

/// This may run in the postmaster, so it touches neither shared memory nor the random generator.
#[cfg(feature = "extension")]
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    pg::report::keep_backtraces_for_bugs();
    settings::define();
    shared::reserve_if_preloading();
}

/// `cargo pgrx test` calls these.
#[cfg(all(test, feature = "pg_test"))]
pub mod pg_test {
    pub fn setup(_options: Vec<&str>) {}

    pub fn postgresql_conf_options() -> Vec<&'static str> {
        Vec::new()
    }
}
