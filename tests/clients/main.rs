//! Real drivers, PgBouncer and Prometheus, against real servers. `scripts/test-clients` sets them up.

mod application;
mod drivers;
mod exporter;
mod manual;
mod pgbouncer;
mod pooling;
mod programs;
mod prometheus;
