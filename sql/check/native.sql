-- The native edition's monitoring: idgen_status, idgen_check(), idgen_health() and idgen_version().

CREATE OR REPLACE FUNCTION @helpers@._idgen_status() RETURNS jsonb
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_status';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_status() TO pg_monitor;

CREATE OR REPLACE FUNCTION @helpers@._idgen_check() RETURNS jsonb
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_check';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_check() TO pg_monitor;

CREATE OR REPLACE FUNCTION @extschema@.idgen_health() RETURNS jsonb
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_health';

CREATE OR REPLACE VIEW @extschema@.idgen_status AS
SELECT kind, name, shard_id, layout, clock_lead_ms * interval '1 ms' AS clock_lead, ceiling,
       issued, waits, refusals, reservations, values_in_hand,
       lease_left_ms * interval '1 ms' AS lease_left
FROM jsonb_to_recordset(@helpers@._idgen_status()) AS (
    kind text, name text, shard_id int, layout text, clock_lead_ms bigint, ceiling bigint,
    issued bigint, waits bigint, refusals bigint, reservations bigint, values_in_hand numeric,
    lease_left_ms bigint);
COMMENT ON VIEW @extschema@.idgen_status IS 'Each generator and counter that this database uses';
GRANT SELECT ON TABLE @extschema@.idgen_status TO pg_monitor;

CREATE OR REPLACE FUNCTION @extschema@.idgen_check()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT * FROM jsonb_to_recordset(@helpers@._idgen_check())
        AS (severity text, object text, finding text, hint text);
END;

CREATE OR REPLACE FUNCTION @extschema@.idgen_version() RETURNS text
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_version';

-- Returns a relation's name for a query. It takes no lock, since _idgen_read_as_owner() verifies
-- that the name still means the same relation.
CREATE OR REPLACE FUNCTION @helpers@._idgen_name_to_read(relation oid) RETURNS text
    LANGUAGE sql STABLE
RETURN @helpers@._idgen_name_of(relation);

-- Runs a one-row query with only the privileges of the relation's owner, and returns the row's
-- column "value".
CREATE OR REPLACE FUNCTION @helpers@._idgen_read_as_owner(relation regclass, query text)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_read_as_owner';

-- Returns the latest time that a generator can be advanced to and still issue IDs.
CREATE OR REPLACE FUNCTION @helpers@._idgen_latest_time() RETURNS timestamptz
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp
RETURN CASE current_setting('idgen.max_clock_lead')
    WHEN '-1' THEN 'infinity'
    ELSE clock_timestamp() + current_setting('idgen.max_clock_lead')::interval
                           + current_setting('idgen.max_clock_wait')::interval END;
