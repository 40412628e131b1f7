-- Builds the swaps of an online plan, which replace the narrow columns with their shadow columns.

-- Returns the statements that replace the columns with their shadows. `moved` are the foreign keys
-- that will already reference those shadows, and need not be recreated. `later` are the columns
-- that will have shadows by then, and swap afterwards.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_exchange(
    columns pg_attribute[], moved oid[], later pg_attribute[]) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    targets constant pg_attribute[] := @helpers@._idgen_plan_targets(columns, later);
    con pg_constraint;
    narrow record;
    drops text[];
    makes text[];
    copies text[] := '{}';
    sequences text[] := '{}';
    old_columns text[] := '{}';
    renames text[] := '{}';
BEGIN
    SELECT array_agg(drop_it ORDER BY turn DESC, n) FILTER (WHERE coalesce(n, 1) = 1),
           array_agg(made ORDER BY turn, n)
    INTO drops, makes
    FROM @helpers@._idgen_plan_remakes(columns, true)
    LEFT JOIN unnest(make_it) WITH ORDINALITY AS m (made, n) ON true
    WHERE title NOT IN (SELECT type || ' ' || identity FROM unnest(moved) AS id,
                        pg_identify_object('pg_constraint'::regclass, id, 0));
    FOR con IN
        SELECT * FROM pg_constraint c
        WHERE conrelid = ANY (ARRAY(SELECT attrelid FROM unnest(columns)))
          AND array_position(ARRAY(SELECT attrelid FROM unnest(targets)), confrelid) > 0
    LOOP
        makes := ARRAY(SELECT @helpers@._idgen_plan_redirected(made, con, targets)
                       FROM unnest(makes) AS made);
    END LOOP;

    FOR narrow IN
        SELECT col, attrelid::regclass AS tbl, attname, attislocal, attinhcount, relispartition, s.*
        FROM unnest(columns) AS col JOIN pg_class ON oid = attrelid,
             @helpers@._idgen_plan_shadow(col) AS s
        ORDER BY @helpers@._idgen_plan_level(oid), oid::regclass::text COLLATE "C", attname
    LOOP
        sequences := sequences || ARRAY(
            SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, narrow.tbl, narrow.shadow)
            FROM @helpers@._idgen_plan_owned(narrow.col::pg_attribute) AS sequence);
        CONTINUE WHEN narrow.relispartition;
        copies := copies || format('DROP TRIGGER %I ON %s', narrow.copy_trigger, narrow.tbl)
                         || format('DROP FUNCTION %s', narrow.copy_function);
        IF narrow.attislocal THEN
            old_columns := old_columns
                || format('ALTER TABLE %s DROP COLUMN %I', narrow.tbl, narrow.attname);
        END IF;
        IF narrow.attinhcount = 0 THEN
            renames := renames
                || format('ALTER TABLE %s RENAME COLUMN %I TO %I',
                          narrow.tbl, narrow.shadow, narrow.attname);
        END IF;
    END LOOP;

    RETURN array_remove(
        drops || copies || sequences || old_columns || renames
        || @helpers@._idgen_plan_restore_columns(columns)
        -- Drop the IS NOT NULL checks. The equality checks were dropped with the old column.
        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', tbl, proof)
                 FROM @helpers@._idgen_plan_proofs(columns)
                 WHERE starts_with(proof, 'idgen_new_filled_'))
        || makes, NULL);
END
$$;

