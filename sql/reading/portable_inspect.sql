-- The portable edition's timestamp_of(text), id_inspect() and id_is_valid(), for any kind of ID.

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id text) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := @helpers@._idgen_unwrapped(id);
    kind text;
    as_uuid uuid;
    number bigint;
BEGIN
    IF value LIKE '0000000%' AND length(value) IN (26, 32) THEN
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
        kind := @helpers@._idgen_format_of(value);
        RETURN CASE kind
            WHEN 'typeid' THEN @extschema@.timestamp_of(@extschema@.typeid_to_uuid(value))
            ELSE (@helpers@._idgen_inspect_as(value, kind, NULL::text)).created_at END;
    ELSIF octet_length(value) = 26 AND left(value, 1) NOT IN ('+', '-') THEN
        as_uuid := @helpers@._idgen_from_base32(value, true);
        -- A number such as 1.2345678901234567890e+18 can have this length too.
        IF as_uuid IS NULL THEN
            PERFORM @helpers@._idgen_check_not_rounded(value);
            as_uuid := @extschema@.ulid_to_uuid(value);
        END IF;
        RETURN @helpers@._idgen_ulid_time(as_uuid);
    END IF;
    as_uuid := @helpers@._idgen_uuid_in(value);
    IF as_uuid IS NOT NULL THEN
        RETURN @extschema@.timestamp_of(as_uuid);
    ELSIF value ~ '^[+-]?[0-9]+$' THEN
        number := @helpers@._idgen_snowflake_in(value);
        RETURN @extschema@.timestamp_of(number);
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
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    value constant text COLLATE "C" := id;
    after_prefix constant text COLLATE "C" :=
        CASE WHEN strpos(value, '_') > 0 THEN split_part(value, '_', -1) END;
    -- If an ID with a prefix is damaged, we assume the format whose length is nearest.
    kind constant text := CASE
        WHEN octet_length(after_prefix) <= 19 THEN 'idgen'
        WHEN after_prefix <> lower(after_prefix) THEN 'ulid'
        WHEN after_prefix IS NOT NULL THEN 'typeid'
        WHEN octet_length(value) IN (24, 26, 27) AND value !~ '[^0-9A-Za-z]'
        THEN CASE octet_length(value) WHEN 24 THEN 'objectid' WHEN 26 THEN 'ulid' ELSE 'ksuid' END
        WHEN octet_length(value) >= 32 AND @helpers@._idgen_uuid_in(value) IS NOT NULL THEN 'uuid'
        WHEN value ~ '^[+-]?[0-9]+$' THEN 'idgen' END;
BEGIN
    IF octet_length(value) = 21 THEN
        PERFORM @helpers@._idgen_check_not_nanoid(value);
    END IF;
    IF kind IS NULL THEN
        PERFORM @helpers@._idgen_refuse_as_any(value);
    ELSIF kind <> 'idgen' AND value LIKE '00000%'
          AND @helpers@._idgen_bigint_in(value) IS NOT NULL THEN
        RAISE invalid_text_representation USING
            MESSAGE = format('ID "%s" fits two formats: %s and snowflake', value, kind),
            DETAIL = 'It may be a snowflake with zeros in front.',
            HINT = format('Pass format => %L, or the snowflake''s layout, '
                          'such as format => ''idgen''.', kind);
    END IF;
    RETURN kind;
END
$$;

