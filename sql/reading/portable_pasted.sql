-- Trims and validates text that users pass in, and quotes it in error messages.

-- Returns the white space and zero-width characters, for use in a regular expression's brackets.
CREATE OR REPLACE FUNCTION @helpers@._idgen_padding() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN E' \\t-\\r\\u0085\\u00a0\\u00ad\\u1680\\u2000-\\u200f\\u2028-\\u202f\\u205f-\\u2069\\u3000'
    || E'\\ufeff';

-- Returns a regular expression for a character that a message would show as nothing, or as a space.
CREATE OR REPLACE FUNCTION @helpers@._idgen_invisible() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN E'[\\u0001-\\u001f\\u007f-\\u009f' || ltrim(@helpers@._idgen_padding()) || ']';

-- Trims _idgen_padding() from both ends of `value`. Fails on overlong text, before copying it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_trimmed(value text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF octet_length(value) > 131072 THEN
        PERFORM @helpers@._idgen_malformed('ID'::text, value, 'It is too long.'::text, ''::text);
    ELSIF value COLLATE "C" BETWEEN '!' AND '~' AND right(value, 1) COLLATE "C" BETWEEN '!' AND '~'
    THEN
        RETURN value;
    END IF;
    RETURN regexp_replace(value COLLATE "C",
                          format('^[%1$s]+|[%1$s]+$', @helpers@._idgen_padding()), '', 'g');
END
$$;

-- Trims a value that is longer than `wanted` bytes. It never fails, and is quick for the rest.
CREATE OR REPLACE FUNCTION @helpers@._idgen_trimmed_to(value text, wanted int) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN octet_length(value) BETWEEN wanted + 1 AND 131072
            THEN @helpers@._idgen_trimmed(value) ELSE value END;

CREATE OR REPLACE FUNCTION @helpers@._idgen_code_point(symbol text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- In an encoding other than UTF8, ascii() fails on a multibyte character.
    hex constant text := CASE WHEN getdatabaseencoding() = 'UTF8' OR octet_length(symbol) = 1
        THEN to_hex(ascii(symbol)) ELSE encode(convert_to(symbol, 'SQL_ASCII'), 'hex') END;
BEGIN
    RETURN 'U+' || upper(lpad(hex, greatest(length(hex), 4), '0') COLLATE "C");
END
$$;

-- Returns a user's text in double quotes, cut short so that a message stays readable.
CREATE OR REPLACE FUNCTION @helpers@._idgen_quoted(value text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (
    SELECT '"' || coalesce(string_agg(
               CASE WHEN symbol COLLATE "C" ~ @helpers@._idgen_invisible()
                    THEN '<' || @helpers@._idgen_code_point(symbol) || '>' ELSE symbol END,
               '' ORDER BY place), '') || CASE WHEN length(value) > 100 THEN '..."' ELSE '"' END
    FROM string_to_table(left(value, 100), NULL) WITH ORDINALITY AS s (symbol, place));

-- Raises the error for malformed text. Here and in the functions below, an empty `hint` is omitted.
CREATE OR REPLACE FUNCTION @helpers@._idgen_malformed(
    kind text, value text, cause text, hint text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    message constant text := format('invalid %s: %s', kind, @helpers@._idgen_quoted(value));
BEGIN
    IF hint = '' THEN
        RAISE invalid_text_representation USING MESSAGE = message, DETAIL = cause;
    END IF;
    RAISE invalid_text_representation USING MESSAGE = message, DETAIL = cause, HINT = hint;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_bad_character(
    kind text, value text, place int, hint text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    symbol constant text COLLATE "C" := substr(value, place, 1);
BEGIN
    -- A dash or a Cyrillic letter can look just like a character that is allowed.
    IF symbol > '~' AND symbol !~ @helpers@._idgen_invisible() THEN
        hint := format('That character is %s, which is not ASCII.',
                       @helpers@._idgen_code_point(symbol));
    END IF;
    PERFORM @helpers@._idgen_malformed(kind, value, format(
        'Character %s at position %s is not allowed.', @helpers@._idgen_quoted(symbol), place),
        hint);
END
$$;

-- Raises an error unless `allowed` matches all of `value`, naming the first unmatched character.
CREATE OR REPLACE FUNCTION @helpers@._idgen_check_characters(
    kind text, value text, allowed text, hint text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    matched constant int := length(substring(value COLLATE "C", '^(' || allowed || ')'));
BEGIN
    IF matched < length(value) THEN
        PERFORM @helpers@._idgen_bad_character(kind, value, matched + 1, hint);
    END IF;
END
$$;

-- Returns the rest of `value` after `skipped` characters. Fails unless that is `len` characters
-- that match `digit`. `base` is text such as " of base 32", for the error's detail.
CREATE OR REPLACE FUNCTION @helpers@._idgen_check_digits(
    kind text, value text, skipped int, digit text, len int, base text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text COLLATE "C" := substr(value, skipped + 1);
BEGIN
    IF length(digits) <> len OR digits !~ ('^' || digit || '*$') THEN
        PERFORM @helpers@._idgen_check_characters(
            kind, value, format('.{%s}%s*', skipped, digit), ''::text);
        PERFORM @helpers@._idgen_malformed(kind, value, format(
            'Expected %s characters%s, found %s.', len, base, length(digits)), ''::text);
    END IF;
    RETURN digits;
END
$$;

-- Returns true if `prefix` is a valid, non-empty prefix for a TypeID or a prefixed ID.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_prefix(prefix text) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN octet_length(prefix) <= 63 AND prefix COLLATE "C" ~ '^[a-z](?:[a-z_]*[a-z])?$';

-- Returns the prefix of `value` with its underscore, or '' if it has none. Fails if it is invalid.
CREATE OR REPLACE FUNCTION @helpers@._idgen_prefix_in(kind text, value text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    start text COLLATE "C";
    prefix text COLLATE "C";
    matched int;
BEGIN
    IF octet_length(value) > 131072 THEN
        PERFORM @helpers@._idgen_malformed(kind, value, 'It is too long.'::text, ''::text);
    END IF;
    start := left(value, length(value) - length(split_part(value COLLATE "C", '_', -1)));
    prefix := left(start, -1);
    IF start = '' OR @helpers@._idgen_is_prefix(prefix) THEN
        RETURN start;
    END IF;
    matched := length(substring(prefix, '^(?:[a-z][a-z_]*)?'));
    IF matched < length(prefix) OR prefix = '' THEN
        PERFORM @helpers@._idgen_bad_character(kind, value, matched + 1, ''::text);
    ELSIF right(prefix, 1) = '_' THEN
        PERFORM @helpers@._idgen_bad_character(kind, value, matched, ''::text);
    END IF;
    PERFORM @helpers@._idgen_malformed(kind, value, format(
        'The prefix has %s characters, and 63 is the most.', matched), ''::text);
END
$$;
