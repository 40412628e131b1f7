-- Fails if the schema has another function with one of our names, since calls to both would be
-- ambiguous. An update checks only the new names; `idgen_script.earlier_members` has the OIDs of
-- our existing objects. The list has both editions' names, so that a portable installation can
-- later be converted to the native edition.
DO $$
DECLARE
    public_names constant name[] := ARRAY(
        SELECT split_part(entry ->> 'signature', '(', 1)
        FROM jsonb_array_elements(current_setting('idgen_script.api')::jsonb) AS entry);
    earlier constant oid[] := current_setting('idgen_script.earlier_members');
    home constant pg_namespace :=
        (SELECT n FROM pg_namespace n WHERE oid = '@extschema@'::regnamespace);
    clashes constant text := (
        SELECT string_agg(oid::regprocedure::text, ', ' ORDER BY proname, oid)
        FROM pg_proc
        WHERE pronamespace = home.oid
          AND (proname = ANY (public_names)
               OR starts_with(proname::text, '_idgen_') AND '@helpers@' = '@extschema@')
          AND oid <> ALL (earlier)
          AND proname NOT IN (SELECT proname FROM pg_proc WHERE oid = ANY (earlier)));
BEGIN
    IF clashes IS NOT NULL THEN
        RAISE duplicate_function USING
            MESSAGE = format('schema "%s" already has a function with a name that idgen uses',
                             home.nspname),
            DETAIL = format('It has %s.', clashes),
            HINT = CASE WHEN earlier = '{}' THEN current_setting('idgen_script.own_schema_hint')
                        ELSE 'Rename it, or move it to another schema.' END;
    END IF;
    -- Saves the functions that are not ours. At the end of the script, all the rest are ours.
    PERFORM set_config('idgen_script.others', ARRAY(
        SELECT oid FROM pg_proc WHERE pronamespace = home.oid AND oid <> ALL (earlier)
    )::text, true);
END
$$;
