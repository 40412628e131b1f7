-- Parses each kind of ID from text, and raises the errors for text that is not a valid ID.
--
-- Some helpers here, and of the other decoders, have no SET search_path, which costs as much as a
-- small function. They are called only by functions that have it.

-- Extracts the ID from pasted text such as ObjectId("..."), ="..." or 123n, and trims white space.
-- It also removes the leading apostrophe with which a spreadsheet marks a cell as text.
CREATE OR REPLACE FUNCTION @helpers@._idgen_unwrapped(id text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    value text COLLATE "C" := @helpers@._idgen_trimmed(id);
BEGIN
    -- Most IDs have nothing around them.
    IF right(value, 1) NOT IN (')', 'n', 'L') AND left(value, 1) NOT IN ('=', '"', '`', '''') THEN
        RETURN value;
    END IF;
    value := coalesce(substring(value, '^[0-9A-Za-z.]+[(](.*)[)]$'), value);
    IF value ~ '^[="`'']' THEN
        value := coalesce(substring(value, '^=?"(.*)"$'), substring(value, '^`(.*)`$'),
                          substring(value, '^''(.*)''$'), substring(value, '^''(.*)$'), value);
    END IF;
    IF length(value) <= 20 AND value ~ '^[+-]?[0-9]+[nL]$' THEN
        RETURN left(value, -1);
    END IF;
    RETURN value;
END
$$;

-- Parses a UUID in any form that type uuid accepts, or as a URN. Returns NULL for other text.
CREATE OR REPLACE FUNCTION @helpers@._idgen_uuid_in(id text) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    value text COLLATE "C" := id;
BEGIN
    IF octet_length(value) < 32 THEN
        RETURN NULL;
    ELSIF left(value, 1) IN ('u', 'U', '{') THEN
        value := regexp_replace(value, '^urn:uuid:|^[{](.*)[}]$', E'\\1', 'i');
    END IF;
    RETURN CASE WHEN octet_length(replace(value, '-', '')) = 32
                     AND value ~ '^(?:[0-9a-fA-F]{4}-?)*$' AND right(value, 1) <> '-'
                THEN value::uuid END;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_refuse_as_uuid(kind text, id text, hint text)
    RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := id;
    closing constant int := strpos(value, '}');
    digits constant int := length(regexp_replace(value, '^urn:uuid:|[-{}]', '', 'gi'));
BEGIN
    -- If text such as a comma follows the closing brace, report that text, and not the UUID inside.
    IF value LIKE '{%' AND closing = 0 THEN
        PERFORM @helpers@._idgen_malformed(kind, id, 'A UUID''s braces are a pair.'::text, hint);
    ELSIF value LIKE '{%' AND closing < length(value) THEN
        PERFORM @helpers@._idgen_bad_character(kind, id, closing + 1, hint);
    END IF;
    PERFORM @helpers@._idgen_check_characters(
        kind, id, '[{][-0-9a-fA-F]*[}]?|(?:[uU][rR][nN]:[uU]{2}[iI][dD]:)?[-0-9a-fA-F]*'::text,
        hint);
    PERFORM @helpers@._idgen_malformed(kind, id, CASE digits
        WHEN 32 THEN 'A UUID''s hyphens follow groups of four digits.'
        ELSE format('A UUID''s length is 32 hexadecimal digits, not %s.', digits) END, hint);
END
$$;

-- Fails if the form of a number shows that it has passed through floating point. Its last digits
-- are then probably wrong, so it would identify another row.
CREATE OR REPLACE FUNCTION @helpers@._idgen_check_not_rounded(id text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    spreadsheet constant text :=
        'A spreadsheet keeps 15 digits of a number. Import the column as text.';
    value constant text COLLATE "C" := id;
BEGIN
    IF value ~ '^[+-]?[0-9]+([.,][0-9]*[eE][+-]?|[eE][+])[0-9]+$' THEN
        PERFORM @helpers@._idgen_malformed(
            'ID'::text, id, 'It is in scientific notation, so digits were lost.'::text,
            spreadsheet);
    ELSIF value ~ '^[+-]?[0-9]+[.]0$' THEN
        PERFORM @helpers@._idgen_malformed(
            'ID'::text, id,
            'It is written as a floating-point number, so digits may have been lost.'::text,
            'A floating-point number keeps 15 digits. '
            'Read the column as text, or as 64-bit integers.'::text);
    ELSIF value ~ E'^[0-9]{1,3}([,.''_ \\u00a0\\u202f][0-9]{3})+$' THEN
        PERFORM @helpers@._idgen_malformed(
            'ID'::text, id, 'It has separators of thousands, so digits may have been lost.'::text,
            spreadsheet);
    END IF;
END
$$;

-- Fails if text looks like a default NanoID, and not like any ID that holds a time.
CREATE OR REPLACE FUNCTION @helpers@._idgen_check_not_nanoid(id text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF id COLLATE "C" !~ '^[-_0-9A-Za-z]{21}$' OR id COLLATE "C" ~ '^-?[0-9]+$' THEN
        RETURN;
    ELSIF @helpers@._idgen_is_prefix(left(id, 9))
          AND @helpers@._idgen_key_after(left(id, 9) || '_', id) IS NOT NULL THEN
        RETURN;
    END IF;
    PERFORM @helpers@._idgen_malformed(
        'ID'::text, id, 'It may be a NanoID, which holds no time.'::text,
        'A NanoID is random. Keep a row''s time in a column.'::text);
END
$$;

-- Raises the error for text that is not an ID, with a detail for the format that it most resembles.
CREATE OR REPLACE FUNCTION @helpers@._idgen_refuse_as_any(id text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    formats constant text :=
        'Pass a snowflake, UUID, ULID, TypeID or prefixed ID. '
        'A NanoID or a short code holds no time.';
    len constant int := length(regexp_replace(id COLLATE "C", '[^0-9A-Za-z]', '', 'g'));
BEGIN
    PERFORM @helpers@._idgen_check_not_rounded(id);
    IF len > 28 OR id COLLATE "C" LIKE '%-%-%-%' THEN
        PERFORM @helpers@._idgen_refuse_as_uuid('ID'::text, id, formats);
    END IF;
    PERFORM @helpers@._idgen_check_characters(
        'ID'::text, id, CASE WHEN len > 19 THEN '[0-9A-Za-z]*' ELSE '[0-9]*' END, formats);
    PERFORM @helpers@._idgen_malformed(
        'ID'::text, id, format('No kind of ID is %s characters long.', len), formats);
END
$$;

-- Parses a decimal bigint. Returns NULL for other text.
CREATE OR REPLACE FUNCTION @helpers@._idgen_bigint_in(id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF id COLLATE "C" >= ':' OR id COLLATE "C" !~ '^[+-]?[0-9]+$' THEN
        RETURN NULL;
    ELSIF octet_length(id) > 18 THEN
        IF length(ltrim(id, '+-0')) > 19 THEN
            RETURN NULL;
        ELSIF id::numeric NOT BETWEEN -9223372036854775808 AND 9223372036854775807 THEN
            RETURN NULL;
        END IF;
    END IF;
    RETURN id::bigint;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_snowflake_in(id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    number constant bigint := @helpers@._idgen_bigint_in(id);
BEGIN
    IF number IS NOT NULL THEN
        RETURN number;
    END IF;
    PERFORM @helpers@._idgen_check_not_rounded(id);
    IF id COLLATE "C" !~ '^[+-]?[0-9]+$' THEN
        PERFORM @helpers@._idgen_check_characters(
            'snowflake'::text, id, '[0-9]*'::text, ''::text);
        PERFORM @helpers@._idgen_malformed(
            'snowflake'::text, id, 'It has no digits.'::text, ''::text);
    END IF;
    RAISE numeric_value_out_of_range USING
        MESSAGE = format('snowflake %s is out of range for type bigint',
                         @helpers@._idgen_quoted(id)),
        HINT = 'It is too large: no snowflake is above 9223372036854775807.';
END
$$;

-- Returns the bigint in a prefixed ID, or fails. `start` is the ID's prefix and underscore.
CREATE OR REPLACE FUNCTION @helpers@._idgen_prefixed_key_in(start text, id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    key constant bigint := @helpers@._idgen_key_after(start, id);
BEGIN
    IF key IS NULL THEN
        PERFORM @helpers@._idgen_check_digits(
            'prefixed ID'::text, id, length(start), '[0-9A-Za-z]'::text, 11, ' of base 62'::text);
        PERFORM @helpers@._idgen_malformed(
            'prefixed ID'::text, id, 'It is too large for a bigint.'::text, ''::text);
    END IF;
    RETURN key;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_ulid_time(id uuid) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    unix_ms constant bigint := ('x' || encode(substr(uuid_send(id), 1, 6), 'hex'))::bit(48)::bigint;
BEGIN
    RETURN CASE WHEN unix_ms < 4e12::bigint THEN @helpers@._idgen_time_near(unix_ms)
                ELSE @helpers@._idgen_time_at(1000 * unix_ms) END;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_ksuid_time(id text) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text COLLATE "C" := @extschema@.id_alphabet('base62'::text);
    number numeric := 0;
    seconds bigint;
BEGIN
    PERFORM @helpers@._idgen_check_digits(
        'KSUID'::text, id, 0, '[0-9A-Za-z]'::text, 27, ''::text);
    FOR place IN 1 .. 27 LOOP
        number := number * 62 + strpos(digits, substr(id, place, 1) COLLATE "C") - 1;
    END LOOP;
    -- The time is the highest 32 of the 160 bits, in seconds since Unix time 1400000000.
    seconds := div(number, 2::numeric ^ 128);
    IF seconds >> 32 > 0 THEN
        PERFORM @helpers@._idgen_malformed(
            'KSUID'::text, id, 'It is too large for 160 bits.'::text, ''::text);
    END IF;
    RETURN @helpers@._idgen_time_at((1400000000 + seconds) * 1000000);
END
$$;
