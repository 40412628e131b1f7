-- Builds the online plan. Each narrow column gets a wide shadow column, which a trigger keeps equal
-- to it. Once the shadow is filled and indexed, the swap drops the narrow column and gives the
-- shadow its name. The swap changes only the catalog.

-- Returns the steps of an online plan that widens `columns`, and gives `adopted` snowflakes.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_online(
    adopted pg_attribute[], holders pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_block constant text := 'under SHARE UPDATE EXCLUSIVE, which blocks no write.';
    by_table constant jsonb := @helpers@._idgen_plan_by_table(columns);
    built regclass[];
    builds text[];
    built_on regclass[];
BEGIN
    SELECT coalesce(array_agg(to_regclass(name)) FILTER (WHERE is_built), '{}'),
           array_agg(twin.statement) FILTER (WHERE NOT is_built),
           array_agg(tbl) FILTER (WHERE NOT is_built)
    INTO built, builds, built_on FROM @helpers@._idgen_plan_new_indexes(columns) AS twin;

    RETURN QUERY
    SELECT 'SELECT ' || @helpers@._idgen_plan_default(layout),
           'Fails now, and not at the swap, if the database has no shard. Locks no table.'
    WHERE cardinality(columns) > 0 AND cardinality(adopted) > 0;

    RETURN QUERY
    SELECT @helpers@._idgen_plan_with_locks(
               ARRAY[root], NULL::text, checks, @helpers@._idgen_plan_lines(additions)),
           format('Adds wide columns to %s, and triggers that keep them. Takes ACCESS EXCLUSIVE '
                  'for a moment. Reads no table.', root::regclass)
    FROM (SELECT coalesce(pg_partition_root(attrelid), attrelid)::oid AS root,
                 @helpers@._idgen_plan_add_shadows(array_agg(col)) AS additions,
                 string_agg(@helpers@._idgen_plan_require(format(
                     'SELECT %s._idgen_type_limit(atttypid, atttypmod) > 0 FROM pg_attribute '
                     'WHERE attrelid = %L::regclass AND attname = %L',
                     '@helpers@', attrelid::regclass, attname), 'a column is already wide'::text),
                     '') FILTER (WHERE attinhcount = 0) AS checks
          FROM unnest(columns) AS col GROUP BY 1) AS families
    WHERE additions <> '{}'
    ORDER BY @helpers@._idgen_plan_level(root), root::regclass::text COLLATE "C";

    RETURN QUERY
    SELECT @helpers@._idgen_plan_backfill(
               tbl, @helpers@._idgen_plan_columns_in(by_table, ARRAY[tbl::oid])),
           format('Reads %s and updates each row, in batches that commit. %s', tbl, coalesce(
               (SELECT 'Each batch disables ' || string_agg(hook, ' and ') || ' until just before '
                       'its commit, and writes to the table wait for that moment.'
                FROM @helpers@._idgen_plan_firing_hooks(tbl::oid)),
               'Locks only the rows of one batch.'))
    FROM @helpers@._idgen_plan_unfilled(columns) AS tbl;
    RETURN QUERY
    SELECT 'DO ' || @helpers@._idgen_plan_quote(format($t$
BEGIN
    ALTER TABLE %s %s;
EXCEPTION WHEN check_violation THEN
    RAISE check_violation USING MESSAGE = SQLERRM,
        HINT = 'The backfill has not reached every row. Make a new plan, which goes on from here.';
END
$t$, tbl, string_agg(format('VALIDATE CONSTRAINT %I', proof), ', '))),
           format('Proves the backfill complete. Reads %s %s', tbl, no_block)
    FROM @helpers@._idgen_plan_proofs(columns) WHERE is_valid IS NOT TRUE
    GROUP BY tbl ORDER BY tbl::text COLLATE "C";

    RETURN QUERY
    SELECT DISTINCT 'DROP INDEX CONCURRENTLY ' || i.oid::regclass,
           'Drops an index that an earlier plan left unfinished, ' || no_block
    FROM unnest(columns) AS col, @helpers@._idgen_plan_shadow(col), pg_attribute a
    JOIN pg_depend ON (refobjid, refobjsubid) = (a.attrelid, a.attnum)
    JOIN pg_class i ON (i.tableoid, i.tableoid, i.oid) = (classid, refclassid, objid)
    WHERE a.attrelid = col.attrelid AND a.attname = shadow::name AND relkind = 'i'
      AND starts_with(relname, 'idgen_new_') AND i.oid <> ALL (built)
    ORDER BY 1;
    RETURN QUERY
    SELECT build, format('Reads %s %s', tbl, no_block)
    FROM unnest(builds, built_on) AS b (build, tbl);
    -- On a standby without hot_standby_feedback, replaying this VACUUM also cancels the queries
    -- whose snapshots still see the rows from before the backfill.
    RETURN QUERY
    SELECT DISTINCT 'VACUUM (ANALYZE, TRUNCATE false) ' || attrelid::regclass,
           'Frees the rows that the backfill has replaced. Reads the table ' || no_block
    FROM unnest(columns) JOIN pg_class ON oid = attrelid WHERE NOT relispartition ORDER BY 1;
    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_swaps(adopted, holders, columns, layout);
END
$$;
