//! `idgen_set_shard`, which lets the database's owner set `idgen.shard_id`. It runs ALTER DATABASE
//! for later connections, and SET for this one.

use idgen_core::cluster::Node;
use idgen_core::error::{Code, Result};
use idgen_core::snowflake::Layout;

use crate::extension;
use crate::pg::call::{Call, export};
use crate::pg::transaction::check_writable;
use crate::pg::{catalog, database_default};
use crate::{citus, settings};

export!(set_shard);

const UNSET: i64 = -1;

fn set_shard(call: &Call, shard_id: Option<i64>) -> Result<()> {
    check_writable(call)?;
    check_allowed()?;
    let value = match shard_id {
        Some(shard) => Layout::DEFAULT.check_shard(shard)?,
        None => UNSET,
    };

    if value != UNSET && !settings::lease() && citus::node()?.is_some_and(Node::is_one_of_several) {
        return Err(Code::NOT_SET_UP
            .error("cannot set one shard number for all the nodes of a Citus cluster")
            .detail("They would issue the same IDs.")
            .hint("Leave it unset: each node takes its group's number."));
    }

    catalog::lock_database_settings();
    // If the whole server has a number, store -1: after RESET, connections would get the server's.
    let change =
        if value == UNSET && !extension::has_rows(include_str!("server_has_shard.sql"), &[])? {
            "RESET idgen.shard_id".to_owned()
        } else {
            format!("SET idgen.shard_id = {value}")
        };
    let database = catalog::quoted_database_name();
    extension::execute(&format!("ALTER DATABASE {database} {change}"), &[])?;
    extension::execute(
        "SELECT set_config('idgen.shard_id', $1::text, false)",
        &[value.into()],
    )?;
    database_default::set_at_commit(c"idgen.shard_id", value);
    Ok(())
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
