-- What an earlier run has made is ours already, and keeps its privileges.
DO $$
DECLARE
    earlier oid[] := '{}';
BEGIN
    IF to_regclass('_idgen.ceiling') IS NOT NULL OR EXISTS (
        SELECT FROM pg_proc WHERE proname = '_idgen_serve' AND probin IS NOT NULL) THEN
        RAISE duplicate_object USING
            MESSAGE = 'this database has the native edition of idgen',
            DETAIL = 'That has all the functions of the portable edition.';
    ELSIF to_regclass('_idgen.tick_idgen') IS NOT NULL THEN
        earlier := ARRAY(
            SELECT oid FROM @extschema@._idgen_functions_here()
            WHERE name = '_idgen_installed'
               OR jsonb_exists(@extschema@._idgen_installed(), signature)
            UNION ALL
            SELECT oid FROM pg_class WHERE relnamespace = '_idgen'::regnamespace
            UNION ALL
            SELECT '_idgen'::regnamespace);
    END IF;
    PERFORM set_config('idgen_script.earlier_members', earlier::text, true);
    PERFORM set_config('idgen_script.own_schema_hint', 'Give idgen a schema of its own: '
        'CREATE SCHEMA idgen; SET search_path = idgen; and run this script again.', true);
END
$$;
