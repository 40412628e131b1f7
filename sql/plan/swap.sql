-- Builds the swaps of an online plan, which replace the narrow columns with their shadow columns.

-- Returns the statements that replace the columns with their shadows. `moved` are the foreign keys
-- that will already reference those shadows, and need not be recreated. `later` are the columns
-- that will have shadows by then, and swap afterwards. `by_age` recreates foreign keys in OID
-- order. Pass false when the result is to be hashed, because a dump and restore changes that order.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_exchange(
    columns pg_attribute[], moved oid[], later pg_attribute[], by_age boolean) RETURNS text[]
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
    FROM @helpers@._idgen_plan_remakes(columns, true, by_age)
    LEFT JOIN unnest(make_it) WITH ORDINALITY AS m (made, n) ON true
    WHERE title NOT IN (SELECT type || ' ' || identity FROM unnest(moved) AS id,
                        pg_identify_object('pg_constraint'::regclass, id, 0));
    FOR con IN SELECT * FROM @helpers@._idgen_plan_references_to(targets) LOOP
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
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_exchange(
    pg_attribute[], oid[], pg_attribute[], boolean) TO PUBLIC;

-- Returns a hash of a swap's statements, and of the names and types of its columns.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_hash(columns pg_attribute[], exchange text[])
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN left(encode(sha256(convert_to(
        exchange::text
        || ARRAY(SELECT format('%s.%I %s', attrelid::regclass, attname, atttypid::regtype)
                        COLLATE "C"
                 FROM unnest(columns) ORDER BY 1)::text, 'UTF8')), 'hex'), 16);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_hash(pg_attribute[], text[]) TO PUBLIC;

-- Returns a hash of the statements that would swap these columns now, or NULL if something blocks
-- the swap. A swap may run days after it was planned, so it first compares this with the hash in
-- the plan. Otherwise it could drop an index, or restore a view or a grant, that has changed since.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_digest(tables regclass[], names name[])
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
    SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC'
    SET extra_float_digits = 3 SET bytea_output = hex SET standard_conforming_strings = on
    SET quote_all_identifiers = off AS $$
DECLARE
    columns constant pg_attribute[] := ARRAY(
        WITH RECURSIVE family (member, name) AS (
            SELECT t::oid, n FROM unnest(tables, names) AS given (t, n)
            UNION
            SELECT inhrelid, name FROM family JOIN pg_inherits ON inhparent = member)
        SELECT a FROM family JOIN pg_attribute a ON (attrelid, attname) = (member, name));
BEGIN
    IF EXISTS (SELECT FROM @helpers@._idgen_plan_blockers(columns, true)) THEN
        RETURN NULL;
    END IF;
    RETURN @helpers@._idgen_plan_hash(
        columns,
        @helpers@._idgen_plan_exchange(columns, '{}'::oid[], '{}'::pg_attribute[], false));
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_digest(regclass[], name[]) TO PUBLIC;

-- Returns PL/pgSQL that raises an error unless the columns' shadows are filled and indexed.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_swap_checks(columns pg_attribute[]) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat(
        (SELECT @helpers@._idgen_plan_require(
             format('SELECT count(*) = %s FROM pg_constraint WHERE convalidated '
                    'AND (conrelid, conname) IN (%s)', count(*),
                    string_agg(format('(%L::regclass, %L)', tbl, proof), ', ')),
             'the new columns have not been filled and checked'::text)
         FROM @helpers@._idgen_plan_proofs(columns) HAVING count(*) > 0),
        (SELECT @helpers@._idgen_plan_require(
             format('SELECT count(*) = %s FROM pg_index WHERE indisvalid AND indexrelid IN (%s)',
                    count(*), string_agg(format('to_regclass(%L)', name), ', ')),
             'the new indexes have not been built'::text)
         FROM @helpers@._idgen_plan_new_indexes(columns) HAVING count(*) > 0));
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_swap_checks(pg_attribute[]) TO PUBLIC;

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
    kept constant text := 'idgen_plan.identity_' || md5(sequence::text);
