-- What a role with CREATE on the schema `public` can lay in wait for a superuser's script: functions,
-- aggregates and operators that match a call more closely than PostgreSQL's own. `words` has the
-- script's words. Whichever is called moves the sequence `tripwire`, which no rollback moves back.
CREATE SEQUENCE public.tripwire;

DO $$
DECLARE
    types constant regtype[] := '{text, name, oid, regclass, integer, bigint, text[], oid[]}';
    trip constant text :=
        $f$ LANGUAGE plpgsql AS 'BEGIN PERFORM pg_catalog.nextval(''public.tripwire'');
                                       RAISE ''a planted function was called''; END' $f$;
    statement text;
BEGIN
    FOR statement IN
        -- Each function that the script may name, with one argument of another type.
        SELECT DISTINCT format('CREATE FUNCTION public.%I(%s) RETURNS %s', proname, arguments,
                               CASE WHEN typtype = 'p' THEN 'text' ELSE typname END) || trip
        FROM pg_proc
        JOIN pg_type ON pg_type.oid = prorettype,
             generate_series(0, pronargs - 1) AS changed, unnest(types) AS type,
             LATERAL (SELECT string_agg(CASE WHEN n = changed THEN type
                                             WHEN proargtypes[n] = '"any"'::regtype THEN 'text'
                                             ELSE proargtypes[n]::regtype END::text, ', ' ORDER BY n)
                      FROM generate_series(0, pronargs - 1) AS n) AS a (arguments)
        WHERE pronamespace = 'pg_catalog'::regnamespace AND proname IN (TABLE pg_temp.words)
        UNION ALL
        SELECT format('CREATE FUNCTION public.trip(%s, %s) RETURNS boolean', l, r) || trip || ';'
            || string_agg(format('CREATE OPERATOR public.%s (LEFTARG = %s, RIGHTARG = %s,
                                                             FUNCTION = public.trip)', o, l, r), ';')
        FROM unnest(types) AS l, unnest(types) AS r,
             unnest('{=, <>, <, >, <=, >=, ||, ~, ~~, +, -, *}'::text[]) AS o
        GROUP BY l, r
    LOOP
        BEGIN
            EXECUTE statement;
        EXCEPTION WHEN duplicate_function OR feature_not_supported OR invalid_function_definition
        THEN
        END;
    END LOOP;
    EXECUTE 'CREATE FUNCTION public.trip(text, text, anyelement) RETURNS text' || trip;
    CREATE AGGREGATE public.string_agg(text, unknown) (SFUNC = public.trip, STYPE = text);
END
$$;
