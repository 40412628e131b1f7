-- The portable edition's shard number. It is stored in a materialized view, because only a
-- superuser could store it as a custom setting, and any role could then override that with SET.

CREATE OR REPLACE FUNCTION @extschema@.current_shard_id() RETURNS int
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- After a restore of the schema alone, the materialized view is not populated.
    IF NOT (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.shard_number'::regclass) THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT shard_id FROM _idgen.shard_number
            JOIN pg_database d ON d.oid::bigint = database WHERE datname = current_database());
END
$$;

-- Returns the shard number. It is declared IMMUTABLE so that it becomes a constant in the cached
-- plans of the functions that issue IDs. _idgen_store_shard() runs ALTER FUNCTION on it, which
-- invalidates those plans in every session.
CREATE OR REPLACE FUNCTION @helpers@._idgen_planned_shard() RETURNS int
    LANGUAGE plpgsql IMMUTABLE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    number constant int := @extschema@.current_shard_id();
BEGIN
    -- This transaction's snapshot may predate a change of the number, and another database may have
    -- taken the old one since. We then still see a row whose deletion has committed.
    IF number IS NULL THEN
        RETURN NULL;
    ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
          AND EXISTS (
              SELECT FROM _idgen.shard_number, pg_snapshot_xmin(pg_current_snapshot()) AS oldest
              WHERE CASE WHEN age(xmax) <= age(oldest::xid) THEN 'committed' = pg_xact_status(
                  (oldest::text::bigint + age(oldest::xid) - age(xmax))::text::xid8) END) THEN
        RAISE serialization_failure USING
            MESSAGE = 'the shard number has been set since this transaction began';
    END IF;
    RETURN number;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_planned_shard() TO PUBLIC;

-- Keeps other connections from issuing until this transaction ends, and then waits until the clock
-- has passed every ID that this database has issued. Another database can then take its number.
CREATE OR REPLACE FUNCTION @helpers@._idgen_give_up_number() RETURNS void
    LANGUAGE plpgsql VOLATILE SET lock_timeout = '300ms'
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    latest_ms bigint;
BEGIN
    -- The lock waits for each open transaction that has taken an ID. New calls queue behind it, so
    -- we give way to them between attempts.
    FOR attempt IN REVERSE 100 .. 1 LOOP
        BEGIN
            ALTER SEQUENCE _idgen.version CACHE 1;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            IF attempt = 1 THEN
                RAISE lock_not_available USING
                    MESSAGE = 'cannot change the shard number while a transaction that has taken '
                              'a snowflake stays open';
            END IF;
            PERFORM pg_sleep(0.3);
        END;
    END LOOP;
    FOR latest_ms IN
        SELECT @helpers@._idgen_last_ms(g) + g.step * g.period_ms / g.period_ticks + g.period_ms
        FROM @helpers@._idgen_layout_of_each_generator() AS layout,
             @helpers@._idgen_generator_for(@helpers@._idgen_fields(layout)) AS g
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
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Reject a caller who has EXECUTE but owns neither idgen nor the database. A caller without
    -- EXECUTE is allowed, since it can only have come through a SECURITY DEFINER function.
    IF @helpers@._idgen_caller_has_every_function()
       AND NOT pg_has_role(@helpers@._idgen_caller(), 'pg_database_owner', 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of database %I', current_database());
    END IF;
    PERFORM @helpers@._idgen_within('shard_id'::text, shard_id, 0::bigint, 8191::bigint);
    IF @extschema@.current_shard_id() <> coalesce(shard_id, -1) THEN
        PERFORM @helpers@._idgen_give_up_number();
    END IF;
    PERFORM set_config('idgen_portable.new_shard', coalesce(shard_id::text, 'none'), true);
    IF (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.shard_number'::regclass) THEN
        -- CONCURRENTLY lets other sessions keep issuing IDs during the refresh.
        REFRESH MATERIALIZED VIEW CONCURRENTLY _idgen.shard_number;
    ELSE
        REFRESH MATERIALIZED VIEW _idgen.shard_number;
    END IF;
    PERFORM set_config('idgen_portable.new_shard', '', true);
    ALTER FUNCTION @helpers@._idgen_planned_shard() IMMUTABLE;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_store_shard(bigint) TO pg_database_owner;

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
    PERFORM @helpers@._idgen_store_shard(shard_id);
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_no_shard_hint() RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN 'Run SELECT @extschema@.idgen_set_shard(N), '
       'with a number from 0 to 8191 that no other database uses.';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_no_shard_hint() TO PUBLIC;
