-- The steps of an online plan that come before and after the swap. Each is left out if the catalog
-- shows that it has been done, which is how a new plan goes on where an old one stopped.

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_online_blockers(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    offline constant text := 'Use the offline plan for this key';
BEGIN
    RETURN QUERY
    SELECT format(reason, attrelid::regclass || '.' || quote_ident(attname), shadow, copy_trigger)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
    @extschema@._idgen_plan_shadow(col), LATERAL (VALUES
        (@extschema@._idgen_plan_is_partition_key(col),
         '%s is in a partition key, which cannot be replaced online. ' || offline || '.'),
        (relkind = 'f', '%s is in a foreign table. ' || offline || ', or detach the table.'),
        (@extschema@._idgen_is_distributed(c.oid),
         '%s is in a table of Citus, whose rows the backfill cannot reach. ' || offline || '.'),
        (relkind = 'r' AND row_security_active(c.oid),
         '%s has rows that its policies would hide from the backfill. '
         'Make the plan as a role with BYPASSRLS, or use the offline plan.'),
        (CASE WHEN relkind = 'r' AND relreplident <> 'f' AND NOT EXISTS (
                  SELECT FROM pg_index WHERE indrelid = c.oid AND indimmediate
                    AND (indisreplident OR indisprimary AND relreplident = 'd'))
         THEN EXISTS (
             SELECT FROM pg_publication_tables JOIN pg_publication USING (pubname)
             JOIN pg_namespace n ON nspname = schemaname
             JOIN pg_class p ON (p.relnamespace, p.relname) = (n.oid, tablename)
             WHERE pubupdate AND (p.oid = c.oid OR p.oid IN (SELECT pg_partition_ancestors(c.oid))))
         END,
         '%s is in a table that is published and has no replica identity, so the backfill cannot '
         'update it. ' || offline || ', or set REPLICA IDENTITY FULL.'),
        (NOT has_schema_privilege(relnamespace, 'CREATE'),
         '%s needs a trigger function, which takes CREATE on its schema. Have that granted.'),
        (attidentity <> '' AND EXISTS (
            SELECT FROM pg_constraint
            WHERE conrelid = c.oid AND contype = 'f' AND attnum = ANY (conkey)),
         '%s is both an identity and a reference. ' || offline || '.'),
        (NOT is_added AND attinhcount = 0 AND EXISTS (
            SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attname = shadow::name),
         '%s needs a new column %I, and there is one already. Rename or drop that.'),
        (EXISTS (SELECT FROM pg_trigger
                 WHERE tgrelid = c.oid AND tgtype & 3 = 3 AND tgtype & 20 <> 0  -- before a write
                   AND tgname > copy_trigger::name AND NOT starts_with(tgname, '~idgen_copy_')),
         '%1$s has a trigger that would fire after %3$I, which must be the last. Rename it.')
    ) AS reasons (applies, reason)
    WHERE applies;
    IF FOUND THEN
        RETURN;
    END IF;

    RETURN QUERY
    SELECT format(reason, title)
    FROM @extschema@._idgen_plan_in_the_way(columns)
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
    LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object)
    LEFT JOIN pg_index ON indexrelid = conindid AND contype <> 'f', LATERAL (VALUES
        (place > 0, 'The %s is generated, and adding it back would rewrite its table. '
                    || offline || ', or have a trigger fill it after DROP EXPRESSION.'),
        (relkind = 'm' AND relispopulated,
         'The %s would have to be filled under the swap''s locks. ' || offline
         || ', or empty the view with REFRESH ... WITH NO DATA, and refresh it after the plan.'),
        (indisexclusion OR NOT indimmediate,
         'The %s is deferrable or an exclusion, so its index cannot be built beforehand. '
         || offline || ', or drop the constraint until after the plan.')
    ) AS reasons (applies, reason)
    WHERE applies;
END
$$;

