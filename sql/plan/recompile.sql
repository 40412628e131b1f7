-- Makes open sessions recompile the PL/pgSQL functions that use a widened column.

-- Returns the PL/pgSQL functions that may use the columns, and whether the caller owns each. A
-- session compiles such a function once, and caches the types of NEW.id, record fields and %TYPE,
-- so the function can fail after the widening.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_compiled(columns pg_attribute[])
    RETURNS TABLE (function regprocedure, is_own boolean)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relations constant oid[] := ARRAY(
        SELECT attrelid FROM unnest(columns)
        UNION
        SELECT object FROM @helpers@._idgen_plan_dependents(columns) WHERE object = relation);
    names constant text[] := ARRAY(SELECT lower(relname) FROM pg_class WHERE oid = ANY (relations));
    row_types constant oid[] := ARRAY(SELECT reltype FROM pg_class WHERE oid = ANY (relations));
    triggered constant oid[] :=
        ARRAY(SELECT tgfoid FROM pg_trigger WHERE tgrelid = ANY (relations));
    ours constant name[] := ARRAY(
        SELECT split_part(jsonb_object_keys(@helpers@._idgen_installed()), '(', 1));
BEGIN
    RETURN QUERY
    SELECT p.oid::regprocedure, pg_has_role(proowner, 'USAGE')
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang JOIN pg_namespace n ON n.oid = pronamespace
    WHERE lanname = 'plpgsql' AND nspname !~ '^pg_' AND NOT starts_with(proname, 'idgen_copy_')
      AND CASE WHEN pronamespace IN ('@extschema@'::regnamespace, '@helpers@'::regnamespace)
                    AND proname = ANY (ours) THEN false
          ELSE p.oid = ANY (triggered) OR proargtypes::oid[] && row_types OR EXISTS (
              SELECT FROM unnest(names) AS name
              WHERE strpos(lower(prosrc), name) > 0
                AND (name ~ '[^[:alnum:]_]'
                     OR name = ANY (regexp_split_to_array(lower(prosrc), '[^[:alnum:]_]+')))) END
    ORDER BY p.oid::regprocedure::text COLLATE "C";
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_compiled(pg_attribute[]) TO PUBLIC;

-- Returns an ALTER ROUTINE for each function that may use the columns and that the caller owns. Any
-- ALTER ROUTINE makes every session recompile the function, and this form has no other effect.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_recompile(columns pg_attribute[]) RETURNS text[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT format('ALTER ROUTINE %s RESET debug_pretty_print', function)
                 FROM @helpers@._idgen_plan_compiled(columns) WHERE is_own);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_plan_recompile(pg_attribute[]) TO PUBLIC;
