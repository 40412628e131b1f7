-- idgen @version@, the portable edition: unique IDs in plain SQL, for PostgreSQL 14 and later.
--
-- Run this as the database's owner, and then SELECT idgen_set_shard(N). The functions go into the
-- first schema of the search_path. Running it again, or a later release's, upgrades them in place.
DO $idgen_frame$
DECLARE
    state pg_catalog.pg_namespace;
    home pg_catalog.text := pg_catalog.current_schema();
    setting pg_catalog.text;
    before pg_catalog.jsonb := '{}';
BEGIN
    -- What is set here is for the transaction, in which the caller may have more to do.
    FOREACH setting IN ARRAY '{search_path, role, check_function_bodies}'::pg_catalog.text[] LOOP
        before := pg_catalog.jsonb_set(before, ARRAY[setting],
                                       pg_catalog.to_jsonb(pg_catalog.current_setting(setting)));
    END LOOP;
    SET LOCAL search_path = pg_catalog, pg_temp;
    SET LOCAL check_function_bodies = off;

    -- An upgrade is done where the functions are, and as the role that owns them.
    SELECT n.* INTO state FROM pg_namespace n JOIN pg_class ON relnamespace = n.oid
    WHERE nspname = '_idgen' AND relname = 'tick_idgen';
    IF FOUND THEN
        PERFORM set_config('role', pg_get_userbyid(state.nspowner), true);
        home := (SELECT min(nspname) FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
                 WHERE proname = '_idgen_installed' AND proowner = state.nspowner);
    END IF;
    IF home IS NULL OR home ~ E'["$''\\\\]' THEN
        RAISE invalid_schema_name USING
            MESSAGE = 'idgen needs a schema, whose name has no quote, dollar sign or backslash',
            HINT = 'Put one first on the search_path.';
    END IF;

    EXECUTE replace($idgen_script$
@script@
$idgen_script$, '@extschema@', quote_ident(home));

    FOR setting IN SELECT jsonb_object_keys(before) LOOP
        PERFORM pg_catalog.set_config(
            setting, pg_catalog.jsonb_extract_path_text(before, setting), true);
    END LOOP;
END
$idgen_frame$;
