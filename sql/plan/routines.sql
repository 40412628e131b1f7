-- Builds the notes on routines that a plan may break. We search the text of the routines' bodies,
-- so the notes can miss a routine that will break, or name one that is harmless.

-- Returns the application's routines, with their bodies in lower case. `is_near` is true if the
-- body names one of `tables`, or if their triggers, defaults, views and the like call the routine.
-- `is_called` is true in the second case, and if a near routine calls this one, at any depth.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_routines(tables oid[])
    RETURNS TABLE (routine pg_proc, body text, is_near boolean, is_called boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    -- Our functions are excluded by name, since in the portable edition they are in no extension.
    ours constant name[] := ARRAY(
        SELECT split_part(jsonb_object_keys(@helpers@._idgen_installed()), '(', 1));
    names constant text[] := ARRAY(SELECT lower(relname) FROM pg_class WHERE oid = ANY (tables));
BEGIN
    RETURN QUERY
    WITH RECURSIVE routines AS MATERIALIZED (
        SELECT p.oid, p, lower(concat(prosrc, pg_get_function_sqlbody(p.oid))) COLLATE "C" AS text
        FROM pg_proc p
        WHERE p.oid >= 16384 AND NOT starts_with(proname, 'idgen_copy_')
          AND @helpers@._idgen_plan_is_users(p.tableoid, p.oid, pronamespace)
          AND NOT (pronamespace IN ('@extschema@'::regnamespace, '@helpers@'::regnamespace)
                    AND proname = ANY (ours))
    ), reached (oid, is_callee) AS (
        SELECT oid, false FROM routines
        WHERE regexp_split_to_array(text, '[^[:alnum:]_]+') && names COLLATE "C"
        UNION
        SELECT oid, is_callee FROM routines, unnest('{false,true}'::bool[]) AS is_callee
        WHERE EXISTS (
            SELECT FROM pg_depend use JOIN pg_depend beside USING (classid, objid)
            WHERE use.refclassid = 'pg_proc'::regclass AND use.refobjid = routines.oid
              AND beside.refclassid = 'pg_class'::regclass AND beside.refobjid = ANY (tables))
        UNION
        SELECT callee, true FROM reached JOIN routines USING (oid),
                                 @helpers@._idgen_callees(oid) AS callee)
    SELECT p, text COLLATE "default", oid IN (SELECT oid FROM reached WHERE NOT is_callee),
           oid IN (SELECT oid FROM reached WHERE is_callee)
    FROM routines;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_routines(oid[]) TO PUBLIC;

-- Returns a regular expression that matches any of `names`, optionally quoted and qualified.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_any_of(names text[]) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT format(E'(?:[\\w"]+[.])*"?\\m(?:%s)\\M"?', coalesce(string_agg(
            DISTINCT regexp_replace(lower(name), E'\\W', E'\\\\\\&', 'g'), '|'), E'\\M'))
        FROM unnest(names) AS name WHERE name <> '');
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_any_of(text[]) TO PUBLIC;

-- Returns one note for each routine that may break, with the most certain first. `holders` are all
-- the columns that hold the keys' values, and `columns` are those that the plan widens.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_routine_notes(keys pg_attribute[],
    holders pg_attribute[], columns pg_attribute[], online boolean, adopts boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    narrow constant oid[] := '{int2,int4,int2[],int4[]}'::regtype[];
    int_type constant text := E'(?:integer|int|int4|smallint|int2)\\M';
    guesses constant text[] :=
        ARRAY(SELECT name FROM @helpers@._idgen_plan_reference_names(keys));
    key_names constant text[] := guesses || ARRAY(SELECT attname::text FROM unnest(holders));
    any_key constant text := @helpers@._idgen_plan_any_of(key_names);
    -- The tables whose columns change their order.
    reordered constant oid[] := ARRAY(SELECT attrelid FROM unnest(columns) WHERE online);
    any_reordered constant text := @helpers@._idgen_plan_any_of(
        ARRAY(SELECT relname::text FROM pg_class WHERE oid = ANY (reordered)));
    any_sequence constant text := @helpers@._idgen_plan_any_of(ARRAY(
        SELECT relname::text FROM unnest(keys) AS key, LATERAL (
            SELECT sequence FROM @helpers@._idgen_plan_source(key)
            UNION
            SELECT * FROM @helpers@._idgen_plan_owned(key)) AS used
        JOIN pg_class c ON c.oid = sequence));
    others constant oid[] := ARRAY(
        SELECT function FROM @helpers@._idgen_plan_compiled(columns) WHERE NOT is_own);
