-- Creates schema _idgen for our tables and sequences. That keeps them away from tools that list,
-- compare, truncate, restart or grant on everything in an application's schema.

-- Rails creates every schema in its schema dump before it creates the extensions, so this one may
-- exist already. Its owner could drop or replace our objects, so we drop it and create it again.
DO $$
BEGIN
    IF to_regnamespace('_idgen') = ANY (current_setting('idgen_script.earlier_members')::oid[]) THEN
        RETURN;
    ELSIF to_regnamespace('_idgen') IS NOT NULL THEN
        DROP SCHEMA _idgen;
    END IF;
    CREATE SCHEMA _idgen;
EXCEPTION WHEN dependent_objects_still_exist THEN
    RAISE duplicate_schema USING
        MESSAGE = 'schema "_idgen" already exists, and is not empty',
        HINT = 'idgen keeps its state in a schema of that name. Rename yours.';
END
$$;