-- Statements as lines of a PL/pgSQL block. Those that its parser might misread go through EXECUTE,
-- as does a materialised view, in whose query it would look for the block's variables.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_lines(statements text[]) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT string_agg(E'\n    ' || CASE WHEN statement ~* ';|into|^CREATE MATERIALIZED'
                   THEN 'EXECUTE ' || @extschema@._idgen_plan_quote(statement) ELSE statement END
               || ';', '' ORDER BY n)
        FROM unnest(statements) WITH ORDINALITY AS s (statement, n));

-- A statement that runs `work` under exclusive locks, all or nothing. It gives way to the
-- application well within deadlock_timeout, and tries again. `first` runs once, and `checks` at
-- each try, both before writes are blocked.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_briefly(
    tables oid[], views oid[], first text, checks text, work text)
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    table_names constant text[] := ARRAY(
        SELECT oid::regclass::text COLLATE "C" FROM pg_class
        WHERE oid IN (SELECT coalesce(pg_partition_root(t), t) FROM unnest(tables) AS t)
          AND relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE')
        ORDER BY 1);
    -- A query locks a view before its tables, and so must we. LOCK would take in all its tables.
    view_locks constant text[] := ARRAY(
        SELECT format('ALTER TABLE %s OWNER TO %s', oid::regclass, relowner::regrole)
        FROM unnest(views) WITH ORDINALITY AS v (oid, n) JOIN pg_class USING (oid) ORDER BY n);
BEGIN
    RETURN 'DO ' || @extschema@._idgen_plan_quote(format($t$
DECLARE
    tables constant text[] := %L;
    view_locks constant text[] := %L;
    take_lock text;
    deadline timestamptz;
BEGIN%s
FOR attempt IN 1 .. 100 LOOP BEGIN
    -- This lock blocks no read or write. Waiting for it makes autovacuum give way.
    SET LOCAL lock_timeout = '3s';
    LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE;%s
    deadline := clock_timestamp() + '200 ms';
    FOREACH take_lock IN ARRAY view_locks || ARRAY(
        SELECT 'LOCK TABLE ' || t FROM unnest(tables) AS t ORDER BY random())
    LOOP
        PERFORM set_config('lock_timeout', greatest(
            1, 1000 * extract(epoch FROM deadline - clock_timestamp()))::int::text, true);
        EXECUTE take_lock;
    END LOOP;
    SET LOCAL lock_timeout = '50ms';%s
    RETURN;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    IF attempt = 100 THEN
        RAISE;
    END IF;
    RAISE NOTICE 'the tables are in use; trying again';
    PERFORM pg_sleep(0.2 + random() / 2);
END; END LOOP;
END
$t$, table_names, view_locks, first, array_to_string(table_names, ', '), checks, work));
END
$$;

-- PL/pgSQL that refuses to go on unless a condition holds. psql goes on after an error unless it
-- is told not to, so no step takes those before it for granted.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_require(condition text, complaint text)
    RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp
RETURN format($t$
    IF (%s) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = %L,
            HINT = 'Make a new plan, which goes on from here.';
    END IF;$t$, condition, complaint);

