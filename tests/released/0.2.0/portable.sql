-- idgen 0.2.0, the portable edition: unique IDs in plain SQL, for PostgreSQL 14 and later.
--
-- Run this as the database's owner, and then SELECT idgen_set_shard(N). The functions go into the
-- first schema of the search_path. Running it again, or a later release's, upgrades them in place.
DO $idgen_frame$
DECLARE
    state pg_catalog.pg_namespace;
    home pg_catalog.text := pg_catalog.current_schema();
    setting pg_catalog.text;
    before pg_catalog.jsonb := '{}';
BEGIN
    -- What is set here is for the transaction, in which the caller may have more to do.
    FOREACH setting IN ARRAY '{search_path, role, check_function_bodies}'::pg_catalog.text[] LOOP
        before := pg_catalog.jsonb_set(before, ARRAY[setting],
                                       pg_catalog.to_jsonb(pg_catalog.current_setting(setting)));
    END LOOP;
    SET LOCAL search_path = pg_catalog, pg_temp;
    SET LOCAL check_function_bodies = off;

    -- An upgrade is done where the functions are, and as the role that owns them.
    SELECT n.* INTO state FROM pg_namespace n JOIN pg_class ON relnamespace = n.oid
    WHERE nspname = '_idgen' AND relname = 'tick_idgen';
    IF FOUND THEN
        PERFORM set_config('role', pg_get_userbyid(state.nspowner), true);
        home := (SELECT min(nspname) FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
                 WHERE proname = '_idgen_installed' AND proowner = state.nspowner);
    END IF;
    IF home IS NULL OR home ~ E'["$''\\\\]' THEN
        RAISE invalid_schema_name USING
            MESSAGE = 'idgen needs a schema, whose name has no quote, dollar sign or backslash',
            HINT = 'Put one first on the search_path.';
    END IF;

    EXECUTE replace($idgen_script$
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

-- What an earlier run has made is ours already, and keeps its privileges.
DO $$
DECLARE
    earlier oid[] := '{}';
BEGIN
    IF to_regclass('_idgen.ceiling') IS NOT NULL OR EXISTS (
        SELECT FROM pg_proc WHERE proname = '_idgen_serve' AND probin IS NOT NULL) THEN
        RAISE duplicate_object USING
            MESSAGE = 'this database has the native edition of idgen',
            DETAIL = 'That has all the functions of the portable edition.';
    ELSIF to_regclass('_idgen.tick_idgen') IS NOT NULL THEN
        earlier := ARRAY(
            SELECT oid FROM @extschema@._idgen_functions_here()
            WHERE name = '_idgen_installed'
               OR jsonb_exists(@extschema@._idgen_installed(), signature)
            UNION ALL
            SELECT oid FROM pg_class WHERE relnamespace = '_idgen'::regnamespace
            UNION ALL
            SELECT '_idgen'::regnamespace);
    END IF;
    PERFORM set_config('idgen_script.earlier_members', earlier::text, true);
    PERFORM set_config('idgen_script.own_schema_hint', 'Give idgen a schema of its own: '
        'CREATE SCHEMA idgen; SET search_path = idgen; and run this script again.', true);
END
$$;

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

-- What the portable edition stores. It is dumped as any schema is. 22_ticks.sql uses it.
DO $$
DECLARE
    sequence_name text;
BEGIN
    IF to_regclass('_idgen.tick_idgen') IS NOT NULL THEN
        RETURN;
    END IF;
    FOR sequence_name IN
        -- This list never changes: a layout that became a preset would leave its tick behind.
        SELECT 'tick_' || unnest(ARRAY['idgen', 'instagram', 'twitter', 'discord', 'pgedge',
                                       'sonyflake', 'sonyflake_v1', 'mastodon', 'js53'])
        UNION ALL
        SELECT part || place
        FROM generate_series(1, 8) AS place, unnest(ARRAY['tick_', 'epoch_', 'fields_']) AS part
        UNION ALL
        VALUES ('version'), ('other_layouts')
    LOOP
        EXECUTE format('CREATE SEQUENCE _idgen.%I AS bigint MINVALUE -9223372036854775808 START 0',
                       sequence_name);
    END LOOP;

    -- Only ever locked. Any role can take an advisory lock, and VACUUM or ANALYZE locks a table.
    CREATE VIEW _idgen.turn AS SELECT;

    -- A shard number must not follow a dump or a template into another database. A restore computes
    -- this view anew, and a copy of a template has another OID. pg_upgrade keeps both.
    CREATE MATERIALIZED VIEW _idgen.identity AS SELECT gen_random_uuid() AS identity;
    CREATE TABLE _idgen.shard (
        database oid,
        identity uuid,
        shard_id int NOT NULL,
        PRIMARY KEY (database, identity));
END
$$;

-- Text as people paste it, and messages about it.

-- White space and the marks of no width, as the inside of a regular expression's brackets.
CREATE OR REPLACE FUNCTION @extschema@._idgen_padding() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN E' \\t-\\r\\u0085\\u00a0\\u00ad\\u1680\\u2000-\\u200f\\u2028-\\u202f\\u205f-\\u2069\\u3000'
    || E'\\ufeff';

-- Matches a character that a message would show as nothing, or as an ordinary space.
CREATE OR REPLACE FUNCTION @extschema@._idgen_invisible() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN E'[\\u0001-\\u001f\\u007f-\\u009f' || ltrim(@extschema@._idgen_padding()) || ']';

-- Refuses a text that is too long before anything copies it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_trimmed(value text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF octet_length(value) > 131072 THEN
        PERFORM @extschema@._idgen_malformed('ID'::text, value, 'It is too long.'::text);
    END IF;
    RETURN regexp_replace(value COLLATE "C",
                          format('^[%1$s]+|[%1$s]+$', @extschema@._idgen_padding()), '', 'g');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_code_point(symbol text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- ascii() fails on a character of several bytes in any other encoding.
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

CREATE OR REPLACE FUNCTION @extschema@._idgen_malformed(kind text, value text, cause text)
    RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE invalid_text_representation USING
        MESSAGE = format('invalid %s: %s', kind, @extschema@._idgen_quoted(value)), DETAIL = cause;
END
$$;

-- Refuses a text unless `allowed` matches all of it, and names the character where the match ends.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_characters(kind text, value text, allowed text)
    RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    place constant int := 1 + length(substring(value COLLATE "C", '^(' || allowed || ')'));
    symbol constant text COLLATE "C" := substr(value, place, 1);
BEGIN
    IF symbol <> '' THEN
        PERFORM @extschema@._idgen_malformed(kind, value, concat(
            format('Character %s at position %s is not allowed.',
                   @extschema@._idgen_quoted(symbol), place),
            -- A dash or a Cyrillic letter can look just like a character that is allowed.
            CASE WHEN symbol > '~' AND symbol !~ @extschema@._idgen_invisible()
                 THEN format(' It is %s.', @extschema@._idgen_code_point(symbol)) END));
    END IF;
END
$$;

-- Refuses a text that does not match `pattern`, which `rule` says in words. A character that is
-- never `allowed` is named instead.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_form(
    kind text, value text, allowed text, pattern text, rule text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF octet_length(value) > 131072 THEN
        PERFORM @extschema@._idgen_malformed(kind, value, 'It is too long.'::text);
    ELSIF value COLLATE "C" !~ pattern THEN
        PERFORM @extschema@._idgen_check_characters(kind, value, allowed || '*');
        PERFORM @extschema@._idgen_malformed(
            kind, value, format('%s This has %s characters.', rule, length(value)));
    END IF;
    RETURN value;
END
$$;

-- Times as Unix milliseconds, and the checks that many functions share.

-- Rounded down. The infinities stay.
CREATE OR REPLACE FUNCTION @extschema@._idgen_unix_ms(ts timestamptz) RETURNS numeric
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN floor(extract(epoch FROM ts AT TIME ZONE 'UTC') * 1000);

-- In two parts, since an interval is multiplied as a float8.
CREATE OR REPLACE FUNCTION @extschema@._idgen_time_at(unix_us bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ('epoch'::timestamp + unix_us / 86400000000 * interval '1 day'
                           + unix_us % 86400000000 * interval '1 microsecond') AT TIME ZONE 'UTC';

-- Half a microsecond keeps the float8 from falling short of a whole millisecond.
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
                               AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS'), '0'), '.') || 'Z';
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

-- Layouts as text: a preset, a list of fields, or a preset and the fields to change.

-- The epoch and the unit in milliseconds; the bits of the time, the shard and the counter; and 1 if
-- the shard is the lowest field.
CREATE OR REPLACE FUNCTION @extschema@._idgen_presets() RETURNS jsonb
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN '{"idgen":        [1735689600000,  1, 41, 13, 10, 0],
         "instagram":    [1314220021721,  1, 41, 13, 10, 0],
         "twitter":      [1288834974657,  1, 41, 10, 12, 0],
         "discord":      [1420070400000,  1, 42, 10, 12, 0],
         "pgedge":       [1672531200000,  1, 41, 10, 12, 0],
         "sonyflake":    [1735689600000, 10, 39, 16,  8, 1],
         "sonyflake_v1": [1409529600000, 10, 39, 16,  8, 1],
         "sonyflake_v2": [1735689600000, 10, 39, 16,  8, 1],
         "mastodon":     [            0,  1, 48,  0, 16, 0],
         "js53":         [1735689600000,  1, 40,  5,  8, 0]}'::jsonb;

-- From ISO 8601 or Unix milliseconds; NULL unless it is a whole one in the years 1 to 9998.
CREATE OR REPLACE FUNCTION @extschema@._idgen_epoch_ms(value text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The space between a date and its time has gone with all the others.
    parts constant text[] := coalesce(
        regexp_match(value, '^([0-9]{4})-([0-9]{2})-([0-9]{2})(?:t?([0-9].*))?$'),
        regexp_match(value, '^([0-9]{4})([0-9]{2})([0-9]{2})t([0-9].*)$'));
    clock text[];
    zone text[];
    unix_ms numeric;
BEGIN
    IF value ~ '^[+-]?[0-9]{1,40}$' THEN
        unix_ms := value::numeric;
    ELSE
        zone := regexp_match(coalesce(parts[4], '00'),
            '^([0-9:.]+)(?:z|([+-])([01][0-9]|2[0-5])(?::?([0-5][0-9])(?::?([0-5][0-9]))?)?)?$');
        clock := coalesce(
            regexp_match(zone[1], '^([0-9]{2})(?::([0-9]{2})(?::([0-9]{2})([.][0-9]{1,9})?)?)?$'),
            regexp_match(zone[1], '^([0-9]{2})([0-9]{2})(?:([0-9]{2})([.][0-9]{1,9})?)?$'));
        -- make_date() would raise an error, which only a subtransaction could catch.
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

-- The fields as _idgen_presets() has them, or else what is wrong with the text.
CREATE OR REPLACE FUNCTION @extschema@._idgen_parse_layout(
    layout text, OUT fields jsonb, OUT problem text)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names constant text[] := '{epoch,unit,time,shard,sequence}';
    rules constant text[] := ARRAY[
        'an ISO 8601 time or Unix time, in whole milliseconds, in the years 1 to 9998',
        '1ms to 1s', '1 to 63 bits', '0 to 31 bits', '0 to 31 bits'];
    -- Unicode's white space, which a database in another encoding has little of.
    spaces constant text := CASE WHEN getdatabaseencoding() = 'UTF8'
        THEN E'[ \\t-\\r\\u0085\\u00a0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000]'
        ELSE E'[ \\t-\\r]' END;
    parts text[] :=
        regexp_split_to_array(lower(regexp_replace(layout COLLATE "C", spaces, '', 'g')), ',');
    has_preset constant boolean := strpos(parts[1], '=') = 0;
    seen text[] := '{}';
    part text;
    name text;
    value text;
    number numeric;
BEGIN
    fields := @extschema@._idgen_presets() -> CASE WHEN has_preset THEN parts[1] ELSE 'idgen' END;
    IF fields IS NULL THEN
        problem := 'unknown preset ' || @extschema@._idgen_quoted(parts[1]);
        RETURN;
    END IF;
    FOREACH part IN ARRAY parts[1 + has_preset::int:] LOOP
        name := split_part(part, '=', 1);
        value := substr(part, length(name) + 2);
        number := CASE
            WHEN name = 'epoch' THEN @extschema@._idgen_epoch_ms(value)
            WHEN name <> 'unit' THEN substring(value, '^[+]?0*([0-9]{1,2})$')::int
            WHEN value ~ 'ms$' THEN substring(value, '^[+]?0*([0-9]{1,4})ms$')::int
            ELSE substring(value, '^[+]?0*([0-9])s$')::int * 1000 END;
        problem := CASE
            WHEN strpos(part, '=') = 0 THEN @extschema@._idgen_quoted(part) || ' is not name=value'
            WHEN name = ANY (seen) THEN format('field "%s" is given twice', name)
            WHEN name <> ALL (names) THEN 'unknown field ' || @extschema@._idgen_quoted(name)
            WHEN number IS NULL OR name = 'unit' AND number NOT BETWEEN 1 AND 1000
                                OR name = 'time' AND number NOT BETWEEN 1 AND 63
                                OR name IN ('shard', 'sequence') AND number > 31
            THEN format('field "%s" must be %s, not %s',
                        name, rules[array_position(names, name)], @extschema@._idgen_quoted(value))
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
                    WHERE wanted <> 'unit' AND wanted <> ALL (seen) LIMIT 1);
    END IF;
    IF seen @> '{shard,sequence}' THEN
        fields := jsonb_set(fields, '{5}',
            to_jsonb((array_position(seen, 'sequence') < array_position(seen, 'shard'))::int));
    END IF;
    -- With one of the two empty, their order changes no ID, and so must not make another layout.
    IF (fields -> 3)::int = 0 OR (fields -> 4)::int = 0 THEN
        fields := jsonb_set(fields, '{5}', '0');
    END IF;
END
$$;

-- A layout's fields. The other functions take this row as `l`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_layout(layout text,
    OUT epoch_ms bigint, OUT unit_ms int, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT shard_is_lowest boolean, OUT low_bits int, OUT max_id bigint,
    OUT preset text)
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
    shard_is_lowest := (fields -> 5)::int = 1;
    low_bits := shard_bits + sequence_bits;
    -- No ID is negative, so a 64-bit layout ends where the sign bit would be set.
    max_id := 9223372036854775807 >> greatest(63 - time_bits - low_bits, 0);
    IF preset IS NOT NULL AND problem IS NULL THEN
        RETURN;
    END IF;
    problem := coalesce(problem, CASE
        WHEN time_bits + low_bits > 64 THEN format(
            'fields "time", "shard" and "sequence" add up to %s bits, and 64 is the most',
            time_bits + low_bits)
        WHEN epoch_ms + ((max_id >> low_bits) + 1.0) * unit_ms > 9.2e15 THEN format(
            'field "time" of %s bits reaches past the end of timestamptz', time_bits) END);
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid layout %s: %s', @extschema@._idgen_quoted(layout), problem),
            HINT = 'Write a preset, the fields epoch, unit, time, shard and sequence as '
                   'name=value, or a preset and the fields to change.';
    END IF;
END
$$;

-- The same text, after a warning if its epoch is probably a year, a date or a count of seconds.
-- Plain SQL has no memory that a parallel query may use. But the planner puts the bodies of the
-- functions that call this in place of their calls, and then calls it once for a constant layout.
CREATE OR REPLACE FUNCTION @extschema@._idgen_with_warning(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    epoch_ms constant numeric := substring(
        lower(regexp_replace(left(layout, 1000) COLLATE "C", '[[:space:]]', '', 'g')),
        '(?:^|,)epoch=[+]?0*([1-9][0-9]{0,10})(?:,|$)');
BEGIN
    IF epoch_ms IS NOT NULL THEN
        RAISE WARNING 'epoch=% is read as Unix milliseconds, which is %',
            epoch_ms, @extschema@._idgen_iso(epoch_ms) USING
            HINT = 'If it is in seconds, add three zeros. Write a year or a date as 2020-01-01.';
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
    l record := @extschema@._idgen_layout(layout);
BEGIN
    spec := format(
        CASE WHEN l.shard_is_lowest THEN 'epoch=%s, unit=%sms, time=%s, sequence=%5$s, shard=%4$s'
             ELSE 'epoch=%s, unit=%sms, time=%s, shard=%s, sequence=%s' END,
        @extschema@._idgen_iso(l.epoch_ms::numeric),
        l.unit_ms, l.time_bits, l.shard_bits, l.sequence_bits);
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

-- Reading snowflakes, and building them from their fields.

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
    l record := @extschema@._idgen_layout(layout);
BEGIN
    RETURN @extschema@._idgen_check_id(id, l.max_id)
        >> CASE WHEN l.shard_is_lowest THEN 0 ELSE l.sequence_bits END
        & ((1::bigint << l.shard_bits) - 1);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_sequence_of(id bigint, layout text)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
BEGIN
    RETURN @extschema@._idgen_check_id(id, l.max_id)
        >> CASE WHEN l.shard_is_lowest THEN l.shard_bits ELSE 0 END
        & ((1::bigint << l.sequence_bits) - 1);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_timestamp_of(id bigint, layout text)
    RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
BEGIN
    RETURN @extschema@._idgen_time_at(1000 * (
        l.epoch_ms + (@extschema@._idgen_check_id(id, l.max_id) >> l.low_bits) * l.unit_ms));
END
$$;

-- In the default layout, which these spare the parsing of.
CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@extschema@._idgen_check_id(id, 9223372036854775807) >> 10 & 8191)::int;

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@extschema@._idgen_check_id(id, 9223372036854775807) & 1023)::int;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_time_at(
    (1735689600000 + (@extschema@._idgen_check_id(id, 9223372036854775807) >> 23)) * 1000);

-- Puts a shard into a tick, which is a time unit's number with the counter below it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_id_of(l record, tick bigint, shard_id bigint)
    RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter constant bigint := tick & ((1::bigint << l.sequence_bits) - 1);
BEGIN
    RETURN tick >> l.sequence_bits << l.low_bits | CASE
        WHEN l.shard_is_lowest THEN counter << l.shard_bits | shard_id
        ELSE shard_id << l.sequence_bits | counter END;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
    unix_ms constant numeric := @extschema@._idgen_unix_ms(ts);
    ends_ms constant bigint := l.epoch_ms + ((l.max_id >> l.low_bits) + 1) * l.unit_ms;
    complaint text;
BEGIN
    PERFORM @extschema@._idgen_within(
        'shard_id'::text, shard_id, 0::bigint, (1::bigint << l.shard_bits) - 1);
    PERFORM @extschema@._idgen_within(
        'sequence'::text, sequence, 0::bigint, (1::bigint << l.sequence_bits) - 1);
    IF unix_ms < l.epoch_ms OR unix_ms >= ends_ms THEN
        complaint := format(
            'time %s is outside the layout, which runs from %s until %s',
            @extschema@._idgen_iso(unix_ms), @extschema@._idgen_iso(l.epoch_ms::numeric),
            @extschema@._idgen_iso(ends_ms::numeric));
        IF unix_ms >= ends_ms THEN
            RAISE datetime_field_overflow USING MESSAGE = complaint;
        END IF;
        RAISE datetime_field_overflow USING MESSAGE = complaint,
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
    l record := @extschema@._idgen_layout(layout);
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

-- With a layout as the user wrote it.
CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_shard_id_of(id, @extschema@._idgen_with_warning(layout));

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

-- The shard number. Only a superuser could store it as a setting, and any role could then SET that.

CREATE OR REPLACE FUNCTION @extschema@.current_shard_id() RETURNS int
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A dump of the schema alone leaves the view without its row.
    IF NOT (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.identity'::regclass) THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT shard_id FROM _idgen.shard JOIN _idgen.identity USING (identity)
            JOIN pg_database d ON d.oid = database WHERE datname = current_database());
END
$$;

-- Called IMMUTABLE so that it is read once, into the plans of the functions that issue. Whoever
-- changes the shard alters this function, which has every connection make those plans again.
CREATE OR REPLACE FUNCTION @extschema@._idgen_planned_shard() RETURNS int
    LANGUAGE plpgsql IMMUTABLE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A plan outlives this transaction, whose snapshot may be from before the change. So if one
    -- that it cannot see has deleted a row, nothing is planned, and each call looks the shard up.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') AND EXISTS (
        SELECT FROM _idgen.shard
        WHERE age(xmax) <= age(pg_snapshot_xmin(pg_current_snapshot())::xid)) THEN
        RETURN NULL;
    END IF;
    RETURN @extschema@.current_shard_id();
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_store_shard(shard_id bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    here constant oid := (SELECT oid FROM pg_database WHERE datname = current_database());
BEGIN
    PERFORM @extschema@._idgen_within('shard_id'::text, shard_id, 0::bigint, 8191::bigint);
    LOCK TABLE _idgen.shard IN SHARE ROW EXCLUSIVE MODE;
    IF NOT (SELECT relispopulated FROM pg_class WHERE oid = '_idgen.identity'::regclass) THEN
        REFRESH MATERIALIZED VIEW _idgen.identity;
    END IF;
    DELETE FROM _idgen.shard s USING _idgen.identity i
    WHERE (s.database, s.identity) = (here, i.identity);
    INSERT INTO _idgen.shard
    SELECT here, identity, shard_id FROM _idgen.identity WHERE shard_id IS NOT NULL;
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

-- The generators.
--
-- A tick is an ID without its shard: a time unit's number, with the counter below it. Each layout
-- keeps its last tick in a sequence, so nextval() is the atomic step, and the counter carries into
-- the time. When the tick is behind the clock, it is moved up with setval().
--
-- That could lower a value that others have passed meanwhile. So one caller at a time moves a tick,
-- and makes the sequence `version` odd while it does. A caller keeps what nextval() gave it only if
-- `version` was even before, and is the same after. So the mover has seen every tick that is kept.
--
-- A committed write flushes the WAL of the nextval() and setval() before it, so no crash, and no
-- failover to a synchronous standby, brings back the tick of an ID that a row holds.

-- Whether no move has overlapped the time since `version` was read. The planner inlines this.
CREATE OR REPLACE FUNCTION @extschema@._idgen_no_move_since(version bigint) RETURNS boolean
    LANGUAGE sql VOLATILE
RETURN version & 1 = 0 AND version = pg_sequence_last_value('_idgen.version');

-- Call this in a block that ends in _idgen_end_move(), and catches its error. The rollback frees
-- the lock at once, as a cancel does. A version that is left odd sends the next caller here.
CREATE OR REPLACE FUNCTION @extschema@._idgen_begin_move() RETURNS void
    LANGUAGE plpgsql VOLATILE SET lock_timeout = '1min'
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A message to a client that is not reading would block, and with it the lock's queue.
    SET LOCAL client_min_messages = error;
    -- The weakest mode that excludes itself. Any role can hold ROW EXCLUSIVE on any relation, by
    -- passing its OID to a sequence function and catching the error.
    LOCK TABLE _idgen.turn IN SHARE UPDATE EXCLUSIVE MODE;
    PERFORM setval('_idgen.version', coalesce(pg_sequence_last_value('_idgen.version'), 0) | 1);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_end_move() RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM setval('_idgen.version', pg_sequence_last_value('_idgen.version') + 1);
    RAISE SQLSTATE 'IDGEN';
END
$$;

-- A layout's sequence. One that was created on first use would go with a rollback, so a layout that
-- is no preset takes one of eight places for good. NULL if it has none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_tick_sequence(l record, may_take boolean)
    RETURNS regclass
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- As `Layout::packed_fields` has them.
    fields constant bigint := (l.unit_ms << 17) + (l.time_bits << 11) + (l.shard_bits << 6)
                            + (l.sequence_bits << 1) + l.shard_is_lowest::int;
    found bigint;
    sequence regclass := to_regclass('_idgen.tick_' || l.preset);
BEGIN
    IF sequence IS NOT NULL THEN
        RETURN sequence;
    END IF;
    FOR place IN 1 .. 8 LOOP
        found := pg_sequence_last_value(('_idgen.fields_' || place)::regclass);
        IF found IS NULL AND may_take THEN
            BEGIN
                PERFORM @extschema@._idgen_begin_move();
                -- The fields come last, so a place that is half taken looks free.
                IF pg_sequence_last_value(('_idgen.fields_' || place)::regclass) IS NULL THEN
                    PERFORM setval(('_idgen.epoch_' || place)::regclass, l.epoch_ms);
                    PERFORM setval(('_idgen.fields_' || place)::regclass, fields);
                END IF;
                PERFORM @extschema@._idgen_end_move();
            EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
                found := pg_sequence_last_value(('_idgen.fields_' || place)::regclass);
            END;
        END IF;
        IF found = fields
           AND pg_sequence_last_value(('_idgen.epoch_' || place)::regclass) = l.epoch_ms THEN
            RETURN ('_idgen.tick_' || place)::regclass;
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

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

CREATE OR REPLACE FUNCTION @extschema@._idgen_refuse_for_clock(behind_ms numeric) RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE system_error USING
        MESSAGE = format('the clock is %s s behind the last snowflake', round(behind_ms / 1000, 1)),
        HINT = 'If the clock is wrong, set it. If it was ahead and is right now, '
               'see snowflake_rewind().';
END
$$;

-- The clock rule: returns once an ID of this time unit may be issued, or refuses.
CREATE OR REPLACE FUNCTION @extschema@._idgen_wait_for_unit(l record, unit bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at_ms bigint;
    rule record;
    behind_ms numeric;
BEGIN
    IF unit > l.max_id >> l.low_bits THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = 'the layout has no IDs left',
            HINT = 'Check the server''s clock. If it is right, move to a layout that lasts longer.';
    END IF;
    at_ms := l.epoch_ms + unit * l.unit_ms;
    IF at_ms <= @extschema@._idgen_now_ms() THEN
        RETURN;
    END IF;
    rule := @extschema@._idgen_clock_rule();
    LOOP
        behind_ms := at_ms - @extschema@._idgen_now_ms();
        EXIT WHEN behind_ms <= rule.lead_ms;
        IF behind_ms - rule.lead_ms > rule.wait_ms THEN
            PERFORM @extschema@._idgen_refuse_for_clock(behind_ms);
        END IF;
        -- No longer at a time, so that a clock that is put right ends the wait.
        PERFORM pg_sleep(least(behind_ms - rule.lead_ms, 100) / 1000);
        rule.wait_ms := rule.wait_ms - least(behind_ms - rule.lead_ms, 100);
    END LOOP;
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

-- A caller that has just had a tick from nextval() passes the `version` that it read before. That
-- tick is kept if it can be: to throw each away while ahead of the clock would leave only odd IDs.
CREATE OR REPLACE FUNCTION @extschema@._idgen_next_tick(
    l record, sequence regclass, now_unit bigint, version bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tick bigint := coalesce(pg_sequence_last_value(sequence), 0);
BEGIN
    -- Before nextval(), so that refusals do not push the tick further ahead.
    PERFORM @extschema@._idgen_wait_for_unit(l, greatest(now_unit, (tick + 1) >> l.sequence_bits));
    IF version IS NULL THEN
        version := pg_sequence_last_value('_idgen.version');
        tick := nextval(sequence);
    ELSE
        tick := currval(sequence);
    END IF;
    IF @extschema@._idgen_no_move_since(version) AND tick >> l.sequence_bits >= now_unit THEN
        RETURN tick;
    END IF;
    BEGIN
        PERFORM @extschema@._idgen_begin_move();
        tick := coalesce(pg_sequence_last_value(sequence), 0);
        IF tick >> l.sequence_bits >= now_unit THEN
            tick := nextval(sequence);
        ELSE
            -- The counter runs on, so that the low bits stay even at low traffic.
            tick := setval(sequence,
                now_unit << l.sequence_bits | (tick & ((1::bigint << l.sequence_bits) - 1)));
        END IF;
        PERFORM @extschema@._idgen_end_move();
    EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
        RETURN tick;
    END;
END
$$;

-- Anyone can fill the places, so the layouts that come later share the sequence `other_layouts`. It
-- holds the time of their last ID, and each ID takes a time unit of its own.
CREATE OR REPLACE FUNCTION @extschema@._idgen_next_shared_tick(l record, now_unit bigint)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    longest_unit_ms constant int := 1000;
    lead_ms constant numeric := (@extschema@._idgen_clock_rule()).lead_ms;
    behind_ms numeric;
    unit bigint := greatest(now_unit, 1 + @extschema@._idgen_unit_at(
        l, coalesce(pg_sequence_last_value('_idgen.other_layouts'), 0)));
BEGIN
    PERFORM @extschema@._idgen_wait_for_unit(l, unit);
    BEGIN
        PERFORM @extschema@._idgen_begin_move();
        unit := greatest(unit, 1 + @extschema@._idgen_unit_at(
            l, coalesce(pg_sequence_last_value('_idgen.other_layouts'), 0)));
        -- Callers that queued together would each add a unit, and leave every layout to refuse.
        behind_ms := l.epoch_ms + unit * l.unit_ms - @extschema@._idgen_now_ms();
        IF behind_ms > lead_ms + longest_unit_ms THEN
            PERFORM @extschema@._idgen_refuse_for_clock(behind_ms);
        END IF;
        PERFORM setval('_idgen.other_layouts', l.epoch_ms + unit * l.unit_ms);
        PERFORM @extschema@._idgen_end_move();
    EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
        RETURN unit << l.sequence_bits | (hashint8(unit) & ((1::bigint << l.sequence_bits) - 1));
    END;
END
$$;

-- A NULL `shard_id` is the database's. `version` is for _idgen_next_tick().
CREATE OR REPLACE FUNCTION @extschema@._idgen_issue(
    layout text, shard_id bigint, version bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
    now_unit constant bigint := @extschema@._idgen_unit_at(l, @extschema@._idgen_now_ms());
    sequence regclass;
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
    shard_id := coalesce(shard_id, CASE l.shard_bits WHEN 0 THEN 0 END,
                         @extschema@._idgen_planned_shard(), @extschema@.current_shard_id());
    IF shard_id IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'idgen.shard_id is not set', HINT = @extschema@._idgen_no_shard_hint();
    END IF;
    PERFORM @extschema@._idgen_within(
        'shard_id'::text, shard_id, 0::bigint, (1::bigint << l.shard_bits) - 1);
    IF now_unit < 0 THEN
        RAISE system_error USING
            MESSAGE = format('the clock is before the layout''s epoch, %s',
                             @extschema@._idgen_iso(l.epoch_ms::numeric)),
            HINT = 'Set the server''s clock.';
    END IF;

    sequence := @extschema@._idgen_tick_sequence(l, true);
    IF sequence IS NULL THEN
        tick := @extschema@._idgen_next_shared_tick(l, now_unit);
    ELSE
        tick := @extschema@._idgen_next_tick(l, sequence, now_unit, version);
    END IF;
    PERFORM @extschema@._idgen_wait_for_unit(l, tick >> l.sequence_bits);
    RETURN @extschema@._idgen_id_of(l, tick, shard_id);
END
$$;

-- Issuing snowflakes, and looking after their generators.

-- The default layout's ID, if `tick` may be kept and is of this very millisecond. The planner puts
-- this body in place of the call.
CREATE OR REPLACE FUNCTION @extschema@._idgen_id_if_current(
    version bigint, tick bigint, shard_id bigint) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN CASE WHEN tick >> 10 = @extschema@._idgen_now_ms() - 1735689600000 AND tick < 1::bigint << 50
             AND @extschema@._idgen_no_move_since(version)
            THEN tick >> 10 << 23 | (shard_id << 10) | (tick & 1023) END;

-- A SET clause would cost as much as all the rest. So every name is qualified, and the operators
-- are in the function above, whose body was parsed when it was made.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_next() RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    version bigint := pg_catalog.pg_sequence_last_value('_idgen.version');
    tick bigint := pg_catalog.nextval('_idgen.tick_idgen');
BEGIN
    RETURN coalesce(
        @extschema@._idgen_id_if_current(version, tick, @extschema@._idgen_planned_shard()::bigint),
        @extschema@._idgen_issue('idgen'::pg_catalog.text, NULL::bigint, version));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next(shard_id bigint) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN @extschema@._idgen_issue('idgen'::text, shard_id, NULL::bigint);

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN @extschema@._idgen_issue(layout, NULL::bigint, NULL::bigint);

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text, shard_id bigint)
    RETURNS bigint
    LANGUAGE sql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN @extschema@._idgen_issue(layout, shard_id, NULL::bigint);

-- No ID of the generator for a layout is above this. 0 if it has issued none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_ceiling_of(layout text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
    sequence constant regclass := @extschema@._idgen_tick_sequence(l, false);
    unit constant bigint := CASE
        WHEN sequence IS NOT NULL THEN pg_sequence_last_value(sequence) >> l.sequence_bits
        ELSE @extschema@._idgen_unit_at(l, pg_sequence_last_value('_idgen.other_layouts')) END;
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
    l record := @extschema@._idgen_layout(layout);
    unit constant bigint := @extschema@._idgen_check_id(past, l.max_id) >> l.low_bits;
    sequence regclass := @extschema@._idgen_tick_sequence(l, true);
    target bigint := unit << l.sequence_bits | ((1::bigint << l.sequence_bits) - 1);
BEGIN
    IF sequence IS NULL THEN
        sequence := '_idgen.other_layouts';
        target := l.epoch_ms + unit * l.unit_ms;
    END IF;
    BEGIN
        PERFORM @extschema@._idgen_begin_move();
        PERFORM setval(sequence, greatest(pg_sequence_last_value(sequence), target));
        PERFORM @extschema@._idgen_end_move();
    EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
        RETURN;
    END;
END
$$;

-- The latest time that a generator can be advanced to and still issue.
CREATE OR REPLACE FUNCTION @extschema@._idgen_clock_reach() RETURNS timestamptz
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
    PERFORM @extschema@._idgen_advance_layout('idgen'::text, past);
    IF @extschema@.timestamp_of(past) > @extschema@._idgen_clock_reach() THEN
        RAISE WARNING 'snowflake % is far ahead of the clock', past
            USING HINT = 'Calls will fail until the clock has caught up.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A burst can put a generator this far ahead; only more is a leap to rewind.
    ordinary_lead_ms constant bigint := 3000;
    old_time constant timestamptz :=
        @extschema@.timestamp_of(@extschema@._idgen_ceiling_of('idgen'::text));
    now_ms bigint;
    g record;
BEGIN
    PERFORM @extschema@._idgen_begin_move();
    now_ms := @extschema@._idgen_now_ms();
    FOR g IN
        SELECT to_regclass('_idgen.tick_' || key) AS sequence, (value -> 0)::bigint AS epoch_ms,
               (value -> 1)::int AS unit_ms, (value -> 4)::int AS sequence_bits
        FROM jsonb_each(@extschema@._idgen_presets())
        UNION ALL
        SELECT to_regclass('_idgen.tick_' || place),
               pg_sequence_last_value(to_regclass('_idgen.epoch_' || place)),
               (fields >> 17)::int, (fields >> 1 & 31)::int
        FROM generate_series(1, 8) AS place,
             pg_sequence_last_value(to_regclass('_idgen.fields_' || place)) AS fields
        UNION ALL
        SELECT '_idgen.other_layouts', 0, 1, 0
    LOOP
        IF g.epoch_ms + (pg_sequence_last_value(g.sequence) >> g.sequence_bits) * g.unit_ms
           > now_ms + ordinary_lead_ms THEN
            PERFORM setval(g.sequence,
                ((@extschema@._idgen_unit_at(g, now_ms) + 1) << g.sequence_bits) - 1);
        END IF;
    END LOOP;
    PERFORM @extschema@._idgen_end_move();
EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
    RAISE WARNING 'the ceiling was at %, and is now at most 3 s ahead of the clock', old_time USING
        DETAIL = 'IDs that were issued while the clock was ahead can be issued again '
                 'when it reaches their times.';
    RETURN old_time;
END
$$;

-- No sequence is a named generator in this edition.
CREATE OR REPLACE FUNCTION @extschema@._idgen_registration(
    seq regclass, OUT layout text, OUT shard_id int)
    LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT NULL::text, NULL::int;
END;

CREATE OR REPLACE FUNCTION @extschema@._idgen_database_shard() RETURNS int
    LANGUAGE sql VOLATILE
RETURN @extschema@.current_shard_id();

-- The call that issues in a layout.
CREATE OR REPLACE FUNCTION @extschema@._idgen_layout_label(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text := coalesce((@extschema@._idgen_layout(layout)).preset,
                                   (@extschema@.snowflake_layout(layout)).spec);
BEGIN
    RETURN CASE name WHEN 'idgen' THEN 'snowflake_next()'
                     ELSE format('snowflake_next_as(%L)', name) END;
END
$$;

-- UUIDs, and ULIDs and TypeIDs, which are UUIDs written another way.

-- The time in 1/4,096 ms, with the version between the millisecond and its fraction. The 1 keeps
-- the float8 from falling short of a millisecond. The variant and 62 random bits are a UUIDv4's.
CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv7() RETURNS uuid
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN (overlay(lpad(to_hex((date_part('epoch', clock_timestamp()) * 4096000)::bigint + 1), 15, '0')
                PLACING '7' FROM 13 FOR 0) || substr(gen_random_uuid()::text, 20))::uuid;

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

-- The lowest 128-bit value of a millisecond, clamped to the ends: the lowest ULID.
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

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_uuid(ulid text) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text := upper(@extschema@._idgen_check_form(
        'ULID'::text, @extschema@._idgen_trimmed(ulid),
        '[0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]'::text, '^[0-7][0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{25}$'::text,
        'A ULID is 26 characters of base 32, and the first is at most 7.'::text) COLLATE "C");
    bits varbit := B'';
BEGIN
    FOR place IN 1 .. 26 LOOP
        bits := bits || (strpos('0123456789ABCDEFGHJKMNPQRSTVWXYZ',
                                substr(digits, place, 1) COLLATE "C") - 1)::bit(5);
    END LOOP;
    RETURN encode(int8send(substring(bits FROM 3 FOR 64)::bit(64)::bigint)
                  || int8send(substring(bits FROM 67)::bit(64)::bigint), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.ulid() RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@.idgen_uuidv7());

CREATE OR REPLACE FUNCTION @extschema@.ulid_at(ts timestamptz) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@.uuidv7_at(ts));

CREATE OR REPLACE FUNCTION @extschema@.ulid_min(ts timestamptz) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@._idgen_uuid_floor(ts));

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_typeid(prefix text, id uuid) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF prefix COLLATE "C" !~ '^([a-z]([a-z_]{0,61}[a-z])?)?$' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid TypeID prefix: %s', @extschema@._idgen_quoted(prefix)),
            HINT = 'A prefix is up to 63 of the letters a to z, '
                   'with underscores only between them.';
    END IF;
    RETURN concat_ws('_', nullif(prefix COLLATE "C", ''),
                     lower(@extschema@.uuid_to_ulid(id) COLLATE "C"));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.typeid(prefix text) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_typeid(prefix, @extschema@.idgen_uuidv7());

CREATE OR REPLACE FUNCTION @extschema@._idgen_check_typeid(typeid text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_check_form(
    'TypeID'::text, typeid, '[0-9a-z_]'::text,
    '^([a-z]([a-z_]{0,61}[a-z])?_)?[0-7][0-9a-hjkmnp-tv-z]{25}$'::text,
    'A TypeID is a prefix of a to z, an underscore, and a ULID in lower case.'::text);

CREATE OR REPLACE FUNCTION @extschema@.typeid_to_uuid(typeid text) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@.ulid_to_uuid(right(@extschema@._idgen_check_typeid(typeid), 26));

CREATE OR REPLACE FUNCTION @extschema@.typeid_prefix(typeid text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN left(@extschema@._idgen_check_typeid(typeid), -27);

-- NanoIDs and base 62.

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

-- An alphabet's characters, checked. For a constant one, the planner does this once.
CREATE OR REPLACE FUNCTION @extschema@._idgen_characters(alphabet text) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_ranges constant text :=
        'An alphabet has no ranges. List each character, or use id_alphabet().';
    repeated text;
    range text;
    stray text;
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
    stray := substring(alphabet COLLATE "C", @extschema@._idgen_invisible() || '| $');
    -- A shuffled alphabet may have such a hyphen by chance, and then has those in between too.
    IF ascii(right(range, 1)) > ascii(range) + 1 THEN
        IF alphabet COLLATE "C"
           !~ format('[%s-%s]', chr(ascii(range) + 1), chr(ascii(right(range, 1)) - 1)) THEN
            RAISE WARNING '"%" in an alphabet is three characters, not a range', range
                USING HINT = no_ranges;
            stray := NULL;
        END IF;
    END IF;
    IF stray IS NOT NULL THEN
        RAISE WARNING 'alphabet has the invisible character %, and so will the IDs',
            @extschema@._idgen_code_point(stray)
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
    -- A number from here up would favour the first characters, and is thrown away.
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

-- Not STRICT, so that the planner inlines it and picks the branch. The usual NanoID is 126 bits in
-- base 64: a UUIDv4's, with random bytes of another's over its version and variant.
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

-- The chance that any two of `ids` random codes are equal, worked in logarithms.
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
    -- PostgreSQL raises an error where a float8 would overflow or come to zero.
    IF ln_clashes < -745 THEN
        RETURN 0;
    ELSIF ln_clashes > 4 OR ids > power(radix::float8, least(len, 700 / ln(radix)))
                            AND ln_codes < 700 THEN
        RETURN 1;
    END IF;
    clashes := exp(ln_clashes);
    -- 1 - exp(-x), which for a small x would lose all its digits.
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
    significant constant text COLLATE "C" := ltrim(@extschema@._idgen_check_form(
        'base 62 code'::text, @extschema@._idgen_trimmed(code), '[0-9A-Za-z]'::text,
        '^[0-9A-Za-z]+$'::text, 'It takes one or more of 0-9, A-Z and a-z.'::text), '0');
    n bigint := 0;
BEGIN
    IF (length(significant), significant) > (11, 'AzL8n0Y58m7') THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('base 62 code %s is out of range for type bigint',
                             @extschema@._idgen_quoted(code)),
            DETAIL = 'The highest is "AzL8n0Y58m7".';
    END IF;
    FOR place IN 1 .. length(significant) LOOP
        n := n * 62 + (strpos(digits COLLATE "C", substr(significant, place, 1)) - 1);
    END LOOP;
    RETURN n;
END
$$;

-- Reading an ID in text, whatever its kind.

-- Any spelling that the type uuid takes, or a URN; NULL for other text.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uuid_in(id text) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN substring(regexp_replace(id COLLATE "C", '^urn:uuid:|^[{](.*)[}]$', E'\\1', 'i'),
                 '^(?:[0-9a-fA-F]{4}-?){7}[0-9a-fA-F]{4}$')::uuid;

CREATE OR REPLACE FUNCTION @extschema@._idgen_refuse_as_uuid(kind text, id text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant int :=
        length(regexp_replace(id COLLATE "C", '^urn:uuid:|[-{}]', '', 'gi'));
BEGIN
    PERFORM @extschema@._idgen_check_characters(
        kind, id, '[{][-0-9a-fA-F]*[}]?|(?:[uU][rR][nN]:[uU]{2}[iI][dD]:)?[-0-9a-fA-F]*'::text);
    PERFORM @extschema@._idgen_malformed(kind, id, CASE digits
        WHEN 32 THEN 'A UUID''s hyphens follow groups of four digits, and its braces are a pair.'
        ELSE format('A UUID''s length is 32 hexadecimal digits, not %s.', digits) END);
END
$$;

-- Refuses a number that a spreadsheet has written as 5.24184E+17.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_not_rounded(id text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF id COLLATE "C" ~ '^[+-]?[0-9]+([.,][0-9]*[eE][+-]?|[eE][+])[0-9]+$' THEN
        RAISE invalid_text_representation USING
            MESSAGE = format('invalid ID: %s', @extschema@._idgen_quoted(id)),
            DETAIL = 'It is in scientific notation, so digits were lost.',
            HINT = 'A spreadsheet keeps 15 digits of a number. Import the column as text.';
    END IF;
END
$$;

-- Says why a text is no ID, by the shape that it comes closest to.
CREATE OR REPLACE FUNCTION @extschema@._idgen_refuse_as_any(id text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    len constant int := length(regexp_replace(id COLLATE "C", '[^0-9A-Za-z]', '', 'g'));
BEGIN
    PERFORM @extschema@._idgen_check_not_rounded(id);
    IF len > 28 OR id COLLATE "C" LIKE '%-%-%-%' THEN
        PERFORM @extschema@._idgen_refuse_as_uuid('ID'::text, id);
    END IF;
    PERFORM @extschema@._idgen_check_characters(
        'ID'::text, id, CASE WHEN len > 19 THEN '[0-9A-Za-z]*' ELSE '[0-9]*' END);
    PERFORM @extschema@._idgen_malformed(
        'ID'::text, id, format('No kind of ID is %s characters long.', len));
END
$$;

-- NULL for text that is not a bigint in decimal.
CREATE OR REPLACE FUNCTION @extschema@._idgen_bigint_in(id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF id COLLATE "C" !~ '^[+-]?0*[0-9]{1,19}$' THEN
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
    PERFORM @extschema@._idgen_check_form(
        'snowflake'::text, id, '[0-9]'::text, '^[+-]?[0-9]+$'::text,
        'A snowflake is a number in decimal.'::text);
    RAISE numeric_value_out_of_range USING
        MESSAGE = format('snowflake %s is out of range for type bigint',
                         @extschema@._idgen_quoted(id)),
        HINT = 'It is too large: no snowflake is above 9223372036854775807.';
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
    PERFORM @extschema@._idgen_check_form(
        'KSUID'::text, id, '[0-9A-Za-z]'::text, '^[0-9A-Za-z]{27}$'::text,
        'A KSUID is 27 characters of base 62.'::text);
    FOR place IN 1 .. 27 LOOP
        number := number * 62 + strpos(digits, substr(id, place, 1) COLLATE "C") - 1;
    END LOOP;
    -- The time is the highest 32 bits of 160, and counts from its own epoch.
    seconds := div(number, 2::numeric ^ 128);
    IF seconds >> 32 > 0 THEN
        PERFORM @extschema@._idgen_malformed(
            'KSUID'::text, id, 'It is too large for 160 bits.'::text);
    END IF;
    RETURN @extschema@._idgen_time_at((1400000000 + seconds) * 1000000);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id text) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := @extschema@._idgen_trimmed(id);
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
        RETURN @extschema@.timestamp_of(@extschema@.typeid_to_uuid(value));
    ELSIF octet_length(value) = 26 AND value !~ '^[+-]' THEN
        RETURN @extschema@._idgen_ulid_time(@extschema@.ulid_to_uuid(value));
    ELSIF @extschema@._idgen_uuid_in(value) IS NOT NULL THEN
        RETURN @extschema@.timestamp_of(@extschema@._idgen_uuid_in(value));
    ELSIF value !~ '^[+-]?[0-9]+$' THEN
        PERFORM @extschema@._idgen_refuse_as_any(value);
    END IF;
    RETURN @extschema@.timestamp_of(@extschema@._idgen_snowflake_in(value));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_format_of(id text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := id;
    kind constant text := CASE
        WHEN strpos(value, '_') > 0 THEN 'typeid'
        WHEN @extschema@._idgen_uuid_in(value) IS NOT NULL THEN 'uuid'
        WHEN value ~ '^[0-9A-Za-z]{26}$' THEN 'ulid'
        WHEN value ~ '^[0-9A-Za-z]{27}$' THEN 'ksuid'
        WHEN value ~ '^[0-9A-Za-z]{24}$' THEN 'objectid'
        WHEN value ~ '^[+-]?[0-9]+$' THEN 'idgen' END;
BEGIN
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

-- `named_format` has been through _idgen_with_warning().
CREATE OR REPLACE FUNCTION @extschema@._idgen_inspect(id text, named_format text, OUT format text,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value text COLLATE "C";
    number bigint;
    l record;
BEGIN
    IF id IS NULL THEN
        RETURN;
    END IF;
    value := @extschema@._idgen_trimmed(id);
    format := coalesce(lower(@extschema@._idgen_trimmed(left(named_format, 1000)) COLLATE "C"),
                       @extschema@._idgen_format_of(value));
    CASE format COLLATE "C"
    WHEN 'uuid' THEN
        as_uuid := @extschema@._idgen_uuid_in(value);
        IF as_uuid IS NULL THEN
            PERFORM @extschema@._idgen_refuse_as_uuid('UUID'::text, value);
        END IF;
        format := coalesce('uuidv' || substring(as_uuid::text, '^.{14}([1-8]).{4}[89ab]'), 'uuid');
        created_at := @extschema@.timestamp_of(as_uuid);
    WHEN 'ulid' THEN
        as_uuid := @extschema@._idgen_uuid_in(value);
        IF as_uuid IS NULL AND strpos(value, '-') > 0 THEN
            PERFORM @extschema@._idgen_refuse_as_uuid('ULID'::text, value);
        END IF;
        as_uuid := coalesce(as_uuid, @extschema@.ulid_to_uuid(value));
        created_at := @extschema@._idgen_ulid_time(as_uuid);
    WHEN 'typeid' THEN
        as_uuid := @extschema@.typeid_to_uuid(value);
        created_at := @extschema@.timestamp_of(as_uuid);
        prefix := @extschema@.typeid_prefix(value);
    WHEN 'ksuid' THEN
        created_at := @extschema@._idgen_ksuid_time(value);
    WHEN 'objectid' THEN
        PERFORM @extschema@._idgen_check_form(
            'ObjectId'::text, value, '[0-9a-fA-F]'::text, '^[0-9a-fA-F]{24}$'::text,
            'An ObjectId is 24 hexadecimal digits.'::text);
        created_at := @extschema@._idgen_time_at(('x' || value)::bit(32)::bigint * 1000000);
        sequence := ('x' || right(value, 6))::bit(24)::int;
    ELSE
        format := coalesce(named_format, format);
        l := @extschema@._idgen_layout(format);
        number := @extschema@._idgen_snowflake_in(value);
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

-- In these two, the check of the form is written with <>, which the planner expects nearly every
-- row to pass. It expects one row in 200 to pass an =.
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

-- For when undistribute_table() is no way out: it refuses a table that has an identity, and leaves
-- a sequence that cannot be widened.
CREATE OR REPLACE FUNCTION @extschema@._idgen_way_out_of_citus(tbl regclass) RETURNS text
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
                THEN @extschema@._idgen_way_out_of_citus(tbl)
                ELSE format('Run SELECT undistribute_table(%L) first.', tbl) END;
    END IF;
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
    columns constant text := (
        SELECT string_agg(format('%s.%I (%s)', attrelid::regclass, attname,
                                 format_type(atttypid, atttypmod)), ', ' ORDER BY attrelid, attnum)
        FROM @extschema@._idgen_topmost(
            ARRAY(SELECT h FROM @extschema@._idgen_holders(tbl::oid, key) h))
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

-- Refuses a key whose next snowflake a constraint, an expression or the partitions would turn away.
CREATE OR REPLACE FUNCTION @extschema@._idgen_check_room(tbl regclass, key smallint, id bigint)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    obstacles text;
    cures text;
BEGIN
    SELECT string_agg(obstacle, ', and by '), string_agg(DISTINCT cure, ' ') INTO obstacles, cures
    FROM @extschema@._idgen_obstacles(
        ARRAY(SELECT h FROM @extschema@._idgen_holders(tbl::oid, key) h), id::numeric);
    IF obstacles IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the next snowflake, %s, would be refused by %s', id, obstacles),
            HINT = format('%s SELECT * FROM idgen_migration_plan(ARRAY[%L]::regclass[]) lists '
                          'all that is left to do.', cures, tbl);
    END IF;
END
$$;

-- Whether a default's function may be another maker's snowflake generator, such as Instagram's
-- recipe, Mastodon's timestamp_id() or pgEdge's snowflake.nextval().
CREATE OR REPLACE FUNCTION @extschema@._idgen_is_other_generator(function pg_proc) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (function.prorettype = 'int8'::regtype AND function.provolatile = 'v'
            AND function.pronamespace <> 'pg_catalog'::regnamespace
            AND NOT (function.pronamespace = '@extschema@'::regnamespace
                     AND function.proname ~ '^(snowflake_next(val|_as)?|range_next)$')) IS TRUE;
END
$$;

-- How a column takes snowflakes in a layout: the statements that come first, and its default.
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
    PERFORM @extschema@._idgen_check_room(tbl, old.attnum, next_id);
    IF has_sequence_privilege(old.source, 'SELECT, USAGE') THEN
        old.highest := greatest(old.highest, pg_sequence_last_value(old.source));
    END IF;
    IF is_takeover THEN
        -- Rows of this instant may be gone already, and some recipes round the time up.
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

-- What the catalog shows would turn a snowflake away: for snowflake_adopt(), idgen_check() and the
-- plan. Nothing here runs a user's expression, takes a lock on a user's table, or fails under DDL.

-- What an expression gives when a column holds `id`: 1 or 0 for a condition, NaN for an overflow,
-- and NULL if its tree does not tell. Only PostgreSQL's own arithmetic is followed, and not the
-- operators that pick out low bits, since `id` stands for snowflakes of any shard and counter.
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
    ELSIF kind = 'NULLTEST' THEN  -- The test 0 is IS NULL, and 1 is IS NOT NULL.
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
        -- The formats 1 and 2 are an explicit cast and an implicit one.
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
    -- Arithmetic on integer counts as that on bigint, which it is once the column has been widened.
    RETURN CASE WHEN is_whole AND abs(result) > 9223372036854775807 THEN 'NaN' ELSE result END;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;

-- The columns that come to hold a key's values: the key, those that refer to it however
-- indirectly, those generated from them, and the same columns of partitions and children. A narrow
-- column that is inherited brings its parent's along, since only that one can be widened.
CREATE OR REPLACE FUNCTION @extschema@._idgen_holders(tbl oid, key smallint)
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
            -- Through pg_depend, since pg_constraint has no index on the table referred to.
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

-- Whether a partition's bounds take a value in the first column of the key. True if in doubt.
CREATE OR REPLACE FUNCTION @extschema@._idgen_bounds_take(bounds jsonb, value numeric)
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
    -- MINVALUE and MAXVALUE have no value. A second column can take in the upper bound itself.
    RETURN (value < @extschema@._idgen_number_in(low -> 'value') OR value > high_value
            OR value = high_value AND bounds -> 'upperdatums' -> 1 IS NULL) IS NOT TRUE;
END
$$;

-- What, in one table's own definition, refuses `id` in a column.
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

    -- A narrow domain is given up when the column is widened.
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

-- The same for a table and those under it that a new row can reach.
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
    -- Whether some children may be closed for good, as last year's partitions are.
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
            WHERE oid = ANY (children) AND oid <> key.partdefid AND @extschema@._idgen_bounds_take(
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

    -- Under plain inheritance, it is a trigger or a rule that picks the child.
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

-- Of some columns, those that are not inherited from another of them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_topmost(columns pg_attribute[])
    RETURNS SETOF pg_attribute
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    -- Not a join, which the planner might run for each pair of a thousand partitions.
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

-- All that refuses `id` in a key or in what refers to it, narrow types aside.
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

-- For a row of _idgen_defaults() that makes snowflakes: what snowflake_adopt() would refuse.
CREATE OR REPLACE FUNCTION @extschema@._idgen_obstacle_findings(d record)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
    SET client_min_messages = error AS $$
DECLARE
    generator record := @extschema@._idgen_generator_of(d);
    holders pg_attribute[];
    next_id numeric;
BEGIN
    IF NOT d.is_whole OR generator.layout IS NULL
       OR @extschema@._idgen_argument_problem(d, generator) IS NOT NULL THEN
        RETURN;
    END IF;
    holders := ARRAY(SELECT h FROM @extschema@._idgen_holders(d.relation, d.attnum) h);
    next_id := @extschema@.snowflake_min(clock_timestamp(), generator.layout);

    -- A key that is narrow itself has a finding of its own.
    RETURN QUERY
    SELECT 'error', d.object,
           format('its snowflakes do not fit %s.%I (%s)', table_name, attname,
                  format_type(base.type, base.modifier)),
           format('See SELECT * FROM idgen_migration_plan(ARRAY[%L]::regclass[]).',
                  @extschema@._idgen_name_of(d.relation))
    FROM @extschema@._idgen_topmost(holders), @extschema@._idgen_name_of(attrelid) AS table_name,
         @extschema@._idgen_base_type(atttypid, atttypmod) AS base
    WHERE (attrelid, attnum) <> (d.relation, d.attnum) AND table_name IS NOT NULL
      AND @extschema@._idgen_type_limit(atttypid, atttypmod) < next_id;

    RETURN QUERY
    SELECT 'error', d.object, format('its next snowflake would be refused by %s', obstacle), cure
    FROM @extschema@._idgen_obstacles(holders, next_id);
END
$$;

-- What a migration plan has to do with: the keys, and the objects that are in the way of widening.
-- In the plan's files, `columns` are the narrow columns to widen, those of partitions included.
-- A function that unnests them must not have a body in standard SQL: that would list the columns of
-- pg_attribute, which differ between versions, and so fail in pg_upgrade.

-- The name of something that lasts only while an online plan runs. A later plan finds it by it.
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

-- The wide column that takes a narrow one's place in an online plan, and what keeps it up to date.
-- Triggers fire in the order of their names, and ours must see what the user's have done.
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
    -- A numeric column cannot refer to a bigint one, so a numeric key stays numeric.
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

-- Where a column's values come from. `source` is serial, identity, ours, other (a function that
-- may be another maker's generator), or NULL. `layout` is that of a default of ours.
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

-- The columns of a table that number themselves. One is a key if it is in the primary key, if a
-- foreign key refers to it, or if the table has no primary key and no other such column.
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
      -- A child follows its parent.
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
    -- PostgreSQL records such a column, also one in an expression, as a part of its table.
    RETURN EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = col.attrelid AND objsubid = col.attnum
          AND refclassid = classid AND refobjid = objid AND refobjsubid = 0 AND deptype = 'i');
END
$$;

-- The partitioned tables that must be made anew, since a partition key's type cannot be altered.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rebuilt(columns pg_attribute[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT relid::oid
        FROM unnest(columns) AS col, pg_partition_tree(pg_partition_root(attrelid))
        WHERE @extschema@._idgen_plan_is_partition_key(col) AND NOT isleaf);
END
$$;

-- What must go before an object can. `place` is a column's number, or 0. A view stands for its
-- rule, a constraint for its index, and a generated column for its expression.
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
        WHEN 'pg_attrdef' THEN  -- A column's own default comes back with the column.
            is_skipped := d.deptype = 'a';
            SELECT classes, adrelid, adnum INTO user_catalog, user_object, user_place
            FROM pg_attrdef WHERE oid = d.objid;
        WHEN 'pg_class' THEN  -- Sequences and partitions stay.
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
        WHEN 'pg_constraint' THEN  -- A foreign key has a hidden copy for each partition it meets.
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

-- All that must go while the columns change, and come back. Each object has a greater `depth` than
-- those it needs; 100 means a circle. `relation` is the table or view that it is, or belongs to.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_in_the_way(columns pg_attribute[])
    RETURNS TABLE (catalog regclass, object oid, place int, depth int, relation oid, title text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE walk (class, id, sub, steps) AS (
        -- A generated column is not altered but made anew, and so is in the way itself.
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
           END,
           (SELECT type || ' ' || identity FROM pg_identify_object(class, id, sub)) COLLATE "C"
    FROM walk WHERE steps > 0 GROUP BY class, id, sub;
END
$$;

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

-- Whether an object's definition, once printed, takes a table's columns by their position. Made
-- anew after one of them has moved, it would fail or, worse, read other columns than before.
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
        -- FROM t AS x (a, b), and the same after a join, whose kind is 2.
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

-- Why a plan cannot widen these columns, each with the way out.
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
        -- PostgreSQL would let an online plan run, and the stored rows would lose the column.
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
    FROM @extschema@._idgen_plan_in_the_way(columns) AS o
    LEFT JOIN pg_class c ON c.oid = relation
    LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (catalog, object)
    LEFT JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (catalog, object)
    LEFT JOIN pg_attribute a ON catalog = c.tableoid AND (attrelid, attnum) = (object, place),
    LATERAL (VALUES
        (relation IS NULL AND p.oid IS NULL OR relation = 0 OR p.prokind = 'a' OR depth >= 100
         OR place > 0 AND (attgenerated = '' OR attislocal AND attinhcount > 0)
         OR EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, object, 'e'))
         OR p.oid IS NOT NULL AND EXISTS (
             SELECT FROM pg_depend WHERE (refclassid, refobjid) = (catalog, object)
               AND classid = ANY ('{pg_class,pg_constraint,pg_attrdef}'::regclass[])),
         'The %s is in the way, and the plan cannot make it anew. ' || by_hand),
        (NOT pg_has_role(coalesce(proowner, stxowner, relowner), 'USAGE'),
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
    WITH way AS MATERIALIZED (SELECT * FROM @extschema@._idgen_plan_in_the_way(columns)),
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

-- The statements that drop an object and make it anew, with all that belongs to it. No statement
-- holds an OID, so that a plan also runs on a copy of the database.

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_role(role oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN coalesce(nullif(role, 0)::regrole::text, 'PUBLIC');

-- Dollar quotes that the text cannot end.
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

-- Here and below, a statement that is not needed is NULL.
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

-- `col` is NULL for the privileges on a whole object.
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

-- What belongs to a column, apart from its type, its expression and NOT NULL.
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
            -- Some releases also keep an option of their own here, which is not ours to copy.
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
-- that each keeps the name that its NOT NULL has from PostgreSQL 18 on.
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

-- The owner, privileges, comments and column settings of a view or a table that is new.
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

-- Makes an index, and its constraint if it has one. Online, it has been built under another name.
-- A partitioned index comes after those of its partitions, which it then takes over as they are.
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
        RETURN '{}';  -- what a failed CREATE INDEX CONCURRENTLY has left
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

-- In the functions below, objects are made in the order of `stage`, and dropped in its reverse:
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
        make_it := '{}';  -- A partitioned table gets it once its partitions have validated theirs.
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

-- For a trigger or a rule that does not fire as a new one would.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_enable(tbl oid, target text, fires "char")
    RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format('ALTER TABLE ONLY %s ', tbl::regclass)
    || CASE fires WHEN 'D' THEN 'DISABLE ' WHEN 'A' THEN 'ENABLE ALWAYS '
                  WHEN 'R' THEN 'ENABLE REPLICA ' END || target;

-- For a row of _idgen_plan_in_the_way(), other than a generated column.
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

-- All that is in the way, to be made in the order of `turn` and dropped in its reverse.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_remakes(columns pg_attribute[], online boolean)
    RETURNS TABLE (turn bigint, title text, relation oid, drop_it text, make_it text[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT row_number() OVER (
               ORDER BY stage,
                        CASE stage WHEN 3 THEN depth
                                   ELSE -@extschema@._idgen_plan_level(o.relation) END,
                        o.title COLLATE "C"),
           o.title, o.relation, r.drop_it, array_remove(r.make_it, NULL)
    FROM (SELECT * FROM @extschema@._idgen_plan_in_the_way(columns) WHERE place = 0 OFFSET 0) AS o,
         @extschema@._idgen_plan_remake(catalog, object, columns, online) AS r;
END
$$;

-- The PL/pgSQL functions that may use the columns. A connection compiles such a function once, and
-- keeps the types that NEW.id, a record's field or a %TYPE had then, so that it fails on a bigint.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_compiled(columns pg_attribute[])
    RETURNS TABLE (function regprocedure, is_own boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relations constant oid[] := ARRAY(
        SELECT attrelid FROM unnest(columns)
        UNION
        SELECT object FROM @extschema@._idgen_plan_in_the_way(columns) WHERE object = relation);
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

-- Any ALTER makes every connection compile a function anew. This one changes nothing else.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_recompile(columns pg_attribute[]) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT format('ALTER ROUTINE %s RESET debug_pretty_print', function)
                 FROM @extschema@._idgen_plan_compiled(columns) WHERE is_own);
END
$$;

-- The offline plan, and the adoption that both plans end with.

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_default(layout text) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN CASE WHEN layout IS NULL THEN format('%s.snowflake_next()', '@extschema@')
            ELSE format('%s.snowflake_next_as(%L::text)', '@extschema@', layout) END;

-- A block of PL/pgSQL that fails unless snowflakes can be had, and are above a key's values. For
-- another maker's generator, it first waits until the clock has passed that one's IDs.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_check_above(
    key pg_attribute, layout text, reads_rows boolean)
    RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @extschema@._idgen_plan_source(key);
    marks text[] := '{0}';
    wait text;
BEGIN
    IF reads_rows THEN
        marks := marks || format('(SELECT max(t.%I) FROM %s AS t)',
                                 key.attname, key.attrelid::regclass);
    END IF;
    IF has_sequence_privilege(old.sequence, 'SELECT, USAGE') THEN
        marks := marks || format('pg_sequence_last_value(%L::regclass)', old.sequence);
    END IF;
    IF old.source = 'other' THEN
        marks := marks || format($t$%s.snowflake_min(clock_timestamp() + '1 ms', %L::text)$t$,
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
END$t$, array_to_string(marks, ', '), wait, @extschema@._idgen_plan_default(layout),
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

-- Widens the sequences of columns. That of a key's identity goes with the identity.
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

-- The keys that do not take our snowflakes yet.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_to_adopt(keys pg_attribute[])
    RETURNS SETOF pg_attribute
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT key.* FROM unnest(keys) AS key
    WHERE (@extschema@._idgen_plan_source(key)).source <> 'ours';
END
$$;

-- What follows ALTER TABLE to widen a table's columns. Generated columns, which have been dropped,
-- come back in the same statement, and so in the same rewrite.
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

-- Makes anew, with wide columns, a partitioned table that has lost its partitions and dependents.
-- An ordinary table lends its shape, since the columns of that one can be altered.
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

-- Changes the columns' types, once all that is in the way has gone.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rewrite(columns pg_attribute[])
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rebuilt constant oid[] := @extschema@._idgen_plan_rebuilt(columns);
    detached constant oid[] := ARRAY(
        SELECT inhrelid FROM pg_inherits WHERE inhparent = ANY (rebuilt)
        ORDER BY @extschema@._idgen_plan_level(inhrelid), inhrelid::regclass::text COLLATE "C");
    generated constant pg_attribute[] := ARRAY(
        SELECT a FROM @extschema@._idgen_plan_in_the_way(columns)
        JOIN pg_attribute a ON (attrelid, attnum) = (object, place) WHERE place > 0
        ORDER BY title COLLATE "C");
    -- PostgreSQL 18 fails to alter a column whose NOT NULL has another name in a child.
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
        ('BEGIN', 'One transaction: each lock is held until COMMIT, and an error undoes it all.'),
        ('LOCK TABLE ' || tables || ' IN ACCESS EXCLUSIVE MODE',
         'Takes ACCESS EXCLUSIVE locks: reads and writes of these tables wait until COMMIT.');
    RETURN QUERY
    SELECT 'DO ' || @extschema@._idgen_plan_quote(
               @extschema@._idgen_plan_check_above(key, layout, true) || E'\n'),
           format('Checks that snowflakes are above %s.%I. Reads the table if that has no index.',
                  attrelid::regclass, attname)
    FROM unnest(adopted) AS key;

    RETURN QUERY
    SELECT unnest(ARRAY[
               format('DROP FUNCTION %s CASCADE', copy_function),
               CASE attinhcount WHEN 0
                   THEN format('ALTER TABLE %s DROP COLUMN %I', attrelid::regclass, shadow) END]),
           'Drops what an unfinished online plan has left. Reads no table.'
    FROM unnest(columns) AS col, @extschema@._idgen_plan_shadow(col)
    WHERE is_added AND coalesce(pg_partition_root(attrelid), attrelid) = attrelid;
    RETURN QUERY
    SELECT drop_it, format('Drops the %s for now, under ACCESS EXCLUSIVE. Reads no table.', title)
    FROM @extschema@._idgen_plan_remakes(columns, false) ORDER BY turn DESC;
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
    FROM @extschema@._idgen_plan_remakes(columns, false),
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
    FROM @extschema@._idgen_plan_in_the_way(columns)
    JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
    WHERE relkind = 'm' AND relispopulated ORDER BY depth, title;
    RETURN QUERY VALUES ('COMMIT', 'Releases the locks.');
END
$$;

-- The steps of an online plan that come before and after the swap. Each is left out if the catalog
-- shows that it has been done, which is how a new plan goes on where an old one stopped.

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
        (CASE WHEN relkind = 'r' AND relreplident <> 'f' AND NOT EXISTS (
                  SELECT FROM pg_index WHERE indrelid = c.oid AND indimmediate
                    AND (indisreplident OR indisprimary AND relreplident = 'd'))
         THEN EXISTS (
             SELECT FROM pg_publication_tables JOIN pg_publication USING (pubname)
             JOIN pg_namespace n ON nspname = schemaname
             JOIN pg_class p ON (p.relnamespace, p.relname) = (n.oid, tablename)
             WHERE pubupdate AND (p.oid = c.oid OR p.oid IN (SELECT pg_partition_ancestors(c.oid))))
         END,
         '%s is in a table that is published and has no replica identity, so the backfill cannot '
         'update it. ' || offline || ', or set REPLICA IDENTITY FULL.'),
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
    FROM @extschema@._idgen_plan_in_the_way(columns)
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

-- Statements as lines of a PL/pgSQL block. Those that its parser might misread go through EXECUTE,
-- as does a materialised view, in whose query it would look for the block's variables.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_lines(statements text[]) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT string_agg(E'\n    ' || CASE WHEN statement ~* ';|into|^CREATE MATERIALIZED'
                   THEN 'EXECUTE ' || @extschema@._idgen_plan_quote(statement) ELSE statement END
               || ';', '' ORDER BY n)
        FROM unnest(statements) WITH ORDINALITY AS s (statement, n));

-- A statement that runs `work` under exclusive locks, all or nothing. It gives way to the
-- application well within deadlock_timeout, and tries again. `first` runs once, and `checks` at
-- each try, both before writes are blocked.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_briefly(
    tables oid[], views oid[], first text, checks text, work text)
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    table_names constant text[] := ARRAY(
        SELECT oid::regclass::text COLLATE "C" FROM pg_class
        WHERE oid IN (SELECT coalesce(pg_partition_root(t), t) FROM unnest(tables) AS t)
          AND relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE')
        ORDER BY 1);
    -- A query locks a view before its tables, and so must we. LOCK would take in all its tables.
    view_locks constant text[] := ARRAY(
        SELECT format('ALTER TABLE %s OWNER TO %s', oid::regclass, relowner::regrole)
        FROM unnest(views) WITH ORDINALITY AS v (oid, n) JOIN pg_class USING (oid) ORDER BY n);
BEGIN
    RETURN 'DO ' || @extschema@._idgen_plan_quote(format($t$
DECLARE
    tables constant text[] := %L;
    view_locks constant text[] := %L;
    take_lock text;
    deadline timestamptz;
BEGIN%s
FOR attempt IN 1 .. 100 LOOP BEGIN
    -- This lock blocks no read or write. Waiting for it makes autovacuum give way.
    SET LOCAL lock_timeout = '3s';
    LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE;%s
    deadline := clock_timestamp() + '200 ms';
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
$t$, table_names, view_locks, first, array_to_string(table_names, ', '), checks, work));
END
$$;

-- PL/pgSQL that refuses to go on unless a condition holds. psql goes on after an error unless it
-- is told not to, so no step takes those before it for granted.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_require(condition text, complaint text)
    RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp
RETURN format($t$
    IF (%s) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = %L,
            HINT = 'Make a new plan, which goes on from here.';
    END IF;$t$, condition, complaint);

-- The checks that prove a shadow column complete, and let NOT NULL be set without a scan.
-- Partitions inherit theirs, as they do the trigger. Other children inherit neither.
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

-- Adds the shadows of the columns of one table and of those under it, as far as they are missing.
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
            -- Also for what logical replication writes.
            format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', c.oid::regclass, copy_trigger)])
        FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid,
             @extschema@._idgen_plan_shadow(col)
        WHERE NOT is_added AND NOT relispartition
        ORDER BY @extschema@._idgen_plan_level(c.oid), c.oid::regclass::text COLLATE "C", attnum)
    || ARRAY(SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', tbl, proof, definition)
             FROM @extschema@._idgen_plan_proofs(columns) WHERE is_valid IS NULL);
END
$$;

-- Whether the caller may keep triggers and rules from firing.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_may_skip_triggers() RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('session_replication_role', 'replica', true);
    RAISE SQLSTATE 'IDGEN';  -- to take the setting back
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
      -- Under a BEFORE trigger, such as ours, every generated column counts as updated.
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

-- The tables that may still have rows with an empty shadow.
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

-- It goes by pages, which needs no index and is even however the keys are spread. Rows that are
-- written meanwhile, wherever they land, are filled by the trigger.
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
        IF page = pages OR clock_timestamp() > reported_at + '5 s' THEN
            RAISE NOTICE '%%: %% of %% pages filled', %1$L, page, pages;
            reported_at := clock_timestamp();
        END IF;
    END LOOP;
END
$t$, tbl, assignments, differences,
        CASE WHEN @extschema@._idgen_plan_skips_triggers(tbl::oid)
             THEN E'\n            SET LOCAL session_replication_role = replica;' END));
END
$$;

-- An index's twin on the shadow columns. Its name depends on its definition, so that a later plan
-- never takes an index for its own that was built for other columns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_new_index(
    index oid, columns pg_attribute[], OUT name text, OUT statement text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A string, a quoted name, a word, or any other character.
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
    -- A column's name may also be that of a type, a function, an option or the like.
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
        SELECT indexrelid, indrelid FROM @extschema@._idgen_plan_in_the_way(columns)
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

-- The swap adds checks and foreign keys as NOT VALID. To tell them from those that the user keeps
-- so, it leaves a mark in their comments, which holds what they are to get back. NULL for a
-- constraint that gets none. Before PostgreSQL 18 a partitioned table can have no such foreign
-- key, so its partitions get one each, and their marks name it.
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

-- Validates constraints that have, or will have, the marks at the same places in `marks`.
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
        -- Validating again costs nothing, and keeps a scan from running under the exclusive lock.
        RETURN QUERY SELECT @extschema@._idgen_plan_briefly(
            g.tables, '{}'::oid[], @extschema@._idgen_plan_lines(g.validations), NULL::text,
            @extschema@._idgen_plan_lines(g.comments || ARRAY[
                format('ALTER TABLE %s ADD CONSTRAINT %I %s', g.parent, g.name, g.definition),
                format('COMMENT ON CONSTRAINT %I ON %s IS %L', g.name, g.parent, g.comment)])),
            format('Joins the foreign keys of the partitions of %s. Takes ACCESS EXCLUSIVE for a '
                   'moment, under lock_timeout. Reads no table.', g.parent);
    END LOOP;
END
$$;

-- The online plan. Each narrow column gets a wide shadow, which a trigger keeps equal to it. Once
-- the shadow is filled and indexed, a swap that only changes the catalog puts it in its place.

-- The statements that put the shadows in the place of their columns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_exchange(columns pg_attribute[]) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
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
    FROM @extschema@._idgen_plan_remakes(columns, true)
    LEFT JOIN unnest(make_it) WITH ORDINALITY AS m (made, n) ON true;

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
        -- The checks that name the old column have gone with it.
        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', tbl, proof)
                 FROM @extschema@._idgen_plan_proofs(columns)
                 WHERE starts_with(proof, 'idgen_new_filled_'))
        || makes, NULL);
END
$$;

-- Changes whenever the swap of these columns would. A swap may run days after it was planned, and
-- must not drop an index, or put back a view or a grant, that has been changed since.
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
    RETURN left(encode(sha256(convert_to(
        @extschema@._idgen_plan_exchange(columns)::text
        || ARRAY(SELECT format('%s.%I %s', attrelid::regclass, attname, atttypid::regtype)
                        COLLATE "C"
                 FROM unnest(columns) ORDER BY 1)::text, 'UTF8')), 'hex'), 16);
END
$$;

-- PL/pgSQL that refuses a swap whose earlier steps are not done, or whose plan is out of date.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_swap_checks(columns pg_attribute[]) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat(
        (SELECT @extschema@._idgen_plan_require(
             format('%s._idgen_plan_digest(%L::regclass[], %L::name[]) = %L', '@extschema@',
                    tables, names, @extschema@._idgen_plan_digest(tables, names)),
             'the schema has changed since this plan was made'::text)
         FROM (SELECT array_agg(attrelid::regclass) AS tables, array_agg(attname) AS names
               FROM @extschema@._idgen_topmost(columns) HAVING count(*) > 0) AS top),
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

-- The swap of some keys with all their columns, and the validations that follow it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_swap(
    keys pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key pg_attribute;
    first text;
    waits text;
    work text[] := @extschema@._idgen_plan_exchange(columns)
                   || @extschema@._idgen_plan_widen_sequences(keys || columns)
                   || @extschema@._idgen_plan_recompile(columns);
    tables oid[];
    views oid[];
    constraints oid[];
    marks jsonb[];
BEGIN
    FOR key IN SELECT * FROM @extschema@._idgen_plan_to_adopt(keys) LOOP
        first := concat(first, @extschema@._idgen_plan_check_above(key, layout, true), ';');
        IF (@extschema@._idgen_plan_source(key)).source = 'other' THEN
            waits := concat(waits, @extschema@._idgen_plan_check_above(key, layout, false), ';');
        END IF;
        -- A narrow column's identity goes with the column.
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

    SELECT array_agg(relation) || array_agg(confrelid),
           array_agg(object ORDER BY depth DESC, title) FILTER (WHERE relkind IN ('v', 'm')),
           array_agg(object), array_agg(@extschema@._idgen_plan_mark_for(con))
    INTO tables, views, constraints, marks
    FROM @extschema@._idgen_plan_in_the_way(columns)
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (catalog, object)
    LEFT JOIN pg_constraint con ON (con.tableoid, con.oid) = (catalog, object);
    tables := tables || ARRAY(SELECT attrelid FROM unnest(keys || columns));

    RETURN QUERY SELECT
        @extschema@._idgen_plan_briefly(
            tables, views, first, @extschema@._idgen_plan_swap_checks(columns),
            concat(waits, @extschema@._idgen_plan_lines(work))),
        format('The swap, after which %s take snowflakes. Takes ACCESS EXCLUSIVE for a moment, '
               'under lock_timeout, and reads no table under it. If it fails, it has changed '
               'nothing, and can be sent again.',
               (SELECT string_agg(format('%s.%I', attrelid::regclass, attname), ', ')
                FROM unnest(keys)));
    RETURN QUERY SELECT * FROM @extschema@._idgen_plan_validate(constraints, marks);
END
$$;

-- The narrow columns that hold the values of some keys.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_narrow(keys pg_attribute[])
    RETURNS pg_attribute[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT ON (h.attrelid, h.attnum) h
        FROM unnest(keys) AS key, @extschema@._idgen_holders(key.attrelid, key.attnum) AS h
        WHERE @extschema@._idgen_type_limit(h.atttypid, h.atttypmod) IS NOT NULL
        ORDER BY h.attrelid, h.attnum);
END
$$;

-- Keys that share a column, or something in the way, must swap together. The others swap apart,
-- since the fewer tables a swap locks, the sooner it has them all.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_groups(keys pg_attribute[])
    RETURNS TABLE (members pg_attribute[])
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- For each key, the place of the first key of its group.
    leaders int[] := ARRAY(SELECT generate_series(1, cardinality(keys)));
    sharers int[];
    joined int[];
BEGIN
    FOR sharers IN
        SELECT DISTINCT array_agg(n ORDER BY n)
        FROM generate_series(1, cardinality(keys)) AS n,
             @extschema@._idgen_plan_narrow(keys[n:n]) AS columns, LATERAL (
            SELECT title FROM @extschema@._idgen_plan_in_the_way(columns)
            UNION ALL
            SELECT attrelid || '.' || attnum FROM unnest(columns)) AS parts
        GROUP BY title HAVING count(*) > 1
    LOOP
        joined := ARRAY(SELECT leaders[n] FROM unnest(sharers) AS n ORDER BY 1);
        leaders := ARRAY(SELECT CASE WHEN leader = ANY (joined) THEN joined[1] ELSE leader END
                         FROM unnest(leaders) AS leader);
    END LOOP;
    RETURN QUERY
    SELECT array_agg(keys[n] ORDER BY n) FROM generate_series(1, cardinality(keys)) AS n
    GROUP BY leaders[n] ORDER BY leaders[n];
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_online(
    keys pg_attribute[], columns pg_attribute[], layout text)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_block constant text := 'under SHARE UPDATE EXCLUSIVE, which blocks no write.';
    built constant regclass[] := ARRAY(
        SELECT to_regclass(name) FROM @extschema@._idgen_plan_new_indexes(columns) WHERE is_built);
    members pg_attribute[];
BEGIN
    RETURN QUERY
    SELECT 'SELECT ' || @extschema@._idgen_plan_default(layout),
           'Fails now, and not at the swap, if the database has no shard. Locks no table.'
    WHERE cardinality(columns) > 0;

    RETURN QUERY
    SELECT @extschema@._idgen_plan_briefly(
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
    RETURN QUERY
    SELECT DISTINCT 'ANALYZE ' || attrelid::regclass, 'Reads a sample ' || no_block
    FROM @extschema@._idgen_topmost(columns) ORDER BY 1;

    FOR members IN SELECT g.members FROM @extschema@._idgen_plan_groups(keys) AS g LOOP
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_swap(
            members, @extschema@._idgen_plan_narrow(members), layout);
    END LOOP;
END
$$;

-- The rows of a plan that have no statement: what only a person can judge.

-- A name as far as it matters for a guess: "UserAccounts" and user_accounts are the same.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_plain(name name) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN lower(regexp_replace(name::text, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'));

-- The names that a reference to a key is likely to have, or to end in.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_reference_names(keys pg_attribute[])
    RETURNS TABLE (name text, key_name text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT guess COLLATE "default",
           format('%s.%I', attrelid::regclass, attname) COLLATE "default"
    FROM unnest(keys) JOIN pg_class c ON c.oid = attrelid,
         @extschema@._idgen_plan_plain(relname) AS plural,
         unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                      regexp_replace(plural, 'ies$', 'y'), replace(plural, 'people', 'person')])
             AS singular,
         unnest(ARRAY[singular || '_id', singular || 'id',
                      nullif(@extschema@._idgen_plan_plain(attname), 'id')]) AS guess
    WHERE guess IS NOT NULL;
END
$$;

-- What a name ends in: for last_user_ids, those are last_user_id, user_id and id.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_endings(name name) RETURNS text[]
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT array_to_string(words[n:], '_')
    FROM string_to_array(regexp_replace(@extschema@._idgen_plan_plain(name), 'ids$', 'id'), '_')
             AS words, generate_subscripts(words, 1) AS n);

-- Whether an object is the application's: not PostgreSQL's, an extension's or idgen's state.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_is_users(catalog oid, object oid, schema oid)
    RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT nspname !~ '^(pg_|(information_schema|_idgen)$)'
        FROM pg_namespace WHERE oid = schema)
       AND NOT EXISTS (SELECT FROM pg_depend
                       WHERE classid = catalog AND objid = object AND deptype = 'e');

-- Narrow columns with no foreign key that look like references. When `is_all` the tables move,
-- any name like author_id counts; otherwise only one that fits a key, or is polymorphic.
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
               @extschema@._idgen_plan_plain(a.attname) AS plain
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
                       ELSE format('looks like a reference%s, but has no foreign key.',
                                   ' to ' || key_name) END) COLLATE "C"
    FROM narrow n, LATERAL (SELECT
        (SELECT guesses ->> ending FROM unnest(@extschema@._idgen_plan_endings(attname)) AS ending
         WHERE guesses ? ending LIMIT 1) AS key_name,
        (SELECT min(a.attname) FROM pg_attribute a
         WHERE a.attrelid = n.attrelid AND plain ~ '_id$' AND @extschema@._idgen_plan_plain(
             a.attname) IN (left(plain, -2) || 'type', left(plain, -2) || 'class',
                            CASE plain WHEN 'object_id' THEN 'content_type_id' END)  -- Django's
        ) AS kind_column) AS clues
    WHERE (key_name IS NOT NULL OR kind_column IS NOT NULL OR is_all AND plain ~ '._(ids?|by)$')
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
    ORDER BY 1;
END
$$;

-- Functions that may pass a key as integer, or ask its old sequence for it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_functions(
    keys pg_attribute[], holders pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    narrow constant oid[] := '{int2,int4,int2[],int4[]}'::regtype[];
    -- In the portable edition they belong to no extension.
    ours constant name[] := ARRAY(
        SELECT split_part(jsonb_object_keys(@extschema@._idgen_installed()), '(', 1));
    guesses constant text[] :=
        ARRAY(SELECT name FROM @extschema@._idgen_plan_reference_names(keys));
    tables constant oid[] := ARRAY(SELECT DISTINCT attrelid FROM unnest(holders));
    table_names constant text[] :=
        ARRAY(SELECT lower(relname) FROM pg_class WHERE oid = ANY (tables));
    sequence_names constant text[] := ARRAY(
        SELECT lower(relname) FROM unnest(keys) AS key, LATERAL (
            SELECT sequence FROM @extschema@._idgen_plan_source(key)
            UNION
            SELECT * FROM @extschema@._idgen_plan_owned(key)) AS used
        JOIN pg_class c ON c.oid = sequence);
BEGIN
    RETURN QUERY
    WITH functions AS MATERIALIZED (
        SELECT p.oid, prorettype || coalesce(proallargtypes, proargtypes::oid[]) AS types,
               proargnames, lower(concat(prosrc, pg_get_function_sqlbody(p.oid))) AS body
        FROM pg_proc p
        WHERE p.oid >= 16384 AND NOT starts_with(proname, 'idgen_copy_')
          AND @extschema@._idgen_plan_is_users(p.tableoid, p.oid, pronamespace)
          AND NOT (pronamespace = '@extschema@'::regnamespace AND proname = ANY (ours))
    ), clues AS MATERIALIZED (
        SELECT oid, types && narrow AS is_narrow, body, words,
               words && table_names OR EXISTS (
                   SELECT FROM pg_depend use
                   JOIN pg_depend beside USING (classid, objid)
                   WHERE use.refclassid = 'pg_proc'::regclass AND use.refobjid = f.oid
                     AND beside.refclassid = 'pg_class'::regclass AND beside.refobjid = ANY (tables)
               ) AS meets_table,
               EXISTS (SELECT FROM unnest(proargnames) AS argument
                       WHERE @extschema@._idgen_plan_endings(argument::name) && guesses) AS is_named
        FROM functions f, regexp_split_to_array(body, '[^[:alnum:]_]+') AS words)
    SELECT format(advice, oid::regprocedure) COLLATE "C" FROM clues, LATERAL (VALUES
        (is_narrow AND (meets_table OR is_named),
         'Function %s takes or returns an integer, which may be a key. If so, make it bigint '
         'first: a call with a bigint fails, also in a view that the plan makes anew.'),
        (NOT is_narrow AND meets_table AND body ~ 'id[[:space:]]+(integer|int|int4)[[:space:];:,]',
         'Function %s declares an integer, which may be a key. If so, make it bigint.'),
        (words && '{currval,lastval,nextval}'
         AND (words && sequence_names OR meets_table AND words && '{currval,lastval}'),
         'Function %s may ask a sequence for a key, which will be stale or small. Use RETURNING.')
    ) AS rows (applies, advice)
    WHERE applies ORDER BY 1;
END
$$;

-- What changes with the columns, beyond their width.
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
    FROM @extschema@._idgen_plan_in_the_way(columns)
    JOIN pg_attribute ON (attrelid, attnum) = (object, place)
    WHERE place > 0 AND attinhcount = 0 ORDER BY title;
    RETURN QUERY
    SELECT format('The %s has a cast to integer, which overflows if it is given a key.', title)
    FROM @extschema@._idgen_plan_remakes(columns, false)
    WHERE make_it[1] ~ '[)]::(integer|smallint)' ORDER BY turn;
    RETURN QUERY
    SELECT format('The %s is made anew without its security labels and DEPENDS ON EXTENSION. Set '
                  'them again.', title)
    FROM @extschema@._idgen_plan_in_the_way(columns)
    WHERE EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, object, 'x'))
       OR EXISTS (SELECT FROM pg_seclabel
                  WHERE (classoid, objoid) = (catalog, object) AND place IN (0, objsubid))
    ORDER BY title;
    RETURN QUERY
    SELECT format('Function %s has another owner, so the plan cannot have it compiled anew. In a '
                  'connection that has run it, it may fail on a bigint: reconnect after the plan.',
                  function)
    FROM @extschema@._idgen_plan_compiled(columns) WHERE NOT is_own;
    RETURN QUERY
    SELECT DISTINCT format('%s is published by %I. Widen its columns on each subscriber first.',
                           attrelid::regclass, pubname)
    FROM unnest(columns) JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_publication_tables ON (schemaname, tablename) = (nspname, relname) ORDER BY 1;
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
    SELECT DISTINCT format('Trigger function %s expands a whole row, whose columns change from the '
                           'first step on. Have it name them first.', p.oid::regprocedure)
    FROM unnest(columns) JOIN pg_trigger ON tgrelid = attrelid JOIN pg_proc p ON p.oid = tgfoid
    WHERE prosrc ~* '(new|old)[)]?[.][*]' ORDER BY 1;
    RETURN QUERY
    SELECT DISTINCT format('Function %s returns rows of %s, whose columns change from the first '
                           'step on. If it lists them, have it select * first.',
                           p.oid::regprocedure, attrelid::regclass)
    FROM unnest(columns) JOIN pg_class c ON c.oid = attrelid JOIN pg_proc p ON prorettype = reltype
    ORDER BY 1;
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
    WHERE contype IN ('c', 'n') AND NOT convalidated AND NOT starts_with(conname, 'idgen_new_');
    RETURN QUERY
    SELECT DISTINCT format('%s is published, and a subscriber stops at a column that it lacks. Add '
                           '%I bigint there first, and drop it after the swap.',
                           attrelid::regclass, shadow)
    FROM unnest(columns) AS col JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_publication_tables ON (schemaname, tablename) = (nspname, relname),
    @extschema@._idgen_plan_shadow(col) ORDER BY 1;
END
$$;

-- idgen_migration_plan(): the statements that move keys onto snowflakes. It only reads.

-- The tables that were named, checked; or all that the caller owns.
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

-- Why a key cannot move, each with the way out.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_key_blockers(
    key pg_attribute, layout text, online boolean)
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
    RETURN QUERY
    SELECT format('Its identity''s sequence goes with the identity, and the %s %s uses it. Give '
                  'that a sequence of its own.', type, identity)
    FROM pg_depend, pg_identify_object(classid, objid, objsubid)
    WHERE old.source = 'identity' AND refclassid = 'pg_class'::regclass AND refobjid = old.sequence;
    IF @extschema@._idgen_is_distributed(key.attrelid) AND (old.source = 'identity'
       OR @extschema@._idgen_type_limit(key.atttypid, key.atttypmod) < next_id) THEN
        RETURN NEXT 'Citus can neither widen such a key nor drop an identity. '
                    || @extschema@._idgen_way_out_of_citus(key.attrelid::regclass);
        RETURN;
    END IF;
    -- Only where an index has the answer. The plan's statements check the others.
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
        ARRAY(SELECT h FROM @extschema@._idgen_holders(key.attrelid, key.attnum) h), next_id);
    RETURN QUERY
    SELECT DISTINCT * FROM @extschema@._idgen_plan_blockers(
        @extschema@._idgen_plan_narrow(ARRAY[key]), online) ORDER BY 1;
END
$$;

-- The plan's rows in order: first those for a person, and then the statements.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rows(
    tables regclass[], layout text, online boolean)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl oid;
    numbered record;
    has_key boolean;
    all_keys pg_attribute[] := '{}';
    -- Those of them that can move.
    keys pg_attribute[] := '{}';
    holders pg_attribute[];
    columns pg_attribute[];
    involved oid[];
BEGIN
    FOREACH tbl IN ARRAY @extschema@._idgen_plan_tables(tables) LOOP
        has_key := false;
        FOR numbered IN SELECT * FROM @extschema@._idgen_plan_numbered(tbl) LOOP
            IF NOT numbered.is_key THEN
                RETURN QUERY SELECT NULL, format(
                    '%s.%I numbers itself, but is not a key, and is left as it is.',
                    tbl::regclass, (numbered.col).attname);
                CONTINUE;
            END IF;
            has_key := true;
            all_keys := all_keys || numbered.col;
            RETURN QUERY SELECT NULL, format('%s.%I is left out of this plan. %s',
                                             tbl::regclass, (numbered.col).attname, reason)
            FROM @extschema@._idgen_plan_key_blockers(numbered.col, layout, online) AS reason;
            IF NOT FOUND THEN
                keys := keys || numbered.col;
            END IF;
        END LOOP;
        RETURN QUERY SELECT NULL, format(
            '%s has no serial or identity key of its own, so there is none to move.', tbl::regclass)
        WHERE NOT has_key AND tables IS NOT NULL;
    END LOOP;
    IF cardinality(all_keys) = 0 THEN
        RETURN;
    END IF;

    holders := ARRAY(
        SELECT h FROM unnest(all_keys) AS k, @extschema@._idgen_holders(k.attrelid, k.attnum) AS h);
    columns := @extschema@._idgen_plan_narrow(keys);
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_loose_references(
        all_keys, holders, tables IS NULL);
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_functions(all_keys, holders);
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_side_effects(columns);
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_online_advice(columns) WHERE online;
    RETURN QUERY SELECT NULL,
        'Clients must hold these keys in 64 bits, and get them from INSERT ... RETURNING. After '
        'the plan, nextval() on an old sequence gives small values, and currval() and lastval() '
        'stale ones. They are used by the SEQUENCE strategy of Hibernate and of Doctrine, an '
        'explicit Sequence in SQLAlchemy, HiLo in Entity Framework, lastInsertId() in PDO, and '
        'Rails with insert_returning: false.'
    WHERE EXISTS (SELECT FROM @extschema@._idgen_plan_to_adopt(keys));

    -- What an online plan left to do when it stopped after a swap.
    involved := ARRAY(SELECT DISTINCT attrelid FROM unnest(holders));
    RETURN QUERY
    SELECT v.* FROM (
        SELECT array_agg(con.oid) AS oids,
               array_agg(@extschema@._idgen_plan_mark_on(con.oid)) AS marks
        FROM pg_constraint con JOIN pg_class c ON c.oid = conrelid
        WHERE (conrelid = ANY (involved) OR confrelid = ANY (involved))
          AND pg_has_role(relowner, 'USAGE')
    ) AS marked, @extschema@._idgen_plan_validate(oids, marks) AS v;

    IF online THEN
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_online(keys, columns, layout);
    ELSE
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_offline(keys, columns, layout) AS o
        WHERE o.statement IS NOT NULL;
    END IF;
END
$$;

-- The settings make the definitions that it prints mean the same in any session.
CREATE OR REPLACE FUNCTION @extschema@.idgen_migration_plan(
    tables regclass[] DEFAULT NULL, layout text DEFAULT NULL, online boolean DEFAULT false)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp SET jit = off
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
    SELECT (row_number() OVER (ORDER BY n))::int, r.statement || ';', r.note
    FROM @extschema@._idgen_plan_rows(tables, layout, online)
         WITH ORDINALITY AS r (statement, note, n);
END
$$;
COMMENT ON FUNCTION @extschema@.idgen_migration_plan(regclass[], text, boolean) IS
    'The statements that move tables'' keys onto snowflakes; it changes nothing';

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

-- The highest ID that a generator can be advanced past, and still issue for a long time to come.
CREATE OR REPLACE FUNCTION @extschema@._idgen_highest_in_reach(layout text) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN least(@extschema@.snowflake_min(@extschema@._idgen_clock_reach(), layout),
                 (SELECT @extschema@.snowflake_min(now() + (ends_at - now()) / 2, layout)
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
          AND coalesce(@extschema@._idgen_default_caller(p), 'pg_database_owner')
              = 'pg_database_owner'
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

-- idgen_check() and idgen_catch_up(), as far as the portable edition has anything to look at.

CREATE OR REPLACE FUNCTION @extschema@.idgen_version() RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN '0.2.0 (portable)';

-- Plain SQL cannot take on another role's rights, so this reads with the caller's.
CREATE OR REPLACE FUNCTION @extschema@._idgen_read_as_owner(relation regclass, query text)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SET row_security = off
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value bigint;
BEGIN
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
    d record;
BEGIN
    FOR d IN SELECT * FROM @extschema@._idgen_defaults() LOOP
        RETURN QUERY SELECT * FROM @extschema@._idgen_default_findings(d, no_shard_hint);
        RETURN QUERY SELECT * FROM @extschema@._idgen_snowflake_value_findings(d);
        IF starts_with(d.function, 'snowflake_next') THEN
            RETURN QUERY SELECT * FROM @extschema@._idgen_obstacle_findings(d);
        END IF;
    END LOOP;
    RETURN QUERY SELECT * FROM @extschema@._idgen_collation_findings();
    RETURN QUERY SELECT * FROM @extschema@._idgen_function_findings(callers_path);
    RETURN QUERY SELECT * FROM @extschema@._idgen_grant_findings();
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
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_catch_up() in a read-only transaction';
    END IF;
    RETURN QUERY SELECT * FROM @extschema@._idgen_catch_up_generators(dry_run);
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
COMMENT ON FUNCTION @extschema@.id_inspect(text, text) IS
    'What kind of ID a text is, and what it holds';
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

-- Who may use what. What is not granted here, the database's owner grants on purpose.

-- The role that may call a function of ours from the start; NULL if there is none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_caller(function pg_proc) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    -- Choosing a shard takes a grant.
    WHEN starts_with(function.proname, 'snowflake_next') AND 'shard_id' = ANY (function.proargnames)
        THEN NULL
    WHEN function.proname IN (
        'snowflake_advance', 'snowflake_rewind', 'idgen_catch_up', '_idgen_issue') THEN NULL
    WHEN function.proname = '_idgen_store_shard' THEN 'pg_database_owner'
    WHEN function.proname = 'idgen_check' THEN 'pg_monitor'
    -- The other internal ones run with their caller's rights, or only read.
    ELSE 'PUBLIC'
END;

SELECT @extschema@._idgen_revoke_all(oid::regclass) FROM pg_class
WHERE relnamespace = '_idgen'::regnamespace
  AND oid <> ALL (current_setting('idgen_script.earlier_members')::oid[]);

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

-- The caller's transaction goes on, perhaps with a migration, and gets its own settings back.
SELECT set_config(key, value, true)
FROM jsonb_each_text(current_setting('idgen_script.callers_settings')::jsonb);
$idgen_script$, '@extschema@', quote_ident(home));

    FOR setting IN SELECT jsonb_object_keys(before) LOOP
        PERFORM pg_catalog.set_config(
            setting, pg_catalog.jsonb_extract_path_text(before, setting), true);
    END LOOP;
END
$idgen_frame$;
