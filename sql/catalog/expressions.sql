-- Parses a stored expression (pg_node_tree), such as a column's default, and reads its nodes.
--
-- Nothing here evaluates the expression or looks up the objects that it uses. pg_get_expr() does
-- look them up, and so fails if concurrent DDL drops one.

-- Converts pg_node_tree text, {FUNCEXPR :funcid 1 :args (...)}, to JSON: {"node": "FUNCEXPR",
-- "funcid": "1", "args": [...]}. Returns NULL for a tree that is too large or too deep.
CREATE OR REPLACE FUNCTION @helpers@._idgen_tree(stored text) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Matches a constant's bytes, a bracket, or a word in which a backslash escapes any character.
    token_pattern constant text := E'[0-9]+ \\[[-0-9 ]*\\]|[{}()]|(?:\\\\.|[^ {}()\\\\])+';
    token text;
    -- What we read last: 'brace' (a node's type is next), 'value', or 'opening' (a value is next).
    previous text := 'opening';
    pieces text[] := '{}';
BEGIN
    IF length(stored) > 1000000 THEN
        RETURN NULL;
    END IF;
    FOR token IN SELECT (regexp_matches(stored COLLATE "C", token_pattern, 'g'))[1] LOOP
        IF previous = 'brace' THEN
            pieces := pieces || ('"node":' || to_json(token)::text);
            previous := 'value';
        ELSIF token IN ('}', ')') THEN
            pieces := pieces || replace(token, ')', ']');
            previous := 'value';
        ELSIF previous = 'value' AND starts_with(token, ':') THEN
            pieces := pieces || (',' || to_json(substr(token, 2))::text || ':');
            previous := 'opening';
        ELSE
            pieces := pieces || (CASE previous WHEN 'value' THEN ',' ELSE '' END || CASE token
                WHEN '{' THEN '{' WHEN '(' THEN '[' WHEN '<>' THEN 'null'
                ELSE to_json(token)::text END);
            previous := CASE token WHEN '{' THEN 'brace' WHEN '(' THEN 'opening' ELSE 'value' END;
        END IF;
    END LOOP;
    RETURN array_to_string(pieces, '')::jsonb;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;

-- Strips a node's casts and COLLATE clauses, and the name of a named argument.
CREATE OR REPLACE FUNCTION @helpers@._idgen_uncast(node jsonb) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOOP
        IF node ->> 'node' IN
            ('RELABELTYPE', 'COERCEVIAIO', 'COERCETODOMAIN', 'COLLATEEXPR', 'NAMEDARGEXPR') THEN
            node := node -> 'arg';
        -- funcformat 1 is an explicit cast, and 2 an implicit one.
        ELSIF node ->> 'node' = 'FUNCEXPR' AND node ->> 'funcformat' IN ('1', '2') THEN
            node := node -> 'args' -> 0;
        ELSE
            RETURN node;
        END IF;
    END LOOP;
END
$$;

-- Returns a call's argument number `place` (from 0), positional or named, or NULL if it is omitted.
CREATE OR REPLACE FUNCTION @helpers@._idgen_argument(call jsonb, place int) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    argument jsonb;
BEGIN
    IF jsonb_typeof(call -> 'args') IS DISTINCT FROM 'array' THEN
        RETURN NULL;
    END IF;
    FOR written_at IN 0 .. jsonb_array_length(call -> 'args') - 1 LOOP
        argument := call -> 'args' -> written_at;
        IF coalesce((argument ->> 'argnumber')::int, written_at) = place THEN
            RETURN @helpers@._idgen_uncast(argument);
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

-- Returns the value of a node that is a text constant, or NULL for any other node.
CREATE OR REPLACE FUNCTION @helpers@._idgen_text_in(node jsonb) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Skip the four bytes of the varlena header.
    RETURN CASE WHEN (node ->> 'consttype')::oid IN ('text'::regtype, 'varchar'::regtype)
        THEN convert_from(substr(@helpers@._idgen_bytes_in(node), 5), getdatabaseencoding()) END;
END
$$;

-- Returns the value of a node that is an integer constant, or NULL. It assumes little-endian bytes.
CREATE OR REPLACE FUNCTION @helpers@._idgen_number_in(node jsonb) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes bytea;
    number bigint := 0;
BEGIN
    IF (node ->> 'consttype')::oid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype,
                                       'regclass'::regtype) THEN
        bytes := @helpers@._idgen_bytes_in(node);
    END IF;
    IF bytes IS NULL THEN
        RETURN NULL;
    END IF;
    FOR place IN 0 .. length(bytes) - 1 LOOP
        number := number | (get_byte(bytes, place)::bigint << (8 * place));
    END LOOP;
    RETURN number;
END
$$;

-- Returns the raw bytes of a node that is a constant.
CREATE OR REPLACE FUNCTION @helpers@._idgen_bytes_in(node jsonb) RETURNS bytea
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    listed constant text := btrim(split_part(node ->> 'constvalue', '[', 2), ' ]');
BEGIN
    RETURN (SELECT decode(string_agg(lpad(to_hex(byte::int & 255), 2, '0'), '' ORDER BY n), 'hex')
            FROM string_to_table(listed, ' ') WITH ORDINALITY AS bytes (byte, n));
END
$$;

-- Returns the routines that a routine calls, except built-in ones. A body that is stored as a
-- string has no dependencies, so we search it for names, and may find too many.
--
-- Recursive queries call this. PostgreSQL 19 sizes their hash tables by the estimate, with no
-- limit, so with the default ROWS they would take gigabytes.
CREATE OR REPLACE FUNCTION @helpers@._idgen_callees(function oid) RETURNS SETOF oid
    LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT refobjid FROM pg_depend
    WHERE (classid, objid, refclassid) = ('pg_proc'::regclass, function, 'pg_proc'::regclass)
    UNION
    SELECT named.oid
    FROM pg_proc caller,
         regexp_matches(caller.prosrc, '([[:alnum:]_$]+)"?[[:space:]]*[(]', 'g') AS word,
         LATERAL (SELECT oid FROM pg_proc WHERE proname IN (word[1]::name, lower(word[1])::name)
                    AND pronamespace <> 'pg_catalog'::regnamespace OFFSET 0) AS named
    WHERE caller.oid = function;
END
$$;
