-- Finds the columns that a key's values end up in, all of which must have room for a snowflake.

-- Returns the columns that hold a key's values: the key, the columns that reference it at any
-- depth, those generated from them, and the same columns of partitions and children. If an
-- inherited column is too narrow for a bigint, we add its parent's, which alone can be altered.
CREATE OR REPLACE FUNCTION @helpers@._idgen_key_columns(tbl oid, key smallint)
    RETURNS SETOF pg_attribute
    LANGUAGE plpgsql STABLE ROWS 10
    SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE holders (relation, place) AS (
        SELECT tbl, key
        UNION
        SELECT next.* FROM holders,
        LATERAL (SELECT * FROM pg_attribute
                 WHERE attrelid = relation AND attnum = place OFFSET 0) AS a,
        LATERAL (
            -- Find foreign keys through pg_depend, since pg_constraint has no index on confrelid.
            SELECT conrelid, conkey[array_position(confkey, place)]
            FROM pg_depend, LATERAL (SELECT * FROM pg_constraint WHERE oid = objid OFFSET 0) AS c
            WHERE refclassid = 'pg_class'::regclass AND refobjid = relation AND refobjsubid = place
              AND classid = 'pg_constraint'::regclass
              AND confrelid = relation AND place = ANY (confkey)
            UNION ALL
            SELECT kin.* FROM (
                SELECT inhrelid FROM pg_inherits WHERE inhparent = relation
                UNION ALL
                SELECT inhparent FROM pg_inherits
                WHERE inhrelid = relation AND a.attinhcount > 0
                  AND @helpers@._idgen_type_limit(a.atttypid, a.atttypmod) IS NOT NULL
            ) AS family (member), LATERAL (
                SELECT attrelid, attnum FROM pg_attribute
                WHERE attrelid = member AND attname = a.attname OFFSET 0) AS kin
            UNION ALL
            SELECT adrelid, adnum
            FROM pg_attribute g JOIN pg_attrdef ON adrelid = relation AND adnum = g.attnum
            WHERE g.attrelid = relation AND CASE WHEN g.attgenerated <> '' THEN
                abs(nullif(@helpers@._idgen_value_of(
                    @helpers@._idgen_tree(adbin::text), place, 1e15), 'NaN')) > 2147483647 END
        ) AS next)
    SELECT a.* FROM holders, LATERAL (
        SELECT * FROM pg_attribute WHERE attrelid = relation AND attnum = place OFFSET 0) AS a;
END
$$;

-- Returns the members of `columns` that are not inherited from another member.
CREATE OR REPLACE FUNCTION @helpers@._idgen_topmost(columns pg_attribute[])
    RETURNS SETOF pg_attribute
    LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    -- We use EXCEPT, since a join might compare every pair of a thousand partitions.
    RETURN QUERY
    SELECT a.* FROM (
        SELECT attrelid, attname FROM unnest(columns)
        EXCEPT
        SELECT inhrelid, attname FROM unnest(columns), LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = attrelid OFFSET 0) AS children
    ) AS top, LATERAL (
        SELECT * FROM pg_attribute
        WHERE attrelid = top.attrelid AND attname = top.attname OFFSET 0) AS a
    ORDER BY a.attrelid, a.attnum;
END
$$;
