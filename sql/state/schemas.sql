-- Creates our own schemas. _idgen has the tables and sequences, out of the way of tools that list,
-- compare, truncate, restart or grant on everything in an application's schema.
--
-- The native edition also has a schema for its helper functions. The portable edition keeps those
-- beside its public functions, because a restore without privileges would close such a schema.
DO $$
DECLARE
    name text;
    role text;
BEGIN
    FOREACH name IN ARRAY array_remove(ARRAY['_idgen', '@helpers@'], '@extschema@') LOOP
        CONTINUE WHEN
            to_regnamespace(name) = ANY (current_setting('idgen_script.earlier_members')::oid[]);
        -- Rails creates every schema of its schema dump before it creates the extensions, so this
        -- one may exist. Its owner could replace our objects, so we drop it and create it again.
        IF to_regnamespace(name) IS NOT NULL THEN
            EXECUTE format('DROP SCHEMA %I', name);
        END IF;
        EXECUTE format('CREATE SCHEMA %I', name);
        -- Take back what ALTER DEFAULT PRIVILEGES has granted.
        FOR role IN
            SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM pg_namespace, aclexplode(nspacl) WHERE nspname = name AND grantee <> nspowner
        LOOP
            EXECUTE format('REVOKE ALL ON SCHEMA %I FROM %s', name, role);
        END LOOP;
    END LOOP;
EXCEPTION WHEN dependent_objects_still_exist THEN
    RAISE duplicate_schema USING
        MESSAGE = format('schema "%s" already exists, and is not empty', name),
        HINT = 'idgen needs a schema of that name. Rename yours.';
END
$$;