BEGIN
    before := ARRAY[
        -- ALTER SEQUENCE also blocks nextval() until the commit, so the saved position stays true.
        format('ALTER SEQUENCE %s AS bigint', sequence),
        format('PERFORM set_config(%L, concat(last_value, '' '', is_called), true) FROM %s',
               kept, sequence)];
    -- Omit a MINVALUE or MAXVALUE that is a narrow type's limit, so that bigint's limit applies.
    after := ARRAY[concat(
            format('ALTER TABLE %s ALTER COLUMN %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s '
                   'START %s INCREMENT %s CACHE %s', col.attrelid::regclass, col.attname,
                   CASE col.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
                   sequence, settings.seqstart, settings.seqincrement, settings.seqcache),
            ' MINVALUE ' || CASE WHEN settings.seqmin NOT IN (-32768, -2147483648)
                                 THEN settings.seqmin END,
            ' MAXVALUE ' || CASE WHEN settings.seqmax NOT IN (32767, 2147483647)
                                 THEN settings.seqmax END,
            CASE WHEN settings.seqcycle THEN ' CYCLE' END, ')'),
        format('PERFORM setval(%L, split_part(current_setting(%2$L), '' '', 1)::bigint, '
               'split_part(current_setting(%2$L), '' '', 2)::boolean)', sequence, kept),
        @helpers@._idgen_plan_comment('SEQUENCE ' || sequence, 'pg_class'::regclass, class.oid, 0)
        ] || @helpers@._idgen_plan_grants('SEQUENCE ' || sequence, class.relacl, NULL::name);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_keep_identity(pg_attribute) TO PUBLIC;

-- Returns the step that swaps one group of tables, and the steps that follow it. `keys` are the
-- group's keys that will get snowflakes. _idgen_plan_exchange() explains `moved` and `later`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_swap(
    keys pg_attribute[], columns pg_attribute[], layout text, moved oid[], later pg_attribute[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hashed constant text[] := @helpers@._idgen_plan_exchange(columns, moved, later, false);
    work text[] := @helpers@._idgen_plan_exchange(columns, moved, later, true)
                   || @helpers@._idgen_plan_widen_sequences(keys || columns)
                   || @helpers@._idgen_plan_recompile(columns);
    targets pg_attribute[] := @helpers@._idgen_plan_targets(columns, later);
    key pg_attribute;
    first text;
    checks text;
    waits text;
    tables oid[];
    constraints oid[];
    marks jsonb[];
BEGIN
    SELECT format(E'\n    PERFORM %s._idgen_plan_await_snapshots(%L::regclass[]);',
                  '@helpers@', array_agg(DISTINCT attrelid::regclass)),
           @helpers@._idgen_plan_require(
               format('%s._idgen_plan_digest(%L::regclass[], %L::name[]) = %L', '@helpers@',
                      array_agg(attrelid::regclass), array_agg(attname),
                      @helpers@._idgen_plan_hash(columns, hashed)),
               'the schema has changed since this plan was made'::text)
    INTO first, checks FROM @helpers@._idgen_topmost(columns) HAVING count(*) > 0;
    -- The foreign keys need the referenced tables' new indexes. Such an index is on the shadows of
    -- all its narrow columns, so also check those tables' other columns that swap later.
    targets := ARRAY(
        SELECT DISTINCT ON (attrelid, attnum) col FROM unnest(targets || later) AS col
        WHERE attrelid IN (SELECT attrelid FROM unnest(targets)));
    checks := concat(@helpers@._idgen_plan_swap_checks(columns),
                     @helpers@._idgen_plan_swap_checks(targets), checks);

    FOR key IN SELECT * FROM @helpers@._idgen_topmost(columns) WHERE attidentity <> ''
                 AND (attrelid, attnum) NOT IN (SELECT attrelid, attnum FROM unnest(keys)) LOOP
        SELECT array_remove(before || work || after, NULL) INTO work
        FROM @helpers@._idgen_plan_keep_identity(key);
    END LOOP;
    FOR key IN SELECT * FROM @helpers@._idgen_plan_to_adopt(keys) LOOP
        first := concat(first, @helpers@._idgen_plan_check_above(key, layout, true), ';');
        IF (@helpers@._idgen_plan_source(key)).source = 'other' THEN
            waits := concat(waits, @helpers@._idgen_plan_check_above(key, layout, false), ';');
        END IF;
        -- An earlier swap may have failed, and left a narrow column that refers to the key.
        checks := concat(checks, @helpers@._idgen_plan_require(format(
            'cardinality(%1$s._idgen_plan_narrow(ARRAY(SELECT a FROM pg_attribute a '
            'WHERE (attrelid, attname) = (%2$L::regclass, %3$L)))) <= %4$s', '@helpers@',
            key.attrelid::regclass, key.attname, (
                SELECT count(*) FROM unnest(@helpers@._idgen_plan_narrow(ARRAY[key])) AS held
                JOIN unnest(columns) AS col USING (attrelid, attnum))),
            'a column that refers to the key has not been widened'::text));
        -- A narrow column's identity is dropped with the column, so only a wide one needs this.
        IF key.attidentity <> ''
           AND @helpers@._idgen_type_limit(key.atttypid, key.atttypmod) IS NULL THEN
            work := work || format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY',
                                   key.attrelid::regclass, key.attname);
        END IF;
        work := work || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s',
            key.attrelid::regclass, key.attname, @helpers@._idgen_plan_default(layout));
    END LOOP;
    IF work = '{}' THEN
        RETURN;
    END IF;

    SELECT array_agg(relation) || array_agg(confrelid), array_agg(object),
           array_agg(@helpers@._idgen_plan_mark_for(con))
    INTO tables, constraints, marks
    FROM @helpers@._idgen_plan_dependents(columns)
    LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object)
    WHERE (con.oid = ANY (moved)) IS NOT TRUE;
    tables := tables || ARRAY(SELECT attrelid FROM unnest(keys || columns));

    RETURN QUERY SELECT
        @helpers@._idgen_plan_with_locks(
            tables, @helpers@._idgen_plan_views(columns), first, checks,
            concat(waits, @helpers@._idgen_plan_lines(work))),
        concat('The swap',
               ' of ' || (SELECT string_agg(format('%s.%I', attrelid::regclass, attname), ', ')
                          FROM @helpers@._idgen_topmost(columns)),
               ', after which snowflakes go into ' || (
                   SELECT string_agg(format('%s.%I', attrelid::regclass, attname), ', ')
                   FROM unnest(keys)),
               '. Takes ACCESS EXCLUSIVE for a moment, under lock_timeout, and reads no table '
               'under it. If it fails, it has changed nothing, and can be sent again.');
    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_validate(constraints, marks);
    RETURN QUERY
    SELECT DISTINCT 'ANALYZE ' || relation::regclass,
           'Fills the statistics that the swap made anew. Reads a sample, and blocks no write.'
    FROM @helpers@._idgen_plan_dependents(columns) WHERE catalog = 'pg_statistic_ext'::regclass
    ORDER BY 1;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_swap(
    pg_attribute[], pg_attribute[], text, oid[], pg_attribute[]) TO PUBLIC;

