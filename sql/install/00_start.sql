-- The install script is the files of this folder, joined in the order of their names.
\echo Use "CREATE EXTENSION idgen" to load this file. \quit

-- A second function with one of our names would make calls to both ambiguous.
DO $$
DECLARE
    clashes text := (
        SELECT string_agg(p.oid::regprocedure::text, ', ' ORDER BY p.proname, p.oid)
        FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
        WHERE n.nspname = pg_catalog.current_schema()
          AND (pg_catalog.starts_with(p.proname::text, '_idgen_'::text) OR p.proname = ANY (ARRAY[
              'base62_decode', 'base62_encode', 'created_between', 'current_shard_id', 'id_alphabet',
              'idgen_check', 'idgen_health', 'idgen_uuidv4', 'idgen_uuidv7', 'interleave_sequence',
              'nanoid', 'nanoid_collision_probability', 'nanoid_length_needed',
              'range_advance', 'range_alter', 'range_claim', 'range_create', 'range_drop', 'range_next',
              'sequence_of', 'shard_id_of', 'shard_release', 'shard_revoke', 'short_code', 'short_code_decode',
              'snowflake_adopt', 'snowflake_advance', 'snowflake_layout', 'snowflake_make', 'snowflake_min',
              'snowflake_next', 'snowflake_nextval', 'snowflake_register', 'snowflake_revert', 'snowflake_rewind',
              'timestamp_of', 'typeid', 'typeid_prefix', 'typeid_to_uuid', 'ulid', 'ulid_at', 'ulid_min',
              'ulid_to_uuid', 'uuid_to_typeid', 'uuid_to_ulid', 'uuidv4', 'uuidv7', 'uuidv7_at', 'uuidv7_min'
          ]::name[])));
BEGIN
    IF clashes IS NOT NULL THEN
        RAISE duplicate_function USING
            MESSAGE = pg_catalog.concat('schema "', pg_catalog.current_schema(), '" already has a function with a name that idgen uses'),
            DETAIL = pg_catalog.concat('It has ', clashes, '.'),
            HINT = 'Give idgen a schema of its own: CREATE SCHEMA idgen; CREATE EXTENSION idgen SCHEMA idgen.';
    END IF;
END
$$;

-- From here on, others' objects in the extension's schema cannot stand in for PostgreSQL's.
SET LOCAL search_path = pg_catalog, pg_temp;

-- Our PL/pgSQL names the schema as it is called now, and some of it runs as a superuser. If the
-- schema's owner could rename it, they could put objects of their own under the old name.
CREATE FUNCTION @extschema@._idgen_keep_schema() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'idgen')
       <> (parse_ident('@extschema@'))[1] THEN
        RAISE feature_not_supported USING MESSAGE = 'cannot rename schema @extschema@, which holds extension idgen';
    END IF;
END
$$;
CREATE EVENT TRIGGER _idgen_keep_schema ON ddl_command_end WHEN TAG IN ('ALTER SCHEMA')
    EXECUTE FUNCTION @extschema@._idgen_keep_schema();
ALTER EVENT TRIGGER _idgen_keep_schema ENABLE ALWAYS;
