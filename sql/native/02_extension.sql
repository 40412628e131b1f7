-- pg_dump would repeat the control file's comment, which only a superuser can restore.
COMMENT ON EXTENSION idgen IS NULL;

-- The portable edition, where this database has it, becomes this one in place: its public functions
-- join the extension and are replaced, so that whatever uses them stays. They are another role's
-- work, and none is ever called here. 92_from_portable.sql finishes the change.
DO $$
DECLARE
    -- Its record of its own functions, read as it is stored, since calling it would run it.
    recorded constant text := (
        SELECT prosrc FROM pg_proc WHERE oid = to_regprocedure('@extschema@._idgen_installed()'));
    function pg_proc;
BEGIN
    IF to_regclass('_idgen.tick_idgen') IS NULL THEN
        RETURN;
    ELSIF recorded IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the portable edition of idgen is in another schema of this database',
            HINT = 'Name that schema: CREATE EXTENSION idgen SCHEMA its_name.';
    END IF;
    ALTER SCHEMA _idgen RENAME TO _idgen_portable;
    FOR function IN
        SELECT p.* FROM pg_proc p
        WHERE pronamespace = '@extschema@'::regnamespace AND (
            starts_with(proname::text, '_idgen_')
            OR strpos(recorded, format('"%s(%s)"', proname, (
                SELECT string_agg(typname, ', ' ORDER BY place)
                FROM unnest(proargtypes) WITH ORDINALITY AS a (oid, place)
                JOIN pg_type USING (oid)))) > 0)
    LOOP
        IF starts_with(function.proname::text, '_idgen_') THEN
            EXECUTE format('ALTER ROUTINE %s SET SCHEMA _idgen_portable',
                           function.oid::regprocedure);
        ELSE
            -- CREATE OR REPLACE takes this setting off again, which shows that it was replaced.
            EXECUTE format('ALTER FUNCTION %1$s SET application_name = ''not replaced'';
                            ALTER FUNCTION %1$s OWNER TO CURRENT_USER;
                            ALTER EXTENSION idgen ADD FUNCTION %1$s', function.oid::regprocedure);
        END IF;
    END LOOP;
END
$$;

-- What is ours already keeps its privileges.
SELECT set_config('idgen_script.earlier_members', ARRAY(
           SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
           WHERE refclassid = e.tableoid AND extname = 'idgen' AND deptype = 'e')::text, true),
       set_config('idgen_script.own_schema_hint', 'Give idgen a schema of its own: '
                  'CREATE SCHEMA idgen; CREATE EXTENSION idgen SCHEMA idgen.', true);