-- Returns all the swaps of an online plan in order, with the steps that move foreign keys.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_swaps(
    keys pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holders constant pg_attribute[] := ARRAY(
        SELECT h FROM unnest(keys) AS k, @helpers@._idgen_key_columns(k.attrelid, k.attnum) AS h);
    later pg_attribute[] := columns;
    own pg_attribute[];
    moved oid[] := '{}';
    con pg_constraint;
    swapped oid[];
BEGIN
    -- First move the foreign keys whose referencing columns are already wide. No swap of the
    -- referencing table would move them.
    FOR con IN SELECT * FROM @helpers@._idgen_plan_references_to(columns) WHERE NOT EXISTS (
        SELECT FROM unnest(columns) WHERE attrelid = conrelid AND attnum = ANY (conkey))
    LOOP
        own := ARRAY(SELECT col FROM unnest(columns) AS col WHERE attrelid = con.confrelid);
        RETURN QUERY SELECT * FROM @helpers@._idgen_plan_redirect(
            con, own, @helpers@._idgen_plan_swap_checks(own));
        moved := moved || con.oid;
    END LOOP;

    FOR swapped IN SELECT * FROM @helpers@._idgen_plan_swap_order(holders, columns) LOOP
        own := ARRAY(SELECT col FROM unnest(later) AS col WHERE attrelid = ANY (swapped));
        later := ARRAY(SELECT col FROM unnest(later) AS col WHERE attrelid <> ALL (swapped));
        RETURN QUERY SELECT * FROM @helpers@._idgen_plan_swap(
            ARRAY(SELECT key FROM unnest(keys) AS key WHERE attrelid = ANY (swapped)),
            own, layout, moved, later);
        moved := moved || ARRAY(
            SELECT oid FROM @helpers@._idgen_plan_references_to(
                @helpers@._idgen_plan_targets(own, later)) WHERE conrelid = ANY (swapped));
    END LOOP;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_swaps(pg_attribute[], pg_attribute[], text)
    TO PUBLIC;