-- Returns the statements to run before and after a swap so that a column keeps its identity.
-- Dropping the narrow column drops the identity, so `before` saves the sequence's position, and
-- `after` adds the identity again and restores the position.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_keep_identity(
    col pg_attribute, OUT before text[], OUT after text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence constant regclass := pg_get_serial_sequence(col.attrelid::regclass::text, col.attname);
    class constant pg_class := (SELECT c FROM pg_class c WHERE oid = sequence);
    settings constant pg_sequence := (SELECT q FROM pg_sequence q WHERE seqrelid = sequence);
    highest constant numeric := @helpers@._idgen_type_limit(settings.seqtypid, -1);
    kept constant text := 'idgen_plan.identity_' || md5(sequence::text);
BEGIN
    before := ARRAY[
        -- ALTER SEQUENCE also blocks nextval() until the commit, so the saved position stays true.
        format('ALTER SEQUENCE %s AS bigint', sequence),
        format('PERFORM set_config(%L, concat(last_value, '' '', is_called), true) FROM %s',
               kept, sequence)];
    -- Omit a MINVALUE or MAXVALUE that is the narrow type's limit, so that bigint's limit applies.
    after := ARRAY[concat(
            format('ALTER TABLE %s ALTER COLUMN %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s '
                   'START %s INCREMENT %s CACHE %s', col.attrelid::regclass, col.attname,
                   CASE col.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
                   sequence, settings.seqstart, settings.seqincrement, settings.seqcache),
            ' MINVALUE ' || nullif(settings.seqmin, -highest - 1),
            ' MAXVALUE ' || nullif(settings.seqmax, highest),
            CASE WHEN settings.seqcycle THEN ' CYCLE' END, ')'),
        format('PERFORM setval(%L, split_part(current_setting(%2$L), '' '', 1)::bigint, '
               'split_part(current_setting(%2$L), '' '', 2)::boolean)', sequence, kept),
        @helpers@._idgen_plan_comment('SEQUENCE ' || sequence, 'pg_class'::regclass, class.oid, 0)
        ] || @helpers@._idgen_plan_grants('SEQUENCE ' || sequence, class.relacl, NULL::name);
END
$$;

-- Returns the step that swaps one group of tables, and the steps that follow it. `adopted` are the
-- group's keys that will get snowflakes, and `compiled` is from _idgen_plan_compiled().
-- _idgen_plan_exchange() explains `moved` and `later`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_swap(adopted pg_attribute[],
    columns pg_attribute[], layout text, moved oid[], later pg_attribute[], compiled jsonb)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    exchange constant text[] := @helpers@._idgen_plan_exchange(columns, moved, later);
    work text[] := exchange || @helpers@._idgen_plan_widen_sequences(columns, adopted)
                   || @helpers@._idgen_plan_recompile(compiled, columns);
    topmost constant pg_attribute[] := ARRAY(SELECT t FROM @helpers@._idgen_topmost(columns) AS t);
    targets constant pg_attribute[] := @helpers@._idgen_plan_targets(columns, later);
    key pg_attribute;
    first text;
    checks text;
    waits text;
    tables oid[];
    constraints oid[];
    marks jsonb[];
    analyzed regclass[];
BEGIN
    -- A snapshot from before the backfill sees NULL in the shadows, and after the swap would read
    -- that as the key. The latest transaction that validated an equality check began after it.
    SELECT @helpers@._idgen_plan_await_snapshots(format($t$(
        SELECT xmin FROM pg_constraint WHERE conrelid = ANY (%L::regclass[]) AND convalidated
          AND starts_with(conname, 'idgen_new_equal_') ORDER BY age(xmin) LIMIT 1)$t$,
               array_agg(DISTINCT attrelid::regclass))) || ';',
           @helpers@._idgen_plan_require(
               format('%s._idgen_plan_digest(%L::regclass[], %L::name[]) = %L', '@helpers@',
                      array_agg(attrelid::regclass), array_agg(attname),
                      @helpers@._idgen_plan_hash(columns, exchange)),
               'the schema has changed since this plan was made'::text)
    INTO first, checks FROM unnest(topmost) HAVING count(*) > 0;
    -- The foreign keys need the referenced tables' new indexes. Such an index is on the shadows of
    -- all its narrow columns, so also check those tables' other columns that swap later.
    checks := concat(@helpers@._idgen_plan_swap_checks(columns || ARRAY(
        SELECT DISTINCT ON (attrelid, attnum) col FROM unnest(targets || later) AS col
        WHERE attrelid IN (SELECT attrelid FROM unnest(targets)))), checks);

    FOR key IN SELECT * FROM unnest(topmost) WHERE attidentity <> ''
                 AND (attrelid, attnum) NOT IN (SELECT attrelid, attnum FROM unnest(adopted)) LOOP
        SELECT array_remove(before || work || after, NULL) INTO work
        FROM @helpers@._idgen_plan_keep_identity(key);
    END LOOP;
    FOREACH key IN ARRAY adopted LOOP
        first := concat(first, @helpers@._idgen_plan_check_above(key, layout, NULL::numeric), ';');
        IF (@helpers@._idgen_plan_source(key)).source = 'other' THEN
            waits := concat(waits, @helpers@._idgen_plan_check_above(key, layout, 0::numeric), ';');
        END IF;
        -- An earlier swap may have failed, and left a narrow column that refers to the key.
        checks := concat(checks, @helpers@._idgen_plan_require(format(
            '%s._idgen_plan_widens_all(%L::regclass, %L::name, %L::regclass[])', '@helpers@',
            key.attrelid::regclass, key.attname,
            ARRAY(SELECT DISTINCT attrelid::regclass FROM unnest(columns))),
            'a column that refers to the key has not been widened'::text));
        -- A narrow column's identity is dropped with the column, so only a wide one needs this.
        IF key.attidentity <> ''
           AND @helpers@._idgen_type_limit(key.atttypid, key.atttypmod) IS NULL THEN
            work := work || format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY',
                                   key.attrelid::regclass, key.attname);
        END IF;
        work := work || @helpers@._idgen_plan_adoption(key, layout, true);
    END LOOP;
    IF work = '{}' THEN
        RETURN;
    END IF;

    SELECT array_agg(relation) || array_agg(confrelid), array_agg(object),
           array_agg(@helpers@._idgen_plan_mark_for(con)),
           array_agg(DISTINCT relation::regclass)
               FILTER (WHERE catalog = 'pg_statistic_ext'::regclass)
    INTO tables, constraints, marks, analyzed
    FROM @helpers@._idgen_plan_dependents(columns)
    LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object)
    WHERE (con.oid = ANY (moved)) IS NOT TRUE;
    tables := tables || ARRAY(
        SELECT unnest(ARRAY[attrelid, sequence::oid, owned::oid])
        FROM unnest(adopted || columns) AS c LEFT JOIN @helpers@._idgen_plan_old_sequence(c) ON true
        LEFT JOIN @helpers@._idgen_plan_owned(c) AS owned ON true);

    RETURN QUERY SELECT @helpers@._idgen_plan_with_locks(
            tables, first, checks, concat(waits, @helpers@._idgen_plan_lines(work))),
        concat('The swap',
               ' of ' || (SELECT string_agg(format('%s.%I', attrelid::regclass, attname), ', ')
                          FROM unnest(topmost)),
               ', after which snowflakes go into ' || (
                   SELECT string_agg(format('%s.%I', attrelid::regclass, attname), ', ')
                   FROM unnest(adopted)),
               '. Takes ACCESS EXCLUSIVE for a moment, and reads no table under it. '
               'If it fails, it has changed nothing, and can be sent again.');
    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_validate(constraints, marks);
    RETURN QUERY
    SELECT 'ANALYZE ' || tbl,
           'Fills the statistics that the swap made anew. Reads a sample, and blocks no write.'
    FROM unnest(analyzed) AS tbl ORDER BY 1;
