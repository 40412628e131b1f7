-- The findings of idgen_check() about keys that are too narrow, or whose migration is half done.

-- Reports unfinished online plans, and serial or identity keys that have used 75% of their type.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
    SET lock_timeout = '100ms' AS $$
DECLARE
    key record;
    used bigint;
BEGIN
    RETURN QUERY
    SELECT 'warning', name, 'an online plan for it is half done',
           'Make the plan again, which goes on from there, or run that of idgen_abort_plan().'
    FROM (SELECT attrelid FROM @helpers@._idgen_plan_shadowed()
          UNION
          SELECT conrelid FROM pg_constraint
          WHERE NOT convalidated AND @helpers@._idgen_plan_mark_on(oid) IS NOT NULL) AS tables,
         @helpers@._idgen_name_of(attrelid) AS name
    WHERE name IS NOT NULL;

    FOR key IN
        SELECT DISTINCT format('%I.%I.%I', nspname, relname, attname) AS name, seqrelid,
               attrelid, atttypid, atttypmod
        FROM pg_sequence, LATERAL (
            SELECT refobjid, refobjsubid FROM pg_depend
            WHERE (classid, objid, deptype) = ('pg_class'::regclass, seqrelid, 'i')
            UNION ALL
            SELECT adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
            WHERE (refclassid, refobjid, classid) = ('pg_class'::regclass, seqrelid, d.tableoid)
            OFFSET 0) AS users
        JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
        WHERE attinhcount = 0 AND relpersistence <> 't' AND NOT seqcycle
          AND atttypid IN ('int2'::regtype, 'int4'::regtype)
    LOOP
        -- Citus sets a worker's copy of a narrow sequence to its end, so that nobody uses it.
        IF @helpers@._idgen_is_distributed(key.attrelid) THEN
            CONTINUE WHEN (SELECT groupid <> 0 FROM pg_dist_local_group);
        END IF;
        -- The block always rolls back, so that we do not hold locks on thousands of sequences.
        used := NULL;
        BEGIN
            used := @helpers@._idgen_read_as_owner(key.seqrelid::regclass,
                'SELECT abs(last_value) AS value FROM '
                || @helpers@._idgen_name_to_read(key.seqrelid));
            RAISE SQLSTATE 'IDGEN';
        EXCEPTION WHEN OTHERS THEN
            NULL;
        END;
        IF used >= 0.75 * @helpers@._idgen_type_limit(key.atttypid, key.atttypmod) THEN
            RETURN QUERY SELECT 'warning', key.name,
                format('it is at %s, which is three quarters of type %s or more',
                       used, key.atttypid::regtype),
                'Widen it, with idgen_widening_plan() or idgen_migration_plan().';
        END IF;
    END LOOP;
END
$$;

-- Returns every column that could have an obstacle (see catalog/obstacles.sql) or a narrow column
-- among those that hold its values, and some false positives. This takes one query in all, whereas
-- _idgen_obstacles() takes several for each key.
CREATE OR REPLACE FUNCTION @helpers@._idgen_keys_to_examine()
    RETURNS TABLE (relation oid, place smallint)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE links AS MATERIALIZED (
        SELECT conrelid, unnest(conkey) AS referring, confrelid, unnest(confkey) AS referred
        FROM pg_constraint WHERE contype = 'f'
    ), unusual (table_oid, column_number) AS (
        SELECT attrelid, attnum FROM pg_attribute
        WHERE attnum > 0 AND (
            atttypid <> 'int8'::regtype OR attinhcount > 0
            OR attrelid IN (SELECT indrelid FROM pg_index WHERE indexprs IS NOT NULL)
            OR attrelid IN (SELECT inhparent FROM pg_inherits)
            OR attrelid IN (SELECT g.attrelid FROM pg_attribute g WHERE g.attgenerated <> ''))
        UNION
        SELECT conrelid, unnest(conkey) FROM pg_constraint WHERE contype = 'c'
        UNION
        SELECT confrelid, referred
        FROM unusual JOIN links ON (conrelid, referring) = (table_oid, column_number))
    SELECT * FROM unusual;
END
$$;

-- Reports the narrow columns and the obstacles that snowflake_adopt() would reject, for a key whose
-- whole default issues snowflakes in `layout`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_key_findings(column_default record, layout text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
    SET client_min_messages = error AS $$
DECLARE
    key_columns pg_attribute[];
    next_id numeric;
BEGIN
    key_columns := ARRAY(SELECT h FROM @helpers@._idgen_key_columns(
        column_default.relation, column_default.attnum) h);
    next_id := @extschema@.snowflake_min(clock_timestamp(), layout);

    -- Skip the key itself: _idgen_call_findings() reports it if it is too narrow.
    RETURN QUERY
    SELECT 'error', column_default.object,
           format('its snowflakes do not fit %s.%I (%s)', table_name, attname,
                  format_type(base.type, base.modifier)),
           format('See SELECT * FROM idgen_migration_plan(ARRAY[%L]::regclass[]).',
                  @helpers@._idgen_name_of(column_default.relation))
    FROM @helpers@._idgen_topmost(key_columns),
         @helpers@._idgen_name_of(attrelid) AS table_name,
         @helpers@._idgen_base_type(atttypid, atttypmod) AS base
    WHERE (attrelid, attnum) <> (column_default.relation, column_default.attnum)
      AND table_name IS NOT NULL AND @helpers@._idgen_type_limit(atttypid, atttypmod) < next_id;

    RETURN QUERY
    SELECT 'error', column_default.object,
           format('its next snowflake does not fit %s', obstacle), cure
    FROM @helpers@._idgen_obstacles(key_columns, next_id);
END
$$;
