-- idgen 0.4.0, the portable edition: unique IDs in plain SQL, for PostgreSQL 14 and later.
--
-- Run this as the database's owner, and then SELECT idgen_set_shard(N). The functions go into the
-- first schema of the search_path. Run it again to mend them, or a later one to upgrade.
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

-- A column's base type, and the highest integer that it can hold.

-- Resolves a domain, through any depth, to its base type and type modifier.
CREATE OR REPLACE FUNCTION @extschema@._idgen_base_type(INOUT type oid, INOUT modifier int)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH RECURSIVE chain (oid, modifier, depth) AS (
        SELECT @dollar@1, @dollar@2, 0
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
    FROM @extschema@._idgen_base_type(@dollar@1, @dollar@2) AS base;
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

-- Converts pg_node_tree text, {FUNCEXPR @colon@funcid 1 @colon@args (...)}, to JSON: {"node": "FUNCEXPR",
-- "funcid": "1", "args": [...]}. NULL for a tree that is too large or too deep.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tree(stored text) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Matches a constant's bytes, a bracket, or a word in which a backslash escapes any character.
    token_pattern constant text := E'[0-9]+ \\[[-0-9 ]*\\]|[{}()]|(@question@:\\\\.|[^ {}()\\\\])+';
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
         regexp_matches(caller.prosrc, '([[@colon@alnum:]_$]+)"@question@[[@colon@space:]]*[(]', 'g') AS word,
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
    position_pattern constant text := ' @colon@location -@question@[0-9]+';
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
            FROM jsonb_path_query(tree, 'strict $.** @question@ (@.node == "FUNCEXPR")', silent => true)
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
                     AND function.proname ~ '^(snowflake_next(val|_as|_for)@question@|range_next)$')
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
      AND CASE WHEN pronamespace IN ('@extschema@'::regnamespace, '@extschema@'::regnamespace)
                    AND proname = ANY (ours) THEN false
          ELSE p.oid = ANY (triggered) OR proargtypes::oid[] && row_types OR EXISTS (
              SELECT FROM unnest(names) AS name
              WHERE strpos(lower(prosrc), name) > 0
                AND (name ~ '[^[@colon@alnum:]_]'
                     OR name = ANY (regexp_split_to_array(lower(prosrc), '[^[@colon@alnum:]_]+')))) END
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
        CASE WHEN made ~ '^CREATE (UNIQUE )@question@INDEX|^ALTER TABLE .* (FOREIGN KEY|CHECK|EXCLUDE) '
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
    token_pattern constant text := $p$(@question@:'[^']*')+|(@question@:"[^"]*")+|[a-zA-Z0-9_]+|::|.$p$;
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
        IF shadows @question@ tokens[n] AND body !~ '(::|[.]|COLLATE |USING |TABLESPACE |EXTRACT[(])$'
           AND body !~ '::(character|bit|time(stamp)@question@([(][0-9][)])@question@ with(out)@question@ time) $'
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
                        || E'(@question@![[@colon@alnum:]_$(])',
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
    rest_of_node constant text := E'(@question@:[^}\\\\]|\\\\.)*[}]';
    alias_list constant text := format('@colon@colnames [(]%1$s @colon@eref %1$s ', rest_of_node);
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
        strpos(tree, format('@colon@relid %s ', tbl)) > 0
            AND tree ~ (alias_list || format('@colon@rtekind (0 @colon@relid %s|2) ', tbl))
        -- ROW(1, 2)::t, and FROM f(), which is always printed with a list of aliases.
        OR strpos(tree, format('@colon@row_typeid %s ', row_type)) > 0
        OR strpos(tree, '{RANGETBLFUNCTION ') > 0
            AND strpos(tree, format('@colon@funcresulttype %s ', row_type)) > 0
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
         WHERE guesses @question@ ending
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
           OR is_all AND plain ~ '._(ids@question@|by)$')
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
          AND NOT (pronamespace IN ('@extschema@'::regnamespace, '@extschema@'::regnamespace)
                    AND proname = ANY (ours))
    ), reached (oid, is_callee) AS (
        SELECT oid, false FROM routines
        WHERE regexp_split_to_array(text, '[^[@colon@alnum:]_]+') && names COLLATE "C"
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
RETURN (SELECT format(E'(@question@:[\\w"]+[.])*"@question@\\m(@question@:%s)\\M"@question@', coalesce(string_agg(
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
    int_type constant text := E'(@question@@colon@integer|int|int4|smallint|int2)\\M';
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
        CASE WHEN is_called THEN format('(@question@:%s|%s|[$][0-9])', any_key,
                                        @extschema@._idgen_plan_any_of((routine).proargnames))
             ELSE any_key END AS key,
        ((routine).prorettype || coalesce((routine).proallargtypes, (routine).proargtypes::oid[]))
            && narrow AS is_narrow) AS clues,
    LATERAL (VALUES
        -- An INSERT with no list of columns; and SELECT * into a table, or into several variables.
        (1, body ~ format(
             E'insert\\s+into\\s+%1$s(\\s+as\\s+\\w+)@question@[\\s(]+(values|select|table|with)\\M'
             '|insert\\s+into[^;]*select\\s+(\\w+[.])@question@[*]\\s+from\\s+%1$s'
             '|[*]\\s+into\\s+\\w+\\s*,[^;]*from\\s+%1$s', any_reordered),
         'takes columns by their order, which changes, so values would change places. Have it '
         'name them first.'),
        (1, body ~ '(new|old)[)]@question@[.][*]' AND EXISTS (
                SELECT FROM pg_trigger WHERE tgfoid = (routine).oid AND tgrelid = ANY (reordered)),
         'expands a whole row, whose columns change from the first step on. Have it name them '
         'first.'),
        (2, is_reached AND body ~ format(
             E'%1$s[)]@question@\\s*::\\s*%2$s|cast\\s*[(]\\s*%1$s\\s+as\\s+%2$s', key, int_type),
         'casts a key to integer, which will fail with 22003. Cast it to bigint.'),
        (2, is_reached AND body ~ format(
             E'\\m(lpad|rpad|left|right|substr|substring|to_char)"@question@\\s*[(](cast\\s*)@question@[\\s(]*%1$s'
             '|%1$s[)]@question@\\s*::\\s*(varchar|char|character( varying)@question@)\\s*[(]', key),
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

CREATE OR REPLACE FUNCTION @extschema@.idgen_widening_plan(
    tables regclass[] DEFAULT NULL, online boolean DEFAULT false)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM @extschema@._idgen_plan_print('widening'::text, tables, NULL::text, online);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_abort_plan(tables regclass[] DEFAULT NULL)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM @extschema@._idgen_plan_print('abort'::text, tables, NULL::text, true);
END
$$;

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
                    FROM string_to_table(@dollar@1, NULL) a, string_to_table(@dollar@1, NULL) b,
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
    SELECT 'error', CASE WHEN signature ~ '^_idgen_(@question@!serve|exchange)' THEN '@extschema@.'
                         ELSE '@extschema@.' END || signature,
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

-- We assume that a grant on a public function is deliberate, unless the role shows a sign of
-- GRANT ... ON ALL FUNCTIONS. We then report all the role's restricted functions. The signs are:
--
--   a grant on a helper;
--   grants on all of four functions that no one job needs together;
--   a grant to PUBLIC on a function that does more than issue IDs.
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
        SELECT grantee, p.oid, proname,
               starts_with(proname, '_idgen_') AND proname <> '_idgen_serve'
               OR grantee = 0 AND proname !~ '^(snowflake_next|range_claim)' AS is_telltale
        FROM @extschema@._idgen_schema_functions() JOIN pg_proc p USING (oid),
             aclexplode(coalesce(proacl, acldefault('f', proowner)))
        WHERE @extschema@._idgen_installed() @question@ signature AND proname <> 'range_next'
          AND grantee <> proowner
          AND proname ~ '^(_idgen_|range_|shard_re|snowflake_(next|adv|rew)|idgen_catch_up)'
          AND coalesce(@extschema@._idgen_installed() -> signature ->> 'granted_to',
                       'pg_database_owner') = 'pg_database_owner'
          AND grantee <> 'pg_database_owner'::regrole
    ), relation_grants AS MATERIALIZED (
        SELECT DISTINCT grantee, c.oid
        FROM pg_class c, aclexplode(relacl)
        WHERE relnamespace = '_idgen'::regnamespace
          AND privilege_type <> 'SELECT' AND grantee NOT IN (relowner, 'pg_database_owner'::regrole)
    )
    SELECT 'warning', 'role ' || role,
           'it may call the functions that rewind generators, drop counters or take leases',
           format('Run REVOKE EXECUTE ON FUNCTION %s FROM %s; then grant what it needs by name.',
                  string_agg(oid::regprocedure::text, ', ' ORDER BY oid), role)
    FROM function_grants JOIN roles USING (grantee)
    GROUP BY role
    HAVING bool_or(is_telltale)
        OR array_agg(proname) @> '{_idgen_serve, range_drop, shard_revoke, snowflake_rewind}'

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

-- The portable edition's idgen_check() and idgen_catch_up().

-- Always returns NULLs, since this edition has no named generators.
CREATE OR REPLACE FUNCTION @extschema@._idgen_registration(
    seq regclass, OUT layout text, OUT shard_id int)
    LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT NULL::text, NULL::int;
END;

CREATE OR REPLACE FUNCTION @extschema@._idgen_database_shard() RETURNS int
    LANGUAGE sql VOLATILE
RETURN @extschema@.current_shard_id();

-- The text of the call that issues IDs in a layout, for use in reports.
CREATE OR REPLACE FUNCTION @extschema@._idgen_layout_label(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text := coalesce((@extschema@._idgen_fields(layout)).preset,
                                   (@extschema@.snowflake_layout(layout)).spec);
BEGIN
    RETURN CASE name WHEN 'idgen' THEN 'snowflake_next()'
                     ELSE format('snowflake_next_as(%L)', name) END;
END
$$;

-- Whether a role's code may run with the current user's rights: it has them all, or it owns idgen.
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_trusted(role oid) RETURNS boolean
    LANGUAGE sql STABLE
RETURN pg_has_role(role, (SELECT oid FROM pg_roles WHERE rolname = current_user), 'MEMBER')
    OR role = (SELECT nspowner FROM pg_namespace WHERE nspname = '_idgen');

-- A relation's name, for a query to read it by. This locks it, so that it keeps that name until our
-- caller rolls back. Otherwise a view could take the name, and run its owner's code as us.
CREATE OR REPLACE FUNCTION @extschema@._idgen_name_to_read(relation oid) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text := @extschema@._idgen_name_of(relation);
BEGIN
    -- Unlike LOCK TABLE, this also takes a sequence. It plans and runs nothing.
    EXECUTE format('PREPARE %1$I AS TABLE %2$s; DEALLOCATE %1$I', gen_random_uuid(), name);
    IF to_regclass(name) IS DISTINCT FROM relation THEN
        RAISE undefined_table USING MESSAGE = 'a table was replaced while it was being read';
    END IF;
    RETURN name;
END
$$;

-- Plain SQL cannot switch to the owner's privileges, as the native function does. So this runs the
-- query as the current user, and refuses a table whose planning could run another role's code.
CREATE OR REPLACE FUNCTION @extschema@._idgen_read_as_owner(relation regclass, query text)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value bigint;
BEGIN
    IF EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind <> 'S'
                                      AND NOT @extschema@._idgen_is_trusted(relowner)) THEN
        -- This keeps new indexes and statistics out, but no writes, until our caller rolls back.
        EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', relation);
    END IF;
    IF EXISTS (
        SELECT FROM (SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = relation
                     UNION ALL
                     SELECT tableoid, oid FROM pg_statistic_ext WHERE stxrelid = relation
                     UNION ALL
                     SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = relation AND adnum IN (
                         SELECT attnum FROM pg_attribute
                         WHERE attrelid = relation AND attgenerated = 'v')
                    ) AS parts (classid, objid)
        JOIN pg_depend USING (classid, objid)
        LEFT JOIN pg_operator o ON (o.tableoid, o.oid) = (refclassid, refobjid)
        JOIN pg_proc p
          ON p.oid = CASE refclassid WHEN 'pg_proc'::regclass THEN refobjid ELSE oprcode END
        WHERE NOT @extschema@._idgen_is_trusted(proowner)) THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'an index, statistics or a column of it calls a function of another role''s';
    END IF;
    EXECUTE query INTO value;
    RETURN value;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_findings(callers_path text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql VOLATILE SET jit = off
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_shard_hint constant text := CASE
        WHEN @extschema@.current_shard_id() IS NULL THEN @extschema@._idgen_no_shard_hint() END;
BEGIN
    RETURN QUERY SELECT * FROM @extschema@._idgen_column_findings(no_shard_hint, NULL::jsonb);
    RETURN QUERY SELECT * FROM @extschema@._idgen_function_findings(callers_path);
    RETURN QUERY SELECT * FROM @extschema@._idgen_grant_findings();
    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_findings();
    RETURN QUERY SELECT * FROM @extschema@._idgen_subscription_findings();
    RETURN QUERY
    SELECT 'error', 'extension citus',
           'the portable edition cannot issue snowflakes for a distributed table',
           'Install the native edition on every node, and run CREATE EXTENSION idgen.'
    FROM pg_extension WHERE extname = 'citus';
END
$$;

-- With no SET clause, so that it sees the caller's search_path.
CREATE OR REPLACE FUNCTION @extschema@.idgen_check()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT * FROM @extschema@._idgen_findings(current_setting('search_path'))
    ORDER BY severity COLLATE "C", object COLLATE "C", finding COLLATE "C";
END;

CREATE OR REPLACE FUNCTION @extschema@.idgen_catch_up(dry_run boolean DEFAULT false)
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER ROWS 5
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_check_caller('idgen_catch_up'::text);
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_catch_up() in a read-only transaction';
    ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE WARNING 'rows that are newer than this transaction''s snapshot are not caught up with'
            USING HINT = 'Call this after BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
    RETURN QUERY SELECT * FROM @extschema@._idgen_catch_up_generators(dry_run);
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
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_is_distributed(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_is_citus_shard(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_citus_copy_hint(regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_check_undistributed(regclass, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_base_type(oid, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_type_limit(oid, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_is_number(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_tree(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_uncast(jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_argument(jsonb, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_text_in(jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_number_in(jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_bytes_in(jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_callees(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_default_columns(oid[])', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_public_functions()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_defaults()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_generator_of(record)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_node_bits(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_name_of(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_family(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_tables_under(oid)', 'PUBLIC'),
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
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_argument_problem(record, record)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_result_length(record, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_nanoid_radix(jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_sorted_alphabet(name)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_sorts_as_c(oid, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_missing_grant(record)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_call_findings(record, record, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_clash_findings(record, bigint, int)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_schemas_on_paths(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_function_findings(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_has_ordered_index(oid, name)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_highest(record, bigint, boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_ceiling_for(record, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_advance_limit(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_column_value_findings(record, record, bigint)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_generator_targets()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_catch_up_generators(boolean)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_issues_from_state(name)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_wrapped_defaults()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_why_untracked(record)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_warn_of_untracked()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_column_findings(text, jsonb)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_plan_findings()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_keys_to_examine()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_key_findings(record, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_grant_findings()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_subscription_findings()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_registration(regclass)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_database_shard()', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_layout_label(text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_is_trusted(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_name_to_read(oid)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_read_as_owner(regclass, text)', 'PUBLIC'),
    ('EXECUTE', 'FUNCTION', '@extschema@._idgen_findings(text)', 'PUBLIC'),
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
       <> 'a60715b046263e3b701417ebd438bf2dd1d051ec96493725c8a1ef222b2db5a9' THEN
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