-- Returns a format's name in lower case, or "snowflake" if the format is a layout.
CREATE OR REPLACE FUNCTION @helpers@._idgen_kind_of_format(named_format text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text COLLATE "C" :=
        lower(@helpers@._idgen_trimmed(left(named_format, 1000)) COLLATE "C");
    problem text;
BEGIN
    IF name IN ('uuid', 'ulid', 'typeid', 'ksuid', 'objectid') OR name ~ '^uuidv[1-8]$' THEN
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

-- Reads an unwrapped ID of a `kind` that was guessed, or that is _idgen_kind_of_format(`layout`).
CREATE OR REPLACE FUNCTION @helpers@._idgen_inspect_as(id text, id_kind text, layout text,
    OUT format text, OUT created_at timestamptz, OUT shard_id int, OUT sequence int,
    OUT as_uuid uuid, OUT prefix text)
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    value constant text COLLATE "C" := id;
    kind constant text COLLATE "C" := id_kind;
    start text;
    number bigint;
    fields record;
    numbers bigint[];
BEGIN
    format := kind;
    CASE rtrim(kind, 'v12345678')
    WHEN 'uuid' THEN
        as_uuid := @helpers@._idgen_uuid_in(value);
        IF as_uuid IS NULL THEN
            PERFORM @helpers@._idgen_refuse_as_uuid('UUID'::text, value, ''::text);
        END IF;
        number := get_byte(uuid_send(as_uuid), 6) >> 4;
        format := CASE WHEN number BETWEEN 1 AND 8 AND get_byte(uuid_send(as_uuid), 8) >> 6 = 2
                       THEN 'uuidv' || number::text ELSE 'uuid' END;
        IF kind NOT IN ('uuid', format COLLATE "C") THEN
            PERFORM @helpers@._idgen_malformed(
                'UUIDv' || right(kind, 1), value, 'Its format is ' || format || '.',
                'The format uuid takes every version.'::text);
        END IF;
        created_at := @extschema@.timestamp_of(as_uuid);
    WHEN 'ulid' THEN
        as_uuid := coalesce(@helpers@._idgen_from_base32(value, true),
                            @helpers@._idgen_uuid_in(value));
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
        IF layout IS NOT NULL THEN
            fields := @helpers@._idgen_fields(layout);
        END IF;
        IF strpos(value, '_') > 0 AND lower(left(value, 1)) BETWEEN 'a' AND 'z' THEN
            start := @helpers@._idgen_prefix_in('prefixed ID'::text, value);
            prefix := left(start, -1);
            number := @helpers@._idgen_prefixed_key_in(start, value);
        ELSE
            number := @helpers@._idgen_snowflake_in(value);
        END IF;
        IF layout IS NULL THEN
            created_at := @extschema@.timestamp_of(number);
            shard_id := @extschema@.shard_id_of(number);
            sequence := @extschema@.sequence_of(number);
        ELSE
            numbers := @helpers@._idgen_numbers_of(fields);
            created_at := @helpers@._idgen_time_of(number, numbers);
            shard_id := CASE WHEN fields.shard_bits > 0
                             THEN @helpers@._idgen_field_of(number, numbers, 5) END;
            sequence := CASE WHEN fields.sequence_bits > 0
                             THEN @helpers@._idgen_field_of(number, numbers, 9) END;
            format := coalesce(fields.preset, @helpers@._idgen_spec_of(fields));
        END IF;
    END CASE;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.id_inspect(id text, INOUT format text DEFAULT NULL,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named constant text := @helpers@._idgen_as_meant(format);
    value constant text := @helpers@._idgen_unwrapped(id);
    found_in record;
BEGIN
    format := NULL;
    IF id IS NULL THEN
        RETURN;
    END IF;
    found_in := @helpers@._idgen_inspect_as(value, coalesce(
        @helpers@._idgen_kind_of_format(named), @helpers@._idgen_format_of(value)), named);
    -- The clock can only turn this error into a result, and never changes a result.
    IF named IS NULL AND found_in.created_at > clock_timestamp() + interval '8760 hours' THEN
        PERFORM @helpers@._idgen_malformed('ID'::text, value,
            'As ' || found_in.format || ', it would be dated over a year from now.',
            'Pass its format, or a snowflake''s layout, such as format => ''twitter''.'::text);
    END IF;
    format := found_in.format;
    created_at := found_in.created_at;
    shard_id := found_in.shard_id;
    sequence := found_in.sequence;
    as_uuid := found_in.as_uuid;
    prefix := found_in.prefix;
END
$$;

-- Returns the highest ID of a format that is a layout, and otherwise 0.
CREATE OR REPLACE FUNCTION @helpers@._idgen_highest_in(format text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE @helpers@._idgen_kind_of_format(format)
           WHEN 'snowflake' THEN (@helpers@._idgen_numbers(format))[4] ELSE 0 END;
END
$$;

-- Implements id_is_valid(). `kind` is from _idgen_kind_of_format().
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_valid_as(id text, kind text, max_id bigint)
    RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := id;
BEGIN
    CASE kind COLLATE "C"
    WHEN 'snowflake' THEN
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

CREATE OR REPLACE FUNCTION @extschema@.id_is_valid(id text, format text) RETURNS boolean
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_is_valid_as(
    id, @helpers@._idgen_kind_of_format(format), @helpers@._idgen_highest_in(format));
