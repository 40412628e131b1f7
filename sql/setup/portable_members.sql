-- Fails if the database has the native edition, or a later release. Otherwise saves the OIDs of the
-- objects that an earlier run created, whose privileges the script leaves unchanged. It calls none
-- of them, since any may be missing.
DO $$
DECLARE
    public_functions constant text[] := ARRAY(
        SELECT entry ->> 'signature'
        FROM jsonb_array_elements(current_setting('idgen_script.api')::jsonb) AS entry
        WHERE entry ->> 'editions' = 'both');
    earlier oid[] := ARRAY(
        SELECT oid FROM pg_proc
        WHERE pronamespace = '@extschema@'::regnamespace
          AND (starts_with(proname, '_idgen_') OR oid IN (
              SELECT to_regprocedure('@extschema@.' || f) FROM unnest(public_functions) AS f))
          AND (pg_get_userbyid(proowner) = current_user OR oid IN (
              SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
              WHERE extname = 'idgen' AND deptype = 'e')));
    release text;
BEGIN
    IF EXISTS (SELECT FROM pg_proc WHERE proname = '_idgen_serve' AND probin IS NOT NULL) THEN
        RAISE duplicate_object USING
            MESSAGE = 'this database has the native edition of idgen, of an earlier release',
            HINT = 'Upgrade that to @version@. It then has all the functions of this script.';
    END IF;
    -- Without one of these, a function that has one of our names is the user's.
    IF NOT EXISTS (SELECT FROM pg_proc WHERE oid = ANY (earlier)
                     AND proname IN ('_idgen_installed', '_idgen_presets')) THEN
        earlier := '{}';
    END IF;
    IF coalesce(to_regclass('_idgen.tick_idgen'), to_regclass('_idgen.turn')) IS NOT NULL THEN
        earlier := earlier || '_idgen'::regnamespace::oid
            || ARRAY(SELECT oid FROM pg_class WHERE relnamespace = '_idgen'::regnamespace);
    END IF;

    -- The functions and the state each say their release, since either may have been dropped.
    release := (
        SELECT number FROM (
            SELECT pg_get_functiondef(oid) FROM pg_proc
            WHERE oid = ANY (earlier) AND proname = 'idgen_version'
            UNION ALL
            SELECT obj_description(to_regnamespace('_idgen'), 'pg_namespace')) AS texts (text),
            substring(text, '[0-9]+[.][0-9]+[.][0-9]+') AS number
        ORDER BY string_to_array(number, '.')::int[] DESC NULLS LAST LIMIT 1);
    IF string_to_array(release, '.')::int[] > string_to_array('@version@', '.')::int[] THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database has idgen %s, and this script is of @version@',
                             release),
            HINT = 'Run the script of that release, or of a later one.';
    END IF;

    PERFORM set_config('idgen_script.earlier_release', coalesce(release, ''), true);
    PERFORM set_config('idgen_script.has_old_results', (release IN ('0.2.0', '0.3.0'))::text, true);
    PERFORM set_config('idgen_script.earlier_members', earlier::text, true);
    PERFORM set_config('idgen_script.earlier_rows',
                       ARRAY(SELECT ctid FROM pg_proc WHERE oid = ANY (earlier))::text, true);
    PERFORM set_config('idgen_script.own_schema_hint', 'Give idgen a schema of its own: '
        'CREATE SCHEMA idgen; SET search_path = idgen; and run this script again.', true);
END
$$;
