//! A role cannot stop IDs by asking for a lock.

use harness::Server;

use crate::support::roles::tenant;

/// The OIDs of the extension's relations, and of the counters' sequences.
const OURS: &str = "
    SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
    WHERE extname = 'idgen' AND classid = 'pg_class'::regclass
    UNION SELECT seq FROM _idgen.counters";

/// CREATE RULE queues for its lock before it checks who asks, and all later callers queue behind it.
#[test]
fn a_role_cannot_queue_for_a_lock_on_what_ids_rest_on() {
    let server = Server::shard(5);
    let mut db = tenant(&server);
    let mut holder = server.db();
    let relations: Vec<String> = holder.run("SELECT range_create('c')").all(&format!(
        "SELECT oid::regclass::text FROM pg_class
         WHERE relkind IN ('r', 'S') AND oid IN ({OURS}) AND relnamespace = '_idgen'::regnamespace"
    ));
    assert!(relations.iter().any(|name| name == "_idgen.ceiling"));
    holder.run("BEGIN");
    db.run("SET lock_timeout = '10s'");
    for name in relations {
        holder.run(&format!("TABLE {name}"));
        let rule = format!("CREATE RULE r AS ON INSERT TO {name} DO INSTEAD NOTHING");
        db.fails(&rule, "42501");
    }

    // What a role can name, it can lock, and nothing there is needed for an ID. LOCK TABLE would
    // also lock the tables under a view, which CREATE RULE does not.
    let mut locker = server.db();
    let visible: Vec<String> = locker.all(&format!(
        "SELECT oid::regclass::text FROM pg_class
         WHERE oid IN ({OURS}) AND has_schema_privilege('tenant', relnamespace, 'USAGE')"
    ));
    assert!(
        visible.iter().any(|name| name == "idgen_status"),
        "{visible:?}"
    );
    locker.run("BEGIN");
    for name in visible {
        locker
            .run(&format!("ALTER TABLE {name} OWNER TO tenant"))
            .holds(&format!(
                "granted FROM pg_locks WHERE relation = '{name}'::regclass AND mode = 'AccessExclusiveLock'"
            ));
    }
    server
        .db()
        .run("SET lock_timeout = '10s'")
        .run("SELECT snowflake_next(), snowflake_next_as('js53'), range_next('c')");
}