-- The checks that prove a shadow column complete, and let NOT NULL be set without a scan.
-- Partitions inherit theirs, as they do the trigger. Other children inherit neither.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_proofs(columns pg_attribute[])
    RETURNS TABLE (tbl regclass, proof text, definition text, is_valid boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT attrelid::regclass, name,
           format('CHECK (%s)%s', condition,
                  CASE WHEN relkind = 'r' AND NOT relispartition THEN ' NO INHERIT' END),
           (SELECT convalidated FROM pg_constraint WHERE conrelid = c.oid AND conname = name::name)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
    @extschema@._idgen_plan_shadow(col), LATERAL (VALUES
        (NOT relispartition, equal_check, format('%I IS NOT DISTINCT FROM %I', shadow, attname)),
        (attnotnull AND NOT (relispartition AND EXISTS (
             SELECT FROM pg_inherits JOIN pg_attribute p ON p.attrelid = inhparent
             WHERE inhrelid = c.oid AND p.attname = col.attname AND p.attnotnull)),
         filled_check, format('%I IS NOT NULL', shadow))
    ) AS checks (applies, name, condition)
    WHERE applies ORDER BY attrelid::regclass::text COLLATE "C", name COLLATE "C";
END
$$;

-- Adds the shadows of the columns of one table and of those under it, as far as they are missing.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_add_shadows(columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT unnest(ARRAY[
            CASE attinhcount WHEN 0 THEN format('ALTER TABLE %s ADD COLUMN %I %s',
                c.oid::regclass, shadow, @extschema@._idgen_plan_wide_type(col)) END,
            format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L', copy_function,
                   format('BEGIN NEW.%I := NEW.%I; RETURN NEW; END', shadow, attname)),
            format('ALTER FUNCTION %s OWNER TO %s', copy_function, relowner::regrole),
            format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW '
                   'EXECUTE FUNCTION %s', copy_trigger, c.oid::regclass, copy_function),
            -- Also for what logical replication writes.
            format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', c.oid::regclass, copy_trigger)])
        FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
             @extschema@._idgen_plan_shadow(col)
        WHERE NOT is_added AND NOT relispartition
        ORDER BY @extschema@._idgen_plan_level(c.oid), c.oid::regclass::text COLLATE "C", attnum)
    || ARRAY(SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', tbl, proof, definition)
             FROM @extschema@._idgen_plan_proofs(columns) WHERE is_valid IS NULL);
END
$$;

-- Whether the caller may keep triggers and rules from firing.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_may_skip_triggers() RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('session_replication_role', 'replica', true);
    RAISE SQLSTATE 'IDGEN';  -- to take the setting back
EXCEPTION
    WHEN SQLSTATE 'IDGEN' THEN RETURN true;
    WHEN insufficient_privilege THEN RETURN false;
END
$$;

-- The user's triggers and rules that an update of a shadow column can fire.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_update_hooks(tbl oid)
    RETURNS TABLE (hook text, fires "char")
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT 'trigger ' || quote_ident(tgname), tgenabled FROM pg_trigger
    WHERE tgrelid = tbl AND tgtype & 16 <> 0
      -- Under a BEFORE trigger, such as ours, every generated column counts as updated.
      AND (cardinality(tgattr::int2[]) = 0 OR tgattr::int2[] && ARRAY(
          SELECT attnum FROM pg_attribute WHERE attrelid = tbl AND attgenerated <> ''))
      AND NOT (tgisinternal AND tgconstraint <> 0) AND NOT starts_with(tgname, '~idgen_copy_')
    UNION ALL
    SELECT 'rule ' || quote_ident(rulename), ev_enabled FROM pg_rewrite
    WHERE ev_class = tbl AND ev_type = '2';
END;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_skips_triggers(tbl oid) RETURNS boolean
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN EXISTS (SELECT FROM @extschema@._idgen_plan_update_hooks(tbl) WHERE fires = 'O')
       AND @extschema@._idgen_plan_may_skip_triggers();

-- The tables that may still have rows with an empty shadow.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_unfilled(columns pg_attribute[])
    RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT c.oid::regclass
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
         @extschema@._idgen_plan_shadow(col)
    WHERE relkind = 'r' AND NOT EXISTS (
        SELECT FROM pg_constraint
        WHERE conrelid = c.oid AND conname = equal_check::name AND convalidated)
    GROUP BY c.oid ORDER BY c.oid::regclass::text COLLATE "C";
END
$$;

-- It goes by pages, which needs no index and is even however the keys are spread. Rows that are
-- written meanwhile, wherever they land, are filled by the trigger.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_backfill(tbl regclass, columns pg_attribute[])
    RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    assignments text;
    differences text;
BEGIN
    SELECT string_agg(format('%I = t.%I', shadow, attname), ', ' ORDER BY attnum),
           string_agg(format('t.%I IS DISTINCT FROM t.%I', shadow, attname), ' OR ' ORDER BY attnum)
    INTO assignments, differences
    FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col) WHERE attrelid = tbl;
    RETURN 'DO ' || @extschema@._idgen_plan_quote(format($t$
#variable_conflict use_variable
DECLARE
    pages constant bigint := pg_relation_size(%1$L) / current_setting('block_size')::int;
    batch constant int := 32;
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
        IF page = pages OR clock_timestamp() > reported_at + '5 s' THEN
            RAISE NOTICE '%%: %% of %% pages filled', %1$L, page, pages;
            reported_at := clock_timestamp();
        END IF;
    END LOOP;
END
$t$, tbl, assignments, differences,
        CASE WHEN @extschema@._idgen_plan_skips_triggers(tbl::oid)
             THEN E'\n            SET LOCAL session_replication_role = replica;' END));
