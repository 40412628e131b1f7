\echo Use "CREATE EXTENSION idgen" or "ALTER EXTENSION idgen UPDATE" to load this file. \quit

-- This runs as a superuser, in a schema where others may have put functions, operators and
-- aggregates. So that none of theirs is ever picked, the schema leaves the search path before
-- anything is called, and each call to a function of ours has arguments of exactly its types.
SET LOCAL search_path = pg_catalog, pg_temp;

-- A session's settings must not change what is made. Only E'' strings hold a backslash in these
-- files, since the script has been parsed, under standard_conforming_strings, before it starts.
SET LOCAL default_tablespace = '';
SET LOCAL default_table_access_method = heap;
SET LOCAL transform_null_equals = off;
SET LOCAL array_nulls = on;
SET LOCAL quote_all_identifiers = off;

-- pg_dump would repeat the control file's comment, which only a superuser can restore.
COMMENT ON EXTENSION idgen IS NULL;

-- A second function with one of our names would make calls to both ambiguous. In an update, only
-- the names that are new count.
DO $$
DECLARE
    public_names constant name[] := ARRAY[
        'base62_decode', 'base62_encode', 'created_between', 'current_shard_id', 'id_alphabet',
        'idgen_catch_up', 'idgen_check', 'idgen_health', 'idgen_set_shard', 'idgen_uuidv4',
        'idgen_migration_plan', 'idgen_uuidv7', 'idgen_version', 'interleave_sequence',
        'nanoid', 'nanoid_collision_probability', 'nanoid_length_needed', 'range_advance',
        'range_alter', 'range_claim', 'range_create', 'range_drop', 'range_next', 'sequence_of',
        'shard_id_of', 'shard_release', 'shard_revoke', 'short_code', 'short_code_decode',
        'snowflake_adopt', 'snowflake_advance', 'snowflake_layout', 'snowflake_make',
        'snowflake_min', 'snowflake_next', 'snowflake_next_as', 'snowflake_nextval',
        'snowflake_register',
        'snowflake_revert', 'snowflake_rewind', 'timestamp_of', 'typeid', 'typeid_prefix',
        'typeid_to_uuid', 'ulid', 'ulid_at', 'ulid_min', 'ulid_to_uuid', 'uuid_to_typeid',
        'uuid_to_ulid', 'uuidv4', 'uuidv7', 'uuidv7_at', 'uuidv7_min'];
    extension constant pg_extension := (SELECT e FROM pg_extension e WHERE extname = 'idgen');
    members constant oid[] := ARRAY(
        SELECT objid FROM pg_depend
        WHERE (refclassid, refobjid, deptype) = ('pg_extension'::regclass, extension.oid, 'e'));
    clashes constant text := (
        SELECT string_agg(oid::regprocedure::text, ', ' ORDER BY proname, oid)
        FROM pg_proc
        WHERE pronamespace = extension.extnamespace
          AND (starts_with(proname::text, '_idgen_') OR proname = ANY (public_names))
          AND proname NOT IN (SELECT proname FROM pg_proc WHERE oid = ANY (members)));
BEGIN
    IF clashes IS NOT NULL THEN
        RAISE duplicate_function USING
            MESSAGE = format('schema "%s" already has a function with a name that idgen uses',
                             (SELECT nspname FROM pg_namespace WHERE oid = extension.extnamespace)),
            DETAIL = format('It has %s.', clashes),
            HINT = CASE WHEN members = '{}'
                THEN 'Give idgen a schema of its own: '
                     'CREATE SCHEMA idgen; CREATE EXTENSION idgen SCHEMA idgen.'
                ELSE 'Rename it, or move it to another schema.' END;
    END IF;
    -- For the end of the script: an update leaves the privileges on these as it finds them.
    PERFORM set_config('idgen_script.earlier_members', members::text, true);
END
$$;

-- Our PL/pgSQL names the schema as it is called now, and some of it runs as a superuser. If the
-- schema's owner could rename it, they could put objects of their own under the old name.
CREATE OR REPLACE FUNCTION @extschema@._idgen_keep_schema() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regnamespace('@extschema@')
       IS DISTINCT FROM (SELECT extnamespace FROM pg_extension WHERE extname = 'idgen') THEN
        RAISE feature_not_supported USING
            MESSAGE = 'cannot rename schema @extschema@, which holds extension idgen';
    END IF;
END
$$;
DROP EVENT TRIGGER IF EXISTS _idgen_keep_schema;
CREATE EVENT TRIGGER _idgen_keep_schema ON ddl_command_end WHEN TAG IN ('ALTER SCHEMA')
    EXECUTE FUNCTION @extschema@._idgen_keep_schema();
ALTER EVENT TRIGGER _idgen_keep_schema ENABLE ALWAYS;
