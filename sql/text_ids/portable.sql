-- The portable edition's NanoIDs, base 62 and prefixed IDs.

CREATE OR REPLACE FUNCTION @helpers@._idgen_named_alphabet(name text) RETURNS text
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
GRANT EXECUTE ON FUNCTION @helpers@._idgen_named_alphabet(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.id_alphabet(name text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF @helpers@._idgen_named_alphabet(name) IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown alphabet %s', @helpers@._idgen_quoted(name)),
            HINT = 'The alphabets are url, base62, base58, base36, crockford32, hex, digits.';
    END IF;
    RETURN @helpers@._idgen_named_alphabet(name);
END
$$;

-- Validates an alphabet and splits it into characters. For a constant, the planner does this once.
CREATE OR REPLACE FUNCTION @helpers@._idgen_characters(alphabet text) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    no_ranges constant text :=
        'An alphabet has no ranges. List each character, or use id_alphabet().';
    repeated text;
    range text;
    invisible text;
BEGIN
    IF @helpers@._idgen_named_alphabet(alphabet) IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('alphabet "%s" is the name of an alphabet, not its characters',
                             alphabet),
            HINT = format('Write id_alphabet(%L).', alphabet);
    END IF;
    PERFORM @helpers@._idgen_within('the number of characters in an alphabet'::text,
                                      length(alphabet)::bigint, 2::bigint, 4096::bigint);
    repeated := (SELECT symbol COLLATE "C" FROM string_to_table(alphabet, NULL) AS symbol
                 GROUP BY 1 HAVING count(*) > 1 LIMIT 1);
    IF repeated IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('alphabet has the character %s more than once',
                             @helpers@._idgen_quoted(repeated)),
            HINT = CASE repeated WHEN '-' THEN no_ranges ELSE 'List each character once.' END;
    END IF;

    range := substring(alphabet COLLATE "C", '[0-9]-[0-9]|[a-z]-[a-z]|[A-Z]-[A-Z]');
    invisible := substring(alphabet COLLATE "C", @helpers@._idgen_invisible() || '| $');
    -- A shuffled alphabet can contain "a-z" or the like by chance, but then it also has characters
    -- from inside that range. So we refuse it only if it has none.
    IF ascii(right(range, 1)) > ascii(range) + 1 THEN
        IF alphabet COLLATE "C"
           !~ format('[%s-%s]', chr(ascii(range) + 1), chr(ascii(right(range, 1)) - 1)) THEN
            RAISE invalid_parameter_value USING HINT = no_ranges,
                MESSAGE = format('"%s" in an alphabet is three characters, not a range', range);
        END IF;
    END IF;
    IF invisible IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('alphabet has the invisible character %s, and so would the IDs',
                             @helpers@._idgen_code_point(invisible)),
            HINT = 'Take out a line end or a space that came with the alphabet by mistake.';
    END IF;
    RETURN string_to_array(alphabet, NULL);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_characters(text) TO PUBLIC;

-- Returns a string of `len` characters, each drawn uniformly at random from `characters`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_draw(len int, characters text[]) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    radix constant int := cardinality(characters);
    width constant int := CASE WHEN radix <= 256 THEN 1 ELSE 2 END;
    -- Random numbers at or above this are discarded, since they would favour the first characters.
    bound constant int := (1 << (8 * width)) / radix * radix;
    wanted int := @helpers@._idgen_within('len'::text, len::bigint, 1::bigint, 65536::bigint);
    bytes bytea;
    number int;
    drawn text[] := '{}';
BEGIN
    LOOP
        -- A UUIDv4 is random except for bytes 7 and 9, which hold its version and variant.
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
GRANT EXECUTE ON FUNCTION @helpers@._idgen_draw(int, text[]) TO PUBLIC;

-- This is not STRICT, so that the planner inlines it and keeps only one branch. The default NanoID
-- is 126 bits in base 64. We take them from a UUIDv4, after overwriting its version and variant
-- with random bytes from a second UUIDv4.
CREATE OR REPLACE FUNCTION @extschema@.nanoid(len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS text
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN CASE WHEN len = 21 AND alphabet COLLATE "C" = @extschema@.id_alphabet('url'::text)
    THEN replace(replace(encode(
             overlay(uuid_send(gen_random_uuid())
                     PLACING substr(uuid_send(gen_random_uuid()), 1, 3) FROM 7),
             'base64')::varchar(21) COLLATE "C", '+', '-'), '/', '_') COLLATE "default"
    ELSE @helpers@._idgen_draw(len, @helpers@._idgen_characters(alphabet)) END;

-- Returns the probability that any two of `ids` random codes are equal, computed with logarithms.
CREATE OR REPLACE FUNCTION @helpers@._idgen_collision(ids float8, len bigint, radix int)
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
GRANT EXECUTE ON FUNCTION @helpers@._idgen_collision(float8, bigint, int) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.nanoid_collision_probability(
    ids float8, len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS float8
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN least(1, @helpers@._idgen_collision(
    ids, @helpers@._idgen_within('len'::text, len::bigint, 1::bigint, 65536::bigint),
    cardinality(@helpers@._idgen_characters(alphabet))));

CREATE OR REPLACE FUNCTION @extschema@.nanoid_length_needed(ids float8, probability float8,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    radix constant int := cardinality(@helpers@._idgen_characters(alphabet));
    len int := 1;
BEGIN
    IF NOT (probability > 0 AND probability < 1) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('probability must be above 0 and below 1, not %s', probability);
    END IF;
    WHILE @helpers@._idgen_collision(ids, len::bigint, radix) > probability LOOP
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
    rest bigint := @helpers@._idgen_within('n'::text, n, 0::bigint, 9223372036854775807);
    code text := '';
BEGIN
    PERFORM @helpers@._idgen_within('width'::text, width::bigint, 0::bigint, 65536::bigint);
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
    value constant text COLLATE "C" := @helpers@._idgen_trimmed(code);
    significant constant text COLLATE "C" := ltrim(value, '0');
    number bigint := 0;
BEGIN
    IF value !~ '^[0-9A-Za-z]+$' THEN
        PERFORM @helpers@._idgen_check_characters(
            'base 62 code'::text, value, '[0-9A-Za-z]*'::text, ''::text);
        PERFORM @helpers@._idgen_malformed(
            'base 62 code'::text, value, 'It has no characters.'::text, ''::text);
    END IF;
    IF (length(significant), significant) > (11, 'AzL8n0Y58m7') THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('base 62 code %s is out of range for type bigint',
                             @helpers@._idgen_quoted(value)),
            DETAIL = 'The highest is "AzL8n0Y58m7".';
    END IF;
    FOR place IN 1 .. length(significant) LOOP
        number := number * 62 + (strpos(digits COLLATE "C", substr(significant, place, 1)) - 1);
    END LOOP;
    RETURN number;
END
$$;

-- Validates the prefix for a prefixed ID, and returns it with an underscore appended.
CREATE OR REPLACE FUNCTION @helpers@._idgen_prefixed_start(prefix text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT @helpers@._idgen_is_prefix(prefix) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid prefix: %s', @helpers@._idgen_quoted(prefix)),
            HINT = 'A prefix is 1 to 63 of the letters a to z, with underscores only between them.';
    END IF;
    RETURN prefix || '_';
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_prefixed_start(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id(prefix text, id bigint) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_prefixed_start(prefix) || @extschema@.base62_encode(
    @helpers@._idgen_within('id'::text, id, 0::bigint, 9223372036854775807), 11);

-- Decodes `id` if it is `start` and 11 digits of base 62 that fit a bigint. Otherwise returns NULL.
CREATE OR REPLACE FUNCTION @helpers@._idgen_key_after(start text, id text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := @helpers@._idgen_trimmed_to(id, length(start) + 11);
    digits constant text COLLATE "C" := right(value, 11);
BEGIN
    IF value COLLATE "C" = start || digits AND digits ~ '^[0-9A-Za-z]{11}$'
       AND digits <= 'AzL8n0Y58m7' THEN
        RETURN @extschema@.base62_decode(digits);
    END IF;
    RETURN NULL;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_key_after(text, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id_decode(prefix text, id text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_key_after(@helpers@._idgen_prefixed_start(prefix), id);
