-- Moving a live column onto snowflakes, and back.

-- Refuses a key that is narrower than bigint, or that such a column refers to, however indirectly.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_wide(tbl regclass, key smallint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns text;
    fixes text;
BEGIN
    WITH RECURSIVE holders (attrelid, attnum) AS (
        SELECT tbl::oid, key
        UNION
        SELECT next.* FROM holders h JOIN pg_attribute a USING (attrelid, attnum), LATERAL (
            SELECT conrelid, conkey[array_position(confkey, h.attnum)] FROM pg_constraint
            WHERE contype = 'f' AND confrelid = h.attrelid AND h.attnum = ANY (confkey)
            UNION ALL
            SELECT c.attrelid, c.attnum
            FROM pg_inherits JOIN pg_attribute c ON c.attrelid = inhrelid
            WHERE inhparent = h.attrelid AND c.attname = a.attname) AS next
    )
    SELECT string_agg(format('%s.%I (%s)', attrelid::regclass, attname,
                             format_type(atttypid, atttypmod)), ', ' ORDER BY attrelid, attnum),
           string_agg(format('ALTER TABLE %s ALTER COLUMN %I TYPE bigint;',
                             attrelid::regclass, attname), ' ' ORDER BY attrelid, attnum)
    INTO columns, fixes
    FROM holders JOIN pg_attribute USING (attrelid, attnum)
    WHERE @extschema@._idgen_type_limit(atttypid, atttypmod) IS NOT NULL
      -- An inherited column is widened through its parent.
      AND NOT EXISTS (
          SELECT FROM pg_inherits i JOIN holders p ON p.attrelid = i.inhparent
          WHERE i.inhrelid = pg_attribute.attrelid AND attinhcount > 0);
    IF columns IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('a snowflake needs bigint, and does not fit %s', columns),
            DETAIL = 'Widening a column rewrites its table.',
            HINT = format('Run this first: %s', fixes);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_adopt(
    tbl regclass, col name, layout text DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record;
    old_function pg_proc;
    generator record;
    statements text[] := '{}';
    next_id bigint;
    new_default text := '@extschema@.snowflake_next()';
BEGIN
    old := @extschema@._idgen_live_column('snowflake_adopt'::text, tbl, col, dry_run);
    old_function := (@extschema@._idgen_default_call(tbl, old.attnum)).function;
    IF old.source IS NULL
       OR NOT old.is_identity AND old_function.oid IS DISTINCT FROM 'nextval'::regproc THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is neither a serial nor an identity column', tbl, col),
            DETAIL = coalesce('Its default is ' || old.expression || '.', 'It has no default.');
    END IF;
    PERFORM @extschema@._idgen_check_wide(tbl, old.attnum);

    -- Taking an ID also shows that inserts will work: the shard is set, and the clock is right.
    next_id := CASE WHEN layout IS NULL THEN @extschema@.snowflake_next()
                    ELSE @extschema@.snowflake_min(clock_timestamp(), layout) END;
    IF has_sequence_privilege(old.source, 'SELECT, USAGE') THEN
        old.highest := greatest(old.highest, pg_sequence_last_value(old.source));
    END IF;
    IF old.highest >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I has reached %s, which is above the next snowflake, %s',
                             tbl, col, old.highest, next_id),
            HINT = 'Choose a layout whose IDs are higher today. '
                   'If the value is a snowflake from just now, wait a moment.';
    END IF;

    IF layout IS NOT NULL THEN
        generator := @extschema@._idgen_new_sequence(tbl, col, 'snowflake'::text);
        statements := generator.statements
            || @extschema@._idgen_grant_usage(
                   generator.name, tbl, CASE WHEN NOT old.is_identity THEN old.source END)
            || format('SELECT %s.snowflake_register(%L::regclass, %L::text, NULL::bigint)',
                      '@extschema@', generator.name, layout);
        new_default := format('%s.snowflake_nextval(%L::regclass)', '@extschema@', generator.name);
    END IF;
    IF old.is_identity THEN
        statements :=
            format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', tbl, col) || statements;
    END IF;
    statements := statements
        || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', tbl, col, new_default);
    RETURN QUERY SELECT * FROM @extschema@._idgen_run(statements, dry_run);
    IF layout IS NOT NULL AND NOT dry_run THEN
        EXECUTE 'SELECT ' || new_default;
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_adopt(regclass, name, text, boolean) IS
    'Moves a serial or identity column onto snowflakes, and returns the statements';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revert(
    tbl regclass, col name, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record;
    old_default record;
    fresh record;
    ceiling bigint;
    -- The sequences that belong to this column, and that nothing outside its table uses.
    private regclass[];
    plain text;
    statements text[] := '{}';
BEGIN
    old := @extschema@._idgen_live_column('snowflake_revert'::text, tbl, col, dry_run);
    old_default := @extschema@._idgen_default_call(tbl, old.attnum);
    IF ((old_default.function).pronamespace = '@extschema@'::regnamespace
        AND starts_with((old_default.function).proname::text, 'snowflake_next')) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the default of column %s.%I is not a snowflake', tbl, col),
            DETAIL = coalesce('It is ' || old.expression || '.', 'It has no default.');
    END IF;
    IF old.source IS NOT NULL THEN
        EXECUTE format('SELECT last_value FROM %s', old.source) INTO ceiling;
    ELSIF (old_default.function).proname = 'snowflake_next_as' THEN
        ceiling := @extschema@._idgen_ceiling_of(
            @extschema@._idgen_text_in(@extschema@._idgen_argument(old_default.call, 0)));
    ELSE
        ceiling := @extschema@._idgen_ceiling_of('idgen'::text);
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
              WHERE (@extschema@._idgen_registration(s)).layout IS NULL);
    IF plain IS NULL THEN
        fresh := @extschema@._idgen_new_sequence(tbl, col, 'seq'::text);
        plain := fresh.name;
        statements := fresh.statements;
    END IF;

    -- START too, so that TRUNCATE ... RESTART IDENTITY does not fall back under the snowflakes.
    statements := statements
        || format('ALTER SEQUENCE %s AS bigint INCREMENT BY 1 NO MAXVALUE NO CYCLE '
                  'START WITH %s RESTART', plain, floor(greatest(ceiling, old.highest, 0)) + 1)
        || @extschema@._idgen_grant_usage(plain, tbl, old.source)
        || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT nextval(%L::regclass)',
                  tbl, col, plain);
    IF old.source = ANY (private) THEN
        statements := statements || format('DROP SEQUENCE %s', old.source);
    END IF;
    RETURN QUERY SELECT * FROM @extschema@._idgen_run(statements, dry_run);
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_revert(regclass, name, boolean) IS
    'Moves a column from snowflakes back to a plain sequence, and returns the statements';
