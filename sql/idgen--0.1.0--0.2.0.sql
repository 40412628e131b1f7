-- Made by scripts/join-sql from the folders beside this file. Change those, and run "make sql".
\echo Use "CREATE EXTENSION idgen" or "ALTER EXTENSION idgen UPDATE" to load this file. \quit

-- This may run as a superuser, in a schema where others have put functions, operators and
-- aggregates. So that none of theirs is ever picked, the schema leaves the search path before
-- anything is called, and each call to a function of ours has arguments of exactly its types.
SET LOCAL search_path = pg_catalog, pg_temp;

-- A session's settings must not change what is made. Only E'' strings hold a backslash in these
-- files, since the script has been parsed, under standard_conforming_strings, before it starts.
SELECT set_config('idgen_script.callers_settings', jsonb_object_agg(name, setting)::text, true)
FROM pg_settings WHERE name IN ('default_tablespace', 'default_table_access_method',
                                'transform_null_equals', 'array_nulls', 'quote_all_identifiers');
SET LOCAL default_tablespace = '';
SET LOCAL default_table_access_method = heap;
SET LOCAL transform_null_equals = off;
SET LOCAL array_nulls = on;
SET LOCAL quote_all_identifiers = off;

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

-- A second function with one of our names would make calls to both ambiguous. In an update, only
-- the names that are new count. `idgen_script.earlier_members` has what is ours already.
DO $$
DECLARE
    public_names constant name[] := ARRAY[
        'base62_decode', 'base62_encode', 'created_between', 'current_shard_id', 'id_alphabet',
        'idgen_catch_up', 'idgen_check', 'idgen_health', 'idgen_set_shard', 'idgen_uuidv4',
        'idgen_uuidv7', 'idgen_version', 'interleave_sequence',
        'nanoid', 'nanoid_collision_probability', 'nanoid_length_needed', 'range_advance',
        'range_alter', 'range_claim', 'range_create', 'range_drop', 'range_next', 'sequence_of',
        'shard_id_of', 'shard_release', 'shard_revoke', 'short_code', 'short_code_decode',
        'snowflake_adopt', 'snowflake_advance', 'snowflake_layout', 'snowflake_make',
        'snowflake_min', 'snowflake_next', 'snowflake_next_as', 'snowflake_nextval',
        'snowflake_register',
        'snowflake_revert', 'snowflake_rewind', 'timestamp_of', 'typeid', 'typeid_prefix',
        'typeid_to_uuid', 'ulid', 'ulid_at', 'ulid_min', 'ulid_to_uuid', 'uuid_to_typeid',
        'uuid_to_ulid', 'uuidv4', 'uuidv7', 'uuidv7_at', 'uuidv7_min'];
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

-- From what 0.1.0 stored to what sql/native/05_state.sql makes. The objects are moved and not
-- copied, so their values, their grants and whatever refers to them stay.

-- What uses the tables' types or their columns "seq" makes way, and is made again further on.
DROP FUNCTION @extschema@._idgen_schema_findings(text, jsonb), @extschema@._idgen_defaults(),
    @extschema@._idgen_counter_checked(@extschema@._idgen_counters),
    @extschema@._idgen_counter_held(text, text);
CREATE OR REPLACE VIEW @extschema@.idgen_counters AS
SELECT namespace, name, min_value, max_value, step, max_claim, datacenter,
       NULL::bigint AS next_value, NULL::numeric AS remaining
FROM @extschema@._idgen_counters;
CREATE OR REPLACE VIEW @extschema@.idgen_ranges AS
SELECT namespace, name, first_id, last_id, holder, claimed_at
FROM @extschema@._idgen_ledger, @extschema@._idgen_counters;

-- There is no function that undoes pg_extension_config_dump().
UPDATE pg_extension SET extconfig = NULL, extcondition = NULL WHERE extname = 'idgen';

ALTER SEQUENCE @extschema@._idgen_ceiling SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_generators SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_counters SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_ledger SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_leases SET SCHEMA _idgen;

-- This renames the indexes too.
DO $$
DECLARE
    old_name name;
BEGIN
    FOR old_name IN SELECT relname FROM pg_class WHERE relnamespace = '_idgen'::regnamespace LOOP
        EXECUTE format('ALTER TABLE _idgen.%I RENAME TO %I',
                       old_name, substr(old_name, length('_idgen_') + 1));
    END LOOP;
END
$$;

ALTER TABLE _idgen.generators ALTER COLUMN seq TYPE oid;
ALTER TABLE _idgen.counters ALTER COLUMN seq TYPE oid;
ALTER TABLE _idgen.ledger ALTER COLUMN seq TYPE oid;

-- The ceilings of snowflake_next_as(). src/snowflake/pool.rs says how they are used.
DO $$
DECLARE
    sequence_name text;
BEGIN
    FOR sequence_name IN
        SELECT 'layout_' || place || part
        FROM generate_series(1, 16) AS place, unnest(ARRAY['', '_epoch', '_fields']) AS part
    LOOP
        EXECUTE format('CREATE SEQUENCE _idgen.%I AS bigint MINVALUE -9223372036854775808 START 0',
                       sequence_name);
    END LOOP;
END
$$;
CREATE SEQUENCE _idgen.other_layouts AS bigint MINVALUE 0;

-- How a server that shuts down leaves its leases to a standby; see src/coordinator/handover.rs. It
-- vouches for the WAL before it, so no dump may carry it.
CREATE SEQUENCE _idgen.handover AS bigint MINVALUE 0;
CREATE INDEX leases_run ON _idgen.leases (namespace, run);

-- A publication FOR ALL TABLES takes in ours, but another server's generators, counters and
-- leases are not this one's. Replication writes with no query, unlike a connection that has only
-- set session_replication_role, and from outside any trigger.
CREATE OR REPLACE FUNCTION @extschema@._idgen_ignore_replicated() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_query() IS NULL AND pg_trigger_depth() = 1 THEN
        RETURN NULL;
    ELSIF TG_OP = 'DELETE' THEN
        RETURN OLD;
    END IF;
    RETURN NEW;
END
$$;

DO $$
DECLARE
    table_name text;
BEGIN
    FOREACH table_name IN ARRAY '{generators,counters,ledger,leases}'::text[] LOOP
        EXECUTE format('CREATE TRIGGER ignore_replicated
                        BEFORE INSERT OR UPDATE OR DELETE ON _idgen.%I FOR EACH ROW
                        EXECUTE FUNCTION %s._idgen_ignore_replicated()',
                       table_name, '@extschema@');
        EXECUTE format('ALTER TABLE _idgen.%I ENABLE REPLICA TRIGGER ignore_replicated',
                       table_name);
    END LOOP;
END
$$;

-- A dump of 0.1.0 copies its rows into these, which stand where its tables did and have their
-- columns, and one more; see 55_dumps_of_0_1_0.sql. With OFFSET 0, nobody can update through them.
CREATE OR REPLACE VIEW @extschema@._idgen_generators AS
SELECT format('%I.%I', nspname, relname) COLLATE "C" AS seq, layout, shard_id,
       false AS was_replica
FROM _idgen.generators
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;

CREATE OR REPLACE VIEW @extschema@._idgen_counters AS
SELECT namespace, name, format('%I.%I', nspname, relname) COLLATE "C" AS seq,
       min_value, max_value, step, max_claim, datacenter, false AS was_replica
FROM _idgen.counters
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;

CREATE OR REPLACE VIEW @extschema@._idgen_ledger AS
SELECT format('%I.%I', nspname, relname) COLLATE "C" AS seq, first_id, last_id, holder, claimed_at,
       false AS was_replica
FROM _idgen.ledger
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;

CREATE OR REPLACE VIEW @extschema@._idgen_leases AS
SELECT *, false AS was_replica FROM _idgen.leases OFFSET 0;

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

-- Snowflake generators.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_as';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text, shard_id bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_as';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_nextval';
COMMENT ON FUNCTION @extschema@.snowflake_nextval(regclass) IS
    'The next snowflake from a named generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(seq regclass, shard_id bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_nextval';
COMMENT ON FUNCTION @extschema@.snowflake_nextval(regclass, bigint) IS
    'The next snowflake from a named generator, for a given shard';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_register(
    seq regclass, layout text DEFAULT 'idgen', shard_id bigint DEFAULT NULL)
    RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_snowflake_register';
COMMENT ON FUNCTION @extschema@.snowflake_register(regclass, text, bigint) IS
    'Makes a sequence a named generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint, seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance';
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint, regclass) IS
    'Makes every later ID of a named generator higher than a given one';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind(seq regclass) RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';
COMMENT ON FUNCTION @extschema@.snowflake_rewind(regclass) IS
    'Lowers a named generator''s ceiling to now, after a clock leapt forward; IDs can repeat';

CREATE OR REPLACE FUNCTION @extschema@.idgen_set_shard(shard_id bigint) RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_set_shard';

-- What the rest of the script needs of generators. src/snowflake/internal.rs describes each.

CREATE OR REPLACE FUNCTION @extschema@._idgen_registration(
    seq regclass, OUT layout text, OUT shard_id int)
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_registration';

-- current_shard_id(), but NULL where that would refuse.
CREATE OR REPLACE FUNCTION @extschema@._idgen_database_shard() RETURNS int
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @extschema@.current_shard_id();
EXCEPTION WHEN object_not_in_prerequisite_state OR sql_routine_exception
            OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_pooled_layout(place int) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_pooled_layout';

CREATE OR REPLACE FUNCTION @extschema@._idgen_layout_label(layout text) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_layout_label';

