-- snowflake_adopt() and snowflake_revert(), which move a column in use onto snowflakes and back.

-- Raises an error if a key, or any column that holds its values, is narrower than bigint.
CREATE OR REPLACE FUNCTION @helpers@._idgen_check_wide(tbl regclass, key smallint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns constant text := (
        SELECT string_agg(format('%s.%I (%s)', attrelid::regclass, attname,
                                 format_type(atttypid, atttypmod)), ', ' ORDER BY attrelid, attnum)
        FROM @helpers@._idgen_topmost(
            ARRAY(SELECT h FROM @helpers@._idgen_key_columns(tbl::oid, key) h))
        WHERE @helpers@._idgen_type_limit(atttypid, atttypmod) IS NOT NULL);
BEGIN
    IF columns IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('a snowflake needs bigint, and does not fit %s', columns),
            DETAIL = 'Widening a column rewrites its table.',
            HINT = format('SELECT * FROM idgen_migration_plan(ARRAY[%L]::regclass[]) has the '
                          'statements. With online => true, they do not stop writes.', tbl);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_adopt(
    tbl regclass, col name, layout text DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5
    SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    -- This reads every routine, so it comes before the table is locked.
    by_routines constant jsonb := @helpers@._idgen_plan_routine_blockers();
    old record := @helpers@._idgen_live_column('snowflake_adopt'::text, tbl, col, dry_run);
    key constant pg_attribute := old.key;
    reasons text;
BEGIN
    IF coalesce((@helpers@._idgen_plan_source(key)).source, 'ours') = 'ours' THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is neither a serial nor an identity column', tbl, col),
            DETAIL = coalesce('Its default is ' || old.expression || '.', 'It has no default.');
    END IF;
    PERFORM @helpers@._idgen_check_wide(tbl, key.attnum);
    SELECT string_agg(reason, ' ') INTO reasons
    FROM @helpers@._idgen_plan_key_blockers(ARRAY[key], layout, false, true, by_routines) AS reason;
    IF reasons IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I cannot take snowflakes. %s', tbl, col, reasons),
            HINT = format('SELECT * FROM idgen_migration_plan(ARRAY[%L]::regclass[]) also names '
                          'what else may break.', tbl);
    END IF;
    -- This takes an ID, and so also shows that inserts will work.
    EXECUTE 'DO ' || @helpers@._idgen_plan_quote(
        @helpers@._idgen_plan_check_above(key, layout, coalesce(old.highest, 0)));
    RETURN QUERY SELECT * FROM @helpers@._idgen_run(
        ARRAY(SELECT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', tbl, col)
              WHERE key.attidentity <> '')
        || @helpers@._idgen_plan_adoption(key, layout, false), dry_run);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revert(
    tbl regclass, col name, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @helpers@._idgen_live_column('snowflake_revert'::text, tbl, col, dry_run);
    key constant pg_attribute := old.key;
    generator record := @helpers@._idgen_plan_source(key);
    fresh record;
    ceiling bigint;
    -- The sequences that belong to this column, and that nothing outside its table uses.
    private regclass[];
    plain text;
    statements text[] := '{}';
BEGIN
    IF generator.source IS DISTINCT FROM 'ours' THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the default of column %s.%I is not a snowflake', tbl, col),
            DETAIL = coalesce('It is ' || old.expression || '.', 'It has no default.');
    END IF;
    PERFORM @helpers@._idgen_check_undistributed(
        tbl, 'Each worker would count from a number of its own, under the snowflakes.'::text);
    IF generator.sequence IS NOT NULL THEN
        ceiling := @helpers@._idgen_named_ceiling(generator.sequence);
    ELSIF generator.layout IS NOT NULL THEN
        ceiling := @helpers@._idgen_ceiling_of(generator.layout);
    ELSE
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the default of column %s.%I does not name its generator', tbl, col),
            DETAIL = format('It is %s.', old.expression),
            HINT = 'The sequence must start above all that the generator has issued. '
                   'First set a default whose layout or sequence is a constant.';
    END IF;

    private := ARRAY(
        SELECT seqrelid FROM pg_depend own JOIN pg_sequence ON seqrelid = own.objid
        WHERE (own.classid, own.refclassid, own.refobjid, own.refobjsubid)
            = ('pg_class'::regclass, 'pg_class'::regclass, tbl, key.attnum)
          AND NOT EXISTS (
              SELECT FROM pg_depend use
              LEFT JOIN pg_attrdef d ON (use.classid, use.objid) = ('pg_attrdef'::regclass, d.oid)
              LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
              WHERE (use.refclassid, use.refobjid) = ('pg_class'::regclass, seqrelid)
                AND (a.attname = col
                     AND coalesce(pg_partition_root(d.adrelid), d.adrelid) = tbl) IS NOT TRUE)
        ORDER BY 1);
    plain := (SELECT min(s::text) FROM unnest(private) AS s
              WHERE (@helpers@._idgen_registration(s)).layout IS NULL);
    IF plain IS NULL THEN
        fresh := @helpers@._idgen_new_sequence(tbl, col, 'seq'::text);
        plain := fresh.name;
        statements := fresh.statements;
    END IF;

    -- Set START too, so that TRUNCATE ... RESTART IDENTITY does not restart below the snowflakes.
    statements := statements
        || format('ALTER SEQUENCE %s AS bigint INCREMENT BY 1 NO MAXVALUE NO CYCLE '
                  'START WITH %s RESTART', plain, floor(greatest(ceiling, old.highest, 0)) + 1)
        || @helpers@._idgen_grant_usage(plain, tbl, generator.sequence)
        || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT nextval(%L::regclass)',
                  tbl, col, plain);
    IF generator.sequence = ANY (private) THEN
        statements := statements || format('DROP SEQUENCE %s', generator.sequence);
    END IF;
    RETURN QUERY SELECT * FROM @helpers@._idgen_run(statements, dry_run);
END
$$;
