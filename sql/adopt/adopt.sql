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
GRANT EXECUTE ON FUNCTION @helpers@._idgen_check_wide(regclass, smallint) TO PUBLIC;

-- Raises an error if a constraint, an expression or the partition bounds would reject `id`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_check_id_fits(tbl regclass, key smallint, id bigint)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacles text;
    hints text;
BEGIN
    SELECT string_agg(obstacle, ', and by '), string_agg(DISTINCT cure, ' ') INTO obstacles, hints
    FROM @helpers@._idgen_obstacles(
        ARRAY(SELECT h FROM @helpers@._idgen_key_columns(tbl::oid, key) h), id::numeric);
    IF obstacles IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the next snowflake, %s, would be refused by %s', id, obstacles),
            HINT = format('%s SELECT * FROM idgen_migration_plan(ARRAY[%L]::regclass[]) lists '
                          'all that is left to do.', hints, tbl);
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_check_id_fits(regclass, smallint, bigint) TO PUBLIC;

-- Returns true if a default's function may be a third-party snowflake generator, such as
-- Instagram's recipe, Mastodon's timestamp_id() or pgEdge's snowflake.nextval().
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_other_generator(function pg_proc) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (function.prorettype = 'int8'::regtype AND function.provolatile = 'v'
            AND function.pronamespace <> 'pg_catalog'::regnamespace
            AND NOT (function.pronamespace = '@extschema@'::regnamespace
                     AND function.proname ~ '^(snowflake_next(val|_as|_for)?|range_next)$')
           ) IS TRUE;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_is_other_generator(pg_proc) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_adopt(
    tbl regclass, col name, layout text DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- How far another generator may have run ahead of the clock.
    longest_wait constant interval := '5 s';
    old record;
    old_function pg_proc;
    is_serial boolean;
    is_takeover boolean;
    statements text[] := '{}';
    next_id bigint;
    new_default text := '@extschema@.snowflake_next()';
BEGIN
    old := @helpers@._idgen_live_column('snowflake_adopt'::text, tbl, col, dry_run);
    old_function := (@helpers@._idgen_default_call(tbl, old.attnum)).function;
    is_serial := old.source IS NOT NULL
                 AND old_function.oid IS NOT DISTINCT FROM 'nextval'::regproc;
    is_takeover := @helpers@._idgen_is_other_generator(old_function);
    IF NOT (is_serial OR old.is_identity OR is_takeover) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is neither a serial nor an identity column', tbl, col),
            DETAIL = coalesce('Its default is ' || old.expression || '.', 'It has no default.');
    ELSIF is_takeover AND layout IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is neither a serial nor an identity column', tbl, col),
            DETAIL = format('Its default is %s.', old.expression),
            HINT = 'If that makes snowflakes, pass their layout, such as instagram, mastodon or '
                   'pgedge. The column then goes on above them.';
    END IF;
    IF old.is_identity THEN
        PERFORM @helpers@._idgen_check_undistributed(
            tbl, 'Citus cannot drop an identity.'::text);
    END IF;
    PERFORM @helpers@._idgen_check_wide(tbl, old.attnum);

    -- Taking an ID also shows that inserts will work: the shard is set, and the clock is right.
    next_id := CASE WHEN layout IS NULL THEN @extschema@.snowflake_next()
                    ELSE @extschema@.snowflake_min(clock_timestamp(), layout) END;
    PERFORM @helpers@._idgen_check_id_fits(tbl, old.attnum, next_id);
    IF has_sequence_privilege(old.source, 'SELECT, USAGE') THEN
        old.highest := greatest(old.highest, pg_sequence_last_value(old.source));
    END IF;
    IF is_takeover THEN
        -- The old generator may have issued IDs in this instant whose rows are already deleted, and
        -- some generators round the time up.
        old.highest := greatest(
            old.highest, @extschema@.snowflake_min(clock_timestamp() + interval '1 ms', layout));
        next_id := @extschema@.snowflake_min(
            clock_timestamp() + longest_wait + (@extschema@.snowflake_layout(layout)).unit, layout);
    END IF;
    IF old.highest >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I has reached %s, which is above the next snowflake, %s',
                             tbl, col, old.highest, next_id),
            HINT = 'Choose a layout whose IDs are higher today. '
                   'If the value is a snowflake from just now, wait a moment.';
    END IF;
    IF is_takeover AND NOT dry_run THEN
        PERFORM pg_sleep_until(@extschema@.timestamp_of(old.highest::bigint, layout)
                               + (@extschema@.snowflake_layout(layout)).unit);
    END IF;

    IF layout IS NOT NULL THEN
        new_default := format('%s.snowflake_next_as(%L::text)', '@extschema@', layout);
    END IF;
    IF old.is_identity THEN
        statements :=
            format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', tbl, col) || statements;
    END IF;
    statements := statements
        || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', tbl, col, new_default);
    RETURN QUERY SELECT * FROM @helpers@._idgen_run(statements, dry_run);
    IF layout IS NOT NULL AND NOT dry_run THEN
        EXECUTE 'SELECT ' || new_default;
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revert(
    tbl regclass, col name, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record;
    old_default record;
    generator_call record;
    layout text;
    fresh record;
    ceiling bigint;
    -- The sequences that belong to this column, and that nothing outside its table uses.
    private regclass[];
    plain text;
    statements text[] := '{}';
BEGIN
    old := @helpers@._idgen_live_column('snowflake_revert'::text, tbl, col, dry_run);
    old_default := @helpers@._idgen_default_call(tbl, old.attnum);
    IF ((old_default.function).pronamespace = '@extschema@'::regnamespace
        AND starts_with((old_default.function).proname::text, 'snowflake_next')) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the default of column %s.%I is not a snowflake', tbl, col),
            DETAIL = coalesce('It is ' || old.expression || '.', 'It has no default.');
    END IF;
    PERFORM @helpers@._idgen_check_undistributed(
        tbl, 'Each worker would count from a number of its own, under the snowflakes.'::text);
    old.source := @helpers@._idgen_generator_sequence(
        (old_default.function).proname, old_default.call);
    IF old.source IS NOT NULL THEN
        ceiling := @helpers@._idgen_named_ceiling(old.source::regclass);
    ELSE
        SELECT (old_default.function).proname AS function, old_default.call AS call,
               NULL::oid AS sequence
        INTO generator_call;
        layout := (@helpers@._idgen_generator_of(generator_call)).layout;
        IF layout IS NULL THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('the default of column %s.%I does not name its generator',
                                 tbl, col),
                DETAIL = format('It is %s.', old.expression),
                HINT = 'The sequence must start above all that the generator has issued. '
                       'First set a default whose layout or sequence is a constant.';
        END IF;
        ceiling := @helpers@._idgen_ceiling_of(layout);
    END IF;

    private := ARRAY(
        SELECT seqrelid FROM pg_depend own JOIN pg_sequence ON seqrelid = own.objid
        WHERE (own.classid, own.refclassid, own.refobjid, own.refobjsubid)
            = ('pg_class'::regclass, 'pg_class'::regclass, tbl, old.attnum)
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
        || @helpers@._idgen_grant_usage(plain, tbl, old.source)
        || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT nextval(%L::regclass)',
                  tbl, col, plain);
    IF old.source = ANY (private) THEN
        statements := statements || format('DROP SEQUENCE %s', old.source);
    END IF;
    RETURN QUERY SELECT * FROM @helpers@._idgen_run(statements, dry_run);
END
$$;
