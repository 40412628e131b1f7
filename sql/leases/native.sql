-- Leases on shard numbers, and the routines through which shards call their coordinator.

CREATE OR REPLACE VIEW @extschema@.idgen_leases AS
SELECT namespace, shard_id, holder,
       CASE WHEN state = 'held' AND to_timestamp(expires_ms / 1000.0) <= clock_timestamp()
            THEN 'expired' ELSE state END AS state,
       to_timestamp(expires_ms / 1000.0) AS expires_at,
       to_timestamp(watermark_ms / 1000.0) AS watermark
FROM _idgen.leases
OFFSET 0;  -- so that nobody can update the table through it
COMMENT ON VIEW @extschema@.idgen_leases IS 'The holder, expiry and watermark of each shard number';
GRANT SELECT ON TABLE @extschema@.idgen_leases TO pg_monitor;

CREATE OR REPLACE FUNCTION @extschema@.current_shard_id() RETURNS int
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_current_shard_id';

CREATE OR REPLACE FUNCTION @extschema@.shard_release(shard_id bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_shard_release';

CREATE OR REPLACE FUNCTION @extschema@.shard_revoke(shard_id bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_shard_revoke';

CREATE OR REPLACE FUNCTION @extschema@._idgen_serve(request text) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_serve';

-- Waits until the synchronous standbys have confirmed everything that is committed.
CREATE OR REPLACE FUNCTION @helpers@._idgen_confirm() RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_confirm';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_confirm() TO PUBLIC;

-- Answers a request from a shard's background worker. COMMIT's own wait for a synchronous standby
-- ends without an error if it is cancelled. So we commit locally, wait afterwards, and return the
-- reply only if that wait succeeds. A procedure that commits cannot have a SET clause, so we
-- qualify every name.
CREATE OR REPLACE PROCEDURE @extschema@._idgen_exchange(request text, INOUT reply text)
    LANGUAGE plpgsql AS $$
BEGIN
    reply := @extschema@._idgen_serve(request);
    SET LOCAL synchronous_commit = local;
    COMMIT;
    PERFORM @helpers@._idgen_confirm();
END
$$;