END
$$;

-- Returns all the swaps of an online plan in order, with the steps that move foreign keys.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_swaps(
    adopted pg_attribute[], holders pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keys_by_table constant jsonb := @helpers@._idgen_plan_by_table(adopted);
    by_table constant jsonb := @helpers@._idgen_plan_by_table(columns);
    compiled constant jsonb := @helpers@._idgen_plan_compiled(columns);
    own pg_attribute[];
    moved_first oid[] := '{}';
    con pg_constraint;
    swapped oid[];
BEGIN
    -- First move the foreign keys whose referencing columns are already wide. No swap of the
    -- referencing table would move them.
    FOR con IN SELECT * FROM @helpers@._idgen_plan_references_to(columns) WHERE NOT EXISTS (
        SELECT FROM unnest(conkey) AS place WHERE by_table -> conrelid::text @> to_jsonb(place))
    LOOP
        own := @helpers@._idgen_plan_columns_in(by_table, ARRAY[con.confrelid]);
        RETURN QUERY SELECT * FROM @helpers@._idgen_plan_redirect(
            con, own, @helpers@._idgen_plan_swap_checks(own));
        moved_first := moved_first || con.oid;
    END LOOP;

    -- The tables that reference a group have swapped before it, and so have moved their foreign
    -- keys. Those that it references swap after it.
    FOR swapped IN SELECT * FROM @helpers@._idgen_plan_swap_order(holders, columns) LOOP
        own := @helpers@._idgen_plan_columns_in(by_table, swapped);
        RETURN QUERY SELECT * FROM @helpers@._idgen_plan_swap(
            @helpers@._idgen_plan_columns_in(keys_by_table, swapped), own, layout,
            ARRAY(SELECT oid FROM @helpers@._idgen_plan_references_to(own)
                  WHERE conrelid <> ALL (swapped) OR oid = ANY (moved_first)),
            @helpers@._idgen_plan_columns_in(by_table, ARRAY(
                SELECT confrelid FROM pg_constraint
                WHERE conrelid = ANY (swapped) AND confrelid <> ALL (swapped))),
            compiled);
    END LOOP;
END
$$;
