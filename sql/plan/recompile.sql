-- Makes open sessions recompile the PL/pgSQL functions that use a widened column. A session
-- compiles such a function once, and caches the types of NEW.id, record fields and %TYPE, so the
-- function can fail after the widening.

-- Returns the PL/pgSQL functions that may use the columns, as a JSON object. It has an array of
-- functions for each of the columns' tables, which also covers the views on that table.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_compiled(columns pg_attribute[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    functions constant oid[] := ARRAY(
        SELECT (routine).oid FROM @helpers@._idgen_plan_all_routines()
        WHERE (routine).prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql'));
    -- The functions by each word in their bodies, and by the type of each argument.
    mentions constant jsonb := (
        SELECT jsonb_object_agg(word, users) FROM (
            SELECT word, jsonb_agg(DISTINCT oid) AS users
            FROM pg_proc,
                 unnest(@helpers@._idgen_plan_words(prosrc) || proargtypes::oid[]::text[]) AS word
            WHERE oid = ANY (functions) GROUP BY word) AS words);
BEGIN
    RETURN (SELECT jsonb_object_agg(tbl, users) FROM (
        SELECT tbl, jsonb_agg(DISTINCT function) AS users
        FROM (SELECT attrelid AS tbl, array_agg(col) AS own FROM unnest(columns) AS col
              WHERE functions <> '{}' GROUP BY attrelid) AS tables,
             unnest(tbl || @helpers@._idgen_plan_views(own)) AS relation,
             LATERAL (SELECT * FROM pg_class WHERE oid = relation OFFSET 0) AS c, LATERAL (
            SELECT tgfoid FROM pg_trigger WHERE tgrelid = relation AND tgfoid = ANY (functions)
            UNION
            SELECT jsonb_array_elements_text(mentions -> word)::oid
            FROM unnest(ARRAY[lower(relname), reltype::text]) AS word
            UNION
            SELECT oid FROM pg_proc
            WHERE relname ~ '[^[:alnum:]_]' AND oid = ANY (functions)
              AND strpos(lower(prosrc), lower(relname)) > 0) AS found (function)
        GROUP BY tbl) AS by_table);
END
$$;

-- Returns an ALTER ROUTINE for each function in `compiled` that may use the columns, and that the
-- caller owns. Any ALTER ROUTINE makes every session recompile it, and this one has no other
-- effect.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_recompile(compiled jsonb, columns pg_attribute[])
    RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT
               format('ALTER ROUTINE %s RESET debug_pretty_print', oid::regprocedure) COLLATE "C"
        FROM unnest(columns), jsonb_array_elements_text(compiled -> attrelid::text) AS function
        JOIN pg_proc ON oid = function::oid WHERE pg_has_role(proowner, 'USAGE') ORDER BY 1);
END
$$;
