-- The portable edition's shard number. It is stored in a materialized view, because only a
-- superuser could store it as a custom setting, and any role could then override that with SET.

CREATE OR REPLACE FUNCTION @helpers@._idgen_stored_shard() RETURNS int
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- After a restore of the schema alone, the materialized view is not populated.
    IF NOT (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.shard_number'::regclass) THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT shard_id FROM _idgen.shard_number
            JOIN pg_database d ON d.oid::bigint = database WHERE datname = current_database());
END
$$;

-- Returns the stored number. It is declared IMMUTABLE so that it becomes a constant in the cached
-- plans of the functions that issue IDs. _idgen_store_shard() runs ALTER FUNCTION on it, which
-- invalidates those plans in every session. That works only for a function that calls this
-- directly, and not through one that is inlined.
CREATE OR REPLACE FUNCTION @helpers@._idgen_planned_shard() RETURNS int
    LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @helpers@._idgen_stored_shard();
END
$$;

-- Returns the number of a session that has set idgen.shard_id. Any role can SET a name that no
-- library defines, so we honour it only in sessions of the database's owner.
CREATE OR REPLACE FUNCTION @helpers@._idgen_number_by_setting(stored int) RETURNS int
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    setting constant text := btrim(current_setting('idgen.shard_id'));
BEGIN
    IF setting IN (stored::text, '-1')
       OR NOT pg_has_role(session_user, 'pg_database_owner', 'MEMBER') THEN
        RETURN stored;
    ELSIF setting !~ '^[0-9]{1,4}$' OR lpad(setting, 4, '0') > '8191' COLLATE "C" THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'idgen.shard_id must be between 0 and 8191, not %s', @helpers@._idgen_quoted(setting));
    ELSIF stored <> setting::int THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('idgen.shard_id is %s, but this database has stored the number %s',
                             setting, stored),
            HINT = format('Remove the setting, or run SELECT @extschema@.idgen_set_shard(%s).',
                          setting);
    END IF;
    RETURN setting::int;
END
$$;

-- Returns the database's number, or NULL if it has none. The planner inlines this.
CREATE OR REPLACE FUNCTION @helpers@._idgen_number(stored int) RETURNS int
    LANGUAGE sql STABLE
RETURN CASE WHEN current_setting('idgen.shard_id', true) <> ''
            THEN @helpers@._idgen_number_by_setting(stored) ELSE stored END;

CREATE OR REPLACE FUNCTION @extschema@.current_shard_id() RETURNS int
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @helpers@._idgen_number(@helpers@._idgen_planned_shard());
END
$$;

-- Waits until the clock has passed every ID that this database has issued. Another database can
-- then take its number.
CREATE OR REPLACE FUNCTION @helpers@._idgen_wait_for_ids() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    latest_ms bigint;
BEGIN
    FOR latest_ms IN
        -- An ID's time unit ends within a period of the next tick.
        SELECT @helpers@._idgen_ms_at(g, (@helpers@._idgen_each('period_ticks'::text))[g]
                   + @helpers@._idgen_next_tick_of(g, @helpers@._idgen_base_of(g)))
        FROM @helpers@._idgen_each_generator() AS g
        WHERE @helpers@._idgen_last_tick_ms(g) IS NOT NULL
    LOOP
        IF latest_ms > @helpers@._idgen_now_ms() + 4000 THEN
            RAISE WARNING 'the old shard number is not free until %',
                @helpers@._idgen_iso(latest_ms::numeric) USING
                DETAIL = 'This database may have issued IDs that are dated up to that time.';
        ELSE
            PERFORM pg_sleep((latest_ms - @helpers@._idgen_now_ms()) / 1000.0);
        END IF;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_store_shard(shard_id bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Reject a caller who has EXECUTE but owns neither idgen nor the database. A caller without
    -- EXECUTE is allowed, since it can only have come through a SECURITY DEFINER function.
    IF @helpers@._idgen_caller_has_every_function()
       AND NOT pg_has_role(@helpers@._idgen_caller(), 'pg_database_owner', 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of database %I', current_database());
    END IF;
    PERFORM @helpers@._idgen_within('shard_id'::text, shard_id, 0::bigint, 8191::bigint);
    -- This waits for another such call, and for idgen's script, which has the same statement.
    COMMENT ON MATERIALIZED VIEW _idgen.shard_number IS 'This database''s shard number';
    IF @helpers@._idgen_stored_shard() = shard_id THEN
        RETURN;
    END IF;
    PERFORM @helpers@._idgen_stop_callers('_idgen.shard_number'::regclass::oid || CASE
        WHEN @helpers@._idgen_stored_shard() IS NOT NULL
        THEN (@helpers@._idgen_sequences('fine'::text))[:1]::oid[] END, false);
    IF @helpers@._idgen_stored_shard() IS NOT NULL THEN
        PERFORM @helpers@._idgen_wait_for_ids();
    END IF;
    PERFORM set_config('idgen_portable.new_shard', coalesce(shard_id::text, 'none'), true);
    -- A refresh writes frozen rows, so even a transaction with an older snapshot sees the new
    -- number.
    REFRESH MATERIALIZED VIEW _idgen.shard_number;
    PERFORM set_config('idgen_portable.new_shard', '', true);
    ALTER FUNCTION @helpers@._idgen_planned_shard() IMMUTABLE;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_store_shard(bigint) TO pg_database_owner;

CREATE OR REPLACE FUNCTION @extschema@.idgen_set_shard(shard_id bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_set_shard() in a read-only transaction';
    ELSIF NOT pg_has_role('pg_database_owner', 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of database %I', current_database());
    END IF;
    PERFORM @helpers@._idgen_store_shard(shard_id);
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_no_shard_hint() RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN 'Run SELECT @extschema@.idgen_set_shard(N), '
       'with a number from 0 to 8191 that no other database uses.';
