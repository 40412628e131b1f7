-- The findings of idgen_check() that point at the plans.

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_findings()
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
    FROM (SELECT attrelid FROM @extschema@._idgen_plan_shadowed()
          UNION
          SELECT conrelid FROM pg_constraint
          WHERE NOT convalidated AND @extschema@._idgen_plan_mark_on(oid) IS NOT NULL) AS tables,
         @extschema@._idgen_name_of(attrelid) AS name
    WHERE name IS NOT NULL;

    FOR key IN
        SELECT DISTINCT format('%I.%I.%I', nspname, relname, attname) AS name, seqrelid,
               atttypid, atttypmod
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
        -- The block always rolls back, so that we do not hold locks on thousands of sequences.
        used := NULL;
        BEGIN
            used := @extschema@._idgen_read_as_owner(key.seqrelid::regclass,
                'SELECT abs(last_value) AS value FROM '
                || @extschema@._idgen_name_to_read(key.seqrelid));
            RAISE SQLSTATE 'IDGEN';
        EXCEPTION WHEN OTHERS THEN
            NULL;
        END;
        IF used >= 0.75 * @extschema@._idgen_type_limit(key.atttypid, key.atttypmod) THEN
            RETURN QUERY SELECT 'warning', key.name,
                format('it is at %s, which is three quarters of type %s or more',
                       used, key.atttypid::regtype),
                'Widen it, with idgen_widening_plan() or idgen_migration_plan().';
        END IF;
    END LOOP;
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_plan_findings() TO PUBLIC;  -- portable only
