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
