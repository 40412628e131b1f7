-- Builds the notes on routines that a plan may break. We search the text of the routines' bodies,
-- so the notes can miss a routine that will break, or name one that is harmless. What is sure to
-- break is a blocker, which routine_blockers.sql finds.

-- Returns the routines that are neither PostgreSQL's nor idgen's. `body` is in lower case, and has
-- no comments. It is NULL for a routine of an extension.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_all_routines()
    RETURNS TABLE (routine pg_proc, body text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Our functions are excluded by name, since in the portable edition they are in no extension.
    ours constant name[] := ARRAY(
        SELECT split_part(jsonb_object_keys(@helpers@._idgen_installed()), '(', 1));
    string_or_comment constant text := $p$('[^']*')|--[^\n]*|/[*](?:[^*]|[*]+[^*/])*[*]+/$p$;
BEGIN
    RETURN QUERY
    SELECT p, CASE WHEN @helpers@._idgen_plan_is_users(p.tableoid, p.oid, pronamespace) THEN
        regexp_replace(lower(concat(prosrc, pg_get_function_sqlbody(p.oid))) COLLATE "default",
                       string_or_comment, E'\\1', 'g') END
    FROM pg_proc p
    WHERE p.oid >= 16384 AND NOT starts_with(proname, 'idgen_copy_')
      AND NOT starts_with(pronamespace::regnamespace::text, 'pg_')
      AND NOT (pronamespace IN ('@extschema@'::regnamespace, '@helpers@'::regnamespace)
               AND proname = ANY (ours));
END
$$;

-- Splits a routine's body into its words, in lower case.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_words(body text) RETURNS text[]
    LANGUAGE sql IMMUTABLE
RETURN regexp_split_to_array(lower(body) COLLATE "default", '[^[:alnum:]_]+');

-- Returns the application's routines. `is_near` is true if the body names one of `tables`, or if
-- their triggers, defaults, views and the like call the routine. `is_called` is true in the second
-- case, and if a near routine calls this one, at any depth.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_routines(tables oid[])
    RETURNS TABLE (routine pg_proc, body text, is_near boolean, is_called boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    names constant jsonb :=
        (SELECT jsonb_object_agg(lower(relname), true) FROM pg_class WHERE oid = ANY (tables));
BEGIN
    RETURN QUERY
    WITH RECURSIVE routines AS MATERIALIZED (
        SELECT (r.routine).oid, r.routine AS p, r.body AS text
        FROM @helpers@._idgen_plan_all_routines() AS r WHERE r.body IS NOT NULL
    ), reached (oid, is_callee) AS (
        SELECT oid, false FROM routines
        WHERE jsonb_exists_any(names, @helpers@._idgen_plan_words(text))
        UNION
        SELECT oid, is_callee FROM routines, unnest('{false,true}'::bool[]) AS is_callee
        WHERE EXISTS (
            SELECT FROM pg_depend use JOIN pg_depend beside USING (classid, objid)
            WHERE use.refclassid = 'pg_proc'::regclass AND use.refobjid = routines.oid
              AND beside.refclassid = 'pg_class'::regclass
              AND array_position(tables, beside.refobjid) > 0)
        UNION
        SELECT callee, true FROM reached JOIN routines USING (oid),
                                 @helpers@._idgen_callees(oid) AS callee)
    SELECT p, text, oid IN (SELECT oid FROM reached WHERE NOT is_callee),
           oid IN (SELECT oid FROM reached WHERE is_callee)
    FROM routines;
END
$$;

-- Returns a regular expression that matches any of `names`, optionally quoted and qualified.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_any_of(names text[]) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT format(E'(?:[\\w"]+[.])*"?\\m(?:%s)\\M"?', coalesce(string_agg(
            DISTINCT regexp_replace(lower(name), E'\\W', E'\\\\\\&', 'g'), '|'), E'\\M'))
        FROM unnest(names) AS name WHERE name <> '');

-- Returns the start of a sentence about a routine, such as "Function public.pay(integer)".
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_routine_title(routine pg_proc) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE routine.prokind WHEN 'p' THEN 'Procedure ' ELSE 'Function ' END
           || routine.oid::regprocedure;
END
$$;

-- Returns one note for each routine that may break, with the most certain first. `holders` are all
-- the columns that hold the keys' values, and `columns` are those that the plan widens.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_routine_notes(keys pg_attribute[],
    holders pg_attribute[], columns pg_attribute[], online boolean, adopts boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    narrow constant oid[] := '{int2,int4,int2[],int4[]}'::regtype[];
    int_type constant text := E'(?:integer|int|int4|smallint|int2)\\M';
    guesses constant jsonb := @helpers@._idgen_plan_reference_names(keys);
    key_names constant jsonb :=
        guesses || (SELECT jsonb_object_agg(lower(attname), true) FROM unnest(holders));
    others constant oid[] := ARRAY(
        SELECT oid FROM jsonb_path_query(@helpers@._idgen_plan_compiled(columns), '$.*[*]') AS f
        JOIN pg_proc ON oid = (f #>> '{}')::oid WHERE NOT pg_has_role(proowner, 'USAGE'));
BEGIN
    RETURN QUERY
    SELECT format('%s %s', @helpers@._idgen_plan_routine_title(routine),
                  string_agg(note, ' It also ' ORDER BY rank))
    FROM @helpers@._idgen_plan_routines(ARRAY(SELECT DISTINCT attrelid FROM unnest(holders))),
    LATERAL (SELECT
        is_near OR is_called AS is_reached,
        -- A called routine may get a key as an argument, so treat its parameters as keys too.
        CASE WHEN is_near OR is_called THEN format(
            CASE WHEN is_called THEN '(?:%s|[$][0-9])' ELSE '%s' END,
            @helpers@._idgen_plan_any_of(
                ARRAY(SELECT word FROM unnest(@helpers@._idgen_plan_words(body)) AS word
                      WHERE key_names ? word)
                || CASE WHEN is_called THEN (routine).proargnames END)) END AS key,
        ((routine).prorettype || coalesce((routine).proallargtypes, (routine).proargtypes::oid[]))
            && narrow AS is_narrow OFFSET 0) AS clues,
    LATERAL (VALUES
        (1, is_reached AND body ~ format(
             E'advisory\\w*lock\\w*\\s*[(]([^,()]+,\\s*%1$s\\s*[)]|\\s*%1$s\\s*,)', key),
         'may pass a key to an advisory lock of two integers, which takes no bigint. Use the form '
         'with one argument.'),
        (2, is_reached AND body ~ format(
             E'%1$s[)]?\\s*::\\s*%2$s|cast\\s*[(]\\s*%1$s\\s+as\\s+%2$s', key, int_type),
         'casts a key to integer, which will fail with 22003. Cast it to bigint.'),
        (2, is_reached AND body ~ format(
             E'\\m(lpad|rpad|left|right|substr|substring|to_char)"?\\s*[(](cast\\s*)?[\\s(]*%1$s'
             '|%1$s[)]?\\s*::\\s*(varchar|char|character( varying)?)\\s*[(]', key),
         'pads or cuts a key, so long ones will come out alike. Take such a number from a '
         'sequence of its own.'),
        (3, adopts AND is_near AND body ~ E'\\m(currval|lastval)\\M|\\mnextval[^;]*tg_table',
         'may ask a sequence for a key, which will be stale or small. Use RETURNING.'),
        (4, is_narrow AND (is_reached OR EXISTS (
                SELECT FROM unnest((routine).proargnames) AS argument
                WHERE jsonb_exists_any(guesses, @helpers@._idgen_plan_endings(argument::name)))),
         'takes or returns an integer, which may be a key. If so, make it bigint first: a call '
         'with a bigint fails.'),
        (5, is_reached AND (
             body ~ format(E'id\\s+%s[\\s;:,]', int_type)
             OR EXISTS (
                 SELECT FROM regexp_matches(body, format(E'(\\w+)\\s+%s\\s*;', int_type), 'g') AS v
                 WHERE body ~ format(E'\\m%1$s\\s*:=\\s*%2$s|%2$s\\s+into\\s+%1$s\\M', v[1], key))
             OR body ~ format(E'%s\\s*:=\\s*%s', int_type, key)),
         'declares an integer, which may be a key. If so, make it bigint.'),
        (6, online AND (routine).prorettype IN (
             SELECT reltype FROM unnest(columns) JOIN pg_class ON oid = attrelid),
         'returns rows of a table whose columns change from the first step on. If it lists them, '
         'have it select * first.'),
        (7, (routine).oid = ANY (others),
         'has another owner, so the plan cannot have it compiled anew. In a connection that has '
         'run it, it may fail on a bigint: reconnect after the plan.')
    ) AS notes (rank, applies, note)
    WHERE applies
    GROUP BY (routine).oid, @helpers@._idgen_plan_routine_title(routine)
    ORDER BY min(rank), (routine).oid::regprocedure::text COLLATE "C";
END
$$;
