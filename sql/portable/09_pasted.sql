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
