-- Builds the backfill, the step of an online plan that copies each existing row's values into its
-- shadow columns. The backfill keeps the user's triggers and rules from firing.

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

-- Returns the user's triggers and rules that an update of a shadow column can fire.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_update_hooks(tbl oid)
    RETURNS TABLE (hook text, fires "char", is_internal boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT 'trigger ' || quote_ident(tgname) COLLATE "default", tgenabled, tgisinternal
    FROM pg_trigger
    WHERE tgrelid = tbl AND tgtype & 16 <> 0
      -- With a BEFORE trigger such as ours, PostgreSQL treats every generated column as updated.
      AND (cardinality(tgattr::int2[]) = 0 OR tgattr::int2[] && ARRAY(
          SELECT attnum FROM pg_attribute WHERE attrelid = tbl AND attgenerated <> ''))
      AND NOT (tgisinternal AND tgconstraint <> 0) AND NOT starts_with(tgname, '~idgen_copy_')
    UNION ALL
    SELECT 'rule ' || quote_ident(rulename), ev_enabled, false FROM pg_rewrite
    WHERE ev_class = tbl AND ev_type = '2';
END
$$;

-- Returns true if a table's backfill will set session_replication_role to skip triggers and rules.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_skips_triggers(tbl oid) RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM @helpers@._idgen_plan_update_hooks(tbl) WHERE fires = 'O')
           AND @helpers@._idgen_plan_may_skip_triggers();
END
$$;

-- Returns the triggers and rules that session_replication_role will not keep from firing in a
-- table's backfill, each with the clause of ALTER TABLE that enables it as it is now.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_firing_hooks(tbl oid)
    RETURNS TABLE (hook text, enable text, is_internal boolean)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT h.hook,
           concat('ENABLE ', CASE fires WHEN 'A' THEN 'ALWAYS ' WHEN 'R' THEN 'REPLICA ' END,
                  h.hook), h.is_internal
    FROM @helpers@._idgen_plan_update_hooks(tbl) AS h
    WHERE fires IN ('A', CASE WHEN current_setting('session_replication_role') = 'replica'
                                   OR @helpers@._idgen_plan_skips_triggers(tbl)
                              THEN 'R'::"char" ELSE 'O' END)
    ORDER BY 1;
END
$$;

-- Keeps a table's triggers and rules from firing in this transaction. Each batch of a backfill
-- calls this, and so also covers a trigger that is newer than the plan. If it has to disable any,
-- it returns the statement that enables them. The batch runs that before it commits, so no other
-- session ever sees them disabled, even after a crash.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_mute(tbl regclass) RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' AS $$
DECLARE
    disable text;
    restore text;
BEGIN
    -- This is the lock of an UPDATE. It keeps the triggers as they are.
    EXECUTE format('LOCK TABLE ONLY %s IN ROW EXCLUSIVE MODE', tbl);
    IF @helpers@._idgen_plan_skips_triggers(tbl::oid) THEN
        SET LOCAL session_replication_role = replica;
    END IF;
    SELECT string_agg('DISABLE ' || hook, ', '), string_agg(enable, ', ') INTO disable, restore
    FROM @helpers@._idgen_plan_firing_hooks(tbl::oid);
    IF disable IS NULL THEN
        RETURN NULL;
    END IF;
    -- This lock blocks no read or write. Waiting for it makes autovacuum give way.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
    PERFORM set_config('lock_timeout', greatest(1, 1000 * extract(epoch FROM
        @helpers@._idgen_plan_duration('lock_wait'::text, '200 ms'::interval)))::int::text, true);
    EXECUTE format('ALTER TABLE ONLY %s %s', tbl, disable);
    -- ALTER TABLE refuses a table that has deferred checks pending.
    SET CONSTRAINTS ALL IMMEDIATE;
    RETURN format('ALTER TABLE ONLY %s %s', tbl, restore);
END
$$;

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

-- Returns the DO statement that fills the shadows of `columns` in `tbl`. It works through ranges of
-- pages, which needs no index, and gives even batches however the keys are distributed. The
-- shadow's trigger fills the rows that are written meanwhile, on whatever page.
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
    FROM unnest(columns) AS col, @helpers@._idgen_plan_shadow(col);
    RETURN 'DO ' || @helpers@._idgen_plan_quote(format($t$
#variable_conflict use_variable
DECLARE
    file oid := pg_relation_filenode(%1$L);
    pages bigint := pg_relation_size(%1$L) / current_setting('block_size')::int;
    batch constant int := 32;
    pause constant interval := %4$s._idgen_plan_duration('batch_pause'::text, '0'::interval);
    page bigint := 0;
    failures int := 0;
    unmute text;
    began_at timestamptz;
    reported_at timestamptz := clock_timestamp();
BEGIN
    WHILE page < pages LOOP
        began_at := clock_timestamp();
        BEGIN
            unmute := %4$s._idgen_plan_mute(%1$L::regclass);
            SET LOCAL lock_timeout = '100ms';
            SET LOCAL enable_seqscan = off;
            -- VACUUM FULL and pg_repack move rows to other pages, so start again after them.
            IF file <> pg_relation_filenode(%1$L) THEN
                file := pg_relation_filenode(%1$L);
                pages := pg_relation_size(%1$L) / current_setting('block_size')::int;
                page := 0;
            END IF;
            UPDATE ONLY %1$s AS t SET %2$s
            WHERE t.ctid >= format('(%%s,0)', page)::tid
              AND t.ctid < format('(%%s,0)', page + batch)::tid
              AND (%3$s);
            IF unmute IS NOT NULL THEN
                EXECUTE unmute;
            END IF;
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
        -- If the batch has blocked writes, leave them at least as much time.
        PERFORM pg_sleep_for(greatest(
            pause, CASE WHEN unmute IS NOT NULL THEN clock_timestamp() - began_at END));
        IF page = pages OR clock_timestamp() > reported_at + '5 s' THEN
            RAISE NOTICE '%%: %% of %% pages filled', %1$L, page, pages;
            reported_at := clock_timestamp();
        END IF;
    END LOOP;
END
$t$, tbl, assignments, differences, '@helpers@'));
END
$$;
