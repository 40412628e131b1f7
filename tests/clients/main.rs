//! Real drivers, frameworks, PgBouncer, Prometheus and pg_partman, against real servers.
//! `scripts/dev/test-clients` sets them up.

mod alembic;
mod application;
mod browser;
mod django;
mod drivers;
mod drizzle;
mod exporter;
mod hosted;
mod jdbc;
mod libraries;
mod manual;
mod migration_tools;
mod orms;
mod partman;
mod pgbouncer;
mod pglite;
mod pooling;
mod programs;
mod project;
mod prometheus;
mod rails;
mod supabase;