END
$$;

-- An index's twin on the shadow columns. Its name depends on its definition, so that a later plan
-- never takes an index for its own that was built for other columns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_new_index(
    index oid, columns pg_attribute[], OUT name text, OUT statement text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A string, a quoted name, a word, or any other character.
    token_pattern constant text := $p$(?:'[^']*')+|(?:"[^"]*")+|[a-zA-Z0-9_]+|::|.$p$;
    class constant pg_class := (SELECT c FROM pg_class c WHERE oid = index);
    i constant pg_index := (SELECT x FROM pg_index x WHERE indexrelid = index);
    shadows constant jsonb := (
        SELECT jsonb_object_agg(quote_ident(attname), quote_ident(shadow))
        FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col)
        WHERE attrelid = i.indrelid);
    tokens constant text[] := ARRAY(SELECT (regexp_matches(
        @extschema@._idgen_plan_index_body(index) COLLATE "C", token_pattern, 'g'))[1]);
    body text := '';
    short_name text;
BEGIN
    -- A column's name may also be that of a type, a function, an option or the like.
    FOR n IN 1 .. cardinality(tokens) LOOP
        IF shadows ? tokens[n] AND body !~ '(::|[.]|COLLATE |USING |TABLESPACE |EXTRACT[(])$'
           AND body !~ '::(character|bit|time(stamp)?([(][0-9][)])? with(out)? time) $'
           AND array_to_string(tokens[n + 1 : n + 3], '') !~ '^([(.=]| =>)' THEN
            body := body || (shadows ->> tokens[n]);
        ELSE
            body := body || tokens[n];
        END IF;
    END LOOP;
    short_name := @extschema@._idgen_plan_name('idgen_new_'::text, class.relname || '_'
        || left(encode(sha256(convert_to(i.indisunique || body, 'UTF8')), 'hex'), 6));
    name := format('%s.%I', class.relnamespace::regnamespace, short_name);
    statement := format('CREATE %sINDEX CONCURRENTLY %I ON %s %s',
        CASE WHEN i.indisunique THEN 'UNIQUE ' END, short_name, i.indrelid::regclass, body);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_new_indexes(columns pg_attribute[])
    RETURNS TABLE (name text, statement text, tbl regclass, is_built boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH old AS MATERIALIZED (
        SELECT indexrelid, indrelid FROM @extschema@._idgen_plan_in_the_way(columns)
        LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object)
        JOIN pg_index ON indexrelid = CASE WHEN contype IN ('p', 'u') THEN conindid
                                           WHEN catalog = 'pg_class'::regclass THEN object END
        JOIN pg_class c ON c.oid = indrelid
        WHERE relkind = 'r' AND indisvalid)
    SELECT twin.name, twin.statement, indrelid::regclass,
           EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass(twin.name) AND indisvalid)
    FROM old, @extschema@._idgen_plan_new_index(indexrelid, columns) AS twin
    ORDER BY twin.name COLLATE "C";
END
$$;

