-- Drops every object of the portable edition. Nothing has CASCADE, so an object of the user's that
-- depends on one of them makes it all fail, and PostgreSQL names that object.
DO $$
DECLARE
    members constant oid[] := current_setting('idgen_script.earlier_members');
    statement text;
    dependents text;
BEGIN
    FOR statement IN
        SELECT format('DROP %s %s', kind, string_agg(name, ', ')) FROM (
            SELECT 1, 'ROUTINE', oid::regprocedure::text FROM pg_proc WHERE oid = ANY (members)
            UNION ALL
            SELECT step, kind, oid::regclass::text FROM pg_class
            JOIN (VALUES (2, 'MATERIALIZED VIEW', 'm'), (3, 'VIEW', 'v'), (4, 'TABLE', 'r'),
                         (5, 'SEQUENCE', 'S')) AS kinds (step, kind, letter)
              ON relkind = letter::"char"
            WHERE oid = ANY (members)
            UNION ALL
            SELECT 6, 'ROUTINE', oid::regprocedure::text FROM pg_proc
            WHERE pronamespace = ANY (members)
            UNION ALL
            SELECT 7, 'SCHEMA', nspname FROM pg_namespace WHERE oid = ANY (members)
        ) AS objects (step, kind, name)
        GROUP BY step, kind ORDER BY step
    LOOP
        EXECUTE statement;
    END LOOP;
EXCEPTION WHEN dependent_objects_still_exist THEN
    GET STACKED DIAGNOSTICS dependents = PG_EXCEPTION_DETAIL;
    RAISE dependent_objects_still_exist USING
        MESSAGE = 'cannot uninstall idgen, since other objects depend on it', DETAIL = dependents,
        HINT = 'Change or drop those, and run this again.';
END
$$;
