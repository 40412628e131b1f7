//! idgen: unique IDs made inside PostgreSQL.
//!
//! A module imports only from those that are listed after it. Without a `pg15` to `pg18` feature
//! the crate is [`ids`] alone, and needs no PostgreSQL to build.
#![deny(unsafe_code)]

#[cfg(feature = "extension")]
mod monitoring;

#[cfg(feature = "extension")]
mod formats;
#[cfg(feature = "extension")]
mod range;
#[cfg(feature = "extension")]
mod snowflake;

#[cfg(feature = "extension")]
mod lease;

#[cfg(feature = "extension")]
mod coordinator;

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
pgrx::pg_module_magic!(name, version = c"0.2.0");

/// This may run in the postmaster, so it touches neither shared memory nor the random generator.
#[cfg(feature = "extension")]
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    pg::report::keep_backtraces_for_bugs();
    settings::define();
    shared::reserve_if_preloading();
}

// The install script, for cargo pgrx. `make install` joins the same files in the same order.
#[cfg(feature = "extension")]
mod install_script {
    use pgrx::extension_sql_file;

    extension_sql_file!("../sql/native/00_start.sql", name = "start", bootstrap);
    extension_sql_file!(
        "../sql/native/05_state.sql",
        name = "state",
        requires = ["start"]
    );
    extension_sql_file!(
        "../sql/native/10_snowflakes.sql",
        name = "snowflakes",
        requires = ["state"]
    );
    extension_sql_file!(
        "../sql/native/20_reading.sql",
        name = "reading",
        requires = ["snowflakes"]
    );
    extension_sql_file!(
        "../sql/native/30_uuids.sql",
        name = "uuids",
        requires = ["reading"]
    );
    extension_sql_file!(
        "../sql/native/40_text_ids.sql",
        name = "text_ids",
        requires = ["uuids"]
    );
    extension_sql_file!(
        "../sql/native/50_ranges.sql",
        name = "ranges",
        requires = ["text_ids"]
    );
    extension_sql_file!(
        "../sql/native/51_counter_admin.sql",
        name = "counter_admin",
        requires = ["ranges"]
    );
    extension_sql_file!(
        "../sql/native/52_leases.sql",
        name = "leases",
        requires = ["counter_admin"]
    );
    extension_sql_file!(
        "../sql/common/60_live_tables.sql",
        name = "live_tables",
        requires = ["leases"]
    );
    extension_sql_file!(
        "../sql/common/61_adopt.sql",
        name = "adopt",
        requires = ["live_tables"]
    );
    extension_sql_file!(
        "../sql/native/62_interleave.sql",
        name = "interleave",
        requires = ["adopt"]
    );
    extension_sql_file!(
        "../sql/native/70_monitoring.sql",
        name = "monitoring",
        requires = ["interleave"]
    );
    extension_sql_file!(
        "../sql/native/71_schema_findings.sql",
        name = "schema_findings",
        requires = ["monitoring"]
    );
    extension_sql_file!(
        "../sql/native/90_privileges.sql",
        name = "privileges",
        requires = ["schema_findings"]
    );
}

/// `cargo pgrx test` calls these.
#[cfg(all(test, feature = "pg_test"))]
pub mod pg_test {
    pub fn setup(_options: Vec<&str>) {}

    pub fn postgresql_conf_options() -> Vec<&'static str> {
        Vec::new()
    }
}
