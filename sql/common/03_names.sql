-- A second function with one of our names would make calls to both ambiguous. In an update, only
-- the names that are new count. `idgen_script.earlier_members` has what is ours already.
DO $$
DECLARE
    public_names constant name[] := ARRAY[
        'base62_decode', 'base62_encode', 'created_between', 'current_shard_id', 'id_alphabet',
        'idgen_catch_up', 'idgen_check', 'idgen_health', 'idgen_migration_plan', 'idgen_set_shard',
        'idgen_uuidv4', 'idgen_uuidv7', 'idgen_version', 'id_inspect', 'interleave_sequence',
        'nanoid', 'nanoid_collision_probability', 'nanoid_length_needed', 'range_advance',
        'range_alter', 'range_claim', 'range_create', 'range_drop', 'range_next', 'sequence_of',
        'shard_id_of', 'shard_release', 'shard_revoke', 'short_code', 'short_code_decode',
        'snowflake_adopt', 'snowflake_advance', 'snowflake_layout', 'snowflake_make',
        'snowflake_min', 'snowflake_next', 'snowflake_next_as', 'snowflake_nextval',
        'snowflake_register',
        'snowflake_revert', 'snowflake_rewind', 'timestamp_of', 'typeid', 'typeid_prefix',
        'typeid_to_uuid', 'ulid', 'ulid_at', 'ulid_between', 'ulid_min', 'ulid_to_uuid',
        'uuid_to_typeid', 'uuid_to_ulid', 'uuidv4', 'uuidv7', 'uuidv7_at', 'uuidv7_between',
        'uuidv7_min'];
    earlier constant oid[] := current_setting('idgen_script.earlier_members');
    home constant pg_namespace :=
        (SELECT n FROM pg_namespace n WHERE oid = '@extschema@'::regnamespace);
    clashes constant text := (
        SELECT string_agg(oid::regprocedure::text, ', ' ORDER BY proname, oid)
        FROM pg_proc
        WHERE pronamespace = home.oid
          AND (starts_with(proname::text, '_idgen_') OR proname = ANY (public_names))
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
    -- For the end of the script, where every other function in the schema is ours.
    PERFORM set_config('idgen_script.others', ARRAY(
        SELECT oid FROM pg_proc WHERE pronamespace = home.oid AND oid <> ALL (earlier)
    )::text, true);
END
$$;
