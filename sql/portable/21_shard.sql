-- The shard number. Only a superuser could store it as a setting, and any role could then SET that.

CREATE OR REPLACE FUNCTION @extschema@.current_shard_id() RETURNS int
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A dump of the schema alone leaves the view without its row.
    IF NOT (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.identity'::regclass) THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT shard_id FROM _idgen.shard JOIN _idgen.identity USING (identity)
            JOIN pg_database d ON d.oid = database WHERE datname = current_database());
END
$$;

-- Called IMMUTABLE so that it is read once, into the plans of the functions that issue. Whoever
-- changes the shard alters this function, which has every connection make those plans again.
CREATE OR REPLACE FUNCTION @extschema@._idgen_planned_shard() RETURNS int
    LANGUAGE plpgsql IMMUTABLE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A plan outlives this transaction, whose snapshot may be from before the change. So if one
    -- that it cannot see has deleted a row, nothing is planned, and each call looks the shard up.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') AND EXISTS (
        SELECT FROM _idgen.shard
        WHERE age(xmax) <= age(pg_snapshot_xmin(pg_current_snapshot())::xid)) THEN
        RETURN NULL;
    END IF;
    RETURN @extschema@.current_shard_id();
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_store_shard(shard_id bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    here constant oid := (SELECT oid FROM pg_database WHERE datname = current_database());
BEGIN
    PERFORM @extschema@._idgen_within('shard_id'::text, shard_id, 0::bigint, 8191::bigint);
    LOCK TABLE _idgen.shard IN SHARE ROW EXCLUSIVE MODE;
    IF NOT (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.identity'::regclass) THEN
        REFRESH MATERIALIZED VIEW _idgen.identity;
    END IF;
    DELETE FROM _idgen.shard s USING _idgen.identity i
    WHERE (s.database, s.identity) = (here, i.identity);
    INSERT INTO _idgen.shard
    SELECT here, identity, shard_id FROM _idgen.identity WHERE shard_id IS NOT NULL;
    ALTER FUNCTION @extschema@._idgen_planned_shard() IMMUTABLE;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_set_shard(shard_id bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_set_shard() in a read-only transaction';
    ELSIF NOT pg_has_role('pg_database_owner', 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of database %I', current_database());
    END IF;
    PERFORM @extschema@._idgen_store_shard(shard_id);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_no_shard_hint() RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN 'Run SELECT @extschema@.idgen_set_shard(N), '
       'with a number from 0 to 8191 that no other database uses.';
