-- The portable edition's idgen_check() and idgen_catch_up().

-- Always returns NULLs, since this edition has no named generators.
CREATE OR REPLACE FUNCTION @helpers@._idgen_registration(
    seq regclass, OUT layout text, OUT shard_id int)
    LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT NULL::text, NULL::int;
END;

CREATE OR REPLACE FUNCTION @helpers@._idgen_database_shard() RETURNS int
    LANGUAGE sql VOLATILE
RETURN @extschema@.current_shard_id();

-- Returns the text of the call that issues IDs in a layout. Reports name a generator by it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_layout_label(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text := coalesce((@helpers@._idgen_fields(layout)).preset,
                                   (@extschema@.snowflake_layout(layout)).spec);
BEGIN
    RETURN CASE name WHEN 'idgen' THEN 'snowflake_next()'
                     ELSE format('snowflake_next_as(%L)', name) END;
END
$$;

-- Returns true if it is safe to run a role's code with the current user's privileges, because the
-- role is a member of the current user, or owns idgen.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_trusted(role oid) RETURNS boolean
    LANGUAGE sql STABLE
RETURN pg_has_role(role, (SELECT oid FROM pg_roles WHERE rolname = current_user), 'MEMBER')
    OR pg_get_userbyid(role) = 'pg_database_owner' AND (
        SELECT datdba = nspowner OR pg_has_role(datdba, current_user, 'MEMBER')
        FROM pg_database, pg_namespace WHERE datname = current_database() AND nspname = '_idgen')
    OR role = (SELECT nspowner FROM pg_namespace WHERE nspname = '_idgen');

-- Returns a relation's name for a query, and locks the relation so that it keeps that name until
-- our caller rolls back. Otherwise a view could take the name, and run its owner's code as us.
CREATE OR REPLACE FUNCTION @helpers@._idgen_name_to_read(relation oid) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text := @helpers@._idgen_name_of(relation);
BEGIN
    -- PREPARE takes the lock, and plans and runs nothing. LOCK TABLE would reject a sequence.
    EXECUTE format('PREPARE %1$I AS TABLE %2$s; DEALLOCATE %1$I', gen_random_uuid(), name);
    IF to_regclass(name) IS DISTINCT FROM relation THEN
        RAISE undefined_table USING MESSAGE = 'a table was replaced while it was being read';
    END IF;
    RETURN name;
END
$$;

-- Runs a query that returns one value. Plain SQL cannot switch to the relation's owner, as the
-- native function does. So this runs as the current user, and fails if planning a query on the
-- table could run an untrusted role's code.
CREATE OR REPLACE FUNCTION @helpers@._idgen_read_as_owner(relation regclass, query text)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value bigint;
    -- A schema's owner can give the table's name to another relation at any instant.
    may_be_renamed constant boolean := (
        SELECT NOT @helpers@._idgen_is_trusted(nspowner)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation);
    view constant text := format('pg_temp.%I', gen_random_uuid());
BEGIN
    IF EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind <> 'S'
                                      AND NOT @helpers@._idgen_is_trusted(relowner)) THEN
        -- Block new indexes and statistics, but not writes, until our caller rolls back.
        EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', relation);
        IF may_be_renamed AND NOT EXISTS (
            SELECT FROM pg_locks l WHERE l.relation = _idgen_read_as_owner.relation
              AND pid = pg_backend_pid() AND mode = 'ShareUpdateExclusiveLock') THEN
            RAISE undefined_table USING MESSAGE = 'a table was replaced while it was being read';
        END IF;
    END IF;
    IF EXISTS (
        SELECT FROM (SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = relation
                     UNION ALL
                     SELECT tableoid, oid FROM pg_statistic_ext WHERE stxrelid = relation
                     UNION ALL
                     SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = relation AND adnum IN (
                         SELECT attnum FROM pg_attribute
                         WHERE attrelid = relation AND attgenerated = 'v')
                    ) AS parts (classid, objid)
        JOIN pg_depend USING (classid, objid)
        LEFT JOIN pg_operator o ON (o.tableoid, o.oid) = (refclassid, refobjid)
        JOIN pg_proc p
          ON p.oid = CASE refclassid WHEN 'pg_proc'::regclass THEN refobjid ELSE oprcode END
        WHERE NOT @helpers@._idgen_is_trusted(proowner)) THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'an index, statistics or a column of it calls a function of another role''s';
    END IF;
    -- Creating a view runs nothing, and binds the name to an OID, which we can then check. Our
    -- caller's rollback drops it.
    IF may_be_renamed THEN
        EXECUTE format('CREATE VIEW %s AS %s', view, query);
        IF NOT EXISTS (
            SELECT FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)
            WHERE ev_class = view::regclass
              AND (refclassid, refobjid) = ('pg_class'::regclass, relation)) THEN
            RAISE undefined_table USING MESSAGE = 'a table was replaced while it was being read';
        END IF;
        query := 'TABLE ' || view;
    END IF;
    EXECUTE query INTO value;
    RETURN value;
