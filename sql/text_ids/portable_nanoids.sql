-- The portable edition's NanoIDs.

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

CREATE OR REPLACE FUNCTION @extschema@.id_alphabet(name text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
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
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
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

-- Returns the 14 bytes of a UUIDv4 that are wholly random. The others hold its version and variant.
CREATE OR REPLACE FUNCTION @helpers@._idgen_random_bytes() RETURNS bytea
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN overlay(overlay(uuid_send(gen_random_uuid()) PLACING '' FROM 9 FOR 1)
               PLACING '' FROM 7 FOR 1);

-- Returns `len` random characters of the default alphabet, which is that of base 64 but for two.
CREATE OR REPLACE FUNCTION @helpers@._idgen_draw_url(len int) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes bytea := '';
BEGIN
    IF len NOT BETWEEN 1 AND 65536 THEN
        PERFORM @helpers@._idgen_within('len'::text, len::bigint, 1::bigint, 65536::bigint);
    END IF;
    WHILE length(bytes) * 8 < len * 6 LOOP
        bytes := bytes || @helpers@._idgen_random_bytes();
    END LOOP;
    RETURN left(replace(replace(replace(
        encode(bytes, 'base64') COLLATE "C", E'\n', ''), '+', '-'), '/', '_'), len);
END
$$;

-- Returns a string of `len` characters, each drawn uniformly at random from `characters`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_draw(len int, characters text[]) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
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
        bytes := @helpers@._idgen_random_bytes();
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

-- This is not STRICT, so that the planner inlines it and keeps only one branch. The default NanoID
-- is 126 bits in base 64. We take them from a UUIDv4, after overwriting its version and variant
-- with random bytes from a second UUIDv4.
CREATE OR REPLACE FUNCTION @extschema@.nanoid(len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS text
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN CASE
    WHEN alphabet COLLATE "C" <> '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz'
    THEN @helpers@._idgen_draw(len, @helpers@._idgen_characters(alphabet))
    WHEN len = 21 AND alphabet IS NOT NULL THEN replace(replace(encode(
        overlay(uuid_send(gen_random_uuid())
                PLACING substr(uuid_send(gen_random_uuid()), 1, 3) FROM 7),
        'base64')::varchar(21) COLLATE "C", '+', '-'), '/', '_') COLLATE "default"
    WHEN alphabet IS NOT NULL THEN @helpers@._idgen_draw_url(len) END;

-- Returns the probability that any two of `ids` random codes are equal, computed with logarithms.
CREATE OR REPLACE FUNCTION @helpers@._idgen_collision(ids float8, len bigint, radix int)
    RETURNS float8
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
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
    RETURN least(1, 2 * sinh(clashes / 2) * exp(-clashes / 2));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.nanoid_collision_probability(
    ids float8, len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS float8
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_collision(
    ids, @helpers@._idgen_within('len'::text, len::bigint, 1::bigint, 65536::bigint),
    cardinality(@helpers@._idgen_characters(alphabet)));

CREATE OR REPLACE FUNCTION @helpers@._idgen_length_needed(ids float8, probability float8, radix int)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    len int := 1;
BEGIN
    IF NOT (probability > 0 AND probability < 1) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('probability must be above 0 and below 1, not %s', probability);
    ELSIF ids > 2 AND ids < 'infinity' THEN
        -- At any shorter length, the expected number of clashes alone rules the length out.
        len := greatest(1, floor(
            (ln(ids) + ln((ids - 1) / 2) - ln(probability) + ln(1 - probability)) / ln(radix)));
    END IF;
    WHILE @helpers@._idgen_collision(ids, len::bigint, radix) > probability LOOP
        len := len + 1;
    END LOOP;
    RETURN len;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.nanoid_length_needed(ids float8, probability float8,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_length_needed(
    ids, probability, cardinality(@helpers@._idgen_characters(alphabet)));
