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
