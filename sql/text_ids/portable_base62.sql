-- The portable edition's base 62 and prefixed IDs. The two encoders in PL/pgSQL have no SET
-- search_path, for speed. They name no operator, and qualify each name.

-- Writes a number as 12 digits. Fails if it is negative, and then calls it `name`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_base62(name text, number bigint) RETURNS bytea
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN number >= 0
    THEN @helpers@._idgen_twelve_digits(
        number, @helpers@._idgen_digit_pairs(@extschema@.id_alphabet('base62'::text)), 3844::bigint)
    ELSE int8send(@helpers@._idgen_within(name, number, 0::bigint, 9223372036854775807)) END;

-- Pads the digits of `n`, which have no zeros in front, to `width`. Fails if they are more.
CREATE OR REPLACE FUNCTION @helpers@._idgen_padded(code text, n bigint, width int) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF width NOT BETWEEN length(code) AND 65536 THEN
        PERFORM @helpers@._idgen_within('width'::text, width::bigint, 0::bigint, 65536::bigint);
        RAISE numeric_value_out_of_range USING MESSAGE = format(
            '%s takes %s characters of base 62, but width is %s', n, length(code), width);
    END IF;
    RETURN lpad(code, greatest(width, 1), '0');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.base62_encode(n bigint, width int DEFAULT 0) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    code constant pg_catalog.text := pg_catalog.encode(pg_catalog.ltrim(
        @helpers@._idgen_base62('n'::pg_catalog.text, n), '0'::pg_catalog.bytea), 'escape');
BEGIN
    RETURN CASE WHEN pg_catalog.int4eq(width, 0) AND pg_catalog.int8gt(n, 0) THEN code
                ELSE @helpers@._idgen_padded(code, n, width) END;
END
$$;

-- Decodes digits of base 62. Returns NULL if one is none, or if they are too much for a bigint.
CREATE OR REPLACE FUNCTION @helpers@._idgen_from_base62(code text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    digits bytea;
    number bigint := 0;
BEGIN
    IF (octet_length(code), code COLLATE "C") > (11, 'AzL8n0Y58m7') THEN
        RETURN NULL;
    END IF;
    digits := convert_to(code, 'SQL_ASCII');
    FOR place IN 0 .. length(digits) - 1 LOOP
        number := number * 62 + @helpers@._idgen_digit_at(digits, place,
            @helpers@._idgen_digit_values(@extschema@.id_alphabet('base62'::text),
                                          @extschema@.id_alphabet('base62'::text)));
    END LOOP;
    RETURN number;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.base62_decode(code text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := @helpers@._idgen_trimmed(code);
    number constant bigint := @helpers@._idgen_from_base62(ltrim(value, '0'));
BEGIN
    IF value = '' THEN
        PERFORM @helpers@._idgen_malformed(
            'base 62 code'::text, value, 'It has no characters.'::text, ''::text);
    ELSIF number IS NULL THEN
        PERFORM @helpers@._idgen_check_characters(
            'base 62 code'::text, value, '[0-9A-Za-z]*'::text, ''::text);
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('base 62 code %s is out of range for type bigint',
                             @helpers@._idgen_quoted(value)),
            DETAIL = 'The highest is "AzL8n0Y58m7".';
    END IF;
    RETURN number;
END
$$;

-- Validates the prefix for a prefixed ID, and returns it with an underscore appended.
CREATE OR REPLACE FUNCTION @helpers@._idgen_prefixed_start(prefix text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT @helpers@._idgen_is_prefix(prefix) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid prefix: %s', @helpers@._idgen_quoted(prefix)),
            HINT = 'A prefix is 1 to 63 of the letters a to z, with underscores only between them.';
    END IF;
    RETURN prefix || '_';
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_eleven_digits(id bigint) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN pg_catalog.encode(
        pg_catalog.substr(@helpers@._idgen_base62('id'::pg_catalog.text, id), 2), 'escape');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id(prefix text, id bigint) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_prefixed_start(prefix) || @helpers@._idgen_eleven_digits(id);

-- Decodes `id` if it is `start` and 11 digits of base 62 that fit a bigint. Otherwise returns NULL.
CREATE OR REPLACE FUNCTION @helpers@._idgen_key_after(start text, id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := @helpers@._idgen_trimmed_to(id, length(start) + 11);
BEGIN
    RETURN CASE WHEN octet_length(value) = length(start) + 11
                     AND starts_with(value, start COLLATE "C")
                THEN @helpers@._idgen_from_base62(substr(value, length(start) + 1)) END;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id_decode(prefix text, id text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_key_after(@helpers@._idgen_prefixed_start(prefix), id);
