-- idgen's tables and sequences have a schema of their own, where the tools that list, compare,
-- truncate, restart or grant on everything in an application's schema do not meet them.

-- Rails creates each schema that it has seen before it creates the extensions. Whoever made such
-- a one could drop or replace what we put in it, so it is made anew.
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
