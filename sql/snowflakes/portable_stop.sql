-- Waits for each open transaction that has taken a portable snowflake, and keeps all others from
-- taking one until this transaction ends. `gates` are the relations that callers lock first.
--
-- A call that is waiting for a gate fails if we then drop that. So with `holds_tables`, we first
-- lock the tables whose defaults issue snowflakes. An INSERT then waits before it has begun its
-- call.
CREATE OR REPLACE FUNCTION @helpers@._idgen_stop_callers(gates oid[], holds_tables boolean)
    RETURNS void
    LANGUAGE plpgsql VOLATILE SET lock_timeout = '300ms' SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    locks constant text[] := ARRAY(
        SELECT DISTINCT format('LOCK TABLE ONLY %s IN SHARE MODE', adrelid::regclass)
        FROM pg_proc p JOIN pg_depend ON (refclassid, refobjid) = (p.tableoid, p.oid)
        JOIN pg_attrdef d ON (d.tableoid, d.oid) = (classid, objid)
        JOIN pg_class c ON c.oid = adrelid
        WHERE holds_tables AND pronamespace = '@extschema@'::regnamespace
          AND starts_with(proname, 'snowflake_next') AND relkind IN ('r', 'p')
          AND relpersistence <> 't' AND has_table_privilege(c.oid, 'UPDATE')
          AND has_schema_privilege(relnamespace, 'USAGE')
    ) || ARRAY(
        -- This changes nothing, and takes ACCESS EXCLUSIVE on any kind of relation.
        SELECT format('ALTER TABLE %s OWNER TO %s', oid::regclass, relowner::regrole)
        FROM pg_class WHERE oid = ANY (gates) ORDER BY oid);
BEGIN
    IF holds_tables THEN
        SET LOCAL lock_timeout = '1500ms';  -- long enough for autovacuum to give way
    END IF;
    -- New calls queue behind our locks, so we give way to them between attempts.
    FOR attempt IN 1 .. 100 LOOP
        BEGIN
            EXECUTE array_to_string(locks, '; ');
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.3);
        END;
    END LOOP;
    RAISE lock_not_available USING
        MESSAGE = 'a transaction that has taken a snowflake has stayed open for over a minute',
        HINT = 'End it, and try again.';
END
$$;
