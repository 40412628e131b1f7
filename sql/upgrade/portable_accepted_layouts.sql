-- Defines the list of likely mistakes that this database accepts; see stored_layouts.sql. It is a
-- function, so that dumps carry it ahead of the tables and indexes that need it.
DO $$
DECLARE
    accepted text[] := '{}';
BEGIN
    IF current_setting('idgen_script.earlier_release') IN ('0.2.0', '0.3.0') THEN
        accepted := ARRAY(SELECT layout FROM @helpers@._idgen_stored_layouts() AS layout
                          WHERE @helpers@._idgen_likely_mistake(layout) IS NOT NULL ORDER BY 1);
    ELSIF to_regprocedure('@helpers@._idgen_accepted_layouts()')
          = ANY (current_setting('idgen_script.earlier_members')::oid[]) THEN
        accepted := @helpers@._idgen_accepted_layouts();
    END IF;
    EXECUTE format('CREATE OR REPLACE FUNCTION %s._idgen_accepted_layouts() RETURNS text[]
                    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN %L::text[]', '@helpers@', accepted);
END
$$;
