-- Converts the portable edition, if this database has it, to the native one in place. Its public
-- functions are added to the extension and then replaced, so the objects that depend on them stay.
-- Another role created those functions, so we never call them.
-- portable_to_native_end.sql does the rest.
DO $$
DECLARE
    -- The portable edition's list of its functions. We read the source, to avoid running it.
    recorded constant text := (
        SELECT prosrc FROM pg_proc WHERE oid = to_regprocedure('@extschema@._idgen_installed()'));
    -- Its owner can put anything on that list, so we also go by the functions that it really has.
    genuine constant text[] := ARRAY(
        SELECT entry ->> 'signature'
        FROM jsonb_array_elements(current_setting('idgen_script.api')::jsonb) AS entry
        WHERE entry ->> 'editions' = 'both');
    function pg_proc;
BEGIN
    IF to_regclass('_idgen.tick_idgen') IS NULL THEN
        RETURN;
    ELSIF recorded IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the portable edition of idgen is in another schema of this database',
            HINT = 'Name that schema: CREATE EXTENSION idgen SCHEMA its_name.';
    END IF;
    -- For changed_results.sql. This helper came with 0.4.0.
    PERFORM set_config('idgen_script.has_old_results',
                       (strpos(recorded, '_idgen_accepted_layouts') = 0)::text, true);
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
        ELSIF function.oid IN (SELECT to_regprocedure('@extschema@.' || signature)
                               FROM unnest(genuine) AS signature) THEN
            EXECUTE format('ALTER ROUTINE %1$s OWNER TO CURRENT_USER;
                            ALTER EXTENSION idgen ADD ROUTINE %1$s', function.oid::regprocedure);
        ELSE
            RAISE duplicate_function USING
                MESSAGE = format('the portable edition has a function that this release lacks: %s',
                                 function.oid::regprocedure),
                HINT = 'Install the native edition of the same release, or of a later one.';
        END IF;
    END LOOP;
END
$$;