END
$$;

-- Reports each generator that is further ahead of the clock than a burst can put it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_clock_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT CASE WHEN ahead_ms > rule.lead_ms + wait_ms THEN 'error' ELSE 'warning' END,
           coalesce(@helpers@._idgen_layout_label(preset), 'layouts that are no preset'),
           format('the clock is %s s behind the last ID', round(ahead_ms / 1000.0, 1)),
           'If the clock is wrong, set it. Otherwise wait, or raise idgen.max_clock_lead. Only if '
           'the clock once leapt ahead, see snowflake_rewind().'
    FROM (SELECT CASE WHEN @helpers@._idgen_presets() -> name IS NOT NULL THEN name END,
                 max(@helpers@._idgen_last_tick_ms(g::int) - @helpers@._idgen_now_ms())
          FROM unnest(@helpers@._idgen_generator_names()) WITH ORDINALITY AS n (name, g)
          -- Advancing idgen advances routed too.
          WHERE name <> 'routed' OR pg_sequence_last_value('_idgen.counter_routed') IS NOT NULL
          GROUP BY 1) AS leads (preset, ahead_ms),
         @helpers@._idgen_clock_rule() AS rule
    WHERE ahead_ms > least(rule.lead_ms, 5000) + 1000;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_clock_findings() TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_findings(callers_path text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql VOLATILE SET jit = off SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_shard_hint constant text := CASE
        WHEN @extschema@.current_shard_id() IS NULL THEN @helpers@._idgen_no_shard_hint() END;
BEGIN
    RETURN QUERY
    SELECT * FROM @helpers@._idgen_schema_findings(no_shard_hint, NULL::jsonb, callers_path);
    RETURN QUERY SELECT * FROM @helpers@._idgen_clock_findings();
    RETURN QUERY
    SELECT 'error', 'extension citus',
           'the portable edition cannot issue snowflakes for a distributed table',
           'Install the native edition on every node, and run CREATE EXTENSION idgen.'
    FROM pg_extension WHERE extname = 'citus';
END
$$;

-- This function has no SET clause, so that it sees the caller's search_path.
CREATE OR REPLACE FUNCTION @extschema@.idgen_check()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT * FROM @helpers@._idgen_findings(current_setting('search_path'))
    ORDER BY severity COLLATE "C", object COLLATE "C", finding COLLATE "C";
END;

CREATE OR REPLACE FUNCTION @extschema@.idgen_catch_up(dry_run boolean DEFAULT false)
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER ROWS 5
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @helpers@._idgen_vet_caller('idgen_catch_up'::text);
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_catch_up() in a read-only transaction';
    ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'idgen_catch_up() would miss rows that are newer than this snapshot',
            HINT = 'Call it after BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
    RETURN QUERY SELECT * FROM @helpers@._idgen_caught_up(dry_run, (
        SELECT jsonb_agg(step) FROM @helpers@._idgen_catch_up_generators(dry_run) AS step));
END
$$;
