-- Made by scripts/join-sql from the folders beside this file. Change those, and run "make sql".
-- Stops psql from running the script directly. The server skips lines that start with this command.
\echo Use "CREATE EXTENSION idgen" or "ALTER EXTENSION idgen UPDATE" to load this file. \quit

-- The settings under which the script runs.
--
-- It may run as a superuser, in a schema where other roles have created functions, operators and
-- aggregates. So that no call resolves to one of those, we take the schema off the search_path
-- before calling anything, and pass each of our functions arguments of exactly its types.
SET LOCAL search_path = pg_catalog, pg_temp;

-- The session's settings must not affect the objects that we create; end.sql restores them. It is
-- too late to set standard_conforming_strings, since the script is parsed before it starts. So in
-- these files only E'' strings may contain a backslash.
SELECT set_config('idgen_script.callers_settings', jsonb_object_agg(name, setting)::text, true)
FROM pg_settings WHERE name IN ('default_tablespace', 'default_table_access_method',
                                'transform_null_equals', 'array_nulls', 'quote_all_identifiers');
SET LOCAL default_tablespace = '';
SET LOCAL default_table_access_method = heap;
SET LOCAL transform_null_equals = off;
SET LOCAL array_nulls = on;
SET LOCAL quote_all_identifiers = off;

-- Saves the OIDs of our existing objects, whose privileges the script leaves unchanged, and the
-- hint for names.sql. We also take all relations in schema _idgen, since a counter's sequence is
-- not a member of the extension.
SELECT set_config('idgen_script.earlier_members', ARRAY(
           SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
           WHERE refclassid = e.tableoid AND extname = 'idgen' AND deptype = 'e'
           UNION
           SELECT oid FROM pg_class WHERE relnamespace = to_regnamespace('_idgen'))::text, true),
       set_config('idgen_script.own_schema_hint', 'Give idgen a schema of its own: '
                  'CREATE SCHEMA idgen; CREATE EXTENSION idgen SCHEMA idgen.', true);

-- Fails if the schema has another function with one of our names, since calls to both would be
-- ambiguous. An update checks only the new names; `idgen_script.earlier_members` has the OIDs of
-- our existing objects. The list has both editions' names, so that a portable installation can
-- later be converted to the native edition.
DO $$
DECLARE
    public_names constant name[] := ARRAY[
        'base62_decode', 'base62_encode', 'created_between', 'current_shard_id', 'id_alphabet',
        'id_inspect', 'id_is_valid', 'idgen_abort_plan', 'idgen_catch_up', 'idgen_check',
        'idgen_health', 'idgen_migration_plan', 'idgen_set_shard', 'idgen_uuidv4',
        'idgen_uuidv7', 'idgen_version', 'idgen_widening_plan', 'interleave_sequence', 'nanoid',
        'nanoid_collision_probability', 'nanoid_length_needed', 'node_of', 'prefixed_id',
        'prefixed_id_decode', 'range_advance', 'range_alter', 'range_claim', 'range_create',
        'range_drop', 'range_next', 'sequence_of', 'shard_id_of', 'shard_release',
        'shard_revoke', 'short_code', 'short_code_decode', 'snowflake_adopt',
        'snowflake_advance', 'snowflake_layout', 'snowflake_make', 'snowflake_min',
        'snowflake_next', 'snowflake_next_as', 'snowflake_next_for', 'snowflake_nextval',
        'snowflake_register', 'snowflake_revert', 'snowflake_rewind', 'timestamp_of', 'typeid',
        'typeid_decode', 'typeid_prefix', 'typeid_to_uuid', 'ulid', 'ulid_at', 'ulid_between',
        'ulid_min', 'ulid_to_uuid', 'uuid_to_typeid', 'uuid_to_ulid', 'uuidv4', 'uuidv7',
        'uuidv7_at', 'uuidv7_between', 'uuidv7_min'];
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
    -- Saves the functions that are not ours. At the end of the script, all the rest are ours.
    PERFORM set_config('idgen_script.others', ARRAY(
        SELECT oid FROM pg_proc WHERE pronamespace = home.oid AND oid <> ALL (earlier)
    )::text, true);
END
$$;

CREATE SEQUENCE _idgen.horizon AS bigint MINVALUE 0;

-- Views with the names and columns of 0.1.0's tables, plus the column was_replica. A dump of 0.1.0
-- copies its rows into them; see dumps_of_0_1_0.sql. OFFSET 0 prevents updates through them.
CREATE OR REPLACE VIEW @extschema@._idgen_generators AS
SELECT format('%I.%I', nspname, relname) COLLATE "C" AS seq, layout, shard_id,
       false AS was_replica
FROM _idgen.generators
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;
-- REFERENCES allows nothing on a view. But GRANT ... ON ALL TABLES IN SCHEMA fails, rather than
-- warns, if the role that runs it has no privilege at all on one of them. So we grant this on each.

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

-- The event trigger function that forbids renaming the extension's schema.
--
-- Our PL/pgSQL bodies contain the schema's name, and some run as a superuser. If the schema's owner
-- could rename it, they could create objects of their own under the old name.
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

-- The native edition's functions that issue snowflakes and manage their generators.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';
COMMENT ON FUNCTION @extschema@.snowflake_next() IS
    'The next snowflake for this database''s shard';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';
COMMENT ON FUNCTION @extschema@.snowflake_next(bigint) IS
    'The next snowflake for another of this database''s shards';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_as';
COMMENT ON FUNCTION @extschema@.snowflake_next_as(text) IS
    'The next snowflake in a given layout, for this database''s shard';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text, shard_id bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_as';
COMMENT ON FUNCTION @extschema@.snowflake_next_as(text, bigint) IS
    'The next snowflake in a given layout, for another of this database''s shards';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_for(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_for';
COMMENT ON FUNCTION @extschema@.snowflake_next_for(bigint) IS
    'The next routed snowflake for a logical shard, which any database may issue';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_for(shard_id bigint, layout text)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_for';
COMMENT ON FUNCTION @extschema@.snowflake_next_for(bigint, text) IS
    'The next snowflake for a logical shard, in a given layout that has a node';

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
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint) IS
    'Makes every later snowflake_next() higher than a given ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint, seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance';
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint, regclass) IS
    'Makes every later ID of a named generator higher than a given one';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';
COMMENT ON FUNCTION @extschema@.snowflake_rewind() IS
    'Lowers the ceilings of snowflake_next() and snowflake_next_as() to now; IDs can repeat';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind(seq regclass) RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';
COMMENT ON FUNCTION @extschema@.snowflake_rewind(regclass) IS
    'Lowers a named generator''s ceiling to now, after a clock leapt forward; IDs can repeat';

CREATE OR REPLACE FUNCTION @extschema@.idgen_set_shard(shard_id bigint) RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_set_shard';
COMMENT ON FUNCTION @extschema@.idgen_set_shard(bigint) IS
    'Sets this database''s shard, for this connection and all later ones; NULL unsets it';

-- Internal functions through which the other files read and change generators. Those in C are
-- defined in src/snowflake/internal.rs.

CREATE OR REPLACE FUNCTION @extschema@._idgen_registration(
    seq regclass, OUT layout text, OUT shard_id int)
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_registration';

-- Like current_shard_id(), but returns NULL where that raises an error.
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

CREATE OR REPLACE FUNCTION @extschema@._idgen_named_ceiling(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_named_ceiling';

CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_layout(layout text, past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_layout';

CREATE OR REPLACE FUNCTION @extschema@._idgen_overflow_ceiling() RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_overflow_ceiling';

CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_overflow(past_ms bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_overflow';

CREATE OR REPLACE FUNCTION @extschema@._idgen_horizon_floor() RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_horizon_floor';

CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_horizon(past_ms bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_horizon';

CREATE OR REPLACE FUNCTION @extschema@._idgen_mark_generator(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_mark_generator';

-- Marks a generator's sequence, which stores its layout and shard in the sequence's bounds, unless
-- this transaction has marked too many. Each stays locked until the commit, and thousands of locks
-- would overflow the shared lock table. idgen_check() reports the generators left unmarked.
CREATE OR REPLACE FUNCTION @extschema@._idgen_mark_within_limit(seq regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_marked constant bigint := current_setting('max_locks_per_transaction')::bigint
                                * current_setting('max_connections')::bigint / 8;
    marked constant bigint :=
        coalesce(nullif(current_setting('idgen_script.marked', true), ''), '0');
BEGIN
    IF marked < max_marked THEN
        PERFORM @extschema@._idgen_mark_generator(seq);
        PERFORM set_config('idgen_script.marked', (marked + 1)::text, true);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_generator_dropped(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_generator_dropped';

-- Deletes the registrations of dropped sequences, since a new sequence may reuse the OID.
CREATE OR REPLACE FUNCTION @extschema@._idgen_forget_dropped() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_generator_dropped(objid::regclass)
    FROM pg_event_trigger_dropped_objects()
    WHERE object_type = 'sequence' AND NOT is_temporary;
END
$$;

-- The planner support function of timestamp_of(), and the functions that it uses to rewrite a
-- comparison on timestamp_of(id) as a comparison on id.

CREATE OR REPLACE FUNCTION @extschema@._idgen_timestamp_support(internal) RETURNS internal
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_support';

-- The lowest ID dated from a time on, and the highest dated up to it; NULL if there is none. They
-- are STABLE so that postgres_fdw never sends them to a server that may run another release.
CREATE OR REPLACE FUNCTION @extschema@._idgen_first_id(
    ts timestamptz, inclusive boolean, layout text) RETURNS bigint
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_first_id';

CREATE OR REPLACE FUNCTION @extschema@._idgen_last_id(
    ts timestamptz, inclusive boolean, layout text) RETURNS bigint
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_last_id';

-- Casts to timestamptz without overflow. A plain cast fails near the ends of the type's range,
-- where a comparison does not. No layout has times that far out, so infinity will do for them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_as_timestamptz(value timestamp) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN value > '294000-01-01' THEN 'infinity'
            WHEN value < '4000-01-01 BC' THEN '-infinity' ELSE value::timestamptz END;

CREATE OR REPLACE FUNCTION @extschema@._idgen_as_timestamptz(value date) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN value > '294000-01-01' THEN 'infinity'
            WHEN value < '4000-01-01 BC' THEN '-infinity' ELSE value::timestamptz END;

-- The native edition's functions that read an ID's fields, build a snowflake from its fields, and
-- give the lowest ID for a time.

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint) IS
    'The shard in a snowflake';

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint, text) IS
    'The shard in a snowflake of a given layout';

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_node_of';
COMMENT ON FUNCTION @extschema@.node_of(bigint) IS
    'The number of the database that issued a routed snowflake';

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_node_of';
COMMENT ON FUNCTION @extschema@.node_of(bigint, text) IS
    'The number of the database that issued a snowflake of a given layout';

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint) IS
    'The count in a snowflake';

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint, text) IS
    'The count in a snowflake of a given layout';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT @extschema@._idgen_timestamp_support
    AS 'MODULE_PATHNAME', 'idgen_timestamp_of_bigint';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint) IS
    'The time in a snowflake';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint, layout text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT @extschema@._idgen_timestamp_support
    AS 'MODULE_PATHNAME', 'idgen_timestamp_of_bigint';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint, text) IS
    'The time in a snowflake of a given layout';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id uuid) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_uuid';
COMMENT ON FUNCTION @extschema@.timestamp_of(uuid) IS
    'The time in a UUID of version 1, 6 or 7; NULL for the others';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_text';
COMMENT ON FUNCTION @extschema@.timestamp_of(text) IS
    'The time in a snowflake, a UUID, a ULID, a TypeID or a prefixed ID that is given as text';

CREATE OR REPLACE FUNCTION @extschema@.id_inspect(id text, INOUT format text DEFAULT NULL,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_inspect';
COMMENT ON FUNCTION @extschema@.id_inspect(text, text) IS
    'What kind of ID a text is, and what it holds';

CREATE OR REPLACE FUNCTION @extschema@.id_is_valid(id text, format text) RETURNS boolean
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_is_valid';
COMMENT ON FUNCTION @extschema@.id_is_valid(text, text) IS
    'Whether text is exactly an ID of a format, with nothing around it';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_make';
COMMENT ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint) IS
    'The snowflake with these fields';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_make';
