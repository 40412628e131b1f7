//! `idgen_set_shard`, which lets the database's owner set `idgen.shard_id`. It runs ALTER DATABASE
//! for later connections, and SET for this one.

use idgen_core::cluster::Node;
use idgen_core::error::{Code, Result};
use idgen_core::snowflake::Layout;
use pgrx::pg_sys::GucSource;

use super::own_number::{self, UNSET};
use crate::extension;
use crate::pg::call::Call;
use crate::pg::guc_record::Record;
use crate::pg::transaction::check_writable;
use crate::pg::{catalog, database_default};
use crate::{citus, lease, provenance, settings};

/// Sets the number, and returns whether that takes an earlier number away from the database. If it
/// does, no other connection issues until this transaction ends.
pub fn set(call: &Call, shard_id: Option<i64>) -> Result<bool> {
    check_writable(call)?;
    check_allowed()?;
    let value = shard_id.map_or(Ok(UNSET), |shard| Layout::DEFAULT.check_shard(shard))?;

    if value != UNSET && !settings::lease() && citus::node()?.is_some_and(Node::is_one_of_several) {
        return Err(Code::NOT_SET_UP
            .error("cannot set one shard number for all the nodes of a Citus cluster")
            .detail("They would issue the same IDs.")
            .hint("Leave it unset: each node takes its group's number."));
    }

    catalog::lock_database_settings();
    // This call may be the cure for a default that is invalid.
    if settings::fail_if_a_setting_was_rejected().is_ok() {
        own_number::follow_default(true)?;
    }
    let old = settings::shard_id();
    // A connection with a number of its own cannot tell which number the others have.
    let has_own_number = Record::of(c"idgen.shard_id").source > GucSource::PGC_S_DATABASE;
    let is_change = has_own_number || old.is_some_and(|old| i64::from(old) != value);
    if is_change {
        own_number::begin_change();
    }
    if let Some(old) = old.filter(|old| settings::lease() && i64::from(*old) != value) {
        lease::held::release_if_held(old)?;
    }
    provenance::note_number_was_set(shard_id)?;
    // If the whole server has a number, store -1: after RESET, connections would get the server's.
    let server_has_one = || extension::has_rows(include_str!("server_has_shard.sql"), &[]);
    let change = match value {
        UNSET if !server_has_one()? => "RESET idgen.shard_id".to_owned(),
        _ => format!("SET idgen.shard_id = {value}"),
    };
    let database = catalog::quoted_database_name();
    extension::execute(&format!("ALTER DATABASE {database} {change}"), &[])?;
    // A SET that outlasted the transaction would keep this connection from following later changes.
    let sql = "SELECT set_config('idgen.shard_id', $1::text, $2)";
    extension::execute(sql, &[value.into(), (!has_own_number).into()])?;
    database_default::set_at_commit(c"idgen.shard_id", value);
    Ok(is_change)
}

fn check_allowed() -> Result<()> {
    let caller_may = |condition: &str| -> Result<bool> {
        let sql = format!("SELECT WHERE {condition}");
        extension::has_rows(&sql, &[catalog::user().into()])
    };
    if !caller_may("pg_has_role($1, 'pg_database_owner', 'USAGE')")? {
        let database = catalog::quoted_database_name();
        return Err(Code::PERMISSION.error(format!("must be owner of database {database}")));
    }
    // If PostgreSQL dropped one of this connection's settings, it may have been `idgen.lease`.
    let may_be_leased = settings::lease() || settings::fail_if_a_setting_was_rejected().is_err();
    if may_be_leased && !caller_may("has_parameter_privilege($1, 'idgen.shard_id', 'SET')")? {
        return Err(Code::PERMISSION
            .error("permission denied to choose a shard number under leases")
            .detail("The lease would keep the number from every other database.")
            .hint("A superuser can run GRANT SET ON PARAMETER idgen.shard_id TO the role."));
    }
    Ok(())
}