-- The swap adds checks and foreign keys as NOT VALID. To tell them from those that the user keeps
-- so, it leaves a mark in their comments, which holds what they are to get back. NULL for a
-- constraint that gets none. Before PostgreSQL 18 a partitioned table can have no such foreign
-- key, so its partitions get one each, and their marks name it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_mark_for(con pg_constraint) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mark constant jsonb := jsonb_build_object('comment', obj_description(con.oid, 'pg_constraint'));
    top pg_constraint := con;
BEGIN
    IF NOT con.convalidated OR con.contype NOT IN ('c', 'f')
       OR con.contype = 'c' AND NOT con.conislocal
       OR con.contype = 'f'
          AND EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = con.conrelid)
    THEN
        RETURN NULL;
    ELSIF con.conparentid = 0 THEN
        RETURN mark;
    END IF;
    WHILE top.conparentid <> 0 LOOP
        top := (SELECT c FROM pg_constraint c WHERE oid = top.conparentid);
    END LOOP;
    RETURN mark || jsonb_build_object(
        'parent', top.conrelid::regclass::text, 'name', top.conname,
        'parent_comment', obj_description(top.oid, 'pg_constraint'));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_mark_on(con oid) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN substring(obj_description(con, 'pg_constraint') FROM '^idgen: to validate ({.*)')::jsonb;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

-- Validates constraints that have, or will have, the marks at the same places in `marks`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_validate(constraints oid[], marks jsonb[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    scan constant text := 'Reads the table under SHARE UPDATE EXCLUSIVE, which blocks no write.';
    g record;
BEGIN
    FOR g IN
        SELECT parent, coalesce(mark ->> 'name', conname::text COLLATE "default") AS name,
               min(mark ->> 'parent_comment') AS comment,
               min(regexp_replace(pg_get_constraintdef(c.oid), ' NOT VALID$', '')) AS definition,
               array_agg(conrelid) || array_agg(confrelid) AS tables,
               array_agg(format('ALTER TABLE %s VALIDATE CONSTRAINT %I', tbl, conname)
                         ORDER BY tbl) AS validations,
               array_agg(format('COMMENT ON CONSTRAINT %I ON %s IS %L',
                                conname, tbl, mark ->> 'comment') ORDER BY tbl) AS comments
        FROM unnest(constraints, marks) AS m (oid, mark) JOIN pg_constraint c USING (oid),
             format('%s', conrelid::regclass) AS tbl
        LEFT JOIN LATERAL (SELECT relid FROM pg_partition_ancestors(conrelid)
                           WHERE relid::text = mark ->> 'parent') AS p (parent) ON true
        WHERE mark IS NOT NULL
        GROUP BY 1, 2, coalesce(parent::text, tbl) ORDER BY coalesce(parent::text, tbl), 2
    LOOP
        IF g.parent IS NULL THEN
            RETURN QUERY SELECT 'DO ' || @extschema@._idgen_plan_quote(format(
                E'\nBEGIN%s\nEND\n', @extschema@._idgen_plan_lines(g.validations || g.comments))),
                'Validates a constraint. ' || scan;
            CONTINUE;
        END IF;
        RETURN QUERY SELECT unnest(g.validations), 'Validates a foreign key. ' || scan;
        -- Validating again costs nothing, and keeps a scan from running under the exclusive lock.
        RETURN QUERY SELECT @extschema@._idgen_plan_briefly(
            g.tables, '{}'::oid[], @extschema@._idgen_plan_lines(g.validations), NULL::text,
            @extschema@._idgen_plan_lines(g.comments || ARRAY[
                format('ALTER TABLE %s ADD CONSTRAINT %I %s', g.parent, g.name, g.definition),
                format('COMMENT ON CONSTRAINT %I ON %s IS %L', g.name, g.parent, g.comment)])),
            format('Joins the foreign keys of the partitions of %s. Takes ACCESS EXCLUSIVE for a '
                   'moment, under lock_timeout. Reads no table.', g.parent);
    END LOOP;
END
$$;
