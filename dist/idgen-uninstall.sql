-- Removes idgen's portable edition, up to 0.4.0, with its shard number and its generators.
--
-- It refuses while a default, an index, a view or any other object of yours depends on idgen.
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

-- Drops every object of the portable edition. Nothing has CASCADE, so an object of the user's that
-- depends on one of them makes it all fail, and PostgreSQL names that object.
DO $$
DECLARE
    members constant oid[] := current_setting('idgen_script.earlier_members');
    statement text;
    dependents text;
BEGIN
    FOR statement IN
        SELECT format('DROP %s %s', kind, string_agg(name, ', ')) FROM (
            SELECT 1, 'ROUTINE', oid::regprocedure::text FROM pg_proc WHERE oid = ANY (members)
            UNION ALL
            SELECT step, kind, oid::regclass::text FROM pg_class
            JOIN (VALUES (2, 'MATERIALIZED VIEW', 'm'), (3, 'VIEW', 'v'), (4, 'TABLE', 'r'),
                         (5, 'SEQUENCE', 'S')) AS kinds (step, kind, letter)
              ON relkind = letter::"char"
            WHERE oid = ANY (members)
            UNION ALL
            SELECT 6, 'ROUTINE', oid::regprocedure::text FROM pg_proc
            WHERE pronamespace = ANY (members)
            UNION ALL
            SELECT 7, 'SCHEMA', nspname FROM pg_namespace WHERE oid = ANY (members)
        ) AS objects (step, kind, name)
        GROUP BY step, kind ORDER BY step
    LOOP
        EXECUTE statement;
    END LOOP;
EXCEPTION WHEN dependent_objects_still_exist THEN
    GET STACKED DIAGNOSTICS dependents = PG_EXCEPTION_DETAIL;
    RAISE dependent_objects_still_exist USING
        MESSAGE = 'cannot uninstall idgen, since other objects depend on it', DETAIL = dependents,
        HINT = 'Change or drop those, and run this again.';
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
       <> '83f27acb0ce2b51262e776ebc76e8568f8c2d77bcc1e9371170c188dee1dda59' THEN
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
