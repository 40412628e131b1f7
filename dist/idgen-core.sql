-- idgen 0.4.0, the core of the portable edition: the generators and decoders alone.
--
-- Run this as the database's owner, and then SELECT idgen_set_shard(N). The functions go into the
-- first schema of the search_path. idgen-portable.sql, which has the rest, installs over it.
--
-- Do not edit it. Tools take some characters for placeholders, so below they are spelt out, as
-- @question@, @colon@ and @dollar@. The last part of this file puts them back.
DO $idgen_frame$
DECLARE
    script pg_catalog.text := $idgen_script$
-- The settings under which the script runs.
--
-- It may run as a superuser, in a schema where other roles have created functions, operators and
-- aggregates. So that no call resolves to one of those, we take the schema off the search_path
-- before calling anything, and pass each of our functions arguments of exactly its types.
SET LOCAL search_path = pg_catalog, pg_temp;

-- The session's settings must not affect the objects that we create, so we change them until
-- restore_settings.sql. It is too late to set standard_conforming_strings, since the script is
-- parsed before it starts. So in these files only E'' strings may contain a backslash.
SELECT set_config('idgen_script.callers_settings', jsonb_object_agg(name, setting)::text, true)
FROM pg_settings WHERE name IN ('default_tablespace', 'default_table_access_method',
                                'transform_null_equals', 'array_nulls', 'quote_all_identifiers');
SET LOCAL default_tablespace = '';
SET LOCAL default_table_access_method = heap;
SET LOCAL transform_null_equals = off;
SET LOCAL array_nulls = on;
SET LOCAL quote_all_identifiers = off;

-- Every public function: the editions that have it, the role that may call it, and its comment.
--
-- If the role is NULL, only the function's owner may call it until someone grants that.
-- setup/privileges.sql applies the grants and the comments, once the functions exist.
SELECT set_config('idgen_script.api', jsonb_agg(api)::text, true) FROM (VALUES
    -- Issuing snowflakes
    ('snowflake_next()', 'both', 'PUBLIC',
     'Returns the next snowflake, which carries this database''s shard number.'),
    ('snowflake_next(bigint)', 'both', NULL,
     'Returns the next snowflake for a shard that no other database issues for.'),
    ('snowflake_next_as(text)', 'both', 'PUBLIC',
     'Returns the next snowflake in a given layout, with this database''s shard number.'),
    ('snowflake_next_as(text, bigint)', 'both', NULL,
     'Returns the next snowflake in a given layout, for a shard that no other database has.'),
    ('snowflake_next_for(bigint)', 'both', 'PUBLIC',
     'Returns the next snowflake for a logical shard. Any database can issue for any shard.'),
    ('snowflake_next_for(bigint, text)', 'both', 'PUBLIC',
     'Returns the next snowflake for a logical shard, in a given layout that has a node.'),
    ('snowflake_nextval(regclass)', 'native', 'PUBLIC',
     'Returns the next snowflake from a named generator.'),
    ('snowflake_nextval(regclass, bigint)', 'native', NULL,
     'Returns the next snowflake from a named generator, for a given shard.'),

    -- Looking after generators
    ('idgen_set_shard(bigint)', 'both', 'PUBLIC',
     'Sets this database''s shard number. NULL unsets it.'),
    ('current_shard_id()', 'both', 'PUBLIC',
     'Returns this database''s shard number, or NULL if it has none.'),
    ('snowflake_register(regclass, text, bigint)', 'native', 'PUBLIC',
     'Makes a sequence a named generator.'),
    ('snowflake_advance(bigint)', 'both', NULL,
     'Makes every later snowflake_next() higher than a given ID.'),
    ('snowflake_advance(bigint, regclass)', 'native', 'PUBLIC',
     'Makes every later ID of a named generator higher than a given ID.'),
    ('snowflake_rewind()', 'both', NULL,
     'Brings the generators back to the clock after it has leapt forward. IDs can repeat.'),
    ('snowflake_rewind(regclass)', 'native', 'PUBLIC',
     'Brings a named generator back to the clock after it has leapt forward. IDs can repeat.'),

    -- Reading IDs
    ('shard_id_of(bigint)', 'both', 'PUBLIC',
     'Returns the shard in a snowflake.'),
    ('shard_id_of(bigint, text)', 'both', 'PUBLIC',
     'Returns the shard in a snowflake of a given layout.'),
    ('node_of(bigint)', 'both', 'PUBLIC',
     'Returns the number of the database that issued a routed snowflake.'),
    ('node_of(bigint, text)', 'both', 'PUBLIC',
     'Returns the number of the database that issued a snowflake of a given layout.'),
    ('sequence_of(bigint)', 'both', 'PUBLIC',
     'Returns the count in a snowflake.'),
    ('sequence_of(bigint, text)', 'both', 'PUBLIC',
     'Returns the count in a snowflake of a given layout.'),
    ('timestamp_of(bigint)', 'both', 'PUBLIC',
     'Returns the time in a snowflake.'),
    ('timestamp_of(bigint, text)', 'both', 'PUBLIC',
     'Returns the time in a snowflake of a given layout.'),
    ('timestamp_of(uuid)', 'both', 'PUBLIC',
     'Returns the time in a UUID of version 1, 6 or 7, and NULL for any other version.'),
    ('timestamp_of(text)', 'both', 'PUBLIC',
     'Returns the time in a snowflake, UUID, ULID, TypeID or prefixed ID that is given as text.'),
    ('id_inspect(text, text)', 'both', 'PUBLIC',
     'Returns the format of an ID, and the fields that it holds.'),
    ('id_is_valid(text, text)', 'both', 'PUBLIC',
     'Returns whether text is exactly an ID of a given format, with nothing around it.'),
    ('snowflake_layout(text)', 'both', 'PUBLIC',
     'Describes a layout: its fields, its rate and when it ends.'),
    ('snowflake_make(timestamptz, bigint, bigint)', 'both', 'PUBLIC',
     'Builds a snowflake from a time, a shard and a count.'),
    ('snowflake_make(timestamptz, bigint, bigint, text)', 'both', 'PUBLIC',
     'Builds a snowflake of a given layout from a time, a shard and a count.'),

    -- Finding rows by time
    ('snowflake_min(timestamptz)', 'both', 'PUBLIC',
     'Returns the lowest snowflake of the millisecond that holds a time.'),
    ('snowflake_min(timestamptz, text)', 'both', 'PUBLIC',
     'Returns the lowest snowflake of the time unit that holds a time, in a given layout.'),
    ('uuidv7_min(timestamptz)', 'both', 'PUBLIC',
     'Returns the lowest UUIDv7 of the millisecond that holds a time.'),
    ('ulid_min(timestamptz)', 'both', 'PUBLIC',
     'Returns the lowest ULID of the millisecond that holds a time.'),
    ('created_between(bigint, timestamptz, timestamptz)', 'both', 'PUBLIC',
     'Returns whether a snowflake was made in a range of time. It can use an index on the ID.'),
    ('created_between(bigint, timestamptz, timestamptz, text)', 'both', 'PUBLIC',
     'Returns whether a snowflake of a given layout was made in a range of time.'),
    ('created_between(uuid, timestamptz, timestamptz)', 'both', 'PUBLIC',
     'Returns whether a UUIDv7 or a ULID was made in a range of time. It can use an index.'),
    ('uuidv7_between(uuid, timestamptz, timestamptz)', 'both', 'PUBLIC',
     'Returns whether a UUID is of version 7, and was made in a range of time.'),
    ('ulid_between(text, timestamptz, timestamptz)', 'both', 'PUBLIC',
     'Returns whether text is an upper-case ULID that was made in a range of time.'),

    -- UUIDs, ULIDs and TypeIDs
    ('uuidv7()', 'both', 'PUBLIC',
     'Returns a UUID of version 7, which sorts by its time.'),
    ('idgen_uuidv7()', 'both', 'PUBLIC',
     'Returns a UUID of version 7. Unlike uuidv7(), this name is never a built-in function''s.'),
    ('uuidv4()', 'both', 'PUBLIC',
     'Returns a random UUID.'),
    ('idgen_uuidv4()', 'both', 'PUBLIC',
     'Returns a random UUID. Unlike uuidv4(), this name is never a built-in function''s.'),
    ('uuidv7_at(timestamptz)', 'both', 'PUBLIC',
     'Returns a random UUIDv7 that is dated at a given time.'),
    ('ulid()', 'both', 'PUBLIC',
     'Returns a new UUIDv7, written as a ULID.'),
    ('ulid_at(timestamptz)', 'both', 'PUBLIC',
     'Returns a random ULID that is dated at a given time.'),
    ('ulid_to_uuid(text)', 'both', 'PUBLIC',
     'Converts a ULID to a uuid.'),
    ('uuid_to_ulid(uuid)', 'both', 'PUBLIC',
     'Converts a uuid to a ULID.'),
    ('typeid(text)', 'both', 'PUBLIC',
     'Returns a new UUIDv7, written as a TypeID with a given prefix.'),
    ('typeid_to_uuid(text)', 'both', 'PUBLIC',
     'Returns the uuid in a TypeID.'),
    ('typeid_prefix(text)', 'both', 'PUBLIC',
     'Returns the prefix of a TypeID.'),
    ('uuid_to_typeid(text, uuid)', 'both', 'PUBLIC',
     'Converts a uuid to a TypeID with a given prefix.'),
    ('typeid_decode(text, text)', 'both', 'PUBLIC',
     'Returns the uuid in a TypeID, or NULL if the text is not a TypeID with this prefix.'),

    -- Text IDs
    ('nanoid(int, text)', 'both', 'PUBLIC',
     'Returns uniformly random text.'),
    ('id_alphabet(text)', 'both', 'PUBLIC',
     'Returns the characters of url, base62, base58, base36, crockford32, hex or digits.'),
    ('nanoid_collision_probability(float8, int, text)', 'both', 'PUBLIC',
     'Returns the chance that any two of this many NanoIDs are equal.'),
    ('nanoid_length_needed(float8, float8, text)', 'both', 'PUBLIC',
     'Returns the shortest length at which NanoIDs stay within a given chance of a collision.'),
    ('base62_encode(bigint, int)', 'both', 'PUBLIC',
     'Writes a number in base 62, padded to a given width.'),
    ('base62_decode(text)', 'both', 'PUBLIC',
     'Reads a number that is written in base 62.'),
    ('prefixed_id(text, bigint)', 'both', 'PUBLIC',
     'Writes a bigint key as text with a prefix, for URLs and JSON.'),
    ('prefixed_id_decode(text, text)', 'both', 'PUBLIC',
     'Returns the key in a prefixed ID, or NULL if the text is not one with this prefix.'),
    ('short_code(bigint, bytea, int, text)', 'native', 'PUBLIC',
     'Enciphers a number with FF1, into a code that no other number has.'),
    ('short_code_decode(text, bytea, text)', 'native', 'PUBLIC',
     'Returns the number that a short code stands for.'),
    ('short_code_decode(text, bytea, int, text)', 'native', 'PUBLIC',
     'Returns the number that a short code stands for, and refuses a code of another length.'),

    -- Moving keys
    ('idgen_migration_plan(regclass[], text, boolean)', 'both', 'PUBLIC',
     'Returns the statements that move tables'' keys onto snowflakes. It changes nothing.'),
    ('idgen_widening_plan(regclass[], boolean)', 'both', 'PUBLIC',
     'Returns the statements that widen tables'' keys to bigint. It changes nothing.'),
    ('idgen_abort_plan(regclass[])', 'both', 'PUBLIC',
     'Returns the statements that undo an unfinished online plan. It changes nothing.'),
    ('snowflake_adopt(regclass, name, text, boolean)', 'both', 'PUBLIC',
     'Moves a serial or identity column onto snowflakes, and returns the statements that it ran.'),
    ('snowflake_revert(regclass, name, boolean)', 'both', 'PUBLIC',
     'Moves a column back to a plain sequence, and returns the statements that it ran.'),
    ('idgen_catch_up(boolean)', 'both', NULL,
     'Advances each generator and counter above the values in the columns that use it.'),
    ('interleave_sequence(regclass, int, int, bigint)', 'native', 'PUBLIC',
     'Makes a sequence skip the values that the same sequence gives on other servers.'),

    -- Counters and leases
    ('range_next(text)', 'native', NULL,
     'Returns a counter''s next value, from the ranges that this database holds.'),
    ('range_claim(text, bigint)', 'native', NULL,
     'Takes a range of values from a counter. No rollback gives it back.'),
    ('range_advance(text, bigint)', 'native', NULL,
     'Makes every later range of a counter start above a given value.'),
    ('range_create(text, bigint, bigint, int, bigint, int)', 'native', NULL,
     'Creates a counter.'),
    ('range_alter(text, bigint, int, bigint)', 'native', NULL,
     'Changes a counter''s limit or the size of its ranges. NULL keeps a value.'),
    ('range_drop(text)', 'native', NULL,
     'Drops a counter, and the record of its ranges.'),
    ('shard_release(bigint)', 'native', NULL,
     'Stops issuing for a shard number, and hands its lease back.'),
    ('shard_revoke(bigint)', 'native', NULL,
     'Refuses to renew the lease on a shard number for its current holder.'),
    ('_idgen_serve(text)', 'native', NULL,
     'Hands ranges and leases to a shard. Grant it to the role that shards connect as.'),
    ('_idgen_exchange(text, text)', 'native', 'PUBLIC',
     'Calls _idgen_serve() for a shard''s background worker, and commits the answer.'),

    -- Monitoring
    ('idgen_check()', 'both', 'pg_monitor',
     'Lists what is wrong, or soon will be. It returns no rows when all is well.'),
    ('idgen_health()', 'native', 'pg_monitor',
     'Returns the status and the findings as one document, for a health endpoint.'),
    ('idgen_version()', 'both', 'PUBLIC',
     'Returns the release of idgen that is running.')
) AS api (signature, editions, granted_to, comment);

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
            MESSAGE = 'this database has the native edition of idgen',
            DETAIL = 'That has all the functions of the portable edition.';
    END IF;
    -- Without one of these, a function that has one of our names is the user's.
    IF NOT EXISTS (SELECT FROM pg_proc WHERE oid = ANY (earlier)
                     AND proname IN ('_idgen_installed', '_idgen_presets')) THEN
        earlier := '{}';
    END IF;
    IF coalesce(to_regclass('_idgen.tick_idgen'), to_regclass('_idgen.tick_twitter')) IS NOT NULL
    THEN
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
    IF string_to_array(release, '.')::int[] > string_to_array('0.4.0', '.')::int[] THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database has idgen %s, and this script is of 0.4.0',
                             release),
            HINT = 'Run the script of that release, or of a later one.';
    END IF;

    PERFORM set_config('idgen_script.earlier_release', coalesce(release, ''), true);
    PERFORM set_config('idgen_script.earlier_members', earlier::text, true);
    PERFORM set_config('idgen_script.earlier_rows',
                       ARRAY(SELECT ctid FROM pg_proc WHERE oid = ANY (earlier))::text, true);
    PERFORM set_config('idgen_script.own_schema_hint', 'Give idgen a schema of its own: '
        'CREATE SCHEMA idgen; SET search_path = idgen; and run this script again.', true);
END
$$;

-- The core would drop the helpers that the rest of the edition needs.
DO $$
BEGIN
    IF to_regprocedure('@extschema@.idgen_check()')
       = ANY (current_setting('idgen_script.earlier_members')::oid[]) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this database has the whole portable edition of idgen, and this is its core',
            HINT = 'Run idgen-portable.sql.';
    END IF;
END
$$;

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
               OR starts_with(proname::text, '_idgen_') AND '@extschema@' = '@extschema@')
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

-- Creates our own schemas. _idgen has the tables and sequences, out of the way of tools that list,
-- compare, truncate, restart or grant on everything in an application's schema.
--
-- The native edition also has a schema for its helper functions. The portable edition keeps those
-- beside its public functions, because a restore without privileges would close such a schema.
DO $$
DECLARE
    name text;
    role text;
BEGIN
    FOREACH name IN ARRAY array_remove(ARRAY['_idgen', '@extschema@'], '@extschema@') LOOP
        CONTINUE WHEN
            to_regnamespace(name) = ANY (current_setting('idgen_script.earlier_members')::oid[]);
        -- Rails creates every schema of its schema dump before it creates the extensions, so this
        -- one may exist. Its owner could replace our objects, so we drop it and create it again.
        IF to_regnamespace(name) IS NOT NULL THEN
            EXECUTE format('DROP SCHEMA %I', name);
        END IF;
        EXECUTE format('CREATE SCHEMA %I', name);
        -- Take back what ALTER DEFAULT PRIVILEGES has granted.
        FOR role IN
            SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM pg_namespace, aclexplode(nspacl) WHERE nspname = name AND grantee <> nspowner
        LOOP
            EXECUTE format('REVOKE ALL ON SCHEMA %I FROM %s', name, role);
        END LOOP;
    END LOOP;
