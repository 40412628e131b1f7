-- The findings of idgen_check() about functions: ours that have been changed, and other functions
-- with our names that a call could resolve to.

-- Returns idgen's schema, and the schemas on the caller's search_path or on any search_path that
-- ALTER ROLE or ALTER DATABASE has set for this database.
CREATE OR REPLACE FUNCTION @helpers@._idgen_schemas_on_paths(callers_path text) RETURNS SETOF oid
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH paths (path) AS (
        SELECT callers_path
        UNION ALL
        SELECT substr(item, length('search_path=') + 1)
        FROM pg_db_role_setting, unnest(setconfig) AS item
        WHERE starts_with(item, 'search_path=')
          AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
    ), entries (entry) AS (
        SELECT btrim(entry, ' "') FROM paths, string_to_table(path, ',') AS entry
    )
    SELECT oid FROM pg_namespace
    WHERE nspname <> 'pg_catalog' AND (
        oid = to_regnamespace('@extschema@')
        OR nspname::text IN (SELECT entry FROM entries)
        OR '$user' IN (SELECT entry FROM entries)
           AND nspname IN (SELECT rolname FROM pg_roles WHERE rolcanlogin));
END;

CREATE OR REPLACE FUNCTION @helpers@._idgen_function_findings(callers_path text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH here AS MATERIALIZED (
        SELECT * FROM @helpers@._idgen_schema_functions()
    ), installed AS MATERIALIZED (
        SELECT key AS signature, split_part(key, '(', 1)::name AS name,
               value ->> 'digest' AS digest, value ->> 'definition' AS definition
        FROM jsonb_each(@helpers@._idgen_installed())
    )
    SELECT 'error', CASE WHEN signature ~ '^_idgen_(?!serve|exchange)' THEN '@helpers@.'
                         ELSE '@extschema@.' END || signature,
           CASE WHEN here.oid IS NULL THEN 'this function of idgen''s has been renamed or moved'
                ELSE 'this function of idgen''s has been replaced or altered' END,
           CASE WHEN here.oid IS NULL THEN 'Put it back.'
                WHEN definition IS NOT NULL THEN 'Run ' || definition
                ELSE 'Run its CREATE FUNCTION from idgen''s install script again.' END
    FROM installed LEFT JOIN here USING (signature)
    WHERE here.digest IS DISTINCT FROM installed.digest

    UNION ALL
    SELECT DISTINCT 'warning', format('%I.%I', nspname, proname),
           'another function has this name of idgen''s, so a call may reach it, or be ambiguous',
           'Rename it, or move it to a schema that is on no search_path.'
    FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
    WHERE proname = ANY (ARRAY(SELECT name FROM installed WHERE NOT starts_with(name, '_idgen_')))
      AND pronamespace IN (SELECT @helpers@._idgen_schemas_on_paths(callers_path))
      AND p.oid NOT IN (SELECT oid FROM here JOIN installed USING (signature));
END
$$;
