-- Builds the statements of idgen_abort_plan(), which drop what an unfinished online plan has added.

-- Returns every column in the database that has a shadow column, as shown by the shadow's trigger.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_shadowed() RETURNS SETOF pg_attribute
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT a.* FROM pg_trigger JOIN pg_attribute a ON attrelid = tgrelid
    WHERE starts_with(tgname, '~idgen_copy_') AND tgparentid = 0 AND attnum > 0
      AND tgname = @helpers@._idgen_plan_name('~idgen_copy_'::text, attname::text)::name;
END
$$;

-- Returns the shadow columns that have been added so far for `columns`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_shadow_columns(columns pg_attribute[])
    RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT a FROM unnest(columns) AS col, @helpers@._idgen_plan_shadow(col)
                 JOIN pg_attribute a ON a.attname = shadow::name
                 WHERE is_added AND a.attrelid = col.attrelid);
END
$$;

-- Returns the statements that drop the columns' shadows. Dropping a shadow also drops its check
-- constraints and indexes, and dropping the trigger function also drops the trigger.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_drop_shadows(columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN array_remove(ARRAY(
        SELECT unnest(ARRAY[
            format('DROP FUNCTION %s CASCADE', copy_function),
            CASE attinhcount WHEN 0
                THEN format('ALTER TABLE %s DROP COLUMN %I', attrelid::regclass, shadow) END])
        FROM unnest(columns) AS col, @helpers@._idgen_plan_shadow(col)
        WHERE is_added AND coalesce(pg_partition_root(attrelid), attrelid) = attrelid
        ORDER BY attrelid::regclass::text COLLATE "C", attnum), NULL);
END
$$;

-- Returns the rows of an abort plan, which points moved foreign keys back at the original columns,
-- drops the shadows, and validates the constraints that the online plan left NOT VALID.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_abort_rows(tables regclass[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named constant oid[] := @helpers@._idgen_plan_tables(tables);
    -- Include the columns that reference the named tables. A plan gives those shadows too, even if
    -- the referenced column is already wide.
    columns constant pg_attribute[] := ARRAY(
        SELECT s FROM @helpers@._idgen_plan_shadowed() AS s WHERE (s.attrelid, s.attnum) IN (
            SELECT h.attrelid, h.attnum
            FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid,
                 @helpers@._idgen_key_columns(a.attrelid, a.attnum) AS h
            WHERE a.attrelid = ANY (named) AND a.attnum > 0 AND typcategory = 'N'));
    moved constant pg_constraint[] := ARRAY(
        SELECT c FROM @helpers@._idgen_plan_references_to(
            @helpers@._idgen_plan_shadow_columns(columns)) AS c);
    con pg_constraint;
BEGIN
    RETURN QUERY
    SELECT DISTINCT NULL, format('%s has had its swap, if it needed one. Its columns stay wide, '
                                 'and where the swap has put them.', conrelid::regclass)
    FROM unnest(moved) ORDER BY 2;
    FOREACH con IN ARRAY moved LOOP
        RETURN QUERY SELECT * FROM @helpers@._idgen_plan_redirect(con, columns, NULL::text);
    END LOOP;
    RETURN QUERY
    SELECT @helpers@._idgen_plan_with_locks(
               array_agg(attrelid), NULL::text, NULL::text,
               @helpers@._idgen_plan_lines(@helpers@._idgen_plan_drop_shadows(array_agg(col)))),
           format('Drops the shadow columns of %s, with their triggers and indexes. Takes ACCESS '
                  'EXCLUSIVE for a moment. Reads no table.', root::regclass)
    FROM unnest(columns) AS col, LATERAL (
        SELECT min(ancestor) AS root FROM @helpers@._idgen_plan_ancestors(attrelid)
        WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = ancestor)) AS top
    GROUP BY root ORDER BY root::regclass::text COLLATE "C";
    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_finish_validation(
        named || ARRAY(SELECT attrelid FROM unnest(columns)));
END
$$;
