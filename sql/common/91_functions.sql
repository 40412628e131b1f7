-- A record of our functions, by which idgen_check() tells if one has been replaced, and a later
-- release which are its own. It is a function, since a table's rows would be replicated, and left
-- out of a dump of the schema.
DO $$
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %s._idgen_installed() RETURNS jsonb
             LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS %L',
        '@extschema@',
        (SELECT format('SELECT %L::jsonb', jsonb_object_agg(signature, jsonb_build_object(
                    'digest', digest,
                    'definition', CASE WHEN probin IS NOT NULL THEN pg_get_functiondef(oid) END)))
         FROM @extschema@._idgen_functions_here() JOIN pg_proc USING (oid)
         WHERE oid <> ALL (current_setting('idgen_script.others')::oid[])
           AND name <> '_idgen_installed'));
END
$$;

-- The privileges on the functions that are new. Everything is taken back first, since ALTER DEFAULT
-- PRIVILEGES may have given each to an application's role.
DO $$
DECLARE
    function pg_proc;
    role text;
BEGIN
    FOR function IN
        SELECT * FROM pg_proc
        WHERE pronamespace = '@extschema@'::regnamespace
          AND oid <> ALL (current_setting('idgen_script.others')::oid[])
          AND oid <> ALL (current_setting('idgen_script.earlier_members')::oid[])
    LOOP
        EXECUTE format('REVOKE ALL ON ROUTINE %s FROM %s', function.oid::regprocedure, (
            SELECT concat_ws(', ', 'PUBLIC', string_agg(grantee::regrole::text, ', '))
            FROM aclexplode(function.proacl) WHERE grantee NOT IN (0, function.proowner)));
        role := @extschema@._idgen_default_caller(function);
        IF role IS NOT NULL THEN
            EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %s', function.oid::regprocedure, role);
        END IF;
    END LOOP;
END
$$;
