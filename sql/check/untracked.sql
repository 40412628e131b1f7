-- Finds "untracked" defaults. They take snowflakes or counter values, but idgen_catch_up() cannot
-- use the column's values to advance the generator or counter.

CREATE OR REPLACE FUNCTION @helpers@._idgen_issues_from_state(function name) RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN starts_with(function, 'snowflake_next') OR function = 'range_next';

-- Returns the columns whose default calls a user's function (`wrapper`) that calls, at any depth,
-- an idgen function that issues snowflakes or counter values (`issuer`).
CREATE OR REPLACE FUNCTION @helpers@._idgen_wrapped_defaults()
    RETURNS TABLE (object text, wrapper name, issuer name)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    ours constant oid[] := @helpers@._idgen_public_functions();
    wrappers oid[];
    issuers oid[];
BEGIN
    WITH RECURSIVE reached (wrapper, function) AS (
        SELECT refobjid, refobjid FROM pg_depend
        WHERE classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass)
          AND refclassid = 'pg_proc'::regclass AND refobjid <> ALL (ours)
        UNION
        SELECT reached.wrapper, called FROM reached, @helpers@._idgen_callees(function) AS called
        WHERE reached.function <> ALL (ours))
    SELECT array_agg(reached.wrapper), array_agg(p.oid) INTO wrappers, issuers
    FROM reached JOIN pg_proc p ON p.oid = reached.function
    WHERE p.oid = ANY (ours) AND @helpers@._idgen_issues_from_state(proname);

    RETURN QUERY
    SELECT DISTINCT d.object, outer_function.proname, inner_function.proname
    FROM @helpers@._idgen_default_columns(wrappers) d
    JOIN unnest(wrappers, issuers) AS pair (outer_oid, inner_oid) ON outer_oid = ANY (d.called)
    JOIN pg_proc outer_function ON outer_function.oid = outer_oid
    JOIN pg_proc inner_function ON inner_function.oid = inner_oid;
END
$$;

-- Returns the reason that a default is untracked, or NULL if idgen_catch_up() can handle it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_why_untracked(column_default record) RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record := @helpers@._idgen_generator_of(column_default);
BEGIN
    RETURN CASE
        WHEN NOT column_default.is_whole
        THEN format('%s() is only a part of its default', column_default.function)
        WHEN NOT @helpers@._idgen_is_number(column_default.type)
        THEN format('its type is %s', format_type(column_default.type, column_default.modifier))
        WHEN (SELECT relkind FROM pg_class WHERE oid = column_default.relation) = 'v'
        THEN 'it belongs to a view'
        WHEN EXISTS (SELECT FROM @helpers@._idgen_family(column_default.relation)
                     WHERE relkind = 'f')
        THEN 'it has rows on a foreign server'
        WHEN column_default.function = 'range_next' THEN CASE
            WHEN @helpers@._idgen_text_in(@helpers@._idgen_argument(column_default.call, 0)) IS NULL
            THEN 'the counter''s name is not a constant' END
        WHEN column_default.function = 'snowflake_nextval' AND generator.layout IS NULL
        THEN 'its default does not name a registered generator'
        WHEN generator.layout IS NULL THEN 'the layout is not a constant'
        ELSE 'its default can only fail: '
             || @helpers@._idgen_argument_problem(column_default, generator)
    END;
END
$$;

-- Returns the untracked defaults, each with its reason and what the user must do instead.
CREATE OR REPLACE FUNCTION @helpers@._idgen_untracked()
    RETURNS TABLE (column_name text, problem text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH calls AS MATERIALIZED (SELECT * FROM @helpers@._idgen_defaults())
    SELECT object, reason || CASE WHEN function = 'range_next'
        THEN '. Pass its highest value from the counter to range_advance()'
        ELSE '. If it has a snowflake that is dated after now, call snowflake_advance_as()' END
    FROM (
        SELECT object, function, @helpers@._idgen_why_untracked(calls) AS reason
        FROM calls WHERE @helpers@._idgen_issues_from_state(function)
        UNION
        SELECT object, issuer, format('its default calls %s() through %I()', issuer, wrapper)
        FROM @helpers@._idgen_wrapped_defaults()
        UNION
        SELECT object, proname, 'its default is too large to read'
        FROM @helpers@._idgen_default_columns(@helpers@._idgen_public_functions())
        JOIN pg_proc p ON p.oid = ANY (called)
        WHERE @helpers@._idgen_issues_from_state(proname)
          AND object NOT IN (SELECT object FROM calls)) AS reasons
    WHERE reason IS NOT NULL;
END
$$;
