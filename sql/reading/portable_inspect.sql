-- The portable edition's timestamp_of(text), id_inspect() and id_is_valid(), for any kind of ID.

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id text) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := @helpers@._idgen_unwrapped(id);
BEGIN
    IF length(value) IN (26, 32) AND value LIKE '0%' THEN
        -- A smaller number is more likely a ULID or a UUID that was made up for a test.
        IF @helpers@._idgen_bigint_in(value) >= 1000000000 THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('"%s" has the length of a %s, but looks like a snowflake with '
                                 'zeros in front',
                                 value, CASE length(value) WHEN 26 THEN 'ULID' ELSE 'UUID' END),
                HINT = 'Cast a snowflake to bigint. '
                       'Read anything else with id_inspect(), and pass its format.';
        END IF;
    END IF;
    IF strpos(value, '_') > 0 THEN
        RETURN (@helpers@._idgen_inspect(id, NULL::text)).created_at;
    ELSIF octet_length(value) = 26 AND value !~ '^[+-]' THEN
        PERFORM @helpers@._idgen_check_not_rounded(value);
        RETURN @helpers@._idgen_ulid_time(@extschema@.ulid_to_uuid(value));
    ELSIF @helpers@._idgen_uuid_in(value) IS NOT NULL THEN
        RETURN @extschema@.timestamp_of(@helpers@._idgen_uuid_in(value));
    ELSIF value ~ '^[+-]?[0-9]+$' THEN
        RETURN @extschema@.timestamp_of(@helpers@._idgen_snowflake_in(value));
    ELSIF length(value) IN (24, 27) AND value ~ '^[0-9A-Za-z]*$' THEN
        -- A ULID with an extra character would be read as a KSUID, and silently give a wrong time.
        PERFORM @helpers@._idgen_malformed(
            'ID'::text, value, 'It has the length of an ObjectId or a KSUID.'::text,
            'Read those with id_inspect().'::text);
    END IF;
    PERFORM @helpers@._idgen_check_not_nanoid(value);
    PERFORM @helpers@._idgen_refuse_as_any(value);
END
$$;

