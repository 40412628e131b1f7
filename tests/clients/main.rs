//! Real drivers, frameworks, PgBouncer, Prometheus and pg_partman, against real servers.
//! `scripts/test-clients` sets them up.

mod alembic;
mod application;
mod django;
mod drivers;
mod drizzle;
mod exporter;
mod jdbc;
mod manual;
mod partman;
mod pgbouncer;
mod pglite;
mod pooling;
mod programs;
mod project;
mod prometheus;
mod rails;
