-- Finds a column's base type, and the highest integer that the column can hold.

-- Resolves a domain, through any depth, to its base type and type modifier.
CREATE OR REPLACE FUNCTION @helpers@._idgen_base_type(INOUT type oid, INOUT modifier int)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH RECURSIVE chain (oid, modifier, depth) AS (
        SELECT $1, $2, 0
        UNION ALL
        SELECT typbasetype, typtypmod, depth + 1
        FROM chain JOIN pg_type USING (oid) WHERE typtype = 'd'
    )
    SELECT oid, chain.modifier FROM chain ORDER BY depth DESC LIMIT 1;
END;

-- Returns the highest integer up to which a type is exact, or NULL if the type does not limit a
-- bigint. A type or column that has such a limit is called narrow.
CREATE OR REPLACE FUNCTION @helpers@._idgen_type_limit(type oid, modifier int) RETURNS numeric
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT CASE base.type
        WHEN 'int2'::regtype THEN 32767
        WHEN 'int4'::regtype THEN 2147483647
        WHEN 'float4'::regtype THEN 16777216
        WHEN 'float8'::regtype THEN 9007199254740992
        WHEN 'numeric'::regtype THEN
            (SELECT 10::numeric ^ digits - 1
             FROM int4mi((base.modifier - 4) >> 16, (base.modifier - 4) & 2047) AS digits
             WHERE base.modifier >= 4 AND digits < 19)
    END
    FROM @helpers@._idgen_base_type($1, $2) AS base;
END;

-- Returns true if a base type is a number that we can compare with a bigint without a cast.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_number(type oid) RETURNS boolean
    LANGUAGE sql IMMUTABLE
RETURN type IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype, 'numeric'::regtype,
                'float8'::regtype);
