-- Made by scripts/join-sql from the folders beside this file. Change those, and run "make sql".
\echo Use "CREATE EXTENSION idgen" or "ALTER EXTENSION idgen UPDATE" to load this file. \quit

-- This runs as a superuser, in a schema where others may have put functions, operators and
-- aggregates. So that none of theirs is ever picked, the schema leaves the search path before
-- anything is called, and each call to a function of ours has arguments of exactly its types.
SET LOCAL search_path = pg_catalog, pg_temp;

-- A session's settings must not change what is made. No string in these files holds a backslash,
-- since the script has been parsed, under standard_conforming_strings, before it starts.
SET LOCAL default_tablespace = '';
SET LOCAL default_table_access_method = heap;
SET LOCAL transform_null_equals = off;
SET LOCAL array_nulls = on;
SET LOCAL quote_all_identifiers = off;

-- A second function with one of our names would make calls to both ambiguous. In an update, only
-- the names that are new count.
DO $$
DECLARE
    public_names constant name[] := ARRAY[
        'base62_decode', 'base62_encode', 'created_between', 'current_shard_id', 'id_alphabet',
        'idgen_check', 'idgen_health', 'idgen_uuidv4', 'idgen_uuidv7', 'interleave_sequence',
        'nanoid', 'nanoid_collision_probability', 'nanoid_length_needed', 'range_advance',
        'range_alter', 'range_claim', 'range_create', 'range_drop', 'range_next', 'sequence_of',
        'shard_id_of', 'shard_release', 'shard_revoke', 'short_code', 'short_code_decode',
        'snowflake_adopt', 'snowflake_advance', 'snowflake_layout', 'snowflake_make',
        'snowflake_min', 'snowflake_next', 'snowflake_nextval', 'snowflake_register',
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

-- From what 0.1.0 stored to what sql/native/05_state.sql makes. They are the same.

-- Snowflake generators.

CREATE OR REPLACE FUNCTION @extschema@._idgen_generator_dropped(seq regclass, layout text)
    RETURNS void LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_generator_dropped';

-- A dropped sequence's OID may come back, and must not bring the registration with it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_forget_dropped() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    dropped oid[] := ARRAY(
        SELECT objid FROM pg_event_trigger_dropped_objects()
        WHERE object_type = 'sequence' AND NOT is_temporary);
    generator record;
BEGIN
    IF dropped = '{}' THEN
        RETURN;
    END IF;
    FOR generator IN
        DELETE FROM @extschema@._idgen_generators WHERE seq = ANY (dropped) RETURNING seq, layout
    LOOP
        PERFORM @extschema@._idgen_generator_dropped(generator.seq, generator.layout);
    END LOOP;
END
$$;
DROP EVENT TRIGGER IF EXISTS _idgen_forget_dropped;
CREATE EVENT TRIGGER _idgen_forget_dropped ON sql_drop EXECUTE FUNCTION @extschema@._idgen_forget_dropped();
ALTER EVENT TRIGGER _idgen_forget_dropped ENABLE ALWAYS;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';
COMMENT ON FUNCTION @extschema@.snowflake_next() IS
    'The next snowflake for this database''s shard';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';
COMMENT ON FUNCTION @extschema@.snowflake_next(bigint) IS
    'The next snowflake for another of this database''s shards';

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
    'Lowers the ceiling of snowflake_next() to now, after a clock leapt forward; IDs can repeat';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind(seq regclass) RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';
COMMENT ON FUNCTION @extschema@.snowflake_rewind(regclass) IS
    'Lowers a named generator''s ceiling to now, after a clock leapt forward; IDs can repeat';

-- Reading IDs, and bounds for time ranges.

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint) IS
    'The shard in a snowflake';

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint, text) IS
    'The shard in a snowflake of a given layout';

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint) IS
    'The counter in a snowflake';

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint, text) IS
    'The counter in a snowflake of a given layout';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_bigint';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint) IS
    'The time in a snowflake';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint, layout text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_bigint';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint, text) IS
    'The time in a snowflake of a given layout';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id uuid) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_uuid';
COMMENT ON FUNCTION @extschema@.timestamp_of(uuid) IS
    'The time in a UUID of version 1, 6 or 7; NULL for the others';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_text';
COMMENT ON FUNCTION @extschema@.timestamp_of(text) IS
    'The time in a decimal snowflake, a UUID, a ULID or a TypeID';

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

-- ulid_min() as a uuid: without the version bits, so that it is below any ULID too.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uuid_floor(ts timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_floor';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(layout text DEFAULT 'idgen',
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz, OUT javascript_safe boolean)
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_layout';
COMMENT ON FUNCTION @extschema@.snowflake_layout(text) IS
    'What a layout is and can hold';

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
    RETURN id >= @extschema@.snowflake_min(since, layout) AND id < @extschema@.snowflake_min(until, layout);
COMMENT ON FUNCTION @extschema@.created_between(bigint, timestamptz, timestamptz, text) IS
    'Whether a snowflake of a given layout is dated from one time up to another; uses an index on the ID';

CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id uuid, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@._idgen_uuid_floor(since) AND id < @extschema@._idgen_uuid_floor(until);
COMMENT ON FUNCTION @extschema@.created_between(uuid, timestamptz, timestamptz) IS
    'Whether a UUIDv7 or ULID is dated from one time up to another; uses an index on the ID';

-- 128-bit IDs. On PostgreSQL 18 a plain uuidv7() or uuidv4() is the built-in one.

CREATE OR REPLACE FUNCTION @extschema@.uuidv7() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7';
COMMENT ON FUNCTION @extschema@.uuidv7() IS
    'A UUIDv7, above all before it on this server';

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

-- Text IDs. The default alphabets are id_alphabet('url') and id_alphabet('base62').

CREATE OR REPLACE FUNCTION @extschema@.nanoid(len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz') RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_nanoid';
COMMENT ON FUNCTION @extschema@.nanoid(int, text) IS
    'Uniformly random text';

CREATE OR REPLACE FUNCTION @extschema@.id_alphabet(name text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_alphabet';
COMMENT ON FUNCTION @extschema@.id_alphabet(text) IS
    'The characters of url, base62, base58, base36, crockford32, hex or digits';

CREATE OR REPLACE FUNCTION @extschema@.nanoid_collision_probability(ids float8, len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz') RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    AS 'MODULE_PATHNAME', 'idgen_nanoid_collision_probability';
COMMENT ON FUNCTION @extschema@.nanoid_collision_probability(float8, int, text) IS
    'The chance that any two of this many NanoIDs are equal';

CREATE OR REPLACE FUNCTION @extschema@.nanoid_length_needed(ids float8, probability float8,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz') RETURNS int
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

CREATE OR REPLACE FUNCTION @extschema@.short_code(n bigint, key bytea, len int DEFAULT 7,
    alphabet text DEFAULT '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz') RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_short_code';
COMMENT ON FUNCTION @extschema@.short_code(bigint, bytea, int, text) IS
    'A number enciphered with FF1 into a code that no other number has';

CREATE OR REPLACE FUNCTION @extschema@.short_code_decode(code text, key bytea,
    alphabet text DEFAULT '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz') RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_short_code_decode';
COMMENT ON FUNCTION @extschema@.short_code_decode(text, bytea, text) IS
    'The number that a short code stands for';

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

-- Writes the ledger, and keeps a counter's latest 1,000 claims. It never waits for another claim.
CREATE OR REPLACE FUNCTION @extschema@._idgen_record(
    counter oid, first_id bigint, last_id bigint, holder text)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO @extschema@._idgen_ledger
    VALUES (counter, first_id, last_id,
            coalesce(nullif(holder, ''),
                     concat_ws(' ', session_user || '@' || coalesce(host(inet_client_addr()), 'local'),
                               nullif(current_setting('application_name'), ''))),
            clock_timestamp());
    -- Reading the ledger can fail a serializable transaction at its commit, so few of those trim it.
    IF current_setting('transaction_isolation') = 'serializable' AND get_byte(uuid_send(gen_random_uuid()), 0) >= 4 THEN
        RETURN;
    END IF;
    DECLARE
        oldest_kept bigint := (
            SELECT l.first_id FROM @extschema@._idgen_ledger l WHERE seq = counter ORDER BY 1 DESC OFFSET 999 LIMIT 1);
    BEGIN
        DELETE FROM @extschema@._idgen_ledger WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM @extschema@._idgen_ledger l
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
FROM @extschema@._idgen_counters, @extschema@._idgen_counter_used(seq) AS used;
COMMENT ON VIEW @extschema@.idgen_counters IS
    'The counters of this coordinator, and what is left of each';

CREATE OR REPLACE VIEW @extschema@.idgen_ranges AS
SELECT namespace, name, first_id, last_id, holder, claimed_at
FROM @extschema@._idgen_ledger JOIN @extschema@._idgen_counters USING (seq);
COMMENT ON VIEW @extschema@.idgen_ranges IS
    'Who took which range, and when: the latest 1,000 of each counter';

-- Creating, retuning and dropping counters.

-- Refuses a read-only transaction, a shard and a bad name, and gives idgen.namespace.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_namespace(caller text, name text) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_namespace';

-- Holds claims back until this transaction ends.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_hold(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_hold';

-- Has DROP EXTENSION take a counter's sequence with it. A trigger calls it, so a restore does too.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_bind(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_bind';

CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_added() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_counter_bind(NEW.seq);
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER _idgen_counter_added AFTER INSERT ON @extschema@._idgen_counters
    FOR EACH ROW EXECUTE FUNCTION @extschema@._idgen_counter_added();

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
        WHEN c.max_value > block_end THEN
            format('max_value must be at most %s, where the block of datacenter %s ends, not %s', block_end, c.datacenter, c.max_value)
        WHEN c.max_value < c.min_value THEN format('max_value must be at least min_value, %s, not %s', c.min_value, c.max_value)
        WHEN c.step < 1 THEN format('step must be at least 1, not %s', c.step)
        WHEN c.max_claim < c.step THEN format('max_claim must be at least step, %s, not %s', c.step, c.max_claim)
    END;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
    RETURN c;
END
$$;

-- A counter's row, with claims held back until this transaction ends.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_held(caller text, counter text)
    RETURNS @extschema@._idgen_counters
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    space constant text := @extschema@._idgen_counter_namespace(caller, coalesce(counter, ''));
    c @extschema@._idgen_counters;
BEGIN
    SELECT * INTO c FROM @extschema@._idgen_counters WHERE namespace = space AND name = counter FOR UPDATE;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('counter "%s" does not exist in namespace "%s"', counter, space);
    END IF;
    PERFORM @extschema@._idgen_counter_hold(c.seq);
    RETURN c;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.range_create(name text, min_value bigint DEFAULT 1, max_value bigint DEFAULT 9223372036854775807,
    step int DEFAULT 1000, max_claim bigint DEFAULT 10000000, datacenter int DEFAULT NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    space constant text := @extschema@._idgen_counter_namespace('range_create'::text, coalesce(name, ''));
    sequence_name constant text := '@extschema@._idgen_counter_' || left(replace(gen_random_uuid()::text, '-', ''), 12);
    lowest constant bigint := CASE WHEN datacenter IS NULL THEN -9223372036854775807 ELSE 0 END;
    highest constant bigint := CASE WHEN datacenter IS NULL THEN 9223372036854775807 ELSE (1::bigint << 56) - 1 END;
    problem constant text := CASE
        WHEN num_nulls(min_value, max_value, step, max_claim) > 0 THEN 'min_value, max_value, step and max_claim must not be null'
        WHEN datacenter NOT BETWEEN 0 AND 127 THEN format('datacenter must be between 0 and 127, not %s', datacenter)
        WHEN min_value NOT BETWEEN lowest AND highest THEN format('min_value must be between %s and %s, not %s', lowest, highest, min_value)
    END;
    c @extschema@._idgen_counters;
BEGIN
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
    c := ROW(space, name, NULL, coalesce(datacenter::bigint << 56, 0) + min_value, max_value, step, max_claim, datacenter);
    c := @extschema@._idgen_counter_checked(c);
    EXECUTE format('CREATE SEQUENCE %s AS bigint MINVALUE -9223372036854775808 START %s', sequence_name, c.min_value);
    c.seq := sequence_name::regclass;
    PERFORM @extschema@._idgen_revoke_all(c.seq);
    EXECUTE format('GRANT SELECT ON SEQUENCE %s TO pg_database_owner', sequence_name);
    INSERT INTO @extschema@._idgen_counters SELECT c.* ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE duplicate_object USING
            MESSAGE = format('counter "%s" already exists in namespace "%s"', name, space),
            HINT = 'Retune it with range_alter().';
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.range_create(text, bigint, bigint, int, bigint, int) IS
    'Creates a counter';

CREATE OR REPLACE FUNCTION @extschema@.range_alter(name text, max_value bigint DEFAULT NULL, step int DEFAULT NULL,
    max_claim bigint DEFAULT NULL) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    c @extschema@._idgen_counters := @extschema@._idgen_counter_held('range_alter'::text, name);
    used constant bigint := @extschema@._idgen_counter_used(c.seq);
BEGIN
    c.max_value := coalesce(max_value, c.max_value);
    c.step := coalesce(step, c.step);
    c.max_claim := coalesce(max_claim, c.max_claim);
    c := @extschema@._idgen_counter_checked(c);
    IF c.max_value < used THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('max_value must be at least %s, which has been handed out, not %s', used, c.max_value);
    END IF;
    UPDATE @extschema@._idgen_counters SET max_value = c.max_value, step = c.step, max_claim = c.max_claim WHERE seq = c.seq;
END
$$;
COMMENT ON FUNCTION @extschema@.range_alter(text, bigint, int, bigint) IS
    'Retunes a counter; NULL keeps a value';

CREATE OR REPLACE FUNCTION @extschema@.range_drop(name text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    c constant @extschema@._idgen_counters := @extschema@._idgen_counter_held('range_drop'::text, name);
BEGIN
    DELETE FROM @extschema@._idgen_counters WHERE seq = c.seq;
    -- Also the rows of claims that had not committed when an earlier counter was dropped.
    DELETE FROM @extschema@._idgen_ledger WHERE seq NOT IN (SELECT seq FROM @extschema@._idgen_counters);
    IF EXISTS (SELECT FROM pg_sequence WHERE seqrelid = c.seq) THEN
        EXECUTE format('DROP SEQUENCE %s', c.seq);
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.range_drop(text) IS 'Drops a counter and its ledger';

-- Leases on shard numbers, and the entry that shards use.

CREATE OR REPLACE VIEW @extschema@.idgen_leases AS
SELECT namespace, shard_id, holder,
       CASE WHEN state = 'held' AND to_timestamp(expires_ms / 1000.0) <= clock_timestamp() THEN 'expired' ELSE state END AS state,
       to_timestamp(expires_ms / 1000.0) AS expires_at,
       to_timestamp(watermark_ms / 1000.0) AS watermark
FROM @extschema@._idgen_leases;
COMMENT ON VIEW @extschema@.idgen_leases IS 'The holder, expiry and watermark of each shard number';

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

-- Waits until the synchronous standbys have all that is committed.
CREATE OR REPLACE FUNCTION @extschema@._idgen_confirm() RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_confirm';

-- What a shard's worker calls. A commit's own wait for the standby ends without an error when it is
-- cancelled, so the waiting is done afterwards, and the reply leaves only if that succeeds. A
-- procedure that commits can have no SET clause, so every name is qualified.
CREATE OR REPLACE PROCEDURE @extschema@._idgen_exchange(request text, INOUT reply text) LANGUAGE plpgsql AS $$
BEGIN
    reply := @extschema@._idgen_serve(request);
    SET LOCAL synchronous_commit = local;
    COMMIT;
    PERFORM @extschema@._idgen_confirm();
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
        RAISE read_only_sql_transaction USING MESSAGE = format('cannot execute %s() in a read-only transaction', caller);
    END IF;
    SELECT * INTO class FROM pg_class WHERE oid = relation;
    IF class.relkind IS NULL OR class.relkind <> ALL (kinds) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a %s', relation, kind_name);
    ELSIF NOT pg_has_role(class.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of %s %s', kind_name, relation);
    END IF;
    RETURN class;
END
$$;

-- The column to move. Outside a dry run its table is locked, so that what we read stays true.
CREATE OR REPLACE FUNCTION @extschema@._idgen_live_column(caller text, tbl regclass, col name, dry_run boolean,
    OUT attnum smallint, OUT is_identity boolean, OUT expression text, OUT source regclass, OUT highest numeric)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    is_number boolean;
BEGIN
    IF num_nulls(tbl, col, dry_run) > 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'tbl, col and dry_run must not be null';
    END IF;
    IF (@extschema@._idgen_check_owner(caller, tbl, '{r,p}'::"char"[], 'table'::text)).relispartition THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s is a partition', tbl),
            HINT = format('Pass %s, which covers all its partitions.', pg_partition_root(tbl));
    END IF;
    IF NOT dry_run THEN
        EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl);
    END IF;
    SELECT a.attnum, a.attidentity <> '', pg_get_expr(d.adbin, d.adrelid), t.typcategory = 'N',
           CASE WHEN a.attidentity <> '' THEN pg_get_serial_sequence(tbl::text, col)::regclass
                ELSE (SELECT min(seqrelid)::regclass FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
                      WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass) END
    INTO attnum, is_identity, expression, is_number, source
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = tbl AND a.attname = col AND a.attnum > 0 AND NOT a.attisdropped;
    IF NOT FOUND THEN
        RAISE undefined_column USING MESSAGE = format('column "%s" of relation %s does not exist', col, tbl);
    ELSIF NOT is_number THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('column %s.%I does not hold numbers', tbl, col);
    END IF;
    EXECUTE format('SELECT max(%I) FROM %s', col, tbl) INTO highest;
END
$$;

-- The statements that make a sequence for a column, with a name that is free.
CREATE OR REPLACE FUNCTION @extschema@._idgen_new_sequence(tbl regclass, col name, suffix text, OUT name text, OUT statements text[])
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
         format('%s.%I', class.relnamespace::regnamespace, concat(stem, '_', suffix, nullif(n, 0))) AS candidate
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
            WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = w.oid
              AND old_sequence IS NULL) AS children (child)
    ), acls (acl) AS (
        SELECT coalesce(relacl, acldefault('r', relowner)) FROM writable JOIN pg_class USING (oid)
        UNION ALL
        SELECT attacl FROM writable JOIN pg_attribute ON attrelid = oid
    )
    SELECT ARRAY(
        SELECT format('GRANT USAGE ON SEQUENCE %s TO %s', sequence, string_agg(DISTINCT role, ', ' ORDER BY role))
        FROM acls, aclexplode(acl), coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') AS role
        WHERE privilege_type IN ('INSERT', 'UPDATE', 'USAGE') AND grantee <> (SELECT relowner FROM pg_class WHERE oid = tbl)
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

-- A type with its domains taken off.
CREATE OR REPLACE FUNCTION @extschema@._idgen_base_type(INOUT type oid, INOUT modifier int)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH RECURSIVE chain (oid, modifier, depth) AS (
        SELECT $1, $2, 0
        UNION ALL
        SELECT typbasetype, typtypmod, depth + 1 FROM chain JOIN pg_type USING (oid) WHERE typtype = 'd'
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
            (SELECT 10::numeric ^ digits - 1 FROM int4mi((base.modifier - 4) >> 16, (base.modifier - 4) & 2047) AS digits
             WHERE base.modifier >= 4 AND digits < 19)
    END
    FROM @extschema@._idgen_base_type($1, $2) AS base;
END;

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
            SELECT c.attrelid, c.attnum FROM pg_inherits JOIN pg_attribute c ON c.attrelid = inhrelid
            WHERE inhparent = h.attrelid AND c.attname = a.attname) AS next
    )
    SELECT string_agg(format('%s.%I (%s)', attrelid::regclass, attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attrelid, attnum),
           string_agg(format('ALTER TABLE %s ALTER COLUMN %I TYPE bigint;', attrelid::regclass, attname), ' ' ORDER BY attrelid, attnum)
    INTO columns, fixes
    FROM holders JOIN pg_attribute USING (attrelid, attnum)
    WHERE @extschema@._idgen_type_limit(atttypid, atttypmod) IS NOT NULL
      -- An inherited column is widened through its parent.
      AND NOT EXISTS (
          SELECT FROM pg_inherits i JOIN holders p ON p.attrelid = i.inhparent WHERE i.inhrelid = pg_attribute.attrelid AND attinhcount > 0);
    IF columns IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('a snowflake needs bigint, and does not fit %s', columns),
            DETAIL = 'Widening a column rewrites its table.',
            HINT = format('Run this first: %s', fixes);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_adopt(tbl regclass, col name, layout text DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record;
    generator record;
    statements text[] := '{}';
    next_id bigint;
    new_default text := '@extschema@.snowflake_next()';
BEGIN
    old := @extschema@._idgen_live_column('snowflake_adopt'::text, tbl, col, dry_run);
    IF NOT old.is_identity AND old.expression IS DISTINCT FROM format('nextval(%s::regclass)', '''' || replace(old.source::text, '''', '''''') || '''')
       OR old.source IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I is neither a serial nor an identity column', tbl, col),
            DETAIL = coalesce('Its default is ' || old.expression || '.', 'It has no default.');
    END IF;
    PERFORM @extschema@._idgen_check_wide(tbl, old.attnum);

    -- Taking an ID also shows that inserts will work: the shard is set, and the clock is not behind.
    next_id := CASE WHEN layout IS NULL THEN @extschema@.snowflake_next()
                    ELSE @extschema@.snowflake_min(clock_timestamp(), layout) END;
    IF has_sequence_privilege(old.source, 'SELECT, USAGE') THEN
        old.highest := greatest(old.highest, pg_sequence_last_value(old.source));
    END IF;
    IF old.highest >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %s.%I has reached %s, which is above the next snowflake, %s', tbl, col, old.highest, next_id),
            HINT = 'Choose a layout whose IDs are higher today. If the value is a snowflake from just now, wait a moment.';
    END IF;

    IF layout IS NOT NULL THEN
        generator := @extschema@._idgen_new_sequence(tbl, col, 'snowflake'::text);
        statements := generator.statements
            || @extschema@._idgen_grant_usage(generator.name, tbl, CASE WHEN NOT old.is_identity THEN old.source END)
            || format('SELECT @extschema@.snowflake_register(%L::regclass, %L::text, NULL::bigint)', generator.name, layout);
        new_default := format('@extschema@.snowflake_nextval(%L::regclass)', generator.name);
    END IF;
    IF old.is_identity THEN
        statements := format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', tbl, col) || statements;
    END IF;
    statements := statements || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', tbl, col, new_default);
    RETURN QUERY SELECT * FROM @extschema@._idgen_run(statements, dry_run);
    IF layout IS NOT NULL AND NOT dry_run THEN
        EXECUTE 'SELECT ' || new_default;
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_adopt(regclass, name, text, boolean) IS
    'Moves a serial or identity column onto snowflakes, and returns the statements';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revert(tbl regclass, col name, dry_run boolean DEFAULT false)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record;
    fresh record;
    ceiling bigint;
    -- The sequences that belong to this column, and that nothing outside its table uses.
    private regclass[];
    plain text;
    statements text[] := '{}';
BEGIN
    old := @extschema@._idgen_live_column('snowflake_revert'::text, tbl, col, dry_run);
    IF NOT coalesce(starts_with(old.expression, quote_ident((parse_ident('@extschema@'))[1]) || '.snowflake_next'), false) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the default of column %s.%I is not a snowflake', tbl, col),
            DETAIL = coalesce('It is ' || old.expression || '.', 'It has no default.');
    END IF;
    EXECUTE format('SELECT last_value FROM %s', coalesce(old.source, '@extschema@._idgen_ceiling'::regclass)) INTO ceiling;

    private := ARRAY(
        SELECT seqrelid FROM pg_depend own JOIN pg_sequence ON seqrelid = own.objid
        WHERE (own.classid, own.refclassid, own.refobjid, own.refobjsubid) = ('pg_class'::regclass, 'pg_class'::regclass, tbl, old.attnum)
          AND NOT EXISTS (
              SELECT FROM pg_depend use
              LEFT JOIN pg_attrdef d ON (use.classid, use.objid) = ('pg_attrdef'::regclass, d.oid)
              LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
              WHERE (use.refclassid, use.refobjid) = ('pg_class'::regclass, seqrelid)
                AND (a.attname = col AND coalesce(pg_partition_root(d.adrelid), d.adrelid) = tbl) IS NOT TRUE)
        ORDER BY 1);
    plain := (SELECT min(s::text) FROM unnest(private) AS s WHERE s NOT IN (SELECT seq FROM @extschema@._idgen_generators));
    IF plain IS NULL THEN
        fresh := @extschema@._idgen_new_sequence(tbl, col, 'seq'::text);
        plain := fresh.name;
        statements := fresh.statements;
    END IF;

    -- START too, so that TRUNCATE ... RESTART IDENTITY does not fall back under the snowflakes.
    statements := statements
        || format('ALTER SEQUENCE %s AS bigint INCREMENT BY 1 NO MAXVALUE NO CYCLE START WITH %s RESTART', plain,
                  floor(greatest(ceiling, old.highest)) + 1)
        || @extschema@._idgen_grant_usage(plain, tbl, old.source)
        || format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT nextval(%L::regclass)', tbl, col, plain);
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
        RAISE invalid_parameter_value USING MESSAGE = 'seq, server, servers and above must not be null';
    END IF;
    PERFORM @extschema@._idgen_check_owner('interleave_sequence'::text, seq, '{S}'::"char"[], 'sequence'::text);
    IF server NOT BETWEEN 1 AND servers THEN
        RAISE invalid_parameter_value USING MESSAGE = format('server must be between 1 and servers, %s, not %s', servers, server);
    END IF;
    SELECT * INTO definition FROM pg_sequence WHERE seqrelid = seq;
    IF definition.seqincrement < 0 THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('sequence %s counts down', seq);
    ELSIF EXISTS (SELECT FROM @extschema@._idgen_generators g WHERE g.seq = interleave_sequence.seq) THEN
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
            MESSAGE = format('sequence %s would go on from %s, which is above its maximum, %s', seq, first_value, definition.seqmax);
    END IF;
    -- START too, so that a RESTART stays in the lane.
    EXECUTE format('ALTER SEQUENCE %s START WITH %s RESTART', seq, first_value);
END
$$;
COMMENT ON FUNCTION @extschema@.interleave_sequence(regclass, int, int, bigint) IS
    'Makes a sequence count server, server + servers, ... so that it never meets those of other servers';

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
       issued, waits, refusals, reservations, values_in_hand, lease_left_ms * interval '1 ms' AS lease_left
FROM jsonb_to_recordset(@extschema@._idgen_status()) AS (
    kind text, name text, shard_id int, layout text, clock_lead_ms bigint, ceiling bigint, issued bigint,
    waits bigint, refusals bigint, reservations bigint, values_in_hand numeric, lease_left_ms bigint);
COMMENT ON VIEW @extschema@.idgen_status IS 'Each generator and counter that this database uses';

CREATE OR REPLACE FUNCTION @extschema@.idgen_check()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT * FROM jsonb_to_recordset(@extschema@._idgen_check()) AS (severity text, object text, finding text, hint text);
END;
COMMENT ON FUNCTION @extschema@.idgen_check() IS
    'What is wrong or about to be; no rows when all is well';

-- The production checklist, as far as it rests on tables and their defaults. A default's text is
-- only ever read, never run. The rest is in src/api/findings.rs.

-- Each column default that calls one of our functions. `arguments` is null unless the call is the
-- whole default, so that the column holds its result as it is.
CREATE OR REPLACE FUNCTION @extschema@._idgen_defaults() RETURNS TABLE (
    object text, relation oid, attnum smallint, type oid, modifier int, collation_oid oid,
    function name, arity smallint, expression text, arguments text, sequence regclass)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
BEGIN ATOMIC
    SELECT format('%s.%I', a.attrelid::regclass, a.attname), a.attrelid, a.attnum, base.type, base.modifier, a.attcollation,
           p.proname, p.pronargs, expression,
           CASE WHEN starts_with(uncast, call) THEN left(substr(uncast, length(call) + 1), -1) END,
           (SELECT min(seqrelid)::regclass FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
            WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass)
    FROM pg_extension e
    JOIN pg_depend member ON (member.refclassid, member.refobjid, member.classid, member.deptype)
                           = ('pg_extension'::regclass, e.oid, 'pg_proc'::regclass, 'e')
    JOIN pg_proc p ON p.oid = member.objid
    JOIN pg_depend use ON (use.refclassid, use.refobjid, use.classid) = ('pg_proc'::regclass, p.oid, 'pg_attrdef'::regclass)
    JOIN pg_attrdef d ON d.oid = use.objid
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum) AND a.attgenerated = ''
    JOIN pg_class c ON c.oid = a.attrelid AND NOT c.relispartition,
    @extschema@._idgen_base_type(a.atttypid, a.atttypmod) AS base,
    -- With no table named, this waits for no table's lock.
    pg_get_expr(d.adbin, CASE WHEN a.attgenerated = '' THEN 0::oid ELSE d.adrelid END) AS expression,
    regexp_replace(expression, '^\((.*)\)::[a-z ]+(\(\d+\))?$', '\1') AS uncast,
    format('%s.%I(', p.pronamespace::regnamespace, p.proname) AS call
    WHERE e.extname = 'idgen';
END;

-- Whether a collation sorts codes of an alphabet as "C" does. Pairs catch the likes of Czech "ch".
CREATE OR REPLACE FUNCTION @extschema@._idgen_sorts_as_c(collation_oid oid, alphabet text)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    result boolean;
BEGIN
    EXECUTE format('SELECT array_agg(code ORDER BY code COLLATE %s) = array_agg(code ORDER BY code COLLATE "C")
                    FROM string_to_table($1, NULL) a, string_to_table($1, NULL) b, textcat(a, b) code', collation_oid::regcollation)
    INTO result USING alphabet;
    RETURN result;
END
$$;

-- `no_shard_hint` is null if a shard is set. `reached` has how far each counter in use has come.
CREATE OR REPLACE FUNCTION @extschema@._idgen_schema_findings(no_shard_hint text, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH defaults AS MATERIALIZED (
        SELECT d.*, g.layout, g.shard_id,
               d.function IN ('snowflake_next', 'snowflake_nextval') AS is_snowflake,
               @extschema@._idgen_type_limit(d.type, d.modifier) AS max_number,
               CASE WHEN d.type IN ('varchar'::regtype, 'bpchar'::regtype) AND d.modifier >= 4 THEN d.modifier - 4 END AS max_length,
               replace(substring(d.arguments FROM '''((?:[^'']|'''')*)''::text'), '''''', '''') AS literal,
               CASE WHEN d.arguments ~ '^(alphabet =>.*)?$' AND d.arguments !~ 'len =>' THEN 21
                    ELSE substring(d.arguments FROM '(?:^|len => )(\d{1,5})(?:,|$)')::int END AS nanoid_length
        FROM @extschema@._idgen_defaults() d LEFT JOIN @extschema@._idgen_generators g ON g.seq = d.sequence
    ), sortable AS MATERIALIZED (
        SELECT object, collation_oid, CASE function
            WHEN 'ulid' THEN @extschema@.id_alphabet('crockford32'::text)
            WHEN 'typeid' THEN lower(@extschema@.id_alphabet('crockford32'::text) COLLATE "C")
            WHEN 'base62_encode' THEN @extschema@.id_alphabet('base62'::text)
            ELSE @extschema@.id_alphabet('hex'::text) END AS alphabet
        FROM defaults
        WHERE function IN ('ulid', 'typeid', 'base62_encode', 'uuidv7', 'idgen_uuidv7') AND arguments IS NOT NULL AND collation_oid <> 0
    ), missorting AS MATERIALIZED (
        SELECT * FROM (SELECT DISTINCT collation_oid, alphabet FROM sortable) AS pairs
        WHERE NOT @extschema@._idgen_sorts_as_c(collation_oid, alphabet)
    ), nanoids AS MATERIALIZED (
        SELECT object, nanoid_length,
               CASE WHEN arguments !~ '^[^'']*\(' THEN coalesce(length(literal), 64)
                    WHEN arguments ~ 'id_alphabet\(' AND lower(literal) IN ('url', 'base62', 'base58', 'base36', 'crockford32', 'hex', 'digits')
                    THEN length(@extschema@.id_alphabet(literal)) END AS radix,
               (SELECT sum(greatest(reltuples, pg_stat_get_live_tuples(oid)))::float8 FROM pg_class
                WHERE relkind = 'r' AND coalesce(pg_partition_root(oid), oid) = relation) AS row_count
        FROM defaults d
        WHERE function = 'nanoid' AND nanoid_length > 0
          AND EXISTS (SELECT FROM pg_index WHERE indrelid = relation AND indisunique AND indnkeyatts = 1 AND indkey[0] = d.attnum)
    )

    SELECT 'error', object, 'its default is a snowflake, but idgen.shard_id is not set', no_shard_hint
    FROM defaults
    WHERE no_shard_hint IS NOT NULL
      AND ((function, arity) = ('snowflake_next', 0) OR (function, arity) = ('snowflake_nextval', 1) AND layout IS NOT NULL AND shard_id IS NULL)

    UNION ALL
    SELECT 'error', object, format('its default uses sequence %s, which is not registered as a generator', sequence),
           format('Run SELECT snowflake_register(%L), with the layout that its IDs have.', sequence)
    FROM defaults
    WHERE function = 'snowflake_nextval' AND layout IS NULL AND sequence <> '@extschema@._idgen_ceiling'::regclass

    UNION ALL
    SELECT 'error', object, format('type %s is too narrow for a snowflake', format_type(type, modifier)), 'Change the column to bigint.'
    FROM defaults
    WHERE is_snowflake AND arguments IS NOT NULL AND max_number < @extschema@.snowflake_min('infinity'::timestamptz, coalesce(layout, 'idgen'))

    UNION ALL
    SELECT CASE WHEN at >= max_number THEN 'error' ELSE 'warning' END, object,
           format('type %s is too narrow for counter "%s", which is at %s', format_type(type, modifier), literal, at),
           'Change the column to bigint.'
    FROM defaults, coalesce((reached ->> literal)::numeric, (
        SELECT @extschema@._idgen_counter_used(seq) FROM @extschema@._idgen_counters
        WHERE name = literal AND namespace = current_setting('idgen.namespace'))) AS at
    WHERE function = 'range_next' AND at > 0.9 * max_number

    UNION ALL
    SELECT 'error', object, format('type %s is too short for its default, which has up to %s characters', format_type(type, modifier), needed),
           'Change the column to text.'
    FROM defaults, LATERAL (VALUES (CASE
        WHEN function = 'nanoid' THEN nanoid_length
        WHEN function = 'ulid' THEN 26
        WHEN function = 'typeid' THEN 26 + length(literal) + (literal <> '')::int
        WHEN function IN ('uuidv7', 'uuidv4', 'idgen_uuidv7', 'idgen_uuidv4') THEN 36
        WHEN function = 'base62_encode' THEN
            greatest(substring(arguments FROM '(?:, |width => )(\d{1,5})$')::int, CASE WHEN arguments ~ 'snowflake_next' THEN 11 END)
        WHEN is_snowflake THEN length(@extschema@.snowflake_min('infinity'::timestamptz, coalesce(layout, 'idgen'))::text)
    END)) AS length (needed)
    WHERE arguments IS NOT NULL AND max_length < needed

    UNION ALL
    SELECT 'warning', object, format('collation %s does not sort these IDs in their order', collation_oid::regcollation),
           'Give the column COLLATE "C", or store the IDs as uuid or bigint.'
    FROM sortable JOIN missorting USING (collation_oid, alphabet)

    UNION ALL
    SELECT 'warning', object,
           format('%s characters are too short for %s unique rows: the chance of a clash is over 1%%', nanoid_length, row_count::bigint),
           'Make the NanoID longer (see nanoid_length_needed()), or retry the insert on a clash.'
    FROM nanoids
    WHERE ln(greatest(row_count * (row_count - 1) / 2, 1e-9)) - nanoid_length * ln(greatest(radix, 2)::float8) > ln(-ln(0.99::float8))
      AND radix IS NOT NULL

    UNION ALL
    SELECT CASE WHEN remaining = 0 THEN 'error' ELSE 'warning' END, name,
           format('the counter is near its end: %s values are left in namespace "%s"', remaining, namespace),
           'Widen the columns that use it if need be, and raise max_value with range_alter().'
    FROM @extschema@.idgen_counters
    WHERE remaining <= 0.1 * (max_value::numeric - min_value);
END;

-- Who may use what. What is not granted here, an administrator grants on purpose.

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

-- The role that may call a function of ours from the start; NULL if there is none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_caller(function pg_proc) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    -- Decoders, encoders, bounds, and the generators that need no coordination.
    WHEN function.proparallel = 's' THEN 'PUBLIC'
    -- Choosing a shard takes a grant.
    WHEN function.proname IN ('snowflake_next', 'snowflake_nextval')
        THEN CASE WHEN 'shard_id' = ANY (function.proargnames) THEN NULL ELSE 'PUBLIC' END
    -- These check the caller's rights on the sequence that they are given.
    WHEN function.proname IN ('snowflake_advance', 'snowflake_rewind')
        THEN CASE WHEN 'seq' = ANY (function.proargnames) THEN 'PUBLIC' END
    WHEN function.proname IN (
        'snowflake_register', 'snowflake_adopt', 'snowflake_revert', 'interleave_sequence',
        'current_shard_id',
        -- These run with their caller's own rights.
        '_idgen_check_owner', '_idgen_live_column', '_idgen_new_sequence', '_idgen_grant_usage',
        '_idgen_run', '_idgen_base_type', '_idgen_type_limit', '_idgen_check_wide',
        '_idgen_exchange', '_idgen_confirm') THEN 'PUBLIC'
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
    function pg_proc;
    relation pg_class;
    role text;
BEGIN
    FOR function IN SELECT * FROM pg_proc WHERE oid = ANY (members) LOOP
        EXECUTE format('REVOKE ALL ON ROUTINE %s FROM %s', function.oid::regprocedure, (
            SELECT concat_ws(', ', 'PUBLIC', string_agg(grantee::regrole::text, ', '))
            FROM aclexplode(function.proacl) WHERE grantee NOT IN (0, function.proowner)));
        role := @extschema@._idgen_default_caller(function);
        IF role IS NOT NULL THEN
            EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %s', function.oid::regprocedure, role);
        END IF;
    END LOOP;

    FOR relation IN SELECT * FROM pg_class WHERE oid = ANY (members) LOOP
        PERFORM @extschema@._idgen_revoke_all(relation.oid::regclass);
        role := CASE
            WHEN relation.relkind = 'v' THEN 'pg_monitor'
            -- For snowflake_revert(); they and the rest also for pg_dump.
            WHEN relation.relname IN ('_idgen_ceiling', '_idgen_generators') THEN 'PUBLIC'
            ELSE 'pg_database_owner' END;
        EXECUTE format('GRANT SELECT ON %s TO %s', relation.oid::regclass, role);
    END LOOP;
END
$$;