EXCEPTION WHEN dependent_objects_still_exist THEN
    RAISE duplicate_schema USING
        MESSAGE = format('schema "%s" already exists, and is not empty', name),
        HINT = 'idgen needs a schema of that name. Rename yours.';
END
$$;

-- The portable edition's sequences and views. pg_dump dumps them like any others. Each is created
-- if it is missing, so that this file also upgrades and mends.

COMMENT ON SCHEMA _idgen IS 'The state of idgen 0.4.0';

-- snowflakes/portable_ticks.sql says how the sequences are used.
DO $$
DECLARE
    sequence_name text;
    first bigint;
    is_any_missing boolean := false;
BEGIN
    FOR sequence_name, first IN
        -- If a layout that is in use became a preset, it would start on new sequences, and lose its
        -- last tick.
        WITH presets (name, sequence_bits) AS (
            VALUES ('idgen', 10), ('routed', 5), ('instagram', 10), ('twitter', 12),
                   ('discord', 12), ('pgedge', 12), ('sonyflake', 8), ('sonyflake_v1', 8),
                   ('mastodon', 16), ('js53', 8))
        SELECT part || name, start FROM presets, LATERAL (
            VALUES ('counter_', 1), ('fine_', 1 << sequence_bits), ('tick_', 0)) AS p (part, start)
        UNION ALL
        SELECT part || class, start FROM generate_series(0, 20) AS class, LATERAL (
            VALUES ('counter_', 1 << class), ('fine_', 1024), ('coarse_', 1)) AS p (part, start)
        UNION ALL
        -- upgrade/portable_from_0.2.0.sql reads these places and `other_layouts`.
        SELECT part || place, 0
        FROM generate_series(1, 8) AS place, unnest(ARRAY['tick_', 'epoch_', 'fields_']) AS part
        UNION ALL
        VALUES ('version', 0), ('other_layouts', 0)
    LOOP
        CONTINUE WHEN to_regclass('_idgen.' || sequence_name) IS NOT NULL;
        is_any_missing := true;
        EXECUTE format('CREATE SEQUENCE _idgen.%I AS bigint MINVALUE -9223372036854775808
                        START %s INCREMENT %s', sequence_name, first, greatest(first, 1));
    END LOOP;
    -- An earlier release has fewer.
    PERFORM set_config('idgen_script.has_lost_sequences', (is_any_missing AND (
        current_setting('idgen_script.earlier_release') = '0.4.0'
        OR current_setting('idgen_script.earlier_release') <> '' AND '_idgen.tick_idgen'::regclass
           <> ALL (current_setting('idgen_script.earlier_members')::oid[])))::text, true);
END
$$;

-- The query of _idgen.shard_number. A refresh keeps the row that the view has, unless
-- _idgen_store_shard() has asked for another. A restore finds no row to keep.
CREATE OR REPLACE FUNCTION _idgen.kept_shard_number() RETURNS TABLE (database bigint, shard_id int)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted constant text := current_setting('idgen_portable.new_shard', true);
BEGIN
    IF wanted <> '' THEN
        RETURN QUERY SELECT oid::bigint, nullif(wanted, 'none')::int
        FROM pg_database WHERE datname = current_database();
    ELSE
        RETURN QUERY SELECT * FROM _idgen.shard_number;
    END IF;
END
$$;

DO $$
BEGIN
    -- This view exists only to be locked. An advisory lock would not do, since any role can take
    -- one, nor a table, since VACUUM and ANALYZE lock it.
    IF to_regclass('_idgen.turn') IS NULL THEN
        CREATE VIEW _idgen.turn AS SELECT;
    END IF;

    -- A materialized view's rows are in no dump and no publication, and pg_upgrade keeps them. The
    -- row has its database's OID, since a copy of a template has another.
    IF to_regclass('_idgen.shard_number') IS NULL THEN
        CREATE MATERIALIZED VIEW _idgen.shard_number AS SELECT * FROM _idgen.kept_shard_number()
        WITH NO DATA;
        REFRESH MATERIALIZED VIEW _idgen.shard_number;
    END IF;
    IF to_regclass('_idgen.shard_number_key') IS NULL THEN
        CREATE UNIQUE INDEX shard_number_key ON _idgen.shard_number (database);
    END IF;

    -- 0.2.0 kept its number in these. Its dumps of the data alone, and its publications, name them.
    IF to_regclass('_idgen.identity') IS NULL THEN
        CREATE MATERIALIZED VIEW _idgen.identity AS SELECT gen_random_uuid() AS identity;
    END IF;
    IF to_regclass('_idgen.shard') IS NULL THEN
        CREATE TABLE _idgen.shard (
            database bigint,
            identity uuid,
            shard_id int NOT NULL,
            PRIMARY KEY (database, identity));
    END IF;
END
$$;

-- Trims and validates text that users pass in, and quotes it in error messages.

-- White space and zero-width characters, for use inside a regular expression's brackets.
CREATE OR REPLACE FUNCTION @extschema@._idgen_padding() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN E' \\t-\\r\\u0085\\u00a0\\u00ad\\u1680\\u2000-\\u200f\\u2028-\\u202f\\u205f-\\u2069\\u3000'
    || E'\\ufeff';

-- A regular expression for a character that a message would show as nothing, or as a plain space.
CREATE OR REPLACE FUNCTION @extschema@._idgen_invisible() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN E'[\\u0001-\\u001f\\u007f-\\u009f' || ltrim(@extschema@._idgen_padding()) || ']';

-- Removes that padding from both ends. Overlong text is rejected first, before it is copied.
CREATE OR REPLACE FUNCTION @extschema@._idgen_trimmed(value text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF octet_length(value) > 131072 THEN
        PERFORM @extschema@._idgen_malformed('ID'::text, value, 'It is too long.'::text, ''::text);
    END IF;
    RETURN regexp_replace(value COLLATE "C",
                          format('^[%1$s]+|[%1$s]+$', @extschema@._idgen_padding()), '', 'g');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_code_point(symbol text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- In an encoding other than UTF8, ascii() fails on a multibyte character.
    hex constant text := CASE WHEN getdatabaseencoding() = 'UTF8' OR octet_length(symbol) = 1
        THEN to_hex(ascii(symbol)) ELSE encode(convert_to(symbol, 'SQL_ASCII'), 'hex') END;
BEGIN
    RETURN 'U+' || upper(lpad(hex, greatest(length(hex), 4), '0') COLLATE "C");
END
$$;

-- A user's text in double quotes, cut short so that a message stays readable.
CREATE OR REPLACE FUNCTION @extschema@._idgen_quoted(value text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (
    SELECT '"' || coalesce(string_agg(
               CASE WHEN symbol COLLATE "C" ~ @extschema@._idgen_invisible()
                    THEN '<' || @extschema@._idgen_code_point(symbol) || '>' ELSE symbol END,
               '' ORDER BY place), '') || CASE WHEN length(value) > 100 THEN '..."' ELSE '"' END
    FROM string_to_table(left(value, 100), NULL) WITH ORDINALITY AS s (symbol, place));

-- An empty `hint` is left out, here and below.
CREATE OR REPLACE FUNCTION @extschema@._idgen_malformed(
    kind text, value text, cause text, hint text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    message constant text := format('invalid %s: %s', kind, @extschema@._idgen_quoted(value));
BEGIN
    IF hint = '' THEN
        RAISE invalid_text_representation USING MESSAGE = message, DETAIL = cause;
    END IF;
    RAISE invalid_text_representation USING MESSAGE = message, DETAIL = cause, HINT = hint;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_bad_character(
    kind text, value text, place int, hint text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    symbol constant text COLLATE "C" := substr(value, place, 1);
BEGIN
    -- A dash or a Cyrillic letter can look just like a character that is allowed.
    IF symbol > '~' AND symbol !~ @extschema@._idgen_invisible() THEN
        hint := format('That character is %s, which is not ASCII.',
                       @extschema@._idgen_code_point(symbol));
    END IF;
    PERFORM @extschema@._idgen_malformed(kind, value, format(
        'Character %s at position %s is not allowed.', @extschema@._idgen_quoted(symbol), place),
        hint);
END
$$;

-- Raises an error unless `allowed` matches all of `value`, naming the first unmatched character.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_characters(
    kind text, value text, allowed text, hint text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    matched constant int := length(substring(value COLLATE "C", '^(' || allowed || ')'));
BEGIN
    IF matched < length(value) THEN
        PERFORM @extschema@._idgen_bad_character(kind, value, matched + 1, hint);
    END IF;
END
$$;

-- Returns what follows the first `skipped` characters of `value`, if that is `len` of `digit`.
-- `base` is how a message goes on after "characters".
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_digits(
    kind text, value text, skipped int, digit text, len int, base text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text COLLATE "C" := substr(value, skipped + 1);
BEGIN
    IF length(digits) <> len OR digits !~ ('^' || digit || '*$') THEN
        PERFORM @extschema@._idgen_check_characters(
            kind, value, format('.{%s}%s*', skipped, digit), ''::text);
        PERFORM @extschema@._idgen_malformed(kind, value, format(
            'Expected %s characters%s, found %s.', len, base, length(digits)), ''::text);
    END IF;
    RETURN digits;
END
$$;

-- Whether text is a prefix, as of a TypeID, and not empty.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_prefix(prefix text) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN octet_length(prefix) <= 63 AND prefix COLLATE "C" ~ '^[a-z]([a-z_]*[a-z])@question@$';

-- The checked prefix of `value`, with its underscore. It is empty if there is none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_prefix_in(kind text, value text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    start text COLLATE "C";
    prefix text COLLATE "C";
    matched int;
BEGIN
    IF octet_length(value) > 131072 THEN
        PERFORM @extschema@._idgen_malformed(kind, value, 'It is too long.'::text, ''::text);
    END IF;
    start := coalesce(substring(value COLLATE "C", '^.*_'), '');
    prefix := left(start, -1);
    IF start = '' OR @extschema@._idgen_is_prefix(prefix) THEN
        RETURN start;
    END IF;
    matched := length(substring(prefix, '^(@question@:[a-z][a-z_]*)@question@'));
    IF matched < length(prefix) OR prefix = '' THEN
        PERFORM @extschema@._idgen_bad_character(kind, value, matched + 1, ''::text);
    ELSIF right(prefix, 1) = '_' THEN
        PERFORM @extschema@._idgen_bad_character(kind, value, matched, ''::text);
    END IF;
    PERFORM @extschema@._idgen_malformed(kind, value, format(
        'The prefix has %s characters, and 63 is the most.', matched), ''::text);
END
$$;

-- Conversions between timestamps and Unix time, and a range check that many functions use.

-- A time in Unix milliseconds, rounded down. An infinite time gives an infinite number.
CREATE OR REPLACE FUNCTION @extschema@._idgen_unix_ms(ts timestamptz) RETURNS numeric
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN floor(extract(epoch FROM ts AT TIME ZONE 'UTC') * 1000);

-- Adds days and microseconds separately, since multiplying an interval has only float8's precision.
CREATE OR REPLACE FUNCTION @extschema@._idgen_time_at(unix_us bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ('epoch'::timestamp + unix_us / 86400000000 * interval '1 day'
                           + unix_us % 86400000000 * interval '1 microsecond') AT TIME ZONE 'UTC';

-- The clock in Unix milliseconds. We add half a microsecond, since the float8 can be just under a
-- whole millisecond, and would then be rounded down to the one before.
CREATE OR REPLACE FUNCTION @extschema@._idgen_now_ms() RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN floor(date_part('epoch', clock_timestamp()) * 1000 + 0.0005)::bigint;

CREATE OR REPLACE FUNCTION @extschema@._idgen_iso(unix_ms numeric) RETURNS text
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF abs(unix_ms) > 253370764800000 THEN
        RETURN unix_ms || ' ms from 1970';
    END IF;
    RETURN rtrim(rtrim(to_char(@extschema@._idgen_time_at(unix_ms::bigint * 1000)
                               AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24@colon@MI@colon@SS.MS'), '0'), '.') || 'Z';
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_within(
    name text, value bigint, low bigint, high bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value NOT BETWEEN low AND high THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s must be between %s and %s, not %s', name, low, high, value);
    END IF;
    RETURN value;
END
$$;

-- Parses and describes layouts. A layout is written as a preset, a list of fields, or a preset and
-- the fields to change.

-- Each preset's array has the epoch and the unit in milliseconds; the bits of the time, the shard,
-- the counter and the node; and the offsets of those three.
CREATE OR REPLACE FUNCTION @extschema@._idgen_presets() RETURNS jsonb
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN '{"idgen":        [1735689600000,  1, 41, 13, 10, 0, 10,  0, 0],
         "routed":       [1735689600000,  1, 41, 13,  5, 5, 10,  0, 5],
         "instagram":    [1314220021721,  1, 41, 13, 10, 0, 10,  0, 0],
         "twitter":      [1288834974657,  1, 41, 10, 12, 0, 12,  0, 0],
         "discord":      [1420070400000,  1, 42, 10, 12, 0, 12,  0, 0],
         "pgedge":       [1672531200000,  1, 41, 10, 12, 0, 12,  0, 0],
         "sonyflake":    [1735689600000, 10, 39, 16,  8, 0,  0, 16, 0],
         "sonyflake_v1": [1409529600000, 10, 39, 16,  8, 0,  0, 16, 0],
         "sonyflake_v2": [1735689600000, 10, 39, 16,  8, 0,  0, 16, 0],
         "mastodon":     [            0,  1, 48,  0, 16, 0,  0,  0, 0],
         "js53":         [1735689600000,  1, 40,  5,  8, 0,  8,  0, 0]}'::jsonb;

-- Parses an epoch in ISO 8601 or Unix milliseconds. NULL unless it is a whole millisecond in the
-- years 1 to 9998.
CREATE OR REPLACE FUNCTION @extschema@._idgen_epoch_ms(value text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The caller has removed all white space, including that between a date and its time.
    parts constant text[] := coalesce(
        regexp_match(regexp_replace(value, '(utc|gmt)$', ''),
                     '^([0-9]{4})-([0-9]{2})-([0-9]{2})(@question@@colon@t@question@([0-9].*))@question@$'),
        regexp_match(value, '^([0-9]{4})([0-9]{2})([0-9]{2})t([0-9].*)$'));
    clock text[];
    zone text[];
    unix_ms numeric;
BEGIN
    IF value ~ '^[+-]@question@[0-9]{1,40}$' THEN
        unix_ms := value::numeric;
    ELSE
        zone := regexp_match(coalesce(parts[4], '00'),
            '^([0-9:.]+)(@question@@colon@z|([+-])([01][0-9]|2[0-5])(@question@::@question@([0-5][0-9])(@question@::@question@([0-5][0-9]))@question@)@question@)@question@$');
        clock := coalesce(
            regexp_match(zone[1], '^([0-9]{2})(@question@::([0-9]{2})(@question@::([0-9]{2})([.][0-9]{1,9})@question@)@question@)@question@$'),
            regexp_match(zone[1], '^([0-9]{2})([0-9]{2})(@question@:([0-9]{2})([.][0-9]{1,9})@question@)@question@$'));
        -- Validate first: make_date() would raise an error, and catching it takes a subtransaction.
        IF parts IS NULL OR clock IS NULL OR parts[1] = '0000' OR parts[2]::int NOT BETWEEN 1 AND 12
        THEN
            RETURN NULL;
        ELSIF date_part('month', make_date(parts[1]::int, parts[2]::int, 1) + (parts[3]::int - 1))
              <> parts[2]::int
           OR clock[1]::int > 23 OR clock[2]::int > 59 OR clock[3]::int > 60 THEN
            RETURN NULL;
        END IF;
        unix_ms := 1000 * (
            (make_date(parts[1]::int, parts[2]::int, parts[3]::int) - date '1970-01-01') * 86400.0
            + clock[1]::int * 3600 + coalesce(clock[2]::int, 0) * 60
            + least(coalesce(clock[3]::int, 0), 59) + coalesce(clock[4]::numeric, 0)
            - coalesce((zone[2] || '1')::int * (
                zone[3]::int * 3600 + coalesce(zone[4]::int, 0) * 60 + coalesce(zone[5]::int, 0)
              ), 0));
    END IF;
    IF unix_ms = trunc(unix_ms) AND unix_ms >= -62135596800000 AND unix_ms < 253370764800000 THEN
        RETURN unix_ms;
    END IF;
    RETURN NULL;
END
$$;

-- Returns `fields` in the form of _idgen_presets(), or else a `problem` that says what is wrong.
CREATE OR REPLACE FUNCTION @extschema@._idgen_parse_layout(
    layout text, OUT fields jsonb, OUT problem text)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names constant text[] := '{epoch,unit,time,shard,sequence,node}';
    rules constant text[] := ARRAY[
        'an ISO 8601 time or Unix time, in whole milliseconds, in the years 1 to 9998',
        '1ms to 1s', '1 to 63 bits', '0 to 31 bits', '0 to 31 bits', '0 to 31 bits'];
    -- Unicode's white space in a UTF8 database. Other encodings lack most of it, so only ASCII's.
    spaces constant text := CASE WHEN getdatabaseencoding() = 'UTF8'
        THEN E'[ \\t-\\r\\u0085\\u00a0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000]'
        ELSE E'[ \\t-\\r]' END;
    parts text[] :=
        regexp_split_to_array(lower(regexp_replace(layout COLLATE "C", spaces, '', 'g')), ',');
    -- Messages quote these.
    typed_parts constant text[] := regexp_split_to_array(layout COLLATE "C", ',');
    has_preset constant boolean := strpos(parts[1], '=') = 0;
    seen text[] := '{}';
    part text;
    typed text COLLATE "C";
    name text;
    value text;
    number numeric;
    low_fields text[];
    written text[];
    shift int := 0;
BEGIN
    fields := @extschema@._idgen_presets() -> CASE WHEN has_preset THEN parts[1] ELSE 'idgen' END;
    IF fields IS NULL THEN
        problem := 'unknown preset ' || @extschema@._idgen_quoted(btrim(typed_parts[1]));
        RETURN;
    END IF;
    low_fields := CASE WHEN (fields -> 7)::int > 0 THEN '{sequence,node,shard}'
                       ELSE '{shard,node,sequence}' END;
    FOR place IN 1 + has_preset::int .. cardinality(parts) LOOP
        part := parts[place];
        typed := typed_parts[place];
        name := split_part(part, '=', 1);
        value := substr(part, length(name) + 2);
        number := CASE
            WHEN name = 'epoch' THEN @extschema@._idgen_epoch_ms(value)
            WHEN name <> 'unit' THEN substring(value, '^[+]@question@0*([0-9]{1,2})$')::int
            WHEN value ~ 'ms$' THEN substring(value, '^[+]@question@0*([0-9]{1,4})ms$')::int
            ELSE substring(value, '^[+]@question@0*([0-9])s$')::int * 1000 END;
        problem := CASE
            WHEN strpos(part, '=') = 0
            THEN @extschema@._idgen_quoted(btrim(typed)) || ' is not name=value'
            WHEN name = ANY (seen) THEN format('field "%s" is given twice', name)
            WHEN name <> ALL (names)
            THEN 'unknown field ' || @extschema@._idgen_quoted(btrim(split_part(typed, '=', 1)))
            WHEN number IS NULL OR name = 'unit' AND number NOT BETWEEN 1 AND 1000
                                OR name = 'time' AND number NOT BETWEEN 1 AND 63
                                OR name IN ('shard', 'sequence', 'node') AND number > 31
            THEN format('field "%s" must be %s, not %s', name, rules[array_position(names, name)],
                        @extschema@._idgen_quoted(btrim(substring(typed, '=(.*)'))))
        END;
        IF problem IS NOT NULL THEN
            RETURN;
        END IF;
        fields := jsonb_set(fields, ARRAY[(array_position(names, name) - 1)::text],
                            to_jsonb(number));
        seen := seen || name;
    END LOOP;

    IF NOT has_preset THEN
        problem := (SELECT format('field "%s" is missing', wanted) FROM unnest(names) AS wanted
                    WHERE wanted <> ALL (seen || '{unit,node}'::text[]) LIMIT 1);
    END IF;
    -- The fields that were written share out their places, in the order in which they were. One
    -- with no bits has offset 0, so that orders which give the same IDs give one layout.
    written := ARRAY(SELECT field FROM unnest(seen) AS field WHERE field = ANY (low_fields));
    FOR place IN REVERSE 3 .. 1 LOOP
        name := low_fields[place];
        IF name = ANY (seen) THEN
            name := written[cardinality(written)];
            written := trim_array(written, 1);
        END IF;
        number := fields -> (array_position(names, name) - 1);
        fields := jsonb_set(fields, ARRAY[(array_position(names, name) + 2)::text],
                            to_jsonb(CASE number WHEN 0 THEN 0 ELSE shift END));
        shift := shift + number;
    END LOOP;
END
$$;

-- A layout's fields. The other functions take this row as `l`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_fields(layout text,
    OUT epoch_ms bigint, OUT unit_ms int, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT node_bits int, OUT shard_shift int, OUT sequence_shift int,
    OUT node_shift int, OUT low_bits int, OUT max_id bigint, OUT preset text)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields jsonb := @extschema@._idgen_presets() -> layout;
    problem text;
BEGIN
    IF fields IS NOT NULL THEN
        preset := replace(layout, '_v2', '');
    ELSIF octet_length(layout) > 131072 THEN
        problem := 'it is too long';
    ELSE
        SELECT * INTO fields, problem FROM @extschema@._idgen_parse_layout(layout);
        preset := (SELECT min(key) FROM jsonb_each(@extschema@._idgen_presets())
                   WHERE value = fields);
    END IF;
    epoch_ms := (fields -> 0)::bigint;
    unit_ms := (fields -> 1)::int;
    time_bits := (fields -> 2)::int;
    shard_bits := (fields -> 3)::int;
    sequence_bits := (fields -> 4)::int;
    node_bits := (fields -> 5)::int;
    shard_shift := (fields -> 6)::int;
    sequence_shift := (fields -> 7)::int;
    node_shift := (fields -> 8)::int;
    low_bits := shard_bits + sequence_bits + node_bits;
    -- No ID is negative, so a 64-bit layout ends where the sign bit would be set.
    max_id := 9223372036854775807 >> greatest(63 - time_bits - low_bits, 0);
    IF preset IS NOT NULL AND problem IS NULL THEN
        RETURN;
    END IF;
    problem := coalesce(problem, CASE
        WHEN time_bits + low_bits > 64 THEN format(
            'fields "time", "shard"%s and "sequence" add up to %s bits, and 64 is the most',
            CASE WHEN node_bits > 0 THEN ', "node"' END, time_bits + low_bits)
        WHEN epoch_ms + ((max_id >> low_bits) + 1.0) * unit_ms > 9.2e15 THEN format(
            'field "time" of %s bits reaches past the end of timestamptz', time_bits) END);
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid layout %s: %s', @extschema@._idgen_quoted(layout), problem),
            HINT = 'Write a preset (idgen, routed, instagram, twitter, discord, pgedge, sonyflake, '
                   'sonyflake_v1, sonyflake_v2, mastodon, js53), the fields epoch, unit, time, '
                   'shard, node and sequence as name=value, or a preset and the fields to change.';
    END IF;
END
$$;

-- Returns `layout` unchanged, after a warning if its epoch is probably a year, a date or a count of
-- seconds, or its shard's width a shard's number. SQL has nowhere to record that it has warned
-- which a parallel query may write. Instead, the planner inlines the callers, and evaluates this
-- only once if the layout is a constant.
CREATE OR REPLACE FUNCTION @extschema@._idgen_with_warning(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plain constant text COLLATE "C" :=
        lower(regexp_replace(left(layout, 1000) COLLATE "C", '[[@colon@space:]]', '', 'g'));
    epoch_ms constant numeric := substring(plain, '(@question@:^|,)epoch=[+]@question@0*([1-9][0-9]{0,10})(@question@:,|$)');
    shard_bits constant int := substring(plain, ',shard=[+]@question@0*([0-9]{1,2})(@question@:,|$)');
BEGIN
    IF epoch_ms IS NOT NULL THEN
        RAISE WARNING 'epoch=% is read as Unix milliseconds, which is %',
            epoch_ms, @extschema@._idgen_iso(epoch_ms) USING
            HINT = 'If it is in seconds, add three zeros. Write a year or a date as 2020-01-01.';
    ELSIF shard_bits IS NOT NULL AND plain !~ '(^|,)(time|node|sequence)=' THEN
        RAISE WARNING 'shard=% in a layout is a width in bits, and not a shard''s number',
            shard_bits USING
            HINT = 'Set the number with idgen_set_shard(). '
                   'If you mean the width, give that of sequence too.';
    END IF;
    RETURN layout;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_describe_layout(layout text,
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz,
    OUT javascript_safe boolean)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
    node constant text := 'node=' || l.node_bits;
    low_fields text[];
    lowest_bits int;
BEGIN
    -- The shard and the counter, from high to low; the node goes between them where that is right.
    low_fields := ARRAY['shard=' || l.shard_bits, 'sequence=' || l.sequence_bits];
    lowest_bits := l.sequence_bits;
    IF l.shard_bits > 0 AND l.sequence_shift > l.shard_shift THEN
        low_fields := ARRAY[low_fields[2], low_fields[1]];
        lowest_bits := l.shard_bits;
    END IF;
    low_fields := CASE
        WHEN l.node_bits = 0 THEN low_fields
        WHEN l.node_shift = lowest_bits THEN ARRAY[low_fields[1], node, low_fields[2]]
        WHEN l.node_shift = 0 THEN low_fields || node
        ELSE node || low_fields END;
    spec := format('epoch=%s, unit=%sms, time=%s, %s', @extschema@._idgen_iso(l.epoch_ms::numeric),
                   l.unit_ms, l.time_bits, array_to_string(low_fields, ', '));
    epoch := @extschema@._idgen_time_at(l.epoch_ms * 1000);
    unit := l.unit_ms * interval '1 ms';
    time_bits := l.time_bits;
    shard_bits := l.shard_bits;
    sequence_bits := l.sequence_bits;
    ids_per_second := (1000::bigint << l.sequence_bits) / l.unit_ms;
    ends_at := @extschema@._idgen_time_at(
        (l.epoch_ms + ((l.max_id >> l.low_bits) + 1) * l.unit_ms) * 1000);
    javascript_safe := l.max_id < 1::bigint << 53;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(layout text DEFAULT 'idgen',
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz,
    OUT javascript_safe boolean)
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_describe_layout(@extschema@._idgen_with_warning(layout));

-- The portable edition's functions that read a snowflake's fields, and build one from its fields.

CREATE OR REPLACE FUNCTION @extschema@._idgen_check_id(id bigint, max_id bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF id < 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('snowflake must be 0 or more, not %s', id);
    ELSIF id > max_id THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('snowflake %s is above the layout''s highest ID, %s', id, max_id),
            HINT = 'Pass the layout that the ID was made with.';
    END IF;
    RETURN id;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_shard_id_of(id bigint, layout text)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
BEGIN
    RETURN @extschema@._idgen_check_id(id, l.max_id) >> l.shard_shift
        & ((1::bigint << l.shard_bits) - 1);
END
$$;

-- Returns `layout` unchanged if it has a node.
CREATE OR REPLACE FUNCTION @extschema@._idgen_with_node(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
BEGIN
    IF l.node_bits = 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('layout "%s" has no node bits',
                             coalesce(l.preset, (@extschema@._idgen_describe_layout(layout)).spec)),
            HINT = 'Use routed, or another layout that has the field node.';
    END IF;
    RETURN layout;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_node_of(id bigint, layout text)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(@extschema@._idgen_with_node(layout));
BEGIN
    RETURN @extschema@._idgen_check_id(id, l.max_id) >> l.node_shift
        & ((1::bigint << l.node_bits) - 1);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_sequence_of(id bigint, layout text)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
BEGIN
    RETURN @extschema@._idgen_check_id(id, l.max_id) >> l.sequence_shift
        & ((1::bigint << l.sequence_bits) - 1);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_timestamp_of(id bigint, layout text)
    RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
BEGIN
    RETURN @extschema@._idgen_time_at(1000 * (
        l.epoch_ms + (@extschema@._idgen_check_id(id, l.max_id) >> l.low_bits) * l.unit_ms));
END
$$;

-- These have their default layout's numbers written in, to avoid looking the layout up.
CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@extschema@._idgen_check_id(id, 9223372036854775807) >> 10 & 8191)::int;

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@extschema@._idgen_check_id(id, 9223372036854775807) >> 5 & 31)::int;

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@extschema@._idgen_check_id(id, 9223372036854775807) & 1023)::int;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_time_at(
    (1735689600000 + (@extschema@._idgen_check_id(id, 9223372036854775807) >> 23)) * 1000);

-- Builds an ID of node 0. A tick is a time unit's number with the counter below it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_id_of(l record, tick bigint, shard_id bigint)
    RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter constant bigint := tick & ((1::bigint << l.sequence_bits) - 1);
BEGIN
    RETURN tick >> l.sequence_bits << l.low_bits
         | (shard_id << l.shard_shift) | (counter << l.sequence_shift);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
    unix_ms constant numeric := @extschema@._idgen_unix_ms(ts);
    ends_ms constant bigint := l.epoch_ms + ((l.max_id >> l.low_bits) + 1) * l.unit_ms;
    problem text;
BEGIN
    PERFORM @extschema@._idgen_within(
        'shard_id'::text, shard_id, 0::bigint, (1::bigint << l.shard_bits) - 1);
    PERFORM @extschema@._idgen_within(
        'sequence'::text, sequence, 0::bigint, (1::bigint << l.sequence_bits) - 1);
    IF unix_ms < l.epoch_ms OR unix_ms >= ends_ms THEN
        problem := format(
            'time %s is outside the layout, which runs from %s until %s',
            @extschema@._idgen_iso(unix_ms), @extschema@._idgen_iso(l.epoch_ms::numeric),
            @extschema@._idgen_iso(ends_ms::numeric));
        IF unix_ms >= ends_ms THEN
            RAISE datetime_field_overflow USING MESSAGE = problem;
        END IF;
        RAISE datetime_field_overflow USING MESSAGE = problem,
            HINT = 'For older times, pass a layout with an earlier epoch, such as twitter. '
                   '"Backfilling from created_at" in docs/migrating.md has a recipe.';
    END IF;
    RETURN @extschema@._idgen_id_of(
        l, (unix_ms::bigint - l.epoch_ms) / l.unit_ms << l.sequence_bits | sequence, shard_id);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_make(ts, shard_id, sequence, 'idgen'::text);

CREATE OR REPLACE FUNCTION @extschema@._idgen_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
    elapsed_ms constant numeric := @extschema@._idgen_unix_ms(ts) - l.epoch_ms;
BEGIN
    IF elapsed_ms < 0 THEN
        RETURN 0;
    ELSIF elapsed_ms >= ((l.max_id >> l.low_bits) + 1) * l.unit_ms THEN
        RETURN l.max_id;
    END IF;
    RETURN elapsed_ms::bigint / l.unit_ms << l.low_bits;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_min(ts, 'idgen'::text);

-- The overloads that take a layout. Each passes it through _idgen_with_warning().
CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_shard_id_of(id, @extschema@._idgen_with_warning(layout));

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_node_of(id, @extschema@._idgen_with_warning(layout));

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_sequence_of(id, @extschema@._idgen_with_warning(layout));

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint, layout text) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_timestamp_of(id, @extschema@._idgen_with_warning(layout));

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_make(ts, shard_id, sequence, @extschema@._idgen_with_warning(layout));

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_min(ts, @extschema@._idgen_with_warning(layout));

-- Who may call the functions that run with their owner's rights, and can stop or repeat IDs.
--
-- A grant is not enough. A restore without privileges gives every function to PUBLIC, and one under
-- ALTER DEFAULT PRIVILEGES gives them to the roles named there. We tell such a grant from one that
-- was meant by its also being on _idgen_store_shard(), which nobody grants on purpose.

-- The role outside any SECURITY DEFINER function.
CREATE OR REPLACE FUNCTION @extschema@._idgen_caller() RETURNS name
    LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('role'), 'none')::name, session_user);

CREATE OR REPLACE FUNCTION @extschema@._idgen_caller_has_every_function() RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN has_function_privilege(@extschema@._idgen_caller(),
                                  '@extschema@._idgen_store_shard(bigint)'::regprocedure, 'EXECUTE')
        AND NOT pg_has_role(@extschema@._idgen_caller(), current_user, 'USAGE');
END
$$;

-- The roles that have every function in one of those two ways. 0 is PUBLIC.
CREATE OR REPLACE FUNCTION @extschema@._idgen_careless_grantees() RETURNS SETOF oid
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT grantee FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
    WHERE oid = '@extschema@._idgen_store_shard(bigint)'::regprocedure AND grantee <> proowner
      AND (grantee = 0 OR grantee IN (
          SELECT (aclexplode(defaclacl)).grantee FROM pg_default_acl WHERE defaclobjtype = 'f'));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_check_caller(function text) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT @extschema@._idgen_caller_has_every_function()
       OR pg_has_role(@extschema@._idgen_caller(), 'pg_database_owner', 'USAGE') THEN
        RETURN true;
    ELSIF EXISTS (SELECT FROM @extschema@._idgen_careless_grantees() AS role WHERE CASE role
                  WHEN 0 THEN true ELSE pg_has_role(@extschema@._idgen_caller(), role, 'USAGE') END)
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for function %s', function),
            DETAIL = 'A restore or default privileges have opened all of idgen to this role.',
            HINT = 'Run idgen''s script again, which takes that back. Then grant by name.';
    END IF;
    RETURN true;
END
$$;

-- The portable edition's shard number. It is stored in a view: only a superuser could store it as
-- a custom setting, and any role could then override that with SET.

CREATE OR REPLACE FUNCTION @extschema@.current_shard_id() RETURNS int
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- After a restore of the schema alone, the materialized view is not populated.
    IF NOT (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.shard_number'::regclass) THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT shard_id FROM _idgen.shard_number
            JOIN pg_database d ON d.oid::bigint = database WHERE datname = current_database());
END
$$;

-- The shard number, declared IMMUTABLE so that it becomes a constant in the cached plans of the
-- functions that issue IDs. _idgen_store_shard() runs ALTER FUNCTION on this, which invalidates
-- those plans in every session.
CREATE OR REPLACE FUNCTION @extschema@._idgen_planned_shard() RETURNS int
    LANGUAGE plpgsql IMMUTABLE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    number constant int := @extschema@.current_shard_id();
BEGIN
    -- A cached plan outlives this transaction, whose snapshot may predate a change of the shard. So
    -- if a transaction that may be invisible to us has deleted a row, we return NULL, and each call
    -- then looks the shard up.
    IF number IS NULL THEN
        RETURN NULL;
    ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
          AND EXISTS (SELECT FROM _idgen.shard_number
                      WHERE age(xmax) <= age(pg_snapshot_xmin(pg_current_snapshot())::xid)) THEN
        RETURN NULL;
    END IF;
    RETURN number;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_store_shard(shard_id bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A caller who could not have called this directly has come through a function of its owner's.
    IF @extschema@._idgen_caller_has_every_function()
       AND NOT pg_has_role(@extschema@._idgen_caller(), 'pg_database_owner', 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of database %I', current_database());
    END IF;
    PERFORM @extschema@._idgen_within('shard_id'::text, shard_id, 0::bigint, 8191::bigint);
    PERFORM set_config('idgen_portable.new_shard', coalesce(shard_id::text, 'none'), true);
    IF (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.shard_number'::regclass) THEN
        -- So that calls go on meanwhile.
        REFRESH MATERIALIZED VIEW CONCURRENTLY _idgen.shard_number;
    ELSE
        REFRESH MATERIALIZED VIEW _idgen.shard_number;
    END IF;
    PERFORM set_config('idgen_portable.new_shard', '', true);
    ALTER FUNCTION @extschema@._idgen_planned_shard() IMMUTABLE;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_set_shard(shard_id bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_set_shard() in a read-only transaction';
    ELSIF NOT pg_has_role('pg_database_owner', 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of database %I', current_database());
    END IF;
    PERFORM @extschema@._idgen_store_shard(shard_id);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_no_shard_hint() RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN 'Run SELECT @extschema@.idgen_set_shard(N), '
       'with a number from 0 to 8191 that no other database uses.';

-- The portable edition's clock rule.

-- Any role can SET a name that no library defines, so the lead counts only in the owner's sessions.
CREATE OR REPLACE FUNCTION @extschema@._idgen_clock_rule(OUT lead_ms numeric, OUT wait_ms numeric)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    lead text := nullif(current_setting('idgen.max_clock_lead', true), '');
    wait constant text := nullif(current_setting('idgen.max_clock_wait', true), '');
BEGIN
    IF NOT pg_has_role(session_user, 'pg_database_owner', 'MEMBER') THEN
        lead := NULL;
    END IF;
    -- A bare number is milliseconds.
    lead_ms := CASE WHEN lead IS NULL THEN 1000 WHEN lead = '-1' THEN 'infinity'
                    WHEN lead ~ '^[0-9]+$' THEN lead::numeric
                    ELSE extract(epoch FROM lead::interval) * 1000 END;
    wait_ms := CASE WHEN wait IS NULL THEN 2000 WHEN wait ~ '^[0-9]+$' THEN wait::numeric
                    ELSE extract(epoch FROM wait::interval) * 1000 END;
END
$$;

-- Returns once an ID that is dated `at_ms` may be issued, or refuses.
CREATE OR REPLACE FUNCTION @extschema@._idgen_wait_until(at_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rule record := @extschema@._idgen_clock_rule();
    behind_ms numeric;
BEGIN
    LOOP
        behind_ms := at_ms - @extschema@._idgen_now_ms();
        EXIT WHEN behind_ms <= rule.lead_ms;
        IF behind_ms - rule.lead_ms > rule.wait_ms THEN
            RAISE system_error USING
                MESSAGE = format('the clock is %s s behind the last snowflake',
                                 round(behind_ms / 1000, 1)),
                HINT = 'If the clock is wrong, set it. If it was ahead and is right now, '
                       'see snowflake_rewind().';
        END IF;
        -- No longer at a time, so that a clock that is put right ends the wait.
        PERFORM pg_sleep(least(behind_ms - rule.lead_ms, 100) / 1000);
        rule.wait_ms := rule.wait_ms - least(behind_ms - rule.lead_ms, 100);
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_check_not_ended(l record, unit bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF unit > l.max_id >> l.low_bits THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = 'the layout has no IDs left',
            HINT = 'Check the server''s clock. If it is right, move to a layout that lasts longer.';
    END IF;
END
$$;

-- -1 before the layout's epoch.
CREATE OR REPLACE FUNCTION @extschema@._idgen_unit_at(l record, unix_ms bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN unix_ms < l.epoch_ms THEN -1 ELSE (unix_ms - l.epoch_ms) / l.unit_ms END;
END
$$;

-- The generators.
--
-- A generator hands out rising numbers, called ticks. They count time in periods, with a counter
-- below that, which carries into the time. Its last tick is the sum of three sequences:
--
--   counter  gets one nextval() for each ID;
--   fine     gets a nextval(), which adds a period, from whoever finds the tick a little behind the
--            clock;
--   coarse   is raised with setval(), under a lock, when the tick is further behind.
--
-- None of them ever falls. Call fine + coarse the base. A caller reads the base before and after
-- its nextval() of the counter, and keeps counter + base only if the two readings are equal. That
-- was then the base at the instant of its nextval(). A later nextval() gives a higher counter and
-- meets a base that is no lower, so no two callers keep the same tick.
--
-- A committed write flushes the WAL of every nextval() and setval() that it has seen, so no crash,
-- and no failover to a synchronous standby, brings back the tick of an ID that a row holds.
--
-- A preset has a generator of its own, whose period is its time unit. Other layouts cannot: a
-- sequence that was created on first use would go with a rollback, and one that was taken from a
-- pool would need a label, which a reset or a margin spoils. So they share 21 generators, by their
-- rate. Those count 1,024 ticks to a millisecond of Unix time, and the counter of class n steps by
-- 2^n. Such a tick means the same in any layout.

-- The generator for a row of _idgen_fields().
CREATE OR REPLACE FUNCTION @extschema@._idgen_generator(l record,
    OUT counter regclass, OUT fine regclass, OUT coarse regclass, OUT step bigint,
    OUT origin_ms bigint, OUT period_ms bigint, OUT period_ticks bigint, OUT class int)
    LANGUAGE plpgsql STABLE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF l.preset IS NOT NULL THEN
        counter := '_idgen.counter_' || l.preset;
        fine := '_idgen.fine_' || l.preset;
        coarse := '_idgen.tick_' || l.preset;
        step := 1;
        origin_ms := l.epoch_ms;
        period_ms := l.unit_ms;
        period_ticks := 1::bigint << l.sequence_bits;
        RETURN;
    END IF;
    -- The smallest step with which a time unit has no more ticks than the layout has room for.
    class := 0;
    WHILE 1::bigint << (class + l.sequence_bits) < l.unit_ms * 1024 LOOP
        class := class + 1;
    END LOOP;
    counter := '_idgen.counter_' || class;
    fine := '_idgen.fine_' || class;
    coarse := '_idgen.coarse_' || class;
    step := 1 << class;
    origin_ms := 0;
    period_ms := 1;
    period_ticks := 1024;
END
$$;

-- One layout for each generator.
CREATE OR REPLACE FUNCTION @extschema@._idgen_layout_of_each_generator() RETURNS SETOF text
    LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT jsonb_object_keys(@extschema@._idgen_presets())
    UNION ALL
    SELECT format('epoch=0, unit=%sms, time=40, shard=0, sequence=%s',
                  least(1 << greatest(class - 10, 0), 1000), greatest(10 - class, 0))
    FROM generate_series(0, 20) AS class;
END;

-- The planner inlines these two.
CREATE OR REPLACE FUNCTION @extschema@._idgen_value(sequence regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN coalesce(pg_sequence_last_value(sequence), 0);

CREATE OR REPLACE FUNCTION @extschema@._idgen_base(fine regclass, coarse regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN @extschema@._idgen_value(fine) + @extschema@._idgen_value(coarse);

-- A generator's tick as a layout has it: the time unit's number, with the counter below it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tick_in_layout(l record, g record, tick bigint)
    RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unit_ticks constant bigint := l.unit_ms * 1024;
BEGIN
    IF g.class IS NULL THEN
        RETURN tick;
    END IF;
    tick := tick - l.epoch_ms * 1024;
    -- We stop just past the layout's end, where a shift could overflow.
    RETURN least(tick / unit_ticks, (l.max_id >> l.low_bits) + 1) << l.sequence_bits
         | (tick % unit_ticks / g.step);
END
$$;

-- The time of a generator's last tick; NULL if it has had none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_last_ms(g record) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN g.origin_ms + g.period_ms * (nullif(
        @extschema@._idgen_value(g.counter) + @extschema@._idgen_base(g.fine, g.coarse), 0)
        / g.period_ticks);
END
$$;

-- Sets a generator's coarse sequence. By `purpose`, its next tick is then:
--
--   advance  no earlier than `period`;
--   follow   no earlier than that, nor than the clock;
--   rewind   in that period.
--
-- It moves by whole periods, so the counter runs on, and the low bits stay even at low traffic.
--
-- A message to a client that is not reading would block, and with it the lock's queue.
CREATE OR REPLACE FUNCTION @extschema@._idgen_set_period(
    counter regclass, fine regclass, coarse regclass, step bigint, period_ticks bigint,
    origin_ms bigint, period_ms bigint, period bigint, purpose text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET lock_timeout = '1min' SET client_min_messages = error
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    periods bigint;
BEGIN
    -- The weakest mode that excludes itself. Any role can hold ROW EXCLUSIVE on any relation, by
    -- passing its OID to a sequence function and catching the error.
    LOCK TABLE _idgen.turn IN SHARE UPDATE EXCLUSIVE MODE;
    -- The caller read the clock before it queued. A generator that was moved only that far would
    -- still be behind, so every new caller would join the queue, and it would never drain.
    IF purpose = 'follow' THEN
        period := greatest(period, (@extschema@._idgen_now_ms() - origin_ms) / period_ms);
    END IF;
    periods := period - (@extschema@._idgen_value(counter) + @extschema@._idgen_base(fine, coarse)
                         + step) / period_ticks;
    IF periods > 0 OR purpose = 'rewind' THEN
        periods := setval(coarse, @extschema@._idgen_value(coarse) + periods * period_ticks);
    END IF;
    -- The rollback frees the lock at once, as a cancel does.
    RAISE SQLSTATE 'IDGEN';
EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
    RETURN period;
END
$$;

-- The same for a row of _idgen_generator(), and the period that holds `to_ms`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_move(g record, to_ms bigint, purpose text)
    RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The coarse sequence of a class is above this once it has been used, and a margin is not.
    in_use constant bigint := 1::bigint << 40;
BEGIN
    IF g.class IS NOT NULL AND purpose <> 'rewind'
        AND @extschema@._idgen_value(g.coarse) < in_use
    THEN
        to_ms := greatest(to_ms, @extschema@._idgen_next_ms_after_0_2_0(g.class));
    END IF;
    PERFORM @extschema@._idgen_set_period(
        g.counter, g.fine, g.coarse, g.step, g.period_ticks, g.origin_ms, g.period_ms,
        (to_ms - g.origin_ms) / g.period_ms, purpose);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_next_tick(l record, g record) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most_fine_periods constant int := 8;
    -- Every call reads this, so an upgrade can wait for all callers by locking one sequence.
    gate constant bigint := pg_sequence_last_value('_idgen.version');
    -- We read the clock once, so that a slow caller does not chase it.
    now_ms constant bigint := @extschema@._idgen_now_ms();
    now_period constant bigint := (now_ms - g.origin_ms) / g.period_ms;
    base bigint;
    tick bigint;
BEGIN
    -- Each round moves the generator to the clock, or has met someone else who did.
    FOR attempt IN 1 .. 1000 LOOP
        base := @extschema@._idgen_base(g.fine, g.coarse);
        tick := base + @extschema@._idgen_value(g.counter) + g.step;
        IF tick / g.period_ticks < now_period - most_fine_periods THEN
            PERFORM @extschema@._idgen_move(g, now_ms, 'follow'::text);
            CONTINUE;
        ELSIF tick / g.period_ticks < now_period THEN
            tick := nextval(g.fine);
            CONTINUE;
        ELSIF tick / g.period_ticks > now_period THEN
            -- Before nextval(), so that a refusal does not push the generator further ahead.
            PERFORM @extschema@._idgen_check_not_ended(
                l, @extschema@._idgen_tick_in_layout(l, g, tick) >> l.sequence_bits);
            PERFORM @extschema@._idgen_wait_until(
                g.origin_ms + tick / g.period_ticks * g.period_ms);
            base := @extschema@._idgen_base(g.fine, g.coarse);
        END IF;
        tick := base + nextval(g.counter);
        CONTINUE WHEN base <> @extschema@._idgen_base(g.fine, g.coarse)
                   OR tick / g.period_ticks < now_period;
        IF tick / g.period_ticks > now_period THEN
            PERFORM @extschema@._idgen_wait_until(
                g.origin_ms + tick / g.period_ticks * g.period_ms);
        END IF;
        RETURN tick;
    END LOOP;
    RAISE system_error USING
        MESSAGE = 'could not issue a snowflake in 1000 attempts',
        DETAIL = 'The generator''s sequences moved each time.';
END
$$;

-- A NULL `shard_id` is the database's.
CREATE OR REPLACE FUNCTION @extschema@._idgen_issue(layout text, shard_id bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
    now_unit constant bigint := @extschema@._idgen_unit_at(l, @extschema@._idgen_now_ms());
    g record := @extschema@._idgen_generator(l);
    number bigint;
    node bigint := 0;
    tick bigint;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot make a snowflake in a read-only transaction';
    END IF;
    -- A setting can note the warning here, since no parallel query issues snowflakes.
    IF l.preset IS NULL AND current_setting('idgen_portable.warned_at', true)
                            IS DISTINCT FROM statement_timestamp()::text THEN
        PERFORM set_config('idgen_portable.warned_at', statement_timestamp()::text, true),
                @extschema@._idgen_with_warning(layout);
    END IF;
    number := coalesce(@extschema@._idgen_planned_shard(), @extschema@.current_shard_id());
    shard_id := coalesce(shard_id, CASE l.shard_bits WHEN 0 THEN 0 END, number);
    IF shard_id IS NULL OR number IS NULL AND l.node_bits > 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'idgen.shard_id is not set', HINT = @extschema@._idgen_no_shard_hint();
    ELSIF l.node_bits > 0 THEN
        node := number;
    END IF;
    IF node >> l.node_bits > 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database''s number, %s, does not fit the layout''s node, whose '
                             'highest is %s', node, (1::bigint << l.node_bits) - 1),
            HINT = 'Give the database a lower number, or use a layout with more node bits.';
    END IF;
    PERFORM @extschema@._idgen_within(
        'shard_id'::text, shard_id, 0::bigint, (1::bigint << l.shard_bits) - 1);
    IF now_unit < 0 THEN
        RAISE system_error USING
            MESSAGE = format('the clock is before the layout''s epoch, %s',
                             @extschema@._idgen_iso(l.epoch_ms::numeric)),
            HINT = 'Set the server''s clock.';
    END IF;

    IF now_unit <= l.max_id >> l.low_bits THEN
        tick := @extschema@._idgen_tick_in_layout(l, g, @extschema@._idgen_next_tick(l, g));
    END IF;
    PERFORM @extschema@._idgen_check_not_ended(l, coalesce(tick >> l.sequence_bits, now_unit));
    RETURN @extschema@._idgen_id_of(l, tick, shard_id) | (node << l.node_shift);
END
$$;

-- The fast path: code for each preset that does what _idgen_next_tick() does, and leaves it every
-- call that must wait or be refused.
--
-- The code is written from a template, with the preset's numbers filled in. The planner inlines the
-- SQL functions that it calls, so what is left of a call is a few expressions on constants.
-- PL/pgSQL sets up each expression that it reaches anew in each transaction, so the usual call,
-- whose tick is in the clock's time unit, reaches only small ones.

CREATE OR REPLACE FUNCTION @extschema@._idgen_unit_now(epoch_ms bigint, unit_ms int) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN CASE unit_ms WHEN 1 THEN @extschema@._idgen_now_ms() - epoch_ms
                    ELSE (@extschema@._idgen_now_ms() - epoch_ms) / unit_ms END;

-- The shard and the node, in their places. NULL if one is unknown, or does not fit.
CREATE OR REPLACE FUNCTION @extschema@._idgen_origin(shard_id bigint, number int,
    shard_bits int, shard_shift int, node_bits int, node_shift int) RETURNS bigint
    LANGUAGE sql IMMUTABLE
RETURN CASE WHEN coalesce(shard_id, number) >> shard_bits = 0
            THEN coalesce(shard_id, number) << shard_shift
            WHEN shard_id IS NULL AND shard_bits = 0 THEN 0 END
     | CASE WHEN node_bits = 0 THEN 0 WHEN number >> node_bits = 0 THEN number << node_shift END;

-- The base, after a look at the sequence by which an upgrade waits for all callers.
CREATE OR REPLACE FUNCTION @extschema@._idgen_first_base(
    gate regclass, fine regclass, coarse regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN 0 * @extschema@._idgen_value(gate) + @extschema@._idgen_base(fine, coarse);

CREATE OR REPLACE FUNCTION @extschema@._idgen_peek(base bigint, counter regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN base + @extschema@._idgen_value(counter) + 1;

CREATE OR REPLACE FUNCTION @extschema@._idgen_take(base bigint, counter regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN base + nextval(counter);

-- In these, `now` and `max_unit` count time units, and `bits` is the width of a tick's counter.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_in_unit(tick bigint, now bigint, bits int)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN tick >> bits = now;

CREATE OR REPLACE FUNCTION @extschema@._idgen_is_behind(
    tick bigint, now bigint, bits int, max_unit bigint) RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN tick >> bits < now AND now <= max_unit;

-- Whether a tick may be issued at once. A lead that was set is left to the slow path.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_allowed(
    tick bigint, now bigint, bits int, max_unit bigint, unit_ms int) RETURNS boolean
    LANGUAGE sql STABLE
RETURN now >= 0 AND tick >> bits BETWEEN now AND least(max_unit,
    CASE WHEN tick >> bits = now OR current_setting('idgen.max_clock_lead', true) <> '' THEN now
         ELSE now + 1000 / unit_ms END);

-- Moves a generator that is behind towards the clock. Eight of these reach it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_follow_clock(
    tick bigint, now bigint, bits int, epoch_ms bigint, unit_ms bigint,
    counter regclass, fine regclass, coarse regclass) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN CASE WHEN tick >> bits >= now - 8 THEN nextval(fine)
    ELSE @extschema@._idgen_set_period(
        counter, fine, coarse, 1::bigint, 1::bigint << bits, epoch_ms, unit_ms, now, 'follow'::text)
    END;

CREATE OR REPLACE FUNCTION @extschema@._idgen_has_base(base bigint, fine regclass, coarse regclass)
    RETURNS boolean
    LANGUAGE sql VOLATILE
RETURN base = @extschema@._idgen_base(fine, coarse);

-- NULL if the tick is past the layout's end, or the origin is NULL.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tick_to_id(
    tick bigint, origin bigint, bits int, max_unit bigint, low_bits int, sequence_shift int)
    RETURNS bigint
    LANGUAGE sql IMMUTABLE
RETURN CASE WHEN tick <= (max_unit << bits) + ((1 << bits) - 1)
            THEN tick >> bits << low_bits | (tick & ((1 << bits) - 1) << sequence_shift)
                 | origin END;

-- The statements that return an ID of a preset, or else end. `shard` is an expression, whose NULL
-- stands for the database's shard.
CREATE OR REPLACE FUNCTION @extschema@._idgen_preset_code(layout text, shard text) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
    name text;
    value text;
    code text := $template$
LOOP
    now := @extschema@._idgen_unit_now(<epoch_ms>::bigint, <unit_ms>);
    base := @extschema@._idgen_first_base('_idgen.version'::pg_catalog.regclass, <fine>, <coarse>);
    tick := CASE WHEN @extschema@._idgen_is_in_unit(<peek>, now, <sequence_bits>) THEN <take> END;
    id := CASE WHEN @extschema@._idgen_is_in_unit(tick, now, <sequence_bits>) AND <has base>
               THEN <id> END;
    IF id IS NOT NULL THEN
        RETURN id;
    ELSIF tick IS NULL THEN
        -- The generator is behind the clock or ahead of it, and we have taken no tick yet.
        tick := <peek>;
        IF <is behind> THEN
            FOR attempt IN 1 .. 8 LOOP
                tick := @extschema@._idgen_follow_clock(
                    tick, now, <sequence_bits>, <epoch_ms>::bigint, <unit_ms>::bigint,
                    <counter>, <fine>, <coarse>);
                base := @extschema@._idgen_base(<fine>, <coarse>);
                tick := <peek>;
                EXIT WHEN NOT <is behind>;
            END LOOP;
        END IF;
        EXIT WHEN <origin> IS NULL OR NOT <is allowed>;
        tick := <take>;
    END IF;
    id := CASE WHEN <is allowed> AND <has base> THEN <id> END;
    IF id IS NOT NULL THEN
        RETURN id;
    END IF;
    -- If the base moved in mid-call we try again. That recurs only while others issue.
    EXIT WHEN <has base>;
END LOOP;
$template$;
BEGIN
    -- A value may hold the names that follow it.
    FOR name, value IN VALUES
        ('peek', '@extschema@._idgen_peek(base, <counter>)'),
        ('take', '@extschema@._idgen_take(base, <counter>)'),
        ('has base', '@extschema@._idgen_has_base(base, <fine>, <coarse>)'),
        ('is behind', '@extschema@._idgen_is_behind(tick, now, <sequence_bits>, <max_unit>)'),
        ('is allowed',
         '@extschema@._idgen_is_allowed(tick, now, <sequence_bits>, <max_unit>, <unit_ms>)'),
        ('id', '@extschema@._idgen_tick_to_id(tick, <origin>, <sequence_bits>, <max_unit>, '
               '<low_bits>, <sequence_shift>)'),
        ('origin', '@extschema@._idgen_origin(' || shard || ', @extschema@._idgen_planned_shard(), '
                   '<shard_bits>, <shard_shift>, <node_bits>, <node_shift>)'),
        ('max_unit', (l.max_id >> l.low_bits) || '::bigint'),
        ('counter', format('%L::pg_catalog.regclass', '_idgen.counter_' || l.preset)),
        ('fine', format('%L::pg_catalog.regclass', '_idgen.fine_' || l.preset)),
        ('coarse', format('%L::pg_catalog.regclass', '_idgen.tick_' || l.preset))
        UNION ALL SELECT * FROM jsonb_each_text(to_jsonb(l))
    LOOP
        code := replace(code, '<' || name || '>', value);
    END LOOP;
    RETURN code;
END
$$;

-- The same for the one of these presets that the argument `layout` names, found by halving.
CREATE OR REPLACE FUNCTION @extschema@._idgen_presets_code(layouts text[], shard text) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sorted constant text[] := ARRAY(SELECT unnest(layouts) COLLATE "C" ORDER BY 1);
    half constant int := cardinality(sorted) / 2;
    test constant text := 'IF pg_catalog.%s(layout COLLATE pg_catalog."C", %L) THEN ';
BEGIN
    IF half = 0 THEN
        RETURN format(test, 'texteq', sorted[1])
            || @extschema@._idgen_preset_code(sorted[1], shard) || 'END IF; ';
    END IF;
    RETURN format(test, 'text_le', sorted[half])
        || @extschema@._idgen_presets_code(sorted[@colon@half], shard)
        || 'ELSE ' || @extschema@._idgen_presets_code(sorted[half + 1:], shard) || 'END IF; ';
END
$$;

-- Creates a function that runs such code, and then the slow path with these arguments.
--
-- It has no SET search_path, which would double the cost of a call. Instead every name is
-- schema-qualified, and the operators are in the functions above, which were parsed at creation.
CREATE OR REPLACE FUNCTION @extschema@._idgen_create_issuer(
    signature text, code text, slow_arguments text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %s.%s RETURNS bigint
         LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS %L', '@extschema@', signature,
        format('DECLARE now bigint; base bigint; tick bigint; id bigint; may_call boolean;
                BEGIN %s RETURN %s._idgen_issue(%s); END', code, '@extschema@', slow_arguments));
END
$$;

-- The portable edition's functions that issue snowflakes and manage their generators.
-- portable_ticks.sql has the algorithm.

-- Those that issue are written from the templates of portable_presets.sql.
DO $$
DECLARE
    presets constant text[] := ARRAY(SELECT jsonb_object_keys(@extschema@._idgen_presets()));
    check_caller constant text :=
        'may_call := %s._idgen_check_caller(%L::pg_catalog.text); ';
BEGIN
    PERFORM @extschema@._idgen_create_issuer(signature, code, slow_arguments) FROM (VALUES
        ('snowflake_next()',
         @extschema@._idgen_preset_code('idgen'::text, 'NULL::bigint'::text),
         $a$'idgen'::pg_catalog.text, NULL::bigint$a$),
        ('snowflake_next(shard_id bigint)',
         format(check_caller, '@extschema@', 'snowflake_next')
         || @extschema@._idgen_preset_code('idgen'::text, 'shard_id'::text),
         $a$'idgen'::pg_catalog.text, shard_id$a$),
        ('snowflake_next_as(layout text)',
         @extschema@._idgen_presets_code(presets, 'NULL::bigint'::text),
         'layout, NULL::bigint'),
        ('snowflake_next_as(layout text, shard_id bigint)',
         format(check_caller, '@extschema@', 'snowflake_next_as')
         || @extschema@._idgen_presets_code(presets, 'shard_id'::text),
         'layout, shard_id'),
        ('snowflake_next_for(shard_id bigint)',
         @extschema@._idgen_preset_code('routed'::text, 'shard_id'::text),
         $a$'routed'::pg_catalog.text, shard_id$a$),
        ('snowflake_next_for(shard_id bigint, layout text)',
         @extschema@._idgen_presets_code('{routed}'::text[], 'shard_id'::text),
         '@extschema@._idgen_with_node(layout), shard_id')
    ) AS issuers (signature, code, slow_arguments);
END
$$;

-- The ceiling of a layout's generator: none of its IDs is above this. 0 if it has issued none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_ceiling_of(layout text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
    unit constant bigint := @extschema@._idgen_unit_at(
        l, @extschema@._idgen_last_ms(@extschema@._idgen_generator(l)));
BEGIN
    IF unit >= 0 THEN
        RETURN least(unit, l.max_id >> l.low_bits) << l.low_bits | ((1::bigint << l.low_bits) - 1);
    END IF;
    RETURN 0;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_layout(layout text, past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_fields(layout);
    unit constant bigint := @extschema@._idgen_check_id(past, l.max_id) >> l.low_bits;
BEGIN
    PERFORM @extschema@._idgen_move(
        @extschema@._idgen_generator(l), l.epoch_ms + (unit + 1) * l.unit_ms, 'advance'::text);
END
$$;

-- The latest time that a generator can be advanced to and still issue.
CREATE OR REPLACE FUNCTION @extschema@._idgen_latest_time() RETURNS timestamptz
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rule record := @extschema@._idgen_clock_rule();
BEGIN
    IF rule.lead_ms = 'infinity' THEN
        RETURN 'infinity';
    END IF;
    RETURN clock_timestamp() + (rule.lead_ms + rule.wait_ms) * interval '1 ms';
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_check_caller('snowflake_advance'::text);
    PERFORM @extschema@._idgen_advance_layout('idgen'::text, past);
    IF @extschema@.timestamp_of(past) > @extschema@._idgen_latest_time() THEN
        RAISE WARNING 'snowflake % is far ahead of the clock', past
            USING HINT = 'Calls will fail until the clock has caught up.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A burst of calls can put a generator this far ahead, so we rewind only a larger lead.
    ordinary_lead_ms constant bigint := 3000;
    old_time constant timestamptz :=
        @extschema@.timestamp_of(@extschema@._idgen_ceiling_of('idgen'::text));
    layout text;
    g record;
BEGIN
    PERFORM @extschema@._idgen_check_caller('snowflake_rewind'::text);
    FOR layout IN SELECT * FROM @extschema@._idgen_layout_of_each_generator() LOOP
        g := @extschema@._idgen_generator(@extschema@._idgen_fields(layout));
        -- A class takes over what 0.2.0 left when it is first moved, so we do that first.
        IF g.class IS NOT NULL THEN
            PERFORM @extschema@._idgen_move(g, 0::bigint, 'advance'::text);
        END IF;
        IF @extschema@._idgen_last_ms(g) > @extschema@._idgen_now_ms() + ordinary_lead_ms THEN
            PERFORM @extschema@._idgen_move(
                g, @extschema@._idgen_now_ms() + g.period_ms, 'rewind'::text);
        END IF;
    END LOOP;
    RAISE WARNING 'the ceiling was at %, and is now at most 3 s ahead of the clock', old_time USING
        DETAIL = 'IDs that were issued while the clock was ahead can be issued again '
                 'when it reaches their times.';
    RETURN old_time;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_version() RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN '0.4.0 (portable)';

-- The portable edition's UUIDs, ULIDs and TypeIDs. The last two are UUIDs in another text format.

-- The clock in units of 1/4,096 ms. We add 1, as the float8 can be just under a millisecond.
CREATE OR REPLACE FUNCTION @extschema@._idgen_now_stamp() RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN (date_part('epoch', clock_timestamp()) * 4096000)::bigint + 1;

-- The same, but above the connection's last, unless the clock has gone back by over a minute. It is
-- for PGlite, whose clock has whole milliseconds. That has no parallel queries, which could not
-- write the setting.
CREATE OR REPLACE FUNCTION @extschema@._idgen_rising_stamp() RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last constant bigint := nullif(current_setting('idgen_portable.last_stamp', true), '');
    stamp bigint := @extschema@._idgen_now_stamp();
BEGIN
    IF last - stamp BETWEEN 0 AND 60 * 4096000 THEN
        stamp := last + 1;
    END IF;
    RETURN set_config('idgen_portable.last_stamp', stamp::text, false);
END
$$;

-- The first half is the stamp, with the version digit between the millisecond and its fraction. The
-- second half, the variant and 62 random bits, is taken from a UUIDv4.
CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv7() RETURNS uuid
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN encode(overlay(uuid_send(gen_random_uuid()) PLACING int8send(overlay(
    CASE WHEN strpos(version(), 'emscripten') > 0 THEN @extschema@._idgen_rising_stamp()
         ELSE @extschema@._idgen_now_stamp() END::bit(60)
    PLACING B'0111' FROM 49 FOR 0)::bigint) FROM 1), 'hex')::uuid;

CREATE OR REPLACE FUNCTION @extschema@.uuidv7() RETURNS uuid
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN @extschema@.idgen_uuidv7();

CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv4() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN gen_random_uuid();

CREATE OR REPLACE FUNCTION @extschema@.uuidv4() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN gen_random_uuid();

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_at(ts timestamptz) RETURNS uuid
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms constant numeric := @extschema@._idgen_unix_ms(ts);
BEGIN
    IF unix_ms NOT BETWEEN 0 AND 281474976710655 THEN
        RAISE datetime_field_overflow USING MESSAGE = format(
            'time %s is outside what a UUIDv7 or ULID can hold, the years 1970 to 10889',
            @extschema@._idgen_iso(unix_ms));
    END IF;
    RETURN lpad(to_hex(unix_ms::bigint), 12, '0') || '7' || substr(gen_random_uuid()::text, 16);
END
$$;

-- The lowest ULID of a millisecond, as a uuid. A time out of range gives all zeros or all ones.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uuid_floor(ts timestamptz) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms constant numeric := @extschema@._idgen_unix_ms(ts);
BEGIN
    IF unix_ms > 281474976710655 THEN
        RETURN repeat('f', 32);
    END IF;
    RETURN lpad(to_hex(greatest(unix_ms, 0)::bigint), 12, '0') || repeat('0', 20);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_min(ts timestamptz) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes bytea := uuid_send(@extschema@._idgen_uuid_floor(ts));
BEGIN
    bytes := set_byte(bytes, 6, get_byte(bytes, 6) & 15 | 112);  -- the version
    bytes := set_byte(bytes, 8, get_byte(bytes, 8) & 63 | 128);  -- the variant
    RETURN encode(bytes, 'hex');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id uuid) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hex constant text := encode(uuid_send(id), 'hex');
    -- Versions 1 and 6 count steps of 100 ns from 1582.
    steps constant text := CASE substr(hex, 13, 1)
        WHEN '1' THEN substr(hex, 14, 3) || substr(hex, 9, 4) || substr(hex, 1, 8)
        WHEN '6' THEN substr(hex, 1, 12) || substr(hex, 14, 3) END;
BEGIN
    IF substr(hex, 17, 1) NOT IN ('8', '9', 'a', 'b') THEN
        RETURN NULL;
    ELSIF substr(hex, 13, 1) = '7' THEN
        RETURN @extschema@._idgen_time_at(('x' || left(hex, 12))::bit(48)::bigint * 1000);
    END IF;
    RETURN @extschema@._idgen_time_at(('x' || steps)::bit(60)::bigint / 10 - 12219292800000000);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_ulid(id uuid) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bits constant bit(130) := B'00' || ('x' || encode(uuid_send(id), 'hex'))::bit(128);
    ulid text := '';
BEGIN
    FOR place IN 0 .. 25 LOOP
        ulid := ulid || substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ',
                               substring(bits FROM 5 * place + 1 FOR 5)::int + 1, 1);
    END LOOP;
    RETURN ulid;
END
$$;

-- The uuid in the 26 digits of base 32 that follow the first `skipped` characters of `value`. Only
-- a ULID may have them in upper case.
CREATE OR REPLACE FUNCTION @extschema@._idgen_base32_in(kind text, value text, skipped int)
    RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text COLLATE "C" := upper(@extschema@._idgen_check_digits(
        kind, value, skipped,
        CASE kind WHEN 'ULID' THEN '[0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]' ELSE '[0-9a-hjkmnp-tv-z]' END,
        26, ' of base 32'::text) COLLATE "C");
    bits varbit := B'';
BEGIN
    IF digits >= '8' THEN
        PERFORM @extschema@._idgen_bad_character(
            kind, value, skipped + 1,
            'The first digit is at most 7, since 128 bits hold no more.'::text);
    END IF;
    FOR place IN 1 .. 26 LOOP
        bits := bits || (strpos('0123456789ABCDEFGHJKMNPQRSTVWXYZ',
                                substr(digits, place, 1) COLLATE "C") - 1)::bit(5);
    END LOOP;
    RETURN encode(int8send(substring(bits FROM 3 FOR 64)::bit(64)::bigint)
                  || int8send(substring(bits FROM 67)::bit(64)::bigint), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_uuid(ulid text) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_base32_in('ULID'::text, @extschema@._idgen_trimmed(ulid), 0);

CREATE OR REPLACE FUNCTION @extschema@.ulid() RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@.idgen_uuidv7());

CREATE OR REPLACE FUNCTION @extschema@.ulid_at(ts timestamptz) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@.uuidv7_at(ts));

CREATE OR REPLACE FUNCTION @extschema@.ulid_min(ts timestamptz) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@._idgen_uuid_floor(ts));

-- The prefix of a TypeID, checked, and with its underscore unless it is empty.
CREATE OR REPLACE FUNCTION @extschema@._idgen_typeid_start(prefix text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF octet_length(prefix) = 0 THEN
        RETURN '';
    ELSIF NOT @extschema@._idgen_is_prefix(prefix) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid TypeID prefix: %s', @extschema@._idgen_quoted(prefix)),
            HINT = 'A prefix is up to 63 of the letters a to z, '
                   'with underscores only between them.';
    END IF;
    RETURN prefix || '_';
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_typeid(prefix text, id uuid) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @extschema@._idgen_typeid_start(prefix)
        || lower(@extschema@.uuid_to_ulid(id) COLLATE "C");
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.typeid(prefix text) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_typeid(prefix, @extschema@.idgen_uuidv7());

CREATE OR REPLACE FUNCTION @extschema@.typeid_to_uuid(typeid text) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_base32_in(
    'TypeID'::text, typeid, length(@extschema@._idgen_prefix_in('TypeID'::text, typeid)));

CREATE OR REPLACE FUNCTION @extschema@.typeid_prefix(typeid text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN @extschema@.typeid_to_uuid(typeid) IS NOT NULL THEN left(typeid, -27) END;

CREATE OR REPLACE FUNCTION @extschema@.typeid_decode(prefix text, id text) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text COLLATE "C" := right(id, 26);
BEGIN
    IF id COLLATE "C" = @extschema@._idgen_typeid_start(prefix) || digits
       AND digits ~ '^[0-7][0-9a-hjkmnp-tv-z]{25}$' THEN
        RETURN @extschema@._idgen_base32_in('TypeID'::text, digits, 0);
    END IF;
    RETURN NULL;
END
$$;

-- The portable edition's NanoIDs, base 62 and prefixed IDs.

CREATE OR REPLACE FUNCTION @extschema@._idgen_named_alphabet(name text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE lower(name COLLATE "C")
    WHEN 'url' THEN '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz'
    WHEN 'base62' THEN '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'
    WHEN 'base58' THEN '123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz'
    WHEN 'base36' THEN '0123456789abcdefghijklmnopqrstuvwxyz'
    WHEN 'crockford32' THEN '0123456789ABCDEFGHJKMNPQRSTVWXYZ'
    WHEN 'hex' THEN '0123456789abcdef'
    WHEN 'digits' THEN '0123456789'
END;

CREATE OR REPLACE FUNCTION @extschema@.id_alphabet(name text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF @extschema@._idgen_named_alphabet(name) IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown alphabet %s', @extschema@._idgen_quoted(name)),
            HINT = 'The alphabets are url, base62, base58, base36, crockford32, hex, digits.';
    END IF;
    RETURN @extschema@._idgen_named_alphabet(name);
END
$$;

-- Validates an alphabet and splits it into characters. For a constant, the planner does this once.
CREATE OR REPLACE FUNCTION @extschema@._idgen_characters(alphabet text) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_ranges constant text :=
        'An alphabet has no ranges. List each character, or use id_alphabet().';
    repeated text;
    range text;
    invisible text;
BEGIN
    IF @extschema@._idgen_named_alphabet(alphabet) IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('alphabet "%s" is the name of an alphabet, not its characters',
                             alphabet),
            HINT = format('Write id_alphabet(%L).', alphabet);
    END IF;
    PERFORM @extschema@._idgen_within('the number of characters in an alphabet'::text,
                                      length(alphabet)::bigint, 2::bigint, 4096::bigint);
    repeated := (SELECT symbol COLLATE "C" FROM string_to_table(alphabet, NULL) AS symbol
                 GROUP BY 1 HAVING count(*) > 1 LIMIT 1);
    IF repeated IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('alphabet has the character %s more than once',
                             @extschema@._idgen_quoted(repeated)),
            HINT = CASE repeated WHEN '-' THEN no_ranges ELSE 'List each character once.' END;
    END IF;

    range := substring(alphabet COLLATE "C", '[0-9]-[0-9]|[a-z]-[a-z]|[A-Z]-[A-Z]');
    invisible := substring(alphabet COLLATE "C", @extschema@._idgen_invisible() || '| $');
    -- A shuffled alphabet can contain "a-z" or the like by chance, but then it also has characters
    -- from inside that range. So we warn only if it has none.
    IF ascii(right(range, 1)) > ascii(range) + 1 THEN
        IF alphabet COLLATE "C"
           !~ format('[%s-%s]', chr(ascii(range) + 1), chr(ascii(right(range, 1)) - 1)) THEN
            RAISE WARNING '"%" in an alphabet is three characters, not a range', range
                USING HINT = no_ranges;
            invisible := NULL;
        END IF;
    END IF;
    IF invisible IS NOT NULL THEN
        RAISE WARNING 'alphabet has the invisible character %, and so will the IDs',
            @extschema@._idgen_code_point(invisible)
            USING HINT = 'Take out a line end or a space that came with the alphabet by mistake.';
    END IF;
    RETURN string_to_array(alphabet, NULL);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_draw(len int, characters text[]) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    radix constant int := cardinality(characters);
    width constant int := CASE WHEN radix <= 256 THEN 1 ELSE 2 END;
    -- Random numbers at or above this are discarded, since they would favour the first characters.
    bound constant int := (1 << (8 * width)) / radix * radix;
    wanted int := @extschema@._idgen_within('len'::text, len::bigint, 1::bigint, 65536::bigint);
    bytes bytea;
    number int;
    drawn text[] := '{}';
BEGIN
    LOOP
        -- All of a UUIDv4 is random but the bytes 7 and 9, which hold its version and variant.
        bytes := uuid_send(gen_random_uuid());
        bytes := substr(bytes, 1, 6) || substr(bytes, 8, 1) || substr(bytes, 10);
        FOR place IN 0 .. 13 BY width LOOP
            number := get_byte(bytes, place);
            IF width = 2 THEN
                number := number * 256 + get_byte(bytes, place + 1);
            END IF;
            CONTINUE WHEN number >= bound;
            drawn := drawn || characters[1 + number % radix];
            wanted := wanted - 1;
            IF wanted = 0 THEN
                RETURN array_to_string(drawn, '');
            END IF;
        END LOOP;
    END LOOP;
END
$$;

-- Not STRICT, so that the planner inlines it and keeps only one branch. The default NanoID is 126
-- bits in base 64. We take them from a UUIDv4, after overwriting its version and variant with
-- random bytes from a second one.
CREATE OR REPLACE FUNCTION @extschema@.nanoid(len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS text
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN CASE WHEN len = 21 AND alphabet COLLATE "C" = @extschema@.id_alphabet('url'::text)
    THEN replace(replace(encode(
             overlay(uuid_send(gen_random_uuid())
                     PLACING substr(uuid_send(gen_random_uuid()), 1, 3) FROM 7),
             'base64')::varchar(21) COLLATE "C", '+', '-'), '/', '_') COLLATE "default"
    ELSE @extschema@._idgen_draw(len, @extschema@._idgen_characters(alphabet)) END;

-- The chance that any two of `ids` random codes are equal, computed with logarithms.
CREATE OR REPLACE FUNCTION @extschema@._idgen_collision(ids float8, len bigint, radix int)
    RETURNS float8
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ln_codes constant float8 := len * ln(radix::float8);
    ln_clashes float8;
    clashes float8;
BEGIN
    IF NOT ids BETWEEN 0 AND 1.7976931348623157e308 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('ids must be a finite number, 0 or more, not %s', ids);
    ELSIF ids <= 1 THEN
        RETURN 0;
    END IF;
    ln_clashes := ln(ids) + ln((ids - 1) / 2) - ln_codes;
    -- PostgreSQL raises an error on float8 overflow and underflow, so handle the extremes first.
    IF ln_clashes < -745 THEN
        RETURN 0;
    ELSIF ln_clashes > 4 OR ids > power(radix::float8, least(len, 700 / ln(radix)))
                            AND ln_codes < 700 THEN
        RETURN 1;
    END IF;
    clashes := exp(ln_clashes);
    -- This is 1 - exp(-x), rearranged so that it keeps its precision for a small x.
    IF clashes < 1e-100 THEN
        RETURN clashes;
    END IF;
    RETURN 2 * sinh(clashes / 2) * exp(-clashes / 2);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.nanoid_collision_probability(
    ids float8, len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS float8
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN least(1, @extschema@._idgen_collision(
    ids, @extschema@._idgen_within('len'::text, len::bigint, 1::bigint, 65536::bigint),
    cardinality(@extschema@._idgen_characters(alphabet))));

CREATE OR REPLACE FUNCTION @extschema@.nanoid_length_needed(ids float8, probability float8,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    radix constant int := cardinality(@extschema@._idgen_characters(alphabet));
    len int := 1;
BEGIN
    IF NOT (probability > 0 AND probability < 1) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('probability must be above 0 and below 1, not %s', probability);
    END IF;
    WHILE @extschema@._idgen_collision(ids, len::bigint, radix) > probability LOOP
        len := len + 1;
    END LOOP;
    RETURN len;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.base62_encode(n bigint, width int DEFAULT 0) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text := @extschema@.id_alphabet('base62'::text);
    rest bigint := @extschema@._idgen_within('n'::text, n, 0::bigint, 9223372036854775807);
    code text := '';
BEGIN
    PERFORM @extschema@._idgen_within('width'::text, width::bigint, 0::bigint, 65536::bigint);
    LOOP
        code := substr(digits, (rest % 62)::int + 1, 1) || code;
        rest := rest / 62;
        EXIT WHEN rest = 0;
    END LOOP;
    IF width = 0 THEN
        RETURN code;
    ELSIF length(code) > width THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format(
            '%s takes %s characters of base 62, but width is %s', n, length(code), width);
    END IF;
    RETURN lpad(code, width, '0');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.base62_decode(code text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text := @extschema@.id_alphabet('base62'::text);
    value constant text COLLATE "C" := @extschema@._idgen_trimmed(code);
    significant constant text COLLATE "C" := ltrim(value, '0');
    n bigint := 0;
BEGIN
    IF value !~ '^[0-9A-Za-z]+$' THEN
        PERFORM @extschema@._idgen_check_characters(
            'base 62 code'::text, value, '[0-9A-Za-z]*'::text, ''::text);
        PERFORM @extschema@._idgen_malformed(
            'base 62 code'::text, value, 'It has no characters.'::text, ''::text);
    END IF;
    IF (length(significant), significant) > (11, 'AzL8n0Y58m7') THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('base 62 code %s is out of range for type bigint',
                             @extschema@._idgen_quoted(value)),
            DETAIL = 'The highest is "AzL8n0Y58m7".';
    END IF;
    FOR place IN 1 .. length(significant) LOOP
        n := n * 62 + (strpos(digits COLLATE "C", substr(significant, place, 1)) - 1);
    END LOOP;
    RETURN n;
END
$$;

-- The prefix of a prefixed ID, checked, and with its underscore.
CREATE OR REPLACE FUNCTION @extschema@._idgen_prefixed_start(prefix text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT @extschema@._idgen_is_prefix(prefix) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid prefix: %s', @extschema@._idgen_quoted(prefix)),
            HINT = 'A prefix is 1 to 63 of the letters a to z, with underscores only between them.';
    END IF;
    RETURN prefix || '_';
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id(prefix text, id bigint) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_prefixed_start(prefix) || @extschema@.base62_encode(
    @extschema@._idgen_within('id'::text, id, 0::bigint, 9223372036854775807), 11);

-- The key in `id` if that is `start` and 11 digits of base 62 that fit a bigint, and else NULL.
CREATE OR REPLACE FUNCTION @extschema@._idgen_key_after(start text, id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text COLLATE "C" := right(id, 11);
BEGIN
    IF id COLLATE "C" = start || digits AND digits ~ '^[0-9A-Za-z]{11}$'
       AND digits <= 'AzL8n0Y58m7' THEN
        RETURN @extschema@.base62_decode(digits);
    END IF;
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id_decode(prefix text, id text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_key_after(@extschema@._idgen_prefixed_start(prefix), id);

-- Parses each kind of ID from text, and raises the errors for text that is of no kind.

-- The ID in such text as ObjectId("..."), ="..." or 123n, without padding. A spreadsheet also marks
-- a cell as text with an apostrophe in front.
CREATE OR REPLACE FUNCTION @extschema@._idgen_unwrapped(id text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value text COLLATE "C" := @extschema@._idgen_trimmed(id);
BEGIN
    value := coalesce(substring(value, '^[0-9A-Za-z.]+[(](.*)[)]$'), value);
    IF value ~ '^[="`'']' THEN
        value := coalesce(substring(value, '^=@question@"(.*)"$'), substring(value, '^`(.*)`$'),
                          substring(value, '^''(.*)''$'), substring(value, '^''(.*)$'), value);
    END IF;
    IF length(value) <= 20 AND value ~ '^[+-]@question@[0-9]+[nL]$' THEN
        RETURN left(value, -1);
    END IF;
    RETURN value;
END
$$;

-- Parses a UUID in any form that type uuid accepts, or as a URN; NULL for other text.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uuid_in(id text) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN substring(regexp_replace(id COLLATE "C", '^urn@colon@uuid:|^[{](.*)[}]$', E'\\1', 'i'),
                 '^(@question@:[0-9a-fA-F]{4}-@question@){7}[0-9a-fA-F]{4}$')::uuid;

CREATE OR REPLACE FUNCTION @extschema@._idgen_refuse_as_uuid(kind text, id text, hint text)
    RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := id;
    closing constant int := strpos(value, '}');
    digits constant int := length(regexp_replace(value, '^urn@colon@uuid:|[-{}]', '', 'gi'));
BEGIN
    -- For text after the closing brace, such as a comma, report that and not what is inside.
    IF value LIKE '{%' AND closing = 0 THEN
        PERFORM @extschema@._idgen_malformed(kind, id, 'A UUID''s braces are a pair.'::text, hint);
    ELSIF value LIKE '{%' AND closing < length(value) THEN
        PERFORM @extschema@._idgen_bad_character(kind, id, closing + 1, hint);
    END IF;
    PERFORM @extschema@._idgen_check_characters(
        kind, id, '[{][-0-9a-fA-F]*[}]@question@|(@question@:[uU][rR][nN]:[uU]{2}[iI][dD]:)@question@[-0-9a-fA-F]*'::text,
        hint);
    PERFORM @extschema@._idgen_malformed(kind, id, CASE digits
        WHEN 32 THEN 'A UUID''s hyphens follow groups of four digits.'
        ELSE format('A UUID''s length is 32 hexadecimal digits, not %s.', digits) END, hint);
END
$$;

-- Refuses a number whose form shows that it has been a floating-point one. Its last digits are then
-- likely wrong, and would name another row.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_not_rounded(id text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    spreadsheet constant text :=
        'A spreadsheet keeps 15 digits of a number. Import the column as text.';
    value constant text COLLATE "C" := id;
BEGIN
    IF value ~ '^[+-]@question@[0-9]+([.,][0-9]*[eE][+-]@question@|[eE][+])[0-9]+$' THEN
        PERFORM @extschema@._idgen_malformed(
            'ID'::text, id, 'It is in scientific notation, so digits were lost.'::text,
            spreadsheet);
    ELSIF value ~ '^[+-]@question@[0-9]+[.]0$' THEN
        PERFORM @extschema@._idgen_malformed(
            'ID'::text, id,
            'It is written as a floating-point number, so digits may have been lost.'::text,
            'A floating-point number keeps 15 digits. '
            'Read the column as text, or as 64-bit integers.'::text);
    ELSIF value ~ E'^[0-9]{1,3}([,.''_ \\u00a0\\u202f][0-9]{3})+$' THEN
        PERFORM @extschema@._idgen_malformed(
            'ID'::text, id, 'It has separators of thousands, so digits may have been lost.'::text,
            spreadsheet);
    END IF;
END
$$;

-- Refuses text that has the form of a default NanoID, and of nothing that can be read.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_not_nanoid(id text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF id COLLATE "C" !~ '^[-_0-9A-Za-z]{21}$' OR id COLLATE "C" ~ '^-@question@[0-9]+$' THEN
        RETURN;
    ELSIF @extschema@._idgen_is_prefix(left(id, 9))
          AND @extschema@._idgen_key_after(left(id, 9) || '_', id) IS NOT NULL THEN
        RETURN;
    END IF;
    PERFORM @extschema@._idgen_malformed(
        'ID'::text, id, 'It may be a NanoID, which holds no time.'::text,
        'A NanoID is random. Keep a row''s time in a column.'::text);
END
$$;

-- Raises the error for text that is not an ID, with a detail for the format that it most resembles.
CREATE OR REPLACE FUNCTION @extschema@._idgen_refuse_as_any(id text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    formats constant text :=
        'Pass a snowflake, UUID, ULID, TypeID or prefixed ID. '
        'A NanoID or a short code holds no time.';
    len constant int := length(regexp_replace(id COLLATE "C", '[^0-9A-Za-z]', '', 'g'));
BEGIN
    PERFORM @extschema@._idgen_check_not_rounded(id);
    IF len > 28 OR id COLLATE "C" LIKE '%-%-%-%' THEN
        PERFORM @extschema@._idgen_refuse_as_uuid('ID'::text, id, formats);
    END IF;
    PERFORM @extschema@._idgen_check_characters(
        'ID'::text, id, CASE WHEN len > 19 THEN '[0-9A-Za-z]*' ELSE '[0-9]*' END, formats);
    PERFORM @extschema@._idgen_malformed(
        'ID'::text, id, format('No kind of ID is %s characters long.', len), formats);
END
$$;

-- Parses a decimal bigint; NULL for other text.
CREATE OR REPLACE FUNCTION @extschema@._idgen_bigint_in(id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF id COLLATE "C" !~ '^[+-]@question@0*[0-9]{1,19}$' THEN
        RETURN NULL;
    ELSIF id::numeric NOT BETWEEN -9223372036854775808 AND 9223372036854775807 THEN
        RETURN NULL;
    END IF;
    RETURN id::bigint;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_snowflake_in(id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    number constant bigint := @extschema@._idgen_bigint_in(id);
BEGIN
    IF number IS NOT NULL THEN
        RETURN number;
    END IF;
    PERFORM @extschema@._idgen_check_not_rounded(id);
    IF id COLLATE "C" !~ '^[+-]@question@[0-9]+$' THEN
        PERFORM @extschema@._idgen_check_characters(
            'snowflake'::text, id, '[0-9]*'::text, ''::text);
        PERFORM @extschema@._idgen_malformed(
            'snowflake'::text, id, 'It has no digits.'::text, ''::text);
    END IF;
    RAISE numeric_value_out_of_range USING
        MESSAGE = format('snowflake %s is out of range for type bigint',
                         @extschema@._idgen_quoted(id)),
        HINT = 'It is too large: no snowflake is above 9223372036854775807.';
END
$$;

-- The key in a prefixed ID whose prefix and underscore are `start`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_prefixed_key_in(start text, id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key constant bigint := @extschema@._idgen_key_after(start, id);
BEGIN
    IF key IS NULL THEN
        PERFORM @extschema@._idgen_check_digits(
            'prefixed ID'::text, id, length(start), '[0-9A-Za-z]'::text, 11, ' of base 62'::text);
        PERFORM @extschema@._idgen_malformed(
            'prefixed ID'::text, id, 'It is too large for a bigint.'::text, ''::text);
    END IF;
    RETURN key;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_ulid_time(id uuid) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_time_at(1000 * ('x' || encode(uuid_send(id), 'hex'))::bit(48)::bigint);

CREATE OR REPLACE FUNCTION @extschema@._idgen_ksuid_time(id text) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text COLLATE "C" := @extschema@.id_alphabet('base62'::text);
    number numeric := 0;
    seconds bigint;
BEGIN
    PERFORM @extschema@._idgen_check_digits(
        'KSUID'::text, id, 0, '[0-9A-Za-z]'::text, 27, ''::text);
    FOR place IN 1 .. 27 LOOP
        number := number * 62 + strpos(digits, substr(id, place, 1) COLLATE "C") - 1;
    END LOOP;
    -- The time is the highest 32 of the 160 bits, in seconds since Unix time 1400000000.
    seconds := div(number, 2::numeric ^ 128);
    IF seconds >> 32 > 0 THEN
        PERFORM @extschema@._idgen_malformed(
            'KSUID'::text, id, 'It is too large for 160 bits.'::text, ''::text);
    END IF;
    RETURN @extschema@._idgen_time_at((1400000000 + seconds) * 1000000);
END
$$;

-- The portable edition's timestamp_of(text), id_inspect() and id_is_valid(), for any kind of ID.

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id text) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := @extschema@._idgen_unwrapped(id);
BEGIN
    IF length(value) IN (26, 32) AND value LIKE '0%' THEN
        -- A smaller number is more likely a ULID or a UUID that was made up for a test.
        IF @extschema@._idgen_bigint_in(value) >= 1000000000 THEN
            RAISE WARNING '"%" is read as a %, but may be a snowflake with zeros in front',
                value, CASE length(value) WHEN 26 THEN 'ULID' ELSE 'UUID' END
                USING HINT = 'Cast a snowflake to bigint.';
        END IF;
    END IF;
    IF strpos(value, '_') > 0 THEN
        RETURN (@extschema@._idgen_inspect(id, NULL::text)).created_at;
    ELSIF octet_length(value) = 26 AND value !~ '^[+-]' THEN
        PERFORM @extschema@._idgen_check_not_rounded(value);
        RETURN @extschema@._idgen_ulid_time(@extschema@.ulid_to_uuid(value));
    ELSIF @extschema@._idgen_uuid_in(value) IS NOT NULL THEN
        RETURN @extschema@.timestamp_of(@extschema@._idgen_uuid_in(value));
    ELSIF value ~ '^[+-]@question@[0-9]+$' THEN
        RETURN @extschema@.timestamp_of(@extschema@._idgen_snowflake_in(value));
    ELSIF length(value) IN (24, 27) AND value ~ '^[0-9A-Za-z]*$' THEN
        -- A ULID with a character too many would read as a KSUID, and give a wrong time in silence.
        PERFORM @extschema@._idgen_malformed(
            'ID'::text, value, 'It has the length of an ObjectId or a KSUID.'::text,
            'Read those with id_inspect().'::text);
    END IF;
    PERFORM @extschema@._idgen_check_not_nanoid(value);
    PERFORM @extschema@._idgen_refuse_as_any(value);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_format_of(id text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := id;
    after_prefix constant text COLLATE "C" := substring(value, '_([^_]*)$');
    -- A damaged ID with a prefix is taken for the format whose length is nearest.
    kind constant text := CASE
        WHEN octet_length(after_prefix) <= 19 THEN 'idgen'
        WHEN after_prefix ~ '[A-Z]' THEN 'ulid'
        WHEN after_prefix IS NOT NULL THEN 'typeid'
        WHEN @extschema@._idgen_uuid_in(value) IS NOT NULL THEN 'uuid'
        WHEN value ~ '^[0-9A-Za-z]{26}$' THEN 'ulid'
        WHEN value ~ '^[0-9A-Za-z]{27}$' THEN 'ksuid'
        WHEN value ~ '^[0-9A-Za-z]{24}$' THEN 'objectid'
        WHEN value ~ '^[+-]@question@[0-9]+$' THEN 'idgen' END;
BEGIN
    PERFORM @extschema@._idgen_check_not_nanoid(value);
    IF kind IS NULL THEN
        PERFORM @extschema@._idgen_refuse_as_any(value);
    ELSIF kind <> 'idgen' AND @extschema@._idgen_bigint_in(value) IS NOT NULL THEN
        RAISE invalid_text_representation USING
            MESSAGE = format('ID "%s" fits two formats: %s and snowflake', value, kind),
            DETAIL = 'It may be a snowflake with zeros in front.',
            HINT = format('Pass format => %L, or the snowflake''s layout, '
                          'such as format => ''idgen''.', kind);
    END IF;
    RETURN kind;
END
$$;

-- A format's name in lower case, or "snowflake" for a layout.
CREATE OR REPLACE FUNCTION @extschema@._idgen_kind_of_format(named_format text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text COLLATE "C" :=
        lower(@extschema@._idgen_trimmed(left(named_format, 1000)) COLLATE "C");
    problem text;
BEGIN
    IF name ~ '^(uuid(v[1-8])@question@|ulid|typeid|ksuid|objectid)$' THEN
        RETURN name;
    ELSIF name !~ '[,=]' AND @extschema@._idgen_presets() -> named_format IS NULL THEN
        problem := (@extschema@._idgen_parse_layout(left(named_format, 1000))).problem;
    END IF;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid layout %s: %s',
                             @extschema@._idgen_quoted(named_format), problem),
            HINT = 'A format is uuid, uuidv1 to uuidv8, ulid, typeid, ksuid, objectid, '
                   'or a snowflake''s layout.';
    END IF;
    RETURN 'snowflake';
END
$$;

-- The body of id_inspect(). The caller has passed `named_format` through _idgen_with_warning().
CREATE OR REPLACE FUNCTION @extschema@._idgen_inspect(id text, named_format text, OUT format text,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value text COLLATE "C";
    kind text COLLATE "C";
    start text;
    number bigint;
    l record;
BEGIN
    IF id IS NULL THEN
        RETURN;
    END IF;
    value := @extschema@._idgen_unwrapped(id);
    kind := coalesce(@extschema@._idgen_kind_of_format(named_format),
                     @extschema@._idgen_format_of(value));
    format := kind;
    CASE regexp_replace(kind, '^uuidv.$', 'uuid')
    WHEN 'uuid' THEN
        as_uuid := @extschema@._idgen_uuid_in(value);
        IF as_uuid IS NULL THEN
            PERFORM @extschema@._idgen_refuse_as_uuid('UUID'::text, value, ''::text);
        END IF;
        format := coalesce('uuidv' || substring(as_uuid::text, '^.{14}([1-8]).{4}[89ab]'), 'uuid');
        IF kind NOT IN ('uuid', format COLLATE "C") THEN
            PERFORM @extschema@._idgen_malformed(
                'UUIDv' || right(kind, 1), value, 'Its format is ' || format || '.',
                'The format uuid takes every version.'::text);
        END IF;
        created_at := @extschema@.timestamp_of(as_uuid);
    WHEN 'ulid' THEN
        as_uuid := @extschema@._idgen_uuid_in(value);
        IF as_uuid IS NULL AND strpos(value, '-') > 0 THEN
            PERFORM @extschema@._idgen_refuse_as_uuid('ULID'::text, value, ''::text);
        ELSIF as_uuid IS NULL THEN
            start := @extschema@._idgen_prefix_in('ULID'::text, value);
            prefix := nullif(left(start, -1) COLLATE "C", '');
            as_uuid := @extschema@._idgen_base32_in('ULID'::text, value, length(start));
        END IF;
        created_at := @extschema@._idgen_ulid_time(as_uuid);
    WHEN 'typeid' THEN
        as_uuid := @extschema@.typeid_to_uuid(value);
        created_at := @extschema@.timestamp_of(as_uuid);
        prefix := left(value, -27);
    WHEN 'ksuid' THEN
        created_at := @extschema@._idgen_ksuid_time(value);
    WHEN 'objectid' THEN
        PERFORM @extschema@._idgen_check_digits(
            'ObjectId'::text, value, 0, '[0-9a-fA-F]'::text, 24, ''::text);
        created_at := @extschema@._idgen_time_at(('x' || value)::bit(32)::bigint * 1000000);
        sequence := ('x' || right(value, 6))::bit(24)::int;
    ELSE
        format := coalesce(named_format, format);
        l := @extschema@._idgen_fields(format);
        IF value ~ '^[A-Za-z].*_' THEN
            start := @extschema@._idgen_prefix_in('prefixed ID'::text, value);
            prefix := left(start, -1);
            number := @extschema@._idgen_prefixed_key_in(start, value);
        ELSE
            number := @extschema@._idgen_snowflake_in(value);
        END IF;
        created_at := @extschema@._idgen_timestamp_of(number, format);
        IF l.shard_bits > 0 THEN
            shard_id := @extschema@._idgen_shard_id_of(number, format);
        END IF;
        IF l.sequence_bits > 0 THEN
            sequence := @extschema@._idgen_sequence_of(number, format);
        END IF;
        format := coalesce(l.preset, (@extschema@._idgen_describe_layout(format)).spec);
    END CASE;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.id_inspect(id text, INOUT format text DEFAULT NULL,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN @extschema@._idgen_inspect(id, @extschema@._idgen_with_warning(format));

-- The body of id_is_valid(). `kind` is what _idgen_kind_of_format() gives for `named_format`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_valid(id text, kind text, named_format text)
    RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := id;
    max_id bigint;
BEGIN
    CASE kind COLLATE "C"
    WHEN 'snowflake' THEN
        max_id := (@extschema@._idgen_fields(named_format)).max_id;
        RETURN CASE WHEN value ~ '^(0|[1-9][0-9]{0,18})$' THEN value::numeric <= max_id
                    ELSE false END;
    WHEN 'ulid' THEN
        RETURN value ~ '^[0-7][0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{25}$';
    WHEN 'typeid' THEN
        RETURN value ~ '^([a-z]([a-z_]{0,61}[a-z])@question@_)@question@[0-7][0-9a-hjkmnp-tv-z]{25}$';
    WHEN 'ksuid' THEN
        RETURN value ~ '^[0-9A-Za-z]{27}$' AND value <= 'aWgEPTl1tmebfsQzFP4bxwgy80V';
    WHEN 'objectid' THEN
        RETURN value ~ '^[0-9a-fA-F]{24}$';
    ELSE
        RETURN value ~ '^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$'
           AND (kind COLLATE "C" = 'uuid'
                OR substr(value, 15, 1) = right(kind, 1) AND substr(value, 20, 1) ~ '[89abAB]');
    END CASE;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.id_is_valid(id text, format text) RETURNS boolean
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_is_valid(
    id, @extschema@._idgen_kind_of_format(format), @extschema@._idgen_with_warning(format));

-- Functions that test whether an ID is dated within a time range, by comparing the ID itself.

-- Not STRICT and with no SET clause, so that the planner inlines them.
CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id bigint, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@.snowflake_min(since) AND id < @extschema@.snowflake_min(until);

CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id bigint, since timestamptz, until timestamptz, layout text)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@.snowflake_min(since, layout)
       AND id < @extschema@.snowflake_min(until, layout);

CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id uuid, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@._idgen_uuid_floor(since) AND id < @extschema@._idgen_uuid_floor(until);

-- In the next two functions, the test of the ID's format is written with <>, for the sake of row
-- estimates. The planner estimates that nearly every row passes a <>, and one in 200 an =.
CREATE OR REPLACE FUNCTION @extschema@.uuidv7_between(
    id uuid, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN @extschema@.created_between(id, since, until)
       AND (get_byte(uuid_send(id), 6) >> 4 = 7 AND get_byte(uuid_send(id), 8) >> 6 = 2)::int <> 0;

CREATE OR REPLACE FUNCTION @extschema@.ulid_between(id text, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id COLLATE "C" >= @extschema@.ulid_min(since)
       AND id COLLATE "C" < @extschema@.ulid_min(until)
       AND (octet_length(id) = 26
            AND octet_length(ltrim(id, '0123456789ABCDEFGHJKMNPQRSTVWXYZ')) = 0)::int <> 0;

-- Lists all functions in idgen's schemas, ours or not. `digest` changes when a function is
-- replaced, and is the same after a dump and restore or pg_upgrade.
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
    WHERE pronamespace IN (to_regnamespace('@extschema@'), to_regnamespace('@extschema@'));
END;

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

-- The portable edition goes on above what 0.2.0 issued. A preset needs nothing, since its last tick
-- of 0.2.0 is its coarse sequence. A class reads the places when it is first moved, so that a dump
-- of the data alone, made by 0.2.0, also restores.

-- The first time that no ID of 0.2.0 in a class's layouts can have; NULL if there were none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_next_ms_after_0_2_0(class int) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    longest_unit_ms constant int := 1000;
    next_ms bigint := nullif(pg_sequence_last_value('_idgen.other_layouts'), 0) + longest_unit_ms;
    place record;
    l record;
BEGIN
    FOR place IN SELECT * FROM @extschema@._idgen_places_of_0_2_0('_idgen'::text) LOOP
        l := @extschema@._idgen_fields(place.layout);
        IF (@extschema@._idgen_generator(l)).class = class THEN
            next_ms := greatest(next_ms, place.last_ms + l.unit_ms);
        END IF;
    END LOOP;
    RETURN next_ms;
END
$$;

DO $$
DECLARE
    patience constant text := current_setting('lock_timeout');
    layout text;
    g record;
BEGIN
    IF current_setting('idgen_script.earlier_release') <> '0.2.0' THEN
        RETURN;
    END IF;
    -- The first lock waits for each open transaction that has taken an ID from 0.2.0. A call of
    -- 0.2.0 that queues behind it then fails, since the helpers that it needs are dropped. Such a
    -- call may hold the table, so we give up the first lock rather than wait long for the second.
    FOR attempt IN REVERSE 100 .. 1 LOOP
        BEGIN
            ALTER SEQUENCE _idgen.version CACHE 1;
            SET LOCAL lock_timeout = '100ms';
            -- Doctrine cannot read a schema that has a column of type oid.
            ALTER TABLE _idgen.shard ALTER database TYPE bigint;
            PERFORM set_config('lock_timeout', patience, true);
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            IF attempt = 1 THEN
                RAISE;
            END IF;
        END;
    END LOOP;

    IF (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.identity'::regclass) THEN
        PERFORM @extschema@._idgen_store_shard((
            SELECT shard_id::bigint FROM _idgen.shard JOIN _idgen.identity USING (identity)
            JOIN pg_database d ON d.oid::bigint = database WHERE datname = current_database()));
    END IF;
    FOR layout IN SELECT * FROM @extschema@._idgen_layout_of_each_generator() LOOP
        g := @extschema@._idgen_generator(@extschema@._idgen_fields(layout));
        IF g.class IS NOT NULL THEN
            PERFORM @extschema@._idgen_move(g, 0::bigint, 'advance'::text);
        END IF;
    END LOOP;
END
$$;

-- In an upgrade of the portable edition, renames the helpers that this run has not replaced yet.
-- end.sql drops them, so their arguments and results can change freely.
--
-- This comes after the files of the core, whose helpers are replaced in place so that applications'
-- calls go on. To change the arguments or the result of one of those, give it a new name.
DO $$
DECLARE
    helper regprocedure;
BEGIN
    IF current_setting('idgen_script.earlier_release') = '0.4.0' THEN
        RETURN;
    END IF;
    FOR helper IN
        SELECT oid FROM pg_proc
        WHERE oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND ctid = ANY (current_setting('idgen_script.earlier_rows')::tid[])
          AND starts_with(proname, '_idgen_') AND proname <> '_idgen_installed'
    LOOP
        EXECUTE format('ALTER ROUTINE %s RENAME TO _idgen_replaced_%s', helper, helper::oid);
    END LOOP;
END
$$;

-- Drops the old release's helpers, which start.sql or portable_start.sql has renamed.
DO $$
BEGIN
    -- In one statement, since one may depend on another.
    EXECUTE coalesce((
        SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND starts_with(proname, '_idgen_replaced_')), '');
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

-- Gathers the grants: those of api.sql, and the GRANT statements of the other files, which
-- scripts/join-sql has moved here. Run where they stand, they would give back at each upgrade what
-- an administrator has revoked. This also writes the comments of api.sql.
DO $$
DECLARE
    grants jsonb := (SELECT jsonb_agg(statement) FROM (VALUES
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_padding()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_invisible()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_trimmed(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_code_point(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_quoted(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_malformed(text, text, text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_bad_character(text, text, int, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_characters(text, text, text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_digits(text, text, int, text, int, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_is_prefix(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_prefix_in(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_unix_ms(timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_time_at(bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_now_ms()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_iso(numeric)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_within(text, bigint, bigint, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_presets()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_epoch_ms(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_parse_layout(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_fields(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_with_warning(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_describe_layout(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_id(bigint, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_shard_id_of(bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_with_node(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_node_of(bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_sequence_of(bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_timestamp_of(bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_id_of(record, bigint, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_make(timestamptz, bigint, bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_min(timestamptz, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_planned_shard()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_store_shard(bigint)', 'pg_database_owner'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_no_shard_hint()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_clock_rule()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_wait_until(bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_not_ended(record, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_unit_at(record, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_generator(record)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_layout_of_each_generator()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_value(regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_base(regclass, regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_tick_in_layout(record, record, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_last_ms(record)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_set_period( regclass, regclass, regclass, bigint, bigint, bigint, bigint, bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_move(record, bigint, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_next_tick(record, record)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_ceiling_of(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_advance_layout(text, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_latest_time()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_now_stamp()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_rising_stamp()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_uuid_floor(timestamptz)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_base32_in(text, text, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_typeid_start(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_named_alphabet(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_characters(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_draw(int, text[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_collision(float8, bigint, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_prefixed_start(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_key_after(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_unwrapped(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_uuid_in(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_refuse_as_uuid(text, text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_not_rounded(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_not_nanoid(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_refuse_as_any(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_bigint_in(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_snowflake_in(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_prefixed_key_in(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_ulid_time(uuid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_ksuid_time(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_format_of(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_kind_of_format(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_inspect(text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_is_valid(text, text, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_schema_functions()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_places_of_0_2_0(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_next_ms_after_0_2_0(int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_revoke_all(regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_installed()', 'PUBLIC')
    ) AS statement (privileges, kind, object, role));
    function record;
BEGIN
    FOR function IN
        SELECT oid, granted_to, comment
        FROM jsonb_to_recordset(current_setting('idgen_script.api')::jsonb)
                 AS (signature text, granted_to text, comment text),
             to_regprocedure('@extschema@.' || signature) AS oid
        WHERE oid <> ALL (current_setting('idgen_script.others')::oid[]) AND oid IS NOT NULL
    LOOP
        EXECUTE format('COMMENT ON ROUTINE %s IS %L', function.oid, function.comment);
        IF function.granted_to IS NOT NULL THEN
            grants := grants || jsonb_build_object('privileges', 'EXECUTE', 'kind', 'ROUTINE',
                'object', function.oid::text, 'role', function.granted_to);
        END IF;
    END LOOP;
    PERFORM set_config('idgen_script.grants', grants::text, true);
END
$$;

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
        WHERE pronamespace IN ('@extschema@'::regnamespace, '@extschema@'::regnamespace)
          AND oid <> ALL (earlier) AND oid <> ALL (current_setting('idgen_script.others')::oid[])
    LOOP
        EXECUTE statement;
    END LOOP;
    PERFORM @extschema@._idgen_revoke_all(oid::regclass) FROM pg_class
    WHERE oid <> ALL (earlier) AND relkind <> 'c'
      AND (relnamespace = '_idgen'::regnamespace OR oid IN (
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

-- Mends what running the other files again does not.

-- A restore without privileges, or under default privileges, has opened every function to others.
DO $$
DECLARE
    careless constant oid[] := ARRAY(SELECT @extschema@._idgen_careless_grantees());
    roles constant text := (
        SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ')
        FROM unnest(careless) AS role);
    function regprocedure;
    granted_to text;
BEGIN
    IF roles IS NULL THEN
        RETURN;
    END IF;
    FOR function, granted_to IN
        SELECT f.oid, value ->> 'granted_to'
        FROM jsonb_each(@extschema@._idgen_installed())
        JOIN @extschema@._idgen_schema_functions() AS f ON signature = key
        WHERE value ->> 'granted_to' IS DISTINCT FROM 'PUBLIC'
    LOOP
        EXECUTE format('REVOKE ALL ON ROUTINE %s FROM %s', function, roles);
        IF granted_to IS NOT NULL AND 0 = ANY (careless) THEN
            EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %s', function, granted_to);
        END IF;
    END LOOP;
    RAISE WARNING 'idgen''s restricted functions were open to %, and no longer are', roles
        USING HINT = 'Grant those that a role needs by their names.';
END
$$;

-- A generator that has lost one of its sequences goes on above the rows.
DO $$
DECLARE
    lead constant text := coalesce(current_setting('idgen.max_clock_lead', true), '');
BEGIN
    IF NOT current_setting('idgen_script.has_lost_sequences')::boolean THEN
        RETURN;
    ELSIF to_regprocedure('@extschema@.idgen_catch_up(boolean)') IS NULL THEN
        RAISE WARNING 'idgen had lost sequences, so its generators go on from the clock' USING
            HINT = 'If an ID is dated after now, wait until then, or call snowflake_advance().';
    ELSE
        -- The rows may be any distance ahead of the clock.
        PERFORM set_config('idgen.max_clock_lead', '-1', true);
        PERFORM @extschema@._idgen_catch_up_generators(false);
        PERFORM set_config('idgen.max_clock_lead', lead, true);
        RAISE WARNING 'idgen had lost sequences, so its generators go on above the rows' USING
            HINT = 'For an ID that is dated after now and is kept elsewhere, call '
                   'snowflake_advance().';
    END IF;
END
$$;

-- Restores the settings that settings.sql saved. The caller's transaction may run more statements
-- after this script, as in a migration.
SELECT set_config(key, value, true)
FROM jsonb_each_text(current_setting('idgen_script.callers_settings')::jsonb);
$idgen_script$;
    home pg_catalog.text := pg_catalog.current_schema();
    setting pg_catalog.text;
    before pg_catalog.jsonb := '{}';
BEGIN
    -- SET LOCAL lasts until the caller's transaction ends, so save the settings to restore them.
    FOREACH setting IN ARRAY '{search_path, role, check_function_bodies}'::pg_catalog.text[] LOOP
        before := pg_catalog.jsonb_set(before, ARRAY[setting],
                                       pg_catalog.to_jsonb(pg_catalog.current_setting(setting)));
    END LOOP;
    SET LOCAL search_path = pg_catalog, pg_temp;
    SET LOCAL check_function_bodies = off;

    script := replace(script, chr(13), '');
    IF encode(sha256(convert_to(script, 'UTF8')), 'hex')
       <> '8b3fbc41e5f835708f055bc2ccf79ad7eb250f9f612520234c347ea79dd38e38' THEN
        RAISE data_corrupted USING
            MESSAGE = 'the text of idgen''s script was changed on its way to the server',
            HINT = 'Send the file as it is, with no formatter, template or parameters.';
    END IF;
    script := replace(script, '@question@', chr(63));
    script := replace(script, '@colon@', chr(58));
    script := replace(script, '@dollar@', chr(36));

    DECLARE
        -- Each part of an installation is known by two objects, since one may have been dropped.
        owner oid := (SELECT min(nspowner) FROM pg_namespace n JOIN pg_class ON relnamespace = n.oid
                      WHERE nspname = '_idgen' AND relname IN ('tick_idgen', 'tick_twitter'));
        detail text;
        hint text;
        installed record;
    BEGIN
        IF to_regnamespace('pgtle') IS NOT NULL AND EXISTS (
            SELECT FROM pg_extension e JOIN pg_depend ON refobjid = e.oid
            WHERE extname = 'idgen' AND objid = to_regclass('_idgen.tick_idgen')) THEN
            RAISE duplicate_object USING
                MESSAGE = 'this database has idgen as an extension of pg_tle',
                HINT = 'Run idgen-tle.sql and ALTER EXTENSION idgen UPDATE, or DROP EXTENSION.';
        END IF;
        -- Over an installation, the script runs in the schema that has the functions, and as the
        -- role that owns them. Without the state to say who that is, any role could claim to be.
        SELECT nspname, proowner INTO installed
        FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
        WHERE proname IN ('_idgen_installed', '_idgen_presets') AND (
            proowner = owner OR owner IS NULL AND (
                pg_get_userbyid(proowner) = current_user
                OR proowner = (SELECT datdba FROM pg_database WHERE datname = current_database())))
        ORDER BY nspname LIMIT 1;
        home := coalesce(installed.nspname, home);
        owner := coalesce(installed.proowner, owner);
        IF pg_get_userbyid(owner) <> current_user THEN
            PERFORM set_config('role', pg_get_userbyid(owner), true);
        END IF;
        IF home IS NULL THEN
            RAISE invalid_schema_name USING
                MESSAGE = 'idgen needs a schema, and none on the search_path exists',
                HINT = 'Create one, and put it first on the search_path.';
        ELSIF home ~ E'["$''\\\\]' THEN
            RAISE invalid_schema_name USING
                MESSAGE = 'idgen needs a schema whose name has no quote, dollar sign or backslash',
                HINT = 'Put one first on the search_path.';
        END IF;
        EXECUTE replace(script, '@extschema@', quote_ident(home));
    EXCEPTION WHEN OTHERS THEN
        -- Raised anew, since the error's context would be the whole script.
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, DETAIL = detail, HINT = hint;
    END;

    FOR setting IN SELECT jsonb_object_keys(before) LOOP
        PERFORM pg_catalog.set_config(
            setting, pg_catalog.jsonb_extract_path_text(before, setting), true);
    END LOOP;
END
$idgen_frame$;
