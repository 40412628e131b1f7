-- idgen_migration_plan(), idgen_widening_plan() and idgen_abort_plan(). Each returns a plan: a list
-- of statements for the user to run. They change nothing themselves. scope.sql defines the terms.

-- Returns the rows of a migration plan if `adopts` is true, and otherwise those of a widening plan.
-- The notes that have no statement come first, and then the statements in the order to run them.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_rows(
    tables regclass[], layout text, online boolean, adopts boolean)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl oid;
    numbered record;
    has_key boolean;
    left_out text[];
    left_alone text[] := '{}';
    all_keys pg_attribute[] := '{}';
    all_holders pg_attribute[];
    -- The members of all_keys that nothing prevents the plan from changing, and their columns.
    keys pg_attribute[];
    holders pg_attribute[];
    columns pg_attribute[];
    adopted pg_attribute[];
BEGIN
    FOREACH tbl IN ARRAY @helpers@._idgen_plan_tables(tables) LOOP
        has_key := false;
        FOR numbered IN
            SELECT col, is_key, 'numbers itself, but is not a key, and is left as it is.' AS why_not
            FROM @helpers@._idgen_plan_numbered(tbl)
            UNION ALL
            SELECT col, NOT adopts AND tables IS NOT NULL,
                   'is a narrow key with no default, and is left as it is. If it copies another '
                   'key, or may outgrow its type, pass its table to idgen_widening_plan().'
            FROM @helpers@._idgen_plan_unnumbered_key(tbl) AS col
        LOOP
            IF NOT numbered.is_key THEN
                left_alone := left_alone
                    || format('%s.%I %s', tbl::regclass, (numbered.col).attname, numbered.why_not);
                CONTINUE;
            END IF;
            has_key := true;
            all_keys := all_keys || numbered.col;
        END LOOP;
        IF NOT has_key AND tables IS NOT NULL THEN
            left_alone := left_alone || format(
                '%s has no serial or identity key of its own, so there is none to move.',
                tbl::regclass);
        END IF;
    END LOOP;

    SELECT coalesce(array_agg(key) FILTER (WHERE reasons IS NULL), '{}'),
           array_agg(format('%s.%I is left out of this plan. %s', (key).attrelid::regclass,
                            (key).attname, reasons)) FILTER (WHERE reasons IS NOT NULL)
    INTO keys, left_out FROM @helpers@._idgen_plan_verdicts(all_keys, layout, online, adopts);
    all_holders := @helpers@._idgen_plan_holders(all_keys);
    holders := CASE WHEN left_out IS NULL THEN all_holders
                    ELSE @helpers@._idgen_plan_holders(keys) END;
    columns := @helpers@._idgen_plan_narrow(holders);
    adopted := ARRAY(SELECT key FROM unnest(keys) AS key
                     WHERE adopts AND (@helpers@._idgen_plan_source(key)).source <> 'ours');

    RETURN QUERY SELECT NULL, @helpers@._idgen_plan_sequence_notes(adopted);
    RETURN QUERY SELECT NULL, concat(
        'Django''s AutoField has 32 bits, and finds no row by a snowflake. First give each model '
        'of yours a BigAutoField, and apply that migration with --fake.',
        ' django-simple-history keeps an AutoField until you pass it history_id_field='
        'models.BigAutoField(), for '
        || string_agg(oid::regclass::text, ', ' ORDER BY relname)
           FILTER (WHERE attname = 'history_id') || '.',
        ' Django''s own models would find no new row of '
        || string_agg(oid::regclass::text, ', ' ORDER BY relname)
           FILTER (WHERE relname ~ '^(auth|django)_')
        || '. Leave those out, as "Leaving tables out" in docs/migrating.md shows.')
    FROM unnest(adopted) JOIN pg_class ON oid = attrelid
    WHERE atttypid = 'int4'::regtype
      AND EXISTS (SELECT FROM pg_class WHERE relname = 'django_migrations')
    HAVING count(*) > 0;
    RETURN QUERY SELECT NULL, unnest(left_out);
    IF cardinality(all_keys) > 0 THEN
        RETURN QUERY SELECT NULL, @helpers@._idgen_plan_routine_notes(
            all_keys, all_holders, columns, online, adopts);
        RETURN QUERY SELECT NULL, @helpers@._idgen_plan_loose_references(
            all_keys, all_holders, tables IS NULL);
    END IF;
    RETURN QUERY SELECT NULL, @helpers@._idgen_plan_side_effects(columns);
    RETURN QUERY SELECT NULL, @helpers@._idgen_plan_online_advice(columns) WHERE online;
    RETURN QUERY SELECT NULL, unnest(left_alone);

    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_finish_validation(
        ARRAY(SELECT DISTINCT attrelid FROM unnest(all_holders)));
    IF online THEN
        RETURN QUERY SELECT * FROM @helpers@._idgen_plan_online(adopted, holders, columns, layout);
    ELSE
        RETURN QUERY SELECT * FROM @helpers@._idgen_plan_offline(adopted, columns, layout) AS o
        WHERE o.statement IS NOT NULL;
    END IF;
END
$$;

-- Returns a plan with its steps numbered. `kind` is migration, widening or abort. Most SET clauses
-- make the definitions that the plan prints mean the same in any session. The last two keep the
-- helpers, which run for each table, from planning their queries again or reading whole catalogs.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_print(
    kind text, tables regclass[], layout text, online boolean)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off
    SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC'
    SET extra_float_digits = 3 SET bytea_output = hex SET standard_conforming_strings = on
    SET quote_all_identifiers = off
    SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    IF online IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'online must not be null';
    END IF;
    -- Fail if the layout is misspelt, or if the current time is outside its range.
    PERFORM @extschema@.snowflake_make(clock_timestamp(), 0::bigint, 0::bigint, layout);
    RETURN QUERY
    SELECT (row_number() OVER ())::int, r.statement || ';', r.note FROM (
        SELECT * FROM @helpers@._idgen_plan_abort_rows(tables) WHERE kind = 'abort'
        UNION ALL
        SELECT * FROM @helpers@._idgen_plan_rows(tables, layout, online, kind = 'migration')
        WHERE kind <> 'abort') AS r;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_migration_plan(
    tables regclass[] DEFAULT NULL, layout text DEFAULT NULL, online boolean DEFAULT false)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM @helpers@._idgen_plan_print('migration'::text, tables, layout, online);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_widening_plan(
    tables regclass[] DEFAULT NULL, online boolean DEFAULT false)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM @helpers@._idgen_plan_print('widening'::text, tables, NULL::text, online);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_abort_plan(tables regclass[] DEFAULT NULL)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM @helpers@._idgen_plan_print('abort'::text, tables, NULL::text, true);
END
$$;
