//! `idgen_status`, `idgen_check()` and `idgen_health()`.

mod ddl;
mod encodings;
mod findings;
mod scale;
