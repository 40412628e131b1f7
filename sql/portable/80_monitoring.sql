-- idgen_check() and idgen_catch_up(), as far as the portable edition has anything to look at.

CREATE OR REPLACE FUNCTION @extschema@.idgen_version() RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN '0.2.0 (portable)';

-- Plain SQL cannot take on another role's rights, so this reads with the caller's.
CREATE OR REPLACE FUNCTION @extschema@._idgen_read_as_owner(relation regclass, query text)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value bigint;
BEGIN
    EXECUTE query INTO value;
    RETURN value;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_findings(callers_path text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql VOLATILE SET jit = off
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_shard_hint constant text := CASE
        WHEN @extschema@.current_shard_id() IS NULL THEN @extschema@._idgen_no_shard_hint() END;
    d record;
BEGIN
    FOR d IN SELECT * FROM @extschema@._idgen_defaults() LOOP
        RETURN QUERY SELECT * FROM @extschema@._idgen_default_findings(d, no_shard_hint);
        RETURN QUERY SELECT * FROM @extschema@._idgen_snowflake_value_findings(d);
        IF starts_with(d.function, 'snowflake_next') THEN
            RETURN QUERY SELECT * FROM @extschema@._idgen_obstacle_findings(d);
        END IF;
    END LOOP;
    RETURN QUERY SELECT * FROM @extschema@._idgen_collation_findings();
    RETURN QUERY SELECT * FROM @extschema@._idgen_function_findings(callers_path);
    RETURN QUERY SELECT * FROM @extschema@._idgen_grant_findings();
END
$$;

-- With no SET clause, so that it sees the caller's search_path.
CREATE OR REPLACE FUNCTION @extschema@.idgen_check()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT * FROM @extschema@._idgen_findings(current_setting('search_path'))
    ORDER BY severity COLLATE "C", object COLLATE "C", finding COLLATE "C";
END;

CREATE OR REPLACE FUNCTION @extschema@.idgen_catch_up(dry_run boolean DEFAULT false)
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER ROWS 5
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_catch_up() in a read-only transaction';
    END IF;
    RETURN QUERY SELECT * FROM @extschema@._idgen_catch_up_generators(dry_run);
END
$$;