COMMENT ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint, text) IS
    'The snowflake with these fields, in a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_min';
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz) IS
    'The lowest snowflake of the millisecond that holds a time';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_min';
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz, text) IS
    'The lowest snowflake of the time unit that holds a time, in a given layout';

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_min(ts timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7_min';
COMMENT ON FUNCTION @extschema@.uuidv7_min(timestamptz) IS
    'The lowest UUIDv7 of the millisecond that holds a time';

CREATE OR REPLACE FUNCTION @extschema@.ulid_min(ts timestamptz) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_min';
COMMENT ON FUNCTION @extschema@.ulid_min(timestamptz) IS
    'The lowest ULID of the millisecond that holds a time';

-- ulid_min() as a uuid. Unlike uuidv7_min() it sets no version bits, so it bounds ULIDs too.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uuid_floor(ts timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_floor';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(layout text DEFAULT 'idgen',
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz,
    OUT javascript_safe boolean)
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_layout';
COMMENT ON FUNCTION @extschema@.snowflake_layout(text) IS
    'What a layout is and can hold';

-- The hash functions of the operator class in state/shard_ops.sql.

CREATE OR REPLACE FUNCTION @extschema@._idgen_shard_hash(id bigint, seed bigint) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_hash_bigint';

CREATE OR REPLACE FUNCTION @extschema@._idgen_shard_hash(id int, seed bigint) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_hash_int';

CREATE OR REPLACE FUNCTION @extschema@._idgen_shard_hash(id smallint, seed bigint) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_hash_smallint';

-- The native edition's UUIDs, ULIDs and TypeIDs. On PostgreSQL 18, an unqualified uuidv7() or
-- uuidv4() resolves to the built-in function.

CREATE OR REPLACE FUNCTION @extschema@.uuidv7() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7';
COMMENT ON FUNCTION @extschema@.uuidv7() IS
    'A UUID of version 7, which sorts by its time';

CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv7() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7';
COMMENT ON FUNCTION @extschema@.idgen_uuidv7() IS
    'uuidv7(), under a name that no built-in function takes';

CREATE OR REPLACE FUNCTION @extschema@.uuidv4() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv4';
COMMENT ON FUNCTION @extschema@.uuidv4() IS
    'A random UUID';

CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv4() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv4';
COMMENT ON FUNCTION @extschema@.idgen_uuidv4() IS
    'uuidv4(), under a name that no built-in function takes';

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_at(ts timestamptz) RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7_at';
COMMENT ON FUNCTION @extschema@.uuidv7_at(timestamptz) IS
    'A random UUIDv7 at a given time';

CREATE OR REPLACE FUNCTION @extschema@.ulid() RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid';
COMMENT ON FUNCTION @extschema@.ulid() IS
    'A UUIDv7 written as a ULID';

CREATE OR REPLACE FUNCTION @extschema@.ulid_at(ts timestamptz) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_at';
COMMENT ON FUNCTION @extschema@.ulid_at(timestamptz) IS
    'A random ULID at a given time';

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_uuid(ulid text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_to_uuid';
COMMENT ON FUNCTION @extschema@.ulid_to_uuid(text) IS
    'A ULID as a uuid';

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_ulid(id uuid) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_to_ulid';
COMMENT ON FUNCTION @extschema@.uuid_to_ulid(uuid) IS
    'A uuid as a ULID';

CREATE OR REPLACE FUNCTION @extschema@.typeid(prefix text) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid';
COMMENT ON FUNCTION @extschema@.typeid(text) IS
    'A UUIDv7 written as a TypeID';

CREATE OR REPLACE FUNCTION @extschema@.typeid_to_uuid(typeid text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid_to_uuid';
COMMENT ON FUNCTION @extschema@.typeid_to_uuid(text) IS
    'The uuid in a TypeID';

CREATE OR REPLACE FUNCTION @extschema@.typeid_prefix(typeid text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid_prefix';
COMMENT ON FUNCTION @extschema@.typeid_prefix(text) IS
    'The prefix of a TypeID';

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_typeid(prefix text, id uuid) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_to_typeid';
COMMENT ON FUNCTION @extschema@.uuid_to_typeid(text, uuid) IS
    'A uuid as a TypeID';

CREATE OR REPLACE FUNCTION @extschema@.typeid_decode(prefix text, id text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid_decode';
COMMENT ON FUNCTION @extschema@.typeid_decode(text, text) IS
    'The uuid in a TypeID; NULL unless it is exactly one with this prefix';

-- The native edition's NanoIDs, base 62, prefixed IDs and short codes. The default alphabets are
-- id_alphabet('url') and id_alphabet('base62').

CREATE OR REPLACE FUNCTION @extschema@.nanoid(len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_nanoid';
COMMENT ON FUNCTION @extschema@.nanoid(int, text) IS
    'Uniformly random text';

CREATE OR REPLACE FUNCTION @extschema@.id_alphabet(name text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_alphabet';
COMMENT ON FUNCTION @extschema@.id_alphabet(text) IS
    'The characters of url, base62, base58, base36, crockford32, hex or digits';

CREATE OR REPLACE FUNCTION @extschema@.nanoid_collision_probability(
    ids float8, len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    AS 'MODULE_PATHNAME', 'idgen_nanoid_collision_probability';
COMMENT ON FUNCTION @extschema@.nanoid_collision_probability(float8, int, text) IS
    'The chance that any two of this many NanoIDs are equal';

CREATE OR REPLACE FUNCTION @extschema@.nanoid_length_needed(ids float8, probability float8,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_nanoid_length_needed';
COMMENT ON FUNCTION @extschema@.nanoid_length_needed(float8, float8, text) IS
    'The shortest NanoID whose chance of a collision stays within a budget';

CREATE OR REPLACE FUNCTION @extschema@.base62_encode(n bigint, width int DEFAULT 0) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_base62_encode';
COMMENT ON FUNCTION @extschema@.base62_encode(bigint, int) IS
    'A number in base 62, padded to a width';

CREATE OR REPLACE FUNCTION @extschema@.base62_decode(code text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_base62_decode';
COMMENT ON FUNCTION @extschema@.base62_decode(text) IS
    'The number that base 62 text stands for';

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id(prefix text, id bigint) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_prefixed_id';
COMMENT ON FUNCTION @extschema@.prefixed_id(text, bigint) IS
    'A bigint key as text with a prefix, for URLs and JSON';

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id_decode(prefix text, id text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_prefixed_id_decode';
COMMENT ON FUNCTION @extschema@.prefixed_id_decode(text, text) IS
    'The key in a prefixed ID; NULL unless it is exactly one with this prefix';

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

CREATE OR REPLACE FUNCTION @extschema@.short_code_decode(code text, key bytea, len int,
    alphabet text DEFAULT '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz')
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    AS 'MODULE_PATHNAME', 'idgen_short_code_decode_exactly';
COMMENT ON FUNCTION @extschema@.short_code_decode(text, bytea, int, text) IS
    'The number that a short code stands for; refuses a code of another length';

-- Functions that test whether an ID is dated within a time range, by comparing the ID itself.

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

-- In the next two functions, the test of the ID's format is written with <>, for the sake of row
-- estimates. The planner estimates that nearly every row passes a <>, and one in 200 an =.
CREATE OR REPLACE FUNCTION @extschema@.uuidv7_between(
    id uuid, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@.created_between(id, since, until)
       AND (get_byte(uuid_send(id), 6) >> 4 = 7 AND get_byte(uuid_send(id), 8) >> 6 = 2)::int <> 0;
COMMENT ON FUNCTION @extschema@.uuidv7_between(uuid, timestamptz, timestamptz) IS
    'Whether a UUID is of version 7, and dated from one time up to another; uses an index';

CREATE OR REPLACE FUNCTION @extschema@.ulid_between(id text, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id COLLATE "C" >= @extschema@.ulid_min(since)
       AND id COLLATE "C" < @extschema@.ulid_min(until)
       AND (octet_length(id) = 26
            AND octet_length(ltrim(id, '0123456789ABCDEFGHJKMNPQRSTVWXYZ')) = 0)::int <> 0;
COMMENT ON FUNCTION @extschema@.ulid_between(text, timestamptz, timestamptz) IS
    'Whether text is an upper-case ULID dated from one time up to another; uses an index';

-- interleave_sequence(), for ticket servers: each server's plain sequence counts in steps of
-- `servers`, from its own offset.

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

    -- This also blocks nextval() until we commit, so the value that we read next is the last one.
    EXECUTE format('ALTER SEQUENCE %s INCREMENT BY %s NO CYCLE', seq, servers);
    EXECUTE format('SELECT last_value::numeric - (NOT is_called)::int FROM %s', seq) INTO used;
    used := greatest(used, above, 0);
    first_value := used + 1 + mod(mod(server - used - 1, servers) + servers, servers);
    IF first_value > definition.seqmax THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('sequence %s would go on from %s, which is above its maximum, %s',
                             seq, first_value, definition.seqmax);
    END IF;
    -- Set START too, so that a later RESTART keeps this server's offset.
    EXECUTE format('ALTER SEQUENCE %s START WITH %s RESTART', seq, first_value);
END
$$;
COMMENT ON FUNCTION @extschema@.interleave_sequence(regclass, int, int, bigint) IS
    'Makes a sequence count server, server + servers, ... so that it never meets another server''s';

-- Taking values and ranges from counters, the ledger, and the views of both.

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

-- The highest value allocated from a counter's sequence; NULL while DDL has the sequence locked.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_used(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_used';

-- If `value` is in hand (claimed by this database, and unused), the lowest value in hand; or NULL.
CREATE OR REPLACE FUNCTION @extschema@._idgen_next_in_hand(seq regclass, value bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_next_in_hand';

CREATE OR REPLACE VIEW @extschema@.idgen_counters AS
SELECT namespace, name, min_value, max_value, step, max_claim, datacenter,
       CASE WHEN used < max_value THEN used + 1 END AS next_value,
       max_value::numeric - used AS remaining
FROM _idgen.counters, @extschema@._idgen_counter_used(seq::regclass) AS used;
COMMENT ON VIEW @extschema@.idgen_counters IS
    'The counters of this coordinator, and what is left of each';
-- So that GRANT ... ON ALL TABLES works; see compat/tables_of_0_1_0.sql.

CREATE OR REPLACE VIEW @extschema@.idgen_ranges AS
SELECT namespace, name, first_id, last_id, holder, claimed_at
FROM _idgen.ledger JOIN _idgen.counters USING (seq);
COMMENT ON VIEW @extschema@.idgen_ranges IS
    'Who took which range, and when: the latest 1,000 of each counter';

-- Creating and maintaining counters' sequences. They are not members of the extension, so pg_dump
-- dumps them like any others. Each has its counter's definition as its comment, so that a
-- schema-only dump includes that too.

-- Blocks claims on a counter until this transaction ends.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_hold(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_hold';

-- Records a dependency on the extension, so that DROP EXTENSION drops a counter's sequence too.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_bind(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_bind';

CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_added() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_counter_bind(NEW.seq::regclass);
    RETURN NULL;
END
$$;

-- Adds any of those dependencies that are missing, before DROP EXTENSION. pg_upgrade does not keep
-- them, and a dump can restore a sequence without its counter.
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

-- The name of a counter's sequence. It must be the same in every database, since a data-only dump
-- calls setval() by name. The hash includes `min_value`, so that such a dump does not change a
-- counter that has the same name and is for another data centre.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_sequence_name(
    namespace text, counter text, min_value bigint) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN '_idgen.counter_' || left(encode(sha256(
    int8send(min_value) || convert_to(namespace, 'UTF8') || decode('00', 'hex')
                        || convert_to(counter, 'UTF8')), 'hex'), 24);

-- Moves and renames a sequence. `destination` is a schema-qualified name.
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

-- Writes a counter's definition into its sequence's comment, and grants what the database's owner
-- needs to dump and restore the value.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_describe(counter regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('COMMENT ON SEQUENCE %s IS %L', counter, (
        SELECT 'idgen counter ' || (to_jsonb(c) - 'seq' - 'floor')::text
        FROM _idgen.counters c WHERE seq = counter));
    EXECUTE format('GRANT SELECT, UPDATE ON SEQUENCE %s TO pg_database_owner', counter);
END
$$;

-- Raises a counter's floor to `past`, or to its current value if that is higher. New ranges start
-- above the floor, whatever the sequence is later set to.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_raise(counter regclass, past bigint)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    used bigint;
BEGIN
    PERFORM @extschema@._idgen_counter_hold(counter);
    used := @extschema@._idgen_counter_used(counter);
    UPDATE _idgen.counters SET floor = greatest(floor, used, past) WHERE seq = counter;
    IF used < past THEN
        PERFORM setval(counter, past);
    END IF;
END
$$;

-- Adds a counter. If its sequence exists already, as in a restore, it continues from that value.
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
END
$$;

-- Creating, altering and dropping counters.

-- Returns idgen.namespace. Raises an error in a read-only transaction, in a database that takes its
-- ranges from a coordinator, and for an invalid name.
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

-- Returns a counter's row, and blocks claims on that counter until this transaction ends.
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
    c := ROW(space, name, NULL, coalesce(datacenter::bigint << 56, 0) + min_value, max_value, step,
             max_claim, datacenter, false);
    c.seq := @extschema@._idgen_counter_sequence_name(space, name, c.min_value);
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
    -- This also deletes rows left by claims that committed after an earlier counter was dropped.
    DELETE FROM _idgen.ledger WHERE seq NOT IN (SELECT seq FROM _idgen.counters);
    IF EXISTS (SELECT FROM pg_sequence WHERE seqrelid = c.seq) THEN
        EXECUTE format('DROP SEQUENCE %s', c.seq::regclass);
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.range_drop(text) IS 'Drops a counter and its ledger';

-- Leases on shard numbers, and the routines through which shards call their coordinator.

CREATE OR REPLACE VIEW @extschema@.idgen_leases AS
SELECT namespace, shard_id, holder,
       CASE WHEN state = 'held' AND to_timestamp(expires_ms / 1000.0) <= clock_timestamp()
            THEN 'expired' ELSE state END AS state,
       to_timestamp(expires_ms / 1000.0) AS expires_at,
       to_timestamp(watermark_ms / 1000.0) AS watermark
FROM _idgen.leases
OFFSET 0;  -- so that nobody can update the table through it
COMMENT ON VIEW @extschema@.idgen_leases IS 'The holder, expiry and watermark of each shard number';
-- So that GRANT ... ON ALL TABLES works; see compat/tables_of_0_1_0.sql.

CREATE OR REPLACE FUNCTION @extschema@.current_shard_id() RETURNS int
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_current_shard_id';
COMMENT ON FUNCTION @extschema@.current_shard_id() IS
    'The shard that snowflake_next() uses; NULL if there is none';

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

-- Waits until the synchronous standbys have confirmed everything that is committed.
CREATE OR REPLACE FUNCTION @extschema@._idgen_confirm() RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_confirm';

-- The procedure that a shard's background worker calls. COMMIT's own wait for a synchronous standby
-- ends without an error if it is cancelled. So we commit locally, wait afterwards, and return the
-- reply only if that succeeds. A procedure that commits cannot have a SET clause, so we qualify
-- every name.
CREATE OR REPLACE PROCEDURE @extschema@._idgen_exchange(request text, INOUT reply text)
    LANGUAGE plpgsql AS $$
BEGIN
    reply := @extschema@._idgen_serve(request);
    SET LOCAL synchronous_commit = local;
    COMMIT;
    PERFORM @extschema@._idgen_confirm();
END
$$;

-- The trigger function that discards what logical replication writes to our tables.
--
-- A publication FOR ALL TABLES includes them, but the publisher's generators, counters and leases
-- must not apply to the subscriber. We recognize replication by its having no current query, unlike
-- a session that has only set session_replication_role, and by the write not coming from inside
-- another trigger.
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

-- Dumping and restoring idgen's state.
--
-- Our tables are not dumped directly. Their rows could refer to sequences that a partial dump
-- omits, could conflict with rows that migrations have created, and would take a superuser to
-- restore. Instead pg_dump reads the empty table _idgen.dump, with a condition that appends the
-- state as rows, and a trigger merges each row at restore. Existing dumps contain these kinds of
-- row and their fields, so we may add to them, but never change or remove one.

-- The rows to dump. This runs as the role that dumps. It must read no view, which pg_dump forbids.
CREATE OR REPLACE FUNCTION @extschema@._idgen_dump_rows() RETURNS TABLE (kind text, item jsonb)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- This row comes first. Restoring it advances every layout then in use, and that must not
    -- include the layouts below, which have ceilings of their own.
    RETURN QUERY
    SELECT 'other layouts', jsonb_build_object('unix_ms', unix_ms)
    FROM @extschema@._idgen_overflow_ceiling() AS unix_ms WHERE unix_ms > 0;

    RETURN QUERY
    SELECT 'ceiling', jsonb_build_object('layout', layout, 'id', id)
    FROM (SELECT 'idgen' UNION ALL
          SELECT @extschema@._idgen_pooled_layout(place) FROM generate_series(1, 16) AS place
         ) AS layouts (layout), @extschema@._idgen_ceiling_of(layout) AS id
    WHERE id > 0;

    -- After a crash, an idle named generator's sequence can be behind its last ID.
    RETURN QUERY
    SELECT 'horizon', jsonb_build_object('unix_ms', unix_ms)
    FROM @extschema@._idgen_horizon_floor() AS unix_ms WHERE unix_ms > 1;

    RETURN QUERY
    SELECT 'generator', to_jsonb(g) || jsonb_build_object('seq', seq::regclass)
    FROM _idgen.generators g JOIN pg_sequence ON seqrelid = seq;

    RETURN QUERY
    SELECT 'counter', to_jsonb(c) - 'floor' || jsonb_build_object(
        'seq', seq::regclass, 'used', greatest(pg_sequence_last_value(seq::regclass), floor))
    FROM _idgen.counters c JOIN pg_sequence ON seqrelid = seq;

    RETURN QUERY
    SELECT 'claim', to_jsonb(l) || jsonb_build_object('seq', seq::regclass)
    FROM _idgen.ledger l JOIN pg_sequence ON seqrelid = seq;

    RETURN QUERY SELECT 'lease', to_jsonb(l) FROM _idgen.leases l;
END
$$;

-- Registers a dumped generator. If it is registered already, it keeps its layout and its shard.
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
        RETURN;  -- The dump did not include the sequence.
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
    -- Called only to raise an error if the shard does not fit the layout.
    PERFORM @extschema@.snowflake_make(dumped.epoch, g.shard_id::bigint, 0::bigint, dumped.spec);
    INSERT INTO _idgen.generators VALUES (sequence.oid, dumped.spec, g.shard_id)
    ON CONFLICT DO NOTHING;
    IF here.layout IS NULL THEN
        PERFORM @extschema@._idgen_mark_within_limit(sequence.oid::regclass);
    END IF;
END
$$;

-- Merges a dumped counter. `used` is its last allocated value, or NULL if the dump does not say.
CREATE OR REPLACE FUNCTION @extschema@._idgen_restore_counter(
    c @extschema@._idgen_counters, used bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts constant text[] := parse_ident(c.seq);
    here _idgen.counters;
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
    SELECT * INTO here FROM _idgen.counters WHERE (namespace, name) = (c.namespace, c.name);

    -- The dump will call setval() on the name in c.seq, so a sequence must have it in every case.
    IF NOT FOUND THEN
        PERFORM @extschema@._idgen_counter_add(@extschema@._idgen_counter_checked(c));
        SELECT * INTO here FROM _idgen.counters WHERE seq = c.seq::regclass;
    ELSIF c.max_value < here.min_value OR c.min_value > here.max_value THEN
        RAISE WARNING 'counter "%" was left alone, since the dump''s counts other values', c.name;
        IF to_regclass(c.seq) IS NULL THEN
            EXECUTE format('CREATE SEQUENCE %1$s MINVALUE -9223372036854775808;
                            COMMENT ON SEQUENCE %1$s IS ''idgen: left by a restore'';
                            GRANT SELECT, UPDATE ON %1$s TO pg_database_owner', c.seq);
        END IF;
        RETURN;
    ELSIF to_regclass(c.seq) IS NULL THEN
        PERFORM @extschema@._idgen_move_sequence(here.seq::regclass, c.seq);
    ELSIF here.seq <> to_regclass(c.seq) AND used IS NULL THEN
        RAISE duplicate_object USING MESSAGE = format(
            'counter "%s" already exists in namespace "%s"', c.name, c.namespace);
    END IF;
    IF c.min_value = here.min_value AND c.max_value > here.max_value THEN
        UPDATE _idgen.counters SET max_value = c.max_value WHERE seq = here.seq;
        PERFORM @extschema@._idgen_counter_describe(here.seq::regclass);
    END IF;
    PERFORM @extschema@._idgen_counter_raise(here.seq::regclass, used);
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
    WHEN 'horizon' THEN
        PERFORM @extschema@._idgen_advance_horizon((item ->> 'unix_ms')::bigint);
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
        -- We do not join to the counter, since a parallel restore may not have reached its row yet.
        WHERE sequence IS NOT NULL
          AND obj_description(sequence, 'pg_class') IS DISTINCT FROM 'idgen: left by a restore'
          AND NOT EXISTS (SELECT FROM _idgen.ledger l
                          WHERE (l.seq, l.first_id) = (sequence::oid, c.first_id));
    WHEN 'lease' THEN
        -- An existing holder keeps its lease, and its watermark is raised to the dump's. If the
        -- dump has another holder, the existing one must issue above that watermark.
        INSERT INTO _idgen.leases AS l
        SELECT * FROM jsonb_populate_record(NULL::_idgen.leases, item)
        ON CONFLICT (namespace, shard_id) DO UPDATE
        SET watermark_ms = greatest(l.watermark_ms, excluded.watermark_ms),
            settled_ms = greatest(l.settled_ms, excluded.watermark_ms),
            inherited_ms = CASE WHEN l.holder = excluded.holder THEN l.inherited_ms
                                ELSE greatest(l.inherited_ms, excluded.watermark_ms) END;
    WHEN 'from 0.1.0' THEN
        PERFORM @extschema@._idgen_move_ceiling_to_old_name();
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
    -- Ignore other tables, since any role with EXECUTE could use this in a trigger of its own. Also
    -- ignore logical replication, which has no current query: its rows are from a restore on
    -- another server.
    IF TG_RELID = '_idgen.dump'::regclass AND current_query() IS NOT NULL THEN
        PERFORM @extschema@._idgen_restore(NEW.kind, NEW.item);
    END IF;
    RETURN NULL;
END
$$;

-- With pg_restore --disable-triggers, the rows are stored in _idgen.dump. This event trigger merges
-- and deletes them when the table's triggers are enabled again.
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

-- Handles two COMMENT commands that a restore runs. The comment on a counter's sequence creates the
-- counter, and 0.1.0's comment on the extension moves the ceiling to its 0.1.0 name.
CREATE OR REPLACE FUNCTION @extschema@._idgen_restore_comment() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    command record;
    comment_text text;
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
                PERFORM @extschema@._idgen_move_ceiling_to_old_name();
            END IF;
        ELSIF command.object_type = 'sequence' AND (
            starts_with(command.object_identity, '_idgen.counter_')
            OR starts_with(command.object_identity, '@extschema@._idgen_counter_')) THEN
            comment_text := obj_description(command.objid, 'pg_class');
            CONTINUE WHEN starts_with(comment_text, 'idgen counter {') IS NOT TRUE;
            c := jsonb_populate_record(c, substr(comment_text, length('idgen counter '))::jsonb);
            c.seq := command.object_identity;
            IF NOT EXISTS (SELECT FROM _idgen.counters JOIN pg_sequence ON seqrelid = seq
                           WHERE (namespace, name) = (c.namespace, c.name)) THEN
                PERFORM @extschema@._idgen_restore_counter(c, NULL::bigint);
            END IF;
        END IF;
    END LOOP;
END
$$;

-- Restoring a dump of 0.1.0. Such a dump runs CREATE EXTENSION with no version, and then refers to
-- that release's objects.
--
-- It may grant on any of that release's functions, so each keeps its name and arguments, even an
-- internal one. It copies rows into four tables, which are now views. And it calls setval() on
-- _idgen_ceiling, which cannot be a view, so we move the sequence back to its 0.1.0 name.

CREATE OR REPLACE FUNCTION @extschema@._idgen_old_comment() RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN 'unique IDs: snowflakes, UUIDs, ULIDs, NanoIDs, short codes and ranges';

CREATE OR REPLACE FUNCTION @extschema@._idgen_move_ceiling_to_old_name() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class
                   WHERE oid = to_regclass('_idgen.ceiling')
                     AND relowner = quote_ident(current_user)::regrole)
    THEN
        RETURN;
    END IF;
    -- IF EXISTS, since several jobs of a parallel restore may run this at once.
    ALTER SEQUENCE IF EXISTS _idgen.ceiling RENAME TO _idgen_ceiling;
    ALTER SEQUENCE IF EXISTS _idgen._idgen_ceiling SET SCHEMA @extschema@;
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = session_user) THEN
        GRANT UPDATE ON SEQUENCE @extschema@._idgen_ceiling TO pg_database_owner;
    END IF;
    -- A dump of this database may now use the old name in a GRANT. With this comment in the dump,
    -- _idgen_restore_comment() moves the sequence when that dump is restored too.
    EXECUTE format('COMMENT ON EXTENSION idgen IS %L', @extschema@._idgen_old_comment());
END
$$;

-- Moves the ceiling and the counters' sequences back to the names that this release gives them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_move_sequences_back() RETURNS void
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
    -- Drop any placeholder sequence that a restore created only for the dump's setval().
    FOR counter IN
        SELECT oid::regclass AS seq FROM pg_class
        WHERE relkind = 'S' AND oid NOT IN (SELECT seq FROM _idgen.counters)
          AND relname ~ '^(_idgen_)?counter_'
          AND relowner = quote_ident(current_user)::regrole
          AND obj_description(oid, 'pg_class') = 'idgen: left by a restore'
    LOOP
        EXECUTE format('DROP SEQUENCE %s', counter.seq);
    END LOOP;
    FOR counter IN
        SELECT seq::regclass, home
        FROM _idgen.counters JOIN pg_sequence ON seqrelid = seq,
             @extschema@._idgen_counter_sequence_name(namespace, name, min_value) AS home
        WHERE to_regclass(home) IS NULL
    LOOP
        PERFORM @extschema@._idgen_move_sequence(counter.seq, counter.home);
        PERFORM @extschema@._idgen_counter_describe(counter.seq);
    END LOOP;
END
$$;

-- Restores often run with session_replication_role = replica. A view's trigger cannot be enabled in
-- that mode, so the row would be lost. This function is the default of the views' column
-- was_replica: it switches to origin, and _idgen_restore_old_row() switches back after the row.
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

-- The views' trigger function, which passes each row on to _idgen.dump. It is not SECURITY DEFINER,
-- so that a grant on the views alone does not let a role restore anything.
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

-- Tests for whether Citus manages a table. They also work in a database without Citus.

-- Whether a table's rows are stored on other nodes, or its defaults may be evaluated there.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_distributed(relation oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_catalog.pg_dist_partition WHERE logicalrelid = relation);
END
$$;

-- Whether a relation is a Citus shard of such a table. Citus's own test would wait for its lock.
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

-- The hint for when undistribute_table() does not help: it rejects a table with an identity column,
-- and leaves a sequence that cannot be widened.
CREATE OR REPLACE FUNCTION @extschema@._idgen_citus_copy_hint(tbl regclass) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format('Make a new table with (LIKE %s INCLUDING ALL EXCLUDING IDENTITY), set its types and '
              'defaults, distribute it, and copy the rows there.', tbl);

CREATE OR REPLACE FUNCTION @extschema@._idgen_check_undistributed(tbl regclass, why text)
    RETURNS void
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF @extschema@._idgen_is_distributed(tbl::oid) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('table %s is distributed by Citus', tbl),
            DETAIL = why,
            HINT = CASE
                WHEN EXISTS (SELECT FROM pg_attribute
                             WHERE attrelid = tbl AND attidentity <> '' AND NOT attisdropped)
                THEN @extschema@._idgen_citus_copy_hint(tbl)
                ELSE format('Run SELECT undistribute_table(%L) first.', tbl) END;
    END IF;
END
$$;

-- All functions in idgen's schema, ours or not. `digest` changes when a function is replaced, and
-- is the same after a dump and restore or pg_upgrade.
CREATE OR REPLACE FUNCTION @extschema@._idgen_schema_functions()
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
               -- A SQL-standard body is stored as a parse tree, whose text differs between
               -- versions. So we hash the names of the functions that it calls instead.
               CASE WHEN prosqlbody IS NOT NULL THEN ARRAY(
                   SELECT DISTINCT called.proname
                   FROM pg_depend JOIN pg_proc called ON called.oid = refobjid
                   WHERE (classid, objid, refclassid) = (p.tableoid, p.oid, p.tableoid)
                   ORDER BY 1) END), getdatabaseencoding())), 'hex'), 12)
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE pronamespace = to_regnamespace('@extschema@');
END;

-- A column's base type, and the highest integer that it can hold.

-- Resolves a domain, through any depth, to its base type and type modifier.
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

-- The highest integer up to which a type is exact; NULL if that does not limit a bigint. A type or
-- column that has such a limit is called narrow.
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

-- Whether a base type can be compared with a bigint as it is.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_number(type oid) RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN type IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype, 'numeric'::regtype,
                'float8'::regtype);

-- Parses a stored expression (pg_node_tree), such as a column's default, and reads its nodes.
--
-- Nothing here evaluates the expression or looks up the objects that it uses. pg_get_expr() does
-- look them up, and so fails if concurrent DDL drops one.

-- Converts pg_node_tree text, {FUNCEXPR :funcid 1 :args (...)}, to JSON: {"node": "FUNCEXPR",
-- "funcid": "1", "args": [...]}. NULL for a tree that is too large or too deep.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tree(stored text) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Matches a constant's bytes, a bracket, or a word in which a backslash escapes any character.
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

-- Strips a node's casts and COLLATE clauses, and the name of a named argument.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uncast(node jsonb) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOOP
        IF node ->> 'node' IN
            ('RELABELTYPE', 'COERCEVIAIO', 'COERCETODOMAIN', 'COLLATEEXPR', 'NAMEDARGEXPR') THEN
            node := node -> 'arg';
        -- funcformat 1 is an explicit cast, and 2 an implicit one.
        ELSIF node ->> 'node' = 'FUNCEXPR' AND node ->> 'funcformat' IN ('1', '2') THEN
            node := node -> 'args' -> 0;
        ELSE
            RETURN node;
        END IF;
    END LOOP;
END
$$;

-- A call's argument number `place`, from 0, in positional or named notation. NULL if it is omitted.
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
        -- Skip the four bytes of the varlena header.
        RETURN convert_from(substr(@extschema@._idgen_bytes_in(node), 5), getdatabaseencoding());
    END IF;
    RETURN NULL;
END
$$;

-- The same for an integer constant. It assumes that the bytes are little-endian.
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

-- The routines that a routine calls, but for PostgreSQL's own. A body in a string is searched for
-- names, so this may find too many.
CREATE OR REPLACE FUNCTION @extschema@._idgen_callees(function oid) RETURNS SETOF oid
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT refobjid FROM pg_depend
    WHERE (classid, objid, refclassid) = ('pg_proc'::regclass, function, 'pg_proc'::regclass)
    UNION
    SELECT named.oid
    FROM pg_proc caller,
         regexp_matches(caller.prosrc, '([[:alnum:]_$]+)"?[[:space:]]*[(]', 'g') AS word,
         LATERAL (SELECT oid FROM pg_proc WHERE proname IN (word[1]::name, lower(word[1])::name)
                    AND pronamespace <> 'pg_catalog'::regnamespace OFFSET 0) AS named
    WHERE caller.oid = function;
END
$$;

-- Finds the columns whose defaults use idgen. Nothing here waits for a lock, or fails under
-- concurrent DDL: we get names by joining catalogs, which uses one snapshot, and not by casting to
-- regclass or another OID alias type.

-- The columns whose default, or whose domain's, calls one of `functions`. A partition is left out
-- if its default is its parent's. `stored` is the default's tree, less the positions in its text.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_columns(functions oid[]) RETURNS TABLE (
    object text, relation oid, attnum smallint, column_name name,
    type oid, modifier int, collation_oid oid, stored text, sequence oid, called oid[])
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    position_pattern constant text := ' :location -?[0-9]+';
    has_citus constant boolean := to_regclass('pg_catalog.pg_dist_shard') IS NOT NULL;
BEGIN
    RETURN QUERY
    WITH users AS MATERIALIZED (
        SELECT classid, objid, array_agg(refobjid) AS called FROM pg_depend
        WHERE refclassid = 'pg_proc'::regclass AND refobjid = ANY (functions)
        GROUP BY classid, objid)
    SELECT format('%I.%I.%I', nspname, relname, attname), adrelid, adnum, attname,
           atttypid, atttypmod, attcollation, tree,
           (SELECT min(seqrelid) FROM pg_depend use JOIN pg_sequence ON seqrelid = refobjid
            WHERE use.classid = users.classid AND use.objid = users.objid
              AND refclassid = 'pg_class'::regclass),
           users.called
    FROM users,
    LATERAL (
        SELECT adrelid, adnum, adbin::text AS source FROM pg_attrdef
        WHERE classid = 'pg_attrdef'::regclass AND oid = objid
        UNION ALL
        SELECT use.objid, use.objsubid::smallint, typdefaultbin::text
        FROM pg_type t JOIN pg_depend use
          ON (use.refclassid, use.refobjid, use.classid)
           = ('pg_type'::regclass, t.oid, 'pg_class'::regclass)
        WHERE users.classid = 'pg_type'::regclass AND t.oid = users.objid
        OFFSET 0) AS d,
    LATERAL (SELECT attname, atttypid, atttypmod, attcollation, attgenerated, atthasdef
             FROM pg_attribute a WHERE attrelid = adrelid AND a.attnum = adnum OFFSET 0) AS a,
    LATERAL (SELECT relname, relnamespace, relkind, relispartition
             FROM pg_class WHERE oid = adrelid OFFSET 0) AS c,
    LATERAL (SELECT nspname FROM pg_namespace WHERE oid = relnamespace OFFSET 0) AS n,
    regexp_replace(source COLLATE "C", position_pattern, '', 'g') AS tree
    WHERE attgenerated = ''
      AND (classid = 'pg_attrdef'::regclass
           OR NOT atthasdef AND relkind IN ('r', 'p', 'f') AND NOT relispartition)
      AND CASE WHEN relispartition THEN NOT EXISTS (
          SELECT FROM pg_inherits
          JOIN pg_attribute parent ON (parent.attrelid, parent.attname) = (inhparent, a.attname)
          JOIN pg_attrdef its ON (its.adrelid, its.adnum) = (inhparent, parent.attnum)
          WHERE inhrelid = d.adrelid
            AND regexp_replace(its.adbin::text COLLATE "C", position_pattern, '', 'g') = tree)
          ELSE true END
      AND CASE WHEN has_citus THEN NOT @extschema@._idgen_is_citus_shard(adrelid) ELSE true END;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_public_functions() RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT p.oid FROM pg_proc p
        WHERE pronamespace = '@extschema@'::regnamespace
          AND proname IN (SELECT split_part(signature, '(', 1)::name
                          FROM jsonb_object_keys(@extschema@._idgen_installed()) AS signature
                          WHERE NOT starts_with(signature, '_'))
          AND jsonb_exists(@extschema@._idgen_installed(), format('%s(%s)', proname, (
              SELECT string_agg(typname, ', ' ORDER BY place)
              FROM unnest(proargtypes) WITH ORDINALITY AS a (oid, place)
              JOIN pg_type USING (oid)))));
END
$$;

-- A row for each call of one of our functions in such a default. `is_whole` means that the call is
-- the whole default, apart from casts.
CREATE OR REPLACE FUNCTION @extschema@._idgen_defaults() RETURNS TABLE (
    object text, relation oid, attnum smallint, column_name name,
    type oid, modifier int, collation_oid oid,
    function name, function_oid oid, call jsonb, is_whole boolean, sequence oid)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    ours constant oid[] := @extschema@._idgen_public_functions();
    c record;
    -- Most columns share a few defaults and types, so each is read once.
    previous record;
    is_new boolean := true;
    tree jsonb;
    calls jsonb[];
    names name[];
    whole jsonb;
BEGIN
    FOR c IN SELECT * FROM @extschema@._idgen_default_columns(ours) d
             ORDER BY d.type, d.modifier, d.stored COLLATE "C"
    LOOP
        IF is_new THEN
            previous := c;
        END IF;
        IF is_new OR (c.type, c.modifier) <> (previous.type, previous.modifier) THEN
            SELECT * INTO type, modifier FROM @extschema@._idgen_base_type(c.type, c.modifier);
        END IF;
        IF is_new OR c.stored <> previous.stored THEN
            tree := @extschema@._idgen_tree(c.stored);
            whole := @extschema@._idgen_uncast(tree);
            SELECT coalesce(array_agg(node), '{}'), array_agg(proname) INTO calls, names
            FROM jsonb_path_query(tree, 'strict $.** ? (@.node == "FUNCEXPR")', silent => true)
                 AS node
            JOIN pg_proc p ON p.oid = (node ->> 'funcid')::oid AND p.oid = ANY (c.called);
        END IF;
        is_new := false;
        previous := c;
        object := c.object;
        relation := c.relation;
        attnum := c.attnum;
        column_name := c.column_name;
        collation_oid := c.collation_oid;
        sequence := c.sequence;
        FOR place IN 1 .. cardinality(calls) LOOP
            call := calls[place];
            function := names[place];
            function_oid := call ->> 'funcid';
            is_whole := call = whole;
            RETURN NEXT;
        END LOOP;
    END LOOP;
END
$$;

-- The layout and shard that a row of _idgen_defaults() issues snowflakes with. `layout` is NULL if
-- the default does not determine it. `shard_id` is NULL if it is the database's, or not a constant.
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
    ELSIF d.function = 'snowflake_next_for' THEN
        layout := CASE WHEN shard_argument IS NULL THEN 'routed'
                       ELSE @extschema@._idgen_text_in(shard_argument) END;
        shard_argument := @extschema@._idgen_argument(d.call, 0);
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

-- The width of a valid layout's node, which snowflake_layout() has no column for.
CREATE OR REPLACE FUNCTION @extschema@._idgen_node_bits(layout text) RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp
    SET client_min_messages = error AS $$
BEGIN
    RETURN coalesce(substring((@extschema@.snowflake_layout(layout)).spec, 'node=([0-9]+)'), '0');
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

-- A table and its partitions or children at every level.
CREATE OR REPLACE FUNCTION @extschema@._idgen_family(relation oid) RETURNS SETOF pg_class
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
BEGIN
    -- Most tables have no children, and this is much cheaper than the query below.
    RETURN QUERY SELECT * FROM pg_class WHERE oid = relation AND NOT relhassubclass;
    IF FOUND THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE family (member) AS (
        SELECT relation
        UNION
        SELECT inhrelid FROM family, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = member OFFSET 0) AS children)
    SELECT c.* FROM family, LATERAL (SELECT * FROM pg_class WHERE oid = member OFFSET 0) AS c;
END
$$;

-- Only the ordinary tables among them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tables_under(relation oid) RETURNS SETOF pg_class
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT * FROM @extschema@._idgen_family(relation) WHERE relkind = 'r';
END
$$;

-- Functions shared by snowflake_adopt(), snowflake_revert() and interleave_sequence(). They all run
-- with the caller's privileges, and use ordinary DDL.

-- Returns a relation's row of pg_class. Raises an error in a read-only transaction, if its relkind
-- is not in `kinds`, or if the caller does not own it.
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

-- Checks and describes the column to move. Unless it is a dry run, we lock the table first, so that
-- the result stays true.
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

-- Picks an unused name for a column's new sequence, and returns the statements that create it.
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

-- The GRANT that lets every role that could use the column's old default use `sequence`. Those are
-- the roles with privileges on `old_sequence`. If that is NULL, they are the roles that can write
-- to the table, to its children, or to a view over them.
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

-- snowflake_adopt() and snowflake_revert(), which move a column in use onto snowflakes and back.

-- Raises an error if a key, or any column that holds its values, is narrower than bigint.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_wide(tbl regclass, key smallint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns constant text := (
        SELECT string_agg(format('%s.%I (%s)', attrelid::regclass, attname,
                                 format_type(atttypid, atttypmod)), ', ' ORDER BY attrelid, attnum)
        FROM @extschema@._idgen_topmost(
            ARRAY(SELECT h FROM @extschema@._idgen_key_columns(tbl::oid, key) h))
        WHERE @extschema@._idgen_type_limit(atttypid, atttypmod) IS NOT NULL);
BEGIN
    IF columns IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('a snowflake needs bigint, and does not fit %s', columns),
            DETAIL = 'Widening a column rewrites its table.',
            HINT = format('SELECT * FROM idgen_migration_plan(ARRAY[%L]::regclass[]) has the '
                          'statements. With online => true, they do not stop writes.', tbl);
    END IF;
END
$$;

-- Raises an error if a constraint, an expression or the partition bounds would reject `id`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_id_fits(tbl regclass, key smallint, id bigint)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacles text;
    hints text;
BEGIN
    SELECT string_agg(obstacle, ', and by '), string_agg(DISTINCT cure, ' ') INTO obstacles, hints
    FROM @extschema@._idgen_obstacles(
        ARRAY(SELECT h FROM @extschema@._idgen_key_columns(tbl::oid, key) h), id::numeric);
    IF obstacles IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the next snowflake, %s, would be refused by %s', id, obstacles),
            HINT = format('%s SELECT * FROM idgen_migration_plan(ARRAY[%L]::regclass[]) lists '
                          'all that is left to do.', hints, tbl);
    END IF;
END
$$;

-- Whether a default's function may be a third-party snowflake generator, such as Instagram's
-- recipe, Mastodon's timestamp_id() or pgEdge's snowflake.nextval().
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_other_generator(function pg_proc) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (function.prorettype = 'int8'::regtype AND function.provolatile = 'v'
            AND function.pronamespace <> 'pg_catalog'::regnamespace
            AND NOT (function.pronamespace = '@extschema@'::regnamespace
                     AND function.proname ~ '^(snowflake_next(val|_as|_for)?|range_next)$')
           ) IS TRUE;
END
$$;

-- The default that gives a column snowflakes in a layout, and the statements to run first.
CREATE OR REPLACE FUNCTION @extschema@._idgen_layout_default(
    tbl regclass, col name, layout text, old_sequence regclass,
    OUT statements text[], OUT expression text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record;
BEGIN
    -- The portable edition has no named generators, and Citus does not copy one to its workers.
    IF to_regprocedure('@extschema@.snowflake_nextval(regclass)') IS NULL
       OR @extschema@._idgen_is_distributed(tbl::oid) THEN
        statements := '{}';
        expression := format('%s.snowflake_next_as(%L::text)', '@extschema@', layout);
        RETURN;
    END IF;
    generator := @extschema@._idgen_new_sequence(tbl, col, 'snowflake'::text);
    statements := generator.statements
        || @extschema@._idgen_grant_usage(generator.name, tbl, old_sequence)
        || format('SELECT %s.snowflake_register(%L::regclass, %L::text, NULL::bigint)',
                  '@extschema@', generator.name, layout);
    expression := format('%s.snowflake_nextval(%L::regclass)', '@extschema@', generator.name);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_adopt(
    tbl regclass, col name, layout text DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- How far another generator may have run ahead of the clock.
    longest_wait constant interval := '5 s';
    old record;
    old_function pg_proc;
    is_serial boolean;
    is_takeover boolean;
    statements text[] := '{}';
    next_id bigint;
    new_default text := '@extschema@.snowflake_next()';
BEGIN
    old := @extschema@._idgen_live_column('snowflake_adopt'::text, tbl, col, dry_run);
    old_function := (@extschema@._idgen_default_call(tbl, old.attnum)).function;
    is_serial := old.source IS NOT NULL
                 AND old_function.oid IS NOT DISTINCT FROM 'nextval'::regproc;
    is_takeover := @extschema@._idgen_is_other_generator(old_function);
    IF NOT (is_serial OR old.is_identity OR is_takeover) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is neither a serial nor an identity column', tbl, col),
            DETAIL = coalesce('Its default is ' || old.expression || '.', 'It has no default.');
    ELSIF is_takeover AND layout IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is neither a serial nor an identity column', tbl, col),
            DETAIL = format('Its default is %s.', old.expression),
            HINT = 'If that makes snowflakes, pass their layout, such as instagram, mastodon or '
                   'pgedge. The column then goes on above them.';
    END IF;
    IF old.is_identity THEN
        PERFORM @extschema@._idgen_check_undistributed(
            tbl, 'Citus cannot drop an identity.'::text);
    END IF;
    PERFORM @extschema@._idgen_check_wide(tbl, old.attnum);

    -- Taking an ID also shows that inserts will work: the shard is set, and the clock is right.
    next_id := CASE WHEN layout IS NULL THEN @extschema@.snowflake_next()
                    ELSE @extschema@.snowflake_min(clock_timestamp(), layout) END;
    PERFORM @extschema@._idgen_check_id_fits(tbl, old.attnum, next_id);
    IF has_sequence_privilege(old.source, 'SELECT, USAGE') THEN
        old.highest := greatest(old.highest, pg_sequence_last_value(old.source));
    END IF;
    IF is_takeover THEN
        -- The old generator may have issued IDs in this instant whose rows are already deleted, and
        -- some generators round the time up.
        old.highest := greatest(
            old.highest, @extschema@.snowflake_min(clock_timestamp() + interval '1 ms', layout));
        next_id := @extschema@.snowflake_min(
            clock_timestamp() + longest_wait + (@extschema@.snowflake_layout(layout)).unit, layout);
    END IF;
    IF old.highest >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I has reached %s, which is above the next snowflake, %s',
                             tbl, col, old.highest, next_id),
            HINT = 'Choose a layout whose IDs are higher today. '
                   'If the value is a snowflake from just now, wait a moment.';
    END IF;
    IF is_takeover AND NOT dry_run THEN
        PERFORM pg_sleep_until(@extschema@.timestamp_of(old.highest::bigint, layout)
                               + (@extschema@.snowflake_layout(layout)).unit);
    END IF;

    IF layout IS NOT NULL THEN
        SELECT * INTO statements, new_default FROM @extschema@._idgen_layout_default(
            tbl, col, layout, CASE WHEN is_serial THEN old.source END);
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
    generator_call record;
    layout text;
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
    PERFORM @extschema@._idgen_check_undistributed(
        tbl, 'Each worker would count from a number of its own, under the snowflakes.'::text);
    IF old.source IS NOT NULL THEN
        ceiling := @extschema@._idgen_named_ceiling(old.source::regclass);
    ELSE
        SELECT (old_default.function).proname AS function, old_default.call AS call,
               NULL::oid AS sequence
        INTO generator_call;
        layout := (@extschema@._idgen_generator_of(generator_call)).layout;
        IF layout IS NULL THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('the default of column %s.%I does not name its generator',
                                 tbl, col),
                DETAIL = format('It is %s.', old.expression),
                HINT = 'The sequence must start above all that the generator has issued. '
                       'First set a default whose layout or sequence is a constant.';
        END IF;
        ceiling := @extschema@._idgen_ceiling_of(layout);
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

    -- Set START too, so that TRUNCATE ... RESTART IDENTITY does not restart below the snowflakes.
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

-- Finds the columns that a key's values end up in, all of which must have room for a snowflake.

-- The columns that hold a key's values: the key, those that reference it directly or indirectly,
-- those generated from them, and the same columns of partitions and children. For a narrow
-- inherited column we include the parent's too, since only that one can be altered.
CREATE OR REPLACE FUNCTION @extschema@._idgen_key_columns(tbl oid, key smallint)
    RETURNS SETOF pg_attribute
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE holders (relation, place) AS (
        SELECT tbl, key
        UNION
        SELECT next.* FROM holders,
        LATERAL (SELECT * FROM pg_attribute
                 WHERE attrelid = relation AND attnum = place OFFSET 0) AS a,
        LATERAL (
            -- Through pg_depend, since pg_constraint has no index on confrelid.
            SELECT conrelid, conkey[array_position(confkey, place)]
            FROM pg_depend, LATERAL (SELECT * FROM pg_constraint WHERE oid = objid OFFSET 0) AS c
            WHERE refclassid = 'pg_class'::regclass AND refobjid = relation AND refobjsubid = place
              AND classid = 'pg_constraint'::regclass
              AND confrelid = relation AND place = ANY (confkey)
            UNION ALL
            SELECT kin.* FROM (
                SELECT inhrelid FROM pg_inherits WHERE inhparent = relation
                UNION ALL
                SELECT inhparent FROM pg_inherits
                WHERE inhrelid = relation AND a.attinhcount > 0
                  AND @extschema@._idgen_type_limit(a.atttypid, a.atttypmod) IS NOT NULL
            ) AS family (member), LATERAL (
                SELECT attrelid, attnum FROM pg_attribute
                WHERE attrelid = member AND attname = a.attname OFFSET 0) AS kin
            UNION ALL
            SELECT adrelid, adnum
            FROM pg_attribute g JOIN pg_attrdef ON adrelid = relation AND adnum = g.attnum
            WHERE g.attrelid = relation AND CASE WHEN g.attgenerated <> '' THEN
                abs(nullif(@extschema@._idgen_value_of(
                    @extschema@._idgen_tree(adbin::text), place, 1e15), 'NaN')) > 2147483647 END
        ) AS next)
    SELECT a.* FROM holders, LATERAL (
        SELECT * FROM pg_attribute WHERE attrelid = relation AND attnum = place OFFSET 0) AS a;
END
$$;

-- Those of `columns` that are not inherited from another of them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_topmost(columns pg_attribute[])
    RETURNS SETOF pg_attribute
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    -- EXCEPT rather than a join, which might compare every pair of a thousand partitions.
    RETURN QUERY
    SELECT a.* FROM (
        SELECT attrelid, attname FROM unnest(columns)
        EXCEPT
        SELECT inhrelid, attname FROM unnest(columns), LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = attrelid OFFSET 0) AS children
    ) AS top, LATERAL (
        SELECT * FROM pg_attribute
        WHERE attrelid = top.attrelid AND attname = top.attname OFFSET 0) AS a
    ORDER BY a.attrelid, a.attnum;
END
$$;

-- Finds obstacles: the constraints, expressions and partition bounds that would reject a snowflake.
-- snowflake_adopt(), idgen_check() and the migration plan use this. It reads only the catalog: it
-- never runs a user's expression, locks a user's table, or fails under concurrent DDL.

-- Evaluates an expression tree with `id` as the value of column number `place`. Returns 1 or 0 for
-- a condition, NaN for an overflow, and NULL if it cannot tell. It evaluates only built-in
-- arithmetic and comparisons, and no operator that extracts low bits, since `id` represents
-- snowflakes of any shard and counter.
CREATE OR REPLACE FUNCTION @extschema@._idgen_value_of(node jsonb, place smallint, id numeric)
    RETURNS numeric
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    first_user_oid constant oid := 16384;
    kind constant text := node ->> 'node';
    result_type constant oid := coalesce(node ->> 'funcresulttype', node ->> 'opresulttype');
    is_whole constant boolean := result_type = ANY ('{int2,int4,int8}'::regtype[]);
    args numeric[] := '{}';
    symbol name;
    result numeric;
BEGIN
    IF kind = 'COERCETODOMAINVALUE' OR kind = 'VAR' AND node ->> 'varattno' = place::text THEN
        RETURN id;
    ELSIF kind = 'CONST' THEN
        RETURN @extschema@._idgen_number_in(node);
    ELSIF kind IN ('RELABELTYPE', 'COERCETODOMAIN') THEN
        RETURN @extschema@._idgen_value_of(node -> 'arg', place, id);
    ELSIF kind = 'NULLTEST' THEN  -- nulltesttype 0 is IS NULL, and 1 is IS NOT NULL.
        result := @extschema@._idgen_value_of(node -> 'arg', place, id);
        RETURN result * 0 + (node ->> 'nulltesttype')::int;
    ELSIF kind NOT IN ('BOOLEXPR', 'OPEXPR', 'FUNCEXPR') OR jsonb_typeof(node -> 'args') <> 'array'
    THEN
        RETURN NULL;
    END IF;
    args := ARRAY(SELECT @extschema@._idgen_value_of(argument, place, id)
                  FROM jsonb_array_elements(node -> 'args') AS argument);

    IF node ->> 'boolop' = 'or' THEN
        RETURN CASE WHEN 1 = ANY (args) THEN 1 WHEN 1 <> ALL (args) THEN 0 END;
    ELSIF 'NaN' = ANY (args) THEN
        RETURN 'NaN';
    ELSIF node ->> 'boolop' = 'and' THEN
        RETURN (1 = ALL (args))::int;
    ELSIF node ->> 'boolop' = 'not' THEN
        RETURN 1 - args[1];
    ELSIF kind = 'FUNCEXPR' THEN
        -- funcformat 1 is an explicit cast, and 2 an implicit one.
        IF node ->> 'funcformat' NOT IN ('1', '2') OR (node ->> 'funcid')::oid >= first_user_oid
           OR result_type <> ALL ('{int2,int4,int8,numeric,float8}'::regtype[]) THEN
            RETURN NULL;
        ELSIF is_whole AND node ->> 'funcformat' = '1'
              AND abs(args[1]) > @extschema@._idgen_type_limit(result_type, -1) THEN
            RETURN 'NaN';
        END IF;
        RETURN args[1];
    END IF;

    symbol := (SELECT oprname FROM pg_operator
               WHERE oid = (node ->> 'opno')::oid AND oid < first_user_oid);
    result := CASE symbol
        WHEN '<' THEN (args[1] < args[2])::int WHEN '<=' THEN (args[1] <= args[2])::int
        WHEN '>' THEN (args[1] > args[2])::int WHEN '>=' THEN (args[1] >= args[2])::int
        WHEN '=' THEN (args[1] = args[2])::int WHEN '<>' THEN (args[1] <> args[2])::int
        WHEN '+' THEN args[1] + args[2] WHEN '*' THEN args[1] * args[2]
        WHEN '-' THEN CASE cardinality(args) WHEN 1 THEN -args[1] ELSE args[1] - args[2] END
        WHEN '/' THEN CASE WHEN is_whole THEN div(args[1], args[2]) ELSE args[1] / args[2] END
        WHEN '^' THEN args[1] ^ args[2] END;
    -- Check integer arithmetic against bigint's range, which applies once the column is widened.
    RETURN CASE WHEN is_whole AND abs(result) > 9223372036854775807 THEN 'NaN' ELSE result END;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;

-- Whether a partition's bounds accept `value` in the first key column. True if we cannot tell.
CREATE OR REPLACE FUNCTION @extschema@._idgen_bounds_accept(bounds jsonb, value numeric)
    RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    low constant jsonb := bounds -> 'lowerdatums' -> 0;
    high constant jsonb := bounds -> 'upperdatums' -> 0;
    high_value constant bigint := @extschema@._idgen_number_in(high -> 'value');
BEGIN
    IF jsonb_typeof(bounds -> 'listdatums') = 'array' THEN
        RETURN EXISTS (
            SELECT FROM jsonb_array_elements(bounds -> 'listdatums') AS datums (listed)
            WHERE listed ->> 'constisnull' = 'false'
              AND (@extschema@._idgen_number_in(listed) <> value) IS NOT TRUE);
    END IF;
    -- MINVALUE and MAXVALUE have no value. With a second key column, a row can equal the first
    -- column's upper bound.
    RETURN (value < @extschema@._idgen_number_in(low -> 'value') OR value > high_value
            OR value = high_value AND bounds -> 'upperdatums' -> 1 IS NULL) IS NOT TRUE;
END
$$;

-- The obstacles to storing `id` in a column, in that table's own definition, with a hint for each.
CREATE OR REPLACE FUNCTION @extschema@._idgen_own_obstacles(col pg_attribute, id numeric)
    RETURNS TABLE (obstacle text, cure text)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    table_name constant text := @extschema@._idgen_name_of(col.attrelid);
BEGIN
    RETURN QUERY
    SELECT format('check constraint %I of %s', conname, table_name),
           'Drop the constraint, or make it take any bigint.'
    FROM pg_constraint c
    WHERE conrelid = col.attrelid AND CASE
        WHEN contype = 'c' AND col.attnum = ANY (conkey) AND conislocal
             AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false'
        THEN @extschema@._idgen_value_of(@extschema@._idgen_tree(conbin::text), col.attnum, id)
             IN (0, 'NaN') END
    UNION ALL
    SELECT format('an expression in index %s', @extschema@._idgen_name_of(indexrelid)),
           'Make the index anew, with an expression that does not overflow.'
    FROM pg_index
    WHERE indrelid = col.attrelid AND indpred IS NULL AND indexprs IS NOT NULL AND EXISTS (
        SELECT FROM jsonb_array_elements(@extschema@._idgen_tree(indexprs::text)) AS expression
        WHERE @extschema@._idgen_value_of(expression, col.attnum, id) = 'NaN')
    UNION ALL
    SELECT format('the expression of generated column %s.%I', table_name, attname),
           'Make the column anew, with an expression that does not overflow.'
    FROM pg_attribute JOIN pg_attrdef ON adrelid = col.attrelid AND adnum = attnum
    WHERE attrelid = col.attrelid AND CASE WHEN attgenerated <> '' THEN
        @extschema@._idgen_value_of(@extschema@._idgen_tree(adbin::text), col.attnum, id) = 'NaN'
        END;

    -- Skip a narrow domain, since widening the column replaces the domain with a plain type.
    IF col.attinhcount = 0 AND @extschema@._idgen_type_limit(col.atttypid, col.atttypmod) IS NULL
    THEN
        RETURN QUERY
        WITH RECURSIVE types (type) AS (
            SELECT col.atttypid
            UNION
            SELECT typbasetype FROM types JOIN pg_type ON oid = type WHERE typtype = 'd')
        SELECT format('check constraint %I of the domain of %s.%I',
                      conname, table_name, col.attname),
               'Drop the constraint, or make it take any bigint.'
        FROM types, LATERAL (SELECT * FROM pg_constraint WHERE contypid = type OFFSET 0) AS c
        WHERE @extschema@._idgen_value_of(@extschema@._idgen_tree(conbin::text), col.attnum, id)
              IN (0, 'NaN');
    END IF;
END
$$;

-- The same for a table and for the partitions or children that a new row can be routed to.
CREATE OR REPLACE FUNCTION @extschema@._idgen_table_obstacles(tbl oid, col name, id numeric)
    RETURNS TABLE (obstacle text, cure text)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
DECLARE
    own constant pg_attribute :=
        (SELECT a FROM pg_attribute a WHERE attrelid = tbl AND attname = col);
    key constant pg_partitioned_table :=
        (SELECT p FROM pg_partitioned_table p WHERE partrelid = tbl);
    children oid[] := ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = tbl ORDER BY 1);
    key_value numeric;
    -- Whether one child that accepts the ID is enough. Others, such as last year's partitions, may
    -- never get a new row.
    needs_one_child boolean;
BEGIN
    RETURN QUERY SELECT * FROM @extschema@._idgen_own_obstacles(own, id);
    IF children = '{}' THEN
        RETURN;
    END IF;

    key_value := CASE key.partattrs[0]
        WHEN own.attnum THEN id
        WHEN 0 THEN @extschema@._idgen_value_of(
            @extschema@._idgen_tree(key.partexprs::text) -> 0, own.attnum, id) END;
    IF key_value = 'NaN' OR key_value IS NOT NULL AND key.partstrat <> 'h' THEN
        children := ARRAY(
            SELECT oid FROM pg_class
            WHERE oid = ANY (children) AND oid <> key.partdefid
              AND @extschema@._idgen_bounds_accept(
                  @extschema@._idgen_tree(relpartbound::text), key_value));
        IF children = '{}' AND key.partdefid <> 0 THEN
            children := ARRAY[key.partdefid];
        END IF;
        IF children = '{}' OR key_value = 'NaN' THEN
            RETURN QUERY SELECT format('the partitions of %s', @extschema@._idgen_name_of(tbl)),
                'Add a partition that takes it, such as one up to MAXVALUE or a default one.';
            RETURN;
        END IF;
    END IF;

    -- With plain inheritance, only a trigger or a rule routes rows to a child.
    needs_one_child := coalesce(
        key.partstrat = 'r',
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = tbl AND tgtype & 7 = 7)  -- before insert
        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = tbl));
    RETURN QUERY
    WITH below AS MATERIALIZED (
        SELECT child, o.*
        FROM unnest(children) AS child, @extschema@._idgen_table_obstacles(child, col, id) AS o)
    SELECT below.obstacle, below.cure FROM below
    WHERE NOT needs_one_child OR (SELECT count(DISTINCT child) FROM below) = cardinality(children);
END
$$;

-- All obstacles to storing `id` in a key's columns, other than their types being too narrow.
CREATE OR REPLACE FUNCTION @extschema@._idgen_obstacles(holders pg_attribute[], id numeric)
    RETURNS TABLE (obstacle text, cure text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT o.* FROM @extschema@._idgen_topmost(holders),
                             @extschema@._idgen_table_obstacles(attrelid, attname, id) AS o
    ORDER BY 1;
END
$$;

-- Finds what a migration plan covers: the tables, their keys, and the keys' columns.
--
-- In all of plan/, `columns` are the narrow columns to widen, including those of partitions. A
-- function that unnests them must not have a SQL-standard body. Such a body would be stored with
-- the list of pg_attribute's columns, which differs between versions, so pg_upgrade would fail.

-- The name for an object that exists only while a plan runs, shortened with a hash if it is too
-- long. It is deterministic, so that a later plan can find the object.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_name(prefix text, subject text) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    result text := prefix || subject;
BEGIN
    IF octet_length(result) <= 63 THEN
        RETURN result;
    END IF;
    result := left(result, 50);
    WHILE octet_length(result) > 50 LOOP
        result := left(result, -1);
    END LOOP;
    RETURN result || '_' || left(encode(sha256(convert_to(subject, 'UTF8')), 'hex'), 12);
END
$$;

-- The names of a narrow column's shadow column in an online plan, and of its trigger and checks.
-- Triggers fire in name order, so ours starts with a tilde, to fire after the user's.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_shadow(col pg_attribute,
    OUT shadow text, OUT copy_trigger text, OUT copy_function text,
    OUT equal_check text, OUT filled_check text, OUT is_added boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    subject constant text := col.attname;
BEGIN
    shadow := @extschema@._idgen_plan_name('idgen_new_'::text, subject);
    copy_trigger := @extschema@._idgen_plan_name('~idgen_copy_'::text, subject);
    equal_check := @extschema@._idgen_plan_name('idgen_new_equal_'::text, subject);
    filled_check := @extschema@._idgen_plan_name('idgen_new_filled_'::text, subject);
    SELECT tgfoid::regprocedure::text INTO copy_function
    FROM pg_trigger WHERE tgrelid = col.attrelid AND tgname = copy_trigger::name;
    is_added := FOUND;
    IF NOT is_added THEN
        SELECT format('%s.%I()', relnamespace::regnamespace,
                      @extschema@._idgen_plan_name('idgen_copy_'::text, relname || '.' || subject))
        INTO copy_function FROM pg_class WHERE oid = col.attrelid;
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_wide_type(col pg_attribute) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    base record := @extschema@._idgen_base_type(col.atttypid, col.atttypmod);
    scale constant int := (base.modifier - 4) & 2047;
BEGIN
    -- A numeric column cannot have a foreign key to a bigint one, so a numeric key stays numeric.
    IF base.type = 'numeric'::regtype THEN
        RETURN format('numeric(%s,%s)', 19 + scale, scale);
    END IF;
    RETURN 'bigint';
END
$$;

-- How many tables there are above a partition or a child.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_level(tbl oid) RETURNS int
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT coalesce(max(@extschema@._idgen_plan_level(inhparent)) + 1, 0)
            FROM pg_inherits WHERE inhrelid = tbl);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_top_table(tbl oid) RETURNS oid
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT coalesce(min(@extschema@._idgen_plan_top_table(inhparent)), tbl)
            FROM pg_inherits WHERE inhrelid = tbl);
END
$$;

-- Where a column's values come from. `source` is serial, identity, ours, other (a function that may
-- be a third-party generator), or NULL. `layout` is set only for ours.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_source(col pg_attribute,
    OUT source text, OUT sequence regclass, OUT layout text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @extschema@._idgen_default_call(col.attrelid::regclass, col.attnum);
    d record;
BEGIN
    sequence := (SELECT min(seqrelid) FROM pg_attrdef a
                 JOIN pg_depend ON (classid, objid) = (a.tableoid, a.oid)
                 JOIN pg_sequence ON (refclassid, refobjid) = ('pg_class'::regclass, seqrelid)
                 WHERE (adrelid, adnum) = (col.attrelid, col.attnum));
    IF col.attidentity <> '' THEN
        source := 'identity';
        sequence := pg_get_serial_sequence(col.attrelid::regclass::text, col.attname);
    ELSIF (old.function).oid = 'nextval'::regproc THEN
        source := 'serial';
    ELSIF @extschema@._idgen_is_other_generator(old.function) THEN
        source := 'other';
    ELSIF (old.function).pronamespace = '@extschema@'::regnamespace
          AND starts_with((old.function).proname, 'snowflake_next') THEN
        source := 'ours';
        SELECT (old.function).proname AS function, old.call AS call, sequence::oid AS sequence
        INTO d;
        layout := (@extschema@._idgen_generator_of(d)).layout;
    END IF;
END
$$;

-- A table's columns whose values come from a sequence or a generator. `is_key` is true if the
-- column already uses our snowflakes, is in the primary key, or is referenced by a foreign key. It
-- is also true for a serial or identity column that is the only result, if there is no primary key.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_numbered(tbl oid)
    RETURNS TABLE (col pg_attribute, source text, layout text, is_key boolean)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    family constant oid[] := tbl || ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = tbl);
    primary_key constant name[] := ARRAY(
        SELECT attname FROM pg_constraint
        JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
        WHERE conrelid = ANY (family) AND contype = 'p');
BEGIN
    RETURN QUERY
    WITH candidates AS MATERIALIZED (
        SELECT a FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
        WHERE attrelid = tbl AND (atthasdef OR attidentity <> '') AND attgenerated = ''
          AND typcategory = 'N')
    SELECT a, s.source, s.layout,
           s.source = 'ours' OR (a).attname = ANY (primary_key)
           OR primary_key = '{}' AND count(*) OVER () = 1 AND s.source <> 'other'
           OR EXISTS (SELECT FROM pg_constraint
                      WHERE confrelid = tbl AND confkey = ARRAY[(a).attnum])
    FROM candidates, @extschema@._idgen_plan_source(a) AS s
    WHERE s.source IS NOT NULL
      -- Skip an inherited column if the parent's has a default or an identity: that one is the key.
      AND NOT EXISTS (
          SELECT FROM pg_inherits JOIN pg_attribute p ON attrelid = inhparent
          WHERE inhrelid = tbl AND attname = (a).attname AND (atthasdef OR attidentity <> ''))
    ORDER BY (a).attnum;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_is_partition_key(col pg_attribute)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- pg_depend has an internal dependency of such a column on its own table, even if the column is
    -- only used in a key expression.
    RETURN EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = col.attrelid AND objsubid = col.attnum
          AND refclassid = classid AND refobjid = objid AND refobjsubid = 0 AND deptype = 'i');
END
$$;

-- The partitioned tables that must be recreated, since a partition key's type cannot be altered.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rebuilt(columns pg_attribute[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT relid::oid
        FROM unnest(columns) AS col, pg_partition_tree(pg_partition_root(attrelid))
        WHERE @extschema@._idgen_plan_is_partition_key(col) AND NOT isleaf);
END
$$;

-- Validates and returns the given tables or, for NULL, all application tables that the caller owns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_tables(tables regclass[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl regclass;
    class pg_class;
BEGIN
    FOR tbl IN SELECT unnest(tables) LOOP
        SELECT * INTO class FROM pg_class WHERE oid = tbl;
        IF tbl IS NULL THEN
            RAISE invalid_parameter_value USING MESSAGE = 'tables must not hold a null';
        ELSIF NOT FOUND OR class.relkind NOT IN ('r', 'p') THEN
            RAISE wrong_object_type USING MESSAGE = format('%s is not a table', tbl);
        ELSIF NOT pg_has_role(class.relowner, 'USAGE') THEN
            RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', tbl);
        ELSIF class.relpersistence = 't' THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s is a temporary table', tbl);
        ELSIF class.relispartition AND pg_partition_root(tbl) <> ALL (tables) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s is a partition', tbl),
                HINT = format('Pass %s, which covers all its partitions.', pg_partition_root(tbl));
        END IF;
    END LOOP;
    RETURN ARRAY(
        SELECT oid FROM pg_class
        WHERE relkind IN ('r', 'p') AND NOT relispartition AND coalesce(
            oid = ANY (tables),
            pg_has_role(relowner, 'USAGE')
            AND @extschema@._idgen_plan_is_users(tableoid, oid, relnamespace))
        ORDER BY oid::regclass::text COLLATE "C");
END
$$;

-- A table's narrow primary key, if the application gives it its values.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_unnumbered_key(tbl oid)
    RETURNS SETOF pg_attribute
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT a.* FROM pg_constraint
    JOIN pg_attribute a ON attrelid = conrelid AND conkey = ARRAY[attnum]
    WHERE conrelid = tbl AND contype = 'p' AND NOT atthasdef AND attidentity = ''
      AND attinhcount = 0 AND @extschema@._idgen_type_limit(atttypid, atttypmod) IS NOT NULL
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = tbl AND contype = 'f' AND attnum = ANY (conkey));
END
$$;

-- The narrow columns that hold the values of some keys.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_narrow(keys pg_attribute[])
    RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT ON (h.attrelid, h.attnum) h
        FROM unnest(keys) AS key, @extschema@._idgen_key_columns(key.attrelid, key.attnum) AS h
        WHERE @extschema@._idgen_type_limit(h.atttypid, h.atttypmod) IS NOT NULL
        ORDER BY h.attrelid, h.attnum);
END
$$;

-- Finds the objects that depend on a plan's columns, and so must be dropped and made anew.

-- The objects that depend directly on an object, and must be dropped before it. `place` is a
-- column's number, or 0. We return a view in place of its rule, a constraint in place of its index,
-- and a generated column in place of its expression.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_users(catalog oid, object oid, place int)
    RETURNS TABLE (user_catalog oid, user_object oid, user_place int)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    classes constant oid := 'pg_class'::regclass;
    d pg_depend;
    is_skipped boolean;
    owning_constraint oid;
BEGIN
    FOR d IN
        SELECT dependency.* FROM (
            SELECT catalog, object
            UNION ALL
            SELECT t.tableoid, unnest(ARRAY[t.oid, typarray])
            FROM pg_class c JOIN pg_type t ON t.oid = reltype
            WHERE catalog = classes AND c.oid = object AND place = 0
            UNION ALL
            SELECT classes, conindid FROM pg_constraint
            WHERE catalog = tableoid AND oid = object AND contype IN ('p', 'u', 'x')
        ) AS used (class, id), LATERAL (
            SELECT * FROM pg_depend WHERE refclassid = class AND refobjid = id OFFSET 0
        ) AS dependency
        WHERE place IN (0, refobjsubid) AND deptype <> 'i'
    LOOP
        SELECT d.classid, d.objid, d.objsubid, false
        INTO user_catalog, user_object, user_place, is_skipped;
        CASE d.classid::regclass::text
        WHEN 'pg_rewrite' THEN
            IF EXISTS (SELECT FROM pg_rewrite WHERE oid = d.objid AND rulename = '_RETURN') THEN
                SELECT classes, ev_class INTO user_catalog, user_object
                FROM pg_rewrite WHERE oid = d.objid;
            END IF;
        WHEN 'pg_attrdef' THEN  -- A column's own default is restored with the column.
            is_skipped := d.deptype = 'a';
            SELECT classes, adrelid, adnum INTO user_catalog, user_object, user_place
            FROM pg_attrdef WHERE oid = d.objid;
        WHEN 'pg_class' THEN  -- Sequences and partitions are not dropped.
            is_skipped := (SELECT d.objsubid = 0 AND relkind NOT IN ('i', 'I')
                                  OR relkind = 'i' AND starts_with(relname, 'idgen_new_')
                           FROM pg_class WHERE oid = d.objid);
            owning_constraint := (
                SELECT refobjid FROM pg_depend
                WHERE classid = classes AND objid = d.objid AND deptype = 'i'
                  AND refclassid = 'pg_constraint'::regclass);
            IF owning_constraint IS NOT NULL THEN
                user_catalog := 'pg_constraint'::regclass;
                user_object := owning_constraint;
            END IF;
        WHEN 'pg_constraint' THEN  -- Skip a foreign key's copies for referenced partitions.
            is_skipped := (
                SELECT c.contype IN ('n', 't') OR starts_with(c.conname, 'idgen_new_')
                       OR parent.confrelid <> c.confrelid
                FROM pg_constraint c LEFT JOIN pg_constraint parent ON parent.oid = c.conparentid
                WHERE c.oid = d.objid);
        WHEN 'pg_trigger' THEN
            is_skipped := (SELECT tgisinternal AND tgconstraint <> 0
                                  OR starts_with(tgname, '~idgen_copy_')
                           FROM pg_trigger WHERE oid = d.objid);
        ELSE
            NULL;
        END CASE;
        IF is_skipped IS NOT TRUE AND NOT (
            (user_catalog, user_object) = (catalog, object) AND place IN (0, user_place)) THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

-- All objects that must be dropped before the columns change, and recreated after. Each has a
-- greater `depth` than those it depends on; 100 means a cycle. `relation` is the table or view that
-- the object is, or belongs to.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_dependents(columns pg_attribute[])
    RETURNS TABLE (catalog regclass, object oid, place int, depth int, relation oid, title text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE walk (class, id, sub, steps) AS (
        -- A generated column is dropped and added rather than altered, so it is in the result too.
        SELECT 'pg_class'::regclass::oid, attrelid, attnum::int, (attgenerated <> '')::int
        FROM unnest(columns)
        UNION
        SELECT 'pg_class'::regclass::oid, unnest(@extschema@._idgen_plan_rebuilt(columns)), 0, 0
        UNION
        SELECT u.*, steps + 1 FROM walk, @extschema@._idgen_plan_users(class, id, sub) AS u
        WHERE steps < 100)
    SELECT class::regclass, id, sub, max(steps),
           CASE class::regclass::text
               WHEN 'pg_class' THEN
                   coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = id), id)
               WHEN 'pg_constraint' THEN (SELECT conrelid FROM pg_constraint WHERE oid = id)
               WHEN 'pg_trigger' THEN (SELECT tgrelid FROM pg_trigger WHERE oid = id)
               WHEN 'pg_policy' THEN (SELECT polrelid FROM pg_policy WHERE oid = id)
               WHEN 'pg_rewrite' THEN (SELECT ev_class FROM pg_rewrite WHERE oid = id)
               WHEN 'pg_statistic_ext' THEN (SELECT stxrelid FROM pg_statistic_ext WHERE oid = id)
               WHEN 'pg_publication_rel' THEN
                   (SELECT prrelid FROM pg_publication_rel WHERE oid = id)
           END,
           (SELECT type || ' ' || identity FROM pg_identify_object(class, id, sub)) COLLATE "C"
    FROM walk WHERE steps > 0 GROUP BY class, id, sub;
END
$$;

-- The views among them, each before those that it reads.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_views(columns pg_attribute[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT object FROM @extschema@._idgen_plan_dependents(columns)
                 JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
                 WHERE relkind IN ('v', 'm') ORDER BY depth DESC, title);
END
$$;

-- A query locks a view before its tables, so a plan does too. LOCK on a view would also lock all
-- its tables, so these statements lock it by setting its owner to the same role.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_view_locks(views oid[]) RETURNS text[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(SELECT format('ALTER TABLE %s OWNER TO %s', c.oid::regclass, relowner::regrole)
             FROM unnest(views) WITH ORDINALITY AS v (view, n) JOIN pg_class c ON c.oid = view
             ORDER BY n);

-- Builds the statements that give a recreated object its owner, privileges, comments and settings.

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_role(role oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN coalesce(nullif(role, 0)::regrole::text, 'PUBLIC');

-- Dollar-quotes a text, with a tag that does not occur in it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_quote(body text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tag text := '$idgen';
BEGIN
    WHILE strpos(body, tag) > 0 LOOP
        tag := tag || '_';
    END LOOP;
    RETURN tag || '$' || body || tag || '$';
END
$$;

-- The statement that restores an object's comment. Here and below, one that is not needed is NULL.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_comment(
    target text, catalog regclass, object oid, place int)
    RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT format('COMMENT ON %s IS %L', target, description) FROM pg_description
        WHERE (objoid, classoid, objsubid) = (object, catalog, place));

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_options(options text[]) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT string_agg(format('%s = %L', split_part(option, '=', 1),
                                 substr(option, strpos(option, '=') + 1)), ', ')
        FROM unnest(options) AS option);

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_tablespace(relation oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT ' TABLESPACE ' || quote_ident(spcname)
        FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = relation);

-- The GRANT statements for an ACL. `col` is NULL for the privileges on a whole object.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_grants(target text, acl aclitem[], col name)
    RETURNS text[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT format('GRANT %s ON %s TO %s%s',
                  string_agg(concat(privilege, ' (' || quote_ident(col) || ')'), ', ' ORDER BY n),
                  target, @extschema@._idgen_plan_role(grantee),
                  CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM aclexplode(acl) WITH ORDINALITY AS item (grantor, grantee, privilege, is_grantable, n)
    GROUP BY grantee, is_grantable ORDER BY min(n));

-- Gives a new object the owner and the privileges of the old one, and none that come from
-- ALTER DEFAULT PRIVILEGES. `kind` is r for a table or a view, and f for a function.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rights(
    target text, kind "char", owner oid, acl aclitem[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statements text[] := ARRAY[format('ALTER %s OWNER TO %s', target, owner::regrole)];
BEGIN
    IF acl IS NULL AND NOT EXISTS (SELECT FROM pg_default_acl WHERE defaclobjtype = kind) THEN
        RETURN statements;
    END IF;
    RETURN statements
        || format('REVOKE ALL ON %s FROM %s', target, (
               SELECT string_agg(role, ', ' ORDER BY role COLLATE "C") FROM (
                   SELECT grantee FROM pg_default_acl, aclexplode(defaclacl)
                   WHERE defaclobjtype = kind
                   UNION SELECT 0 UNION SELECT owner) AS roles,
                   @extschema@._idgen_plan_role(grantee) AS role))
        || @extschema@._idgen_plan_grants(
               target, coalesce(acl, acldefault(kind, owner)), NULL::name);
END
$$;

-- The statements that restore a column's default, settings, comment and privileges. They do not
-- cover its type, its generation expression or NOT NULL.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_column_settings(col pg_attribute) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl constant regclass := col.attrelid;
    alter_column constant text := format('ALTER TABLE ONLY %s ALTER COLUMN %I ', tbl, col.attname);
BEGIN
    RETURN ARRAY[
        (SELECT alter_column || 'SET DEFAULT ' || pg_get_expr(adbin, adrelid) FROM pg_attrdef
         WHERE (adrelid, adnum) = (tbl, col.attnum) AND col.attgenerated = ''),
        alter_column || 'SET STATISTICS ' || nullif(col.attstattarget, -1),
        alter_column || 'SET (' || @extschema@._idgen_plan_options(ARRAY(
            -- Some PostgreSQL releases also store an internal option here, which we must not copy.
            SELECT o FROM unnest(col.attoptions) AS o WHERE starts_with(o, 'n_distinct'))) || ')',
        (SELECT alter_column || 'SET STORAGE ' || CASE col.attstorage
             WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END
         FROM pg_type WHERE oid = col.atttypid AND typstorage <> col.attstorage),
        alter_column || 'SET COMPRESSION '
            || CASE col.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
        @extschema@._idgen_plan_comment(format('COLUMN %s.%I', tbl, col.attname),
                                        'pg_class'::regclass, col.attrelid, col.attnum::int)]
        || @extschema@._idgen_plan_grants('TABLE ' || tbl, col.attacl, col.attname);
END
$$;

-- The same with NOT NULL, for columns that have been dropped and added. Children come first, so
-- that each keeps the name of its NOT NULL constraint, which it has from PostgreSQL 18 on.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_restore_columns(columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    col pg_attribute;
    named pg_constraint;
    statements text[] := '{}';
BEGIN
    FOR col IN
        SELECT * FROM unnest(columns) ORDER BY @extschema@._idgen_plan_level(attrelid) DESC,
            attrelid::regclass::text COLLATE "C", attnum
    LOOP
        SELECT * INTO named FROM pg_constraint
        WHERE conrelid = col.attrelid AND contype = 'n' AND conkey = ARRAY[col.attnum];
        IF NOT FOUND AND col.attnotnull THEN
            statements := statements || format(
                'ALTER TABLE ONLY %s ALTER COLUMN %I SET NOT NULL',
                col.attrelid::regclass, col.attname);
        ELSIF FOUND AND (named.conislocal OR NOT EXISTS (
            SELECT FROM pg_inherits JOIN pg_constraint ON conrelid = inhparent
            WHERE inhrelid = col.attrelid AND conname = named.conname)) THEN
            statements := statements
                || format('ALTER TABLE %s ADD CONSTRAINT %I %s', col.attrelid::regclass,
                          named.conname, pg_get_constraintdef(named.oid))
                || @extschema@._idgen_plan_comment(
                       format('CONSTRAINT %I ON %s', named.conname, col.attrelid::regclass),
                       'pg_constraint'::regclass, named.oid, 0);
        END IF;
        statements := statements || @extschema@._idgen_plan_column_settings(col);
    END LOOP;
    RETURN statements;
END
$$;

-- Restores a recreated view's or table's owner, privileges, comments and column settings.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_relation_settings(class pg_class, kind text)
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @extschema@._idgen_plan_rights(
            'TABLE ' || class.oid::regclass, 'r'::"char", class.relowner, class.relacl)
        || @extschema@._idgen_plan_comment(
            kind || ' ' || class.oid::regclass, 'pg_class'::regclass, class.oid, 0)
        || ARRAY(SELECT unnest(@extschema@._idgen_plan_column_settings(a)) FROM pg_attribute a
                 WHERE attrelid = class.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
END
$$;

-- Builds the statements that drop an object and recreate it. No statement contains an OID, so that
-- a plan also runs on a copy of the database.

-- An index's definition from USING on, with its tablespace.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_index_body(index oid) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    head text;
    predicate text;
    body text;
BEGIN
    SELECT format('CREATE %sINDEX %I ON %s%s ', CASE WHEN indisunique THEN 'UNIQUE ' END, relname,
                  CASE relkind WHEN 'I' THEN 'ONLY ' END, indrelid::regclass),
           coalesce(' WHERE ' || pg_get_expr(indpred, indrelid), '')
    INTO head, predicate FROM pg_index JOIN pg_class ON oid = indexrelid WHERE oid = index;
    body := substr(pg_get_indexdef(index), length(head) + 1);
    RETURN concat(left(body, length(body) - length(predicate)),
                  @extschema@._idgen_plan_tablespace(index), predicate);
END
$$;

-- The statements that recreate an index, and its constraint if it has one. An online plan has
-- already built the index under another name, and renames it. A partitioned index is created after
-- those of its partitions, so that it attaches them rather than builds new ones.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_make_index(
    index oid, columns pg_attribute[], online boolean)
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class constant pg_class := (SELECT c FROM pg_class c WHERE oid = index);
    i constant pg_index := (SELECT x FROM pg_index x WHERE indexrelid = index);
    tbl constant regclass := i.indrelid;
    con constant pg_constraint := (
        SELECT c FROM pg_constraint c
        WHERE conrelid = tbl AND conindid = index AND contype IN ('p', 'u', 'x'));
    statements text[];
BEGIN
    IF class.relkind = 'i' AND NOT i.indisvalid THEN
        RETURN '{}';  -- left by a failed CREATE INDEX CONCURRENTLY
    ELSIF con.oid IS NOT NULL AND (class.relkind = 'I' OR i.indisexclusion) THEN
        statements := ARRAY[
            format('ALTER TABLE %s ADD CONSTRAINT %I %s',
                   tbl, con.conname, pg_get_constraintdef(con.oid)),
            format('ALTER INDEX %s SET (', index::regclass)
                || @extschema@._idgen_plan_options(class.reloptions) || ')',
            format('ALTER INDEX %s SET', index::regclass)
                || @extschema@._idgen_plan_tablespace(index)];
    ELSE
        IF online AND class.relkind = 'i' AND (SELECT relkind FROM pg_class WHERE oid = tbl) = 'r'
        THEN
            statements := ARRAY[format(
                'ALTER INDEX %s RENAME TO %I',
                (@extschema@._idgen_plan_new_index(index, columns)).name, class.relname)];
        ELSE
            statements := ARRAY[format(
                'CREATE %sINDEX %I ON %s%s %s', CASE WHEN i.indisunique THEN 'UNIQUE ' END,
                class.relname, CASE WHEN NOT i.indisvalid THEN 'ONLY ' END, tbl,
                @extschema@._idgen_plan_index_body(index))];
        END IF;
        IF con.oid IS NOT NULL THEN
            statements := statements || format(
                'ALTER TABLE ONLY %s ADD CONSTRAINT %I %s USING INDEX %I%s%s', tbl, con.conname,
                CASE con.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, class.relname,
                CASE WHEN con.condeferrable THEN ' DEFERRABLE' END,
                CASE WHEN con.condeferred THEN ' INITIALLY DEFERRED' END);
        END IF;
    END IF;
    RETURN statements || ARRAY[
        CASE WHEN i.indisclustered
             THEN format('ALTER TABLE %s CLUSTER ON %I', tbl, class.relname) END,
        CASE WHEN i.indisreplident THEN
             format('ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', tbl, class.relname) END,
        @extschema@._idgen_plan_comment(
            'INDEX ' || index::regclass, 'pg_class'::regclass, index, 0)]
        || ARRAY(SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s',
                               index::regclass, attnum, attstattarget)
                 FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 ORDER BY attnum);
END
$$;

-- In the functions below, objects are created in the order of `stage`, and dropped in its reverse:
-- 1 for a table's indexes and checks, 2 for foreign keys, 3 for the rest, and 4 for the copy that a
-- partition gets from its parent.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_remake_constraint(
    con pg_constraint, columns pg_attribute[], online boolean,
    OUT stage int, OUT drop_it text, OUT make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl constant regclass := con.conrelid;
    target constant text := format('CONSTRAINT %I ON %s', con.conname, tbl);
    add_it constant text := format('ALTER TABLE %s ADD CONSTRAINT %I %s',
                                   tbl, con.conname, pg_get_constraintdef(con.oid));
    comment_on_it constant text :=
        @extschema@._idgen_plan_comment(target, 'pg_constraint'::regclass, con.oid, 0);
    mark constant jsonb := CASE WHEN online THEN @extschema@._idgen_plan_mark_for(con) END;
BEGIN
    stage := CASE con.contype WHEN 'f' THEN 2 ELSE 1 END;
    IF con.conparentid = 0 AND con.conislocal THEN
        drop_it := format('ALTER TABLE %s DROP CONSTRAINT %I', tbl, con.conname);
    END IF;
    IF con.contype IN ('p', 'u', 'x') THEN
        make_it := @extschema@._idgen_plan_make_index(con.conindid, columns, online)
                   || comment_on_it;
    ELSIF mark IS NOT NULL THEN
        make_it := ARRAY[
            add_it || ' NOT VALID',
            format('COMMENT ON %s IS %L', target, 'idgen: to validate ' || mark::text)];
    ELSIF online AND con.contype = 'f' AND con.convalidated
          AND (con.conparentid <> 0 OR EXISTS (SELECT FROM pg_partition_tree(tbl) WHERE isleaf))
    THEN
        make_it := '{}';  -- It is added to the parent after the partitions' are validated.
    ELSIF drop_it IS NOT NULL
          OR con.conname <> (SELECT conname FROM pg_constraint WHERE oid = con.conparentid) THEN
        make_it := ARRAY[add_it, comment_on_it];
    ELSE
        stage := 4;
        make_it := ARRAY[comment_on_it];
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_remake_view(
    class pg_class, OUT drop_it text, OUT make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kind constant text := CASE class.relkind WHEN 'v' THEN 'VIEW' ELSE 'MATERIALIZED VIEW' END;
    options constant text[] := class.reloptions || ARRAY(
        SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = class.reltoastrelid);
BEGIN
    drop_it := format('DROP %s %s', kind, class.oid::regclass);
    make_it := concat(
        'CREATE ', kind, ' ', class.oid::regclass,
        (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = class.relam),
        ' WITH (' || @extschema@._idgen_plan_options(options) || ')',
        @extschema@._idgen_plan_tablespace(class.oid),
        E' AS\n', rtrim(pg_get_viewdef(class.oid), ';'),
        CASE class.relkind WHEN 'm' THEN E'\n  WITH NO DATA' END)
        || @extschema@._idgen_plan_relation_settings(class, kind);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_make_policy(policy pg_policy) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN concat(
    format('CREATE POLICY %I ON %s', policy.polname, policy.polrelid::regclass),
    CASE WHEN NOT policy.polpermissive THEN ' AS RESTRICTIVE' END,
    ' FOR ', CASE policy.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT'
                                WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
    ' TO ', (SELECT string_agg(@extschema@._idgen_plan_role(role), ', ')
             FROM unnest(policy.polroles) AS role),
    ' USING (' || pg_get_expr(policy.polqual, policy.polrelid) || ')',
    ' WITH CHECK (' || pg_get_expr(policy.polwithcheck, policy.polrelid) || ')');

-- The statement that restores a trigger's or rule's firing mode; NULL if it is the default.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_enable(tbl oid, target text, fires "char")
    RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format('ALTER TABLE ONLY %s ', tbl::regclass)
    || CASE fires WHEN 'D' THEN 'DISABLE ' WHEN 'A' THEN 'ENABLE ALWAYS '
                  WHEN 'R' THEN 'ENABLE REPLICA ' END || target;

-- The statements that drop and recreate a row of _idgen_plan_dependents(), unless that is a
-- generated column.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_remake(
    catalog regclass, object oid, columns pg_attribute[], online boolean,
    OUT stage int, OUT drop_it text, OUT make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class;
    target text;
BEGIN
    stage := 3;
    CASE catalog::text
    WHEN 'pg_constraint' THEN
        SELECT r.* INTO stage, drop_it, make_it
        FROM pg_constraint c, @extschema@._idgen_plan_remake_constraint(c, columns, online) AS r
        WHERE c.oid = object;
        RETURN;
    WHEN 'pg_class' THEN
        SELECT * INTO class FROM pg_class WHERE oid = object;
        IF class.relkind IN ('v', 'm') THEN
            SELECT * INTO drop_it, make_it FROM @extschema@._idgen_plan_remake_view(class);
        ELSE
            stage := (SELECT CASE relkind WHEN 'm' THEN 3 ELSE 1 END
                      FROM pg_index JOIN pg_class ON oid = indrelid WHERE indexrelid = object);
            drop_it := CASE WHEN NOT class.relispartition
                            THEN 'DROP INDEX ' || object::regclass END;
            make_it := @extschema@._idgen_plan_make_index(object, columns, online);
        END IF;
        RETURN;
    WHEN 'pg_trigger' THEN
        SELECT format('TRIGGER %I ON %s', tgname, tgrelid::regclass),
               CASE tgparentid WHEN 0 THEN 3 ELSE 4 END,
               ARRAY[CASE tgparentid WHEN 0 THEN pg_get_triggerdef(oid) END,
                     @extschema@._idgen_plan_enable(
                         tgrelid, 'TRIGGER ' || quote_ident(tgname), tgenabled)]
        INTO target, stage, make_it FROM pg_trigger WHERE oid = object;
    WHEN 'pg_rewrite' THEN
        SELECT format('RULE %I ON %s', rulename, ev_class::regclass),
               ARRAY[rtrim(pg_get_ruledef(oid), ';'),
                     @extschema@._idgen_plan_enable(
                         ev_class, 'RULE ' || quote_ident(rulename), ev_enabled)]
        INTO target, make_it FROM pg_rewrite WHERE oid = object;
    WHEN 'pg_policy' THEN
        SELECT format('POLICY %I ON %s', polname, polrelid::regclass),
               ARRAY[@extschema@._idgen_plan_make_policy(p)]
        INTO target, make_it FROM pg_policy p WHERE oid = object;
    WHEN 'pg_proc' THEN
        target := 'ROUTINE ' || object::regprocedure;
        SELECT rtrim(pg_get_functiondef(oid), E'\n')
               || @extschema@._idgen_plan_rights(target, 'f'::"char", proowner, proacl)
        INTO make_it FROM pg_proc WHERE oid = object;
    WHEN 'pg_publication_rel' THEN
        SELECT format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, prrelid::regclass),
               ARRAY[concat(
                   format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass),
                   (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
                    FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (r.prattrs)),
                   ' WHERE (' || pg_get_expr(r.prqual, prrelid) || ')')]
        INTO drop_it, make_it
        FROM pg_publication_rel r JOIN pg_publication u ON u.oid = prpubid WHERE r.oid = object;
        RETURN;
    WHEN 'pg_statistic_ext' THEN
        target := 'STATISTICS ' || (pg_identify_object(catalog, object, 0)).identity;
        SELECT ARRAY[pg_get_statisticsobjdef(oid),
                     format('ALTER %s OWNER TO %s', target, stxowner::regrole),
                     format('ALTER %s SET STATISTICS ', target) || nullif(stxstattarget, -1)]
        INTO make_it FROM pg_statistic_ext WHERE oid = object;
    END CASE;
    drop_it := CASE stage WHEN 3 THEN 'DROP ' || target END;
    make_it := make_it || @extschema@._idgen_plan_comment(target, catalog, object, 0);
END
$$;

-- The same for all the columns' dependents. Create them in the order of `turn`, and drop them in
-- its reverse. Foreign keys fire in the order in which they were made, which `by_age` keeps.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_remakes(
    columns pg_attribute[], online boolean, by_age boolean)
    RETURNS TABLE (turn bigint, title text, relation oid, drop_it text, make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT row_number() OVER (
               ORDER BY stage,
                        CASE stage WHEN 3 THEN depth
                                   ELSE -@extschema@._idgen_plan_level(o.relation) END,
                        (SELECT con.oid FROM pg_constraint con WHERE by_age AND contype = 'f'
                           AND (con.tableoid, con.oid) = (catalog, object)),
                        o.title COLLATE "C"),
           o.title, o.relation, r.drop_it, array_remove(r.make_it, NULL)
    FROM (SELECT * FROM @extschema@._idgen_plan_dependents(columns) WHERE place = 0 OFFSET 0) AS o,
         @extschema@._idgen_plan_remake(catalog, object, columns, online) AS r;
END
$$;

-- Has open connections compile again the PL/pgSQL functions that use a widened column.

-- The PL/pgSQL functions that may use the columns. A session compiles such a function once, and
-- caches the types of NEW.id, record fields and %TYPE, so the function can fail after the widening.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_compiled(columns pg_attribute[])
    RETURNS TABLE (function regprocedure, is_own boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relations constant oid[] := ARRAY(
        SELECT attrelid FROM unnest(columns)
        UNION
        SELECT object FROM @extschema@._idgen_plan_dependents(columns) WHERE object = relation);
    names constant text[] := ARRAY(SELECT lower(relname) FROM pg_class WHERE oid = ANY (relations));
    row_types constant oid[] := ARRAY(SELECT reltype FROM pg_class WHERE oid = ANY (relations));
    triggered constant oid[] :=
        ARRAY(SELECT tgfoid FROM pg_trigger WHERE tgrelid = ANY (relations));
    ours constant name[] := ARRAY(
        SELECT split_part(jsonb_object_keys(@extschema@._idgen_installed()), '(', 1));
BEGIN
    RETURN QUERY
    SELECT p.oid::regprocedure, pg_has_role(proowner, 'USAGE')
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang JOIN pg_namespace n ON n.oid = pronamespace
    WHERE lanname = 'plpgsql' AND nspname !~ '^pg_' AND NOT starts_with(proname, 'idgen_copy_')
      AND CASE WHEN pronamespace = '@extschema@'::regnamespace AND proname = ANY (ours) THEN false
          ELSE p.oid = ANY (triggered) OR proargtypes::oid[] && row_types OR EXISTS (
              SELECT FROM unnest(names) AS name
              WHERE strpos(lower(prosrc), name) > 0
                AND (name ~ '[^[:alnum:]_]'
                     OR name = ANY (regexp_split_to_array(lower(prosrc), '[^[:alnum:]_]+')))) END
    ORDER BY p.oid::regprocedure::text COLLATE "C";
END
$$;

-- Any ALTER ROUTINE makes every session recompile the function. This one has no other effect.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_recompile(columns pg_attribute[]) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT format('ALTER ROUTINE %s RESET debug_pretty_print', function)
                 FROM @extschema@._idgen_plan_compiled(columns) WHERE is_own);
END
$$;

-- The offline plan, and the parts that both plans use to give the keys snowflake defaults.

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_default(layout text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN CASE WHEN layout IS NULL THEN format('%s.snowflake_next()', '@extschema@')
            ELSE format('%s.snowflake_next_as(%L::text)', '@extschema@', layout) END;

-- A PL/pgSQL block that fails unless a snowflake can be issued, and is above the key's values. For
-- a third-party generator, it first waits until the clock has passed that generator's IDs.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_check_above(
    key pg_attribute, layout text, reads_rows boolean)
    RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @extschema@._idgen_plan_source(key);
    floors text[] := '{0}';
    wait text;
BEGIN
    IF reads_rows THEN
        floors := floors || format('(SELECT max(t.%I) FROM %s AS t)',
                                   key.attname, key.attrelid::regclass);
    END IF;
    IF has_sequence_privilege(old.sequence, 'SELECT, USAGE') THEN
        floors := floors || format('pg_sequence_last_value(%L::regclass)', old.sequence);
    END IF;
    IF old.source = 'other' THEN
        floors := floors || format($t$%s.snowflake_min(clock_timestamp() + '1 ms', %L::text)$t$,
                                   '@extschema@', layout);
        wait := format($t$
    FOR pause IN 1 .. 1000 LOOP
        EXIT WHEN %s.snowflake_min(clock_timestamp(), %L::text) > highest;
        PERFORM pg_sleep(0.005);
    END LOOP;$t$, '@extschema@', layout);
    END IF;
    RETURN format($t$
DECLARE
    highest constant numeric := greatest(%s);
BEGIN%s
    IF highest >= %s THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = %L || highest || ', which is above the next snowflake';
    END IF;
END$t$, array_to_string(floors, ', '), wait, @extschema@._idgen_plan_default(layout),
        format('column %s.%I has reached ', key.attrelid::regclass, key.attname));
END
$$;

-- The sequences that a column owns, as a serial column does.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_owned(col pg_attribute) RETURNS SETOF regclass
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT seqrelid::regclass FROM pg_depend JOIN pg_sequence ON seqrelid = objid
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass
      AND refobjid = col.attrelid AND refobjsubid = col.attnum AND deptype = 'a'
    ORDER BY seqrelid::regclass::text COLLATE "C";
END;

-- The statements that widen the columns' sequences. An identity key's sequence is not among them,
-- since it is dropped with the identity.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_widen_sequences(columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT format('ALTER SEQUENCE %s AS bigint', sequence)
        FROM unnest(columns) AS col, LATERAL (
            SELECT sequence FROM @extschema@._idgen_plan_source(col) WHERE source = 'serial'
            UNION
            SELECT * FROM @extschema@._idgen_plan_owned(col)) AS used
        JOIN pg_sequence ON seqrelid = sequence JOIN pg_class c ON c.oid = sequence
        WHERE seqtypid <> 'int8'::regtype AND pg_has_role(relowner, 'USAGE')
        ORDER BY 1);
END
$$;

-- The keys whose default is not yet one of idgen's snowflake functions.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_to_adopt(keys pg_attribute[])
    RETURNS SETOF pg_attribute
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT key.* FROM unnest(keys) AS key
    WHERE (@extschema@._idgen_plan_source(key)).source <> 'ours';
END
$$;

-- The subcommands of the ALTER TABLE that widens a table's columns. Generated columns were dropped
-- earlier, and are added back in the same statement, so that the table is rewritten only once.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_alterations(
    tbl oid, columns pg_attribute[], generated pg_attribute[], is_detached boolean)
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN nullif(concat_ws(', ',
        (SELECT string_agg(format('ALTER COLUMN %I TYPE %s', attname,
                                  @extschema@._idgen_plan_wide_type(col)), ', ' ORDER BY attnum)
         FROM unnest(columns) AS col
         WHERE attrelid = tbl AND attgenerated = '' AND (attinhcount = 0 OR is_detached)),
        (SELECT string_agg(format(
                    'ADD COLUMN %I %s%s GENERATED ALWAYS AS (%s) %s', attname,
                    coalesce((SELECT @extschema@._idgen_plan_wide_type(w) FROM unnest(columns) AS w
                              WHERE (w.attrelid, w.attnum) = (tbl, g.attnum)),
                             format_type(atttypid, atttypmod)),
                    ' COLLATE ' || nullif(attcollation, typcollation)::regcollation,
                    pg_get_expr(adbin, adrelid),
                    CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END),
                    ', ' ORDER BY attnum)
         FROM unnest(generated) AS g JOIN pg_type t ON t.oid = atttypid
         JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
         WHERE attrelid = tbl AND attinhcount = 0)), '');
END
$$;

-- The statements that recreate a partitioned table with wide columns, once its partitions are
-- detached and its dependents dropped. A partition key cannot be altered, so we copy the definition
-- to an ordinary table, alter that, and copy it back.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rebuild(class pg_class, alterations text)
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl constant regclass := class.oid;
    model constant text := format(
        '%s.%I', class.relnamespace::regnamespace,
        @extschema@._idgen_plan_name('idgen_new_'::text, class.relname::text));
    disown text[];
    own text[];
BEGIN
    SELECT array_agg(format('ALTER SEQUENCE %s OWNED BY NONE', sequence)),
           array_agg(format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, tbl, attname))
    INTO disown, own
    FROM pg_attribute a, @extschema@._idgen_plan_owned(a) AS sequence WHERE attrelid = tbl;
    RETURN disown || ARRAY[
        format('CREATE TABLE %s (LIKE %s INCLUDING ALL)', model, tbl),
        format('ALTER TABLE %s %s', model, alterations),
        format('DROP TABLE %s', tbl),
        format('CREATE TABLE %s (LIKE %s INCLUDING ALL) PARTITION BY %s%s%s',
               tbl, model, pg_get_partkeydef(tbl),
               (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = class.relam),
               @extschema@._idgen_plan_tablespace(class.oid)),
        format('DROP TABLE %s', model),
        CASE WHEN class.relrowsecurity
             THEN format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', tbl) END,
        CASE WHEN class.relforcerowsecurity
             THEN format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', tbl) END,
        format('ALTER TABLE %s REPLICA IDENTITY ', tbl)
            || CASE class.relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' END]
        || @extschema@._idgen_plan_relation_settings(class, 'TABLE'::text) || own;
END
$$;

-- The statements that change the columns' types. They run after the dependents have been dropped.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rewrite(columns pg_attribute[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rebuilt constant oid[] := @extschema@._idgen_plan_rebuilt(columns);
    detached constant oid[] := ARRAY(
        SELECT inhrelid FROM pg_inherits WHERE inhparent = ANY (rebuilt)
        ORDER BY @extschema@._idgen_plan_level(inhrelid), inhrelid::regclass::text COLLATE "C");
    generated constant pg_attribute[] := ARRAY(
        SELECT a FROM @extschema@._idgen_plan_dependents(columns)
        JOIN pg_attribute a ON (attrelid, attnum) = (object, place) WHERE place > 0
        ORDER BY title COLLATE "C");
    -- PostgreSQL 18 fails to alter a column whose NOT NULL constraint has another name in a child.
    renamed constant pg_attribute[] := ARRAY(
        SELECT col FROM unnest(columns) AS col WHERE attgenerated = '' AND attname IN (
            SELECT w.attname FROM unnest(columns) AS w
            JOIN pg_constraint c ON conrelid = w.attrelid AND conkey = ARRAY[w.attnum]
            WHERE contype = 'n' AND coninhcount > 0 AND NOT EXISTS (
                SELECT FROM pg_inherits JOIN pg_constraint p ON p.conrelid = inhparent
                WHERE inhrelid = c.conrelid AND p.conname = c.conname))
          AND attrelid <> ALL (rebuilt || detached)
          AND EXISTS (SELECT FROM pg_inherits WHERE attrelid IN (inhrelid, inhparent)));
    class pg_class;
    alterations text;
BEGIN
    RETURN QUERY
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           'Drops a NOT NULL for now. Reads no table.'
    FROM unnest(renamed) JOIN pg_constraint ON conrelid = attrelid AND conkey = ARRAY[attnum]
    WHERE contype = 'n' AND conislocal ORDER BY @extschema@._idgen_plan_level(conrelid), 1;
    RETURN QUERY
    SELECT format('ALTER TABLE %s DROP COLUMN %I', attrelid::regclass, attname),
           'Drops a generated column that is in the way. Reads no table.'
    FROM unnest(generated) WHERE attinhcount = 0;
    RETURN QUERY
    SELECT format('ALTER TABLE %s DETACH PARTITION %s', inhparent::regclass, child::regclass),
           'A partition key cannot be altered, so the parent is made anew. Reads no table.'
    FROM unnest(detached) WITH ORDINALITY AS d (child, n) JOIN pg_inherits ON inhrelid = child
    ORDER BY n;

    FOR class IN
        SELECT * FROM pg_class WHERE oid IN (SELECT attrelid FROM unnest(columns))
        ORDER BY @extschema@._idgen_plan_level(oid), oid::regclass::text COLLATE "C"
    LOOP
        alterations := @extschema@._idgen_plan_alterations(
            class.oid, columns, generated, class.oid = ANY (detached));
        IF class.oid = ANY (rebuilt) THEN
            RETURN QUERY SELECT unnest(@extschema@._idgen_plan_rebuild(class, alterations)),
                format('Makes %s anew, without its partitions. Reads no table.',
                       class.oid::regclass);
        ELSIF alterations IS NOT NULL THEN
            RETURN QUERY SELECT format('ALTER TABLE %s %s', class.oid::regclass, alterations),
                format('Rewrites %s%s under ACCESS EXCLUSIVE, and builds its indexes again.',
                       class.oid::regclass,
                       CASE WHEN class.relhassubclass THEN ' and the tables under it' END);
        END IF;
    END LOOP;

    RETURN QUERY
    SELECT format('ALTER TABLE %s ATTACH PARTITION %s %s',
                  inhparent::regclass, child::regclass, pg_get_expr(relpartbound, child)),
           format('Reads %s under ACCESS EXCLUSIVE, to check its bounds.', child::regclass)
    FROM unnest(detached) WITH ORDINALITY AS d (child, n) JOIN pg_inherits ON inhrelid = child
    JOIN pg_class ON oid = child ORDER BY n;
    RETURN QUERY
    SELECT unnest(@extschema@._idgen_plan_restore_columns(generated || renamed)),
           'Restores a setting of a column. NOT NULL reads its table.';
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_offline(
    keys pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    adopted constant pg_attribute[] :=
        ARRAY(SELECT key FROM @extschema@._idgen_plan_to_adopt(keys) AS key);
    sequences constant text[] := @extschema@._idgen_plan_widen_sequences(keys || columns);
    tables constant text := (
        SELECT string_agg(DISTINCT attrelid::regclass::text, ', ')
        FROM @extschema@._idgen_topmost(adopted || columns));
BEGIN
    IF cardinality(adopted) + cardinality(columns) + cardinality(sequences) = 0 THEN
        RETURN;
    END IF;
    RETURN QUERY VALUES
        ('BEGIN', 'One transaction: each lock is held until COMMIT, and an error undoes it all.');
    RETURN QUERY
    SELECT unnest(@extschema@._idgen_plan_view_locks(@extschema@._idgen_plan_views(columns))),
           'Locks a view before its tables, as its readers do. The owner stays the same.';
    RETURN QUERY VALUES
        ('LOCK TABLE ' || tables || ' IN ACCESS EXCLUSIVE MODE',
         'Takes ACCESS EXCLUSIVE locks: reads and writes of these tables wait until COMMIT.');
    RETURN QUERY
    SELECT 'DO ' || @extschema@._idgen_plan_quote(
               @extschema@._idgen_plan_check_above(key, layout, true) || E'\n'),
           format('Checks that snowflakes are above %s.%I. Reads the table if that has no index.',
                  attrelid::regclass, attname)
    FROM unnest(adopted) AS key;

    RETURN QUERY
    SELECT unnest(@extschema@._idgen_plan_drop_shadows(columns)),
           'Drops what an unfinished online plan has left. Reads no table.';
    RETURN QUERY
    SELECT drop_it, format('Drops the %s for now, under ACCESS EXCLUSIVE. Reads no table.', title)
    FROM @extschema@._idgen_plan_remakes(columns, false, true) ORDER BY turn DESC;
    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', attrelid::regclass, attname),
           'Drops the identity and its sequence. Reads no table.'
    FROM unnest(adopted) WHERE attidentity <> '';

    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_rewrite(columns);
    RETURN QUERY SELECT unnest(sequences), 'Widens a sequence, and locks it. Reads no table.';
    RETURN QUERY
    SELECT made, format('Restores the %s. %s', title,
        CASE WHEN made ~ '^CREATE (UNIQUE )?INDEX|^ALTER TABLE .* (FOREIGN KEY|CHECK|EXCLUDE) '
             THEN format('Reads %s, with writes blocked.', relation::regclass)
             ELSE 'Reads no table.' END)
    FROM @extschema@._idgen_plan_remakes(columns, false, true),
         unnest(make_it) WITH ORDINALITY AS m (made, n)
    ORDER BY turn, n;
    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s',
                  attrelid::regclass, attname, @extschema@._idgen_plan_default(layout)),
           'New rows get snowflakes. Reads no table.'
    FROM unnest(adopted);
    RETURN QUERY
    SELECT unnest(@extschema@._idgen_plan_recompile(columns)),
           'Makes open connections compile a function anew, for the new types. Reads no table.';

    RETURN QUERY
    SELECT DISTINCT 'ANALYZE ' || attrelid::regclass,
           'Reads a sample, since a column loses its statistics with its type.'
    FROM @extschema@._idgen_topmost(columns) ORDER BY 1;
    RETURN QUERY
    SELECT 'REFRESH MATERIALIZED VIEW ' || object::regclass, 'Reads the tables of its query.'
    FROM @extschema@._idgen_plan_dependents(columns)
    JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
    WHERE relkind = 'm' AND relispopulated ORDER BY depth, title;
    RETURN QUERY VALUES ('COMMIT', 'Releases the locks.');
END
$$;

-- How a step of an online plan waits, takes its locks, and refuses to run too early.

-- Formats statements as lines of a PL/pgSQL block. Those that PL/pgSQL might misparse go through
-- EXECUTE. So does CREATE MATERIALIZED VIEW, in whose query it would substitute the block's
-- variables.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_lines(statements text[]) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT string_agg(E'\n    ' || CASE WHEN statement ~* ';|into|^CREATE MATERIALIZED'
                   THEN 'EXECUTE ' || @extschema@._idgen_plan_quote(statement) ELSE statement END
               || ';', '' ORDER BY n)
        FROM unnest(statements) WITH ORDINALITY AS s (statement, n));

-- The setting idgen_plan.NAME, which a running plan reads. A bare number is milliseconds.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_duration(name text, usual interval)
    RETURNS interval
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    setting constant text := nullif(btrim(current_setting('idgen_plan.' || name, true)), '');
    duration interval;
BEGIN
    duration := coalesce(regexp_replace(setting, '^[0-9.]+$', E'\\& ms')::interval, usual);
    IF duration < '0' THEN
        RAISE data_exception;
    END IF;
    RETURN duration;
EXCEPTION WHEN data_exception THEN
    RAISE invalid_parameter_value USING
        MESSAGE = format('idgen_plan.%s must be a duration such as 200ms, not "%s"', name, setting);
END
$$;

-- A snapshot from before the backfill sees rows whose shadows are NULL, and after the swap those
-- are the keys. This waits for such snapshots here, and on the standbys that report theirs.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_await_snapshots(tables regclass[]) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The transaction that validated a proof began after the backfill.
    filled constant xid := (
        SELECT xmin FROM pg_constraint WHERE conrelid = ANY (tables) AND convalidated
          AND starts_with(conname, 'idgen_new_equal_') ORDER BY age(xmin) LIMIT 1);
    -- A later transaction can have an old xmin too, but sees the backfill.
    open constant text[] := ARRAY(SELECT virtualxid FROM pg_locks WHERE granted);
    holders text;
BEGIN
    FOR tenth IN 0 .. 6000 LOOP
        PERFORM pg_stat_clear_snapshot();
        SELECT string_agg(holder, ', ') INTO holders FROM (
            SELECT 'process ' || pid FROM pg_stat_activity a
            WHERE age(backend_xmin) > age(filled) AND pid <> pg_backend_pid()
              AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
              AND (datid IS NULL OR datname = current_database() AND EXISTS (
                  SELECT FROM pg_locks l WHERE l.pid = a.pid AND granted
                    AND virtualxid = ANY (open)))
            UNION ALL
            SELECT 'slot ' || slot_name FROM pg_replication_slots
            WHERE age(xmin) > age(filled)) AS old (holder);
        IF holders IS NULL THEN
            RETURN;
        ELSIF tenth % 50 = 10 THEN
            RAISE NOTICE 'waiting for snapshots from before the backfill: %', holders;
        END IF;
        PERFORM pg_sleep(0.1);
    END LOOP;
    RAISE object_in_use USING
        MESSAGE = 'snapshots from before the backfill are still in use: ' || holders,
        HINT = 'End those transactions, and send this again.';
END
$$;

-- A DO statement that runs `work` atomically, under ACCESS EXCLUSIVE locks. If it cannot get them
-- soon, well within deadlock_timeout, it releases them and retries, so that the application's
-- transaction is not the one aborted. `first` runs once, and `checks` on each attempt, both before
-- writes are blocked.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_with_locks(
    tables oid[], views oid[], first text, checks text, work text)
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    table_names constant text[] := ARRAY(
        SELECT oid::regclass::text COLLATE "C" FROM pg_class
        WHERE oid IN (SELECT coalesce(pg_partition_root(t), t) FROM unnest(tables) AS t)
          AND relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE')
        ORDER BY 1);
BEGIN
    RETURN 'DO ' || @extschema@._idgen_plan_quote(format($t$
DECLARE
    tables constant text[] := %L;
    view_locks constant text[] := %L;
    take_lock text;
    lock_wait constant interval := %s._idgen_plan_duration('lock_wait'::text, '200 ms'::interval);
    deadline timestamptz;
BEGIN%s
FOR attempt IN 1 .. 100 LOOP BEGIN
    -- This lock blocks no read or write. Waiting for it makes autovacuum give way.
    SET LOCAL lock_timeout = '3s';
    LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE;%s
    deadline := clock_timestamp() + lock_wait;
    FOREACH take_lock IN ARRAY view_locks || ARRAY(
        SELECT 'LOCK TABLE ' || t FROM unnest(tables) AS t ORDER BY random())
    LOOP
        PERFORM set_config('lock_timeout', greatest(
            1, 1000 * extract(epoch FROM deadline - clock_timestamp()))::int::text, true);
        EXECUTE take_lock;
    END LOOP;
    SET LOCAL lock_timeout = '50ms';%s
    RETURN;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    IF attempt = 100 THEN
        RAISE;
    END IF;
    RAISE NOTICE 'the tables are in use; trying again';
    PERFORM pg_sleep(0.2 + random() / 2);
END; END LOOP;
END
$t$, table_names, @extschema@._idgen_plan_view_locks(views), '@extschema@', first,
        array_to_string(table_names, ', '), checks, work));
END
$$;

-- PL/pgSQL that raises an error unless a condition holds. By default psql continues after an error,
-- so a step cannot assume that the earlier ones succeeded.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_require(condition text, complaint text)
    RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp
RETURN format($t$
    IF (%s) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = %L,
            HINT = 'Make a new plan, which goes on from here.';
    END IF;$t$, condition, complaint);

-- The steps of an online plan before and after the swap. A step is omitted if the catalog shows
-- that it is done, so a new plan resumes where an interrupted one stopped.

-- The check constraints that prove that a shadow column is filled, and let SET NOT NULL skip its
-- scan. Partitions inherit them, as they do the trigger. Other children inherit neither.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_proofs(columns pg_attribute[])
    RETURNS TABLE (tbl regclass, proof text, definition text, is_valid boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT attrelid::regclass, name,
           format('CHECK (%s)%s', condition,
                  CASE WHEN relkind = 'r' AND NOT relispartition THEN ' NO INHERIT' END),
           (SELECT convalidated FROM pg_constraint WHERE conrelid = c.oid AND conname = name::name)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
    @extschema@._idgen_plan_shadow(col), LATERAL (VALUES
        (NOT relispartition, equal_check, format('%I IS NOT DISTINCT FROM %I', shadow, attname)),
        (attnotnull AND NOT (relispartition AND EXISTS (
             SELECT FROM pg_inherits JOIN pg_attribute p ON p.attrelid = inhparent
             WHERE inhrelid = c.oid AND p.attname = col.attname AND p.attnotnull)),
         filled_check, format('%I IS NOT NULL', shadow))
    ) AS checks (applies, name, condition)
    WHERE applies ORDER BY attrelid::regclass::text COLLATE "C", name COLLATE "C";
END
$$;

-- The statements that add any missing shadow columns, triggers and checks to one table and to its
-- partitions or children.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_add_shadows(columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT unnest(ARRAY[
            CASE attinhcount WHEN 0 THEN format('ALTER TABLE %s ADD COLUMN %I %s',
                c.oid::regclass, shadow, @extschema@._idgen_plan_wide_type(col)) END,
            format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L', copy_function,
                   format('BEGIN NEW.%I := NEW.%I; RETURN NEW; END', shadow, attname)),
            format('ALTER FUNCTION %s OWNER TO %s', copy_function, relowner::regrole),
            format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW '
                   'EXECUTE FUNCTION %s', copy_trigger, c.oid::regclass, copy_function),
            -- ALWAYS, so that it also fires for rows that logical replication writes.
            format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', c.oid::regclass, copy_trigger)])
        FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
             @extschema@._idgen_plan_shadow(col)
        WHERE NOT is_added AND NOT relispartition
        ORDER BY @extschema@._idgen_plan_level(c.oid), c.oid::regclass::text COLLATE "C", attnum)
    || ARRAY(SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', tbl, proof, definition)
             FROM @extschema@._idgen_plan_proofs(columns) WHERE is_valid IS NULL);
END
$$;

-- The name and CREATE INDEX statement of an index's copy on the shadow columns. The name includes a
-- hash of the definition, so that a later plan never reuses an index built for other columns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_new_index(
    index oid, columns pg_attribute[], OUT name text, OUT statement text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A token is a string, a quoted name, a word, the cast operator, or any other character.
    token_pattern constant text := $p$(?:'[^']*')+|(?:"[^"]*")+|[a-zA-Z0-9_]+|::|.$p$;
    class constant pg_class := (SELECT c FROM pg_class c WHERE oid = index);
    i constant pg_index := (SELECT x FROM pg_index x WHERE indexrelid = index);
    shadows constant jsonb := (
        SELECT jsonb_object_agg(quote_ident(attname), quote_ident(shadow))
        FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col)
        WHERE attrelid = i.indrelid);
    tokens constant text[] := ARRAY(SELECT (regexp_matches(
        @extschema@._idgen_plan_index_body(index) COLLATE "C", token_pattern, 'g'))[1]);
    body text := '';
    short_name text;
BEGIN
    -- Replace the columns' names, except where such a word names a type, a function, an option or
    -- the like.
    FOR n IN 1 .. cardinality(tokens) LOOP
        IF shadows ? tokens[n] AND body !~ '(::|[.]|COLLATE |USING |TABLESPACE |EXTRACT[(])$'
           AND body !~ '::(character|bit|time(stamp)?([(][0-9][)])? with(out)? time) $'
           AND array_to_string(tokens[n + 1 : n + 3], '') !~ '^([(.=]| =>)' THEN
            body := body || (shadows ->> tokens[n]);
        ELSE
            body := body || tokens[n];
        END IF;
    END LOOP;
    short_name := @extschema@._idgen_plan_name('idgen_new_'::text, class.relname || '_'
        || left(encode(sha256(convert_to(i.indisunique || body, 'UTF8')), 'hex'), 6));
    name := format('%s.%I', class.relnamespace::regnamespace, short_name);
    statement := format('CREATE %sINDEX CONCURRENTLY %I ON %s %s',
        CASE WHEN i.indisunique THEN 'UNIQUE ' END, short_name, i.indrelid::regclass, body);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_new_indexes(columns pg_attribute[])
    RETURNS TABLE (name text, statement text, tbl regclass, is_built boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH old AS MATERIALIZED (
        SELECT indexrelid, indrelid FROM @extschema@._idgen_plan_dependents(columns)
        LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object)
        JOIN pg_index ON indexrelid = CASE WHEN contype IN ('p', 'u') THEN conindid
                                           WHEN catalog = 'pg_class'::regclass THEN object END
        JOIN pg_class c ON c.oid = indrelid
        WHERE relkind = 'r' AND indisvalid)
    SELECT twin.name, twin.statement, indrelid::regclass,
           EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass(twin.name) AND indisvalid)
    FROM old, @extschema@._idgen_plan_new_index(indexrelid, columns) AS twin
    ORDER BY twin.name COLLATE "C";
END
$$;

-- The swap adds checks and foreign keys as NOT VALID. To tell them from those that the user left
-- NOT VALID, it replaces each one's comment with a mark: JSON that holds the original comment. This
-- returns the mark, or NULL for a constraint that gets none. Before PostgreSQL 18 a partitioned
-- table cannot have a NOT VALID foreign key, so each partition gets its own, and the mark also
-- names the parent's.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_mark_for(con pg_constraint) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mark constant jsonb := jsonb_build_object('comment', obj_description(con.oid, 'pg_constraint'));
    top pg_constraint := con;
BEGIN
    IF NOT con.convalidated OR con.contype NOT IN ('c', 'f')
       OR con.contype = 'c' AND NOT con.conislocal
       OR con.contype = 'f'
          AND EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = con.conrelid)
    THEN
        RETURN NULL;
    ELSIF con.conparentid = 0 THEN
        RETURN mark;
    END IF;
    WHILE top.conparentid <> 0 LOOP
        top := (SELECT c FROM pg_constraint c WHERE oid = top.conparentid);
    END LOOP;
    RETURN mark || jsonb_build_object(
        'parent', top.conrelid::regclass::text, 'name', top.conname,
        'parent_comment', obj_description(top.oid, 'pg_constraint'));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_mark_on(con oid) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN substring(obj_description(con, 'pg_constraint') FROM '^idgen: to validate ({.*)')::jsonb;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

-- The statements that validate constraints and restore their comments. marks[n] is the mark that
-- constraints[n] has, or will have after the swap.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_validate(constraints oid[], marks jsonb[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    scan constant text := 'Reads the table under SHARE UPDATE EXCLUSIVE, which blocks no write.';
    g record;
BEGIN
    FOR g IN
        SELECT parent, coalesce(mark ->> 'name', conname::text COLLATE "default") AS name,
               min(mark ->> 'parent_comment') AS comment,
               min(regexp_replace(pg_get_constraintdef(c.oid), ' NOT VALID$', '')) AS definition,
               array_agg(conrelid) || array_agg(confrelid) AS tables,
               array_agg(format('ALTER TABLE %s VALIDATE CONSTRAINT %I', tbl, conname)
                         ORDER BY tbl) AS validations,
               array_agg(format('COMMENT ON CONSTRAINT %I ON %s IS %L',
                                conname, tbl, mark ->> 'comment') ORDER BY tbl) AS comments
        FROM unnest(constraints, marks) AS m (oid, mark) JOIN pg_constraint c USING (oid),
             format('%s', conrelid::regclass) AS tbl
        LEFT JOIN LATERAL (SELECT relid FROM pg_partition_ancestors(conrelid)
                           WHERE relid::text = mark ->> 'parent') AS p (parent) ON true
        WHERE mark IS NOT NULL
        GROUP BY 1, 2, coalesce(parent::text, tbl) ORDER BY coalesce(parent::text, tbl), 2
    LOOP
        IF g.parent IS NULL THEN
            RETURN QUERY SELECT 'DO ' || @extschema@._idgen_plan_quote(format(
                E'\nBEGIN%s\nEND\n', @extschema@._idgen_plan_lines(g.validations || g.comments))),
                'Validates a constraint. ' || scan;
            CONTINUE;
        END IF;
        RETURN QUERY SELECT unnest(g.validations), 'Validates a foreign key. ' || scan;
        -- Validate again first. That is free if it is done already, and otherwise keeps the scan
        -- from running under the exclusive lock.
        RETURN QUERY SELECT @extschema@._idgen_plan_with_locks(
            g.tables, '{}'::oid[], @extschema@._idgen_plan_lines(g.validations), NULL::text,
            @extschema@._idgen_plan_lines(g.comments || ARRAY[
                format('ALTER TABLE %s ADD CONSTRAINT %I %s', g.parent, g.name, g.definition),
                format('COMMENT ON CONSTRAINT %I ON %s IS %L', g.name, g.parent, g.comment)])),
            format('Joins the foreign keys of the partitions of %s. Takes ACCESS EXCLUSIVE for a '
                   'moment, under lock_timeout. Reads no table.', g.parent);
    END LOOP;
END
$$;

-- Validates the constraints of or to some tables that an earlier plan has left NOT VALID.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_finish_validation(tables oid[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT v.* FROM (
        SELECT array_agg(con.oid) AS oids,
               array_agg(@extschema@._idgen_plan_mark_on(con.oid)) AS marks
        FROM pg_constraint con JOIN pg_class c ON c.oid = conrelid
        WHERE (conrelid = ANY (tables) OR confrelid = ANY (tables))
          AND pg_has_role(relowner, 'USAGE')
    ) AS marked, @extschema@._idgen_plan_validate(oids, marks) AS v;
END
$$;

-- The backfill of an online plan, and what it does about the user's triggers.

-- Whether the caller may set session_replication_role, to keep triggers and rules from firing.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_may_skip_triggers() RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- As the backfill does it. Supabase allows this statement, and not set_config().
    SET LOCAL session_replication_role = replica;
    RAISE SQLSTATE 'IDGEN';  -- rolls back, to undo the setting
EXCEPTION
    WHEN SQLSTATE 'IDGEN' THEN RETURN true;
    WHEN insufficient_privilege THEN RETURN false;
END
$$;

-- The user's triggers and rules that an update of a shadow column can fire.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_update_hooks(tbl oid)
    RETURNS TABLE (hook text, fires "char")
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT 'trigger ' || quote_ident(tgname), tgenabled FROM pg_trigger
    WHERE tgrelid = tbl AND tgtype & 16 <> 0
      -- With a BEFORE trigger such as ours, PostgreSQL treats every generated column as updated.
      AND (cardinality(tgattr::int2[]) = 0 OR tgattr::int2[] && ARRAY(
          SELECT attnum FROM pg_attribute WHERE attrelid = tbl AND attgenerated <> ''))
      AND NOT (tgisinternal AND tgconstraint <> 0) AND NOT starts_with(tgname, '~idgen_copy_')
    UNION ALL
    SELECT 'rule ' || quote_ident(rulename), ev_enabled FROM pg_rewrite
    WHERE ev_class = tbl AND ev_type = '2';
END;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_skips_triggers(tbl oid) RETURNS boolean
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN EXISTS (SELECT FROM @extschema@._idgen_plan_update_hooks(tbl) WHERE fires = 'O')
       AND @extschema@._idgen_plan_may_skip_triggers();

-- The tables that may still have rows whose shadow column is not filled.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_unfilled(columns pg_attribute[])
    RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT c.oid::regclass
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
         @extschema@._idgen_plan_shadow(col)
    WHERE relkind = 'r' AND NOT EXISTS (
        SELECT FROM pg_constraint
        WHERE conrelid = c.oid AND conname = equal_check::name AND convalidated)
    GROUP BY c.oid ORDER BY c.oid::regclass::text COLLATE "C";
END
$$;

-- The DO statement that fills a table's shadow columns. It works through ranges of pages, which
-- needs no index, and gives even batches however the keys are distributed. The trigger fills the
-- rows that are written meanwhile, on whatever page.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_backfill(tbl regclass, columns pg_attribute[])
    RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    assignments text;
    differences text;
BEGIN
    SELECT string_agg(format('%I = t.%I', shadow, attname), ', ' ORDER BY attnum),
           string_agg(format('t.%I IS DISTINCT FROM t.%I', shadow, attname), ' OR ' ORDER BY attnum)
    INTO assignments, differences
    FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col) WHERE attrelid = tbl;
    RETURN 'DO ' || @extschema@._idgen_plan_quote(format($t$
#variable_conflict use_variable
DECLARE
    pages constant bigint := pg_relation_size(%1$L) / current_setting('block_size')::int;
    batch constant int := 32;
    pause constant interval := %5$s._idgen_plan_duration('batch_pause'::text, '0'::interval);
    page bigint := 0;
    failures int := 0;
    reported_at timestamptz := clock_timestamp();
BEGIN
    WHILE page < pages LOOP
        BEGIN
            SET LOCAL lock_timeout = '100ms';
            SET LOCAL enable_seqscan = off;%4$s
            UPDATE ONLY %1$s AS t SET %2$s
            WHERE t.ctid >= format('(%%s,0)', page)::tid
              AND t.ctid < format('(%%s,0)', page + batch)::tid
              AND (%3$s);
            page := least(page + batch, pages);
            failures := 0;
        EXCEPTION WHEN lock_not_available OR deadlock_detected OR serialization_failure THEN
            failures := failures + 1;
            IF failures = 1000 THEN
                RAISE;
            END IF;
            PERFORM pg_sleep(0.2);
        END;
        COMMIT;
        PERFORM pg_sleep_for(pause);
        IF page = pages OR clock_timestamp() > reported_at + '5 s' THEN
            RAISE NOTICE '%%: %% of %% pages filled', %1$L, page, pages;
            reported_at := clock_timestamp();
        END IF;
    END LOOP;
END
$t$, tbl, assignments, differences,
        CASE WHEN @extschema@._idgen_plan_skips_triggers(tbl::oid)
             THEN E'\n            SET LOCAL session_replication_role = replica;' END,
        '@extschema@'));
END
$$;

-- How an online plan takes referring tables one at a time. A bigint may refer to an integer, and a
-- foreign key to a shadow column. So each referring table swaps first, and its foreign keys move to
-- the shadows that they refer to. Those keep them through their own swap, which then need not lock
-- the referring tables.

-- A partitioned table has no unique index on its shadows, and before PostgreSQL 18 no foreign key
-- that is NOT VALID. So it swaps together with the other end.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_is_movable(con pg_constraint) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN con.contype = 'f' AND con.conrelid <> con.confrelid AND NOT EXISTS (
        SELECT FROM pg_class
        WHERE oid IN (con.conrelid, con.confrelid) AND (relkind <> 'r' OR relispartition));
END
$$;

-- The foreign keys that refer to any of some columns, and can move.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_references_to(columns pg_attribute[])
    RETURNS SETOF pg_constraint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT c.* FROM pg_constraint c
    WHERE c.oid IN (SELECT con.oid FROM unnest(columns) JOIN pg_constraint con
                    ON confrelid = attrelid AND attnum = ANY (confkey))
      AND @extschema@._idgen_plan_is_movable(c)
    ORDER BY conrelid::regclass::text COLLATE "C", conname;
END
$$;

-- Changes a statement that adds a foreign key, so that it refers to the shadows of `columns`; or,
-- if it refers to those, to the columns again.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_redirected(
    statement text, con pg_constraint, columns pg_attribute[]) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    clause constant text := format(') REFERENCES %s(', con.confrelid::regclass);
    present text;
    wanted text;
BEGIN
    SELECT string_agg(quote_ident(a.attname), ', ' ORDER BY n),
           string_agg(quote_ident(coalesce((
               SELECT CASE col.attnum WHEN a.attnum THEN shadow::name ELSE col.attname END
               FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col)
               WHERE col.attrelid = a.attrelid AND a.attname IN (col.attname, shadow::name)),
               a.attname)), ', ' ORDER BY n)
    INTO present, wanted
    FROM unnest(con.confkey) WITH ORDINALITY AS key (place, n)
    JOIN pg_attribute a ON (attrelid, attnum) = (con.confrelid, place);
    RETURN replace(statement, clause || present || ')', clause || wanted || ')');
END
$$;

-- The steps that do so to a foreign key, and validate it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_redirect(
    con pg_constraint, columns pg_attribute[], checks text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mark constant jsonb := @extschema@._idgen_plan_mark_for(con);
    remake record := @extschema@._idgen_plan_remake_constraint(con, columns, true);
BEGIN
    remake.make_it[1] := @extschema@._idgen_plan_redirected(remake.make_it[1], con, columns);
    RETURN QUERY SELECT
        @extschema@._idgen_plan_with_locks(
            ARRAY[con.conrelid, con.confrelid], '{}'::oid[], NULL::text, checks,
            @extschema@._idgen_plan_lines(array_remove(remake.drop_it || remake.make_it, NULL))),
        format('Moves the foreign key %I of %s to other columns of %s. Takes ACCESS EXCLUSIVE for '
               'a moment, under lock_timeout. Reads no table.',
               con.conname, con.conrelid::regclass, con.confrelid::regclass);
    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_validate(ARRAY[con.oid], ARRAY[mark]);
END
$$;

-- The columns outside `columns` that foreign keys on them refer to, and that have a shadow, or are
-- among those that will have one and swap `later`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_targets(
    columns pg_attribute[], later pg_attribute[]) RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT ON (a.attrelid, a.attnum) a FROM unnest(columns) AS col
        JOIN pg_constraint con ON conrelid = col.attrelid AND col.attnum = ANY (conkey)
        JOIN pg_attribute a ON a.attrelid = confrelid AND a.attnum = ANY (confkey)
        WHERE @extschema@._idgen_plan_is_movable(con)
          AND a.attrelid NOT IN (SELECT attrelid FROM unnest(columns))
          AND ((a.attrelid, a.attnum) IN (SELECT attrelid, attnum FROM unnest(later))
               OR (@extschema@._idgen_plan_shadow(a)).is_added)
        ORDER BY a.attrelid, a.attnum);
END
$$;

-- The tables of `holders`, in the groups that swap together and in their order. A table comes
-- before those that it refers to. Tables that share a view or another dependent are one group,
-- since its definition could not be foreseen with only some of them wide. So are those in a cycle.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_swap_order(
    holders pg_attribute[], columns pg_attribute[]) RETURNS TABLE (tables oid[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE members AS MATERIALIZED (
        SELECT DISTINCT attrelid AS tbl,
               coalesce(pg_partition_root(attrelid), attrelid)::oid AS root
        FROM unnest(holders || columns)
    ), sharing AS MATERIALIZED (
        SELECT root, min(root) OVER (PARTITION BY catalog, object, place) AS other
        FROM (SELECT root, array_agg(col) AS own
              FROM unnest(columns) AS col JOIN members ON tbl = attrelid GROUP BY root) AS roots,
             @extschema@._idgen_plan_dependents(own)
        WHERE NOT EXISTS (SELECT FROM pg_constraint con WHERE (tableoid, oid) = (catalog, object)
                            AND @extschema@._idgen_plan_is_movable(con))
        UNION
        SELECT child.root, parent.root FROM pg_inherits
        JOIN members child ON child.tbl = inhrelid JOIN members parent ON parent.tbl = inhparent
    ), precedes (first, second) AS MATERIALIZED (
        SELECT root, other FROM sharing UNION SELECT other, root FROM sharing
        UNION
        SELECT referring.root, referred.root FROM pg_constraint
        JOIN members referring ON referring.tbl = conrelid
        JOIN members referred ON referred.tbl = confrelid
        WHERE EXISTS (SELECT FROM unnest(holders || columns)
                      WHERE attrelid = confrelid AND attnum = ANY (confkey))
    ), before (root, earlier) AS (
        SELECT root, root FROM members
        UNION
        SELECT root, first FROM before JOIN precedes ON second = earlier)
    -- Two tables that each come before the other have the same tables before them.
    SELECT array_agg(tbl)
    FROM (SELECT root, array_agg(earlier ORDER BY earlier) AS roots FROM before GROUP BY root) AS b
    JOIN members USING (root)
    GROUP BY roots
    -- Foreign keys fire in the order in which they were made, so the oldest is made anew first.
    ORDER BY cardinality(roots),
             min((SELECT min(oid) FROM pg_constraint WHERE conrelid = tbl AND contype = 'f')),
             min(root::regclass::text COLLATE "C");
END
$$;

-- The swaps of an online plan, which put the shadow columns in the place of the narrow ones.

-- The statements that replace the columns with their shadow columns. By then, the foreign keys
-- `moved` will refer to those shadows. The columns that swap `later` will have shadows.
-- `by_age` is as for _idgen_plan_remakes(). A hash goes without, since a restore changes ages.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_exchange(
    columns pg_attribute[], moved oid[], later pg_attribute[], by_age boolean) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    targets constant pg_attribute[] := @extschema@._idgen_plan_targets(columns, later);
    con pg_constraint;
    c record;
    drops text[];
    makes text[];
    copies text[] := '{}';
    sequences text[] := '{}';
    old_columns text[] := '{}';
    renames text[] := '{}';
BEGIN
    SELECT array_agg(drop_it ORDER BY turn DESC, n) FILTER (WHERE coalesce(n, 1) = 1),
           array_agg(made ORDER BY turn, n)
    INTO drops, makes
    FROM @extschema@._idgen_plan_remakes(columns, true, by_age)
    LEFT JOIN unnest(make_it) WITH ORDINALITY AS m (made, n) ON true
    WHERE title NOT IN (SELECT type || ' ' || identity FROM unnest(moved) AS id,
                        pg_identify_object('pg_constraint'::regclass, id, 0));
    FOR con IN SELECT * FROM @extschema@._idgen_plan_references_to(targets) LOOP
        makes := ARRAY(SELECT @extschema@._idgen_plan_redirected(made, con, targets)
                       FROM unnest(makes) AS made);
    END LOOP;

    FOR c IN
        SELECT col, attrelid::regclass AS tbl, attname, attislocal, attinhcount, relispartition, s.*
        FROM unnest(columns) AS col JOIN pg_class ON oid = attrelid,
             @extschema@._idgen_plan_shadow(col) AS s
        ORDER BY @extschema@._idgen_plan_level(oid), oid::regclass::text COLLATE "C", attname
    LOOP
        sequences := sequences || ARRAY(
            SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, c.tbl, c.shadow)
            FROM @extschema@._idgen_plan_owned(c.col::pg_attribute) AS sequence);
        CONTINUE WHEN c.relispartition;
        copies := copies || format('DROP TRIGGER %I ON %s', c.copy_trigger, c.tbl)
                         || format('DROP FUNCTION %s', c.copy_function);
        IF c.attislocal THEN
            old_columns := old_columns || format('ALTER TABLE %s DROP COLUMN %I', c.tbl, c.attname);
        END IF;
        IF c.attinhcount = 0 THEN
            renames := renames
                || format('ALTER TABLE %s RENAME COLUMN %I TO %I', c.tbl, c.shadow, c.attname);
        END IF;
    END LOOP;

    RETURN array_remove(
        drops || copies || sequences || old_columns || renames
        || @extschema@._idgen_plan_restore_columns(columns)
        -- Drop the IS NOT NULL checks. The equality checks were dropped with the old column.
        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', tbl, proof)
                 FROM @extschema@._idgen_plan_proofs(columns)
                 WHERE starts_with(proof, 'idgen_new_filled_'))
        || makes, NULL);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_hash(columns pg_attribute[], exchange text[])
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN left(encode(sha256(convert_to(
        exchange::text
        || ARRAY(SELECT format('%s.%I %s', attrelid::regclass, attname, atttypid::regtype)
                        COLLATE "C"
                 FROM unnest(columns) ORDER BY 1)::text, 'UTF8')), 'hex'), 16);
END
$$;

-- A hash of the statements that would swap these columns now; NULL if something blocks the swap. A
-- swap may run days after it was planned, and compares this first. It must not drop an index, or
-- restore a view or a grant, that has changed since.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_digest(tables regclass[], names name[])
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
    SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC'
    SET extra_float_digits = 3 SET bytea_output = hex SET standard_conforming_strings = on
    SET quote_all_identifiers = off AS $$
DECLARE
    columns constant pg_attribute[] := ARRAY(
        WITH RECURSIVE family (member, name) AS (
            SELECT t::oid, n FROM unnest(tables, names) AS given (t, n)
            UNION
            SELECT inhrelid, name FROM family JOIN pg_inherits ON inhparent = member)
        SELECT a FROM family JOIN pg_attribute a ON (attrelid, attname) = (member, name));
BEGIN
    IF EXISTS (SELECT FROM @extschema@._idgen_plan_blockers(columns, true)) THEN
        RETURN NULL;
    END IF;
    RETURN @extschema@._idgen_plan_hash(
        columns,
        @extschema@._idgen_plan_exchange(columns, '{}'::oid[], '{}'::pg_attribute[], false));
END
$$;

-- PL/pgSQL that refuses a step unless the columns' shadows are filled and indexed.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_swap_checks(columns pg_attribute[]) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat(
        (SELECT @extschema@._idgen_plan_require(
             format('SELECT count(*) = %s FROM pg_constraint WHERE convalidated '
                    'AND (conrelid, conname) IN (%s)', count(*),
                    string_agg(format('(%L::regclass, %L)', tbl, proof), ', ')),
             'the new columns have not been filled and checked'::text)
         FROM @extschema@._idgen_plan_proofs(columns) HAVING count(*) > 0),
        (SELECT @extschema@._idgen_plan_require(
             format('SELECT count(*) = %s FROM pg_index WHERE indisvalid AND indexrelid IN (%s)',
                    count(*), string_agg(format('to_regclass(%L)', name), ', ')),
             'the new indexes have not been built'::text)
         FROM @extschema@._idgen_plan_new_indexes(columns) HAVING count(*) > 0));
END
$$;

-- An identity is dropped with its column. These go before and after a swap that is to keep it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_keep_identity(
    col pg_attribute, OUT before text[], OUT after text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence constant regclass := pg_get_serial_sequence(col.attrelid::regclass::text, col.attname);
    class constant pg_class := (SELECT c FROM pg_class c WHERE oid = sequence);
    s constant pg_sequence := (SELECT q FROM pg_sequence q WHERE seqrelid = sequence);
    kept constant text := 'idgen_plan.identity_' || md5(sequence::text);
BEGIN
    before := ARRAY[
        -- This also stops nextval() until the commit.
        format('ALTER SEQUENCE %s AS bigint', sequence),
        format('PERFORM set_config(%L, concat(last_value, '' '', is_called), true) FROM %s',
               kept, sequence)];
    -- A bound that was the narrow type's becomes bigint's.
    after := ARRAY[concat(
            format('ALTER TABLE %s ALTER COLUMN %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s '
                   'START %s INCREMENT %s CACHE %s', col.attrelid::regclass, col.attname,
                   CASE col.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
                   sequence, s.seqstart, s.seqincrement, s.seqcache),
            ' MINVALUE ' || CASE WHEN s.seqmin NOT IN (-32768, -2147483648) THEN s.seqmin END,
            ' MAXVALUE ' || CASE WHEN s.seqmax NOT IN (32767, 2147483647) THEN s.seqmax END,
            CASE WHEN s.seqcycle THEN ' CYCLE' END, ')'),
        format('PERFORM setval(%L, split_part(current_setting(%2$L), '' '', 1)::bigint, '
               'split_part(current_setting(%2$L), '' '', 2)::boolean)', sequence, kept),
        @extschema@._idgen_plan_comment('SEQUENCE ' || sequence, 'pg_class'::regclass, class.oid, 0)
        ] || @extschema@._idgen_plan_grants('SEQUENCE ' || sequence, class.relacl, NULL::name);
END
$$;

-- The swap of some tables' columns, and the steps that follow it. `keys` are those tables' keys
-- that are to take snowflakes. `moved` and `later` are as for _idgen_plan_exchange().
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_swap(
    keys pg_attribute[], columns pg_attribute[], layout text, moved oid[], later pg_attribute[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hashed constant text[] := @extschema@._idgen_plan_exchange(columns, moved, later, false);
    work text[] := @extschema@._idgen_plan_exchange(columns, moved, later, true)
                   || @extschema@._idgen_plan_widen_sequences(keys || columns)
                   || @extschema@._idgen_plan_recompile(columns);
    targets pg_attribute[] := @extschema@._idgen_plan_targets(columns, later);
    key pg_attribute;
    first text;
    checks text;
    waits text;
    tables oid[];
    constraints oid[];
    marks jsonb[];
BEGIN
    SELECT format(E'\n    PERFORM %s._idgen_plan_await_snapshots(%L::regclass[]);',
                  '@extschema@', array_agg(DISTINCT attrelid::regclass)),
           @extschema@._idgen_plan_require(
               format('%s._idgen_plan_digest(%L::regclass[], %L::name[]) = %L', '@extschema@',
                      array_agg(attrelid::regclass), array_agg(attname),
                      @extschema@._idgen_plan_hash(columns, hashed)),
               'the schema has changed since this plan was made'::text)
    INTO first, checks FROM @extschema@._idgen_topmost(columns) HAVING count(*) > 0;
    -- A new index is on the shadows of all its columns, so a target's neighbours count too.
    targets := ARRAY(
        SELECT DISTINCT ON (attrelid, attnum) col FROM unnest(targets || later) AS col
        WHERE attrelid IN (SELECT attrelid FROM unnest(targets)));
    checks := concat(@extschema@._idgen_plan_swap_checks(columns),
                     @extschema@._idgen_plan_swap_checks(targets), checks);

    FOR key IN SELECT * FROM @extschema@._idgen_topmost(columns) WHERE attidentity <> ''
                 AND (attrelid, attnum) NOT IN (SELECT attrelid, attnum FROM unnest(keys)) LOOP
        SELECT array_remove(before || work || after, NULL) INTO work
        FROM @extschema@._idgen_plan_keep_identity(key);
    END LOOP;
    FOR key IN SELECT * FROM @extschema@._idgen_plan_to_adopt(keys) LOOP
        first := concat(first, @extschema@._idgen_plan_check_above(key, layout, true), ';');
        IF (@extschema@._idgen_plan_source(key)).source = 'other' THEN
            waits := concat(waits, @extschema@._idgen_plan_check_above(key, layout, false), ';');
        END IF;
        -- An earlier swap may have failed, and left a narrow column that refers to the key.
        checks := concat(checks, @extschema@._idgen_plan_require(format(
            'cardinality(%1$s._idgen_plan_narrow(ARRAY(SELECT a FROM pg_attribute a '
            'WHERE (attrelid, attname) = (%2$L::regclass, %3$L)))) <= %4$s', '@extschema@',
            key.attrelid::regclass, key.attname, (
                SELECT count(*) FROM unnest(@extschema@._idgen_plan_narrow(ARRAY[key])) AS held
                JOIN unnest(columns) AS col USING (attrelid, attnum))),
            'a column that refers to the key has not been widened'::text));
        -- A narrow column's identity is dropped with the column, so only a wide one needs this.
        IF key.attidentity <> ''
           AND @extschema@._idgen_type_limit(key.atttypid, key.atttypmod) IS NULL THEN
            work := work || format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY',
                                   key.attrelid::regclass, key.attname);
        END IF;
        work := work || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s',
            key.attrelid::regclass, key.attname, @extschema@._idgen_plan_default(layout));
    END LOOP;
    IF work = '{}' THEN
        RETURN;
    END IF;

    SELECT array_agg(relation) || array_agg(confrelid), array_agg(object),
           array_agg(@extschema@._idgen_plan_mark_for(con))
    INTO tables, constraints, marks
    FROM @extschema@._idgen_plan_dependents(columns)
    LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object)
    WHERE (con.oid = ANY (moved)) IS NOT TRUE;
    tables := tables || ARRAY(SELECT attrelid FROM unnest(keys || columns));

    RETURN QUERY SELECT
        @extschema@._idgen_plan_with_locks(
            tables, @extschema@._idgen_plan_views(columns), first, checks,
            concat(waits, @extschema@._idgen_plan_lines(work))),
        concat('The swap',
               ' of ' || (SELECT string_agg(format('%s.%I', attrelid::regclass, attname), ', ')
                          FROM @extschema@._idgen_topmost(columns)),
               ', after which snowflakes go into ' || (
                   SELECT string_agg(format('%s.%I', attrelid::regclass, attname), ', ')
                   FROM unnest(keys)),
               '. Takes ACCESS EXCLUSIVE for a moment, under lock_timeout, and reads no table '
               'under it. If it fails, it has changed nothing, and can be sent again.');
    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_validate(constraints, marks);
    RETURN QUERY
    SELECT DISTINCT 'ANALYZE ' || relation::regclass,
           'Fills the statistics that the swap made anew. Reads a sample, and blocks no write.'
    FROM @extschema@._idgen_plan_dependents(columns) WHERE catalog = 'pg_statistic_ext'::regclass
    ORDER BY 1;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_swaps(
    keys pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holders constant pg_attribute[] := ARRAY(
        SELECT h FROM unnest(keys) AS k, @extschema@._idgen_key_columns(k.attrelid, k.attnum) AS h);
    later pg_attribute[] := columns;
    own pg_attribute[];
    moved oid[] := '{}';
    con pg_constraint;
    swapped oid[];
BEGIN
    -- A table whose reference is wide already has no swap to move it.
    FOR con IN SELECT * FROM @extschema@._idgen_plan_references_to(columns) WHERE NOT EXISTS (
        SELECT FROM unnest(columns) WHERE attrelid = conrelid AND attnum = ANY (conkey))
    LOOP
        own := ARRAY(SELECT col FROM unnest(columns) AS col WHERE attrelid = con.confrelid);
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_redirect(
            con, own, @extschema@._idgen_plan_swap_checks(own));
        moved := moved || con.oid;
    END LOOP;

    FOR swapped IN SELECT * FROM @extschema@._idgen_plan_swap_order(holders, columns) LOOP
        own := ARRAY(SELECT col FROM unnest(later) AS col WHERE attrelid = ANY (swapped));
        later := ARRAY(SELECT col FROM unnest(later) AS col WHERE attrelid <> ALL (swapped));
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_swap(
            ARRAY(SELECT key FROM unnest(keys) AS key WHERE attrelid = ANY (swapped)),
            own, layout, moved, later);
        moved := moved || ARRAY(
            SELECT oid FROM @extschema@._idgen_plan_references_to(
                @extschema@._idgen_plan_targets(own, later)) WHERE conrelid = ANY (swapped));
    END LOOP;
END
$$;

-- The online plan. Each narrow column gets a wide shadow column, which a trigger keeps equal to it.
-- Once that is filled and indexed, the swap replaces the narrow column with it, and changes only
-- the catalog.

-- `keys` are those that are to take snowflakes.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_online(
    keys pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_block constant text := 'under SHARE UPDATE EXCLUSIVE, which blocks no write.';
    built constant regclass[] := ARRAY(
        SELECT to_regclass(name) FROM @extschema@._idgen_plan_new_indexes(columns) WHERE is_built);
BEGIN
    RETURN QUERY
    SELECT 'SELECT ' || @extschema@._idgen_plan_default(layout),
           'Fails now, and not at the swap, if the database has no shard. Locks no table.'
    WHERE cardinality(columns) > 0 AND cardinality(keys) > 0;

    RETURN QUERY
    SELECT @extschema@._idgen_plan_with_locks(
               ARRAY[root], '{}'::oid[], NULL::text, NULL::text,
               @extschema@._idgen_plan_lines(additions)),
           format('Adds wide columns to %s, and triggers that keep them. Takes ACCESS EXCLUSIVE '
                  'for a moment, under lock_timeout. Reads no table.', root::regclass)
    FROM (SELECT coalesce(pg_partition_root(attrelid), attrelid)::oid AS root,
                 @extschema@._idgen_plan_add_shadows(array_agg(col)) AS additions
          FROM unnest(columns) AS col GROUP BY 1) AS families
    WHERE additions <> '{}'
    ORDER BY @extschema@._idgen_plan_level(root), root::regclass::text COLLATE "C";

    RETURN QUERY
    SELECT @extschema@._idgen_plan_backfill(tbl, columns),
           format('Reads %s and updates each row, in batches that commit. Locks only the rows of '
                  'one batch.', tbl)
    FROM @extschema@._idgen_plan_unfilled(columns) AS tbl;
    RETURN QUERY
    SELECT format('ALTER TABLE %s %s', tbl,
                  string_agg(format('VALIDATE CONSTRAINT %I', proof), ', ')),
           format('Proves the backfill complete. Reads %s %s', tbl, no_block)
    FROM @extschema@._idgen_plan_proofs(columns) WHERE is_valid IS NOT TRUE
    GROUP BY tbl ORDER BY tbl::text COLLATE "C";

    RETURN QUERY
    SELECT DISTINCT 'DROP INDEX CONCURRENTLY ' || i.oid::regclass,
           'Drops an index that an earlier plan left unfinished, ' || no_block
    FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col), pg_attribute a
    JOIN pg_depend ON (refobjid, refobjsubid) = (a.attrelid, a.attnum)
    JOIN pg_class i ON (i.tableoid, i.tableoid, i.oid) = (classid, refclassid, objid)
    WHERE a.attrelid = col.attrelid AND a.attname = shadow::name AND relkind = 'i'
      AND starts_with(relname, 'idgen_new_') AND i.oid <> ALL (built)
    ORDER BY 1;
    RETURN QUERY
    SELECT twin.statement, format('Reads %s %s', tbl, no_block)
    FROM @extschema@._idgen_plan_new_indexes(columns) AS twin WHERE NOT is_built;
    -- On a standby with no feedback, this also ends the snapshots that still see the old rows.
    RETURN QUERY
    SELECT DISTINCT 'VACUUM (ANALYZE, TRUNCATE false) ' || attrelid::regclass,
           'Frees the rows that the backfill has replaced. Reads the table ' || no_block
    FROM unnest(columns) JOIN pg_class ON oid = attrelid WHERE NOT relispartition ORDER BY 1;
    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_swaps(keys, columns, layout);
END
$$;

-- idgen_abort_plan(): the statements that take away what an unfinished online plan has added.

-- The columns that have a shadow.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_shadowed() RETURNS SETOF pg_attribute
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT a.* FROM pg_trigger JOIN pg_attribute a ON attrelid = tgrelid
    WHERE starts_with(tgname, '~idgen_copy_') AND tgparentid = 0 AND attnum > 0
      AND tgname = @extschema@._idgen_plan_name('~idgen_copy_'::text, attname::text)::name;
END
$$;

-- The shadows of some columns, as far as they have been added.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_shadow_columns(columns pg_attribute[])
    RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT a FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col)
                 JOIN pg_attribute a ON a.attname = shadow::name
                 WHERE is_added AND a.attrelid = col.attrelid);
END
$$;

-- A shadow's checks and indexes go with it, and its trigger with the function.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_drop_shadows(columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN array_remove(ARRAY(
        SELECT unnest(ARRAY[
            format('DROP FUNCTION %s CASCADE', copy_function),
            CASE attinhcount WHEN 0
                THEN format('ALTER TABLE %s DROP COLUMN %I', attrelid::regclass, shadow) END])
        FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col)
        WHERE is_added AND coalesce(pg_partition_root(attrelid), attrelid) = attrelid
        ORDER BY attrelid::regclass::text COLLATE "C", attnum), NULL);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_abort_rows(tables regclass[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named constant oid[] := @extschema@._idgen_plan_tables(tables);
    -- A plan for a table also gives shadows to the columns that refer to it, even if it is wide.
    columns constant pg_attribute[] := ARRAY(
        SELECT s FROM @extschema@._idgen_plan_shadowed() AS s WHERE (s.attrelid, s.attnum) IN (
            SELECT h.attrelid, h.attnum
            FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid,
                 @extschema@._idgen_key_columns(a.attrelid, a.attnum) AS h
            WHERE a.attrelid = ANY (named) AND a.attnum > 0 AND typcategory = 'N'));
    moved constant pg_constraint[] := ARRAY(
        SELECT c FROM @extschema@._idgen_plan_references_to(
            @extschema@._idgen_plan_shadow_columns(columns)) AS c);
    con pg_constraint;
BEGIN
    RETURN QUERY
    SELECT DISTINCT NULL, format('%s has had its swap, if it needed one. Its columns stay wide, '
                                 'and where the swap has put them.', conrelid::regclass)
    FROM unnest(moved) ORDER BY 2;
    FOREACH con IN ARRAY moved LOOP
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_redirect(con, columns, NULL::text);
    END LOOP;
    RETURN QUERY
    SELECT @extschema@._idgen_plan_with_locks(
               array_agg(attrelid), '{}'::oid[], NULL::text, NULL::text,
               @extschema@._idgen_plan_lines(@extschema@._idgen_plan_drop_shadows(array_agg(col)))),
           format('Drops the shadow columns of %s, with their triggers and indexes. Takes ACCESS '
                  'EXCLUSIVE for a moment, under lock_timeout. Reads no table.', root::regclass)
    FROM unnest(columns) AS col, @extschema@._idgen_plan_top_table(attrelid) AS root
    GROUP BY root ORDER BY root::regclass::text COLLATE "C";
    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_finish_validation(
        named || ARRAY(SELECT attrelid FROM unnest(columns)));
END
$$;

-- What would fail at the swap, or lose changes downstream. A key with any of these is left out.

-- The views that could not be made anew. We have PostgreSQL parse each one, with WITH queries that
-- have the wide columns in the place of its tables. That runs nothing.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_failing_views(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    views constant oid[] := @extschema@._idgen_plan_views(columns);
    relation oid;
    query text;
    stand_ins text[] := '{}';
    replaced oid[] := '{}';
    earlier pg_class;
BEGIN
    IF views = '{}' THEN
        RETURN;
    END IF;
    FOR relation, query IN
        SELECT a.attrelid, format('SELECT %s FROM %s', string_agg(concat(
                   quote_ident(a.attname), '::' || (
                       SELECT @extschema@._idgen_plan_wide_type(col) FROM unnest(columns) AS col
                       WHERE (col.attrelid, col.attnum) = (a.attrelid, a.attnum))),
                   ', ' ORDER BY a.attnum), a.attrelid::regclass)
        FROM pg_attribute a
        WHERE a.attnum > 0 AND NOT a.attisdropped AND a.attrelid IN (
            SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON objid = r.oid
            WHERE ev_class = ANY (views) INTERSECT SELECT attrelid FROM unnest(columns))
        GROUP BY a.attrelid
        UNION ALL
        (SELECT view, rtrim(pg_get_viewdef(view), ';')
         FROM unnest(views) WITH ORDINALITY AS v (view, n) ORDER BY n DESC)
    LOOP
        IF relation = ANY (views) THEN
            FOR earlier IN SELECT * FROM pg_class WHERE oid = ANY (replaced) LOOP
                query := regexp_replace(query,
                    regexp_replace(earlier.oid::regclass::text, E'\\W', E'\\\\\\&', 'g')
                        || E'(?![[:alnum:]_$(])',
                    replace(quote_ident(earlier.relname), E'\\', E'\\\\'), 'g');
            END LOOP;
            BEGIN
                EXECUTE format('PREPARE idgen_trial AS WITH %s SELECT FROM (%s) AS trial',
                               array_to_string(stand_ins, ', '), query);
                DEALLOCATE idgen_trial;
            EXCEPTION
                WHEN datatype_mismatch OR undefined_function OR ambiguous_function THEN
                    RETURN NEXT format(
                        'The view %s could not be made anew: %s. Cast to bigint there, or change '
                        'the function to take one.', relation::regclass, SQLERRM);
                    CONTINUE;
                WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
                    CONTINUE;  -- The stand-ins are at fault: they have no keys and no row types.
            END;
        END IF;
        replaced := replaced || relation;
        stand_ins := stand_ins
            || format('%I AS (%s)', (SELECT relname FROM pg_class WHERE oid = relation), query);
    END LOOP;
END
$$;

-- The publications that have a table, also through its parent.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_publications(tbl oid)
    RETURNS TABLE (publication name, has_every_column boolean, has_changes boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT u.pubname, NOT EXISTS (
               SELECT FROM pg_publication_rel r
               WHERE (prpubid, prrelid) = (u.oid, c.oid) AND to_jsonb(r) ->> 'prattrs' IS NOT NULL),
           pubupdate OR pubdelete
    FROM pg_publication u JOIN pg_publication_tables t USING (pubname)
    JOIN pg_namespace n ON nspname = schemaname
    JOIN pg_class c ON (relnamespace, relname) = (n.oid, tablename)
    WHERE c.oid = tbl OR c.oid IN (SELECT pg_partition_ancestors(tbl));
END
$$;

-- `keys` are those that are to take snowflakes.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_hazards(
    keys pg_attribute[], columns pg_attribute[], online boolean) RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rebuilt constant oid[] := @extschema@._idgen_plan_rebuilt(columns);
BEGIN
    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_failing_views(columns);
    RETURN QUERY
    SELECT format(reason, attrelid::regclass || '.' || quote_ident(attname))
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
    -- Without such an index, a subscriber finds a row by all its columns, the shadows too.
    LATERAL (SELECT online AND relkind = 'r' AND NOT EXISTS (
        SELECT FROM pg_index WHERE indrelid = c.oid AND indimmediate
          AND (indisreplident OR indisprimary AND relreplident = 'd')) AS lacks_key) AS k,
    LATERAL (VALUES
        (CASE WHEN lacks_key THEN EXISTS (
             SELECT FROM @extschema@._idgen_plan_publications(c.oid) WHERE has_changes) END,
         '%s is in a published table whose replica identity is no key, so a subscriber would '
         'miss changes. Use the offline plan for this key.'),
        (lacks_key AND EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid
                                  OR srrelid IN (SELECT pg_partition_ancestors(c.oid))),
         '%s is in a subscribed table with no key, which would miss changes while it has a '
         'shadow. Use the offline plan for this key.'),
        (c.oid = ANY (rebuilt) AND EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid),
         '%s is in a subscribed table that would be made anew, and then get no changes. Create '
         'the table with wide columns for a new subscription.'),
        (c.oid = ANY (rebuilt) AND attidentity <> '' AND cardinality(keys) = 0,
         '%s is an identity in a table that would be made anew, and would start again. Give it a '
         'sequence of its own.'),
        (NOT online AND EXISTS (SELECT FROM @extschema@._idgen_plan_references_to(
             @extschema@._idgen_plan_shadow_columns(ARRAY[col]))),
         '%s has an online plan that has swapped some tables. Finish that, or run the statements '
         'of idgen_abort_plan().')
    ) AS reasons (applies, reason)
    WHERE applies;
END
$$;

-- The reasons for which a plan leaves a key out. foresight.sql has those that take a trial, or that
-- lie downstream.

-- Whether some table stores whole rows of this one, also inside arrays, domains or other rows.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_is_stored(row_type oid) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        WITH RECURSIVE containers (type, is_stored) AS (
            SELECT row_type, false
            UNION
            SELECT coalesce(c.reltype, objid), c.relkind IN ('r', 'p', 'm')
            FROM containers, LATERAL (
                SELECT * FROM pg_depend
                WHERE refclassid = 'pg_type'::regclass AND refobjid = type OFFSET 0) AS d
            LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
            WHERE classid = 'pg_type'::regclass OR objsubid > 0)
        SELECT FROM containers WHERE is_stored);
END
$$;

-- Whether an object's deparsed definition refers to a table's columns by position. If it were
-- recreated after a column had moved, it would fail or, worse, read different columns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_goes_by_position(
    catalog regclass, object oid, tbl oid)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    row_type constant oid := (SELECT reltype FROM pg_class WHERE oid = tbl);
    rest_of_node constant text := E'(?:[^}\\\\]|\\\\.)*[}]';
    alias_list constant text := format(':colnames [(]%1$s :eref %1$s ', rest_of_node);
    tree text;
BEGIN
    tree := CASE catalog::text
        WHEN 'pg_class' THEN (SELECT ev_action::text FROM pg_rewrite
                              WHERE ev_class = object AND rulename = '_RETURN')
        WHEN 'pg_rewrite' THEN
            (SELECT concat(ev_qual, ev_action) FROM pg_rewrite WHERE oid = object)
        WHEN 'pg_policy' THEN
            (SELECT concat(polqual, polwithcheck) FROM pg_policy WHERE oid = object)
        WHEN 'pg_proc' THEN (SELECT prosqlbody::text FROM pg_proc WHERE oid = object) END;
    RETURN tree IS NOT NULL AND (
        -- FROM t AS x (a, b), or such a list of aliases on a join (rtekind 2).
        strpos(tree, format(':relid %s ', tbl)) > 0
            AND tree ~ (alias_list || format(':rtekind (0 :relid %s|2) ', tbl))
        -- ROW(1, 2)::t, and FROM f(), which is always printed with a list of aliases.
        OR strpos(tree, format(':row_typeid %s ', row_type)) > 0
        OR strpos(tree, '{RANGETBLFUNCTION ') > 0
            AND strpos(tree, format(':funcresulttype %s ', row_type)) > 0
        OR EXISTS (SELECT FROM pg_proc
                   WHERE (tableoid, oid) = (catalog, object) AND prorettype = row_type));
END
$$;

-- The reasons why a plan cannot widen these columns, each with what to do about it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_blockers(columns pg_attribute[], online boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    by_hand constant text := 'Drop it, and make it anew after the plan.';
    rebuilt constant oid[] := @extschema@._idgen_plan_rebuilt(columns);
BEGIN
    RETURN QUERY
    SELECT format(reason, attrelid::regclass || '.' || quote_ident(attname), attrelid::regclass)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid, LATERAL (VALUES
        (NOT pg_has_role(relowner, 'USAGE'),
         '%s must widen, and its table has another owner. Make the plan as a member of that role.'),
        (attinhcount > 1,
         '%s is inherited from two tables. Take one away with NO INHERIT until after the plan.'),
        (reloftype <> 0, '%s is in a typed table. Run ALTER TABLE %s NOT OF first.'),
        -- PostgreSQL would not stop an online plan here, and the stored rows would lose the column.
        (@extschema@._idgen_plan_is_stored(c.reltype),
         '%s cannot be altered while a column has the type of %s. Give that one another type.'),
        (attrelid = ANY (rebuilt) AND EXISTS (
            SELECT FROM pg_attribute other WHERE other.attrelid = c.oid AND (
                other.attgenerated <> '' OR other.attidentity <> '' AND NOT EXISTS (
                    SELECT FROM unnest(columns) AS w
                    WHERE (w.attrelid, w.attnum) = (c.oid, other.attnum)))),
         '%s is in a table that must be made anew, since a partition key widens, and that has a '
         'generated column or another identity. Drop that until after the plan.'),
        (EXISTS (SELECT FROM pg_index, generate_series(0, indnkeyatts - 1) AS n, pg_opclass o
                 WHERE indrelid = c.oid AND indkey[n] = col.attnum AND o.oid = indclass[n]
                   AND NOT opcdefault),
         '%s has an index whose operator class is for its present type. ' || by_hand)
    ) AS reasons (applies, reason)
    WHERE applies;

    RETURN QUERY
    SELECT format(reason, title)
    FROM @extschema@._idgen_plan_dependents(columns) AS o
    LEFT JOIN pg_class c ON c.oid = relation
    LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (catalog, object)
    LEFT JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (catalog, object)
    LEFT JOIN pg_attribute a ON catalog = c.tableoid AND (attrelid, attnum) = (object, place),
    LATERAL (VALUES
        (relation IS NULL AND p.oid IS NULL OR relation = 0 OR p.prokind = 'a' OR depth >= 100
         OR catalog = 'pg_publication_rel'::regclass
            AND current_setting('server_version_num')::int < 150000
         OR place > 0 AND (attgenerated = '' OR attislocal AND attinhcount > 0)
         OR EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, object, 'e'))
         OR p.oid IS NOT NULL AND EXISTS (
             SELECT FROM pg_depend WHERE (refclassid, refobjid) = (catalog, object)
               AND classid = ANY ('{pg_class,pg_constraint,pg_attrdef}'::regclass[])),
         'The %s is in the way, and the plan cannot make it anew. ' || by_hand),
        (NOT pg_has_role(coalesce(proowner, stxowner, (
             SELECT pubowner FROM pg_publication_rel r JOIN pg_publication u ON u.oid = prpubid
             WHERE (r.tableoid, r.oid) = (catalog, object)), relowner), 'USAGE'),
         'The %s is in the way, and has another owner. Make the plan as a member of that role.'),
        (catalog = ANY ('{pg_class,pg_proc,pg_constraint,pg_statistic_ext}'::regclass[])
         AND NOT has_schema_privilege(coalesce(pronamespace, stxnamespace, relnamespace), 'CREATE'),
         'The %s must be made anew, which takes CREATE on its schema. Have that granted.'),
        (c.relpersistence = 't', 'The %s is in the way, and temporary. End its session.'),
        (catalog = 'pg_constraint'::regclass
         AND @extschema@._idgen_plan_mark_on(object) IS NOT NULL,
         'The %s is left over from an online plan. Have it validated, and then make a new plan.')
    ) AS reasons (applies, reason)
    WHERE applies;

    RETURN QUERY
    WITH way AS MATERIALIZED (SELECT * FROM @extschema@._idgen_plan_dependents(columns)),
    reordered (tbl) AS (
        SELECT attrelid FROM unnest(columns) WHERE online
        UNION
        SELECT relation FROM way WHERE place > 0)
    SELECT format('The %s takes the columns of %s by their position, and one of them moves. %s',
                  title, tbl::regclass, by_hand)
    FROM way, reordered
    WHERE CASE WHEN catalog = ANY ('{pg_rewrite,pg_policy,pg_proc}'::regclass[])
                    OR object = relation AND place = 0  -- a view
               THEN @extschema@._idgen_plan_goes_by_position(catalog, object, tbl) END;

    IF online THEN
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_online_blockers(columns);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_online_blockers(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    offline constant text := 'Use the offline plan for this key';
BEGIN
    RETURN QUERY
    SELECT format(reason, attrelid::regclass || '.' || quote_ident(attname), shadow, copy_trigger)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
    @extschema@._idgen_plan_shadow(col), LATERAL (VALUES
        (@extschema@._idgen_plan_is_partition_key(col),
         '%s is in a partition key, which cannot be replaced online. ' || offline || '.'),
        (relkind = 'f', '%s is in a foreign table. ' || offline || ', or detach the table.'),
        (@extschema@._idgen_is_distributed(c.oid),
         '%s is in a table of Citus, whose rows the backfill cannot reach. ' || offline || '.'),
        (relkind = 'r' AND row_security_active(c.oid),
         '%s has rows that its policies would hide from the backfill. '
         'Make the plan as a role with BYPASSRLS, or use the offline plan.'),
        (NOT has_schema_privilege(relnamespace, 'CREATE'),
         '%s needs a trigger function, which takes CREATE on its schema. Have that granted.'),
        (attidentity <> '' AND EXISTS (
            SELECT FROM pg_constraint
            WHERE conrelid = c.oid AND contype = 'f' AND attnum = ANY (conkey)),
         '%s is both an identity and a reference. ' || offline || '.'),
        (NOT is_added AND attinhcount = 0 AND EXISTS (
            SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attname = shadow::name),
         '%s needs a new column %I, and there is one already. Rename or drop that.'),
        (EXISTS (SELECT FROM pg_trigger
                 WHERE tgrelid = c.oid AND tgtype & 3 = 3 AND tgtype & 20 <> 0  -- before a write
                   AND tgname > copy_trigger::name AND NOT starts_with(tgname, '~idgen_copy_')),
         '%1$s has a trigger that would fire after %3$I, which must be the last. Rename it.')
    ) AS reasons (applies, reason)
    WHERE applies;
    IF FOUND THEN
        RETURN;
    END IF;

    RETURN QUERY
    SELECT format(reason, title)
    FROM @extschema@._idgen_plan_dependents(columns)
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
    LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object)
    LEFT JOIN pg_index ON indexrelid = conindid AND contype <> 'f', LATERAL (VALUES
        (place > 0, 'The %s is generated, and adding it back would rewrite its table. '
                    || offline || ', or have a trigger fill it after DROP EXPRESSION.'),
        (relkind = 'm' AND relispopulated,
         'The %s would have to be filled under the swap''s locks. ' || offline
         || ', or empty the view with REFRESH ... WITH NO DATA, and refresh it after the plan.'),
        (indisexclusion OR NOT indimmediate,
         'The %s is deferrable or an exclusion, so its index cannot be built beforehand. '
         || offline || ', or drop the constraint until after the plan.')
    ) AS reasons (applies, reason)
    WHERE applies;
END
$$;

-- The reasons why a key cannot take snowflakes, each with what to do about it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_adoption_blockers(key pg_attribute, layout text)
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @extschema@._idgen_plan_source(key);
    new_layout constant text := coalesce(old.layout, layout, 'idgen');
    next_id constant numeric := @extschema@.snowflake_min(clock_timestamp(), new_layout);
    highest numeric;
BEGIN
    IF old.source = 'other' AND layout IS NULL THEN
        RETURN NEXT 'Its default is a function that idgen does not know. If that makes '
                    'snowflakes, pass their layout, and the key goes on above them.';
        RETURN;
    END IF;
    -- Read the highest value only if the primary key's index gives it. For other keys, the plan's
    -- own statements check it.
    IF old.source <> 'ours'
       AND (@extschema@._idgen_type_limit(key.atttypid, key.atttypmod) < next_id) IS NOT TRUE
       AND has_column_privilege(key.attrelid, key.attnum, 'SELECT')
       AND NOT row_security_active(key.attrelid) AND EXISTS (
        SELECT FROM pg_constraint
        WHERE conrelid = key.attrelid AND contype = 'p' AND conkey[1] = key.attnum)
    THEN
        EXECUTE format('SELECT max(%I) FROM %s', key.attname, key.attrelid::regclass) INTO highest;
        IF highest > @extschema@.snowflake_min(clock_timestamp() + interval '5 s', new_layout) THEN
            RETURN NEXT format('It has reached %s, which is above the next snowflake. Choose a '
                               'layout whose IDs are higher today.', highest);
        END IF;
    END IF;
    RETURN QUERY
    SELECT format('The next snowflake would be refused by %s. %s', obstacle, cure)
    FROM @extschema@._idgen_obstacles(
        ARRAY(SELECT h FROM @extschema@._idgen_key_columns(key.attrelid, key.attnum) h), next_id);
END
$$;

-- The reasons why a key is left out of a plan, which `adopts` it or else only widens it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_key_blockers(
    key pg_attribute, layout text, online boolean, adopts boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @extschema@._idgen_plan_source(key);
    columns constant pg_attribute[] := @extschema@._idgen_plan_narrow(ARRAY[key]);
    is_narrow constant boolean :=
        @extschema@._idgen_type_limit(key.atttypid, key.atttypmod) IS NOT NULL;
BEGIN
    IF @extschema@._idgen_is_distributed(key.attrelid)
       AND (is_narrow OR adopts AND old.source = 'identity') THEN
        RETURN NEXT 'Citus can neither widen such a key nor drop an identity. '
                    || @extschema@._idgen_citus_copy_hint(key.attrelid::regclass);
        RETURN;
    END IF;
    RETURN QUERY
    SELECT format('Its identity''s sequence goes with the identity, and the %s %s uses it. Give '
                  'that a sequence of its own.', type, identity)
    FROM pg_depend, pg_identify_object(classid, objid, objsubid)
    WHERE old.source = 'identity' AND refclassid = 'pg_class'::regclass AND refobjid = old.sequence
      AND (adopts OR online AND is_narrow);
    IF adopts THEN
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_adoption_blockers(key, layout);
    END IF;
    RETURN QUERY
    SELECT * FROM @extschema@._idgen_plan_blockers(columns, online)
    UNION
    SELECT * FROM @extschema@._idgen_plan_hazards(
        CASE WHEN adopts THEN ARRAY[key] ELSE '{}' END, columns, online)
    ORDER BY 1;
END
$$;

-- The rows of a migration plan that have a note and no statement: things for the user to check.

-- A name in snake case, so that "UserAccounts" and user_accounts compare equal.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_snake_case(name name) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN lower(regexp_replace(name::text, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'));

-- The names, or name suffixes, that a column or argument that references a key is likely to have.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_reference_names(keys pg_attribute[])
    RETURNS TABLE (name text, key_name text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT guess COLLATE "default",
           format('%s.%I', attrelid::regclass, attname) COLLATE "default"
    FROM unnest(keys) JOIN pg_class c ON c.oid = attrelid,
         @extschema@._idgen_plan_snake_case(relname) AS plural,
         unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                      regexp_replace(plural, 'ies$', 'y'), replace(plural, 'people', 'person')])
             AS singular,
         unnest(ARRAY[singular || '_id', singular || 'id',
                      nullif(@extschema@._idgen_plan_snake_case(attname), 'id')]) AS guess
    WHERE guess IS NOT NULL;
END
$$;

-- A name's suffixes, with "ids" made singular: last_user_ids gives last_user_id, user_id and id.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_endings(name name) RETURNS text[]
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT array_to_string(words[n:], '_')
    FROM string_to_array(
             regexp_replace(@extschema@._idgen_plan_snake_case(name), 'ids$', 'id'), '_') AS words,
         generate_subscripts(words, 1) AS n);

-- Whether an object belongs to the application, and not to PostgreSQL, an extension or _idgen.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_is_users(catalog oid, object oid, schema oid)
    RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT nspname !~ '^(pg_|(information_schema|_idgen)$)'
        FROM pg_namespace WHERE oid = schema)
       AND NOT EXISTS (SELECT FROM pg_depend
                       WHERE classid = catalog AND objid = object AND deptype = 'e');

-- Narrow columns that look like references but have no foreign key. `is_all` means that the plan is
-- for all tables, and then any name like author_id counts. Otherwise the name must match one of
-- `keys`, or the reference must look polymorphic.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_loose_references(
    keys pg_attribute[], holders pg_attribute[], is_all boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    guesses constant jsonb := (
        SELECT jsonb_object_agg(name, key_name) FROM @extschema@._idgen_plan_reference_names(keys));
BEGIN
    RETURN QUERY
    WITH narrow AS MATERIALIZED (
        SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod) AS type,
               @extschema@._idgen_plan_snake_case(a.attname) AS plain, relname,
               a.atthasdef OR a.attidentity <> '' AS is_own_key
        FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
        WHERE relkind IN ('r', 'p', 'f', 'c') AND c.oid >= 16384 AND attnum > 0 AND attinhcount = 0
          AND (attrelid, attnum) NOT IN (SELECT h.attrelid, h.attnum FROM unnest(holders) AS h)
          AND CASE WHEN typcategory IN ('N', 'A') THEN
              @extschema@._idgen_type_limit(coalesce(nullif(typelem, 0), t.oid), atttypmod) < 1e15
              AND @extschema@._idgen_plan_is_users(c.tableoid, c.oid, relnamespace) END)
    SELECT format('%s.%I (%s) %s If it is to hold snowflakes, change it to bigint, or give it a '
                  'foreign key and make a new plan.', attrelid::regclass, attname, type,
                  CASE WHEN kind_column IS NOT NULL
                       THEN format('looks like a polymorphic reference, with %I.', kind_column)
                       WHEN original IS NOT NULL THEN format('looks like a copy of %s.', original)
                       ELSE format('looks like a reference%s, but has no foreign key.',
                                   ' to ' || key_name) END) COLLATE "C"
    FROM narrow n, LATERAL (SELECT
        (SELECT guesses ->> ending FROM unnest(@extschema@._idgen_plan_endings(attname)) AS ending
         WHERE guesses ? ending
         UNION ALL
         SELECT guesses ->> (plain || '_id') LIMIT 1) AS key_name,
        -- A history table has the column's name, and most of the other columns or its table's name.
        (SELECT format('%s.%I', k.attrelid::regclass, k.attname)
         FROM unnest(holders) AS k JOIN pg_class c ON c.oid = k.attrelid
         WHERE k.attname = n.attname AND NOT n.is_own_key AND (
             strpos(lower(n.relname), lower(c.relname)) > 0
             OR (SELECT 2 * count(theirs.attnum) > count(*) FROM pg_attribute ours
                 LEFT JOIN pg_attribute theirs
                   ON (theirs.attrelid, theirs.attname) = (n.attrelid, ours.attname)
                 WHERE ours.attrelid = k.attrelid AND ours.attnum > 0 AND NOT ours.attisdropped
                   AND ours.attnum <> k.attnum))
         -- Of several, shop_historicaltag copies the one whose name ends in _tag.
         ORDER BY strpos(lower(n.relname), lower(substring(c.relname FROM '[^_]*$'))) = 0, 1
         LIMIT 1) AS original,
        (SELECT min(a.attname) FROM pg_attribute a
         WHERE a.attrelid = n.attrelid AND plain ~ '_id$' AND @extschema@._idgen_plan_snake_case(
             a.attname) IN (left(plain, -2) || 'type', left(plain, -2) || 'class',
                            CASE plain WHEN 'object_id' THEN 'content_type_id' END)  -- Django's
        ) AS kind_column) AS clues
    WHERE (coalesce(original, key_name, kind_column) IS NOT NULL
           OR is_all AND plain ~ '._(ids?|by)$')
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
    ORDER BY coalesce(original, key_name) IS NULL, 1;
END
$$;

-- Notes on the side effects of widening the columns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_side_effects(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('%s.%I leaves its domain, %s, and loses the checks and the default that come '
                  'from it. Add those that it needs.', attrelid::regclass, attname, t.oid::regtype)
    FROM @extschema@._idgen_topmost(columns) JOIN pg_type t ON t.oid = atttypid WHERE typtype = 'd';
    RETURN QUERY
    SELECT format('The %s is generated, so it is dropped and added again, and moves to the end of '
                  'its table. See that its expression and its type suit a snowflake.', title)
    FROM @extschema@._idgen_plan_dependents(columns)
    JOIN pg_attribute ON (attrelid, attnum) = (object, place)
    WHERE place > 0 AND attinhcount = 0 ORDER BY title;
    RETURN QUERY
    SELECT format('The %s %s', title, CASE
        WHEN make_it[1] ~ '[)]::(integer|smallint)'
        THEN 'has a cast to integer, which overflows if it is given a key. Cast a key to bigint.'
        ELSE 'pads or cuts a text, which can make two keys alike if it is given one.' END)
    FROM @extschema@._idgen_plan_remakes(columns, false, true)
    WHERE make_it[1] ~ '[)]::(integer|smallint)|(pad|"left"|"right"|substr)[(][(][^()]+[)]::text'
    ORDER BY turn;
    RETURN QUERY
    SELECT format('The %s is made anew without its security labels and DEPENDS ON EXTENSION. Set '
                  'them again.', title)
    FROM @extschema@._idgen_plan_dependents(columns)
    WHERE EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, object, 'x'))
       OR EXISTS (SELECT FROM pg_seclabel
                  WHERE (classoid, objoid) = (catalog, object) AND place IN (0, objsubid))
    ORDER BY title;
    RETURN QUERY
    SELECT format('%s is published by %s. First run idgen_widening_plan() on each subscriber. It '
                  'passes over a reference that has no foreign key there, so see that these are '
                  'bigint: %s.', tbl, string_agg(DISTINCT quote_ident(publication), ', '), names)
    FROM (SELECT attrelid::regclass, string_agg(quote_ident(attname), ', ' ORDER BY attnum)
          FROM unnest(columns) GROUP BY attrelid) AS tables (tbl, names),
         @extschema@._idgen_plan_publications(tbl::oid)
    GROUP BY tbl, names ORDER BY 1;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_online_advice(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('Each of these columns moves to the end of its table: %s. Until the swap, the '
                  'table has one more column for each. Statements must name their columns: SELECT '
                  '*, and INSERT or COPY with no list, change their meaning. Prepared statements '
                  'that return such a column must be prepared again. While both unique indexes '
                  'exist, two INSERT ... ON CONFLICT of one new key at once can fail with 23505.',
                  string_agg(format('%s.%I', attrelid::regclass, attname), ', '))
    FROM @extschema@._idgen_topmost(columns) HAVING count(*) > 0;
    RETURN QUERY
    SELECT DISTINCT format('%s.%I loses its security labels in the swap. Set them again.',
                           attrelid::regclass, attname)
    FROM unnest(columns) JOIN pg_seclabel ON (objoid, objsubid) = (attrelid, attnum)
    WHERE classoid = 'pg_class'::regclass ORDER BY 1;
    RETURN QUERY
    SELECT format('The backfill of %s fires %s, for every row. If that would change data, %s.',
                  tbl, hook, CASE fires
                      WHEN 'O' THEN 'make the plan as a role that may set '
                                    'session_replication_role, or use the offline plan'
                      ELSE 'disable it meanwhile, or use the offline plan' END)
    FROM @extschema@._idgen_plan_unfilled(columns) AS tbl,
         @extschema@._idgen_plan_update_hooks(tbl::oid)
    WHERE fires IN ('A', CASE WHEN @extschema@._idgen_plan_skips_triggers(tbl::oid)
                              THEN 'R'::"char" ELSE 'O' END);
    RETURN QUERY
    SELECT format('The backfill of %s stops at any old row that breaks its constraint %I, which '
                  'is NOT VALID. Mend those rows first.', tbl, conname)
    FROM @extschema@._idgen_plan_unfilled(columns) AS tbl JOIN pg_constraint ON conrelid = tbl
    WHERE contype IN ('c', 'n') AND NOT convalidated AND NOT starts_with(conname, 'idgen_new_')
      AND pg_get_constraintdef(oid) !~ ' NOT ENFORCED$';
    RETURN QUERY
    SELECT format('A subscriber of %1$s stops at a column that it lacks. Once it is wide, and '
                  'before this plan, run there: ALTER TABLE %1$s %2$s. Drop those columns when it '
                  'has had all of this plan''s changes.', attrelid::regclass, string_agg(
                      format('ADD IF NOT EXISTS %I %s', shadow,
                             @extschema@._idgen_plan_wide_type(col)), ', '))
    FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col)
    WHERE attinhcount = 0 AND EXISTS (
        SELECT FROM @extschema@._idgen_family(attrelid) AS member,
                    @extschema@._idgen_plan_publications(member.oid) WHERE has_every_column)
    GROUP BY attrelid ORDER BY 1;
END
$$;

-- Notes on the routines that a plan may break. They go by the text of the bodies, so they can miss
-- one, and name a harmless one.

-- The application's routines, with their bodies in lower case. `is_near` is for one that names one
-- of some tables, or that their triggers, defaults, views and the like call. `is_called` is for the
-- latter, and for one that such a routine calls, through any depth.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_routines(tables oid[])
    RETURNS TABLE (routine pg_proc, body text, is_near boolean, is_called boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    -- Our functions are excluded by name, since in the portable edition they are in no extension.
    ours constant name[] := ARRAY(
        SELECT split_part(jsonb_object_keys(@extschema@._idgen_installed()), '(', 1));
    names constant text[] := ARRAY(SELECT lower(relname) FROM pg_class WHERE oid = ANY (tables));
BEGIN
    RETURN QUERY
    WITH RECURSIVE routines AS MATERIALIZED (
        SELECT p.oid, p, lower(concat(prosrc, pg_get_function_sqlbody(p.oid))) COLLATE "C" AS text
        FROM pg_proc p
        WHERE p.oid >= 16384 AND NOT starts_with(proname, 'idgen_copy_')
          AND @extschema@._idgen_plan_is_users(p.tableoid, p.oid, pronamespace)
          AND NOT (pronamespace = '@extschema@'::regnamespace AND proname = ANY (ours))
    ), reached (oid, is_callee) AS (
        SELECT oid, false FROM routines
        WHERE regexp_split_to_array(text, '[^[:alnum:]_]+') && names COLLATE "C"
        UNION
        SELECT oid, is_callee FROM routines, unnest('{false,true}'::bool[]) AS is_callee
        WHERE EXISTS (
            SELECT FROM pg_depend use JOIN pg_depend beside USING (classid, objid)
            WHERE use.refclassid = 'pg_proc'::regclass AND use.refobjid = routines.oid
              AND beside.refclassid = 'pg_class'::regclass AND beside.refobjid = ANY (tables))
        UNION
        SELECT callee, true FROM reached JOIN routines USING (oid),
                                 @extschema@._idgen_callees(oid) AS callee)
    SELECT p, text COLLATE "default", oid IN (SELECT oid FROM reached WHERE NOT is_callee),
           oid IN (SELECT oid FROM reached WHERE is_callee)
    FROM routines;
END
$$;

-- A regular expression for any one of some names, perhaps quoted and qualified.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_any_of(names text[]) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT format(E'(?:[\\w"]+[.])*"?\\m(?:%s)\\M"?', coalesce(string_agg(
            DISTINCT regexp_replace(lower(name), E'\\W', E'\\\\\\&', 'g'), '|'), E'\\M'))
        FROM unnest(names) AS name WHERE name <> '');

-- One note for each routine, the surest first. `holders` are all the keys' columns, and `columns`
-- those that widen.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_routine_notes(keys pg_attribute[],
    holders pg_attribute[], columns pg_attribute[], online boolean, adopts boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    narrow constant oid[] := '{int2,int4,int2[],int4[]}'::regtype[];
    int_type constant text := E'(?:integer|int|int4|smallint|int2)\\M';
    guesses constant text[] :=
        ARRAY(SELECT name FROM @extschema@._idgen_plan_reference_names(keys));
    key_names constant text[] := guesses || ARRAY(SELECT attname::text FROM unnest(holders));
    any_key constant text := @extschema@._idgen_plan_any_of(key_names);
    -- The tables whose columns change their order.
    reordered constant oid[] := ARRAY(SELECT attrelid FROM unnest(columns) WHERE online);
    any_reordered constant text := @extschema@._idgen_plan_any_of(
        ARRAY(SELECT relname::text FROM pg_class WHERE oid = ANY (reordered)));
    any_sequence constant text := @extschema@._idgen_plan_any_of(ARRAY(
        SELECT relname::text FROM unnest(keys) AS key, LATERAL (
            SELECT sequence FROM @extschema@._idgen_plan_source(key)
            UNION
            SELECT * FROM @extschema@._idgen_plan_owned(key)) AS used
        JOIN pg_class c ON c.oid = sequence));
    others constant oid[] := ARRAY(
        SELECT function FROM @extschema@._idgen_plan_compiled(columns) WHERE NOT is_own);
BEGIN
    RETURN QUERY
    SELECT format('%s %s %s',
                  CASE (routine).prokind WHEN 'p' THEN 'Procedure' ELSE 'Function' END,
                  (routine).oid::regprocedure, string_agg(note, ' It also ' ORDER BY rank))
    FROM @extschema@._idgen_plan_routines(ARRAY(SELECT DISTINCT attrelid FROM unnest(holders))),
    LATERAL (SELECT
        is_near OR is_called AS is_reached,
        -- A key that is passed on has the parameter's name.
        CASE WHEN is_called THEN format('(?:%s|%s|[$][0-9])', any_key,
                                        @extschema@._idgen_plan_any_of((routine).proargnames))
             ELSE any_key END AS key,
        ((routine).prorettype || coalesce((routine).proallargtypes, (routine).proargtypes::oid[]))
            && narrow AS is_narrow) AS clues,
    LATERAL (VALUES
        -- An INSERT with no list of columns; and SELECT * into a table, or into several variables.
        (1, body ~ format(
             E'insert\\s+into\\s+%1$s(\\s+as\\s+\\w+)?[\\s(]+(values|select|table|with)\\M'
             '|insert\\s+into[^;]*select\\s+(\\w+[.])?[*]\\s+from\\s+%1$s'
             '|[*]\\s+into\\s+\\w+\\s*,[^;]*from\\s+%1$s', any_reordered),
         'takes columns by their order, which changes, so values would change places. Have it '
         'name them first.'),
        (1, body ~ '(new|old)[)]?[.][*]' AND EXISTS (
                SELECT FROM pg_trigger WHERE tgfoid = (routine).oid AND tgrelid = ANY (reordered)),
         'expands a whole row, whose columns change from the first step on. Have it name them '
         'first.'),
        (2, is_reached AND body ~ format(
             E'%1$s[)]?\\s*::\\s*%2$s|cast\\s*[(]\\s*%1$s\\s+as\\s+%2$s', key, int_type),
         'casts a key to integer, which will fail with 22003. Cast it to bigint.'),
        (2, is_reached AND body ~ format(
             E'\\m(lpad|rpad|left|right|substr|substring|to_char)"?\\s*[(](cast\\s*)?[\\s(]*%1$s'
             '|%1$s[)]?\\s*::\\s*(varchar|char|character( varying)?)\\s*[(]', key),
         'pads or cuts a key, so long ones will come out alike. Take such a number from a '
         'sequence of its own.'),
        (3, adopts AND (body ~ E'\\m(currval|lastval|nextval)\\M' AND body ~ any_sequence
                        OR is_near AND body ~ E'\\m(currval|lastval)\\M'),
         'may ask a sequence for a key, which will be stale or small. Use RETURNING.'),
        (4, is_narrow AND (is_reached OR EXISTS (
                SELECT FROM unnest((routine).proargnames) AS argument
                WHERE @extschema@._idgen_plan_endings(argument::name) && guesses)),
         'takes or returns an integer, which may be a key. If so, make it bigint first: a call '
         'with a bigint fails.'),
        (5, is_reached AND (
             body ~ format(E'id\\s+%s[\\s;:,]', int_type)
             OR EXISTS (
                 SELECT FROM regexp_matches(body, format(E'(\\w+)\\s+%s\\s*;', int_type), 'g') AS v
                 WHERE body ~ format(E'\\m%1$s\\s*:=\\s*%2$s|%2$s\\s+into\\s+%1$s\\M', v[1], key))
             OR body ~ format(E'%s\\s*:=\\s*%s', int_type, key)),
         'declares an integer, which may be a key. If so, make it bigint.'),
        (6, (routine).prorettype IN (SELECT reltype FROM pg_class WHERE oid = ANY (reordered)),
         'returns rows of a table whose columns change from the first step on. If it lists them, '
         'have it select * first.'),
        (7, (routine).oid = ANY (others),
         'has another owner, so the plan cannot have it compiled anew. In a connection that has '
         'run it, it may fail on a bigint: reconnect after the plan.')
    ) AS notes (rank, applies, note)
    WHERE applies
    GROUP BY (routine).oid, (routine).prokind
    ORDER BY min(rank), (routine).oid::regprocedure::text COLLATE "C";
END
$$;

-- The plans: the statements that widen keys, and move them onto snowflakes. They only read.

-- The plan's rows in order: first the notes that have no statement, and then the statements.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rows(
    tables regclass[], layout text, online boolean, adopts boolean)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl oid;
    numbered record;
    has_key boolean;
    left_out text[] := '{}';
    reasons text;
    left_alone text[] := '{}';
    all_keys pg_attribute[] := '{}';
    -- Those of all_keys that nothing blocks.
    keys pg_attribute[] := '{}';
    key_columns pg_attribute[];
    columns pg_attribute[];
BEGIN
    FOREACH tbl IN ARRAY @extschema@._idgen_plan_tables(tables) LOOP
        has_key := false;
        FOR numbered IN
            SELECT col, is_key, 'numbers itself, but is not a key, and is left as it is.' AS why_not
            FROM @extschema@._idgen_plan_numbered(tbl)
            UNION ALL
            SELECT col, NOT adopts AND tables IS NOT NULL,
                   'is a narrow key with no default, and is left as it is. If it copies another '
                   'key, or may outgrow its type, pass its table to idgen_widening_plan().'
            FROM @extschema@._idgen_plan_unnumbered_key(tbl) AS col
        LOOP
            IF NOT numbered.is_key THEN
                left_alone := left_alone
                    || format('%s.%I %s', tbl::regclass, (numbered.col).attname, numbered.why_not);
                CONTINUE;
            END IF;
            has_key := true;
            all_keys := all_keys || numbered.col;
            SELECT string_agg(reason, ' ') INTO reasons
            FROM @extschema@._idgen_plan_key_blockers(numbered.col, layout, online, adopts) reason;
            IF reasons IS NULL THEN
                keys := keys || numbered.col;
            ELSE
                left_out := left_out || format('%s.%I is left out of this plan. %s',
                                               tbl::regclass, (numbered.col).attname, reasons);
            END IF;
        END LOOP;
        IF NOT has_key AND tables IS NOT NULL THEN
            left_alone := left_alone || format(
                '%s has no serial or identity key of its own, so there is none to move.',
                tbl::regclass);
        END IF;
    END LOOP;

    RETURN QUERY SELECT NULL, concat(
        'Django''s AutoField has 32 bits, and finds no row by a snowflake. First give each model '
        'of yours a BigAutoField, and apply that migration with --fake.',
        ' django-simple-history keeps an AutoField until you pass it history_id_field='
        'models.BigAutoField(), for '
        || string_agg(oid::regclass::text, ', ' ORDER BY relname)
           FILTER (WHERE attname = 'history_id') || '.',
        ' Django''s own models would find no new row of '
        || string_agg(oid::regclass::text, ', ' ORDER BY relname)
           FILTER (WHERE relname ~ '^(auth|django)_')
        || '. Leave those out, as "Leaving tables out" in docs/migrating.md shows.')
    FROM @extschema@._idgen_plan_to_adopt(keys) JOIN pg_class ON oid = attrelid
    WHERE adopts AND atttypid = 'int4'::regtype
      AND EXISTS (SELECT FROM pg_class WHERE relname = 'django_migrations')
    HAVING count(*) > 0;
    RETURN QUERY SELECT NULL, unnest(left_out);
    key_columns := ARRAY(
        SELECT h
        FROM unnest(all_keys) AS k, @extschema@._idgen_key_columns(k.attrelid, k.attnum) AS h);
    columns := @extschema@._idgen_plan_narrow(keys);
    IF cardinality(all_keys) > 0 THEN
        RETURN QUERY SELECT NULL, @extschema@._idgen_plan_routine_notes(
            all_keys, key_columns, columns, online, adopts);
        RETURN QUERY SELECT NULL, @extschema@._idgen_plan_loose_references(
            all_keys, key_columns, tables IS NULL);
    END IF;
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_side_effects(columns);
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_online_advice(columns) WHERE online;
    RETURN QUERY SELECT NULL, unnest(left_alone);
    IF NOT adopts THEN
        keys := '{}';
    END IF;
    RETURN QUERY SELECT NULL,
        'Clients must hold these keys in 64 bits, and get them from INSERT ... RETURNING. After '
        'the plan, an identity''s sequence is gone. With a serial''s, nextval() gives small '
        'values, and currval() and lastval() stale ones. They are used by the SEQUENCE strategy '
        'of Hibernate and of Doctrine, an explicit Sequence in SQLAlchemy, HiLo in Entity '
        'Framework, lastInsertId() in PDO, and Rails with insert_returning: false.'
    WHERE EXISTS (SELECT FROM @extschema@._idgen_plan_to_adopt(keys));

    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_finish_validation(
        ARRAY(SELECT DISTINCT attrelid FROM unnest(key_columns)));
    IF online THEN
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_online(keys, columns, layout);
    ELSE
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_offline(keys, columns, layout) AS o
        WHERE o.statement IS NOT NULL;
    END IF;
END
$$;

-- `kind` is migration, widening or abort. The SET clauses make the definitions that it prints mean
-- the same in any session.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_print(
    kind text, tables regclass[], layout text, online boolean)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off
    SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC'
    SET extra_float_digits = 3 SET bytea_output = hex SET standard_conforming_strings = on
    SET quote_all_identifiers = off AS $$
BEGIN
    IF online IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'online must not be null';
    END IF;
    -- Refuses a layout that is misspelt, has not begun, or has ended.
    PERFORM @extschema@.snowflake_make(clock_timestamp(), 0::bigint, 0::bigint, layout);
    RETURN QUERY
    SELECT (row_number() OVER ())::int, r.statement || ';', r.note FROM (
        SELECT * FROM @extschema@._idgen_plan_abort_rows(tables) WHERE kind = 'abort'
        UNION ALL
        SELECT * FROM @extschema@._idgen_plan_rows(tables, layout, online, kind = 'migration')
        WHERE kind <> 'abort') AS r;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_migration_plan(
    tables regclass[] DEFAULT NULL, layout text DEFAULT NULL, online boolean DEFAULT false)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM @extschema@._idgen_plan_print('migration'::text, tables, layout, online);
END
$$;
COMMENT ON FUNCTION @extschema@.idgen_migration_plan(regclass[], text, boolean) IS
    'The statements that move tables'' keys onto snowflakes; it changes nothing';

CREATE OR REPLACE FUNCTION @extschema@.idgen_widening_plan(
    tables regclass[] DEFAULT NULL, online boolean DEFAULT false)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM @extschema@._idgen_plan_print('widening'::text, tables, NULL::text, online);
END
$$;
COMMENT ON FUNCTION @extschema@.idgen_widening_plan(regclass[], boolean) IS
    'The statements that widen tables'' keys to bigint, and do no more; it changes nothing';

CREATE OR REPLACE FUNCTION @extschema@.idgen_abort_plan(tables regclass[] DEFAULT NULL)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM @extschema@._idgen_plan_print('abort'::text, tables, NULL::text, true);
END
$$;
COMMENT ON FUNCTION @extschema@.idgen_abort_plan(regclass[]) IS
    'The statements that take away what an unfinished online plan has added; it changes nothing';

-- The native edition's monitoring: idgen_status, idgen_check(), idgen_health() and idgen_version().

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
-- So that GRANT ... ON ALL TABLES works; see compat/tables_of_0_1_0.sql.

CREATE OR REPLACE FUNCTION @extschema@.idgen_check()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT * FROM jsonb_to_recordset(@extschema@._idgen_check())
        AS (severity text, object text, finding text, hint text);
END;
COMMENT ON FUNCTION @extschema@.idgen_check() IS
    'What is wrong or about to be; no rows when all is well';

CREATE OR REPLACE FUNCTION @extschema@.idgen_version() RETURNS text
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_version';
COMMENT ON FUNCTION @extschema@.idgen_version() IS 'The release of idgen that is running';

-- A relation's name, for a query of _idgen_read_as_owner(), which sees that it still has that name.
CREATE OR REPLACE FUNCTION @extschema@._idgen_name_to_read(relation oid) RETURNS text
    LANGUAGE sql STABLE
RETURN @extschema@._idgen_name_of(relation);

-- Runs a one-row query with only the privileges of the relation's owner, and returns the row's
-- column "value".
CREATE OR REPLACE FUNCTION @extschema@._idgen_read_as_owner(relation regclass, query text)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_read_as_owner';

-- The latest time that a generator can be advanced to and still issue.
CREATE OR REPLACE FUNCTION @extschema@._idgen_latest_time() RETURNS timestamptz
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp
RETURN CASE current_setting('idgen.max_clock_lead')
    WHEN '-1' THEN 'infinity'
    ELSE clock_timestamp() + current_setting('idgen.max_clock_lead')::interval
                           + current_setting('idgen.max_clock_wait')::interval END;

-- The findings of idgen_check() about column defaults. `d` is always a row of _idgen_defaults().

-- The error that every evaluation of a default would raise, or NULL. We find it by passing the
-- constant arguments to a function that validates them and has no side effects.
CREATE OR REPLACE FUNCTION @extschema@._idgen_argument_problem(d record, generator record)
    RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    first constant jsonb := @extschema@._idgen_argument(d.call, 0);
    second constant jsonb := @extschema@._idgen_argument(d.call, 1);
    nil_uuid constant uuid := '00000000-0000-0000-0000-000000000000';
    shard_id bigint := generator.shard_id;
    node_bits int;
BEGIN
    IF generator.layout IS NOT NULL THEN
        IF d.function = 'snowflake_next_for' THEN
            PERFORM @extschema@.node_of(0::bigint, generator.layout);
        END IF;
        node_bits := nullif(@extschema@._idgen_node_bits(generator.layout), 0);
        IF @extschema@._idgen_database_shard() >> node_bits > 0 THEN
            RETURN 'this database''s number does not fit the layout''s node';
        END IF;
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
        PERFORM @extschema@.uuid_to_typeid(@extschema@._idgen_text_in(first), nil_uuid);
    ELSIF d.function = 'prefixed_id' THEN
        PERFORM @extschema@.prefixed_id(@extschema@._idgen_text_in(first), 0::bigint);
    END IF;
    RETURN NULL;
EXCEPTION WHEN data_exception THEN
    RETURN SQLERRM;
END
$$;

-- The greatest length of a call's result as text; NULL if its arguments do not determine it.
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
    WHEN d.function = 'prefixed_id' THEN
        RETURN 12 + length(prefix);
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

-- The size of the alphabet in a call of nanoid(); NULL if its arguments do not determine it.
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
    RETURN NULL;  -- The invalid call of id_alphabet() is reported separately.
END
$$;

-- The alphabet of a function whose IDs are meant to sort as text; NULL for other functions.
CREATE OR REPLACE FUNCTION @extschema@._idgen_sorted_alphabet(function name) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    WHEN function = 'ulid' THEN @extschema@.id_alphabet('crockford32'::text)
    WHEN function = 'typeid' THEN lower(@extschema@.id_alphabet('crockford32'::text) COLLATE "C")
    WHEN function IN ('base62_encode', 'prefixed_id') THEN @extschema@.id_alphabet('base62'::text)
    WHEN function IN ('uuidv7', 'idgen_uuidv7') THEN @extschema@.id_alphabet('hex'::text)
END;

-- Whether a collation sorts codes of an alphabet as "C" does. We sort pairs of characters, to
-- detect contractions such as Czech "ch". NULL if the collation has just been dropped, or the
-- operating system no longer has it.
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

-- The first login role that may insert but lacks a privilege that the default needs, and the GRANT
-- that fixes that.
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
    -- Skip the table's owner, which often only runs migrations.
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

-- The findings for a valid call that are the same for every column of its type. `no_shard_hint` is
-- NULL if the database has a shard, or will be given one.
CREATE OR REPLACE FUNCTION @extschema@._idgen_call_findings(
    d record, generator record, no_shard_hint text)
    RETURNS TABLE (severity text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    alphabet constant text := @extschema@._idgen_sorted_alphabet(d.function);
    layout record;
    needed bigint;
BEGIN
    IF generator.layout IS NOT NULL THEN
        layout := @extschema@.snowflake_layout(generator.layout);
        IF no_shard_hint IS NOT NULL AND (generator.follows_database AND layout.shard_bits > 0
                                          OR @extschema@._idgen_node_bits(layout.spec) > 0) THEN
            RETURN QUERY SELECT 'error',
                'its default is a snowflake, but idgen.shard_id is not set', no_shard_hint;
        END IF;
        IF d.function IN ('snowflake_next_as', 'snowflake_next_for')
           AND layout.ends_at < now() + interval '2 years' THEN
            RETURN QUERY SELECT 'warning',
                format('its layout ends at %s', to_json(layout.ends_at) #>> '{}'),
                'Move to a layout that lasts longer.';
        END IF;
        IF d.is_whole AND @extschema@._idgen_type_limit(d.type, d.modifier)
                        < @extschema@.snowflake_min('infinity'::timestamptz, layout.spec) THEN
            RETURN QUERY SELECT 'error',
                format('type %s is too narrow for a snowflake', format_type(d.type, d.modifier)),
                'Change the column to bigint.';
        END IF;
    END IF;

    needed := @extschema@._idgen_result_length(d, generator.layout);
    -- The type modifier of varchar(n) and char(n) is n + 4.
    IF d.is_whole AND d.type IN ('varchar'::regtype, 'bpchar'::regtype)
       AND d.modifier - 4 BETWEEN 0 AND needed - 1 THEN
        RETURN QUERY SELECT 'error',
            format('type %s is too short for its default, which has up to %s characters',
                   format_type(d.type, d.modifier), needed),
            'Change the column to text.';
    END IF;

    IF d.is_whole AND d.collation_oid <> 0 AND alphabet IS NOT NULL
       AND NOT @extschema@._idgen_sorts_as_c(d.collation_oid, alphabet) THEN
        RETURN QUERY SELECT 'warning',
            format('collation %I does not sort these IDs in their order', collname),
            'Give the column COLLATE "C", or store the IDs as uuid or bigint.'
        FROM pg_collation WHERE oid = d.collation_oid;
    END IF;

    IF d.function = 'ulid' AND d.is_whole AND d.type = 'bpchar'::regtype THEN
        RETURN QUERY SELECT 'warning',
            format('ulid_between() cannot use an index on type %s',
                   format_type(d.type, d.modifier)),
            'Change the column to text COLLATE "C".';
    END IF;
END
$$;

-- For a column whose whole default is nanoid(), with `length` characters from `radix`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_clash_findings(d record, length bigint, radix int)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    row_count float8;
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = d.relation AND indisunique AND indnkeyatts = 1 AND indkey[0] = d.attnum)
    THEN
        RETURN;
    END IF;
    row_count := (SELECT sum(greatest(reltuples, pg_stat_get_live_tuples(oid)))
                  FROM @extschema@._idgen_tables_under(d.relation));
    -- The birthday bound, in logarithms, since the number of IDs can overflow a float8.
    IF ln(greatest(row_count * (row_count - 1) / 2, 1e-9)) - length * ln(radix::float8)
       > ln(-ln(0.99::float8)) THEN
        RETURN QUERY SELECT 'warning', d.object,
            format('%s characters are too short for %s unique rows: '
                   'the chance of a clash is over 1%%', length, row_count::bigint),
            'Make the NanoID longer (see nanoid_length_needed()), or retry the insert on a clash.';
    END IF;
END
$$;

-- The findings of idgen_check() about functions: ours that have been changed, and other functions
-- with our names that a call could resolve to.

-- idgen's schema, and those on the caller's search_path or on any that ALTER ROLE or ALTER DATABASE
-- has set for this database.
CREATE OR REPLACE FUNCTION @extschema@._idgen_schemas_on_paths(callers_path text) RETURNS SETOF oid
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
        SELECT * FROM @extschema@._idgen_schema_functions()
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
      AND pronamespace IN (SELECT @extschema@._idgen_schemas_on_paths(callers_path))
      AND p.oid NOT IN (SELECT oid FROM here JOIN installed USING (signature))
      -- The manual has a domain of snowflakes overload the decoders, to name its layout.
      AND NOT (proname IN ('shard_id_of', 'node_of', 'sequence_of', 'timestamp_of',
                           'created_between') AND EXISTS (
          SELECT FROM pg_type
          WHERE oid = proargtypes[0] AND typbasetype = 'bigint'::regtype
            AND typdefault ~ 'snowflake_next'));
END
$$;

-- Compares the values in columns with the generators that their defaults use, and advances the
-- generators. After a cut-over, a restore or an import, the values can be the higher.

-- Whether a table has an index that gives a column's highest value.
CREATE OR REPLACE FUNCTION @extschema@._idgen_has_ordered_index(relation oid, column_name name)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_index
        JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[0])
        JOIN pg_opclass c ON c.oid = indclass[0] JOIN pg_am m ON m.oid = opcmethod
        WHERE indrelid = relation AND attname = column_name AND indisvalid
          AND indpred IS NULL AND opcdefault AND amname = 'btree'
          AND indoption[0] IN (0, 3));  -- ASC NULLS LAST, or DESC NULLS FIRST
END
$$;

-- A column's highest value up to `at_most`, in a table and all its partitions. Unless `may_scan`,
-- it reads only small tables and those with an index on the column, and skips any that it cannot
-- read without waiting.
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
    IF NOT @extschema@._idgen_is_number(d.type) THEN
        RETURN NULL;
    END IF;
    FOR part IN SELECT * FROM @extschema@._idgen_family(d.relation) LOOP
        CONTINUE WHEN part.relkind <> 'r' OR part.relpersistence = 't'
                   OR NOT may_scan AND @extschema@._idgen_is_distributed(part.oid);
        part_name := @extschema@._idgen_name_of(part.oid);
        -- The block always rolls back, so that we do not hold locks on thousands of tables.
        BEGIN
            IF NOT may_scan THEN
                EXECUTE format('LOCK TABLE ONLY %s IN ACCESS SHARE MODE NOWAIT', part_name);
                PERFORM set_config('lock_timeout', '100ms', true);
            END IF;
            IF may_scan OR pg_relation_size(part.oid) <= small_bytes
               OR @extschema@._idgen_has_ordered_index(part.oid, d.column_name)
            THEN
                highest := greatest(highest, @extschema@._idgen_read_as_owner(
                    part.oid::regclass,
                    format('SELECT %1$I::bigint AS value FROM ONLY %2$s AS t
                            WHERE t.%1$I <= %3$s ORDER BY t.%1$I DESC LIMIT 1',
                           d.column_name, @extschema@._idgen_name_to_read(part.oid), at_most)));
            END IF;
            RAISE SQLSTATE 'IDGEN';
        EXCEPTION
            WHEN SQLSTATE 'IDGEN' THEN
                NULL;
            WHEN insufficient_privilege OR undefined_table THEN
                IF may_scan THEN
                    RAISE WARNING 'could not read table %: %', part_name, SQLERRM;
                END IF;
            WHEN OTHERS THEN
                IF may_scan THEN
                    RAISE;
                END IF;
        END;
    END LOOP;
    RETURN highest;
END
$$;

-- The ceiling of the generator that a default uses; NULL if it cannot be read without a long wait.
CREATE OR REPLACE FUNCTION @extschema@._idgen_ceiling_for(d record, layout text) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
DECLARE
    ceiling bigint;
BEGIN
    IF d.function = 'snowflake_nextval' THEN
        -- Not pg_sequence_last_value(), whose lock would outlast the rollback below.
        ceiling := @extschema@._idgen_read_as_owner(d.sequence::regclass,
            'SELECT CASE WHEN is_called THEN last_value ELSE 0 END AS value FROM '
            || @extschema@._idgen_name_to_read(d.sequence::oid));
    ELSE
        ceiling := @extschema@._idgen_ceiling_of(layout);
    END IF;
    RAISE SQLSTATE 'IDGEN';  -- rolls back, to release the sequence's lock
EXCEPTION WHEN OTHERS THEN
    RETURN ceiling;
END
$$;

-- The highest ID that it is safe to advance a generator past: the clock rule still lets it issue,
-- and at least half of the layout's remaining time is left.
CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_limit(layout text) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN least(@extschema@.snowflake_min(@extschema@._idgen_latest_time(), layout),
                 (SELECT @extschema@.snowflake_min(now() + (ends_at - now()) / 2, layout)
                  FROM @extschema@.snowflake_layout(layout))) - 1;
END
$$;

-- For a column whose whole default is a valid call of `generator`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_column_value_findings(
    d record, generator record, highest bigint)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    is_own_shard boolean;
BEGIN
    -- A generator never issues below the clock, and never lowers its ceiling. So we report only a
    -- value that is above both.
    IF (highest >= @extschema@.snowflake_min(clock_timestamp(), generator.layout)
        AND highest > @extschema@._idgen_ceiling_for(d, generator.layout)) IS NOT TRUE THEN
        RETURN;
    END IF;

    IF highest > greatest(
        @extschema@._idgen_advance_limit(generator.layout),
        @extschema@.snowflake_min(clock_timestamp() + interval '1 day', generator.layout) - 1)
    THEN
        RETURN QUERY SELECT 'warning', d.object,
            format('it holds %s, far above its generator, so new IDs sort below old ones: '
                   'its layout seems to have changed', highest),
            'Give the default the layout that those IDs have, with snowflake_next_as().';
        RETURN;
    END IF;
    -- This database cannot repeat another shard's IDs, or another node's, and it is normal for
    -- those to be a little ahead of our clock.
    IF @extschema@._idgen_node_bits(generator.layout) > 0 THEN
        is_own_shard := @extschema@.node_of(highest, generator.layout)
            = @extschema@._idgen_database_shard();
    ELSE
        is_own_shard := @extschema@.shard_id_of(highest, generator.layout)
            = coalesce(generator.shard_id, @extschema@._idgen_database_shard(), 0);
    END IF;
    IF is_own_shard OR @extschema@.timestamp_of(highest, generator.layout)
                       > clock_timestamp() + interval '5 s' THEN
        RETURN QUERY SELECT CASE WHEN is_own_shard THEN 'error' ELSE 'warning' END, d.object,
            format('it holds %s, which is above its generator', highest),
            CASE WHEN highest > @extschema@._idgen_advance_limit(generator.layout)
                 THEN 'If the clock is behind, set it. Otherwise raise idgen.max_clock_lead, '
                      'and run SELECT * FROM idgen_catch_up().'
                 ELSE 'Run SELECT * FROM idgen_catch_up().' END;
    END IF;
END
$$;

-- For each column with a snowflake default: its generator, and the value to advance that past.
CREATE OR REPLACE FUNCTION @extschema@._idgen_generator_targets()
    RETURNS TABLE (layout text, sequence regclass, ceiling bigint, highest bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    d record;
    generator record;
    advance_limit bigint;
BEGIN
    FOR d IN SELECT * FROM @extschema@._idgen_defaults() WHERE is_whole LOOP
        generator := @extschema@._idgen_generator_of(d);
        CONTINUE WHEN generator.layout IS NULL
                   OR @extschema@._idgen_argument_problem(d, generator) IS NOT NULL;
        layout := (@extschema@.snowflake_layout(generator.layout)).spec;
        sequence := CASE WHEN d.function = 'snowflake_nextval' THEN d.sequence END;
        highest := @extschema@._idgen_highest(d, 9223372036854775807, true);
        ceiling := coalesce(@extschema@._idgen_ceiling_for(d, layout), 0);
        advance_limit := greatest(@extschema@._idgen_advance_limit(layout), ceiling);
        IF highest > advance_limit THEN
            RAISE WARNING 'column % holds %, which is too far ahead to advance to',
                d.object, highest USING
                DETAIL = 'Its generator would refuse until the clock had caught up.',
                HINT = 'If the ID is in the default''s layout, set the clock or raise '
                       'idgen.max_clock_lead, and call this again.';
            highest := @extschema@._idgen_highest(d, advance_limit, true);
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
    PERFORM @extschema@._idgen_warn_of_untracked();
    FOR layout, sequence, was, advanced_to IN
        SELECT t.layout, t.sequence, min(ceiling), max(highest)
        FROM @extschema@._idgen_generator_targets() t GROUP BY 1, 2 ORDER BY 2 NULLS FIRST, 1
    LOOP
        -- Advance even to a value below the ceiling, since the last ID issued may be lower still.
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

-- Finds the defaults that take snowflakes or counter values in a way that idgen_catch_up() cannot
-- follow from the column's values back to the generator or counter.

CREATE OR REPLACE FUNCTION @extschema@._idgen_issues_from_state(function name) RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN starts_with(function, 'snowflake_next') OR function = 'range_next';

-- The columns whose default calls a function of the user's that leads, through any depth, to one of
-- ours that issues.
CREATE OR REPLACE FUNCTION @extschema@._idgen_wrapped_defaults()
    RETURNS TABLE (object text, wrapper name, issuer name)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    ours constant oid[] := @extschema@._idgen_public_functions();
    wrappers oid[];
    issuers oid[];
BEGIN
    WITH RECURSIVE reached (wrapper, function) AS (
        SELECT refobjid, refobjid FROM pg_depend
        WHERE classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass)
          AND refclassid = 'pg_proc'::regclass AND refobjid <> ALL (ours)
        UNION
        SELECT reached.wrapper, called FROM reached, @extschema@._idgen_callees(function) AS called
        WHERE reached.function <> ALL (ours))
    SELECT array_agg(reached.wrapper), array_agg(p.oid) INTO wrappers, issuers
    FROM reached JOIN pg_proc p ON p.oid = reached.function
    WHERE p.oid = ANY (ours) AND @extschema@._idgen_issues_from_state(proname);

    RETURN QUERY
    SELECT DISTINCT d.object, outer_function.proname, inner_function.proname
    FROM @extschema@._idgen_default_columns(wrappers) d
    JOIN unnest(wrappers, issuers) AS pair (outer_oid, inner_oid) ON outer_oid = ANY (d.called)
    JOIN pg_proc outer_function ON outer_function.oid = outer_oid
    JOIN pg_proc inner_function ON inner_function.oid = inner_oid;
END
$$;

-- Why the values that a row of _idgen_defaults() has made cannot be read back; NULL if they can.
CREATE OR REPLACE FUNCTION @extschema@._idgen_why_untracked(d record) RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record := @extschema@._idgen_generator_of(d);
BEGIN
    RETURN CASE
        WHEN NOT d.is_whole THEN format('%s() is only a part of its default', d.function)
        WHEN NOT @extschema@._idgen_is_number(d.type)
        THEN format('its type is %s', format_type(d.type, d.modifier))
        WHEN (SELECT relkind FROM pg_class WHERE oid = d.relation) = 'v'
        THEN 'it belongs to a view'
        WHEN EXISTS (SELECT FROM @extschema@._idgen_family(d.relation) WHERE relkind = 'f')
        THEN 'it has rows on a foreign server'
        WHEN d.function = 'range_next' THEN CASE
            WHEN @extschema@._idgen_text_in(@extschema@._idgen_argument(d.call, 0)) IS NULL
            THEN 'the counter''s name is not a constant' END
        WHEN d.function = 'snowflake_nextval' AND generator.layout IS NULL
        THEN 'its default does not name a registered generator'
        WHEN generator.layout IS NULL THEN 'the layout is not a constant'
        ELSE 'its default can only fail: ' || @extschema@._idgen_argument_problem(d, generator)
    END;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_warn_of_untracked() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    d record;
BEGIN
    FOR d IN
        WITH calls AS MATERIALIZED (SELECT * FROM @extschema@._idgen_defaults())
        SELECT * FROM (
            SELECT object, function, @extschema@._idgen_why_untracked(calls) AS reason
            FROM calls WHERE @extschema@._idgen_issues_from_state(function)
            UNION
            SELECT object, issuer, format('its default calls %s() through %I()', issuer, wrapper)
            FROM @extschema@._idgen_wrapped_defaults()
            UNION
            SELECT object, proname, 'its default is too large to read'
            FROM @extschema@._idgen_default_columns(@extschema@._idgen_public_functions())
            JOIN pg_proc p ON p.oid = ANY (called)
            WHERE @extschema@._idgen_issues_from_state(proname)
              AND object NOT IN (SELECT object FROM calls)) AS reasons
        WHERE reason IS NOT NULL ORDER BY object COLLATE "C", reason
    LOOP
        RAISE WARNING 'column % was not caught up with: %', d.object, d.reason USING HINT = CASE
            WHEN d.function = 'range_next'
            THEN 'Pass the highest value that it has had from the counter to range_advance().'
            ELSE 'If it has a snowflake that is dated after now, pass the highest to '
                 'snowflake_advance(), or wait until the clock has passed it.' END;
    END LOOP;
END
$$;

-- Goes through every default that uses idgen, for idgen_check() in both editions.
--
-- A monitor may call this every few seconds, on thousands of tables. So what does not depend on the
-- table is worked out once for each run of columns that have the same call and type.

-- `no_shard_hint` is NULL if the database has a shard, or will be given one. `reached` is passed on
-- to _idgen_native_column_findings().
CREATE OR REPLACE FUNCTION @extschema@._idgen_column_findings(no_shard_hint text, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
    SET client_min_messages = error AS $$
DECLARE
    -- With more random bits than this, no table can have rows enough for a clash to be likely.
    ample_bits constant int := 100;
    d record;
    generator record;
    missing record;
    previous_call jsonb;
    kind text;
    previous_kind text;
    problem text;
    common jsonb;
    nanoid_length bigint;
    nanoid_radix int;
    is_for_everyone boolean;
    lowest_new_id bigint;
    highest bigint;
BEGIN
    FOR d IN
        SELECT defaults.*, (defaults.relation, defaults.attnum) IN (
                   SELECT * FROM @extschema@._idgen_keys_to_examine()) AS is_unusual
        FROM @extschema@._idgen_defaults() AS defaults
    LOOP
        IF d.call IS DISTINCT FROM previous_call THEN
            generator := @extschema@._idgen_generator_of(d);
            previous_call := d.call;
        END IF;
        kind := ROW(d.function_oid, coalesce(generator.layout, d.call::text), generator.shard_id,
                    generator.follows_database, d.is_whole, d.type, d.modifier, d.collation_oid);
        IF kind IS DISTINCT FROM previous_kind THEN
            previous_kind := kind;
            problem := @extschema@._idgen_argument_problem(d, generator);
            IF problem IS NULL THEN
                common := (SELECT jsonb_agg(f)
                           FROM @extschema@._idgen_call_findings(d, generator, no_shard_hint) f);
                is_for_everyone := d.function <> 'snowflake_nextval'
                    AND has_function_privilege('public', d.function_oid, 'EXECUTE');
                lowest_new_id := @extschema@.snowflake_min(clock_timestamp(), generator.layout);
            END IF;
            IF problem IS NULL AND d.function = 'nanoid' THEN
                nanoid_length := @extschema@._idgen_result_length(d, NULL::text);
                nanoid_radix := nullif(@extschema@._idgen_nanoid_radix(d.call), 0);
            END IF;
        END IF;

        IF problem IS NOT NULL THEN
            RETURN QUERY SELECT 'error', d.object, 'its default can only fail: ' || problem,
                'Change the default, or give the database a shard number that fits its layout.';
            CONTINUE;
        END IF;
        IF common IS NOT NULL THEN
            RETURN QUERY SELECT f.severity, d.object, f.finding, f.hint
            FROM jsonb_to_recordset(common) AS f (severity text, finding text, hint text);
        END IF;
        IF NOT is_for_everyone THEN
            missing := @extschema@._idgen_missing_grant(d);
            IF missing.role IS NOT NULL THEN
                RETURN QUERY SELECT 'warning', d.object,
                    format('its default can only fail for role %I, which may insert', missing.role),
                    format('Run %s.', missing.cure);
            END IF;
        END IF;
        IF d.is_whole AND d.function = 'nanoid'
           AND nanoid_length * ln(nanoid_radix::float8) / ln(2::float8) <= ample_bits THEN
            RETURN QUERY
            SELECT * FROM @extschema@._idgen_clash_findings(d, nanoid_length, nanoid_radix);
        END IF;
        IF d.function = 'ulid' AND NOT d.is_whole THEN
            RETURN QUERY SELECT 'warning', d.object,
                'its ULIDs are in lower case, so ulid_between() finds none of them',
                'Store them in upper case, or as uuid.'
            FROM pg_attrdef
            WHERE (adrelid, adnum) = (d.relation, d.attnum)
              AND @extschema@._idgen_uncast(@extschema@._idgen_tree(adbin::text)) ->> 'funcid'
                  = 'lower(text)'::regprocedure::oid::text;
        END IF;
        IF d.is_whole AND generator.layout IS NOT NULL THEN
            highest := @extschema@._idgen_highest(d, 9223372036854775807, false);
            IF highest >= lowest_new_id THEN
                RETURN QUERY
                SELECT * FROM @extschema@._idgen_column_value_findings(d, generator, highest);
            END IF;
            IF d.is_unusual THEN
                RETURN QUERY SELECT * FROM @extschema@._idgen_key_findings(d, generator.layout);
            END IF;
        END IF;
        -- The portable edition has no counters and no named generators, and passes no `reached`.
        IF reached IS NOT NULL AND (
            d.function = 'range_next'
            OR d.function = 'snowflake_nextval' AND generator.layout IS NULL
            OR to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL) THEN
            RETURN QUERY
            SELECT * FROM @extschema@._idgen_native_column_findings(d, generator, reached);
        END IF;
    END LOOP;

    IF no_shard_hint IS NOT NULL THEN
        RETURN QUERY SELECT 'warning', w.object,
            format('its default calls %s() through %I(), but idgen.shard_id is not set',
                   issuer, wrapper), no_shard_hint
        FROM @extschema@._idgen_wrapped_defaults() w WHERE issuer <> 'range_next';
    END IF;
END
$$;

-- Compares counters with the values in the columns that use them, and defines idgen_catch_up().

-- The counter that a row of _idgen_defaults() uses; NULL if it is not in this database.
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

-- The highest value that it is safe to advance a counter past. We exclude the top thousandth of the
-- values that both counter and column can hold, where applications put sentinel rows for "none".
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_limit(c _idgen.counters, d record)
    RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    top constant numeric := least(c.max_value, @extschema@._idgen_type_limit(d.type, d.modifier));
BEGIN
    RETURN top - greatest(ceil((top - c.min_value) / 1000), 1);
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
        -- Ignore values above a data centre's block, which belong to other data centres.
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
        IF highest > greatest(@extschema@._idgen_counter_limit(counter, d),
                              @extschema@._idgen_counter_used(counter.seq::regclass)) THEN
            RAISE WARNING 'column % holds %, which would use up counter "%"',
                d.object, highest, name USING
                HINT = 'If the counter has come that far, pass the value to range_advance().';
            highest := @extschema@._idgen_highest(
                d, @extschema@._idgen_counter_limit(counter, d), true);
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
        BEGIN
            IF NOT dry_run THEN
                PERFORM @extschema@.range_advance(object, advanced_to);
            END IF;
            RETURN NEXT;
        EXCEPTION WHEN object_not_in_prerequisite_state THEN
            -- A shard created from its coordinator's schema has a copy of the counter, but does not
            -- use it.
            RAISE WARNING 'counter "%" was not advanced: %', object, SQLERRM USING HINT = format(
                'On its coordinator, run SELECT range_advance(%L, %s).', object, advanced_to);
        END;
    END LOOP;

    IF NOT dry_run THEN
        PERFORM @extschema@._idgen_move_sequences_back();
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.idgen_catch_up(boolean) IS
    'Advances each generator and counter above the values in the columns that use it';

-- The findings of idgen_check() that come from the catalog and our tables. The native edition's
-- others are in src/monitoring.

-- Findings for a default that calls range_next(). `reached` maps the name of each counter in use to
-- the end of this database's latest range.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_column_findings(d record, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted constant text := @extschema@._idgen_text_in(@extschema@._idgen_argument(d.call, 0));
    counter constant _idgen.counters := @extschema@._idgen_counter_of(d);
    used constant numeric := coalesce((reached ->> wanted)::numeric,
                                      @extschema@._idgen_counter_used(counter.seq::regclass));
    max_number constant numeric := @extschema@._idgen_type_limit(d.type, d.modifier);
    highest bigint;
BEGIN
    IF used > 0.9 * max_number THEN
        RETURN QUERY SELECT CASE WHEN used >= max_number THEN 'error' ELSE 'warning' END,
            d.object,
            format('type %s is too narrow for counter "%s", which is at %s',
                   format_type(d.type, d.modifier), wanted, used),
            'Change the column to bigint.';
    END IF;

    IF NOT @extschema@._idgen_has_own_counters() THEN
        RETURN;
    ELSIF counter.seq IS NOT NULL AND d.is_whole THEN
        highest := @extschema@._idgen_highest(
            d, @extschema@._idgen_counter_limit(counter, d), false);
        IF @extschema@._idgen_counter_below(counter, highest) IS NOT NULL THEN
            RETURN QUERY SELECT 'error', d.object,
                format('it holds %s, which is above counter "%s"', highest, wanted),
                'Run SELECT * FROM idgen_catch_up().';
        END IF;
    -- Do not report a missing counter if some role has its own namespace or coordinator set.
    ELSIF counter.seq IS NULL AND wanted IS NOT NULL AND NOT EXISTS (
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
        -- The ledger is read as of the snapshot, and the sequence later, so a concurrent claim
        -- cannot make the sequence seem to be behind.
        SELECT c.*, EXISTS (SELECT FROM pg_sequence WHERE seqrelid = seq) AS has_sequence,
               (SELECT last_id FROM _idgen.ledger l WHERE l.seq = c.seq
                ORDER BY first_id DESC LIMIT 1) AS recorded,
               greatest(@extschema@._idgen_counter_used(seq::regclass), floor) AS used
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
    FROM (SELECT seq FROM _idgen.generators EXCEPT SELECT seqrelid FROM pg_sequence) AS orphans

    -- Generators with no row in _idgen.generators, which are registered only by their sequences'
    -- bounds, as after a restore of the schema alone.
    UNION ALL
    SELECT 'warning', name,
           format('it came with its sequence from another database, and issues for shard %s, '
                  'as that one does', shard_id),
           format('Unless that shard has moved here, register it with another. If it has, '
                  'run SELECT snowflake_register(%L, %L, %s).', name, layout, shard_id)
    FROM (SELECT seqrelid FROM pg_sequence WHERE seqmin < 0 AND seqmax > 9e18
          EXCEPT SELECT seq FROM _idgen.generators) AS unlisted,
         @extschema@._idgen_registration(seqrelid::regclass),
         @extschema@._idgen_name_of(seqrelid) AS name
    WHERE shard_id IS NOT NULL;
END;

-- For a row of _idgen_defaults(): the findings about counters, named generators and Citus.
CREATE OR REPLACE FUNCTION @extschema@._idgen_native_column_findings(
    d record, generator record, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF d.function = 'range_next' THEN
        RETURN QUERY SELECT * FROM @extschema@._idgen_counter_column_findings(d, reached);
    END IF;
    IF @extschema@._idgen_is_distributed(d.relation) THEN
        RETURN QUERY SELECT * FROM @extschema@._idgen_distributed_default_findings(d);
    ELSIF d.function = 'snowflake_nextval' AND generator.layout IS NULL THEN
        -- The name is NULL if the sequence has been dropped since the defaults were read.
        RETURN QUERY SELECT 'error', d.object,
            format('its default uses sequence %s, which is not registered as a generator', name),
            format('Run SELECT snowflake_register(%L, LAYOUT), with the layout that its IDs have.',
                   name)
        FROM @extschema@._idgen_name_of(d.sequence) AS name WHERE name IS NOT NULL;
    END IF;
END
$$;

-- `no_shard_hint` is NULL if a shard is set. `reached` is for _idgen_counter_column_findings().
CREATE OR REPLACE FUNCTION @extschema@._idgen_schema_findings(no_shard_hint text, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM @extschema@._idgen_column_findings(no_shard_hint, reached);
    RETURN QUERY SELECT * FROM @extschema@._idgen_state_findings();
    RETURN QUERY SELECT * FROM @extschema@._idgen_grant_findings();
    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_findings();
    RETURN QUERY SELECT * FROM @extschema@._idgen_subscription_findings();
END
$$;

-- The findings of idgen_check() for a Citus cluster as a whole.

-- Findings for a default of a distributed table, which any node may evaluate.
CREATE OR REPLACE FUNCTION @extschema@._idgen_distributed_default_findings(d record)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record := @extschema@._idgen_generator_of(d);
BEGIN
    IF d.function = 'snowflake_nextval' THEN
        RETURN QUERY SELECT 'error', d.object,
            'its default uses a named generator, which Citus does not copy to other nodes',
            'Change the default to snowflake_next_as(LAYOUT), with the layout that its IDs have.';
    ELSIF generator.shard_id IS NOT NULL
          AND coalesce(@extschema@._idgen_node_bits(generator.layout), 0) = 0
          AND NOT current_setting('idgen.lease')::boolean THEN
        RETURN QUERY SELECT 'error', d.object,
            'its default names a shard, for which every node of the cluster would issue',
            'Take the shard out of the default, or call snowflake_next_for().';
    END IF;
END
$$;

-- The functions that a default can call on a worker, and that PUBLIC may not execute by default.
CREATE OR REPLACE FUNCTION @extschema@._idgen_granted_generators() RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY[to_regprocedure('@extschema@.range_next(text)'),
             to_regprocedure('@extschema@.snowflake_next(bigint)'),
             to_regprocedure('@extschema@.snowflake_next_as(text, bigint)')]::oid[];

-- A node's shard, lease setting and grants. Citus's coordinator calls this on every node.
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

-- Returns no rows on a worker. `node` is NULL for a finding that no single node reported.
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

-- Citus propagates a GRANT to its workers only for a function that is marked as distributed. The
-- workers evaluate column defaults, and so need those grants. This event trigger marks each of
-- _idgen_granted_generators() when it is first granted.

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
        -- For an extension's function, create_distributed_function() only inserts this row. We
        -- cannot call it, since it requires a distribution argument, which would route each call to
        -- a worker.
        INSERT INTO pg_dist_object (classid, objid, objsubid)
        VALUES ('pg_proc'::regclass, function, 0);
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', function, roles);
    END LOOP;
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'could not pass the grants on idgen''s functions on to Citus''s workers: %',
        SQLERRM USING HINT = 'idgen_check() gives the statements.';
END
$$;

-- The findings of idgen_check() about keys that are too narrow, or whose plan is half done.

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
    SET lock_timeout = '100ms' AS $$
DECLARE
    key record;
    used bigint;
BEGIN
    RETURN QUERY
    SELECT 'warning', name, 'an online plan for it is half done',
           'Make the plan again, which goes on from there, or run that of idgen_abort_plan().'
    FROM (SELECT attrelid FROM @extschema@._idgen_plan_shadowed()
          UNION
          SELECT conrelid FROM pg_constraint
          WHERE NOT convalidated AND @extschema@._idgen_plan_mark_on(oid) IS NOT NULL) AS tables,
         @extschema@._idgen_name_of(attrelid) AS name
    WHERE name IS NOT NULL;

    FOR key IN
        SELECT DISTINCT format('%I.%I.%I', nspname, relname, attname) AS name, seqrelid,
               atttypid, atttypmod
        FROM pg_sequence, LATERAL (
            SELECT refobjid, refobjsubid FROM pg_depend
            WHERE (classid, objid, deptype) = ('pg_class'::regclass, seqrelid, 'i')
            UNION ALL
            SELECT adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
            WHERE (refclassid, refobjid, classid) = ('pg_class'::regclass, seqrelid, d.tableoid)
            OFFSET 0) AS users
        JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
        WHERE attinhcount = 0 AND relpersistence <> 't' AND NOT seqcycle
          AND atttypid IN ('int2'::regtype, 'int4'::regtype)
    LOOP
        -- The block always rolls back, so that we do not hold locks on thousands of sequences.
        used := NULL;
        BEGIN
            used := @extschema@._idgen_read_as_owner(key.seqrelid::regclass,
                'SELECT abs(last_value) AS value FROM '
                || @extschema@._idgen_name_to_read(key.seqrelid));
            RAISE SQLSTATE 'IDGEN';
        EXCEPTION WHEN OTHERS THEN
            NULL;
        END;
        IF used >= 0.75 * @extschema@._idgen_type_limit(key.atttypid, key.atttypmod) THEN
            RETURN QUERY SELECT 'warning', key.name,
                format('it is at %s, which is three quarters of type %s or more',
                       used, key.atttypid::regtype),
                'Widen it, with idgen_widening_plan() or idgen_migration_plan().';
        END IF;
    END LOOP;
END
$$;

-- The keys that can have an obstacle or a narrow column, and some that do not. One query finds them
-- all, where _idgen_obstacles() takes several for each key.
CREATE OR REPLACE FUNCTION @extschema@._idgen_keys_to_examine()
    RETURNS TABLE (relation oid, place smallint)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE links AS MATERIALIZED (
        SELECT conrelid, unnest(conkey) AS referring, confrelid, unnest(confkey) AS referred
        FROM pg_constraint WHERE contype = 'f'
    ), unusual (table_oid, column_number) AS (
        SELECT attrelid, attnum FROM pg_attribute
        WHERE attnum > 0 AND (
            atttypid <> 'int8'::regtype OR attinhcount > 0
            OR attrelid IN (SELECT indrelid FROM pg_index WHERE indexprs IS NOT NULL)
            OR attrelid IN (SELECT inhparent FROM pg_inherits)
            OR attrelid IN (SELECT g.attrelid FROM pg_attribute g WHERE g.attgenerated <> ''))
        UNION
        SELECT conrelid, unnest(conkey) FROM pg_constraint WHERE contype = 'c'
        UNION
        SELECT confrelid, referred
        FROM unusual JOIN links ON (conrelid, referring) = (table_oid, column_number))
    SELECT * FROM unusual;
END
$$;

-- Findings for a row of _idgen_defaults() whose whole default makes snowflakes in `layout`: the
-- narrow columns and obstacles that snowflake_adopt() would reject.
CREATE OR REPLACE FUNCTION @extschema@._idgen_key_findings(d record, layout text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
    SET client_min_messages = error AS $$
DECLARE
    key_columns pg_attribute[];
    next_id numeric;
BEGIN
    key_columns := ARRAY(SELECT h FROM @extschema@._idgen_key_columns(d.relation, d.attnum) h);
    next_id := @extschema@.snowflake_min(clock_timestamp(), layout);

    -- Skip the key itself: _idgen_call_findings() reports it if it is too narrow.
    RETURN QUERY
    SELECT 'error', d.object,
           format('its snowflakes do not fit %s.%I (%s)', table_name, attname,
                  format_type(base.type, base.modifier)),
           format('See SELECT * FROM idgen_migration_plan(ARRAY[%L]::regclass[]).',
                  @extschema@._idgen_name_of(d.relation))
    FROM @extschema@._idgen_topmost(key_columns),
         @extschema@._idgen_name_of(attrelid) AS table_name,
         @extschema@._idgen_base_type(atttypid, atttypmod) AS base
    WHERE (attrelid, attnum) <> (d.relation, d.attnum) AND table_name IS NOT NULL
      AND @extschema@._idgen_type_limit(atttypid, atttypmod) < next_id;

    RETURN QUERY
    SELECT 'error', d.object, format('its next snowflake would be refused by %s', obstacle), cure
    FROM @extschema@._idgen_obstacles(key_columns, next_id);
END
$$;

-- The findings of idgen_check() about grants that are probably wider than was intended.

-- We assume that a grant on one public function is deliberate. A grant on an internal function is a
-- sign of GRANT ... ON ALL FUNCTIONS, so we then report all the role's restricted functions. We do
-- the same if PUBLIC may call one that does more than issue IDs.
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
        FROM @extschema@._idgen_schema_functions() JOIN pg_proc p USING (oid),
             aclexplode(coalesce(proacl, acldefault('f', proowner)))
        WHERE @extschema@._idgen_installed() ? signature AND proname <> 'range_next'
          AND grantee <> proowner
          AND proname ~ '^(_idgen_|range_|shard_re|snowflake_(next|adv|rew)|idgen_catch_up)'
          AND coalesce(@extschema@._idgen_installed() -> signature ->> 'granted_to',
                       'pg_database_owner') = 'pg_database_owner'
          AND grantee <> 'pg_database_owner'::regrole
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

-- Subscriptions that overwrite the sequences of generators and counters, as PostgreSQL 19 can.

-- That is what a subscriber wants until it takes writes. Afterwards it is a reset by setval().
CREATE OR REPLACE FUNCTION @extschema@._idgen_subscription_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT 'warning', format('subscription %I', subname),
           'it has idgen''s sequences, and each REFRESH SEQUENCES overwrites how far the IDs of '
           'this database have got',
           format('That is right for a copy. Before this database takes writes, run DROP '
                  'SUBSCRIPTION %I, or take the sequences out of it as "Sequences on PostgreSQL '
                  '19" in docs/clusters.md shows. If it has taken writes already, also take one ID '
                  'from each generator now.', subname)
    FROM pg_subscription s
    WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND EXISTS (SELECT FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid
                  WHERE srsubid = s.oid AND relkind = 'S'
                    AND relnamespace = '_idgen'::regnamespace);
END
$$;

-- Rewrites the pool's places with a checksum and a time; see src/snowflake/pool.rs. Any use of a
-- layout does that, and advancing past 0 changes nothing else.
SELECT @extschema@._idgen_advance_layout(@extschema@._idgen_pooled_layout(place), 0::bigint)
FROM generate_series(1, 16) AS place;

-- The portable edition of 0.2.0 gave each of the first eight layouts that were no preset a place of
-- three sequences: its last tick, its epoch, and its other fields as `Layout::packed_fields` has
-- them. Later layouts shared `other_layouts`, which holds the time of their last ID.

-- The layouts that have a place in schema `state`, and the time unit of each one's last ID. A place
-- whose numbers give no layout, as after a margin was added to them, is left out.
CREATE OR REPLACE FUNCTION @extschema@._idgen_places_of_0_2_0(state text)
    RETURNS TABLE (layout text, last_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    tick bigint;
    epoch_ms bigint;
    fields bigint;
BEGIN
    FOR place IN 1 .. 8 LOOP
        tick := pg_sequence_last_value(format('%I.tick_%s', state, place)::regclass);
        epoch_ms := pg_sequence_last_value(format('%I.epoch_%s', state, place)::regclass);
        fields := pg_sequence_last_value(format('%I.fields_%s', state, place)::regclass);
        -- Two equal numbers are a margin on a place that was free.
        CONTINUE WHEN (tick > 0 AND fields <> epoch_ms) IS NOT TRUE;
        BEGIN
            layout := (@extschema@.snowflake_layout(format(
                CASE fields & 1 WHEN 0 THEN 'epoch=%s, unit=%sms, time=%s, shard=%s, sequence=%s'
                ELSE 'epoch=%s, unit=%sms, time=%s, sequence=%5$s, shard=%4$s' END,
                epoch_ms, fields >> 17, fields >> 11 & 63, fields >> 6 & 31, fields >> 1 & 31)
            )).spec;
            last_ms := epoch_ms + (tick >> (fields >> 1 & 31)::int) * (fields >> 17);
            RETURN NEXT;
        EXCEPTION WHEN data_exception THEN
            NULL;
        END;
    END LOOP;
END
$$;

-- The helpers that a release had, and this one does not need. A dump of that release can grant on
-- each, so each leaves a stub that does nothing. Only the types of its IN arguments matter.
DO $$
DECLARE
    retired constant text[] := ARRAY[
        '_idgen_bounds_take(jsonb, numeric)',
        '_idgen_bring_ceiling_out()',
        '_idgen_check_room(regclass, smallint, bigint)',
        '_idgen_clock_reach()',
        '_idgen_collation_findings()',
        '_idgen_counter_reach(_idgen.counters, record)',
        '_idgen_default_caller(pg_proc)',
        '_idgen_default_findings(record, text)',
        '_idgen_functions_here()',
        '_idgen_highest_in_reach(text)',
        '_idgen_holders(oid, smallint)',
        '_idgen_mark_if_room(regclass)',
        '_idgen_obstacle_findings(record)',
        '_idgen_plan_briefly(oid[], oid[], text, text, text)',
        '_idgen_plan_exchange(pg_attribute[])',
        '_idgen_plan_functions(pg_attribute[], pg_attribute[])',
        '_idgen_plan_groups(pg_attribute[])',
        '_idgen_plan_in_the_way(pg_attribute[])',
        '_idgen_plan_key_blockers(pg_attribute, text, boolean)',
        '_idgen_plan_plain(name)',
        '_idgen_plan_remakes(pg_attribute[], boolean)',
        '_idgen_plan_rows(regclass[], text, boolean)',
        '_idgen_plan_swap(pg_attribute[], pg_attribute[], text)',
        '_idgen_put_state_away()',
        '_idgen_record(oid, bigint, bigint, text)',
        '_idgen_schemas_in_reach(text)',
        '_idgen_snowflake_value_findings(record)',
        '_idgen_way_out_of_citus(regclass)'];
    signature text;
BEGIN
    -- In one statement, since one may depend on another.
    EXECUTE (SELECT 'DROP FUNCTION IF EXISTS ' || string_agg('@extschema@.' || s, ', ')
             FROM unnest(retired) AS s);
    FOREACH signature IN ARRAY retired LOOP
        EXECUTE format('CREATE FUNCTION %s.%s RETURNS void LANGUAGE plpgsql AS %L',
                       '@extschema@', signature, 'BEGIN END');
    END LOOP;
END
$$;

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

-- The GRANT statements of the files that can run again, which scripts/join-sql has gathered here.
-- Run where they stand, they would give back at each upgrade what an administrator has revoked.
SELECT set_config('idgen_script.grants', jsonb_agg(g)::text, true)
FROM (VALUES
    ('SELECT', 'TABLE', '@extschema@._idgen_generators', 'PUBLIC'),
    ('INSERT', 'TABLE', '@extschema@._idgen_generators', 'pg_database_owner'),
    ('REFERENCES', 'TABLE', '@extschema@._idgen_generators', 'PUBLIC'),
    ('SELECT, INSERT', 'TABLE', '@extschema@._idgen_counters', 'pg_database_owner'),
    ('REFERENCES', 'TABLE', '@extschema@._idgen_counters', 'PUBLIC'),
    ('SELECT, INSERT', 'TABLE', '@extschema@._idgen_ledger', 'pg_database_owner'),
    ('REFERENCES', 'TABLE', '@extschema@._idgen_ledger', 'PUBLIC'),
    ('SELECT, INSERT', 'TABLE', '@extschema@._idgen_leases', 'pg_database_owner'),
    ('REFERENCES', 'TABLE', '@extschema@._idgen_leases', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_next()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_next_as(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_next_for(bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_next_for(bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_nextval(regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_register(regclass, text, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_advance(bigint, regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_rewind(regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.idgen_set_shard(bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_registration(regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_pooled_layout(int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_ceiling_of(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_named_ceiling(regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_overflow_ceiling()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_horizon_floor()', 'PUBLIC'),
    ('SELECT', 'TABLE', '_idgen.horizon', 'pg_database_owner'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_timestamp_support(internal)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_first_id(timestamptz, boolean, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_last_id(timestamptz, boolean, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_as_timestamptz(timestamp)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_as_timestamptz(date)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.shard_id_of(bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.shard_id_of(bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.node_of(bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.node_of(bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.sequence_of(bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.sequence_of(bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.timestamp_of(bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.timestamp_of(bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.timestamp_of(uuid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.timestamp_of(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.id_inspect(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.id_is_valid(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_make(timestamptz, bigint, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_make(timestamptz, bigint, bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_min(timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_min(timestamptz, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.uuidv7_min(timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.ulid_min(timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_uuid_floor(timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_layout(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_shard_hash(bigint, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_shard_hash(int, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_shard_hash(smallint, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.uuidv7()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.idgen_uuidv7()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.uuidv4()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.idgen_uuidv4()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.uuidv7_at(timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.ulid()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.ulid_at(timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.ulid_to_uuid(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.uuid_to_ulid(uuid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.typeid(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.typeid_to_uuid(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.typeid_prefix(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.uuid_to_typeid(text, uuid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.typeid_decode(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.nanoid(int, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.id_alphabet(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.nanoid_collision_probability(float8, int, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.nanoid_length_needed(float8, float8, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.base62_encode(bigint, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.base62_decode(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.prefixed_id(text, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.prefixed_id_decode(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.short_code(bigint, bytea, int, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.short_code_decode(text, bytea, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.short_code_decode(text, bytea, int, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.created_between(bigint, timestamptz, timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.created_between(bigint, timestamptz, timestamptz, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.created_between(uuid, timestamptz, timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.uuidv7_between(uuid, timestamptz, timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.ulid_between(text, timestamptz, timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.interleave_sequence(regclass, int, int, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_counter_used(regclass)', 'pg_monitor'),
    ('SELECT', 'TABLE', '@extschema@.idgen_counters', 'pg_monitor'),
    ('REFERENCES', 'TABLE', '@extschema@.idgen_counters', 'PUBLIC'),
    ('SELECT', 'TABLE', '@extschema@.idgen_ranges', 'pg_monitor'),
    ('REFERENCES', 'TABLE', '@extschema@.idgen_ranges', 'PUBLIC'),
    ('SELECT', 'TABLE', '@extschema@.idgen_leases', 'pg_monitor'),
    ('REFERENCES', 'TABLE', '@extschema@.idgen_leases', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.current_shard_id()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_confirm()', 'PUBLIC'),
    ('EXECUTE', 'PROCEDURE', '@extschema@._idgen_exchange(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_dump_rows()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_leave_replica_role()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_is_distributed(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_citus_copy_hint(regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_undistributed(regclass, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_base_type(oid, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_type_limit(oid, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_tree(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_uncast(jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_argument(jsonb, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_text_in(jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_number_in(jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_bytes_in(jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_callees(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_generator_of(record)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_name_of(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_family(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_owner(text, regclass, "char"[], text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_live_column(text, regclass, name, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_default_call(regclass, smallint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_new_sequence(regclass, name, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_grant_usage(text, regclass, regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_run(text[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_wide(regclass, smallint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_id_fits(regclass, smallint, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_is_other_generator(pg_proc)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_layout_default(regclass, name, text, regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_adopt(regclass, name, text, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.snowflake_revert(regclass, name, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_key_columns(oid, smallint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_topmost(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_value_of(jsonb, smallint, numeric)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_bounds_accept(jsonb, numeric)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_own_obstacles(pg_attribute, numeric)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_table_obstacles(oid, name, numeric)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_obstacles(pg_attribute[], numeric)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_name(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_shadow(pg_attribute)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_wide_type(pg_attribute)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_level(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_top_table(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_source(pg_attribute)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_numbered(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_is_partition_key(pg_attribute)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_rebuilt(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_tables(regclass[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_unnumbered_key(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_narrow(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_users(oid, oid, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_dependents(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_views(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_view_locks(oid[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_role(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_quote(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_comment(text, regclass, oid, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_options(text[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_tablespace(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_grants(text, aclitem[], name)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_rights(text, "char", oid, aclitem[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_column_settings(pg_attribute)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_restore_columns(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_relation_settings(pg_class, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_index_body(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_make_index(oid, pg_attribute[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_remake_constraint( pg_constraint, pg_attribute[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_remake_view(pg_class)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_make_policy(pg_policy)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_enable(oid, text, "char")', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_remake(regclass, oid, pg_attribute[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_remakes(pg_attribute[], boolean, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_compiled(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_recompile(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_default(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_check_above(pg_attribute, text, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_owned(pg_attribute)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_widen_sequences(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_to_adopt(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_alterations( oid, pg_attribute[], pg_attribute[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_rebuild(pg_class, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_rewrite(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_offline(pg_attribute[], pg_attribute[], text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_lines(text[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_duration(text, interval)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_await_snapshots(regclass[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_with_locks(oid[], oid[], text, text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_require(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_proofs(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_add_shadows(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_new_index(oid, pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_new_indexes(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_mark_for(pg_constraint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_mark_on(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_validate(oid[], jsonb[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_finish_validation(oid[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_may_skip_triggers()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_update_hooks(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_skips_triggers(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_unfilled(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_backfill(regclass, pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_is_movable(pg_constraint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_references_to(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_redirected(text, pg_constraint, pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_redirect(pg_constraint, pg_attribute[], text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_targets(pg_attribute[], pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_swap_order(pg_attribute[], pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_exchange( pg_attribute[], oid[], pg_attribute[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_hash(pg_attribute[], text[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_digest(regclass[], name[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_swap_checks(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_keep_identity(pg_attribute)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_swap( pg_attribute[], pg_attribute[], text, oid[], pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_swaps(pg_attribute[], pg_attribute[], text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_online(pg_attribute[], pg_attribute[], text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_shadowed()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_shadow_columns(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_drop_shadows(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_abort_rows(regclass[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_failing_views(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_publications(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_hazards(pg_attribute[], pg_attribute[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_is_stored(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_goes_by_position(regclass, oid, oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_blockers(pg_attribute[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_online_blockers(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_adoption_blockers(pg_attribute, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_key_blockers(pg_attribute, text, boolean, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_snake_case(name)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_reference_names(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_endings(name)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_is_users(oid, oid, oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_loose_references( pg_attribute[], pg_attribute[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_side_effects(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_online_advice(pg_attribute[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_routines(oid[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_any_of(text[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_routine_notes( pg_attribute[], pg_attribute[], pg_attribute[], boolean, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_rows(regclass[], text, boolean, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_print(text, regclass[], text, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.idgen_migration_plan(regclass[], text, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.idgen_widening_plan(regclass[], boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.idgen_abort_plan(regclass[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_status()', 'pg_monitor'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check()', 'pg_monitor'),
    ('EXECUTE', 'FUNCTION', '@extschema@.idgen_health()', 'pg_monitor'),
    ('SELECT', 'TABLE', '@extschema@.idgen_status', 'pg_monitor'),
    ('REFERENCES', 'TABLE', '@extschema@.idgen_status', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@.idgen_check()', 'pg_monitor'),
    ('EXECUTE', 'FUNCTION', '@extschema@.idgen_version()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_installed()', 'PUBLIC')
) AS g (privileges, kind, object, role);

-- A record of our functions, by which idgen_check() tells if one has been replaced or granted
-- widely, and a later release which are its own. It is a function, since a table's rows would be
-- replicated, and left out of a dump of the schema.
DO $$
DECLARE
    record constant jsonb := (
        WITH grants AS MATERIALIZED (
            SELECT to_regprocedure(object)::oid AS oid, role
            FROM jsonb_to_recordset(current_setting('idgen_script.grants')::jsonb)
                AS (kind text, object text, role text)
            WHERE kind <> 'TABLE')
        SELECT jsonb_object_agg(signature, jsonb_build_object(
            'digest', digest,
            'granted_to', role,
            'definition', CASE WHEN probin IS NOT NULL THEN pg_get_functiondef(oid) END))
        FROM @extschema@._idgen_schema_functions() JOIN pg_proc USING (oid)
        LEFT JOIN grants USING (oid)
        WHERE oid <> ALL (current_setting('idgen_script.others')::oid[])
          AND name <> '_idgen_installed');
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %s._idgen_installed() RETURNS jsonb
             LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS %L',
        '@extschema@', format('SELECT %L::jsonb', record));
END
$$;

-- The privileges on the objects that are new. Everything is taken back first, since ALTER DEFAULT
-- PRIVILEGES may have given each to an application's role.
DO $$
DECLARE
    earlier constant oid[] := current_setting('idgen_script.earlier_members');
    statement text;
BEGIN
    FOR statement IN
        SELECT format('REVOKE ALL ON ROUTINE %s FROM %s', oid::regprocedure, (
            SELECT concat_ws(', ', 'PUBLIC', string_agg(grantee::regrole::text, ', '))
            FROM aclexplode(proacl) WHERE grantee NOT IN (0, proowner)))
        FROM pg_proc
        WHERE pronamespace = '@extschema@'::regnamespace AND oid <> ALL (earlier)
          AND oid <> ALL (current_setting('idgen_script.others')::oid[])
        UNION ALL
        SELECT format('REVOKE ALL ON SCHEMA _idgen FROM %s',
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_namespace, aclexplode(nspacl)
        WHERE nspname = '_idgen' AND oid <> ALL (earlier) AND grantee <> nspowner
    LOOP
        EXECUTE statement;
    END LOOP;
    PERFORM @extschema@._idgen_revoke_all(oid::regclass) FROM pg_class
    WHERE oid <> ALL (earlier) AND (relnamespace = '_idgen'::regnamespace OR oid IN (
        SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE classid = 'pg_class'::regclass AND extname = 'idgen' AND deptype = 'e'));

    FOR statement IN
        SELECT format('GRANT %s ON %s %s TO %s', privileges, kind, object, role)
        FROM jsonb_to_recordset(current_setting('idgen_script.grants')::jsonb)
            AS (privileges text, kind text, object text, role text)
        WHERE CASE kind WHEN 'TABLE' THEN object::regclass::oid
                        ELSE object::regprocedure::oid END <> ALL (earlier)
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

-- Restores the settings that settings.sql saved. The caller's transaction may run more statements
-- after this script, as in a migration.
SELECT set_config(key, value, true)
FROM jsonb_each_text(current_setting('idgen_script.callers_settings')::jsonb);
