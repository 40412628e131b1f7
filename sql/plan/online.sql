-- Builds the online plan. Each narrow column gets a wide shadow column, which a trigger keeps equal
-- to it. Once the shadow is filled and indexed, the swap drops the narrow column and gives the
-- shadow its name. The swap changes only the catalog.

-- Returns the steps of an online plan that widens `columns`, and gives `keys` snowflake defaults.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_online(
    keys pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_block constant text := 'under SHARE UPDATE EXCLUSIVE, which blocks no write.';
    built constant regclass[] := ARRAY(
        SELECT to_regclass(name) FROM @helpers@._idgen_plan_new_indexes(columns) WHERE is_built);
BEGIN
    RETURN QUERY
    SELECT 'SELECT ' || @helpers@._idgen_plan_default(layout),
           'Fails now, and not at the swap, if the database has no shard. Locks no table.'
    WHERE cardinality(columns) > 0 AND cardinality(keys) > 0;

    RETURN QUERY
    SELECT @helpers@._idgen_plan_with_locks(
               ARRAY[root], '{}'::oid[], NULL::text, NULL::text,
               @helpers@._idgen_plan_lines(additions)),
           format('Adds wide columns to %s, and triggers that keep them. Takes ACCESS EXCLUSIVE '
                  'for a moment, under lock_timeout. Reads no table.', root::regclass)
    FROM (SELECT coalesce(pg_partition_root(attrelid), attrelid)::oid AS root,
                 @helpers@._idgen_plan_add_shadows(array_agg(col)) AS additions
          FROM unnest(columns) AS col GROUP BY 1) AS families
    WHERE additions <> '{}'
    ORDER BY @helpers@._idgen_plan_level(root), root::regclass::text COLLATE "C";

    RETURN QUERY
    SELECT @helpers@._idgen_plan_backfill(tbl, columns),
           format('Reads %s and updates each row, in batches that commit. Locks only the rows of '
                  'one batch.', tbl)
    FROM @helpers@._idgen_plan_unfilled(columns) AS tbl;
    RETURN QUERY
    SELECT format('ALTER TABLE %s %s', tbl,
                  string_agg(format('VALIDATE CONSTRAINT %I', proof), ', ')),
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
    SELECT twin.statement, format('Reads %s %s', tbl, no_block)
    FROM @helpers@._idgen_plan_new_indexes(columns) AS twin WHERE NOT is_built;
    -- On a standby without hot_standby_feedback, replaying this VACUUM also cancels the queries
    -- whose snapshots still see the rows from before the backfill.
    RETURN QUERY
    SELECT DISTINCT 'VACUUM (ANALYZE, TRUNCATE false) ' || attrelid::regclass,
           'Frees the rows that the backfill has replaced. Reads the table ' || no_block
    FROM unnest(columns) JOIN pg_class ON oid = attrelid WHERE NOT relispartition ORDER BY 1;
    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_swaps(keys, columns, layout);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_online(pg_attribute[], pg_attribute[], text)
    TO PUBLIC;
