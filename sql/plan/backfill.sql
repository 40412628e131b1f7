-- Builds the backfill, the step of an online plan that copies each existing row's values into its
-- shadow columns. Where it may, the backfill keeps the user's triggers and rules from firing.

-- Returns true if the caller may set session_replication_role, which suppresses triggers and rules.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_may_skip_triggers() RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Try the statement that the backfill uses. Supabase allows SET here, but not set_config().
    SET LOCAL session_replication_role = replica;
    RAISE SQLSTATE 'IDGEN';  -- rolls back, to undo the setting
EXCEPTION
    WHEN SQLSTATE 'IDGEN' THEN RETURN true;
    WHEN insufficient_privilege THEN RETURN false;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_may_skip_triggers() TO PUBLIC;

-- Returns the user's triggers and rules that an update of a shadow column can fire.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_update_hooks(tbl oid)
    RETURNS TABLE (hook text, fires "char")
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT 'trigger ' || quote_ident(tgname), tgenabled FROM pg_trigger
    WHERE tgrelid = tbl AND tgtype & 16 <> 0
      -- With a BEFORE trigger such as ours, PostgreSQL treats every generated column as updated.
      AND (cardinality(tgattr::int2[]) = 0 OR tgattr::int2[] && ARRAY(
          SELECT attnum FROM pg_attribute WHERE attrelid = tbl AND attgenerated <> ''))
      AND NOT (tgisinternal AND tgconstraint <> 0) AND NOT starts_with(tgname, '~idgen_copy_')
    UNION ALL
    SELECT 'rule ' || quote_ident(rulename), ev_enabled FROM pg_rewrite
    WHERE ev_class = tbl AND ev_type = '2';
END;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_update_hooks(oid) TO PUBLIC;

-- Returns true if a table's backfill will set session_replication_role to skip triggers and rules.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_skips_triggers(tbl oid) RETURNS boolean
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN EXISTS (SELECT FROM @helpers@._idgen_plan_update_hooks(tbl) WHERE fires = 'O')
       AND @helpers@._idgen_plan_may_skip_triggers();
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_skips_triggers(oid) TO PUBLIC;

-- Returns the tables that may still have rows whose shadow column is not filled.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_unfilled(columns pg_attribute[])
    RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT c.oid::regclass
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
         @helpers@._idgen_plan_shadow(col)
    WHERE relkind = 'r' AND NOT EXISTS (
        SELECT FROM pg_constraint
        WHERE conrelid = c.oid AND conname = equal_check::name AND convalidated)
    GROUP BY c.oid ORDER BY c.oid::regclass::text COLLATE "C";
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_unfilled(pg_attribute[]) TO PUBLIC;

-- Returns the DO statement that fills a table's shadow columns. It works through ranges of pages,
-- which needs no index, and gives even batches however the keys are distributed. The shadow's
-- trigger fills the rows that are written meanwhile, on whatever page.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_backfill(tbl regclass, columns pg_attribute[])
    RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    assignments text;
    differences text;
BEGIN
    SELECT string_agg(format('%I = t.%I', shadow, attname), ', ' ORDER BY attnum),
           string_agg(format('t.%I IS DISTINCT FROM t.%I', shadow, attname), ' OR ' ORDER BY attnum)
    INTO assignments, differences
    FROM unnest(columns) AS col, @helpers@._idgen_plan_shadow(col) WHERE attrelid = tbl;
    RETURN 'DO ' || @helpers@._idgen_plan_quote(format($t$
#variable_conflict use_variable
DECLARE
    pages constant bigint := pg_relation_size(%1$L) / current_setting('block_size')::int;
    batch constant int := 32;
    pause constant interval := %5$s._idgen_plan_duration('batch_pause'::text, '0'::interval);
    page bigint := 0;
    failures int := 0;
    reported_at timestamptz := clock_timestamp();
BEGIN
    WHILE page < pages LOOP
        BEGIN
            SET LOCAL lock_timeout = '100ms';
            SET LOCAL enable_seqscan = off;%4$s
            UPDATE ONLY %1$s AS t SET %2$s
            WHERE t.ctid >= format('(%%s,0)', page)::tid
              AND t.ctid < format('(%%s,0)', page + batch)::tid
              AND (%3$s);
            page := least(page + batch, pages);
            failures := 0;
        EXCEPTION WHEN lock_not_available OR deadlock_detected OR serialization_failure THEN
            failures := failures + 1;
            IF failures = 1000 THEN
                RAISE;
            END IF;
            PERFORM pg_sleep(0.2);
        END;
        COMMIT;
        PERFORM pg_sleep_for(pause);
        IF page = pages OR clock_timestamp() > reported_at + '5 s' THEN
            RAISE NOTICE '%%: %% of %% pages filled', %1$L, page, pages;
            reported_at := clock_timestamp();
        END IF;
    END LOOP;
END
$t$, tbl, assignments, differences,
        CASE WHEN @helpers@._idgen_plan_skips_triggers(tbl::oid)
             THEN E'\n            SET LOCAL session_replication_role = replica;' END,
        '@helpers@'));
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_backfill(regclass, pg_attribute[]) TO PUBLIC;