-- Guesses an ID's format from its text. Fails if the text fits no format, or fits two.
CREATE OR REPLACE FUNCTION @helpers@._idgen_format_of(id text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := id;
    after_prefix constant text COLLATE "C" := substring(value, '_([^_]*)$');
    -- If an ID with a prefix is damaged, we assume the format whose length is nearest.
    kind constant text := CASE
        WHEN octet_length(after_prefix) <= 19 THEN 'idgen'
        WHEN after_prefix ~ '[A-Z]' THEN 'ulid'
        WHEN after_prefix IS NOT NULL THEN 'typeid'
        WHEN @helpers@._idgen_uuid_in(value) IS NOT NULL THEN 'uuid'
        WHEN value ~ '^[0-9A-Za-z]{26}$' THEN 'ulid'
        WHEN value ~ '^[0-9A-Za-z]{27}$' THEN 'ksuid'
        WHEN value ~ '^[0-9A-Za-z]{24}$' THEN 'objectid'
        WHEN value ~ '^[+-]?[0-9]+$' THEN 'idgen' END;
BEGIN
    PERFORM @helpers@._idgen_check_not_nanoid(value);
    IF kind IS NULL THEN
        PERFORM @helpers@._idgen_refuse_as_any(value);
    ELSIF kind <> 'idgen' AND @helpers@._idgen_bigint_in(value) IS NOT NULL THEN
        RAISE invalid_text_representation USING
            MESSAGE = format('ID "%s" fits two formats: %s and snowflake', value, kind),
            DETAIL = 'It may be a snowflake with zeros in front.',
            HINT = format('Pass format => %L, or the snowflake''s layout, '
                          'such as format => ''idgen''.', kind);
    END IF;
    RETURN kind;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_format_of(text) TO PUBLIC;

-- Returns a format's name in lower case, or "snowflake" if the format is a layout.
CREATE OR REPLACE FUNCTION @helpers@._idgen_kind_of_format(named_format text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text COLLATE "C" :=
        lower(@helpers@._idgen_trimmed(left(named_format, 1000)) COLLATE "C");
    problem text;
BEGIN
    IF name ~ '^(uuid(v[1-8])?|ulid|typeid|ksuid|objectid)$' THEN
        RETURN name;
    ELSIF name !~ '[,=]' AND @helpers@._idgen_presets() -> named_format IS NULL THEN
        problem := (@helpers@._idgen_parse_layout(left(named_format, 1000))).problem;
    END IF;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid layout %s: %s',
                             @helpers@._idgen_quoted(named_format), problem),
            HINT = 'A format is uuid, uuidv1 to uuidv8, ulid, typeid, ksuid, objectid, '
                   'or a snowflake''s layout.';
    END IF;
    RETURN 'snowflake';
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_kind_of_format(text) TO PUBLIC;

-- Implements id_inspect(). The caller has passed `named_format` through _idgen_as_meant().
CREATE OR REPLACE FUNCTION @helpers@._idgen_inspect(id text, named_format text, OUT format text,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value text COLLATE "C";
    kind text COLLATE "C";
    start text;
    number bigint;
    fields record;
BEGIN
    IF id IS NULL THEN
        RETURN;
    END IF;
    value := @helpers@._idgen_unwrapped(id);
    kind := coalesce(@helpers@._idgen_kind_of_format(named_format),
                     @helpers@._idgen_format_of(value));
    format := kind;
    CASE regexp_replace(kind, '^uuidv.$', 'uuid')
    WHEN 'uuid' THEN
        as_uuid := @helpers@._idgen_uuid_in(value);
        IF as_uuid IS NULL THEN
            PERFORM @helpers@._idgen_refuse_as_uuid('UUID'::text, value, ''::text);
        END IF;
        format := coalesce('uuidv' || substring(as_uuid::text, '^.{14}([1-8]).{4}[89ab]'), 'uuid');
        IF kind NOT IN ('uuid', format COLLATE "C") THEN
            PERFORM @helpers@._idgen_malformed(
                'UUIDv' || right(kind, 1), value, 'Its format is ' || format || '.',
                'The format uuid takes every version.'::text);
        END IF;
        created_at := @extschema@.timestamp_of(as_uuid);
    WHEN 'ulid' THEN
        as_uuid := @helpers@._idgen_uuid_in(value);
        IF as_uuid IS NULL AND strpos(value, '-') > 0 THEN
            PERFORM @helpers@._idgen_refuse_as_uuid('ULID'::text, value, ''::text);
        ELSIF as_uuid IS NULL THEN
            start := @helpers@._idgen_prefix_in('ULID'::text, value);
            prefix := nullif(left(start, -1) COLLATE "C", '');
            as_uuid := @helpers@._idgen_base32_in('ULID'::text, value, length(start));
        END IF;
        created_at := @helpers@._idgen_ulid_time(as_uuid);
    WHEN 'typeid' THEN
        as_uuid := @extschema@.typeid_to_uuid(value);
        created_at := @extschema@.timestamp_of(as_uuid);
        prefix := left(value, -27);
    WHEN 'ksuid' THEN
        created_at := @helpers@._idgen_ksuid_time(value);
    WHEN 'objectid' THEN
        PERFORM @helpers@._idgen_check_digits(
            'ObjectId'::text, value, 0, '[0-9a-fA-F]'::text, 24, ''::text);
        created_at := @helpers@._idgen_time_at(('x' || value)::bit(32)::bigint * 1000000);
        sequence := ('x' || right(value, 6))::bit(24)::int;
    ELSE
        format := coalesce(named_format, format);
        fields := @helpers@._idgen_fields(format);
        IF value ~ '^[A-Za-z].*_' THEN
            start := @helpers@._idgen_prefix_in('prefixed ID'::text, value);
            prefix := left(start, -1);
            number := @helpers@._idgen_prefixed_key_in(start, value);
        ELSE
            number := @helpers@._idgen_snowflake_in(value);
        END IF;
        created_at := CASE WHEN named_format IS NULL THEN @extschema@.timestamp_of(number)
                           ELSE @helpers@._idgen_timestamp_of(number, format) END;
        IF fields.shard_bits > 0 THEN
            shard_id := @helpers@._idgen_shard_id_of(number, format);
        END IF;
        IF fields.sequence_bits > 0 THEN
            sequence := @helpers@._idgen_sequence_of(number, format);
        END IF;
        format := coalesce(fields.preset, (@helpers@._idgen_describe_layout(format)).spec);
    END CASE;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_inspect(text, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.id_inspect(id text, INOUT format text DEFAULT NULL,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_guessed constant boolean := format IS NULL;
BEGIN
    SELECT * INTO format, created_at, shard_id, sequence, as_uuid, prefix
    FROM @helpers@._idgen_inspect(id, @helpers@._idgen_as_meant(format));
    -- The clock can only turn this error into a result, and never changes a result.
    IF is_guessed AND created_at > clock_timestamp() + interval '8760 hours' THEN
        PERFORM @helpers@._idgen_malformed('ID'::text, @helpers@._idgen_unwrapped(id),
            'As ' || format || ', it would be dated over a year from now.',
            'Pass its format, or a snowflake''s layout, such as format => ''twitter''.'::text);
    END IF;
END
$$;

-- Implements id_is_valid(). `kind` is what _idgen_kind_of_format() returns for `named_format`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_valid(id text, kind text, named_format text)
    RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := id;
    max_id bigint;
BEGIN
    CASE kind COLLATE "C"
    WHEN 'snowflake' THEN
        max_id := (@helpers@._idgen_fields(named_format)).max_id;
        RETURN CASE WHEN value ~ '^(0|[1-9][0-9]{0,18})$' THEN value::numeric <= max_id
                    ELSE false END;
    WHEN 'ulid' THEN
        RETURN value ~ '^[0-7][0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{25}$';
    WHEN 'typeid' THEN
        RETURN value ~ '^([a-z]([a-z_]{0,61}[a-z])?_)?[0-7][0-9a-hjkmnp-tv-z]{25}$';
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
GRANT EXECUTE ON FUNCTION @helpers@._idgen_is_valid(text, text, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.id_is_valid(id text, format text) RETURNS boolean
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_is_valid(
    id, @helpers@._idgen_kind_of_format(format), @helpers@._idgen_as_meant(format));
