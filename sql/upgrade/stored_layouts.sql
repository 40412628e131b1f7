-- Releases up to 0.3.0 allowed layouts that are likely mistakes. A database that has one in a
-- default, an index or the like goes on accepting that text. This file finds them.

-- Returns the string constants that look like such a layout, in the definition of a relation, a
-- domain or a function.
CREATE OR REPLACE FUNCTION @helpers@._idgen_layouts_in(object oid) RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    -- An expression tree lists a constant's bytes, and this is "=". Looking for it first saves
    -- printing most expressions, and locking their tables.
    equals constant text := '% 61 %';
BEGIN
    RETURN QUERY
    SELECT DISTINCT literal[1] FROM (
        SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
        WHERE adrelid = object AND adbin::text LIKE equals
        UNION ALL
        SELECT pg_get_constraintdef(oid) FROM pg_constraint
        WHERE (conrelid = object OR contypid = object) AND conbin::text LIKE equals
        UNION ALL
        SELECT pg_get_indexdef(indexrelid) FROM pg_index
        WHERE indexrelid = object AND concat(indexprs, indpred) LIKE equals
        UNION ALL
        SELECT pg_get_partkeydef(partrelid) FROM pg_partitioned_table
        WHERE partrelid = object AND partexprs::text LIKE equals
        UNION ALL
        SELECT pg_get_ruledef(oid) FROM pg_rewrite
        WHERE ev_class = object AND ev_action::text LIKE equals
        UNION ALL
        SELECT typdefault FROM pg_type WHERE oid = object
        UNION ALL
        SELECT CASE WHEN prosqlbody::text LIKE equals THEN pg_get_function_sqlbody(oid)
                    ELSE prosrc END
        FROM pg_proc WHERE oid = object AND NOT starts_with(proname, '_idgen_')
    ) AS definitions (definition),
    regexp_matches(definition COLLATE "C",
        '''([[:alnum:][:space:]_,=:.+-]*(?:epoch|shard)[[:space:]]*='
        '[[:alnum:][:space:]_,=:.+-]*)''', 'gi') AS literal;
END
$$;

-- Returns those of the whole database.
CREATE OR REPLACE FUNCTION @helpers@._idgen_stored_layouts() RETURNS SETOF text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    SELECT DISTINCT layout
    FROM (SELECT oid FROM pg_class WHERE NOT pg_is_other_temp_schema(relnamespace)
          UNION ALL SELECT oid FROM pg_type WHERE typtype = 'd'
          UNION ALL SELECT oid FROM pg_proc) AS objects,
         @helpers@._idgen_layouts_in(oid) AS layout
    WHERE oid >= 16384;
END;