CREATE OR REPLACE FUNCTION @extschema@._idgen_ceiling_of(layout text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_ceiling_of';

CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_layout(layout text, past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_layout';

CREATE OR REPLACE FUNCTION @extschema@._idgen_overflow_ceiling() RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_overflow_ceiling';

CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_overflow(past_ms bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_overflow';

CREATE OR REPLACE FUNCTION @extschema@._idgen_mark_generator(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_mark_generator';

-- Marking a sequence locks it until the commit, and thousands of locks would overflow the server's
-- table of them. idgen_check() finds the generators that are left out.
CREATE OR REPLACE FUNCTION @extschema@._idgen_mark_if_room(seq regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    room constant bigint := current_setting('max_locks_per_transaction')::bigint
                          * current_setting('max_connections')::bigint / 8;
    marked constant bigint :=
        coalesce(nullif(current_setting('idgen_script.marked', true), ''), '0');
BEGIN
    IF marked < room THEN
        PERFORM @extschema@._idgen_mark_generator(seq);
        PERFORM set_config('idgen_script.marked', (marked + 1)::text, true);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_generator_dropped(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_generator_dropped';

-- A dropped sequence's OID may come back, and must not bring the registration with it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_forget_dropped() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_generator_dropped(objid::regclass)
    FROM pg_event_trigger_dropped_objects()
    WHERE object_type = 'sequence' AND NOT is_temporary;
END
$$;
DROP EVENT TRIGGER IF EXISTS _idgen_forget_dropped;
CREATE EVENT TRIGGER _idgen_forget_dropped ON sql_drop
    EXECUTE FUNCTION @extschema@._idgen_forget_dropped();
ALTER EVENT TRIGGER _idgen_forget_dropped ENABLE ALWAYS;

-- Reading IDs, and bounds for time ranges.

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_bigint';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint, layout text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_bigint';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id uuid) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_uuid';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_text';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_make';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_make';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_min';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_min';

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_min(ts timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7_min';

CREATE OR REPLACE FUNCTION @extschema@.ulid_min(ts timestamptz) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_min';

-- ulid_min() as a uuid: without the version bits, so that it is below any ULID too.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uuid_floor(ts timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_floor';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(layout text DEFAULT 'idgen',
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz,
    OUT javascript_safe boolean)
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_layout';

-- 128-bit IDs. On PostgreSQL 18 a plain uuidv7() or uuidv4() is the built-in one.

CREATE OR REPLACE FUNCTION @extschema@.uuidv7() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7';

CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv7() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7';

CREATE OR REPLACE FUNCTION @extschema@.uuidv4() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv4';

CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv4() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv4';

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_at(ts timestamptz) RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7_at';

CREATE OR REPLACE FUNCTION @extschema@.ulid() RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid';

CREATE OR REPLACE FUNCTION @extschema@.ulid_at(ts timestamptz) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_at';

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_uuid(ulid text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_to_uuid';

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_ulid(id uuid) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_to_ulid';

CREATE OR REPLACE FUNCTION @extschema@.typeid(prefix text) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid';

CREATE OR REPLACE FUNCTION @extschema@.typeid_to_uuid(typeid text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid_to_uuid';

CREATE OR REPLACE FUNCTION @extschema@.typeid_prefix(typeid text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid_prefix';

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_typeid(prefix text, id uuid) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_to_typeid';

-- Text IDs. The default alphabets are id_alphabet('url') and id_alphabet('base62').

CREATE OR REPLACE FUNCTION @extschema@.nanoid(len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_nanoid';

CREATE OR REPLACE FUNCTION @extschema@.id_alphabet(name text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_alphabet';

CREATE OR REPLACE FUNCTION @extschema@.nanoid_collision_probability(
    ids float8, len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    AS 'MODULE_PATHNAME', 'idgen_nanoid_collision_probability';

CREATE OR REPLACE FUNCTION @extschema@.nanoid_length_needed(ids float8, probability float8,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_nanoid_length_needed';

CREATE OR REPLACE FUNCTION @extschema@.base62_encode(n bigint, width int DEFAULT 0) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_base62_encode';

CREATE OR REPLACE FUNCTION @extschema@.base62_decode(code text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_base62_decode';

CREATE OR REPLACE FUNCTION @extschema@.short_code(n bigint, key bytea, len int DEFAULT 7,
    alphabet text DEFAULT '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz')
    RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_short_code';
COMMENT ON FUNCTION @extschema@.short_code(bigint, bytea, int, text) IS
    'A number enciphered with FF1 into a code that no other number has';

CREATE OR REPLACE FUNCTION @extschema@.short_code_decode(code text, key bytea,
    alphabet text DEFAULT '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz')
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_short_code_decode';
COMMENT ON FUNCTION @extschema@.short_code_decode(text, bytea, text) IS
    'The number that a short code stands for';

-- Time ranges, as conditions on the ID.

-- Not STRICT and with no SET clause, so that the planner inlines them.
CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id bigint, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@.snowflake_min(since) AND id < @extschema@.snowflake_min(until);
COMMENT ON FUNCTION @extschema@.created_between(bigint, timestamptz, timestamptz) IS
    'Whether a snowflake is dated from one time up to another; uses an index on the ID';

CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id bigint, since timestamptz, until timestamptz, layout text)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@.snowflake_min(since, layout)
       AND id < @extschema@.snowflake_min(until, layout);
COMMENT ON FUNCTION @extschema@.created_between(bigint, timestamptz, timestamptz, text) IS
    'Whether a snowflake of a given layout is dated from one time up to another; uses an index';

CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id uuid, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@._idgen_uuid_floor(since) AND id < @extschema@._idgen_uuid_floor(until);
COMMENT ON FUNCTION @extschema@.created_between(uuid, timestamptz, timestamptz) IS
    'Whether a UUIDv7 or ULID is dated from one time up to another; uses an index on the ID';

-- Counters, and the ranges cut from them.

CREATE OR REPLACE FUNCTION @extschema@.range_next(name text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_range_next';
COMMENT ON FUNCTION @extschema@.range_next(text) IS
    'The next value from the ranges that this database holds';

CREATE OR REPLACE FUNCTION @extschema@.range_claim(name text, size bigint)
    RETURNS TABLE (first_id bigint, last_id bigint)
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'idgen_range_claim';
COMMENT ON FUNCTION @extschema@.range_claim(text, bigint) IS
    'Takes a range from a counter for good';

CREATE OR REPLACE FUNCTION @extschema@.range_advance(name text, past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_range_advance';
COMMENT ON FUNCTION @extschema@.range_advance(text, bigint) IS
    'Makes every later range of a counter start above a value';

-- How far a counter's sequence has been handed out; NULL while DDL has it locked.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_used(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_used';

-- If this database has yet to issue `value` from a range that it holds: its next value.
CREATE OR REPLACE FUNCTION @extschema@._idgen_next_in_hand(seq regclass, value bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_next_in_hand';

-- Writes the ledger, and keeps a counter's latest 1,000 claims. It never waits for another claim.
CREATE OR REPLACE FUNCTION @extschema@._idgen_record(
    counter oid, first_id bigint, last_id bigint, holder text)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    client constant text := concat_ws(' ',
        session_user || '@' || coalesce(host(inet_client_addr()), 'local'),
        nullif(current_setting('application_name'), ''));
BEGIN
    INSERT INTO _idgen.ledger
    VALUES (counter, first_id, last_id, coalesce(nullif(holder, ''), client), clock_timestamp());
    -- Reading the ledger can fail a serializable transaction at its commit, so few trim it.
    IF current_setting('transaction_isolation') = 'serializable'
       AND get_byte(uuid_send(gen_random_uuid()), 0) >= 4 THEN
        RETURN;
    END IF;
    DECLARE
        oldest_kept bigint := (SELECT l.first_id FROM _idgen.ledger l WHERE seq = counter
                               ORDER BY 1 DESC OFFSET 999 LIMIT 1);
    BEGIN
        DELETE FROM _idgen.ledger WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM _idgen.ledger l
            WHERE seq = counter AND l.first_id < oldest_kept FOR UPDATE SKIP LOCKED));
    EXCEPTION WHEN serialization_failure THEN
        NULL;  -- A claim since our snapshot has done the trimming.
    END;
END
$$;

CREATE OR REPLACE VIEW @extschema@.idgen_counters AS
SELECT namespace, name, min_value, max_value, step, max_claim, datacenter,
       CASE WHEN used < max_value THEN used + 1 END AS next_value,
       max_value::numeric - used AS remaining
FROM _idgen.counters, @extschema@._idgen_counter_used(seq::regclass) AS used;
COMMENT ON VIEW @extschema@.idgen_counters IS
    'The counters of this coordinator, and what is left of each';

CREATE OR REPLACE VIEW @extschema@.idgen_ranges AS
SELECT namespace, name, first_id, last_id, holder, claimed_at
FROM _idgen.ledger JOIN _idgen.counters USING (seq);
COMMENT ON VIEW @extschema@.idgen_ranges IS
    'Who took which range, and when: the latest 1,000 of each counter';

-- A counter's sequence. It is no member of the extension, so pg_dump dumps it like any other, and
-- its comment has the counter's definition, which thus reaches a dump of the schema alone.

-- Holds claims back until this transaction ends.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_hold(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_hold';

-- Has DROP EXTENSION take a counter's sequence with it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_bind(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_bind';

CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_added() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_counter_bind(NEW.seq::regclass);
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER _idgen_counter_added AFTER INSERT ON _idgen.counters
    FOR EACH ROW EXECUTE FUNCTION @extschema@._idgen_counter_added();

-- pg_upgrade loses the bonds, and a dump can bring a sequence without its counter.
CREATE OR REPLACE FUNCTION @extschema@._idgen_bind_counters() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RETURN;
    END IF;
    PERFORM @extschema@._idgen_counter_bind(c.oid::regclass)
    FROM pg_class c
    WHERE relkind = 'S'
      AND (relnamespace = '_idgen'::regnamespace OR c.oid IN (SELECT seq FROM _idgen.counters))
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE (classid, objid) = ('pg_class'::regclass, c.oid)
                        AND refclassid = 'pg_extension'::regclass);
END
$$;
CREATE EVENT TRIGGER _idgen_bind_counters ON ddl_command_start WHEN TAG IN ('DROP EXTENSION')
    EXECUTE FUNCTION @extschema@._idgen_bind_counters();
ALTER EVENT TRIGGER _idgen_bind_counters ENABLE ALWAYS;

-- The same in every database, since a dump of the data alone sets the sequence by its name.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_sequence_name(namespace text, counter text)
    RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN '_idgen.counter_' || left(encode(sha256(
    convert_to(namespace, 'UTF8') || decode('00', 'hex') || convert_to(counter, 'UTF8')
), 'hex'), 24);

-- Gives a sequence another schema and name, which come as one qualified name.
CREATE OR REPLACE FUNCTION @extschema@._idgen_move_sequence(seq regclass, destination text)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts constant text[] := parse_ident(destination);
BEGIN
    EXECUTE format('ALTER SEQUENCE %s SET SCHEMA %I', seq, parts[1]);
    IF to_regclass(destination) IS DISTINCT FROM seq THEN
        EXECUTE format('ALTER SEQUENCE %s RENAME TO %I', seq, parts[2]);
    END IF;
END
$$;

-- Writes the comment, and lets the database's owner dump and restore the value.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_describe(counter regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('COMMENT ON SEQUENCE %s IS %L', counter, (
        SELECT 'idgen counter ' || (to_jsonb(c) - 'seq')::text
        FROM _idgen.counters c WHERE seq = counter));
    EXECUTE format('GRANT SELECT, UPDATE ON SEQUENCE %s TO pg_database_owner', counter);
END
$$;

-- Raises a counter's sequence, if it is lower. The next claim follows it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_raise(seq regclass, past bigint) RETURNS void
    LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_counter_hold(seq);
    IF @extschema@._idgen_counter_used(seq) < past THEN
        PERFORM setval(seq, past);
    END IF;
END
$$;

-- Adds a counter. If its sequence is there already, as in a restore, it goes on from that.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_add(c @extschema@._idgen_counters)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence regclass := to_regclass(c.seq);
BEGIN
    IF sequence IS NULL THEN
        EXECUTE format('CREATE SEQUENCE %s AS bigint MINVALUE -9223372036854775808 START %s',
                       c.seq, c.min_value);
        sequence := c.seq::regclass;
    END IF;
    PERFORM @extschema@._idgen_revoke_all(sequence);
    INSERT INTO _idgen.counters
    VALUES (c.namespace, c.name, sequence, c.min_value, c.max_value, c.step, c.max_claim,
            c.datacenter);
    PERFORM @extschema@._idgen_counter_describe(sequence);
    PERFORM @extschema@._idgen_counter_raise(sequence, c.min_value - 1);
END
$$;

-- Creating, retuning and dropping counters.

-- Refuses a read-only transaction, a shard and a bad name, and gives idgen.namespace.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_namespace(caller text, name text) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_namespace';

-- Checks a counter's numbers, and returns it with max_value placed in its data centre's block.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_checked(c @extschema@._idgen_counters)
    RETURNS @extschema@._idgen_counters
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    block_size constant bigint := 1::bigint << 56;
    block_start constant bigint := c.datacenter * block_size;
    block_end constant bigint := block_start + (block_size - 1);
    problem text;
BEGIN
    IF c.datacenter IS NOT NULL THEN
        c.max_value := CASE WHEN c.max_value = 9223372036854775807 THEN block_end
                            WHEN c.max_value < block_size THEN block_start + c.max_value
                            ELSE c.max_value END;
    END IF;
    problem := CASE
        WHEN c.max_value > block_end THEN format(
            'max_value must be at most %s, where the block of datacenter %s ends, not %s',
            block_end, c.datacenter, c.max_value)
        WHEN c.max_value < c.min_value THEN format(
            'max_value must be at least min_value, %s, not %s', c.min_value, c.max_value)
        WHEN c.step < 1 THEN format('step must be at least 1, not %s', c.step)
        WHEN c.max_claim < c.step THEN format(
            'max_claim must be at least step, %s, not %s', c.step, c.max_claim)
    END;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
    RETURN c;
END
$$;

-- A counter's row, with claims held back until this transaction ends.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_held(caller text, counter text)
    RETURNS _idgen.counters
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    space constant text := @extschema@._idgen_counter_namespace(caller, coalesce(counter, ''));
    c _idgen.counters;
BEGIN
    SELECT * INTO c FROM _idgen.counters WHERE namespace = space AND name = counter FOR UPDATE;
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('counter "%s" does not exist in namespace "%s"', counter, space);
    END IF;
    PERFORM @extschema@._idgen_counter_hold(c.seq::regclass);
    RETURN c;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.range_create(
    name text, min_value bigint DEFAULT 1, max_value bigint DEFAULT 9223372036854775807,
    step int DEFAULT 1000, max_claim bigint DEFAULT 10000000, datacenter int DEFAULT NULL)
    RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    space constant text :=
        @extschema@._idgen_counter_namespace('range_create'::text, coalesce(name, ''));
    lowest constant bigint := CASE WHEN datacenter IS NULL THEN -9223372036854775807 ELSE 0 END;
    highest constant bigint :=
        CASE WHEN datacenter IS NULL THEN 9223372036854775807 ELSE (1::bigint << 56) - 1 END;
    problem constant text := CASE
        WHEN num_nulls(min_value, max_value, step, max_claim) > 0 THEN
            'min_value, max_value, step and max_claim must not be null'
        WHEN datacenter NOT BETWEEN 0 AND 127 THEN
            format('datacenter must be between 0 and 127, not %s', datacenter)
        WHEN min_value NOT BETWEEN lowest AND highest THEN
            format('min_value must be between %s and %s, not %s', lowest, highest, min_value)
    END;
    c @extschema@._idgen_counters;
BEGIN
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
    c := ROW(space, name, @extschema@._idgen_counter_sequence_name(space, name),
             coalesce(datacenter::bigint << 56, 0) + min_value, max_value, step, max_claim,
             datacenter, false);
    PERFORM @extschema@._idgen_counter_add(@extschema@._idgen_counter_checked(c));
EXCEPTION WHEN unique_violation OR duplicate_table THEN
    RAISE duplicate_object USING
        MESSAGE = format('counter "%s" already exists in namespace "%s"', name, space),
        HINT = 'Retune it with range_alter().';
END
$$;
COMMENT ON FUNCTION @extschema@.range_create(text, bigint, bigint, int, bigint, int) IS
    'Creates a counter';

CREATE OR REPLACE FUNCTION @extschema@.range_alter(
    name text, max_value bigint DEFAULT NULL, step int DEFAULT NULL, max_claim bigint DEFAULT NULL)
    RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old constant _idgen.counters := @extschema@._idgen_counter_held('range_alter'::text, name);
    used constant bigint := @extschema@._idgen_counter_used(old.seq::regclass);
    c @extschema@._idgen_counters;
BEGIN
    c := ROW(old.namespace, old.name, NULL, old.min_value, coalesce(max_value, old.max_value),
             coalesce(step, old.step), coalesce(max_claim, old.max_claim), old.datacenter, false);
    c := @extschema@._idgen_counter_checked(c);
    IF c.max_value < used THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'max_value must be at least %s, which has been handed out, not %s', used, c.max_value);
    END IF;
    UPDATE _idgen.counters SET max_value = c.max_value, step = c.step, max_claim = c.max_claim
    WHERE seq = old.seq;
    IF EXISTS (SELECT FROM pg_sequence WHERE seqrelid = old.seq) THEN
        PERFORM @extschema@._idgen_counter_describe(old.seq::regclass);
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.range_alter(text, bigint, int, bigint) IS
    'Retunes a counter; NULL keeps a value';

CREATE OR REPLACE FUNCTION @extschema@.range_drop(name text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    c constant _idgen.counters := @extschema@._idgen_counter_held('range_drop'::text, name);
BEGIN
    DELETE FROM _idgen.counters WHERE seq = c.seq;
    -- Also the rows of claims that had not committed when an earlier counter was dropped.
    DELETE FROM _idgen.ledger WHERE seq NOT IN (SELECT seq FROM _idgen.counters);
    IF EXISTS (SELECT FROM pg_sequence WHERE seqrelid = c.seq) THEN
        EXECUTE format('DROP SEQUENCE %s', c.seq::regclass);
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.range_drop(text) IS 'Drops a counter and its ledger';

-- Leases on shard numbers, and the entry that shards use.

CREATE OR REPLACE VIEW @extschema@.idgen_leases AS
SELECT namespace, shard_id, holder,
       CASE WHEN state = 'held' AND to_timestamp(expires_ms / 1000.0) <= clock_timestamp()
            THEN 'expired' ELSE state END AS state,
       to_timestamp(expires_ms / 1000.0) AS expires_at,
       to_timestamp(watermark_ms / 1000.0) AS watermark
FROM _idgen.leases
OFFSET 0;  -- so that nobody can update the table through it
COMMENT ON VIEW @extschema@.idgen_leases IS 'The holder, expiry and watermark of each shard number';

CREATE OR REPLACE FUNCTION @extschema@.current_shard_id() RETURNS int
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_current_shard_id';

CREATE OR REPLACE FUNCTION @extschema@.shard_release(shard_id bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_shard_release';
COMMENT ON FUNCTION @extschema@.shard_release(bigint) IS
    'Stops issuing for a shard number, and hands its lease back';

CREATE OR REPLACE FUNCTION @extschema@.shard_revoke(shard_id bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_shard_revoke';
COMMENT ON FUNCTION @extschema@.shard_revoke(bigint) IS
    'Refuses a lease''s holder further renewals';

CREATE OR REPLACE FUNCTION @extschema@._idgen_serve(request text) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_serve';
COMMENT ON FUNCTION @extschema@._idgen_serve(text) IS
    'Hands ranges and leases to a shard; grant it to the role that shards connect as';

-- Waits until the synchronous standbys have all that is committed.
CREATE OR REPLACE FUNCTION @extschema@._idgen_confirm() RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_confirm';

-- What a shard's worker calls. A commit's own wait for the standby ends without an error when it is
-- cancelled, so the waiting is done afterwards, and the reply leaves only if that succeeds. A
-- procedure that commits can have no SET clause, so every name is qualified.
CREATE OR REPLACE PROCEDURE @extschema@._idgen_exchange(request text, INOUT reply text)
    LANGUAGE plpgsql AS $$
BEGIN
    reply := @extschema@._idgen_serve(request);
    SET LOCAL synchronous_commit = local;
    COMMIT;
    PERFORM @extschema@._idgen_confirm();
END
$$;

-- idgen's state in a dump.
--
-- Rows that were simply copied back would name sequences that a partial dump lacks, clash with
-- those that migrations have made, and need a superuser. So pg_dump is given one table that is
-- always empty, with a condition that adds the state to it, and a trigger merges each row that is
-- restored. The kinds of row and their fields are in users' dumps, and may only be added to.

CREATE TABLE _idgen.dump (kind text NOT NULL, item jsonb NOT NULL);
ALTER TABLE _idgen.dump REPLICA IDENTITY FULL;

-- It runs with the rights of whoever dumps, and uses no view, since pg_dump forbids that.
CREATE OR REPLACE FUNCTION @extschema@._idgen_dump_rows() RETURNS TABLE (kind text, item jsonb)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- First, so that it is not applied to the layouts that follow, which have their own.
    RETURN QUERY
    SELECT 'other layouts', jsonb_build_object('unix_ms', unix_ms)
    FROM @extschema@._idgen_overflow_ceiling() AS unix_ms WHERE unix_ms > 0;

    RETURN QUERY
    SELECT 'ceiling', jsonb_build_object('layout', layout, 'id', id)
    FROM (SELECT 'idgen' UNION ALL
          SELECT @extschema@._idgen_pooled_layout(place) FROM generate_series(1, 16) AS place
         ) AS layouts (layout), @extschema@._idgen_ceiling_of(layout) AS id
    WHERE id > 0;

    RETURN QUERY
    SELECT 'generator', to_jsonb(g) || jsonb_build_object('seq', seq::regclass)
    FROM _idgen.generators g JOIN pg_sequence ON seqrelid = seq;

    RETURN QUERY
    SELECT 'counter', to_jsonb(c) || jsonb_build_object(
        'seq', seq::regclass, 'used', pg_sequence_last_value(seq::regclass))
    FROM _idgen.counters c JOIN pg_sequence ON seqrelid = seq;

    RETURN QUERY
    SELECT 'claim', to_jsonb(l) || jsonb_build_object('seq', seq::regclass)
    FROM _idgen.ledger l JOIN pg_sequence ON seqrelid = seq;

    RETURN QUERY SELECT 'lease', to_jsonb(l) FROM _idgen.leases l;
END
$$;
SELECT pg_extension_config_dump('_idgen.dump',
    'WHERE false UNION ALL SELECT * FROM @extschema@._idgen_dump_rows()');

-- A registration that is there already stays, with its own shard.
CREATE OR REPLACE FUNCTION @extschema@._idgen_restore_generator(g @extschema@._idgen_generators)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence constant pg_class :=
        (SELECT c FROM pg_class c WHERE oid = to_regclass(g.seq) AND relkind = 'S');
    dumped record := @extschema@.snowflake_layout(g.layout);
    here record;
BEGIN
    IF sequence.oid IS NULL THEN
        RETURN;  -- The dump left it out.
    ELSIF NOT pg_has_role(session_user, sequence.relowner, 'MEMBER') THEN
        RAISE WARNING 'generator % was not registered, since another role owns it', g.seq;
        RETURN;
    END IF;
    here := @extschema@._idgen_registration(sequence.oid::regclass);
    IF here.layout <> dumped.spec THEN
        RAISE WARNING 'generator % has another layout here than in the dump', g.seq
            USING DETAIL = format('It keeps "%s", and the dump has "%s".', here.layout, g.layout);
        RETURN;
    ELSIF here.layout IS NOT NULL THEN
        g.shard_id := here.shard_id;
    END IF;
    -- This refuses a shard that does not fit.
    PERFORM @extschema@.snowflake_make(dumped.epoch, g.shard_id::bigint, 0::bigint, dumped.spec);
    INSERT INTO _idgen.generators VALUES (sequence.oid, dumped.spec, g.shard_id)
    ON CONFLICT DO NOTHING;
    IF here.layout IS NULL THEN
        PERFORM @extschema@._idgen_mark_if_room(sequence.oid::regclass);
    END IF;
END
$$;

-- `used` is how far the counter had come, where the dump's row says so.
CREATE OR REPLACE FUNCTION @extschema@._idgen_restore_counter(
    c @extschema@._idgen_counters, used bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts constant text[] := parse_ident(c.seq);
    here regclass;
BEGIN
    IF cardinality(parts) <> 2 OR parts[2] !~ '^(_idgen_)?counter_[0-9a-f]+$'
       OR parts[1] NOT IN ('_idgen', (parse_ident('@extschema@'))[1]) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s is not the name of a counter''s sequence', c.seq);
    END IF;
    c.seq := format('%I.%I', parts[1], parts[2]);
    DELETE FROM _idgen.counters
    WHERE (namespace, name) = (c.namespace, c.name)
      AND NOT EXISTS (SELECT FROM pg_sequence WHERE seqrelid = seq);
    here := (SELECT seq FROM _idgen.counters WHERE (namespace, name) = (c.namespace, c.name));

    IF here IS NULL THEN
        PERFORM @extschema@._idgen_counter_add(@extschema@._idgen_counter_checked(c));
        here := c.seq::regclass;
    ELSIF to_regclass(c.seq) IS NULL THEN
        -- The dump goes on to set the sequence by the name that it had.
        PERFORM @extschema@._idgen_move_sequence(here, c.seq);
    ELSIF here <> to_regclass(c.seq) AND used IS NULL THEN
        RAISE duplicate_object USING MESSAGE = format(
            'counter "%s" already exists in namespace "%s"', c.name, c.namespace);
    END IF;
    UPDATE _idgen.counters SET max_value = c.max_value WHERE seq = here AND max_value < c.max_value;
    IF FOUND THEN
        PERFORM @extschema@._idgen_counter_describe(here);
    END IF;
    PERFORM @extschema@._idgen_counter_raise(here, used);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_restore(kind text, item jsonb) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CASE kind
    WHEN 'ceiling' THEN
        PERFORM @extschema@._idgen_advance_layout(item ->> 'layout', (item ->> 'id')::bigint);
    WHEN 'other layouts' THEN
        PERFORM @extschema@._idgen_advance_overflow((item ->> 'unix_ms')::bigint);
    WHEN 'generator' THEN
        PERFORM @extschema@._idgen_restore_generator(
            jsonb_populate_record(NULL::@extschema@._idgen_generators, item));
    WHEN 'counter' THEN
        PERFORM @extschema@._idgen_restore_counter(
            jsonb_populate_record(NULL::@extschema@._idgen_counters, item),
            (item ->> 'used')::bigint);
    WHEN 'claim' THEN
        INSERT INTO _idgen.ledger
        SELECT sequence, c.first_id, c.last_id, c.holder, c.claimed_at
        FROM jsonb_populate_record(NULL::@extschema@._idgen_ledger, item) AS c,
             to_regclass(c.seq) AS sequence
        WHERE sequence IS NOT NULL AND NOT EXISTS (
            SELECT FROM _idgen.ledger l WHERE (l.seq, l.first_id) = (sequence::oid, c.first_id));
    WHEN 'lease' THEN
        -- The number's holder here keeps it, above all that the dump's was allowed.
        INSERT INTO _idgen.leases AS l
        SELECT * FROM jsonb_populate_record(NULL::_idgen.leases, item)
        ON CONFLICT (namespace, shard_id) DO UPDATE
        SET watermark_ms = greatest(l.watermark_ms, excluded.watermark_ms),
            settled_ms = greatest(l.settled_ms, excluded.watermark_ms),
            inherited_ms = CASE WHEN l.holder = excluded.holder THEN l.inherited_ms
                                ELSE greatest(l.inherited_ms, excluded.watermark_ms) END;
    WHEN 'from 0.1.0' THEN
        PERFORM @extschema@._idgen_bring_ceiling_out();
    ELSE
        RAISE feature_not_supported USING
            MESSAGE = format('this release of idgen cannot restore a row of kind "%s"', kind),
            HINT = 'Install the release that made the dump, or a later one.';
    END CASE;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_restore_row() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Whoever may call this could put it on a table of their own.
    IF TG_RELID = '_idgen.dump'::regclass THEN
        PERFORM @extschema@._idgen_restore(NEW.kind, NEW.item);
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER restore_row BEFORE INSERT ON _idgen.dump
    FOR EACH ROW EXECUTE FUNCTION @extschema@._idgen_restore_row();
ALTER TABLE _idgen.dump ENABLE ALWAYS TRIGGER restore_row;

-- Under --disable-triggers the rows do land in the table. Enabling the triggers again merges them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_restore_kept_rows() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_event_trigger_ddl_commands() JOIN pg_trigger ON tgrelid = objid
                   WHERE object_identity = '_idgen.dump' AND tgenabled = 'O') THEN
        RETURN;
    END IF;
    ALTER TABLE _idgen.dump ENABLE ALWAYS TRIGGER restore_row;
    PERFORM @extschema@._idgen_restore(kind, item)
    FROM (SELECT * FROM _idgen.dump ORDER BY ctid) AS kept;
    DELETE FROM _idgen.dump;
END
$$;
CREATE EVENT TRIGGER _idgen_restore_kept_rows ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION @extschema@._idgen_restore_kept_rows();
ALTER EVENT TRIGGER _idgen_restore_kept_rows ENABLE ALWAYS;

-- Two comments tell of a restore: that on a counter's sequence, and that of 0.1.0 on the extension.
CREATE OR REPLACE FUNCTION @extschema@._idgen_restore_comment() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    command record;
    words text;
    c @extschema@._idgen_counters;
BEGIN
    IF NOT pg_has_role(session_user, 'pg_database_owner', 'MEMBER') THEN
        RETURN;
    END IF;
    FOR command IN SELECT objid, object_type, object_identity FROM pg_event_trigger_ddl_commands()
    LOOP
        IF (command.object_type, command.object_identity) = ('extension', 'idgen') THEN
            IF obj_description(command.objid, 'pg_extension') = @extschema@._idgen_old_comment()
            THEN
                PERFORM @extschema@._idgen_bring_ceiling_out();
            END IF;
        ELSIF command.object_type = 'sequence' AND (
            starts_with(command.object_identity, '_idgen.counter_')
            OR starts_with(command.object_identity, '@extschema@._idgen_counter_')) THEN
            words := obj_description(command.objid, 'pg_class');
            CONTINUE WHEN starts_with(words, 'idgen counter {') IS NOT TRUE;
            c := jsonb_populate_record(c, substr(words, length('idgen counter '))::jsonb);
            c.seq := command.object_identity;
            IF NOT EXISTS (SELECT FROM _idgen.counters JOIN pg_sequence ON seqrelid = seq
                           WHERE (namespace, name) = (c.namespace, c.name)) THEN
                PERFORM @extschema@._idgen_restore_counter(c, NULL::bigint);
            END IF;
        END IF;
    END LOOP;
END
$$;
CREATE EVENT TRIGGER _idgen_restore_comment ON ddl_command_end WHEN TAG IN ('COMMENT')
    EXECUTE FUNCTION @extschema@._idgen_restore_comment();
ALTER EVENT TRIGGER _idgen_restore_comment ENABLE ALWAYS;

-- A dump of 0.1.0 creates the extension with no version, and then expects that release's objects.
--
-- It may grant on any of its functions, so each of those keeps its name and arguments, internal or
-- not. It copies rows into four tables, for which there are views. And it calls setval() on
-- _idgen_ceiling, for which no view will do: the real sequence comes out to meet it.

CREATE OR REPLACE FUNCTION @extschema@._idgen_old_comment() RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN 'unique IDs: snowflakes, UUIDs, ULIDs, NanoIDs, short codes and ranges';

CREATE OR REPLACE FUNCTION @extschema@._idgen_bring_ceiling_out() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class
                   WHERE oid = to_regclass('_idgen.ceiling')
                     AND relowner = quote_ident(current_user)::regrole)
    THEN
        RETURN;
    END IF;
    -- IF EXISTS, since the jobs of a parallel restore may all come here at once.
    ALTER SEQUENCE IF EXISTS _idgen.ceiling RENAME TO _idgen_ceiling;
    ALTER SEQUENCE IF EXISTS _idgen._idgen_ceiling SET SCHEMA @extschema@;
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = session_user) THEN
        GRANT UPDATE ON SEQUENCE @extschema@._idgen_ceiling TO pg_database_owner;
    END IF;
    -- A dump of this database may now name it here too, in a GRANT, and so must bring it out too.
    EXECUTE format('COMMENT ON EXTENSION idgen IS %L', @extschema@._idgen_old_comment());
END
$$;

-- Puts the ceiling and the counters' sequences where this release keeps them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_put_state_away() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ceiling constant regclass := (
        SELECT oid FROM pg_class
        WHERE oid = to_regclass('@extschema@._idgen_ceiling')
          AND relowner = quote_ident(current_user)::regrole);
    counter record;
BEGIN
    IF ceiling IS NOT NULL AND to_regclass('_idgen.ceiling') IS NULL THEN
        EXECUTE format('REVOKE UPDATE ON SEQUENCE %s FROM pg_database_owner', ceiling);
        PERFORM @extschema@._idgen_move_sequence(ceiling, '_idgen.ceiling'::text);
        COMMENT ON EXTENSION idgen IS NULL;
    END IF;
    FOR counter IN
        SELECT seq::regclass, home
        FROM _idgen.counters JOIN pg_sequence ON seqrelid = seq,
             @extschema@._idgen_counter_sequence_name(namespace, name) AS home
        WHERE to_regclass(home) IS NULL
    LOOP
        PERFORM @extschema@._idgen_move_sequence(counter.seq, counter.home);
        PERFORM @extschema@._idgen_counter_describe(counter.seq);
    END LOOP;
END
$$;

-- Restores often run under session_replication_role = replica. A view's trigger cannot be made to
-- fire there, and the row would be lost. So a column's default leaves that role for the one row.
CREATE OR REPLACE FUNCTION @extschema@._idgen_leave_replica_role() RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('session_replication_role') <> 'replica' THEN
        RETURN false;
    END IF;
    PERFORM set_config('session_replication_role', 'origin', true);
    RETURN true;
END
$$;

-- With the caller's rights, so that a grant on the views alone lets nobody restore anything.
CREATE OR REPLACE FUNCTION @extschema@._idgen_restore_old_row() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO _idgen.dump VALUES ('from 0.1.0', '{}');
    IF TG_LEVEL = 'STATEMENT' THEN
        RETURN NULL;
    END IF;
    INSERT INTO _idgen.dump VALUES (TG_ARGV[0], to_jsonb(NEW));
    IF NEW.was_replica THEN
        PERFORM set_config('session_replication_role', 'replica', true);
    END IF;
    RETURN NEW;
END
$$;

DO $$
DECLARE
    view_name text;
    kind text;
BEGIN
    FOR view_name, kind IN VALUES ('_idgen_generators', 'generator'), ('_idgen_leases', 'lease'),
                                  ('_idgen_counters', 'counter'), ('_idgen_ledger', 'claim')
    LOOP
        EXECUTE format('
            ALTER VIEW %1$s.%2$I ALTER was_replica SET DEFAULT %1$s._idgen_leave_replica_role();
            CREATE TRIGGER restore_start BEFORE INSERT ON %1$s.%2$I
                EXECUTE FUNCTION %1$s._idgen_restore_old_row();
            CREATE TRIGGER restore_row INSTEAD OF INSERT ON %1$s.%2$I
                FOR EACH ROW EXECUTE FUNCTION %1$s._idgen_restore_old_row(%3$L)',
            '@extschema@', view_name, kind);
    END LOOP;
END
$$;

-- What Citus has made of a table, where the database has Citus.

-- Whether its rows lie on other nodes, or its defaults may be evaluated there.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_distributed(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_catalog.pg_dist_partition WHERE logicalrelid = relation);
END
$$;

-- Whether it holds a part of such a table. Citus's own test would wait for the table's lock.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_citus_shard(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_shard') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (
        SELECT FROM pg_class c JOIN pg_catalog.pg_dist_shard
          ON shardid = substring(relname::text, '_([0-9]{1,18})$')::bigint
        WHERE c.oid = relation);
END
$$;

-- What a column can hold.

-- A type with its domains taken off.
CREATE OR REPLACE FUNCTION @extschema@._idgen_base_type(INOUT type oid, INOUT modifier int)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH RECURSIVE chain (oid, modifier, depth) AS (
        SELECT $1, $2, 0
        UNION ALL
        SELECT typbasetype, typtypmod, depth + 1
        FROM chain JOIN pg_type USING (oid) WHERE typtype = 'd'
    )
    SELECT oid, chain.modifier FROM chain ORDER BY depth DESC LIMIT 1;
END;

-- The highest whole number that a type holds exactly; NULL if that is no limit to a bigint.
CREATE OR REPLACE FUNCTION @extschema@._idgen_type_limit(type oid, modifier int) RETURNS numeric
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT CASE base.type
        WHEN 'int2'::regtype THEN 32767
        WHEN 'int4'::regtype THEN 2147483647
        WHEN 'float4'::regtype THEN 16777216
        WHEN 'float8'::regtype THEN 9007199254740992
        WHEN 'numeric'::regtype THEN
            (SELECT 10::numeric ^ digits - 1
             FROM int4mi((base.modifier - 4) >> 16, (base.modifier - 4) & 2047) AS digits
             WHERE base.modifier >= 4 AND digits < 19)
    END
    FROM @extschema@._idgen_base_type($1, $2) AS base;
END;

-- Reading a stored expression, such as a column's default, as a tree.
--
-- Nothing here runs the expression or looks anything up. pg_get_expr() does look things up, and so
-- fails when DDL drops them meanwhile.

-- PostgreSQL's text for a tree, {FUNCEXPR :funcid 1 :args (...)}, as JSON: {"node": "FUNCEXPR",
-- "funcid": "1", "args": [...]}. NULL for one that is too large or too deep.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tree(stored text) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A constant's bytes, a bracket, or a word in which a backslash escapes any character.
    token_pattern constant text := E'[0-9]+ \\[[-0-9 ]*\\]|[{}()]|(?:\\\\.|[^ {}()\\\\])+';
    token text;
    -- 'brace' before a node's type, 'value' after a whole value, and 'opening' before one.
    previous text := 'opening';
    pieces text[] := '{}';
BEGIN
    IF length(stored) > 1000000 THEN
        RETURN NULL;
    END IF;
    FOR token IN SELECT (regexp_matches(stored COLLATE "C", token_pattern, 'g'))[1] LOOP
        IF previous = 'brace' THEN
            pieces := pieces || ('"node":' || to_json(token)::text);
            previous := 'value';
        ELSIF token IN ('}', ')') THEN
            pieces := pieces || replace(token, ')', ']');
            previous := 'value';
        ELSIF previous = 'value' AND starts_with(token, ':') THEN
            pieces := pieces || (',' || to_json(substr(token, 2))::text || ':');
            previous := 'opening';
        ELSE
            pieces := pieces || (CASE previous WHEN 'value' THEN ',' ELSE '' END || CASE token
                WHEN '{' THEN '{' WHEN '(' THEN '[' WHEN '<>' THEN 'null'
                ELSE to_json(token)::text END);
            previous := CASE token WHEN '{' THEN 'brace' WHEN '(' THEN 'opening' ELSE 'value' END;
        END IF;
    END LOOP;
    RETURN array_to_string(pieces, '')::jsonb;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;

-- A node with its casts, and the name of a named argument, taken off.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uncast(node jsonb) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOOP
        IF node ->> 'node' IN
            ('RELABELTYPE', 'COERCEVIAIO', 'COERCETODOMAIN', 'COLLATEEXPR', 'NAMEDARGEXPR') THEN
            node := node -> 'arg';
        -- The formats 1 and 2 are an explicit cast and an implicit one.
        ELSIF node ->> 'node' = 'FUNCEXPR' AND node ->> 'funcformat' IN ('1', '2') THEN
            node := node -> 'args' -> 0;
        ELSE
            RETURN node;
        END IF;
    END LOOP;
END
$$;

-- A call's argument, counted from 0, however the call names it. NULL if the call leaves it out.
CREATE OR REPLACE FUNCTION @extschema@._idgen_argument(call jsonb, place int) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    argument jsonb;
BEGIN
    IF jsonb_typeof(call -> 'args') IS DISTINCT FROM 'array' THEN
        RETURN NULL;
    END IF;
    FOR written_at IN 0 .. jsonb_array_length(call -> 'args') - 1 LOOP
        argument := call -> 'args' -> written_at;
        IF coalesce((argument ->> 'argnumber')::int, written_at) = place THEN
            RETURN @extschema@._idgen_uncast(argument);
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

-- The value of a node that is a constant text; NULL for any other node.
CREATE OR REPLACE FUNCTION @extschema@._idgen_text_in(node jsonb) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (node ->> 'consttype')::oid IN ('text'::regtype, 'varchar'::regtype) THEN
        -- The first four bytes are its length.
        RETURN convert_from(substr(@extschema@._idgen_bytes_in(node), 5), getdatabaseencoding());
    END IF;
    RETURN NULL;
END
$$;

-- The same for a constant whole number. Its bytes are read as the common processors store them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_number_in(node jsonb) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes bytea;
    number bigint := 0;
BEGIN
    IF (node ->> 'consttype')::oid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) THEN
        bytes := @extschema@._idgen_bytes_in(node);
    END IF;
    IF bytes IS NULL THEN
        RETURN NULL;
    END IF;
    FOR place IN 0 .. length(bytes) - 1 LOOP
        number := number | (get_byte(bytes, place)::bigint << (8 * place));
    END LOOP;
    RETURN number;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_bytes_in(node jsonb) RETURNS bytea
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    listed constant text := btrim(split_part(node ->> 'constvalue', '[', 2), ' ]');
BEGIN
    RETURN (SELECT decode(string_agg(lpad(to_hex(byte::int & 255), 2, '0'), '' ORDER BY n), 'hex')
            FROM string_to_table(listed, ' ') WITH ORDINALITY AS bytes (byte, n));
END
$$;

-- Finding the columns whose defaults use idgen. None of it waits for a lock, or fails under DDL:
-- names come from joins, which see one snapshot, and not from casts to regclass and its kin.

-- The functions in idgen's schema, ours or not. A digest changes when a function is replaced, and
-- stays through a dump and pg_upgrade.
CREATE OR REPLACE FUNCTION @extschema@._idgen_functions_here()
    RETURNS TABLE (oid oid, name name, signature text, digest text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    SELECT p.oid, proname,
           format('%s(%s)', proname, (
               SELECT string_agg(typname, ', ' ORDER BY place)
               FROM unnest(proargtypes) WITH ORDINALITY AS a (oid, place)
               JOIN pg_type USING (oid))),
           left(encode(sha256(convert_to(concat_ws(' ',
               lanname, provolatile, proisstrict, prosecdef, probin, prosrc,
               -- A body in standard SQL is stored as a tree, whose text differs between versions.
               CASE WHEN prosqlbody IS NOT NULL THEN ARRAY(
                   SELECT DISTINCT called.proname
                   FROM pg_depend JOIN pg_proc called ON called.oid = refobjid
                   WHERE (classid, objid, refclassid) = (p.tableoid, p.oid, p.tableoid)
                   ORDER BY 1) END), getdatabaseencoding())), 'hex'), 12)
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE pronamespace = to_regnamespace('@extschema@');
END;

-- A row for each call of one of our functions in a column's default, or in that of its domain.
-- `is_whole` says that the column holds the call's result as it is. Partitions follow their parent.
CREATE OR REPLACE FUNCTION @extschema@._idgen_defaults() RETURNS TABLE (
    object text, relation oid, attnum smallint, column_name name,
    type oid, modifier int, collation_oid oid,
    function name, function_oid oid, call jsonb, is_whole boolean, sequence oid)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    ours constant oid[] := ARRAY(
        SELECT f.oid FROM @extschema@._idgen_functions_here() f
        WHERE @extschema@._idgen_installed() ? signature);
    source record;
    tree jsonb;
BEGIN
    FOR source IN
        WITH users AS MATERIALIZED (
            SELECT DISTINCT classid, objid FROM pg_depend
            WHERE refclassid = 'pg_proc'::regclass AND refobjid = ANY (ours))
        SELECT classid, objid, d.* FROM users, LATERAL (
            SELECT adrelid, adnum, adbin::text AS stored FROM pg_attrdef
            WHERE classid = 'pg_attrdef'::regclass AND oid = objid
            UNION ALL
            SELECT use.objid, use.objsubid::smallint, typdefaultbin::text
            FROM pg_type t JOIN pg_depend use
              ON (use.refclassid, use.refobjid, use.classid)
               = ('pg_type'::regclass, t.oid, 'pg_class'::regclass)
            WHERE users.classid = 'pg_type'::regclass AND t.oid = users.objid
            OFFSET 0) AS d
    LOOP
        SELECT format('%I.%I.%I', nspname, relname, attname), attrelid, a.attnum, attname,
               atttypid, atttypmod, attcollation
        INTO object, relation, attnum, column_name, type, modifier, collation_oid
        FROM pg_attribute a
        JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
        WHERE attrelid = source.adrelid AND a.attnum = source.adnum AND c.oid = source.adrelid
          AND attgenerated = '' AND NOT relispartition
          AND (source.classid = 'pg_attrdef'::regclass OR NOT atthasdef AND relkind IN ('r', 'p'));
        CONTINUE WHEN NOT FOUND OR @extschema@._idgen_is_citus_shard(relation);
        SELECT * INTO type, modifier FROM @extschema@._idgen_base_type(type, modifier);
        sequence := (
            SELECT min(seqrelid) FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
            WHERE classid = source.classid AND objid = source.objid
              AND refclassid = 'pg_class'::regclass);

        tree := @extschema@._idgen_tree(source.stored);
        FOR call IN
            SELECT jsonb_path_query(tree, 'strict $.** ? (@.node == "FUNCEXPR")', silent => true)
        LOOP
            function_oid := call ->> 'funcid';
            CONTINUE WHEN function_oid <> ALL (ours);
            function := (SELECT proname FROM pg_proc WHERE oid = function_oid);
            is_whole := call = @extschema@._idgen_uncast(tree);
            RETURN NEXT;
        END LOOP;
    END LOOP;
END
$$;

-- What a row of _idgen_defaults() that makes snowflakes issues with. `layout` is NULL where the
-- default does not say, and `shard_id` where it follows the database or is no constant.
CREATE OR REPLACE FUNCTION @extschema@._idgen_generator_of(
    d record, OUT layout text, OUT shard_id bigint, OUT follows_database boolean)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard_argument jsonb := @extschema@._idgen_argument(d.call, 1);
BEGIN
    IF d.function = 'snowflake_next' THEN
        layout := 'idgen';
        shard_argument := @extschema@._idgen_argument(d.call, 0);
    ELSIF d.function = 'snowflake_next_as' THEN
        layout := @extschema@._idgen_text_in(@extschema@._idgen_argument(d.call, 0));
    ELSIF d.function = 'snowflake_nextval' THEN
        SELECT * INTO layout, shard_id FROM @extschema@._idgen_registration(d.sequence::regclass);
    ELSE
        RETURN;
    END IF;
    follows_database := shard_id IS NULL AND shard_argument IS NULL;
    IF shard_argument IS NOT NULL THEN
        shard_id := @extschema@._idgen_number_in(shard_argument);
    END IF;
END
$$;

-- A relation's qualified name.
CREATE OR REPLACE FUNCTION @extschema@._idgen_name_of(relation oid) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT format('%I.%I', nspname, relname)
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation);
END
$$;

-- A table, and its partitions or children at every level, as far as they have rows of their own.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tables_under(relation oid) RETURNS SETOF pg_class
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE family (member) AS (
        SELECT relation
        UNION
        SELECT inhrelid FROM family, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = member OFFSET 0) AS children)
    SELECT c.* FROM family, LATERAL (SELECT * FROM pg_class WHERE oid = member OFFSET 0) AS c
    WHERE relkind = 'r';
END
$$;

-- What snowflake_adopt(), snowflake_revert() and interleave_sequence() share. All of them run with
-- their caller's rights, through ordinary DDL.

-- Refuses a read-only transaction, and anyone but the relation's owner.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_owner(
    caller text, relation regclass, kinds "char"[], kind_name text)
    RETURNS pg_class
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = format('cannot execute %s() in a read-only transaction', caller);
    END IF;
    SELECT * INTO class FROM pg_class WHERE oid = relation;
    IF class.relkind IS NULL OR class.relkind <> ALL (kinds) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a %s', relation, kind_name);
    ELSIF NOT pg_has_role(class.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of %s %s', kind_name, relation);
    END IF;
    RETURN class;
END
$$;

-- The column to move. Outside a dry run its table is locked, so that what we read stays true.
CREATE OR REPLACE FUNCTION @extschema@._idgen_live_column(
    caller text, tbl regclass, col name, dry_run boolean,
    OUT attnum smallint, OUT is_identity boolean, OUT expression text, OUT source regclass,
    OUT highest numeric)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    class pg_class;
    is_number boolean;
BEGIN
    IF num_nulls(tbl, col, dry_run) > 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'tbl, col and dry_run must not be null';
    END IF;
    class := @extschema@._idgen_check_owner(caller, tbl, '{r,p}'::"char"[], 'table'::text);
    IF class.relispartition THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s is a partition', tbl),
            HINT = format('Pass %s, which covers all its partitions.', pg_partition_root(tbl));
    END IF;
    IF NOT dry_run THEN
        EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl);
    END IF;
    SELECT a.attnum, a.attidentity <> '', pg_get_expr(d.adbin, d.adrelid), t.typcategory = 'N',
           CASE WHEN a.attidentity <> '' THEN pg_get_serial_sequence(tbl::text, col)::regclass
                ELSE (SELECT min(seqrelid)::regclass
                      FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
                      WHERE (classid, objid) = (d.tableoid, d.oid)
                        AND refclassid = 'pg_class'::regclass) END
    INTO attnum, is_identity, expression, is_number, source
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = tbl AND a.attname = col AND a.attnum > 0 AND NOT a.attisdropped;
    IF NOT FOUND THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of relation %s does not exist', col, tbl);
    ELSIF NOT is_number THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I does not hold numbers', tbl, col);
    END IF;
    EXECUTE format('SELECT max(%I) FROM %s', col, tbl) INTO highest;
END
$$;

-- The call that a column's default consists of, casts aside; NULL if it is anything else.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_call(
    tbl regclass, attnum smallint, OUT function pg_proc, OUT call jsonb)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    call := (SELECT @extschema@._idgen_uncast(@extschema@._idgen_tree(adbin::text))
             FROM pg_attrdef WHERE (adrelid, adnum) = (tbl, attnum));
    function := (SELECT p FROM pg_proc p WHERE oid = (call ->> 'funcid')::oid);
END
$$;

-- The statements that make a sequence for a column, with a name that is free.
CREATE OR REPLACE FUNCTION @extschema@._idgen_new_sequence(
    tbl regclass, col name, suffix text, OUT name text, OUT statements text[])
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class constant pg_class := (SELECT c FROM pg_class c WHERE oid = tbl);
    stem text := class.relname || '_' || col;
BEGIN
    WHILE octet_length(stem) > 49 LOOP  -- leaves room for the suffix and a number
        stem := left(stem, -1);
    END LOOP;
    SELECT candidate INTO STRICT name
    FROM generate_series(0, 999) AS n,
         format('%s.%I', class.relnamespace::regnamespace,
                concat(stem, '_', suffix, nullif(n, 0))) AS candidate
    WHERE to_regclass(candidate) IS NULL AND to_regtype(candidate) IS NULL
    ORDER BY n LIMIT 1;
    statements := ARRAY[
        format('CREATE SEQUENCE %s AS bigint', name),
        format('ALTER SEQUENCE %s OWNER TO %s', name, class.relowner::regrole),
        format('ALTER SEQUENCE %s OWNED BY %s.%I', name, tbl, col)];
END
$$;

-- The GRANT that lets everyone who could use the column's old default use `sequence`: those with
-- rights on its old sequence or, where it needed none, those who can write to the table, to its
-- children, or to a view over them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_grant_usage(
    sequence text, tbl regclass, old_sequence regclass)
    RETURNS text[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH RECURSIVE writable (oid) AS (
        SELECT coalesce(old_sequence, tbl)::oid
        UNION
        SELECT child FROM writable w, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = w.oid
            UNION ALL
            SELECT ev_class FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
            WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
              AND refobjid = w.oid AND old_sequence IS NULL) AS children (child)
    ), acls (acl) AS (
        SELECT coalesce(relacl, acldefault('r', relowner)) FROM writable JOIN pg_class USING (oid)
        UNION ALL
        SELECT attacl FROM writable JOIN pg_attribute ON attrelid = oid
    )
    SELECT ARRAY(
        SELECT format('GRANT USAGE ON SEQUENCE %s TO %s',
                      sequence, string_agg(DISTINCT role, ', ' ORDER BY role))
        FROM acls, aclexplode(acl), coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') AS role
        WHERE privilege_type IN ('INSERT', 'UPDATE', 'USAGE')
          AND grantee <> (SELECT relowner FROM pg_class WHERE oid = tbl)
        HAVING count(*) > 0);
END;

-- Returns the statements, having run them unless it is a dry run.
CREATE OR REPLACE FUNCTION @extschema@._idgen_run(statements text[], dry_run boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY statements LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT statement || ';';
    END LOOP;
END
$$;

-- Moving a live column onto snowflakes, and back.

-- Refuses a key that is narrower than bigint, or that such a column refers to, however indirectly.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_wide(tbl regclass, key smallint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns text;
    fixes text;
BEGIN
    WITH RECURSIVE holders (attrelid, attnum) AS (
        SELECT tbl::oid, key
        UNION
        SELECT next.* FROM holders h JOIN pg_attribute a USING (attrelid, attnum), LATERAL (
            SELECT conrelid, conkey[array_position(confkey, h.attnum)] FROM pg_constraint
            WHERE contype = 'f' AND confrelid = h.attrelid AND h.attnum = ANY (confkey)
            UNION ALL
            SELECT c.attrelid, c.attnum
            FROM pg_inherits JOIN pg_attribute c ON c.attrelid = inhrelid
            WHERE inhparent = h.attrelid AND c.attname = a.attname) AS next
    )
    SELECT string_agg(format('%s.%I (%s)', attrelid::regclass, attname,
                             format_type(atttypid, atttypmod)), ', ' ORDER BY attrelid, attnum),
           string_agg(format('ALTER TABLE %s ALTER COLUMN %I TYPE bigint;',
                             attrelid::regclass, attname), ' ' ORDER BY attrelid, attnum)
    INTO columns, fixes
    FROM holders JOIN pg_attribute USING (attrelid, attnum)
    WHERE @extschema@._idgen_type_limit(atttypid, atttypmod) IS NOT NULL
      -- An inherited column is widened through its parent.
      AND NOT EXISTS (
          SELECT FROM pg_inherits i JOIN holders p ON p.attrelid = i.inhparent
          WHERE i.inhrelid = pg_attribute.attrelid AND attinhcount > 0);
    IF columns IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('a snowflake needs bigint, and does not fit %s', columns),
            DETAIL = 'Widening a column rewrites its table.',
            HINT = format('Run this first: %s', fixes);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_adopt(
    tbl regclass, col name, layout text DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record;
    old_function pg_proc;
    generator record;
    statements text[] := '{}';
    next_id bigint;
    new_default text := '@extschema@.snowflake_next()';
BEGIN
    old := @extschema@._idgen_live_column('snowflake_adopt'::text, tbl, col, dry_run);
    old_function := (@extschema@._idgen_default_call(tbl, old.attnum)).function;
    IF old.source IS NULL
       OR NOT old.is_identity AND old_function.oid IS DISTINCT FROM 'nextval'::regproc THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is neither a serial nor an identity column', tbl, col),
            DETAIL = coalesce('Its default is ' || old.expression || '.', 'It has no default.');
    END IF;
    PERFORM @extschema@._idgen_check_wide(tbl, old.attnum);

    -- Taking an ID also shows that inserts will work: the shard is set, and the clock is right.
    next_id := CASE WHEN layout IS NULL THEN @extschema@.snowflake_next()
                    ELSE @extschema@.snowflake_min(clock_timestamp(), layout) END;
    IF has_sequence_privilege(old.source, 'SELECT, USAGE') THEN
        old.highest := greatest(old.highest, pg_sequence_last_value(old.source));
    END IF;
    IF old.highest >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I has reached %s, which is above the next snowflake, %s',
                             tbl, col, old.highest, next_id),
            HINT = 'Choose a layout whose IDs are higher today. '
                   'If the value is a snowflake from just now, wait a moment.';
    END IF;

    IF layout IS NOT NULL THEN
        generator := @extschema@._idgen_new_sequence(tbl, col, 'snowflake'::text);
        statements := generator.statements
            || @extschema@._idgen_grant_usage(
                   generator.name, tbl, CASE WHEN NOT old.is_identity THEN old.source END)
            || format('SELECT %s.snowflake_register(%L::regclass, %L::text, NULL::bigint)',
                      '@extschema@', generator.name, layout);
        new_default := format('%s.snowflake_nextval(%L::regclass)', '@extschema@', generator.name);
    END IF;
    IF old.is_identity THEN
        statements :=
            format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', tbl, col) || statements;
    END IF;
    statements := statements
        || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', tbl, col, new_default);
    RETURN QUERY SELECT * FROM @extschema@._idgen_run(statements, dry_run);
    IF layout IS NOT NULL AND NOT dry_run THEN
        EXECUTE 'SELECT ' || new_default;
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_adopt(regclass, name, text, boolean) IS
    'Moves a serial or identity column onto snowflakes, and returns the statements';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revert(
    tbl regclass, col name, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record;
    old_default record;
    fresh record;
    ceiling bigint;
    -- The sequences that belong to this column, and that nothing outside its table uses.
    private regclass[];
    plain text;
    statements text[] := '{}';
BEGIN
    old := @extschema@._idgen_live_column('snowflake_revert'::text, tbl, col, dry_run);
    old_default := @extschema@._idgen_default_call(tbl, old.attnum);
    IF ((old_default.function).pronamespace = '@extschema@'::regnamespace
        AND starts_with((old_default.function).proname::text, 'snowflake_next')) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the default of column %s.%I is not a snowflake', tbl, col),
            DETAIL = coalesce('It is ' || old.expression || '.', 'It has no default.');
    END IF;
    IF old.source IS NOT NULL THEN
        EXECUTE format('SELECT last_value FROM %s', old.source) INTO ceiling;
    ELSIF (old_default.function).proname = 'snowflake_next_as' THEN
        ceiling := @extschema@._idgen_ceiling_of(
            @extschema@._idgen_text_in(@extschema@._idgen_argument(old_default.call, 0)));
    ELSE
        ceiling := @extschema@._idgen_ceiling_of('idgen'::text);
    END IF;

    private := ARRAY(
        SELECT seqrelid FROM pg_depend own JOIN pg_sequence ON seqrelid = own.objid
        WHERE (own.classid, own.refclassid, own.refobjid, own.refobjsubid)
            = ('pg_class'::regclass, 'pg_class'::regclass, tbl, old.attnum)
          AND NOT EXISTS (
              SELECT FROM pg_depend use
              LEFT JOIN pg_attrdef d ON (use.classid, use.objid) = ('pg_attrdef'::regclass, d.oid)
              LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
              WHERE (use.refclassid, use.refobjid) = ('pg_class'::regclass, seqrelid)
                AND (a.attname = col
                     AND coalesce(pg_partition_root(d.adrelid), d.adrelid) = tbl) IS NOT TRUE)
        ORDER BY 1);
    plain := (SELECT min(s::text) FROM unnest(private) AS s
              WHERE (@extschema@._idgen_registration(s)).layout IS NULL);
    IF plain IS NULL THEN
        fresh := @extschema@._idgen_new_sequence(tbl, col, 'seq'::text);
        plain := fresh.name;
        statements := fresh.statements;
    END IF;

    -- START too, so that TRUNCATE ... RESTART IDENTITY does not fall back under the snowflakes.
    statements := statements
        || format('ALTER SEQUENCE %s AS bigint INCREMENT BY 1 NO MAXVALUE NO CYCLE '
                  'START WITH %s RESTART', plain, floor(greatest(ceiling, old.highest, 0)) + 1)
        || @extschema@._idgen_grant_usage(plain, tbl, old.source)
        || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT nextval(%L::regclass)',
                  tbl, col, plain);
    IF old.source = ANY (private) THEN
        statements := statements || format('DROP SEQUENCE %s', old.source);
    END IF;
    RETURN QUERY SELECT * FROM @extschema@._idgen_run(statements, dry_run);
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_revert(regclass, name, boolean) IS
    'Moves a column from snowflakes back to a plain sequence, and returns the statements';

-- Ticket servers: plain sequences that count in separate lanes.

CREATE OR REPLACE FUNCTION @extschema@.interleave_sequence(
    seq regclass, server int, servers int, above bigint DEFAULT 0)
    RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    definition pg_sequence;
    used numeric;
    first_value numeric;
BEGIN
    IF num_nulls(seq, server, servers, above) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'seq, server, servers and above must not be null';
    END IF;
    PERFORM @extschema@._idgen_check_owner(
        'interleave_sequence'::text, seq, '{S}'::"char"[], 'sequence'::text);
    IF server NOT BETWEEN 1 AND servers THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('server must be between 1 and servers, %s, not %s', servers, server);
    END IF;
    SELECT * INTO definition FROM pg_sequence WHERE seqrelid = seq;
    IF definition.seqincrement < 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s counts down', seq);
    ELSIF (@extschema@._idgen_registration(seq)).layout IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s is a snowflake generator', seq),
            HINT = 'Generators are kept apart by their shards.';
    END IF;

    -- This also holds nextval() back, so that the value read next is the last.
    EXECUTE format('ALTER SEQUENCE %s INCREMENT BY %s NO CYCLE', seq, servers);
    EXECUTE format('SELECT last_value::numeric - (NOT is_called)::int FROM %s', seq) INTO used;
    used := greatest(used, above, 0);
    first_value := used + 1 + mod(mod(server - used - 1, servers) + servers, servers);
    IF first_value > definition.seqmax THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('sequence %s would go on from %s, which is above its maximum, %s',
                             seq, first_value, definition.seqmax);
    END IF;
    -- START too, so that a RESTART stays in the lane.
    EXECUTE format('ALTER SEQUENCE %s START WITH %s RESTART', seq, first_value);
END
$$;
COMMENT ON FUNCTION @extschema@.interleave_sequence(regclass, int, int, bigint) IS
    'Makes a sequence count server, server + servers, ... so that it never meets another server''s';

-- Monitoring.

CREATE OR REPLACE FUNCTION @extschema@._idgen_status() RETURNS jsonb
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_status';

CREATE OR REPLACE FUNCTION @extschema@._idgen_check() RETURNS jsonb
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_check';

CREATE OR REPLACE FUNCTION @extschema@.idgen_health() RETURNS jsonb
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_health';
COMMENT ON FUNCTION @extschema@.idgen_health() IS
    'The status and the findings, for a health endpoint';

CREATE OR REPLACE VIEW @extschema@.idgen_status AS
SELECT kind, name, shard_id, layout, clock_lead_ms * interval '1 ms' AS clock_lead, ceiling,
       issued, waits, refusals, reservations, values_in_hand,
       lease_left_ms * interval '1 ms' AS lease_left
FROM jsonb_to_recordset(@extschema@._idgen_status()) AS (
    kind text, name text, shard_id int, layout text, clock_lead_ms bigint, ceiling bigint,
    issued bigint, waits bigint, refusals bigint, reservations bigint, values_in_hand numeric,
    lease_left_ms bigint);
COMMENT ON VIEW @extschema@.idgen_status IS 'Each generator and counter that this database uses';

CREATE OR REPLACE FUNCTION @extschema@.idgen_check()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT * FROM jsonb_to_recordset(@extschema@._idgen_check())
        AS (severity text, object text, finding text, hint text);
END;

CREATE OR REPLACE FUNCTION @extschema@.idgen_version() RETURNS text
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_version';

-- The column "value" of a query's one row, with the rights of the relation's owner and no more.
CREATE OR REPLACE FUNCTION @extschema@._idgen_read_as_owner(relation regclass, query text)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_read_as_owner';

-- The latest time that a generator can be advanced to and still issue.
CREATE OR REPLACE FUNCTION @extschema@._idgen_clock_reach() RETURNS timestamptz
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp
RETURN CASE current_setting('idgen.max_clock_lead')
    WHEN '-1' THEN 'infinity'
    ELSE clock_timestamp() + current_setting('idgen.max_clock_lead')::interval
                           + current_setting('idgen.max_clock_wait')::interval END;

-- What is wrong with a column's default. Each function takes a row of _idgen_defaults(), as `d`.

-- Why every call would fail, by trying its constant arguments on a function that changes nothing.
CREATE OR REPLACE FUNCTION @extschema@._idgen_argument_problem(d record, generator record)
    RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    first constant jsonb := @extschema@._idgen_argument(d.call, 0);
    second constant jsonb := @extschema@._idgen_argument(d.call, 1);
    no_uuid constant uuid := '00000000-0000-0000-0000-000000000000';
    shard_id bigint := generator.shard_id;
BEGIN
    IF generator.layout IS NOT NULL THEN
        IF generator.follows_database
           AND (@extschema@.snowflake_layout(generator.layout)).shard_bits > 0 THEN
            shard_id := @extschema@._idgen_database_shard();
        END IF;
        PERFORM @extschema@.snowflake_make(
            clock_timestamp(), coalesce(shard_id, 0), 0::bigint, generator.layout);
    ELSIF d.function = 'nanoid' THEN
        PERFORM @extschema@.nanoid_collision_probability(
            1::float8, coalesce(@extschema@._idgen_number_in(first), 1)::int,
            coalesce(@extschema@._idgen_text_in(second), '01'));
    ELSIF d.function = 'id_alphabet' THEN
        PERFORM @extschema@.id_alphabet(@extschema@._idgen_text_in(first));
    ELSIF d.function = 'typeid' THEN
        PERFORM @extschema@.uuid_to_typeid(@extschema@._idgen_text_in(first), no_uuid);
    END IF;
    RETURN NULL;
EXCEPTION WHEN data_exception THEN
    RETURN SQLERRM;
END
$$;

-- The most characters that a call gives; NULL if its arguments do not say.
CREATE OR REPLACE FUNCTION @extschema@._idgen_result_length(d record, layout text) RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    first constant jsonb := @extschema@._idgen_argument(d.call, 0);
    prefix constant text := @extschema@._idgen_text_in(first);
BEGIN
    CASE
    WHEN layout IS NOT NULL THEN
        RETURN length(@extschema@.snowflake_min('infinity'::timestamptz, layout)::text);
    WHEN d.function = 'nanoid' THEN
        RETURN CASE WHEN first IS NULL THEN 21 ELSE @extschema@._idgen_number_in(first) END;
    WHEN d.function = 'ulid' THEN
        RETURN 26;
    WHEN d.function = 'typeid' THEN
        RETURN 26 + length(prefix) + (prefix <> '')::int;
    WHEN d.function IN ('uuidv7', 'uuidv4', 'idgen_uuidv7', 'idgen_uuidv4') THEN
        RETURN 36;
    WHEN d.function = 'base62_encode' THEN
        RETURN greatest(
            @extschema@._idgen_number_in(@extschema@._idgen_argument(d.call, 1)),
            (SELECT 11 FROM pg_proc
             WHERE oid = (first ->> 'funcid')::oid AND starts_with(proname, 'snowflake_next')));
    ELSE
        RETURN NULL;
    END CASE;
END
$$;

-- How many characters a call of nanoid() draws from; NULL if its arguments do not say.
CREATE OR REPLACE FUNCTION @extschema@._idgen_nanoid_radix(call jsonb) RETURNS int
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    alphabet constant jsonb := @extschema@._idgen_argument(call, 1);
BEGIN
    IF alphabet IS NULL THEN
        RETURN 64;
    ELSIF (alphabet ->> 'funcid')::oid = to_regprocedure('@extschema@.id_alphabet(text)') THEN
        RETURN length(@extschema@.id_alphabet(
            @extschema@._idgen_text_in(@extschema@._idgen_argument(alphabet, 0))));
    END IF;
    RETURN length(@extschema@._idgen_text_in(alphabet));
EXCEPTION WHEN data_exception THEN
    RETURN NULL;  -- The inner call has a finding of its own.
END
$$;

-- The characters of the IDs that are meant to sort as text; NULL for the others.
CREATE OR REPLACE FUNCTION @extschema@._idgen_sorted_alphabet(function name) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    WHEN function = 'ulid' THEN @extschema@.id_alphabet('crockford32'::text)
    WHEN function = 'typeid' THEN lower(@extschema@.id_alphabet('crockford32'::text) COLLATE "C")
    WHEN function = 'base62_encode' THEN @extschema@.id_alphabet('base62'::text)
    WHEN function IN ('uuidv7', 'idgen_uuidv7') THEN @extschema@.id_alphabet('hex'::text)
END;

-- Whether a collation sorts codes of an alphabet as "C" does. Pairs catch the likes of Czech "ch".
-- NULL if the collation has just been dropped, or the system no longer has it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_sorts_as_c(collation_oid oid, alphabet text)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    result boolean;
BEGIN
    EXECUTE format('SELECT array_agg(code ORDER BY code COLLATE %s)
                         = array_agg(code ORDER BY code COLLATE "C")
                    FROM string_to_table($1, NULL) a, string_to_table($1, NULL) b,
                         textcat(a, b) code', collation_oid::regcollation)
    INTO result USING alphabet;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_collation_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH uses AS MATERIALIZED (
        SELECT collation_oid, @extschema@._idgen_sorted_alphabet(function) AS alphabet,
               array_agg(d.object) AS objects
        FROM @extschema@._idgen_defaults() d
        WHERE is_whole AND collation_oid <> 0
        GROUP BY collation_oid, function)
    SELECT 'warning', unnest(objects),
           format('collation %I does not sort these IDs in their order', collname),
           'Give the column COLLATE "C", or store the IDs as uuid or bigint.'
    FROM uses JOIN pg_collation c ON c.oid = collation_oid
    WHERE CASE WHEN alphabet IS NOT NULL
               THEN NOT @extschema@._idgen_sorts_as_c(collation_oid, alphabet) END;
END;

-- The first role that logs in and may insert, but may not evaluate the default; and the cure.
CREATE OR REPLACE FUNCTION @extschema@._idgen_missing_grant(
    d record, OUT role name, OUT cure text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence constant oid := CASE WHEN d.function = 'snowflake_nextval' THEN d.sequence END;
    may_call boolean;
BEGIN
    IF sequence IS NULL AND has_function_privilege('public', d.function_oid, 'EXECUTE') THEN
        RETURN;
    END IF;
    -- An owner is left out, since it often only runs the migrations.
    SELECT rolname, has_function_privilege(r.oid, d.function_oid, 'EXECUTE') INTO role, may_call
    FROM pg_class c, aclexplode(relacl) JOIN pg_roles r ON r.oid = grantee
    WHERE c.oid = d.relation AND privilege_type = 'INSERT' AND rolcanlogin
      AND grantee <> relowner
      AND (NOT has_function_privilege(r.oid, d.function_oid, 'EXECUTE')
           OR NOT has_sequence_privilege(r.oid, sequence, 'USAGE, UPDATE'))
    ORDER BY rolname LIMIT 1;
    IF may_call THEN
        cure := format('GRANT USAGE ON SEQUENCE %s TO %I',
                       @extschema@._idgen_name_of(sequence), role);
    ELSIF NOT may_call THEN
        cure := format('GRANT EXECUTE ON FUNCTION %s TO %I', d.function_oid::regprocedure, role);
    END IF;
END
$$;

-- `no_shard_hint` is NULL if the database has a shard, or will be given one.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_findings(d record, no_shard_hint text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record := @extschema@._idgen_generator_of(d);
    problem constant text := @extschema@._idgen_argument_problem(d, generator);
    missing record := @extschema@._idgen_missing_grant(d);
    layout record;
    needed bigint;
    row_count float8;
BEGIN
    IF problem IS NOT NULL THEN
        RETURN QUERY SELECT 'error', d.object, 'its default can only fail: ' || problem,
            'Change the default, or give the database a shard number that fits its layout.';
        RETURN;
    END IF;
    IF missing.role IS NOT NULL THEN
        RETURN QUERY SELECT 'warning', d.object,
            format('its default can only fail for role %I, which may insert', missing.role),
            format('Run %s.', missing.cure);
    END IF;

    IF generator.layout IS NOT NULL THEN
        layout := @extschema@.snowflake_layout(generator.layout);
        IF generator.follows_database AND layout.shard_bits > 0 AND no_shard_hint IS NOT NULL THEN
            RETURN QUERY SELECT 'error', d.object,
                'its default is a snowflake, but idgen.shard_id is not set', no_shard_hint;
        END IF;
        IF d.function = 'snowflake_next_as' AND layout.ends_at < now() + interval '2 years' THEN
            RETURN QUERY SELECT 'warning', d.object,
                format('its layout ends at %s', to_json(layout.ends_at) #>> '{}'),
                'Move to a layout that lasts longer.';
        END IF;
        IF d.is_whole AND @extschema@._idgen_type_limit(d.type, d.modifier)
                        < @extschema@.snowflake_min('infinity'::timestamptz, layout.spec) THEN
            RETURN QUERY SELECT 'error', d.object,
                format('type %s is too narrow for a snowflake', format_type(d.type, d.modifier)),
                'Change the column to bigint.';
        END IF;
    END IF;

    needed := @extschema@._idgen_result_length(d, generator.layout);
    -- A modifier is the length plus 4.
    IF d.is_whole AND d.type IN ('varchar'::regtype, 'bpchar'::regtype)
       AND d.modifier - 4 BETWEEN 0 AND needed - 1 THEN
        RETURN QUERY SELECT 'error', d.object,
            format('type %s is too short for its default, which has up to %s characters',
                   format_type(d.type, d.modifier), needed),
            'Change the column to text.';
    END IF;

    IF d.is_whole AND d.function = 'nanoid' AND EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = d.relation AND indisunique AND indnkeyatts = 1 AND indkey[0] = d.attnum)
    THEN
        row_count := (SELECT sum(greatest(reltuples, pg_stat_get_live_tuples(oid)))
                      FROM @extschema@._idgen_tables_under(d.relation));
        -- The birthday bound, in logarithms, since the number of IDs can be beyond a float8.
        IF ln(greatest(row_count * (row_count - 1) / 2, 1e-9))
           - needed * ln(nullif(@extschema@._idgen_nanoid_radix(d.call), 0)::float8)
           > ln(-ln(0.99::float8)) THEN
            RETURN QUERY SELECT 'warning', d.object,
                format('%s characters are too short for %s unique rows: '
                       'the chance of a clash is over 1%%', needed, row_count::bigint),
                'Make the NanoID longer (see nanoid_length_needed()), '
                'or retry the insert on a clash.';
        END IF;
    END IF;
END
$$;

-- Functions of ours that have been replaced, and others' that a call may reach in their place.

-- The schemas that a search_path puts first for anyone who logs in to this database.
CREATE OR REPLACE FUNCTION @extschema@._idgen_schemas_in_reach(callers_path text) RETURNS SETOF oid
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH paths (path) AS (
        SELECT callers_path
        UNION ALL
        SELECT substr(item, length('search_path=') + 1)
        FROM pg_db_role_setting, unnest(setconfig) AS item
        WHERE starts_with(item, 'search_path=')
          AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
    ), entries (entry) AS (
        SELECT btrim(entry, ' "') FROM paths, string_to_table(path, ',') AS entry
    )
    SELECT oid FROM pg_namespace
    WHERE nspname <> 'pg_catalog' AND (
        oid = to_regnamespace('@extschema@')
        OR nspname::text IN (SELECT entry FROM entries)
        OR '$user' IN (SELECT entry FROM entries)
           AND nspname IN (SELECT rolname FROM pg_roles WHERE rolcanlogin));
END;

CREATE OR REPLACE FUNCTION @extschema@._idgen_function_findings(callers_path text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH here AS MATERIALIZED (
        SELECT * FROM @extschema@._idgen_functions_here()
    ), installed AS MATERIALIZED (
        SELECT key AS signature, split_part(key, '(', 1)::name AS name,
               value ->> 'digest' AS digest, value ->> 'definition' AS definition
        FROM jsonb_each(@extschema@._idgen_installed())
    )
    SELECT 'error', '@extschema@.' || signature,
           CASE WHEN here.oid IS NULL THEN 'this function of idgen''s has been renamed or moved'
                ELSE 'this function of idgen''s has been replaced or altered' END,
           CASE WHEN here.oid IS NULL THEN 'Put it back.'
                WHEN definition IS NOT NULL THEN 'Run ' || definition
                ELSE 'Run its CREATE FUNCTION from idgen''s install script again.' END
    FROM installed LEFT JOIN here USING (signature)
    WHERE here.digest IS DISTINCT FROM installed.digest

    UNION ALL
    SELECT DISTINCT 'warning', format('%I.%I', nspname, proname),
           'another function has this name of idgen''s, so a call may reach it, or be ambiguous',
           'Rename it, or move it to a schema that is on no search_path.'
    FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
    WHERE proname = ANY (ARRAY(SELECT name FROM installed WHERE NOT starts_with(name, '_idgen_')))
      AND pronamespace IN (SELECT @extschema@._idgen_schemas_in_reach(callers_path))
      AND p.oid NOT IN (SELECT oid FROM here JOIN installed USING (signature));
END
$$;

-- The values that columns hold, against the generators that their defaults use. After a cut-over,
-- a restore or an import, the rows can be ahead.

-- A column's highest value up to `at_most`, in a table and all its partitions. Unless `may_scan`,
-- it reads only through an index or in a small table, and passes over what it cannot read at once.
CREATE OR REPLACE FUNCTION @extschema@._idgen_highest(d record, at_most bigint, may_scan boolean)
    RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off
    SET constraint_exclusion = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    small_bytes constant bigint := 1024 * 1024;
    part pg_class;
    part_name text;
    highest bigint;
BEGIN
    IF d.type NOT IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype, 'numeric'::regtype,
                      'float8'::regtype) THEN
        RETURN NULL;
    END IF;
    FOR part IN SELECT * FROM @extschema@._idgen_tables_under(d.relation) LOOP
        CONTINUE WHEN part.relpersistence = 't'
                   OR NOT may_scan AND @extschema@._idgen_is_distributed(part.oid);
        part_name := @extschema@._idgen_name_of(part.oid);
        -- The block always rolls back, so that the locks of thousands of tables do not add up.
        BEGIN
            IF NOT may_scan THEN
                EXECUTE format('LOCK TABLE ONLY %s IN ACCESS SHARE MODE NOWAIT', part_name);
                PERFORM set_config('lock_timeout', '100ms', true);
            END IF;
            IF may_scan OR pg_relation_size(part.oid) <= small_bytes OR EXISTS (
                SELECT FROM pg_index
                JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[0])
                JOIN pg_opclass c ON c.oid = indclass[0] JOIN pg_am m ON m.oid = opcmethod
                WHERE indrelid = part.oid AND attname = d.column_name AND indisvalid
                  AND indpred IS NULL AND opcdefault AND amname = 'btree'
                  AND indoption[0] IN (0, 3))  -- the usual order, or its reverse
            THEN
                highest := greatest(highest, @extschema@._idgen_read_as_owner(
                    part.oid::regclass,
                    format('SELECT %1$I::bigint AS value FROM ONLY %2$s AS t
                            WHERE t.%1$I <= %3$s ORDER BY t.%1$I DESC LIMIT 1',
                           d.column_name, part_name, at_most)));
            END IF;
            RAISE SQLSTATE 'IDGEN';
        EXCEPTION
            WHEN SQLSTATE 'IDGEN' THEN
                NULL;
            WHEN OTHERS THEN
                IF may_scan THEN
                    RAISE;
                END IF;
        END;
    END LOOP;
    RETURN highest;
END
$$;

-- No ID of the generator that a default uses is above this; NULL if that cannot be read at once.
CREATE OR REPLACE FUNCTION @extschema@._idgen_ceiling_for(d record, layout text) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
DECLARE
    ceiling bigint;
BEGIN
    IF d.function = 'snowflake_nextval' THEN
        ceiling := coalesce(pg_sequence_last_value(d.sequence::regclass), 0);
    ELSE
        ceiling := @extschema@._idgen_ceiling_of(layout);
    END IF;
    RAISE SQLSTATE 'IDGEN';  -- to let go of the sequence's lock
EXCEPTION WHEN OTHERS THEN
    RETURN ceiling;
END
$$;

-- The highest ID that a generator can be advanced past and still issue.
CREATE OR REPLACE FUNCTION @extschema@._idgen_highest_in_reach(layout text) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN least(@extschema@.snowflake_min(@extschema@._idgen_clock_reach(), layout),
                 (SELECT @extschema@.snowflake_min(ends_at - unit, layout)
                  FROM @extschema@.snowflake_layout(layout))) - 1;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_snowflake_value_findings(d record)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    generator record := @extschema@._idgen_generator_of(d);
    highest bigint;
    is_own_shard boolean;
BEGIN
    IF NOT d.is_whole OR generator.layout IS NULL
       OR @extschema@._idgen_argument_problem(d, generator) IS NOT NULL THEN
        RETURN;
    END IF;
    highest := @extschema@._idgen_highest(d, 9223372036854775807, false);
    -- The generator never goes below the clock, nor back below its ceiling.
    IF (highest >= @extschema@.snowflake_min(clock_timestamp(), generator.layout)
        AND highest > @extschema@._idgen_ceiling_for(d, generator.layout)) IS NOT TRUE THEN
        RETURN;
    END IF;

    IF highest > greatest(
        @extschema@._idgen_highest_in_reach(generator.layout),
        @extschema@.snowflake_min(clock_timestamp() + interval '1 day', generator.layout) - 1)
    THEN
        RETURN QUERY SELECT 'warning', d.object,
            format('it holds %s, far above its generator, so new IDs sort below old ones: '
                   'its layout seems to have changed', highest),
            'Give the default the layout that those IDs have, with snowflake_next_as().';
        RETURN;
    END IF;
    -- Another shard's IDs cannot be issued again here, and may well be a little ahead.
    is_own_shard := @extschema@.shard_id_of(highest, generator.layout)
        = coalesce(generator.shard_id, @extschema@._idgen_database_shard(), 0);
    IF is_own_shard OR @extschema@.timestamp_of(highest, generator.layout)
                       > clock_timestamp() + interval '5 s' THEN
        RETURN QUERY SELECT CASE WHEN is_own_shard THEN 'error' ELSE 'warning' END, d.object,
            format('it holds %s, which is above its generator', highest),
            CASE WHEN highest > @extschema@._idgen_highest_in_reach(generator.layout)
                 THEN 'If the clock is behind, set it. Otherwise raise idgen.max_clock_lead, '
                      'and run SELECT * FROM idgen_catch_up().'
                 ELSE 'Run SELECT * FROM idgen_catch_up().' END;
    END IF;
END
$$;

-- For each column that takes snowflakes: its generator, and the value to advance that past.
CREATE OR REPLACE FUNCTION @extschema@._idgen_generator_targets()
    RETURNS TABLE (layout text, sequence regclass, ceiling bigint, highest bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    d record;
    generator record;
    reach bigint;
BEGIN
    FOR d IN SELECT * FROM @extschema@._idgen_defaults() WHERE is_whole LOOP
        generator := @extschema@._idgen_generator_of(d);
        CONTINUE WHEN generator.layout IS NULL
                   OR @extschema@._idgen_argument_problem(d, generator) IS NOT NULL;
        layout := (@extschema@.snowflake_layout(generator.layout)).spec;
        sequence := CASE WHEN d.function = 'snowflake_nextval' THEN d.sequence END;
        highest := @extschema@._idgen_highest(d, 9223372036854775807, true);
        ceiling := coalesce(@extschema@._idgen_ceiling_for(d, layout), 0);
        reach := greatest(@extschema@._idgen_highest_in_reach(layout), ceiling);
        IF highest > reach THEN
            RAISE WARNING 'column % holds %, which is too far ahead to advance to',
                d.object, highest USING
                DETAIL = 'Its generator would refuse until the clock had caught up.',
                HINT = 'If the ID is in the default''s layout, set the clock or raise '
                       'idgen.max_clock_lead, and call this again.';
            highest := @extschema@._idgen_highest(d, reach, true);
        END IF;
        IF highest >= 0 THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_catch_up_generators(dry_run boolean)
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    layout text;
    sequence regclass;
BEGIN
    FOR layout, sequence, was, advanced_to IN
        SELECT t.layout, t.sequence, min(ceiling), max(highest)
        FROM @extschema@._idgen_generator_targets() t GROUP BY 1, 2 ORDER BY 2 NULLS FIRST, 1
    LOOP
        -- Also under the ceiling, since the generator may not have come that far yet.
        IF NOT dry_run AND sequence IS NULL THEN
            PERFORM @extschema@._idgen_advance_layout(layout, advanced_to);
        ELSIF NOT dry_run THEN
            PERFORM @extschema@.snowflake_advance(advanced_to, sequence);
        END IF;
        IF advanced_to > was THEN
            object := coalesce(sequence::text, @extschema@._idgen_layout_label(layout));
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

-- Counters against the values in their columns, and the call that advances everything.

-- The counter that a row of _idgen_defaults() takes from, if this database has it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_of(d record) RETURNS _idgen.counters
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT c FROM _idgen.counters c
            WHERE namespace = current_setting('idgen.namespace')
              AND name = @extschema@._idgen_text_in(@extschema@._idgen_argument(d.call, 0)));
END
$$;

-- The last value that a counter has issued, if it has yet to issue `value`; otherwise NULL.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_below(c _idgen.counters, value bigint)
    RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    used constant bigint := @extschema@._idgen_counter_used(c.seq::regclass);
BEGIN
    IF value > used THEN
        RETURN used;
    END IF;
    RETURN @extschema@._idgen_next_in_hand(c.seq::regclass, value) - 1;
END
$$;

-- For each column that takes a counter's values: the counter, and the value to advance it past.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_targets()
    RETURNS TABLE (counter _idgen.counters, highest bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    d record;
    name text;
BEGIN
    FOR d IN SELECT * FROM @extschema@._idgen_defaults() WHERE is_whole AND function = 'range_next'
    LOOP
        name := @extschema@._idgen_text_in(@extschema@._idgen_argument(d.call, 0));
        counter := @extschema@._idgen_counter_of(d);
        -- Above a data centre's block lie the values of the others.
        highest := @extschema@._idgen_highest(d, CASE
            WHEN counter.datacenter IS NULL THEN 9223372036854775807
            ELSE counter.max_value END, true);
        CONTINUE WHEN name IS NULL OR highest IS NULL;
        IF counter.seq IS NULL THEN
            RAISE WARNING 'column % holds %, and its counter "%" is not in this database',
                d.object, highest, name USING
                HINT = format('On its coordinator, run SELECT range_advance(%L, %s), '
                              'after range_create() if it is missing there too.', name, highest);
            CONTINUE;
        END IF;
        IF highest >= counter.max_value
           AND @extschema@._idgen_counter_used(counter.seq::regclass) < counter.max_value THEN
            RAISE WARNING 'column % holds %, which would use up counter "%"',
                d.object, highest, name USING
                HINT = 'Raise max_value with range_alter(), and call this again.';
            highest := @extschema@._idgen_highest(d, counter.max_value - 1, true);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_catch_up(dry_run boolean DEFAULT false)
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER ROWS 5
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target record;
BEGIN
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_catch_up() in a read-only transaction';
    END IF;
    PERFORM @extschema@.idgen_version();  -- loads the library, which defines the settings
    RETURN QUERY SELECT * FROM @extschema@._idgen_catch_up_generators(dry_run);

    FOR target IN
        SELECT counter, least(max(highest), (counter).max_value) AS highest
        FROM @extschema@._idgen_counter_targets() WHERE highest IS NOT NULL
        GROUP BY counter ORDER BY (counter).name
    LOOP
        object := (target.counter).name;
        advanced_to := target.highest;
        was := @extschema@._idgen_counter_below(target.counter, advanced_to);
        CONTINUE WHEN was IS NULL;
        IF NOT dry_run THEN
            PERFORM @extschema@.range_advance(object, advanced_to);
        END IF;
        RETURN NEXT;
    END LOOP;

    IF NOT dry_run THEN
        PERFORM @extschema@._idgen_put_state_away();
    END IF;
END
$$;

-- The findings that rest on the catalog and on our tables. The rest are in src/monitoring.

-- For a default that calls range_next(). `reached` has how far each counter in use has come.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_column_findings(d record, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted constant text := @extschema@._idgen_text_in(@extschema@._idgen_argument(d.call, 0));
    counter constant _idgen.counters := @extschema@._idgen_counter_of(d);
    at constant numeric := coalesce((reached ->> wanted)::numeric,
                                    @extschema@._idgen_counter_used(counter.seq::regclass));
    max_number constant numeric := @extschema@._idgen_type_limit(d.type, d.modifier);
    highest bigint;
BEGIN
    IF at > 0.9 * max_number THEN
        RETURN QUERY SELECT CASE WHEN at >= max_number THEN 'error' ELSE 'warning' END, d.object,
            format('type %s is too narrow for counter "%s", which is at %s',
                   format_type(d.type, d.modifier), wanted, at),
            'Change the column to bigint.';
    END IF;

    IF counter.seq IS NOT NULL AND d.is_whole THEN
        highest := @extschema@._idgen_highest(d, counter.max_value, false);
        IF @extschema@._idgen_counter_below(counter, highest) IS NOT NULL THEN
            RETURN QUERY SELECT 'error', d.object,
                format('it holds %s, which is above counter "%s"', highest, wanted),
                'Run SELECT * FROM idgen_catch_up().';
        END IF;
    -- A role that inserts may have a namespace or a coordinator of its own.
    ELSIF counter.seq IS NULL AND wanted IS NOT NULL AND @extschema@._idgen_has_own_counters()
      AND NOT EXISTS (
        SELECT FROM pg_db_role_setting, unnest(setconfig) AS item
        WHERE setrole <> 0 AND item ~ '^idgen[.](namespace|coordinator)='
          AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())))
    THEN
        RETURN QUERY SELECT 'error', d.object,
            format('its default can only fail: counter "%s" does not exist in namespace "%s"',
                   wanted, current_setting('idgen.namespace')),
            format('If it is another database''s, set idgen.coordinator. Otherwise run '
                   'SELECT range_create(%L), and then SELECT * FROM idgen_catch_up().', wanted);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_has_own_counters() RETURNS boolean
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_has_own_counters';

CREATE OR REPLACE FUNCTION @extschema@._idgen_state_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH counters AS MATERIALIZED (
        -- The ledger is read at the snapshot, and so before the sequence.
        SELECT c.*, EXISTS (SELECT FROM pg_sequence WHERE seqrelid = seq) AS has_sequence,
               (SELECT last_id FROM _idgen.ledger l WHERE l.seq = c.seq
                ORDER BY first_id DESC LIMIT 1) AS recorded,
               @extschema@._idgen_counter_used(seq::regclass) AS used
        FROM _idgen.counters c)
    SELECT 'error', name, format('the counter''s sequence is gone, in namespace "%s"', namespace),
           'Call range_drop(), and then range_create() with a min_value above every value in use.'
    FROM counters WHERE NOT has_sequence

    UNION ALL
    SELECT 'error', name,
           format('the counter''s sequence has gone back to %s, under its ledger', used),
           format('Run SELECT range_advance(%L, %s), or with any higher value that anyone has had.',
                  name, recorded)
    FROM counters WHERE used < recorded

    UNION ALL
    SELECT CASE WHEN used >= max_value THEN 'error' ELSE 'warning' END, name,
           format('the counter is near its end: %s values are left in namespace "%s"',
                  max_value::numeric - used, namespace),
           'Widen the columns that use it if need be, and raise max_value with range_alter().'
    FROM counters WHERE max_value::numeric - used <= 0.1 * (max_value::numeric - min_value)

    UNION ALL
    SELECT 'warning', format('sequence with OID %s', seq),
           'it is registered as a generator, but is gone',
           format('Run DELETE FROM _idgen.generators WHERE seq = %s.', seq)
    FROM (SELECT seq FROM _idgen.generators EXCEPT SELECT seqrelid FROM pg_sequence) AS orphans;
END;

-- `no_shard_hint` is NULL if a shard is set. `reached` has how far each counter in use has come.
CREATE OR REPLACE FUNCTION @extschema@._idgen_schema_findings(no_shard_hint text, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    d record;
    sequence_name text;
BEGIN
    FOR d IN SELECT * FROM @extschema@._idgen_defaults() LOOP
        RETURN QUERY SELECT * FROM @extschema@._idgen_default_findings(d, no_shard_hint);
        IF d.function = 'range_next' THEN
            RETURN QUERY SELECT * FROM @extschema@._idgen_counter_column_findings(d, reached);
        ELSIF starts_with(d.function, 'snowflake_next') THEN
            RETURN QUERY SELECT * FROM @extschema@._idgen_snowflake_value_findings(d);
        END IF;
        IF @extschema@._idgen_is_distributed(d.relation) THEN
            RETURN QUERY SELECT * FROM @extschema@._idgen_distributed_default_findings(d);
            CONTINUE;
        END IF;
        CONTINUE WHEN d.function <> 'snowflake_nextval'
                   OR (@extschema@._idgen_generator_of(d)).layout IS NOT NULL;
        -- NULL if the sequence has been dropped since the defaults were read.
        sequence_name := @extschema@._idgen_name_of(d.sequence);
        RETURN QUERY SELECT 'error', d.object,
            format('its default uses sequence %s, which is not registered as a generator',
                   sequence_name),
            format('Run SELECT snowflake_register(%L, LAYOUT), with the layout that its IDs have.',
                   sequence_name)
        WHERE sequence_name IS NOT NULL;
    END LOOP;
    RETURN QUERY SELECT * FROM @extschema@._idgen_collation_findings();
    RETURN QUERY SELECT * FROM @extschema@._idgen_state_findings();
    RETURN QUERY SELECT * FROM @extschema@._idgen_grant_findings();
END
$$;

-- The findings for a Citus cluster as a whole.

-- For a default of a distributed table, which any node may evaluate.
CREATE OR REPLACE FUNCTION @extschema@._idgen_distributed_default_findings(d record)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF d.function = 'snowflake_nextval' THEN
        RETURN QUERY SELECT 'error', d.object,
            'its default uses a named generator, which Citus does not copy to other nodes',
            'Change the default to snowflake_next_as(LAYOUT), with the layout that its IDs have.';
    ELSIF (@extschema@._idgen_generator_of(d)).shard_id IS NOT NULL
          AND NOT current_setting('idgen.lease')::boolean THEN
        RETURN QUERY SELECT 'error', d.object,
            'its default names a shard, for which every node of the cluster would issue',
            'Take the shard out of the default.';
    END IF;
END
$$;

-- Of the functions that a default can call, those that take a grant.
CREATE OR REPLACE FUNCTION @extschema@._idgen_granted_generators() RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY[to_regprocedure('@extschema@.range_next(text)'),
             to_regprocedure('@extschema@.snowflake_next(bigint)'),
             to_regprocedure('@extschema@.snowflake_next_as(text, bigint)')]::oid[];

-- What the coordinator asks each node for.
CREATE OR REPLACE FUNCTION @extschema@._idgen_node_report() RETURNS jsonb
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp
RETURN jsonb_build_object(
    'shard', @extschema@._idgen_database_shard(),
    'is_leased', current_setting('idgen.lease')::boolean,
    'grants', ARRAY(
        SELECT format('EXECUTE ON FUNCTION %s TO %s', oid::regprocedure,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_proc, aclexplode(proacl)
        WHERE oid = ANY (@extschema@._idgen_granted_generators()) AND grantee <> proowner));

-- No rows on a worker. `node` is NULL for a finding that is no single node's.
CREATE OR REPLACE FUNCTION @extschema@._idgen_cluster_findings()
    RETURNS TABLE (severity text, node text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    here constant jsonb := @extschema@._idgen_node_report();
    question constant text := format(
        'SELECT pg_catalog.jsonb_set(%1$s._idgen_node_report(), ''{findings}'',
                                     %1$s._idgen_check())', '@extschema@');
    timeout constant text := current_setting('citus.node_connection_timeout');
BEGIN
    IF (SELECT groupid FROM pg_dist_local_group) <> 0 THEN
        RETURN;
    END IF;
    PERFORM set_config('citus.node_connection_timeout', '5s', true);
    RETURN QUERY
    WITH workers AS (
        SELECT array_agg(nodename) AS names, array_agg(nodeport) AS ports,
               array_agg(question) AS questions
        FROM pg_dist_node WHERE noderole = 'primary' AND isactive AND groupid <> 0
    ), answers AS MATERIALIZED (
        SELECT node_name || ':' || node_port AS address, result,
               CASE WHEN success THEN result::jsonb END AS report
        FROM workers, master_run_on_worker(names, ports, questions, true)
    )
    SELECT 'warning', NULL, 'node ' || address, 'it could not be checked: ' || result,
           'Bring it back, or install this release of idgen there.'
    FROM answers WHERE report IS NULL

    UNION ALL
    SELECT f.severity, address, f.object, f.finding, f.hint
    FROM answers, jsonb_to_recordset(report -> 'findings')
        AS f (severity text, object text, finding text, hint text)

    UNION ALL
    SELECT 'error', NULL, 'shard ' || (report ->> 'shard'),
           'several nodes issue for it: ' || string_agg(address, ', ' ORDER BY address),
           'Unset idgen.shard_id on every node, so that each takes its group''s number; '
           'or give each a number of its own.'
    FROM (SELECT address, report FROM answers UNION ALL SELECT 'the coordinator', here) AS nodes
    WHERE report ->> 'shard' IS NOT NULL
    GROUP BY report ->> 'shard'
    HAVING count(*) > 1 AND NOT bool_and((report ->> 'is_leased')::boolean)

    UNION ALL
    SELECT 'warning', NULL, 'grants',
           format('the grant of %s is missing on %s', granted, string_agg(address, ', ')),
           format('Run SELECT run_command_on_workers(%L).', 'GRANT ' || granted)
    FROM answers, jsonb_array_elements_text(here -> 'grants') AS granted
    WHERE NOT report -> 'grants' ? granted
    GROUP BY granted;
    PERFORM set_config('citus.node_connection_timeout', timeout, true);
END
$$;

-- Citus passes a GRANT on to its workers only for a function that it has been told to distribute.
-- A default is evaluated there, so the first grant of a function that one can call tells it to.

CREATE OR REPLACE FUNCTION @extschema@._idgen_distribute_grants() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    function regprocedure;
    roles text;
BEGIN
    IF to_regclass('pg_catalog.pg_dist_object') IS NULL THEN
        RETURN;
    ELSIF (SELECT groupid FROM pg_dist_local_group) <> 0
          OR NOT EXISTS (SELECT FROM pg_dist_node WHERE groupid <> 0) THEN
        RETURN;
    END IF;
    FOR function, roles IN
        SELECT oid, string_agg(
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ')
        FROM pg_proc p, aclexplode(proacl)
        WHERE oid = ANY (@extschema@._idgen_granted_generators()) AND grantee <> proowner
          AND NOT EXISTS (SELECT FROM pg_dist_object WHERE (classid, objid) = (p.tableoid, p.oid))
        GROUP BY oid
    LOOP
        -- For an extension's function, this row is all that create_distributed_function() makes.
        -- It insists on a distribution argument, which would send each call to a worker.
        INSERT INTO pg_dist_object (classid, objid, objsubid)
        VALUES ('pg_proc'::regclass, function, 0);
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', function, roles);
    END LOOP;
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'could not pass the grants on idgen''s functions on to Citus''s workers: %',
        SQLERRM USING HINT = 'idgen_check() gives the statements.';
END
$$;
CREATE EVENT TRIGGER _idgen_distribute_grants ON ddl_command_end WHEN TAG IN ('GRANT')
    EXECUTE FUNCTION @extschema@._idgen_distribute_grants();

-- Grants that are wider than anyone is likely to have meant.

-- A grant of one function is taken to be meant. An internal one gives away a grant on them all.
CREATE OR REPLACE FUNCTION @extschema@._idgen_grant_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH roles (grantee, role) AS (
        SELECT oid, quote_ident(rolname) FROM pg_roles WHERE NOT rolsuper
        UNION ALL
        SELECT 0, 'PUBLIC'
    ), function_grants AS MATERIALIZED (
        SELECT grantee, p.oid,
               starts_with(proname, '_idgen_') AND proname <> '_idgen_serve'
               OR grantee = 0 AND proname !~ '^(snowflake_next|range_claim)' AS is_telltale
        FROM @extschema@._idgen_functions_here() JOIN pg_proc p USING (oid), aclexplode(proacl)
        WHERE @extschema@._idgen_installed() ? signature AND proname <> 'range_next'
          AND grantee <> proowner
          AND proname ~ '^(_idgen_|range_|shard_re|snowflake_(next|adv|rew)|idgen_catch_up)'
          AND @extschema@._idgen_default_caller(p) IS NULL
    ), relation_grants AS MATERIALIZED (
        SELECT DISTINCT grantee, c.oid
        FROM pg_class c, aclexplode(relacl)
        WHERE (relnamespace = '_idgen'::regnamespace
               OR relnamespace = '@extschema@'::regnamespace AND relkind = 'S'
                  AND starts_with(relname, '_idgen_'))
          AND privilege_type <> 'SELECT' AND grantee NOT IN (relowner, 'pg_database_owner'::regrole)
    )
    SELECT 'warning', 'role ' || role,
           'it may call the functions that rewind generators, drop counters or take leases',
           format('Run REVOKE EXECUTE ON FUNCTION %s FROM %s; then grant what it needs by name.',
                  string_agg(oid::regprocedure::text, ', ' ORDER BY oid), role)
    FROM function_grants JOIN roles USING (grantee)
    GROUP BY role HAVING bool_or(is_telltale)

    UNION ALL
    SELECT 'warning', 'role ' || role, 'it may change idgen''s own tables or sequences',
           format('Run REVOKE ALL ON %s FROM %s;',
                  string_agg(@extschema@._idgen_name_of(oid), ', ' ORDER BY oid), role)
    FROM relation_grants JOIN roles USING (grantee)
    GROUP BY role;
END
$$;

-- The comments on the functions that each edition writes in its own way.

COMMENT ON FUNCTION @extschema@.snowflake_next() IS
    'The next snowflake for this database''s shard';
COMMENT ON FUNCTION @extschema@.snowflake_next(bigint) IS
    'The next snowflake for another of this database''s shards';
COMMENT ON FUNCTION @extschema@.snowflake_next_as(text) IS
    'The next snowflake in a given layout, for this database''s shard';
COMMENT ON FUNCTION @extschema@.snowflake_next_as(text, bigint) IS
    'The next snowflake in a given layout, for another of this database''s shards';
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint) IS
    'Makes every later snowflake_next() higher than a given ID';
COMMENT ON FUNCTION @extschema@.snowflake_rewind() IS
    'Lowers the ceilings of snowflake_next() and snowflake_next_as() to now; IDs can repeat';
COMMENT ON FUNCTION @extschema@.idgen_set_shard(bigint) IS
    'Sets this database''s shard, for this connection and all later ones; NULL unsets it';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint) IS
    'The shard in a snowflake';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint, text) IS
    'The shard in a snowflake of a given layout';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint) IS
    'The counter in a snowflake';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint, text) IS
    'The counter in a snowflake of a given layout';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint) IS
    'The time in a snowflake';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint, text) IS
    'The time in a snowflake of a given layout';
COMMENT ON FUNCTION @extschema@.timestamp_of(uuid) IS
    'The time in a UUID of version 1, 6 or 7; NULL for the others';
COMMENT ON FUNCTION @extschema@.timestamp_of(text) IS
    'The time in a decimal snowflake, a UUID, a ULID or a TypeID';
COMMENT ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint) IS
    'The snowflake with these fields';
COMMENT ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint, text) IS
    'The snowflake with these fields, in a given layout';
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz) IS
    'The lowest snowflake of the millisecond that holds a time';
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz, text) IS
    'The lowest snowflake of the time unit that holds a time, in a given layout';
COMMENT ON FUNCTION @extschema@.uuidv7_min(timestamptz) IS
    'The lowest UUIDv7 of the millisecond that holds a time';
COMMENT ON FUNCTION @extschema@.ulid_min(timestamptz) IS
    'The lowest ULID of the millisecond that holds a time';
COMMENT ON FUNCTION @extschema@.snowflake_layout(text) IS
    'What a layout is and can hold';
COMMENT ON FUNCTION @extschema@.uuidv7() IS
    'A UUIDv7, above all before it on this server';
COMMENT ON FUNCTION @extschema@.idgen_uuidv7() IS
    'uuidv7(), under a name that no built-in function takes';
COMMENT ON FUNCTION @extschema@.uuidv4() IS
    'A random UUID';
COMMENT ON FUNCTION @extschema@.idgen_uuidv4() IS
    'uuidv4(), under a name that no built-in function takes';
COMMENT ON FUNCTION @extschema@.uuidv7_at(timestamptz) IS
    'A random UUIDv7 at a given time';
COMMENT ON FUNCTION @extschema@.ulid() IS
    'A UUIDv7 written as a ULID';
COMMENT ON FUNCTION @extschema@.ulid_at(timestamptz) IS
    'A random ULID at a given time';
COMMENT ON FUNCTION @extschema@.ulid_to_uuid(text) IS
    'A ULID as a uuid';
COMMENT ON FUNCTION @extschema@.uuid_to_ulid(uuid) IS
    'A uuid as a ULID';
COMMENT ON FUNCTION @extschema@.typeid(text) IS
    'A UUIDv7 written as a TypeID';
COMMENT ON FUNCTION @extschema@.typeid_to_uuid(text) IS
    'The uuid in a TypeID';
COMMENT ON FUNCTION @extschema@.typeid_prefix(text) IS
    'The prefix of a TypeID';
COMMENT ON FUNCTION @extschema@.uuid_to_typeid(text, uuid) IS
    'A uuid as a TypeID';
COMMENT ON FUNCTION @extschema@.nanoid(int, text) IS
    'Uniformly random text';
COMMENT ON FUNCTION @extschema@.id_alphabet(text) IS
    'The characters of url, base62, base58, base36, crockford32, hex or digits';
COMMENT ON FUNCTION @extschema@.nanoid_collision_probability(float8, int, text) IS
    'The chance that any two of this many NanoIDs are equal';
COMMENT ON FUNCTION @extschema@.nanoid_length_needed(float8, float8, text) IS
    'The shortest NanoID whose chance of a collision stays within a budget';
COMMENT ON FUNCTION @extschema@.base62_encode(bigint, int) IS
    'A number in base 62, padded to a width';
COMMENT ON FUNCTION @extschema@.base62_decode(text) IS
    'The number that base 62 text stands for';
COMMENT ON FUNCTION @extschema@.idgen_check() IS
    'What is wrong or about to be; no rows when all is well';
COMMENT ON FUNCTION @extschema@.idgen_version() IS 'The release of idgen that is running';
COMMENT ON FUNCTION @extschema@.idgen_catch_up(boolean) IS
    'Advances each generator and counter above the values in the columns that use it';
COMMENT ON FUNCTION @extschema@.current_shard_id() IS
    'The shard that snowflake_next() uses; NULL if there is none';

-- Takes back all that others have on a table or a sequence.
CREATE OR REPLACE FUNCTION @extschema@._idgen_revoke_all(relation regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl) WHERE oid = relation AND grantee <> relowner
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', relation, role);
    END LOOP;
END
$$;

-- The same on the schema of our state.
DO $$
DECLARE
    role text;
BEGIN
    IF '_idgen'::regnamespace = ANY (current_setting('idgen_script.earlier_members')::oid[]) THEN
        RETURN;
    END IF;
    FOR role IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_namespace, aclexplode(nspacl) WHERE nspname = '_idgen' AND grantee <> nspowner
    LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA _idgen FROM %s', role);
    END LOOP;
END
$$;

-- Who may use what. What is not granted here, an administrator grants on purpose.

-- The role that may call a function of ours from the start; NULL if there is none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_caller(function pg_proc) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    -- Decoders, encoders, bounds, and the generators that need no coordination.
    WHEN function.proparallel = 's' THEN 'PUBLIC'
    -- Choosing a shard takes a grant.
    WHEN function.proname IN ('snowflake_next', 'snowflake_next_as', 'snowflake_nextval')
        THEN CASE WHEN 'shard_id' = ANY (function.proargnames) THEN NULL ELSE 'PUBLIC' END
    -- These check the caller's rights on the sequence that they are given.
    WHEN function.proname IN ('snowflake_advance', 'snowflake_rewind')
        THEN CASE WHEN 'seq' = ANY (function.proargnames) THEN 'PUBLIC' END
    WHEN function.proname IN (
        'snowflake_register', 'snowflake_adopt', 'snowflake_revert', 'interleave_sequence',
        'current_shard_id', 'idgen_set_shard',
        -- For pg_dump and snowflake_revert(). They tell no more than the next ID would.
        '_idgen_registration', '_idgen_ceiling_of', '_idgen_pooled_layout',
        '_idgen_overflow_ceiling',
        -- These run with their caller's own rights.
        '_idgen_check_owner', '_idgen_live_column', '_idgen_new_sequence', '_idgen_grant_usage',
        '_idgen_run', '_idgen_base_type', '_idgen_type_limit', '_idgen_check_wide',
        '_idgen_default_call', '_idgen_tree', '_idgen_uncast', '_idgen_argument',
        '_idgen_text_in', '_idgen_bytes_in', '_idgen_leave_replica_role',
        '_idgen_is_distributed', '_idgen_dump_rows', '_idgen_exchange', '_idgen_confirm')
        THEN 'PUBLIC'
    WHEN function.proname IN (
        'idgen_check', 'idgen_health', '_idgen_check', '_idgen_status', '_idgen_counter_used')
        THEN 'pg_monitor'
END;

-- Everything is taken back first, since ALTER DEFAULT PRIVILEGES may have given each new object
-- to an application's role.
DO $$
DECLARE
    earlier constant oid[] := current_setting('idgen_script.earlier_members');
    members constant oid[] := ARRAY(
        SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE refclassid = 'pg_extension'::regclass AND extname = 'idgen' AND deptype = 'e'
          AND objid <> ALL (earlier));
    relation pg_class;
    role text;
BEGIN
    FOR relation IN SELECT * FROM pg_class WHERE oid = ANY (members) LOOP
        PERFORM @extschema@._idgen_revoke_all(relation.oid::regclass);
        role := CASE
            WHEN starts_with(relation.relname, 'idgen_') THEN 'pg_monitor'
            WHEN relation.relname IN ('ceiling', 'generators', '_idgen_generators') THEN 'PUBLIC'
            ELSE 'pg_database_owner' END;  -- for pg_dump
        EXECUTE format('GRANT SELECT ON %s TO %s', relation.oid::regclass, role);
        -- It allows nothing on a view. But GRANT ... ON ALL TABLES IN SCHEMA fails, where it would
        -- otherwise warn, for a role that has no privilege at all on one of them.
        IF relation.relkind = 'v' THEN
            EXECUTE format('GRANT REFERENCES ON %s TO PUBLIC', relation.oid::regclass);
        END IF;
    END LOOP;
END
$$;

-- The database's owner can restore a dump, which creates the counters' sequences. Others cannot
-- even name what is in the schema: any role that can, can queue for a lock that stops all IDs.
GRANT USAGE, CREATE ON SCHEMA _idgen TO pg_database_owner;
GRANT INSERT ON _idgen.dump, @extschema@._idgen_generators, @extschema@._idgen_counters,
    @extschema@._idgen_ledger, @extschema@._idgen_leases TO pg_database_owner;

-- A record of our functions, by which idgen_check() tells if one has been replaced, and a later
-- release which are its own. It is a function, since a table's rows would be replicated, and left
-- out of a dump of the schema.
DO $$
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %s._idgen_installed() RETURNS jsonb
             LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS %L',
        '@extschema@',
        (SELECT format('SELECT %L::jsonb', jsonb_object_agg(signature, jsonb_build_object(
                    'digest', digest,
                    'definition', CASE WHEN probin IS NOT NULL THEN pg_get_functiondef(oid) END)))
         FROM @extschema@._idgen_functions_here() JOIN pg_proc USING (oid)
         WHERE oid <> ALL (current_setting('idgen_script.others')::oid[])
           AND name <> '_idgen_installed'));
END
$$;

-- The privileges on the functions that are new. Everything is taken back first, since ALTER DEFAULT
-- PRIVILEGES may have given each to an application's role.
DO $$
DECLARE
    function pg_proc;
    role text;
BEGIN
    FOR function IN
        SELECT * FROM pg_proc
        WHERE pronamespace = '@extschema@'::regnamespace
          AND oid <> ALL (current_setting('idgen_script.others')::oid[])
          AND oid <> ALL (current_setting('idgen_script.earlier_members')::oid[])
    LOOP
        EXECUTE format('REVOKE ALL ON ROUTINE %s FROM %s', function.oid::regprocedure, (
            SELECT concat_ws(', ', 'PUBLIC', string_agg(grantee::regrole::text, ', '))
            FROM aclexplode(function.proacl) WHERE grantee NOT IN (0, function.proowner)));
        role := @extschema@._idgen_default_caller(function);
        IF role IS NOT NULL THEN
            EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %s', function.oid::regprocedure, role);
        END IF;
    END LOOP;
END
$$;

-- The end of the change from the portable edition, which 02_extension.sql began: its generators go
-- on here, and the rest of it is dropped.
DO $$
DECLARE
    sequence_name name;
    epoch_ms bigint;
    fields bigint;
    layout record;
    tick bigint;
    shard_id bigint;
    leftovers text;
BEGIN
    IF to_regclass('_idgen_portable.tick_idgen') IS NULL THEN
        RETURN;
    END IF;
    leftovers := (
        SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND 'application_name=not replaced' = ANY (proconfig));
    IF leftovers IS NOT NULL THEN
        RAISE duplicate_function USING
            MESSAGE = format('the portable edition has functions that this release lacks: %s',
                             leftovers),
            HINT = 'Install the native edition of the same release, or of a later one.';
    END IF;

    -- This waits for each transaction that has taken an ID, and keeps new ones off.
    ALTER SEQUENCE _idgen_portable.version RENAME TO last_version;
    FOR sequence_name IN
        SELECT relname FROM pg_class
        WHERE relnamespace = '_idgen_portable'::regnamespace AND starts_with(relname, 'tick_')
    LOOP
        tick := pg_sequence_last_value(format('_idgen_portable.%I', sequence_name)::regclass);
        CONTINUE WHEN coalesce(tick, 0) <= 0;
        IF sequence_name ~ '^tick_[0-9]+$' THEN
            epoch_ms := pg_sequence_last_value(
                ('_idgen_portable.epoch_' || substr(sequence_name, 6))::regclass);
            fields := pg_sequence_last_value(
                ('_idgen_portable.fields_' || substr(sequence_name, 6))::regclass);
            layout := @extschema@.snowflake_layout(format(
                CASE fields & 1 WHEN 0 THEN 'epoch=%s, unit=%sms, time=%s, shard=%s, sequence=%s'
                ELSE 'epoch=%s, unit=%sms, time=%s, sequence=%5$s, shard=%4$s' END,
                epoch_ms, fields >> 17, fields >> 11 & 63, fields >> 6 & 31, fields >> 1 & 31));
        ELSE
            layout := @extschema@.snowflake_layout(substr(sequence_name::text, 6));
        END IF;
        PERFORM @extschema@._idgen_advance_layout(layout.spec,
            tick >> layout.sequence_bits << (layout.sequence_bits + layout.shard_bits));
    END LOOP;
    PERFORM @extschema@._idgen_advance_overflow(
        nullif(pg_sequence_last_value('_idgen_portable.other_layouts'), 0));

    shard_id := @extschema@._idgen_read_as_owner('_idgen_portable.shard'::regclass,
        (SELECT 'SELECT shard_id::bigint AS value
                 FROM _idgen_portable.shard JOIN _idgen_portable.identity USING (identity)
                 JOIN pg_database d ON d.oid = database WHERE datname = current_database()'::text
         FROM pg_class WHERE oid = '_idgen_portable.identity'::regclass AND relispopulated));
    IF shard_id IS NOT NULL THEN
        PERFORM @extschema@.idgen_set_shard(shard_id);
    END IF;

    -- No CASCADE, so that nothing of the user's goes with them.
    EXECUTE (SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
             WHERE pronamespace = '_idgen_portable'::regnamespace);
    EXECUTE (SELECT 'DROP SEQUENCE ' || string_agg(oid::regclass::text, ', ') FROM pg_class
             WHERE relnamespace = '_idgen_portable'::regnamespace AND relkind = 'S');
    DROP VIEW _idgen_portable.turn;
    DROP MATERIALIZED VIEW _idgen_portable.identity;
    DROP TABLE _idgen_portable.shard;
    DROP SCHEMA _idgen_portable;

    -- Joining the extension made a function's grants count as its own, which pg_dump leaves out.
    WITH granted AS (
        DELETE FROM pg_init_privs
        WHERE classoid = 'pg_proc'::regclass
          AND objoid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND EXISTS (SELECT FROM aclexplode(initprivs)
                      WHERE grantee NOT IN (0, grantor, 'pg_monitor'::regrole))
        RETURNING objoid)
    DELETE FROM pg_shdepend USING granted
    WHERE (classid, objid, deptype) = ('pg_proc'::regclass, objoid, 'i')
      AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
END
$$;

-- What a new install has by itself, and an updated one is given now.

SELECT @extschema@._idgen_put_state_away();
SELECT count(@extschema@._idgen_mark_if_room(seq::regclass))
FROM _idgen.generators JOIN pg_sequence ON seqrelid = seq;

-- A role that could dump the state still can.
DO $$
DECLARE
    role regrole;
BEGIN
    FOR role IN
        SELECT grantee FROM pg_class, aclexplode(relacl)
        WHERE oid = '_idgen.counters'::regclass AND privilege_type = 'SELECT'
          AND grantee NOT IN (0, relowner, 'pg_database_owner'::regrole)
    LOOP
        EXECUTE format('GRANT USAGE ON SCHEMA _idgen TO %s', role);
        EXECUTE format('GRANT SELECT ON _idgen.dump TO %s', role);
    END LOOP;
END
$$;

-- The views get the REFERENCES that 90_privileges.sql explains. A GRANT in this script makes all
-- of an object's privileges count as the extension's own, which pg_dump leaves out. So that record
-- is put right, and users' grants stay in their dumps.
DO $$
DECLARE
    view record;
BEGIN
    FOR view IN
        SELECT c.oid, relowner, initprivs
        FROM pg_class c JOIN pg_init_privs ON (classoid, objoid, objsubid) = (c.tableoid, c.oid, 0)
        WHERE relkind = 'v'
          AND c.oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
    LOOP
        EXECUTE format('GRANT REFERENCES ON %s TO PUBLIC', view.oid::regclass);
        UPDATE pg_init_privs
        SET initprivs = view.initprivs || makeaclitem(0, view.relowner, 'REFERENCES', false)
        WHERE (classoid, objoid, objsubid) = ('pg_class'::regclass, view.oid, 0);
        DELETE FROM pg_shdepend
        WHERE (classid, objid, deptype) = ('pg_class'::regclass, view.oid, 'i')
          AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND refobjid <> view.relowner;
    END LOOP;
END
$$;

-- The caller's transaction goes on, perhaps with a migration, and gets its own settings back.
SELECT set_config(key, value, true)
FROM jsonb_each_text(current_setting('idgen_script.callers_settings')::jsonb);
