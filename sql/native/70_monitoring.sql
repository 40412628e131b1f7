-- Monitoring.

CREATE OR REPLACE FUNCTION @extschema@._idgen_status() RETURNS jsonb
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_status';

CREATE OR REPLACE FUNCTION @extschema@._idgen_check() RETURNS jsonb
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_check';

CREATE OR REPLACE FUNCTION @extschema@.idgen_health() RETURNS jsonb
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_health';
COMMENT ON FUNCTION @extschema@.idgen_health() IS
    'The status and the findings, for a health endpoint';

CREATE OR REPLACE VIEW @extschema@.idgen_status AS
SELECT kind, name, shard_id, layout, clock_lead_ms * interval '1 ms' AS clock_lead, ceiling,
       issued, waits, refusals, reservations, values_in_hand, lease_left_ms * interval '1 ms' AS lease_left
FROM jsonb_to_recordset(@extschema@._idgen_status()) AS (
    kind text, name text, shard_id int, layout text, clock_lead_ms bigint, ceiling bigint, issued bigint,
    waits bigint, refusals bigint, reservations bigint, values_in_hand numeric, lease_left_ms bigint);
COMMENT ON VIEW @extschema@.idgen_status IS 'Each generator and counter that this database uses';

CREATE OR REPLACE FUNCTION @extschema@.idgen_check()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT * FROM jsonb_to_recordset(@extschema@._idgen_check()) AS (severity text, object text, finding text, hint text);
END;
COMMENT ON FUNCTION @extschema@.idgen_check() IS
    'What is wrong or about to be; no rows when all is well';
