-- Removes idgen's portable edition, up to 0.3.0, with its shard number and its generators.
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

-- Fails if the database has the native edition, or a later release. Otherwise saves the OIDs of the
-- objects that an earlier run created, whose privileges the script leaves unchanged. It calls none
-- of them, since any may be missing.
DO $$
DECLARE
    public_functions constant text[] := ARRAY[
        'snowflake_layout(text)', 'shard_id_of(bigint)', 'node_of(bigint)',
        'sequence_of(bigint)', 'timestamp_of(bigint)',
        'snowflake_make(timestamptz,bigint,bigint)', 'snowflake_min(timestamptz)',
        'shard_id_of(bigint,text)', 'node_of(bigint,text)', 'sequence_of(bigint,text)',
        'timestamp_of(bigint,text)', 'snowflake_make(timestamptz,bigint,bigint,text)',
        'snowflake_min(timestamptz,text)', 'current_shard_id()', 'idgen_set_shard(bigint)',
        'snowflake_next()', 'snowflake_next(bigint)', 'snowflake_next_as(text)',
        'snowflake_next_as(text,bigint)', 'snowflake_next_for(bigint)',
        'snowflake_next_for(bigint,text)', 'snowflake_advance(bigint)', 'snowflake_rewind()',
        'idgen_version()', 'idgen_uuidv7()', 'uuidv7()', 'idgen_uuidv4()', 'uuidv4()',
        'uuidv7_at(timestamptz)', 'uuidv7_min(timestamptz)', 'timestamp_of(uuid)',
        'uuid_to_ulid(uuid)', 'ulid_to_uuid(text)', 'ulid()', 'ulid_at(timestamptz)',
        'ulid_min(timestamptz)', 'uuid_to_typeid(text,uuid)', 'typeid(text)',
        'typeid_to_uuid(text)', 'typeid_prefix(text)', 'typeid_decode(text,text)',
        'id_alphabet(text)', 'nanoid(int,text)', 'nanoid_collision_probability(float8,int,text)',
        'nanoid_length_needed(float8,float8,text)', 'base62_encode(bigint,int)',
        'base62_decode(text)', 'prefixed_id(text,bigint)', 'prefixed_id_decode(text,text)',
        'timestamp_of(text)', 'id_inspect(text,text)', 'id_is_valid(text,text)',
        'created_between(bigint,timestamptz,timestamptz)',
        'created_between(bigint,timestamptz,timestamptz,text)',
        'created_between(uuid,timestamptz,timestamptz)',
        'uuidv7_between(uuid,timestamptz,timestamptz)',
        'ulid_between(text,timestamptz,timestamptz)',
        'snowflake_adopt(regclass,name,text,boolean)', 'snowflake_revert(regclass,name,boolean)',
        'idgen_migration_plan(regclass[],text,boolean)',
        'idgen_widening_plan(regclass[],boolean)', 'idgen_abort_plan(regclass[])',
        'idgen_check()', 'idgen_catch_up(boolean)'];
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
    IF string_to_array(release, '.')::int[] > string_to_array('0.3.0', '.')::int[] THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database has idgen %s, and this script is of 0.3.0',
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
       <> 'd0c8cf2c127815fa15a5f846e6e5b2efff746f2240687dd30528aa9613d3a3b9' THEN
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