BEGIN
    RETURN QUERY
    SELECT format('%s %s %s',
                  CASE (routine).prokind WHEN 'p' THEN 'Procedure' ELSE 'Function' END,
                  (routine).oid::regprocedure, string_agg(note, ' It also ' ORDER BY rank))
    FROM @helpers@._idgen_plan_routines(ARRAY(SELECT DISTINCT attrelid FROM unnest(holders))),
    LATERAL (SELECT
        is_near OR is_called AS is_reached,
        -- A called routine may get a key as an argument, so treat its parameters as keys too.
        CASE WHEN is_called THEN format('(?:%s|%s|[$][0-9])', any_key,
                                        @helpers@._idgen_plan_any_of((routine).proargnames))
             ELSE any_key END AS key,
        ((routine).prorettype || coalesce((routine).proallargtypes, (routine).proargtypes::oid[]))
            && narrow AS is_narrow) AS clues,
    LATERAL (VALUES
        -- An INSERT with no list of columns; and SELECT * into a table, or into several variables.
        (1, body ~ format(
             E'insert\\s+into\\s+%1$s(\\s+as\\s+\\w+)?[\\s(]+(values|select|table|with)\\M'
             '|insert\\s+into[^;]*select\\s+(\\w+[.])?[*]\\s+from\\s+%1$s'
             '|[*]\\s+into\\s+\\w+\\s*,[^;]*from\\s+%1$s', any_reordered),
         'takes columns by their order, which changes, so values would change places. Have it '
         'name them first.'),
        (1, body ~ '(new|old)[)]?[.][*]' AND EXISTS (
                SELECT FROM pg_trigger WHERE tgfoid = (routine).oid AND tgrelid = ANY (reordered)),
         'expands a whole row, whose columns change from the first step on. Have it name them '
         'first.'),
        (2, is_reached AND body ~ format(
             E'%1$s[)]?\\s*::\\s*%2$s|cast\\s*[(]\\s*%1$s\\s+as\\s+%2$s', key, int_type),
         'casts a key to integer, which will fail with 22003. Cast it to bigint.'),
        (2, is_reached AND body ~ format(
             E'\\m(lpad|rpad|left|right|substr|substring|to_char)"?\\s*[(](cast\\s*)?[\\s(]*%1$s'
             '|%1$s[)]?\\s*::\\s*(varchar|char|character( varying)?)\\s*[(]', key),
         'pads or cuts a key, so long ones will come out alike. Take such a number from a '
         'sequence of its own.'),
        (3, adopts AND (body ~ E'\\m(currval|lastval|nextval)\\M' AND body ~ any_sequence
                        OR is_near AND body ~ E'\\m(currval|lastval)\\M'),
         'may ask a sequence for a key, which will be stale or small. Use RETURNING.'),
        (4, is_narrow AND (is_reached OR EXISTS (
                SELECT FROM unnest((routine).proargnames) AS argument
                WHERE @helpers@._idgen_plan_endings(argument::name) && guesses)),
         'takes or returns an integer, which may be a key. If so, make it bigint first: a call '
         'with a bigint fails.'),
        (5, is_reached AND (
             body ~ format(E'id\\s+%s[\\s;:,]', int_type)
             OR EXISTS (
                 SELECT FROM regexp_matches(body, format(E'(\\w+)\\s+%s\\s*;', int_type), 'g') AS v
                 WHERE body ~ format(E'\\m%1$s\\s*:=\\s*%2$s|%2$s\\s+into\\s+%1$s\\M', v[1], key))
             OR body ~ format(E'%s\\s*:=\\s*%s', int_type, key)),
         'declares an integer, which may be a key. If so, make it bigint.'),
        (6, (routine).prorettype IN (SELECT reltype FROM pg_class WHERE oid = ANY (reordered)),
         'returns rows of a table whose columns change from the first step on. If it lists them, '
         'have it select * first.'),
        (7, (routine).oid = ANY (others),
         'has another owner, so the plan cannot have it compiled anew. In a connection that has '
         'run it, it may fail on a bigint: reconnect after the plan.')
    ) AS notes (rank, applies, note)
    WHERE applies
    GROUP BY (routine).oid, (routine).prokind
    ORDER BY min(rank), (routine).oid::regprocedure::text COLLATE "C";
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_routine_notes(
    pg_attribute[], pg_attribute[], pg_attribute[], boolean, boolean) TO PUBLIC;
